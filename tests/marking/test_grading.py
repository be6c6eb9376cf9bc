"""From a platform's roster to its import file, with real kernels and real nbgrader."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing

import homework
import nbformat
import pandas as pd
import psutil
import pytest
from courses import by_hand, grades, make_course, notes, table, zipped
from helpers import BIN, ROOT, command, idslab_command, stored_notebooks, succeeds, until
from homework import RIGHT, Copy

import idslab
from idslab.course.labs.threat_hunt import ThreatHuntLab
from idslab.course.lesson import Lesson
from idslab.course.parameters import student_seed
from idslab.errors import IdslabError
from idslab_tools.batch.course import open_course
from idslab_tools.batch.handouts import write_handouts
from idslab_tools.batch.plan import read_plan
from idslab_tools.commands.batch import run_batch
from idslab_tools.marking import mark as marking
from idslab_tools.marking.term import write_term
from idslab_tools.runner import lessons

pytestmark = pytest.mark.slow

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Quiz (7),Week (8),Current Score
,,,,,Manual Posting,,
    Points Possible,,,,,5.00,12.00,(read only)
"Lee, Zoé",11,007,zoe,A,4.00,,80
"Late, Bo",12,s2,bo,A,,,
"Cut, Cy",13,s3,cy,A,,,
"Gone, Di",14,s4,di,A,,EX,
"Loop, Ed",15,s5,ed,A,,,
=1+1<script>,16,s6,fi,A,,,
"Student, Test",99,,3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f3f,A,,,
"""
MOODLE = """\
\ufeffIdentifier,"Full name","Email address",Status,Grade,"Maximum Grade",\
"Grade can be changed","Last modified (submission)","Last modified (grade)","Feedback comments"
"Participant 5","Ann Lee",a@example.org,"Submitted for grading",,100.00,Yes,"Monday, 1 June",-,
"Participant 6","Ann Lee",b@example.org,"Submitted for grading - 2 hours late",,100.00,Yes,-,-,Hi
"Participant 7","Cy",c@example.org,"Submitted for grading",,100.00,Yes,-,-,
"Participant 8","Di",d@example.org,"No submission",,100.00,Yes,-,-,
"Participant 9","Ed",e@example.org,"Submitted for grading",,100.00,Yes,-,-,
"""


def hand_out(folder, lesson, roster, more=""):
    (folder / "students.csv").write_text(roster, encoding="utf-8")
    (folder / "week.yml").write_text(
        f"lessons: [{lesson}]\nroster: students.csv\nparameters: {{size: quick}}\n{more}"
    )
    assert run_batch(folder / "week.yml", folder / "course")
    return folder / "course"


def copy_of(course, student, **answers):
    (handout,) = course.glob(f"handouts/{student}/*.ipynb")
    assert "BEGIN" not in handout.read_text() and "SECRET" not in handout.read_text()
    return Copy.of(handout, **answers)


def mark(course, files, **options):
    download = course.parent / "download.zip"
    download.write_bytes(zipped({name: bytes(content) for name, content in files.items()}))
    marking.mark(course, download, say=(said := []).append, **options)
    return "\n".join(said)


def nbgrader(*arguments, cwd):
    """Run plain nbgrader, which works only in an activated environment."""
    activated = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    return command(BIN / "nbgrader", *arguments, cwd=cwd, env=activated)


def test_the_whole_way_with_canvas(tmp_path):
    homework.solved(tmp_path)
    course = hand_out(tmp_path, "homework.ipynb", CANVAS, "id_column: SIS User ID")
    assert len(list(course.glob("handouts/*"))) == 6
    noisy = "import sys, warnings\ndef total():\n    warnings.warn('old')\n"
    noisy += "    print('hm', file=sys.stderr)\n    return sum(sample)"
    endless = "def double(x):\n    while True: print('x' * 99)"
    zoe = copy_of(course, "007", **RIGHT | {"total": noisy, "why": "<b>Because.</b>"})
    files = {
        "leezoé_11_901_homework.ipynb": copy_of(course, "007", double=RIGHT["double"]),
        "leezoé_11_902_homework-1.ipynb": zoe.duplicate("double"),
        "latebo_LATE_12_903_Untitled.ipynb": copy_of(course, "s2", **RIGHT).delete("double"),
        "cutcy_13_904_homework.ipynb": bytes(copy_of(course, "s3", **RIGHT))[:500],
        "looped_15_905_homework.ipynb": copy_of(course, "s5", **RIGHT | {"double": endless}),
        "fi_16_906_homework.ipynb": copy_of(course, "s2", total="def total():\n    return 1"),
        "studenttest_99_907_homework.ipynb": zoe,
    }
    said = mark(course, files, time_limit=20)
    assert "Not placed: studenttest_99" in said and "Not placed: cutcy_13" in said
    assert "another's handout, 's2'" in notes(course)["s6"] and "EX" in notes(course)["s4"]
    assert set(notes(course)) == {"s3", "s4", "s6"}
    assert [row[1] for row in table(course / "upload.csv")[2:]] == ["12"]
    assert grades(course) == {
        "007": ("Lee, Zoé", "3", "6", "written answers to mark"),
        "s2": ("Late, Bo", "2", "6", "marked; late"),
        "s3": ("Cut, Cy", "", "6", "could not be read"),
        "s4": ("Gone, Di", "", "6", "not handed in"),
        "s5": ("Loop, Ed", "", "6", "ran out of time"),
        "s6": ("'=1+1<script>", "0", "6", "held back"),
    }
    assert "1 of 6 students have a final score.\n     1  written answers to mark\n" in said
    marking.mark(course, course / "submitted/s6/week/homework.ipynb", time_limit=20)

    assert by_hand(course, "007", "why", 2, "Good, but <i>why</i>?") == (5, 6)
    assert by_hand(course, "s5", "double-check", 0) == (2, 6)
    assert "[1/" not in mark(course, files, time_limit=20)
    assert grades(course)["007"][1:] == ("5", "6", "marked")
    assert grades(course)["s5"][1:] == ("2", "6", "marked")

    later = {"leezoé_LATE_11_910_homework-2.ipynb": zoe.change("total", source="total = 3")}
    later["cutcy_13_911_homework-1.ipynb"] = copy_of(course, "s3", **RIGHT)
    later["looped_15_912_homework-1.ipynb"] = b"{"
    later["leezoé_LATE_11_910_homework-2.ipynb"].add("why", 1, "Or not.", "markdown")
    (course / "upload.csv").write_text("my own changes")
    mark(course, later, time_limit=20)
    assert [x.read_text() for x in course.glob("upload-*.csv")] == ["my own changes"]
    assert "why?: its mark by hand (2) was for an earlier version" in notes(course)["007"]
    assert grades(course)["s5"][1:] == ("", "6", "could not be read")
    assert "912_homework-1.ipynb is not a notebook" in (course / "feedback/s5.html").read_text()
    by_hand(course, "007", "why", 2, "Good, but <i>why</i>? Still.")
    # The damaged file can't be had again, so the instructor names the earlier one.
    marking.mark(course, course / "submitted/s5/week/homework.ipynb", time_limit=20)
    assert set(notes(course)) == {"s4"}
    assert table(course / "upload.csv") == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Week (8)"],
        ["    Points Possible", "", "", "", "", "12"],
        ["Lee, Zoé", "11", "007", "zoe", "A", "6"],
        ["Late, Bo", "12", "s2", "bo", "A", "4"],
        ["Cut, Cy", "13", "s3", "cy", "A", "6"],
        ["Loop, Ed", "15", "s5", "ed", "A", "4"],
        ["'=1+1<script>", "16", "s6", "fi", "A", "0"],
    ]
    pages = {path.stem: path.read_text(encoding="utf-8") for path in course.glob("feedback/*")}
    assert set(pages) == set(grades(course))
    assert not any(x in page for page in pages.values() for x in ("SECRET", "<script", "<i>"))
    assert "&lt;b&gt;Because" in pages["007"] and "Good, but &lt;i&gt;why" in pages["007"]
    assert "but not a hidden one" in pages["s6"] and "Not attempted yet" in pages["s6"]
    assert "leezoé_LATE_11_910_homework-2.ipynb" in pages["007"]


def test_the_whole_way_with_moodle(tmp_path):
    homework.solved(tmp_path)
    course = hand_out(tmp_path, "homework.ipynb", MOODLE)

    def work(number, **answers):
        return copy_of(course, f"Participant_{number}-*", **answers)

    files = {
        "Ann Lee_5_assignsubmission_file/homework.ipynb": work(5, **RIGHT),
        "Ann Lee_5_assignsubmission_file/homework (1).ipynb": work(5),
        "Ann Lee_6_assignsubmission_file_mine.ipynb": work(6, double=RIGHT["double"]).strip(),
        "Cy_7_assignsubmission_file_/homework.pdf": b"%PDF",
        "Ed_9_assignsubmission_file/x.ipynb": work(9, double="import os\ndouble = os._exit"),
    }
    mark(course, files)
    assert grades(course) == {
        "Participant 5": ("Ann Lee (a@example.org)", "3", "6", "marked"),
        "Participant 6": ("Ann Lee (b@example.org)", "1", "6", "marked; late"),
        "Participant 7": ("Cy", "", "6", "could not be read"),
        "Participant 8": ("Di", "", "6", "not handed in"),
        "Participant 9": ("Ed", "", "6", "could not be run"),
    }
    namesakes = ["Ann Lee (a@example.org)", "Ann Lee (b@example.org)"]
    assert [row[2] for row in table(course / "summary.csv")[1:4]] == [*namesakes, "Cy"]
    with closing(sqlite3.connect(course / "gradebook.db")) as book:
        assert {*namesakes, "Cy"} < {x for (x,) in book.execute("SELECT last_name FROM student")}
    header, first, second, *_ = table(tmp_path / "students.csv")
    first[4], second[4] = "50", "16.67"
    first[-1] = "Marks: Exercise 1: double: 1 of 1; Exercise 2: total: 2 of 2; "
    first[-1] += "Exercise 3: why?: 0 of 3"
    assert table(course / "upload.csv") == [header, first, second]

    # The next lesson needs a plan of its own, and Moodle numbers the two Ann Lees anew for it.
    homework.solved(tmp_path, "second", "second-")
    plan = "lessons: [second.ipynb]\nroster: students.csv\n"
    (tmp_path / "week.yml").write_text(plan)
    with pytest.raises(IdslabError, match="are fixed"):
        run_batch(tmp_path / "week.yml", course)
    header, *rows = MOODLE.splitlines()
    renumbered = [rows[0].replace(" 5", " 6"), rows[1].replace(" 6", " 5"), rows[2]]
    (tmp_path / "students.csv").write_text("\n".join([header, *renumbered]), encoding="utf-8")
    (tmp_path / "next.yml").write_text(plan)
    (later := tmp_path / "next").mkdir()
    (later / "batch.json").write_text('{"format": 1, "plan": "next"}')
    write_handouts(read_plan(tmp_path / "next.yml", later), later)
    with pytest.raises(IdslabError, match="next is not marked yet"):
        write_term([course, later], tmp_path / "term.csv")
    work = copy_of(later, "Participant_5-*", **{"second-total": RIGHT["total"]})
    mark(later, {"Ann Lee_5_assignsubmission_file/x.ipynb": work})
    (tmp_path / "term.csv").write_text("mine")
    succeeds(idslab_command("grades", course, later, "--out", "term.csv", cwd=tmp_path))
    assert [row[:-1] for row in table(tmp_path / "term.csv")] == [
        ["id", "name", "week", "next", "total", "max_total"],
        ["a@example.org", namesakes[0], "3", "", "3", "12"],
        ["b@example.org", namesakes[1], "1", "2", "3", "12"],
        ["c@example.org", "Cy", "", "", "", "12"],
        ["d@example.org", "Di", "", "", "0", "12"],
        ["e@example.org", "Ed", "", "", "", "12"],
    ]
    assert table(tmp_path / "term.csv")[4][-1] == "week: not handed in. next: not on the roster."
    assert [x.read_text() for x in tmp_path.glob("term-*.csv")] == ["mine"]


def test_one_lesson_of_two_and_solutions_that_need_the_lesson_or_fail(tmp_path):
    course = make_course(tmp_path, "id\n007\n").folder
    source = lessons.read_notebook(path := course / "source" / "week" / "homework.ipynb")
    # The check passes only after the lesson's cell has run, in a way that no name shows.
    source.cells[3].source += "\nsample.clear()\nsample.append(7)"
    next(x for x in source.cells if "HIDDEN" in x.source).source += "\nassert sample == [7]"
    nbformat.write(source, path)
    files = {"007.ipynb": Copy.of(course / "handouts" / "007" / "homework.ipynb", **RIGHT)}
    mark(course, files)
    assert grades(course) == {"007": ("", "3", "12", "partly handed in")}
    # A later nbgrader upgrades a gradebook from the version that is written in it.
    succeeds(nbgrader("db", "student", "list", cwd=tmp_path))  # makes one of its own
    ours, theirs = (sqlite3.connect(x / "gradebook.db") for x in (course, tmp_path))
    version, tables = "SELECT * FROM alembic_version", "SELECT tbl_name FROM sqlite_master"
    assert set(ours.execute(version)) == set(theirs.execute(version)) != set()
    assert set(ours.execute(tables)) == {*theirs.execute(tables), ("idslab_hand_marks",)}

    source.cells[2].source += "\nimport not_installed"
    nbformat.write(source, path)
    done = idslab_command("mark", course)
    assert done.returncode == 1 and "nobody was marked" in done.stderr
    assert "not_installed" in done.stderr
    shutil.copy(path.with_stem("second"), path)
    with pytest.raises(IdslabError, match="marks of other exercises"):
        marking.mark(course)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_stopping_leaves_no_kernel_and_no_old_upload_and_says_how_to_go_on(tmp_path):
    course, note = make_course(tmp_path, "id\n007\n").folder, tmp_path / "pid"
    stuck = f"import os, time\ndef double(x):\n    open({str(note)!r}, 'w').write(str(os.getpid()))"
    work = Copy.of(course / "handouts/007/homework.ipynb", double=stuck + "\n    time.sleep(900)")
    (tmp_path / "007.ipynb").write_bytes(bytes(work))
    (course / "upload.csv").write_text("earlier scores")
    process = subprocess.Popen(
        [sys.executable, "-m", "idslab", "mark", course, tmp_path / "007.ipynb"],
        stderr=subprocess.PIPE,
    )
    until(lambda: note.exists() and note.read_text())
    process.send_signal(signal.SIGTERM)
    assert b"run the same command to carry on" in process.communicate(timeout=120)[1]
    assert process.returncode != 0 and not psutil.pid_exists(int(note.read_text()))
    assert not (course / "upload.csv").exists()


def test_a_course_folder_of_release_0_1_0_is_marked(tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "course-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    course = tmp_path / "course"
    succeeds(idslab_command("mark", "course", cwd=tmp_path))
    assert grades(course) == {
        "11": ("", "5", "3", "marked"),  # with the 2 points of extra credit given then
        "12": ("", "3", "3", "marked"),  # nbgrader gave this renamed file 0
        "13": ("", "", "3", "not handed in"),
    }
    (exported,) = course.glob("grades-*.csv")
    assert "raw_score" in exported.read_text()
    files = {"cy_13_900_homework.ipynb": copy_of(course, "13", double=RIGHT["double"])}
    mark(course, files, roster=tmp_path / "students.csv")
    assert grades(course)["13"] == ("Cut, Cy", "1", "3", "marked")
    assert [row[-1] for row in table(course / "upload.csv")] == ["week", "3", "5", "3", "1"]
    assert list(course.glob("grades-*.csv")) == [exported]


def test_a_course_folder_of_release_0_2_0_keeps_its_marks_and_is_mended(tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "course-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    course = tmp_path / "course"
    fixed = {
        x: x.read_bytes()
        for y in ("source", "keys", "handouts")
        for x in course.glob(f"{y}/**/*.*")
    }
    export = (tmp_path / "students.csv").read_text().replace("Week (8)", "Week (9)")
    (tmp_path / "export.csv").write_text(export)
    older = {"leeann_11_901_homework.ipynb": copy_of(course, "11", double=RIGHT["double"])}
    assert "[1/1] '12'" in mark(course, older, roster=tmp_path / "export.csv")
    assert grades(course) == {
        "11": ("Lee, Ann", "5", "6", "marked"),
        "12": ("Late, Bo", "3", "6", "marked; late"),  # the second try now counts
        "13": ("Cut, Cy", "", "6", "could not be read"),
        "14": ("Gone, Di", "", "6", "not handed in"),
    }
    assert "Say more." in (course / "feedback" / "11.html").read_text()
    succeeds(nbgrader("generate_feedback", "week", "--student", "12", cwd=course))
    assert {x.name for x in course.glob("feedback/*")} == {f"{x}.html" for x in grades(course)}
    assert (
        len([x for x in course.glob("formgrader-feedback/*/*/*") if "SECRET" in x.read_text()]) == 2
    )

    assert run_batch(tmp_path / "week.yml", course)
    assert "Week (9)" in open_course(course).roster.header
    assert all(path.read_bytes() == content for path, content in fixed.items())


def test_a_course_folder_of_release_0_3_0_keeps_its_marks_and_its_slips_are_caught(tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "course-0.3.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    course = tmp_path / "course"
    marking.mark(course)
    assert [row[1:] for row in grades(course).values()] == [
        ("3", "6", "written answers to mark; held back"),
        ("6", "6", "marked"),
        ("", "6", "could not be read"),
        ("2", "6", "held back"),
    ]
    assert "(2) was for an earlier version" in notes(course)["11"]
    assert "none of this assignment's" in notes(course)["13"]
    assert [row[1] for row in table(course / "upload.csv")[2:]] == ["12"]
    with pytest.raises(IdslabError, match="another assignment's download"):
        marking.mark(course, tmp_path / "next.zip")
    by_hand(course, "11", "why", 2), by_hand(course, "14", "double-check", 1)
    shutil.rmtree(course / "autograded" / "12")
    marking.mark(course, tmp_path / "first.zip", jobs=1)  # of handouts that name no assignment
    assert [row[-1] for row in table(course / "upload.csv")[2:]] == ["5", "6", "3", "3"]


def test_a_shipped_lesson_gets_the_marks_that_nbgrader_gives(tmp_path, real_data):
    course = hand_out(tmp_path, "01", "id\n007\nhalf\nblank")
    solved = lessons.find("01", solved=True).notebook.cells
    answers = [(c.metadata.nbgrader.grade_id, c.source) for c in solved if "BEGIN SOL" in c.source]
    for student, count in {"007": 3, "half": 1, "blank": 0}.items():
        (folder := course / "submitted" / student / "week").mkdir(parents=True)
        work = copy_of(course, student, **dict(answers[:count]))
        (folder / "01_dataset_cleaning.ipynb").write_bytes(bytes(work))
    for step in (["generate_assignment", "week"], ["autograde", "week"], ["export"]):
        succeeds(nbgrader(*step, cwd=course))
    theirs = {row[3]: (float(row[-2]), float(row[-1])) for row in table(course / "grades.csv")[1:]}
    succeeds(idslab_command("mark", course, course / "submitted"))
    ours = {student: (float(row[1]), float(row[2])) for student, row in grades(course).items()}
    assert ours == theirs == {"007": (3, 6), "half": (1, 6), "blank": (0, 6)}


def test_a_lab_earns_points_for_each_stage_on_the_students_own_data(tmp_path, real_data):
    course = hand_out(tmp_path, "lab13", "id\n007\ncopier")
    solved = lessons.find("lab13", solved=True).notebook.cells
    answers = {c.metadata.nbgrader.grade_id: c.source for c in solved if "BEGIN SOL" in c.source}
    lab = ThreatHuntLab(Lesson("real", "class", student_seed("007"), ["networks"]))
    names = {"pd": pd, "PAIR": ["source", "destination"], "LOGIN_PORTS": [21, 22]}
    exec(answers["hunt"], names)
    typed = f"def hunt(day):\n    return {tuple(map(str, names['hunt'](lab.day())))}"
    files = {
        "007.ipynb": copy_of(course, "007", **answers | {"hunt": typed}),
        "copier.ipynb": copy_of(course, "copier", hunt=typed, windows=answers["windows"]),
    }
    mark(course, files)
    assert [row[1:3] for row in grades(course).values()] == [("17", "20"), ("3", "20")]


def test_every_solved_lesson_is_a_valid_source(tmp_path):
    shutil.copytree(ROOT / "notebooks" / "solutions", tmp_path / "source" / "all")
    succeeds(nbgrader("generate_assignment", "all", cwd=tmp_path))
    released = list(tmp_path.glob("release/all/*.ipynb"))
    assert {path.name for path in released} == {x for x in stored_notebooks() if "/" not in x}
    assert not any("BEGIN SOLUTION" in path.read_text() for path in released)


def test_a_private_assignment_is_marked_on_each_students_own_seed(tmp_path, real_data):
    succeeds(idslab_command("init", tmp_path / "private", "--assignment"))
    build = [BIN / "idslab", "build", tmp_path / "private"]
    succeeds(command(*build))
    assert "own_sample" not in (tmp_path / "private" / "homework.ipynb").read_text()
    course = hand_out(tmp_path, "private/solutions/homework.ipynb", "id\nfirst\ncopier\nfiddler")

    def key(student):
        results = json.loads((course / "keys" / student / "homework" / "results.json").read_text())
        seed = results["parameters"]["seed"]
        return seed, idslab.load("nsl-kdd", max_rows=1000, seed=seed).features["count"].mean()

    def pasting(student, seed, number):
        work = copy_of(course, student, mean_count=f"def mean_count():\n    return {number}")
        retyped = work["set-up"]["source"].replace("assigned_seed(seed)", str(seed))
        return work.add("set-up", 1, retyped).change("set-up", cell_type="markdown")

    files = {
        "first.ipynb": pasting("first", *key("first")),
        "copier.ipynb": pasting("copier", *key("first")),
        "fiddler.ipynb": pasting("fiddler", 5, key("fiddler")[1]),
    }
    mark(course, files)
    assert [row[1] for row in grades(course).values()] == ["3", "0", "3"]

    edited = lessons.read_notebook(path := tmp_path / "private" / "homework.ipynb")
    edited.cells[0].source = "my notes"
    nbformat.write(edited, path)
    assert "homework.ipynb has been edited" in command(*build).stderr
