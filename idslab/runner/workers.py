"""Run jobs in processes on this machine, and leave no kernel behind."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait

import psutil
from tqdm import tqdm

from idslab.runner.execute import Job, Outcome, execute


class Worker:
    """One process that executes jobs in turn. Unlike in a pool, its death harms no other."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        with suppress(psutil.NoSuchProcess):
            _kill_descendants(psutil.Process(self.process.pid))
        self.process.kill()
        self.process.join()


def _kill_descendants(process: psutil.Process) -> None:
    for child in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    tqdm.set_lock(threading.RLock())  # its usual lock is reported as leaked when we are killed
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError):
        while True:
            job = pipe.recv()
            try:
                pipe.send(execute(job))
            except Exception as error:
                pipe.send(Outcome(error=f"{job.name} could not run: {error!r}"))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        _kill_descendants(psutil.Process())
        os._exit(1)


def run_here(jobs: Sequence[Job], at_once: int = 1) -> Generator[tuple[int, Outcome], None, None]:
    """Yield each job's position and outcome as it finishes. Closing this stops every kernel."""
    waiting = list(enumerate(jobs))
    workers = [Worker() for _ in range(min(at_once, len(jobs)))]
    busy: dict[Worker, int] = {}
    try:
        while waiting or busy:
            for worker in workers:
                if waiting and worker not in busy:
                    busy[worker], job = waiting.pop(0)
                    with suppress(OSError):  # a dead worker is noticed below
                        worker.pipe.send(job)
            ready = wait([worker.pipe for worker in busy])
            for worker in [worker for worker in busy if worker.pipe in ready]:
                at = busy.pop(worker)
                try:
                    outcome = worker.pipe.recv()
                except (EOFError, OSError):  # its kernel sees that its parent is gone, and exits
                    outcome = Outcome(error=f"{jobs[at].name} failed: its worker was killed")
                    worker.stop()
                    workers[workers.index(worker)] = Worker()
                yield at, outcome
    finally:
        for worker in workers:
            worker.stop()
