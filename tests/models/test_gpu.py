"""Where a network trains. Only the last test needs a GPU; the others pretend that there is one."""

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.preprocessing import minmax_scale

import idslab
from idslab.errors import IdslabError
from idslab.models.autoencoder import AutoencoderClassifier
from idslab.models.mlp import LightweightMLP
from idslab.models.mlp_as import MLPAS
from idslab.models.neural_baselines import CNNClassifier, DBNClassifier, LSTMClassifier
from idslab.models.training import pick_device

X, y = make_blobs(200, 78, centers=3, random_state=0)
X = minmax_scale(X)


def pretend(monkeypatch, has_gpu):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)


@pytest.mark.parametrize(
    "variant, geometry, with_a_gpu",
    [
        ("AS", "paper", "cuda"),
        ("A", "paper", "cuda"),
        ("S", "paper", "cpu"),
        ("AS", "class", "cpu"),
    ],
)
def test_auto_takes_a_gpu_only_for_a_large_network(variant, geometry, with_a_gpu, monkeypatch):
    network = MLPAS(78, 15, variant, geometry)
    pretend(monkeypatch, has_gpu=True)
    assert pick_device("auto", network).type == with_a_gpu
    assert pick_device("cpu", network).type == "cpu"
    assert pick_device("cuda", network).type == "cuda"
    pretend(monkeypatch, has_gpu=False)
    assert pick_device("auto", network).type == "cpu"
    with pytest.raises(IdslabError, match="no CUDA GPU"):
        pick_device("cuda", network)


@pytest.mark.parametrize(
    "model",
    [
        idslab.LightweightMLPClassifier(validation_fraction=0.2, class_weight="balanced"),
        idslab.MLPASClassifier(),
        idslab.NetworkClassifier(LightweightMLP),
        CNNClassifier(),
        LSTMClassifier(),
        DBNClassifier(),
        AutoencoderClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_gpu_changes_no_score_of_a_default_model(model, monkeypatch):
    labels = np.zeros_like(y) if isinstance(model, AutoencoderClassifier) else y

    def scores(has_gpu):
        pretend(monkeypatch, has_gpu)
        return clone(model).set_params(epochs=1, random_state=0).fit(X, labels).predict_proba(X)

    assert np.array_equal(scores(has_gpu=True), scores(has_gpu=False))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "model, labels",
    [
        (idslab.MLPASClassifier(validation_fraction=0.2, class_weight="balanced"), y),
        (AutoencoderClassifier(), None),
    ],
    ids=["MLP-AS", "autoencoder"],
)
def test_a_detector_trained_on_a_gpu_scores_the_same_once_loaded(model, labels, tmp_path):
    detector = idslab.Detector(clone(model).set_params(epochs=2, device="cuda")).fit(X, labels)
    detector.save(tmp_path / "gpu.detector")
    loaded = idslab.Detector.load(tmp_path / "gpu.detector")
    assert np.array_equal(loaded.predict_proba(X), detector.predict_proba(X))
