"""Split flows and turn them into model inputs, learning everything from the training rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, QuantileTransformer

from idslab.data.clean import fingerprints
from idslab.errors import IdslabError, unknown

TRAIN, VALIDATION, TEST = 0, 1, 2
MAX_CATEGORIES = 100  # one-hot columns for one text column; rarer values share the last


def split(
    features: pd.DataFrame | np.ndarray,
    labels: pd.Series | np.ndarray,
    test: float = 0.2,
    validation: float = 0.0,
    seed: int = 0,
    ignore_twins: bool = False,
) -> np.ndarray:
    """Give each row a side (TRAIN, VALIDATION or TEST), shape (rows,).

    Each class is shared out in the given proportions, and keeps at least one training row.
    Rows with identical features stay on one side, unless `ignore_twins` lets them fall anywhere.
    """
    if not (test >= 0 and validation >= 0 and test + validation < 1):
        raise IdslabError("test and validation must be shares that add up to less than 1.")
    groups = np.arange(len(labels)) if ignore_twins else fingerprints(features)
    rows = pd.DataFrame({"group": groups, "label": np.asarray(labels)})
    # A group of twins with several labels is counted under the rarest of them.
    rows["rarity"] = rows.groupby("label")["label"].transform("size")
    by_group = rows.sort_values(["rarity", "label"]).groupby("group")["label"]
    table = by_group.agg(["first", "size"]).sample(frac=1, random_state=seed)
    sizes = table.groupby("first")["size"]
    position = (sizes.cumsum() - table["size"] / 2) / sizes.transform("sum")
    table["side"] = np.digitize(position, [1 - test - validation, 1 - test])
    if test:  # even a class of two or three rows is tested
        table.loc[sizes.cumcount(ascending=False) == 0, "side"] = TEST
    table.loc[sizes.cumcount() == 0, "side"] = TRAIN
    return table["side"].loc[groups].to_numpy().copy()


class DropRedundant(TransformerMixin, BaseEstimator):
    """Drop constant columns, and each column correlated above `limit` with an earlier one."""

    def __init__(self, limit: float = 0.98) -> None:
        self.limit = limit

    def fit(self, X: Any, y: Any = None) -> Self:
        X = np.asarray(X, dtype=float)
        varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
        correlation = np.abs(np.atleast_2d(np.corrcoef(X[:, varying], rowvar=False)))
        self.kept_ = varying[~(np.triu(correlation, k=1) > self.limit).any(axis=0)]
        return self

    def transform(self, X: Any) -> np.ndarray:
        return np.asarray(X)[:, self.kept_]

    def get_feature_names_out(self, input_features: Any) -> np.ndarray:
        return np.asarray(input_features)[self.kept_]


def make_preprocessor(
    features: pd.DataFrame, scaling: str = "minmax", text: str = "onehot", prune: bool = False
) -> Pipeline:
    """Build an unfitted pipeline that turns these columns into numbers between 0 and 1.

    Args:
        scaling: "minmax" stretches each column linearly; "quantile" replaces values by ranks.
        text: "onehot" gives a column to each category, "codes" an integer; "drop" leaves text out.
        prune: Drop constant and nearly duplicate columns first.
    """
    encoders = {
        "onehot": OneHotEncoder(
            handle_unknown="ignore", sparse_output=False, max_categories=MAX_CATEGORIES
        ),
        "codes": OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
        "drop": "drop",
    }
    scalers = {
        "minmax": MinMaxScaler(),
        "quantile": QuantileTransformer(n_quantiles=min(1000, len(features)), subsample=None),
    }
    if text not in encoders:
        raise unknown("text encoding", text, encoders)
    if scaling not in scalers:
        raise unknown("scaling", scaling, scalers)
    numeric = list(features.select_dtypes("number").columns)
    words = list(features.select_dtypes(exclude="number").columns)
    encode = ColumnTransformer(
        [("numbers", "passthrough", numeric), ("text", encoders[text], words)],
        verbose_feature_names_out=False,
    )
    middle = [("prune", DropRedundant())] if prune else []
    return Pipeline([("encode", encode), *middle, ("scale", scalers[scaling])])


@dataclass
class Prepared:
    """Model inputs: each X is float32 of shape (rows, inputs), each y holds class names."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_validation: np.ndarray
    y_validation: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    sides: np.ndarray  # the side of each of the original rows
    columns: list[str]
    preprocessor: Pipeline


def prepare(
    features: pd.DataFrame,
    labels: pd.Series,
    scaling: str = "minmax",
    text: str = "onehot",
    prune: bool = False,
    test: float = 0.2,
    validation: float = 0.0,
    seed: int = 0,
    sides: np.ndarray | None = None,
) -> Prepared:
    """Split, then encode and scale as `make_preprocessor` does, with no twins across the split.

    Pass `sides` to impose a split of your own. It is used as it is, twins and all.
    """
    if text == "drop":
        features = features.select_dtypes("number")
    if features.empty or labels.nunique() < 2:
        raise IdslabError(
            f"A classifier needs at least one input column and two classes; these flows have "
            f"{features.shape[1]} and {labels.nunique()}. Load more of the data."
        )
    imposed = sides is not None
    if sides is None:
        sides = split(features, labels, test, validation, seed)
    train = features[sides == TRAIN]
    preprocessor = make_preprocessor(train, scaling, text, prune).fit(train)
    X, y = preprocessor.transform(features).astype(np.float32), labels.to_numpy(object)
    if not imposed:
        # Dropping columns and scaling can make new twins. They join their earliest side.
        sides = pd.Series(sides).groupby(fingerprints(X)).transform("min").to_numpy()
    train_rows, validation_rows, test_rows = (sides == side for side in (TRAIN, VALIDATION, TEST))
    return Prepared(
        X[train_rows],
        y[train_rows],
        X[validation_rows],
        y[validation_rows],
        X[test_rows],
        y[test_rows],
        sides,
        list(preprocessor.get_feature_names_out()),
        preprocessor,
    )
