"""The one training loop that every torch model here uses."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.errors import IdslabError

Rows = tuple[Tensor, Tensor]  # inputs (rows, features) and class codes (rows,)
MakeOptimiser = Callable[[list[Tensor]], torch.optim.Optimizer]


def to_tensor(X: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """Copy an array, which may be read-only or reversed, into a float32 tensor."""
    return torch.from_numpy(np.array(X, dtype=np.float32, order="C")).to(device)


def pick_device(device: str) -> torch.device:
    """Resolve "auto" to a CUDA GPU if there is one, else the CPU."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise IdslabError("torch sees no CUDA GPU here. Use device='auto' or 'cpu'.")
    return torch.device(device)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], X: Tensor, batch_size: int) -> Tensor:
    """Apply a network, or a part of one, to many rows without holding all its activations."""
    return torch.cat([function(batch) for batch in X.split(batch_size)])


def train(
    network: nn.Module,
    rows: Rows,
    make_optimiser: MakeOptimiser,
    epochs: int,
    batch_size: int,
    class_weight: Tensor | None = None,
    watch: dict[str, Rows] | None = None,
    patience: int = 10,
) -> dict[str, list[float]]:
    """Minimise cross-entropy by mini-batches, and return the loss and accuracy of each epoch.

    The rows in `watch` are scored after each epoch. Those named "validation" also stop training
    after `patience` epochs without a better loss, and the best weights are restored.
    """
    history: dict[str, list[float]] = {}
    best_loss, best_epoch, best_state = np.inf, 0, None
    with _as_one_vector(network) as vector, _without_denormals():
        optimiser = make_optimiser([vector])
        for epoch in range(epochs):
            scores = {"": _epoch(network, vector, rows, optimiser, batch_size, class_weight)}
            network.eval()
            for name, (X, y) in (watch or {}).items():
                scores[f"{name}_"] = _score(in_batches(network, X, 8 * batch_size), y, class_weight)
            for prefix, (loss, accuracy) in scores.items():
                history.setdefault(f"{prefix}loss", []).append(loss)
                history.setdefault(f"{prefix}accuracy", []).append(accuracy)
            if not np.isfinite(history["loss"][-1]):
                raise IdslabError("Training diverged. Scale the features, or lower learning_rate.")
            if "validation_" in scores:
                if (loss := scores["validation_"][0]) < best_loss:
                    best_loss, best_epoch, best_state = loss, epoch, deepcopy(network.state_dict())
                elif epoch - best_epoch >= patience:
                    break
    if best_state is not None:
        network.load_state_dict(best_state)
    return history


def _epoch(
    network: nn.Module,
    vector: Tensor,
    rows: Rows,
    optimiser: torch.optim.Optimizer,
    batch_size: int,
    class_weight: Tensor | None,
) -> tuple[float, float]:
    network.train()
    parameters = list(network.parameters())
    # Shuffling once and slicing is far cheaper than a DataLoader, which gathers row by row.
    order = torch.randperm(len(rows[1])).to(rows[1].device)
    X, y = rows[0][order], rows[1][order]
    seen = []
    for inputs, targets in zip(X.split(batch_size), y.split(batch_size), strict=True):
        logits = network(inputs)
        loss = F.cross_entropy(logits, targets, class_weight)
        gradients = torch.autograd.grad(loss, parameters)
        vector.grad = torch.cat([gradient.reshape(-1) for gradient in gradients])
        optimiser.step()
        seen.append(logits.detach())
    return _score(torch.cat(seen), y, class_weight)


def _score(logits: Tensor, y: Tensor, class_weight: Tensor | None) -> tuple[float, float]:
    loss = F.cross_entropy(logits, y, class_weight)
    return loss.item(), (logits.argmax(dim=1) == y).float().mean().item()


@contextmanager
def _as_one_vector(network: nn.Module) -> Iterator[Tensor]:
    """Make the parameters views of one vector for a while.

    In a small network the optimiser's time goes on each tensor it visits, not on arithmetic.
    """
    vector = nn.utils.parameters_to_vector(network.parameters()).detach()
    nn.utils.vector_to_parameters(vector, network.parameters())
    try:
        yield vector
    finally:
        for parameter in network.parameters():
            parameter.data = parameter.data.clone()


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Round numbers below 1e-38 to zero. Adam makes many, and a CPU is very slow with them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
