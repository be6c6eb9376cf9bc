"""Checks for lesson 04."""

import numpy as np
from scipy.optimize import approx_fprime

from idslab.course.exercises import Answer, close, expect
from idslab.models.lm_network import TanhNetwork
from idslab.models.lm_optimiser import damped_step


def wave_jacobian(answer: Answer, rng: np.random.Generator) -> None:
    w, t = rng.uniform(1.5, 3, 3), rng.uniform(0, 3, 8)
    found = answer(w.copy(), t.copy())
    expect(np.shape(found) != (3, 8), "Your Jacobian is transposed: give it a row for each point.")
    expect(np.shape(found) == (8, 3), "Return a row for each point and a column for each weight.")
    slopes = approx_fprime(w, lambda w: w[0] * np.sin(w[1] * t) + w[2])
    hints = ["what does a multiply?", "the chain rule brings out a factor t.", "it is a constant."]
    for at, (name, hint) in enumerate(zip("abc", hints, strict=True)):
        right = close(np.asarray(found)[:, at], slopes[:, at], 1e-4)
        expect(right, f"The column for {name} disagrees with finite differences: {hint}")


def scaled_step(answer: Answer, rng: np.random.Generator) -> None:
    J, r, mu = rng.normal(size=(20, 3)) * [1, 5, 30], rng.normal(size=20), rng.uniform(0.5, 5)
    found = np.asarray(answer(J.copy(), r.copy(), mu))
    expect(found.shape == (3,), "Return one step for each weight, shape (weights,).")
    everywhere = np.linalg.solve(J.T @ J + mu * (J**2).sum(axis=0), -J.T @ r)
    expect(
        not close(found, everywhere), "You add a vector to every row. Make it a diagonal matrix."
    )
    expect(found @ J.T @ r < 0, "Your step goes uphill. Check the sign of the right-hand side.")
    expect(not close(found, damped_step(J.T @ J, J.T @ r, 0)), "Your step ignores mu.")
    plain = close(found, damped_step(J.T @ J, J.T @ r, mu))
    expect(not plain, "That is the plain step, with mu * I. Use the diagonal of JᵀJ in place of I.")
    # In units where every column of J has length 1, the two kinds of damping are the same.
    lengths = np.linalg.norm(J, axis=0)
    unit = J / lengths
    hint = "Add to the diagonal only. np.diag turns a matrix into a vector, and a vector back."
    expect(close(found * lengths, damped_step(unit.T @ unit, unit.T @ r, mu)), hint)


def output_jacobian(answer: Answer, rng: np.random.Generator) -> None:
    network = TanhNetwork(3, *rng.integers(2, 6, 2).tolist())
    weights, x = network.initial_weights(rng), rng.normal(size=3)
    W1, _ = network.unpack(weights)
    block = network.jacobian(weights, x[None])[:, W1.size :]
    found = answer(np.tanh(W1 @ np.append(x, 1)), network.outputs)
    expect(np.shape(found) != block.T.shape, "Your Jacobian is transposed: a row for each output.")
    expect(np.shape(found) == block.shape, "Each output has hidden + 1 weights: mind the bias.")
    expect(close(found, block), "Row c holds h and then 1 under output c's weights, else zeros.")
