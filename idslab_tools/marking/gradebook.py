"""Have nbgrader score the marked notebooks, in the gradebook that Formgrader shows."""

import re
from itertools import product

import nbformat
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from nbformat import NotebookNode
from nbgrader.api import Base, Gradebook, MissingEntry, SubmittedNotebook
from nbgrader.dbutil import ALEMBIC_DIR
from nbgrader.preprocessors import ComputeChecksums, SaveAutoGrades, SaveCells
from sqlalchemy import NullPool, create_engine

from idslab.errors import IdslabError
from idslab_files import write_files
from idslab_tools.batch.course import Course
from idslab_tools.batch.plan import safe_name
from idslab_tools.batch.roster import Roster
from idslab_tools.marking import hand_marks
from idslab_tools.marking.autograde import RESULT
from idslab_tools.marking.rebuild import blank_copy, parts
from idslab_tools.marking.receipts import other_files
from idslab_tools.marking.work import role
from idslab_tools.runner import editions
from idslab_tools.runner.lessons import read_notebook


def _url(course: Course) -> str:
    return f"sqlite:///{course.folder / 'gradebook.db'}"


def open_gradebook(course: Course) -> Gradebook:
    """Open the gradebook. We make a new one ourselves: nbgrader would look for alembic on PATH."""
    with create_engine(_url(course), poolclass=NullPool).begin() as database:
        migrations = MigrationContext.configure(database)
        if migrations.get_current_revision() is None:
            Base.metadata.create_all(database)
            migrations.stamp(ScriptDirectory(ALEMBIC_DIR), "head")
        hand_marks.Tables.metadata.create_all(database)
    return Gradebook(_url(course), "idslab")


def _resources(course: Course, lesson: str, student: str = ".") -> dict[str, dict[str, str]]:
    names = {"assignment": course.assignment, "notebook": lesson, "student": student}
    return {"nbgrader": names | {"db_url": _url(course)}}


def _blank(course: Course, lesson: str) -> NotebookNode:
    """Give each cell its checksum when blank, by which nbgrader knows an unanswered question."""
    return ComputeChecksums().preprocess(blank_copy(course.sources[lesson]), {})[0]


def register(book: Gradebook, course: Course) -> None:
    """Enter the assignment and its students."""
    for lesson, source in course.sources.items():
        editions.check_exercise_names([x.graded for x in parts(source)], f"{lesson}.ipynb")
    assignment = book.update_or_create_assignment(course.assignment)
    entered = {x.name: {cell.name for cell in x.source_cells} for x in assignment.notebooks}
    wanted = {
        lesson: {role(cell)["grade_id"] for cell in source.cells if "grade_id" in role(cell)}
        for lesson, source in course.sources.items()
    }
    if entered and entered != wanted:
        raise IdslabError(
            f"The gradebook of {course.assignment} has the marks of other exercises, which would "
            "be lost. Keep a copy of the folder for those, and delete gradebook.db from this one."
        )
    for lesson in course.sources:
        SaveCells().preprocess(_blank(course, lesson), _resources(course, lesson))
    for student in course.roster.students:
        if course.roster.name(student):
            last, first = _shown_name(course.roster, student)
            book.update_or_create_student(safe_name(student), last_name=last, first_name=first)
    book.db.expire_all()  # the preprocessors write through connections of their own


def _shown_name(roster: Roster, student: str) -> tuple[str, str]:
    """Split a name for Formgrader, which shows "last, first", and may take a tag in it for HTML."""
    label = roster.label(student)
    if group := roster.group(student):
        label += f", in {group}"
    last, _, first = re.sub("[<>]", "", label).partition(", ")
    return last, first


def find_notebook(
    book: Gradebook, course: Course, student: str, lesson: str
) -> SubmittedNotebook | None:
    """Return nbgrader's record of a student's work on a lesson, if it has one."""
    try:
        return book.find_submission_notebook(lesson, course.assignment, safe_name(student))
    except MissingEntry:
        return None


def adopt_hand_marks(book: Gradebook, course: Course) -> None:
    """Tie an earlier release's marks to the work that they were given for, before more comes."""
    for student, lesson in product(course.roster.students, course.sources):
        path = course.notebook("autograded", student, lesson)
        if path.exists() and (submitted := find_notebook(book, course, student, lesson)):
            hand_marks.adopt(book, submitted, _work(course, student, lesson, read_notebook(path)))


def _work(course: Course, student: str, lesson: str, marked: NotebookNode) -> hand_marks.Work:
    return hand_marks.Work(course.sources[lesson], marked, other_files(course, student))


def enter(book: Gradebook, course: Course, student: str, lesson: str, marked: NotebookNode) -> None:
    """Score a notebook, and store it for Formgrader."""
    name, path = safe_name(student), course.notebook("autograded", student, lesson)
    if path.exists() and find_notebook(book, course, student, lesson):
        _keep_passed_checks(read_notebook(path), marked)
    path.unlink(missing_ok=True)  # until the end, so that an interruption marks it again
    book.update_or_create_student(name)
    with book.db.no_autoflush:  # or SQLAlchemy warns about the order of nbgrader's steps
        book.update_or_create_submission(course.assignment, name)
    blanks = {role(cell).get("grade_id"): role(cell) for cell in _blank(course, lesson).cells}
    for cell in marked.cells:
        if role(cell):
            cell.metadata.nbgrader = blanks[role(cell).get("grade_id")]
    SaveAutoGrades().preprocess(marked, _resources(course, lesson, name))
    book.db.expire_all()
    submitted = book.find_submission_notebook(lesson, course.assignment, name)
    for grade in submitted.grades:
        if grade.name in _unfinished(marked):
            grade.auto_score, grade.needs_manual_grade = None, True
    book.db.commit()
    hand_marks.follow(book, submitted, _work(course, student, lesson, marked))
    write_files({path: nbformat.writes(marked) + "\n"})


def _keep_passed_checks(earlier: NotebookNode, marked: NotebookNode) -> None:
    """When the same work is run again, it can only gain."""
    if earlier.metadata.get(RESULT, {}).get("key") != marked.metadata[RESULT]["key"]:
        return
    checks = {part.name: part.graded for part in parts(earlier) if RESULT in part.graded.metadata}
    passed = {name: x for name, x in checks.items() if not x.metadata[RESULT].get("message")}
    for part in parts(marked):
        if part.name in passed:
            part.graded.outputs, part.graded.metadata[RESULT] = passed[part.name].outputs, {}


def _unfinished(marked: NotebookNode) -> list[str]:
    cells = [cell for cell in marked.cells if cell.metadata.get(RESULT, {}).get("unfinished")]
    return [role(cell)["grade_id"] for cell in cells]


def flag(book: Gradebook, course: Course, student: str, lesson: str, names: set[str]) -> None:
    """Have Formgrader point to these exercises, and no others, as needing a mark."""
    submitted = book.find_submission_notebook(lesson, course.assignment, safe_name(student))
    for grade in submitted.grades:
        grade.needs_manual_grade = grade.name in names
    book.db.commit()
