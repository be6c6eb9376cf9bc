"""Lesson 10's autoencoder as a classifier: what it can't rebuild is an anomaly."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data
from torch import Tensor, nn

from idslab.errors import IdslabError
from idslab.models.torch_classifier import TorchClassifier
from idslab.models.training import (
    adamw,
    in_batches,
    pick_device,
    seeded,
    to_tensor,
    train,
)
from idslab.models.validation import check_counts, check_positive

ANOMALY = "Anomaly"
TINY = 1e-12  # keeps the logarithm of a perfect copy's error finite


class Autoencoder(nn.Module):
    """Squeezes each flow through a bottleneck, and rebuilds it.

    Written out in lesson 10.
    """

    def __init__(self, inputs: int, bottleneck: int, hidden: int = 64) -> None:
        super().__init__()
        self.encode = nn.Sequential(
            nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, bottleneck)
        )
        self.decode = nn.Sequential(
            nn.Linear(bottleneck, hidden), nn.ReLU(), nn.Linear(hidden, inputs)
        )

    def forward(self, x: Tensor) -> Tensor:
        """(rows, inputs) -> the same rows rebuilt, (rows, inputs)."""
        return self.decode(self.encode(x))


class _Judge(nn.Module):
    """Turns an error e into two classes' logits, so that an anomaly's score is e / (e + limit)."""

    limit: Tensor

    def __init__(self, autoencoder: Autoencoder) -> None:
        super().__init__()
        self.autoencoder = autoencoder
        self.register_buffer("limit", torch.ones(()))

    def error(self, x: Tensor) -> Tensor:
        """(rows, inputs) -> (rows,)."""
        return ((self.autoencoder(x) - x) ** 2).mean(dim=1) + TINY

    def forward(self, x: Tensor) -> Tensor:
        """(rows, inputs) -> (rows, 2)."""
        error = self.error(x)
        return torch.stack([error, self.limit.expand_as(error)], dim=1).log()


@dataclass(eq=False, repr=False)
class AutoencoderClassifier(TorchClassifier):
    """Learns from harmless rows alone. Put it in a `Detector` with `scaling="log"`.

    Its classes are "Anomaly" and that of the rows. An anomaly's score rises with the error, and is
    one half at the error that 1% of the training rows pass. It is no probability of an attack.
    """

    bottleneck: int = 8
    hidden: int = 64
    epochs: int = 20
    batch_size: int = 128
    learning_rate: float = 0.003
    device: str = "auto"
    random_state: Any = None

    harmless_only = True

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        return _Judge(Autoencoder(n_features, self.bottleneck, self.hidden))

    def fit(
        self, X: Any, y: Any, monitor: tuple | None = None, *, validation: tuple | None = None
    ) -> Self:
        """Train on X (rows, features). All of y (rows,) must be the one harmless class."""
        check_counts(epochs=self.epochs, batch_size=self.batch_size, bottleneck=self.bottleneck)
        check_positive(learning_rate=self.learning_rate)
        X, y = validate_data(self, X, y, dtype=np.float32)
        if len(np.unique(y)) > 1 or monitor is not None:
            raise IdslabError("An autoencoder learns from one harmless class. Give it no others.")
        if validation is not None:
            raise IdslabError(
                "An autoencoder trains for all its epochs, so leave out validation=. Give those "
                "rows to the detector's choose_threshold instead."
            )
        self.classes_ = np.array([ANOMALY, str(y[0])], dtype=object)
        with seeded(check_random_state(self.random_state).randint(2**31)):
            self.network_ = self._build(X.shape[1], 2).eval()
            rows = to_tensor(X, pick_device(self.device, self.network_))
            self.network_.to(rows.device)
            network, loss = self.network_.autoencoder, nn.functional.mse_loss
            optimiser = adamw(network, self.learning_rate)
            losses = train(network, loss, rows, rows, self.epochs, self.batch_size, optimiser)
            self.history_ = {"loss": losses}
        errors = in_batches(self.network_.cpu().error, rows.cpu(), 4 * self.batch_size)
        self.network_.limit.fill_(float(np.quantile(errors, 0.99)))
        return self
