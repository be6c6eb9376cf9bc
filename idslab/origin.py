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
            origin.gaps[name] = float(np.average(pd.isna(values), weights=repeats))
            if name in encoder.medians_:
                origin._note_range(name, _sizes(np.repeat(values, shown)))
        return origin

    def _note_range(self, name: str, sizes: np.ndarray) -> None:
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
            is_gap, strange = pd.isna(values), np.zeros(0, bool)
            if name in self.ranges:
                sizes, (low, high) = _sizes(values), self.ranges[name]
                strange = (sizes < low) | (sizes > high)
                strange |= (sizes != sizes.round()) & (name in self.whole)
            elif 0 < len(encoder.categories_.get(name, [])) < MAX_CATEGORIES:
                strange = ~values[~is_gap].isin(encoder.categories_[name])
            counts[name] = len(values), is_gap.sum(), len(strange), strange.sum()
        return pd.DataFrame(counts, index=["rows", "gaps", "values", "strange"]).T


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


def _values(X: pd.DataFrame, encoder: Encoder) -> Iterable[tuple[str, np.ndarray | pd.Series]]:
    """Yield each column as the encoder reads it, with NaN for a gap."""
    for name, column in zip(encoder.columns_, select_columns(X, encoder.columns_), strict=True):
        if name in encoder.medians_:
            yield name, numbers_of(column, name)
        else:
            codes, words = encoder.categories_of(column, name)
            tidy = pd.Series(words, dtype="category")
            yield name, tidy.mask(tidy == "-").take(codes)


def _sizes(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(values)
    return np.asarray(sizes[sizes > 0])
