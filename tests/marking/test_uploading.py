"""What goes to a platform, and how a student is known from week to week."""

import csv
import io

import pytest
from courses import make_course

from idslab.errors import IdslabError
from idslab_tools.marking.exercise_marks import Exercise
from idslab_tools.marking.grades import Grade
from idslab_tools.marking.on_platform import hold_back_changed
from idslab_tools.marking.reports import write_keeping_edits
from idslab_tools.marking.term import _identities
from idslab_tools.marking.upload import upload

ANONYMOUS = (
    "Identifier,Status,Grade,{},Last modified (grade),Feedback comments\nParticipant 5,,,{},-,{}"
)


def uploaded(folder, comment="", most=("Maximum Grade", "24"), score=1.0):
    course = make_course(folder, ANONYMOUS.format(*most, f'"{comment}"'), "Identifier")
    marks = [Exercise("One: a < b", 1, score)]
    text, advice = upload(course, [Grade("Participant 5", {"homework": marks}, {})])
    return list(csv.DictReader(io.StringIO(text))), " ".join(advice)


@pytest.mark.parametrize(
    "before, after",
    [
        ("", "Marks: One: a &lt; b: 1 of 1"),
        ("Marks: see me.", "Marks: see me."),
        ("Marks: One: a &lt; b: ? of 1. See me.", "Marks: One: a &lt; b: 1 of 1. See me."),
        ("<p>Hi. Marks: One: a &lt; b: 0 of 1</p>", "<p>Hi. Marks: One: a &lt; b: 1 of 1</p>"),
    ],
)
def test_an_anonymous_worksheet_is_filled_in_and_a_teachers_words_stay(tmp_path, before, after):
    (row,), advice = uploaded(tmp_path, before)
    assert (row["Grade"], row["Feedback comments"]) == ("2", after)
    assert "second import" in advice


def test_moodle_gets_no_grade_that_it_would_discard_or_that_is_not_final(tmp_path_factory):
    rows, advice = uploaded(tmp_path_factory.mktemp("x"), most=("Scale", '"Fail\nPass"'))
    assert not rows and "on a scale" in advice
    assert uploaded(tmp_path_factory.mktemp("x"), score=13)[0][0]["Grade"] == "24"
    rows, advice = uploaded(tmp_path_factory.mktemp("x"), score=None)
    assert not rows and "Scores for 0 of" in advice


def test_a_place_on_a_scale_is_no_change_to_our_score(tmp_path):
    sheet = "Identifier,Full name,Grade,Scale\nParticipant 5,Al,Pass,Pass"
    grade = Grade("Participant 5", {"homework": [Exercise("One", 1, 1)]}, {})
    hold_back_changed(make_course(tmp_path, sheet, "Identifier"), [grade])
    assert grade.is_final


def test_an_edited_page_is_kept_and_an_unedited_one_is_not(tmp_path):
    page = tmp_path / "feedback" / "007.html"
    assert not any(write_keeping_edits(tmp_path, {page: text}) for text in ("first", "second"))
    page.write_text("Well done")
    assert write_keeping_edits(tmp_path, {page: "third"})
    assert sorted(x.read_text() for x in page.parent.iterdir()) == ["Well done", "third"]


def test_students_are_joined_by_what_holds_across_assignments(tmp_path_factory):
    def joined(*rosters):
        return _identities([make_course(tmp_path_factory.mktemp("x"), *x) for x in rosters])

    canvas = "Student,ID,SIS User ID,Section\nAnn,11,12,S\nAnn,12,s2,S\n"
    assert joined([canvas], ["id\n12\ns2"]) == [{"11": "12", "12": "s2"}, {"12": "12", "s2": "s2"}]
    with pytest.raises(IdslabError, match="participant numbers"):
        joined([ANONYMOUS.format("Maximum Grade", 1, ""), "Identifier"])
