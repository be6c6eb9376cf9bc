"""The classifiers' `balance` setting, and `idslab train --balance`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.base import clone

import idslab
from idslab.errors import IdslabError
from idslab.models.balance import WAYS, smote, top_up
from idslab.models.compress import prune
from idslab.models.mlp import LightweightMLP
from idslab.models.neural_baselines import CNNClassifier, DBNClassifier, LSTMClassifier
from idslab_tools.cli import main

every_way = pytest.mark.parametrize("way", WAYS)
# With nothing to tell rows apart, a model can only learn the shares that it was shown.
SAME, LABELS = np.ones((100, 1)), np.array(["a"] * 90 + ["b"] * 10)
TOPPED_UP = 50 / 140
MLP = partial(idslab.LightweightMLPClassifier, (8,), 60, 256, 0.03, anneal=True, random_state=0)


@every_way
@pytest.mark.parametrize("seed", range(5))
def test_small_classes_reach_the_average_with_rows_of_their_own(way, seed):
    rng = np.random.RandomState(seed)
    counts = np.append(rng.randint(1, 40, 4), [1, 2, 300])
    codes = rng.permutation(np.repeat(np.arange(7), counts))
    X = (codes[:, None] + rng.rand(len(codes), 3) / 2).astype(np.float32)
    more, their_codes = top_up(X, codes, way, rng)
    assert np.array_equal(np.bincount(their_codes), np.maximum(counts, counts.sum() // 7))
    assert np.array_equal(more[: len(X)], X) and more.dtype == X.dtype
    assert (np.floor(more) == their_codes[:, None]).all()
    if way == "copies":
        times = pd.DataFrame(more).assign(code=their_codes).value_counts().groupby("code")
        assert times.size().tolist() == counts.tolist() and (times.max() - times.min()).max() <= 1


@pytest.mark.parametrize("repeats", [1, 10])
def test_smote_joins_a_row_to_one_of_its_five_nearest_different_rows(repeats):
    rng = np.random.RandomState(0)
    rows = rng.rand(20, 4)
    nearest = np.linalg.norm(rows[:, None] - rows, axis=2).argsort(axis=1)
    ranks = set()
    for new in smote(rows.repeat(repeats, axis=0), 300, rng):
        away = np.linalg.norm(rows - new, axis=1)
        detour = (
            away[:, None] + away[nearest] - np.linalg.norm(rows[:, None] - rows[nearest], axis=2)
        )
        assert away.min() > 0
        ranks.add(np.nonzero(detour < 1e-12)[1].min())
    assert ranks == {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    "model",
    [
        MLP(),
        idslab.LMClassifier(2, validation_fraction=0),
        idslab.MLPASClassifier("MLP", epochs=40, batch_size=256, learning_rate=0.01),
        idslab.NetworkClassifier(LightweightMLP, epochs=40, batch_size=256),
        *(kind(4, 40, 256, 0.03) for kind in (CNNClassifier, LSTMClassifier)),
        DBNClassifier((4,), 1, 60, 256, 0.03),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_classifier_learns_the_new_shares(model):
    model = clone(model).set_params(balance="copies", random_state=0).fit(SAME, LABELS)
    assert model.predict_proba(SAME)[0, 1] == pytest.approx(TOPPED_UP, abs=0.05)


@pytest.mark.parametrize("model", [MLP(), idslab.LMClassifier(2)], ids=["mlp", "lm"])
def test_validation_rows_are_held_out_first(model, monkeypatch):
    asked = []

    def spy(rows, n, rng):
        asked.append((len(rows), n))
        return smote(rows, n, rng)

    monkeypatch.setitem(WAYS, "smote", spy)
    different = np.linspace(0, 1, 100)[:, None]  # twins are never parted
    clone(model).set_params(balance="smote", validation_fraction=0.2).fit(different, LABELS)
    assert asked == [(8, 32)]  # 72 and 8 rows are left, and their average is 40


def test_balanced_weights_count_the_added_rows():
    model = MLP(balance="copies", class_weight="balanced").fit(SAME, LABELS)
    assert model.predict_proba(SAME)[0, 1] == pytest.approx(0.5, abs=0.02)


def test_a_class_is_as_large_as_its_repeats_make_it():
    """Ten rows of 81 flows each count as 90, so this class is not rare."""
    detector = idslab.Detector(MLP(balance="smote"))
    detector.fit(SAME, LABELS, repeats=np.where(LABELS == "b", 81, 1))
    assert detector.predict_proba(SAME)[0, 1] == pytest.approx(0.5, abs=0.02)


def test_pruning_keeps_the_balance():
    pruned = prune(MLP(balance="copies").fit(SAME, LABELS), 0.2, SAME, LABELS, epochs=60)
    assert pruned.predict_proba(SAME)[0, 1] == pytest.approx(TOPPED_UP, abs=0.03)


@pytest.mark.parametrize("way", ["SMOTE", "", True, ["copies"]])
def test_an_unknown_way_lists_the_choices(way):
    with pytest.raises(IdslabError, match="The choices: copies, smote"):
        MLP(balance=way).fit(SAME, LABELS)


@every_way
def test_train_balances_and_saves_the_setting(way, save, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((200, 2)), columns=["bytes", "duration"])
    file = save(table.assign(label=["Benign"] * 180 + ["Worm"] * 20))
    beliefs = []
    for options in ([], ["--balance", way]):
        command = ["train", str(file), "--label", "label", "--epochs", "20", *options]
        done = CliRunner().invoke(main, [*command, "--out", str(tmp_path / "d")])
        assert "On the 40 distinct held-out rows" in done.output
        detector = idslab.Detector.load(tmp_path / "d")
        beliefs.append(detector.alarm_scores(table).mean())
    assert detector.model_.balance == clone(detector).model.balance == way
    assert beliefs[0] < 0.15 < 0.25 < beliefs[1]
