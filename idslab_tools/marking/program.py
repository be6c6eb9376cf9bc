"""List what runs to mark a notebook: our set-up, and then its cells in the student's order."""

import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from nbformat import NotebookNode

from idslab_tools.marking.work import Cell, as_code, defined, is_set_up, place, plain, role, words
from idslab_tools.runner import editions


@dataclass(frozen=True, eq=False)
class Step:
    """Code to run. "visible" is a check without its hidden tests, run for the feedback's sake."""

    kind: Literal["set-up", "lesson", "blank", "student", "check", "visible"]
    code: str
    check: int | None = None  # its position in the instructor's notebook


def checks_of(source: NotebookNode) -> dict[int, str]:
    cells = {at: x for at, x in enumerate(source.cells) if x.cell_type == "code"}
    return {at: x.source for at, x in cells.items() if role(x).get("grade") and not _is_answer(x)}


def answers_of(source: NotebookNode) -> set[str]:
    """Find the names that the exercises ask for."""
    return defined("\n".join(cell.source for cell in source.cells if _is_answer(cell)))


def holds_check(code: str, check: str) -> bool:
    """Say whether a student's cell has a copy of one of our checks."""
    shown = plain(editions.without_hidden_tests(check))
    return bool(shown) and shown in plain(code)


def _is_answer(cell: NotebookNode) -> bool:
    return cell.cell_type == "code" and bool(role(cell).get("solution"))


def program(source: NotebookNode, cells: list[Cell], whole: bool) -> list[Step]:
    """List the steps. Only with `whole` are the lesson's own cells among them."""
    checks, answers = checks_of(source), sorted(answers_of(source))
    set_up = source.cells[: _end_of_set_up(source) + 1]
    steps = [Step("set-up", _guard("run", x.source)) for x in set_up if x.cell_type == "code"]
    if not whole:  # a lesson's cells may change these in place
        steps.append(Step("set-up", _guard("protect", sorted(words("\n".join(checks.values()))))))
    waiting = set(checks)  # those not tried since the last cell that could have mended them
    for step in _in_order(source, cells):
        if step.kind == "check":
            steps.append(Step("check", _guard("check", step.code, answers), step.check))
            waiting -= {step.check}
        elif step.kind == "student" or step.kind == "lesson" and whole:
            steps.append(_joined(steps[-1], step))
            waiting = set(checks)
        elif step.kind != "lesson":
            steps.append(step)
    for at, code in checks.items():
        if at in waiting:
            steps.append(Step("check", _guard("check", code, answers), at))
        if (visible := editions.without_hidden_tests(code)) != code.rstrip():
            steps.append(Step("visible", _guard("check", visible, answers), at))
    return steps


def _in_order(source: NotebookNode, cells: list[Cell]) -> Iterator[Step]:
    """Go through a student's notebook as Run All would, with our checks where theirs stand."""
    placed, checks, last = place(source, cells), checks_of(source), _end_of_set_up(source)
    typed = defined("\n".join(x.cell.source for x in placed if x.is_own and x.cell.kind == "code"))
    start = next((n for n, x in enumerate(placed) if x.is_there and x.at == last), -1)
    written = set[str]()
    for number, (cell, at, is_there, is_own) in enumerate(placed):
        is_answer, code = is_there and _is_answer(source.cells[at]), as_code(cell)
        if cell.kind != "code" and not (is_answer and defined(code) - typed):
            pass  # text, unless it is the only answer and has lost its cell's type
        elif is_own or code.startswith(editions.OWNER):
            written |= defined(code)
            yield Step("student", code)
        elif is_answer and not defined(code) & written:
            yield Step("blank", code)
        elif number > start and not (is_there and (at <= last or role(source.cells[at]))):
            yield Step("lesson", _guard("run", code))
        if is_there and at == last:
            yield Step("set-up", _guard("restore"))
        for position, check in checks.items():
            if is_there and at == position or holds_check(code, check):
                yield Step("check", check, position)


def _end_of_set_up(source: NotebookNode) -> int:
    """Find the set-up cell. All of the instructor's code down to it counts as set-up."""
    return max((at for at, cell in enumerate(source.cells) if is_set_up(cell)), default=-1)


def _guard(function: str, *arguments: object) -> str:
    """Write a call that needs no name which a student could have reset."""
    module = "__import__('importlib').import_module('idslab_tools.marking.guard')"
    return f"{module}.{function}(*{arguments!r})"


def _joined(before: Step, step: Step) -> Step:
    """Put a cell that was split inside a block together again."""
    if before.kind != "student" or not step.code.lstrip("\n").startswith((" ", "\t")):
        return step
    try:
        with warnings.catch_warnings(action="ignore"):
            for code in (before.code, step.code):
                compile(textwrap.dedent(code), "cell", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Step("student", f"{before.code}\n{step.code}")
    return step
