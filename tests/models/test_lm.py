"""Levenberg-Marquardt, against torch autograd and SciPy."""

import numpy as np
import pytest
import torch
from scipy.optimize import least_squares
from threadpoolctl import threadpool_limits

import idslab
from idslab.errors import IdslabError
from idslab.models import lm_network
from idslab.models.lm_network import TanhNetwork
from idslab.models.lm_optimiser import Settings, damped_step, levenberg_marquardt


def problem(seed, rows=150):
    rng = np.random.default_rng(seed)
    network = TanhNetwork(*rng.integers(1, 7, 3).tolist())
    X, targets = rng.normal(size=(rows, network.inputs)), rng.normal(size=(rows, network.outputs))
    return network, rng.normal(size=network.n_parameters), X, targets


@pytest.mark.parametrize("seed", range(8))
def test_jacobian_against_autograd(seed):
    network, weights, X, _ = problem(seed, rows=5)

    def forward(w):
        cut = network.hidden * (network.inputs + 1)
        W1, W2 = w[:cut].view(network.hidden, -1), w[cut:].view(network.outputs, -1)
        hidden = torch.nn.functional.linear(torch.tensor(X), W1[:, :-1], W1[:, -1]).tanh()
        return torch.nn.functional.linear(hidden, W2[:, :-1], W2[:, -1]).flatten()

    expected = torch.autograd.functional.jacobian(forward, torch.tensor(weights))
    np.testing.assert_allclose(network.jacobian(weights, X), expected, atol=1e-12)
    np.testing.assert_allclose(network.forward(weights, X).ravel(), forward(torch.tensor(weights)))


@pytest.mark.parametrize("seed", range(8))
def test_fast_normal_equations_against_the_explicit_product(seed, monkeypatch):
    monkeypatch.setattr(lm_network, "CHUNK_NUMBERS", 1)  # several chunks, the last one short
    network, weights, X, targets = problem(seed)
    J, r = network.jacobian(weights, X), (network.forward(weights, X) - targets).ravel()
    JtJ, Jtr = network.normal_equations(weights, X, targets)
    np.testing.assert_allclose(JtJ, J.T @ J, atol=1e-10)
    np.testing.assert_allclose(Jtr, J.T @ r, atol=1e-10)


NETWORK, TRUE = TanhNetwork(2, 2, 2), np.random.default_rng(3).normal(size=12)
X = np.random.default_rng(0).normal(size=(200, 2))
TARGETS = NETWORK.forward(TRUE, X) + np.random.default_rng(1).normal(0, 0.02, (200, 2))


def residuals(w):
    return (NETWORK.forward(w, X) - TARGETS).ravel()


def fit(watch=None, system=lambda w: NETWORK.normal_equations(w, X, TARGETS), **settings):
    settings = Settings(**{"tol": 0, "min_gradient": 0} | settings)
    return levenberg_marquardt(
        lambda w: np.mean(residuals(w) ** 2), system, TRUE + 0.2, 400, settings, watch
    )


def test_a_small_fit_against_scipy():
    expected = least_squares(residuals, TRUE + 0.2, method="lm", xtol=1e-14, ftol=1e-14)
    result = fit()
    np.testing.assert_allclose(result.weights, expected.x, atol=1e-4)
    assert (np.diff(result.history["loss"]) < 0).all()


@pytest.mark.parametrize(
    "reason, settings",
    [
        ("max_iter", {"max_iter": 2}),
        ("tolerance", {"tol": 1e-6}),
        ("gradient", {"min_gradient": 1e-4}),
        ("max_mu", {}),
    ],
)
def test_stopping_rules(reason, settings):
    result = fit(**settings)
    history = result.history
    assert result.stop_reason == reason
    assert reason != "max_iter" or len(history["loss"]) == 3
    assert reason != "gradient" or history["gradient"][-1] < 1e-4 <= history["gradient"][-2]
    assert reason != "tolerance" or -np.diff(history["loss"])[-1] < 1e-6


def test_the_best_validation_weights_are_returned():
    losses = iter([5, 3, 4, 2, 6, 7, 8])
    result = fit({"validation_loss": lambda w: next(losses)}, patience=3)
    assert (result.stop_reason, result.best_iteration) == ("validation", 3)
    assert result.history["validation_failures"] == [0, 0, 1, 0, 1, 2, 3]
    assert np.array_equal(result.weights, fit(max_iter=3).weights)


def test_a_singular_system_raises_mu():
    assert damped_step(np.ones((2, 2)), np.ones(2), 0) is None
    assert damped_step(np.full((2, 2), np.nan), np.ones(2), 1) is None
    gradient = NETWORK.normal_equations(TRUE + 0.2, X, TARGETS)[1]
    result = fit(system=lambda w: (np.full((12, 12), 1e20), gradient), mu=1e-9, max_iter=1)
    assert result.history["mu"][1] > 100 and result.history["loss"][1] < result.history["loss"][0]


def test_probabilities_can_be_confident():
    y = np.arange(200) % 10
    model = idslab.LMClassifier(random_state=0).fit(np.eye(10)[y], y)
    assert model.predict_proba(np.eye(10)).diagonal().min() > 0.95


def test_wide_data_is_refused_before_training():
    with pytest.raises(IdslabError, match="3,000 inputs"):
        idslab.LMClassifier().fit(np.zeros((4, 3000)), [0, 1, 0, 1])


def test_the_normal_equations_have_the_same_digits_on_any_number_of_threads():
    rng, network = np.random.default_rng(0), TanhNetwork(60, 5, 3)
    given = network.initial_weights(rng), rng.normal(size=(2000, 60)), rng.normal(size=(2000, 3))
    found = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            found.append(network.normal_equations(*given))
    assert all(map(np.array_equal, *found))
