"""A score is final only when nothing about it is in doubt, and every doubt can be settled."""

import csv
import io
import os
import random
import re
import shutil
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import pytest
from courses import by_hand, grades, make_course, notes, one_kernel, table, zipped
from homework import RIGHT, Copy

from idslab.course.parameters import student_seed
from idslab.errors import IdslabError
from idslab_tools.batch.plan import safe_name
from idslab_tools.marking import autograde, trial
from idslab_tools.marking import mark as marking
from idslab_tools.marking.term import write_term
from idslab_tools.marking.work import role
from idslab_tools.runner.lessons import read_notebook

pytestmark = pytest.mark.slow

WRONG = "def double(x):\n    return x"
SAID_RIGHT = [{"output_type": "stream", "name": "stdout", "text": "✓ Right.\n"}]
STUB = (
    "def double(x):\n    # Your code here, in place of the next line.\n"
    "    raise NotImplementedError"
)
CALL = 'check(lambda answer, rng: expect(answer() > 0, "It is positive."), total)'
WRITTEN = b'{"cells": [{"cell_type": "markdown", "source": "Because."}]}'
PLATFORMS = ["Canvas", "Moodle"]


@pytest.fixture(scope="module", autouse=True)
def quick_runs(tmp_path_factory):
    """Run each different notebook once for each student, and all of them in one real kernel."""
    done = {}

    def once(course, student, lesson, cells, *rest):
        key = repr([student, course.sources[lesson].cells, cells])
        if key not in done:
            done[key] = autograde.autograde(course, student, lesson, cells, *rest)
        return deepcopy(done[key])

    with (
        one_kernel(tmp_path_factory.mktemp("kernel")) as cleared,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(autograde, "new_kernel", cleared)
        patch.setattr(marking, "autograde", once)
        patch.setattr(trial, "autograde", once)
        yield


def with_an_end(text):
    """Let the written answer have another exercise and more of the lesson below it."""
    text = text.replace(CALL, f"# Run this to check.\n{CALL}")
    return text + '\n# %% answer="optional"\nbonus = 1\n\n# %% [markdown]\n# The end.\n'


class Class:
    """Students 1, 2 and 3, their platform and their teacher. On Moodle, 1 and 2 are a group."""

    def __init__(self, folder, platform, column="Week (8)"):
        self.column = column
        self.platform, self.day, self.exports = platform, 0, []
        self.there = dict.fromkeys("123", "")  # the platform's grades
        self.course = make_course(folder, self.sheet(), change=with_an_end, lessons=1).folder

    def sheet(self):
        if self.platform == "Canvas":
            rows = [["Student", "ID", "Section", self.column], ["Points Possible", "", "", "12.00"]]
            rows += [[f"S{x}", x, "A", self.there[x]] for x in "123"]
        else:
            rows = [["Identifier", "id", "Full name", "Group", "Grade", "Maximum Grade"]]
            rows += [
                [f"Participant {x}", x, f"S{x}", group, self.there[x], "12,00"]
                for x, group in zip("123", ["Team", "Team", ""], strict=True)
            ]
        csv.writer(text := io.StringIO()).writerows(rows)
        return text.getvalue()

    def export(self):
        path = self.course.parent / f"export{len(self.exports)}.csv"
        path.write_text(self.sheet())
        os.utime(path, (1e9, 1e9 + len(self.exports)))
        self.exports.append(path)
        return path

    def members(self, student):
        return "12" if self.platform == "Moodle" and student in "12" else student

    def work(self, student, **answers):
        return Copy.of(self.course / f"handouts/{student}/homework.ipynb", **RIGHT | answers)

    def path(self, student, number, name="homework.ipynb"):
        if self.platform == "Canvas":
            return f"s_{student}_{900 + number}_{name}"
        return f"{'S3_3' if student == '3' else 'Team_77'}_assignsubmission_file/{name}"

    def download(self, files):
        self.day += 1
        path = self.course.parent / f"download{self.day}.zip"
        path.write_bytes(zipped({name: bytes(x) for name, x in files.items()}, self.day))
        return path

    def hand_in(self, works):
        self.mark(self.download({self.path(x, self.day): works[x] for x in works}))

    def mark(self, download=None, export=None):
        marking.mark(self.course, download, export, jobs=1, say=lambda line: None)

    def uploaded(self):
        header, *rows = table(self.course / "upload.csv")
        at = -1 if self.platform == "Canvas" else header.index("Grade")
        return {row[1]: float(row[at]) for row in rows if row[1]}

    def import_grades(self):
        self.there |= {student: f"{score:.2f}" for student, score in self.uploaded().items()}

    def shown(self, student):
        """Return the written answer that Formgrader shows."""
        path = self.course / "autograded" / safe_name(student) / "week" / "homework.ipynb"
        cells = read_notebook(path).cells if path.exists() else []
        return next((x.source for x in cells if role(x).get("grade_id") == "why"), None)


def at_the_foot(work, text, kind="markdown"):
    work.cells.append({"cell_type": kind, "source": text, "metadata": {}})
    return work


def second_try(work, outputs=SAID_RIGHT):
    code = f"{RIGHT['double']}\n{work['double-check']['source']}".replace("double", "again")
    at_the_foot(work.change("double", source=WRONG), code, "code").cells[-1]["outputs"] = outputs
    return work


def in_the_check(work):
    code = second_try(work).cells.pop()["source"]
    return work.change("double-check", source=code, outputs=SAID_RIGHT)


def blank(work):
    return work.change("double", source=STUB)


def repeats_the_check(work, outputs=()):
    """Call our check of `total` once more, without the rest of its cell."""
    at_the_foot(work, CALL.replace(", ", ","), "code").cells[-1]["outputs"] = list(outputs)
    return work


SLIPS = {  # each with the exercise that it puts in doubt, and the reason
    "text at the foot": (lambda x: at_the_foot(x, "Because."), "why", "other cells"),
    "a comment at the foot": (lambda x: at_the_foot(x, "# Because.", "code"), "why", "other cells"),
    "text at the top": (lambda x: x.add("set-up", 0, "Because.", "raw"), "why", "other cells"),
    "one in a check": (lambda x: x.append(x.at("total-check"), "# So."), "why", "other cells"),
    "one in an answer": (lambda x: x.append(x.at("total"), "# As it is."), "why", "other cells"),
    "a string in one": (lambda x: x.append(x.at("total"), "'Because.'"), "why", "other cells"),
    "words as code": (lambda x: at_the_foot(x, "It is not so", "code"), "why", "other cells"),
    "no such question": (lambda x: x.delete("why"), "why", "not in the student's notebook"),
    "a second try": (second_try, "double-check", "second try"),
    "with no saved output": (lambda x: second_try(x, []), "double-check", "second try"),
    "in the check's cell": (in_the_check, "double-check", "second try"),
    "a file that didn't come": (
        lambda x: x.change("double", source="from mine import double").change(
            "double-check", outputs=SAID_RIGHT
        ),
        "double-check",
        "says Right",
    ),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_doubtful_zero_waits_for_a_mark_by_hand(tmp_path, slip):
    week, (edit, exercise, reason) = Class(tmp_path, "Canvas"), SLIPS[slip]
    plainly_wrong = week.work("2", double=WRONG).duplicate("total-check", outputs=SAID_RIGHT)
    week.hand_in({"1": edit(week.work("1")), "2": plainly_wrong})
    assert reason in notes(week.course)["1"] and grades(week.course)["1"][-1] == "held back"
    assert week.uploaded() == {"2": 4}
    by_hand(week.course, "1", exercise, 1)
    week.mark()
    assert week.uploaded() == {"1": 8 if exercise == "why" else 6, "2": 4}
    assert not notes(week.course)


@pytest.mark.parametrize(
    "name, content", [("why.docx", b"Because."), ("written.ipynb", WRITTEN), ("ex1.py", b"x = 1")]
)
def test_a_blank_answer_waits_if_another_file_came_too(tmp_path, name, content):
    week = Class(tmp_path, "Canvas")
    files = {week.path("1", 1): blank(week.work("1")), week.path("1", 2, name): content}
    week.mark(week.download(files))
    assert not week.uploaded() and notes(week.course)["1"].count("another file came too") == 2


def test_blank_code_waits_if_other_cells_could_be_its_answer(tmp_path):
    week, code = Class(tmp_path, "Canvas"), RIGHT["double"]
    works = {
        "1": at_the_foot(blank(week.work("1", why="So.")), "Add x to itself."),
        "2": blank(week.work("2", why=f"So.\n```python\n{code}\n```")),
        "3": repeats_the_check(blank(week.work("3", why="So."))),
    }
    week.hand_in(works)
    assert list(notes(week.course)) == ["1", "2"]
    assert all("double: it is blank, but" in note for note in notes(week.course).values())


def test_scratch_cells_with_no_words_or_only_our_check_hold_nobody(tmp_path):
    week = Class(tmp_path, "Canvas")
    scratch = week.work("1").add("total", 0, "print(sample)").add("why", 1, "total()\nsample")
    hidden_fails = week.work("2", total="def total():\n    return 1")
    shown_fails = week.work("3", total="def total():\n    return -1")
    works = {"1": scratch, "2": repeats_the_check(hidden_fails, SAID_RIGHT)}
    week.hand_in(works | {"3": repeats_the_check(shown_fails)})
    assert week.uploaded() == {"1": 6, "2": 2, "3": 2}
    week.hand_in({"3": repeats_the_check(shown_fails, SAID_RIGHT)})
    assert "says Right" in notes(week.course)["3"]


def test_a_mark_by_hand_also_belongs_to_what_the_answer_may_point_to(tmp_path):
    week = Class(tmp_path, "Canvas")

    def hand_in(text):
        one, two, three = (week.work(x, why="See the rest.") for x in "123")
        two.add("why", 1, f"print({len(text)})")
        three.append(three.at("total"), f"# {text}")
        files = {week.path(x, week.day): y for x, y in zip("123", [one, two, three], strict=True)}
        week.mark(week.download(files | {week.path("1", week.day, "why.pdf"): text.encode()}))

    hand_in("First try.")
    for student in "123":
        by_hand(week.course, student, "why", 2)
    hand_in("First try.")
    assert week.uploaded() == dict.fromkeys("123", 10)
    hand_in("Second try.")
    assert all("(2) was for an earlier version" in notes(week.course)[x] for x in "123")
    for student in "123":
        by_hand(week.course, student, "why", 3)
    week.mark()
    assert week.uploaded() == dict.fromkeys("123", 12)


def test_a_mark_by_hand_belongs_to_the_answer_that_it_was_given_for(tmp_path):
    week = Class(tmp_path, "Canvas")
    week.hand_in({"1": week.work("1", why="First.")})
    by_hand(week.course, "1", "why", 2)
    week.hand_in({"1": week.work("1", why="First.", double=WRONG)})
    assert week.uploaded() == {"1": 8}
    by_hand(week.course, "1", "double-check", 0.5)
    for _ in range(2):
        shutil.rmtree(week.course / "autograded")
        week.hand_in({"1": week.work("1", why="Second.", double="double = 2")})
        assert not week.uploaded()
        assert re.search(r"double: .*\(0.5\) was for an earlier.*\(2\)", notes(week.course)["1"])
    by_hand(week.course, "1", "why", 2), by_hand(week.course, "1", "double-check", 0)
    week.mark()
    assert week.uploaded() == {"1": 8} and not notes(week.course)
    week.hand_in({"1": week.work("1", why="First.", double=WRONG)})
    assert week.uploaded() == {"1": 9}


def test_a_group_is_marked_once_and_unequal_marks_wait(tmp_path):
    week = Class(tmp_path, "Moodle")
    week.hand_in({x: week.work(x, why="Because.") for x in "13"})
    by_hand(week.course, "2", "why", 2, "Say more.")
    week.mark()
    assert week.uploaded() == {"1": 10, "2": 10}
    assert "Say more." in (week.course / "feedback" / "1.html").read_text()
    by_hand(week.course, "1", "why", 3)
    week.mark()
    assert not week.uploaded()
    assert all("different marks for one file" in notes(week.course)[x] for x in "12")
    by_hand(week.course, "2", "why", None)
    week.mark()
    assert week.uploaded() == {"1": 12, "2": 12}


def test_a_groups_checks_must_agree_too(tmp_path):
    week = Class(tmp_path, "Moodle")
    total = sum(random.Random(student_seed("1")).sample(range(1000), 5))  # not 2's
    week.hand_in({"1": week.work("1", total=f"def total():\n    return {total}")})
    assert not week.uploaded() and "different marks" in notes(week.course)["1"]
    by_hand(week.course, "2", "total-check", 2)
    week.mark()
    assert week.uploaded() == {"1": 6, "2": 6}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_what_a_teacher_changed_on_the_platform_stays(tmp_path, platform):
    week = Class(tmp_path, platform)
    week.hand_in({x: week.work(x) for x in "123" if x == week.members(x)[0]})
    week.import_grades()
    before = week.export()
    week.there |= {"1": "EX", "2": "7,50"}
    week.hand_in({"3": week.work("3", double=WRONG)})
    for export in (week.export(), None, before):
        week.mark(export=export)
        assert week.uploaded() == {"3": 4}  # in place of the 6 that we gave
        assert f"{platform} has EX" in notes(week.course)["1"] and "7,50" in notes(week.course)["2"]
    write_term([week.course], tmp_path / "term.csv")
    assert [row[3] for row in table(tmp_path / "term.csv")[1:]] == ["", "", "2"]
    week.import_grades()
    week.there |= {"2": "", "3": "6.00"}  # the teacher puts the earlier score back
    week.mark(export=week.export())
    assert week.uploaded() == {"2": 6}


def test_and_in_a_canvas_column_of_another_name(tmp_path):
    week = Class(tmp_path, "Canvas", column="Homework 3 (8)")
    week.hand_in({x: week.work(x) for x in "123"})
    week.import_grades()
    week.there |= {"1": "EX", "2": "5"}
    week.mark(export=week.export())
    assert list(week.uploaded()) == ["3"] and "EX under 'homework 3" in notes(week.course)["1"]


def test_a_renamed_canvas_assignment_is_followed_by_its_number(tmp_path):
    week = Class(tmp_path, "Canvas")
    week.hand_in({x: week.work(x) for x in "123"})
    week.import_grades()
    before = week.export()
    week.column = "Homework 3 (8)"
    week.there |= {"1": "EX", "2": "5"}
    week.mark(export=week.export())
    assert table(week.course / "upload.csv")[0][-1] == "Homework 3 (8)"
    assert week.uploaded() == {"3": 6}  # out of Canvas's 12
    week.mark(export=before)
    assert week.uploaded() == {"3": 6} and "EX under 'homework 3" in notes(week.course)["1"]


def test_a_score_that_stayed_though_another_was_offered_may_have_been_put_back(tmp_path):
    week = Class(tmp_path, "Canvas")
    week.hand_in({x: week.work(x) for x in "123"})
    week.import_grades()
    week.mark(export=week.export())
    by_hand(week.course, "1", "why", 1), by_hand(week.course, "2", "why", 1)
    week.mark()
    week.import_grades()
    week.there["1"] = "6.00"
    for student in "123":
        by_hand(week.course, student, "why", 2)
    week.mark(export=week.export())
    assert week.uploaded() == {"2": 10, "3": 10} and "has 6.00" in notes(week.course)["1"]


def test_the_note_on_several_versions_says_where_they_are(tmp_path):
    week = Class(tmp_path, "Moodle")
    versions = {"a.ipynb": week.work("3"), "b.ipynb": week.work("3", double=WRONG)}
    week.mark(week.download({week.path("3", 0, name): x for name, x in versions.items()}))
    assert grades(week.course)["3"][-1] == "several versions"
    folder = Path(re.search(r"one in (.*)\.$", notes(week.course)["3"])[1])
    week.mark(*folder.glob("*_a.ipynb"))
    assert week.uploaded() == {"3": 6}


def test_a_notebook_that_is_not_recognised_counts_once_the_instructor_has_chosen_it(tmp_path):
    week = Class(tmp_path, "Canvas")
    renamed = bytes(week.work("1")).replace(b"Assignment: week", b"Assignment: draft")
    download = week.download({week.path("1", 0): renamed, week.path("2", 0): week.work("2")})
    week.mark(download)
    assert week.uploaded() == {"2": 6} and "handed out for 'draft'" in notes(week.course)["1"]
    for given in (*week.course.glob("submitted/1/week/set-aside/*"), None, download):
        week.mark(given)
        assert week.uploaded() == {"1": 6, "2": 6}


@dataclass
class Version:
    """What a student handed in, and what it is worth."""

    number: int
    content: bytes
    checks: int | None  # None if only a person can say
    answer: str | None  # the written one


class Story(Class):
    """Does what people do, in any order, and keeps its own account of the right scores."""

    def __init__(self, folder, platform, seed):
        super().__init__(folder, platform)
        self.rng, self.versions = random.Random(seed), 0
        self.uploads = {}  # each student's or group's latest, on the platform
        self.downloads = []  # each a zip, and the uploads in it
        self.received = {}  # by student, the latest version that marking was given
        self.marks = {}  # by student and written answer
        self.overruled = set()  # students whose grade the teacher has changed on the platform
        self.known_overruled = set()  # those of them that an export has shown
        other = make_course(folder / "next", self.sheet(), lessons=1, plan="next")
        self.next_weeks = (other.folder / "handouts/3/homework.ipynb").read_bytes()

    def version(self, student):
        kind = self.rng.choice(["right"] * 5 + ["wrong"] * 2 + ["foot", "second try", "cut short"])
        answer = self.rng.choice(["First.", "Second."] * 3 + [None])
        work = self.work(student, **{"why": answer} if answer else {})
        made = {
            "right": lambda: (bytes(work), 3),
            "wrong": lambda: (bytes(work.change("double", source=WRONG)), 2),
            "foot": lambda: (bytes(at_the_foot(self.work(student), "Because.")), None),
            "second try": lambda: (bytes(second_try(work)), None),
            "cut short": lambda: (bytes(work)[:300], None),
        }
        self.versions += 1
        return Version(self.versions, *made[kind](), answer)

    def new_download(self):
        for student in dict.fromkeys(self.members(x)[0] for x in "123"):
            if student not in self.uploads or self.rng.random() < 0.7:
                self.uploads[student] = self.version(student)
        files = {self.path(x, y.number): y.content for x, y in self.uploads.items()}
        self.downloads.append((self.download(files), dict(self.uploads)))
        if self.rng.random() < 0.8:  # or else it lies in the teacher's folder for now
            self.give(*self.downloads[-1])

    def any_download(self):
        self.give(*self.rng.choice(self.downloads))

    def give(self, path, uploads):
        self.mark(path)
        for student, version in uploads.items():
            for member in self.members(student):
                known = self.received.get(member, version)
                self.received[member] = max(known, version, key=lambda x: x.number)

    def wrong_download(self):
        with pytest.raises(IdslabError, match="another assignment"):
            self.mark(self.download({self.path("3", 99): self.next_weeks}))

    def mark_by_hand(self):
        for student in self.rng.sample("123", 2):
            if (answer := self.shown(student)) in ("First.", "Second."):
                self.marks[student, answer] = score = self.rng.choice([1, 2, 2, 2])
                by_hand(self.course, student, "why", score)
        self.mark()

    def mark_afresh(self):
        shutil.rmtree(self.course / "autograded" / self.rng.choice("123"), ignore_errors=True)
        self.mark()

    def overrule(self):
        self.overruled.add(student := self.rng.choice("123"))
        self.there[student] = self.rng.choice(["EX", "11.50"])

    def old_export(self):
        self.mark(export=self.rng.choice(self.exports[:2]))

    def export_and_import(self):
        self.mark(export=self.export())
        self.known_overruled = set(self.overruled)
        self.check()
        self.import_grades()

    def right_score(self, student):
        """Return the one score that is beyond doubt, if there is one."""
        version = self.received.get(student)
        if version is None or version.checks is None:
            return None
        if version.answer is None:
            return version.checks
        given = {self.marks.get((x, version.answer)) for x in self.members(student)} - {None}
        return version.checks + given.pop() if len(given) == 1 else None

    def check(self):
        uploaded, reported, noted = self.uploaded(), grades(self.course), notes(self.course)
        for student in "123":
            right, (_, score, _, status) = self.right_score(student), reported[student]
            if right is not None:
                assert float(score) == right, f"{student} has lost a mark"
            if student in uploaded:
                assert right is not None and uploaded[student] == 2 * right, f"{student} is wrong"
                assert student not in self.known_overruled and student not in noted
            elif right is not None:
                assert re.search("seems older|earlier version| has ", noted[student])
            assert (status == "marked") == (student in uploaded)


STEPS = ["new_download", "mark_by_hand", "export_and_import"] * 3
STEPS += ["any_download", "any_download", "wrong_download", "mark_afresh", "overrule"]
STEPS += ["new_download", "overrule", "old_export", "old_export"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("platform", PLATFORMS)
def test_no_order_of_downloads_marks_and_imports_loses_a_mark_or_uploads_a_doubt(
    tmp_path, platform, seed
):
    story = Story(tmp_path, platform, seed)
    story.mark(export=story.export())
    for step in ["new_download", *story.rng.sample(STEPS, len(STEPS))]:
        print(step)  # pytest shows the story if it fails
        getattr(story, step)()
        story.check()

    # Whatever has happened, good work and a look at it bring everyone's score through.
    story.day = max(story.day, story.versions + 1)
    story.hand_in({x: story.work(x, why="Last.") for x in "123" if x == story.members(x)[0]})
    story.there = dict.fromkeys("123", "")
    for student in "123":
        by_hand(story.course, student, "why", 3)
    story.mark(export=story.export())
    assert story.uploaded() == dict.fromkeys("123", 12)
