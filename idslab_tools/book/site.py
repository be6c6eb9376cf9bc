"""`idslab book`: a static site from the stored notebooks and the docs. Nothing is executed."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from string import Template
from typing import Any

import nbformat
from bs4 import BeautifulSoup
from myst_parser.mdit_to_docutils.base import default_slugify
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.cmd.build import build_main

from idslab.errors import IdslabError
from idslab_tools.book import glossary
from idslab_tools.runner.editions import figure_sentence

SETTINGS = Path(__file__).resolve().parent
BESIDE_THE_LESSONS = ["glossary.md", "docs/primer.md"]
SHOW_A_SOLUTION = "Show a solution"


def exercise(cell: NotebookNode) -> list[NotebookNode]:
    """Show what a student is given, such as a signature, and put the solution behind a click."""
    given, regions = re.subn(
        r"### BEGIN SOLUTION.*?### END SOLUTION", "...", cell.source, flags=re.S
    )
    answer = re.sub(r" *### (BEGIN|END) SOLUTION\n?", "", cell.source).rstrip()
    if cell.get("outputs"):  # what a solution draws and prints waits for the same click
        shown = cell.metadata.get("mystnb", {}) | {"code_prompt_show": SHOW_A_SOLUTION}
        metadata = {"tags": ["hide-cell"], "mystnb": shown}
        return [new_code_cell(answer, outputs=cell.outputs, metadata=metadata)]
    if cell.cell_type == "code":
        answer = f"```python\n{answer}\n```"
    hidden = f"<details><summary>{SHOW_A_SOLUTION}</summary>\n\n{answer}\n\n</details>"
    if regions:
        return [new_code_cell(given), new_markdown_cell(hidden)]
    return [new_markdown_cell(hidden)]


def reading_edition(path: Path) -> NotebookNode:
    """Hide the solutions, and leave out the checks and whatever else needs a kernel."""
    notebook, cells = nbformat.read(path, as_version=4), []
    for cell in notebook.cells:
        if sentence := figure_sentence(cell):  # MyST-NB doesn't look in an output's own metadata
            cell.metadata["mystnb"] = {"image": {"alt": sentence}}
        role = cell.metadata.get("nbgrader", {})
        if role.get("solution"):
            cells += exercise(cell)
        elif not role.get("grade") and "notebook-only" not in cell.metadata.get("tags", []):
            cells.append(cell)
    notebook.cells = cells
    return notebook


def with_book_anchors(text: str) -> str:
    """Turn links to a heading as JupyterLab names it, #Like-This, into MyST's #like-this."""
    link = r"(\]\((?:[\w./-]+\.ipynb)?#)([^\s)]+)"
    return re.sub(link, lambda found: found[1] + default_slugify(found[2]), text)


def title(notebook: NotebookNode) -> str:
    return notebook.cells[0].source.partition("\n")[0].removeprefix("# ")


def move_glossary(lessons: dict[str, NotebookNode]) -> tuple[str, list[dict[str, Any]]]:
    """Take the glossary out of lesson 00 and label each definition.

    Returns the glossary as a page of its own, and its entries for the search page.
    """
    home = next(x for x in lessons[glossary.HOME].cells if x.source.startswith(glossary.HEADING))
    entries, terms = glossary.read_entries(home.source), []
    page = home.source.partition("\n|")[0].removeprefix("#")
    home.source = f"{glossary.HEADING}\n\nIt has [a page of its own](../glossary.md)."
    for entry in entries:
        label, meaning = f"term-{entry.slug}", f"{entry.meaning}."
        href, place = f"glossary.html#{label}", ""
        if entry.section:
            cell, paragraph = glossary.definition(entry, lessons[entry.lesson])
            cell.source = cell.source.replace(paragraph, f"({label})=\n{paragraph}", 1)
            href = f"notebooks/{Path(entry.lesson).stem}.html#{label}"
            place = f"Lesson {title(lessons[entry.lesson])}"
            page += f"\n[{entry.term}](#{label})\n: {meaning} <small>{place}</small>\n"
        else:
            page += f"\n({label})=\n{entry.term}\n: {meaning}\n"
        found = {"term": entry.term, "names": entry.names, "meaning": meaning.replace("*", "")}
        terms.append(found | {"href": href, "place": place})
    return page, terms


def manual(source: Path) -> list[str]:
    """List every other page: in the order of the README's table, and then any that it lacks."""
    readme = (source / "README.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| \[.+?\]\(([^)#]+\.md)\)", readme, re.MULTILINE)
    others = sorted(path.relative_to(source).as_posix() for path in source.glob("docs/**/*.md"))
    pages = dict.fromkeys([*listed, *others, "data/README.md", "CHANGELOG.md"])
    return ["At a glance <README.md>", *(x for x in pages if x not in BESIDE_THE_LESSONS)]


def questions(notebooks: dict[str, NotebookNode], kind: str) -> str:
    """Return a table of some notebooks, each with its question."""
    rows = [f"| {kind} | Its question |", "|---|---|"]
    for name, notebook in notebooks.items():
        question = glossary.in_bold(notebook.cells[0].source)[0]
        rows.append(f"| [{title(notebook)}](notebooks/{name}) | {question} |")
    return "\n".join(rows)


def front_page(tables: dict[str, str], contents: dict[str, list[str]]) -> str:
    """Fill in the tables, and add the navigation."""
    page = Template((SETTINGS / "index.md").read_text(encoding="utf-8")).substitute(tables)
    for caption, pages in contents.items():
        listed = "\n".join(pages)
        page += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{listed}\n```\n"
    return page


def gather(root: Path, source: Path) -> list[dict[str, Any]]:
    """Lay the pages out as in the repository, so that their links hold. Return the terms."""
    shutil.copytree(root / "docs", source / "docs", ignore=shutil.ignore_patterns("*.ipynb"))
    (source / "data").mkdir()
    for name in ("README.md", "data/README.md", "CHANGELOG.md"):
        shutil.copy(root / name, source / name)
    folder = root / "notebooks"
    lessons = {x.name: reading_edition(x) for x in sorted(folder.glob("solutions/*.ipynb"))}
    labs = {
        f"labs/{x.name}": reading_edition(x) for x in sorted(folder.glob("solutions/labs/*.ipynb"))
    }
    papers = {f"papers/{x.name}": reading_edition(x) for x in sorted(folder.glob("papers/*.ipynb"))}
    contents = {
        "Lessons": [f"notebooks/{name}" for name in lessons],
        "Labs": [f"notebooks/{name}" for name in labs],
        "Beside the lessons": BESIDE_THE_LESSONS,
        "The papers in full": [f"notebooks/{name}" for name in papers],
        "Manual": manual(source),
    }
    tables = {"lessons": questions(lessons, "Lesson"), "labs": questions(labs, "Lab")}
    (source / "index.md").write_text(front_page(tables, contents), encoding="utf-8")
    page, terms = move_glossary(lessons)
    for path in source.rglob("*.md"):
        path.write_text(with_book_anchors(path.read_text(encoding="utf-8")), encoding="utf-8")
    (source / "glossary.md").write_text(page, encoding="utf-8")
    for name, notebook in (lessons | labs | papers).items():
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = with_book_anchors(cell.source)
        (source / "notebooks" / name).parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, source / "notebooks" / name)
    return terms


def prose(out: Path) -> dict[str, list[tuple[str, str]]]:
    """List each built page's paragraphs, after their section's id, for the search page to quote."""
    found = {}
    for path in sorted(out.rglob("*.html")):
        page = BeautifulSoup(path.read_bytes(), "html.parser")
        for formula in page.select(".math"):
            formula.string = "…"
        found[path.relative_to(out).as_posix()] = [
            (str(paragraph.find_parents("section")[0]["id"]), " ".join(paragraph.text.split()))
            for paragraph in page.select("section p:not(details p)")
        ]
    return found


def build(root: Path, out: Path) -> None:
    """Build the book of the project at `root`, in place of whatever `out` holds."""
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as name:
        source = Path(name) / "source"
        terms = gather(root, source)
        options = ["-q", "-W", "-c", str(SETTINGS), "-d", f"{name}/cache"]
        if build_main([*options, str(source), str(out)]):
            raise IdslabError("Sphinx found faults in the book. Mend those that it lists above.")
    # A page opened from a file may load a script, but may fetch nothing.
    data = f"const TERMS = {json.dumps(terms)}, PROSE = {json.dumps(prose(out))};\n"
    (out / "_static" / "search-data.js").write_text(data, encoding="utf-8")
