"""Lab 2: a preparation, a neural network and a training loop, all within a budget."""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from idslab.course.exercises import Answer, close, expect
from idslab.course.labs.first_detector.data import (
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
from idslab.course.labs.first_detector.parts import (
    LEAK,
    built_by,
    expect_no_other_rows,
    honest_predictions,
    loss_of,
    scaled_by,
    spread_of,
    trained_by,
)
from idslab.course.labs.first_detector.step_counter import StepCounter
from idslab.course.labs.lab import Lab, guarded
from idslab.course.labs.torch_modules import count_parameters
from idslab.data.flows import Flows
from idslab.models.training import to_tensor

SLACK = 0.05  # in stages 1 to 3, how far below the good baseline's macro F1 an answer may be
LEAD = 0.02  # in stage 4, how far above
LEAST_SPREAD = 0.03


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
        standing = _standing(score, self._even_scores, "On classes of equal size")
        expect(score >= bar, f"{standing} You need {bar:.3f}. {_never(predicted)}{advice}")
        return standing

    def judge_scaling(self, answer: Answer) -> str:
        train, test = self._even
        scale = partial(scaled_by, answer)
        X = train.X.copy()
        X[:, 0] = 7  # a constant column, whichever rows were drawn
        whole = scale(X, test.X)
        expect(close(scale(X, test.X[:20]), whole[:20], 1e-4), LEAK)

        scaled = scale(train.X, train.X)
        large = np.mean(np.abs(scaled) > 5)
        expect(large <= 0.01, f"{large:.1%} of your values are outside -5 to 5. The limit is 1%.")
        spread, lazy = spread_of(train.X, scaled), spread_of(train.X, train.X)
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
        network, *_ = [built_by(answer, *size) for size in sizes]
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
        trained_by(answer, train, steps=30, batch_size=20)
        network = trained_by(answer, train, STEPS, BATCH)
        before, after = (loss_of(x, train) for x in (small_mlp(train.X.shape[1]), network))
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
        predicted = honest_predictions(predict, test.X, counter)

        score, bar = test.macro_f1(predicted), self._final_scores["good"] + LEAD
        standing = _standing(score, self._final_scores, "On the hidden rows")
        recall = pd.Series(predicted == test.y).groupby(test.y).mean()
        expect(
            score >= bar,
            f"{standing} You need {bar:.3f}. {_never(predicted)}Your lowest recall is "
            f"{recall.min():.2f}, for {CLASSES[recall.argmin()]}.",
        )
        expect_no_other_rows(answer, train, test)
        return f"{standing} You used {counter.n_parameters:,} parameters and {counter.steps} steps."


def _baseline_scores(train: Rows, test: Rows) -> dict[str, float]:
    return {name: test.macro_f1(predicted) for name, predicted in baselines(train, test).items()}


def _standing(score: float, scores: dict[str, float], where: str) -> str:
    lazy, good = scores["lazy"], scores["good"]
    return f"{where}, macro F1 is {score:.3f} (lazy baseline {lazy:.3f}, good baseline {good:.3f})."


def _never(predicted: np.ndarray) -> str:
    missing = [name for number, name in enumerate(CLASSES) if number not in predicted]
    return f"Never predicted: {', '.join(missing)}. " if missing else ""
