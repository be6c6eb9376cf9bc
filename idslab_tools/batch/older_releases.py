"""What earlier releases kept differently in a course folder, read as today's code needs it."""

import csv
import os
from pathlib import Path
from typing import Any

from idslab_tools.batch.plan import safe_name
from idslab_tools.batch.roster import Roster


def lessons_and_roster(folder: Path) -> tuple[list[str], Roster]:
    """Release 0.1.0 kept no course.json. Its summary has the lessons and the ids, but no names."""
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    students: dict[str, dict[str, str]] = {}
    for row in rows:
        name = row["folder"].split("/")[1]  # a spreadsheet may have changed the id, but not this
        spellings = (row["student"], row["student"][1:], name)
        student, *_ = [x for x in spellings if safe_name(x) == name]
        students[student] = {"id": student}
    lessons = list(dict.fromkeys(row["lesson"] for row in rows))
    return lessons, Roster(["id"], "id", students, {})


def move_formgrader_pages(folder: Path, target: str) -> None:
    """Until release 0.2.0, Formgrader wrote its pages, which show hidden tests, in feedback/."""
    for path in sorted(folder.glob("feedback/*/*/*.html")):
        os.renames(path, folder / target / path.relative_to(folder / "feedback"))


def receipt_fields(notebook: Path) -> dict[str, Any]:
    """Release 0.2.0 kept no receipts, but only Canvas's number and lateness beside a notebook."""
    note = notebook.with_name(f".{notebook.stem}.canvas")
    if not note.exists():
        return {}
    text = note.read_text()
    return {"number": int(text.split()[0]), "late": "LATE" in text}


def ran_too_little(run: dict[str, Any]) -> bool:
    """Release 0.2.0, whose marked notebooks have no format, left some of a student's cells out."""
    return "format" not in run


def outdated_cells(run: dict[str, Any], submitted: Any) -> set[str]:
    """Release 0.3.0 left marks for an earlier version in force, and described them in its `run`.

    Name the cells of nbgrader's submitted notebook that still have such a mark or comment.
    """
    comments = {x.name: x.manual_comment or None for x in submitted.comments}
    marks = {x.name: (x.manual_score, x.extra_credit) for x in submitted.grades}
    described = {x: repr((*marks.get(x, ()), comments.get(x))) for x in marks | comments}
    return {name for name, text in run.get("outdated", {}).items() if described.get(name) == text}
