"""Mark the instructor's own solutions. If they lose a mark, so would every student."""

from contextlib import suppress
from dataclasses import replace
from threading import Event

from nbformat import NotebookNode

from idslab.errors import IdslabError
from idslab_tools.batch.course import Course
from idslab_tools.batch.shipped_files import Files, folder_with
from idslab_tools.marking.autograde import RESULT, autograde
from idslab_tools.marking.work import Cell, role
from idslab_tools.runner import editions


def check_full_marks(
    course: Course, student: str, lesson: str, files: Files, seconds: float
) -> None:
    """Stop unless the solutions earn every point, with only a handout's files at hand."""
    with folder_with(files, course.source_folder.relative_to(course.folder)) as folder:
        marked = _mark_solutions(replace(course, folder=folder), student, lesson, seconds, Event())
    if faults := _failures(marked) + _partial_credit(marked):
        raise IdslabError(
            f"The solutions of {lesson} don't earn full marks, so no handout was written. Mend "
            "them, or list any file that they read under `files` in the plan. "
            f"The first fault is in {faults[0]}"
        )


def needs_whole_lesson(course: Course, lesson: str, seconds: float, stop: Event) -> bool:
    """Say whether the checks pass only after the lesson's own cells. Stop if they never do."""
    student = next(iter(course.roster.students))
    marked = _mark_solutions(course, student, lesson, seconds, stop)
    if faults := _failures(marked):
        raise IdslabError(
            f"The solutions of {lesson} fail their own checks here, so nobody was marked. Mend "
            f"this, or raise --time-limit. The first fault is in {faults[0]}"
        )
    return marked.metadata[RESULT].whole


def _mark_solutions(
    course: Course, student: str, lesson: str, seconds: float, stop: Event
) -> NotebookNode:
    cells = [
        Cell(x.cell_type, editions.without_hidden_tests(x.source), name=role(x).get("grade_id", ""))
        for x in course.sources[lesson].cells
    ]
    marked = autograde(course, student, lesson, cells, False, seconds, stop)
    if _failures(marked):
        return autograde(course, student, lesson, cells, True, seconds, stop)
    return marked


def _failures(marked: NotebookNode) -> list[str]:
    return [
        f"{role(cell)['grade_id']}: {result['error'] or result['unfinished']}"
        for cell in marked.cells
        if (result := cell.metadata.get(RESULT))
    ]


def _partial_credit(marked: NotebookNode) -> list[str]:
    """For nbgrader, a number that ends a check is its score."""
    faults = []
    for cell in marked.cells:
        for output in cell.get("outputs", []):
            with suppress(KeyError, ValueError):  # it is no number
                score, points = float(output["data"]["text/plain"]), role(cell)["points"]
                if score >= 0 and score != points:
                    faults.append(f"{role(cell)['grade_id']}: it gives {score:g} of {points}.")
    return faults
