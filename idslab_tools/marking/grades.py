"""A student's grade, which is final only when nothing about it is in doubt."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from nbgrader.api import Gradebook

from idslab_tools.batch.course import Course
from idslab_tools.marking.doubts import Submission
from idslab_tools.marking.exercise_marks import Exercise, read_exercises, share
from idslab_tools.marking.gradebook import find_notebook
from idslab_tools.marking.receipts import (
    Receipt,
    how_to_choose,
    other_files,
    read_receipts,
    stored_cells,
)
from idslab_tools.marking.work import Cell, handout_owner, role
from idslab_tools.runner import editions
from idslab_tools.runner.lessons import read_notebook

NOT_HANDED_IN = "not handed in"


@dataclass
class Grade:
    """What one student got. A lesson has its exercises, or a status that says why it has none."""

    student: str
    lessons: dict[str, list[Exercise] | str]
    receipts: dict[str, Receipt]
    late: bool = False
    doubts: list[str] = field(default_factory=list)  # beside those about single exercises

    @property
    def exercises(self) -> list[Exercise]:
        return [x for marks in self.lessons.values() if isinstance(marks, list) for x in marks]

    @property
    def notes(self) -> list[str]:
        """List all that is in doubt, each with how to settle it."""
        notes = self.doubts + [f"{x.title}: {note}." for x in self.exercises for note in x.notes]
        return list(dict.fromkeys(notes))

    @property
    def obstacle(self) -> str:
        """Say why there is no score, if there is none."""
        if all(x == NOT_HANDED_IN for x in self.lessons.values()):
            return NOT_HANDED_IN
        found = [x for x in self.lessons.values() if isinstance(x, str) and x != NOT_HANDED_IN]
        found += [x.unfinished for x in self.exercises if x.score is None]
        return next(filter(None, found), "")

    @property
    def score(self) -> float | None:
        return None if self.obstacle else sum(x.score or 0 for x in self.exercises)

    @property
    def is_waiting(self) -> bool:
        return any(x.score is None for x in self.exercises)

    @property
    def is_final(self) -> bool:
        return not (self.obstacle or self.is_waiting or self.notes)

    @property
    def status(self) -> str:
        states = {
            "partly handed in": NOT_HANDED_IN in self.lessons.values(),
            "written answers to mark": self.is_waiting,
            "held back": bool(self.notes),
        }
        status = self.obstacle or "; ".join(x for x in states if states[x]) or "marked"
        return f"{status}; late" if self.late else status


def max_score(course: Course) -> float:
    cells = [role(cell) for source in course.sources.values() for cell in source.cells]
    return sum(float(x.get("points", 0)) for x in cells if x.get("grade") or x.get("task"))


def read_grades(book: Gradebook, course: Course) -> list[Grade]:
    """Gather everyone's marks, once their work has been marked."""
    grades = [_read_grade(book, course, student) for student in course.roster.students]
    copies = defaultdict[tuple[str, ...], list[Exercise]](list)
    for grade in grades:
        group = course.roster.group(grade.student)
        for lesson, marks in grade.lessons.items():
            if group and isinstance(marks, list):
                for exercise in marks:
                    copies[group, grade.receipts[lesson].digest, exercise.name].append(exercise)
    for of_one_exercise in copies.values():
        share(of_one_exercise)
    return grades


def _read_grade(book: Gradebook, course: Course, student: str) -> Grade:
    grade = Grade(student, {}, read_receipts(course, student))
    grade.late = _is_late_on_moodle(course, student) or any(x.late for x in grade.receipts.values())
    files = other_files(course, student)
    for lesson, receipt in grade.receipts.items():
        cells = stored_cells(course, student, lesson, receipt)
        if doubt := receipt.reason or receipt.note or _anothers(course, student, receipt, cells):
            grade.doubts += [doubt, how_to_choose(course, student, lesson)]
        if receipt.obstacle or not cells:
            grade.lessons[lesson] = receipt.obstacle or NOT_HANDED_IN
            continue
        marked = read_notebook(course.notebook("autograded", student, lesson))
        work = Submission(course.sources[lesson], cells, marked, files)
        submitted = find_notebook(book, course, student, lesson)
        grade.lessons[lesson] = read_exercises(book, submitted, work)
    return grade


def _is_late_on_moodle(course: Course, student: str) -> bool:
    status = course.roster.students[student].get("status", "")
    return course.roster.platform == "Moodle" and bool(re.search(r"\blate\b", status))


def _anothers(course: Course, student: str, receipt: Receipt, cells: list[Cell] | None) -> str:
    """Say so if a notebook began as the handout of someone outside the student's group."""
    roster = course.roster
    owner = (handout_owner(cells or []) or "").removeprefix(editions.OWNER).strip()
    group = [x for x in roster.students if roster.group(x) == roster.group(student) != ""]
    if not owner or owner in map(repr, [student, *group]) or receipt.is_chosen:
        return ""
    return f"{receipt.name} began as another's handout, {owner[:80]}."
