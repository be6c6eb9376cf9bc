"""The shared figures return their axes, which a script can save and a lesson doesn't print."""

import os

import matplotlib.pyplot as plt
import nbformat
import pytest
from matplotlib.text import Text
from nbclient import NotebookClient

from idslab.evaluation import plots

NAMES = ["a detector with a long name", "$5 or $6"]
TRUTH = ["Web Attack, brute force"] * 3 + ["Benign"] * 5
DRAW = {
    "recalls": lambda *ax: plots.recalls(TRUTH, dict.fromkeys(NAMES, TRUTH[::-1]), "Title", *ax),
    "dots": lambda *ax: plots.dots(dict.fromkeys(NAMES, (0.5, 0.7)), "Title", "score", *ax),
}


@pytest.mark.parametrize("draw", DRAW.values(), ids=DRAW)
def test_saved_from_a_script_a_figure_has_all_its_labels(draw, tmp_path):
    with plt.style.context("default"):
        ax = draw()
        ax.figure.savefig(tmp_path / "figure.png")
        given = plt.subplots()[1]
        assert draw(given) is given
    texts = [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.get_yticklabels()]
    texts += ax.get_legend().findobj(Text) if ax.get_legend() else []
    assert {NAMES[0], r"\$5 or \$6"} < {text.get_text() for text in texts}
    for text in filter(Text.get_text, texts):
        assert ax.figure.bbox.count_contains(text.get_window_extent().corners()) == 4, text
    plt.close("all")


@pytest.mark.slow
def test_a_lessons_cell_that_ends_in_a_plot_shows_the_figure_alone(tmp_path):
    sources = [
        "from idslab.course.lesson import start\nfrom idslab.evaluation import plots\n"
        "lesson = start([], 'real', 'quick', 0)",
        "plots.dots({'forest': [0.5, 0.7]}, 'Title', 'score')",
        "plots.recalls(['a', 'b'], {'forest': ['a', 'a']}, 'Title')",
        "6 * 7",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    client = NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    client.execute(env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"})
    shown = [[sorted(x.data) for x in cell.outputs] for cell in notebook.cells[1:]]
    assert shown == [[["image/png", "text/plain"]]] * 2 + [[["text/plain"]]]
