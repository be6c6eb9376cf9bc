"""Rows that stand for many identical flows: how to train on them, and which to test."""

from typing import Any

import numpy as np
import pandas as pd

from idslab.data.twins import fingerprints
from idslab.errors import IdslabError


def copies(repeats: Any, rows: int) -> np.ndarray:
    """Say how often to show a model each row, given how many flows it stands for. Both (rows,).

    Shown once, a flood of identical flows is a single row, and cheap to get wrong. Shown in full,
    it drowns everything else. The square root lies between: 10,000 flows count as 100 rows.
    """
    repeats = np.ones(rows) if repeats is None else np.asarray(repeats, dtype=float)
    if repeats.shape != (rows,) or not (np.isfinite(repeats) & (repeats >= 1)).all():
        raise IdslabError(f"repeats needs a count of 1 or more for each of the {rows:,} rows.")
    return np.asarray(np.sqrt(repeats).round(), dtype=int)


def flows_tested(inputs: np.ndarray, labels: Any, repeats: Any, held: np.ndarray) -> np.ndarray:
    """Say how many flows each row is a test for, shape (rows,). For a training row that is 0.

    Rows that differed can be twins in a model's `inputs` (rows, inputs). Among those `held` out,
    the first twin of a class stands for the rest, and none counts if there is one in training.
    """
    prints = pd.Series(fingerprints(inputs))
    unseen = pd.Series(np.asarray(repeats)).where(~prints.isin(prints[~held]), 0)
    twins = unseen.groupby([prints, np.asarray(labels)])
    return np.where(twins.cumcount() == 0, twins.transform("sum"), 0)
