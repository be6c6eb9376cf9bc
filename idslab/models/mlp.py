"""The lightweight MLP: two hidden layers that make an embedding, and a linear classifier on it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.errors import IdslabError
from idslab.models.torch_classifier import TorchClassifier
from idslab.models.validation import check_counts


class LightweightMLP(nn.Module):
    """(rows, features) -> logits (rows, classes)."""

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
        self.linear = [layer for layer in self.modules() if isinstance(layer, nn.Linear)]
        self.has_relu = [True] * (len(hidden) - 1) + [embedding_relu, False]

    def forward(self, x: Tensor) -> Tensor:
        return self.classify(self.embed(x))

    @torch.no_grad()
    def backpropagate(
        self, x: Tensor, targets: Tensor, shares: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Return the logits, and the gradient of the cross-entropy for each parameter.

        `targets` (rows, classes) holds probabilities, and `shares` (rows, 1) each row's share of
        the loss. Autograd gives the same, but at this size its bookkeeping doubles the time.
        """
        seen = [x]  # what goes into each layer, and then the logits
        for layer, has_relu in zip(self.linear, self.has_relu, strict=True):
            out = F.linear(seen[-1], layer.weight, layer.bias)
            seen.append(out.relu_() if has_relu else out)
        error = (seen[-1].softmax(dim=1) - targets) * shares
        gradients: list[Tensor] = []
        for at in reversed(range(len(self.linear))):
            gradients = [error.T @ seen[at], error.sum(dim=0), *gradients]
            if at > 0:
                error = error @ self.linear[at].weight
                if self.has_relu[at - 1]:
                    error *= seen[at].sign()  # a ReLU that was off passes nothing back
        return seen[-1], gradients


class LightweightMLPClassifier(TorchClassifier):
    """The lightweight MLP with its paper's settings. See `TorchClassifier` for the shared ones.

    Args:
        hidden: The width of each hidden layer. The last is the embedding.
        embedding_relu: The paper's text puts a ReLU on the embedding; its equation has none.
    """

    def __init__(
        self,
        hidden: Sequence[int] = (128, 64),
        epochs: int = 100,
        batch_size: int = 128,
        learning_rate: float = 0.003,
        weight_decay: float = 1e-4,
        embedding_relu: bool = True,
        class_weight: Any = None,
        validation_fraction: float = 0.0,
        patience: int = 10,
        device: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.embedding_relu = embedding_relu
        self.class_weight = class_weight
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.device = device
        self.random_state = random_state

    def _build(self, X: Tensor, n_classes: int) -> nn.Module:
        if np.ndim(self.hidden) != 1 or len(self.hidden) == 0:
            raise IdslabError(f"hidden must list widths, such as (128, 64), not {self.hidden!r}.")
        for width in self.hidden:
            check_counts(hidden=width)
        return LightweightMLP(X.shape[1], n_classes, self.hidden, self.embedding_relu)

    def embed(self, X: Any) -> np.ndarray:
        """Return the numbers that the classifier sees, shape (rows, hidden[-1])."""
        return self._apply(lambda batch: self.network_.embed(batch), X)
