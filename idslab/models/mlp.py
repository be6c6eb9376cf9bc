"""The lightweight MLP: two hidden layers that make an embedding, and a linear classifier on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from torch import Tensor, nn

from idslab.errors import IdslabError
from idslab.models.torch_classifier import TorchClassifier
from idslab.models.validation import check_counts


class LightweightMLP(nn.Module):
    """(rows, features) -> logits (rows, classes).

    Written out in lesson 2, as `MLP`.
    """

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        hidden: Sequence[int] = (128, 64),
        embedding_relu: bool = True,
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([n_features, *hidden]):
            layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        self.embed = nn.Sequential(*(layers if embedding_relu else layers[:-1]))
        self.classify = nn.Linear(hidden[-1], n_classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(self.embed(x))

    @property
    def linear(self) -> list[nn.Linear]:
        """The linear layers, first to last."""
        return [layer for layer in self.modules() if isinstance(layer, nn.Linear)]


@dataclass(eq=False, repr=False)
class LightweightMLPClassifier(TorchClassifier):
    """The lightweight MLP with its paper's settings. See `TorchClassifier` for the shared ones.

    Args:
        hidden: The width of each hidden layer. The last is the embedding.
        embedding_relu: The paper's text puts a ReLU on the embedding; its equation has none.
        anneal: Lower the learning rate steadily towards 0. The paper keeps it constant.
    """

    hidden: Sequence[int] = (128, 64)
    epochs: int = 100
    batch_size: int = 128
    learning_rate: float = 0.003
    weight_decay: float = 1e-4
    embedding_relu: bool = True
    class_weight: Any = None
    validation_fraction: float = 0.0
    patience: int = 10
    device: str = "auto"
    random_state: Any = None
    anneal: bool = False
    balance: str | None = None

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        if np.ndim(self.hidden) != 1 or len(self.hidden) == 0:
            raise IdslabError(f"hidden must list widths, such as (128, 64), not {self.hidden!r}.")
        for width in self.hidden:
            check_counts(hidden=width)
        return LightweightMLP(n_features, n_classes, self.hidden, self.embedding_relu)

    def embed(self, X: Any) -> np.ndarray:
        """Return the numbers that the classifier sees, shape (rows, hidden[-1])."""
        return self._apply(lambda batch: self.network_.embed(batch), X)
