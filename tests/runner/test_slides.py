"""The decks that `idslab slides` builds, read as the XML that a presentation program is given."""

import base64
import io
import posixpath
import re
import shutil
import zipfile
from types import SimpleNamespace
from xml.etree import ElementTree

import nbformat
import pandas as pd
import pytest
from helpers import idslab_command, missing, succeeds
from matplotlib.image import imread
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from idslab.errors import IdslabError
from idslab_tools.build import is_current, read_source
from idslab_tools.runner import editions, lessons
from idslab_tools.slides.decks import check_pandoc, outline, write_decks
from idslab_tools.slides.equations import picture
from idslab_tools.slides.quotes import quoted

NUMBERED = [lesson.name for lesson in lessons.numbered()]
OPENING = "# 1. A title\n\n**A question?**\n\n- an objective"


def build(*arguments):
    return idslab_command("slides", *arguments)


def text_of(element):
    runs = [
        "".join(t.text or "" for t in p.findall("./{*}r/{*}t")) for p in element.findall(".//{*}p")
    ]
    return "\n".join(runs).strip()


def words(text):
    """Reduce Markdown or a slide's text to its letters, which the two should share."""
    return re.sub(r"[^a-z]", "", re.sub(r"\]\(.*?\)", "", text).lower())


def prose(markdown):
    """List the stretches of a text that lie between its formulas."""
    return [words(part) for part in re.split(r"\$+[^$]+\$+", markdown)]


def read_deck(path):
    with zipfile.ZipFile(path) as deck:
        parts = {name: deck.read(name) for name in deck.namelist()}
    trees = {n: ElementTree.fromstring(x) for n, x in parts.items() if n.endswith(("xml", "rels"))}
    size = trees["ppt/presentation.xml"].find("{*}sldSz")
    width, height = int(size.get("cx")), int(size.get("cy"))
    assert 9 * width == 16 * height
    slides = []
    while (tree := trees.get(f"ppt/slides/slide{len(slides) + 1}.xml")) is not None:
        links = trees[f"ppt/slides/_rels/slide{len(slides) + 1}.xml.rels"]
        linked = [posixpath.normpath(f"ppt/slides/{link.get('Target')}") for link in links]
        for offset, extent, *_ in tree.findall(".//{*}xfrm"):
            assert 0 <= int(offset.get("x")) <= width - int(extent.get("cx"))
            assert 0 <= int(offset.get("y")) <= height - int(extent.get("cy"))
        notes = "".join(text_of(trees[name]) for name in linked if "notesSlide" in name)
        images = [parts[name] for name in linked if re.search(r"/image\d+\.png", name)]
        drawn = [parts[name] for name in linked if "/equation" in name]
        slides.append(SimpleNamespace(tree=tree, text=text_of(tree), notes=notes, images=images))
        slides[-1].drawn = drawn
        numbers = [x.text for x in tree.findall(".//{*}fld[@type='slidenum']/{*}t")]
        assert numbers == [str(len(slides))] * (len(slides) > 1)
    return slides


@pytest.fixture(scope="module")
def pandoc():
    return shutil.which("pandoc") or missing("pandoc")


@pytest.fixture(scope="module")
def decks(pandoc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("les diapos")
    done = build("--out", folder)
    assert succeeds(done) and not done.stderr
    assert sorted(path.stem for path in folder.glob("*.pptx")) == NUMBERED
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", NUMBERED)
def test_a_deck_shows_its_lesson_and_no_solution(name, decks):
    slides = read_deck(decks / f"{name}.pptx")
    cells = lessons.find(name, solved=True).notebook.cells
    shown = words("".join(slide.text for slide in slides))
    runs = [run for slide in slides for run in slide.tree.findall(".//{*}r")]
    plain = [run.findtext("{*}t") for run in runs if run.find(".//{*}latin") is None]  # not code
    assert not re.search(r"[$\\]|</|\*\*|:::|\{(code|table|printed|equation)", "".join(plain))
    title, question = cells[0].source.split("\n\n")[:2]
    assert slides[0].text.split("\n")[0] == title[2:] and words(question) in words(slides[0].text)
    assert all(
        words(x) in words(slides[1].text) for x in re.findall(r"^- .*", cells[0].source, re.M)
    )

    figures = [
        (base64.b64decode(output.data["image/png"]), editions.figure_sentence(cell))
        for cell in cells
        for output in cell.get("outputs", [])
        if "image/png" in output.get("data", {})
    ]
    for slide, (image, sentence) in zip([x for x in slides if x.images], figures, strict=True):
        assert slide.images == [image] and slide.text.endswith(sentence)
        assert slide.tree.find(".//{*}pic//{*}cNvPr").get("descr") == sentence

    written = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    equations = [x for x in slides if x.tree.findall(".//{*}oMath")]
    taught = re.sub(r"^#+ Exercise.*?(?=^#)", "", written, flags=re.M | re.S)
    assert len(equations) == taught.count("$$") / 2
    for slide in equations:  # alone in its box, or LibreOffice drops it
        (box,) = [x for x in slide.tree.findall(".//{*}sp") if x.findall(".//{*}oMath")]
        assert not text_of(box) and len(slide.text.split()) > 12
        tex = slide.tree.find(".//{*}Fallback/{*}pic//{*}cNvPr").get("descr")
        assert tex in " ".join(written.split()) and len(slide.drawn) == 1
        assert imread(io.BytesIO(slide.drawn[0]))[..., :3].std() > 0.1  # there is ink on it

    titles = [slide.text.split("\n")[0] for slide in slides]
    assert all(x["title"] in titles for cell in cells for x in cell.metadata.get("slides", []))
    set_in_class = [x for x in titles if x.startswith("Exercise")]
    assert list(map(words, set_in_class)) == list(
        map(words, re.findall(r"### (Exercise.*)", written))
    )

    findings = written.split("## What we found\n\n")[1].split("\n\n")[0]
    assert words(findings.split("\n-")[-1]) in shown
    asked = [cell.source for cell in cells if "question" in cell.metadata.get("tags", [])]
    for number, source in enumerate(asked, 1):
        (at,) = [k for k, slide in enumerate(slides) if slide.text.startswith(f"Question {number}")]
        question, reason = source.split("<details>")[0], source.split(".**")[-1].split("</")[0]
        for part in prose(re.sub(r"- \([abc]\)", "$-$", question)):
            assert part in words(slides[at].text)
        assert all(part in words(slides[at + 1].text) for part in prose(reason))
        assert max(prose(reason), key=len) not in words(slides[at].text + slides[at].notes)
    assert len(asked) == 3

    everything = shown + words("".join(slide.notes for slide in slides))
    assert len(everything) > 1.5 * len(shown)
    for cell in cells:
        if cell.metadata.get("nbgrader", {}).get("solution"):
            solution = cell.source.split("BEGIN SOLUTION")[-1].split("###")[0]
            assert max(prose(solution), key=len)[:60] not in everything


@pytest.mark.slow
def test_a_long_list_goes_on_and_prose_follows_its_slide_into_the_notes(pandoc, tmp_path):
    points = [f"Point {letter}, " + "and so on " * 12 for letter in "ABCDEFGHI"]
    listed = "\n".join(f"- {point}" for point in points)
    text = f"## Many\n\n{listed}\n\nAbout these.\n\n## One\n\nBefore.\n\nSo $x_i$:\n\n$$\na = b\n$$"
    nbformat.write(
        new_notebook(cells=[*map(new_markdown_cell, [OPENING, text])]), tmp_path / "a.ipynb"
    )
    succeeds(build(tmp_path / "a.ipynb", "--out", tmp_path))
    _, _, *many, last = read_deck(tmp_path / "a.pptx")
    assert [slide.text.count("Point") for slide in many] == [5, 4]
    assert "About these." in many[-1].notes and "Before." in last.notes and "So xi:" in last.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "text, tags, complaint",
    [
        ("**1.** Why?", ["question"], "lacks the form"),
        ("- " + "word " * 300, [], "too long"),
    ],
)
def test_what_cannot_be_a_slide_is_refused(text, tags, complaint, pandoc, tmp_path):
    cells = [new_markdown_cell(OPENING), new_markdown_cell(text, metadata={"tags": tags})]
    nbformat.write(new_notebook(cells=cells), tmp_path / "a.ipynb")
    done = build(tmp_path / "a.ipynb", "--out", tmp_path)
    assert done.returncode == 1 and complaint in done.stderr and not (tmp_path / "a.pptx").exists()


@pytest.mark.slow
def test_only_a_deck_that_is_as_we_left_it_is_replaced(pandoc, tmp_path):
    def write(opening):
        for path in paths:
            nbformat.write(new_notebook(cells=[new_markdown_cell(opening)]), path)
        write_decks(list(map(str, paths)), tmp_path, (said := []).append)
        return [line.startswith("Kept") for line in said]

    paths = [tmp_path / f"{name}.ipynb" for name in ("untouched", "edited", "foreign")]
    untouched, edited, foreign = (path.with_suffix(".pptx") for path in paths)
    foreign.write_text("mine")
    assert write(OPENING) == [False, False, True]
    with zipfile.ZipFile(edited, "a") as deck:
        deck.writestr("ppt/media/mine.png", "a picture")
    before = edited.read_bytes()
    assert write(OPENING.replace("A title", "Another")) == [False, True, True]
    assert "Another" in read_deck(untouched)[0].text
    assert edited.read_bytes() == before and foreign.read_text() == "mine"
    with pytest.raises(IdslabError, match="first cell"):
        write("# Only a heading")


def test_an_equation_that_cannot_be_drawn_is_reported_and_not_left_blank(capsys):
    _, _, one_row = picture(r"a = \frac{b}{c}")
    _, _, two_rows = picture(r"\begin{aligned} a &= \frac{b}{c} \\ d &\le e \end{aligned}")
    assert two_rows > one_row > 40 and not capsys.readouterr().err
    assert picture(r"\begin{pmatrix} a \end{pmatrix}")[1] > 200
    assert "can't draw" in capsys.readouterr().err


SOURCE = """# %% [markdown]
# # 1. A title
#
# **A question?**

# %%
def double(x):
    y = 2 * x
    return y
"""


def test_a_written_slide_changes_no_cell_but_makes_the_notebook_out_of_date(tmp_path):
    (source := tmp_path / "a.py").write_text(SOURCE)
    nbformat.write(before := read_source(source), stored := tmp_path / "a.ipynb")
    source.write_text(SOURCE + '\n# %% [markdown] slide="Twice"\n# {code: y = ... return}\n')
    after = read_source(source)
    assert [(x.id, x.source) for x in after.cells] == [(x.id, x.source) for x in before.cells]
    assert is_current(stored, before) and not is_current(stored, after)
    assert "## Twice\n\n```\ny = 2 * x\nreturn y\n```" in outline(after, tmp_path)


def test_a_slide_quotes_a_stored_table_as_text_and_refuses_what_is_not_there():
    table = pd.DataFrame({("f1", "min"): [0.5], ("f1", "max"): [0.75]}, ["<b>*a*"])
    shown = new_output("display_data", {"text/html": table.rename_axis("model").to_html()})
    cell = new_code_cell("x = 1", outputs=[shown])
    assert quoted("{table: f1 max}", cell).split("\n") == [
        "| model | f1 max |",
        "|---|---|",
        r"| \<b\>\*a\* | 0\.75 |",
    ]
    for missing_part in "{table: recall}", "{code: y}", "{equation}", "{printed}", "{tabel}":
        with pytest.raises(IdslabError, match="doesn't have"):
            quoted(missing_part, cell)


def test_without_pandoc_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(IdslabError, match="apt install pandoc"):
        check_pandoc()
