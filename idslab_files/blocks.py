"""Turn a table's cells into DataFrames of numbers and text, a block at a time."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files.columns import cell_types, numbers
from idslab_files.columns.names import fold
from idslab_files.errors import IdslabError
from idslab_files.sheet import PADDING, Sheet, bare, blank_rows, is_flow
from idslab_files.table import Table
from idslab_files.threads import ahead

BLOCK_FLOWS = 2**15
MOVED_AT_ONCE = 100_000  # cells: so few stay in the processor's cache


def rows_of(table: Table, numeric: list[str]) -> Iterator[pa.Table]:
    """Parse a table's cells. Blank lines and repeated headers are not rows."""
    places = {name: at for at, name in enumerate(table.names)}
    blocks = table.sheet.cells({places[name] for name in numeric}, table.marks)
    table.other_events = Counter()
    rows = 0
    for block in ahead(blocks):
        cells = _only_flows(table, _without_non_rows(table, block))
        if len(cells):
            rows += len(cells)
            yield cells
    if not rows and table.other_events:
        raise IdslabError(f"{table.sheet.name} has no flow events. Have its tool log those too.")
    if not rows:
        raise IdslabError(f"{table.sheet.name} has a header and no rows. Export it again.")


def measured(
    table: Table, numeric: list[str], text: list[str], kind: type
) -> Iterator[pd.DataFrame]:
    """As `frames`, for a capture. Its other columns keep the types that the meter gave them."""
    types = dict.fromkeys(numeric, kind) | dict.fromkeys(text, "str")
    assert table.sheet.flows
    for flows in ahead(table.sheet.flows(False)):
        if table.label:
            flows = flows.assign(**{table.label: table.label_of_all})
        for at in range(0, len(flows), BLOCK_FLOWS):
            yield flows[at : at + BLOCK_FLOWS].astype(types).reset_index(drop=True)


def frames(
    table: Table, numeric: list[str], text: list[str], kind: type, last_time: bool = False
) -> Iterator[pd.DataFrame]:
    """Yield the named columns: numbers as floats of this `kind`, and text without padding."""
    for cells in _kept_or_new_rows(table, numeric, kind, last_time):
        cells = cells.rename_columns(table.names)
        if table.sheet.pass_over:
            cells = _without_damage(cells, numeric, table.marks, table.sheet.pass_over)
        measures = _numbers(table, cells, numeric, kind)
        yield pd.concat([measures, _words(table, cells, text)], axis=1)


def _kept_or_new_rows(
    table: Table, numeric: list[str], kind: type, last_time: bool
) -> Iterator[pa.Table]:
    parsed = table.parsed
    if parsed.will_do(numeric, table.marks[0], kind):
        return parsed.give_up() if last_time else iter(parsed.blocks)
    parsed.blocks = []
    # One column of T and F, or of 0x50, would make the parser give up on all the others.
    return rows_of(table, [name for name in numeric if cell_types.are_plain(table.counts[name])])


def _numbers(table: Table, cells: pa.Table, names: list[str], kind: type) -> pd.DataFrame:
    layout = table.layout
    per_second = layout.per_second if layout else 1
    values: np.ndarray = np.empty((len(names), len(cells)), dtype=kind)  # (columns, rows)
    for at, name in enumerate(names):
        column = cells[name]
        if column.type == pa.string():
            where = f"Column {name!r} of {table.sheet.name}"
            advice = layout.always_numbers.get(layout.spelt(name), "") if layout else ""
            column = numbers.parse(column.to_pandas(), table.marks, where, advice, per_second)
        with np.errstate(over="ignore"):  # too large for float32 becomes infinite
            values[at] = column
    measures = pd.DataFrame(values.T, columns=names, copy=False)
    return layout.fill(measures) if layout else measures


def _words(table: Table, cells: pa.Table, names: list[str]) -> pd.DataFrame:
    words, present = {}, set(table.names)
    for name in names:
        if name in present:
            words[name] = pd.array(pc.utf8_trim_whitespace(cells[name].fill_null("")), "str")
        elif name == table.label:
            words[name] = table.label_of_all
        else:  # only some of the other files have it
            words[name] = ""
    return pd.DataFrame(words, pd.RangeIndex(len(cells)), dtype="str", copy=False)


def _without_damage(
    cells: pa.Table, numeric: list[str], marks: str, pass_over: Callable[[str], None]
) -> pa.Table:
    """Pass over a pipe's rows that have a word in place of a number, so that the watch goes on."""
    for name in numeric:
        column = cells[name]
        if column.type != pa.string() or _are_numbers(column.to_pandas(), marks):
            continue
        distinct = column.unique().to_pylist()
        words = [x for x in distinct if not _are_numbers(pd.Series([x], dtype="str"), marks)]
        is_damaged = pc.is_in(column, pa.array(words, pa.string()))
        for row in cells.filter(is_damaged).to_pylist():
            pass_over(" ".join(map(str, row.values())))
        cells = cells.filter(pc.invert(is_damaged))
    return cells


def _are_numbers(cells: pd.Series, marks: str) -> bool:
    try:
        numbers.parse(cells, marks, "")
    except IdslabError:
        return False
    return True


def _only_flows(table: Table, cells: pa.Table) -> pa.Table:
    """Count the other events of a log that holds several kinds, and remove them."""
    if table.layout is None:
        return cells
    for name, pattern in table.layout.events.items():
        if found := table.find(name):
            kinds = cells[table.names.index(found)]
            wanted = is_flow(kinds, pattern)
            if others := bare(kinds.filter(pc.invert(wanted))).to_pylist():
                table.other_events.update(kind.strip("-") or f"no {name}" for kind in others)
                cells = cells.filter(wanted)
    return cells


def _without_non_rows(table: Table, cells: pa.Table) -> pa.Table:
    """Remove lines of nothing but separators, and headers in the middle of joined files."""
    keep = ~blank_rows(cells)
    # A header among numbers makes the whole block come as text.
    if table.sheet.separator and all(kind == pa.string() for kind in cells.schema.types):
        keep &= ~_is_header(table.sheet, cells, among=keep)
    return cells if keep.all() else cells.filter(keep)


def _is_header(sheet: Sheet, cells: pa.Table, among: np.ndarray) -> np.ndarray:
    """Mark the rows that repeat the header, shape (rows,). Refuse a header that differs."""
    header = [fold(name) for name in sheet.header]
    written = pa.array([name.strip(PADDING).lower() for name in sheet.header])
    begins_with_name = pc.is_in(bare(cells[0]), written).to_numpy()
    ends_with_name = pc.is_in(bare(cells[-1]), written).to_numpy()
    found = np.zeros(len(cells), dtype=bool)
    for at in np.flatnonzero(among & (begins_with_name | ends_with_name)):
        row = [fold(column[at].as_py()) for column in cells.columns]
        names = [cell for cell in row if cell and cell in header]
        if len(names) <= len(header) / 2:
            continue
        if row != header:
            raise IdslabError(
                f"{sheet.name} has a second header whose columns differ from the first. Load its "
                "parts as separate files."
            )
        found[at] = True
    return found


class Store:
    """Rows kept in one growing buffer. Joining a list of blocks would need the memory twice."""

    def __init__(self, numeric: list[str], text: list[str]) -> None:
        self.numeric, self.text = numeric, text
        self.clear()

    def clear(self) -> None:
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
        step = 1 + MOVED_AT_ONCE // max(1, len(self.numeric))
        for start in range(0, len(rows), step):  # move them to the front, in place
            chosen = values.take(rows[start : start + step], axis=0)
            chosen[np.isinf(chosen)] = np.nan
            values[start : start + len(chosen)] = chosen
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
