"""Group alarms into events, which are what a person acts on. A scan is one, and so is a flood.

Alarms from one source to one destination are an event, until `quiet` seconds pass without one. Once
a machine has `MANY` such partners, their events become one: a sweep, or a flood from all sides.
"""

import re
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from idslab.data.common import either_address
from idslab.data.known_columns import has_word, is_named, known
from idslab.data.times import SECOND, is_day_first, read_times
from idslab.detector import Detector
from idslab.errors import IdslabError
from idslab.events.wording import in_words

QUIET = 900  # seconds
LEAP = 86_400 * SECOND  # a step in time beyond which the clock itself is in doubt
MANY = 20
BUSY = 100  # flows. A pair with this many, and ten times its crowd's mean, is an event of its own
MOST_OPEN = 10_000  # events. Past this, the one that has been quiet for longest is ended
MOST_PARTNERS = 100_000  # a flood can forge millions of sources
COLUMNS = ["first", "last", "source", "destination", "ports", "flows", "predicted", "score", "why"]

Ends = tuple[Any, Any]  # a source and a destination. None stands for a crowd of them


def find_events(detector: Detector, flows: pd.DataFrame, quiet: float = QUIET) -> pd.DataFrame:
    """Classify flows, which may be in any order, and return their events, earliest first.

    The table has `COLUMNS`. Its index is that of each event's highest-scoring flow.
    """
    flows = detector.converted(flows)
    events = Events(flows.columns, quiet)
    predicted, scores = detector.predict_with_scores(flows)
    detector.alarm_scores(flows[:0])  # refuses a detector that has no harmless class
    is_alarm = ~np.isin(predicted, detector.benign_)
    times = events.times(flows)
    ended = events.add(flows[is_alarm], predicted[is_alarm], scores[is_alarm], times[is_alarm])
    table = describe(ended + events.close(), detector)
    return table.sort_values(["first", "flows"], ascending=[True, False])


@dataclass(eq=False)
class Event:
    """Some alarms. Times are microseconds since 1970, or NaN if the flows don't say."""

    ends: Ends
    first: float
    last: float
    heard: float = -np.inf  # the clock at its latest alarm
    flows: int = 0
    ports: set[Any] = field(default_factory=set)
    classes: Counter[Any] = field(default_factory=Counter)
    partners: Counter[Any] = field(default_factory=Counter)  # of a crowd, with the flows of each
    score: float = -1  # the highest
    flow: Any = None  # the flow that had it: its label in the index, and its values

    def absorb(self, other: "Event") -> None:
        self.first, self.last = min(self.first, other.first), max(self.last, other.last)
        self.flows += other.flows
        self.ports |= other.ports
        self.classes += other.classes
        self.partners[other.ends[self.ends.index(None)]] += other.flows
        if other.score >= self.score:
            self.score, self.flow = other.score, other.flow

    def takes(self, partner: Any) -> bool:
        """Count a flow of one of a crowd, unless that one stands out from the rest."""
        flows = self.partners.get(partner, 0)
        if flows >= BUSY and flows * len(self.partners) >= 10 * self.flows:
            return False
        if flows or len(self.partners) < MOST_PARTNERS:
            self.partners[partner] = flows + 1
        return True


class Events:
    """Give it alarms a block at a time, and it returns events as they end.

    Each block is taken in order of time. Where a log that is in that order is cut into blocks
    changes nothing. `open` holds the events that are still going on.
    """

    def __init__(self, columns: Iterable[str], quiet: float = QUIET) -> None:
        self.names, self.quiet = find_names(columns), quiet * SECOND
        if not {"source", "destination"} <= self.names.keys():
            raise IdslabError(
                "An event says who did what to whom, and these flows have no addresses. Use the "
                "meter's whole output, or name two columns source and destination."
            )
        self.open = OrderedDict[Ends, Event]()  # the longest quiet comes first
        self.clock = -np.inf  # the latest start, to a second. Logs are written as flows end
        self._pairs = defaultdict[Ends, dict[Ends, Event]](dict)  # that each crowd would take in

    def add(
        self,
        alarms: pd.DataFrame,
        predicted: np.ndarray,
        scores: np.ndarray,
        times: np.ndarray | None = None,
    ) -> list[Event]:
        """Take flows that raised an alarm, with their classes and scores, each (rows,).

        Args:
            times: When each began, if they have been read already, as by the method `times`.
        """
        times = self.times(alarms) if times is None else times
        given = self._ends_and_ports(alarms).assign(time=times, name=predicted, score=scores)
        given = given.sort_values(["time", "source", "destination", "port", "score"])
        ended: list[Event] = []
        for at, source, destination, port, time, name, score in _rows(given):
            if time < self.clock - LEAP:  # even a long flow is not logged so late
                self._turn_back(time)
            if time > self.clock + SECOND or len(self.open) >= MOST_OPEN:
                self.clock = max(self.clock, time)
                ended += self._end(self.clock - self.quiet, keep=MOST_OPEN - 1)
            event = self._event_of(source, destination, time)
            event.first, event.last = min(event.first, time), max(event.last, time)
            event.heard = self.clock
            event.flows += 1
            event.ports.add(port)
            event.classes[name] += 1
            if score >= event.score:
                event.score, event.flow = score, at  # a position, until `_keep_flows`
            self.open.move_to_end(event.ends)
        _keep_flows([*ended, *self.open.values()], alarms)
        return ended

    def advance(self, now: float) -> list[Event]:
        """Say what time it is, and end the events that have been quiet for too long by then."""
        if now < self.clock - self.quiet:
            self._turn_back(now)
        self.clock = max(self.clock, now)
        return self._end(self.clock - self.quiet, keep=MOST_OPEN)

    def close(self) -> list[Event]:
        """End all the open events, and start afresh."""
        self.clock = -np.inf
        return self._end(np.inf, keep=0)

    def times(self, flows: pd.DataFrame) -> np.ndarray:
        """Return when each flow began, shape (rows,)."""
        if (name := time_column(flows.columns)) is None:
            return np.full(len(flows), np.nan)
        day_first = is_day_first([flows[name]], known().layout_of(list(flows)))
        return microseconds(read_times(flows[name], refuse=False, day_first=day_first))

    def _ends_and_ports(self, alarms: pd.DataFrame) -> pd.DataFrame:
        ends = {end: _addresses(alarms, self.names[end]) for end in ("source", "destination")}
        ports = alarms.get(self.names.get("destination_port"), np.full(len(alarms), np.nan))
        codes, distinct = pd.factorize(ports)
        ports = np.append(pd.to_numeric(distinct, errors="coerce"), np.nan)[codes]
        ports = np.where((ports > 0) & (ports < 2**16), ports, 0).astype(int)
        return pd.DataFrame(ends).reset_index(drop=True).assign(port=ports)

    def _turn_back(self, now: float) -> None:
        """The meter's clock was ahead, and has been put right. Events must still be able to end."""
        self.clock = now
        for event in self.open.values():
            event.heard = min(event.heard, now)

    def _event_of(self, source: str, destination: str, time: float) -> Event:
        ends = source, destination
        if event := self.open.get(ends):
            return event
        crowds = {(source, None): destination, (None, destination): source}
        for crowd, partner in crowds.items():
            if crowd not in self.open and len(self._pairs.get(crowd, ())) >= MANY - 1:
                self._gather(crowd, time)
            if crowd in self.open and self.open[crowd].takes(partner):
                return self.open[crowd]
        self.open[ends] = event = Event(ends, time, time)
        for crowd in crowds:
            self._pairs[crowd][ends] = event
        return event

    def _gather(self, ends: Ends, time: float) -> None:
        self.open[ends] = crowd = Event(ends, time, time)
        pairs = list(self._pairs[ends].values())
        usual = np.median([pair.flows for pair in pairs])
        for pair in pairs:
            if pair.flows < max(BUSY, 10 * usual):
                crowd.absorb(self._remove(pair.ends))

    def _end(self, before: float, keep: int) -> list[Event]:
        ended = []
        while (oldest := next(iter(self.open.values()), None)) is not None:
            if oldest.heard >= before and len(self.open) <= keep:
                break
            ended.append(self._remove(oldest.ends))
        return ended

    def _remove(self, ends: Ends) -> Event:
        if None not in ends:  # it is a pair, which two crowds could have taken in
            source, destination = ends
            for crowd in (source, None), (None, destination):
                del self._pairs[crowd][ends]
                if not self._pairs[crowd]:
                    del self._pairs[crowd]
        return self.open.pop(ends)


def _addresses(alarms: pd.DataFrame, name: str) -> pd.Series:
    """Read a column of addresses, together with any that differs only in its version of IP."""
    addresses = alarms[name].astype("str").fillna("")
    pattern = re.sub(r"(?i)(?<=ipv)[46]", "[46]", re.escape(name))
    for other in alarms.columns:
        if other != name and re.fullmatch(pattern, str(other)):
            addresses = either_address(addresses, alarms[other])
    return addresses


def _keep_flows(events: list[Event], alarms: pd.DataFrame) -> None:
    """Where an event's flow is only a position in this block, copy the flow's label and values."""
    new = [event for event in events if isinstance(event.flow, int)]
    rows = alarms.iloc[[event.flow for event in new]]
    for event, label, values in zip(new, rows.index, rows.to_dict("records"), strict=True):
        event.flow = [label, values]


def find_names(columns: Iterable[str]) -> dict[str, str]:
    """Find the columns that say who, whom, which port and when, by their names.

    Of several, the meter's own wins, and then one that is called an address: what an exporter
    calls `source` is the log's path.
    """
    columns = list(columns)
    layout = known().layout_of(columns)
    declared = {name: layout.spelt(name) for name in columns if layout and layout.role(name)}
    columns.sort(key=lambda name: (name not in declared, not has_word(name, "address")))
    kinds = ["source", "destination", "destination_port", "start", "time"]
    return {
        kind: name
        for name in reversed(columns)
        for kind in kinds
        if is_named(declared.get(name, name), kind)
    }


def time_column(columns: Iterable[str]) -> str | None:
    """Name the column that says when a flow began, or failing that, when it was logged."""
    names = find_names(columns)
    return names.get("start") or names.get("time")


def microseconds(times: pd.Series) -> np.ndarray:
    """Turn datetimes into the numbers that events keep, with NaN for NaT: shape (rows,)."""
    return np.where(times.isna(), np.nan, times.to_numpy().astype("int64"))


def _rows(table: pd.DataFrame) -> Iterable[tuple]:
    """As `itertuples`, but several times as fast on text."""
    return zip(table.index.tolist(), *(table[name].tolist() for name in table), strict=True)


def describe(events: list[Event], detector: Detector) -> pd.DataFrame:
    """Return a row of `COLUMNS` for each event."""
    reasons = _reasons(events, detector)
    rows = [_row(event, why) for event, why in zip(events, reasons, strict=True)]
    table = pd.DataFrame(rows, [event.flow[0] for event in events], COLUMNS)
    times = {name: pd.to_datetime(table[name].astype(float), unit="us") for name in COLUMNS[:2]}
    return table.assign(**times)


def _row(event: Event, why: str) -> list[Any]:
    source, destination = event.ends
    if source is None:
        source = _crowd(len(event.partners))
    if destination is None:
        destination = _crowd(len(event.partners))
    ports = _ports(sorted(event.ports - {0}))
    predicted = event.classes.most_common(1)[0][0]
    when = [event.first, event.last]
    return [*when, source, destination, ports, event.flows, predicted, event.score, why]


def _crowd(count: int) -> str:
    if count >= MOST_PARTNERS:
        return f"over {count:,} addresses"
    return f"{count:,} addresses"


def _ports(ports: list[int]) -> str:
    if len(ports) > 3:
        return f"{len(ports):,} ports from {ports[0]} to {ports[-1]}"
    return " and ".join(map(str, ports))


def _reasons(events: list[Event], detector: Detector) -> list[str]:
    """Put into words the three columns that did most to raise each event's highest score."""
    if not events or not hasattr(detector.model_, "network_"):  # a forest has no gradients
        return [""] * len(events)
    flows = pd.DataFrame([event.flow[1] for event in events])
    parts, words = detector.explain(flows).to_numpy(), in_words(flows, detector.columns_)
    heaviest = np.argsort(-parts, axis=1, kind="stable")[:, :3]
    return [
        "; ".join(words(row, column) for column in columns if parts[row, column] > 0)
        for row, columns in enumerate(heaviest)
    ]
