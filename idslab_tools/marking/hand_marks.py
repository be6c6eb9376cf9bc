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
from idslab_tools.marking.own_words import OwnWords
from idslab_tools.marking.rebuild import Part, added_cells, parts
from idslab_tools.marking.work import role

UNKNOWN = "unknown"  # in place of the hash of work that we never saw


class HandMark(NamedTuple):
    """What was typed in Formgrader's two boxes."""

    score: float | None = None
    extra_credit: float | None = None

    @property
    def is_given(self) -> bool:
        return self != (None, None)


class Work(NamedTuple):
    """What a person may look at to give a mark."""

    source: NotebookNode
    marked: NotebookNode  # as Formgrader shows it
    other_files: list[str]  # their digests


class Tables(DeclarativeBase):
    """Ours, beside nbgrader's."""


class History(Tables):
    """The versions of one student's answer."""

    __tablename__ = "idslab_hand_marks"
    grade_id: Mapped[str] = mapped_column(primary_key=True)
    shown: Mapped[str]  # the hash of the work that nbgrader's mark is for
    earlier: Mapped[dict[str, Any]] = mapped_column(JSON)  # a HandMark by hash, the latest last


def adopt(book: Gradebook, submitted: SubmittedNotebook, work: Work) -> None:
    """Take marks that have no history to be for the notebook that Formgrader shows."""
    notebook = work.marked
    outdated = older_releases.outdated_cells(notebook.metadata.get(RESULT, {}), submitted)
    grades = {grade.name: grade for grade in submitted.grades}
    new = [x for x in parts(notebook) if x.name in grades and not _history(book, grades[x.name].id)]
    for part in new:
        shown = UNKNOWN if outdated & {part.name, part.answer_name} else _hash(work, part)
        book.db.merge(History(grade_id=grades[part.name].id, shown=shown, earlier={}))
    book.db.commit()
    if new and outdated:
        follow(book, submitted, work)


def follow(book: Gradebook, submitted: SubmittedNotebook, work: Work) -> None:
    """Leave in Formgrader only the marks that were given for this work."""
    grades = {grade.name: grade for grade in submitted.grades}
    commented = {comment.name for comment in submitted.comments if comment.manual_comment}
    for part in parts(work.marked):
        grade, shown = grades[part.name], _hash(work, part)
        history = _history(book, grade.id)
        if history is None:
            book.db.add(history := History(grade_id=grade.id, shown=UNKNOWN, earlier={}))
        if history.shown == shown:
            continue
        earlier, mark = dict(history.earlier), HandMark(grade.manual_score, grade.extra_credit)
        if mark.is_given or part.answer_name in commented:
            earlier[history.shown] = mark
        grade.manual_score, grade.extra_credit = earlier.pop(shown, HandMark())
        history.shown, history.earlier = shown, earlier
    book.db.commit()


def earlier_marks(book: Gradebook, grade_id: str) -> list[HandMark]:
    """List what other versions of an answer got. One that had only a comment has an empty mark."""
    history = _history(book, grade_id)
    return [HandMark(*mark) for mark in history.earlier.values()] if history else []


def _history(book: Gradebook, grade_id: str) -> History | None:
    return book.db.get(History, grade_id)


def _hash(work: Work, part: Part) -> str:
    """Hash all that the student handed in on which a person may have based this mark."""
    answers = [cell for cell in work.marked.cells if role(cell).get("solution")]
    code = [cell for cell in answers if cell.cell_type == "code"]
    remarks = []
    if part.is_blank:  # the answer may be anywhere
        cells = answers
    elif part.is_written:  # it may point to a comment, but mended code leaves its mark alone
        cells, own_words = [part.graded], OwnWords(work.source)
        remarks = [text for cell in code for text in own_words.in_code(cell.source)]
    else:
        cells = code
    cells = cells + added_cells(work.marked)
    written = [[cell.source.strip(), cell.get("attachments", {})] for cell in cells]
    text = json.dumps([*written, *remarks, *work.other_files], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
