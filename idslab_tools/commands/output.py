"""Write rows as CSV, a block at a time, and over no file but an earlier output."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files import EXCEL_MARK, Pipe, check_replaceable, csv_text, replacing
from idslab_tools.commands.watch_file import FILE_END, WATCH_END, GrowingFile, is_from_files
from idslab_tools.terminal import printable, say

ROWS_ON_SCREEN = 10

Write = Callable[[pd.DataFrame], None]


def check_output(out: Path | None, columns: Sequence[str], inputs: Iterable[Path] = ()) -> None:
    """Stop unless `out` is free, or is an earlier output that is not also one of the inputs."""

    def is_ours(path: Path) -> bool:
        return _begins_with_header(path, columns) and not any(map(path.samefile, inputs))

    if out is not None:
        check_replaceable(out, is_ours, "exists and is not an earlier output with these columns")


def _begins_with_header(path: Path, columns: Sequence[str]) -> bool:
    header, mark = _one_line(columns).encode(), EXCEL_MARK.encode()
    with path.open("rb") as stream:
        start = stream.read(len(mark) + len(header) + len(FILE_END)).removeprefix(mark)
    return start.startswith((header + FILE_END.encode(), header + WATCH_END.encode()))


@contextmanager
def writing(columns: Sequence[str], out: Path | None, pipe: Pipe | None = None) -> Iterator[Write]:
    """Give a function that writes some columns of a block, to `out` or to standard output.

    `out` appears only when it is whole. But a `pipe` has no end and can't be read again, so its
    rows go into `out` as they come, after those of any earlier run, and no later run replaces them.
    """
    end = WATCH_END if pipe else FILE_END
    if out is None and sys.stdout.isatty():
        yield _first_rows(columns)
    elif out is None:
        yield from _as_csv(columns, end, partial(_print, pipe))
    elif out.exists() and not out.is_file():  # a device or a named pipe holds nothing to lose
        with out.open("w", encoding="utf-8-sig", newline="", buffering=1) as stream:
            yield from _as_csv(columns, end, stream.write)
    elif pipe:
        check_output(out, columns)
        with closing(GrowingFile(out, _one_line(columns))) as file:
            file.add("")  # it is a watch's from the start, even if the first row is hours away
            yield lambda block: file.add(_lines(block, columns, end))
    else:
        _check_nothing_is_lost(out, columns)
        with replacing(out) as draft:
            with draft.open("w", encoding="utf-8-sig", newline="") as stream:
                yield from _as_csv(columns, end, stream.write)
            _check_nothing_is_lost(out, columns)  # a long run leaves time to save something there


def _check_nothing_is_lost(out: Path, columns: Sequence[str]) -> None:
    check_output(out, columns)
    problem = "was written from a pipe, or changed by another program. Its rows can't be made again"
    check_replaceable(out, is_from_files, problem)


def _one_line(cells: Sequence[str]) -> str:
    return csv_text([cells]).removesuffix(FILE_END)


def _print(pipe: Pipe | None, text: str) -> None:
    try:
        sys.stdout.buffer.write(printable(text).encode())  # a pipe may still end at a terminal
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # Ctrl-C ends our reader too, and there are still events to write
        if not pipe:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        pipe.stop()


def _as_csv(columns: Sequence[str], end: str, put: Callable[[str], object]) -> Iterator[Write]:
    header = _one_line(columns) + end

    def write(block: pd.DataFrame) -> None:
        nonlocal header  # it waits for the first block, so that a refusal prints nothing
        put(header + _lines(block, columns, end))
        header = ""

    yield write
    put(header)


def _first_rows(columns: Sequence[str]) -> Write:
    is_first_block = True

    def write(block: pd.DataFrame) -> None:
        nonlocal is_first_block
        if is_first_block:
            say(block[columns].head(ROWS_ON_SCREEN).to_string(index=False))
            say("(The first rows. Use --out, or redirect, to get them all.)\n")
        is_first_block = False

    return write


def _lines(block: pd.DataFrame, columns: Sequence[str], end: str) -> str:
    """Do as `csv_text` does, a column at a time."""
    cells = [_cells(block[name]).fill_null("") for name in columns]
    lines = pc.binary_join_element_wise(*cells, ",")
    if not len(lines):
        return ""
    as_one_list = pa.ListArray.from_arrays([0, len(lines)], lines)  # Arrow joins only lists
    return str(pc.binary_join(as_one_list, end)[0]) + end


def _cells(column: pd.Series) -> pa.Array:
    """Write a column's cells as CSV has them. A gap is null."""
    if column.dtype.kind == "M":
        return pa.array(column.dt.as_unit("us")).cast(pa.string())
    if column.dtype.kind in "iu":
        return pa.array(column).cast(pa.string())
    if column.dtype.kind == "f":
        return _decimals(column.to_numpy())
    codes, distinct = pd.factorize(column)
    words = pa.array(distinct.astype("str")).cast(pa.string())
    needs_care = pc.match_substring_regex(words, r'[,"\r\n]|^[^\w]')
    quoted = [_one_line([word]) for word in words.filter(needs_care).to_pylist()]
    words = pc.replace_with_mask(words, needs_care, pa.array(quoted, pa.string()))
    return words.take(pa.array(codes, mask=codes < 0))


def _decimals(values: np.ndarray) -> pa.Array:
    """Write the fewest digits that give each value back. A whole number ends in ".0"."""
    words = pa.array(values, from_pandas=True).cast(pa.string())
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(words, "-"))
    return pc.if_else(is_whole, pc.binary_join_element_wise(words, ".0", ""), words)
