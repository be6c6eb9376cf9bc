"""Split flows and turn them into model inputs, learning everything from the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler

from idslab.data.columns import as_table, is_numeric
from idslab.data.encode import DropRedundant, Encoder
from idslab.data.ramps import Ramps
from idslab.data.ranks import Ranks
from idslab.data.splits import TEST, TRAIN, VALIDATION, checked_sides, join_twins, split
from idslab.errors import IdslabError, unknown

AT_ONCE = 1_000_000  # the most values of inputs to work on


def make_preprocessor(
    rows: int, scaling: str = "minmax", text: str = "onehot", prune: bool = False
) -> Pipeline:
    """Build an unfitted pipeline from a raw table of so many rows to numbers between 0 and 1.

    Args:
        scaling: "minmax" stretches each column linearly; "quantile" replaces values by ranks;
            "ramps" then spreads each rank over up to 16 inputs, and needs the labels in `fit`;
            "log" is min-max after a signed logarithm, and keeps a far value far, as in lesson 10.
        text: "onehot" gives a column to each category, "codes" an integer; "drop" leaves text out.
        prune: Drop constant and nearly duplicate columns first.
    """
    ranks = Ranks(n_quantiles=min(1000, rows), subsample=None)
    log = FunctionTransformer(_signed_log, feature_names_out="one-to-one")
    scalers = {
        "minmax": [("scale", MinMaxScaler())],
        "quantile": [("scale", ranks)],
        "ramps": [("scale", ranks), ("ramps", Ramps())],
        "log": [("log", log), ("scale", MinMaxScaler())],
    }
    if scaling not in scalers:
        raise unknown("scaling", scaling, scalers)
    middle = [("prune", DropRedundant())] if prune else []
    return Pipeline([("encode", Encoder(text)), *middle, *scalers[scaling]])


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)))


def inputs_of(preprocessor: Pipeline, X: Any, rows: np.ndarray | None = None) -> np.ndarray:
    """Return `preprocessor.transform(X)`, or these `rows` of it, and hold no second copy."""
    compact = preprocessor["encode"].compact(X)
    if rows is not None:
        compact = compact[rows]
    done = 0
    for block in input_blocks(preprocessor, compact):
        if not done:  # laid out in memory as NumPy would have it, so that sums round as they would
            shape = len(compact), block.shape[1]
            inputs = np.empty_like(block, order="K" if rows is None else "C", shape=shape)
        inputs[done : done + len(block)] = block
        done += len(block)
    return inputs


def input_blocks(preprocessor: Pipeline, compact: np.ndarray) -> Iterator[np.ndarray]:
    """Take the encoder's `compact` rows the rest of the way, some at a time: inputs are many."""
    encoder, *others = (step for _, step in preprocessor.steps)
    width = max(len(encoder.column_of_each_input()), len(getattr(others[-1], "column_", [])))
    rows = 2 ** (AT_ONCE // width // 2).bit_length()  # a whole number of a network's batches
    for start in range(0, len(compact) or 1, rows):
        block = encoder.spread(compact[start : start + rows])
        for step in others:
            block = np.asarray(step.transform(block))
        yield block


def column_of_each_input(preprocessor: Pipeline) -> np.ndarray:
    """Trace a fitted pipeline's outputs back to positions among the raw columns: (inputs,)."""
    steps = preprocessor.named_steps
    columns = steps["encode"].column_of_each_input()
    if "prune" in steps:
        columns = columns[steps["prune"].kept_]
    if "ramps" in steps:
        columns = columns[steps["ramps"].column_]
    return np.asarray(columns)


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
    features: pd.DataFrame | np.ndarray,
    labels: pd.Series | np.ndarray,
    scaling: str = "minmax",
    text: str = "onehot",
    prune: bool = False,
    test: float = 0.2,
    validation: float = 0.0,
    seed: int = 0,
    sides: Any = None,
) -> Prepared:
    """Split, then encode and scale as `make_preprocessor` does, with no twins across the split.

    Pass `sides` to impose a split of your own, which is used twins and all. If it has no
    validation rows, the share that `validation` asks for is taken from its training rows.
    """
    features, y = as_table(features), np.asarray(labels)
    if text == "drop":
        features = features.loc[:, [is_numeric(column) for _, column in features.items()]]
    if features.empty or len(pd.unique(y)) < 2:
        raise IdslabError(
            f"A classifier needs at least one input column and two classes; these flows have "
            f"{features.shape[1]} and {len(pd.unique(y))}. Load more of the data."
        )
    imposed = sides is not None
    sides = checked_sides(sides, len(y)) if imposed else split(features, y, test, validation, seed)
    if imposed and test and VALIDATION in sides and TEST not in sides:
        raise IdslabError(
            f"These sides have no test rows. Mark them True or {TEST}, or pass test=0."
        )
    if imposed and validation and VALIDATION not in sides:
        train = sides == TRAIN
        sides[train] = split(features[train], y[train], 0, validation / train.mean(), seed)
    train = features[sides == TRAIN]
    preprocessor = make_preprocessor(len(train), scaling, text, prune).fit(train, y[sides == TRAIN])
    X = inputs_of(preprocessor, features)
    if not imposed:  # dropping columns and scaling can make new twins
        sides = join_twins(sides, X)
    return Prepared(
        X_train=X[sides == TRAIN],
        y_train=y[sides == TRAIN],
        X_validation=X[sides == VALIDATION],
        y_validation=y[sides == VALIDATION],
        X_test=X[sides == TEST],
        y_test=y[sides == TEST],
        sides=sides,
        columns=list(preprocessor.get_feature_names_out()),
        preprocessor=preprocessor,
    )
