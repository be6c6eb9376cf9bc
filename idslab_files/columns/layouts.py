"""What the caller knows of datasets and tools, and which of them a header belongs to."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
import pandas as pd

from idslab_files.columns import numbers
from idslab_files.columns.names import Patterns, fold, match, unwrapped, words

_LETTER = re.compile(r"[^\W\d]")


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of one release of a dataset, or of one tool.

    The top of `idslab/data/known_columns.toml` explains each field.
    """

    name: str
    title: str
    columns: list[str]
    meter: str = ""
    dataset: str | None = None  # the catalogue's name for it
    labels: frozenset[str] = frozenset()  # that dataset's, folded
    like: str = ""
    comparable: list[str] = field(default_factory=list)
    marks: list[list[str]] = field(default_factory=list)
    spelling: str = ""
    per_second: float = 1
    label: str = ""
    text: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    synonyms: dict[str, str] = field(default_factory=dict)
    empty: dict[str, float] = field(default_factory=dict)
    empty_if_zero: str = ""
    optional: list[str] = field(default_factory=list)
    always_numbers: dict[str, str] = field(default_factory=dict)
    case_sensitive: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)
    unlike: dict[str, list[str]] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    footer: dict[str, Any] = field(default_factory=dict)
    other_logs: str = ""
    glue: str = ""
    day_first: str = ""
    blank_label: str = ""
    label_suffix: str = ""
    label_in_file_name: str = ""
    usual_fields: list[str] = field(default_factory=list)
    usual_row: str = ""
    headerless_widths: list[int] = field(default_factory=list)
    cp1252_phrases: list[str] = field(default_factory=list)

    @cached_property
    def features(self) -> list[str]:
        others = {self.label, *self.context, *self.ignored}
        return [name for name in self.columns if name not in others]

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Map each declared spelling of a column, folded, to the layout's own."""
        names = {name: name for name in self.columns} | self.aliases
        return {fold(written): name for written, name in names.items()}

    @cached_property
    def _by_words(self) -> dict[str, str]:
        return {self._sorted_words(name): name for name in self.columns}

    def _sorted_words(self, name: str) -> str:
        return " ".join(sorted(words(name, self.synonyms)))

    def spelt(self, name: str) -> str:
        """Return the layout's own name for a column. One that it doesn't have stays as it is."""
        if found := self.spellings.get(fold(name)):
            return found
        if self.synonyms:
            return self._by_words.get(self._sorted_words(name), name)
        return name

    def role(self, name: str) -> str | None:
        """Return "context", "ignored", "text" or "feature", or None for a stranger."""
        name = self.spelt(name)
        prefixes = tuple(each[:-1] for each in self.context if each.endswith("*"))
        if name in self.context or unwrapped(name).startswith(prefixes):
            return "context"
        if name in self.ignored:
            return "ignored"
        if name in self.text:
            return "text"
        if name in self.features:
            return "feature"
        return None

    def fill(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give the cells of the `empty` columns their value, where they are NaN or +infinity."""
        if not self.empty:
            return table
        header = map(str, table.columns.tolist())
        theirs = match(filter(None, [*self.empty, self.empty_if_zero]), header, [self.spelt])
        filled = {}
        for name in self.empty.keys() & theirs.keys():
            column = table[theirs[name]]
            is_there_twice = column.ndim > 1
            if is_there_twice or _is_all_finite(column):
                continue
            gaps = column.isna() | (column == np.inf)
            if self.empty_if_zero in theirs:
                gaps = gaps & (table[theirs[self.empty_if_zero]] == 0)
            if gaps.any():
                filled[theirs[name]] = column.mask(gaps, self.empty[name])
        return table.assign(**filled) if filled else table

    def without_timedeltas(self, table: pd.DataFrame) -> pd.DataFrame:
        """Turn timedeltas, typed or as text, into numbers in the unit of the tool's durations."""
        found = {}
        for name, kind in table.dtypes.items():
            if kind.kind in "mO" and numbers.holds_timedeltas(table[name]):
                text, where = table[name].astype("str"), f"Column {name!r}"
                found[name] = numbers.parse(text, ".", where, per_second=self.per_second)
        return table.assign(**found) if found else table


def _is_all_finite(column: pd.Series) -> bool:
    cells = column.to_numpy()
    return cells.dtype.kind in "iuf" and bool(np.isfinite(cells).all())


class Meter(Protocol):
    """Turns one recording's packets into flows."""

    slack: float  # seconds by which packets may be out of order

    @property
    def notes(self) -> list[str]: ...

    def feed(self, packets: pd.DataFrame) -> pd.DataFrame: ...

    def tick(self, now: pd.Timestamp) -> pd.DataFrame: ...

    def close(self) -> pd.DataFrame: ...

    def flows(self, blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]: ...


@dataclass(frozen=True, eq=False)
class Known:
    """All that the reader is told."""

    layouts: Sequence[Layout]  # where two fit a header equally well, the earlier wins
    patterns: Patterns
    meter: Callable[[], Meter]  # makes a new one
    watermark: str  # how the first cell of a simulated file ends

    @cached_property
    def cp1252_phrases(self) -> tuple[str, ...]:
        """Those of every layout, since a file must be decoded before its layout can be known."""
        return tuple({phrase for layout in self.layouts for phrase in layout.cp1252_phrases})

    @cached_property
    def events(self) -> dict[str, str]:
        """Map each column that says what kind of row it is to a pattern for a flow's."""
        return {name: flow for layout in self.layouts for name, flow in layout.events.items()}

    def usual_fields(self, line: str) -> list[str]:
        """Name a line's cells, if it is a row that a tool writes with its usual settings."""
        for layout in self.layouts:
            if layout.usual_row and re.fullmatch(layout.usual_row, line.rstrip("\r\n")):
                return layout.usual_fields[: line.count("\t") + 1]
        return []

    def layout_of(self, header: Sequence[object]) -> Layout | None:
        """Find the layout that knows most of a header and misses least.

        A tool's must find one of its sets of marks there, and a dataset's 70% of its features.
        """
        # Rows of data come here too, in the search for a header. Their numbers are no names.
        return _best(self, frozenset(filter(_LETTER.search, map(str, header))))


@lru_cache(64)
def _best(known: Known, header: frozenset[str]) -> Layout | None:
    folded = set(map(fold, header))
    scores: dict[Layout, tuple[int, bool]] = {}
    for layout in known.layouts:
        marks = [set(map(fold, mark)) for mark in layout.marks]
        if not layout.dataset and not any(mark <= folded for mark in marks):
            continue
        features = (name for name in header if layout.spelt(name) in layout.features)
        if layout.spelling and not all(re.fullmatch(layout.spelling, name) for name in features):
            continue
        lacking = set(layout.features) - set(map(layout.spelt, header))
        if not marks and len(lacking) > 0.3 * len(layout.features):
            continue
        recognised = folded & set(layout.spellings).union(*marks)
        scores[layout] = len(recognised) - len(lacking), bool(layout.spelling)
    return max(scores, key=lambda layout: scores[layout], default=None)
