"""Write files safely: no work is lost, an interruption leaves old files whole, text stays text.

There is one rule for replacing a file, `would_lose_work`. Each kind of output brings only its own
way to recognise what it wrote earlier.
"""

import csv
import io
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from idslab_files.errors import IdslabError

FORMULA = re.compile(r"(?!-(\d+(\.\d+)?)?\Z)\s*[=+\-@]")  # a lone dash and a number are not run
EXCEL_MARK = "\ufeff"  # without this at the start of a CSV file, Excel garbles accents


def holds_work(path: Path) -> bool:
    """Say whether there is anything at a path. An empty file, a device or a pipe holds nothing."""
    return path.is_dir() or (path.is_file() and path.stat().st_size > 0)


def would_lose_work(path: Path, is_ours: Callable[[Path], bool]) -> bool:
    """Say whether a path holds anything but an earlier output, which could be made again.

    Args:
        is_ours: Recognises such an output. It is asked only about a file that isn't empty.
    """
    if not holds_work(path):
        return False
    return path.is_dir() or not is_ours(path)


def check_replaceable(
    path: Path,
    is_ours: Callable[[Path], bool],
    problem: str,
    advice: str = "Move it, or choose another name.",
) -> None:
    """Stop if writing to a path would lose work. `problem` follows the path in the message."""
    if would_lose_work(path, is_ours):
        raise IdslabError(f"{path} {problem}, so it was not replaced. {advice}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write to, which takes the place of `path` only if the block succeeds.

    A file keeps its mode, and a link keeps pointing to it. A device or a pipe, such as /dev/null,
    is written to as it is.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.draft")  # another run may have the same `path`
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if target.exists() else 0o666)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # a full disk names no file
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_files(contents: Mapping[Path, str], remove: Iterable[Path] = ()) -> None:
    """Write a draft of every text. Only then delete `remove`, and move the drafts in, in order."""
    with ExitStack() as drafts:
        for path, text in reversed(list(contents.items())):  # the stack unwinds backwards
            drafts.enter_context(replacing(path)).write_text(text, encoding="utf-8", newline="")
        for path in remove:
            path.unlink(missing_ok=True)


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    """Write rows as CSV that is safe to open in a spreadsheet."""
    text = io.StringIO()
    csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()
