"""Turn a table's cells into DataFrames of numbers and text, a block at a time."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files import numbers
from idslab_files.errors import IdslabError
from idslab_files.names import fold
from idslab_files.recognise import Table

T = TypeVar("T")
BLOCK_FLOWS = 2**15
_PADDING = " \t\ufeff\xa0"


def rows_of(table: Table, numeric: list[str], room: int = 0) -> Iterator[pa.Table]:
    """Yield a table's cells. If they fit in `room` bytes they are kept, to save parsing again."""
    places = {name: at for at, name in enumerate(table.names)}
    how = frozenset(places[name] for name in numeric), table.marks
    if how in table.parsed:
        yield from table.parsed[how]
        return
    table.parsed, kept = {}, list[pa.Table]()
    for cells in _parse(table, set(how[0])):
        room -= 8 * cells.num_rows * cells.num_columns
        kept = [*kept, cells] if room > 0 else []
        yield cells
    table.parsed = {how: kept} if kept else {}


def _parse(table: Table, numeric: set[int]) -> Iterator[pa.Table]:
    """Blank lines and repeated headers are not rows."""
    blocks = table.sheet.cells(numeric, table.marks)
    rows, table.other_events = 0, Counter()
    for cells in _ahead(blocks):
        if len(cells := _only_flows(table, _without_non_rows(table, cells))):
            rows += len(cells)
            yield cells
    if not rows and table.other_events:
        raise IdslabError(f"{table.sheet.name} has no flow events. Have its tool log those too.")
    if not rows:
        raise IdslabError(f"{table.sheet.name} has a header and no rows. Export it again.")


def _ahead(blocks: Iterator[T]) -> Iterator[T]:
    """Make the next block while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def measured(
    table: Table, numeric: list[str], text: list[str], kind: type
) -> Iterator[pd.DataFrame]:
    """As `frames`, for a capture. Its other columns keep the types that the meter gave them."""
    types = dict.fromkeys(numeric, kind) | dict.fromkeys(text, "str")
    for flows in _ahead(table.sheet.flows(False)) if table.sheet.flows else []:
        flows = flows.assign(**{table.label: table.label_of_all}) if table.label else flows
        for at in range(0, len(flows), BLOCK_FLOWS):
            yield flows[at : at + BLOCK_FLOWS].astype(types).reset_index(drop=True)


def frames(table: Table, numeric: list[str], text: list[str], kind: type) -> Iterator[pd.DataFrame]:
    """Yield the named columns: numbers as floats of this `kind`, and text without padding."""
    layout = table.layout
    positions = {name: at for at, name in enumerate(table.names)}
    for cells in rows_of(table, numeric):
        if table.sheet.pass_over:
            cells = _without_damage(cells, [positions[x] for x in numeric], table)
        values = np.empty((len(numeric), len(cells)), dtype=kind)  # type: ignore[var-annotated]
        for name, row in zip(numeric, values, strict=True):
            column = cells[positions[name]]
            if column.type == pa.string():
                where = f"Column {name!r} of {table.sheet.name}"
                advice = layout.always_numbers.get(layout.spelt(name), "") if layout else ""
                column = numbers.parse(column.to_pandas(), table.marks, where, advice)
            with np.errstate(over="ignore"):  # too large for float32 becomes infinite
                row[:] = column
        measures = pd.DataFrame(values.T, columns=numeric, copy=False)
        words = pd.DataFrame(index=range(len(cells)))
        for name in text:
            if name in positions:
                column = pc.utf8_trim_whitespace(cells[positions[name]].fill_null(""))
            else:
                column = table.label_of_all if name == table.label else ""
            words[name] = pd.Series(column, words.index, dtype="str")
        yield pd.concat([layout.fill(measures) if layout else measures, words], axis=1)


def _without_damage(cells: pa.Table, numeric: list[int], table: Table) -> pa.Table:
    """Pass over a pipe's rows that have a word in place of a number, so that the watch goes on."""

    def are_numbers(column: pa.Array) -> bool:
        try:
            numbers.parse(column.to_pandas(), table.marks, "")
        except IdslabError:
            return False
        return True

    for at in numeric:
        if cells[at].type == pa.string() and not are_numbers(cells[at]):
            words = [x for x in cells[at].unique() if not are_numbers(pa.array([x], pa.string()))]
            is_damaged = pc.is_in(cells[at], pa.array(words, pa.string()))
            for row in cells.filter(is_damaged).to_pylist():
                assert table.sheet.pass_over
                table.sheet.pass_over(" ".join(map(str, row.values())))
            cells = cells.filter(pc.invert(is_damaged))
    return cells


def _only_flows(table: Table, cells: pa.Table) -> pa.Table:
    """Count the other events of a log that holds several kinds, and remove them."""
    for name, wanted in table.layout.events.items() if table.layout else []:
        if found := table.find(name):
            kinds = _bare(cells[table.names.index(found)])
            table.other_events.update(kinds.filter(pc.not_equal(kinds, wanted)).to_pylist())
            cells = cells.filter(pc.equal(kinds, wanted))
    return cells


def _without_non_rows(table: Table, cells: pa.Table) -> pa.Table:
    """Remove lines of nothing but separators, and headers in the middle of joined files."""
    blank = np.ones(len(cells), dtype=bool)
    for column in cells.columns:
        is_text = column.type == pa.string()
        blank &= (pc.equal(_bare(column), "") if is_text else column.is_null()).to_numpy()
        if not blank.any():
            break
    keep = ~blank
    if table.sheet.separator and all(column.type == pa.string() for column in cells.columns):
        header = list(map(fold, table.sheet.header))
        written = [name.strip(_PADDING).lower() for name in table.sheet.header]
        ends = [pc.is_in(_bare(cells[at]), pa.array(written)).to_numpy() for at in (0, -1)]
        for at in np.flatnonzero((ends[0] | ends[1]) & keep):
            row = [fold(column[at].as_py()) for column in cells.columns]
            if sum(bool(cell) and cell in header for cell in row) > len(header) / 2:
                if row != header:
                    raise IdslabError(
                        f"{table.sheet.name} has a second header whose columns differ from the "
                        "first. Load its parts as separate files."
                    )
                keep[at] = False
    return cells if keep.all() else cells.filter(keep)


def _bare(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_lower(pc.utf8_trim(column.fill_null(""), _PADDING))


class Store:
    """Rows kept in one growing buffer. Joining a list of blocks would need the memory twice."""

    def __init__(self, numeric: list[str], text: list[str]) -> None:
        self.numeric, self.text = numeric, text
        self._numbers = bytearray()
        self._words: list[pd.DataFrame] = []

    def add(self, block: pd.DataFrame) -> None:
        self._numbers += np.ascontiguousarray(block[self.numeric].to_numpy(np.float32)).data
        self._words.append(block[self.text])

    def frames(self, keep: np.ndarray | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the numbers and the text of the stored rows that `keep` marks."""
        words = pd.concat(self._words, ignore_index=True)
        values = np.frombuffer(self._numbers, np.float32).reshape(len(words), len(self.numeric))
        rows = np.arange(len(words)) if keep is None else np.flatnonzero(keep)
        for start in range(0, len(rows), 10_000):  # move them to the front, in place
            chosen = values[rows[start : start + 10_000]]
            values[start : start + len(chosen)] = np.where(np.isinf(chosen), np.nan, chosen)
        kept = pd.DataFrame(values[: len(rows)], columns=self.numeric, copy=False)
        return kept, words.iloc[rows].reset_index(drop=True)


def numbers_if_all_are(column: pd.Series) -> pd.Series:
    """Give a column of ids, ports or times as numbers if it holds nothing else."""
    column = column.mask(column == "")
    try:
        found = pd.to_numeric(column)
    except (ValueError, OverflowError):
        return column
    return found if pd.api.types.is_numeric_dtype(found) else column
