"""For a roster: each student's handout, and the nbgrader course that marks them."""

import filecmp
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from idslab.errors import IdslabError
from idslab_files import holds_work, write_files
from idslab_tools.batch.course import RECORD, Course, keep_private, open_course, record, renumbered
from idslab_tools.batch.plan import Plan, safe_name
from idslab_tools.batch.roster import Roster
from idslab_tools.batch.shipped_files import copy_missing
from idslab_tools.runner import editions, runs
from idslab_tools.runner.lessons import read_notebook
from idslab_tools.runner.runs import Run


def course_of(plan: Plan, out: Path) -> Course | None:
    """Return a plan's course. Its handouts may have gone out, so it can only gain students."""
    sources = {x.lesson.name: _assignment(x) for x in {y.lesson: y for y in plan.runs}.values()}
    folder = out / "source" / (name := safe_name(plan.name))
    if not (handed_out := {x.stem: read_notebook(x) for x in folder.glob("*.ipynb")}):
        return Course(out, name, sources, plan.roster) if plan.roster else None
    try:
        known = open_course(out)
    except IdslabError:  # its record is lost, and the plan's roster will do
        known = Course(out, name, handed_out, plan.roster or Roster([], "id", {}, {}))
    if not (plan.roster and _is_unchanged(plan, sources, known)):
        raise IdslabError(
            f"{out} has handouts of other lessons, files or parameters, and its source, keys and "
            "marks are fixed. Give a new assignment a plan with a new name, or delete the folder "
            "if nothing has gone out. To add a student after a lesson has changed, name the "
            f"notebook in {folder} under `lessons`."
        )
    ids = list(plan.roster.students)
    is_renumbered = list(renumbered(plan.roster, known.planned).students) != ids
    if is_renumbered or known.planned.students.keys().isdisjoint(ids):
        raise IdslabError(
            f"The roster has other ids than the handouts in {out}. Give another class or "
            "assignment a plan with a new name, and a later export to `idslab mark` as --roster."
        )
    return Course(out, name, sources, known.planned.updated(plan.roster), known.export)


def _is_unchanged(plan: Plan, sources: dict[str, NotebookNode], known: Course) -> bool:
    """Say whether a plan has the lessons, parameters and files that were handed out."""
    now, then = ({x: editions.digest(y[x]) for x in y} for y in (sources, known.sources))
    keys = [(run, runs.read_results(run.results_file)) for run in plan.runs]
    copies = {known.source_folder / name: original for name, original in plan.files.items()}
    return (
        now == then
        and all(key["parameters"] == run.parameters for run, key in keys if key)
        and all(filecmp.cmp(x, copies[x], shallow=False) for x in copies if x.exists())
    )


def handout_path(course: Course, run: Run) -> Path:
    return course.folder / "handouts" / safe_name(run.student or "") / run.lesson.path.name


def write_handouts(plan: Plan, out: Path) -> None:
    """Write whatever is missing of handouts/<student>/ and nbgrader's source/<plan>/."""
    if (course := course_of(plan, out)) is None:
        return
    notebooks: dict[Path, str] = {}
    for run in plan.runs:
        solved = course.sources[run.lesson.name]
        handout = _with_seed(editions.student_edition(solved), run, course.assignment)
        notebooks[course.source_folder / run.lesson.path.name] = editions.sealed(solved, "handout")
        notebooks[handout_path(course, run)] = editions.sealed(handout, "handout")
    if not (out / RECORD).exists():
        for path in notebooks:
            editions.check_destination(path, "handout")
    keep_private(out)
    missing = {path: text for path, text in notebooks.items() if not holds_work(path)}
    write_files(missing | record(course))
    for folder in {path.parent for path in notebooks}:
        copy_missing(plan.files, folder)


def _assignment(run: Run) -> NotebookNode:
    """Put the plan's parameters in the locked set-up cell, which nbgrader restores when marking."""
    notebook = editions.without_outputs(run.lesson.notebook)
    lines = [f"{name} = {value!r}" for name, value in run.given.items() if name != "seed"]
    if "seed" in run.given:
        imports = "from idslab.course.parameters import assigned_seed\n"
        lines = [imports, *lines, "seed = assigned_seed(seed)"]
    for cell in notebook.cells:
        if cell.metadata.get("nbgrader", {}).get("grade_id") == "set-up":
            heading = "# Set by your instructor. Changes to these lines are undone for marking."
            start = "\n".join([heading, *lines, "", ""])
            cell.source = start + cell.source.removeprefix(start)  # a course's own source has it
    return notebook


def _with_seed(notebook: NotebookNode, run: Run, assignment: str) -> NotebookNode:
    """Add the student's parameters where papermill would, so that it can still run the handout."""
    lines = [editions.OWNER + repr(run.student)]
    if run.name:
        lines.append(f"# Name: {run.name!r}")
    lines.append(editions.ASSIGNMENT + assignment)  # as text, which outlasts any editor
    lines += [f"{name} = {value!r}" for name, value in run.given.items()]
    cell = new_code_cell("\n".join(lines), id="assigned")
    cell.metadata["tags"] = ["injected-parameters"]
    tags = [other.metadata.get("tags", []) for other in notebook.cells]
    notebook.cells.insert(next((at + 1 for at, x in enumerate(tags) if "parameters" in x), 0), cell)
    return notebook
