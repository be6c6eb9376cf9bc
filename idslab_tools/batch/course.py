"""A course folder: the output of a roster's batch, which `idslab mark` opens later."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

from filelock import AcquireReturnProxy, FileLock, Timeout
from nbformat import NotebookNode

from idslab.errors import IdslabError
from idslab_files import write_files
from idslab_tools.batch import older_releases
from idslab_tools.batch.plan import safe_name
from idslab_tools.batch.roster import ID_COLUMNS, Roster, read_roster
from idslab_tools.runner.lessons import read_notebook

BATCH_FORMAT = 1
RECORD = "course.json"
FORMGRADER = "formgrader-feedback"
PRIVATE = (
    "handouts/ keys/ source/ release/ submitted/ autograded/ feedback/ "
    f"{RECORD} gradebook.db grades*.csv .grades.csv upload.csv summary.csv index.html "
    f"upload*.csv .upload.csv .offered.json .feedback/ {FORMGRADER}/"
).split()
NBGRADER_CONFIG = """\
c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "idslab"
c.Execute.timeout = 900  # seconds for one cell; some train a network
c.OverwriteCells.add_missing_cells = True  # a deleted set-up cell or check comes back
"""
ELSEWHERE = f'c.CourseDirectory.feedback_directory = "{FORMGRADER}"  # it shows hidden tests\n'


@dataclass(frozen=True)
class Course:
    """One assignment for one class, in the folders that nbgrader uses."""

    folder: Path
    assignment: str
    sources: dict[str, NotebookNode]  # the solved notebook of each lesson
    planned: Roster  # the plan's
    export: Roster | None = None  # from --roster, which outlasts the next batch

    @cached_property
    def roster(self) -> Roster:
        return self.planned.updated(self.export) if self.export else self.planned

    @property
    def source_folder(self) -> Path:
        """Return the folder of the solved notebooks, and of the files that they read."""
        return self.folder / "source" / self.assignment

    def work(self, stage: str, student: str) -> Path:
        """Return a student's folder under submitted/ or autograded/."""
        return self.folder / stage / safe_name(student) / self.assignment

    def notebook(self, stage: str, student: str, lesson: str) -> Path:
        return self.work(stage, student) / f"{lesson}.ipynb"


def lock(folder: Path) -> AcquireReturnProxy:
    """Keep other commands out of a batch's folder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout as error:
        message = f"Another batch or marking is using {folder}. Wait for it to end."
        raise IdslabError(message) from error


def keep_private(folder: Path) -> None:
    """Keep keys and students' data out of any repository, and hidden tests out of feedback/."""
    with (folder / ".gitignore").open("a+", encoding="utf-8", errors="replace") as file:
        file.seek(0)
        present = file.read().splitlines()
        file.writelines(f"\n/{name}" for name in PRIVATE if f"/{name}" not in present)
    config = folder / "nbgrader_config.py"
    text = config.read_text(encoding="utf-8") if config.exists() else NBGRADER_CONFIG
    if "feedback_directory" not in text:
        write_files({config: f"{text.rstrip()}\n{ELSEWHERE}"})
    older_releases.move_formgrader_pages(folder, FORMGRADER)


def record(course: Course) -> dict[Path, str]:
    """Write down what marking needs to know of a plan."""
    found = {"lessons": list(course.sources), "roster": asdict(course.planned)}
    if course.export:
        found["export"] = asdict(course.export)
    return {course.folder / RECORD: json.dumps(found, indent=1) + "\n"}


def open_course(folder: Path, roster_file: Path | None = None) -> Course:
    """Read a course folder. A roster given here brings the plan's up to date."""
    try:
        marker = json.loads((folder / "batch.json").read_text(encoding="utf-8"))
        if marker["format"] > BATCH_FORMAT:
            raise IdslabError(f"{folder} is from a later release of idslab. Upgrade to mark it.")
        assignment = safe_name(marker["plan"])
        lessons, planned, export = _read_record(folder)
    except IdslabError:  # it is a ValueError too, but has a message of its own
        raise
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise IdslabError(
            f"{folder} is not a course folder, or is damaged. Name the folder that `idslab batch` "
            "wrote for a plan with a roster, or run that batch again."
        ) from error
    sources = {x: read_notebook(folder / "source" / assignment / f"{x}.ipynb") for x in lessons}
    course = Course(folder.absolute(), assignment, sources, planned, export)
    if roster_file is None:
        return course
    given = _same_class(roster_file, course.roster).dated(roster_file.stat().st_mtime)
    return replace(course, export=export.updated(given) if export else given)


def _read_record(folder: Path) -> tuple[list[str], Roster, Roster | None]:
    if not (folder / RECORD).exists():
        return *older_releases.lessons_and_roster(folder), None
    found = json.loads((folder / RECORD).read_text(encoding="utf-8"))
    export = Roster(**found["export"]) if "export" in found else None
    return found["lessons"], Roster(**found["roster"]), export


def _same_class(path: Path, known: Roster) -> Roster:
    """Read a roster by the column that holds the ids that the handouts were made for."""
    readings, errors = [], []
    for column in (None, known.id_column, *ID_COLUMNS):
        try:
            readings.append(renumbered(read_roster(path, column), known))
        except IdslabError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    best = max(readings, key=lambda roster: len(roster.students.keys() & known.students.keys()))

    if strangers := [student for student in best.students if student not in known.students]:
        raise IdslabError(
            f"{path.name} has {len(strangers)} ids that got no handout, such as {strangers[0]!r}. "
            "Run the batch with this roster, or remove those lines. The handouts' ids must be in "
            f"a column named `id`, or one of {', '.join(ID_COLUMNS)}."
        )
    fitting = {tuple(x.students) for x in readings if x.students.keys() <= known.students.keys()}
    if len(fitting) > 1:
        raise IdslabError(
            f"Two columns of {path.name} could be the handouts' ids. Export everyone."
        )
    return best


def renumbered(new: Roster, known: Roster) -> Roster:
    """Give Moodle's participants the ids of their handouts, though their numbers have changed."""
    if not (new.is_numbered and known.is_numbered):
        return new
    ids = {person: x for identity in known.identities() for x, person in identity.items()}
    same = [x for x in new.identities() if ids.keys() & x.values()]
    rows = {}
    for student, row in new.students.items():
        if same:
            student = ids.get(same[0][student], student if student not in known.students else "")
        elif student in known.students and known.name(student) not in ("", new.name(student)):
            student = "" if new.name(student) else student  # an anonymous row may be anyone
        if not student:
            raise IdslabError(
                f"{row['identifier']} is someone else in this worksheet than in the handouts' one. "
                "Is it another assignment's? Then give that assignment a plan of its own."
            )
        rows[student] = row
    return replace(new, students=rows)
