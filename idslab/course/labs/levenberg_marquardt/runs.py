"""Run an optimiser on lab 4's problem, and count its steps. The two baselines are here too."""

from collections.abc import Callable
from typing import Any

import numpy as np

from idslab.course.exercises import WrongAnswer, as_numbers, expect
from idslab.course.labs.lab import guarded
from idslab.course.labs.levenberg_marquardt.skip_network import WEIGHTS, Problem

Function = Callable[[np.ndarray], np.ndarray]
Optimiser = Callable[[Function, Function, np.ndarray, float], Any]
MOST_STEPS = 100
TRIALS_IN_A_STEP = 10  # so that a Jacobian by finite differences is not free


class OutOfSteps(WrongAnswer):
    """Stops an optimiser that has used all its steps."""


class Run:
    """One optimiser, from one set of first weights. It notes each call that the optimiser makes."""

    def __init__(self, optimiser: Optimiser, problem: Problem, start: np.ndarray) -> None:
        self.problem = problem
        self.path: list[np.ndarray] = []  # where it asked for a Jacobian
        self.trials: list[tuple[np.ndarray, np.ndarray]] = []  # (from where, the step tried)
        self.residual_calls = 0
        self.end: np.ndarray | None = None  # the weights that it returned, unless it was stopped
        self.is_singular = False
        try:
            with np.errstate(all="ignore"):
                end = guarded(optimiser)(self._residuals, self._jacobian, start, problem.target)
            self.end = _weights(end, "Return the last weights")
        except OutOfSteps:
            pass
        except WrongAnswer as hint:
            # A singular matrix can be bad luck, so it costs this start and not the whole stage.
            self.is_singular = "Singular matrix" in str(hint)
            if not self.is_singular:
                raise

    @property
    def steps(self) -> int:
        """The steps that it took to reach the target, or MOST_STEPS if it ended above it."""
        if self.end is not None and self.problem.loss(self.end) <= self.problem.target:
            return self._steps_so_far()
        return MOST_STEPS

    @property
    def losses(self) -> np.ndarray:
        """The loss at each point of its path."""
        return np.array([self.problem.loss(w) for w in self.path])

    def _steps_so_far(self) -> int:
        return max(len(self.path), self.residual_calls // TRIALS_IN_A_STEP)

    def _residuals(self, w: Any) -> np.ndarray:
        w = _weights(w, "Give `residuals` the weights")
        self.residual_calls += 1
        if self._steps_so_far() > MOST_STEPS:
            raise OutOfSteps
        if self.path and np.any(w != self.path[-1]):
            self.trials.append((self.path[-1], w - self.path[-1]))
        return self.problem.residuals(w)

    def _jacobian(self, w: Any) -> np.ndarray:
        w = _weights(w, "Give `jacobian` the weights")
        if len(self.path) == MOST_STEPS:
            raise OutOfSteps
        self.path.append(w)
        return self.problem.jacobian(w)


def _weights(value: Any, demand: str) -> np.ndarray:
    w = as_numbers(value)
    expect(
        w is not None and w.shape == (WEIGHTS,), f"{demand}, as one vector of {WEIGHTS} numbers."
    )
    return np.array(w, dtype=float)


def runs(optimiser: Optimiser, problem: Problem) -> list[Run]:
    """Run an optimiser from each of a problem's starts."""
    return [Run(optimiser, problem, start) for start in problem.starts]


def median_steps(finished: list[Run]) -> int:
    """Return the middle count of steps. Unlike a sum, one unlucky start can't decide it."""
    return int(np.median([run.steps for run in finished]))


def plain_lm(
    residuals: Function, jacobian: Function, w: np.ndarray, target: float, steps: int = MOST_STEPS
) -> np.ndarray:
    """The good baseline: the rule of lesson 4, which stops at the target."""
    r, mu = residuals(w), 1e-3
    for _ in range(steps):
        if np.mean(r**2) <= target:
            break
        J = jacobian(w)
        curvature, slope = J.T @ J, J.T @ r
        while mu < 1e10:
            trial = w + np.linalg.solve(curvature + mu * np.eye(len(w)), -slope)
            trial_r = residuals(trial)
            if trial_r @ trial_r < r @ r:
                w, r, mu = trial, trial_r, mu / 10
                break
            mu *= 10
    return w


def gradient_descent(rate: float) -> Optimiser:
    """Return gradient descent with this learning rate."""

    def descend(residuals: Function, jacobian: Function, w: np.ndarray, target: float) -> Any:
        r = residuals(w)
        while np.mean(r**2) > target:
            w = w - rate * 2 / len(r) * jacobian(w).T @ r
            r = residuals(w)
        return w

    return descend


def tuned_descent(problem: Problem) -> Optimiser:
    """The lazy baseline: gradient descent, at the rate that gets lowest from the first start."""
    rates = np.array([1, 3, 10, 30]) / np.mean(problem.X**2)  # large inputs need a small rate
    choices = [gradient_descent(rate) for rate in rates]
    return min(choices, key=lambda x: Run(x, problem, problem.starts[0]).losses.min())
