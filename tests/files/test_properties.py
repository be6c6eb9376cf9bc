"""Generated tables, in every form that the kit reads. The examples are the same on every run."""

import csv
import gzip
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import idslab
from idslab.errors import IdslabError

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=120)
WORDS = ["tcp", "UDP x", "a,b", "c;d", 'say "hi"', "é", "two\nlines", "=1+1", "#tag", "%", "a|b"]
CELLS = [
    st.integers(-5, 10**6),
    st.floats(-1e8, 1e8, allow_subnormal=False) | st.none(),
    st.sampled_from([0.5, 1.234, 12.5, np.inf, None]),
    st.sampled_from([*WORDS, None]),
]


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 12))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    columns = {
        f"c{at}": draw(st.lists(kind, min_size=rows, max_size=rows))
        for at, kind in enumerate(kinds)
    }
    labels = st.sampled_from(["Benign", "NULL", "Déni, lent"])
    table = pd.DataFrame(columns | {"label": draw(st.lists(labels, min_size=rows, max_size=rows))})
    return table[draw(st.permutations(list(table)))]


FORMS = {
    "a.csv": lambda t: t.to_csv(index=False).encode(),
    "excel.csv": lambda t: t.to_csv(
        index=False, sep=";", decimal=",", lineterminator="\r\n"
    ).encode("utf-8-sig"),
    "a.tsv": lambda t: t.to_csv(index=False, sep="\t", na_rep="").encode(),
    "bars.txt": lambda t: t.to_csv(index=False, sep="|", quoting=csv.QUOTE_ALL).encode(),
    "title.csv": lambda t: f"Day one\n\n{t.to_csv(index=False)}\n\n".encode(),
    "a.csv.gz": lambda t: gzip.compress(t.to_csv(index=False).encode()),
    "a.parquet": lambda t: t.to_parquet(),
    "a.jsonl": lambda t: "\n".join(json.dumps(row) for row in t.to_dict("records")).encode(),
}


def cells(table):
    return table.astype(object).where(table.notna(), None).to_dict("list")


def accounts_add_up(flows):
    report = flows.report
    assert (
        report.rows_read == sum(report.files.values()) == len(flows) + sum(report.dropped.values())
    )
    assert len(flows) == len(flows.features) == len(flows.context) == sum(report.classes.values())


@settings(QUICK, max_examples=250)
@given(tables(), st.sampled_from(list(FORMS)), st.none() | st.integers(3, 6))
def test_a_table_reads_back_equal_or_is_refused_as_unclear(table, form, max_rows):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, form)).write_bytes(FORMS[form](table))
        try:
            assert cells(idslab.read(path)) == cells(table)
            features = list(table.columns.drop("label"))  # one of them may well give the label
            flows = idslab.load(path, label="label", max_rows=max_rows, keep=features)
        except IdslabError as error:
            nothing_to_learn = table.drop(columns="label").isna().all(axis=None)
            assert nothing_to_learn or (form == "excel.csv" and "thousands" in str(error))
            return
    accounts_add_up(flows)
    assert flows.report.rows_read == len(table) and set(flows.labels) == set(table["label"])


PIECES = [
    "1",
    "2.5",
    "1,5",
    "",
    "-",
    "x",
    "label",
    "a",
    '"',
    "inf",
    "0x1f",
    "1e999",
    "NULL",
    " ",
    "{",
    "\ufeff",
]


@settings(QUICK, max_examples=400)
@given(
    st.sampled_from(["a,b,label", "label,a", "a,,label,", "#fields,a,label", "label"]),
    st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=4), max_size=5),
    st.sampled_from(",;\t "),
)
def test_no_table_ends_in_a_traceback(header, rows, separator):
    with tempfile.TemporaryDirectory() as folder:
        lines = [separator.join(row) for row in [header.split(","), *rows]]
        (path := Path(folder, "a.csv")).write_text("\n".join(lines), encoding="utf-8")
        with suppress(IdslabError):
            idslab.read(path)
        with suppress(IdslabError):
            accounts_add_up(flows := idslab.load(path, label="label"))
            idslab.prepare(flows.features, flows.labels)
