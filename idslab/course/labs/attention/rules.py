"""Made-up experiments whose truth is known, to try a rule that draws conclusions from scores."""

from dataclasses import dataclass

import numpy as np

from idslab.course.exercises import Answer, expect
from idslab.course.labs.attention.data import N_SPLITS

CONCLUSIONS = ("helps", "hurts", "unclear")
Experiment = tuple[np.ndarray, np.ndarray]  # scores with attention and without, each (splits,)


def conclusion_of(rule: Answer, experiment: Experiment) -> str:
    """Apply a rule, which must give one of the three words."""
    said = rule(*experiment)
    expect(isinstance(said, str) and said in CONCLUSIONS, f"Return one of {CONCLUSIONS}.")
    return said


def lazy_rule(with_attention: np.ndarray, without: np.ndarray) -> str:
    """Believe the higher mean."""
    return "helps" if with_attention.mean() > without.mean() else "hurts"


def good_rule(with_attention: np.ndarray, without: np.ndarray) -> str:
    """Believe a side that wins on every split, or on all but one."""
    if np.sum(with_attention > without) >= len(without) - 1:
        return "helps"
    if np.sum(with_attention < without) >= len(without) - 1:
        return "hurts"
    return "unclear"


def clear_cases(rng: np.random.Generator) -> dict[str, tuple[Experiment, str]]:
    """Return experiments that leave no doubt, by name, each with its right conclusion."""
    noise = rng.permutation(np.linspace(-1, 1, N_SPLITS))
    steady = 0.85 + 0.005 * rng.standard_normal(N_SPLITS)
    varied = 0.85 + 0.06 * rng.permutation(noise)  # some splits are far harder than others
    return {
        "a clear gain": ((steady + 0.05 + 0.005 * noise, steady), "helps"),
        "a clear loss": ((steady - 0.05 + 0.005 * noise, steady), "hurts"),
        "noise": ((steady + 0.002 + 0.03 * noise, steady), "unclear"),
        "a small gain on every split": ((varied + 0.008 + 0.003 * noise, varied), "helps"),
        "equal scores": ((steady, steady), "unclear"),
    }


def _experiment(effect: float, rng: np.random.Generator) -> Experiment:
    """Make up scores. `effect` is the true gain, in standard deviations of a pair's difference."""
    noise = np.exp(rng.uniform(np.log(0.002), np.log(0.03)))  # so that no fixed threshold serves
    without = rng.normal(0.8, 0.03, N_SPLITS)
    return without + noise * rng.normal(effect, 1, N_SPLITS), without


@dataclass
class Record:
    """How a rule did on many experiments."""

    false_claims: float  # the share of those with no effect in which it claimed one
    found: float  # the share of those with an effect in which it named the right one

    def __str__(self) -> str:
        return f"{self.false_claims:.0%} false claims, {self.found:.0%} of real effects found"


def record_of(rule: Answer, rng: np.random.Generator) -> Record:
    """Try a rule on 500 experiments with no effect, 150 with a gain and 150 with a loss."""

    def share(conclusion: str, effect: float, trials: int) -> float:
        said = [conclusion_of(rule, _experiment(effect, rng)) for _ in range(trials)]
        return said.count(conclusion) / trials

    false_claims = 1 - share("unclear", 0, 500)
    return Record(false_claims, (share("helps", 0.9, 150) + share("hurts", -0.9, 150)) / 2)


def defensible(experiment: Experiment) -> set[str]:
    """Return the conclusions that a careful rule could draw. Near the border, there are two."""
    differences = experiment[0] - experiment[1]
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    size, direction = abs(differences.mean()), lazy_rule(*experiment)
    wins = np.sum(np.sign(differences) == np.sign(differences.mean()))
    if size > 5 * standard_error:
        return {direction}
    if size <= standard_error and wins < 0.8 * len(differences):
        return {"unclear"}
    return {direction, "unclear"}
