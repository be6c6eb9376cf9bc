"""The recipe for a detector that is meant for networks it has never met: `idslab train networks`.

A network that learns straight from a few recordings is sure of itself wherever it has seen nothing,
and so raises false alarms. A forest is in doubt there. So we grow a forest on the recordings and on
variants of them, ask it about rows that lie between theirs, and teach the network its answers.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.random import Generator
from sklearn.ensemble import RandomForestClassifier

from idslab import explanation
from idslab.data import common, recent
from idslab.data.flows import Flows
from idslab.data.splits import TEST, split_by_recording
from idslab.data.times import read_times
from idslab.detector import Detector
from idslab.origin import Origin
from idslab.portable.augment import variant
from idslab.progress import progress
from idslab.resources import usable_cpus
from idslab_files import in_threads

# Ports differ from one network to the next, and irregularity from one meter's clock to the next.
UNUSED = ["port", *(f"{view}_irregularity" for view in recent.VIEWS)]
REAL, MADE_UP = 480, 1200  # the most rows of each class of each recording, so that none dominates
VARIANTS, STRETCH = 40, 600  # of each recording, and the flows in each
QUESTIONS = 100_000  # put to the forest
FOLDS = 4
BUDGET = 0.003  # the share of left-out harmless flows that may pass the threshold
VOICE = 200  # in that share, no recording counts for more than so many flows

Fit = Callable[[pd.DataFrame], Detector]  # from rows, with their `label`


def columns(flows: Flows) -> list[str]:
    return [x for x in flows.features if x in common.FEATURES + recent.COLUMNS and x not in UNUSED]


def training_rows(flows: Flows, benign: Sequence[str], seed: int = 0) -> pd.DataFrame:
    """Return real and made-up rows of each recording, with their `label` and `recording`.

    `flows` must have kept its repeats, since each variant's recent past is worked out afresh.
    """
    table = pd.concat([flows.context, flows.features], axis=1)
    table = table[["recording", *common.CONTEXT, *common.FEATURES, *recent.COLUMNS]]
    table = table.assign(label=flows.labels, time=read_times(table["time"]))
    table = table.fillna(dict.fromkeys(common.COUNTS, 0))
    attacks = set(flows.labels.unique()) - set(benign)
    rng, parts = np.random.default_rng(seed), []
    for name, real in progress(list(table.groupby("recording")), "Making variants"):
        whole = real.drop(columns=["recording", *recent.COLUMNS])
        whole = whole.astype(dict.fromkeys(["source", "destination", "protocol", "label"], object))
        starts = rng.integers(max(1, len(whole) - STRETCH), size=VARIANTS)
        stretches = [variant(whole.iloc[at : at + STRETCH], benign, rng, attacks) for at in starts]
        told = pd.concat(stretches, ignore_index=True).astype({"protocol": "str", "label": "str"})
        told["recording"] = np.repeat(range(VARIANTS), list(map(len, stretches)))
        parts.append(_some_of_each_class(real, REAL, rng))
        made_up = _some_of_each_class(told, MADE_UP, rng).assign(recording=name)
        parts.append(recent.with_past(made_up, recent.past_of(told, made_up.index.to_numpy())))
    return pd.concat(parts, ignore_index=True)[["recording", *columns(flows), "label"]]


def _some_of_each_class(rows: pd.DataFrame, most: int, rng: Generator) -> pd.DataFrame:
    chosen = rows[["label"]].sample(frac=1, random_state=rng).groupby("label").head(most)
    return rows.loc[chosen.index]


def forest(rows: pd.DataFrame, benign: Sequence[str], seed: int = 0) -> Detector:
    """Grow the teacher."""
    trees = RandomForestClassifier(40, min_samples_leaf=3, max_samples=0.5, random_state=seed)
    known = [name for name in benign if (rows["label"] == name).any()]
    features = rows.drop(columns=["recording", "label"])
    # Only the growing is shared among the CPUs. Votes must be added in one order, to round alike.
    with parallel_config("threading", n_jobs=usable_cpus()):
        return Detector(trees, benign=known).fit(features, rows["label"], layout="common")


def blends(table: pd.DataFrame, count: int, rng: Generator) -> pd.DataFrame:
    """Make rows that each take up to half their columns from one row, and the rest from another."""
    one = table.sample(count, replace=True, random_state=rng, ignore_index=True)
    other = table.sample(count, replace=True, random_state=rng, ignore_index=True)
    return one.mask(rng.random(one.shape) < rng.uniform(0, 0.5, (count, 1)), other)


def network(
    rows: pd.DataFrame, benign: Sequence[str], seed: int = 0, epochs: int | None = None
) -> Detector:
    """Teach a small MLP what a forest makes of these rows, and of blends of them."""
    from idslab.models.mlp import LightweightMLPClassifier  # it imports torch

    teacher, rng = forest(rows, benign, seed), np.random.default_rng(seed)
    real = rows[teacher.columns_]
    questions = blends(real, QUESTIONS, rng)
    # If the forest gives a class 70%, so many such rows get that class, and the network learns 70%.
    chances = teacher.predict_proba(questions).clip(0, 1) * (1 - 1e-9)  # their sum may not pass 1
    drawn = rng.multinomial(1, chances).argmax(axis=1)
    mlp = LightweightMLPClassifier((64, 32), epochs or 4, 256, anneal=True, random_state=seed)
    student = Detector(mlp, "ramps", benign=teacher.benign_).fit(questions, teacher.classes_[drawn])
    # A blend may be no possible flow, so new rows are compared with those from before blending.
    typical = explanation.typical(student, real, rows["label"].isin(benign).to_numpy())
    student.origin_ = Origin.of(real, student.preprocessor_["encode"], layout="common")
    student.origin_.typical = typical
    return student


def fit_and_score(
    flows: Flows, rows: pd.DataFrame, benign: Sequence[str], fit: Fit
) -> tuple[Detector, pd.Series]:
    """Fit all the rows. Also score each flow by a detector that learnt from other recordings alone.

    Where those lack either attacks or harmless flows, there is no such detector, and no score.
    """
    recording = flows.context["recording"]
    left_out, learnt_from = [], []
    for sides in split_by_recording(flows, min(FOLDS, recording.nunique())).values():
        is_other = ~rows["recording"].isin(recording[sides == TEST].unique())
        if rows["label"][is_other].isin(benign).nunique() == 2:
            left_out.append(sides == TEST)
            learnt_from.append(rows[is_other])

    scores = pd.Series(np.nan, recording.index)
    threads = min(2, usable_cpus())  # each takes about 250 MB
    detectors = in_threads(fit, [*learnt_from, rows], threads)
    for tested in progress(left_out, "Leaving recordings out"):
        scores[tested] = next(detectors).alarm_scores(flows.features[tested])
    return next(detectors), scores


def threshold(scores: pd.Series, recording: pd.Series) -> float:
    """Return the lowest threshold, from a half up, that keeps harmless flows to `BUDGET`."""
    scores = scores.dropna().sort_values(ascending=False)
    weights = (VOICE / scores.groupby(recording).transform("size")).clip(upper=1)
    return max([0.5, *scores[weights.cumsum() > BUDGET * weights.sum()].head(1)])
