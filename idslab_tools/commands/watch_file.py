"""The file that a watch writes. It only grows, since a pipe can't be read a second time.

A watch ends its lines with LF, and a run on files ends them with CR LF. Readers of CSV take both,
and the mark stays with the file when it is moved or copied.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from idslab_files import EXCEL_MARK

WATCH_END, FILE_END = "\n", "\r\n"


def is_from_files(path: Path) -> bool:
    """Say whether an output ends as a run on files leaves it, and so can be made again."""
    with path.open("rb") as stream:
        return _last_bytes(stream) == FILE_END.encode()


class GrowingFile:
    """Adds whole lines to a file, taking turns with any other watch that does the same."""

    def __init__(self, path: Path, header: str) -> None:
        self.path, self.header = path, header
        self._stream = self._open()

    def add(self, lines: str) -> None:
        if self._has_lost_its_name():
            self.close()
            self._stream = self._open()
        with _locked(self._stream):
            self._stream.write((self._prepare() + lines).encode())
            self._stream.flush()

    def close(self) -> None:
        self._stream.close()

    def _open(self) -> BinaryIO:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        return self.path.open("a+b")

    def _has_lost_its_name(self) -> bool:
        """What is written to a file that was deleted or replaced would reach nobody."""
        try:
            return not os.path.samestat(os.fstat(self._stream.fileno()), self.path.stat())
        except FileNotFoundError:
            return True

    def _prepare(self) -> str:
        """Return what must come before a new line, so that the file ends as a watch's does."""
        last = _last_bytes(self._stream)
        if not last:
            return EXCEL_MARK + self.header + WATCH_END
        # The last line is unfinished after a crash, and has the other ending after a run on files.
        ending = last.removeprefix(last.rstrip(FILE_END.encode()))
        if ending == WATCH_END.encode():
            return ""
        self._stream.truncate(self._stream.tell() - len(ending))
        return WATCH_END


def _last_bytes(stream: BinaryIO) -> bytes:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(max(0, size - len(FILE_END)))
    return stream.read()


@contextmanager
def _locked(stream: BinaryIO) -> Iterator[None]:
    """Wait until no other watch is writing. Some network drives have no locks, and go without."""
    with suppress(OSError):
        _set_lock(stream, True)
    try:
        yield
    finally:
        with suppress(OSError):
            _set_lock(stream, False)


def _set_lock(stream: BinaryIO, held: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        stream.seek(2**40)  # Windows keeps readers from a locked byte, so it lies past the end
        msvcrt.locking(stream.fileno(), msvcrt.LK_LOCK if held else msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(stream, fcntl.LOCK_EX if held else fcntl.LOCK_UN)
