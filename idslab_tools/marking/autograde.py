"""Run one student's notebook in a scratch folder, and record what came of each check."""

import re
import shutil
import tempfile
from pathlib import Path
from threading import Event
from time import monotonic

from nbformat import NotebookNode

from idslab_tools.batch.course import Course
from idslab_tools.batch.plan import safe_name
from idslab_tools.marking.kernel import CRASHED, OUT_OF_TIME, Outcome, error_output, new_kernel
from idslab_tools.marking.program import Step, answers_of, checks_of, holds_check, program
from idslab_tools.marking.rebuild import rebuild
from idslab_tools.marking.work import Cell, defined, role, words

RESULT = "idslab_marking"  # in the metadata of a marked notebook, and of each of its checks
MISSING = re.compile(r"(?:NameError|FileNotFoundError|ModuleNotFoundError): [^'\n]*'([^'\n]+)'")
ONLY_HIDDEN = "It passes the check that you saw, but not a hidden one."
Ran = dict[Step, Outcome]  # in the order of running


def autograde(
    course: Course,
    student: str,
    lesson: str,
    cells: list[Cell],
    whole: bool,
    seconds: float,
    stop: Event,
) -> NotebookNode:
    """Return the notebook for Formgrader. `whole` runs the lesson's own cells from the start."""
    source, end = course.sources[lesson], monotonic() + seconds
    notebook, passed = rebuild(source, cells), dict[int | None, Outcome]()
    claimed = _shown_right(source, cells)
    for with_lesson in (whole, True):
        ran = _run(course, student, program(source, cells, with_lesson), seconds, end, stop)
        passed |= {x.check: ran[x] for x in ran if x.kind == "check" and not ran[x].failed}
        failing = checks_of(source).keys() - passed.keys()
        doubted = {at for at in failing & claimed if _last(ran, at, "check", "visible").error}
        if with_lesson or not (doubted or _misses_lesson(source, ran, failing)):
            break
    notebook.metadata[RESULT] = {"whole": with_lesson}
    for at, code in checks_of(source).items():
        (cell,) = [x for x in notebook.cells if role(x) == role(source.cells[at])]
        if at in passed:
            cell.outputs, cell.metadata[RESULT] = passed[at].outputs, {}
        else:
            _record_failure(cell, ran, at, words(code), at in doubted)
    return notebook


def _shown_right(source: NotebookNode, cells: list[Cell]) -> set[int]:
    """Find the checks that say Right in the student's saved copy, in any cell that holds them."""
    return {
        at
        for at, code in checks_of(source).items()
        for cell in cells
        if cell.says_right
        if cell.name == role(source.cells[at])["grade_id"] or holds_check(cell.source, code)
    }


def _run(
    course: Course, student: str, steps: list[Step], seconds: float, end: float, stop: Event
) -> Ran:
    """Run steps until every check has passed. One that ends its kernel is left out of the next."""
    ran, waiting = Ran(), {step.check for step in steps if step.kind == "check"}
    if not waiting or monotonic() > end:
        return ran
    with tempfile.TemporaryDirectory(prefix="idslab-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "autograded", safe_name(student), course.assignment)
        only_data = shutil.ignore_patterns("*.ipynb", ".*")
        shutil.copytree(course.source_folder, folder, ignore=only_data)
        with new_kernel(folder, Path(scratch), stop) as kernel:
            for step in steps:
                if (left := end - monotonic()) <= 0 or not waiting:
                    break
                if step.check is not None and step.check not in waiting:
                    continue
                # An endless loop leaves time for what follows it.
                limits = {"set-up": left, "lesson": left, "student": min(seconds / 10, left / 2)}
                ran[step] = outcome = kernel.run(step.code, limits.get(step.kind, left / 2))
                if outcome.is_fatal or step.kind == "set-up" and outcome.failed:
                    break
                if step.kind == "check" and not outcome.failed:
                    waiting.remove(step.check)
    fatal = next((step for step in ran if ran[step].is_fatal), None)
    if fatal and fatal.kind != "set-up" and not stop.is_set():
        others = [step for step in steps if step is not fatal]
        return {fatal: ran[fatal]} | (_run(course, student, others, seconds, end, stop) or ran)
    return ran


def _last(ran: Ran, check: int, *kinds: str) -> Outcome:
    tries = [ran[step] for step in ran if step.check == check and step.kind in kinds]
    return tries[-1] if tries else Outcome(unfinished=OUT_OF_TIME)


def _misses_lesson(source: NotebookNode, ran: Ran, failing: set[int]) -> bool:
    """Say whether an attempt failed, and any code missed a name or a file of the lesson's."""
    written = words("\n".join(step.code for step in ran if step.kind == "student"))
    asked = [answers_of(source) & words(source.cells[at].source) for at in failing]
    if all(names and names.isdisjoint(written) for names in asked):
        return False
    lesson = "\n".join(x.source for x in source.cells if x.cell_type == "code" and not role(x))
    missing = {name for outcome in ran.values() for name in MISSING.findall(outcome.error)}
    return any(words(name) <= words(lesson) for name in missing - answers_of(source))


def _record_failure(cell: NotebookNode, ran: Ran, at: int, names: set[str], doubted: bool) -> None:
    """Give a check its output, and a message with nothing that a hidden test has said."""
    check = _last(ran, at, "check")
    fault = next((ran[x] for x in ran if x.kind == "set-up" and ran[x].failed), None)
    answers = [ran[x] for x in ran if x.kind == "student" and defined(x.code) & names]
    # A check that fails because our code did, or its answer was cut short, says nothing of it.
    needed = [check, *answers[-1:], *(ran[x] for x in ran if x.kind == "lesson")]
    unfinished = next((x.unfinished for x in needed if x.unfinished), "")
    if fault:
        check, unfinished = fault, fault.unfinished or CRASHED
    verdict = _last(ran, at, "check", "visible").error.removeprefix("WrongAnswer: ")
    lines = [f"Your code raised {x.error}" for x in answers[-1:] if x.error]
    lines.append(verdict or ONLY_HIDDEN)
    stand_in = error_output("Unfinished", unfinished, check.error)
    cell.outputs = [stand_in] if unfinished else check.outputs
    cell.metadata[RESULT] = {
        "unfinished": unfinished,
        "error": check.error,
        "message": f"This {unfinished}." if unfinished else "\n".join(lines),
        "doubted": doubted,
        "stopped": any(outcome.unfinished == OUT_OF_TIME for outcome in ran.values()),
    }
