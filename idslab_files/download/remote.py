"""A file that can be downloaded: what is declared of it, and whether downloads are allowed."""

import os
from dataclasses import dataclass, field

from idslab_files.errors import IdslabError


class UnavailableError(IdslabError):
    """A file isn't here and there is no network: the one case where practice data may stand in."""


@dataclass(frozen=True)
class RemoteFile:
    """A file to download. `size` is in bytes; `urls` are tried in turn.

    A file with no `urls` has an `origin`: a sentence that says where a person can get it.
    """

    name: str
    size: int
    sha256: str
    urls: list[str]
    origin: str = field(default="", kw_only=True)


def offline() -> bool:
    """Say whether IDSLAB_OFFLINE forbids downloads."""
    return os.environ.get("IDSLAB_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")
