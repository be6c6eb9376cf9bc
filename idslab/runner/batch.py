"""Carry out a plan: run what is missing, failed or changed, and report on all of it."""

import hashlib
import json
import os
from collections.abc import Callable, Generator
from contextlib import chdir, closing
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from idslab.data.fetch import data_folder
from idslab.errors import IdslabError
from idslab.resources import free_memory, usable_cpus
from idslab.runner import editions, runs
from idslab.runner.execute import Outcome, versions
from idslab.runner.handouts import write_handouts
from idslab.runner.plan import Plan, read_plan
from idslab.runner.report import Row, write_report
from idslab.runner.saving import write_files
from idslab.runner.workers import run_here

BATCH_FORMAT = 1


def run_batch(
    path: Path,
    out: Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    say: Callable[[str], None] = print,
) -> bool:
    """Check the whole plan, then run it. Return whether every run has succeeded."""
    out = (out or Path("runs") / path.stem).absolute()
    plan = read_plan(path, out)
    if scheduler and not find_spec("distributed"):
        raise IdslabError("--scheduler needs Dask. Install it with `pip install distributed`.")
    _check_folder(out, plan)
    keys = _run_keys(plan)
    if dry_run:
        rows = _earlier_rows(plan, keys)
        for row in rows:
            say(f"{'done  ' if row.results else 'to run'}  {row.description}")
        say(f"{len(rows)} runs, {sum(not row.results for row in rows)} of them still to do.")
        return True
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".lock", timeout=0).acquire()
    except Timeout as error:
        raise IdslabError(
            f"Another batch is using {out}. Wait, or choose another --out."
        ) from error
    with lock:
        write_files({out / "batch.json": _marker(plan)})
        rows = _earlier_rows(plan, keys)
        write_handouts(plan, out)
        try:
            _run_missing(plan, rows, keys, jobs, scheduler)
        finally:
            write_report(plan.name, rows, out)
    failures = [row for row in rows if row.error]
    for row in failures:
        say(f"{row.description}\n  {row.error}")
    say(f"{len(rows) - len(failures)} of {len(rows)} runs succeeded. Open {out / 'index.html'}")
    return not failures


def _marker(plan: Plan) -> str:
    return json.dumps({"format": BATCH_FORMAT, "plan": plan.name}) + "\n"


def _check_folder(out: Path, plan: Plan) -> None:
    marker = out / "batch.json"
    if marker.exists():
        if marker.read_text(encoding="utf-8") != _marker(plan):
            raise IdslabError(
                f"{out} belongs to another plan or a later release (see its batch.json), whose "
                "report and handouts would be lost. Choose another --out."
            )
    elif (out / "index.html").exists() or (out / "summary.csv").exists():
        raise IdslabError(f"{out} has a report that no batch wrote. Choose another --out.")


def _run_keys(plan: Plan) -> list[str]:
    """Check and fetch the data, once each. Hash everything that decides each run's result."""
    checked, keys, packages = {}, [], versions()
    with _in_folder_of(plan):
        for run in plan.runs:
            reading = [run.parameters.get(name) for name in ("source", "size", "label")]
            data = repr([run.lesson.data(run.given), reading])
            if data not in checked:
                checked[data] = runs.check_data(run)
            inputs = [run.parameters, editions.digest(run.lesson.notebook), checked[data], packages]
            keys.append(hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest())
    return keys


def _in_folder_of(plan: Plan) -> chdir:
    """Work where the plan's own paths start, without moving a relative IDSLAB_DATA."""
    if os.environ.get("IDSLAB_DATA"):
        os.environ["IDSLAB_DATA"] = str(data_folder())
    return chdir(plan.folder)


def _earlier_rows(plan: Plan, keys: list[str]) -> list[Row]:
    rows = []
    for run, key in zip(plan.runs, keys, strict=True):
        results = runs.read_results(run.folder / "results.json")
        whole = run.file(".ipynb").exists() and run.file(".html").exists()
        rows.append(Row(run, results if whole and results and results.get("key") == key else None))
    return rows


def _run_missing(
    plan: Plan, rows: list[Row], keys: list[str], jobs: int | None, scheduler: str | None
) -> None:
    todo = [at for at, row in enumerate(rows) if row.results is None]
    for at in todo:
        runs.check_folder(rows[at].run)
    if not todo:
        return
    outcomes = _outcomes(plan, [rows[at].run for at in todo], jobs, scheduler)
    bar = tqdm(total=len(rows), initial=len(rows) - len(todo), unit="run", desc=plan.name)
    with _in_folder_of(plan), closing(outcomes), bar:
        for position, outcome in outcomes:
            row = rows[todo[position]]
            row.error, row.seconds = outcome.error, outcome.seconds
            try:
                row.results = runs.save(row.run, outcome, key=keys[todo[position]])
            except (OSError, IdslabError) as error:
                row.error = f"{row.run.lesson.name} could not be saved: {error}"
            bar.update()


def _outcomes(
    plan: Plan, todo: list[runs.Run], jobs: int | None, scheduler: str | None
) -> Generator[tuple[int, Outcome], None, None]:
    at_once = jobs or max(1, min(usable_cpus(), free_memory() // 1_500_000_000))
    threads = str(max(1, usable_cpus() // min(at_once, len(todo))))
    environment = dict.fromkeys(["IDSLAB_THREADS", "OMP_NUM_THREADS"], threads)
    conditions = {"folder": str(plan.folder), "environment": environment}
    work = [run.job(time_limit=plan.time_limit, **conditions) for run in todo]
    if scheduler is None:
        return run_here(work, at_once)
    from idslab.runner.cluster import run_on_cluster  # Dask is an optional extra

    return run_on_cluster(todo, work, scheduler)
