"""Lab 2's rows, its budget, and the baselines that answers are set beside."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import nn

from idslab.data.flows import Flows
from idslab.data.twins import fingerprints
from idslab.evaluation.scores import summary
from idslab.models.training import adamw, seeded, to_tensor

PARAMETERS, STEPS, BATCH = 2_000, 200, 64
TRAINING_ROWS = {
    "Benign": 4_000,
    "DoS/DDoS": 600,
    "PortScan": 40,
    "Brute Force": 40,
    "Web Attack": 40,
    "Botnet ARES": 40,
}
CLASSES = list(TRAINING_ROWS)
RARE = [2, 3, 4, 5]  # positions in CLASSES
VALIDATION_ROWS, HIDDEN_ROWS = 100, 300  # of each class

Scale = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Rows:
    """Some flows, sorted by class."""

    X: np.ndarray  # (rows, columns)
    y: np.ndarray  # (rows,), each a position in CLASSES

    def halves(self) -> tuple["Rows", "Rows"]:
        return Rows(self.X[::2], self.y[::2]), Rows(self.X[1::2], self.y[1::2])

    def scaled(self, scale: Scale, train: "Rows") -> "Rows":
        return Rows(scale(train.X, self.X), self.y)

    def oversampled(self) -> np.ndarray:
        """Return positions of rows, repeated until each class is about as large as the largest."""
        counts = np.bincount(self.y)
        return np.arange(len(self.y)).repeat((counts.max() // counts)[self.y])

    def macro_f1(self, predicted: np.ndarray) -> float:
        return summary(self.y, predicted)["macro_f1"]


def deal(flows: Flows, rng: np.random.Generator) -> dict[str, Rows]:
    """Draw training, validation and hidden rows, of which no two are twins."""
    X = flows.features.to_numpy(float)
    is_first = ~pd.Series(fingerprints(X)).duplicated().to_numpy()
    y = pd.Index(CLASSES).get_indexer(flows.labels)
    hidden, validation, training = [], [], []  # positions in X
    for number, wanted in enumerate(TRAINING_ROWS.values()):
        members = rng.permutation(np.flatnonzero(is_first & (y == number)))
        hidden += list(members[:HIDDEN_ROWS])
        others = members[HIDDEN_ROWS:]
        validation += list(others[:VALIDATION_ROWS])
        training += list(others[VALIDATION_ROWS:][:wanted])
    parts = {"hidden": hidden, "validation": validation, "training": training}
    return {name: Rows(X[part], y[part]) for name, part in parts.items()}


def min_max(train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Scale as lesson 2 does."""
    width = np.ptp(train, axis=0)
    return (rows - train.min(axis=0)) / np.where(width > 0, width, 1)


def log_standard(train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Take signed logarithms, and standardise them."""
    train, rows = (np.sign(x) * np.log1p(np.abs(x)) for x in (train, rows))
    spread = train.std(axis=0)
    return (rows - train.mean(axis=0)) / np.where(spread > 1e-6, spread, 1)


def small_mlp(n_inputs: int) -> nn.Module:
    """Return the widest single hidden layer that the budget allows."""
    width = (PARAMETERS - len(CLASSES)) // (n_inputs + 1 + len(CLASSES))
    with seeded(0):
        return nn.Sequential(nn.Linear(n_inputs, width), nn.ReLU(), nn.Linear(width, len(CLASSES)))


def fit(
    network: nn.Module, train: Rows, learning_rate: float = 0.01, oversample: bool = False
) -> nn.Module:
    """Train on scaled rows, within the budget, and always on the same batches."""
    X, y = to_tensor(train.X), torch.tensor(train.y)
    pool = torch.tensor(train.oversampled()) if oversample else torch.arange(len(y))
    optimiser = adamw(network.train(), learning_rate)
    with seeded(0):
        for batch in pool[torch.randint(len(pool), (STEPS, BATCH))]:
            loss = nn.functional.cross_entropy(network(X[batch]), y[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return network.eval()


def classify(network: nn.Module, rows: Rows) -> np.ndarray:
    """Return the likeliest class of each scaled row, shape (rows,)."""
    return network(to_tensor(rows.X)).argmax(dim=1).numpy()


def with_scaling(scale: Scale, train: Rows, test: Rows, learning_rate: float = 0.01) -> np.ndarray:
    """Scale the rows, train `small_mlp`, and return its predictions for the test rows."""
    network = fit(small_mlp(train.X.shape[1]), train.scaled(scale, train), learning_rate)
    return classify(network, test.scaled(scale, train))


def baselines(train: Rows, test: Rows) -> dict[str, np.ndarray]:
    """Return the predictions of lesson 2's recipe, and of a linear layer with better inputs."""
    with seeded(0):
        linear = nn.Linear(train.X.shape[1], len(CLASSES))
    fit(linear, train.scaled(log_standard, train), learning_rate=0.003, oversample=True)
    return {
        "lazy": with_scaling(min_max, train, test, learning_rate=0.003),
        "good": classify(linear, test.scaled(log_standard, train)),
    }
