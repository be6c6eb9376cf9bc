"""What the same machines did just before each flow.

A flow's source looks back over its last `FLOWS` attempts, this one included, and keeps those that
began in the `SECONDS` up to this one's start. So does each of the other `VIEWS`. "Last" goes by the
flows' starts, so the order of the rows changes nothing.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from idslab.data.attempts import (
    FACTS,
    facts_of,
    first_tries,
    key_of,
    recordings,
    time_order,
)
from idslab.data.common import timed
from idslab.data.times import SECOND, count_spoilt, refuse_spoilt

FLOWS = 50
SECONDS = 3600
ROWS = 100_000  # nothing further back is looked at, so a stream need not keep it all

# Whose flows are looked back over, and the columns whose distinct values are counted among them.
VIEWS = {
    "source": (["source"], ["destination", "port"]),
    "destination": (["destination"], ["source", "port"]),
    "pair": (["source", "destination"], ["port"]),
    "service": (["source", "port"], ["destination"]),  # one machine's calls to one port
}
MEASURES = ["unanswered", "gap", "irregularity"]
COLUMNS = [
    f"{view}_{what}"
    for view, (_, counted) in VIEWS.items()
    for what in ["flows", *(f"{name}s" for name in counted), *MEASURES]
]
COLUMNS.append("pair_logins")  # the pair's answered calls to one of the `LOGIN_PORTS`
# The columns that describe machines in general. The others each serve one kind of attack.
GENERAL = [name for name in COLUMNS if not name.startswith(("service", "pair_logins"))]
LOGIN_PORTS = [21, 22, 23, 3389, 5900]  # FTP, SSH, Telnet and two remote desktops


def recent(table: pd.DataFrame) -> pd.DataFrame:
    """Add `COLUMNS` to a table of the common columns. Its rows may be in any order, and stay in it.

    Written out in lesson 13, as `look_back`. That gives five of the pair's columns, for one flow.

    Give it whole recordings, before any sampling or cleaning. If there are several, a column
    `recording` must say which each row is from.
    """
    table = timed(table)
    return with_past(table, past_of(table, np.arange(len(table))))


def past_of(table: pd.DataFrame, wanted: np.ndarray) -> np.ndarray:
    """Count the past of only the rows at some positions. Returns (len(wanted), len(COLUMNS))."""
    facts = facts_of(timed(table))
    refuse_spoilt(count_spoilt(facts["time"]), len(facts))
    order, done = np.empty(len(facts), int), 0
    for number, rows in enumerate(recordings(table)):
        order[done : done + len(rows)] = rows[time_order(facts[rows])]
        done += len(rows)
        for name in "source", "destination":  # in another recording, it is another machine
            facts[name][rows] ^= number
    return _past_in_order(facts[order], np.argsort(order)[wanted])


class Recent:
    """Give it one recording a block at a time, as a live detector gets it.

    A flow's past is made of the flows that have come so far. If no flow comes in a later block than
    one that began after it, the numbers are those of `recent`.
    """

    def __init__(self) -> None:
        self._kept = np.empty(0, FACTS)

    def add(self, block: pd.DataFrame) -> pd.DataFrame:
        block = timed(block)
        return with_past(block, self.measure(facts_of(block)))

    def measure(self, new: np.ndarray) -> np.ndarray:
        """Take the `FACTS` of some flows, and return their past: (rows, len(COLUMNS))."""
        known = np.concatenate([self._kept, new])
        order, old = time_order(known), len(self._kept)
        self._kept = np.concatenate([self._kept, known[order[order >= old]]])
        self._kept = self._kept[-2 * ROWS :].copy()  # a retry needs the past of its first try
        return _past_in_order(known[order], np.argsort(order)[old:])


def with_past(table: pd.DataFrame, past: np.ndarray) -> pd.DataFrame:
    """Put an array of shape (rows, len(COLUMNS)) beside a table, in place of any earlier past."""
    columns = pd.DataFrame(past, table.index, COLUMNS)
    return pd.concat([table.drop(columns=COLUMNS, errors="ignore"), columns], axis=1)


def _past_in_order(facts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Given flows in time order, return the past of some: (len(wanted), len(COLUMNS))."""
    # Flows that can't be told apart have one past. If they began in the same microsecond, they
    # are one flow that was logged twice, as when two pieces of a log overlap.
    last = _last_alike(facts)
    is_distinct = (last == np.arange(len(facts))) | (facts["time"] % 1000 == 0)
    place = np.searchsorted(np.flatnonzero(is_distinct), last[wanted])
    facts = facts[is_distinct]

    first = first_tries(facts)  # a retry has the past of its first try
    attempts = np.flatnonzero(first == np.arange(len(facts)))
    return _measure(facts[attempts], attempts, np.searchsorted(attempts, first[place]))


def _last_alike(facts: np.ndarray) -> np.ndarray:
    """For each flow in time order, return the position of the last with the very same facts."""
    ends_run = np.ones(len(facts), bool)
    ends_run[:-1] = facts[1:] != facts[:-1]
    lasts = np.flatnonzero(ends_run)
    return np.asarray(lasts[np.searchsorted(lasts, np.arange(len(facts)))])


def _measure(attempts: np.ndarray, rows: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return (len(wanted), len(COLUMNS)). `rows` counts the flows that began before each."""
    values = {name: attempts[name] for name in ["time", "unanswered", "port"]}
    for name in "source", "destination":  # small numbers are quicker to sort
        values[name] = pd.factorize(attempts[name])[0].astype("int32")
    values["port"] = values["port"].astype("int32")
    values["is_login"] = np.isin(attempts["port"], LOGIN_PORTS) & ~attempts["unanswered"]
    found = np.empty((len(wanted), len(COLUMNS)), "float32")
    for view, (whose, counted) in VIEWS.items():
        key = pd.factorize(key_of(attempts, whose))[0]
        needed = {name: values[name] for name in ["time", "unanswered", "is_login", *counted]}
        for some, past in _look_back(key, rows, needed, wanted):
            for what, column in _summarise(past, counted).items():
                if f"{view}_{what}" in COLUMNS:
                    found[some, COLUMNS.index(f"{view}_{what}")] = column
    return found


def _look_back(
    key: np.ndarray, rows: np.ndarray, values: dict[str, np.ndarray], wanted: np.ndarray
) -> Iterator[tuple[slice, dict[str, np.ndarray]]]:
    """Yield a slice of `wanted`, and the values of the last attempts of each key: (some, FLOWS).

    The last column is the attempt itself. `past["ours"]` is False where there was no such attempt.
    """
    order = np.argsort(key, kind="stable")  # one key after another, each in time order
    line = key[order] * (rows.max(initial=0) + ROWS + 1) + rows[order]
    available = np.arange(len(key)) - np.searchsorted(line, line - ROWS)  # places back, at most
    windows = {name: _windows(column[order]) for name, column in values.items()}
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    for start in range(0, len(wanted), 1000):  # few enough for the processor's cache
        some = slice(start, start + 1000)
        places = place[wanted[some]]
        past = {name: window[places] for name, window in windows.items()}
        past["ours"] = np.arange(FLOWS)[::-1] <= available[places, None]
        yield some, past


def _windows(column: np.ndarray) -> np.ndarray:
    """(attempts,) -> (attempts, FLOWS): each value after those before it, or after zeros."""
    padded = np.concatenate([np.zeros(FLOWS, column.dtype), column])
    return sliding_window_view(padded, FLOWS)[1:]


def _summarise(past: dict[str, np.ndarray], counted: list[str]) -> dict[str, np.ndarray]:
    """Turn each attempt's last attempts into a few numbers, each of shape (some,)."""
    age = past["time"][:, -1:] - past["time"]
    seen = past["ours"] & (age <= SECONDS * SECOND)
    flows = seen.sum(axis=1)
    found = {"flows": flows, "logins": (past["is_login"] & seen).sum(axis=1)}
    found["unanswered"] = (past["unanswered"] & seen).sum(axis=1) / flows
    for name in counted:  # where an attempt isn't seen, this one stands in: it adds no new value
        found[f"{name}s"] = _distinct(np.where(seen, past[name], past[name][:, -1:]))

    gaps = np.diff(past["time"]) * seen[:, :-1] / SECOND
    count = np.maximum(flows - 1, 1)
    mean, square = gaps.sum(axis=1) / count, (gaps**2).sum(axis=1) / count
    found["gap"] = np.where(flows > 1, mean, SECONDS)
    # The gaps' deviation over their mean is 0 for a clock, and about 1 for chance arrivals.
    spread = np.sqrt((square - mean**2).clip(0)) / np.maximum(mean, 1e-9)
    found["irregularity"] = np.where(flows > 2, spread, 1)
    return found


def _distinct(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)
