"""Links on the page of a run lead to pages that are there, or are plain text."""

from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from helpers import idslab_command, small_notebook, succeeds
from nbformat.v4 import new_markdown_cell, new_notebook

from idslab_tools.runner.html import to_html
from idslab_tools.runner.lessons import LessonFile
from idslab_tools.runner.links import link_pages
from idslab_tools.runner.runs import Run


def written(folder, name, text="", student=None, **given):
    notebook = new_notebook(cells=[new_markdown_cell(text)])
    run = Run(LessonFile(Path(f"{name}.ipynb"), notebook), given, folder, student)
    folder.mkdir(parents=True)
    run.file(".html").write_text(to_html(notebook, name), encoding="utf-8")
    return run


def links(path):
    page = BeautifulSoup(path.read_bytes(), "html.parser")
    return {link.text: link.get("href") for link in page.select("main p a")}


def test_only_a_page_that_is_there_is_linked(tmp_path):
    text = (
        "[next](../my%20b.ipynb#Why?) [other](c.ipynb) [docs](../docs/primer.md) [here](#Top) "
        '[web](https://example.org/my%20b.ipynb) [odd](<x"onclick="y.ipynb>)'
    )
    runs = [written(tmp_path / "a", "a", text), written(tmp_path / "b #1", "my b")]
    kept = {"here": "#Top", "web": "https://example.org/my%20b.ipynb"}
    plain = dict.fromkeys(["next", "other", "docs", "odd"]) | kept
    assert links(runs[0].file(".html")) == plain
    link_pages(runs)
    assert links(runs[0].file(".html")) == plain | {"next": "../b%20%231/my%20b.html#Why?"}
    runs[1].file(".html").unlink()
    link_pages(runs)
    assert links(runs[0].file(".html")) == plain


def test_a_link_keeps_to_its_student_and_its_parameters(tmp_path):
    runs = [
        written(tmp_path / "a", "a", "[b](b.ipynb) [c](c.ipynb)", "ann", seed=2),
        written(tmp_path / "bob", "b", student="bob", seed=2),
        written(tmp_path / "c", "c", student="bob", seed=2),
        *(written(tmp_path / f"b{seed}", "b", student="ann", seed=seed) for seed in (1, 2, 3)),
    ]
    link_pages(runs)
    assert links(runs[0].file(".html")) == {"b": "../b2/b.html", "c": None}


@pytest.mark.slow
def test_a_batch_that_gains_a_lesson_links_its_earlier_pages_to_it(tmp_path):
    small_notebook(tmp_path / "b.ipynb")
    notebook = nbformat.read(small_notebook(tmp_path / "a.ipynb"), 4)
    notebook.cells.append(new_markdown_cell("[b](b.ipynb)"))
    nbformat.write(notebook, tmp_path / "a.ipynb")
    found = []
    for lessons in ("a.ipynb", "a.ipynb, b.ipynb"):
        (tmp_path / "plan.yml").write_text(f"lessons: [{lessons}]")
        succeeds(idslab_command("batch", "plan.yml", "--out", "out", cwd=tmp_path))
        (page,) = tmp_path.glob("out/**/a.html")
        found.append(links(page)["b"])
    assert found[0] is None and (page.parent / found[1]).samefile(*tmp_path.glob("out/**/b.html"))
