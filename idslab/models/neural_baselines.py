"""The neural baselines that the papers name without describing. These designs are ours."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.models.torch_classifier import TorchClassifier


@dataclass(eq=False, repr=False)
class SmallNetworkClassifier(TorchClassifier):
    """The settings that these baselines share. `width` is the size of the main layer."""

    width: int = 32
    epochs: int = 20
    batch_size: int = 128
    learning_rate: float = 0.003
    class_weight: Any = None
    device: str = "auto"
    random_state: Any = None
    balance: str | None = None


class CNNClassifier(SmallNetworkClassifier):
    """Two 1-D convolutions along the row of features, then two dense layers."""

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        length = (n_features + 3) // 4  # after two strides of 2
        return nn.Sequential(
            nn.Unflatten(1, (1, -1)),
            nn.Conv1d(1, self.width, kernel_size=3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv1d(self.width, self.width, kernel_size=3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(self.width * length, 64),
            nn.ReLU(),
            nn.Linear(64, n_classes),
        )


class RowLSTM(nn.Module):
    """Read a row as a short sequence of groups of features: (rows, features) -> logits."""

    STEPS = 7

    def __init__(self, n_features: int, width: int, n_classes: int) -> None:
        super().__init__()
        self.group = -(-n_features // self.STEPS)  # rounded up
        self.lstm = nn.LSTM(self.group, width, batch_first=True)
        self.classify = nn.Linear(width, n_classes)

    def forward(self, x: Tensor) -> Tensor:
        # The padding goes first, so that the last step always sees real features.
        steps = F.pad(x, (self.STEPS * self.group - x.shape[1], 0)).view(-1, self.STEPS, self.group)
        return self.classify(self.lstm(steps)[0][:, -1])


class LSTMClassifier(SmallNetworkClassifier):
    """An LSTM over the features of one flow. It sees no order between flows."""

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        return RowLSTM(n_features, self.width, n_classes)


@torch.no_grad()
def pretrain_rbm(layer: nn.Linear, X: Tensor, epochs: int, batch_size: int) -> list[float]:
    """Train a layer as a restricted Boltzmann machine on X (rows, inputs), valued 0 to 1.

    One step of contrastive divergence (CD-1) makes the data more likely, and the machine's own
    reconstruction of it less. Returns each epoch's mean squared reconstruction error.
    """
    rate, errors = 0.1, []
    visible_bias = X.mean(dim=0).logit(eps=0.01)
    for _ in range(epochs):
        error = X.new_zeros(())
        for visible in X[torch.randperm(len(X))].split(batch_size):
            hidden = layer(visible).sigmoid()
            sample = (torch.rand(hidden.shape).to(X.device) < hidden).float()
            visible_again = (sample @ layer.weight + visible_bias).sigmoid()
            hidden_again = layer(visible_again).sigmoid()
            step = rate / len(visible)
            layer.weight.data += step * (hidden.T @ visible - hidden_again.T @ visible_again)
            layer.bias.data += step * (hidden - hidden_again).sum(dim=0)
            visible_bias += step * (visible - visible_again).sum(dim=0)
            error += (visible - visible_again).square().sum()
        errors.append(error.item() / X.numel())
    return errors


@dataclass(eq=False, repr=False)
class DBNClassifier(TorchClassifier):
    """A deep belief network: sigmoid layers pre-trained one by one as RBMs, then fine-tuned.

    The default widths are those of Belarbi et al. (2022). Features should lie between 0 and 1.
    After `fit`, `pretraining_errors_` holds each layer's reconstruction error by epoch.
    """

    hidden: Sequence[int] = (128, 256, 128, 128, 64)
    pretrain_epochs: int = 5
    epochs: int = 20
    batch_size: int = 128
    learning_rate: float = 0.003
    class_weight: Any = None
    device: str = "auto"
    random_state: Any = None
    balance: str | None = None

    def _build(self, n_features: int, n_classes: int) -> nn.Module:
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([n_features, *self.hidden]):
            layers += [nn.Linear(inputs, outputs), nn.Sigmoid()]
        return nn.Sequential(*layers, nn.Linear(self.hidden[-1], n_classes))

    def _pretrain(self, X: Tensor) -> None:
        self.pretraining_errors_ = []
        X = X.clamp(0, 1)
        for layer in self.network_[:-1:2]:
            errors = pretrain_rbm(layer, X, self.pretrain_epochs, self.batch_size)
            self.pretraining_errors_.append(errors)
            X = layer(X).sigmoid().detach()  # what the next machine learns from
