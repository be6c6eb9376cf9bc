"""What every lab shares: random numbers from the student's seed, and the judging of a stage."""

import random
import sys
import textwrap
import traceback
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from idslab.course.exercises import Answer, WrongAnswer, announce, copied, expect
from idslab.course.labs.own_work import borrowed
from idslab.course.lesson import Lesson


class Lab:
    """One student's lab. A subclass gives out the data, and has a method for each stage.

    `judge_labels(answer)` is the stage "labels". It calls `expect(condition, hint)`, and returns a
    sentence on how the answer stands against a lazy baseline and a good one.
    """

    given: tuple[Any, ...] = ()  # functions and classes of the kit that an answer may use

    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson

    def rng(self, purpose: str) -> np.random.Generator:
        """Return random numbers that depend only on the student's seed and on this name."""
        return np.random.default_rng([self.lesson.seed, zlib.crc32(purpose.encode())])

    def verdict(self, stage: str, answer: Answer) -> tuple[bool, str]:
        """Return whether the answer passes a stage, and what to tell the student."""
        judge = getattr(self, f"judge_{stage}")
        try:
            expect(callable(answer), "The check needs your function itself, not a value.")
            name = borrowed(answer, self.given)
            expect(not name, f"Your answer uses the kit's own `{name}`. In a lab, write your own.")
            with _repeatable(self.lesson.seed):
                return True, f"✓ Right. {judge(guarded(answer))}"
        except NotImplementedError:
            return False, "Not attempted yet."
        except WrongAnswer as hint:
            return False, f"✗ Not yet. {hint}"
        except Exception as error:
            return False, (
                f"? No verdict. The check itself failed, with {type(error).__name__}: {error}\n"
                "Compare what you return with what the stage asks for. If they agree, please tell "
                "your instructor."
            )

    def check(self, stage: str, answer: Answer) -> None:
        """Try an answer on rows that it has not been given, and say how it did."""
        announce(*self.verdict(stage, answer))


def guarded(function: Callable[..., Any], what: str = "Your function") -> Callable[..., Any]:
    """Wrap a student's code. It is given copies of data, and an error in it becomes a hint."""

    def call(*arguments: Any) -> Any:
        try:
            result = function(*map(copied, arguments))
        except WrongAnswer:  # from a part of the check that their code has called
            raise
        except Exception as error:
            if isinstance(error, NotImplementedError) and not error.args:
                raise  # a blank, perhaps that of an earlier stage
            # An error from pandas can list hundreds of rows.
            hint = textwrap.shorten(f"{what} raised {type(error).__name__}: {error}", 400)
            raise WrongAnswer(hint + _their_line(error)) from None
        expect(result is not None, f"{what} returns nothing. End it with `return`.")
        return result

    return call


def _their_line(error: Exception) -> str:
    """Quote the last line of a notebook's cell that an error passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    in_cells = [x for x in frames if x[0].f_globals.get("__name__") == "__main__"]
    lines = traceback.StackSummary.extract(iter(in_cells[-1:]))
    return "".join(f"\nIt happened in `{x.name}`, at this line:\n    {x.line}" for x in lines)


@contextmanager
def _repeatable(seed: int) -> Iterator[None]:
    """Seed every global source of random numbers for a while, so that a verdict repeats."""
    with ExitStack() as stack, warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # nbgrader gives no marks to a cell that warns
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if "torch" in sys.modules:  # some labs never need it
            from idslab.models.training import seeded

            stack.enter_context(seeded(seed))
        yield
