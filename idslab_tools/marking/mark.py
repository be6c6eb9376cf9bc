"""`idslab mark`: from a download of submissions to grades."""

import hashlib
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path
from threading import Event

from nbgrader.api import Gradebook

from idslab_files import write_files
from idslab_tools.batch import older_releases
from idslab_tools.batch.course import Course, keep_private, lock, open_course, record
from idslab_tools.marking import gradebook
from idslab_tools.marking.autograde import RESULT, autograde
from idslab_tools.marking.collect import collect
from idslab_tools.marking.grades import Grade, read_grades
from idslab_tools.marking.kernel import CRASHED
from idslab_tools.marking.on_platform import hold_back_changed
from idslab_tools.marking.receipts import read_receipts, stored_cells
from idslab_tools.marking.reports import reports, summary, write_keeping_edits
from idslab_tools.marking.trial import needs_whole_lesson
from idslab_tools.marking.upload import upload
from idslab_tools.marking.work import Cell
from idslab_tools.runner.lessons import read_notebook
from idslab_tools.runner.pool import kernel_threads, kernels_that_fit

Work = dict[tuple[str, str], list[Cell]]  # by student and lesson
FORMAT = 2  # of a marked notebook


def mark(
    folder: Path,
    submissions: Path | None = None,
    roster: Path | None = None,
    jobs: int | None = None,
    time_limit: float = 600,
    say: Callable[[str], None] = print,
) -> list[Grade]:
    """Collect the submissions, mark those that are new or changed, and write everyone's grade."""
    course = open_course(folder, roster)
    with lock(course.folder):
        keep_private(course.folder)
        with gradebook.open_gradebook(course) as book:
            gradebook.register(book, course)
            gradebook.adopt_hand_marks(book, course)
            lines = collect_all(course, submissions)
            write_files(record(course))
            todo = {
                x: cells
                for x, cells in handed_in(course).items()
                if not is_marked(book, course, *x) or _may_gain(course, *x, time_limit)
            }
            try:
                _mark_all(book, course, todo, jobs, time_limit, say)
            finally:
                for line in lines:
                    say(line)
            grades = grades_with_doubts(book, course)
            _flag_in_formgrader(book, course, grades)
        text, advice = upload(course, grades)
        files = reports(course, grades) | {course.folder / "upload.csv": text}
        kept = write_keeping_edits(course.folder, files)
    for line in kept + summary(course, grades) + advice:
        say(line)
    return grades


def grades_with_doubts(book: Gradebook, course: Course) -> list[Grade]:
    """Read everyone's grade, and compare it with what the platform has."""
    grades = read_grades(book, course)
    hold_back_changed(course, grades)
    return grades


def _flag_in_formgrader(book: Gradebook, course: Course, grades: list[Grade]) -> None:
    for grade in grades:
        for lesson, marks in grade.lessons.items():
            if isinstance(marks, list):
                names = {x.name for x in marks if x.score is None or x.notes}
                gradebook.flag(book, course, grade.student, lesson, names)


def collect_all(course: Course, submissions: Path | None = None) -> list[str]:
    """Collect what people have put in submitted/, under any name, and then a download."""
    stored = course.folder / "submitted"
    lines = collect(course, stored) if stored.exists() else []
    if submissions and submissions.resolve() != stored.resolve():
        lines += collect(course, submissions)
    return lines


def handed_in(course: Course) -> Work:
    """Read each notebook that counts."""
    return {
        (student, lesson): cells
        for student in course.roster.students
        for lesson, receipt in read_receipts(course, student).items()
        if not receipt.obstacle and (cells := stored_cells(course, student, lesson, receipt))
    }


def _key(course: Course, student: str, lesson: str) -> str:
    """Hash the source and the work. Marks outlast an upgrade, so the prefix stays as it is."""
    source = course.source_folder / f"{lesson}.ipynb"
    files = source.read_bytes() + course.notebook("submitted", student, lesson).read_bytes()
    return hashlib.sha256(b"0.2.0" + files).hexdigest()


def is_marked(book: Gradebook, course: Course, student: str, lesson: str) -> bool:
    """Say whether the gradebook's marks are those of the stored work."""
    path = course.notebook("autograded", student, lesson)
    if not (path.exists() and gradebook.find_notebook(book, course, student, lesson)):
        return False
    return read_notebook(path).metadata.get(RESULT, {}).get("key") == _key(course, student, lesson)


def _may_gain(course: Course, student: str, lesson: str, seconds: float) -> bool:
    """Say whether to retry a failed check, as after a crash or with more time."""
    marked = read_notebook(course.notebook("autograded", student, lesson))
    run, checks = marked.metadata[RESULT], [x.metadata.get(RESULT, {}) for x in marked.cells]
    failed = [x for x in checks if x.get("message")]
    if older_releases.ran_too_little(run):
        return bool(failed)
    crashed = any(x["unfinished"] == CRASHED for x in failed)
    was_stopped = any(x["unfinished"] or x["stopped"] for x in failed)
    return crashed or was_stopped and seconds > run["seconds"]


def _mark_all(
    book: Gradebook,
    course: Course,
    todo: Work,
    jobs: int | None,
    seconds: float,
    say: Callable[[str], None],
) -> None:
    """Run several kernels at once. Only this thread writes to the gradebook."""
    if todo:  # if we are stopped, no score for work that has been replaced may be left to import
        for line in write_keeping_edits(course.folder, {course.folder / "upload.csv": ""}):
            say(line)
    stop = Event()
    lessons = dict.fromkeys(lesson for _, lesson in todo)
    whole = {lesson: needs_whole_lesson(course, lesson, seconds, stop) for lesson in lessons}

    pool = kernel_threads(jobs or kernels_that_fit())
    try:
        futures = {}
        for (student, lesson), cells in todo.items():
            work = (course, student, lesson, cells, whole[lesson])
            futures[pool.submit(autograde, *work, seconds, stop)] = student, lesson
        for count, future in enumerate(as_completed(futures), 1):
            (student, lesson), marked = futures.pop(future), future.result()
            key = _key(course, student, lesson)
            marked.metadata[RESULT] = {"format": FORMAT, "key": key, "seconds": seconds}
            gradebook.enter(book, course, student, lesson, marked)
            name = f" ({x})" if (x := course.roster.name(student)) else ""
            say(f"[{count}/{len(todo)}] {student!r}{name} {lesson}")
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
