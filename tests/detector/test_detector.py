"""`Detector`: raw tables in, and files that can be kept."""

import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import QuantileTransformer
from sklearn.utils.estimator_checks import check_estimator
from small_tables import KEPT, LABELS, TABLE, made_up, npy
from torch import nn

import idslab
from idslab import Detector, saving
from idslab.data.prepare import inputs_of, make_preprocessor
from idslab.data.ranks import Ranks
from idslab.errors import IdslabError
from idslab.models.neural_baselines import CNNClassifier, DBNClassifier, LSTMClassifier
from idslab.thresholds import smallest_budget, threshold_within


@pytest.fixture(scope="module")
def detector():
    return Detector(idslab.LightweightMLPClassifier(epochs=20, random_state=0)).fit(TABLE, LABELS)


@pytest.mark.filterwarnings("ignore")
def test_check_estimator():
    ours = "an infinity gets an answer, and other bad input gets a message of our own"
    differing = ["check_estimators_empty_data_messages", "check_complex_data"]
    check_estimator(
        Detector(LogisticRegression(), "minmax"),
        expected_failed_checks=dict.fromkeys(differing, ours),
    )


def test_it_can_be_tuned_by_scikit_learn():
    search = GridSearchCV(Detector(LogisticRegression()), {"model__C": [1e-6, 10]}, cv=3)
    assert search.fit(TABLE, LABELS).best_params_ == {"model__C": 10}


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.iloc[:, ::-1],
        lambda t: t.rename(columns=lambda name: f" {name.upper()} "),
        lambda t: t.assign(label="x", extra=1.0),
        lambda t: t.assign(state=" " + t["state"].str.lower()),
        lambda t: t.astype({"state": "category", "Bytes Sent": "Int64", "duration": "Float64"}),
        lambda t: t.astype("str"),
        lambda t: t.astype(object).fillna("-"),
        lambda t: t.fillna(np.inf),
        lambda t: t.set_axis([7] * len(t)),
        lambda t: t.to_numpy(),
    ],
)
def test_the_form_of_a_table_changes_no_prediction(detector, change):
    assert np.array_equal(detector.predict_proba(change(TABLE)), detector.predict_proba(TABLE))


def test_a_file_with_states_in_lower_case_gets_the_same_answers(save):
    flows = idslab.load("unsw-nb15", source="practice", max_rows=1500)
    detector = Detector(LogisticRegression(max_iter=500)).fit(flows.features, flows.labels)
    copy = flows.features.assign(state=flows.features["state"].str.lower())
    assert np.array_equal(
        detector.predict(idslab.read(save(copy))), detector.predict(flows.features)
    )


def test_the_case_of_zeeks_history_is_kept(detector):
    inputs = set(detector.preprocessor_.get_feature_names_out())
    assert {"history_ShR", "history_Shr", "duration missing"} < inputs


def test_what_is_wrong_with_a_table_is_named(detector):
    with pytest.raises(IdslabError, match="lack 2 .* 'duration', 'state'"):
        detector.predict(TABLE.drop(columns=["state", "duration"]))
    with pytest.raises(IdslabError, match="'duration' holds '3 ms'"):
        detector.predict(TABLE.assign(duration="3 ms"))
    with pytest.raises(IdslabError, match="two different columns"):
        detector.predict(TABLE.assign(DURATION=1))
    with pytest.raises(IdslabError, match="'verdict' is the label"):
        Detector(LogisticRegression()).fit(TABLE.assign(verdict=LABELS), LABELS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scaling", ["minmax", "quantile"])
def test_every_row_gets_an_answer(scaling):
    detector = Detector(idslab.LightweightMLPClassifier(epochs=2), scaling).fit(TABLE, LABELS)
    absurd = [np.nan, np.inf, -np.inf, 1e300, 3e38, -3e38]
    rows = TABLE[:6].assign(**{"Bytes Sent": absurd}, duration=absurd, state="NEW", history=None)
    assert np.allclose(detector.predict_proba(rows).sum(axis=1), 1)
    assert detector.predict(rows[:0]).shape == (0,)


def test_scores_and_a_threshold():
    noisy = np.where(np.arange(400) % 5, LABELS, np.roll(LABELS, 1))
    detector = Detector(LogisticRegression()).fit(TABLE, noisy)
    rows, truth = made_up(3000, seed=1)
    scores = detector.alarm_scores(rows)
    np.testing.assert_allclose(scores, 1 - detector.predict_proba(rows)[:, 0], atol=1e-6)
    detector.choose_threshold(rows, truth, false_alarms_a_day=100, flows_a_day=10_000)
    alarm = detector.predict(rows) != "Benign"
    assert np.array_equal(alarm, scores > detector.threshold_)
    assert alarm[truth == "Benign"].sum() == (truth == "Benign").sum() // 100
    assert detector.fit(TABLE, noisy).threshold_ is None


def test_a_budget_that_the_rows_cannot_support_is_refused(detector):
    benign = np.flatnonzero(LABELS == "Benign")[:20]
    for budget in (0, 100, 149_999):
        with pytest.raises(
            IdslabError, match="20 benign rows .* smallest that they can is 150,000"
        ):
            detector.choose_threshold(TABLE.iloc[benign], LABELS[benign], budget)
    assert detector.threshold_ is None


@pytest.mark.parametrize("rows", [7, 20, 333])
def test_the_smallest_budget_is_nearly_kept(rows):
    """Scores are uniform, so the share of later ones above a threshold is known exactly."""
    budget, draws = smallest_budget(rows), np.random.default_rng(0).random((2000, rows))
    delivered = 1e6 * np.mean([1 - threshold_within(x, budget, 1e6) for x in draws])
    assert budget < delivered < 1.37 * budget
    with pytest.raises(IdslabError, match="can't support"):
        threshold_within(draws[0], budget - 1, 1e6)


def test_no_benign_rows_support_no_budget():
    with pytest.raises(IdslabError, match="name of the harmless class"):
        smallest_budget(np.int64(0))


@pytest.mark.parametrize("model", [LogisticRegression(), KNeighborsClassifier()], ids=type)
def test_a_repeated_row_counts_for_more_and_drowns_nothing(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": np.r_[rng.random(400), 0.95], "b": np.r_[rng.random(400), 0.95]})
    labels, repeats = np.where(table["a"] < 0.3, "Attack", "Benign"), np.r_[np.ones(400), 10_000]
    labels[-1], table["far"] = "Attack", np.arange(401) >= 398  # the flood, and two benign rows
    assert Detector(model).fit(table, labels).predict(table)[-1] == "Benign"
    right = Detector(model).fit(table, labels, repeats=repeats).predict(table) == labels
    assert right[-1] and right.mean() > 0.93
    for wrong in (repeats[1:], repeats - 1, repeats * np.nan):
        with pytest.raises(IdslabError, match="repeats needs"):
            Detector(model).fit(table, labels, repeats=wrong)


@pytest.mark.parametrize("gap", [np.nan, None, "", "-"])
def test_a_column_that_is_empty_for_the_first_time_is_missing(detector, gap):
    with pytest.raises(IdslabError, match="never empty in training: state, local\\."):
        detector.predict(TABLE.assign(local=gap, state=gap))
    assert len(detector.predict(TABLE.assign(duration=gap))) == 400  # it had gaps in training
    assert len(detector.predict(TABLE[:3].assign(local=gap))) == 3


@pytest.mark.parametrize(
    "classes, benign",
    [
        ([0, 1], [0]),
        (["abnormal", "Normal traffic", "non-benign"], ["Normal traffic"]),
        (["flow=Botnet", "flow=From-Normal-V42"], ["flow=From-Normal-V42"]),
        ([0, 1, 2], []),
    ],
)
def test_which_class_is_benign(classes, benign):
    detector = Detector(LogisticRegression()).fit(TABLE, np.resize(classes, 400))
    assert detector.benign_ == benign
    if not benign:
        with pytest.raises(IdslabError, match="benign="):
            detector.alarm_scores(TABLE)
        assert detector.set_params(benign=2).alarm_scores(TABLE).shape == (400,)


DETECTORS = {
    "mlp": Detector(idslab.LightweightMLPClassifier((8, 4), 30, class_weight={"DoS": 2})),
    "mlp-as": Detector(idslab.MLPASClassifier("S", epochs=3), prune=True),
    "lm": Detector(idslab.LMClassifier(4, max_iter=5), "minmax", "codes"),
    "whole mlp-as": Detector(idslab.MLPASClassifier(epochs=1), text="drop"),
    "cnn": Detector(CNNClassifier(epochs=1, random_state=np.random.RandomState(0))),
    "lstm": Detector(LSTMClassifier(epochs=1)),
    "dbn": Detector(DBNClassifier((8, 8), 1, 1)),
}


@pytest.mark.parametrize("name", DETECTORS)
def test_save_and_load_are_exact(name, tmp_path):
    detector = DETECTORS[name].fit(TABLE, LABELS).choose_threshold(TABLE, LABELS, 50_000)
    detector.save(tmp_path / "first")
    Detector.load(tmp_path / "first").save(tmp_path / "second")
    again, rows = Detector.load(str(tmp_path / "second")), made_up(seed=1)[0]
    assert np.array_equal(again.predict_proba(rows), detector.predict_proba(rows))
    assert np.array_equal(again.predict(rows), detector.predict(rows))
    assert (again.origin_, again.budget_) == (detector.origin_, (50_000, 1e6))
    assert again.model_.n_parameters_ == detector.model_.n_parameters_
    assert again.fit(TABLE, LABELS).predict(rows).shape == (400,)


@pytest.mark.parametrize("name", ["mlp", "mlp-as", "lm"])
def test_a_detector_of_format_1_gives_the_answers_it_gave_when_saved(name):
    """These files must never be made again: they stand for those that users have kept."""
    rows, expected = pd.read_csv(KEPT / "rows.csv"), json.loads((KEPT / "answers.json").read_text())
    predicted, scores = Detector.load(KEPT / f"format-1-{name}.detector").predict_with_scores(rows)
    assert predicted.tolist() == expected[name]["predicted"]
    np.testing.assert_allclose(scores, expected[name]["scores"], atol=1e-5)


def test_save_refuses_what_it_could_not_restore(detector, tmp_path):
    with pytest.raises(IdslabError, match="RandomForestClassifier is not one. Use joblib"):
        Detector(RandomForestClassifier(2)).fit(TABLE, LABELS).save(tmp_path / "d")
    changed = pickle.loads(pickle.dumps(detector))
    changed.model_.network_.embed[1] = nn.Tanh()
    with pytest.raises(IdslabError, match="no longer"):
        changed.save(tmp_path / "d")
    changed = pickle.loads(pickle.dumps(detector))
    changed.threshold_ = np.nan
    with pytest.raises(IdslabError, match="not saved.*threshold"):
        changed.save(tmp_path / "d")
    (tmp_path / "essay.txt").write_text("mine")
    with pytest.raises(IdslabError, match="not a detector"):
        detector.save(tmp_path / "essay.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def rewritten(path, packing=zipfile.ZIP_DEFLATED, **changes):
    """Copy the kept MLP with members, or keys of its JSON, replaced."""
    with zipfile.ZipFile(KEPT / "format-1-mlp.detector") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    description = json.loads(members["detector.json"])
    for key, value in changes.items():
        (members if key in members else description)[key] = value
    with zipfile.ZipFile(path, "w", packing) as archive:
        for name, content in (members | {"detector.json": json.dumps(description)}).items():
            archive.writestr(name, content)
    return path


def test_a_newer_file_is_refused(tmp_path):
    assert Detector.load(rewritten(tmp_path / "d"))
    with pytest.raises(IdslabError, match="format 3, from a newer idslab"):
        Detector.load(rewritten(tmp_path / "d", format=3, model="YetToCome"))


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "os.system"},
        {"classes": ["a", "b"]},
        {"settings": {"hidden": [10**6, 10**6]}},
        {"learnt": {}},
        *({"threshold": x} for x in (float("nan"), float("inf"), -1, "0.5")),
        {"detector": {"scaling": "quantile", "text": "onehot", "prune": False, "benign": "x"}},
        {"network/classify.bias.npy": npy(np.full(3, np.nan, "float32"))},
        {"network/classify.bias.npy": npy(np.array([print, 1, 2], dtype=object))},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_file_whose_parts_do_not_fit_is_refused(changes, tmp_path):
    with pytest.raises(IdslabError, match="damaged"):
        Detector.load(rewritten(tmp_path / "d", **changes))


def test_a_small_file_that_unpacks_to_much_is_refused_unread(tmp_path, monkeypatch):
    bomb = rewritten(tmp_path / "bomb", padding=" " * 6_000_000)
    unbounded = rewritten(tmp_path / "bzip", zipfile.ZIP_BZIP2)
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("it was unpacked"))
    for path, why in [(bomb, "unpacks to far more"), (unbounded, "packed in an unknown way")]:
        with pytest.raises(IdslabError, match=why):
            Detector.load(path)


def test_a_large_description_of_our_own_opens(detector, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MAX_JSON", 1000)
    large = pickle.loads(pickle.dumps(detector))
    large.model_.history_ = {"loss": [0.0] * 200_000}
    large.save(tmp_path / "d")
    assert Detector.load(tmp_path / "d").model_.history_ == large.model_.history_


def test_an_archive_that_holds_more_than_a_detector_is_not_replaced(detector, tmp_path):
    with zipfile.ZipFile(rewritten(tmp_path / "project.zip"), "a") as archive:
        archive.writestr("essay.txt", "mine")
    with pytest.raises(IdslabError, match="not a detector"):
        detector.save(tmp_path / "project.zip")


@pytest.mark.parametrize(
    "classes, harmless",
    [
        (["Background", "Benign", "Malicious"], ["Background", "Benign"]),
        (["Benign", "From_malicious-To_benign-Scan", "Unknown"], ["Benign"]),
        (["abnormal", "non-benign", "normal (no attack)"], ["normal (no attack)"]),
        (["a", "b", "c"], []),
    ],
)
def test_format_1_keeps_its_harmless_classes_where_they_were_right(classes, harmless, tmp_path):
    Detector.load(rewritten(tmp_path / "d", classes=classes)).save(tmp_path / "again")
    assert [Detector.load(tmp_path / x).benign_ for x in ("d", "again")] == [harmless] * 2


def test_damaged_bytes_never_give_other_answers(save):
    whole, rng = (KEPT / "format-1-lm.detector").read_bytes(), np.random.default_rng(0)
    expected = Detector.load(save(whole)).predict_proba(TABLE)
    refused = 0
    for at in rng.integers(0, len(whole), 60):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]):
            try:
                assert np.array_equal(Detector.load(save(content)).predict_proba(TABLE), expected)
            except IdslabError:
                refused += 1
    assert refused > 90


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.astype({"duration": "str"}),
        lambda t: t.assign(duration=pd.to_timedelta(t["duration"], unit="s")),
        lambda t: t.astype({"duration": object, "local": object}),
    ],
)
def test_numbers_of_any_dtype_are_learnt_as_numbers(change):
    usual, odd = (Detector(LogisticRegression()).fit(t, LABELS) for t in (TABLE, change(TABLE)))
    assert np.array_equal(odd.inputs(change(TABLE)), usual.inputs(TABLE))


@pytest.mark.parametrize("scaling", ["quantile", "ramps", "minmax"])
def test_inputs_made_in_blocks_are_the_pipelines_own(scaling, monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.choice([0, 1, 5, 9.5, np.nan], 90), "x": rng.normal(size=90)})
    X, y = X.assign(proto=rng.choice(["tcp", "udp", None], 90)), rng.integers(2, size=90)
    steps, rows = make_preprocessor(90, scaling).fit(X, y), rng.integers(90, size=200)
    monkeypatch.setattr("idslab.data.prepare.AT_ONCE", 100)
    monkeypatch.setattr("idslab.data.columns.AT_ONCE", 0)
    whole, picked = inputs_of(steps, X), inputs_of(steps, X, rows)
    monkeypatch.undo()
    assert np.array_equal(whole, steps.transform(X)) and np.array_equal(picked, whole[rows])


@pytest.mark.parametrize("n, rows", [(1, 1), (100, 300), (37, 37), (333, 599)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ranks_are_scikit_learns_to_the_last_digit(dtype, n, rows):
    rng = np.random.default_rng(0)
    columns = [rng.poisson(2, 600), rng.lognormal(size=600), rng.random(600) < 0.01, np.ones(600)]
    X = np.column_stack(columns).astype(dtype)
    ours, theirs = (x(n_quantiles=n).fit(X[:rows]) for x in (Ranks, QuantileTransformer))
    assert np.array_equal(ours.quantiles_, theirs.quantiles_)
    for new in (X, X[:1], X - 0.5, 3 * X):
        assert np.array_equal(ours.transform(new), theirs.transform(new))
