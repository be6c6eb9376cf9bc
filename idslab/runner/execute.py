"""Execute one notebook with papermill. Nothing here needs a disk shared with the caller."""

import logging
import os
import platform
import tempfile
import time
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode

import idslab
from idslab.runner.html import to_html

PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "torch", "papermill")


@dataclass(frozen=True)
class Job:
    """A notebook to execute, and the conditions to do it under."""

    name: str
    notebook: NotebookNode
    parameters: dict[str, Any] = field(default_factory=dict)
    folder: str = "."  # where the kernel starts
    environment: dict[str, str] = field(default_factory=dict)
    time_limit: float | None = None  # seconds for the whole notebook
    progress: bool = False


@dataclass(frozen=True)
class Outcome:
    """What came of a job. After an error the notebook is partial, or missing if its worker died."""

    notebook: NotebookNode | None = None
    html: str = ""
    error: str = ""
    seconds: float = 0.0
    versions: dict[str, str] = field(default_factory=dict)


def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that decide a result."""
    found = {name: version(name) for name in PACKAGES}
    return {"python": platform.python_version(), "idslab": idslab.__version__, **found}


def execute(job: Job) -> Outcome:
    """Run a job to its end or its first error."""
    for name in ("papermill", "papermill.translators"):
        logging.getLogger(name).setLevel(logging.CRITICAL)  # we report failures ourselves
    start, error = time.monotonic(), ""

    def time_left(cell: NotebookNode) -> float | None:
        return max(0.1, start + job.time_limit - time.monotonic()) if job.time_limit else None

    with tempfile.TemporaryDirectory(prefix="idslab-") as scratch:
        output = Path(scratch) / "output.ipynb"
        try:
            papermill.execute_notebook(
                job.notebook,
                output,
                job.parameters,
                kernel_name="python3",
                language="python",
                progress_bar=job.progress and {"desc": job.name, "leave": False, "disable": None},
                kernel_manager_class=_kernel_manager(job, Path(scratch)),
                timeout_func=time_left,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as failure:
            error = f"{failure.ename}: {failure.evalue}"
        except CellTimeoutError:
            error = f"it passed the time limit of {job.time_limit:g} seconds"
        except DeadKernelError:
            error = "the kernel died, most likely for lack of memory"
        notebook = nbformat.read(output, as_version=4)
    seconds = time.monotonic() - start
    error = error and f"{job.name} failed{_where(notebook)}: {error[:600]}"
    return Outcome(notebook, to_html(notebook, job.name), error, seconds, versions())


def _kernel_manager(job: Job, scratch: Path) -> type[AsyncKernelManager]:
    class OurKernel(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no kernel folders, a user's own "python3" can't replace this environment's.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            self.connection_file = str(scratch / "kernel.json")
            if os.name == "posix":  # socket files, unlike ports, can't be taken by a parallel run
                self.transport, self.ip = "ipc", str(scratch / "socket")

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # The kernel is killed at the end, so its temporary files go where we clean up.
            environment = os.environ | job.environment | {"TMPDIR": str(scratch)}
            await super().start_kernel(**options | {"cwd": job.folder, "env": environment})

    return OurKernel


def _where(notebook: NotebookNode) -> str:
    """Name the first cell with an error, or else the one that was running at the end."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    started = [at for at, cell in enumerate(code) if cell.metadata["papermill"].get("start_time")]
    if not started:
        return ""
    # An error while drawing a figure doesn't stop the cells that follow it.
    failed = [at for at in started if any(x.output_type == "error" for x in code[at].outputs)]
    at = failed[0] if failed else started[-1]
    first_line = code[at].source.strip().partition("\n")[0]
    return f" in code cell {at + 1} ({first_line[:50]})"
