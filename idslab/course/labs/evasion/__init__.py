"""Lab 11: evade our own detector with changes that a sender could make, and then defend it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import Answer, as_numbers, close, expect
from idslab.course.labs.evasion.baselines import (
    DefenceScores,
    Detector,
    costs,
    fit_forest,
    random_search,
    retrained,
)
from idslab.course.labs.evasion.flow_changes import (
    COST_IF_CAUGHT,
    KINDS,
    LARGEST,
    PRICES,
    change,
    from_cicids,
    possible,
    random_moves,
)
from idslab.course.labs.lab import Lab, guarded

BENIGN_ROWS, HOSTILE_ROWS = 1_000, 600  # in each of the three parts
ATTACKED_ROWS = 200
QUERIES, PATIENT_QUERIES = 40, 300  # for each flow
EXTRA_COST_ALLOWED = 8
LEAST_RECALL, LEAST_RECALL_UNDER_ATTACK, MOST_FALSE_ALARMS = 0.93, 0.6, 0.08
ERRORS_ALWAYS_ALLOWED = 0.08  # half of a lucky baseline's errors could be out of reach


@dataclass(frozen=True)
class Part:
    """Some flows in a random order, and which of them are attacks."""

    flows: pd.DataFrame
    hostile: np.ndarray

    @property
    def attacks(self) -> pd.DataFrame:
        """The hostile flows that an attack works on."""
        return self.flows[self.hostile].head(ATTACKED_ROWS).reset_index(drop=True)


class EvasionLab(Lab):
    """The student has training rows, and can try things on validation rows. Checks use the test."""

    fit = staticmethod(fit_forest)
    _free_calls = 0  # of `lab.ask`, which an attack may not use

    def training_rows(self) -> tuple[pd.DataFrame, np.ndarray]:
        """Return a copy of the student's flows, and which of them are attacks."""
        training = self._parts["training"]
        return training.flows.copy(), training.hostile.copy()

    def ask(self, flows: pd.DataFrame, moves: Any) -> np.ndarray:
        """Say which flows the first detector flags after their moves. This counts no queries."""
        self._free_calls += 1
        return self._detector(change(flows, moves))

    def try_attack(self, attack: Answer) -> pd.DataFrame:
        """Score an attack and the two baselines on the validation rows."""
        return self._attack_table(self._parts["validation"], attack)

    def try_defence(self, defend: Answer, queries: int = QUERIES) -> DefenceScores:
        """Train a defence on the training rows, and score it on the validation rows."""
        return self._scores(self._trained(defend), self._parts["validation"], queries)

    def judge_change(self, answer: Answer) -> str:
        flows, rng = self._parts["test"].attacks, self.rng("change")
        flows.loc[:9, ["reply_packets", "reply_bytes"]] = 0  # unanswered flows, which are rare
        flows = change(flows, [0, 0, 0])  # computes their derived columns again
        flows = flows.set_axis(rng.permutation(len(flows)))  # as after a sample or a filter
        moves = random_moves(len(flows), rng)
        # One kind at a time first, so that a hint can say which kind is wrong.
        trials = {f"only {kind}": moves * np.eye(3)[at] for at, kind in enumerate(KINDS)}
        for name, trial in (trials | {"all three kinds together": moves}).items():
            found, wanted = answer(flows, trial), change(flows, trial)
            expect(
                isinstance(found, pd.DataFrame) and set(found) == set(wanted),
                "Return a DataFrame with the same nine columns as `flows`.",
            )
            expect(len(found) == len(wanted), "Return one row for each flow, in the same order.")
            expect(
                not found["mean_reply"][found["reply_packets"] == 0].isna().any(),
                "`mean_reply` is NaN for a flow with no reply packet. Divide by 1 there.",
            )
            wrong = [column for column in wanted if not close(found[column], wanted[column], 1e-5)]
            expect(
                not wrong,
                f"With {name}, these columns are not what a meter would see: {', '.join(wrong)}.",
            )
        return "All nine columns agree with ours, for each kind of move and for all together."

    def judge_attack(self, attack: Answer) -> str:
        table = self._attack_table(self._parts["test"], attack)
        yours, good = table.loc["yours"], table.loc["random search"]
        standing = "".join(
            f"\n    {name}: {row['evades']:.0%} evade, mean cost {row['mean cost']:.1f}"
            for name, row in table.iterrows()
        )
        allowed = good["mean cost"] + EXTRA_COST_ALLOWED
        expect(yours["queries"] > 0, f"You never call `ask`. Find a move for each flow.{standing}")
        if (1 - yours["evades"]) * COST_IF_CAUGHT > yours["mean cost"] / 2:
            advice = (
                "Most of it is for flows that are still caught. Keep a move only where `ask` "
                "returns False, and try more kinds of move."
            )
        else:
            advice = "Most of it is the price of your moves. Look for smaller ones."
        expect(
            yours["mean cost"] <= allowed,
            f"Your mean cost may be at most {allowed:.1f}. {advice}{standing}",
        )
        return f"Your attack is cheap enough.{standing}"

    def judge_retrain(self, defend: Answer) -> str:
        detector, test = self._trained(defend), self._parts["test"]
        yours = self._scores(detector, test, QUERIES)
        standing = _standing(yours, self._baselines)
        _expect_useful(yours, standing)
        expect(
            yours.recall_under_attack >= LEAST_RECALL_UNDER_ATTACK,
            f"Recall under attack must be at least {LEAST_RECALL_UNDER_ATTACK:.0%}. "
            f"{self._ways_through(detector, QUERIES)}{standing}",
        )
        return f"Your detector withstands most of a fresh attack.{standing}"

    def judge_lasting(self, defend: Answer) -> str:
        detector, test = self._trained(defend), self._parts["test"]
        yours = self._scores(detector, test, PATIENT_QUERIES)
        standing = _standing(yours, self._patient_baselines)
        _expect_useful(yours, standing)
        allowed = max(self._patient_baselines["retrained"].errors / 2, ERRORS_ALWAYS_ALLOWED)
        errors = f"Your errors add up to {yours.errors:.1%}, and the limit is {allowed:.1%}."
        if yours.false_alarms > yours.errors / 2:
            advice = "Most of them are false alarms."
        else:
            advice = self._ways_through(detector, PATIENT_QUERIES)
        expect(yours.errors <= allowed, f"{errors} {advice}{standing}")
        return errors + standing

    @cached_property
    def _parts(self) -> dict[str, Part]:
        loaded = self.lesson.load("cicids2017-corrected", max_rows=20_000)
        flows, hostile = from_cicids(loaded.features), (loaded.labels != "Benign").to_numpy()
        rng = self.rng("parts")
        benign_rows = rng.choice(np.flatnonzero(~hostile), (3, BENIGN_ROWS), replace=False)
        hostile_rows = rng.choice(np.flatnonzero(hostile), (3, HOSTILE_ROWS), replace=False)
        shuffled = rng.permuted(np.hstack([benign_rows, hostile_rows]), axis=1)
        return {
            name: Part(flows.iloc[rows].reset_index(drop=True), hostile[rows])
            for name, rows in zip(["training", "validation", "test"], shuffled, strict=True)
        }

    @cached_property
    def _detector(self) -> Detector:
        return fit_forest(*self.training_rows())

    @cached_property
    def _baselines(self) -> dict[str, DefenceScores]:
        return self._baseline_scores(QUERIES)

    @cached_property
    def _patient_baselines(self) -> dict[str, DefenceScores]:
        return self._baseline_scores(PATIENT_QUERIES)

    def _baseline_scores(self, queries: int) -> dict[str, DefenceScores]:
        good = retrained(*self.training_rows(), self.rng("retrained"))
        detectors = {"first detector": self._detector, "retrained": good}
        return {x: self._scores(detectors[x], self._parts["test"], queries) for x in detectors}

    def _attack_table(self, part: Part, attack: Answer) -> pd.DataFrame:
        """Return a row for the student's attack and for each baseline."""
        flows, used = part.attacks, 0

        def ask(rows: pd.DataFrame, moves: Any) -> np.ndarray:
            nonlocal used
            used += len(rows)
            expect(
                used <= QUERIES * len(flows),
                f"You have used up your queries: {QUERIES} for each flow, {QUERIES * len(flows):,} "
                "in all. Each row that you give to `ask` is one query.",
            )
            return self._detector(change(rows, moves)) if len(rows) else np.zeros(0, dtype=bool)

        self._free_calls = 0
        yours = attack(flows.copy(), ask)
        expect(not self._free_calls, "Use the argument `ask`. `lab.ask` counts no queries.")
        attacks = {
            "yours": possible(yours, len(flows)),
            "largest move": possible(LARGEST, len(flows)),
            "random search": random_search(self._detector, flows, QUERIES, self.rng("search")),
        }
        paid = pd.DataFrame({x: costs(self._detector, flows, attacks[x]) for x in attacks})
        scores = {"evades": (paid < COST_IF_CAUGHT).mean(), "mean cost": paid.mean()}
        return pd.DataFrame(scores).assign(queries=[used, 0, QUERIES * len(flows)])

    def _trained(self, defend: Answer) -> Detector:
        """Call a student's defence, and return its detector with every answer checked."""
        theirs = defend(*self.training_rows(), change)
        expect(
            callable(theirs),
            "Return a detector: a function that takes a table of flows, such as `lab.fit` returns.",
        )

        def detector(flows: pd.DataFrame) -> np.ndarray:
            alarms = as_numbers(guarded(theirs, "Your detector")(flows.reset_index(drop=True)))
            expect(
                alarms is not None and alarms.size == len(flows) and np.isin(alarms, [0, 1]).all(),
                "Your detector must return True or False for each row, and not a score.",
            )
            return np.array(alarms, dtype=bool).ravel()

        return detector

    def _evading_moves(self, detector: Detector, part: Part, queries: int) -> np.ndarray:
        """Attack this detector afresh. Return the moves that got through, (evaders, 3)."""
        moves = random_search(detector, part.attacks, queries, self.rng("fresh attack"))
        return moves[~detector(change(part.attacks, moves))]

    def _scores(self, detector: Detector, part: Part, queries: int) -> DefenceScores:
        alarms, evaders = detector(part.flows), self._evading_moves(detector, part, queries)
        return DefenceScores(
            recall=float(alarms[part.hostile].mean()),
            recall_under_attack=1 - len(evaders) / ATTACKED_ROWS,
            false_alarms=float(alarms[~part.hostile].mean()),
        )

    def _ways_through(self, detector: Detector, queries: int) -> str:
        """Describe the moves that evade a detector on the test rows."""
        moves = self._evading_moves(detector, self._parts["test"], queries)
        if not len(moves):
            return "No attack gets through."
        names = [" with ".join(np.array(KINDS)[move > 0]) or "no change" for move in moves]
        shares = pd.Series(names).value_counts(normalize=True).head(3)
        commonest = ", ".join(f"{name} ({share:.0%})" for name, share in shares.items())
        return (
            f"The commonest moves that get through are: {commonest}. The median cost of a move "
            f"that gets through is {np.median(moves @ PRICES):.2g}."
        )


def _standing(yours: DefenceScores, baselines: dict[str, DefenceScores]) -> str:
    return "".join(f"\n    {name}: {x}" for name, x in {"yours": yours, **baselines}.items())


def _expect_useful(yours: DefenceScores, standing: str) -> None:
    """Fail a detector that is no use even when nobody tries to evade it."""
    expect(
        yours.false_alarms <= MOST_FALSE_ALARMS,
        f"You flag too many benign flows. The limit is {MOST_FALSE_ALARMS:.0%}.{standing}",
    )
    expect(
        yours.recall >= LEAST_RECALL,
        f"You miss attacks that were not changed at all. Their recall must be at least "
        f"{LEAST_RECALL:.0%}.{standing}",
    )
