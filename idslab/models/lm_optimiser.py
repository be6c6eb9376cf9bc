"""The Levenberg-Marquardt loop, for any least-squares problem."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from idslab.models.threads import one_thread_each

Loss = Callable[[np.ndarray], float]
NormalEquations = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

MIN_MU = 1e-20  # a mu of zero could never be raised again


@dataclass(frozen=True)
class Settings:
    """Damping and stopping rules. The defaults are the usual ones for neural networks."""

    max_iter: int = 100
    tol: float = 1e-8  # stop when a step lowers the loss by less
    min_gradient: float = 1e-7
    mu: float = 1e-3
    mu_factor: float = 10.0  # divides mu after a good step, multiplies it after a bad one
    max_mu: float = 1e10
    patience: int = 6  # iterations in a row that may fail to improve the validation loss


@dataclass
class Result:
    """The best weights, why training stopped, and a history whose entry 0 is the start."""

    weights: np.ndarray
    best_iteration: int
    stop_reason: str
    history: dict[str, list[float]]


def damped_step(JtJ: np.ndarray, Jtr: np.ndarray, mu: float) -> np.ndarray | None:
    """Solve (JᵀJ + mu I) step = -Jᵀr. Return None if the system is singular or not finite.

    Written out in lesson 4. That returns the weights after the step, and this the step itself.
    """
    damped = JtJ.copy()
    damped[np.diag_indices_from(damped)] += mu
    try:
        # NumPy and SciPy each bring a pool of threads. Waking both makes them fight for the CPUs.
        with one_thread_each():
            return np.asarray(cho_solve(cho_factor(damped.T, overwrite_a=True), -Jtr))
    except ValueError:  # LinAlgError is one too
        return None


def _descend(
    loss: Loss, weights: np.ndarray, current: float, system: tuple, mu: float, settings: Settings
) -> tuple[np.ndarray, float, float] | None:
    """Raise mu until a step lowers the loss. Return the new weights, loss and mu, if one does."""
    while mu <= settings.max_mu:
        step = damped_step(system[0], system[1], mu)
        trial = np.inf if step is None else loss(weights + step)
        if trial < current:
            return weights + step, trial, max(mu / settings.mu_factor, MIN_MU)
        mu *= settings.mu_factor
    return None


def levenberg_marquardt(
    loss: Loss,
    normal_equations: NormalEquations,
    weights: np.ndarray,
    n_residuals: int,
    settings: Settings,
    watch: dict[str, Loss] | None = None,
) -> Result:
    """Minimise a mean squared error.

    Written out in lesson 4. That takes the same steps, with fewer rules for stopping.

    Args:
        loss: Weights -> the mean of the squared residuals.
        normal_equations: Weights -> (JᵀJ, Jᵀr), summed over the residuals.
        weights: Where to start, shape (n_parameters,).
        n_residuals: How many residuals there are, to turn Jᵀr into the gradient of their mean.
        watch: Other losses to record. The one named "validation_loss" also stops training
            early and picks the weights that are returned.
    """
    watch = watch or {}
    history: dict[str, list[float]] = {}
    current, mu, gain = loss(weights), settings.mu, np.inf
    best_weights, best_iteration, best_loss = weights, 0, np.inf
    iteration = 0
    while True:
        system = normal_equations(weights)
        state = {name: other(weights) for name, other in watch.items()}
        judged = state.get("validation_loss", current)
        if judged < best_loss:
            best_weights, best_iteration, best_loss = weights, iteration, judged
        gradient = float(2 * np.linalg.norm(system[1]) / n_residuals)
        failures = iteration - best_iteration
        state |= {"loss": current, "gradient": gradient, "mu": mu, "validation_failures": failures}
        for name, value in state.items():
            history.setdefault(name, []).append(value)

        rules = {
            "gradient": gradient < settings.min_gradient,
            "tolerance": gain < settings.tol,
            "validation": failures >= settings.patience,
            "max_iter": iteration >= settings.max_iter,
        }
        reason = next((name for name, applies in rules.items() if applies), None)
        found = None if reason else _descend(loss, weights, current, system, mu, settings)
        if found is None:
            return Result(best_weights, best_iteration, reason or "max_mu", history)
        gain = current - found[1]
        weights, current, mu = found
        iteration += 1
