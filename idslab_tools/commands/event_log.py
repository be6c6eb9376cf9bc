"""What `idslab detect` says of events: a line as each begins, a file of them, and the largest."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from idslab.errors import IdslabError
from idslab.events import Event, Events, describe
from idslab_files import Sorter
from idslab_tools.commands.checked_input import Reading
from idslab_tools.commands.log_clock import LogClock
from idslab_tools.commands.output import Write

SHOWN = 10
AT_ONCE = 5000  # events that are explained together
TIME, CLASS, SCORE = " time", " class", " score"  # the reader lets no name begin with a space


class Watch:
    """Follows the events in a run's blocks. Of those that have ended it keeps only the largest.

    A pipe's alarms are taken as they come. A file's wait until the end, to be put in time order.
    """

    def __init__(self, reading: Reading, needed: bool) -> None:
        """With no addresses or no harmless class there are no events: an error, if `needed`."""
        self.reading, self.detector = reading, reading.detector
        self.count, self.flows = 0, 0
        self._needed, self._why_no_times = needed, ""
        self._largest: list[Event] = []
        self._announced: set[Event] = set()
        self._write: Write | None = None
        self._waiting = Sorter(TIME)
        self._clock = LogClock(reading.pipe.tell) if reading.pipe else None
        self.events: Events | None = None
        try:
            self.events = self._new_events()
        except IdslabError:
            if needed:
                raise

    def _new_events(self) -> Events:
        if not self.detector.benign_:
            raise IdslabError(
                "This detector has no harmless class, so it raises no alarms to make events "
                "of. Name one with train --benign."
            )
        return Events(self.reading.columns)

    @contextmanager
    def writing_to(self, write: Write | None) -> Iterator[None]:
        """Write each event as it ends. However the run ends, the open ones end with it."""
        self._write = write
        try:
            yield
            for alarms in self._waiting:
                self._gather(alarms)
        finally:
            if self.events:
                self._record(self.events.close())

    def add(self, block: pd.DataFrame, predicted: np.ndarray, scores: np.ndarray) -> list[Event]:
        """Take a classified block, and return the events that it ends."""
        if not self.events:
            return []
        is_alarm = ~np.isin(predicted, self.detector.benign_)
        alarms = block[is_alarm].assign(**{CLASS: predicted[is_alarm], SCORE: scores[is_alarm]})
        if self._clock is None:
            alarms[TIME] = self._times(alarms)
            self._waiting.add(alarms[alarms[TIME].notna()])
            return self._gather(alarms[alarms[TIME].isna()])
        alarms[TIME] = self._clock.read(self._times(block))[is_alarm]
        return self._gather(alarms) + self.wait(0)

    def wait(self, seconds: float) -> list[Event]:
        """Let a pipe's clock run on, and return the events that have then been quiet too long."""
        if not (self.events and self._clock):
            return []
        self._clock.wait(seconds)
        ended = self.events.advance(self._clock.now)
        self._record(ended)
        return ended

    def _times(self, block: pd.DataFrame) -> np.ndarray:
        try:
            return self.reading.times(block)
        except IdslabError as error:  # the alarms themselves don't depend on the dates
            if self._needed:
                raise
            self._why_no_times = f"The events have no times. {error}"
            return np.full(len(block), np.nan)

    def _gather(self, alarms: pd.DataFrame) -> list[Event]:
        if not self.events or alarms.empty:
            return []
        added = [alarms[name].to_numpy() for name in (CLASS, SCORE, TIME)]
        ended = self.events.add(alarms.drop(columns=[CLASS, SCORE, TIME]), *added)
        self._record(ended)
        return ended

    def news(self, ended: list[Event]) -> Iterator[str]:
        """Announce the events that have begun since the last call, given those that have ended."""
        going = list(self.events.open.values()) if self.events else []
        new = [event for event in ended + going if event not in self._announced]
        self._announced = set(going)
        for row in self._rows(new):
            yield f"Event: {_headline(row)}, {row.flows:,} so far. {_details(row)}"
        if len(new) > SHOWN:
            yield f"And {len(new) - SHOWN:,} smaller events."

    def summary(self) -> Iterator[str]:
        if self.count:
            yield f"Alarms by source and destination ({self.flows:,} flows), as events:"
            for row in self._rows(self._largest):
                yield f"{row.flows:>11,}  {_headline(row)}\n{'':13}{_details(row)}"
        if self.count > SHOWN:
            others = self.flows - sum(event.flows for event in self._largest)
            yield f"{others:>11,}  in the {self.count - SHOWN:,} others"
        if self._why_no_times:
            yield self._why_no_times

    def _record(self, ended: list[Event]) -> None:
        self.count += len(ended)
        self.flows += sum(event.flows for event in ended)
        self._largest = _largest(self._largest + ended)
        for at in range(0, len(ended), AT_ONCE):
            if self._write:
                table = describe(ended[at : at + AT_ONCE], self.detector)
                self._write(table.assign(score=table["score"].round(9)))

    def _rows(self, events: list[Event]) -> list[pd.Series]:
        table = describe(_largest(events), self.detector)
        return [row for _, row in table.iterrows()]


def _largest(events: list[Event]) -> list[Event]:
    return sorted(events, key=lambda event: -event.flows)[:SHOWN]


def _headline(row: pd.Series) -> str:
    verdict = f"mostly {row.predicted}" if row.flows > 1 else row.predicted
    return f"{row.source} -> {row.destination}, {verdict}"


def _details(row: pd.Series) -> str:
    times = dict.fromkeys(f"{x:%Y-%m-%d %H:%M:%S}" for x in row[["first", "last"]].dropna())
    facts = []
    if times:
        facts.append(" to ".join(times))
    if row.ports:
        facts.append(row.ports if "ports" in row.ports else f"port {row.ports}")
    facts.append(f"highest score {row.score:.4f}")
    if row.why:
        return f"{', '.join(facts)}: {row.why}"
    return ", ".join(facts)
