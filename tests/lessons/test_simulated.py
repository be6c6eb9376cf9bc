"""Simulated data never passes for real, however it came into a notebook."""

import json
import shutil

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

import idslab
from idslab.course import lesson as course
from idslab.course.simulated_stamp import STAMP
from idslab.data import catalogue, simulated
from idslab.data.captures import capture_files
from idslab.data.simulated import practice
from idslab_tools.cli import main

ROUTES = {
    "set-up": lambda: course.start(["ciciot2023"], "practice", "quick", 0),
    "load": lambda: idslab.load("ciciot2023", source="practice"),
    "no network": lambda: idslab.read("ciciot2023", source="auto"),
    "captures": lambda: capture_files("practice"),
    "simulator": lambda: practice.draw("nsl-kdd", "normal", 3),
}
SET_UP = "from idslab.course.lesson import start\nlesson = start([], 'real', 'quick', 0)"
SIMULATE = "import idslab; table = idslab.read('ciciot2023', 'practice')"


@pytest.mark.parametrize("route", ROUTES)
def test_the_mark_comes_by_any_route_and_outlasts_a_new_set_up(route, monkeypatch):
    shown = []
    monkeypatch.setattr(course, "display", lambda x, **_: shown.append(getattr(x, "data", x)))
    monkeypatch.setattr(course, "_take_cpus", lambda cpus: None)
    plt.switch_backend("Agg")

    def marks(lesson):
        lesson.record({"a": 1})
        lesson.beside_paper(paper := pd.DataFrame())
        hidden = shown[-1] is not paper
        recorded = shown[-1 if hidden else -2]["text/plain"]
        stamps = [text.get_text() for text in plt.figure().texts]
        plt.close("all")
        return {hidden, "simulated" in recorded, stamps == [STAMP]}

    first = course.start(["ciciot2023"], "real", "quick", 0)
    assert shown[-1].startswith("**Real data.**") and marks(first) == {False}
    ROUTES[route]()
    assert marks(first) == {True}
    again = course.start(["ciciot2023"], "real", "quick", 0)
    assert "Real data" not in shown[-1] and "restart the kernel" in shown[-1]
    assert marks(again) == {True}


@pytest.mark.parametrize("kept", ["file", "detector"])
def test_what_an_earlier_kernel_left_brings_the_mark(kept, tmp_path, monkeypatch):
    flows, path = idslab.load("ciciot2023", "binary", "practice", max_rows=100), tmp_path / "a.csv"
    if kept == "file":
        shutil.copy(practice.files(catalogue.get("ciciot2023"))[0], path)
    else:
        model = idslab.LMClassifier(hidden=1, max_iter=1)
        idslab.Detector(model, "minmax").fit(flows.features, flows.labels).save(path)
    monkeypatch.setattr(simulated, "seen", False)
    idslab.read(path) if kept == "file" else idslab.Detector.load(path)
    assert simulated.seen


def run(folder, *cells):
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
    nbformat.write(notebook, folder / "mine.ipynb")
    done = CliRunner().invoke(main, ["run", str(folder / "mine.ipynb"), "--out", str(folder / "o")])
    assert done.exit_code == 0, done.output
    (results,) = folder.rglob("results.json")
    executed = nbformat.read(results.with_name("mine.ipynb"), 4)
    return json.loads(results.read_text()), [cell.outputs for cell in executed.cells]


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell, data",
    [
        ("pass", "real"),
        (f"%%capture\n{SIMULATE}", "simulated"),
        (
            f"import subprocess, sys\nsubprocess.run([sys.executable, '-c', {SIMULATE!r}])",
            "simulated",
        ),
    ],
    ids=["nothing", "output hidden", "another process"],
)
def test_results_of_a_notebook_that_records_nothing(tmp_path, cell, data):
    assert run(tmp_path, cell)[0]["data"] == data


@pytest.mark.slow
def test_data_that_comes_after_the_last_record(tmp_path):
    real = "import pandas as pd\nlesson.record({'a': 1})\npd.DataFrame({'a': [1]})"
    results, outputs = run(tmp_path, SET_UP, real, SIMULATE, SET_UP, "table.head(2)")
    assert (results["source"], results["data"]) == ("practice", "simulated")
    plain = pd.DataFrame({"a": [1]})
    assert outputs[1][-1].data == {"text/plain": repr(plain), "text/html": plain._repr_html_()}
    assert [STAMP in text for text in outputs[4][0].data.values()] == [True, True]
