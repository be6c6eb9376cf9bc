"""From a log's rows to attempts, in order of time.

A meter writes its rows in any order, and Zeek writes one attempt to connect as several: it gives up
on a SYN after five seconds, and takes each later try for a new flow. Neither says anything about
the traffic, so both are undone before the recent past is counted.
"""

import numpy as np
import pandas as pd

from idslab.data.common import COUNTS, timed
from idslab.data.times import SECOND

SOONEST = 1  # seconds from one try to the next, at least
LATEST = 120  # seconds from the first try to a retry, at most
# Multicast and broadcast addresses. A message to a group is an announcement, not a question.
GROUP = r"(?i)(22[4-9]|23\d)\..*|.*\.255|ff[\da-f]{2}:.*"
NEIGHBOUR = r"(?i)fe80:.*"  # ICMP to such an address is IPv6's own housekeeping

# All that the recent past needs to know of a flow, in 30 bytes. An address is kept as its hash.
FACTS = np.dtype(
    [
        ("time", "int64"),
        ("source", "uint64"),
        ("destination", "uint64"),
        ("source_port", "uint16"),
        ("port", "uint16"),
        ("unanswered", "bool"),  # an answer was expected, and none came
        ("is_try", "bool"),  # an unanswered call over TCP, which its sender may try again
    ]
)


def attempts(table: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each attempt, in order of time. Its retries are joined to its first try.

    An attempt keeps the index and the other columns of its first row. A column `recording` keeps
    several recordings apart.
    """
    table = timed(table)
    facts = facts_of(table)
    first = np.arange(len(table))
    for rows in recordings(table):
        rows = rows[time_order(facts[rows])]
        first[rows] = rows[first_tries(facts[rows])]
    since_first = (facts["time"] - facts["time"][first]) / SECOND
    totals = table[COUNTS].groupby(first).sum()
    totals["duration"] = (since_first + table["duration"]).groupby(first).max()
    joined = table.iloc[totals.index].assign(**{x: totals[x].to_numpy() for x in totals})
    return joined.iloc[time_order(facts[totals.index])]


def recordings(table: pd.DataFrame) -> list[np.ndarray]:
    """Return the positions of each recording's rows."""
    if "recording" not in table:
        return [np.arange(len(table))]
    return list(table.groupby(table["recording"].to_numpy(), dropna=False).indices.values())


def facts_of(table: pd.DataFrame) -> np.ndarray:
    """Turn the common columns into an array of `FACTS`, shape (rows,)."""
    facts = np.zeros(len(table), FACTS)
    facts["time"] = table["time"].to_numpy().astype("int64")
    for name in "source_port", "port":
        if name in table:
            facts[name] = pd.to_numeric(table[name], errors="coerce").fillna(0).astype("int64")
    codes, sources = _distinct(table["source"])
    facts["source"] = pd.util.hash_array(sources.to_numpy(object))[codes]
    codes, destinations = _distinct(table["destination"])
    facts["destination"] = pd.util.hash_array(destinations.to_numpy(object))[codes]

    protocol = table["protocol"].astype("str")
    is_announcement = destinations.str.fullmatch(GROUP)[codes]
    is_announcement |= destinations.str.fullmatch(NEIGHBOUR)[codes] & (protocol == "icmp").values
    facts["unanswered"] = (table["packets_back"] == 0) & ~is_announcement
    is_bare_tcp = (protocol == "tcp") & (table["packets_out"] > 0) & (table["bytes_out"] == 0)
    facts["is_try"] = facts["unanswered"] & is_bare_tcp & (facts["source_port"] > 0)
    return facts


def time_order(facts: np.ndarray) -> np.ndarray:
    """Return the positions that sort some flows by their starts, shape (rows,).

    Many clocks count whole seconds, so ties are common. They are shuffled by a hash of the flow,
    which is the same wherever its row stood.
    """
    return np.lexsort([key_of(facts, FACTS.names or ()), facts["time"]])


def first_tries(facts: np.ndarray) -> np.ndarray:
    """Given flows in time order, return the position of each one's first try, shape (rows,).

    That is the flow's own position, unless it is a retry: an unanswered call that soon follows
    another, between the same two ports of the same two machines.
    """
    tries = np.flatnonzero(facts["is_try"])
    ends = key_of(facts[tries], ["source", "source_port", "destination", "port"])
    order = np.argsort(ends, kind="stable")  # one connection after another, each in time order
    tries, ends = tries[order], ends[order]
    time = facts["time"][tries]

    # A flood may keep its ports too, but it doesn't wait between packets.
    wait = np.diff(time) / SECOND
    follows = np.zeros(len(tries), bool)
    follows[1:] = (ends[1:] == ends[:-1]) & (wait >= SOONEST) & (wait <= LATEST)
    start = np.maximum.accumulate(np.where(follows, 0, np.arange(len(tries))))
    is_in_time = time - time[start] <= LATEST * SECOND

    first = np.arange(len(facts))
    first[tries[is_in_time]] = tries[start[is_in_time]]
    return first


def key_of(facts: np.ndarray, names: list[str] | tuple[str, ...]) -> np.ndarray:
    """Mix some of each flow's facts into one number, shape (rows,)."""
    key = np.zeros(len(facts), "uint64")
    for name in names:
        key = pd.util.hash_array(key ^ facts[name].astype("uint64"))
    return key


def _distinct(addresses: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Number the addresses, so that the slow work on text is done once for each."""
    codes, distinct = pd.factorize(addresses, use_na_sentinel=False)
    return codes, distinct.astype("str").fillna("")
