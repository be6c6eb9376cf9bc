import os
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

from idslab.data import catalogue, fetch, practice
from idslab_tools.cli import main

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sysconfig.get_path("scripts"))

# The README's commands activate no venv, so nothing may count on finding its programs by name.
if sys.prefix != sys.base_prefix:
    os.environ["PATH"] = os.pathsep.join(x for x in os.get_exec_path() if Path(x) != BIN)


@pytest.fixture(autouse=True)
def no_data(request, monkeypatch, tmp_path_factory):
    """Every test is offline. Unless it asks for `real_data`, its data folder is empty too."""
    monkeypatch.setenv("IDSLAB_OFFLINE", "1")
    monkeypatch.setattr("idslab.data.simulated.seen", False)  # as in a fresh kernel
    monkeypatch.delenv("IDSLAB_MIRROR", raising=False)
    if "real_data" not in request.fixturenames:
        monkeypatch.setenv("IDSLAB_DATA", str(tmp_path_factory.mktemp("no-data")))


def missing(what):
    """Skip on a developer's machine, but never in CI, where a skip would hide a gap."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture
def real_data():
    try:
        for dataset in catalogue.everything().values():
            fetch.fetch(dataset, dataset.sample)
    except fetch.UnavailableError:
        missing("the real samples: run `idslab fetch`")
    return fetch.data_folder()


@pytest.fixture
def page():
    """A browser tab that may load only local files and loopback pages, and notes any error."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("google-chrome") or missing("Chromium")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.problems = []
        tab.on("pageerror", lambda error: tab.problems.append(str(error)))

        def refuse(route):
            tab.problems.append(route.request.url)
            route.abort()

        tab.route(lambda url: url.startswith("http") and "//127.0.0.1" not in url, refuse)
        yield tab


@pytest.fixture
def save(tmp_path):
    """Write a table, a text or bytes to a file, and return its path."""

    def write(content, name="flows.csv", **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n", **options)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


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
