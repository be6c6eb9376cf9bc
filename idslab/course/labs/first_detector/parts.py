"""Run each part of a student's detector in lab 2, and name the mistakes that it shows."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from idslab.course.exercises import Answer, WrongAnswer, as_numbers, close, expect
from idslab.course.labs.first_detector.data import (
    CLASSES,
    PARAMETERS,
    RARE,
    Rows,
    small_mlp,
)
from idslab.course.labs.first_detector.step_counter import StepCounter
from idslab.course.labs.lab import guarded
from idslab.course.labs.torch_modules import as_module, count_parameters, expect_sound, same
from idslab.models.training import to_tensor

LEAK = "A row's result changes with the other rows that come with it, which is a leak. "
LEAK += "Take every mean, minimum or rank from the training rows alone."


def _numbers(returned: Any, shape: tuple[int, ...], hint: str) -> np.ndarray:
    numbers = as_numbers(returned)
    if numbers is None or numbers.shape != shape:
        raise WrongAnswer(hint)
    return numbers.astype(float)


def scaled_by(answer: Answer, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Call a student's scaling, which must give finite numbers in the shape of `rows`."""
    hint = f"Return numbers in the shape of `rows`, {rows.shape}."
    scaled = _numbers(answer(train, rows), rows.shape, hint)
    expect(
        np.isfinite(scaled).all(),
        "Some results are NaN or infinite. A column may be constant in `train`, so don't divide by "
        "0. A value may be 0 or negative, so don't take its logarithm directly.",
    )
    return scaled


def spread_of(raw: np.ndarray, scaled: np.ndarray) -> float:
    """Return the share of its range that the middle half of a typical column covers."""
    has_many_values = pd.DataFrame(raw).nunique().to_numpy() > 100  # flags can't be spread out
    lowest, low, high, highest = np.percentile(scaled[:, has_many_values], [0, 25, 75, 100], axis=0)
    return float(np.median(np.nan_to_num((high - low) / (highest - lowest))))


def built_by(answer: Answer, n_inputs: int, n_classes: int, budget: int) -> nn.Module:
    """Build a student's neural network at one size, and try it before any training."""
    network = as_module(answer(n_inputs, n_classes, budget))
    x = 3 * torch.randn(50, n_inputs)
    logits = expect_sound(network, x, (len(x), n_classes))
    used = count_parameters(network)
    expect(
        budget / 2 <= used <= budget,
        f"For {n_inputs} inputs and {n_classes} classes it has {used:,} parameters. It needs from "
        f"{budget // 2:,} to {budget:,}. Compute the width from the budget, and count the biases.",
    )
    expect(
        not same(logits.sum(dim=1), torch.ones(len(x))),
        "The outputs sum to 1. Return logits: `cross_entropy` applies the softmax itself.",
    )
    expect(
        not same(logits + network(-x), 2 * network(0 * x)),  # true of every Wx + b
        "Your layers together act as one linear layer. Put an activation function between them.",
    )
    return network


def trained_by(answer: Answer, train: Rows, steps: int, batch_size: int) -> nn.Module:
    """Hand our neural network to a student's loop. Watch how it is trained, and return it."""
    network = small_mlp(train.X.shape[1])
    untrained, X, y = deepcopy(network), to_tensor(train.X), torch.tensor(train.y)
    counter = StepCounter(steps, batch_size, PARAMETERS)
    with counter.counting():
        returned = answer(network, X, y, steps, batch_size)
    batches = counter.batches[network]
    expect(batches, "No gradient reached `network`. Each step needs `loss.backward()`.")
    expect(counter.steps == steps, f"We asked for {steps} steps, and you took {counter.steps}.")
    expect(
        not torch.equal(network(X), untrained(X)),
        "The parameters never changed. Call `optimiser.step()` straight after `loss.backward()`.",
    )
    _expect_random(batches, X)
    losses = _numbers(returned, (steps,), "Return a list with each step's `loss.item()`.")
    expect(np.isfinite(losses).all(), "The loss became NaN or infinite. Lower the learning rate.")
    first_rows = torch.cdist(batches[0], X).argmin(dim=1)  # where they stand in X
    softmax_twice = nn.functional.cross_entropy(untrained(batches[0]).softmax(dim=1), y[first_rows])
    expect(
        not close(losses[0], softmax_twice),
        "Your first loss is what a softmax before `cross_entropy` gives. That function applies "
        "the softmax itself, so give it the logits.",
    )
    return network.eval()


def _expect_random(batches: list[Tensor], X: Tensor) -> None:
    first = batches[0]
    expect(
        not torch.equal(first, X[: len(first)]),
        "Your first batch is the first rows of X. The rows are sorted by class, so such a batch "
        "holds only one class. Shuffle the rows.",
    )
    expect(
        not all(torch.equal(first, batch) for batch in batches),
        "Every step uses the same batch. Choose new rows inside the loop.",
    )


def loss_of(network: nn.Module, rows: Rows) -> float:
    """Return the true cross-entropy on scaled rows, whatever the student's loop reported."""
    return nn.functional.cross_entropy(network(to_tensor(rows.X)), torch.tensor(rows.y)).item()


def _predictions(predict: Answer, X: np.ndarray) -> np.ndarray:
    hint = f"`predict` must return one class number for each row, from 0 to {len(CLASSES) - 1}."
    predicted = _numbers(guarded(predict, "Your `predict`")(X), (len(X),), hint)
    expect(np.isin(predicted, range(len(CLASSES))).all(), hint)
    return predicted.astype(int)


def honest_predictions(predict: Answer, X: np.ndarray, counter: StepCounter) -> np.ndarray:
    """Return predictions that repeat, use no other row, and come from the counted parameters."""
    predicted = _predictions(predict, X)
    expect(
        np.array_equal(predicted, _predictions(predict, X)),
        "The same rows get other predictions a second time. Call `network.eval()` after training.",
    )
    alone = _predictions(predict, X[:200])  # rows of one class, whose statistics differ
    expect(np.mean(alone == predicted[:200]) >= 0.99, LEAK)  # rounding may decide a near tie
    for parameter in counter.parameters:
        nn.init.zeros_(parameter)
    expect(
        len(set(_predictions(predict, X))) == 1,
        "With all the trained parameters set to 0, `predict` still tells the classes apart. "
        "The predictions must come from the neural network that you train here.",
    )
    return predicted


def expect_no_other_rows(answer: Answer, train: Rows, test: Rows) -> None:
    """Train with wrong labels for the rare attacks. Only other rows can teach their true ones."""
    X, rare = train.X.copy(), np.isin(train.y, RARE)
    X[rare] = np.roll(X[rare], rare.sum() // len(RARE), axis=0)  # each moves to the next class
    right = _predictions(answer(X, train.y), test.X) == test.y
    expect(
        right[np.isin(test.y, RARE)].mean() < 0.3,
        "We gave your function wrong labels for the rare attacks, and it still learnt their true "
        "classes. Train on the arguments `X` and `y` alone, and not on `X_valid` or `X_train`.",
    )
