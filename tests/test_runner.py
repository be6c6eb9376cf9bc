"""`idslab run` and `idslab init`."""

import json

import nbformat
import pytest
from click.testing import CliRunner
from conftest import idslab_command, small_notebook, succeeds

from idslab.cli import main
from idslab.errors import IdslabError
from idslab.runner import editions, lessons


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def edit(path):
    notebook = lessons.read_notebook(path)
    notebook.cells[-1].source += "\n# my notes"
    nbformat.write(notebook, path)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["02", "-p", "learningrate=1"], "Did you mean 'learning_rate'"),
        (["02", "-p", "seed=one"], "seed must be a whole number"),
        (["02", "-p", "epochs=2.5"], "epochs must be a whole number"),
        (["02", "-p", "learning_rate=nan"], "above zero"),
        (["02", "-p", "size=clas"], "Did you mean 'class'"),
        (["02", "-p", "dataset=nslkdd"], "Did you mean 'nsl-kdd'"),
        (["02", "-p", "source=real"], "IDSLAB_OFFLINE"),
        (["02", "-p", "seed"], "NAME=VALUE"),
        (["00", "lightweight_mlp"], "Did you mean '02_lightweight_mlp'"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = invoke("run", *arguments)
    assert done.exit_code == 1 and message in done.output
    assert not list(tmp_path.iterdir())


def test_success_then_failure_in_one_folder(tmp_path):
    path = small_notebook(tmp_path / "mine.ipynb", "assert seed < 5, 'too large'")
    out = tmp_path / "out" / "mine"
    assert invoke("run", path, "-p", "seed=2", "--out", out.parent).exit_code == 0
    results = json.loads((out / "results.json").read_text())
    assert (results["format"], results["metrics"]) == (1, {"twice": 4})
    assert results["parameters"] == {"seed": 2, "note": "plain"} and "torch" in results["versions"]

    (out / "notes.txt").write_text("mine")
    done = invoke("run", path, "-p", "seed=7", "--out", out.parent)
    assert done.exit_code == 1
    assert (
        "mine failed in code cell 3 (assert seed < 5" in done.output and "too large" in done.output
    )
    assert {file.name for file in out.iterdir()} == {"mine.ipynb", "mine.html", "notes.txt"}

    edit(out / "mine.ipynb")
    assert "has been edited" in invoke("run", path, "--out", out.parent).output
    assert "my notes" in (out / "mine.ipynb").read_text()


def test_an_error_in_displaying_names_its_own_cell(tmp_path):
    body = "class Broken:\n    def _repr_html_(self):\n        1 / 0\nBroken()"
    done = invoke("run", small_notebook(tmp_path / "mine.ipynb", body), "--out", tmp_path / "out")
    assert "code cell 2 (class Broken:)" in done.output


def test_a_dead_kernel_is_reported(tmp_path):
    path = small_notebook(tmp_path / "mine.ipynb", "import os; os._exit(1)")
    assert "the kernel died" in invoke("run", path, "--out", tmp_path / "out").output


def test_each_run_gets_a_new_folder_and_our_own_kernel(tmp_path, monkeypatch):
    spec = tmp_path / "jupyter" / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text('{"argv": ["false"], "display_name": "broken", "language": "python"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    small_notebook(tmp_path / "mine.ipynb")
    for _ in range(2):
        succeeds(idslab_command("run", "mine.ipynb", cwd=tmp_path))
    assert len(list(tmp_path.glob("runs/*/mine/results.json"))) == 2


def test_init_stops_at_an_edited_lesson(tmp_path):
    assert invoke("init", tmp_path).exit_code == invoke("init", tmp_path).exit_code == 0
    assert len(list(tmp_path.rglob("*.ipynb"))) == 11
    edit(path := tmp_path / "03_mlp_as.ipynb")
    done = invoke("init", tmp_path)
    assert done.exit_code == 1 and path.name in done.output and "my notes" in path.read_text()


def test_a_solution_in_an_unmarked_cell_is_not_handed_out():
    cell = nbformat.v4.new_code_cell("### BEGIN SOLUTION\n42\n### END SOLUTION")
    with pytest.raises(IdslabError, match="give its answer away"):
        editions.student_edition(nbformat.v4.new_notebook(cells=[cell]))
