"""Lab 3's images, and the training that the student's ablation calls."""

import zlib
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from idslab.course.labs.first_detector.data import log_standard
from idslab.data.flows import Flows
from idslab.data.twins import fingerprints
from idslab.evaluation.scores import summary
from idslab.models.training import adamw, seeded, to_tensor, train

SIDE, N_CLASSES, N_SPLITS = 9, 6, 10
EPOCHS, BATCH = 8, 48
TRAINING_ROWS, TEST_ROWS = 400, 600  # in each split


class EqualWeights(nn.Module):
    """Takes the place of the attention, and gives every branch the same weight."""

    def forward(self, views: Tensor) -> Tensor:
        """(rows, branches, channels, height, width) -> (rows, branches, channels)."""
        return torch.full(views.shape[:3], 1 / views.shape[1])


@dataclass
class Split:
    """Training and test flows, as images of shape (rows, 1, 9, 9), with classes (rows,)."""

    X_train: Tensor
    y_train: Tensor
    X_test: Tensor
    y_test: Tensor


def separate_splits(flows: Flows, rng: np.random.Generator) -> tuple[list[Split], list[str]]:
    """Return splits that share no flow and no twin, and the names of their classes."""
    names = list(flows.labels.value_counts().index[:N_CLASSES])
    X, y = flows.features.to_numpy(float), pd.Index(names).get_indexer(flows.labels)
    is_first = ~pd.Series(fingerprints(X)).duplicated().to_numpy()
    usable = rng.permutation(np.flatnonzero(is_first & (y >= 0)))
    splits = []
    for rows in np.split(usable[: N_SPLITS * (TRAINING_ROWS + TEST_ROWS)], N_SPLITS):
        images, classes = _images(X[rows]), torch.tensor(y[rows])
        training, test = slice(TRAINING_ROWS), slice(TRAINING_ROWS, None)
        splits.append(Split(images[training], classes[training], images[test], classes[test]))
    return splits, names


def _images(X: np.ndarray) -> Tensor:
    """Scale one split's flows by its training rows, which come first, and fill square grids."""
    scaled = to_tensor(log_standard(X[:TRAINING_ROWS], X))
    return nn.functional.pad(scaled, (0, SIDE**2 - X.shape[1])).view(-1, 1, SIDE, SIDE)


def train_and_score(network: nn.Module, split: Split, seed: int) -> float:
    """Train a fresh copy of a neural network, and return its macro F1 on the test rows."""
    network = deepcopy(network)
    for name, layer in network.named_modules():
        if hasattr(layer, "reset_parameters"):
            # A layer that two neural networks have in common starts the same in both.
            with seeded(zlib.crc32(f"{seed} {name}".encode())):
                layer.reset_parameters()
    loss, optimiser = nn.functional.cross_entropy, adamw(network, 0.01)
    with seeded(seed):
        train(network, loss, split.X_train, split.y_train, EPOCHS, BATCH, optimiser, anneal=True)
    with torch.no_grad():
        predicted = network(split.X_test).argmax(dim=1)
    return summary(split.y_test.numpy(), predicted.numpy())["macro_f1"]
