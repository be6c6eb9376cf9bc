"""Lab 1: clean tables whose faults differ from one to the next."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import Answer, as_numbers, expect
from idslab.course.labs.lab import Lab
from idslab.course.labs.returned import as_names
from idslab.course.labs.table_repair.data import (
    FORMS,
    MEASURED,
    MIX,
    SENTINELS,
    Delivery,
    deliver,
    measurements,
)

REASONS = ["no label", "missing value", "repeat"]
GAIN = 0.18  # over the good baseline, in the open stage


class TableRepairLab(Lab):
    """Hands out one student's tables, and tries their functions on others."""

    def tables(self) -> list[pd.DataFrame]:
        """Return the delivery, the trusted rows, and the delivery with no fault but its leak."""
        return [self._own.table.copy(), self._own.trusted.copy(), self._own.tidy.copy()]

    def damaged_tables(self) -> list[pd.DataFrame]:
        """Return the open stage's delivery, and its trusted rows."""
        return [self._own_damaged.table.copy(), self._own_damaged.trusted.copy()]

    def baselines(self) -> dict[str, float]:
        """Return the scores to beat on the damaged delivery."""
        lazy, good = _baseline_scores([self._own_damaged])
        return {"lazy baseline": lazy, "good baseline": good}

    def score(self, kept: pd.DataFrame) -> float:
        """Score the rows that you kept of the damaged delivery."""
        _expect_rows_of(self._own_damaged, kept)
        _expect_leaks(self._own_damaged, set(self._own_damaged.table) - set(kept), "")
        return _score(self._own_damaged, kept)

    def judge_labels(self, answer: Answer) -> str:
        written = pd.concat([x.table["label"] for x in self._others], ignore_index=True)
        wanted = pd.concat([x.spelt for x in self._others], ignore_index=True)
        found = answer(written, list(MIX))
        expect(
            isinstance(found, list | np.ndarray | pd.Series) and np.shape(found) == written.shape,
            "Return a Series with one value for each label that you were given.",
        )
        _expect_labels(written, pd.Series(list(found), dtype=object), wanted)
        lazy = written.isin(MIX).sum() / wanted.count()
        return (
            f"You recognise all {wanted.count():,} labels that name a class, as the good baseline "
            f"does. The lazy one takes only exact spellings, and recognises {lazy:.0%}."
        )

    def judge_sentinels(self, answer: Answer) -> str:
        planted = [value for x in self._others for value in x.sentinels.values()]
        standing = (
            f"The good baseline finds all {len(planted)} sentinels. The lazy one names every "
            f"negative value: it finds {sum(x < 0 for x in planted)}, and is wrong about the "
            "windows of -1."
        )
        for delivery in self._others:
            found = answer(delivery.table, delivery.trusted)
            expect(
                isinstance(found, Mapping | pd.Series)
                and all(map(np.isscalar, dict(found).values())),
                "Return a dictionary from a column's name to its one sentinel value.",
            )
            for column, value in found.items():
                expect(column in MEASURED, f"{column!r} is not one of the nine measurements.")
                expect(
                    delivery.sentinels.get(column) == value,
                    f"You call {value} a sentinel in `{column}`, but it is a real value. "
                    f"{_shares(delivery, column, value)} {standing}",
                )
            for column, value in delivery.sentinels.items():
                expect(
                    column in found,
                    f"You missed the sentinel {value} in `{column}`. "
                    f"{_shares(delivery, column, value)} {standing}",
                )
        return f"You find every sentinel, and name no real value. {standing}"

    def judge_leaks(self, answer: Answer) -> str:
        planted = sum(len(x.leaks) for x in self._others)
        standing = f"The good baseline finds all {planted} leaks. The lazy one names no column."
        for delivery in self._others:
            found = as_names(answer(delivery.tidy, delivery.trusted), delivery.tidy.columns)
            _expect_leaks(delivery, found, standing)
        return f"You find every leak, and keep the honest columns. {standing}"

    def judge_clean(self, answer: Answer) -> str:
        lazy, good = _baseline_scores(self._others)
        standing = (
            f"With the score that stage 5 will explain, the lazy baseline gets {lazy:.0%}, and the "
            f"good one {good:.0%}."
        )
        for delivery in self._others:
            result = answer(delivery.table, delivery.trusted)
            expect(
                isinstance(result, tuple | list) and len(result) == 2,
                "Return two things: the rows that you kept, and the accounts.",
            )
            kept, accounts = result
            _expect_rows_of(delivery, kept)
            _expect_leaks(delivery, set(delivery.table) - set(kept), standing)
            _expect_the_right_rows(delivery, kept, standing)
            _expect_accounts(delivery, accounts)
        return f"Your rows and accounts equal the good baseline's on every table. {standing}"

    def judge_rescue(self, answer: Answer) -> str:
        lazy, good = _baseline_scores(self._others_damaged)
        standing = f"The lazy baseline gets {lazy:.0%}, and the good one {good:.0%}."
        scores, faults = [], []
        for delivery in self._others_damaged:
            kept = answer(delivery.table, delivery.trusted)
            _expect_rows_of(delivery, kept)
            _expect_leaks(delivery, set(delivery.table) - set(kept), standing)
            scores.append(_score(delivery, kept))
            faults += list(_faults(delivery, kept).dropna())
        kinds = "".join(f" {kind}: {count}." for kind, count in Counter(faults).most_common())
        standing = (
            f"You get {np.mean(scores):.0%}, with {len(faults)} faulty rows kept.{kinds} {standing}"
        )
        expect(np.mean(scores) >= good + GAIN, f"{standing} You need {good + GAIN:.0%}.")
        return standing

    @cached_property
    def _pools(self) -> list[pd.DataFrame]:
        """Halve the flows of each class: one half for the student, and one for the checks."""
        pool = measurements(self.lesson.load("cicids2017", max_rows=None, full=False))
        pool = pool.sample(frac=1, random_state=self.rng("halves"))
        half = pool.groupby("label").cumcount() % 2
        return [pool[half == 0], pool[half == 1]]

    @cached_property
    def _own(self) -> Delivery:
        rng = self.rng("own")
        sentinels = rng.choice(SENTINELS, 2, replace=False).tolist()
        return deliver(self._pools[0], rng, sentinels, [rng.choice(FORMS)])

    @cached_property
    def _own_damaged(self) -> Delivery:
        return self._damaged(self._pools[0], self.rng("own damaged"))

    @cached_property
    def _others(self) -> list[Delivery]:
        """Between them, these have each form of leak, none at all, and the likeliest sentinels."""
        rng = self.rng("others")
        plans: list[tuple[list[int], list[str]]] = [
            ([0, -1, int(rng.integers(5_000, 9_000))], ["word"]),
            ([65535], ["range", "number"]),
            ([], []),
        ]
        return [deliver(self._pools[1], rng, *plan) for plan in plans]

    @cached_property
    def _others_damaged(self) -> list[Delivery]:
        return [self._damaged(self._pools[1], self.rng(f"damaged {k}")) for k in range(2)]

    @staticmethod
    def _damaged(pool: pd.DataFrame, rng: np.random.Generator) -> Delivery:
        return deliver(pool, rng, [int(rng.choice(SENTINELS))], [rng.choice(FORMS)], damaged=True)


def _shares(delivery: Delivery, column: str, value: Any) -> str:
    here, there = (x[column].eq(value).sum() for x in (delivery.table, delivery.trusted))
    return f"It fills {here / len(delivery.table):.1%} of the rows, and {there} trusted rows."


def _expect_labels(written: pd.Series, found: pd.Series, wanted: pd.Series) -> None:
    """Quote the first label that came out wrongly. All three have the same index."""
    found, wanted = (x.astype(object).fillna("a missing value") for x in (found, wanted))
    wrong = found != wanted
    first = wrong.idxmax()
    expect(
        not wrong.any(),
        f"You turn {written[first]!r} into {found[first]}, but it should become {wanted[first]}. "
        f"You get {wrong.sum():,} labels wrong. The lazy baseline, which takes only exact "
        f"spellings, gets {(wanted.isin(MIX) & (written != wanted)).sum():,} wrong. The good one "
        "gets none wrong.",
    )


def _expect_leaks(delivery: Delivery, removed: set[str], standing: str) -> None:
    for column in sorted(removed):
        expect(
            column in delivery.leaks,
            f"You remove `{column}`, which is honest: it says about as much about the label in the "
            "trusted rows as in the delivery, once the delivery has no repeats. " + standing,
        )
    for column in delivery.leaks:
        expect(
            column in removed,
            f"You keep `{column}`, which leaks. It holds {delivery.tidy[column].nunique()} "
            f"different values, such as {delivery.tidy[column].iloc[0]}. {standing}",
        )


def _expect_rows_of(delivery: Delivery, kept: Any) -> None:
    """Make sure that we can tell which row of the delivery each kept row is."""
    expect(isinstance(kept, pd.DataFrame), "The rows that you keep must be a DataFrame.")
    expect(len(kept), "You kept no rows.")
    for column in [*MEASURED, "label"]:
        expect(column in kept, f"Keep the column `{column}`.")
    expect(as_numbers(kept[MEASURED].to_numpy()) is not None, "The measurements must be numbers.")
    advice = "Each row must keep its index from the table. Don't reset the index."
    expect(kept.index.is_unique and kept.index.isin(delivery.table.index).all(), advice)
    original = delivery.table.loc[kept.index, "window_out"]
    expect((kept["window_out"] == original).mean() > 0.6, advice)


def _values_are_true(delivery: Delivery, kept: pd.DataFrame) -> np.ndarray:
    """Say for each kept row whether its measurements are the flow's own, but for rounding."""
    true_values = delivery.truth.loc[kept.index, MEASURED]
    return np.isclose(kept[MEASURED].astype(float), true_values, 1e-6, 0.51).all(axis=1)


def _expect_the_right_rows(delivery: Delivery, kept: pd.DataFrame, standing: str) -> None:
    reasons, flows = delivery.reasons(), delivery.truth["flow"]
    for reason in ["no label", "missing value"]:
        count = (reasons[kept.index] == reason).sum()
        expect(not count, f"You keep {count} rows that should go as {reason!r}. {standing}")
    written = delivery.table.loc[kept.index, "label"]
    _expect_labels(written, kept["label"], delivery.spelt[kept.index])
    repeats = flows[kept.index].duplicated().sum()
    expect(not repeats, f"You keep {repeats} repeats, once the labels are mended. {standing}")

    lost = delivery.table[(reasons == "kept") & ~flows.isin(flows[kept.index])]
    advice = ""
    if len(lost.merge(kept[MEASURED].astype(float))) >= len(lost):
        advice = "Each has a twin in another class, and such twins must both stay. "
    expect(lost.empty, f"You lose {len(lost)} good flows. {advice}{standing}")
    expect(_values_are_true(delivery, kept).all(), "Leave the measurements as they are.")


def _expect_accounts(delivery: Delivery, accounts: Any) -> None:
    shape = f"The accounts must be a dictionary of counts, with the keys {REASONS}."
    expect(isinstance(accounts, Mapping | pd.Series) and set(dict(accounts)) <= {*REASONS}, shape)
    counts = [accounts.get(reason, 0) for reason in REASONS]
    expect(all(isinstance(count, int | float | np.number) for count in counts), shape)
    reasons = delivery.reasons()
    dropped = (reasons != "kept").sum()
    expect(
        sum(counts) == dropped,
        f"Your rows are right, but the accounts don't balance. You drop {dropped} rows, and "
        f"account for {sum(counts)}. Count each row once.",
    )
    for reason, count in zip(REASONS, counts, strict=True):
        expect(
            count == (reasons == reason).sum(),
            f"Your rows are right, but you count {count} as {reason!r}, and we count "
            f"{(reasons == reason).sum()}. A row counts under the first reason that applies.",
        )


def _faults(delivery: Delivery, kept: pd.DataFrame) -> pd.Series:
    """Name each kept row's kind of fault. A row that saves a flow gets a missing value."""
    truth = delivery.truth.loc[kept.index]
    right_label = kept["label"].astype(str) == truth["label"]
    faults = pd.Series(None, kept.index, dtype=object)
    faults[~_values_are_true(delivery, kept)] = "Wrong values"
    faults[~right_label] = "Wrong labels"
    copies = truth.loc[faults.isna(), "flow"].duplicated()
    faults.loc[copies.index[copies]] = "Second copies"
    return faults


def _score(delivery: Delivery, kept: pd.DataFrame) -> float:
    """Return flows saved minus faulty rows, as a share of the flows that have a label."""
    faulty = int(_faults(delivery, kept).count())
    saved = len(kept) - faulty
    return (saved - faulty) / delivery.truth.dropna()["flow"].nunique()


def _baseline_scores(deliveries: list[Delivery]) -> tuple[float, float]:
    lazy = np.mean([_score(x, x.lazy_baseline()) for x in deliveries])
    good = np.mean([_score(x, x.good_baseline()) for x in deliveries])
    return float(lazy), float(good)
