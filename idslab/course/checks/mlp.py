"""Checks for lesson 02."""

import numpy as np
from scipy import special

from idslab.course.exercises import Answer, close, expect
from idslab.models.mlp import LightweightMLP


def count_parameters(answer: Answer, rng: np.random.Generator) -> None:
    widths = rng.integers(2, 60, rng.integers(3, 6)).tolist()
    sizes = LightweightMLP(widths[0], widths[-1], widths[1:-1]).state_dict()
    found = answer(list(widths))
    weights = sum(tensor.numel() for name, tensor in sizes.items() if "weight" in name)
    expect(not close(found, weights), "Those are the weights alone. Each unit also has a bias.")
    hint = "Go through each pair of neighbouring widths. The inputs have no bias of their own."
    expect(close(found, sum(tensor.numel() for tensor in sizes.values())), hint)


def softmax(answer: Answer, rng: np.random.Generator) -> None:
    for rows in (4, 6):  # with a square matrix, summing the wrong way raises no error
        logits = rng.normal(size=(rows, 4))
        found = answer(logits.copy())
        for axis in (0, None):
            hint = "Your softmax is over the wrong axis: each row (a flow) must sum to 1."
            expect(not close(found, special.softmax(logits, axis=axis)), hint)
        hint = "Divide each row of exponentials by its own sum; keepdims=True keeps it a column."
        expect(close(found, special.softmax(logits, axis=1)), hint)
    huge = logits + rng.permutation(6)[:, None] * 1000
    hint = "Large logits overflow. Subtract each row's maximum first; the result is the same."
    expect(close(answer(huge), found), hint)
    expect(close(answer(np.array([[-2000.0, 0, 2000]])), [[0, 0, 1]]), hint)


def fold(answer: Answer, rng: np.random.Generator) -> None:
    W2, b2, W3, b3 = (rng.normal(size=shape) for shape in [(5, 7), (5,), (3, 5), (3,)])
    W, b = answer(W2, b2, W3, b3)
    expect(np.shape(W) == (3, 7), "W should have shape (classes, hidden). Check the order.")
    h = rng.normal(size=7)
    expect(close(W @ h, W3 @ (W2 @ h)), "W must do to h what W2 and then W3 do.")
    hint = "The weights are right, the bias isn't: b2 also passes through W3, and then b3 is added."
    expect(close(W @ h + b, W3 @ (W2 @ h + b2) + b3), hint)
