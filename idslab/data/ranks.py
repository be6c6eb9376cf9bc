"""Quantile scaling: each value becomes its rank among the training rows, from 0 to 1."""

from typing import Any

import numpy as np
from sklearn.preprocessing import QuantileTransformer
from sklearn.utils.validation import validate_data


class Ranks(QuantileTransformer):
    """scikit-learn's numbers to the last digit, with no work spent on columns of 0 and 1."""

    def transform(self, X: Any) -> np.ndarray:
        quantiles, ranks = self.quantiles_.T, self.references_
        X = validate_data(self, X, reset=False, dtype=[np.float64, np.float32], copy=True)
        is_lowest, is_highest = quantiles[:, 0] == X, quantiles[:, -1] == X
        for at in np.flatnonzero(~(is_lowest | is_highest).all(axis=0)):
            order = X[:, at].argsort()  # np.interp is much quicker on values that are in order
            values = X[order, at]
            # A value that many rows share has many ranks. We take the mean of the last and first.
            last = np.interp(values, quantiles[at], ranks)
            first = -np.interp(-values, -quantiles[at, ::-1], -ranks[::-1])
            X[order, at] = (last + first) / 2
        np.copyto(X, 1, where=is_highest)
        np.copyto(X, 0, where=is_lowest)
        return np.asarray(X)
