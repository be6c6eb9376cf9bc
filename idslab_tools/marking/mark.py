"""`idslab mark`: from a download of submissions to grades."""

import hashlib
from collections import Counter
from collections.abc import Callable
from concurrent.futures import as_completed
from pathlib import Path
from threading import Event

from nbgrader.api import Gradebook

from idslab_files import write_files
from idslab_tools.batch.course import Course, keep_private, lock, open_course, record
from idslab_tools.marking import gradebook
from idslab_tools.marking.autograde import RESULT, autograde
from idslab_tools.marking.collect import collect, read_receipts, stored_cells
from idslab_tools.marking.grades import Grade, read_grade, reports, write_keeping_edits
from idslab_tools.marking.kernel import CRASHED
from idslab_tools.marking.trial import needs_whole_lesson
from idslab_tools.marking.upload import upload
from idslab_tools.marking.work import Cell
from idslab_tools.runner.lessons import read_notebook
from idslab_tools.runner.pool import kernel_threads, kernels_that_fit

Work = dict[tuple[str, str], list[Cell]]  # by student and lesson
FORMAT = 2  # of a marked notebook. Release 0.2.0's, which has none, ran too little of the work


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
            notes = collect_all(course, submissions)
            write_files(record(course))
            todo = {
                x: cells
                for x, cells in handed_in(course).items()
                if not is_marked(book, course, *x) or _may_gain(course, *x, time_limit)
            }
            try:
                _mark_all(book, course, todo, jobs, time_limit, say)
            finally:
                for note in notes:
                    say(note)
            grades = [read_grade(book, course, student) for student in course.roster.students]
        text, advice = upload(course, grades)
        files = reports(course, grades) | {course.folder / "upload.csv": text}
        lines = write_keeping_edits(course.folder, files)
    counts = Counter(grade.status for grade in grades).most_common()
    lines.append(", ".join(f"{status}: {count}" for status, count in counts).capitalize())
    lines.append(f"The grades are in {course.folder / 'grades.csv'}, and the feedback beside it.")
    if looks := sum(bool(grade.notes) for grade in grades):
        lines.append(f"Students who need a look, in its column of notes: {looks}.")
    for line in filter(None, [*lines, advice]):
        say(line)
    return grades


def collect_all(course: Course, submissions: Path | None = None) -> list[str]:
    """Collect what people have put in submitted/, under any name, and then a download."""
    stored = course.folder / "submitted"
    places = [stored] * stored.exists()
    if submissions and submissions.resolve() != stored.resolve():
        places.append(submissions)
    return [note for place in places for note in collect(course, place)]


def handed_in(course: Course) -> Work:
    """Read each notebook that counts."""
    return {
        (student, lesson): cells
        for student in course.roster.students
        for lesson, receipt in read_receipts(course, student).items()
        if not receipt.obstacle and (cells := stored_cells(course, student, lesson))
    }


def _key(course: Course, student: str, lesson: str) -> str:
    """Hash the source and the work. Marks outlast an upgrade, so the prefix stays as it is."""
    source = course.folder / "source" / course.assignment / f"{lesson}.ipynb"
    files = source.read_bytes() + course.notebook("submitted", student, lesson).read_bytes()
    return hashlib.sha256(b"0.2.0" + files).hexdigest()


def is_marked(book: Gradebook, course: Course, student: str, lesson: str) -> bool:
    """Say whether the gradebook's marks are those of the stored work."""
    path = course.notebook("autograded", student, lesson)
    if not (path.exists() and gradebook.is_entered(book, course, student, lesson)):
        return False
    return read_notebook(path).metadata.get(RESULT, {}).get("key") == _key(course, student, lesson)


def _may_gain(course: Course, student: str, lesson: str, seconds: float) -> bool:
    """Say whether to retry a failed check: after a crash, with more time, or if 0.2.0 ran it."""
    marked = read_notebook(course.notebook("autograded", student, lesson))
    run, checks = marked.metadata[RESULT], [x.metadata.get(RESULT, {}) for x in marked.cells]
    return any(
        x["unfinished"] == CRASHED
        or "format" not in run
        or (x["unfinished"] or x["stopped"])
        and seconds > run["seconds"]
        for x in checks
        if x.get("message")
    )


def _mark_all(
    book: Gradebook,
    course: Course,
    todo: Work,
    jobs: int | None,
    seconds: float,
    say: Callable[[str], None],
) -> None:
    """Run several kernels at once. Only this thread writes to the gradebook."""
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
