"""Which files are pieces of one log. A meter starts a new file every hour or day: it rotates."""

from dataclasses import dataclass, field

import pandas as pd

from idslab_files import without_numbers

PAUSE = pd.Timedelta(days=1)  # the longest between two pieces. One between them may be missing
MOST_MACHINES = 10_000  # are remembered, the busiest first. A flood can forge millions


@dataclass
class Piece:
    """One file: when its flows began, and which machines took part."""

    name: str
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
        """Say whether two files have like names, are close in time, and watch one network."""
        if without_numbers(self.name) != without_numbers(other.name):
            return False
        if max(self.first, other.first) - min(self.last, other.last) > PAUSE:
            return False
        return self._has_busiest_of(other) or other._has_busiest_of(self)

    def is_copy_of(self, other: "Piece") -> bool:
        same_times = (self.first, self.last) == (other.first, other.last)
        return same_times and self.rows == other.rows and self._has_counts_of(other)

    def _has_busiest_of(self, other: "Piece") -> bool:
        busiest = other.machines.index[other.machines == other.machines.max()]
        return bool(busiest.isin(self.machines.index).any())

    def _has_counts_of(self, other: "Piece") -> bool:
        return self.machines.to_dict() == other.machines.to_dict()


def logs_of(pieces: list[Piece]) -> list[list[int]]:
    """Group the pieces' positions, a list for each log. A copy of a file is a log of its own."""
    logs: list[list[int]] = []
    copies: list[list[int]] = []
    for at, piece in enumerate(pieces):
        if any(piece.is_copy_of(other) for other in pieces[:at]):
            copies.append([at])
            continue
        joined = [log for log in logs if any(piece.belongs_with(pieces[x]) for x in log)]
        logs = [log for log in logs if log not in joined]
        logs.append(sorted([at, *(x for log in joined for x in log)]))
    return sorted(logs + copies)


def name_of(pieces: list[Piece]) -> str:
    """Name a log after its first piece."""
    if len(pieces) == 1:
        return pieces[0].name
    return f"{pieces[0].name} and {len(pieces) - 1:,} more"


def note_on(pieces: list[Piece]) -> str:
    return (
        f"{name_of(pieces)}: taken as pieces of one log. If they are from different networks, give "
        "them names that differ in their letters."
    )
