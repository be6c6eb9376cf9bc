"""Lab 2: a preparation, a neural network and a training loop, all within a budget."""

from copy import deepcopy
from functools import cached_property, partial

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from idslab.course.exercises import Answer, as_numbers, close, expect
from idslab.course.labs.first_detector_data import (
    BATCH,
    CLASSES,
    PARAMETERS,
    STEPS,
    Rows,
    baselines,
    classify,
    deal,
    fit,
    log_standard,
    small_mlp,
    with_scaling,
)
from idslab.course.labs.lab import Lab, guarded
from idslab.course.labs.step_counter import StepCounter
from idslab.course.labs.torch_modules import as_module, count_parameters, expect_sound, same
from idslab.data.flows import Flows
from idslab.models.training import to_tensor

SLACK = 0.05  # in stages 1 to 3, how far below the good baseline's macro F1 an answer may be
LEAD = 0.02  # in stage 4, how far above
LEAST_SPREAD = 0.03
LEAK = "A row's result changes with the other rows that come with it, which is a leak. "
LEAK += "Take every mean, minimum or rank from the training rows alone."


class FirstDetectorLab(Lab):
    """Stages 1 to 3 each try one part of the student's beside two parts of ours."""

    classes = CLASSES

    @cached_property
    def _flows(self) -> Flows:
        return self.lesson.load("cicids2017", max_rows=16_000)

    @cached_property
    def _rows(self) -> dict[str, Rows]:
        return deal(self._flows, self.rng("rows"))

    @property
    def columns(self) -> list[str]:
        return list(self._flows.features)

    def rows(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the "training" or "validation" rows: (rows, columns), and classes (rows,)."""
        given = {name: self._rows[name] for name in ("training", "validation")}
        return given[part].X.copy(), given[part].y.copy()

    def baselines(self) -> dict[str, np.ndarray]:
        """Return each baseline's predictions for the validation rows, shape (rows,)."""
        return baselines(self._rows["training"], self._rows["validation"])

    @cached_property
    def _even(self) -> tuple[Rows, Rows]:
        """Rows to train and test on in stages 1 to 3. No class is rare, so scores are steady."""
        return self._rows["hidden"].halves()

    @cached_property
    def _even_scaled(self) -> tuple[Rows, Rows]:
        train, test = self._even
        return train.scaled(log_standard, train), test.scaled(log_standard, train)

    @cached_property
    def _even_scores(self) -> dict[str, float]:
        return _baseline_scores(*self._even)

    def _expect_near_baseline(self, predicted: np.ndarray, advice: str) -> str:
        score = self._even[1].macro_f1(predicted)
        bar = self._even_scores["good"] - SLACK
        standing = _standing(score, self._even_scores)
        expect(score >= bar, f"{standing} You need {bar:.3f}. {_never(predicted)}{advice}")
        return standing

    def judge_scaling(self, answer: Answer) -> str:
        train, test = self._even
        scale = partial(_scaled, answer)
        X = train.X.copy()
        X[:, 0] = 7  # a constant column, whichever rows were drawn
        whole = scale(X, test.X)
        expect(close(scale(X, test.X[:20]), whole[:20], 1e-4), LEAK)

        scaled = scale(train.X, train.X)
        large = np.mean(np.abs(scaled) > 5)
        expect(large <= 0.01, f"{large:.1%} of your values are outside -5 to 5. The limit is 1%.")
        spread, lazy = _spread(train.X, scaled), _spread(train.X, train.X)
        spreads = f"The middle half of a column covers {spread:.1%} of its range "
        spreads += f"(with min-max scaling, {lazy:.1%})."
        expect(
            spread >= LEAST_SPREAD,
            f"{spreads} You need {LEAST_SPREAD:.0%}. Subtracting and dividing can't change this "
            "share. Use a function that brings the largest values nearer to the rest.",
        )
        advice = "Does your scaling lose information, or leave the values very close together?"
        standing = self._expect_near_baseline(with_scaling(scale, train, test), advice)
        return f"{spreads} {standing}"

    def judge_network(self, answer: Answer) -> str:
        train, test = self._even_scaled
        sizes = [(train.X.shape[1], len(CLASSES), PARAMETERS), (10, 2, 300), (200, 15, 6_000)]
        network, *_ = [_built(answer, *size) for size in sizes]
        guarded(fit, "Training your neural network")(network, train)
        expect(
            network(to_tensor(test.X)).min() < 0,
            "Your outputs are never negative. Logits need no activation function after them.",
        )
        advice = "Is a layer very narrow, or is the neural network very deep?"
        standing = self._expect_near_baseline(classify(network, test), advice)
        return f"It has {count_parameters(network):,} parameters. {standing}"

    def judge_training(self, answer: Answer) -> str:
        train, test = self._even_scaled
        # The short run comes first, so that a loop which ignores its arguments is noticed.
        _trained(answer, train, steps=30, batch_size=20)
        network = _trained(answer, train, STEPS, BATCH)
        before, after = (_loss(x, train) for x in (small_mlp(train.X.shape[1]), network))
        fall = f"The loss went from {before:.2f} to {after:.2f}."
        expect(
            after < 0.8 * before,
            f"{fall} It should fall much further. Try a learning rate ten times smaller or "
            "larger, and make sure that X and y are indexed with the same rows.",
        )
        advice = "Try another learning rate, and use the whole batch size."
        return f"{fall} {self._expect_near_baseline(classify(network, test), advice)}"

    @cached_property
    def _final_scores(self) -> dict[str, float]:
        return _baseline_scores(self._rows["training"], self._rows["hidden"])

    def judge_detector(self, answer: Answer) -> str:
        train, test = self._rows["training"], self._rows["hidden"]
        counter = StepCounter(STEPS, BATCH, PARAMETERS)
        with counter.counting():
            predict = answer(train.X, train.y)
        expect(callable(predict), "Return the function `predict` itself, without calling it.")
        expect(counter.steps, "We saw no step of training. Train an `nn.Module` in your function.")
        predicted = _honest_predictions(predict, test.X, counter)

        score, bar = test.macro_f1(predicted), self._final_scores["good"] + LEAD
        standing = _standing(score, self._final_scores)
        recall = pd.Series(predicted == test.y).groupby(test.y).mean()
        expect(
            score >= bar,
            f"{standing} You need {bar:.3f}. {_never(predicted)}Your lowest recall is "
            f"{recall.min():.2f}, for {CLASSES[recall.argmin()]}.",
        )
        return f"{standing} You used {counter.n_parameters:,} parameters and {counter.steps} steps."


def _baseline_scores(train: Rows, test: Rows) -> dict[str, float]:
    return {name: test.macro_f1(predicted) for name, predicted in baselines(train, test).items()}


def _standing(score: float, scores: dict[str, float]) -> str:
    lazy, good = scores["lazy"], scores["good"]
    return f"Macro F1 is {score:.3f} (lazy baseline {lazy:.3f}, good baseline {good:.3f})."


def _never(predicted: np.ndarray) -> str:
    missing = [name for number, name in enumerate(CLASSES) if number not in predicted]
    return f"Never predicted: {', '.join(missing)}. " if missing else ""


def _scaled(answer: Answer, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Call a student's scaling, which must give finite numbers in the shape of `rows`."""
    scaled = as_numbers(answer(train, rows))
    expect(np.shape(scaled) == rows.shape, f"Return numbers in the shape of `rows`, {rows.shape}.")
    expect(
        np.isfinite(scaled).all(),
        "Some results are NaN or infinite. A column may be constant in `train`, so don't divide by "
        "0. A value may be 0 or negative, so don't take its logarithm directly.",
    )
    return np.asarray(scaled, dtype=float)


def _spread(raw: np.ndarray, scaled: np.ndarray) -> float:
    """Return the share of its range that the middle half of a typical column covers."""
    has_many_values = pd.DataFrame(raw).nunique().to_numpy() > 100  # flags can't be spread out
    lowest, low, high, highest = np.percentile(scaled[:, has_many_values], [0, 25, 75, 100], axis=0)
    return float(np.median(np.nan_to_num((high - low) / (highest - lowest))))


def _built(answer: Answer, n_inputs: int, n_classes: int, budget: int) -> nn.Module:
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


def _trained(answer: Answer, train: Rows, steps: int, batch_size: int) -> nn.Module:
    """Hand our neural network to a student's loop. Watch how it is trained, and return it."""
    network = small_mlp(train.X.shape[1])
    untrained, X, y = deepcopy(network), to_tensor(train.X), torch.tensor(train.y)
    counter = StepCounter(steps, batch_size, PARAMETERS)
    with counter.counting():
        losses = as_numbers(answer(network, X, y, steps, batch_size))
    batches = counter.batches[network]
    expect(batches, "No gradient reached `network`. Each step needs `loss.backward()`.")
    expect(counter.steps == steps, f"We asked for {steps} steps, and you took {counter.steps}.")
    expect(
        not torch.equal(network(X), untrained(X)),
        "The parameters never changed. Call `optimiser.step()` straight after `loss.backward()`.",
    )
    _expect_random(batches, X)
    expect(np.shape(losses) == (steps,), "Return a list with each step's `loss.item()`.")
    expect(np.isfinite(losses).all(), "The loss became NaN or infinite. Lower the learning rate.")
    first_rows = torch.cdist(batches[0], X).argmin(dim=1)  # where they stand in X
    softmax_twice = nn.functional.cross_entropy(untrained(batches[0]).softmax(dim=1), y[first_rows])
    expect(
        not close(np.ravel(losses)[0], softmax_twice),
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


def _loss(network: nn.Module, rows: Rows) -> float:
    return nn.functional.cross_entropy(network(to_tensor(rows.X)), torch.tensor(rows.y)).item()


def _predictions(predict: Answer, X: np.ndarray) -> np.ndarray:
    predicted = as_numbers(guarded(predict, "Your `predict`")(X))
    expect(
        np.shape(predicted) == (len(X),) and np.isin(predicted, range(len(CLASSES))).all(),
        f"`predict` must return one class number for each row, from 0 to {len(CLASSES) - 1}.",
    )
    return np.asarray(predicted, dtype=int)


def _honest_predictions(predict: Answer, X: np.ndarray, counter: StepCounter) -> np.ndarray:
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
