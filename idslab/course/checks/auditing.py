"""Checks for lesson 06."""

import numpy as np
from sklearn.metrics import precision_score

from idslab.course.exercises import Answer, close, expect
from idslab.evaluation import probes


def ceiling(answer: Answer, rng: np.random.Generator) -> None:
    groups, labels = rng.integers(0, 40, 120), rng.choice(["Normal", "DoS", "Worms"], 120)
    found = answer(groups.copy(), labels.copy())
    if not close(found, probes.ceiling(groups[:, None], labels)):
        undisputed = np.mean([len(set(labels[groups == group])) == 1 for group in groups])
        hint = "A disputed group is not all lost: its commonest label can still be right."
        expect(not close(found, undisputed), hint)
        expect(False, "Count the rows that can be right, and divide by all rows, not by groups.")


def alarm_precision(answer: Answer, rng: np.random.Generator) -> None:
    # Build a day's traffic, and give the answer only its three rates.
    counts = rng.integers([50, 5, 20, 2000], [90, 20, 200, 5000])
    caught, missed, false, quiet = counts.tolist()
    is_attack, alarm = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    recall, false_rate, share = (
        caught / (caught + missed),
        false / (false + quiet),
        is_attack.mean(),
    )
    found = answer(recall, false_rate, share)
    hint = "You have left out the base rate: attacks and benign flows aren't equally common."
    expect(not close(found, recall / (recall + false_rate)), hint)
    hint = "False alarms come only from the benign flows, whose share is 1 - attack_share."
    expect(close(found, precision_score(is_attack, alarm)), hint)


def threshold(answer: Answer, rng: np.random.Generator) -> None:
    for rate in (rng.uniform(0.01, 0.1), 1 / 32):  # the second allows a whole number of alarms
        _threshold_keeps_to(rate, rng.random(32 * rng.integers(10, 30)), answer)


def _threshold_keeps_to(rate: float, scores: np.ndarray, answer: Answer) -> None:
    found = answer(scores.copy(), rate)
    expect(np.ndim(found) == 0, "Return one number.")
    alarms = np.sum(scores > found)
    expect(alarms < len(scores) / 2, "Most flows pass your threshold: it is at the wrong end.")
    expect(alarms <= rate * len(scores), "Just too many alarms. Round their allowed number down.")
    expect(alarms + 1 > rate * len(scores), "A lower threshold would also keep within the rate.")
