"""Compare our scores with the platform's, so that an import undoes nothing that a teacher did."""

import json
import math
import re
from collections import Counter
from itertools import chain

from idslab_files import write_files
from idslab_tools.batch.course import Course
from idslab_tools.batch.roster import Row, letters, tidy
from idslab_tools.marking.grades import Grade, max_score

CANVAS_NUMBER = re.compile(r" \(\d+\)$")  # it ends the heading of each assignment
OFFERED = ".offered.json"
Offers = dict[str, list[float]]  # a student's scores in upload.csv, by the date of the export used


def canvas_columns(course: Course, headings: list[str]) -> list[str]:
    """Find the headings that are named like the assignment, as Week 2 (4711) is like week2.

    Canvas keeps the number when an assignment is renamed, so a name in any earlier export counts.
    """
    wanted = letters(course.assignment)
    named = [x for x in _all_headings(course) if letters(CANVAS_NUMBER.sub("", x)) == wanted]
    renamed = [x for x in headings if tidy(x) not in named and _key(x) in map(_key, named)]
    return renamed or [x for x in headings if tidy(x) in named]


def _all_headings(course: Course) -> list[str]:
    """List the tidied headings of every export so far."""
    rows = course.roster.students.values()
    return list(dict.fromkeys(chain(*rows, map(tidy, course.roster.header))))


def _key(heading: str) -> str:
    """Return what Canvas knows a column by: its number, if it has one."""
    number = CANVAS_NUMBER.search(heading)
    return number[0] if number else tidy(heading)


def maximum(course: Course, student: str) -> float:
    """Return what the assignment is out of on the platform."""
    roster = course.roster
    if roster.platform == "Moodle":
        text = roster.students[student].get("maximum grade", "")
    else:
        columns = canvas_columns(course, roster.header)
        text = roster.points.get(tidy(columns[0]), "") if len(columns) == 1 else ""
    return _points(text) or max_score(course)


def scaled(course: Course, grade: Grade) -> float:
    """Give a score out of the platform's maximum, so that 3 of 6 doesn't become 3 of 100."""
    ours, theirs = max_score(course), maximum(course, grade.student)
    score = (grade.score or 0) * (theirs / ours if ours else 1)
    if course.roster.platform == "Moodle":  # it skips a grade that extra credit takes too high
        score = min(score, theirs or math.inf)
    return round(score, 2)


def _points(text: str) -> float | None:
    return float(text.replace(",", ".")) if re.fullmatch(r"\d+([.,]\d+)?", text) else None


def hold_back_changed(course: Course, grades: list[Grade]) -> None:
    """Put in doubt each student for whom the platform has a grade that didn't come from us."""
    roster, offers = course.roster, _read_offers(course)
    if not roster.platform or roster.is_on_a_scale:
        return
    columns = ["grade"] if roster.platform == "Moodle" else _canvas_grade_columns(course, offers)
    for grade in grades:
        row = roster.students[grade.student]
        ours = _recent(offers.get(grade.student, {}), roster.saved(grade.student))
        for column in _under_latest_names(row, columns):
            text = row.get(column, "")
            if text not in ("", "-") and _points(text) not in [*ours, scaled(course, grade)]:
                grade.doubts.append(
                    f"{roster.platform} has {text[:20]} under {column!r}, which may be a teacher's "
                    "change, so it stays. To replace it, clear it there and give a new --roster."
                )


def _under_latest_names(row: Row, columns: list[str]) -> list[str]:
    """Add each column's last name in a row, which may be from another export than the header."""
    latest = {_key(heading): heading for heading in row}
    return list(dict.fromkeys(columns + [latest.get(_key(x), x) for x in columns]))


def _canvas_grade_columns(course: Course, offers: dict[str, Offers]) -> list[str]:
    """Find our column by its name or, if an import was pointed at another, by our scores in it."""
    rows, headings = course.roster.students, _all_headings(course)
    # The last export may lack the column, as when it was of another grading period.
    if named := canvas_columns(course, course.roster.header) or canvas_columns(course, headings):
        return list(map(tidy, named))
    imported = Counter[str]()
    for student in offers.keys() & rows.keys():
        ours = list(chain.from_iterable(offers[student].values()))
        at_first = course.planned.students.get(student, {})
        new = {x: text for x, text in rows[student].items() if not at_first.get(x)}
        imported.update(x for x in new if CANVAS_NUMBER.search(x) and _points(new[x]) in ours)
    return [column for column, count in imported.most_common(1) if 3 * count >= len(offers)]


def _recent(offers: Offers, exported: float) -> list[float]:
    """List the scores of ours that an import since the export before this one may have left.

    Once another score has been offered, an older one doesn't count: a teacher may have put it back,
    to refuse late work.
    """
    before = max((float(date) for date in offers if float(date) < exported), default=0)
    older = {score for date in offers if float(date) < before for score in offers[date]}
    between = {score for date in offers if float(date) == before for score in offers[date]}
    since = [score for date in offers if float(date) > before for score in offers[date]]
    if len(between) > 1:
        between -= older
    return [*between, *since]


def _read_offers(course: Course) -> dict[str, Offers]:
    path = course.folder / OFFERED
    return json.loads(path.read_bytes()) if path.exists() else {}


def record_offers(course: Course, grades: list[Grade]) -> None:
    """Note the scores that go into upload.csv, so that we know them in a later export."""
    offers = _read_offers(course)
    for grade in grades:
        date = str(course.roster.saved(grade.student))
        mine = offers.setdefault(grade.student, {})
        mine[date] = sorted({*mine.get(date, []), scaled(course, grade)})
    write_files({course.folder / OFFERED: json.dumps(offers)})
