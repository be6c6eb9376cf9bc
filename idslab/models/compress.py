"""Make a trained lightweight MLP smaller: prune it, or distil it into another."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from idslab.errors import IdslabError
from idslab.models.mlp import LightweightMLP, LightweightMLPClassifier
from idslab.models.training import MakeOptimiser, Rows, to_tensor, train
from idslab.models.validation import encode


def prune(
    model: LightweightMLPClassifier, share: float, X: np.ndarray, y: np.ndarray, epochs: int = 2
) -> LightweightMLPClassifier:
    """Return a copy with the smallest `share` of the weights at zero, retrained on X and y."""
    if not 0 <= share < 1:
        raise IdslabError(f"share must be at least 0 and below 1, not {share!r}.")
    pruned = deepcopy(model)
    layers = pruned.network_.cpu().linear
    threshold = torch.cat([layer.weight.data.abs().flatten() for layer in layers]).quantile(share)
    for layer in layers:
        layer.weight.data[layer.weight.data.abs() < threshold] = 0
    alive = nn.utils.parameters_to_vector(pruned.network_.parameters()) != 0

    def optimiser(vectors: list[Tensor]) -> torch.optim.Optimizer:
        def keep_zeros(*_: object) -> None:
            vectors[0].mul_(alive)

        adam = pruned._optimiser(vectors)
        adam.register_step_post_hook(keep_zeros)
        return adam

    targets = np.eye(len(model.classes_))[encode(y, model.classes_)]
    _retrain(pruned, (to_tensor(X), to_tensor(targets)), optimiser, epochs)
    return pruned


def distil(
    teacher: LightweightMLPClassifier,
    hidden: tuple[int, ...],
    X: np.ndarray,
    epochs: int = 15,
    temperature: float = 2.0,
) -> LightweightMLPClassifier:
    """Train a smaller network on the teacher's softened probabilities for X. It needs no labels."""
    student = deepcopy(teacher).set_params(hidden=hidden, epochs=epochs, embedding_relu=True)
    with torch.no_grad():
        targets = F.softmax(student.network_.cpu()(to_tensor(X)) / temperature, dim=1)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(_seed(teacher))
        student.network_ = LightweightMLP(X.shape[1], len(teacher.classes_), hidden)
    _retrain(student, (to_tensor(X), targets), student._optimiser, epochs)
    # The student learnt logits divided by the temperature. Undo that.
    for parameter in student.network_.classify.parameters():
        parameter.data *= temperature
    student.n_parameters_ = sum(parameter.numel() for parameter in student.network_.parameters())
    return student


def _seed(model: LightweightMLPClassifier) -> int:
    return model.random_state if isinstance(model.random_state, int) else 0


def _retrain(
    model: LightweightMLPClassifier, rows: Rows, optimiser: MakeOptimiser, epochs: int
) -> None:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(_seed(model))
        model.history_ = train(model.network_, rows, optimiser, epochs, model.batch_size)
    model.network_.eval()
