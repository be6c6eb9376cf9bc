"""Lab 6: find what is wrong with a pipeline that reports 99%, and then the honest figure."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import Answer, as_numbers, close, expect
from idslab.course.labs.lab import Lab
from idslab.course.labs.pipeline_audit.data import (
    FAULTS,
    MIX,
    NEW_FAMILIES,
    WEAK_COLUMNS,
    Colleague,
    Sample,
    draw_colleague,
    draw_sample,
    measurements,
    with_copies,
    write_pipeline,
)
from idslab.course.labs.returned import as_names

ESTIMATE_ERROR = 0.08  # allowed on each table
FORECAST_ERROR, WORST_FORECAST_ERROR = 0.06, 0.1  # allowed on average, and for one customer
# What a student has overlooked who misses a fault, and who names it wrongly.
MISSED = {
    "seen": "Some of its test rows have a twin among its training rows.",
    "dropped": "Some rows of the table never reach a model.",
    "tuned": "It compares its models on the rows that give the reported score.",
    "shortcut": "Its models are given a column that gives the label away.",
    "metric": "What it reports is not the macro F1 of its last predictions.",
}
ACCUSED = {
    "seen": "No test row has the values of a training row. Copies within training are allowed.",
    "dropped": "Every row of the table reaches a model, for training, validation or testing.",
    "tuned": "It compares its models on validation rows, and that is allowed. Only its last call "
    "of `predict` has exactly the test rows.",
    "shortcut": "The table has a shortcut, but the models are not given that column.",
    "metric": "It reports the macro F1 of its last predictions. That depends on the mix of classes "
    "in its test rows, which is not exactly the table's.",
}


class PipelineAuditLab(Lab):
    """Hands out one colleague's work, and tries the student's functions on that of others."""

    def table(self) -> pd.DataFrame:
        """Return the colleague's table."""
        return self._own_sample.table.copy()

    def code(self) -> str:
        """Return the code of the colleague's pipeline."""
        return self._own.source

    def pipeline(self, table: pd.DataFrame, make_model: Any) -> float:
        """Run the colleague's pipeline, and return the score that it reports."""
        return self._own.pipeline()(table, make_model)

    def true_score(self, shares: Mapping[str, float] = MIX) -> float:
        """Return the tree's macro F1 on untouched rows, with the classes in these shares."""
        expect(
            set(MIX) <= set(shares) <= {*MIX, *NEW_FAMILIES} and min(shares.values()) > 0,
            f"Give a share above 0 to each of {list(MIX)}. You may add {NEW_FAMILIES}.",
        )
        return self._own_sample.true_scores(shares)[0]

    def judge_shortcuts(self, answer: Answer) -> str:
        standing = "The good baseline finds all 3 shortcuts. The lazy one names no column."
        for sample in self._samples:
            found = as_names(answer(sample.table), sample.table.columns.drop("label"))
            for column in sorted(found):
                expect(
                    column in sample.shortcuts,
                    f"You name `{column}`, which is no shortcut: it can't tell the classes of new "
                    f"rows apart. It holds {sample.table[column].nunique():,} different values in "
                    f"{len(sample.table):,} rows. {standing}",
                )
            for column in sample.shortcuts:
                expect(column in found, f"You missed the shortcut `{column}`. {standing}")
        return f"You find every shortcut, and accuse no honest column. {standing}"

    def judge_watch(self, answer: Answer) -> str:
        for colleague in self._colleagues[:2]:
            pipeline, table = colleague.pipeline(), colleague.sample.table
            result = answer(pipeline, table)
            expect(
                isinstance(result, tuple | list) and len(result) == 3,
                "Return three things: the list `fitted`, the list `asked`, and the score.",
            )
            spy = _Spy()
            score = pipeline(table, spy.new_model)
            _expect_calls("fit", result[0], spy.fitted)
            _expect_calls("predict", result[1], spy.asked)
            expect(
                close(result[2], score),
                f"With a model that always says Normal, the pipeline reports {score:.3f}. Return "
                "that score.",
            )
        return (
            f"You record all {len(spy.fitted) + len(spy.asked)} calls of a pipeline, as the good "
            "baseline does. The lazy one runs the pipeline with a tree, and sees only the score."
        )

    def judge_audit(self, answer: Answer) -> str:
        named = [as_names(answer(x.pipeline(), x.sample.table), FAULTS) for x in self._colleagues]
        reports = list(zip(self._colleagues, named, strict=True))
        right = sum(colleague.faults == found for colleague, found in reports)
        standing = (
            f"You judge {right} of {len(reports)} pipelines rightly. The lazy baseline trusts "
            "everyone and gets 1. The good one gets them all."
        )
        for colleague, found in reports:
            for fault in FAULTS:
                if fault in colleague.faults:
                    hint = f"You missed {fault!r} in one pipeline. {MISSED[fault]}"
                else:
                    hint = f"You wrongly name {fault!r} in one pipeline. {ACCUSED[fault]}"
                expect((fault in found) == (fault in colleague.faults), f"{hint} {standing}")
        return standing

    def judge_estimate(self, answer: Answer) -> str:
        plain, copied, with_shortcut = self._weak_sample, self._samples[0], self._samples[1]
        trials = {
            "no copies and no shortcut": (plain, plain.table),
            "copies of rows": (copied, with_copies(copied.table, self.rng("copies"))),
            "a shortcut": (with_shortcut, with_shortcut.table),
        }
        errors, lazy_errors = [], []
        for what, (sample, table) in trials.items():
            truth, accuracy = sample.true_scores()
            found = _as_score(answer(table))
            slip = _likely_slip(found, accuracy) if sample is plain else ""
            errors.append(abs(found - truth))
            lazy_errors.append(0.99 - truth)
            expect(
                errors[-1] <= ESTIMATE_ERROR,
                f"On a table with {what}, you estimate {found:.2f}. On untouched rows the tree "
                f"gets {truth:.2f}. The lazy baseline believes 0.99, and a good one is within "
                f"{ESTIMATE_ERROR}.{slip}",
            )
        return (
            f"Your largest error is {max(errors):.3f}, and a good baseline stays within "
            f"{ESTIMATE_ERROR}. The lazy one believes 0.99, and errs by {max(lazy_errors):.2f}."
        )

    def judge_forecast(self, answer: Answer) -> str:
        rows = []
        for sample, shares in self._futures():
            found = _as_score(answer(sample.table, shares))
            truth, unchanged = sample.true_scores(shares)[0], sample.true_scores()[0]
            rows.append({"truth": truth, "yours": found, "good": unchanged, "shares": shares})
        trials = pd.DataFrame(rows).assign(lazy=0.99)
        errors = trials[["yours", "good", "lazy"]].sub(trials["truth"], axis=0).abs()
        standing = (
            "Your mean error is {yours:.3f}. The lazy baseline believes 0.99, and errs by "
            "{lazy:.2f}. The good one expects no change, and errs by {good:.2f}."
        ).format(**errors.mean())
        worst = trials.loc[errors["yours"].idxmax()]
        expect(
            errors["yours"].mean() <= FORECAST_ERROR
            and errors["yours"].max() <= WORST_FORECAST_ERROR,
            f"{standing} You need {FORECAST_ERROR} or less, and no error above "
            f"{WORST_FORECAST_ERROR}. Your worst forecast is {worst['yours']:.2f} for a true "
            f"{worst['truth']:.2f}, with shares {worst['shares']}.{_forecast_slip(worst)}",
        )
        return standing

    @cached_property
    def _pool(self) -> pd.DataFrame:
        return measurements(self.lesson.load("unsw-nb15", max_rows=None, full=False))

    @cached_property
    def _own_sample(self) -> Sample:
        return draw_sample(self._pool, self.rng("own"), shortcuts=1)

    @cached_property
    def _own(self) -> Colleague:
        return draw_colleague(self._own_sample, self.rng("own faults"))

    @cached_property
    def _other_flows(self) -> pd.DataFrame:
        """Return the flows that the student has not been given."""
        given = pd.MultiIndex.from_frame(self._own_sample.table[WEAK_COLUMNS])
        return self._pool[~pd.MultiIndex.from_frame(self._pool[WEAK_COLUMNS]).isin(given)]

    @cached_property
    def _samples(self) -> list[Sample]:
        """Return tables with no shortcut, with one, and with two."""
        return [draw_sample(self._other_flows, self.rng(f"table {k}"), k) for k in range(3)]

    @cached_property
    def _weak_sample(self) -> Sample:
        """Return a table with a far lower macro F1, so that a constant and accuracy both fail."""
        mix = MIX | {"Normal": 1_600}
        return draw_sample(self._other_flows, self.rng("weak"), 0, WEAK_COLUMNS, mix)

    @cached_property
    def _colleagues(self) -> list[Colleague]:
        """Return a sound pipeline and four others, which commit each fault in both ways."""
        rng = self.rng("colleagues")
        colleagues = [write_pipeline(self._samples[1], [])]
        for way in range(2):
            sample = draw_sample(self._other_flows, rng, shortcuts=1)
            faults = rng.permutation(FAULTS).tolist()
            colleagues += [write_pipeline(sample, x, way) for x in (faults[:2], faults[2:])]
        return colleagues

    def _futures(self) -> list[tuple[Sample, dict[str, float]]]:
        """Return tables, each with the shares of the classes in service."""
        attacks = [name for name in MIX if name != "Normal"]

        def mix(share: float, families: list[str]) -> dict[str, float]:
            return {"Normal": round(1 - share * len(families), 2)} | dict.fromkeys(families, share)

        usual, weak = self._samples[0], self._weak_sample
        return [
            (usual, mix(0.2, attacks)),
            (weak, mix(0.01, attacks)),
            (usual, mix(0.03, attacks + NEW_FAMILIES[:1])),
            (usual, mix(0.1, attacks) | {"Normal": 0.56} | dict.fromkeys(NEW_FAMILIES, 0.02)),
        ]


class _Spy:
    """Stands in for every model of a pipeline, and notes the rows that they are given."""

    def __init__(self) -> None:
        self.fitted: list[pd.DataFrame] = []
        self.asked: list[pd.DataFrame] = []

    def new_model(self, **settings: Any) -> "_Spy":
        return self

    def fit(self, rows: pd.DataFrame, labels: pd.Series) -> None:
        self.fitted.append(rows)

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        self.asked.append(rows)
        return np.full(len(rows), "Normal")


def _expect_calls(method: str, found: Any, wanted: list[pd.DataFrame]) -> None:
    expect(
        isinstance(found, list | tuple) and all(isinstance(x, pd.DataFrame) for x in found),
        f"Return a list of DataFrames for `{method}`: the features `X` of each call.",
    )
    expect(
        len(found) == len(wanted),
        f"The pipeline calls `{method}` {len(wanted)} times, and your list has {len(found)}. All "
        "the models of one run must share a list, and each run must begin a new one.",
    )
    expect(
        all(map(pd.DataFrame.equals, found, wanted)),
        f"Your list for `{method}` must hold each `X` as it was given, in the order of the calls.",
    )


def _as_score(returned: Any) -> float:
    number = as_numbers(returned)
    expect(
        number is not None and number.ndim == 0 and 0 <= number <= 1, "Return one score, 0 to 1."
    )
    return float(returned)


def _forecast_slip(trial: pd.Series) -> str:
    """Name what a bad forecast for one customer seems to overlook."""
    if trial["yours"] > trial["truth"] and trial["shares"].keys() - MIX.keys():
        return " The tree never predicts a new family, but that family counts in macro F1."
    if abs(trial["yours"] - trial["good"]) < 0.05:
        return " That is close to the score at the table's own shares."
    return ""


def _likely_slip(found: float, accuracy: float) -> str:
    """Name a mistake that would give this estimate, on a table that has no fault."""
    if found > 0.995:
        return " A tree gets such a score on the rows that it was trained on."
    if abs(found - accuracy) < 0.07:
        return " Your figure is close to the tree's accuracy, but the agreed score is macro F1."
    return ""
