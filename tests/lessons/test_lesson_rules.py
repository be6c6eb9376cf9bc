"""The rules that keep a lesson true however a student runs it."""

import ast
import re
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import ROOT, simulated
from lesson_runs import SOLVED as LESSONS
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from idslab.course import lesson as course
from idslab.course import parameters
from idslab.course.spelling import respell
from idslab.data import catalogue
from idslab.errors import IdslabError
from idslab_tools.runner import course_map, editions, lessons
from idslab_tools.runner.editions import has_tag

FOLDER = ROOT / "notebooks"
SOLVED = list(lessons.stored(solved=True).values())
every_notebook = pytest.mark.parametrize("path", SOLVED, ids=lambda path: path.stem)
LABS = sorted(FOLDER.glob("solutions/labs/*.ipynb"))
every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
QUESTION = re.compile(
    r"\*\*(?P<number>\d)\.\*\* .+\?\n\n"
    r"- \(a\) (?P<a>.+)\n- \(b\) (?P<b>.+)\n- \(c\) (?P<c>.+)\n\n"
    r"<details><summary>Show the answer</summary>\n\n"
    r"\*\*\((?P<right>[abc])\)\.\*\* .+\n\n</details>"
)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def tagged(notebook, tag):
    return next(cell for cell in notebook.cells if has_tag(cell, tag))


@every_notebook
def test_assertions_say_what_to_do_and_figures_have_their_sentence(path):
    cells = code_cells(lessons.read_notebook(path))
    for cell in cells:
        for node in ast.walk(ast.parse(cell.source)):
            assert not isinstance(node, ast.Assert) or node.msg, ast.unparse(node)
    drawn = [any("image/png" in x.get("data", {}) for x in cell.outputs) for cell in cells]
    assert any(drawn)
    for cell, draws in zip(cells, drawn, strict=True):
        assert bool(editions.figure_sentence(cell)) == draws, cell.source[:200]
        assert all(x.get("text") or "text/plain" in x.data for x in cell.outputs)
        assert "widget" not in str([list(x.get("data", {})) for x in cell.outputs])


@pytest.mark.parametrize("name", lessons.stored())
def test_no_edition_has_a_figures_sentence_in_its_code(name):
    solved, student = (lessons.find(name, solved=x).notebook for x in (True, False))
    sentences = set(map(editions.figure_sentence, solved.cells)) - {None}
    for cell in code_cells(solved) + code_cells(student):
        code = " ".join(cell.source.replace("#", " ").split())
        assert "# Figure:" not in cell.source and not [x for x in sentences if x in code], code


def given_away(cells):
    """List each guess whose answer is in sight or missing, with what is wrong."""
    faults = []
    for at, cell in enumerate(cells):
        guess = re.search(r"(?s)\*\*Guess\b.*", cell.source)
        if guess and (fault := first_fault(guess[0], cells[at + 1 :])):
            faults.append(f"{guess[0][:60]!r}: {fault}")
    return faults


def first_fault(guess, later):
    """After a guess come hidden output and then hidden prose, within the same section."""
    if re.search(r"^#+ ", guess, re.MULTILINE):
        return "a heading comes before the answer"
    if later[0].metadata.get("nbgrader", {}).get("grade"):
        return None  # the student's own run answers it, and their edition has no output there
    has_output = False
    for cell in (x for x in later if "nbgrader" not in x.metadata):
        if cell.get("outputs"):
            has_output = True
            if not has_tag(cell, "reveal"):
                return f"this cell's output is in sight: {cell.source[:60]!r}"
        elif cell.cell_type == "markdown" and has_tag(cell, "reveal"):
            return None if has_output else "no output comes before the answer"
        elif cell.cell_type == "markdown" and (has_output or "**Guess" in cell.source):
            return f"this prose is in sight before the answer: {cell.source[:60]!r}"
    return "it is never answered"


@every_notebook
def test_a_guess_is_followed_by_hidden_output_and_a_hidden_answer(path):
    assert given_away(lessons.read_notebook(path).cells) == []


@every_notebook
def test_what_a_student_is_to_read_after_trying_is_out_of_sight(path):
    cells = [x for x in lessons.read_notebook(path).cells if "nbgrader" not in x.metadata]
    for at, cell in enumerate(cells):
        if re.search(r"(?i)before\s+you\s+read\s+(ours|its)", cell.source):
            ours = next(x for x in cells[at:] if x.cell_type == "code")
            assert has_tag(ours, "reveal" if ours.outputs else "folded"), ours.source


@pytest.mark.parametrize(
    "layout, is_right",
    [
        ("guess OUTPUT PROSE prose", True),
        ("guess code prose OUTPUT OUTPUT PROSE output", True),
        ("guess output PROSE", False),
        ("guess OUTPUT output PROSE", False),
        ("guess OUTPUT prose PROSE", False),
        ("guess guess OUTPUT PROSE", False),
        ("guess PROSE output", False),
        ("guess OUTPUT", False),
    ],
)
def test_an_answer_in_sight_is_noticed(layout, is_right):
    """In a layout, capitals are the cells tagged "reveal"."""

    def cell(word):
        metadata = {"tags": ["reveal"] if word.isupper() else []}
        if word.lower() in ("guess", "prose"):
            return new_markdown_cell(f"**{word.title()} first.**", metadata=metadata)
        outputs = [] if word == "code" else [new_output("stream", text="42")]
        return new_code_cell(outputs=outputs, metadata=metadata)

    assert (not given_away(list(map(cell, layout.split())))) == is_right


@pytest.mark.parametrize("name", lessons.stored())
def test_what_is_out_of_sight_says_what_it_is_and_hides_no_task(name):
    for cell in lessons.find(name).notebook.cells:
        if has_tag(cell, "folded") or has_tag(cell, "reveal"):
            assert "nbgrader" not in cell.metadata and not has_tag(cell, "parameters"), cell.source
        if has_tag(cell, "folded"):
            assert cell.cell_type == "code" and re.match(r"# \S", cell.source), cell.source
        if has_tag(cell, "reveal") and cell.cell_type == "markdown":
            assert not re.search(r"^#+ |\*\*(Exercise|Guess)", cell.source, re.M), cell.source


def test_the_course_map_has_each_notebook_and_the_lessons_are_all_but_the_capstone():
    written = {path.stem for path in FOLDER.glob("src/*.py")}
    assert set(course_map.read_map(lessons.find("00").notebook)) == written
    assert {lesson.name for lesson in lessons.taught()} == written - {"capstone"}


def badly_shown(html):
    """Return a table's missing values, and the cells that show a count as a float."""
    body = BeautifulSoup(html, "html.parser").select("tbody tr")
    rows = [[cell.text.strip() for cell in row.select("td")] for row in body]

    def all_whole(cells):
        return all(re.fullmatch(r"-?\d+\.0+", cell) for cell in cells)

    found = [x for row in rows for x in row if re.fullmatch(r"NaN|nan|NaT|None|<NA>|.*\de\+\d+", x)]
    found += [x for column in zip(*rows, strict=True) if all_whole(column) for x in column]
    # A row of ones and zeros may well be scores.
    return found + [x for row in rows if all_whole(row) for x in row if float(x) > 1]


@every_notebook
def test_no_table_shows_a_count_as_a_float_or_a_missing_value(path):
    for cell in code_cells(lessons.read_notebook(path)):
        for output in cell.outputs:
            assert not badly_shown(output.get("data", {}).get("text/html", "")), cell.source[-200:]


def test_a_badly_shown_table_is_noticed():
    good = pd.DataFrame({"parameters": [13573, 858], "recall": [1.0, 0.5], "f1": [1.0, 0.6]})
    assert not badly_shown(good.to_html()) and not badly_shown(good[["recall", "f1"]].to_html())
    for bad in (good.astype(float), good.T, good.replace(0.5, float("nan")), good * 1e15):
        assert badly_shown(bad.to_html())


def test_respell_matches_the_two_releases_by_their_words():
    original, corrected = (
        catalogue.find(name).releases[0].features for name in ("cicids2017", "cicids2017-corrected")
    )
    renamed = respell(pd.DataFrame([original], columns=original), like=corrected).iloc[0]
    assert renamed["Total Bwd packets"] == "Total Backward Packets"
    assert renamed["FWD Init Win Bytes"] == "Init_Win_bytes_forward"
    assert renamed.index.is_unique and set(renamed.index) < set(corrected)
    assert list(renamed) == [name for name in original if name in set(renamed)]


def questions(path):
    """Match each question against the form that the book and the slides rely on."""
    cells = lessons.read_notebook(path).cells
    sources = [cell.source for cell in cells if has_tag(cell, "question")]
    unwrapped = [re.sub(r"(?<!\n)\n(?!\n|- ) *", " ", source) for source in sources]
    for source in unwrapped:
        assert QUESTION.fullmatch(source), source
    return [QUESTION.fullmatch(source) for source in unwrapped]


@every_lesson
def test_three_quick_questions_close_a_lesson(path):
    cells = lessons.read_notebook(path).cells
    sources = [cell.source for cell in cells]
    at = sources.index("## Three quick questions")
    assert "## What we found" in "".join(sources[:at]) and "## Sources" in sources[-1]
    assert [cell.metadata.get("tags") for cell in cells[at + 1 : at + 4]] == [["question"]] * 3
    assert [question["number"] for question in questions(path)] == ["1", "2", "3"]


@every_lesson
def test_a_student_has_something_to_do_all_through_a_lesson(path):
    """No stretch of two fifths of the cells lacks an exercise, a guess or a slider."""
    cells = lessons.read_notebook(path).cells
    cells = cells[: next(k for k, x in enumerate(cells) if "## What we found" in x.source)]
    answers = [k for k, x in enumerate(cells) if x.metadata.get("nbgrader", {}).get("solution")]
    others = [k for k, x in enumerate(cells) if re.search(r"\*\*Guess\b|^slider\(", x.source, re.M)]
    places = sorted([0, *answers, *others, len(cells)])
    assert others and max(b - a for a, b in pairwise(places)) <= 0.4 * len(cells), places
    assert not [x for x in cells if re.search(r"^## Exercises?$", x.source, re.M)]


def test_neither_letter_nor_length_gives_the_right_choice_away():
    asked = [question for path in LESSONS for question in questions(path)]
    letters = [x["right"] for x in asked]
    by_length = [sorted("abc", key=lambda c: len(x[c])).index(x["right"]) for x in asked]
    for guesses in (letters, by_length):
        assert pd.Series(guesses).value_counts(normalize=True).max() < 0.5


@pytest.mark.parametrize("path", LESSONS + LABS, ids=lambda path: path.stem)
def test_a_written_answer_has_a_point_for_each_item_of_its_rubric(path):
    guide = (ROOT / "docs" / "instructors.md").read_text(encoding="utf-8")
    rubrics = guide.split("## Rubrics")[1].split("\n## ")[0]
    name = f"Lab {int(path.stem[3:5])}" if path in LABS else path.stem.partition("_")[0]
    rows = re.findall(rf"^\| {name} \|(.+)\|$", rubrics, re.MULTILINE)
    written = [
        cell.metadata["nbgrader"]["points"]
        for cell in lessons.read_notebook(path).cells
        if cell.cell_type == "markdown" and "nbgrader" in cell.metadata
    ]
    assert written == [len(row.split(";")) for row in rows]


@pytest.mark.parametrize("path", LABS, ids=lambda path: path.stem)
def test_a_lab_has_twenty_points_and_its_lesson_and_the_guide_lead_to_it(path):
    cells = lessons.read_notebook(path).cells
    assert sum(cell.metadata.get("nbgrader", {}).get("points", 0) for cell in cells) == 20
    pages = [lessons.find(path.stem[3:5]).path, ROOT / "README.md", ROOT / "docs/instructors.md"]
    for page in pages:
        assert f"labs/{path.name})" in page.read_text(encoding="utf-8"), page
    assert {lessons.find(name).name for name in (path.stem, f"Lab {int(path.stem[3:5])}")} == {
        path.stem
    }


@pytest.fixture
def banners(monkeypatch):
    """Run set-up cells in this process, as if real data were at hand."""
    said = []
    monkeypatch.setattr(
        course, "display", lambda shown, **_: said.append(getattr(shown, "data", ""))
    )
    monkeypatch.setattr(course, "_take_cpus", lambda cpus: None)
    return said


@every_notebook
def test_any_changed_parameter_says_that_the_output_will_differ(path, banners, monkeypatch):
    monkeypatch.setattr(course, "settle_source", lambda source, *_, **__: "real")
    monkeypatch.setattr(course.Lesson, "load", lambda *_, **__: SimpleNamespace(labels=pd.Series()))
    notebook = lessons.LessonFile(path, lessons.read_notebook(path))
    others = {"size": "quick", "dataset": "ciciot2023", "label": "x", "learning_rate": 0.5}
    for name in [None, *(notebook.defaults.keys() - {"source"})]:
        changed = {name: others.get(name, 7)} if name else {}
        set_up = tagged(notebook.notebook, "set-up").source.partition("\nlab = ")[0]  # no data
        exec(set_up, notebook.defaults | changed)
        assert ("will differ" in banners[-1]) == bool(name), name


def test_lesson_load(banners, save, capsys):
    path = save(pd.DataFrame({"a": [1, 2, 3, 3], "y": ["normal", "IPC$", "$x$", "$x$"]}))
    lesson = course.start(["nsl-kdd"], "practice", "quick", 0, path, "y", always=["nsl-kdd"])
    assert lesson.load(path, "lightweight-mlp").labels.tolist() == ["normal", "IPC$", "$x$"]
    assert "-1  repeat" in capsys.readouterr().out
    assert lesson.simulated, "the simulated rows may be shown again"
    assert lesson.load(path, "binary").labels.tolist() == ["Benign", "Attack", "Attack"]
    for what in (path, "nsl-kdd"):
        with pytest.raises(IdslabError, match="Did you mean 'binary'"):
            lesson.load(what, "binry")


def test_the_harmless_classes_become_benign_and_are_never_guessed(banners, save):
    def load(kinds, benign=None):
        path = save(pd.DataFrame({"a": np.sin(range(len(kinds))), "y": kinds}))
        lesson = course.start(["nsl-kdd"], "real", "quick", 0, path, "y")
        return lesson.load_with_benign(path, benign).labels.value_counts().to_dict()

    assert load(["normal", "scan"] * 40) == {"Benign": 40, "scan": 40}
    assert load([0, 1, 1] * 40) == {"Benign": 40, "1": 80}
    assert load(["ok", "idle", "scan"] * 40, ["OK", "idle"]) == {"Benign": 80, "scan": 40}
    assert load(["ok", "Benign"] * 40, "ok") == {"Benign": 40, "Benign (not harmless)": 40}
    for kinds, benign, complaint in [
        (["ok", "scan"] * 40, None, "Set `benign` to the harmless class among: ok, scan"),
        (["ok", "scan"] * 40, ["ok", "scan"], "needs harmless flows and attacks"),
        (["Benign", "Unknown", "scan"] * 40, None, "unclear whether these are harmless"),
        (["normal"] * 29 + ["scan"] * 99, None, "These have 29 and 99"),
    ]:
        with pytest.raises(IdslabError, match=complaint):
            load(kinds, benign)


@pytest.mark.parametrize("typed", ["-", "no", "off", "010", "1.50", "a: b", "# 1"])
def test_a_class_or_a_column_is_read_as_it_was_typed(typed):
    for name in ["benign", "label", "time_column"]:
        assert parameters.from_text(name, typed) == typed
    assert parameters.from_text("benign", f"['{typed}', no]") == [typed, "no"]


def test_a_recognised_file_takes_the_scheme_that_a_lesson_prefers(banners, save):
    path = save(simulated("nsl-kdd"), header=False)
    lesson = course.start(["nsl-kdd"], "real", "quick", 0, path)
    flows = lesson.load(path, "lightweight-mlp")
    assert set(flows.labels) == set(catalogue.get("nsl-kdd").schemes["lightweight-mlp"])
    assert lesson.load(path, "mlp-as").report.scheme == "families"  # which NSL-KDD lacks


@pytest.mark.slow
def test_provenance_names_the_part_that_was_read(banners, real_data):
    lesson = course.start(["nsl-kdd"], "real", "quick", 0)
    lesson.load("nsl-kdd", part="test")
    assert list(lesson.checksums) == ["nsl-kdd/KDDTest+.txt"]


@pytest.mark.slow
def test_a_lesson_gets_each_recording_by_name(banners, real_data):
    lesson = course.start(["networks"], "real", "quick", 0)
    paths = lesson.recordings()
    assert paths["iot-8-1"].name == "iot-8-1.csv" and paths["syn-scan"].parent.name == "captures"
    assert set(lesson.checksums) == {f"{x.parent.name}/{x.name}" for x in paths.values()}
