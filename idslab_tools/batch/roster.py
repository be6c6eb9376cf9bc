"""Read a class list from a CSV file as a spreadsheet or a learning platform saves it."""

import csv
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import idslab_files
from idslab.errors import IdslabError, unknown
from idslab_files import File, Rows, first_lines, fold, split_rows

Row = dict[str, str]  # a line's cells, under their tidied headings
ID_COLUMNS = ("SIS User ID", "SIS Login ID", "Email address", "ID number", "Username")
SAVED = "(Saved)"  # in a row from --roster: its file's date. No tidied heading has a capital
_FULL_NAME = ("fullname", "name", "studentname", "student")  # folded
_FIRST_NAME = ("firstname", "givenname")
_LAST_NAME = ("lastname", "surname", "familyname")


@dataclass(frozen=True)
class Roster:
    """A class list, with all that its platform needs to take grades back."""

    header: list[str]
    id_column: str  # tidied
    students: dict[str, Row]  # by id, in the file's order
    points: Row  # Canvas's "Points Possible" row

    @property
    def platform(self) -> str | None:
        return _platform(set(map(tidy, self.header)))

    @property
    def is_on_a_scale(self) -> bool:
        """Say whether Moodle grades this assignment in words, and not in points."""
        return self.platform == "Moodle" and "scale" in map(tidy, self.header)

    def name(self, student: str) -> str:
        """Return a student's name, or nothing if the list has none."""
        row = {fold(heading): x for heading, x in self.students[student].items() if x}
        full, first, last = (
            next((row[heading] for heading in headings if heading in row), "")
            for headings in (_FULL_NAME, _FIRST_NAME, _LAST_NAME)
        )
        return f"{first} {last}" if first and last else f"{first or full} {last}".strip()

    def label(self, student: str) -> str:
        """Return a student's name and, if a classmate has it too, what tells them apart."""
        name, row = self.name(student), self.students[student]
        if not name or self._name_counts[tidy(name)] == 1:
            return name
        details = [row.get(tidy(column)) for column in ID_COLUMNS]
        return f"{name} ({next(filter(None, details), student)})"

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(tidy(self.name(student)) for student in self.students)

    def group(self, student: str) -> str:
        """Return the group with which a student hands in on Moodle, if there is one."""
        return self.students[student].get("group", "") if self.platform == "Moodle" else ""

    @property
    def is_numbered(self) -> bool:
        """Say whether the ids are Moodle's participant numbers, which hold for one assignment."""
        return all(re.fullmatch(r"Participant \d+", student) for student in self.students)

    def identities(self) -> list[dict[str, str]]:
        """List the ways to know the students in any assignment: by id, by email and so on."""
        found = [] if self.is_numbered else [{student: student for student in self.students}]
        for column in map(tidy, [*ID_COLUMNS, "ID"]):
            found.append({x: tidy(row.get(column, "")) for x, row in self.students.items()})
        return [x for x in found if len(set(x.values()) - {""}) == len(self.students)]

    def dated(self, time: float) -> "Roster":
        """Note in each row when its file was saved."""
        rows = {student: row | {SAVED: str(time)} for student, row in self.students.items()}
        return replace(self, students=rows)

    def saved(self, student: str) -> float:
        """Return the date of a student's row, or 0 for the plan's own list."""
        return float(self.students[student].get(SAVED, 0))

    def updated(self, other: "Roster") -> "Roster":
        """Take in another list. It may be of one section, have fewer columns, or be older."""
        rows = self.students | other.students
        if self.platform and not other.platform:  # only an export can be uploaded
            return replace(self, students=rows | self.students)
        if self.platform and self.platform == other.platform:
            for student in self.students.keys() & other.students.keys():
                older, newer = sorted([self, other], key=lambda roster: roster.saved(student))
                rows[student] = older.students[student] | newer.students[student]
        return replace(other, students=rows)


def letters(text: str) -> str:
    """Drop the spaces and signs too, which platforms change when they name a file."""
    return re.sub(r"[\W_]", "", tidy(text))


def tidy(text: str) -> str:
    """Drop the differences of case, spacing and accent encoding that people don't see."""
    return idslab_files.tidy(text).casefold()


def _platform(headings: set[str]) -> str | None:
    if {"id", "section"} <= headings and {"student", "lastname"} & headings:
        return "Canvas"
    signs = {"full name", "last modified (grade)"}  # under anonymous marking there are no names
    return "Moodle" if {"identifier", "grade"} <= headings and signs & headings else None


def read_roster(path: Path, column: str | None = None) -> Roster:
    """Read the students by their ids, which are in `column`, or else `id` or Moodle's own."""
    if not path.is_file():
        raise IdslabError(f"There is no roster {path}.")
    lines = first_lines(File(path, path.stat().st_size), limit=None)
    separator, column, ((end, header), *rows) = _find_header(lines, column, path.name)
    headings = list(map(tidy, header))
    students: dict[str, Row] = {}
    seen, points = set[str](), Row()
    for line, cells in rows:
        where, text, end = f"Line {line} of {path.name}", lines[end:line], line
        row = dict.fromkeys(headings, "") | dict(zip(headings, map(str.strip, cells), strict=False))
        if _platform(set(headings)) == "Canvas":  # its blank cell makes pandas write 11 as 11.0
            row["id"] = row["id"].removesuffix(".0")
        if "points possible" in tidy(" ".join(cells)) and tidy(row[column]) in (
            "",
            "points possible",
        ):
            points = row
        elif list(map(tidy, cells)) != headings and not _is_canvas_filler(row):
            if _is_misshapen(cells, text, separator, headings.index(column), len(header)):
                message = "doesn't fit the header. Look for a stray quote or separator."
                raise IdslabError(f"{where} {message}")
            student = _student(row[column], where)
            if tidy(student) in seen:  # some file systems ignore case, so we must too
                raise IdslabError(f"{where} repeats the id {student!r}. Remove one.")
            seen.add(tidy(student))
            students[student] = row
    if not students:
        raise IdslabError(f"{path.name} has a header and no students.")
    return Roster([cell.strip("\ufeff ") for cell in header], column, students, points)


def _find_header(lines: list[str], column: str | None, name: str) -> tuple[str, str, Rows]:
    """Return the separator, the id's heading, and the numbered rows from the header on."""
    widest = list[str]()
    for separator in ",;\t|":
        rows = split_rows(lines, separator)
        for top, (_, row) in enumerate(rows[:30]):
            headings = list(map(tidy, row))
            is_moodle = _platform(set(headings)) == "Moodle" and "id" not in headings
            wanted = tidy(column or ("identifier" if is_moodle else "id"))
            if headings.count(wanted) > 1:
                raise IdslabError(f"{name} has two columns named {wanted!r}. Rename one.")
            if wanted in headings:
                return separator, wanted, rows[top:]
            widest = max(widest, [cell.strip() for cell in row if cell.strip()], key=len)
    error = unknown(f"column of {name}:", column or "id", widest)
    raise IdslabError(f"{error} Add a header line, or name the column with `id_column:`.")


def _is_canvas_filler(row: Row) -> bool:
    """Recognise Canvas's row of posting policies, and its test student."""
    if all(re.fullmatch(r"(?i)(manual posting.*|muted)?", cell) for cell in row.values()):
        return True
    name = row.get("student") or f"{row.get('lastname')}, {row.get('firstname')}"
    random_login = re.fullmatch(r"[0-9a-f]{40}", row.get("sis login id", ""))  # in any language
    is_test = tidy(name) in ("student, test", "test student") or random_login
    return bool(is_test) and not row.get("sis user id")


def _is_misshapen(cells: list[str], text: list[str], separator: str, at: int, width: int) -> bool:
    """Say whether a stray quote or separator may have moved or swallowed an id."""
    if len(cells) < width and re.search(r"[,;\t]", "".join(cells)):
        return True
    if "".join(cells[width:]).strip() or "\n" in "".join(cells[at : at + 1]):
        return True
    further = [line for cell in cells for line in cell.splitlines()[1:]]
    if not further:
        return False
    try:
        list(csv.reader(text, delimiter=separator, strict=True))
    except csv.Error:
        return True
    # A cell's further lines are prose, which has a space after its commas, or another student.
    swallowed = [re.split(rf"{re.escape(separator)}(?! )", line) for line in further]
    return any(len(row) == width and _form(row[at]) == _form(cells[at]) for row in swallowed)


def _form(text: str) -> str:
    """Give "s1042" and "ab7" the same form."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", text.strip()))


def _student(cell: str, where: str) -> str:
    # ="007" and '007 are how spreadsheets are told to keep the zeros.
    student = re.sub(r"""^="(.*)"$|^'(\d+)$""", r"\1\2", cell)
    if not student or re.fullmatch(r"#(N/A|[A-Z]+[!?])", student):  # a spreadsheet's error
        raise IdslabError(f"{where} has no id. Give that student one, or delete the line.")
    if re.fullmatch(r"\d([.,]\d+)?E\+\d+", student):
        raise IdslabError(
            f"{where} has the id {student!r}: a spreadsheet has rounded it. Format the column as "
            "text, and export the roster again."
        )
    return unicodedata.normalize("NFC", student)
