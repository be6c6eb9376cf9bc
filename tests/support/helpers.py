"""What many tests share: running the command, waiting, and small tables and notebooks."""

import os
import subprocess
import sysconfig
import time
import tomllib
from pathlib import Path

import nbformat
import psutil
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from idslab.data import catalogue
from idslab.data.simulated import practice
from idslab_tools.cli import main

ROOT = Path(__file__).resolve().parents[2]


BIN = Path(sysconfig.get_path("scripts"))


def missing(what):
    """Skip on a developer's machine, but never in CI, where a skip would hide a gap."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def command(*arguments, cwd=None, **options):
    return subprocess.run(
        list(map(str, arguments)), cwd=cwd, capture_output=True, encoding="utf-8", **options
    )


def invoke(*arguments, **options):
    """Run the command in this process."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


def idslab_command(*arguments, cwd=None, **options):
    return command(BIN / "idslab", *arguments, cwd=cwd, **options)


def succeeds(done):
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def until(condition, seconds=120):
    for _ in range(10 * seconds):
        if condition():
            return
        time.sleep(0.1)
    raise AssertionError("gave up waiting")


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored_notebooks(solutions=False):
    """Name the files that notebooks/ should hold, going by the sources and not by what it holds."""
    sources = ROOT / "notebooks" / "src"
    taught = {f"{path.stem}.ipynb" for path in sources.glob("*.py")}  # the capstone too
    taught |= {f"labs/{path.stem}.ipynb" for path in sources.glob("labs/*.py")}
    companions = {f"papers/{path.stem}.ipynb" for path in sources.glob("papers/*.py")}
    assert taught and companions
    return taught | companions | {f"solutions/{name}" for name in taught if solutions}


def small_notebook(path, body="pass", parameters='seed = 0\nnote = "plain"'):
    """Write a notebook that runs in a second, and records its seed as a lesson would."""
    record = (
        "found = {'metrics': {'twice': 2.0 * seed}, 'simulated': False, 'checksums': {}}\n"
        "display({'text/plain': note}, raw=True, metadata={'idslab': found})"
    )
    cells = [new_code_cell(parameters, metadata={"tags": ["parameters"]})]
    nbformat.write(new_notebook(cells=[*cells, new_code_cell(body), new_code_cell(record)]), path)
    return path


def simulated(name, rows=300, seed=0, file=None):
    """Simulate a sample file, with its column names stripped."""
    table = practice.simulate(name, file or catalogue.get(name).sample[0].name, rows, seed)
    return table.rename(columns=lambda column: column.strip("\ufeff "))


PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
