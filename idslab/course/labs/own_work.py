"""Notice an answer that hands its work to the kit. In a lab, the student builds it."""

import dis
import inspect
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

# Ways to score, draw and wait. None of them does a stage's work.
FREE_TO_USE = ("idslab.evaluation.plots", "idslab.evaluation.scores", "idslab.progress")


def borrowed(answer: Any, given: Iterable[Any] = ()) -> str | None:
    """Name a part of the kit that the answer uses, itself or through the student's other code.

    It may use the lab itself, the lab's data, and the functions and classes that are `given`.
    """
    home, waiting, seen = _module_of(answer), [answer], set(map(id, given))
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen.add(id(thing))
        if _is_the_kits(_module_of(thing)) and not _is_from_the_lab(thing):
            return getattr(thing, "__name__", type(thing).__name__)
        if isinstance(thing, partial):
            waiting += [thing.func, *thing.args, *thing.keywords.values()]
        elif inspect.isclass(thing) and thing.__module__ == home:
            waiting += [*thing.__bases__, *vars(thing).values()]
        elif inspect.isfunction(thing) and thing.__module__ == home:
            imported = [x for x in _names(thing.__code__, "IMPORT_NAME") if _is_the_kits(x)]
            if imported:
                return imported[0]
            waiting += _used_by(thing)
    return None


def _module_of(thing: Any) -> str:
    if isinstance(thing, partial):
        return _module_of(thing.func)
    if inspect.ismodule(thing):
        return thing.__name__
    return str(getattr(thing, "__module__", ""))


def _is_the_kits(module: str) -> bool:
    return module.partition(".")[0] == "idslab" and not module.startswith(FREE_TO_USE)


def _is_from_the_lab(thing: Any) -> bool:
    """Tell what a lab hands out from the code that it judges with, which only an import gives."""
    is_code = inspect.ismodule(thing) or inspect.isclass(thing) or inspect.isfunction(thing)
    return _module_of(thing).startswith(__package__) and not is_code


def _used_by(function: FunctionType) -> list[Any]:
    """List the values that a function takes from outside itself."""
    names = [x for x in _names(function.__code__, "LOAD_GLOBAL") if x in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [*map(function.__globals__.get, names), *enclosed, *(function.__defaults__ or ())]


def _names(code: CodeType, operation: str) -> Iterator[str]:
    """Yield the names that some code imports or looks up, in its inner functions too."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == operation:
            yield instruction.argval
        elif inspect.iscode(instruction.argval):
            yield from _names(instruction.argval, operation)
