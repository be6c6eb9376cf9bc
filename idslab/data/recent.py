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
from idslab_files import in_threads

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
        # The same address in another recording is another machine, so it gets another hash.
        for name in "source", "destination":
            facts[name][rows] ^= number
    return _past_in_order(facts[order], _inverse(order)[wanted])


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
        return _past_in_order(known[order], _inverse(order)[old:])


def with_past(table: pd.DataFrame, past: np.ndarray) -> pd.DataFrame:
    """Put an array of shape (rows, len(COLUMNS)) beside a table, in place of any earlier past."""
    columns = pd.DataFrame(past, table.index, COLUMNS)
    return pd.concat([table.drop(columns=COLUMNS, errors="ignore"), columns], axis=1)


def _past_in_order(facts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Given each recording's flows in time order, return the past of some: (wanted, COLUMNS)."""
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
    values = {"row": rows, "time": attempts["time"], "unanswered": attempts["unanswered"]}
    for name in "source", "destination", "port":  # small numbers are quicker to sort
        values[name] = pd.factorize(attempts[name])[0].astype("int32")
    values["is_login"] = np.isin(attempts["port"], LOGIN_PORTS) & ~attempts["unanswered"]

    def look_back(view: str) -> dict[str, np.ndarray]:
        whose, counted = VIEWS[view]
        key = pd.factorize(key_of(attempts, whose))[0]
        order = np.argsort(key, kind="stable")  # one key after another, each in time order
        lined_up = {name: column[order] for name, column in values.items()}
        last = _inverse(order)[wanted]
        summary = _summarise(lined_up, _first_seen(key[order], lined_up, last), last, counted)
        return {f"{view}_{what}": column.astype("float32") for what, column in summary.items()}

    found = np.empty((len(wanted), len(COLUMNS)), "float32")
    for columns in in_threads(look_back, VIEWS, threads=2):
        for name in columns.keys() & COLUMNS:
            found[:, COLUMNS.index(name)] = columns[name]
    return found


def _inverse(order: np.ndarray) -> np.ndarray:
    """Say where each row went, given the rows in their new order."""
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place


def _first_seen(key: np.ndarray, values: dict[str, np.ndarray], last: np.ndarray) -> np.ndarray:
    """For the attempts at the positions `last`, return the position of the earliest in its past."""
    first = (last - FLOWS + 1).clip(0)
    is_new_key = np.diff(key, prepend=key[:1]) != 0
    for name, limit in {"time": SECONDS * SECOND, "row": ROWS}.items():
        # Put all the keys on one rising line, each too far from the one before to be seen.
        steps = np.diff(values[name], prepend=values[name][:1]).clip(max=limit + 1)
        line = np.where(is_new_key, limit + 1, steps).cumsum()
        first = np.maximum(first, np.searchsorted(line, line - limit)[last])
    return first


def _summarise(
    values: dict[str, np.ndarray], first: np.ndarray, last: np.ndarray, counted: list[str]
) -> dict[str, np.ndarray]:
    """Turn each stretch of attempts, from `first` to `last`, into a few numbers, each (wanted,)."""
    flows = last - first + 1
    found = {"flows": flows, "logins": _count(values["is_login"], first, last)}
    found["unanswered"] = _count(values["unanswered"], first, last) / flows
    for name in counted:
        found[f"{name}s"] = np.empty(len(last), int)
        for some, past, is_seen in _windows(values[name], last, flows, FLOWS):
            # Where an attempt isn't seen, the last one stands in: it adds no new value.
            ordered = np.sort(np.where(is_seen, past, past[:, -1:]))
            found[f"{name}s"][some] = 1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)

    waits = np.diff(values["time"], prepend=0) / SECOND
    total, squares = np.empty((2, len(last)))
    for some, past, is_seen in _windows(waits, last, flows - 1, FLOWS - 1):
        gaps = past * is_seen
        total[some], squares[some] = gaps.sum(axis=1), (gaps**2).sum(axis=1)
    count = np.maximum(flows - 1, 1)
    mean = total / count
    found["gap"] = np.where(flows > 1, mean, SECONDS)
    # The gaps' deviation over their mean is 0 for a clock, and about 1 for chance arrivals.
    spread = np.sqrt((squares / count - mean**2).clip(0)) / np.maximum(mean, 1e-9)
    found["irregularity"] = np.where(flows > 2, spread, 1)
    return found


def _count(marks: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Count the marks in each stretch, with both of its ends."""
    so_far = marks.cumsum()
    return np.asarray(so_far[last] - so_far[first] + marks[first])


def _windows(
    column: np.ndarray, last: np.ndarray, seen: np.ndarray, width: int
) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield a slice of `last`, the values up to each, and which are `seen`: both (some, width)."""
    padded = np.concatenate([np.zeros(width, column.dtype), column])
    windows = sliding_window_view(padded, width)[1:]
    is_seen = np.arange(width)[::-1] < np.arange(width + 1)[:, None]  # a row for each count
    for start in range(0, len(last), 2000):  # few enough for the processor's cache
        some = slice(start, start + 2000)
        yield some, windows[last[some]], is_seen.take(seen[some], axis=0)
