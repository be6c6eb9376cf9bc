"""Write files so that an interruption or a full disk leaves the old ones whole."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def write_files(contents: Mapping[Path, str]) -> None:
    """Write every text beside its place first, and only then move them all in, in order."""
    drafts = {path: path.with_name(f".{path.name}.draft") for path in contents}
    try:
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path].write_text(text, encoding="utf-8", newline="")
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def safe_name(text: str) -> str:
    """Make a file name that is harmless on any system. Different texts get different names."""
    plain = re.sub(r"[^A-Za-z0-9@._-]+", "_", text)[:60].strip("._-")
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", plain)  # on Windows
    if plain == text and text and not reserved:
        return text
    return f"{plain.replace('.', '_') or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"
