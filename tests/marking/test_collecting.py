"""Whose file is it, and for which lesson?"""

import json
import os
import random
import re
import shutil

import pytest
from courses import make_course, zipped
from homework import RIGHT, Copy

from idslab.errors import IdslabError
from idslab_tools.batch.course import open_course
from idslab_tools.batch.handouts import write_handouts
from idslab_tools.batch.plan import read_plan
from idslab_tools.batch.roster import read_roster
from idslab_tools.marking import submissions
from idslab_tools.marking.collect import collect
from idslab_tools.marking.receipts import read_receipts

CANVAS = "Student,ID,SIS User ID,SIS Login ID,Section\nAnn,11,007,a,S\nBo,12,11,b,S\n"
MOODLE = "Identifier,Full name,Grade,id\nParticipant 5,Ann Lee,,007\nParticipant 6,Ann Lee,,11\n"
PLAIN = "id,name\n007,Zoé Lee\n11,Bo\n"


def work(course, version=0, student="007"):
    (path,) = course.folder.glob(f"handouts/{student}/homework.ipynb")
    return bytes(Copy.of(path, double=f"{RIGHT['double']}  # {version}"))


def hand_in(course, files, day=1):
    (path := course.folder.parent / "download.zip").write_bytes(zipped(files, day))
    return collect(course, path)


def receipt(course, student="007", lesson="homework"):
    return read_receipts(course, student)[lesson]


def stored(course):
    return {
        f"{path.parts[-3]}/{path.stem}": path.read_bytes()
        for path in course.folder.glob("submitted/*/week/*.ipynb")
    }


@pytest.mark.parametrize(
    "roster, column, name",
    [
        (CANVAS, "SIS User ID", "leeann_11_900_homework.ipynb"),
        (CANVAS, "SIS User ID", "class_2026_12_31/l_ee2_LATE_11_900_03_second-1.ipynb"),
        (CANVAS, "SIS User ID", "zoe\u0301_11_900_12_77_Untitled.ipynb.txt"),
        (MOODLE, "id", "Ann Lee_5_assignsubmission_file/11.ipynb"),
        (MOODLE, "id", "Ann Lee_5_assignsubmission_file_/Copy of homework.IPYNB"),
        (MOODLE, "id", "Group A-Ann Lee_5_assignsubmission_file_my_11_12_work.ipynb"),
        (PLAIN, "id", "ZOE\u0301 LEE_11_assignsubmission_file_/x.ipynb"),
        (PLAIN, "id", "007/week/homework (1).ipynb"),
        (PLAIN, "id", "all\\007\\x.ipynb"),
        (PLAIN, "id", "007_homework.ipynb"),
        (PLAIN, "id", "../../007/../../x.ipynb"),
        (PLAIN, "id", "/007.ipynb"),
    ],
)
def test_a_file_finds_its_student_and_lesson(tmp_path, roster, column, name):
    course = make_course(tmp_path, roster, column)
    clutter = {"__MACOSX/11/._x.ipynb": b"", "11/.ipynb_checkpoints/x.ipynb": work(course)}
    before = set(tmp_path.rglob("*"))
    assert hand_in(course, {name: b"\xef\xbb\xbf" + work(course)} | clutter) == []
    assert stored(course) == {"007/homework": b"\xef\xbb\xbf" + work(course)}
    assert receipt(course).late == ("LATE" in name)
    added = set(tmp_path.rglob("*")) - before - {tmp_path / "download.zip"}
    assert all(path.is_relative_to(course.folder / "submitted") for path in added)


@pytest.mark.parametrize(
    "roster, name, reason",
    [
        (PLAIN, "homework.ipynb", "nothing in its path"),
        (PLAIN, "ann_11_900_homework.ipynb", "Canvas's export"),  # 11 is Bo's id, on Ann's work
        (PLAIN, "Nobody_11_assignsubmission_file/x.ipynb", "grading worksheet"),
        (MOODLE, "Ann Lee_11_assignsubmission_file/x.ipynb", "participant 11"),
        (CANVAS, "studenttest_99_900_homework.ipynb", "Canvas ID 99"),
        (CANVAS, "anon_aB3x9_11_03_homework.ipynb", "nothing in its path"),
    ],
)
def test_a_file_is_never_placed_by_a_guess(tmp_path, roster, name, reason):
    course = make_course(tmp_path, roster, "SIS User ID" if roster == CANVAS else "id")
    (note,) = hand_in(course, {name: work(course)})
    assert name in note and reason in note and not stored(course)


def test_a_students_zip_is_opened(tmp_path):
    course = make_course(tmp_path, CANVAS, "SIS User ID")
    assert hand_in(course, {"ann_11_900_mine.zip": zipped({"11/x.ipynb": work(course)})}) == []
    assert list(stored(course)) == ["007/homework"]


def test_one_students_broken_zip_or_link_stops_nobody_and_reads_no_key(tmp_path):
    course = make_course(tmp_path, PLAIN)
    (folder := tmp_path / "download" / "11").mkdir(parents=True)
    (folder / "mine.zip").write_bytes(zipped({"x.ipynb": work(course)})[:-30])
    if os.name == "posix":
        (folder / "x.ipynb").symlink_to(tmp_path / "homework.ipynb")
        (folder / "keys").symlink_to(course.folder / "source")
    (folder.parent / "007.ipynb").write_bytes(work(course))
    notes = collect(course, folder.parent)
    assert len(notes) == len(list(folder.iterdir())) and list(stored(course)) == ["007/homework"]


@pytest.mark.parametrize("content", [b"", b"%PDF", b'{"cells": [', b'{"cells": [3]}', b"[" * 9999])
def test_what_is_no_notebook_is_listed_and_kept(tmp_path, content):
    course = make_course(tmp_path, PLAIN)
    assert not receipt(course).obstacle
    (note,) = hand_in(course, {"007/homework.ipynb": content})
    assert "not a notebook" in note and not stored(course)
    assert (
        receipt(course).obstacle == receipt(course, lesson="second").obstacle == "could not be read"
    )
    assert "007/homework.ipynb is not a notebook" in receipt(course).reason
    hand_in(course, {"007/homework.ipynb": work(course)})
    assert receipt(course).obstacle == receipt(course, lesson="second").obstacle == ""


def test_repeats_and_replacements_lose_nothing(tmp_path):
    course = make_course(tmp_path, CANVAS, "SIS User ID")
    first = {
        "a_11_902_homework-1.ipynb": work(course, 2),
        "a_11_901_homework.ipynb": work(course, 1),
    }
    for _ in range(2):
        assert hand_in(course, first) == []
        assert stored(course) == {"007/homework": work(course, 2)}
    assert "Replaced" in hand_in(course, {"a_LATE_11_903_homework-2.ipynb": work(course, 3)})[0]
    blank = (course.folder / "handouts" / "007" / "homework.ipynb").read_bytes()
    for files in (first, {"a_11_800_x.ipynb": work(course, 0)}, {"a_11_999_x.ipynb": blank}):
        hand_in(course, files)
    assert stored(course) == {"007/homework": work(course, 3)} and receipt(course).late
    assert "a_11_800_x.ipynb seems older" in receipt(course).note
    kept = {path.read_bytes() for path in course.folder.glob("submitted/**/*.ipynb")}
    assert kept == {work(course, version) for version in range(4)} | {blank}
    assert not receipt(course).obstacle


def test_a_notebook_and_its_backup_wait_until_one_is_named(tmp_path):
    course = make_course(tmp_path, CANVAS, "SIS User ID")
    hand_in(course, {"a_11_800_homework.ipynb": work(course, 0)})
    files = {
        "a_11_901_homework.ipynb": work(course, 2),
        "a_11_902_homework-Copy1.ipynb": work(course, 1),
    }
    assert "differ" in hand_in(course, files, 2)[0]
    assert receipt(course).obstacle == "several versions"
    collect(course, *course.folder.glob("submitted/007/week/set-aside/*901*"))
    hand_in(course, files, 3)  # a later download that has the same two
    assert stored(course) == {"007/homework": work(course, 2)} and not receipt(course).obstacle
    # A copy with the same answers is no rival.
    files = {"a_11_903_x.ipynb": work(course, 3), "a_11_904_x-Copy1.ipynb": work(course, 3) + b" "}
    hand_in(course, files, 4)
    assert stored(course) == {"007/homework": work(course, 3)} and not receipt(course).obstacle


@pytest.mark.parametrize("roster, column", [(CANVAS, "SIS User ID"), (MOODLE, "id")])
def test_the_latest_upload_counts_in_any_order_of_downloads(tmp_path, roster, column):
    def download(day):
        name = (
            f"a_11_90{day}_x.ipynb"
            if roster == CANVAS
            else "Ann Lee_5_assignsubmission_file/x.ipynb"
        )
        hand_in(course, {name: uploads[day - 1]}, day)

    course, rng = make_course(tmp_path, roster, column), random.Random(0)
    a, b = work(course, "A"), work(course, "B")
    for uploads in ([a, b, a], [a, b, a[:99]], [a, a[:99], a], [a[:99], a, b]):
        for days in [[1, 2, 3], [3, 1, 2], rng.choices([1, 2, 3], k=5)]:
            shutil.rmtree(course.folder / "submitted", ignore_errors=True)
            for count, day in enumerate(days, 1):
                download(day)
                latest = uploads[max(days[:count]) - 1]
                assert bool(receipt(course).obstacle) == (latest == a[:99]), days
                assert latest == a[:99] or stored(course) == {"007/homework": latest}, days


def test_neither_unpacking_nor_a_students_own_zip_misdates_work(tmp_path):
    course, name = make_course(tmp_path, MOODLE), "Ann Lee_5_assignsubmission_file"
    hand_in(course, {f"{name}/x.ipynb": work(course, 1)}, 5)
    hand_in(course, {f"{name}/x.zip": zipped({"x.ipynb": work(course, 2)}, 1)}, 6)
    (folder := tmp_path / "unpacked" / name).mkdir(parents=True)
    (folder / "x.ipynb").write_bytes(work(course, 1))
    collect(course, folder.parent)
    assert stored(course) == {"007/homework": work(course, 2)} and "older" in receipt(course).note


def test_an_empty_notebook_beside_work_or_a_wrong_download_is_no_obstacle(tmp_path):
    course, untitled = make_course(tmp_path, PLAIN), b'{"cells": []}'
    for wrong in (untitled, b"%PDF"):
        with pytest.raises(IdslabError, match="another assignment's download"):
            hand_in(course, {"007/essay": wrong, "11/essay": wrong})
    assert not (course.folder / "submitted").exists()
    strays = {"007/Untitled.ipynb": untitled, "007/Untitled1.ipynb": b"", "11/old.ipynb": untitled}
    hand_in(course, {"007/x.ipynb": work(course)} | strays)
    assert not any(x.obstacle for x in read_receipts(course, "007").values())
    assert receipt(course, "11").obstacle == "could not be read"
    assert "11/old.ipynb is none of" in receipt(course, "11").reason


def test_a_moodle_groups_work_goes_to_its_members_or_is_refused_by_name(tmp_path):
    course = make_course(tmp_path, MOODLE)
    files = {"Team 2_5_assignsubmission_file/x.ipynb": work(course)}
    assert "no group 'Team 2'" in hand_in(course, files)[0] and not stored(course)
    (export := tmp_path / "export.csv").write_text(
        "Identifier,Full name,Grade,id,Group\nParticipant 5,Ann Lee,,007,Other\n"
        "Participant 6,Ann Lee,,11,Team_2\n"
    )
    assert hand_in(open_course(course.folder, export), files) == []
    assert list(stored(course)) == ["11/homework"]
    export.write_text(export.read_text().replace("Other", "Team_2"))
    assert hand_in(open_course(course.folder, export), files) == [] and len(stored(course)) == 2


def test_participants_who_were_numbered_anew_keep_their_own_handouts(tmp_path):
    sheet = "Identifier,Full name,Email address,Grade\nParticipant 5,Al,a@x,\nParticipant 6,Bo,b@x,"
    folder = make_course(tmp_path, sheet, "Identifier").folder
    swapped = sheet.replace("5", "7").replace("6", "5")
    (export := tmp_path / "export.csv").write_text(swapped)
    files = {
        "Bo_5_assignsubmission_file/x.ipynb": work(open_course(folder), student="Participant_6-*")
    }
    assert "--roster" in hand_in(open_course(folder), files)[0]
    assert hand_in(course := open_course(folder, export), files) == []
    assert course.notebook("submitted", "Participant 6", "homework").exists()
    (tmp_path / "r.csv").write_text(swapped)
    with pytest.raises(IdslabError, match="other ids"):
        write_handouts(read_plan(tmp_path / "week.yml", folder), folder)


def test_a_later_export_updates_the_class_and_drops_nobody(tmp_path):
    folder, export = make_course(tmp_path, PLAIN).folder, tmp_path / "export.csv"
    export.write_text(CANVAS.replace("Ann,11,007,a,S\nBo", "Bob"))
    roster = open_course(folder, export).roster
    assert roster.platform == "Canvas"
    assert {x: roster.name(x) for x in roster.students} == {"007": "Zoé Lee", "11": "Bob"}
    export.write_text(CANVAS.replace("Bo,12,11,b,S\n", ""))
    with pytest.raises(IdslabError, match="Two columns"):
        open_course(folder, export)
    export.write_text(CANVAS + "Cy,13,new,c,S")
    with pytest.raises(IdslabError, match="no handout, such as 'new'"):
        open_course(folder, export)


@pytest.mark.parametrize(
    "header", ["First name,Last name", "first_name,SURNAME", "GivenName,Family-name"]
)
def test_a_name_is_found_however_its_columns_are_spelt(tmp_path, header):
    (path := tmp_path / "r.csv").write_text(f"id,{header}\n1,Zoé,Müller", encoding="utf-8")
    assert read_roster(path).name("1") == "Zoé Müller"


def test_two_versions_with_no_order_wait_for_a_person(tmp_path):
    course = make_course(tmp_path, PLAIN)
    blank = (course.folder / "handouts" / "11" / "homework.ipynb").read_bytes()
    files = {"007/a.ipynb": work(course, 1), "007/b.ipynb": work(course, 2)}
    files |= {"11/a.ipynb": blank, "11/b.ipynb": work(course, 1, "11")}
    (note,) = hand_in(course, files)
    assert "007/a.ipynb and 007/b.ipynb differ" in note
    assert stored(course) == {"11/homework": work(course, 1, "11")}
    course.notebook("submitted", "007", "homework").write_bytes(work(course, 1))
    assert hand_in(course, files) == [] and stored(course)["007/homework"] == work(course, 1)


def test_a_download_that_is_too_large_or_no_zip_is_refused_whole(tmp_path, monkeypatch):
    course = make_course(tmp_path, PLAIN)
    monkeypatch.setattr(submissions, "MAX_BYTES", 100_000)
    padding = {"zeros": bytes(100_000)}
    for files in (padding, {"11/inner.zip": zipped(padding)}):
        with pytest.raises(IdslabError, match="holds over"):
            hand_in(course, {"007/x.ipynb": work(course)} | files)
    (tmp_path / "cut.zip").write_bytes(zipped(padding)[:-30])
    with pytest.raises(IdslabError, match="not a zip"):
        collect(course, tmp_path / "cut.zip")
    with pytest.raises(IdslabError, match="answer keys"):
        collect(course, tmp_path)
    assert not (course.folder / "submitted").exists()


NEXT_WEEKS = {
    "other exercises": lambda x: x.replace("double", "triple").replace("total", "most"),
    "other functions under the same names": lambda x: re.sub(r'(?<!")(double|total)', r"\1_of", x),
    "one exercise kept": lambda x: x.replace("total", "most").replace("why?", "how?"),
}


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("change", NEXT_WEEKS)
def test_another_weeks_download_changes_nothing_though_both_ask_why(tmp_path, change, stripped):
    course = make_course(tmp_path / "3", PLAIN, lessons=1)
    # Its plan and notebook have the same names, so only its cells can tell.
    other = make_course(tmp_path / "4", PLAIN, change=NEXT_WEEKS[change], lessons=1)
    wrong = Copy.of(other.folder / "handouts/007/homework.ipynb", why="Next week's.")
    hand_in(course, {"007/x.ipynb": work(course, 1)}, 1)
    with pytest.raises(IdslabError, match="another assignment's download"):
        hand_in(course, {"007/x.ipynb": bytes(wrong.strip() if stripped else wrong)}, 9)
    assert stored(course) == {"007/homework": work(course, 1)}
    hand_in(course, {"007/x.ipynb": work(course, 2)}, 2)
    assert stored(course) == {"007/homework": work(course, 2)} and not receipt(course).note


def test_a_handout_names_its_assignment_and_one_misfiled_notebook_admits_no_download(tmp_path):
    roster = "id\n007\n11\n12"
    course = make_course(tmp_path / "3", roster)
    resit = make_course(tmp_path / "4", roster, plan="resit")
    files = {f"{x}/x.ipynb": work(resit, student=x) for x in ("007", "11")}
    with pytest.raises(IdslabError, match="007/x.ipynb was handed out for 'resit'"):
        hand_in(course, files | {"12/x.ipynb": work(course, student="12")})
    (tmp_path / "007.ipynb").write_bytes(work(resit))
    with pytest.raises(IdslabError, match="handed out for 'resit'"):
        collect(course, tmp_path / "007.ipynb")
    assert not stored(course)


def test_a_corrected_edition_or_bare_answers_are_still_the_lesson(tmp_path):
    def mend(text):
        return text.replace("why?", "how so?").replace("Twice 4 is 8", "Try 4")

    handed_out = make_course(tmp_path / "first", PLAIN, lessons=1)
    course = make_course(tmp_path / "mended", PLAIN, change=mend, lessons=1)
    bare = {"cells": [{"cell_type": "code", "source": x} for x in ["import os", *RIGHT.values()]]}
    files = {"007/x.ipynb": work(handed_out), "11/x.ipynb": json.dumps(bare)}
    assert hand_in(course, files) == [] and len(stored(course)) == 2


def test_a_short_assignment_may_be_reworded_throughout_but_not_become_another(tmp_path):
    def edition(name, title, question, code="total"):
        def change(text):
            text = re.sub(r"(?m)^# ##? ?#? .*", rf"\g<0>\n#\n# {title}. {question}", text)
            return text.replace("total", code)

        return make_course(tmp_path / name, PLAIN, change=change, lessons=1)

    first = work(edition("first", "Week 3", "Read the file, and answer."))
    course = edition("mended", "Week 3", "Read the whole file, and answer.")
    others = [
        first.replace(b"# Assignment: week", b""),
        work(edition("next", "Week 4", "Read the file, and answer.")),
        work(edition("asks", "Week 3", "Which port is the most common one of them all?")),
        work(edition("code", "Week 3", "Read the file, and answer.", "most")),
    ]
    for other in others:
        with pytest.raises(IdslabError, match="another assignment's download"):
            hand_in(course, {"007/x.ipynb": other})
    assert hand_in(course, {"007/x.ipynb": first}) == []
    assert stored(course) == {"007/homework": first}


def test_a_file_that_may_be_the_missing_lesson_holds_it_in_any_order(tmp_path):
    course = make_course(tmp_path, PLAIN)
    first = {"007/a.ipynb": work(course)}
    for files, day in [(first, 1), (first | {"007/second.pdf": b"%PDF"}, 2), (first, 1)]:
        hand_in(course, files, day)
    assert receipt(course, lesson="second").obstacle == "could not be read"
    assert not receipt(course).obstacle


def test_a_folder_from_a_later_release_is_not_called_damaged(tmp_path):
    folder = make_course(tmp_path, PLAIN).folder
    (folder / "batch.json").write_text('{"format": 2}')
    with pytest.raises(IdslabError, match="later release"):
        open_course(folder)
    (folder / "batch.json").write_text('{"format": 1')
    with pytest.raises(IdslabError, match="damaged"):
        open_course(folder)
