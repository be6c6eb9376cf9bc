"""What the capstone needs so that it runs, and tries the data, before the student has begun."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from sklearn.base import clone

from idslab.course.lesson import Lesson
from idslab.data.flows import Flows
from idslab.data.prepare import prepare
from idslab.data.splits import TEST, TRAIN, VALIDATION, split
from idslab.detector import Detector
from idslab.evaluation.compare import compare
from idslab.evaluation.scores import alarms_a_day
from idslab.models.baselines import Candidate, baseline, tune
from idslab.models.mlp import LightweightMLPClassifier
from idslab.thresholds import smallest_budget

FLOWS_A_DAY, BASE_RATE, BUDGET = 1_000_000, 1 / 10_000, 5_000


@contextmanager
def your_work() -> Iterator[None]:
    """Let Run All go past an answer that is still blank. Any other error stops it, as usual."""
    try:
        yield
    except NotImplementedError as error:
        if error.args:  # a blank has no message, so this came from a library
            raise
        print("Not attempted yet.")


def second_opinion(pool: Flows, rest: Flows, harmless: list[str], lesson: Lesson) -> pd.DataFrame:
    """Do parts 2 and 4 with fixed choices, and return a row for "network" and for "trees".

    The columns are `macro_f1`, the median over random splits, and `false_alarms`, in a day.
    """
    detectors = _tuned(pool, harmless, lesson)
    results = compare(detectors, rest, splits=lesson.by_size(2, 5, 10), seed=lesson.seed)
    macro_f1 = results.groupby("detector")["macro_f1"].median()
    false_alarms = _false_alarms(detectors, rest, harmless, lesson.seed)
    return pd.DataFrame({"macro_f1": macro_f1, "false_alarms": false_alarms})


def _tuned(pool: Flows, harmless: list[str], lesson: Lesson) -> dict[str, Detector]:
    mlp = LightweightMLPClassifier(epochs=lesson.by_size(10, 40, 100), random_state=lesson.seed)
    candidates = {
        "network": Candidate(mlp, "learning_rate", (0.001, 0.003, 0.01)),
        "trees": baseline("random forest", lesson.seed),
    }
    data = prepare(pool.features, pool.labels, "quantile", test=0.3, seed=lesson.seed)
    train, validation = (data.X_train, data.y_train), (data.X_test, data.y_test)
    return {
        name: Detector(tune(candidate, train, validation).model, "quantile", benign=harmless)
        for name, candidate in candidates.items()
    }


def _false_alarms(
    detectors: dict[str, Detector], rest: Flows, harmless: list[str], seed: int
) -> dict[str, float]:
    X, y, is_attack = rest.features, rest.labels, ~rest.labels.isin(harmless)
    sides = split(X, y, validation=0.2, seed=seed)
    train, validation, test = (sides == side for side in (TRAIN, VALIDATION, TEST))
    benign_rows = (~is_attack[validation]).sum()
    budget = max(BUDGET, smallest_budget(benign_rows, FLOWS_A_DAY))
    print(f"With {benign_rows:,} benign validation rows, the budget is {budget:,} alarms a day.")

    found = {}
    for name, untrained in detectors.items():
        detector = clone(untrained).fit(X[train], y[train])
        detector.choose_threshold(X[validation], y[validation], budget, FLOWS_A_DAY)
        alarm = ~np.isin(detector.predict(X[test]), harmless)
        found[name] = alarms_a_day(is_attack[test], alarm, FLOWS_A_DAY, BASE_RATE)["false alarms"]
    return found
