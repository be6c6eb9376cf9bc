"""Checks on settings, and the validation rows that early stopping watches."""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from idslab.data.twins import fingerprints
from idslab.errors import IdslabError


def check_counts(**settings: object) -> None:
    """Refuse a setting that is not a whole number above zero."""
    for name, value in settings.items():
        if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
            raise IdslabError(f"{name} must be a whole number above zero, not {value!r}.")


def check_positive(**settings: object) -> None:
    """Refuse a setting that is not a finite number above zero."""
    for name, value in settings.items():
        if not isinstance(value, Real) or not 0 < float(value) < np.inf:
            raise IdslabError(f"{name} must be a number above zero, not {value!r}.")


def hold_out(
    X: np.ndarray, codes: np.ndarray, fraction: float, rng: np.random.RandomState
) -> np.ndarray:
    """Mark a share of each class of X (rows, inputs) as validation rows, shape (rows,).

    Twins stay on one side: a copy of a training row can't show that training has gone too far.
    Rounding down leaves every class a training row, even a class of one.
    """
    if not 0 <= fraction < 1:
        raise IdslabError(f"validation_fraction must be at least 0 and below 1, not {fraction!r}.")
    prints = fingerprints(X) if fraction else np.arange(len(X))
    can_be_spared = _can_be_spared(prints, codes)
    held = np.zeros(len(codes), dtype=bool)
    for code in np.unique(codes):
        rows = rng.permutation(np.flatnonzero(can_be_spared & (codes == code)))
        held[rows[: int(fraction * len(rows))]] = True
    return np.isin(prints, prints[held])


def _can_be_spared(prints: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Mark the first row of each set of twins that training can do without, shape (rows,).

    It can't do without a row that has more copies than is usual in its class, such as a flood's.
    Nor do we hold out twins of different classes, which may be all that a rare class has.
    """
    rows = pd.DataFrame({"print": prints, "code": codes})
    twins = rows.groupby("print")["code"]
    is_first = twins.cumcount() == 0
    has_one_class = twins.transform("min") == twins.transform("max")
    copies = twins.transform("size")
    usual_copies = copies.where(is_first).groupby(codes).transform("median")
    return np.asarray(is_first & has_one_class & (copies <= usual_copies))


def classes_and_codes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the classes in order, and each label's position among them, shape (rows,)."""
    # Sorting text is slow. So we sort only the distinct labels, and let one stand for their type.
    check_classification_targets(y[:1] if y.dtype == object else y)
    codes, classes = pd.factorize(y, sort=True, use_na_sentinel=False)
    return classes.astype(y.dtype), codes


def encode(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Give each label its position among the classes seen in training, shape (rows,)."""
    if strangers := set(y) - set(classes):
        raise IdslabError(f"The rows to watch have classes that training lacks: {strangers}.")
    return np.searchsorted(classes, y)


def check_scale(rows: np.ndarray, training: np.ndarray, name: str) -> np.ndarray:
    """Refuse rows to watch that can't have been scaled as the training rows were.

    A scikit-learn Pipeline scales X, but passes other arguments of `fit` on as they are.
    """
    low, width = training.min(axis=0), np.ptp(training, axis=0)
    varies = width > 0
    position = (rows - low)[:, varies] / width[varies]  # 0 to 1 for the training rows
    far_out = (np.abs(position - 0.5) > 1.5).any(axis=1).mean() > 0.5
    spread = (training[:: len(training) // 5000 + 1].std(axis=0)[varies] / width[varies]).sum()
    if far_out or (len(rows) >= 30 and position.std(axis=0).sum() < spread / 10):
        raise IdslabError(
            f"The {name} rows are not on the scale of the training rows; a Pipeline doesn't scale "
            f"them. Use idslab.Detector(model).fit(X, y, {name}=...), or scale them yourself."
        )
    return rows
