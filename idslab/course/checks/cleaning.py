"""Checks for lesson 01."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

from idslab.course.exercises import Answer, close, expect
from idslab.evaluation import probes


def count_unusable(answer: Answer, rng: np.random.Generator) -> None:
    table = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("abcd"))
    rows, spoilt = rng.permutation(40), int(rng.integers(3, 15))
    table.loc[rows[:spoilt], "a"] = np.nan
    expect(close(answer(table.copy()), spoilt), "Count the rows that hold a missing value.")
    table.loc[rows[0], "b"] = np.nan
    expect(close(answer(table.copy()), spoilt), "You count cells. A row with two gaps is one row.")
    for extra, value in enumerate([np.inf, -np.inf], 1):
        table.loc[rows[-extra], "c"] = value
        hint = f"A row with {value} slipped through: pandas doesn't count infinity as missing."
        expect(close(answer(table.copy()), spoilt + extra), hint)


def min_max(answer: Answer, rng: np.random.Generator) -> None:
    train, test = (
        rng.normal(mean, 1, (rows, 3)) * [1, 10, 100] for mean, rows in [(0, 30), (3, 12)]
    )
    found = answer(train.copy(), test.copy())
    expect(np.shape(found) == test.shape, "Return the scaled test rows, in the shape of `test`.")
    for rows, which in ((np.vstack([train, test]), "all rows"), (test, "the test rows")):
        hint = f"Your scaler is fitted on {which}. Take the minimum and maximum from `train` alone."
        expect(not close(found, MinMaxScaler().fit(rows).transform(test)), hint)
    hint = "Give each column its own minimum and range (axis=0), and don't clip the result."
    expect(close(found, MinMaxScaler().fit(train).transform(test)), hint)
    train[:, 0] /= 100
    train[:, 1] = 7
    hint = "A constant column has a range of zero. Divide it, and only it, by 1 instead."
    expect(
        close(answer(train.copy(), test.copy()), MinMaxScaler().fit(train).transform(test)), hint
    )


def twin_share(answer: Answer, rng: np.random.Generator) -> None:
    train, test = rng.integers(0, 4, (40, 3)).astype(float), rng.integers(0, 4, (25, 3)) * 1.0
    found = answer(train.copy(), test.copy())
    if not close(found, probes.twin_share(train, test)):
        expect(not close(found, 1), "Compare whole rows: every single value occurs somewhere.")
        swapped = close(found, probes.twin_share(test, train))
        expect(not swapped, "That is the share of training rows. Go through the test rows instead.")
        expect(False, "Return a share of all the test rows. Don't drop the repeats among them.")
