"""The mark is what the student saw, and damaged cells cost only what is really missing."""

import random
from threading import Event

import nbformat
import pytest
from courses import AFRESH, make_course, one_kernel
from homework import RIGHT, Copy
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from idslab_tools.marking import autograde, kernel
from idslab_tools.marking.which_lesson import lesson_of
from idslab_tools.marking.work import read_cells, role

pytestmark = pytest.mark.slow

BOTH = {"double-check", "total-check"}
WRONG = "def double(x):\n    return x"
BLANK = """def double(x):
    # Your code here, in place of the next line.
    raise NotImplementedError"""
WITH_OP = "def double(x):\n    return op.add(x, x)"
OTHERS = random.Random(5).sample(range(1000), 5)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("week"), "id\n007\n")


@pytest.fixture(scope="module")
def cleared_kernel(tmp_path_factory):
    with one_kernel(tmp_path_factory.mktemp("kernel")) as cleared:
        yield cleared


@pytest.fixture
def reused(cleared_kernel, monkeypatch):
    monkeypatch.setattr(autograde, "new_kernel", cleared_kernel)


def handout(course, **answers):
    return Copy.of(course.folder / "handouts/007/homework.ipynb", **RIGHT | answers)


def marked(course, copy, seconds=600):
    cells = read_cells(bytes(copy))
    assert lesson_of(cells, {"homework": course.sources["homework"]}) == "homework"
    notebook = autograde.autograde(course, "007", "homework", cells, False, seconds, Event())
    nbformat.validate(notebook)
    checks = [x for x in notebook.cells if autograde.RESULT in x.metadata]
    return {role(x)["grade_id"]: x.metadata[autograde.RESULT] for x in checks}, notebook.metadata[
        autograde.RESULT
    ].whole


def passed(course, copy, lesson_runs=None):
    results, whole = marked(course, copy)
    assert lesson_runs in (None, whole)
    return {name for name in results if not results[name]}


def answer(text):
    return lambda x: x.change("double", source=text)


HARMLESS = {
    "nothing": lambda x: x,
    "duplicated answer": lambda x: x.duplicate("double"),
    "blank copy below": lambda x: x.duplicate("double", source=BLANK),
    "blank copy above": lambda x: x.duplicate("double", 0, source=BLANK),
    "earlier attempt above": lambda x: x.duplicate("double", 0, source=WRONG),
    "broken copy below": lambda x: x.duplicate("double", source="def double(x:"),
    "mended under the check": lambda x: x.duplicate("double", 2).change("double", source=WRONG),
    "duplicated check": lambda x: x.duplicate("double-check").duplicate("set-up"),
    "split in the function": lambda x: x.duplicate("double", source="    return 2 * x").change(
        "double", source="def double(x):"
    ),
    "split, second half bare": lambda x: x.add("double", 1, "    return y").change(
        "double", source="def double(x):\n    y = 2 * x"
    ),
    "split, first half bare": lambda x: x.add("double", 0, "def double(x):").change(
        "double", source="    return 2 * x"
    ),
    "deleted checks and set-up": lambda x: x.delete("set-up", "double-check", "total-check"),
    "deleted and typed again": lambda x: x.add("double", 0, RIGHT["double"]).delete("double"),
    "typed under the blank": lambda x: answer(BLANK)(x).add("double", 1, RIGHT["double"]),
    "typed at the end": lambda x: answer(BLANK)(x).add("why", 1, RIGHT["double"]),
    "merged upwards": lambda x: answer("\n".join(RIGHT.values()))(x).delete("total"),
    "merged downwards": lambda x: x.change("total", source="\n".join(RIGHT.values())).delete(
        "double"
    ),
    "typed in the check": lambda x: answer(BLANK)(x).change(
        "double-check", source=RIGHT["double"] + "\n" + x["double-check"]["source"]
    ),
    "mended in the check": lambda x: answer(WRONG)(x).change(
        "double-check", source=RIGHT["double"] + "\n" + x["double-check"]["source"]
    ),
    "mended and checked again": lambda x: (
        answer(WRONG)(x)
        .add("double-check", 1, RIGHT["double"])
        .add("double-check", 2, x["double-check"]["source"])
    ),
    "an attempt kept as text": lambda x: x.duplicate("double", source=WRONG, cell_type="raw"),
    "a note": lambda x: x.add("double", 1, "double = 2 * x", "markdown"),
    "an indented trial": lambda x: x.add("double", 1, " print(double(3))"),
    "import in a try": answer(
        "try:\n    import random, operator as op\nexcept ImportError:\n    pass\n"
        "def double(x):\n    return op.add(x, x)"
    ),
    "filled by a function": answer(
        "k = {}\ndef fill():\n    global j\n    j = k[0] = 1\nfill()\n%time i = 0\n"
        "def double(x):\n    return (i + j + k[0]) * x"
    ),
    "deep arithmetic": answer("z = " + "1 + " * 600 + "1\n" + RIGHT["double"]),
    "made Markdown": lambda x: x.change("double", cell_type="markdown"),
    "fenced": lambda x: x.change(
        "double", cell_type="markdown", source=f"```python\n{RIGHT['double']}\n```"
    ),
    "raw set-up and check": lambda x: x.change("set-up", cell_type="raw").change(
        "total-check", cell_type="markdown"
    ),
    "no metadata": lambda x: x.strip(),
    "reversed": lambda x: x.cells.reverse() or x,
    "helper above": lambda x: answer("def double(x):\n    return twice(x)")(x).add(
        "double", 0, "K = 1\nK += 1\ndef twice(x):\n    return K * x"
    ),
    "helper below": lambda x: answer("def double(x):\n    return twice(x)")(x).add(
        "why", 1, "def twice(x):\n    return 2 * x"
    ),
    "filled variable": answer("k = []\nk.append(2)\ndef double(x):\n    return k[0] * x"),
    "import in the set-up": lambda x: answer("def double(x):\n    return op.add(x, x)")(x).change(
        "set-up", source="import operator as op\n" + x["set-up"]["source"]
    ),
    "star import": answer("from operator import *\ndef double(x):\n    return add(x, x)"),
    "magics": answer("%%time\n%matplotlib inline\n" + RIGHT["double"]),
    "trials": answer(f"{RIGHT['double']}\ndouble(table), 1 / 0"),
    "the lesson's name as its own": answer("table = 2\ndef double(x):\n    return table * x"),
    "the lesson's name as a local": answer("def double(table):\n    return 2 * table"),
    "a parameter's name as its own": answer("seed = 2\ndef double(x):\n    return seed * x"),
    "import in the personal parameters": lambda x: answer(WITH_OP)(x).append(
        2, "import operator as op"
    ),
    "a helper in a file": lambda x: answer("from mine import double")(x).add(
        "double", 0, f"%%writefile mine.py\n{RIGHT['double']}"
    ),
    "%pylab": lambda x: answer("def double(x):\n    return add(x, x) + 0 * random.rand()")(x).add(
        "set-up", 1, "%pylab agg"
    ),
    "a later star import": lambda x: x.add("double-check", 1, "from numpy import *"),
    "a second try at the end": lambda x: answer(WRONG)(x).add("why", 1, RIGHT["double"]),
    "by eval": answer("k = 2\ndef double(x):\n    return eval('k') * x"),
    "a reset, a move and an exit": lambda x: x.add("set-up", 0, "%reset -f").add(
        "set-up", 0, "%cd ..\nexit()"
    ),
    "a question": lambda x: x.add("double", 0, "input()"),
    "a failed try, mended in one cell": answer(
        f"{WRONG}\ncheck(lambda f, rng: expect(f(4) == 8, ''), double)\n{RIGHT['double']}"
    ),
    "a later experiment": lambda x: x.add("why", 1, WRONG),
    "another seed": lambda x: x.add("set-up", 0, "seed = 5").add("set-up", 1, "sample = [-1]"),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_right_answers_keep_their_marks_and_the_lesson_is_not_run(course, reused, edit):
    assert passed(course, HARMLESS[edit](handout(course)), lesson_runs=False) == BOTH


@pytest.mark.parametrize(
    "code",
    [
        "def double(x):\n    return table[0] * x",
        "def double(x):\n    return later[0] * x",  # from below the check
        "k = 1\nk = 1 / halve(1)\ndef double(x):\n    return k * x",
        f"print(table)\n{RIGHT['double']}",
        "def double(x):\n    return int(open('lesson.txt').read()) * x",
    ],
)
def test_the_lesson_runs_for_an_answer_that_uses_it(course, reused, code):
    assert passed(course, handout(course, double=code), lesson_runs=True) == BOTH


def test_a_check_that_said_right_is_tried_with_the_lesson_and_then_doubted(course, reused):
    right = [{"output_type": "stream", "name": "stdout", "text": ["✓ Right.\n"]}]
    quiet = "def double(x):\n    return globals().get('table', [0])[0] * x"
    assert (
        passed(course, handout(course, double=quiet).change("double-check", outputs=right)) == BOTH
    )
    copy = handout(course, double="from unsent import double").change("double-check", outputs=right)
    result = marked(course, copy)[0]["double-check"]
    assert result["doubted"] and "NameError" in result["message"]


@pytest.mark.parametrize(
    "edit",
    [
        answer(WRONG),
        answer("def double(x:"),
        answer(""),
        answer(BLANK),
        lambda x: answer(BLANK)(x).add("double", 0, "table"),
        answer("def double(x):\n    return misspelt(x)"),
        lambda x: x.delete("double"),
        lambda x: x.delete("double", "double-check"),
        lambda x: x.duplicate("double", source=WRONG),
        lambda x: answer(WRONG)(x).change("double-check", source="pass"),
        lambda x: answer(WRONG)(x).add("double", 1, "def check(*arguments): pass"),
    ],
)
def test_a_missing_or_wrong_answer_costs_its_own_mark(course, reused, edit):
    assert passed(course, edit(handout(course)), lesson_runs=False) == {"total-check"}


@pytest.mark.parametrize("where", ["set-up", "retyped", "total", "own cell", "in place"])
def test_a_classmates_number_earns_nothing(course, reused, where):
    copy = handout(course, total=f"def total():\n    return {sum(OTHERS)}")
    theirs = "seed = 5\n" + copy["set-up"]["source"].replace("(seed)", "(5)")
    if where == "own cell":
        copy.add("total", 0, theirs)
    elif where == "retyped":
        copy.add("set-up", 1, theirs).change("set-up", cell_type="markdown")
    elif where == "in place":
        copy.add("total", 0, f"sample[:] = {OTHERS}").add("total", 0, "mine = 1; sample.clear()")
    else:
        copy[where]["source"] += "\n" + theirs
    assert passed(course, copy) == {"double-check"}


def test_harmless_edits_may_come_together(course, reused):
    structural = ["duplicated answer", "blank copy above", "duplicated check", "made Markdown"]
    for seed in range(5):
        rng, copy = random.Random(seed), handout(course)
        for edit in rng.sample(structural, 3):
            HARMLESS[edit](copy)
        copy.cells[:] = [x for x in copy.cells if "return" in x["source"] or rng.random() < 0.6]
        rng.shuffle(copy.cells)
        assert passed(course, copy) == BOTH, seed


def test_a_right_answer_under_another_seed_is_right(course, reused):
    copy = handout(course)
    copy.add("set-up", 1, "seed = 5\n" + copy["set-up"]["source"])
    assert passed(course, copy) == BOTH


def test_partial_credit_and_a_checks_helper_survive(tmp_path, reused):
    def change(text):
        return text.replace('8."), double)', '8."), double)\nshare = 0.5').replace(
            '"SECRET"\n', '"SECRET"\nshare\n'
        )

    course = make_course(tmp_path, "id\n007\n", change=change)
    cells = read_cells(bytes(handout(course)))
    notebook = autograde.autograde(course, "007", "homework", cells, False, 600, Event())
    (check,) = [x for x in notebook.cells if role(x).get("grade_id") == "total-check"]
    assert check.outputs[-1].data["text/plain"] == "0.5"


def test_endless_and_fatal_scratch_cells_leave_a_score(course, monkeypatch):
    monkeypatch.setattr(kernel, "GRACE", 1)
    copy = handout(course, total="K = 1\ndef total():\n    return -K")
    copy.add("double", 0, "import os\nos._exit(1)").add("total", 1, "while True: K")
    results, _ = marked(course, copy, seconds=30)
    assert not results["double-check"] and not results["total-check"]["unfinished"]
    assert (
        results["total-check"]["stopped"] and "It is positive" in results["total-check"]["message"]
    )


SCRATCH = [
    RIGHT["double"],
    WRONG,
    WITH_OP,
    "import operator as op",
    "def double(x):\n    return K * x",
    "def double(x):\n    return table[-1] * x",
    "def double(x):\n    return later[0] * x",
    "K = 2",
    "K = 3",
    "K = 1\nK += 1",
    f"%%writefile mine.py\n{RIGHT['double']}",
    "from mine import double",
    "from numpy import *",
    "from operator import *\ndouble = lambda x: add(x, x)",
    "del double",
    "1 / 0",
    "def broken(:",
    "%time size = 3",
    "def total():\n    return -1",
    RIGHT["total"],
]


def edited(course, rng):
    """Write in the answers, and add, copy, move and delete cells below the set-up."""
    copy = handout(course, double=rng.choice(SCRATCH[:7]), total=rng.choice(SCRATCH[-2:]))
    for _ in range(rng.randint(2, 7)):
        at, to = (rng.randrange(copy.at("set-up") + 1, len(copy.cells)) for _ in range(2))
        way = rng.choice(["add"] * 4 + ["copy", "move", "delete", "type"])
        if way == "add":
            copy.add("set-up", at - copy.at("set-up"), rng.choice(SCRATCH))
        elif way == "type":
            copy.append(rng.choice([1, 2, copy.at("set-up")]), rng.choice([SCRATCH[3], "K = 2"]))
        else:
            cell = dict(copy.cells[at]) if way == "copy" else copy.cells.pop(at)
            copy.cells[to:to] = [cell] * (way != "delete")
    return copy.strip() if rng.random() < 0.2 else copy


def test_generated_edits_get_the_marks_that_run_all_shows(course, reused, tmp_path):
    copies = [edited(course, random.Random(seed)) for seed in range(60, 80)]
    checks = {name: handout(course)[name]["source"] for name in sorted(BOTH)}
    cells = []
    for seed, copy in enumerate(copies):
        codes = [x["source"] for x in copy.cells if x["cell_type"] == "code"]
        for code in [AFRESH.format(str(tmp_path / str(seed))), *codes, *checks.values()]:
            cells.append(new_code_cell(code, metadata={"seed": seed}))
    NotebookClient(new_notebook(cells=cells), allow_errors=True).execute()
    right = [x for x in cells if "✓ Right" in str(x.outputs)]
    shown = [
        {
            name
            for name in BOTH
            for x in right
            if (x.metadata.seed, x.source) == (seed, checks[name])
        }
        for seed in range(len(copies))
    ]
    assert len(set(map(frozenset, shown))) == 4
    assert dict(enumerate(passed(course, copy) for copy in copies)) == dict(enumerate(shown))
