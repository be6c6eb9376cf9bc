"""`Detector.explain`, held to the detector's own scores and to Captum."""

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import IntegratedGradients
from helpers import ROOT
from scipy.special import logit
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.errors import IdslabError
from idslab.explanation import baseline_of
from idslab.models.neural_baselines import CNNClassifier, DBNClassifier, LSTMClassifier

MLP = idslab.LightweightMLPClassifier((16, 8), 8, 32, 0.01, random_state=0)
QUICK = {"epochs": 1, "batch_size": 32, "random_state": 0}


@pytest.fixture(scope="module")
def flows():
    """Mostly attacks: a flood is told by its size alone, and a scan by its state."""
    rng = np.random.default_rng(0)
    y = rng.choice(["Benign", "Flood", "Scan"], 400, p=[0.25, 0.6, 0.15])
    size = rng.lognormal(3 + 5 * (y == "Flood"))
    X = pd.DataFrame({"state": np.where(y == "Scan", "REJ", rng.choice(["SF", "S1"], 400))})
    X = X.assign(size=size, noise=rng.choice([1, 2, 5, np.nan], 400), twice=2 * size, same=1)
    return X.set_axis(range(1000, 1400)), y


def change(detector, rows, baseline):
    """Work out from the public scores what a row should add up to."""
    if isinstance(detector.model_, idslab.LMClassifier):
        return detector.alarm_scores(rows) - detector.alarm_scores(baseline)
    is_attack = ~np.isin(detector.classes_, detector.benign_)
    chances = [detector.predict_proba(x).astype(float) for x in (rows, baseline)]
    after, before = (np.log(p[:, is_attack].sum(1) / p[:, ~is_attack].sum(1)) for p in chances)
    return after - before


def assert_complete(detector, rows):
    expected = change(detector, rows, baseline_of(detector))
    assert np.ptp(expected) > 0
    assert detector.explain(rows).sum(axis=1).tolist() == pytest.approx(expected, 0.011, 0.002)


@pytest.mark.parametrize(
    "model",
    [
        MLP,
        idslab.LMClassifier(4, 8, random_state=0),
        idslab.MLPASClassifier(**QUICK),
        CNNClassifier(8, **QUICK),
        LSTMClassifier(8, **QUICK),
        DBNClassifier((8,), 1, **QUICK),
    ],
    ids=lambda model: type(model).__name__,
)
def test_each_network_adds_up_and_is_the_same_once_saved(flows, model, tmp_path):
    detector, rows = idslab.Detector(model).fit(*flows), flows[0][:6]
    assert_complete(detector, rows)
    detector.save(tmp_path / "saved")
    again = idslab.Detector.load(tmp_path / "saved")
    pd.testing.assert_frame_equal(again.explain(rows), detector.explain(rows))


@pytest.mark.parametrize(
    "settings", [{}, {"scaling": "ramps", "prune": True}, {"scaling": "minmax", "text": "codes"}]
)
def test_columns_get_what_captum_gives_their_inputs(flows, settings):
    detector, rows = idslab.Detector(MLP, **settings).fit(*flows), flows[0][:20]

    def log_odds(x):
        logits = detector.model_.network_(x)
        return logits[:, 1:].logsumexp(dim=1) - logits[:, 0]

    ends = [torch.tensor(detector.inputs(x)) for x in (rows, baseline_of(detector))]
    theirs = IntegratedGradients(log_odds).attribute(*ends, n_steps=300).numpy()
    names = pd.Series(detector.preprocessor_.get_feature_names_out()).str.extract("([a-z]+)")[0]
    theirs = pd.DataFrame(theirs.T).groupby(names).sum().reindex(list(rows), fill_value=0).T
    ours = detector.explain(rows.iloc[:, ::-1].assign(extra=1))
    assert ours.index.equals(rows.index) and ours.columns.equals(rows.columns)
    assert abs(ours.to_numpy() - theirs).max(axis=None) < 0.02 * abs(theirs).max(axis=None)


@pytest.mark.parametrize("model", [MLP, idslab.LMClassifier(4, 8, random_state=0)])
def test_the_column_that_gives_an_attack_away_leads(flows, model):
    X, y = flows
    detector = idslab.Detector(model, prune=True).fit(X, y, repeats=np.tile([1, 4], 200))
    assert detector.predict(baseline_of(detector)) == ["Benign"]  # though the median is a flood
    leaders = detector.explain(X).idxmax(axis=1)
    assert (leaders[y == "Flood"] == "size").mean() > 0.9
    assert (leaders[y == "Scan"] == "state").mean() > 0.9


def test_baselines_of_ones_own_and_no_rows(flows):
    detector, X = idslab.Detector(MLP).fit(*flows), flows[0]
    with torch.no_grad():
        found = detector.explain(X[:5], baseline=X[5:10]).sum(axis=1)
    assert found.tolist() == pytest.approx(change(detector, X[:5], X[5:10]), 0.011, 0.002)
    assert not detector.explain(X[:1], baseline=X[:1]).any(axis=None)
    assert detector.explain(X[:0]).shape == (0, 5)
    with pytest.raises(IdslabError, match="one for each row"):
        detector.explain(X[:5], baseline=X[:2])


def test_with_no_harmless_class_each_row_explains_its_own(flows):
    X, y = flows
    detector, rows = idslab.Detector(MLP).fit(X, np.where(y == "Benign", "Worm", y)), X[:20]
    after, before = (detector.predict_proba(x).astype(float) for x in (rows, baseline_of(detector)))
    expected = logit(after.max(axis=1)) - logit(before[0, after.argmax(axis=1)])
    assert len(set(after.argmax(axis=1))) > 1
    assert detector.explain(rows).sum(axis=1).tolist() == pytest.approx(expected, 0.02, 0.01)


@pytest.mark.parametrize("name", ["lm", "mlp", "mlp-as", "ramps", "trained"])
def test_format_1_makes_up_a_baseline(name):
    folder = ROOT / "tests" / "fixtures" / "detectors"
    detector = idslab.Detector.load(folder / f"format-1-{name}.detector")
    rows = pd.read_csv(folder / ("rows-trained.csv" if name == "trained" else "rows.csv"))
    assert_complete(detector, rows[:4])
    if set(detector.predict(rows)) & set(detector.benign_):
        assert detector.predict(baseline_of(detector))[0] in detector.benign_


def test_a_model_with_no_gradients_is_refused(flows):
    detector = idslab.Detector(DecisionTreeClassifier()).fit(*flows)
    with pytest.raises(IdslabError, match="permutation_importance"):
        detector.explain(flows[0])
