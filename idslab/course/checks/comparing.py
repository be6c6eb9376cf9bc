"""Checks for lesson 05."""

import numpy as np
from scipy import stats

from idslab.course.exercises import Answer, close, expect


def balanced_weights(answer: Answer, rng: np.random.Generator) -> None:
    counts = rng.permutation([5, 60, 700, 3000]) + rng.integers(0, 20, 4)
    found = np.asarray(answer(counts.copy()))
    expect(found.shape == counts.shape, "Return one weight for each class.")
    expect(found[counts.argmin()] > found[counts.argmax()], "A rare class needs the larger weight.")
    totals = found * counts
    expect(
        close(totals, np.full(4, totals[0])), "Weight times count must be equal for all classes."
    )
    expect(close(totals.sum(), counts.sum()), "Rescale, so that the average row has a weight of 1.")


def paired_t(answer: Answer, rng: np.random.Generator) -> None:
    b = rng.normal(0.9, 0.03, rng.integers(4, 9))
    a = b + rng.normal(0.02, 0.005, len(b))
    a[0] = b[0] - 0.01  # a loses on one split
    found, t = answer(a.copy(), b.copy()), stats.ttest_rel(a, b).statistic
    unpaired = close(found, stats.ttest_ind(a, b).statistic)
    expect(not unpaired, "That is the unpaired test. Subtract the scores split by split first.")
    expect(not close(found, -t), "The sign is reversed: t should be positive when a is better.")
    biased = close(found, t * np.sqrt(len(a) / (len(a) - 1)))
    expect(not biased, "Nearly: the standard deviation of a sample needs ddof=1.")
    expect(close(found, t), "Divide the mean difference by its standard error.")


def worth_considering(answer: Answer, rng: np.random.Generator) -> None:
    # Three models on a rising line, and for each a rival that costs more and scores less.
    costs, scores = np.sort(rng.uniform(1, 100, 3)), np.sort(rng.uniform(0.5, 1, 3))
    order = rng.permutation(6)
    found = answer(np.append(costs, costs + 1)[order], np.append(scores, scores - 0.01)[order])
    expect(np.shape(found) == (6,), "Return True or False for each model, in the order given.")
    found = np.asarray(found, dtype=bool)
    expect(found.any(), "Every model is ruled out. Does each one beat itself in your comparison?")
    hint = "Rule a model out only if one and the same rival is both cheaper and better."
    expect((found == (order < 3)).all(), hint)
