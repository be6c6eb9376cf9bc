"""Tables that have been recognised, from which blocks of rows come out."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from idslab_files import blocks
from idslab_files.columns.layouts import Layout
from idslab_files.errors import IdslabError
from idslab_files.table import Table

TEXT_BYTES = 40  # for a cell of text in memory, roughly
SURVEY_BYTES = 60  # to fingerprint and sort a row, whether or not it is kept


class FileInfo(NamedTuple):
    """What is known of one of a source's files. The pieces of one capture count as one file."""

    name: str
    columns: tuple[str, ...]
    is_capture: bool
    starts: tuple[float, ...]  # of a capture, once read: the second at which each piece began


class Source:
    """Files of one kind, ready to be read as often as need be.

    A source can't be edited. To read the same files in another way, ask it for a new source:
    `only`, `each_file` or a method whose name begins with `with_`.
    """

    __slots__ = ("_kept", "_left_out", "_notes", "_roles", "_rows", "_tables")

    def __init__(
        self,
        tables: Sequence[Table],
        roles: Mapping[str, str],
        kept: Sequence[str],
        left_out: Sequence[str],
        notes: Sequence[str],
    ) -> None:
        self._tables = tuple(tables)
        self._roles = dict(roles)
        self._kept = tuple(kept)
        self._left_out = tuple(left_out)  # notes on files and columns that weren't read
        self._notes = tuple(notes)
        self._rows: dict[str, int] = {}

    # What the files are.

    @property
    def name(self) -> str:
        """What a message calls it: the name of its first file."""
        return self._tables[0].sheet.name

    @property
    def kind(self) -> str:
        """The title of its dataset or tool."""
        return self._tables[0].kind

    @property
    def layout(self) -> Layout | None:
        return self._tables[0].layout

    @property
    def simulated(self) -> bool:
        return any(table.simulated for table in self._tables)

    @property
    def files(self) -> tuple[FileInfo, ...]:
        return tuple(map(_info, self._tables))

    @property
    def estimated_rows(self) -> int:
        return sum(table.sheet.estimated_rows for table in self._tables)

    @property
    def rows(self) -> Mapping[str, int]:
        """How many rows `blocks` has given from each file."""
        return MappingProxyType(self._rows)

    @property
    def notes_on_files(self) -> tuple[str, ...]:
        """What there is to say about the files. Some of it is known only once they are read."""
        notes = list(self._left_out)
        for table in self._tables:
            notes += table.sheet.notes
        for table in self._tables:
            if others := table.other_events:
                kinds = ", ".join(f"{kind} {rows:,}" for kind, rows in others.most_common())
                notes.append(
                    f"{table.sheet.name}: {others.total():,} events are not flows: {kinds}."
                )
        return tuple(notes)

    # What the columns are.

    @property
    def roles(self) -> Mapping[str, str]:
        """Each column's role: "number", "text", "label", "context" or "ignored"."""
        return MappingProxyType(self._roles)

    def columns(self, *roles: str) -> list[str]:
        return [name for name, role in self._roles.items() if role in roles]

    @property
    def label(self) -> str | None:
        """The label column, if any of the files has one."""
        return next((table.label for table in self._tables if table.label), None)

    @property
    def kept(self) -> tuple[str, ...]:
        """The columns that were asked for as features, as the files spell them."""
        return self._kept

    @property
    def notes_on_columns(self) -> tuple[str, ...]:
        return self._notes

    def find(self, typed: str) -> str | None:
        """Return the files' name for a column, however that is spelt."""
        for table in self._tables:
            if name := table.find(typed):
                return name
        return None

    # New sources.

    def with_roles(self, changes: Mapping[str, str]) -> "Source":
        """Give some columns other roles."""
        new = self._copy()
        new._roles = self._roles | dict(changes)
        return new

    def with_timedeltas_as_text(self) -> "Source":
        """Let timedeltas keep their unit, for a caller that wants another than the layout's."""
        return self.with_roles(dict.fromkeys(self._timedeltas(), "text"))

    def only(self, column: str, role: str) -> "Source":
        """Read one column alone."""
        new = self._copy()
        new._roles = {column: role}
        return new

    def with_label(self, column: str, of_unlabelled: str) -> "Source":
        """Make a column the label. In a file that has none, every row gets `of_unlabelled`."""
        new = self.with_roles({column: "label"})
        new._tables = tuple(
            table if table.label else replace(table, label=column, label_of_all=of_unlabelled)
            for table in self._tables
        )
        return new

    def with_rows(self, rows: int) -> "Source":
        """Keep only the files that have just so many rows. There may be none."""
        new = self._copy()
        new._tables = tuple(table for table in self._tables if _count_rows(table) == rows)
        return new

    def with_name(self, name: str) -> "Source":
        """Name a source that was made from one DataFrame."""
        (table,) = self._tables
        new = self._copy()
        new._tables = (replace(table, sheet=replace(table.sheet, name=name)),)
        return new

    def as_simulated(self) -> "Source":
        """Mark rows that are simulated, although they don't show it themselves."""
        new = self._copy()
        new._tables = tuple(replace(table, simulated=True) for table in self._tables)
        return new

    def with_notes(self, on_files: Sequence[str] = (), on_columns: Sequence[str] = ()) -> "Source":
        new = self._copy()
        new._left_out += tuple(on_files)
        new._notes += tuple(on_columns)
        return new

    def each_file(self) -> Iterator["Source"]:
        """Yield a source for each of `files`."""
        for table in self._tables:
            new = self._copy()
            new._tables = (table,)
            yield new

    def _copy(self) -> "Source":
        new = copy(self)
        new._rows = {}
        return new

    # The rows.

    def blocks(
        self, kind: type = np.float32, last_time: bool = False
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield every row in order, each block with its file's name. A gap in text is "".

        Say `last_time` to free any cells that are in memory. A later call must then parse again.
        """
        self._rows = {}
        numeric = self.columns("number")
        others = self.columns("text", "label", "context", "ignored")
        for table in self._tables:
            name = table.sheet.name
            if name in self._rows:  # two folders may each hold a conn.log
                name = f"{name} ({len(self._rows) + 1})"
            self._rows[name] = 0
            if table.sheet.flows:
                found = blocks.measured(table, numeric, self.columns("text"), kind)
            else:
                found = blocks.frames(table, numeric, others, kind, last_time)
            for block in found:
                self._rows[name] += len(block)
                yield name, block

    def whole(self) -> pd.DataFrame:
        """Return every row and column. A gap is NaN, and whole numbers are integers.

        Where no layout gives a unit, timedeltas stay timedeltas: as numbers they would lose theirs.
        """
        meters = [table.sheet.flows for table in self._tables if table.sheet.flows]
        if len(meters) == len(self._tables):  # a meter's columns have their types already
            return pd.concat((part for flows in meters for part in flows(True)), ignore_index=True)
        named = self.blocks(np.float64, last_time=True)
        table = pd.concat((block for _, block in named), ignore_index=True)
        columns = {name: _typed(table[name], role) for name, role in self._roles.items()}
        if self.layout is None:
            for name in self._timedeltas().intersection(self.columns("number")):
                columns[name] = pd.to_timedelta(columns[name], unit="s")
        return pd.DataFrame(columns)

    def _timedeltas(self) -> set[str]:
        counts = [pair for table in self._tables for pair in table.counts.items()]
        return {name for name, kinds in counts if kinds["timedelta"]}

    def pass_over(self, line: str) -> None:
        """Of a pipe: show and count a row that the caller can't use. Too many are an error."""
        pass_over = self._tables[0].sheet.pass_over
        assert pass_over, "only a pipe's rows may be passed over"
        pass_over(line)

    def check_memory(self, free: int, max_rows: int | None = None, number_bytes: int = 4) -> None:
        """Refuse at once what could not be held in so many free bytes."""
        free += sum(table.parsed.size for table in self._tables)  # freed as the rows are read
        rows = self.estimated_rows
        row_bytes = number_bytes * len(self.columns("number"))
        row_bytes += TEXT_BYTES * len(self.columns("text", "label", "context"))
        needed = min(rows, max_rows or rows) * row_bytes + SURVEY_BYTES * rows
        if needed <= free:
            return
        fits = max(0, free - SURVEY_BYTES * rows) // row_bytes // 2
        advice = f"Set max_rows (--max-rows) to {fits:,} or less" if fits else "Load fewer files"
        raise IdslabError(
            f"About {rows:,} rows would need {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB "
            f"of memory is free. {advice}."
        )


def _info(table: Table) -> FileInfo:
    sheet = table.sheet
    return FileInfo(sheet.name, tuple(table.names), bool(sheet.flows), tuple(sheet.starts))


def _count_rows(table: Table) -> int:
    return sum(len(cells) for cells in blocks.rows_of(table, []))


def _typed(column: pd.Series, role: str) -> pd.Series:
    """Give a whole column the type that pandas would."""
    if role == "number":
        is_whole = (column == column.round()).all() and column.abs().max() < 2**53
        return column.astype("int64") if is_whole else column
    if role in ("text", "label"):
        return column.mask(column == "")
    return blocks.numbers_if_all_are(column)
