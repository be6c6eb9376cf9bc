"""Make a trained lightweight MLP smaller: prune it, or distil it into another."""

from copy import deepcopy

import numpy as np
import torch
from torch.nn import functional as F

from idslab.errors import IdslabError
from idslab.models.balance import top_up
from idslab.models.mlp import LightweightMLP, LightweightMLPClassifier
from idslab.models.training import in_batches, seeded, to_tensor
from idslab.models.validation import encode


def prune(
    model: LightweightMLPClassifier, share: float, X: np.ndarray, y: np.ndarray, epochs: int = 2
) -> LightweightMLPClassifier:
    """Return a copy with the smallest `share` of the weights at zero, retrained on X and y.

    Written out in lesson 7, as `cut_smallest`. That leaves out the retraining.
    """
    if not 0 <= share < 1:
        raise IdslabError(f"share must be at least 0 and below 1, not {share!r}.")
    pruned = deepcopy(model)
    weights = [layer.weight for layer in pruned.network_.cpu().linear]
    threshold = torch.cat([W.data.abs().flatten() for W in weights]).quantile(share)
    hooks = []
    for W in weights:
        alive = W.data.abs() >= threshold
        W.data *= alive
        hooks.append(W.register_hook(alive.mul))  # with no gradient, a zero stays a zero
    X, y = top_up(model._checked(X), y, model.balance, np.random.RandomState(_seed(model)))
    rows = to_tensor(X), torch.tensor(encode(y, model.classes_))
    with seeded(_seed(model)):
        pruned._train(pruned._loss(y, torch.device("cpu")), *rows, epochs)
    for hook in hooks:
        hook.remove()
    return pruned


def distil(
    teacher: LightweightMLPClassifier,
    hidden: tuple[int, ...],
    X: np.ndarray,
    epochs: int = 15,
    temperature: float = 2.0,
) -> LightweightMLPClassifier:
    """Train a smaller network on the teacher's softened probabilities for X. It needs no labels.

    Written out in lesson 7, as `distil_by_hand`.
    """
    student = deepcopy(teacher).set_params(hidden=hidden, epochs=epochs, embedding_relu=True)
    inputs = to_tensor(teacher._checked(X))
    logits = in_batches(student.network_.cpu(), inputs, 4 * teacher.batch_size)
    targets = F.softmax(logits / temperature, dim=1)
    with seeded(_seed(teacher)):
        student.network_ = LightweightMLP(X.shape[1], len(teacher.classes_), hidden)
        student._train(F.cross_entropy, inputs, targets, epochs)
    # The student learnt logits divided by the temperature. Undo that.
    for parameter in student.network_.classify.parameters():
        parameter.data *= temperature
    return student


def _seed(model: LightweightMLPClassifier) -> int:
    return model.random_state if isinstance(model.random_state, int) else 0
