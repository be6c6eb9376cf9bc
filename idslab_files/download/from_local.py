"""Take declared files from a zip archive or a folder that a user has downloaded."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from idslab_files.download.obtain import save
from idslab_files.download.remote import RemoteFile
from idslab_files.errors import IdslabError
from idslab_files.paths import File, list_files


def bring(paths: Sequence[Path], folder: Path, wanted: dict[str, list[RemoteFile]]) -> None:
    """Copy into its subfolder each `wanted` file that `paths` hold, whatever its name there."""
    offered = list_files(paths)
    found, wrong = False, []
    for subfolder, files in wanted.items():
        for file in files:
            path = folder / subfolder / file.name
            if any(_copy(each, file, path) for each in offered if each.size == file.size):
                found = True
            elif any(each.name.lower() == file.name.lower() for each in offered):
                wrong.append(file)
    if wrong:
        raise IdslabError(
            f"Your {wrong[0].name} does not match its checksum, and was not copied: it is from "
            "another release, or damaged, or has been saved by a spreadsheet. "
            f"{wrong[0].origin or 'Download it again.'}"
        )
    if not found:
        origins = {file.origin for files in wanted.values() for file in files if file.origin}
        raise IdslabError(
            f"Found none of the files of {', '.join(wanted)} in {', '.join(map(str, paths))}. "
            f"{' '.join(sorted(origins)) or 'Check the name and the path.'}"
        )


def _copy(offered: File, file: RemoteFile, path: Path) -> bool:
    if path.exists():
        return True  # `verified_paths` verifies what is in place, and never replaces it
    with offered.open_bytes() as stream:
        return save(iter(partial(stream.read, 2**20), b""), file, path)
