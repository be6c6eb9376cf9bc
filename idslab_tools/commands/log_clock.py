"""What time it is in a log that is still being written."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from idslab.data.times import SECOND
from idslab.events import LEAP, QUIET

RECENT = 200  # rows whose times are remembered
WITNESSES = 3  # rows must agree before the clock leaps
LATE = QUIET * SECOND  # Zeek logs a flow up to five minutes after it ends, and Suricata ten


class LogClock:
    """Follows the starts of a pipe's flows, in microseconds since 1970.

    `now` is the latest of the recent starts, so it comes back if the meter's clock does. It doesn't
    follow one or two rows into the far future, and it runs on while the pipe is silent.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.now = -np.inf
        self.tell = tell
        self._latest = -np.inf
        self._times = np.empty(0)
        self._were_late = np.empty(0, bool)
        self._told: set[str] = set()

    def read(self, times: np.ndarray) -> np.ndarray:
        """Take the starts of some flows that have just come, shape (rows,). NaN is unknown.

        Returns them again, with `now` in place of any that is too far ahead to believe.
        """
        new = times[~np.isnan(times)]
        if not len(new):
            return times
        self._notice_disorder(new)
        known = np.concatenate([self._times, new])
        believable = np.sort(known)[-WITNESSES:][0] + LEAP
        known = known[known <= known[-WITNESSES:].max() + LEAP]  # the newest rows know best
        self._times = known[-RECENT:]
        latest = known[known <= believable].max()
        if latest != self._latest:
            self.now = self._latest = latest
        if new.max() > believable:
            when = pd.Timestamp(int(new.max()), unit="us")
            self._tell_once("ahead", f"A flow is dated {when}, far ahead of the others.")
        return np.where(times > believable, self.now, times)

    def wait(self, seconds: float) -> None:
        self.now += seconds * SECOND

    def _notice_disorder(self, new: np.ndarray) -> None:
        """A long flow is always logged late. When most flows are, the log is out of order."""
        were_late = np.concatenate([self._were_late, new < self._latest - LATE])
        self._were_late = were_late[-RECENT:]
        if were_late.sum() > max(len(were_late), RECENT / 5) / 2:
            self._tell_once(
                "late",
                f"Most flows now come over {QUIET // 60} minutes out of order, so attacks may be "
                "missed, and events may be wrong. Give a saved log by its name: a file may be in "
                "any order.",
            )

    def _tell_once(self, kind: str, line: str) -> None:
        if kind not in self._told:
            self._told.add(kind)
            self.tell(line)
