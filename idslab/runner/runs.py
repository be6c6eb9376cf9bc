"""One run of one lesson: check its data, then keep its notebook, its page and its results."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from idslab.course.provenance import checksums
from idslab.data import catalogue, fetch
from idslab.data.collection import collect
from idslab.data.loading import settle_source
from idslab.errors import IdslabError
from idslab.runner import editions, lessons
from idslab.runner.execute import Job, Outcome
from idslab.runner.html import SIGNATURE
from idslab.runner.saving import write_files
from idslab.runner.workers import run_here

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Run:
    """A lesson with its parameters, and the folder that gets its output."""

    lesson: lessons.LessonFile
    given: dict[str, Any]
    folder: Path
    student: str | None = None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.lesson.defaults | self.given

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.lesson.name}{suffix}"

    def job(self, **conditions: Any) -> Job:
        notebook = editions.without_outputs(self.lesson.notebook)
        for cell in notebook.cells:
            if "injected-parameters" in cell.metadata.get("tags", []) and self.given:
                # papermill replaces this cell, as in a handout, so its values must come along.
                return Job(self.lesson.name, notebook, self.parameters, **conditions)
        return Job(self.lesson.name, notebook, self.given, **conditions)


def check_data(run: Run) -> dict[str, str]:
    """Fetch or recognise what a run will read, and return its checksums."""
    parameters, found = run.parameters, dict[str, str]()
    data = run.lesson.data(run.given)
    named = [dataset for what in data if (dataset := catalogue.find(what))]
    names = [dataset.name for dataset in named]
    source = settle_source(parameters.get("source", "real"), names, progress=True)
    for dataset in named if source == "real" else []:
        fetch.fetch(dataset, dataset.sample, progress=True)
    for what in data:
        if catalogue.find(what) is None:
            collect(what, parameters.get("label"))
        found |= checksums(what, source, parameters.get("size", "class"))
    return found


def read_results(path: Path) -> dict[str, Any] | None:
    """Return a results file's contents, or None if the path holds none of ours."""
    with suppress(OSError, ValueError):
        results = json.loads(path.read_text(encoding="utf-8"))
        if isinstance(results, dict) and {"format", "lesson", "metrics"} <= set(results):
            return results if results["format"] == RESULTS_FORMAT else None
    return None


def check_folder(run: Run) -> None:
    """Stop if the run would replace anything that an earlier run didn't write."""
    editions.check_replaceable(run.file(".ipynb"), "run")
    page, results = run.file(".html"), run.folder / "results.json"
    foreign = {
        page: page.exists() and SIGNATURE.encode() not in page.read_bytes(),
        results: results.exists() and read_results(results) is None,
    }
    for path in filter(foreign.get, foreign):
        raise IdslabError(f"{path} is not from an earlier run. Move it, or choose another --out.")


def save(run: Run, outcome: Outcome, **extra: Any) -> dict[str, Any] | None:
    """Write a run's files. Only a success gets a results.json, which is also returned."""
    check_folder(run)
    (run.folder / "results.json").unlink(missing_ok=True)
    if outcome.notebook is None:
        return None
    files = {run.file(".ipynb"): editions.sealed(outcome.notebook, "run")}
    files[run.file(".html")] = outcome.html
    results = None
    if not outcome.error:
        results = results_of(run.lesson.name, run.parameters, outcome) | extra
        files[run.folder / "results.json"] = json.dumps(results, indent=1) + "\n"
    write_files(files)
    return results


def results_of(lesson: str, parameters: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    """Gather what `lesson.record` left in an executed notebook's output."""
    cells = outcome.notebook.cells if outcome.notebook else []
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    records = [found for output in outputs if (found := output.get("metadata", {}).get("idslab"))]
    simulated = any(record["simulated"] for record in records)
    metrics = {name: value for record in records for name, value in record["metrics"].items()}
    return {
        "format": RESULTS_FORMAT,
        "lesson": lesson,
        "parameters": parameters,
        "source": "practice" if simulated else "real",
        "data": "simulated" if simulated else "real",
        "checksums": {name: x for record in records for name, x in record["checksums"].items()},
        "versions": outcome.versions,
        "seconds": round(outcome.seconds, 1),
        "metrics": {
            n: x for n, x in metrics.items() if isinstance(x, int | float) and math.isfinite(x)
        },
    }


def run_lessons(
    names: Sequence[str], texts: Mapping[str, str], out: Path | None, say: Callable[[str], None]
) -> bool:
    """Check everything, then run the lessons in turn. Return whether all of them succeeded."""
    chosen = list(dict.fromkeys(map(lessons.find, names))) or lessons.numbered()
    lessons.check_names(chosen, list(texts))
    given = [lesson.read_parameters(texts) for lesson in chosen]
    for lesson, parameters in zip(chosen, given, strict=True):
        check_data(Run(lesson, parameters, Path()))
    out = out or _new_folder()
    runs = [Run(lesson, p, out / lesson.name) for lesson, p in zip(chosen, given, strict=True)]
    for run in runs:
        check_folder(run)
    for run in runs:
        run.folder.mkdir(parents=True, exist_ok=True)
    succeeded = True
    with closing(run_here([run.job(progress=True) for run in runs])) as outcomes:
        for at, outcome in outcomes:
            run = runs[at]
            if results := save(run, outcome):
                took = f"{outcome.seconds:.0f} s, {results['data']} data"
                say(f"[{at + 1}/{len(runs)}] {run.lesson.name}: {took}")
            else:
                partial = f"\nThe partial notebook is {run.file('.ipynb')}" * bool(outcome.notebook)
                say(f"[{at + 1}/{len(runs)}] {outcome.error}{partial}")
                succeeded = False
    say(f"The results are in {out.absolute()}: open a lesson's .html file in a browser.")
    return succeeded


def _new_folder() -> Path:
    stem = f"{datetime.now():%Y-%m-%d_%H%M%S}"
    for number in count(1):
        folder = Path("runs") / (stem if number == 1 else f"{stem}_{number}")
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder
