"""What every format comes down to: a header, and blocks of cells under it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files.errors import IdslabError
from idslab_files.paths import File

MAX_COLUMNS = 10_000
HEAD_ROWS = 500
BLOCK_CELLS = 1_000_000
PADDING = " \t\ufeff\xa0"

# Given the positions of the number columns and their marks, yield every row. Those columns
# come as float64 in a block where all their cells are plain numbers. All else comes as text.
Cells = Callable[[set[int], str], Iterator[pa.Table]]


class NotFlowsError(IdslabError):
    """A sound file that holds no flows. In a folder it is passed over."""


@dataclass(frozen=True)
class Sheet:
    """One table, in whatever format."""

    name: str
    header: list[str]  # as written
    head: list[list[str]]  # the first rows
    estimated_rows: int
    cells: Cells
    separator: str | None = None  # None unless it is delimited text
    notes: Sequence[str] = ()
    # Of a capture: yields its flows. Given True it holds all the packets at once, which is quicker.
    flows: Callable[[bool], Iterator[pd.DataFrame]] | None = None
    starts: Sequence[float] = ()  # of a capture, once read: the second at which each file began
    more: Callable[[File], Cells] | None = None  # of text: reads further rows, with no header
    once: bool = False  # of a pipe: what has been read is gone
    pass_over: Callable[[str], None] | None = None  # of a pipe: takes a row that can't be read

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise IdslabError(
                f"{self.name} has {len(self.header):,} columns, over the limit of "
                f"{MAX_COLUMNS:,}. Keep one flow a row, and only the columns you need."
            )


def blank_rows(cells: pa.Table) -> np.ndarray:
    """Mark the rows in which every cell is empty, shape (rows,)."""
    blank = np.ones(len(cells), dtype=bool)
    for column in cells.itercolumns():
        if column.type == pa.string():
            blank &= pc.equal(pc.utf8_trim(column.fill_null(""), PADDING), "").to_numpy()
        else:
            blank &= column.is_null().to_numpy()
        if not blank.any():
            break
    return blank


def is_flow(kinds: pa.Array | pa.ChunkedArray, pattern: str) -> pa.Array | pa.ChunkedArray:
    """Mark the rows that are flows, given a column that says what kind of row each is."""
    kinds = kinds.cast(pa.string())
    distinct = kinds.unique()  # there are few, and a pattern is slow
    return pc.is_in(
        kinds, distinct.filter(pc.match_substring_regex(bare(distinct), f"^({pattern})$"))
    )


def bare(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim(column.cast(pa.string()).fill_null(""), PADDING))
