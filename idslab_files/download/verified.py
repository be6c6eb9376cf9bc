"""Find a verified copy of each declared file, and download it if there is none."""

from collections.abc import Sequence
from pathlib import Path

from pooch import file_hash

from idslab_files.download.remote import RemoteFile
from idslab_files.errors import IdslabError


def verified_paths(folder: Path, files: Sequence[RemoteFile], progress: bool = False) -> list[Path]:
    """Return the path of each file in `folder`, downloading those that are missing.

    The folder bears its download's name: a mirror and `idslab fetch` know the files by it.
    """
    paths = [folder / file.name for file in files]
    # Check what is here first: a damaged file must not hide behind a missing one.
    for file, path in zip(files, paths, strict=True):
        if path.exists() and file_hash(str(path)) != file.sha256:
            raise IdslabError(
                f"{path} does not match its checksum: it is damaged or has been edited. Move it "
                "away to have it downloaded again, or load it by its path as a file of your own."
            )
    hosts: dict[str, bool] = {}
    for file, path in zip(files, paths, strict=True):
        if not path.exists():
            from idslab_files.download.obtain import obtain  # imports requests

            obtain(file, path, hosts, progress)
    return paths
