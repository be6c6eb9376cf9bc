"""Scores for predictions, with the uncertainty that small classes and few splits bring."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import precision_recall_fscore_support
from sklearn.utils.multiclass import unique_labels
from sklearn.utils.validation import check_consistent_length, column_or_1d

from idslab.detector import Detector
from idslab.errors import IdslabError


def summary(truth: Any, predicted: Any) -> dict[str, float]:
    """Return accuracy, macro F1 and weighted F1, over the classes that occur in `truth`."""
    check_consistent_length(truth, predicted)
    truth, predicted = column_or_1d(truth), column_or_1d(predicted)
    codes, classes = pd.factorize(truth, sort=True)  # numbers are quicker to score than names
    guesses = pd.Index(classes).get_indexer(predicted)
    unique_labels(classes, pd.unique(predicted))  # refuses names on one side, numbers on the other
    *_, f1, rows = precision_recall_fscore_support(
        codes, guesses, labels=range(len(classes)), zero_division=0
    )
    return {
        "accuracy": float(np.mean(codes == guesses)),
        "macro_f1": float(f1.mean()),
        "weighted_f1": float(np.average(f1, weights=rows)),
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


def per_flow(truth: Any, predicted: Any, repeats: Any) -> pd.DataFrame:
    """Score each class, largest first, counting a row as often as `repeats` says. All are (rows,).

    There is no interval, since a flow's repeats are not further trials.
    """
    flows = pd.Series(np.asarray(repeats)).groupby(np.asarray(truth)).sum()
    flows = flows.sort_values(ascending=False, kind="stable")
    precision, recall, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=list(flows.index), sample_weight=repeats, zero_division=0
    )
    return pd.DataFrame({"flows": flows, "precision": precision, "recall": recall, "f1": f1})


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


def flagged(detector: Detector, rows: pd.DataFrame, above: float | None = None) -> pd.Series:
    """Say for each row whether a `Detector` raises an alarm: bool, with the rows' index.

    It does if the predicted class is an attack or, given `above`, if the alarm score is higher.
    The two can differ: attacks that are each less likely than benign can add up to over one half.
    """
    if above is None:
        return pd.Series(~np.isin(detector.predict(rows), detector.benign_), rows.index)
    return pd.Series(detector.alarm_scores(rows) > above, rows.index)


def alarms_a_day(
    is_attack: Any, alarm: Any, flows_a_day: float = 1e6, base_rate: float = 1e-4
) -> dict[str, float]:
    """Scale the rates on some test rows up to a day's traffic. Both inputs are bool, (rows,).

    `base_rate` is the share of that traffic that is hostile. `low` and `high` bound the false
    alarms with 95% confidence: few benign rows can't promise few alarms.
    """
    is_attack, alarm = np.asarray(is_attack), np.asarray(alarm)
    if is_attack.dtype != bool or alarm.dtype != bool or is_attack.all() or not is_attack.any():
        raise IdslabError("Give True or False for each row, with both attacks and benign rows.")
    if not (0 <= base_rate <= 1 and flows_a_day > 0):
        raise IdslabError("base_rate must lie between 0 and 1, and flows_a_day above 0.")
    benign, false = flows_a_day * (1 - base_rate), alarm[~is_attack]
    low, high = wilson_interval(int(false.sum()), len(false))
    return {
        "attacks": flows_a_day * base_rate,
        "attacks caught": float(alarm[is_attack].mean() * flows_a_day * base_rate),
        "false alarms": float(false.mean() * benign),
        "low": low * benign,
        "high": high * benign,
    }


def spread(name: str, values: Any) -> dict[str, float]:
    """Summarise a score over several splits as three metrics: its median, lowest and highest."""
    kinds = {"median": np.median(values), "min": np.min(values), "max": np.max(values)}
    return {f"{name}_{kind}": float(value) for kind, value in kinds.items()}
