"""Run an exercise's check, and tell the student how it went."""

import os
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

Answer = Callable[..., Any]
Check = Callable[[Answer, np.random.Generator], None]
TRIALS = 5  # each with new random inputs, so that a pasted constant fails


class WrongAnswer(AssertionError):
    """The answer is wrong. The message is a hint."""


def expect(condition: Any, hint: str) -> None:
    """Fail the check with a hint unless the condition holds."""
    if not condition:
        raise WrongAnswer(hint)


def close(found: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    """Say whether two numbers or arrays have the same shape and nearly the same values."""
    same_shape = np.shape(found) == np.shape(wanted)
    return same_shape and bool(np.allclose(found, wanted, rtol=tolerance, atol=tolerance))


def verdict(exercise: str | Check, answer: Answer, seed: int = 0) -> tuple[bool, str]:
    """Return whether the answer is right, and what to tell the student.

    `exercise` is a check of your own, or the name of one of ours, such as "cleaning.min_max".
    """
    if isinstance(exercise, str):
        module, name = exercise.split(".")
        exercise = getattr(import_module(f"idslab.course.checks.{module}"), name)
    assert callable(exercise)

    def returning(*arguments: Any) -> Any:
        result = answer(*arguments)
        expect(result is not None, "Your function returns nothing. End it with `return`.")
        return result

    rng = np.random.default_rng(seed)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # nbgrader gives no marks to a cell that warns
            for _ in range(TRIALS):
                exercise(returning, rng)
    except NotImplementedError:
        return False, "Not attempted yet."
    except WrongAnswer as hint:
        return False, f"✗ Not yet. {hint}"
    except Exception as error:
        return False, f"✗ Not yet. Trying your function raised {type(error).__name__}: {error}"
    return True, "✓ Right."


def check(exercise: str | Check, answer: Answer, seed: int = 0) -> None:
    """Print the verdict. Only nbgrader needs an exception: it gives marks to any cell that ends."""
    right, message = verdict(exercise, answer, seed)
    if not right and os.environ.get("NBGRADER_EXECUTION"):
        raise WrongAnswer(message)
    print(message)
