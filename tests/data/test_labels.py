"""Which classes are harmless, labels that are renamed or left out, and repeats."""

import pandas as pd
import pytest

import idslab
from idslab.data.harmless import choose_benign
from idslab.errors import IdslabError


@pytest.mark.parametrize(
    "classes, column, harmless",
    [
        (["BenignTraffic", "DDoS"], "label", ["BenignTraffic"]),
        (["normal", "abnormal", "not normal"], "label", ["normal"]),
        (["Background", "Benign", "Malicious"], "label", ["Background", "Benign"]),
        (["-", "C&C"], "detailed-label", []),
        ([0, 1], "label", [0]),
        ([0, 1], "is_benign", [1]),
        (["no", "yes"], "isSafe", ["yes"]),
        ([False, True], "flow.alerted", [False]),
    ],
)
def test_a_guess_that_leaves_no_doubt(classes, column, harmless):
    assert choose_benign(classes, None, column) == harmless


@pytest.mark.parametrize(
    "classes, column",
    [
        (["From_benign-To_benign-DNS", "From_malicious-To_benign-Scan"], "label"),
        (["Benign", "Malicious", "Unknown"], "label"),
        (["Benign", "Scan", "(empty)"], "label"),
        (["Benign-DNS", "Benign-NTP"], "label"),
        ([0, 1], "not_attack"),
        ([0, 1], "benign_or_malicious"),
    ],
)
def test_no_guess_where_there_is_one(classes, column):
    with pytest.raises(IdslabError, match="unclear.*--benign"):
        choose_benign(classes, None, column)
    assert choose_benign(classes, str(classes[0]).upper(), column) == classes[:1]


TABLE = pd.DataFrame(
    {
        "size": [5, 1, 5, 5, 9, 2, 7, 3],
        "y": ["Benign", "Benign", "Benign", "Benign", "ok", "Unknown", "Scan", "Scan"],
    }
)


def test_binary_obeys_benign_and_never_guesses_at_unknown():
    with pytest.raises(IdslabError, match="'Unknown'"):
        idslab.clean(TABLE, "binary", "y")
    flows = idslab.clean(TABLE, "binary", "y", benign=["benign", "ok"], relabel={"unknown": None})
    assert flows.labels.tolist() == ["Benign"] * 3 + ["Attack"] * 2
    assert flows.report.dropped == {"left out": 1, "repeat": 2}
    assert "Counted as Benign: Benign, ok. Counted as Attack: Scan." in flows.report.notes


def test_a_doubt_does_not_stop_loading_and_is_shown():
    assert "harmless: no class for certain" in idslab.clean(TABLE, label="y").report.changes()
    flows = idslab.clean(TABLE, label="y", relabel={"ok": "Benign", "Unknown": "Scan"})
    assert flows.report.classes == {"Benign": 3, "Scan": 3} and flows.report.benign == ["Benign"]
    with pytest.raises(IdslabError, match="Did you mean 'Scan'"):
        idslab.clean(TABLE, label="y", relabel={"Scam": None})


def test_blank_labels_can_be_given_a_name():
    flows = idslab.clean(TABLE.replace("Benign", None), label="y", relabel={"": "Benign"})
    assert flows.report.classes_read["Benign"] == 4


def test_a_column_that_asks_whether_a_flow_is_benign():
    table = TABLE.assign(is_benign=[1] * 5 + [0] * 3).drop(columns="y")
    assert idslab.clean(table, "binary", "is_benign").labels.tolist()[0] == "Benign"
    assert idslab.clean(table, label="is_benign").report.benign == ["1 (harmless)"]


@pytest.mark.parametrize("max_rows", [None, 5])
def test_each_row_knows_how_many_flows_it_stands_for(max_rows):
    flows = idslab.clean(TABLE, label="y", max_rows=max_rows)
    counted = TABLE["size"].value_counts()
    assert flows.repeats.tolist() == counted[flows.features["size"]].tolist()
    assert idslab.clean(TABLE, label="y", keep_repeats=True).repeats.tolist() == [1] * 8
