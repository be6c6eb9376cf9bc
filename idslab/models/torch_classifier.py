"""The scikit-learn shell that turns a plain `nn.Module` into a classifier."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from idslab.models.training import Rows, in_batches, pick_device, to_tensor, train
from idslab.models.validation import check_counts, check_positive, encode, hold_out


class TorchClassifier(ClassifierMixin, BaseEstimator):
    """A subclass says which network to build; everything else is shared.

    Shared settings:
        epochs, batch_size, learning_rate, weight_decay: For AdamW.
        class_weight: None, "balanced", or a weight for each class name.
        validation_fraction: The share of rows held out to stop early. 0 turns that off.
        patience: Stop after this many epochs without a better validation loss.
        device: "auto" (a CUDA GPU if there is one), "cpu", or any name that torch knows.

    After `fit`: `network_`, `n_parameters_`, and `history_` with each epoch's loss and accuracy.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    random_state: Any
    weight_decay: float = 0.0
    class_weight: Any = None
    validation_fraction: float = 0.0
    patience: int = 10
    device: str = "auto"

    def _build(self, X: Tensor, n_classes: int) -> nn.Module:
        """Return a network from (rows, features) to (rows, classes), given the training inputs."""
        raise NotImplementedError

    def _optimiser(self, parameters: list[Tensor]) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            parameters, lr=self.learning_rate, weight_decay=self.weight_decay, fused=True
        )

    def _batch_size(self) -> int:
        return self.batch_size

    def fit(self, X: Any, y: Any, monitor: tuple | None = None) -> Self:
        """Train on X (rows, features) and y (rows,).

        `monitor=(X, y)` adds their scores to the history, and has no say in training.
        """
        check_counts(epochs=self.epochs, batch_size=self._batch_size(), patience=self.patience)
        check_positive(learning_rate=self.learning_rate)
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        device, rng = pick_device(self.device), check_random_state(self.random_state)

        def tensors(X: np.ndarray, codes: np.ndarray) -> Rows:
            return to_tensor(X, device), to_tensor(np.eye(len(self.classes_))[codes], device)

        seed, held = rng.randint(2**31), hold_out(codes, self.validation_fraction, rng)
        watch = {"validation": tensors(X[held], codes[held])} if held.any() else {}
        if monitor is not None:
            watch["monitor"] = tensors(self._checked(monitor[0]), encode(monitor[1], self.classes_))
        weights = None
        if self.class_weight is not None:
            by_class = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            weights = to_tensor(by_class, device)

        rows = tensors(X[~held], codes[~held])
        with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers alone
            torch.default_generator.manual_seed(seed)
            network = self._build(rows[0], len(self.classes_)).to(device)
            schedule = self.epochs, self._batch_size()
            self.history_ = train(
                network, rows, self._optimiser, *schedule, weights, watch, self.patience
            )
        self.network_: Any = network
        self.n_parameters_ = sum(parameter.numel() for parameter in network.parameters())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's probability, shape (rows, classes)."""
        return self._apply(lambda batch: self.network_(batch).softmax(dim=1), X)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class, shape (rows,)."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _checked(self, X: Any) -> np.ndarray:
        return np.asarray(validate_data(self, X, dtype=np.float32, reset=False))

    def _apply(self, function: Callable[[Tensor], Tensor], X: Any) -> np.ndarray:
        check_is_fitted(self, "network_")
        inputs = to_tensor(self._checked(X), next(self.network_.parameters()).device)
        return in_batches(function, inputs, 4 * self._batch_size()).cpu().numpy()
