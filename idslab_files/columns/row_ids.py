"""Tell a column of numbers that marks its rows from one that measures them."""

import numpy as np

ENOUGH = 20  # rows: fewer can run in order by chance


def is_suspect(values: np.ndarray) -> bool:
    """Say from a column's first values, shape (rows,), whether the rest are worth keeping."""
    values = values[np.isfinite(values)][:2000]
    return len(values) >= ENOUGH and (_is_ordered(values) or _are_all_different(values))


def marks_rows(values: np.ndarray, is_measure: bool) -> bool:
    """Say whether a whole column counts the rows, runs with them like a clock, or is a hash.

    A table that was sorted by a measurement has it in order too. That stays if its name says what
    it is, or if its largest values stand far out, which a clock's don't.
    """
    values = values[np.isfinite(values)]
    steps = np.diff(values)
    if is_measure:
        return bool(values.min() in (0, 1) and (steps == 1).mean() > 0.9)
    low, middle, high, top = np.quantile(values, [0, 0.5, 0.95, 1])
    if _are_all_different(values):
        is_hash = top > 2**30 and low < top / 4 and 0.25 < (middle - low) / (top - low) < 0.75
        is_shuffled_counter = top - low < 1.2 * len(values)
        if is_hash or is_shuffled_counter:
            return True
    is_even = np.count_nonzero(steps) >= 15 and top - high < 0.15 * (top - low)
    return bool(is_even and _is_ordered(values))


def _is_ordered(values: np.ndarray) -> bool:
    # Comparing rows some way apart allows for a log that is written as flows end.
    lag = 1 + len(values) // 100
    steps = values[lag:] - values[:-lag]
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(rises, falls) > 9 * min(rises, falls))


def _are_all_different(values: np.ndarray) -> bool:
    return bool((values == values.round()).all() and len(np.unique(values)) > 0.98 * len(values))
