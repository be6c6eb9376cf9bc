"""Which files are pieces of one log. A meter starts a new file every hour or day: it rotates.

As with captures, the pieces' names usually differ only in their numbers. But a flow is logged when
it ends, so a log's pieces overlap in time, and only the machines in them show that they watch one
network. Files with other names must also follow one another.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import pandas as pd

from idslab_files import join_pieces

PAUSE = pd.Timedelta(days=1)  # the longest between two pieces. One between them may be missing
STEP = pd.Timedelta(hours=1)  # the same, for pieces whose names are not alike
MOST_MACHINES = 10_000  # are remembered, the busiest first. A flood can forge millions


@dataclass
class Piece:
    """One file: when its flows began, and which machines took part."""

    name: str
    is_capture: bool = False  # then the reader has joined its pieces already
    rows: int = 0
    first: pd.Timestamp = pd.Timestamp.max
    last: pd.Timestamp = pd.Timestamp.min
    machines: pd.Series = field(default_factory=lambda: pd.Series(dtype=float))  # their flows

    def add(self, flows: pd.DataFrame) -> None:
        """Take some of its rows, in the common columns."""
        self.rows += len(flows)
        self.first = min(self.first, flows["time"].min())
        self.last = max(self.last, flows["time"].max())
        counts = pd.concat([flows["source"], flows["destination"]]).astype("str").value_counts()
        counts = pd.concat([self.machines, counts]).groupby(level=0, sort=False).sum()
        self.machines = counts.nlargest(MOST_MACHINES)

    def belongs_with(self, other: "Piece") -> bool:
        """Say whether two files are close in time, and watch one network."""
        if self.is_capture or other.is_capture:
            return False
        if max(self.first, other.first) - min(self.last, other.last) > PAUSE:
            return False
        return self._has_busiest_of(other) or other._has_busiest_of(self)

    def adjoins(self, other: "Piece") -> bool:
        """Say whether one file of a network begins about where the other ends."""
        pause = max(self.first, other.first) - min(self.last, other.last)
        shorter = min(self.last - self.first, other.last - other.first)
        return -shorter / 2 < pause <= STEP and self.belongs_with(other)

    def is_copy_of(self, other: "Piece") -> bool:
        same_times = (self.first, self.last) == (other.first, other.last)
        return same_times and self.rows == other.rows and self._has_counts_of(other)

    def _has_busiest_of(self, other: "Piece") -> bool:
        busiest = other.machines.index[other.machines == other.machines.max()]
        return bool(busiest.isin(self.machines.index).any())

    def _has_counts_of(self, other: "Piece") -> bool:
        return self.machines.to_dict() == other.machines.to_dict()


class Log(NamedTuple):
    """One recording: a file, or the pieces of one."""

    name: str  # no other log has the same
    positions: list[int]  # of its pieces


def logs_of(pieces: list[Piece]) -> list[Log]:
    """Sort files into logs, each named after its first piece."""
    logs: list[Log] = []
    by_name = join_pieces([piece.name for piece in pieces], partial(_by_network, pieces))
    for positions in _merged(by_name, pieces, Piece.adjoins):
        name = pieces[positions[0]].name
        if any(log.name == name for log in logs):  # two folders may each hold a conn.log
            name = f"{name} ({positions[0] + 1})"
        logs.append(Log(name, positions))
    return [_with_count(log) for log in logs]


def _with_count(log: Log) -> Log:
    if len(log.positions) == 1:
        return log
    return Log(f"{log.name} and {len(log.positions) - 1:,} more", log.positions)


def _by_network(pieces: list[Piece], positions: list[int]) -> list[list[int]]:
    """Group the positions of some pieces whose names are alike."""
    return _merged([[at] for at in positions], pieces, Piece.belongs_with)


def _merged(
    groups: list[list[int]], pieces: list[Piece], links: Callable[[Piece, Piece], bool]
) -> list[list[int]]:
    """Join the groups that any two of their pieces link. A copy of a file is a log of its own."""
    logs: list[list[int]] = []
    copies: list[list[int]] = []
    for group in groups:
        if any(pieces[group[0]].is_copy_of(other) for other in pieces[: group[0]]):
            copies.append(group)
            continue
        its_log, other_logs = list(group), []
        for log in logs:  # a piece may fill the gap between two, and so join them
            if any(links(pieces[one], pieces[other]) for one in group for other in log):
                its_log += log
            else:
                other_logs.append(log)
        logs = [*other_logs, sorted(its_log)]
    return sorted(logs + copies)


def notes_on(logs: list[Log]) -> list[str]:
    return [
        f"{log.name}: taken as pieces of one log, by their names, times and machines."
        for log in logs
        if len(log.positions) > 1
    ]
