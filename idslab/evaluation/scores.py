"""Scores for predictions, with the uncertainty that small classes and few splits bring."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support


def summary(truth: Any, predicted: Any) -> dict[str, float]:
    """Return accuracy, macro F1 and weighted F1, over the classes that occur in `truth`."""
    over = {"labels": np.unique(truth), "zero_division": 0}
    return {
        "accuracy": float(accuracy_score(truth, predicted)),
        "macro_f1": float(f1_score(truth, predicted, average="macro", **over)),
        "weighted_f1": float(f1_score(truth, predicted, average="weighted", **over)),
    }


def wilson_interval(hits: int, trials: int) -> tuple[float, float]:
    """Return a 95% interval for a proportion. It stays sensible at 0 of 3 and at 7 of 7."""
    low, high = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def per_class(truth: Any, predicted: Any) -> pd.DataFrame:
    """Score each class, largest first. `low` and `high` bound its recall with 95% confidence."""
    rows = pd.Series(np.asarray(truth)).value_counts().rename_axis(None)
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=list(rows.index), zero_division=0
    )
    table = pd.DataFrame({"rows": rows, "precision": precision, "recall": recall})
    bounds = [wilson_interval(round(r * n), n) for r, n in zip(recall, rows, strict=True)]
    table[["low", "high"]] = bounds
    return table.assign(f1=f1)


def paired_test(a: Any, b: Any, test_to_train: float) -> dict[str, float]:
    """Compare two models' scores on the same splits, each of shape (splits,).

    Splits of one dataset share most of their rows, so their scores agree more than independent
    experiments would. Nadeau and Bengio (2003) widen the standard error to allow for that, by
    the ratio of test rows to training rows. Returns the mean of a - b, its 95% interval, and p.
    """
    differences = np.asarray(a, dtype=float) - np.asarray(b, dtype=float)
    n, mean = len(differences), float(differences.mean())
    if n < 2:
        return {"difference": mean, "low": np.nan, "high": np.nan, "p": np.nan}
    error = float(np.sqrt((1 / n + test_to_train) * differences.var(ddof=1)))
    margin = float(stats.t.ppf(0.975, n - 1)) * error
    p = float(2 * stats.t.sf(abs(mean) / error, n - 1)) if error else float(mean == 0)
    return {"difference": mean, "low": mean - margin, "high": mean + margin, "p": p}


def spread(name: str, values: Any) -> dict[str, float]:
    """Summarise a score over several splits as three metrics: its median, lowest and highest."""
    kinds = {"median": np.median(values), "min": np.min(values), "max": np.max(values)}
    return {f"{name}_{kind}": float(value) for kind, value in kinds.items()}
