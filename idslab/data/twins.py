"""Twins are rows whose features are all equal. A fingerprint is how we find them."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from idslab.data.known_columns import is_named
from idslab_files import tidy


def category(word: object, exact_case: bool = False) -> str:
    """Reduce a category so that its spellings compare equal. A gap is "-", as Zeek writes it."""
    return _reduced("" if pd.isna(word) else str(word), exact_case)


@lru_cache(50_000)  # each block of a file brings much the same words
def _reduced(word: str, exact_case: bool) -> str:
    text = re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", tidy(word))  # "06", 6 and 6.0 are one protocol
    return (text if exact_case else text.casefold()) or "-"


def keeps_case(column: pd.Series) -> bool:
    """Say whether capitals mean something, as in Zeek's `history` or a Categorical of S and s."""
    words = column.cat.categories if column.dtype == "category" else []
    with_case = {category(word, exact_case=True) for word in words}
    without_case = {category(word) for word in words}
    return is_named(column.name, "exact") or len(without_case) < len(with_case)


def fingerprints(features: pd.DataFrame | np.ndarray, exact: Collection[str] = ()) -> np.ndarray:
    """Hash each row to a uint64, shape (rows,). Rows that are equal in float32 are twins.

    The order of the columns and the spelling of categories make no difference, but for letter case
    in the `exact` columns. Among ten million different rows, the chance that any two share a
    fingerprint is about 3 in a million.
    """
    frame = pd.DataFrame(features, copy=False).infer_objects()
    result = np.zeros(len(frame), dtype=np.uint64)
    for name, column in sorted(frame.items(), key=lambda item: str(item[0]).casefold()):
        if column.dtype.kind in "biuf":
            with np.errstate(over="ignore"):
                values = column.to_numpy(np.float32) + 0  # adding 0 turns -0.0 into 0.0
            values[~np.isfinite(values)] = np.nan  # all gaps are alike
            bits = values.view(np.uint32)
        else:
            codes, words = pd.factorize(column, use_na_sentinel=False)
            case = name in exact or keeps_case(column)
            reduced = [category(word, case) for word in words.tolist()]
            bits = pd.util.hash_array(np.array(reduced, object))[codes]
        result = pd.util.hash_array(result ^ bits)
    return result


def has_twin(prints: pd.Series) -> pd.Series:
    """Do as `prints.duplicated(keep=False)`, in a fraction of its memory."""
    ordered = np.sort(prints)
    return prints.isin(ordered[1:][ordered[1:] == ordered[:-1]])


@dataclass
class Twins:
    """What twins do to a score."""

    rows: dict[str, int]  # in each class
    share: float  # of the test rows that a random 80/20 split leaves with a twin in training
    ceiling: float  # the best accuracy that any classifier could have


def count_twins(prints: Any, classes: Any) -> Twins:
    """Summarise rows by their fingerprints and their classes, both of shape (rows,)."""
    rows = pd.DataFrame({"print": np.asarray(prints), "group": pd.Categorical(classes)}, copy=False)
    twins = rows[has_twin(rows["print"])]  # most rows have no twin: skip them
    by_print = twins.groupby(["print", "group"]).size().groupby("print")
    sizes = by_print.sum()
    # A test row has a twin in training unless all its twins were drawn for testing too.
    share = (sizes * (1 - 0.2 ** (sizes - 1))).sum() / len(rows)
    # Twins get one answer, so at best the commonest class among them is right.
    errors = (sizes - by_print.max()).sum()
    return Twins(largest_first(rows["group"]), float(share), float(1 - errors / len(rows)))


def largest_first(values: pd.Series) -> dict[str, int]:
    """Count the rows of each label or class."""
    counts = values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
    return {str(name): int(rows) for name, rows in counts.items() if rows and name != ""}
