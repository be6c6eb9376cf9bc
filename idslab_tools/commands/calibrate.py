"""`idslab calibrate`: set a detector's threshold on a network's own quiet traffic."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from idslab import storage
from idslab.data.times import read_times
from idslab.data.tools import is_named
from idslab.detector import Detector
from idslab.errors import IdslabError
from idslab.evaluation.scores import wilson_interval
from idslab.progress import progress
from idslab.thresholds import FEWEST_ABOVE, threshold_within
from idslab_files import Source
from idslab_tools.commands.benign_only import marked_hostile
from idslab_tools.commands.reading import Reading

DAY = 86_400  # seconds
SILENCE = 3600  # with no new flow for longer than this, we take it that nobody was watching
BY_HAND = "Say how many flows a day this network has, with --flows-a-day."


def calibrate(
    saved: Path,
    files: Sequence[str],
    false_alarms_a_day: float,
    flows_a_day: float | None,
    out: Path,
    say: Callable[[str], None],
) -> None:
    """Save a copy of a detector that alarms on these flows no more often than a budget allows."""
    detector = Detector.load(saved)
    if not detector.benign_:
        raise IdslabError("This detector has no harmless class. Train it again with --benign.")
    storage.check_replaceable(out, by_copy_of=saved)
    reading = Reading(detector, files)
    parts, before, times = [], 0, defaultdict[str, list[np.ndarray]](list)
    expected = sum(table.sheet.estimated_rows for table in reading.source.tables)
    blocks = progress(reading.classified(), "Scoring", expected, weight=lambda x: len(x[1]))
    for file, block, predicted, scores in blocks:
        is_quiet = ~marked_hostile(block)
        parts.append(scores[is_quiet])
        before += np.isin(predicted[is_quiet], detector.benign_, invert=True).sum()
        times[file] += [] if flows_a_day else [_seconds(block, file)]
    scores = np.concatenate(parts)

    if hostile := sum(reading.source.rows.values()) - len(scores):
        say(f"Left out, since their label says that they are attacks: {hostile:,} flows.")
    if not len(scores):
        raise IdslabError("There is no harmless flow here. Give it quiet traffic.")
    say(f"{len(scores):,} flows, all taken as harmless: an attack among them raises the threshold.")
    if not flows_a_day:
        days = watched(_by_piece(reading.source, times.values())) / DAY
        if not days:
            raise IdslabError(f"These flows' times span no time at all. {BY_HAND}")
        flows_a_day = len(scores) / days
        say(f"They were watched for {24 * days:,.4g} hours, so a day has {flows_a_day:,.0f}.")
    detector.threshold_ = _threshold(scores, false_alarms_a_day, flows_a_day)
    detector.budget_ = false_alarms_a_day, flows_a_day
    detector.simulated_ |= reading.source.simulated

    for line in [*reading.source.notes_on_files, *reading.remarks()]:
        say(line)
    after = int((scores > detector.threshold_).sum())
    low, high = (x * flows_a_day for x in wilson_interval(after, len(scores)))
    say(f"It flagged {before:,} of these flows, and now flags {after:,}.")
    say(f"On days like these, expect {low:,.1f} to {high:,.1f} false alarms, or more in bursts.")
    storage.check_replaceable(out, by_copy_of=saved)  # a long run leaves time to save one there
    detector.save(out)
    say(f"Saved {out}. See what it still catches with `idslab evaluate`.")


def _threshold(scores: np.ndarray, budget: float, flows_a_day: float) -> float:
    if budget >= flows_a_day:
        raise IdslabError(f"A day has only {flows_a_day:,.0f} flows. Give a budget below that.")
    sure = int((scores >= 1).sum())
    if sure > max(FEWEST_ABOVE, len(scores) * budget / flows_a_day):
        raise IdslabError(
            f"The detector is sure that {sure:,} of these flows are attacks, so within that budget "
            "it would never raise an alarm. The smallest that they support is "
            f"{math.ceil(sure * flows_a_day / len(scores)):,}. Look at them with `idslab detect`."
        )
    return threshold_within(scores, budget, flows_a_day)


def _seconds(block: pd.DataFrame, file: str) -> np.ndarray:
    """Return when each flow began, in seconds since 1970, shape (rows,)."""
    names = [x for kind in ("start", "time") for x in block if is_named(x, kind)]
    if not names:
        raise IdslabError(f"{file} has no column of times. {BY_HAND}")
    column = block[names[0]]
    try:
        times = read_times(column)
    except IdslabError as error:
        raise IdslabError(f"{file}: {error} Or else: {BY_HAND}") from error
    return np.asarray((times - pd.Timestamp(0)).dt.total_seconds())


def _by_piece(source: Source, times: Iterable[list[np.ndarray]]) -> Iterator[np.ndarray]:
    """Part the files of a rotated capture again: one of them may be missing."""
    for table, blocks in zip(source.tables, times, strict=True):
        seconds = np.concatenate(blocks)
        piece = np.searchsorted(table.sheet.starts, seconds + 1e-6)
        yield from (seconds[piece == number] for number in np.unique(piece))


def watched(files: Iterable[np.ndarray]) -> float:
    """Count the seconds that some files cover, given each one's times. Overlaps count once."""
    starts, ends = [], []
    for times in files:
        if times.max() < -DAY:  # times of day with no date fall in 1900, and go round at midnight
            times = np.unwrap(times, period=DAY)
        times = np.unique(times)
        is_silence = np.diff(times) > SILENCE
        starts.append(times[np.r_[True, is_silence]])
        ends.append(times[np.r_[is_silence, True]])
    start, end = np.sort(np.concatenate(starts)), np.sort(np.concatenate(ends))
    return float(end[-1] - start[0] - (start[1:] - end[:-1]).clip(min=0).sum())
