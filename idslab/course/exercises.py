"""Run an exercise's check, and tell the student how it went."""

import copy
import inspect
import os
import textwrap
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from numbers import Number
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


def as_numbers(value: Any) -> np.ndarray | None:
    """Return a number, list, Series, tensor or the like as an array, and anything else as None."""
    try:
        array = np.asarray(value.tolist() if hasattr(value, "requires_grad") else value)
    except (TypeError, ValueError, RuntimeError):  # such as rows of different lengths
        return None
    if array.dtype == object and all(isinstance(x, Number | np.bool_) for x in array.flat):
        array = np.array(array.tolist())  # integers stay integers
        return array.astype(float) if array.dtype == object else array
    return array if array.dtype.kind in "biufc" else None


def close(found: Any, wanted: Any, tolerance: float = 1e-6, equal_nan: bool = False) -> bool:
    """Say whether two numbers or arrays have the same shape and nearly the same values."""
    found, wanted = as_numbers(found), as_numbers(wanted)
    if found is None or wanted is None or found.shape != wanted.shape:
        return False
    return bool(np.allclose(found, wanted, tolerance, tolerance, equal_nan))


def show(name: str, value: Any) -> str:
    """Write a value on indented lines of its own, shortened if it is large."""
    start = f"    {name} = " if name else "    "
    if isinstance(value, float | np.floating):
        return f"{start}{value:.12g}"
    if not hasattr(value, "__array__"):
        return start + textwrap.shorten(repr(value), 200, placeholder=" ...")
    array = np.asarray(value.tolist() if hasattr(value, "requires_grad") else value)
    if array.ndim == 0:
        return show(name, array.item())
    if array.ndim > 2:
        return f"{start}{show('', array.ravel()).strip()} in the shape {array.shape}"
    digits: Any = {"float_kind": "{:.7g}".format}
    return start + np.array2string(
        array, 100, separator=", ", prefix=start, formatter=digits, threshold=40, edgeitems=2
    )


def show_inputs(function: Answer, arguments: Sequence[Any]) -> str:
    """Write each argument under the name that the function gives it."""
    names = list(inspect.signature(function).parameters) if inspect.isfunction(function) else []
    names += [""] * len(arguments)
    return "\n".join(map(show, names, arguments))


class Attempt:
    """The student's function as a check sees it. It is given copies, and its last call is kept."""

    def __init__(self, function: Answer) -> None:
        self.function = function
        self.arguments: Sequence[Any] = ()
        self.copies: Sequence[Any] = ()  # as the function left them
        self.result: Any = None
        self.error: Exception | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        self.arguments, self.copies = arguments, [copied(value) for value in arguments]
        named = {name: copied(value) for name, value in named.items()}
        try:
            self.result = self.function(*self.copies, **named)
        except Exception as error:
            self.error = error
            raise  # unchanged, because a check may be waiting for it
        expect(self.result is not None, "Your function returns nothing. End it with `return`.")
        return self.result


def copied(value: Any) -> Any:
    """Copy data. A model, or a tensor that collects gradients, is there to be changed."""
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    is_array = hasattr(value, "__array__") and getattr(value, "requires_grad", False) is False
    return copy.deepcopy(value) if is_array or isinstance(value, set) else value


def _explain(error: Exception, attempt: Attempt) -> str:
    """Say what went wrong, and whether in the student's function or in the check."""
    what = f"{type(error).__name__}: {error}"
    if error is attempt.error:
        if isinstance(error, NotImplementedError):
            return "Not attempted yet."
        inputs = show_inputs(attempt.function, attempt.arguments)
        given = f"\nIt was given\n{inputs}" if inputs else ""
        return f"✗ Not yet. Trying your function raised {what}{given}"
    if isinstance(error, AssertionError):
        return f"✗ Not yet. {error}".strip()
    fault = f"? No verdict. The check itself failed, with {what}\n"
    if attempt.result is None:
        return fault + "That is not your doing. Please tell your instructor."
    return fault + (
        f"Your function ran, and returned this {type(attempt.result).__name__}:\n"
        f"{show('', attempt.result)}\n"
        "If that is the kind of value the exercise asks for, please tell your instructor."
    )


def verdict(exercise: str | Check, answer: Answer, seed: int = 0) -> tuple[bool, str]:
    """Return whether the answer is right, and what to tell the student.

    `exercise` is a check of your own, or the name of one of ours, such as "cleaning.min_max".
    """
    if isinstance(exercise, str):
        module, name = exercise.split(".")
        exercise = getattr(import_module(f"idslab.course.checks.{module}"), name)
    assert callable(exercise)
    if not callable(answer):
        return False, "✗ Not yet. The check needs your function itself, not a value."

    attempt, rng = Attempt(answer), np.random.default_rng(seed)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # nbgrader gives no marks to a cell that warns
            for _ in range(TRIALS):
                exercise(attempt, rng)
    except Exception as error:
        return False, _explain(error, attempt)
    return True, "✓ Right."


def check(exercise: str | Check, answer: Answer, seed: int = 0) -> None:
    """Try an answer, and print the verdict."""
    announce(*verdict(exercise, answer, seed))


def announce(right: bool, message: str) -> None:
    """Print a verdict. Only nbgrader needs an exception: it gives marks to any cell that ends."""
    if not right and os.environ.get("NBGRADER_EXECUTION"):
        raise WrongAnswer(message)
    print(message)
