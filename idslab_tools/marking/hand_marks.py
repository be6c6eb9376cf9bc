"""A mark by hand belongs to the work that it was given for.

When that work changes, the mark leaves Formgrader's box and is kept here. It returns if the work
does. The table is in gradebook.db, so that a mark moves in one step and is backed up with the rest.
"""

import hashlib
import json
from typing import Any, NamedTuple

from nbformat import NotebookNode
from nbgrader.api import Gradebook, SubmittedNotebook
from sqlalchemy import JSON
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from idslab_tools.batch import older_releases
from idslab_tools.marking.autograde import RESULT
from idslab_tools.marking.rebuild import Part, added_cells, parts
from idslab_tools.marking.work import role
from idslab_tools.runner import editions

UNKNOWN = "unknown"  # in place of the hash of work that we never saw


class HandMark(NamedTuple):
    """What was typed in Formgrader's two boxes."""

    score: float | None = None
    extra_credit: float | None = None

    @property
    def is_given(self) -> bool:
        return self != (None, None)


class Tables(DeclarativeBase):
    """Ours, beside nbgrader's."""


class History(Tables):
    """The versions of one student's answer."""

    __tablename__ = "idslab_hand_marks"
    grade_id: Mapped[str] = mapped_column(primary_key=True)
    shown: Mapped[str]  # the hash of the work that nbgrader's mark is for
    earlier: Mapped[dict[str, Any]] = mapped_column(JSON)  # a HandMark by hash, the latest last


def adopt(book: Gradebook, submitted: SubmittedNotebook, notebook: NotebookNode) -> None:
    """Take marks that have no history to be for the notebook that Formgrader shows."""
    outdated = older_releases.outdated_cells(notebook.metadata.get(RESULT, {}), submitted)
    grades = {grade.name: grade for grade in submitted.grades}
    new = [x for x in parts(notebook) if x.name in grades and not _history(book, grades[x.name].id)]
    for part in new:
        shown = UNKNOWN if outdated & {part.name, part.answer_name} else _hash(notebook, part)
        book.db.merge(History(grade_id=grades[part.name].id, shown=shown, earlier={}))
    book.db.commit()
    if new and outdated:
        follow(book, submitted, notebook)


def follow(book: Gradebook, submitted: SubmittedNotebook, notebook: NotebookNode) -> None:
    """Leave in Formgrader only the marks that were given for this notebook's answers."""
    grades = {grade.name: grade for grade in submitted.grades}
    commented = {comment.name for comment in submitted.comments if comment.manual_comment}
    for part in parts(notebook):
        grade, work = grades[part.name], _hash(notebook, part)
        history = _history(book, grade.id)
        if history is None:
            book.db.add(history := History(grade_id=grade.id, shown=UNKNOWN, earlier={}))
        if history.shown == work:
            continue
        earlier, mark = dict(history.earlier), HandMark(grade.manual_score, grade.extra_credit)
        if mark.is_given or part.answer_name in commented:
            earlier[history.shown] = mark
        grade.manual_score, grade.extra_credit = earlier.pop(work, HandMark())
        history.shown, history.earlier = work, earlier
    book.db.commit()


def earlier_marks(book: Gradebook, grade_id: str) -> list[HandMark]:
    """List what other versions of an answer got. One that had only a comment has an empty mark."""
    history = _history(book, grade_id)
    return [HandMark(*mark) for mark in history.earlier.values()] if history else []


def _history(book: Gradebook, grade_id: str) -> History | None:
    return book.db.get(History, grade_id)


def _hash(notebook: NotebookNode, part: Part) -> str:
    """Hash all that the student wrote on which a person may have based this mark."""
    added = added_cells(notebook)
    everything = [cell for cell in notebook.cells if role(cell).get("solution")] + added
    if not part.is_written:
        cells = [cell for cell in everything if cell.cell_type == "code"]
    elif part.graded.source == editions.BLANK_TEXT:  # the answer may be anywhere
        cells = everything
    else:
        cells = [part.graded, *(cell for cell in added if cell.cell_type != "code")]
    written = [[cell.source.strip(), cell.get("attachments", {})] for cell in cells]
    return hashlib.sha256(json.dumps(written, sort_keys=True).encode()).hexdigest()[:16]
