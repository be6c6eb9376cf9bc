"""Judge the design of an ablation from the trainings that it asks for, without doing them."""

from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import nn

from idslab.course.exercises import Answer, as_numbers, close, expect
from idslab.course.labs.attention.data import N_CLASSES, SIDE, EqualWeights
from idslab.course.labs.torch_modules import (
    as_module,
    count_parameters,
    expect_sound,
    output_of,
    same,
)

MAX_PARAMETERS = 10_000


@dataclass
class Request:
    """One call of `score`, and the made-up score that it got."""

    network: nn.Module
    split: int
    seed: int
    score: float

    @property
    def has_attention(self) -> bool:
        return not any(isinstance(layer, EqualWeights) for layer in self.network.modules())


def check_design(ablation: Answer, n_splits: int, rng: np.random.Generator) -> tuple[int, int]:
    """Run an ablation on made-up scores. Return its parameters with attention, and without."""
    requests: list[Request] = []

    def score(network: Any, split: Any, seed: Any) -> float:
        expect(
            len(requests) < 2 * n_splits,
            "You train more than twice for each split. One pair is enough, and to keep the best "
            "of several test scores would be a leak.",
        )
        expect(split in range(n_splits), f"`split` must be from 0 to {n_splits - 1}.")
        expect(isinstance(seed, Integral), "`seed` must be a whole number.")
        copy = as_module(deepcopy(network))  # the student may swap its attention afterwards
        requests.append(Request(copy, split, seed, rng.uniform(0.7, 0.9)))
        return requests[-1].score

    returned = as_numbers(ablation(score, n_splits))
    expect(requests, "You never call your argument `score`. All your numbers must come from it.")
    pairs = [_pair(requests, split) for split in range(n_splits)]
    expect(
        len({full.seed for full, _ in pairs}) == n_splits,
        "Several splits share a seed. Give each pair a new one, or the result may be true of only "
        "one set of starting values.",
    )
    for full, ablated in pairs:
        _expect_only_attention_differs(full.network, ablated.network)
    wanted = np.transpose([[full.score, ablated.score] for full, ablated in pairs])
    expect(not close(returned, wanted[::-1]), "Return the scores with attention first.")
    expect(close(returned, wanted), "Return two lists of scores, each in the order of the splits.")
    full, ablated = pairs[0]
    _expect_trainable(full.network)
    return count_parameters(full.network), count_parameters(ablated.network)


def _pair(requests: list[Request], split: int) -> tuple[Request, Request]:
    """Return a split's training with attention, and its training without."""
    full = [x for x in requests if x.split == split and x.has_attention]
    ablated = [x for x in requests if x.split == split and not x.has_attention]
    expect(
        len(full) == len(ablated) == 1,
        f"On split {split} you train {len(ablated)} neural networks with `EqualWeights()`, and "
        f"{len(full)} without it. Each split needs one of each kind. Keep the block in both.",
    )
    expect(
        full[0].seed == ablated[0].seed,
        f"The two trainings on split {split} have different seeds. A pair needs the same seed.",
    )
    return full[0], ablated[0]


def _expect_trainable(network: nn.Module) -> None:
    logits = expect_sound(network, torch.randn(4, 1, SIDE, SIDE), (4, N_CLASSES))
    expect(
        not same(logits.sum(dim=1), torch.ones(4)),
        "Your neural network returns probabilities. Return logits: our loss takes the softmax.",
    )


def _expect_only_attention_differs(full: nn.Module, ablated: nn.Module) -> None:
    for network in (full, ablated):
        output_of(network, torch.randn(2, 1, SIDE, SIDE), (2, N_CLASSES))
    used = count_parameters(full)
    expect(used <= MAX_PARAMETERS, f"You use {used:,} parameters. The limit is {MAX_PARAMETERS:,}.")

    in_full, in_ablated = _parameters(full), _parameters(ablated)
    places = [name for name, layer in ablated.named_modules() if isinstance(layer, EqualWeights)]
    other_parameters = {name for name, _ in in_full ^ in_ablated}
    other_layers = {name for name, _ in _layers(full) ^ _layers(ablated)}
    differing = sorted(other_parameters | other_layers)
    elsewhere = [name for name in differing if not name.startswith(tuple(places))]
    expect(
        not elsewhere,
        f"Your two neural networks differ in more than the attention: see {elsewhere[:3]}. "
        "Build both with one function, so that any difference in score has only one cause.",
    )
    expect(
        other_parameters, "The module in the place of `EqualWeights()` has no parameters to learn."
    )


def _layers(network: nn.Module) -> set[tuple[str, str]]:
    """Describe the innermost layers. Some, such as dropout, have no parameter to compare."""
    return {(name, repr(x)) for name, x in network.named_modules() if not list(x.children())}


def _parameters(network: nn.Module) -> set[tuple[str, torch.Size]]:
    return {(name, parameter.shape) for name, parameter in network.named_parameters()}
