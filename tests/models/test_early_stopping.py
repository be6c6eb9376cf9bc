"""The rows that stop a network's training are rows that it doesn't learn from."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import idslab
from idslab.errors import IdslabError
from idslab.models import lm, torch_classifier
from idslab.models.autoencoder import AutoencoderClassifier
from idslab.models.validation import hold_out

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.random((300, 4)), columns=list("abcd"))
Y = np.where(X["a"] < 0.2, "Attack", "Benign")
REPEATS = RNG.choice([1, 1, 4, 100], 300)
NETWORKS = [
    idslab.LMClassifier(hidden=2, max_iter=2, random_state=0),
    idslab.LightweightMLPClassifier((4,), epochs=2, random_state=0),
    idslab.MLPASClassifier("S", epochs=2, random_state=0),
]


def distinct(rows):
    return set(map(bytes, np.asarray(rows, order="C")))


@pytest.mark.parametrize("balance", [None, "copies", "smote"])
@pytest.mark.parametrize("model", NETWORKS, ids=lambda model: type(model).__name__)
def test_no_validation_row_has_a_copy_in_training(model, balance, monkeypatch):
    module = lm if isinstance(model, idslab.LMClassifier) else torch_classifier
    top_up, seen = module.top_up, {}

    def spy_on_hold_out(inputs, *others):
        held = hold_out(inputs, *others)
        seen["validation"] = distinct(inputs[held])
        return held

    def spy_on_top_up(*arguments):
        inputs, codes = top_up(*arguments)
        seen["training"] = distinct(inputs)
        return inputs, codes

    monkeypatch.setattr(module, "hold_out", spy_on_hold_out)
    monkeypatch.setattr(module, "top_up", spy_on_top_up)
    model = type(model)(**model.get_params() | {"validation_fraction": 0.2, "balance": balance})
    idslab.Detector(model).fit(X, Y, repeats=REPEATS)
    assert len(seen["validation"]) >= 25 and not seen["validation"] & seen["training"]


@pytest.mark.parametrize("seed", range(10))
def test_a_flood_and_a_rare_class_stay_in_training(seed):
    rows = np.r_[np.arange(20), np.full(50, 99), 0][:, None]  # the last is a twin of the first
    codes = np.r_[np.zeros(70, int), 1]
    held = hold_out(rows, codes, 0.5, np.random.RandomState(seed))
    assert held[1:20].sum() == held.sum() == 9


def test_rows_that_are_all_repeated_still_give_their_share():
    rows = np.arange(100).repeat(3)[:, None]
    held = hold_out(rows, np.zeros(300, int), 0.2, np.random.RandomState(0))
    assert held.sum() == 60 and not distinct(rows[held]) & distinct(rows[~held])


@pytest.mark.parametrize("model", NETWORKS, ids=lambda model: type(model).__name__)
def test_validation_rows_of_ones_own(model):
    rest = X[200:], Y[200:]
    history = idslab.Detector(model).fit(X[:200], Y[:200], rest, validation=rest).model_.history_
    assert history["validation_loss"] == history["monitor_loss"]


def test_they_stop_the_mlp():
    model = idslab.LightweightMLPClassifier(epochs=200, patience=2, random_state=0)
    opposite = np.where(Y == "Attack", "Benign", "Attack")
    detector = idslab.Detector(model).fit(X, Y, validation=(X, opposite))
    assert len(detector.model_.history_["loss"]) < 10


@pytest.mark.parametrize("name", ["validation", "monitor"])
def test_a_model_that_cannot_watch_says_so(name):
    with pytest.raises(IdslabError, match=f"RandomForestClassifier can't.*Leave out {name}="):
        idslab.Detector(RandomForestClassifier()).fit(X, Y, **{name: (X, Y)})
    with pytest.raises(IdslabError, match="An autoencoder"):
        idslab.Detector(AutoencoderClassifier()).fit(X, **{name: (X, Y)})
    with pytest.raises(IdslabError, match=rf"{name}=\(X, y\)"):
        idslab.Detector(NETWORKS[0]).fit(X, Y, **{name: X})
