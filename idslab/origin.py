"""What a detector's training rows were like, so that it can tell when others are not."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from idslab.data import known_columns
from idslab.data.columns import numbers_of, select_columns
from idslab.data.encode import MAX_CATEGORIES, Encoder
from idslab.data.repeats import copies
from idslab.data.twins import category
from idslab.errors import IdslabError

TAIL = 0.001  # the share of a column's values, at either end, that is left out of its range


@dataclass
class Origin:
    """The meter that measured some rows, and what each of their columns held.

    A range is of the values' sizes, and leaves out zeros, which are the same in every unit.
    """

    layout: str | None = None  # the meter or the release, such as "zeek", if it is known
    gaps: dict[str, float] = field(default_factory=dict)  # the share of empty cells
    ranges: dict[str, list[float]] = field(default_factory=dict)  # [low, high]
    whole: list[str] = field(default_factory=list)  # the columns of whole numbers
    typical: dict[str, Any] = field(default_factory=dict)  # one harmless row, for explanations

    @classmethod
    def of(
        cls, table: pd.DataFrame, encoder: Encoder, repeats: Any = None, layout: str | None = None
    ) -> Self:
        """Describe the rows that an encoder was fitted to, each standing for `repeats` flows.

        Unless it is given, the `layout` is worked out from the names of the columns.
        """
        if layout is None:
            layout = known_columns.layout_of_features(table.columns)
        origin, shown = cls(layout or None), copies(repeats, len(table))
        for name, values in _values(table, encoder):
            origin.gaps[name] = float(np.average(np.isnan(values), weights=repeats))
            if name in encoder.medians_:
                origin._note_range(name, np.repeat(values, shown))
        return origin

    def _note_range(self, name: str, values: np.ndarray) -> None:
        sizes = np.abs(values)
        sizes = sizes[sizes > 0]
        if not len(sizes):
            return
        self.ranges[name] = np.quantile(sizes, [TAIL, 1 - TAIL]).tolist()
        if (sizes == sizes.round()).all():
            self.whole.append(name)

    @property
    def never_empty(self) -> list[str]:
        return [name for name, share in self.gaps.items() if not share]

    def survey(self, X: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
        """Count each column's `rows`, `gaps`, `values` but for zeros, and `strange` values.

        The counts of several tables can be added up.
        """
        counts = {}
        for name, values in _values(X, encoder):
            is_gap = np.isnan(values)
            is_value = is_strange = np.zeros(0, bool)
            if name in self.ranges:
                sizes, (low, high) = np.abs(values), self.ranges[name]
                is_value, is_strange = sizes > 0, (sizes < low) | (sizes > high)
                if name in self.whole:
                    is_strange |= sizes != sizes.round()
            elif 0 < len(encoder.categories_.get(name, [])) < MAX_CATEGORIES:
                is_value, is_strange = ~is_gap, values == 0
            marks = is_gap, is_value, is_value & is_strange
            counts[name] = [len(values), *map(np.count_nonzero, marks)]
        return pd.DataFrame(counts.values(), list(counts), ["rows", "gaps", "values", "strange"])


def empty_among(names: list[str], tables: Iterable[pd.DataFrame]) -> list[str]:
    """Pick the columns that have rows, and no value in any. Read no more tables than that takes."""
    rows = 0
    for table in tables:
        rows += len(table)
        columns = zip(names, select_columns(table, names), strict=True)
        names = [name for name, column in columns if _is_empty(column)]
        if not names:
            break
    return names if rows else []


def refuse_empty(names: list[str], where: str = "these rows") -> None:
    """Stop at columns that a detector has always had, and that now hold nothing."""
    if names:
        raise IdslabError(
            f"Empty throughout {where}, and never empty in training: {', '.join(names)}. Such a "
            "column is missing. Add it, or train without it (idslab train --columns-of)."
        )


def _is_empty(column: pd.Series) -> bool:
    def is_gap(cell: object) -> bool:
        return category(cell) == "-"

    return all(map(is_gap, column[:1])) and all(map(is_gap, column.unique()))


def _values(X: pd.DataFrame, encoder: Encoder) -> Iterable[tuple[str, np.ndarray]]:
    """Yield each column's numbers, or 1 for a known category and 0 for a new one. A gap is NaN."""
    for name, column in zip(encoder.columns_, select_columns(X, encoder.columns_), strict=True):
        if name in encoder.medians_:
            yield name, numbers_of(column, name)
        else:
            codes, words = encoder.categories_of(column, name)
            marks = dict.fromkeys(encoder.categories_[name], 1.0) | {"-": np.nan}
            yield name, np.array([marks.get(word, 0) for word in words], np.float32)[codes]
