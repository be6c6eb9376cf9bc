"""A source gives new sources, and nobody outside idslab_files edits one or looks inside."""

import dataclasses
import re

import pandas as pd
import pytest
from helpers import ROOT

from idslab.data.clean import clean
from idslab.data.sources import open_files
from idslab_files import Source

TABLE = pd.DataFrame(
    {
        "bytes": [1, None, 3, 4, 5, 6],
        "packets": [1, 2, 3, 1, 2, 3],
        "proto": "tcp",
        "verdict": ["Benign", "Scan"] * 3,
    }
)


@pytest.fixture
def source():
    return open_files(TABLE, "verdict")


def test_it_cannot_be_edited(source):
    for name in [*(x for x in dir(Source) if not x.startswith("_")), "a_new_name"]:
        with pytest.raises(AttributeError):
            setattr(source, name, None)
    for mapping in source.roles, source.rows:
        with pytest.raises(TypeError):
            mapping["bytes"] = "text"
    with pytest.raises(TypeError):
        dataclasses.replace(source, roles={})
    for listed in source.files, source.kept, source.notes_on_files, source.notes_on_columns:
        assert isinstance(listed, tuple)


def test_a_new_source_leaves_the_old_as_it_was(source):
    new = source.with_roles({"bytes": "ignored"}).with_name("mine").with_notes(on_files=["A note"])
    assert (new.columns("number"), new.name, new.notes_on_files) == (
        ["packets"],
        "mine",
        ("A note",),
    )
    assert list(source.only("proto", "text").whole()) == ["proto"]
    assert source.columns("number") == ["bytes", "packets"] and not source.rows
    assert (source.name, source.notes_on_files) == ("The DataFrame", ())


def test_only_the_new_source_gains_a_label():
    unlabelled = open_files(TABLE.drop(columns="verdict"), needs_label=False)
    assert set(unlabelled.with_label("class", "Benign").whole()["class"]) == {"Benign"}
    assert unlabelled.label is None and "class" not in unlabelled.whole()


def test_one_cleaning_leaves_no_trace_in_the_next(source):
    before = clean(source).report
    clean(source, "binary", drop=["packets"], max_rows=4)
    assert clean(source).report == before


def test_no_other_package_reaches_inside():
    inside = re.compile(rf"(?<!self)\.({'|'.join(Source.__slots__)}|_copy)\b")
    paths = [*ROOT.glob("idslab/**/*.py"), *ROOT.glob("idslab_tools/**/*.py")]
    assert paths and [path for path in paths if inside.search(path.read_text("utf-8"))] == []
