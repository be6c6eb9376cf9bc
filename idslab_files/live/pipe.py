"""Bytes that arrive in their own time, and can be read only once."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import Any, TypeVar

T = TypeVar("T")

PACE = 1.0  # seconds for which bytes are gathered. Each round of work has a fixed cost
ENOUGH = 2**22  # bytes. With this many there is no more waiting, and the writer is held up
ROOM = 2**20  # bytes that the system is asked to hold
LAST_ROUNDS = 3  # after a stop. They take in all that was on its way


class Pipe:
    """Reads a stream in the background, so that waiting for it never holds up anything else.

    Args:
        stream: Unbuffered, so that a read returns whatever has come.
        tell: Is given what the user should know at once.
    """

    def __init__(self, stream: Any, name: str, tell: Callable[[str], None]) -> None:
        self.name, self.tell = name, tell
        self.stopping = False
        self._bytes, self._changed = bytearray(), threading.Condition()
        self._ended = False
        self._error: OSError | None = None
        with suppress(ImportError, AttributeError, OSError):  # only Linux's pipes can be enlarged
            import fcntl

            fcntl.fcntl(stream.fileno(), fcntl.F_SETPIPE_SZ, ROOM)
        threading.Thread(target=self._pump, args=[stream], daemon=True).start()

    def stop(self) -> None:
        """End as if the writer had, once what it has written is read."""
        self.stopping = True

    def rounds(self) -> Iterator[bytes]:
        """Yield what has arrived, at least every `PACE` seconds, even if that is nothing."""
        left = LAST_ROUNDS
        while left:
            stopping = self.stopping
            with self._changed:
                self._changed.wait_for(lambda: self._ended or len(self._bytes) >= ENOUGH, PACE)
                data, ended = bytes(self._bytes), self._ended
                self._bytes.clear()
                self._changed.notify_all()
            yield data
            if ended or (stopping and not data):
                break
            if stopping:
                left -= 1
        if self._error:
            raise self._error

    def _pump(self, stream: Any) -> None:
        try:
            while (data := stream.read(ROOM)) != b"":  # None, if it is set not to wait
                with self._changed:
                    self._changed.wait_for(lambda: len(self._bytes) < ENOUGH)
                    self._bytes += data or b""
                    self._changed.notify_all()
                if not data or len(data) < 2**13:  # don't wake for every packet
                    time.sleep(0.005)
        except OSError as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify_all()


def without_waiting(items: Iterator[T]) -> Iterator[tuple[T | None, float]]:
    """Yield each item, or None if a round goes by without one, with the seconds of waiting."""
    queue = Queue[T | Exception](2)

    def work() -> None:
        try:
            while True:
                queue.put(next(items))
        except Exception as error:  # the end too
            queue.put(error)

    threading.Thread(target=work, daemon=True).start()
    while True:
        began = time.monotonic()
        try:
            item = queue.get(timeout=PACE)
        except Empty:
            item = None
        if isinstance(item, StopIteration):
            return
        if isinstance(item, Exception):
            raise item
        yield item, min(time.monotonic() - began, PACE)  # being suspended is not waiting
