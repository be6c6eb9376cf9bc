"""The one training loop that every torch model here uses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.errors import IdslabError

# Inputs (rows, features), and target probabilities (rows, classes): one-hot for a plain label.
Rows = tuple[Tensor, Tensor]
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
    # Shuffling once and slicing is far cheaper than a DataLoader, which gathers row by row.
    order = torch.randperm(len(rows[1])).to(rows[1].device)
    X, targets = rows[0][order], rows[1][order]
    weights = _row_weights(targets, class_weight)
    backpropagate = getattr(network, "backpropagate", partial(_autograd, network))
    seen = []
    for x, target, weight in zip(
        *(t.split(batch_size) for t in (X, targets, weights)), strict=True
    ):
        logits, gradients = backpropagate(x, target, weight / weight.sum())
        vector.grad = torch.cat([gradient.reshape(-1) for gradient in gradients])
        optimiser.step()
        seen.append(logits)
    return _score(torch.cat(seen), targets, class_weight)


def _autograd(
    network: nn.Module, x: Tensor, targets: Tensor, shares: Tensor
) -> tuple[Tensor, Sequence[Tensor]]:
    """Return logits and gradients, for a network that doesn't work them out itself."""
    logits = network(x)
    loss = F.cross_entropy(logits, targets, reduction="none") @ shares[:, 0]
    return logits.detach(), torch.autograd.grad(loss, list(network.parameters()))


def _row_weights(targets: Tensor, class_weight: Tensor | None) -> Tensor:
    """Give each row the weight of its class, shape (rows, 1). None is ever quite zero."""
    weighted = targets if class_weight is None else targets * class_weight
    return weighted.sum(dim=1, keepdim=True).clamp(min=1e-12)


def _score(logits: Tensor, targets: Tensor, class_weight: Tensor | None) -> tuple[float, float]:
    weights = _row_weights(targets, class_weight)[:, 0]
    loss = F.cross_entropy(logits, targets, reduction="none") @ weights / weights.sum()
    return loss.item(), (logits.argmax(dim=1) == targets.argmax(dim=1)).float().mean().item()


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
