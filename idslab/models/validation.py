"""Checks on settings, and the validation rows that early stopping watches."""

from numbers import Integral, Real

import numpy as np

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


def hold_out(codes: np.ndarray, fraction: float, rng: np.random.RandomState) -> np.ndarray:
    """Mark a share of each class as validation rows, shape (rows,).

    Rounding down leaves every class a training row, even a class of one.
    """
    if not 0 <= fraction < 1:
        raise IdslabError(f"validation_fraction must be at least 0 and below 1, not {fraction!r}.")
    held = np.zeros(len(codes), dtype=bool)
    for code in np.unique(codes):
        rows = rng.permutation(np.flatnonzero(codes == code))
        held[rows[: int(fraction * len(rows))]] = True
    return held


def encode(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Give each label its position among the classes seen in training, shape (rows,)."""
    if strangers := set(y) - set(classes):
        raise IdslabError(f"The rows to watch have classes that training lacks: {strangers}.")
    return np.searchsorted(classes, y)
