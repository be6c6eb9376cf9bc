"""Rebuild a submission from the instructor's notebook and the student's own cells.

The instructor's cells are never taken from the student, so it costs nothing to damage them.
"""

import ast
import re
from copy import deepcopy

from nbformat import NotebookNode, from_dict
from nbformat.v4 import new_code_cell, new_markdown_cell

from idslab.runner import editions
from idslab.runner.marking.statements import parse
from idslab.runner.marking.work import Cell, defined, role

OWN = "added-by-student"  # the tag of a cell that the student added or changed
Placed = list[tuple[int, Cell]]  # each with the position of the instructor's cell that it follows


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
    notebook, own = blank_copy(source), _own_cells(source, cells)
    start = 0
    for at, cell in enumerate(notebook.cells):
        if role(cell).get("solution"):
            find = _code_answer if cell.cell_type == "code" else _written_answer
            pieces = find(source, own, start, at)
            own = [placed for placed in own if not any(placed[1] is piece for piece in pieces)]
            _fill(cell, pieces)
        start = at if role(cell) else start
    for at, cell in reversed(own):
        new = new_code_cell if cell.kind == "code" else new_markdown_cell
        notebook.cells.insert(at + 1, new(cell.source, metadata={"tags": [OWN]}))
    return notebook


def is_blank(source: NotebookNode, cells: list[Cell]) -> bool:
    """Say whether a notebook is a handout in which nothing has been written."""
    return not _own_cells(source, cells)


def _own_cells(source: NotebookNode, cells: list[Cell]) -> Placed:
    """Drop what was handed out, and find the place of the rest, in the instructor's order."""
    handout = editions.student_edition(source).cells
    texts = [_plain(cell.source) for cell in handout]
    positions = {role(cell).get("grade_id"): at for at, cell in enumerate(handout)}
    ids = {cell.get("id"): at for at, cell in enumerate(handout)}
    own, at = [], -1
    for cell in cells:
        text = _plain(cell.source)
        if cell.id in ids and not cell.name:
            name = role(handout[ids[cell.id]]).get("grade_id", "")
            cell = Cell(cell.kind, cell.source, cell.id, name, cell.attachments)
        by_text = texts.index(text) if texts.count(text) == 1 else at
        at = positions.get(cell.name, ids.get(cell.id, by_text))
        is_ours = text in texts or cell.source.startswith(editions.OWNER) or _is_stub(cell.source)
        if text and not is_ours:
            own.append((at, cell))
    return sorted(own, key=lambda placed: placed[0])


def _plain(text: str) -> str:
    return " ".join(text.split())


def _code_answer(source: NotebookNode, own: Placed, start: int, at: int) -> list[Cell]:
    """Find an answer's cells: the one made for it, its copies and halves, or one typed afresh."""
    exercise = source.cells[at]
    name, wanted = role(exercise)["grade_id"], defined(exercise.source)
    others = {role(cell)["grade_id"] for cell in source.cells if role(cell).get("solution")}
    pieces: list[Cell] = []
    follows = False
    for place, cell in own:
        defines = cell.name not in others and wanted & defined(_as_code(cell))
        is_second_half = follows and cell.kind == "code" and cell.source.lstrip("\n")[0] in " \t"
        follows = bool(cell.name == name or is_second_half or defines and start <= place <= at)
        pieces += [cell] * follows
    elsewhere = [c for _, c in own if c.name not in others and wanted & defined(_as_code(c))]
    return pieces if any(wanted & defined(_as_code(x)) for x in pieces) else pieces + elsewhere[-1:]


def _written_answer(source: NotebookNode, own: Placed, start: int, at: int) -> list[Cell]:
    """Take the cell made for it, and any text that was put near its question instead."""
    name = role(source.cells[at])["grade_id"]
    near = [cell for place, cell in own if start <= place <= at]
    return [cell for cell in near if cell.name == name or cell.kind != "code" and not cell.name]


def _as_code(cell: Cell) -> str:
    return cell.source if cell.kind == "code" else re.sub(r"(?m)^```\w* *$", "", cell.source)


def _fill(cell: NotebookNode, pieces: list[Cell]) -> None:
    if not pieces:
        return
    if cell.cell_type == "code":
        cell.source = _join_code([_as_code(piece) for piece in pieces], cell.source)
        return
    cell.source = "\n\n".join(dict.fromkeys(piece.source for piece in pieces))
    if images := {name: x for piece in pieces for name, x in piece.attachments.items()}:
        cell["attachments"] = from_dict(deepcopy(images))


def _join_code(pieces: list[str], blank: str) -> str:
    """Put a split cell together again, and leave out a copy that was left broken."""
    whole: list[str] = []
    for piece in pieces:
        joined = f"{whole[-1]}\n{piece}" if whole else piece
        indented = piece.lstrip("\n").startswith((" ", "\t"))
        if whole and (indented or parse(whole[-1]) is None and parse(joined) is not None):
            whole[-1] = joined
        else:
            whole.append(piece)
    attempts = list(dict.fromkeys(whole))
    sound = [piece for piece in attempts if parse(piece) is not None]
    enough = defined("\n".join(sound)) >= defined("\n".join(attempts)) & defined(blank)
    return "\n\n\n".join(sound if sound and enough else attempts)


def _is_stub(code: str) -> bool:
    """Say whether code is one function that still does nothing but raise NotImplementedError."""
    match getattr(parse(code), "body", None):
        case [ast.FunctionDef(body=[*before, ast.Raise(ast.Name("NotImplementedError"))])]:
            return all(isinstance(statement, ast.Expr) for statement in before)  # a docstring
    return False
