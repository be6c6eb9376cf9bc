"""How every torch model is trained: the loop of lesson 02."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock

import numpy as np
import torch
from torch import Tensor, nn

from idslab.errors import IdslabError
from idslab.models.optimiser import AdamW
from idslab.progress import progress

# What the network gives for a batch, and that batch's targets -> one number to make small.
Loss = Callable[[Tensor, Tensor], Tensor]
Optimiser = AdamW | torch.optim.Optimizer
_generator = RLock()  # torch has one source of random numbers, so threads must take turns with it


def train(
    network: nn.Module,
    loss: Loss,
    X: Tensor,
    targets: Tensor,
    epochs: int,
    batch_size: int = 128,
    optimiser: Optimiser | None = None,
    after_epoch: Callable[[float], bool | None] | None = None,
    anneal: bool = False,
) -> list[float]:
    """Minimise `loss(network(x), target)` by mini-batches, and return each epoch's mean loss.

    Written out in lesson 2, as `first_epoch`. That is one epoch.

    `X` and `targets` have a row for each flow. `after_epoch` is given that mean, and stops the
    training by returning True. The default optimiser is `adamw(network)`. With `anneal`, its
    learning rate falls by the same amount after each epoch, to reach 0 when the last has ended.
    """
    optimiser, losses = optimiser or adamw(network), []
    has_batch_norm = any(isinstance(layer, nn.BatchNorm1d) for layer in network.modules())
    with _without_denormals():
        for epoch in progress(range(epochs), "Training"):
            network.train()
            total = 0.0
            for x, target in _batches(X, targets, batch_size, has_batch_norm):
                value = loss(network(x), target)
                optimiser.zero_grad()
                value.backward()
                optimiser.step()
                total += value.item() * len(x)
            if anneal:
                for group in optimiser.param_groups:
                    group["lr"] *= 1 - 1 / (epochs - epoch)
            network.eval()
            losses.append(total / len(X))
            if not np.isfinite(total):
                raise IdslabError("Training diverged. Scale the features, or lower learning_rate.")
            if after_epoch and after_epoch(losses[-1]):
                break
    return losses


def _batches(
    X: Tensor, targets: Tensor, size: int, has_batch_norm: bool
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield every row once, in a random order.

    Fetching a whole batch in one call is far cheaper than a DataLoader's row by row.
    """
    batches = list(torch.randperm(len(X)).to(X.device).split(size))
    if has_batch_norm and len(X) % size == 1:  # it refuses a last batch of one row
        batches[-2:] = [torch.cat(batches[-2:])]
    for rows in batches:
        yield X.index_select(0, rows), targets.index_select(0, rows)


def adamw(network: nn.Module, learning_rate: float = 0.003, weight_decay: float = 1e-4) -> AdamW:
    """Return AdamW for a network's parameters."""
    return AdamW(network.parameters(), learning_rate, weight_decay)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Give torch this seed for a while, and leave the caller's random numbers alone."""
    with _generator, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


def to_tensor(X: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """Copy an array, which may be read-only or reversed, into a float32 tensor."""
    return torch.from_numpy(np.array(X, dtype=np.float32, order="C")).to(device)


def pick_device(device: str, network: nn.Module) -> torch.device:
    """Say where to train. "auto" takes a CUDA GPU only for a network of over a million weights.

    A smaller one gives a GPU too little to do in each step, and trains faster on the CPU.
    """
    if device == "auto":
        is_large = sum(parameter.numel() for parameter in network.parameters()) > 1_000_000
        device = "cuda" if is_large and torch.cuda.is_available() else "cpu"
    if device.startswith("cuda") and not torch.cuda.is_available():
        raise IdslabError("torch sees no CUDA GPU here. Use device='auto' or 'cpu'.")
    return torch.device(device)


@torch.no_grad()
def in_batches(function: Callable[[Tensor], Tensor], X: Tensor, batch_size: int) -> Tensor:
    """Apply a network, or a part of one, to many rows without holding all its activations."""
    return torch.cat([function(batch) for batch in X.split(batch_size)])


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Round numbers below 1e-38 to zero. Adam makes many, and a CPU is very slow with them."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
