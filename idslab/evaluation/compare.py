"""`idslab.compare`: train and test several detectors on the same splits."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import product
from numbers import Integral
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from idslab.data.flows import Flows
from idslab.data.prepare import prepare
from idslab.data.splits import TEST, TRAIN, VALIDATION, checked_sides, split
from idslab.detector import Detector
from idslab.errors import IdslabError, unknown
from idslab.evaluation import scores
from idslab.progress import progress

# A fitted detector, the test rows and their classes -> further columns.
Measure = Callable[[Detector, pd.DataFrame, pd.Series], Mapping[str, Any]]


def compare(
    detectors: Mapping[str, Any],
    flows: Flows,
    splits: int | Iterable[Any] | Mapping[Any, Any] = 5,
    seed: int = 0,
    test: float = 0.2,
    measure: Measure | None = None,
    clock: Callable[[], float] = perf_counter,
) -> pd.DataFrame:
    """Return a row for each split and detector, with its scores and its times.

    Written out in lesson 5, as `by_hand`. That is the macro F1 of one detector.

    Args:
        detectors: By name. A bare classifier is put in a `Detector`. Each split trains a copy,
            whose `random_state` is `seed` plus the split's position, unless it has one.
            A threshold is chosen afresh for the same budget: on the split's validation rows, or
            else on a quarter of its training rows, which that copy doesn't train on.
        splits: How many random splits to make, each with the share `test` of test rows. Or sides
            of your own, such as `split_by_time` and `leave_out` give, in a list or by name.
        measure: Adds columns, such as the recall of one class.
        clock: Gives the times. `time.process_time` leaves out what other programs take.
    """
    if not (isinstance(flows, Flows) and isinstance(detectors, Mapping) and detectors):
        raise IdslabError('Call compare({"a name": a_detector, ...}, idslab.load(...)).')
    given = {key: x if isinstance(x, Detector) else Detector(x) for key, x in detectors.items()}
    if isinstance(splits, Integral):
        splits = [_random_split(given.values(), flows, test, seed + k) for k in range(splits)]
    if isinstance(splits, np.ndarray | pd.Series) and splits.ndim == 1:
        splits = [splits]
    named = dict(splits) if isinstance(splits, Mapping) else dict(enumerate(splits))  # type: ignore[arg-type]
    named = {name: checked_sides(sides, len(flows)) for name, sides in named.items()}
    if not named or not all(TEST in sides for sides in named.values()):
        raise IdslabError("compare needs at least one split, and test rows in each.")
    rows = []
    for (k, name), key in progress(list(product(enumerate(named), detectors)), "Comparing"):
        result = _trial(given[key], flows, named[name], seed + k, measure, clock)
        rows.append({"split": name, "detector": key, **result})
    return pd.DataFrame(rows)


def _random_split(
    detectors: Collection[Detector], flows: Flows, test: float, seed: int
) -> np.ndarray:
    """Split so that no detector meets twins: rows may differ only in columns that it drops."""
    text = "drop" if any(detector.text == "drop" for detector in detectors) else "codes"
    prune = any(detector.prune for detector in detectors)
    if text == "drop" or prune:
        return prepare(flows.features, flows.labels, "minmax", text, prune, test, seed=seed).sides
    return split(flows.features, flows.labels, test, seed=seed)


def _fresh(detector: Detector, seed: int) -> Detector:
    settings = detector.get_params()
    unset = [x for x in settings if x.endswith("random_state") and settings[x] is None]
    return clone(detector).set_params(**dict.fromkeys(unset, seed))


def _trial(
    given: Detector,
    flows: Flows,
    sides: np.ndarray,
    seed: int,
    measure: Measure | None,
    clock: Callable,
) -> dict[str, Any]:
    X, y, threshold = flows.features, flows.labels, getattr(given, "threshold_", None)
    budget = None if threshold is None else getattr(given, "budget_", None)
    if budget and VALIDATION not in sides:
        sides, train = sides.copy(), sides == TRAIN
        sides[train] = split(X[train], y[train], test=0, validation=0.25, seed=seed)
    detector, features, truth = _fresh(given, seed), X[sides == TEST], y[sides == TEST]
    began = clock()
    detector.fit(X[sides == TRAIN], y[sides == TRAIN])
    detector.threshold_ = threshold  # one set by hand stays as it is
    if budget:
        detector.choose_threshold(X[sides == VALIDATION], y[sides == VALIDATION], *budget)
    trained = clock()
    predicted = detector.predict(features)
    tested = clock()
    result = scores.summary(truth, predicted)
    if detector.benign_:
        alarm, is_attack = (
            ~pd.Series(predicted).isin(detector.benign_),
            ~truth.isin(detector.benign_),
        )
        result["detection_rate"] = alarm[is_attack.to_numpy()].mean()
        result["false_alarm_rate"] = alarm[~is_attack.to_numpy()].mean()
    result |= {"training_seconds": trained - began, "testing_seconds": tested - trained}
    result |= {"training_rows": int((sides == TRAIN).sum()), "test_rows": len(truth)}
    return result | dict(measure(detector, features, truth) if measure else {})


def differences(results: pd.DataFrame, against: str, score: str = "macro_f1") -> pd.DataFrame:
    """Take one detector's score from each other's, split by split, as `scores.paired_test` does.

    `results` is what `compare` returned. There is a row for each other detector.
    """
    table = results.pivot(index="split", columns="detector", values=score)
    if against not in table:
        raise unknown("detector", against, map(str, table))
    ratio = results["test_rows"].sum() / results["training_rows"].sum()
    others = [name for name in results["detector"].unique() if name != against]
    tests = [scores.paired_test(table[name], table[against], ratio) for name in others]
    return pd.DataFrame(tests, index=others)
