"""Tell from a file's path in a download whose it is, and never guess."""

import re

from idslab_tools.batch.course import Course
from idslab_tools.batch.plan import safe_name
from idslab_tools.batch.roster import Roster, letters, tidy
from idslab_tools.marking.work import Cell, handout_owner
from idslab_tools.runner import editions

CANVAS = re.compile(
    r"(?!anon_).*?_(?P<late>LATE_)?(?P<id>\d+)_"
    r"((?P<upload>\d+)_(?P<name>.*?)(-(?P<copy>\d+))?\.\w+|(text|link)\.html)"
)
MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_.*")


class Unplaced(Exception):
    """A file can't be placed. The message says why."""


def owners(course: Course, parts: tuple[str, ...], cells: list[Cell]) -> tuple[list[str], int]:
    """Return a file's student or group, and which part of its path says so.

    That is the outermost that tells, for a student chooses only the inner ones.
    """
    for at, part in enumerate(parts):
        if named := _named_by(course, part):
            return [named], at
        if moodle := MOODLE.fullmatch(part):
            return _from_moodle(course.roster, moodle["name"], moodle["id"]), at
        if canvas := CANVAS.fullmatch(part):
            return _from_canvas(course.roster, canvas["id"], cells), at
    raise Unplaced("nothing in its path names a student. Put it in a folder named by their id")


def _only(students: list[str], otherwise: str) -> list[str]:
    if len(students) != 1:
        raise Unplaced(otherwise)
    return students


def _from_moodle(roster: Roster, name: str, number: str) -> list[str]:
    """A group's folder has the group's number, and numbers change, so the name must agree too."""
    members = [x for x in roster.students if letters(roster.group(x)) == letters(name) != ""]
    if len({roster.group(x) for x in members}) == 1:
        return members
    numbers = {x: tidy(row.get("identifier", x)) for x, row in roster.students.items()}
    if any(x.startswith("participant ") for x in numbers.values()):
        matches = [x for x in numbers if numbers[x] == f"participant {number}"]
        if not tidy(name).endswith("participant"):  # which is all that anonymous marking shows
            parts = {x: list(map(letters, roster.name(x).split())) for x in matches}
            matches = [x for x in parts if parts[x] and all(y in letters(name) for y in parts[x])]
    else:
        matches = [x for x in numbers if tidy(roster.name(x)) == tidy(name)]
    advice = "Give this assignment's grading worksheet as --roster"
    return _only(
        matches, f"the roster has no group {name!r}, nor such a participant {number}. {advice}"
    )


def _from_canvas(roster: Roster, number: str, cells: list[Cell]) -> list[str]:
    if roster.platform == "Canvas":
        matches = [
            x for x, row in roster.students.items() if "section" in row and row["id"] == number
        ]
        return _only(matches, f"nobody on the roster has the Canvas ID {number}")
    # Another kind of id may equal a classmate's Canvas ID, so the notebook must not contradict it.
    agrees = handout_owner(cells) in (None, editions.OWNER + repr(number))
    matches = [number] if number in roster.students and agrees else []
    advice = "Give Canvas's export of the gradebook as --roster"
    return _only(matches, f"the roster doesn't say who has the Canvas ID {number}. {advice}")


def _named_by(course: Course, part: str) -> str | None:
    """Find the student in a name such as 007, 007.zip or 007_01_dataset_cleaning.ipynb."""
    rest = re.sub(r"\.(ipynb|zip)$", "", tidy(part))
    for lesson in course.sources:
        rest = rest.replace(tidy(lesson), "")
    names = {tidy(part), rest.strip("_-. ")}
    return next((x for x in course.roster.students if names & {tidy(x), tidy(safe_name(x))}), None)
