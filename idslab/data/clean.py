"""Decide which rows to keep. Each row is judged by its fingerprint and its label alone.

That takes a few bytes a row, so it works for files whose features would not fit in memory.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from idslab.data.catalogue import Dataset
from idslab.data.labels import apply_scheme
from idslab.errors import IdslabError


def fingerprints(features: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Hash each row to a uint64, shape (rows,). Rows that are equal in float32 are twins.

    The order of the columns and the letter case of text make no difference. Among ten million
    different rows, the chance that any two share a fingerprint is about 3 in a million.
    """
    frame = pd.DataFrame(features)
    numeric = frame.select_dtypes(["number", "bool"])
    values = np.add(numeric.to_numpy(np.float32).T, 0, order="C")  # adding 0 turns -0.0 into 0.0
    bits = dict(zip(numeric, values.view(np.uint32), strict=True))
    for name in frame.columns.difference(numeric.columns):
        codes, words = pd.factorize(frame[name].astype("str").fillna(""))
        bits[name] = pd.util.hash_array(words.str.casefold().to_numpy(object))[codes]
    result = np.zeros(len(frame), dtype=np.uint64)
    for name in sorted(bits, key=lambda name: str(name).casefold()):
        result = pd.util.hash_array(result ^ bits[name])
    return result


@dataclass
class Choice:
    """The rows to keep, and an account of the others."""

    keep: np.ndarray  # (rows,) bool
    labels_seen: list[str]
    scheme: str
    class_of: dict[str, str]
    dropped: dict[str, int]
    conflicts: int  # rows whose twin has another class, before any sampling
    before_sampling: dict[str, int]


def choose_rows(
    prints: np.ndarray,
    labels: pd.Categorical,
    dataset: Dataset | None,
    scheme: str | None,
    keep_repeats: bool,
    max_rows: int | None,
    seed: int,
) -> Choice:
    """Apply the class scheme, drop repeats, then sample. Both inputs have shape (rows,)."""
    groups = dataset.groups if dataset else {}
    yielded = np.zeros(len(prints), bool) if keep_repeats else _yielding(prints, labels, groups)
    present = list(labels[~yielded].remove_unused_categories().categories)
    scheme, class_of = apply_scheme(present, scheme, dataset)
    names = sorted(set(class_of.values()))
    code_of = [names.index(class_of[x]) if x in class_of else -1 for x in labels.categories]
    classes = np.array(code_of, dtype=np.int32)[labels.codes]
    left_out = (classes < 0) & ~yielded

    # Sorting puts twins side by side. Ties go by label, so the order of the files decides nothing.
    rows = np.flatnonzero(~left_out & ~yielded)
    rows = rows[np.lexsort((labels.codes[rows], classes[rows], prints[rows]))]
    same_print = _same_as_previous(prints[rows])
    same_class = _same_as_previous(classes[rows])
    disputed = prints[rows[same_print & ~same_class]]
    distinct = rows if keep_repeats else rows[~(same_print & same_class)]

    counts = np.bincount(classes[distinct], minlength=len(names))
    kept = distinct
    if max_rows is not None and len(distinct) > max_rows:
        kept = _sample(distinct, classes[distinct], quotas(counts, max_rows), seed)
    keep = np.zeros(len(prints), bool)
    keep[kept] = True
    dropped = {
        "outside the class scheme": int(left_out.sum()),
        "repeat": int(yielded.sum()) + len(rows) - len(distinct),
        "not in the sample": len(distinct) - len(kept),
    }
    conflicts = int(np.isin(prints[distinct], disputed).sum())
    before = {name: int(count) for name, count in zip(names, counts, strict=True) if count}
    return Choice(keep, list(labels.categories), scheme, class_of, dropped, conflicts, before)


def quotas(counts: np.ndarray, max_rows: int) -> np.ndarray:
    """Share `max_rows` among classes of the given sizes, shape (classes,).

    A quarter of the rows are shared equally, so that rare classes survive. The rest go by size.
    """
    classes = int(np.count_nonzero(counts))
    if max_rows < classes:
        raise IdslabError(f"max_rows={max_rows} can't hold {classes} classes. Raise it.")
    assured = np.minimum(counts, max(1, max_rows // (4 * classes)))
    spare = counts - assured
    running_total = np.cumsum(spare) * (max_rows - assured.sum()) // spare.sum()
    return np.asarray(assured + np.diff(running_total, prepend=0))


def _sample(rows: np.ndarray, classes: np.ndarray, sizes: np.ndarray, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    picks = [rng.choice(rows[classes == c], size, replace=False) for c, size in enumerate(sizes)]
    return np.concatenate(picks)


def _yielding(
    prints: np.ndarray, labels: pd.Categorical, groups: dict[str, list[str]]
) -> np.ndarray:
    """Mark rows with a grouped label (DoS) whose twin has a precise one of that group (DDoS)."""
    marked = np.zeros(len(prints), bool)
    for group, members in groups.items():
        grouped = labels.isin([group])
        if grouped.any():
            marked[grouped] = np.isin(prints[grouped], prints[labels.isin(members)])
    return marked


def _same_as_previous(values: np.ndarray) -> np.ndarray:
    same = np.zeros(len(values), bool)
    same[1:] = values[1:] == values[:-1]
    return same
