"""Lab 3: convolutions and selective-kernel attention, and an ablation that tests the attention."""

from functools import cached_property, partial

import matplotlib.pyplot as plt
import numpy as np
from torch import Tensor, nn

from idslab.course.exercises import Answer, announce, expect
from idslab.course.labs.attention import parts, rules
from idslab.course.labs.attention.data import (
    N_SPLITS,
    EqualWeights,
    Split,
    separate_splits,
    train_and_score,
)
from idslab.course.labs.attention.design import check_design
from idslab.course.labs.lab import Lab, guarded
from idslab.course.labs.torch_modules import as_module
from idslab.errors import IdslabError
from idslab.evaluation import plots

MAX_FALSE_CLAIMS = 0.15
LEAD = 0.10  # in the share of real effects found, over the good baseline


class AttentionLab(Lab):
    """Only the last check trains anything. The others use random tensors and made-up scores."""

    given = (EqualWeights,)

    @cached_property
    def _data(self) -> tuple[list[Split], list[str]]:
        return separate_splits(self.lesson.load("cicids2017", max_rows=10_500), self.rng("splits"))

    def examples(self) -> tuple[Tensor, np.ndarray]:
        """Return the first split's training images (rows, 1, 9, 9), and class names (rows,)."""
        splits, names = self._data
        return splits[0].X_train.clone(), np.array(names)[splits[0].y_train]

    def score(self, network: nn.Module, split: int, seed: int) -> float:
        """Train a fresh copy of `network` on one split. Return its macro F1 on the test rows."""
        if split not in range(N_SPLITS):
            raise IdslabError(f"There are {N_SPLITS} splits. Give one from 0 to {N_SPLITS - 1}.")
        return train_and_score(network, self._data[0][split], int(seed))

    def made_up(self) -> dict[str, rules.Experiment]:
        """Return made-up experiments by name: scores with attention, and scores without."""
        return {name: case for name, (case, _) in rules.clear_cases(self.rng("examples")).items()}

    def judge_convolutions(self, answer: Answer) -> str:
        for channels, kernel, side in [([1, 4], 3, 9), ([2, 6, 3], 5, 9), ([3, 5, 7, 4], 3, 14)]:
            module = as_module(answer(channels, kernel))
            parts.check_convolutions(module, channels, kernel, side)
        return "At three sizes, the shapes, the gradients and the values follow the description."

    def judge_attention(self, answer: Answer) -> str:
        movements = [
            parts.check_attention(as_module(answer(channels, branches)), channels, branches, side)
            for channels, branches, side in [(8, 3, 5), (6, 2, 3), (5, 4, 7)]
        ]
        return (
            f"The weights sum to 1, and vary between rows by about {np.mean(movements):.2f}. "
            "Equal weights would vary by 0."
        )

    def judge_block(self, answer: Answer) -> str:
        for channels, kernels in [(4, [1, 3, 5]), (6, [7, 3]), (3, [3, 1, 5, 7])]:
            attention = parts.KnownWeights(channels, len(kernels))
            block = as_module(answer(channels, kernels, attention))
            parts.check_block(block, attention, channels, kernels)
        return "Each view has its receptive field, and the output is their weighted sum."

    def judge_ablation(self, answer: Answer) -> str:
        check_design(answer, 3, self.rng("design"))
        full, ablated = check_design(answer, N_SPLITS, self.rng("design"))
        return (
            "Each pair shares its split and its seed, and only the attention differs: "
            f"{full:,} parameters with it, and {ablated:,} without."
        )

    def judge_conclusion(self, answer: Answer) -> str:
        for name, (experiment, right) in rules.clear_cases(self.rng("cases")).items():
            said = rules.conclusion_of(answer, experiment)
            differences = np.round(experiment[0] - experiment[1], 3).tolist()
            expect(
                said == right,
                f'On made-up scores that show {name}, you say "{said}". We need "{right}". '
                f"The differences within the pairs are {differences}.",
            )
        yours, lazy, good = (
            rules.record_of(rule, self.rng("trials"))
            for rule in (answer, rules.lazy_rule, rules.good_rule)
        )
        standing = f"On made-up experiments:\n  your rule: {yours}"
        standing += f"\n  lazy baseline: {lazy}\n  good baseline: {good}"
        expect(
            yours.false_claims <= MAX_FALSE_CLAIMS,
            f"{standing}\nYour rule believes noise too often. The limit is {MAX_FALSE_CLAIMS:.0%}.",
        )
        expect(
            yours.found >= good.found + LEAD,
            f"{standing}\nYour rule misses too many effects. It must find {good.found + LEAD:.0%}.",
        )
        return standing

    def check_experiment(self, ablation: Answer, conclude: Answer) -> None:
        """Run a student's ablation with real training, draw it, and judge their conclusion."""
        for stage, answer in [("ablation", ablation), ("conclusion", conclude)]:
            right, message = self.verdict(stage, answer)
            if not right:
                announce(right, message)
                return
        self.check("experiment", partial(tuple, [ablation, conclude]))  # both, as one answer

    def judge_experiment(self, answers: Answer) -> str:
        ablation, conclude = map(guarded, answers())
        with_attention, without = np.asarray(ablation(self.score, N_SPLITS), dtype=float)
        draw_pairs({"Your ablation": (with_attention, without)})
        said = rules.conclusion_of(conclude, (with_attention, without))
        differences = with_attention - without
        found = (
            f"Mean macro F1 is {with_attention.mean():.3f} with attention, and "
            f"{without.mean():.3f} without.\nThe differences are {differences.round(3).tolist()}."
            f'\nYour rule says "{said}"'
        )
        follows = said in rules.defensible((with_attention, without))
        expect(follows, f"{found}, which does not follow from these scores.")
        return f"{found}, which these scores support."


def draw_pairs(experiments: dict[str, rules.Experiment]) -> None:
    """Draw a panel for each experiment, in which a line joins the two scores of each split."""
    width = 1 + 2.8 * len(experiments)
    _, axes = plt.subplots(1, len(experiments), figsize=(width, 3.2), sharey=True, squeeze=False)
    for ax, (title, (with_attention, without)) in zip(axes[0], experiments.items(), strict=True):
        ax.plot([without, with_attention], "o-", color=plots.BLUE, alpha=0.6, lw=1, ms=4)
        ax.set_xticks([0, 1], ["without attention", "with attention"])
        ax.set(title=title, xlim=(-0.4, 1.4))
    axes[0, 0].set_ylabel("macro F1: a line for each split")
