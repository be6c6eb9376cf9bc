"""Checks for lesson 07."""

import numpy as np

from idslab.course.exercises import Answer, close, expect


def prune(answer: Answer, rng: np.random.Generator) -> None:
    W, share = rng.normal(size=(10, 20)), rng.choice([0.2, 0.3, 0.7, 0.9])
    given = W.copy()
    found = np.asarray(answer(given, share))
    expect(close(given, W), "You changed the matrix that you were given. Work on a copy.")
    expect(found.shape == W.shape, "Return a matrix in the shape of W.")
    cut = found == 0
    expect(abs(cut.mean() - share) <= 0.01, "`share` is the share of weights to set to zero.")
    hint = "Large negative weights matter too: compare absolute values, over the whole matrix."
    expect(np.abs(W[cut]).max() <= np.abs(W[~cut]).min(), hint)
    expect(close(found[~cut], W[~cut]), "The weights that stay should keep their values.")


def to_int8(answer: Answer, rng: np.random.Generator) -> None:
    w = rng.normal(size=200) * rng.uniform(0.1, 10)
    w[0] = -2 * np.abs(w).max()
    integers, step = answer(w.copy())
    expect(np.asarray(integers).dtype == np.int8, "Return the integers as an np.int8 array.")
    hint = "The weight of largest magnitude should become 127 or -127. It may be negative."
    expect(integers[0] == -127 and close(127 * np.squeeze(step), -w[0]), hint)
    hint = "Some weights are over half a step out. Round first: astype only cuts decimals off."
    expect(np.abs(integers * step - w).max() <= step * 0.5001, hint)


def rescale(answer: Answer, rng: np.random.Generator) -> None:
    sums, shift = rng.integers(0, 100_000, 200), int(rng.integers(12, 25))
    multiplier = int(rng.integers(50, 2**shift // 20))
    found = np.asarray(answer(sums.copy(), multiplier, shift))
    expect(found.dtype.kind in "iu", "Stay with integers: use >> or //, not /.")
    expect(found.shape == sums.shape and found.any(), "Multiply first, and shift afterwards.")
    error = found - sums * multiplier / 2**shift
    expect(np.abs(error).max() < 1, "The result should be close to sums * multiplier / 2**shift.")
    expect(np.abs(error).max() <= 0.5, "A shift rounds down. Add half of 2**shift before it.")
    exact = close(answer(np.array([2**58 + 3]), 2, 1) - 2**58, [3])
    expect(exact, "A float has crept in: it can't hold a very large sum exactly.")
