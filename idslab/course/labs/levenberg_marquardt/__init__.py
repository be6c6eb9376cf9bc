"""Lab 4: the Jacobian and the Levenberg-Marquardt loop, for a network with a skip connection."""

from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from idslab.course.exercises import Answer, as_numbers, close, expect
from idslab.course.labs.lab import Lab
from idslab.course.labs.levenberg_marquardt.mistakes import (
    expect_damped_steps,
    expect_no_bad_step,
    why_slow,
)
from idslab.course.labs.levenberg_marquardt.runs import (
    MOST_STEPS,
    Optimiser,
    Run,
    median_steps,
    plain_lm,
    runs,
    tuned_descent,
)
from idslab.course.labs.levenberg_marquardt.skip_network import (
    BLOCKS,
    HIDDEN,
    INPUTS,
    WEIGHTS,
    Problem,
    autograd_jacobian,
    layers,
)

COLUMNS = ["dur", "spkts", "dpkts", "sbytes", "dbytes", "sttl", "smean", "ct_srv_dst"]
ROWS, STARTS = 300, 11
STEPS_ALLOWED = 40


class LevenbergMarquardtLab(Lab):
    """The student has one problem, and the checks have another: other flows and other starts."""

    def problem(self, mixed_units: bool = False) -> Problem:
        """Return a copy of the student's own problem."""
        own = self._problems[0]
        return deepcopy(self._in_mixed_units(own, "own units") if mixed_units else own)

    def steps(self, optimiser: Optimiser, mixed_units: bool = False) -> list[int]:
        """Count an optimiser's steps from each of the student's own starts, as the checks do."""
        return [run.steps for run in runs(optimiser, self.problem(mixed_units))]

    def baselines(self, mixed_units: bool = False) -> dict[str, list[Run]]:
        """Run the two baselines on the student's own problem."""
        return _baselines(self.problem(mixed_units))

    def judge_forward(self, forward: Answer) -> str:
        for w, X in self._examples():
            found = _array(forward(w, X), (len(X),), "one output for each row")
            _, _, z = layers(w, X)
            expect(close(found, expit(z), 1e-5), _forward_hint(found, w, X))
        return "Your outputs agree with ours, on flows and weights that you have not seen."

    def judge_jacobian(self, jacobian: Answer) -> str:
        for w, X in self._examples():
            result, wanted = jacobian(w, X), autograd_jacobian(w, X)
            found = _array(result, wanted.shape, "a row for each flow and a column for each weight")
            _, _, z = layers(w, X)
            expect(close(found, wanted, 1e-4), _jacobian_hint(found, wanted, expit(z)))
            error = np.abs(found - wanted).max()
            expect(
                error < 1e-13 or "float32" in str(getattr(result, "dtype", "")),
                f"Your Jacobian is nearly right, but off by {error:.0e}. That is the size of error "
                "that finite differences or rounding give. Use the chain rule, in float64.",
            )
        return f"All {WEIGHTS} columns agree with autograd, up to rounding."

    def judge_loop(self, optimiser: Answer) -> str:
        finished = runs(optimiser, self._problems[1])
        expect_damped_steps(finished)
        expect_no_bad_step(finished)
        standing = _standing(finished, self._usual_baselines)
        expect(
            median_steps(finished) <= STEPS_ALLOWED,
            f"{standing} You may take {STEPS_ALLOWED}. {why_slow(finished)}",
        )
        return standing

    def judge_mixed_units(self, optimiser: Answer) -> str:
        finished = runs(optimiser, self._mixed)
        standing = _standing(finished, self._mixed_baselines)
        allowed = self._mixed_baselines["plain LM"] // 2
        expect(
            median_steps(finished) <= allowed,
            f"{standing} You may take {allowed}. {why_slow(finished)}",
        )
        usual = self._usual_baselines["plain LM"]
        standing += f" With standardised inputs, plain LM takes {usual}."
        if median_steps(finished) > usual:
            return f"{standing} Can you match that?"
        return f"{standing} You have matched that."

    @cached_property
    def _problems(self) -> list[Problem]:
        """The student's problem, and that of the checks."""
        flows = self.lesson.load("unsw-nb15", max_rows=8_000)
        rng = self.rng("problems")
        problems = []
        for rows in rng.choice(len(flows.labels), (2, ROWS), replace=False):
            logs = np.log1p(flows.features[COLUMNS].to_numpy(float)[rows])
            X = (logs - logs.mean(axis=0)) / logs.std(axis=0)
            y = (flows.labels != "Normal").to_numpy(float)[rows]
            problems.append(_with_target(Problem(X, y, rng.normal(0, 0.3, (STARTS, WEIGHTS)))))
        return problems

    @cached_property
    def _mixed(self) -> Problem:
        return self._in_mixed_units(self._problems[1], "unseen units")

    @cached_property
    def _usual_baselines(self) -> dict[str, int]:
        return {name: median_steps(x) for name, x in _baselines(self._problems[1]).items()}

    @cached_property
    def _mixed_baselines(self) -> dict[str, int]:
        return {name: median_steps(x) for name, x in _baselines(self._mixed).items()}

    def _in_mixed_units(self, problem: Problem, purpose: str) -> Problem:
        return problem.in_units(self.rng(purpose).permutation(np.geomspace(1e-3, 1e3, INPUTS)))

    def _examples(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Weights and flows. Two counts of rows show a size that is fixed in the code."""
        problem = self._problems[1]
        return [(problem.starts[0], problem.X[:20]), (problem.starts[1], problem.X[20:27])]


def _with_target(problem: Problem) -> Problem:
    """Choose a loss that plain LM reaches within ten steps, from three quarters of the starts."""
    ends = [plain_lm(problem.residuals, problem.jacobian, w, 0, steps=10) for w in problem.starts]
    return replace(problem, target=float(np.quantile([problem.loss(w) for w in ends], 0.75)))


def _baselines(problem: Problem) -> dict[str, list[Run]]:
    optimisers = {"gradient descent": tuned_descent(problem), "plain LM": plain_lm}
    return {name: runs(optimiser, problem) for name, optimiser in optimisers.items()}


def _standing(finished: list[Run], baselines: dict[str, int]) -> str:
    counts = {"your loop": median_steps(finished), **baselines}
    words = {name: f"{n} or more" if n == MOST_STEPS else n for name, n in counts.items()}
    listed = ", ".join(f"{name} {count}" for name, count in words.items())
    return f"Median steps to a loss of {finished[0].problem.target:.4f}: {listed}."


def _array(result: Any, shape: tuple[int, ...], meaning: str) -> np.ndarray:
    found = as_numbers(result)
    expect(found is not None, f"Return an array of numbers, with {meaning}.")
    assert found is not None
    if found.shape == (*shape, 1):
        found = found[..., 0]
    expect(found.shape == shape, f"Return {meaning}: shape {shape}. Yours is {found.shape}.")
    return found


def _forward_hint(found: np.ndarray, w: np.ndarray, X: np.ndarray) -> str:
    """Name the slip that gives exactly these outputs."""
    if np.all(found == found[0]):
        return "Every flow gets the same output from you. Compute it from X."
    a, h, z = layers(w, X)
    by_columns = w.copy()
    by_columns[BLOCKS["W"]] = w[BLOCKS["W"]].reshape(INPUTS, HIDDEN).T.ravel()
    slips = {
        "You return z. Pass it through the sigmoid.": z,
        "You return 1 - p. The sigmoid has a minus sign before z.": expit(-z),
        "The skip connection is missing. Add s · x to z.": expit(z - X @ w[BLOCKS["s"]]),
        "The bias c is missing from z.": expit(z - w[BLOCKS["c"]]),
        "This network uses softplus, not tanh.": expit(z + (np.tanh(a) - h) @ w[BLOCKS["v"]]),
        "W is stored row by row: reshape it to (4, 8).": expit(layers(by_columns, X)[2]),
    }
    named = (hint for hint, outputs in slips.items() if close(found, outputs, 1e-5))
    return next(named, "Your outputs differ from ours. Check each equation, and each slice of w.")


def _jacobian_hint(found: np.ndarray, wanted: np.ndarray, p: np.ndarray) -> str:
    """Name a slip in all the columns, or else the blocks of columns that are wrong."""
    if close(-found, wanted, 1e-4):
        return "Every sign is wrong. A residual is the output minus the label."
    if close(found * (p * (1 - p))[:, None], wanted, 1e-4):
        return "These are the derivatives of z. Multiply each row by the slope of the sigmoid."
    wrong = [name for name, at in BLOCKS.items() if not close(found[:, at], wanted[:, at], 1e-4)]
    if wrong == ["W"] and close(np.sort(found), np.sort(wanted), 1e-4):
        return "The columns of W have the right values in the wrong order. W is stored row by row."
    if wrong == ["W", "b"]:
        return (
            "The columns of W and b differ from autograd's. The others are right. Begin with b. "
            "Its route to z has two links: the slope of softplus at a, and then v."
        )
    if len(wrong) == len(BLOCKS):
        return "Every block of columns differs from autograd's. Begin with c, the last column."
    return f"The columns of {' and '.join(wrong)} differ from autograd's. The others are right."
