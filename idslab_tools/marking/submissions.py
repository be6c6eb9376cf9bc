"""List the files in a download of submissions. Their names are never used as paths."""

import io
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from lzma import LZMAError
from pathlib import Path

from idslab.errors import IdslabError
from idslab_files import walk

MAX_FILES = 20_000
MAX_BYTES = 2_000_000_000  # of a whole download, unpacked
MAX_FILE_BYTES = 100_000_000
MAX_DEPTH = 2  # a folder may hold the platform's zip, which may hold a student's
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LZMAError, ValueError, OSError)


@dataclass(frozen=True)
class Upload:
    """One file, read only when it is needed: a large class would fill the memory."""

    parts: tuple[str, ...]  # of its path inside the download
    size: int
    reader: Callable[[], bytes]
    time: float = 0
    is_zipped: bool = False  # a platform's zip is dated by its download. Unpacking may lose that

    @property
    def name(self) -> str:
        return "".join(x if x.isprintable() else "?" for x in "/".join(self.parts))

    def read(self) -> bytes:
        """Return its bytes, or none if it is damaged, encrypted or too large."""
        try:
            return self.reader() if self.size <= MAX_FILE_BYTES else b""
        except _DAMAGE:
            return b""


def list_uploads(path: Path) -> list[Upload]:
    """List the files in a zip, in a folder, or in the zips inside either."""
    if path.is_dir():
        found = _in_folder(path)
    elif path.suffix.lower() == ".ipynb":
        found = iter([_on_disk((path.absolute().parent.name, path.name), path)])
    elif (archive := _open_zip(path)) is None:
        raise IdslabError(f"{path} is not a zip, or is cut short. Download it again.")
    else:
        found = _in_zip(archive)
    uploads, total = list[Upload](), 0
    for upload in _unpacked(found, MAX_DEPTH):
        total += upload.size
        if total > MAX_BYTES or len(uploads) == MAX_FILES:
            raise IdslabError(
                f"{path} holds over {MAX_BYTES / 1e9:g} GB or {MAX_FILES:,} files, so nothing was "
                "marked. Take out what is not a notebook, or mark it in parts."
            )
        uploads.append(upload)
    return [upload for upload in uploads if upload.parts and not _is_clutter(upload)]


def _open_zip(file: Path | io.BytesIO) -> zipfile.ZipFile | None:
    try:
        return zipfile.ZipFile(file)
    except _DAMAGE:
        return None


def _in_folder(folder: Path) -> Iterator[Upload]:
    for parts, path in walk(folder):
        if path.is_symlink():  # it could point at an answer key
            yield Upload(parts, 0, bytes)
        else:
            yield _on_disk(parts, path)


def _on_disk(parts: tuple[str, ...], path: Path) -> Upload:
    return Upload(parts, path.stat().st_size, path.read_bytes, path.stat().st_mtime)


def _in_zip(archive: zipfile.ZipFile, outer: Upload | None = None) -> Iterator[Upload]:
    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:  # no more than it declares, even if that is a lie
            return stream.read(member.file_size)

    for parts, member in walk(archive):
        # Inside a student's own zip, the dates are not those of handing in.
        date = time.mktime(time.struct_time((*member.date_time, 0, 0, -1)))
        on = outer or Upload((), 0, bytes, date, is_zipped=True)
        parts, reader = (*on.parts, *parts), partial(read, member)
        yield replace(on, parts=parts, size=member.file_size, reader=reader)


def _unpacked(uploads: Iterator[Upload], depth: int) -> Iterator[Upload]:
    for upload in uploads:
        is_zip = depth and upload.name.lower().endswith(".zip") and not _is_clutter(upload)
        if is_zip and (archive := _open_zip(io.BytesIO(upload.read()))):
            yield Upload((), upload.size, bytes)  # it stays in memory, so it counts too
            yield from _unpacked(_in_zip(archive, upload), depth - 1)
        else:
            yield upload


def _is_clutter(upload: Upload) -> bool:
    """Recognise what Python, Windows and nbgrader leave in folders."""
    clutter = ("__pycache__", "thumbs.db", "desktop.ini", "timestamp.txt")
    return any(part.lower() in clutter for part in upload.parts)
