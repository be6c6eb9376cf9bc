"""Scores against SciPy and scikit-learn, and the audit against planted faults."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats
from sklearn.base import clone
from sklearn.metrics import classification_report, f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.errors import IdslabError
from idslab.evaluation import cost, probes, scores
from idslab.evaluation.compare import differences
from idslab_tools.cli import main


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


def findings(folder, table, **options):
    table.to_csv(folder / "table.csv", index=False)
    audit = idslab.audit(folder / "table.csv", label="y", **options)
    assert min(audit.best_single_features.values()) > audit.majority_accuracy
    return {(x.probe, x.subject) for x in audit.findings}


@pytest.mark.parametrize("seed", range(5))
def test_clean_data_has_no_findings(tmp_path, seed):
    assert findings(tmp_path, clean(seed)) == set()


PLANTED = {
    "shortcut": (lambda t: t.assign(x=t["y"].str.len() + t["a"] / 50), {("shortcut", "x")}),
    "leak": (lambda t: t.assign(x=t["y"] != "Benign"), {("leak", "x")}),
    "leak by name": (lambda t: t.assign(label=t["y"] != "Benign"), {("leak", "label")}),
    "counter": (lambda t: t.assign(x=t["y"].rank(method="first")), {("id", "x")}),
    "clock": (lambda t: t.assign(x=np.arange(1500) * 37.5), {("id", "x")}),
    "name": (lambda t: t.assign(x=[f"k{n:04}" for n in range(1500)]), {("id", "x")}),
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
    table = plant(clean().sort_values("y", ignore_index=True) if "id" in min(expected) else clean())
    assert findings(tmp_path, table, keep=set(table) - set(clean())) == expected


@pytest.mark.parametrize("fault", ["leak", "leak by name", "clock", "name", "id by name"])
def test_a_column_that_is_context_already_is_not_reported(tmp_path, fault):
    assert findings(tmp_path, PLANTED[fault][0](clean().sort_values("y"))) == set()


def test_nor_is_one_that_scores_below_guessing(tmp_path):
    assert findings(tmp_path, clean().assign(id=range(1500)), keep=["id"]) == set()


def test_train_takes_the_audits_advice_as_it_is_written(save, tmp_path):
    name = "it's $(x)"
    table = PLANTED["shortcut"][0](clean()).rename(columns={"x": name}).assign(ts=range(1500))
    arguments = [str(save(table)), "--label", "y"]
    said = CliRunner().invoke(main, ["audit", *arguments]).output
    arguments += shlex.split(re.search(r"\((--drop .*)\)", said)[1]) + ["--drop", "ts"]
    assert "No findings" in CliRunner().invoke(main, ["audit", *arguments]).output
    arguments = ["train", *arguments, "--model", "lm", "--epochs", "1", "--out", tmp_path / "d"]
    assert "no need to drop ts" in CliRunner().invoke(main, arguments).output
    assert set(idslab.Detector.load(tmp_path / "d").columns_) == set(clean()) - {"y"}
    assert "Did you mean 'size'" in CliRunner().invoke(main, [*arguments, "--drop", "siz"]).output


def test_rows_that_differ_only_in_a_dropped_column_are_repeats():
    flows = idslab.load(clean()[["a", "proto", "y"]], label="y", drop=["a"])
    assert (len(flows), flows.repeats.sum(), list(flows.features)) == (6, 1500, ["proto"])


def test_the_audit_command(tmp_path):
    PLANTED["leak"][0](clean()).to_csv(tmp_path / "table.csv", index=False)
    arguments = ["audit", str(tmp_path / "table.csv"), "--label", "y"]
    assert "gives the label on every row: x" in CliRunner().invoke(main, arguments).output
    arguments += ["--keep", "x"]
    assert "Try: drop it (--drop x)" in CliRunner().invoke(main, arguments).output
    found = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).output)
    assert (found["rows"], found["findings"][0]["subject"]) == (1500, "x")


def test_twins_are_counted_over_all_rows_however_the_flows_were_loaded():
    table = pd.concat([clean(), clean()[:900], clean()[:200].assign(y="DoS")], ignore_index=True)
    features = table.drop(columns="y")
    shares = []
    for seed in range(30):
        is_test = np.random.default_rng(seed).random(len(table)) < 0.2
        shares.append(probes.twin_share(features[~is_test], features[is_test]))
    for audit in [
        idslab.audit(table, label="y"),
        idslab.audit(table, label="y", max_rows=150),
        idslab.audit(idslab.load(table, label="y")),
    ]:
        assert audit.rows == 2600 and {x.probe for x in audit.findings} == {"twins", "ceiling"}
        assert audit.twin_share == pytest.approx(np.mean(shares), abs=0.01)
        assert audit.ceiling == pytest.approx(probes.ceiling(features, table["y"]))
        assert "repeats kept" not in repr(audit)


def test_many_shortcuts_make_one_finding():
    table = clean()
    copies = {f"x{n}": table["y"].str.len() + table["a"] / (50 + n) for n in range(16)}
    (finding,) = idslab.audit(table.assign(**copies), label="y").findings
    assert finding.probe == "shortcut" and "15 more" in finding.evidence


def test_twin_share_of_a_table_and_its_array():
    table = clean().drop(columns="y")
    assert probes.twin_share(table, table.to_numpy()) == 1
    assert probes.twin_share(table.to_numpy()[:300], table) == 0.2
    assert probes.twin_share(table, table.iloc[:, ::-1].rename(columns=str.upper)) == 1
    with pytest.raises(IdslabError, match="shapes"):
        probes.twin_share(table, table.iloc[:, 1:])


def test_compare_is_the_loop_written_out():
    flows = idslab.load(clean(), label="y")
    models = {"stump": DecisionTreeClassifier(max_depth=1), "tree": DecisionTreeClassifier()}
    results = idslab.compare(models, flows, splits=3, seed=5)
    assert list(zip(results["split"], results["detector"], strict=True)) == [
        (k, name) for k in range(3) for name in models
    ]
    for row in results.itertuples():
        data = idslab.prepare(flows.features, flows.labels, "quantile", seed=5 + row.split)
        tree = clone(models[row.detector]).set_params(random_state=5 + row.split)
        predicted = tree.fit(data.X_train, data.y_train).predict(data.X_test)
        assert row.macro_f1 == pytest.approx(f1_score(data.y_test, predicted, average="macro"))
        assert row.false_alarm_rate == np.mean(predicted[data.y_test == "Benign"] != "Benign")
    assert not hasattr(models["tree"], "tree_")
    by_name = results.pivot(index="split", columns="detector", values="macro_f1")
    expected = scores.paired_test(by_name["stump"], by_name["tree"], 0.25)
    assert differences(results, "tree").loc["stump"].to_dict() == pytest.approx(expected)


def test_compare_takes_named_splits_and_further_measures():
    flows = idslab.load(clean(), label="y")
    splits = {
        name: idslab.leave_out(flows.features, flows.labels, name) for name in ("DoS", "Scan")
    }
    results = idslab.compare(
        {"tree": DecisionTreeClassifier()},
        flows,
        splits,
        measure=lambda detector, *_: {"knows": set(detector.classes_)},
    )
    assert results.set_index("split")["knows"].to_dict() == {
        "DoS": {"Benign", "Scan"},
        "Scan": {"Benign", "DoS"},
    }


@pytest.mark.parametrize("settings", [{"text": "drop"}, {"prune": True}], ids=str)
def test_compare_tests_no_twin_that_dropping_a_column_makes(settings):
    a = np.repeat(np.arange(150.0), 2)
    differing = (
        np.resize(["tcp", "udp"], 300) if "text" in settings else a + np.resize([0, 0.5], 300)
    )
    table = pd.DataFrame({"a": a, "b": differing, "y": np.where(a % 3, "Benign", "DoS")})
    flows = idslab.load(table, label="y", keep=["a", "b"])

    def twins(_, rows, __):
        return {"twins": rows["a"].isin(flows.features["a"].drop(rows.index)).sum()}

    tree = DecisionTreeClassifier()
    assert idslab.compare({"all": tree}, flows, 2, measure=twins)["twins"].all()
    both = {"all": tree, "fewer": idslab.Detector(tree, **settings)}
    results = idslab.compare(both, flows, 2, measure=twins)
    assert not results["twins"].any() and results["test_rows"].all()


def test_compare_keeps_a_detectors_budget():
    rng = np.random.default_rng(0)
    attack = rng.random(4000) < 0.5
    table = pd.DataFrame({"a": rng.normal(attack), "y": np.where(attack, "DoS", "Benign")})
    flows = idslab.load(table, label="y")
    X, y = flows.features, flows.labels
    plain, strict, by_hand = (idslab.Detector(GaussianNB()).fit(X, y) for _ in range(3))
    strict.choose_threshold(X, y, 50, flows_a_day=1000)
    by_hand.threshold_ = 0.999
    splits = [idslab.split(X, y), idslab.split(X, y, validation=0.2)]
    results = idslab.compare({"plain": plain, "strict": strict, "by hand": by_hand}, flows, splits)
    rates = results.groupby("detector")["false_alarm_rate"].mean()
    assert rates["plain"] > 0.25 and 0.02 < rates["strict"] < 0.08 and rates["by hand"] == 0
    assert results["training_rows"].div(len(X)).round(1).tolist() == [0.8, 0.6, 0.8] + [0.6] * 3


def test_times_come_from_the_clock_that_is_given():
    flows, tree = idslab.load(clean(), label="y"), DecisionTreeClassifier()
    results = idslab.compare({"tree": tree}, flows, 1, clock=iter([10, 13, 20]).__next__)
    assert results.loc[0, ["training_seconds", "testing_seconds"]].tolist() == [3, 7]
    assert cost.seconds(lambda: None, 2, iter([0, 5, 6, 8]).__next__) == 2


def test_alarms_a_day():
    is_attack, alarm = (
        np.repeat([True, False], [10, 1000]),
        np.repeat([False, True, False], [2, 13, 995]),
    )
    day = scores.alarms_a_day(is_attack, alarm, flows_a_day=10_000, base_rate=0.01)
    assert (day["attacks caught"], day["false alarms"]) == pytest.approx((80, 49.5))
    assert day["low"] < 25 and day["high"] > 100


def test_flagged_by_class_or_by_score():
    from sklearn.dummy import DummyClassifier

    rows = pd.DataFrame({"a": range(10)}, index=list("abcdefghii"))
    labels = ["normal"] * 4 + ["scan"] * 3 + ["flood"] * 3  # the likeliest class, yet under half
    detector = idslab.Detector(DummyClassifier(), "minmax").fit(rows, labels)
    assert scores.flagged(detector, rows).equals(pd.Series(False, rows.index))
    assert scores.flagged(detector, rows, above=0.5).all()
    assert not scores.flagged(detector, rows, above=0.6).any()
    assert scores.flagged(detector.fit(rows, labels[:2] + ["scan"] * 8), rows).all()
