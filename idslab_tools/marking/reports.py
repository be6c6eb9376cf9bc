"""Report the grades: grades.csv, each student's feedback, and the summary in the terminal."""

import filecmp
import hashlib
import shutil
from collections import Counter
from pathlib import Path

from jinja2 import Template

from idslab_files import EXCEL_MARK, csv_text, would_lose_work, write_files
from idslab_tools.batch.course import Course
from idslab_tools.batch.plan import safe_name
from idslab_tools.marking.exercise_marks import number
from idslab_tools.marking.grades import Grade, max_score


def reports(course: Course, grades: list[Grade]) -> dict[Path, str]:
    """Return the text of grades.csv, and of each student's feedback."""
    most, name = number(max_score(course)), course.roster.label
    rows = [["id", "name", "score", "max_score", "status", "notes"]]
    rows += [
        [x.student, name(x.student), number(x.score), most, x.status, " ".join(x.notes)]
        for x in grades
    ]
    files = {course.folder / "grades.csv": EXCEL_MARK + csv_text(rows)}
    page = Path(__file__).with_name("feedback.html.jinja").read_text(encoding="utf-8")
    template = Template(page, autoescape=True)
    for grade in grades:
        path = course.folder / "feedback" / f"{safe_name(grade.student)}.html"
        files[path] = template.render(course=course, grade=grade, most=most, number=number)
    return files


def summary(course: Course, grades: list[Grade]) -> list[str]:
    """Count the students by status, one status a line, and say where to look next."""
    final = sum(grade.is_final for grade in grades)
    lines = ["", f"{course.assignment}: {final} of {len(grades)} students have a final score."]
    counts = Counter(grade.status for grade in grades).most_common()
    lines += [f"{count:6}  {status}" for status, count in counts]
    lines += ["", f"Grades:    {course.folder / 'grades.csv'}"]
    if with_notes := sum(bool(grade.notes) for grade in grades):
        lines.append(f"           Its notes say what to do for {with_notes} of the students.")
    lines.append(f"Feedback:  {course.folder / 'feedback'}")
    return lines


def write_keeping_edits(folder: Path, files: dict[Path, str]) -> list[str]:
    """Write files, or remove those with no text. Copy aside any that someone has changed.

    A hidden twin of each shows what we last wrote. Return a line for each copy.
    """
    twins = {path: folder / f".{path.relative_to(folder)}" for path in files}

    def is_ours(path: Path) -> bool:
        if path.read_bytes() == files[path].encode():
            return True
        if twins[path].exists():
            return filecmp.cmp(path, twins[path], shallow=False)
        # Without a twin, a table may be anyone's, but a page in feedback/ is most likely ours.
        return path.parent != folder

    lines = [_copy_aside(path) for path in files if would_lose_work(path, is_ours)]
    ordinary = [x for x in files if x.is_file() or not x.exists()]  # a device gets no twin
    files = files | {twins[x]: files[x] for x in ordinary}
    write_files({x: files[x] for x in files if files[x]}, [x for x in files if not files[x]])
    return lines


def _copy_aside(path: Path) -> str:
    copy = path.with_stem(f"{path.stem}-{hashlib.sha256(path.read_bytes()).hexdigest()[:8]}")
    shutil.copy(path, copy)
    return f"{path.name} was not as this command left it, so it is kept as {copy.name}."
