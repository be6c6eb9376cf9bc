"""Nothing is handed out until the solutions earn full marks, from what a student will have."""

import shutil

import homework
import nbformat
import pytest
from courses import grades, make_course, zipped
from helpers import ROOT
from homework import RIGHT, Copy

from idslab.errors import IdslabError
from idslab_tools.batch.plan import read_plan
from idslab_tools.build import build
from idslab_tools.commands.batch import run_batch
from idslab_tools.runner.lessons import read_notebook


def write_plan(folder, more="", change=lambda text: text):
    (folder / "private").mkdir(exist_ok=True)
    homework.solved(folder / "private", change=change)
    (folder / "r.csv").write_text("id\n007\n")
    (folder / "week.yml").write_text(f"lessons: private/homework.ipynb\nroster: r.csv\n{more}")
    return folder / "week.yml"


def repeat_a_name(path):
    """Make the notebook that an earlier release would have built."""
    notebook = read_notebook(path)
    (check,) = [cell for cell in notebook.cells if "HIDDEN" in cell.source]
    check.metadata.nbgrader.grade_id = "double-check"
    nbformat.write(notebook, path)


@pytest.mark.parametrize(
    "cell", ['answer="mean_count"', 'check="mean_count"', '[markdown] answer="mean_count-check"']
)
def test_a_name_used_twice_is_refused_at_build(tmp_path, cell):
    shutil.copytree(ROOT / "docs/examples/private/src", tmp_path / "src")
    with (tmp_path / "src/homework.py").open("a") as source:
        source.write(f"\n# %% {cell}\n# More.\n")
    with pytest.raises(IdslabError, match="homework.py uses the name 'mean_count.*' twice"):
        build(tmp_path, (), False, False, print)
    assert not list(tmp_path.rglob("*.ipynb"))


def test_and_at_batch(tmp_path):
    plan = write_plan(tmp_path)
    repeat_a_name(tmp_path / "private/homework.ipynb")
    with pytest.raises(IdslabError, match="'double-check' twice"):
        run_batch(plan, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_and_at_mark(tmp_path):
    from idslab_tools.marking.mark import mark

    course = make_course(tmp_path, "id\n007\n")
    repeat_a_name(course.source_folder / "homework.ipynb")
    with pytest.raises(IdslabError, match="'double-check' twice"):
        mark(course.folder)


@pytest.mark.parametrize(
    "old, new, fault",
    [
        ("return 2 * x", "return x", "double-check: .*Twice 4 is 8"),
        ("### END HIDDEN", "1.5\n### END HIDDEN", "total-check: it gives 1.5 of 2"),
    ],
)
def test_solutions_that_lose_a_mark_are_not_handed_out(tmp_path, old, new, fault):
    plan = write_plan(tmp_path, change=lambda text: text.replace(old, new))
    with pytest.raises(IdslabError, match=f"no handout was written.*{fault}"):
        run_batch(plan, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_an_assignments_files_reach_the_handouts_the_keys_and_marking(tmp_path):
    from idslab_tools.marking.mark import mark

    def change(text):
        return text.replace("range(1000)", "open('data/ports.bin', 'rb').read()")

    plan, out = write_plan(tmp_path, change=change), tmp_path / "out"
    (data := tmp_path / "data" / "ports.bin").parent.mkdir()
    data.write_bytes(bytes(range(1, 256)))
    with pytest.raises(IdslabError, match="under `files`.*FileNotFoundError.*ports.bin"):
        run_batch(plan, out)
    assert not out.exists()
    assert run_batch(write_plan(tmp_path, "files: data", change), out)
    assert (out / "handouts/007/data/ports.bin").read_bytes() == data.read_bytes()

    work = bytes(Copy.of(out / "handouts/007/homework.ipynb", **RIGHT))
    files = {"007/homework.ipynb": work, "007/data/ports.bin": data.read_bytes()}
    (tmp_path / "work.zip").write_bytes(zipped(files))
    data.write_text("changed")
    mark(out, tmp_path / "work.zip")
    assert grades(out) == {"007": ("", "3", "6", "marked")}
    with pytest.raises(IdslabError, match="are fixed"):
        run_batch(plan, out)


@pytest.mark.parametrize(
    "files, message",
    [
        ("nothing.csv", "There is no"),
        (".", "the plan or the answer keys"),
        ("private", "give the answers away"),
        ("private/homework.py", "give the answers away"),
        ("[r.csv, private/R.csv]", "two files named"),
        ("[[r.csv]]", "plain text"),
    ],
)
def test_files_that_must_not_go_out_are_refused(tmp_path, files, message):
    plan = write_plan(tmp_path, f"files: {files}")
    (tmp_path / "private" / "R.csv").touch()
    with pytest.raises(IdslabError, match=message):
        read_plan(plan, tmp_path / "out")
