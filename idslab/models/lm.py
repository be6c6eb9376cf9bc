"""A small network trained by Levenberg-Marquardt, as a scikit-learn classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from idslab.errors import IdslabError
from idslab.models.balance import top_up
from idslab.models.lm_network import TanhNetwork
from idslab.models.lm_optimiser import Loss, Settings, levenberg_marquardt
from idslab.models.validation import (
    check_counts,
    check_positive,
    check_scale,
    classes_and_codes,
    encode,
    hold_out,
)

MAX_PARAMETERS = 4_000  # JᵀJ is then 128 MB, and a few copies of it are needed


def check_size(network: TanhNetwork) -> None:
    """Refuse a network whose JᵀJ would not fit on a student's machine."""
    size = network.n_parameters
    if size > MAX_PARAMETERS:
        raise IdslabError(
            f"Levenberg-Marquardt doesn't suit this data: {network.inputs:,} inputs and "
            f"{network.hidden} hidden units make {size:,} weights (limit: {MAX_PARAMETERS:,}), "
            f"and every step would solve a {size:,} x {size:,} system of {8e-6 * size**2:,.0f} MB. "
            "Use fewer inputs or hidden units, or LightweightMLPClassifier."
        )


@dataclass(eq=False, repr=False)
class LMClassifier(ClassifierMixin, BaseEstimator):
    """One tanh layer and linear outputs, fitted to one-hot targets by least squares.

    Args:
        hidden: The number of tanh units.
        max_iter: The most steps to take.
        tol: Stop when a step lowers the mean squared error by less.
        validation_fraction: The share of rows held out to stop early and pick the best weights.
            0 turns that off.
        patience: Stop after this many steps in a row without a better validation loss.
        min_gradient: Stop when the gradient's length falls below this.
        mu, mu_factor, max_mu: The first damping, its change after each trial, and where to give up.
        balance: "copies" or "smote" adds training rows to each class below the average size.

    After `fit`: `history_` (loss, gradient, mu and more; entry 0 is the start), `n_iter_`,
    `best_iteration_`, `stop_reason_`, `n_parameters_`, `network_` and `weights_`.
    """

    hidden: int = 16
    max_iter: int = 26
    tol: float = 1e-8
    validation_fraction: float = 0.15
    patience: int = 6
    min_gradient: float = 1e-7
    mu: float = 1e-3
    mu_factor: float = 10.0
    max_mu: float = 1e10
    random_state: Any = None
    balance: str | None = None

    def fit(
        self, X: Any, y: Any, monitor: tuple | None = None, *, validation: tuple | None = None
    ) -> Self:
        """Train on X (rows, features) and y (rows,).

        `monitor=(X, y)` adds their loss to the history, and has no say in training.
        `validation=(X, y)` supplies the rows for early stopping in place of a held-out share.
        """
        settings = self._settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, codes = classes_and_codes(y)
        self.network_ = network = TanhNetwork(X.shape[1], self.hidden, len(self.classes_))
        check_size(network)
        rng = check_random_state(self.random_state)
        start = network.initial_weights(rng)

        watch = {}
        held = hold_out(X, codes, 0 if validation else self.validation_fraction, rng)
        if held.any():
            watch["validation_loss"] = self._loss_on(X[held], codes[held])
            X, codes = X[~held], codes[~held]
        for name, rows in {"validation": validation, "monitor": monitor}.items():
            if rows is not None:
                inputs = validate_data(self, rows[0], dtype=np.float64, reset=False)
                check_scale(inputs, X, name)
                watch[f"{name}_loss"] = self._loss_on(inputs, encode(rows[1], self.classes_))

        X, codes = top_up(X, codes, self.balance, rng)
        targets = np.eye(network.outputs)[codes]
        result = levenberg_marquardt(
            self._loss_on(X, codes),
            lambda weights: network.normal_equations(weights, X, targets),
            start,
            targets.size,
            settings,
            watch,
        )
        self.weights_, self.history_ = result.weights, result.history
        self.best_iteration_, self.stop_reason_ = result.best_iteration, result.stop_reason
        self.n_iter_ = len(result.history["loss"]) - 1
        return self

    @property
    def n_parameters_(self) -> int:
        return self.network_.n_parameters

    def outputs(self, X: Any) -> np.ndarray:
        """Return the network's raw outputs, shape (rows, classes)."""
        check_is_fitted(self, "weights_")
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return self.network_.forward(self.weights_, X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Clip the outputs at zero and make them sum to one, shape (rows, classes).

        They already aim at 0 and 1. A softmax over ten of them could never pass 0.23.
        """
        outputs = self.outputs(X)
        positive = outputs.clip(min=0)
        none = positive.sum(axis=1) == 0
        positive[none, outputs[none].argmax(axis=1)] = 1
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the largest output, shape (rows,)."""
        best = self.outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _loss_on(self, X: np.ndarray, codes: np.ndarray) -> Loss:
        def loss(weights: np.ndarray) -> float:
            residuals = self.network_.forward(weights, X)
            residuals[np.arange(len(codes)), codes] -= 1
            return float(np.mean(residuals**2))

        return loss

    def _settings(self) -> Settings:
        check_counts(hidden=self.hidden, max_iter=self.max_iter, patience=self.patience)
        check_positive(mu=self.mu, max_mu=self.max_mu)
        if not self.mu_factor > 1:
            raise IdslabError(f"mu_factor must be above 1, not {self.mu_factor!r}.")
        return Settings(**{name: getattr(self, name) for name in Settings.__annotations__})
