"""Execute runs on a Dask cluster. The data travels with them, so no disk needs to be shared."""

import shutil
import uuid
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, cast

from distributed import Client, WorkerPlugin, as_completed, get_worker

import idslab
from idslab.data import catalogue
from idslab.data.catalogue import fetch
from idslab.errors import IdslabError
from idslab_files import list_paths
from idslab_tools.runner.execute import GROUP, execute, stop_kernels
from idslab_tools.runner.runs import Run

MAX_SHIPPED_BYTES = 10**9  # the scheduler holds a copy in memory


class Cargo(WorkerPlugin):
    """Files that the scheduler hands to every worker, also to one that joins or restarts later."""

    def __init__(self, name: str, files: dict[str, bytes]) -> None:
        self.name, self.files = name, files

    def setup(self, worker: Any) -> None:
        folder = Path(worker.local_directory) / self.name
        folder.mkdir(exist_ok=True)
        for relative, content in self.files.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_bytes(content)

    def teardown(self, worker: Any) -> None:
        shutil.rmtree(Path(worker.local_directory) / self.name, ignore_errors=True)


def _execute_on_worker(run: Run, cargo: str, version: str) -> Run:
    if idslab.__version__ != version:
        error = f"A worker has idslab {idslab.__version__}; install {version} there."
        return replace(run, error=error)
    folder = str(Path(get_worker().local_directory) / cargo)
    environment = {"IDSLAB_DATA": folder, "IDSLAB_OFFLINE": "1", "IDSLAB_THREADS": "1"}
    return execute(run, environment | {GROUP: cargo}, folder)


def _portable(run: Run, given: dict[str, Any]) -> Run:
    """Copy a run for a worker, which opens none of its paths: Linux can't load a WindowsPath."""
    lesson = replace(run.lesson, path=cast(Path, PurePath(run.lesson.path)))
    return replace(run, lesson=lesson, given=given, folder=cast(Path, PurePath(run.folder)))


def _catalogue_files(run: Run) -> dict[str, Path]:
    """Find the catalogue's files that a run reads and this machine has, by their place in data/."""
    wanted = []
    if run.lesson.stated.get("captures"):
        wanted += [f"captures/{file.name}" for file in catalogue.captures().values()]
    for what in run.lesson.data(run.given):
        if dataset := catalogue.find(what):
            wanted += [dataset.place(file) for file in dataset.sample]
            if run.parameters.get("size") == "paper":
                wanted += [dataset.place(file) for file in dataset.full]
    paths = {place: fetch.data_folder() / place for place in wanted}
    return {place: path for place, path in paths.items() if path.exists()}


def _pack(runs: Sequence[Run]) -> tuple[dict[str, bytes], list[Run]]:
    """Collect the files that the runs read, and make copies of the runs that read them there."""
    places: dict[str, Path] = {}
    copies = []
    for run in runs:
        places |= {name: Path(name) for name in run.files}
        if run.parameters.get("source") != "practice":
            places |= _catalogue_files(run)
        given = dict(run.given)
        for what in run.lesson.data(run.given):
            if catalogue.find(what) is None:
                paths = [path for path, _ in list_paths(what)]
                folder = f"own/{uuid.uuid5(uuid.NAMESPACE_URL, repr(paths)).hex}"
                places |= {f"{folder}/{at:06}/{path.name}": path for at, path in enumerate(paths)}
                given["dataset"] = folder
        copies.append(_portable(run, given))
    size = sum(path.stat().st_size for path in places.values())
    if size > MAX_SHIPPED_BYTES:
        raise IdslabError(
            f"These runs read {size / 1e9:.1f} GB, and at most {MAX_SHIPPED_BYTES / 1e9:g} GB is "
            "sent to a cluster. Use fewer files, or run the batch without --scheduler."
        )
    return {place: path.read_bytes() for place, path in places.items()}, copies


def run_on_cluster(runs: Sequence[Run], address: str) -> Generator[Run, None, None]:
    """Yield each run as it ends. Dask gives the run of a worker that dies to another."""
    files, copies = _pack(runs)
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise IdslabError(f"No Dask scheduler answers at {address}. Check the address.") from error
    name = f"idslab-{uuid.uuid4().hex}"
    with client:
        client.register_plugin(Cargo(name, files))
        try:
            futures = {
                client.submit(_execute_on_worker, copy, name, idslab.__version__, pure=False): run
                for run, copy in zip(runs, copies, strict=True)
            }
            for future in as_completed(futures):
                run = futures.pop(future)
                try:
                    run.take_outcome(future.result())
                except Exception as error:
                    run.error = f"{run.lesson.name} failed on the cluster: {error!r}"
                yield run
        finally:
            # Cancelling a future doesn't stop its kernel; we must do that ourselves.
            client.cancel(list(futures))
            client.run(stop_kernels, name, on_error="ignore")
            client.unregister_worker_plugin(name)
