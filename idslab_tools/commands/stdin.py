"""`-` in place of files: read standard input as it arrives, and end in good order when told to."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from idslab.errors import IdslabError
from idslab_files import Pipe

SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


@contextmanager
def piped(files: Sequence[str], say: Callable[[str], None]) -> Iterator[Pipe | None]:
    """Give the pipe that is named in place of files, if one is.

    While it is open, Ctrl-C or `kill` ends the input and not the program. Ctrl-C again does.
    """
    if not any(name == "-" or Path(name).is_fifo() for name in files):
        yield None
        return
    if len(files) > 1:
        raise IdslabError("A pipe is read alone. Give the other files to another run.")
    if files[0] != "-":
        pipe = Pipe(Path(files[0]).open("rb", buffering=0), Path(files[0]).name, say)  # noqa: SIM115
    elif sys.stdin is None or sys.stdin.isatty():
        raise IdslabError("- is standard input. Pipe into it, as in tail -F conn.log | ...")
    else:
        pipe = Pipe(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), "standard input", say)

    def stop(number: int, _: Any) -> None:
        if pipe.stopping and number == signal.SIGINT:
            raise KeyboardInterrupt
        pipe.stop()

    heeded = [number for number in SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield pipe
    finally:
        pipe.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
