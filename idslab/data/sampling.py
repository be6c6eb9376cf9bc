"""The one way to take fewer rows, in which every class survives."""

from typing import Any

import numpy as np
import pandas as pd

from idslab.errors import IdslabError


def quotas(counts: np.ndarray, max_rows: int) -> np.ndarray:
    """Share `max_rows` among classes of the given sizes, shape (classes,).

    A quarter of the rows are shared equally, so that rare classes survive. The rest go by size.
    """
    if max_rows < len(counts):
        raise IdslabError(f"max_rows={max_rows} can't hold {len(counts)} classes. Raise it.")
    assured = np.minimum(counts, max(1, max_rows // (4 * len(counts))))
    spare = counts - assured
    running_total = np.cumsum(spare) * (max_rows - assured.sum()) // spare.sum()
    return np.asarray(assured + np.diff(running_total, prepend=0))


def sample(classes: Any, max_rows: int, seed: int = 0) -> np.ndarray:
    """Draw each class's quota from classes of shape (rows,). Return the positions, in order."""
    if len(classes) <= max_rows:
        return np.arange(len(classes))
    codes = pd.Categorical(classes).remove_unused_categories().codes
    rng = np.random.default_rng(seed)
    chosen = []
    for code, size in enumerate(quotas(np.bincount(codes), max_rows)):
        members = np.flatnonzero(codes == code)
        chosen.append(rng.choice(members, size, replace=False))
    return np.sort(np.concatenate(chosen))


def sample_rows(rows: pd.DataFrame, max_rows: int, seed: int, notes: list[str]) -> pd.DataFrame:
    """Sample the rows that cleaning has left, and add a note on how the shares have changed."""
    if len(rows) <= max_rows:
        return rows
    # In this order, the same rows are drawn whichever files they came in.
    order = np.lexsort((rows["label"].cat.codes, rows["fingerprint"]))
    drawn = sample(rows["class_name"].array[order], max_rows, seed)
    chosen = rows.iloc[np.sort(order[drawn])]
    before = rows["class_name"].value_counts(normalize=True, sort=False)
    after = chosen["class_name"].value_counts(normalize=True, sort=False)
    shares = [f"{name} {before[name]:.2%} to {share:.2%}" for name, share in after.items() if share]
    notes.append(f"Sampling changed the class shares: {'; '.join(shares)}.")
    return chosen
