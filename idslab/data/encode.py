"""Turn a raw table into numbers, in the same way for every table that follows the first."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from idslab.data.columns import (
    all_numbers,
    as_table,
    is_numeric,
    numbers_of,
    select_columns,
    select_table,
)
from idslab.data.known_columns import is_named
from idslab.data.twins import category, keeps_case
from idslab.errors import IdslabError, unknown

TEXT_ENCODINGS = ("onehot", "codes", "drop")
MAX_CATEGORIES = 100  # one-hot columns for one text column: its commonest values


@dataclass(eq=False, repr=False)
class Encoder(TransformerMixin, BaseEstimator):
    """A raw table -> float32 (rows, inputs): the numbers, their gaps, and then the categories.

    A gap takes its column's median in the training rows. A column that had gaps there also gets
    an input "... missing", which is 1 for a gap. A category not seen in training is all zeros
    in one-hot encoding, and -1 as a code.
    """

    text: str = "onehot"

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.text not in TEXT_ENCODINGS:
            raise unknown("text encoding", self.text, TEXT_ENCODINGS)
        table = as_table(X).rename(columns=str)
        self.columns_: list[str] = []
        self.medians_: dict[str, float] = {}
        self.with_gaps_: list[str] = []
        self.categories_: dict[str, list[str]] = {}
        for name, column in zip(table, select_columns(table, list(table)), strict=True):
            if name in self.columns_:
                continue
            if is_numeric(column):
                values = numbers_of(column, name)
                known = values[~np.isnan(values)]
                self.medians_[name] = float(np.median(known)) if len(known) else 0.0
                if len(known) < len(values):
                    self.with_gaps_.append(name)
            elif self.text == "drop":
                continue
            else:
                codes, words = _categories(column, keeps_case(column))
                counts = pd.Series(np.bincount(codes)).groupby(words).sum()
                most = MAX_CATEGORIES if self.text == "onehot" else len(counts)
                self.categories_[name] = sorted(counts.nlargest(most).index)
            self.columns_.append(name)
        if not self.columns_:
            raise IdslabError("There is no input column left to learn from. Keep the text columns.")
        return self

    def transform(self, X: Any) -> np.ndarray:
        return self.spread(self.compact(X))

    def compact(self, X: Any) -> np.ndarray:
        """Return float32 (rows, columns): the numbers with NaN for a gap, then the text's codes."""
        check_is_fitted(self)
        table, n = select_table(X, self.columns_), len(self.medians_)
        values = np.empty(table.shape, np.float32, order="F")
        values[:, :n] = all_numbers(table.loc[:, [name in self.medians_ for name in self.columns_]])
        for at, name in enumerate(self.categories_, n):
            values[:, at] = self.codes_of(table[name], name)
        return values

    def spread(self, compact: np.ndarray) -> np.ndarray:
        """Fill the gaps, and give gaps and categories their own inputs: (rows, inputs)."""
        numbers, codes = np.split(compact.T, [len(self.medians_)])
        is_gap, medians = np.isnan(numbers), np.fromiter(self.medians_.values(), np.float32)
        with_gaps = set(self.with_gaps_)
        parts = [numbers, is_gap[[x in with_gaps for x in self.medians_]]]
        for row, known in zip(codes, self.categories_.values(), strict=True):
            if self.text == "codes":
                parts.append(row[None])
            else:
                parts.append(row == np.arange(len(known))[:, None])
        inputs = np.empty((sum(map(len, parts)), len(compact)), np.float32)
        np.concatenate(parts, out=inputs)
        np.copyto(inputs[: len(numbers)], medians[:, None], where=is_gap)
        return inputs.T

    def codes_of(self, column: pd.Series, name: str) -> np.ndarray:
        """Return each row's position among the known categories, or -1. Shape (rows,)."""
        codes, words = self.categories_of(column, name)
        known = {word: at for at, word in enumerate(self.categories_[name])}
        return np.array([known.get(word, -1) for word in words], dtype=int)[codes]

    def categories_of(self, column: pd.Series, name: str) -> tuple[np.ndarray, list[str]]:
        """Do as `_categories`, minding letter case if training did."""
        return _categories(column, self.minds_case(name))

    def minds_case(self, name: str) -> bool:
        words = "".join(self.categories_[name])
        return words != words.casefold() or is_named(name, "exact")

    def column_of_each_input(self) -> np.ndarray:
        """Return positions in `columns_`, shape (inputs,)."""
        names = [*self.medians_, *self.with_gaps_]
        for name, known in self.categories_.items():
            names += [name] * (1 if self.text == "codes" else len(known))
        return np.asarray(pd.Index(self.columns_).get_indexer(names))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = [*self.medians_, *(f"{name} missing" for name in self.with_gaps_)]
        for name, known in self.categories_.items():
            names += [name] if self.text == "codes" else [f"{name}_{word}" for word in known]
        return np.array(names, dtype=object)


def _categories(column: pd.Series, exact_case: bool) -> tuple[np.ndarray, list[str]]:
    """Return each row's position (rows,) in a short list of the column's tidied values."""
    codes, words = column.array.factorize(use_na_sentinel=False)
    return codes, [category(word, exact_case) for word in words.tolist()]


@dataclass(eq=False, repr=False)
class DropRedundant(TransformerMixin, BaseEstimator):
    """Drop constant columns, and each column correlated above `limit` with an earlier one."""

    limit: float = 0.98

    def fit(self, X: Any, y: Any = None) -> Self:
        X = validate_data(self, X)
        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        if not len(varying):
            raise IdslabError("Every column is constant in the training rows. Load more data.")
        correlation = np.abs(np.atleast_2d(np.corrcoef(X[:, varying], rowvar=False)))
        self.kept_ = varying[~(np.triu(correlation, k=1) > self.limit).any(axis=0)]
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False)[:, self.kept_])

    def get_feature_names_out(self, input_features: Any) -> np.ndarray:
        return np.asarray(input_features)[self.kept_]
