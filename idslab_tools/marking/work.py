"""A student's notebook, read forgivingly: it may have been through any editor."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from nbformat import NotebookNode

from idslab_tools.runner import editions


@dataclass(frozen=True)
class Cell:
    """What matters of a cell. `name` is nbgrader's id for it, if it has kept one."""

    kind: str
    source: str
    id: str = ""
    name: str = ""
    attachments: dict[str, Any] = field(default_factory=dict)
    says_right: bool = False  # in its saved output


class Placed(NamedTuple):
    """A student's cell, set beside the instructor's notebook."""

    cell: Cell
    at: int  # the position of the instructor's cell that it is, or else that it follows
    is_there: bool  # it is that cell, changed or not
    is_own: bool  # the student wrote or changed it


def role(cell: NotebookNode) -> dict[str, Any]:
    """Return what nbgrader knows of one of the instructor's cells."""
    return cell.metadata.get("nbgrader", {})


def is_set_up(cell: NotebookNode) -> bool:
    return role(cell).get("grade_id") == "set-up" or "parameters" in cell.metadata.get("tags", [])


def read_cells(content: bytes) -> list[Cell] | None:
    """Return a notebook's cells, or None if the bytes are not a notebook's."""
    try:
        return [_cell(cell) for cell in json.loads(content)["cells"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def _cell(cell: dict[str, Any]) -> Cell:
    source = "".join(cell["source"]).replace("\r\n", "\n").encode(errors="replace").decode()
    name = ((cell.get("metadata") or {}).get("nbgrader") or {}).get("grade_id", "")
    images = dict(cell.get("attachments") or {})
    right = "✓ Right" in str(cell.get("outputs"))
    return Cell(str(cell["cell_type"]), source, str(cell.get("id", "")), str(name), images, right)


def place(source: NotebookNode, cells: list[Cell]) -> list[Placed]:
    """Know each cell by nbgrader's id, its own id or its text, whichever has survived."""
    handout = editions.student_edition(source).cells
    texts = [plain(cell.source) for cell in handout]
    names = {role(x)["grade_id"]: at for at, x in enumerate(handout) if "grade_id" in role(x)}
    ids = {cell.get("id"): at for at, cell in enumerate(handout)}
    placed, at = [], -1
    for cell in cells:
        text = plain(cell.source)
        by_text = texts.index(text) if texts.count(text) == 1 else None
        if (found := names.get(cell.name, ids.get(cell.id, by_text))) is not None:
            at = found
            cell = replace(cell, name=role(handout[at]).get("grade_id", ""))
        is_ours = is_as_handed_out(cell) or text in ("", *texts) or text.startswith(editions.OWNER)
        placed.append(Placed(cell, at, found is not None, not is_ours))
    return placed


def is_as_handed_out(cell: Cell) -> bool:
    """An id is its cell's hash, so an instructor's cell is known in any edition of any lesson."""
    return not cell.name and cell.id.rstrip("-") == editions.cell_id(cell.source)


def plain(text: str) -> str:
    return " ".join(text.split())


def words(code: str) -> set[str]:
    return set(re.findall(r"\w+", code))


def calls_a_check(code: str) -> bool:
    return bool(re.search(r"\bcheck ?\(", code))


def as_code(cell: Cell) -> str:
    return cell.source if cell.kind == "code" else re.sub(r"(?m)^```\w* *$", "", cell.source)


def handout_owner(cells: list[Cell]) -> str | None:
    """Return the line that says whose handout a notebook began as."""
    lines = (cell.source.partition("\n")[0] for cell in cells)
    return next((line for line in lines if line.startswith(editions.OWNER)), None)


def defined(code: str) -> set[str]:
    """List what code defines at its top level. Unlike a parser, this survives a syntax error."""
    found = re.findall(r"^(?:(?:def|class) +(\w+)|(\w+) *(?::[^=\n]+)?=(?!=))", code, re.MULTILINE)
    return {function or variable for function, variable in found}
