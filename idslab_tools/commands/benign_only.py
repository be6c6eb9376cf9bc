"""`idslab train --benign-only`: learn what ordinary traffic is like, and alarm at the rest."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

import idslab
from idslab.data import simulated
from idslab.data.flows import Flows
from idslab.data.harmless import plainly_hostile
from idslab.data.repeats import copies
from idslab.data.splits import join_twins
from idslab.data.twins import fingerprints
from idslab.detector import BENIGN
from idslab.errors import IdslabError
from idslab.thresholds import smallest_budget, threshold_within
from idslab_files import Source, match
from idslab_tools.commands.flow_times import start_seconds

BUDGET = 10_000  # false alarms in a million flows: lesson 10's 1%
FEWEST = 100  # different rows
PERIODS = 3  # with only two, half the traffic is new to each model, and the threshold ends too high
NARROWEST = 1  # range of a column's logarithm: what min-max gives to one that never varies
HIGHEST = 0.95  # this score is an error of 19 times that which 1% of the training rows pass
NO_LABEL = "(no label)"


def label_the_rest(source: Source) -> Source:
    """Call an unlabelled file's flows harmless, for `clean`."""
    return source.with_label(source.label or NO_LABEL, of_unlabelled=BENIGN)


def marked_hostile(rows: pd.DataFrame) -> np.ndarray:
    """Find the rows of supposedly quiet traffic whose `label` plainly says otherwise: (rows,)."""
    name = match(["label"], rows).get("label")
    if name is None:
        return np.zeros(len(rows), bool)
    return np.asarray(rows[name].isin(plainly_hostile(rows[name].dropna().unique())))


def harmless_rows(flows: Flows, benign: list[str], say: Callable[[str], None]) -> Flows:
    if not benign:
        raise IdslabError("No label here is sure to be harmless. Name one with --benign.")
    kept = flows.labels.isin(benign) & ~marked_hostile(flows.context)
    if others := flows.repeats[~kept].sum():
        say(f"Left out, since their label says that they are attacks: {others:,} flows.")
    say(
        f"{flows.repeats[kept].sum():,} flows are taken as harmless: an attack among them is "
        "learnt as ordinary.\nThe classes will be Benign, and Anomaly for what is unlike them."
    )
    parts = ["features", "labels", "context", "repeats"]
    return replace(flows, **{part: getattr(flows, part)[kept] for part in parts})


def periods(flows: Flows) -> np.ndarray:
    """Give each row its period of time, from 0 to `PERIODS` - 1, shape (rows,). They are equal."""
    prints = fingerprints(flows.features)
    seconds = pd.Series(start_seconds(flows.context), flows.repeats.index)
    if seconds.nunique() < PERIODS:  # the files' order is then the best clock that we have
        seconds[:] = np.arange(len(flows))
    # A row that stands for several flows has the time of whichever was read first. So that the
    # files' order decides nothing, its fingerprint places it, like any other row with no time.
    place = seconds.where(flows.repeats == 1).rank(pct=True)
    place = np.where(place.isna(), prints / 2**64, place)
    rank = np.lexsort((prints, place)).argsort()
    return join_twins(rank * PERIODS // len(flows), flows.features)


def fit_autoencoder(
    X: pd.DataFrame, repeats: pd.Series, layout: str, epochs: int, seed: int
) -> idslab.Detector:
    """Train one autoencoder. A common column that hardly varied is not stretched.

    Min-max scaling gives every column the same range. If 0 to 4% of a machine's recent flows went
    unanswered, then after a few lost packets its next 50 flows would all lie far outside it.
    """
    from idslab.models.autoencoder import AutoencoderClassifier  # it imports torch

    model = AutoencoderClassifier(epochs=epochs, random_state=seed)
    if layout != "common":  # in unknown units, a small range may be a wide one
        return idslab.Detector(model, "log").fit(X, repeats=repeats, layout=layout)
    # `fit` learns the scale and the network together. We widen the one, and then replace the other.
    detector = idslab.Detector(clone(model).set_params(epochs=1), "log")
    detector.fit(X, repeats=repeats, layout=layout)
    scale = detector.preprocessor_["scale"]
    scale.partial_fit([scale.data_min_ + NARROWEST])
    inputs = detector.inputs(X).repeat(copies(repeats, len(X)), axis=0)
    detector.model, detector.model_ = clone(model), model.fit(inputs, np.full(len(inputs), BENIGN))
    return detector


def fit_to_harmless(
    flows: Flows, epochs: int | None, seed: int, say: Callable[[str], None]
) -> tuple[idslab.Detector, dict[str, Any]]:
    """Train on all the rows. Set the threshold on each period, as a model of the others scores it.

    Traffic changes from hour to hour, and the detector will meet hours that it never saw. Short
    stretches that are held out have their like on both sides, and give too low a threshold. Every
    row takes part: a fifth of them would miss the rare bursts that make most false alarms.
    """
    order = fingerprints(flows.features).argsort()  # the same batches, in whatever order rows came
    X, repeats = flows.features.iloc[order], flows.repeats.iloc[order]
    period = periods(flows)[order]
    if len(X) < FEWEST or np.bincount(period, minlength=PERIODS).min() < FEWEST / PERIODS / 2:
        raise IdslabError(
            f"Learning what is ordinary takes {FEWEST} different harmless flows, and these have "
            f"{len(X.drop_duplicates())}. Give it more: a day's traffic or longer is best."
        )
    say(f"Training an autoencoder on {len(X):,} rows, and {PERIODS} more to set the threshold.")
    epochs = epochs or min(200, max(5, 200_000 // int(copies(repeats, len(X)).sum())))

    def fitted(rows: np.ndarray) -> idslab.Detector:
        return fit_autoencoder(X[rows], repeats[rows], flows.report.layout, epochs, seed)

    held = [period == number for number in range(PERIODS)]
    scores = np.concatenate([fitted(~rows).alarm_scores(X[rows]) for rows in held])
    detector, budget = fitted(np.ones(len(X), bool)), max(BUDGET, smallest_budget(len(X)))
    detector.threshold_ = threshold_within(scores, budget, 1e6)
    if detector.origin_.layout == "common":
        # A log's first flows have no past, so they are strange to the model that lacks their
        # period. In a short log they are over 1% of it, and would lift the threshold above scans.
        detector.threshold_ = min(detector.threshold_, HIGHEST)
    flagged = int((scores > detector.threshold_).sum())
    detector.budget_ = max(budget, round(1e6 * flagged / len(X))), 1e6
    alarms = int(repeats[detector.predict(X) != BENIGN].sum())
    mark = simulated.remark(detector.simulated_)
    too_few = " They are too few to aim at 1%." if budget > BUDGET else ""
    say(
        f"\nHeld out a period at a time, {flagged:,} of the {len(X):,} rows pass the threshold"
        f"{mark}.{too_few}\n"
        f"The saved detector flags {alarms:,} of the {repeats.sum():,} flows that it learnt from.\n"
        "Expect more as the traffic changes, and far more on another network. For fewer, see\n"
        "`idslab calibrate`. Nothing here shows what it catches: try `idslab evaluate`."
    )
    held_out = {"rows": len(X), "flagged": flagged}
    all_flows = {"flows": int(repeats.sum()), "flagged": alarms}
    return detector, {"held_out": held_out, "all_flows": all_flows}
