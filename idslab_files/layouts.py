"""What the caller knows of datasets and tools, and which of them a header belongs to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
import pandas as pd

from idslab_files.names import Patterns, fold, match, words


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of one release of a dataset, or of one tool. `tools.toml` explains the fields."""

    name: str
    title: str
    columns: list[str]
    meter: str = ""
    dataset: str | None = None  # the catalogue's name for it
    labels: frozenset[str] = frozenset()  # that dataset's, folded
    like: str = ""
    marks: list[list[str]] = field(default_factory=list)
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
    glue: str = ""
    day_first: str = ""
    blank_label: str = ""
    label_suffix: str = ""
    label_in_file_name: str = ""
    usual_fields: list[str] = field(default_factory=list)
    usual_row: str = ""
    headerless_widths: list[int] = field(default_factory=list)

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
        return {self._bag(name): name for name in self.columns} if self.synonyms else {}

    def _bag(self, name: str) -> str:
        return " ".join(sorted(words(name, self.synonyms)))

    def spelt(self, name: str) -> str:
        """Return the layout's own name for a column. One that it doesn't have stays as it is."""
        found = self.spellings.get(fold(name))
        return found or (self._by_words.get(self._bag(name), name) if self.synonyms else name)

    def role(self, name: str) -> str | None:
        """Return "context", "ignored", "text" or "feature", or None for a stranger."""
        name = self.spelt(name)
        if any(name.startswith(x[:-1]) for x in self.context if x.endswith("*")):
            return "context"
        roles = {"context": self.context, "ignored": self.ignored, "text": self.text}
        roles["feature"] = self.features
        return next((role for role, names in roles.items() if name in names), None)

    def fill(self, table: pd.DataFrame) -> pd.DataFrame:
        """Give empty cells the values that they stand for."""
        if not self.empty:
            return table
        found = match(
            [*self.empty, self.empty_if_zero], map(str, table.columns.tolist()), [self.spelt]
        )
        filled = {}
        for name in self.empty.keys() & found.keys():
            column = table[found[name]]
            if (cells := column.to_numpy()).dtype.kind in "iuf" and np.isfinite(cells).all():
                continue
            applies = table[found[self.empty_if_zero]] == 0 if self.empty_if_zero in found else True
            if column.ndim == 1 and (gaps := (column.isna() | (column == np.inf)) & applies).any():
                filled[found[name]] = column.mask(gaps, self.empty[name])
        return table.assign(**filled) if filled else table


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

    def layout_of(self, header: Sequence[object]) -> Layout | None:
        """Find the layout that knows most of a header and misses least.

        A tool's must find one of its sets of marks there, and a dataset's 70% of its features.
        """
        return _best(self, tuple(map(str, header)))


@lru_cache(64)
def _best(known: Known, header: tuple[str, ...]) -> Layout | None:
    keys, scores = set(map(fold, header)), {}
    for layout in known.layouts:
        marks = [set(map(fold, mark)) for mark in layout.marks]
        if layout.dataset or any(mark <= keys for mark in marks):
            lacking = len(set(layout.features) - set(map(layout.spelt, header)))
            if marks or lacking <= 0.3 * len(layout.features):
                scores[layout] = len(keys & set(layout.spellings).union(*marks)) - lacking
    return max(scores, key=scores.__getitem__, default=None)
