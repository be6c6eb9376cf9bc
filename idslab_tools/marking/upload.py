"""The file of grades that Canvas or Moodle imports."""

import html
import re

from idslab_files import csv_text
from idslab_tools.batch.course import Course
from idslab_tools.batch.roster import tidy
from idslab_tools.marking.exercise_marks import number
from idslab_tools.marking.grades import Grade
from idslab_tools.marking.on_platform import canvas_columns, maximum, record_offers, scaled

CANVAS_COLUMNS = [
    "Student",
    "LastName",
    "FirstName",
    "ID",
    "SIS User ID",
    "SIS Login ID",
    "Integration ID",
    "Root Account",
    "Section",
]


def upload(course: Course, grades: list[Grade]) -> tuple[str, list[str]]:
    """Note the scores that go out. Return the text of upload.csv, if any, and lines to print."""
    roster = course.roster
    if not (platform := roster.platform):
        return "", []
    if roster.is_on_a_scale:
        return "", [
            "Upload:    none. This Moodle assignment is graded on a scale, and discards numbers.",
            "           Set its grade's type to Point and give a fresh worksheet as --roster,",
            "           or choose each student's place on the scale from grades.csv.",
        ]
    # A blank would erase a grade or an excusal that the platform has, so those rows stay out.
    column = "section" if platform == "Canvas" else "identifier"
    final = [x for x in grades if x.is_final and column in roster.students[x.student]]
    record_offers(course, final)
    most = number(maximum(course, grades[0].student))
    table, where = _canvas(course, final, most) if platform == "Canvas" else _moodle(course, final)
    return csv_text(table), [
        f"Upload:    {course.folder / 'upload.csv'}",
        f"           Scores for {len(final)} of the students, out of {most}, for {where}.",
        f"           Before a second import, give a fresh export from {platform} as --roster.",
    ]


def _canvas(course: Course, grades: list[Grade], most: str) -> tuple[list[list[str]], str]:
    """Keep the columns that name a student, and one assignment's: no other grade can change."""
    roster = course.roster
    who = [name for name in CANVAS_COLUMNS if tidy(name) in map(tidy, roster.header)]
    same = canvas_columns(course, roster.header)
    column, kind = (same[0], "the") if len(same) == 1 else (course.assignment, "a new")
    rows = [[*who, column], ["    Points Possible", *[""] * (len(who) - 1), most]]
    for grade in grades:
        row = roster.students[grade.student]
        rows.append([*(row.get(tidy(name), "") for name in who), number(scaled(course, grade))])
    return rows, f"{kind} column {column!r} in Canvas"


def _moodle(course: Course, grades: list[Grade]) -> tuple[list[list[str]], str]:
    """Fill in the worksheet that the roster was. Moodle refuses one that lacks a column."""
    header, rows = course.roster.header, []
    for grade in grades:
        row = dict(course.roster.students[grade.student])
        row["grade"] = number(scaled(course, grade))
        row["feedback comments"] = _comment(row.get("feedback comments", ""), grade)
        rows.append([row.get(tidy(name), "") for name in header])
    return [header, *rows], "Moodle"


def _comment(comment: str, grade: Grade) -> str:
    """Write the marks in an empty comment, or in place of our own. A person's words all stay."""
    titles = [html.escape(x.title) for x in grade.exercises]
    marks = [f"{number(x.score)} of {x.points:g}" for x in grade.exercises]
    line = "Marks: " + "; ".join(map(": ".join, zip(titles, marks, strict=True)))
    one = rf"({'|'.join(map(re.escape, titles))}): (\?|[\d.]+) of \d+(\.\d+)?"
    return re.sub(rf"Marks: {one}(; {one})*|\A\Z", lambda _: line, comment, count=1)
