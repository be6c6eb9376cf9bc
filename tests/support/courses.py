"""Make a course folder, hand work in, mark it by hand, and read what marking wrote."""

import csv
import io
import json
import zipfile
from contextlib import contextmanager
from threading import Event

import homework

from idslab_tools.batch.course import open_course
from idslab_tools.batch.handouts import write_handouts
from idslab_tools.batch.plan import read_plan
from idslab_tools.marking import kernel

AFRESH = """
import importlib, os, sys
sys.modules.pop("mine", 0), sys.modules.pop("idslab_tools.marking.guard", 0)
os.makedirs({0!r}, exist_ok=True), os.chdir({0!r}), importlib.invalidate_caches()
%reset -f
"""


def make_course(folder, roster, column="id", change=lambda text: text, lessons=2, plan="week"):
    folder.mkdir(exist_ok=True)
    homework.solved(folder, change=change)
    homework.solved(folder, "second", "second-")
    (folder / "r.csv").write_text(roster, encoding="utf-8")
    names = ["homework.ipynb", "second.ipynb"][:lessons]
    (folder / f"{plan}.yml").write_text(f"lessons: {names}\nroster: r.csv\nid_column: {column}")
    (out := folder / "course").mkdir()
    (out / "batch.json").write_text(json.dumps({"format": 1, "plan": plan}))
    write_handouts(read_plan(folder / f"{plan}.yml", out), out)
    return open_course(out)


def zipped(files, day=1):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 6, day, 9, 0, 0)), data)
    return content.getvalue()


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def grades(course):
    header, *rows = table(course / "grades.csv")
    assert header == ["id", "name", "score", "max_score", "status", "notes"]
    return {student: tuple(rest) for student, *rest, _ in rows}


def notes(course):
    return {row[0]: row[-1] for row in table(course / "grades.csv")[1:] if row[-1]}


def by_hand(course, student, cell, score, comment=None):
    """Do what Formgrader does when a mark is typed."""
    from nbgrader.api import Gradebook

    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "idslab") as book:
        grade = book.find_grade(cell, "homework", "week", student)
        grade.manual_score, grade.needs_manual_grade = score, False
        if comment:
            book.find_comment(cell, "homework", "week", student).manual_comment = comment
        book.db.commit()
        return grade.notebook.score, grade.notebook.max_score


@contextmanager
def one_kernel(folder):
    """Starting a kernel is nearly all the cost, so give a `new_kernel` that reuses one."""
    with kernel.new_kernel(folder, folder, Event()) as running:

        @contextmanager
        def cleared(folder, scratch, stop):
            assert not running.run(AFRESH.format(str(folder)), 60).failed
            yield running
            running.run(f"__import__('os').chdir({str(scratch.parent)!r})", 60)

        yield cleared
