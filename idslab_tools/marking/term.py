"""`idslab grades`: a term's assignments in one table."""

from collections.abc import Callable, Sequence
from pathlib import Path

from idslab.errors import IdslabError
from idslab_files import EXCEL_MARK, csv_text
from idslab_tools.batch.course import Course, lock, open_course
from idslab_tools.marking import gradebook
from idslab_tools.marking.exercise_marks import number
from idslab_tools.marking.grades import NOT_HANDED_IN, Grade, max_score
from idslab_tools.marking.mark import collect_all, grades_with_doubts, handed_in, is_marked
from idslab_tools.marking.reports import write_keeping_edits


def write_term(folders: Sequence[Path], out: Path, say: Callable[[str], None] = print) -> None:
    """Write a row for each student, and a column for each assignment."""
    courses = [open_course(x) for x in dict.fromkeys(folder.resolve() for folder in folders)]
    names = [course.assignment for course in courses]
    titles = [x.assignment if names.count(x.assignment) == 1 else str(x.folder) for x in courses]
    people, weeks = dict[str, str](), list[dict[str, Grade]]()
    for course, identity in zip(courses, _identities(courses), strict=True):
        weeks.append({identity[grade.student]: grade for grade in _grades(course)})
        for student, person in identity.items():
            label = course.roster.label(student)
            if person not in people or not people[person].startswith(label):  # the fuller one stays
                people[person] = label
    most = sum(map(max_score, courses))
    rows = [["id", "name", *titles, "total", "max_total", "notes"]]
    for person, name in people.items():
        mine = [week.get(person) for week in weeks]
        scores = [x.score if x and x.is_final else None for x in mine]
        is_whole = all(_is_settled(grade) for grade in mine if grade)
        total = sum(score or 0 for score in scores) if is_whole else None
        notes = [f"{title}: {x}" for title, x in zip(titles, map(_note, mine), strict=True) if x]
        rows.append([person, name, *map(number, [*scores, total, most]), " ".join(notes)])
    for line in write_keeping_edits(out.parent, {out: EXCEL_MARK + csv_text(rows)}):
        say(line)
    say(f"{len(people)} students and {len(courses)} assignments are in {out}.")
    if waiting := sum(not row[-3] for row in rows[1:]):
        say(f"Students with no total until all their scores are final: {waiting}. See the notes.")


def _is_settled(grade: Grade) -> bool:
    return grade.is_final or grade.obstacle == NOT_HANDED_IN and not grade.notes


def _note(grade: Grade | None) -> str:
    if grade is None:
        return "not on the roster."
    return "" if grade.status == "marked" else " ".join([f"{grade.status}.", *grade.notes])


def _grades(course: Course) -> list[Grade]:
    """Read the gradebook, which has the latest marks by hand. Nothing is run."""
    advice = f"{course.folder} is not marked yet, or has new work. Run `idslab mark` on it first."
    if not (course.folder / "gradebook.db").exists():
        raise IdslabError(advice)
    with lock(course.folder), gradebook.open_gradebook(course) as book:
        gradebook.adopt_hand_marks(book, course)
        collect_all(course)
        if not all(is_marked(book, course, *work) for work in handed_in(course)):
            raise IdslabError(advice)
        return grades_with_doubts(book, course)


def _identities(courses: list[Course]) -> list[dict[str, str]]:
    """Give each course's students the ids by which most are the same people in the others."""
    choices = [course.roster.identities() for course in courses]
    for course, found in zip(courses, choices, strict=True):
        if not found:
            raise IdslabError(
                f"{course.folder} knows its students only by Moodle's participant numbers, which "
                "change between assignments. Reveal their identities, and give `idslab mark` a "
                "worksheet with their email addresses as --roster."
            )

    def joined(first: dict[str, str]) -> list[dict[str, str]]:
        chosen = [first]
        for found in choices[1:]:
            known = {person for identity in chosen for person in identity.values()}
            chosen.append(max(found, key=lambda x: len(known.intersection(x.values()))))
        return chosen

    return min(map(joined, choices[0]), key=lambda x: len({y for z in x for y in z.values()}))
