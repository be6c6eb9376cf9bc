"""What a model costs: arithmetic, bytes and time."""

import pickle
import time
from collections.abc import Callable
from copy import deepcopy
from typing import Any


def network_cost(network: Any, n_features: int) -> dict[str, float]:
    """Count a network's parameters, its kB in float32, and its work for one flow.

    A MAC is one multiplication and one addition, so two FLOPs. As in the papers, only the
    matrix products and convolutions are counted.
    """
    import torch  # here, so that timing a forest doesn't load it
    from torch import nn
    from torch.nn.attention import SDPBackend, sdpa_kernel

    from idslab.evaluation.flop_counter import FlopCounter

    network, counter, recurrent = deepcopy(network).cpu().eval(), FlopCounter(), []

    def note(layer: nn.RNNBase, inputs: tuple, _: object) -> None:
        steps = inputs[0].numel() // layer.input_size
        weights = sum(W.numel() for name, W in layer.named_parameters() if "weight" in name)
        recurrent.append(2 * steps * weights - (counter.flops - before.pop()))

    # The counter can't see into every recurrent layer, so we count those ourselves.
    before: list[int] = []
    for layer in network.modules():
        if isinstance(layer, nn.RNNBase):
            layer.register_forward_pre_hook(lambda *_: before.append(counter.flops))
            layer.register_forward_hook(note)
    with counter, sdpa_kernel(SDPBackend.MATH):  # a fused attention would hide its two products
        network(torch.zeros(1, n_features))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    flops = counter.flops + sum(recurrent)
    return {
        "parameters": parameters,
        "MACs": flops // 2,
        "FLOPs": flops,
        "kB": 4 * parameters / 1e3,
    }


def stored_kilobytes(model: Any) -> float:
    """Return the size of any fitted model when pickled."""
    return len(pickle.dumps(model)) / 1e3


def seconds(
    work: Callable[[], object], repeats: int = 1, clock: Callable[[], float] = time.perf_counter
) -> float:
    """Time some work. With repeats, return the fastest: the others were held up."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)
