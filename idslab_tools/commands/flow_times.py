"""When flows began, and for how long their network was watched."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from idslab.data.times import is_day_first, read_times
from idslab.events import microseconds, time_column
from idslab_files import Source

DAY = 86_400  # seconds
SILENCE = 3600  # with no new flow for longer than this, we take it that nobody was watching


def likely_day_first(flows: pd.DataFrame) -> bool:
    """Read 7/4/2010 as 7 April unless another date forbids it: this is only to sort and count."""
    name = time_column(flows.columns)
    return name is None or is_day_first([flows[name]]) is not False


def start_seconds(flows: pd.DataFrame) -> np.ndarray:
    """Return when each flow began, in seconds since 1970 or NaN, shape (rows,)."""
    if (name := time_column(flows.columns)) is None:
        return np.full(len(flows), np.nan)
    times = read_times(flows[name], refuse=False, day_first=likely_day_first(flows))
    return microseconds(times) / 1e6


def by_piece(source: Source, times: Iterable[list[np.ndarray]]) -> Iterator[np.ndarray]:
    """Part the files of a rotated capture again: one of them may be missing."""
    for file, blocks in zip(source.files, times, strict=True):
        seconds = np.concatenate(blocks)
        piece = np.searchsorted(file.starts, seconds + 1e-6)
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
