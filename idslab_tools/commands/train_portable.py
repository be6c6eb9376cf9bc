"""`idslab train networks`, and `--portable`: judged by leaving recordings out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from idslab import portable
from idslab.data import catalogue, simulated
from idslab.data.flows import Flows
from idslab.data.networks import is_learnt
from idslab.detector import Detector
from idslab.errors import IdslabError, unknown
from idslab.resources import limit_threads


def fit_portable(
    flows: Flows,
    benign: list[str],
    is_ours: bool,
    drop: Sequence[str],
    epochs: int | None,
    seed: int,
    say: Callable[[str], None],
) -> tuple[Detector, dict[str, Any]]:
    """Score each recording by a detector that never met it, set the threshold, and train on all."""
    for name in drop:
        if name not in flows.features:
            raise unknown("column", name, flows.features)
    is_harmless = flows.labels.isin(benign)
    if is_harmless.nunique() < 2:
        raise IdslabError(
            "A portable detector learns from harmless flows and attacks, and these aren't both. "
            "Name the harmless class with --benign, add logs, or use --benign-only."
        )
    if flows.context["recording"].nunique() < portable.FOLDS:
        say(
            f"With under {portable.FOLDS} recordings, each is cut into {portable.FOLDS} parts by "
            "time. The scores below then say little about another network."
        )
        flows.context["recording"] = _in_parts(flows.context["recording"])
    recording, rows = flows.context["recording"], portable.training_rows(flows, benign, seed)
    if is_ours:
        shown = catalogue.declared_recordings()["shown"]
        rows = rows[is_learnt(rows) & ~rows["recording"].isin(shown)]
        say(f"Never trained on, so that you can try it on them: {', '.join(shown)}.")
    rows = rows.drop(columns=list(drop), errors="ignore")
    say(f"Training on {len(rows):,} rows: some of each recording, and made-up variants of them.")
    limit_threads(1)  # detectors train side by side, and round alike on any number of CPUs
    fit = partial(portable.network, benign=benign, seed=seed, epochs=epochs)
    detector, scores = portable.fit_and_score(flows, rows, benign, fit)
    is_counted = is_harmless & recording.isin(rows["recording"])
    detector.threshold_ = portable.threshold(scores[is_counted], recording)

    tested = scores.notna()
    alarms = (scores > detector.threshold_)[tested].groupby([flows.labels, recording])
    table = alarms.agg(flows="size", alarms="sum", share="mean").rename_axis(["class", "recording"])
    mark = simulated.remark(detector.simulated_)
    if len(table):
        say(f"\nEach recording, as scored by a detector that never met it{mark}:")
        say(table.round(3).to_string())
        say(
            f"\nThe threshold is {detector.threshold_:.3f}. It was set on these same harmless "
            "flows, so expect more false alarms elsewhere, and see `idslab calibrate`."
        )
    if untested := list(recording[~tested].unique()):
        say(f"Not tested, as the others lack attacks or harmless flows: {', '.join(untested)}.")
    return detector, {"left_out": table.reset_index().to_dict("records"), "untested": untested}


def _in_parts(recording: pd.Series) -> pd.Series:
    rows = recording.groupby(recording)
    part = np.floor(portable.FOLDS * rows.cumcount() / rows.transform("size")).astype(int) + 1
    return recording.astype("str") + ", part " + part.astype("str")
