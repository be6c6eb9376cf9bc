"""What is known of the work in a student's submitted/ folder."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from idslab_files import write_files
from idslab_tools.batch import older_releases
from idslab_tools.batch.course import Course
from idslab_tools.marking.which_lesson import lesson_of, other_assignment
from idslab_tools.marking.work import Cell, handout_owner, read_cells

UNREADABLE, AMBIGUOUS = "could not be read", "several versions"
ASIDE = "set-aside"  # in a student's folder: what they handed in that is not being marked
RECEIPTS = ".receipts.json"


@dataclass
class Receipt:
    """What is known of one student's work on one lesson."""

    digest: str = ""  # of the stored file
    name: str = ""  # that it came under
    late: bool = False
    latest: list[str] = field(default_factory=list)  # the digests in the latest download
    number: int = 0  # Canvas's, in that download
    time: float = 0  # that download's
    obstacle: str = ""  # UNREADABLE or AMBIGUOUS: the stored file, if any, is not the latest work
    reason: str = ""  # for the obstacle. The student sees it too
    note: str = ""  # why the stored file may not be the latest work
    chosen: str = ""  # the digest of a file that the instructor has looked at, and named

    @property
    def is_chosen(self) -> bool:
        return self.chosen == self.digest != ""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def read_receipts(course: Course, student: str) -> dict[str, Receipt]:
    """Return a receipt for each lesson, brought up to date with the files."""
    file = course.work("submitted", student) / RECEIPTS
    stored = json.loads(file.read_bytes()) if file.exists() else {}
    receipts = {}
    for lesson in course.sources:
        path = course.notebook("submitted", student, lesson)
        receipts[lesson] = Receipt(**stored.get(lesson) or older_releases.receipt_fields(path))
        _notice_changes(receipts[lesson], path)
    return receipts


def _notice_changes(receipt: Receipt, path: Path) -> None:
    """A file that a person has put in place counts."""
    if not path.is_file():
        receipt.digest = ""
    elif receipt.digest != (found := digest(path.read_bytes())):
        receipt.digest, receipt.name, receipt.time = found, path.name, path.stat().st_mtime
        receipt.latest = receipt.latest or [found]
        receipt.obstacle = receipt.reason = receipt.note = ""


def write_receipts(course: Course, student: str, receipts: dict[str, Receipt]) -> None:
    text = json.dumps({lesson: asdict(receipt) for lesson, receipt in receipts.items()})
    write_files({course.work("submitted", student) / RECEIPTS: text})


def stored_cells(course: Course, student: str, lesson: str, receipt: Receipt) -> list[Cell] | None:
    """Read what lies in submitted/, if it is this lesson, or the instructor has said that it is."""
    path = course.notebook("submitted", student, lesson)
    cells = read_cells(path.read_bytes()) if path.is_file() else None
    if not cells or receipt.is_chosen:
        return cells
    if other_assignment(cells, course.assignment) or lesson_of(cells, course.sources) != lesson:
        return None
    return cells


def other_files(course: Course, student: str) -> list[str]:
    """List the digests of what a student has handed in, beside versions of any handout."""
    stored = {receipt.digest for receipt in read_receipts(course, student).values()}
    paths = [x for x in (course.work("submitted", student) / ASIDE).glob("*") if x.is_file()]
    return sorted({digest(x.read_bytes()) for x in paths if _is_other_work(course, x)} - stored)


def _is_other_work(course: Course, path: Path) -> bool:
    content = path.read_bytes()
    cells = read_cells(content)
    if cells is None:  # a damaged notebook has held its student back already
        return bool(content) and path.suffix.lower() != ".ipynb"
    if handout_owner(cells) and any(x.name for x in cells):  # its answers are to its own exercises
        return False
    return any(x.source.strip() for x in cells) and not lesson_of(cells, course.sources)


def how_to_choose(course: Course, student: str, lesson: str) -> str:
    """Say how to settle a doubt about which file counts."""
    stored = course.notebook("submitted", student, lesson)
    places = [str(stored)] if stored.exists() else []
    if (aside := stored.with_name(ASIDE)).exists():
        places.append(f"one in {aside}")
    return f"Give `idslab mark` the notebook that counts: {' or '.join(places)}."
