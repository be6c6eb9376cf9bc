"""A kernel for one notebook, whose cells each get a time limit."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty
from threading import Event
from time import monotonic

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from nbformat.v4 import new_output, output_from_msg

from idslab.data.catalogue.fetch import data_folder
from idslab_tools.runner.execute import kernel_settings

OUT_OF_TIME, CRASHED = "ran out of time", "could not be run"
MAX_PRINTED = 5_000  # characters kept of what a cell prints
GRACE = 5  # seconds for an interrupted cell to end


@dataclass
class Outcome:
    """What came of a cell."""

    outputs: list[NotebookNode] = field(default_factory=list)
    error: str = ""  # the exception that it raised
    unfinished: str = ""  # OUT_OF_TIME or CRASHED
    is_fatal: bool = False  # the kernel is dead, or deaf

    @property
    def failed(self) -> bool:
        return bool(self.error or self.unfinished)


@dataclass
class Kernel:
    """A running kernel, which gives up as soon as `stop` is set."""

    manager: KernelManager
    client: BlockingKernelClient
    stop: Event

    def run(self, code: str, seconds: float) -> Outcome:
        """Run a cell, and interrupt it if it takes too long."""
        request = self.client.execute(code, allow_stdin=False, stop_on_error=False)
        if outcome := self._wait(request, seconds):
            return outcome
        if self.stop.is_set() or not self.manager.is_alive():
            return Outcome(unfinished=CRASHED, is_fatal=True)
        self.manager.interrupt_kernel()
        return Outcome(unfinished=OUT_OF_TIME, is_fatal=not self._wait(request, GRACE))

    def _wait(self, request: str, seconds: float) -> Outcome | None:
        """Gather a cell's output. Warnings are dropped, or nbgrader would give it no marks."""
        outcome, printed, receive = Outcome(), "", self.client.get_iopub_msg
        end = monotonic() + seconds
        while self.manager.is_alive() and not self.stop.is_set() and monotonic() < end:
            with suppress(Empty):
                message = receive(timeout=0.2)
                kind, content = message["msg_type"], message["content"]
                if message["parent_header"].get("msg_id") != request:
                    continue
                if kind == "stream" and content["name"] == "stdout":
                    printed = (printed + content["text"])[-MAX_PRINTED:]
                elif kind == "execute_result":
                    outcome.outputs.append(output_from_msg(message))
                elif kind == "status" and content["execution_state"] == "idle":
                    receive = self.client.get_shell_msg  # its reply says whether it raised
                elif kind == "execute_reply":
                    if content["status"] != "ok":
                        name, value = content.get("ename", "Error"), content.get("evalue", "")
                        outcome.error = f"{name}: {value}"[:MAX_PRINTED]
                        outcome.outputs = [error_output(name, outcome.error)]
                    outcome.outputs[:0] = [new_output("stream", text=printed)] if printed else []
                    return outcome
        return None


def error_output(name: str, *lines: str) -> NotebookNode:
    return new_output("error", ename=name, evalue="", traceback=list(lines))


@contextmanager
def new_kernel(folder: Path, scratch: Path, stop: Event) -> Iterator[Kernel]:
    """Start a kernel in `folder`, with its own files in `scratch`."""
    manager = KernelManager(**kernel_settings(scratch))
    variables = {
        "IDSLAB_DATA": str(data_folder()),
        **dict.fromkeys(["IDSLAB_THREADS", "OMP_NUM_THREADS"], "1"),
        **dict.fromkeys(["TMPDIR", "IPYTHONDIR"], str(scratch)),
        # A student's `%pip install` must not change the marker's packages.
        **dict.fromkeys(["PIP_DRY_RUN", "PIP_NO_INDEX"], "1"),
    }
    quiet = dict.fromkeys(["stdout", "stderr"], subprocess.DEVNULL)
    manager.start_kernel(cwd=str(folder), env=os.environ | variables, **quiet)
    client = manager.blocking_client()
    try:
        client.start_channels(hb=False)
        client.wait_for_ready(timeout=120)
        yield Kernel(manager, client, stop)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
