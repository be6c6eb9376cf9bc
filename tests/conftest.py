import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from helpers import (
    BIN,
    missing,
)

from idslab.data import catalogue
from idslab.data.catalogue import fetch

# The README's commands activate no venv, so nothing may count on finding its programs by name.
if sys.prefix != sys.base_prefix:
    os.environ["PATH"] = os.pathsep.join(x for x in os.get_exec_path() if Path(x) != BIN)


def pytest_addoption(parser):
    parser.addoption("--every-seed", action="store_true", help="try all the labs' answers on 20")


@pytest.fixture(autouse=True)
def no_data(request, monkeypatch, tmp_path_factory):
    """Every test is offline. Unless it asks for `real_data`, its data folder is empty too."""
    monkeypatch.setenv("IDSLAB_OFFLINE", "1")
    monkeypatch.setattr("idslab.data.simulated.seen", False)  # as in a fresh kernel
    monkeypatch.setattr("idslab_files.threads._may_use_threads", True)
    monkeypatch.delenv("IDSLAB_MIRROR", raising=False)
    if "real_data" not in request.fixturenames:
        monkeypatch.setenv("IDSLAB_DATA", str(tmp_path_factory.mktemp("no-data")))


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
