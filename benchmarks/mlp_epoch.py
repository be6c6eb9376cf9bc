"""An epoch of the lightweight MLP on NSL-KDD, beside a DataLoader loop and scikit-learn."""

import warnings

import numpy as np
import torch
from common import side_by_side
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, TensorDataset

import idslab
from idslab.data.prepare import prepare
from idslab.models.mlp import LightweightMLP

EPOCHS = 3


def usual_loop(X: np.ndarray, y: np.ndarray) -> None:
    network = LightweightMLP(X.shape[1], 5)
    optimiser = torch.optim.AdamW(network.parameters(), lr=0.003, weight_decay=1e-4)
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.tensor(y)), 128, shuffle=True)
    for _ in range(EPOCHS):
        for inputs, targets in loader:
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs), targets).backward()
            optimiser.step()


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    flows = idslab.load("nsl-kdd", "lightweight-mlp")
    data = prepare(flows.features, flows.labels, text="drop")
    X, y = data.X_train, np.unique(data.y_train, return_inverse=True)[1]
    ours = idslab.LightweightMLPClassifier(epochs=EPOCHS, device="cpu")
    theirs = MLPClassifier((128, 64), batch_size=128, learning_rate_init=0.003, max_iter=EPOCHS)
    sides = {
        "idslab": lambda: ours.fit(X, y),
        "DataLoader loop": lambda: usual_loop(X, y),
        "scikit-learn": lambda: theirs.fit(X, y),
    }
    for threads in (1, 2):
        torch.set_num_threads(threads)
        with threadpool_limits(threads):
            seconds = side_by_side(sides, rounds=3)
        for name, total in seconds.items():
            ratio = total / seconds["idslab"]
            print(
                f"{threads} thread(s), {name}: {total / EPOCHS:.3f} s an epoch, ratio {ratio:.2f}"
            )


if __name__ == "__main__":
    main()
