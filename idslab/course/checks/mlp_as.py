"""Checks for lesson 03."""

import numpy as np
import torch
from sklearn.metrics import confusion_matrix, f1_score

from idslab.course.exercises import Answer, close, expect
from idslab.models.mlp_as import SKAttention


def output_side(answer: Answer, rng: np.random.Generator) -> None:
    side, kernel = int(rng.integers(9, 40)), int(rng.choice([1, 3, 5, 7]))
    for padding, stride, hint in [
        (0, 1, "Count the positions at which the kernel fits: the first one counts too."),
        (2, 1, "Padding is added on both sides."),
        (1, 2, "Divide the room to move by the stride. Round down, and only then add 1."),
        (0, 3, "Divide the room to move by the stride. Round down, and only then add 1."),
    ]:
        image, weights = torch.zeros(1, 1, side, side), torch.zeros(1, 1, kernel, kernel)
        result = torch.conv2d(image, weights, stride=stride, padding=padding)
        expect(close(answer(side, kernel, padding, stride), result.shape[-1]), hint)


@torch.no_grad()
def blend(answer: Answer, rng: np.random.Generator) -> None:
    # A block whose scores are ours: they are the bias of its last layer, with no weights.
    block = SKAttention(4, kernels=(1, 3, 5)).eval()
    scores = torch.tensor(rng.normal(size=(1, 3, 4)), dtype=torch.float32)
    block.score.weight.zero_()
    block.score.bias.copy_(scores.flatten())
    x = torch.tensor(rng.normal(size=(2, 4, 5, 5)), dtype=torch.float32)
    views, scores = block.split(x), scores.repeat(2, 1, 1)
    flat = answer(torch.ones_like(views), scores.clone())
    expect(np.shape(flat) == x.shape, "Sum over the branches: return (rows, channels, h, w).")
    hint = "Equal views should come out unchanged. Is your softmax over the wrong axis, or missing?"
    expect(close(flat, torch.ones_like(x), 1e-4), hint)
    hint = "Each branch's view must be multiplied by that branch's weight, channel by channel."
    expect(close(answer(views, scores), block(x), 1e-4), hint)


def macro_f1(answer: Answer, rng: np.random.Generator) -> None:
    truth = rng.choice(4, 400, p=[0.7, 0.15, 0.1, 0.05])
    predicted = np.where(rng.random(400) < 0.7, truth, rng.choice(4, 400))
    found = answer(confusion_matrix(truth, predicted))
    for average, name in {"weighted": "weighted F1", "micro": "accuracy"}.items():
        hint = f"That is the {name}. Macro F1 gives every class the same say."
        expect(not close(found, f1_score(truth, predicted, average=average)), hint)
    hint = "Work out one F1 for each class, from its diagonal entry, row and column. Then average."
    expect(close(found, f1_score(truth, predicted, average="macro")), hint)
    predicted[predicted == 3] = 0
    found = answer(confusion_matrix(truth, predicted))
    hint = "A class that is never predicted has no precision, but counts with an F1 of 0."
    expect(close(found, f1_score(truth, predicted, average="macro")), hint)
