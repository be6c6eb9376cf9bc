"""Of the files that a student has handed in, which may be the one that counts?"""

import re
from dataclasses import dataclass

from idslab_tools.batch.course import Course
from idslab_tools.marking.receipts import Receipt, digest
from idslab_tools.marking.students import CANVAS
from idslab_tools.marking.submissions import MAX_FILE_BYTES, Upload
from idslab_tools.marking.which_lesson import lesson_of, likeliest_lesson, other_assignment
from idslab_tools.marking.work import Cell, place


@dataclass
class Entry:
    """A file whose student is known."""

    upload: Upload
    name: str  # from the part that names the student
    digest: str
    canvas: re.Match[str] | None
    is_notebook: bool
    is_empty: bool
    lesson: str | None = None
    fault: str = ""  # why it is no lesson
    written: int | None = None  # a hash of the student's own cells, if there are any

    @property
    def is_damaged(self) -> bool:
        """Say whether it is named like a notebook or a zip, but can't be read."""
        return not self.is_notebook and bool(re.search(r"(?i)\.(ipynb|zip)", self.upload.parts[-1]))

    @property
    def number(self) -> int:
        """Return Canvas's number for the upload, which grows with time, or else 0."""
        return int(self.canvas["upload"] or 0) if self.canvas else 0

    @property
    def is_late(self) -> bool:
        return bool(self.canvas and self.canvas["late"])


def read_entry(
    course: Course,
    upload: Upload,
    parts: tuple[str, ...],
    content: bytes,
    cells: list[Cell] | None,
    is_chosen: bool,
) -> Entry:
    """Find a file's lesson, or why it has none. `parts` begin with the one that names a student."""
    entry = Entry(
        upload,
        name="/".join(upload.name.split("/")[-len(parts) :]),
        digest=digest(content),
        canvas=CANVAS.fullmatch(parts[0]),
        is_notebook=cells is not None,
        is_empty=not upload.size if cells is None else not any(x.source.strip() for x in cells),
    )
    recognise = likeliest_lesson if is_chosen else lesson_of
    if upload.size > MAX_FILE_BYTES:
        entry.fault = f"is over the limit of {MAX_FILE_BYTES // 10**6} MB"
    elif cells is None:
        entry.fault = "is not a notebook, or is damaged"
    elif not is_chosen and (other := other_assignment(cells, course.assignment)):
        entry.fault = f"was handed out for {other[:80]!r}"
    elif lesson := recognise(cells, course.sources):
        own = tuple(x.cell.source for x in place(course.sources[lesson], cells) if x.is_own)
        entry.lesson, entry.written = lesson, hash(own) if own else None
    else:
        entry.fault = "is none of this assignment's lessons"
    return entry


def candidates(course: Course, lesson: str, entries: list[Entry], has_work: bool) -> list[Entry]:
    """List a student's files in one download that may be their work on a lesson."""
    work = [x for x in entries if x.written is not None]
    strays = [x for x in entries if x.fault]
    if len(strays) < len(entries):  # beside a lesson, an empty file means nothing
        strays = [x for x in strays if not x.is_empty]
    found, came = [x for x in work if x.lesson == lesson], {x.lesson for x in work}
    if not found:
        found = strays  # any of them may hold the work that is missing
    elif came == set(course.sources):
        found += [x for x in strays if x.is_damaged]  # it may be a later version
    if not found and not has_work:  # an untouched handout never displaces work
        found = [x for x in entries if x.lesson == lesson][:1]
    return [x for x in found if not any(_follows(other, x) for other in found)]


def _follows(new: Entry, old: Entry) -> bool:
    """Recognise a second upload of one file, to whose name Canvas adds -1."""
    if not (new.canvas and old.canvas and new.canvas["name"] == old.canvas["name"]):
        return False
    return new.number > old.number and int(new.canvas["copy"] or 0) >= int(old.canvas["copy"] or 0)


def note_download(receipt: Receipt, files: list[Entry], aside: set[str]) -> bool:
    """Bring a receipt's dates up to date. Return whether the download has newer work."""
    digests = sorted({x.digest for x in files})
    number, time = max(x.number for x in files), max(x.upload.time for x in files)
    differs, is_later = digests != receipt.latest, time > receipt.time
    is_back = differs and aside.issuperset(digests)  # an earlier version, which needs good evidence
    if number and receipt.number:
        is_older = number < receipt.number
        receipt.time = max(receipt.time, time)
    elif is_back:
        is_older = not (is_later and files[0].upload.is_zipped)
    else:
        is_older = time < receipt.time
    if is_older:
        if differs and (is_later or not is_back):
            receipt.note = f"{files[0].name} seems older than what came before, and was not marked."
        return False
    if time >= receipt.time:  # the instructor's last download and the dates now agree
        receipt.time, receipt.note = time, ""
    if number:
        receipt.number, receipt.late = number, any(x.is_late for x in files)
    receipt.latest = digests
    return differs or not (receipt.obstacle or receipt.digest)
