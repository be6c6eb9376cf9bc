"""Tell which lesson a notebook is, whatever its file is called.

Assignments share names such as `why`, and often whole cells. So no one sign decides: the cells that
are the lesson's are counted against those that came with some other notebook.
"""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from nbformat import NotebookNode

from idslab_tools.marking.work import (
    Cell,
    calls_a_check,
    defined,
    is_as_handed_out,
    is_set_up,
    plain,
    role,
)
from idslab_tools.runner import editions


@dataclass
class Evidence:
    """The cells that speak for one lesson, and against it."""

    shared: list[Cell]
    foreign: list[Cell]

    @property
    def is_convincing(self) -> bool:
        """Allow for a corrected edition: up to a third of the cells, and half of the exercises."""
        shared_exercises = sum(bool(cell.name) for cell in self.shared)
        foreign_exercises = sum(bool(cell.name) for cell in self.foreign)
        return len(self.shared) > 2 * len(self.foreign) and shared_exercises >= foreign_exercises


def lesson_of(cells: list[Cell], sources: dict[str, NotebookNode]) -> str | None:
    """Return the lesson that a notebook clearly is, if there is one."""
    lesson = likeliest_lesson(cells, sources)
    return lesson if lesson and _evidence(cells, sources[lesson]).is_convincing else None


def likeliest_lesson(cells: list[Cell], sources: dict[str, NotebookNode]) -> str | None:
    """Return the one lesson that a notebook is most like, however little that is."""
    found = {lesson: _evidence(cells, source) for lesson, source in sources.items()}
    leads = {lesson: len(x.shared) - len(x.foreign) for lesson, x in found.items() if x.shared}
    best = [lesson for lesson in leads if leads[lesson] == max(leads.values())]
    return best[0] if len(best) == 1 else None


def other_assignment(cells: list[Cell], assignment: str) -> str:
    """Return the assignment that a notebook was handed out for, if it names another."""
    names = _stamps(cells)
    return names[0] if names and assignment not in names else ""


def _stamps(cells: list[Cell]) -> list[str]:
    """List the assignments that a notebook says it was handed out for."""
    headers = [cell.source for cell in cells if cell.source.startswith(editions.OWNER)]
    lines = [line for header in headers for line in header.splitlines()]
    stamps = [line for line in lines if line.startswith(editions.ASSIGNMENT)]
    return [line.removeprefix(editions.ASSIGNMENT).strip() for line in stamps]


def _evidence(cells: list[Cell], source: NotebookNode) -> Evidence:
    """Sort a notebook's cells. The set-up, and what the student added, say nothing either way."""
    set_up = {plain(x.source) for x in source.cells if is_set_up(x)}
    answers = [x for x in source.cells if role(x).get("solution")]
    asked = defined("\n".join(x.source for x in answers if x.cell_type == "code"))
    given = [x for x in source.cells if not role(x).get("solution")]
    texts = {plain(editions.without_hidden_tests(x.source)) for x in given}
    names = {role(x).get("grade_id") for x in source.cells}
    ids = {x.get("id") for x in source.cells}
    evidence, has_ids = Evidence([], []), any(map(is_as_handed_out, cells))
    for cell in cells:
        text = plain(cell.source)
        if cell.name == "set-up" or text in set_up or not text:
            continue
        if cell.name and cell.name not in names:
            evidence.foreign.append(cell)
        elif cell.id in ids or text in texts or defined(cell.source) & asked:
            evidence.shared.append(cell)
        elif _came_with_a_notebook(cell, has_ids):
            evidence.foreign.append(cell)
    if _stamps(cells):  # if it names another assignment, it is refused for that
        evidence.foreign = _without_reworded(evidence.foreign, source)
    return evidence


def _without_reworded(foreign: list[Cell], source: NotebookNode) -> list[Cell]:
    """Leave out text that is nearly ours, if all the code is ours.

    Other code, or other numbers as in "Week 4", may mean another assignment from the same template.
    """
    if any(cell.kind == "code" for cell in foreign):
        return foreign
    ours = [plain(x.source) for x in source.cells if x.cell_type == "markdown" and not role(x)]
    return [x for x in foreign if not any(_is_reworded(plain(x.source), text) for text in ours)]


def _is_reworded(text: str, ours: str) -> bool:
    if re.findall(r"\d+", text) != re.findall(r"\d+", ours):
        return False
    return SequenceMatcher(None, text.split(), ours.split(), autojunk=False).ratio() >= 0.75


def _came_with_a_notebook(cell: Cell, has_ids: bool) -> bool:
    """Recognise an instructor's cell. Where the ids are lost, go by headings and checks."""
    if cell.name:
        return cell.kind == "code"  # a written answer may say anything
    if has_ids:
        return is_as_handed_out(cell)
    return calls_a_check(cell.source) if cell.kind == "code" else cell.source.startswith("#")
