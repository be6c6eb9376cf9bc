"""Tell from the steps that a Levenberg-Marquardt loop tried which rule it has broken."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from idslab.course.exercises import expect
from idslab.course.labs.levenberg_marquardt.runs import MOST_STEPS, Run

Trial = tuple[np.ndarray, np.ndarray, np.ndarray]  # the Jacobian, the residuals, the step


def expect_damped_steps(finished: list[Run]) -> None:
    """Fail unless the steps go downhill, use the curvature, and have a damping that changes."""
    expect(
        any(run.trials for run in finished),
        "Your loop tried no step. Call `jacobian(w)`, solve for a step, and give the new weights "
        "to `residuals`. Without damping, the system may be singular.",
    )
    first = next(_trials(finished))
    expect(
        np.isfinite(_angle_to_downhill(*first)),
        "Your first step holds NaN or infinity. Look for a division by zero.",
    )
    expect(
        _angle_to_downhill(*first) < 90,
        "Your first step goes uphill, so its sign is wrong. The right-hand side is -Jᵀr, and the "
        "step is added to the weights.",
    )
    expect(
        any(_angle_to_downhill(*trial) > 0.01 for trial in _trials(finished)),
        "Every step of yours points straight against the gradient, which is gradient descent. "
        "Solve the system that has JᵀJ in it.",
    )
    expect(
        any(abs(_damping(*trial)) > 1e-9 for trial in _trials(finished)),
        "Your steps have no damping, so this is Gauss-Newton. Add μ to the diagonal of JᵀJ.",
    )
    first_damping = _damping(*first)
    expect(
        any(not np.isclose(_damping(*x), first_damping, rtol=0.01) for x in _trials(finished)),
        f"Your damping never changes from {first_damping:.2g}. Lower it after a step that helps, "
        "and raise it after a step that does not.",
    )


def expect_no_bad_step(finished: list[Run]) -> None:
    """Fail if the loop moved to weights with a higher loss."""
    expect(
        not any(np.any(np.diff(run.losses) > 1e-7) for run in finished),
        "Your loop accepted a step that raised the loss. Compare each trial with the loss at the "
        "current weights, so update the residuals whenever you move. After a bad trial, stay "
        "where you are, raise the damping and solve again.",
    )


def why_slow(finished: list[Run]) -> str:
    """Say what most of the runs did in place of stopping at the target."""
    target = finished[0].problem.target
    if np.mean([np.any(run.losses <= target) for run in finished]) > 0.5:
        return "Your loop reaches the target and then goes on. Return as soon as it is reached."
    if np.mean([_retries_with_longer_step(run) for run in finished]) > 0.5:
        return "After a bad trial, you try a longer step. Raise the damping, to get a shorter one."
    if np.mean([run.end is not None and run.steps == MOST_STEPS for run in finished]) > 0.5:
        return "Your loop returns weights whose mean squared residual is still above the target."
    if np.mean([run.is_singular for run in finished]) > 0.5:
        return (
            "Most runs met a singular matrix. Add the damping to the diagonal only, and make sure "
            "that every weight keeps some."
        )
    return "Print the loss and the damping at each step, and see where progress stops."


def _retries_with_longer_step(run: Run) -> bool:
    """Judge the first time that a run followed a bad trial with another from the same weights."""
    for (w, step), (next_w, next_step) in pairwise(run.trials):
        is_retry = np.array_equal(w, next_w) and not np.array_equal(step, next_step)
        if is_retry and run.problem.loss(w + step) > run.problem.loss(w):
            return bool(np.linalg.norm(next_step) > np.linalg.norm(step))
    return False


def _trials(finished: list[Run]) -> Iterator[Trial]:
    for run in finished:
        for w, step in run.trials:
            yield run.problem.jacobian(w), run.problem.residuals(w), step


def _angle_to_downhill(J: np.ndarray, r: np.ndarray, step: np.ndarray) -> float:
    """Return the angle in degrees between a step and the direction of gradient descent."""
    downhill = -J.T @ r
    cosine = step @ downhill / np.linalg.norm(step) / np.linalg.norm(downhill)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def _damping(J: np.ndarray, r: np.ndarray, step: np.ndarray) -> float:
    """Return the μ that fits (JᵀJ + μI) step = -Jᵀr best."""
    return -(J @ step) @ (r + J @ step) / (step @ step)
