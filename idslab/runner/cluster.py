"""Run jobs on a Dask cluster. The data travels with them, so no disk needs to be shared."""

import shutil
import uuid
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from distributed import Client, WorkerPlugin, as_completed, get_worker

import idslab
from idslab.data import catalogue, fetch
from idslab.data.files import list_paths
from idslab.errors import IdslabError
from idslab.runner.execute import Job, Outcome, execute
from idslab.runner.runs import Run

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


def _execute_on_worker(job: Job, cargo: str, version: str) -> Outcome:
    if idslab.__version__ != version:
        return Outcome(error=f"A worker has idslab {idslab.__version__}; install {version} there.")
    folder = str(Path(get_worker().local_directory) / cargo)
    environment = {"IDSLAB_DATA": folder, "IDSLAB_OFFLINE": "1", "IDSLAB_THREADS": "1"}
    return execute(replace(job, folder=folder, environment=environment))


def _pack(runs: Sequence[Run], jobs: Sequence[Job]) -> tuple[dict[str, bytes], list[Job]]:
    """Collect the files that the runs read, and point each job at its copy of the user's own."""
    places: dict[str, Path] = {}
    moved = []
    for run, job in zip(runs, jobs, strict=True):
        for what in run.lesson.data(run.given):
            if dataset := catalogue.find(what):
                full = run.parameters.get("size") == "paper"
                for file in dataset.sample + dataset.full * full:
                    path = fetch.data_folder() / dataset.name / file.name
                    if path.exists() and run.parameters.get("source") != "practice":
                        places[f"{dataset.name}/{file.name}"] = path
            else:
                paths = [path for path, _ in list_paths(what)]
                folder = f"own/{uuid.uuid5(uuid.NAMESPACE_URL, repr(paths)).hex}"
                places |= {f"{folder}/{at:06}/{path.name}": path for at, path in enumerate(paths)}
                job = replace(job, parameters=job.parameters | {"dataset": folder})
        moved.append(job)
    if (size := sum(path.stat().st_size for path in places.values())) > MAX_SHIPPED_BYTES:
        raise IdslabError(
            f"These runs read {size / 1e9:.1f} GB, and at most {MAX_SHIPPED_BYTES / 1e9:g} GB is "
            "sent to a cluster. Use fewer files, or run the batch without --scheduler."
        )
    return {place: path.read_bytes() for place, path in places.items()}, moved


def run_on_cluster(
    runs: Sequence[Run], jobs: Sequence[Job], address: str
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each job's position and outcome. Dask reruns the job of a worker that dies."""
    files, jobs = _pack(runs, jobs)
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise IdslabError(f"No Dask scheduler answers at {address}. Check the address.") from error
    name = f"idslab-{uuid.uuid4().hex}"
    with client:
        client.register_plugin(Cargo(name, files))
        try:
            futures = {
                client.submit(_execute_on_worker, job, name, idslab.__version__, pure=False): at
                for at, job in enumerate(jobs)
            }
            for future in as_completed(futures):
                at = futures.pop(future)
                try:
                    outcome = future.result()
                except Exception as error:
                    outcome = Outcome(error=f"{jobs[at].name} failed on the cluster: {error!r}")
                yield at, outcome
        finally:
            # Cancelling a future doesn't stop its kernel; we must do that ourselves.
            client.cancel(list(futures))
            client.run(_stop_kernels, name, on_error="ignore")
            client.unregister_worker_plugin(name)


def _stop_kernels(cargo: str) -> None:
    """On a worker, kill the kernels of this batch, known by the folder that they started in."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if Path(child.cwd()).name == cargo:
                child.kill()
