"""For Formgrader, which needs each exercise once: our notebook, with the student's cells in it."""

import re
from copy import deepcopy
from typing import NamedTuple

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell

from idslab_tools.marking.own_words import OwnWords
from idslab_tools.marking.work import Cell, Placed, as_code, defined, place, role
from idslab_tools.runner import editions

OWN = "added-by-student"  # the tag of a cell that the student added or changed


class Part(NamedTuple):
    """An exercise in a notebook. A written one is a single cell, both answer and graded."""

    title: str
    answer: NotebookNode | None
    graded: NotebookNode

    @property
    def name(self) -> str:
        return role(self.graded)["grade_id"]

    @property
    def answer_name(self) -> str:
        """Return the name under which nbgrader keeps its comment."""
        return role(self.answer or self.graded)["grade_id"]

    @property
    def is_written(self) -> bool:
        return self.answer is self.graded

    @property
    def is_blank(self) -> bool:
        """Say whether the answer still has what the student was to replace."""
        if self.is_written:
            return self.graded.source == editions.BLANK_TEXT
        return self.answer is not None and "raise NotImplementedError" in self.answer.source


def parts(notebook: NotebookNode) -> list[Part]:
    """List the cells that have points, each with the heading and the answer above it."""
    found, title, answer = [], "", None
    for cell in notebook.cells:
        if cell.cell_type == "markdown" and not role(cell) and not cell.metadata.get("tags"):
            headings = re.findall(r"(?m)^#+ +(.+)", cell.source)
            title = headings[-1] if headings else title
        if role(cell).get("solution"):
            answer = cell
        if role(cell).get("grade") or role(cell).get("task"):
            found.append(Part(title or role(cell)["grade_id"], answer, cell))
            answer = None
    return found


def added_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """List the student's cells that `rebuild` found no exercise for."""
    return [cell for cell in notebook.cells if OWN in cell.metadata.get("tags", [])]


def blank_copy(source: NotebookNode) -> NotebookNode:
    """Return the instructor's notebook with its hidden tests, and without its solutions."""
    notebook = editions.without_outputs(source)
    for cell, blank in zip(notebook.cells, editions.student_edition(source).cells, strict=True):
        if role(cell).get("solution"):
            cell.source = blank.source
    notebook.metadata.pop("idslab", None)
    return notebook


def rebuild(source: NotebookNode, cells: list[Cell]) -> NotebookNode:
    """Fill the blanks with the student's answers, and put their other cells where they had them."""
    notebook, own = blank_copy(source), [x for x in place(source, cells) if x.is_own]
    used: list[Placed] = []
    for kind in ("code", "markdown"):  # a written answer is sought among what the code has left
        for at, cell in enumerate(notebook.cells):
            if role(cell).get("solution") and cell.cell_type == kind:
                unused = [x for x in own if x not in used]
                pieces = _code(source, own, at) if kind == "code" else _text(source, unused, at)
                _fill(cell, [x.cell for x in pieces])
                used += pieces
    for x in sorted((x for x in own if x not in used), key=lambda x: x.at)[::-1]:
        new = new_code_cell if x.cell.kind == "code" else new_markdown_cell
        notebook.cells.insert(x.at + 1, new(x.cell.source, metadata={"tags": [OWN]}))
    return notebook


def _code(source: NotebookNode, own: list[Placed], at: int) -> list[Placed]:
    """Find the cell made for an answer, its copies, and any other that defines the same name."""
    name, wanted = role(source.cells[at])["grade_id"], defined(source.cells[at].source)
    found = [x for x in own if x.cell.name == name and x.cell.kind == "code"]
    defining = [x for x in own if wanted & defined(as_code(x.cell))]
    found += [x for x in defining if x.cell.kind == "code" or x.cell.name == name]
    return [x for x in own if x in found]


def _text(source: NotebookNode, own: list[Placed], at: int) -> list[Placed]:
    """Find a written answer. A blank one gets 0 unseen, so take anything that may be meant."""
    name, near = role(source.cells[at])["grade_id"], range(at - 1, at + 1)
    text = [x for x in own if x.cell.kind != "code"]
    beside = [x for x in text if x.at in near and not x.cell.name]
    if found := [x for x in own if x.cell.name == name or x in beside]:
        return found
    exercises = [other for other, cell in enumerate(source.cells) if role(cell)]
    start = max((other for other in exercises if other < at), default=0)
    end = min((other for other in exercises if other > at), default=len(source.cells) + 1) - 1
    strays = [x for x in text if start <= x.at < end or x.cell.name]
    own_words = OwnWords(source)
    worded = [x for x in own if x in text or own_words.in_code(x.cell.source)]
    return [x for x in worded if x in strays or x.at in near]


def _fill(cell: NotebookNode, pieces: list[Cell]) -> None:
    if not pieces:
        return
    if cell.cell_type == "code":
        cell.source = "\n\n\n".join(dict.fromkeys(map(as_code, pieces)))
        return
    texts = [
        f"```\n{x.source}\n```" if x.kind == "code" and not x.name else x.source for x in pieces
    ]
    cell.source = "\n\n".join(dict.fromkeys(texts))
    if images := {name: x for piece in pieces for name, x in piece.attachments.items()}:
        cell["attachments"] = from_dict(deepcopy(images))
