"""Quantile scaling: each value becomes its rank among the training rows, from 0 to 1."""

from typing import Any, Self

import numpy as np
from sklearn.preprocessing import QuantileTransformer
from sklearn.utils.validation import validate_data


class Ranks(QuantileTransformer):
    """scikit-learn's numbers to the last digit, with no work spent on columns of 0 and 1."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Read all the quantiles off one sort of each column, which is many times as fast."""
        X = validate_data(self, X, dtype=[np.float64, np.float32])
        self.n_quantiles_ = min(self.n_quantiles, len(X))
        self.references_ = np.linspace(0, 1, self.n_quantiles_)
        # A quantile falls between two rows. We go from the nearer one, and so round as NumPy does.
        past, row = np.modf((len(X) - 1) * (self.references_ * 100 / 100))
        neighbours = row.astype(int) + np.array([[0], [1]])  # (2, quantiles)
        self.quantiles_ = np.empty((self.n_quantiles_, X.shape[1]), order="F")
        for at, column in enumerate(X.T):  # sorting them all at once would copy the whole table
            below, above = np.sort(column).take(neighbours, mode="clip")
            gap = above - below
            from_below, from_above = below + gap * past, above - gap * (1 - past)
            self.quantiles_[:, at] = np.where(past < 0.5, from_below, from_above)
        return self

    def transform(self, X: Any) -> np.ndarray:
        quantiles, ranks = self.quantiles_.T, self.references_
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32], copy=True)
        is_lowest, is_highest = quantiles[:, 0] == X, quantiles[:, -1] == X
        for at in np.flatnonzero(~(is_lowest | is_highest).all(axis=0)):
            column = X[:, at]
            order = _alike_together(column)  # np.interp is much quicker on neighbours
            values = column.take(order)
            # A value that many rows share has many ranks. We take the mean of the last and first.
            last = np.interp(values, quantiles[at], ranks)
            first = -np.interp(-values, -quantiles[at, ::-1], -ranks[::-1])
            column[order] = (last + first) / 2
        np.copyto(X, 1, where=is_highest)
        np.copyto(X, 0, where=is_lowest)
        return np.asarray(X)


def _alike_together(values: np.ndarray) -> np.ndarray:
    """Return positions that order values by their first 16 bits, which NumPy sorts by counting."""
    with np.errstate(over="ignore"):
        bits = values.astype(np.float32).view(np.uint32)
    return (bits >> 16).astype(np.uint16).argsort(kind="stable")
