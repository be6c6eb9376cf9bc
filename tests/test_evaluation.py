"""Scores against SciPy and scikit-learn, and the audit against planted faults."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.metrics import classification_report
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.cli import main
from idslab.evaluation import probes, scores


def test_per_class_against_scikit_learn():
    truth, predicted = np.random.default_rng(0).choice(list("abc"), (2, 200))
    table, expected = (
        scores.per_class(truth, predicted),
        classification_report(truth, predicted, output_dict=True),
    )
    for name, row in table.iterrows():
        assert row[["precision", "recall", "f1", "rows"]].tolist() == list(expected[name].values())
        assert row["low"] < row["recall"] < row["high"]
    assert scores.summary(truth, predicted)["macro_f1"] == pytest.approx(table["f1"].mean())


def test_the_paired_test_is_scipys_until_splits_overlap():
    a, b = np.random.default_rng(0).normal(size=(2, 6))
    found, expected = scores.paired_test(a, b, 0), stats.ttest_rel(a, b)
    assert [found["low"], found["high"], found["p"]] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue]
    )
    wider = scores.paired_test(a, b, 0.5)
    assert wider["high"] - wider["low"] == pytest.approx(2 * (found["high"] - found["low"]))


@pytest.mark.parametrize("seed", range(5))
def test_the_ceiling_is_what_a_memorising_tree_scores(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (300, 3)), rng.integers(0, 3, 300)
    assert probes.ceiling(X, y) == pytest.approx(DecisionTreeClassifier().fit(X, y).score(X, y))


def clean(seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.choice(3, 1500, p=[0.6, 0.25, 0.15])
    table = pd.DataFrame(rng.normal(codes[:, None], 1, (1500, 4)), columns=list("abcd"))
    return table.assign(
        proto=rng.choice(["tcp", "udp"], 1500),
        size=rng.integers(0, 10**7, 1500),
        constant=1,
        y=np.array(["Benign", "DoS", "Scan"])[codes],
    )


def findings(folder, table):
    table.to_csv(folder / "table.csv", index=False)
    return {(x.probe, x.subject) for x in idslab.audit(folder / "table.csv", label="y").findings}


@pytest.mark.parametrize("seed", range(5))
def test_clean_data_has_no_findings(tmp_path, seed):
    assert findings(tmp_path, clean(seed)) == set()


PLANTED = {
    "shortcut": (lambda t: t.assign(x=t["y"].str.len() + t["a"] / 50), {("shortcut", "x")}),
    "leak": (lambda t: t.assign(x=t["y"] != "Benign"), {("leak", "x")}),
    "leak by name": (lambda t: t.assign(label=t["y"] != "Benign"), {("leak", "label")}),
    "counter": (lambda t: t.assign(x=np.random.default_rng(0).permutation(1500)), {("id", "x")}),
    "clock": (lambda t: t.assign(x=np.arange(1500) * 37.5), {("id", "x")}),
    "name": (lambda t: t.assign(x=[f"k{n}" for n in range(1500)]), {("id", "x")}),
    "id by name": (lambda t: t.assign(id=range(1500)), {("id", "id")}),
    "twins": (lambda t: pd.concat([t, t[:300]]), {("twins", "rows")}),
    "ceiling": (
        lambda t: pd.concat([t, t[:300].assign(y="DoS")]),
        {("twins", "rows"), ("ceiling", "labels")},
    ),
    "small class": (
        lambda t: t.assign(y=t["y"].mask(t.index < 3, "Worm")),
        {("small class", "Worm")},
    ),
}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found_and_nothing_else(tmp_path, fault):
    plant, expected = PLANTED[fault]
    assert findings(tmp_path, plant(clean())) == expected


def test_the_audit_command(tmp_path):
    PLANTED["leak"][0](clean()).to_csv(tmp_path / "table.csv", index=False)
    arguments = ["audit", str(tmp_path / "table.csv"), "--label", "y"]
    assert "Try: drop it" in CliRunner().invoke(main, arguments).output
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).output)
    assert (found["rows"], found["findings"][0]["subject"]) == (1500, "x")
