"""Put a download in the course's submitted/ folder, and settle which version of a lesson counts."""

import re
from collections import defaultdict
from enum import Enum, auto
from pathlib import Path

from idslab.errors import IdslabError
from idslab_files import replacing, walk
from idslab_tools.batch.course import Course
from idslab_tools.marking.receipts import (
    AMBIGUOUS,
    ASIDE,
    RECEIPTS,
    UNREADABLE,
    Receipt,
    digest,
    read_receipts,
    stored_cells,
    write_receipts,
)
from idslab_tools.marking.students import Unplaced, owners
from idslab_tools.marking.submissions import list_uploads
from idslab_tools.marking.versions import Entry, candidates, note_download, read_entry
from idslab_tools.marking.work import read_cells


class Given(Enum):
    """How files were given to us."""

    DOWNLOAD = auto()  # a zip or a folder, whose dates decide
    IN_PLACE = auto()  # what people have put in submitted/
    NAMED = auto()  # one notebook, which counts whatever its age
    CHOSEN = auto()  # one from submitted/, which the instructor has looked at: it settles doubts


def collect(course: Course, submissions: Path) -> list[str]:
    """Store all that can be placed, and return a line for each thing that needs a look."""
    given = _how_given(course, submissions)
    entries, lines = _read_entries(course, submissions, given)
    if given is not Given.IN_PLACE:
        _check_assignment(course, submissions, list(entries.values()))
    for student, files in entries.items():
        lines += _store(course, student, files, given)
    return lines


def _how_given(course: Course, submissions: Path) -> Given:
    where, stored = submissions.resolve(), (course.folder / "submitted").resolve()
    if course.folder.resolve().is_relative_to(where):
        raise IdslabError(
            f"{submissions} holds the course itself, with its answer keys. Name the download, or a "
            "folder that holds only students' work."
        )
    if where == stored:
        return Given.IN_PLACE
    if where.is_file() and stored in where.parents:
        return Given.CHOSEN
    return Given.NAMED if submissions.suffix.lower() == ".ipynb" else Given.DOWNLOAD


def _read_entries(
    course: Course, submissions: Path, given: Given
) -> tuple[dict[str, list[Entry]], list[str]]:
    """Return each student's files, and a line for each file that is nobody's."""
    where, stored = submissions.resolve(), (course.folder / "submitted").resolve()
    outer = where.relative_to(stored).parts[:1] if stored in where.parents else ()
    data = [path for _, path in walk(course.source_folder) if path.suffix != ".ipynb"]
    handed_out = {digest(path.read_bytes()) for path in data}
    entries, lines = defaultdict[str, list[Entry]](list), list[str]()
    for upload in list_uploads(submissions):
        content, parts = upload.read(), outer + upload.parts
        if content and digest(content) in handed_out:  # our own data, come back
            continue
        cells = read_cells(content)
        try:
            students, at = owners(course, parts, cells or [])
        except Unplaced as reason:
            lines.append(f"Not placed: {upload.name}: {reason}.")
            continue
        entry = read_entry(course, upload, parts[at:], content, cells, given is Given.CHOSEN)
        for student in students:
            has_receipts = (course.work("submitted", student) / RECEIPTS).exists()
            was_set_aside = ASIDE in upload.parts and has_receipts
            if given is Given.CHOSEN or not was_set_aside:
                entries[student].append(entry)
    return entries, lines


def _check_assignment(course: Course, submissions: Path, students: list[list[Entry]]) -> None:
    """Refuse a download in which nobody, or only a minority, has this assignment's notebooks."""
    others = [files for files in students if not any(x.lesson for x in files)]
    if all(any(x.is_damaged for x in files) for files in others):
        return
    with_lesson = len(students) - len(others)
    with_another = sum(any(x.is_notebook for x in files) for files in others)
    if not with_lesson or with_another > with_lesson:
        example = others[0][0]
        raise IdslabError(
            f"{submissions} doesn't seem to be for {course.assignment}, so nothing was taken from "
            f"it: {example.name} {example.fault}. Is it another assignment's download?"
        )


def _store(course: Course, student: str, entries: list[Entry], given: Given) -> list[str]:
    """Keep one notebook for each lesson, and set the student's other files aside."""
    folder, receipts = course.work("submitted", student), read_receipts(course, student)
    aside = {path.name[:12] for path in (folder / ASIDE).glob("*")}
    chosen = {receipt.digest for receipt in receipts.values() if receipt.is_chosen}
    entries = [x for x in entries if x.lesson or x.digest not in chosen]
    lines = [f"Not placed: {x.upload.name}: it {x.fault}." for x in entries if x.fault]
    before = {lesson: receipt.latest for lesson, receipt in receipts.items()}
    for lesson, receipt in receipts.items():
        lines += _store_lesson(course, student, lesson, receipt, entries, given, aside)
    _forget_mended_file(receipts, before)
    kept = aside | {receipt.digest for receipt in receipts.values()}
    for entry in entries:
        if entry.digest not in kept:
            name = re.sub(r"[^\w.-]", "_", entry.upload.parts[-1], flags=re.ASCII)[-80:]
            _write(folder / ASIDE / f"{entry.digest}_{name}", entry.upload.read())
    write_receipts(course, student, receipts)
    return lines


def _store_lesson(
    course: Course,
    student: str,
    lesson: str,
    receipt: Receipt,
    entries: list[Entry],
    given: Given,
    aside: set[str],
) -> list[str]:
    path = course.notebook("submitted", student, lesson)
    has_work = bool(stored_cells(course, student, lesson, receipt))
    # The instructor may choose an untouched handout, even in place of work.
    files = candidates(course, lesson, entries, has_work and given is not Given.CHOSEN)
    if not files:
        return []
    if given is Given.IN_PLACE and has_work:
        others = [x for x in files if x.lesson and x.digest not in {*aside, receipt.digest}]
        return [f"Not placed: {x.upload.name}: {path} is marked instead." for x in others]
    if receipt.digest and not (has_work or receipt.obstacle):
        receipt.time = receipt.number = 0  # what lies there is no work, so no work is older
    if given is Given.DOWNLOAD or given is Given.NAMED and files[0].fault:
        if not note_download(receipt, files, aside):
            return []
    elif given is not Given.IN_PLACE:
        receipt.time = max(receipt.time, files[0].upload.time)
    if given is Given.CHOSEN and not files[0].fault:
        receipt.chosen = files[0].digest
    return _settle(receipt, files, path, student)


def _settle(receipt: Receipt, files: list[Entry], path: Path, student: str) -> list[str]:
    """Store the version that counts, or say in the receipt why none does."""
    receipt.obstacle = receipt.reason = receipt.note = ""
    if faults := [f"{x.name} {x.fault}." for x in files if x.fault]:
        receipt.obstacle, receipt.reason = UNREADABLE, " ".join(faults[:3])
        return []
    if len({x.written for x in files}) > 1:
        receipt.obstacle = AMBIGUOUS
        receipt.reason = " and ".join(x.name for x in files) + " differ."
        return [f"Not placed: {receipt.reason}"]
    new, lines = files[0], []
    content = new.upload.read()
    if path.is_file() and receipt.digest != new.digest:
        _write(path.parent / ASIDE / f"{receipt.digest}_{path.name}", path.read_bytes())
        lines.append(f"Replaced: {student!r} handed in a new {path.stem}.")
    _write(path, content)
    receipt.digest, receipt.name = new.digest, new.name
    receipt.late = receipt.late or new.is_late
    return lines


def _forget_mended_file(receipts: dict[str, Receipt], before: dict[str, list[str]]) -> None:
    """One unreadable file stands for every missing lesson, until one of them comes in its place."""
    mended = {
        tuple(before[lesson]): receipt
        for lesson, receipt in receipts.items()
        if len(before[lesson]) == 1 and receipt.latest != before[lesson] and not receipt.obstacle
    }
    for receipt in receipts.values():
        if receipt.obstacle == UNREADABLE and (new := mended.get(tuple(receipt.latest))):
            receipt.obstacle, receipt.reason, receipt.latest = "", "", []
            receipt.number, receipt.time = new.number, new.time


def _write(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
