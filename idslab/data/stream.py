"""The flow meter for packets that come in blocks, from a large file or a pipe.

The rules and the measures are those of `meter.py`. This file only keeps what they need between
blocks: a row and some totals for each open flow. Where the blocks are cut never changes a flow.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from idslab.data import meter
from idslab.data.meter import FIN, RST, TIMEOUT, microseconds

SLACK = 10.0  # seconds that a packet is held, in case an earlier one comes after it
MOST_HELD = 1_000_000  # packets
MOST_OPEN = 500_000  # flows. Past this, the oldest are ended early
REMEMBERED = 100_000  # ended flows, so that a connection which goes on keeps its direction
STEP = 200_000  # the last two limits are applied after every so many packets, whatever the blocks
SECOND = 1e6

# The columns of a packet that say whose it is, and the same of a flow.
ENDS = {"src_ip": "Src IP", "src_port": "Src Port", "dst_ip": "Dst IP", "dst_port": "Dst Port"}
TYPES = {"time": "datetime64[us]", "src_ip": "str", "dst_ip": "str"}
TYPES |= dict.fromkeys(["src_port", "dst_port", "payload_bytes", "window"], "int32")
TYPES |= dict.fromkeys(["protocol", "flags"], "uint8")
NO_PACKETS = pd.DataFrame(columns=list(TYPES)).astype(TYPES)
NO_FLOWS = meter.beginnings(NO_PACKETS.assign(forward=True))
NO_ROWS = meter.describe(NO_FLOWS, meter.no_totals(0))


class Meter:
    """Give it packets as they come, and it returns flows as they end, in the order they began.

    A flow's row is due `TIMEOUT` + `SLACK` seconds after its first packet, since until then more
    may come, and is returned within a second more. `notes` says what a user should know.
    """

    slack = SLACK

    def __init__(self) -> None:
        self.ended_early = self.restarts = 0
        self._begin()

    def _begin(self) -> None:
        self._open = _OpenFlows()
        self._held: list[pd.DataFrame] = []
        self._clock = -np.inf  # the latest time seen
        self._worked = -np.inf  # what that was at the last round of work
        self._passed = -np.inf  # the time of the last packet that was metered
        self._arrived = 0  # packets since then
        self._metered = 0

    def feed(self, packets: pd.DataFrame) -> pd.DataFrame:
        """Take (packets, 9) in the order recorded, and return the flows that are now over."""
        return _joined(self._hold(packets) + self._catch_up())

    def tick(self, now: pd.Timestamp) -> pd.DataFrame:
        """Return the flows that are over if nothing has come by `now`, on the packets' clock."""
        return _joined(self._advance(now.value // 1000 - SLACK * SECOND))

    def close(self) -> pd.DataFrame:
        """Return all the flows that are left, and start afresh."""
        ended = self._advance(np.inf)
        self._begin()
        return _joined(ended)

    def flows(self, blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Meter one recording, and yield its flows some at a time."""
        for packets in blocks:  # each waits for the next, so that the last is metered in one go
            ended = _joined(self._catch_up() + self._hold(packets))
            if len(ended):
                yield ended
        yield self.close()

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.ended_early:
            notes.append(
                f"more than {MOST_OPEN:,} flows were open at once, so the oldest "
                f"{self.ended_early:,} were ended early. Any further packets of theirs began new "
                "flows."
            )
        if self.restarts:
            notes.append(
                f"the clock stepped back by more than {SLACK:g} s, which ended all open flows "
                f"(times: {self.restarts:,})."
            )
        return notes

    def _hold(self, packets: pd.DataFrame) -> list[pd.DataFrame]:
        """Take packets in, unmetered. Return the flows that a step back in time has ended."""
        ended = []
        time = microseconds(packets["time"])
        while len(packets):
            clock = np.maximum(np.maximum.accumulate(time), self._clock)
            steps_back = clock - time > SLACK * SECOND
            count = int(np.append(steps_back, True).argmax())  # packets before the first such step
            if count:
                self._held.append(packets.iloc[:count])
                self._clock = clock[count - 1]
                self._arrived += count
            if count < len(packets):  # the clock was set back, and what is open can't go on
                ended.append(self.close())
                self.restarts += 1
            packets, time = packets.iloc[count:], time[count:]
        return ended

    def _catch_up(self) -> list[pd.DataFrame]:
        # The work grows with the open flows, so it isn't done for each of many small blocks.
        if self._clock >= self._worked + SECOND or self._arrived >= STEP:
            self._worked = self._clock
            return self._advance(self._clock - SLACK * SECOND)
        return []

    def _advance(self, horizon: float) -> list[pd.DataFrame]:
        """Meter the packets up to a time, and end the flows that have timed out by then."""
        packets = self._release(horizon)
        ended = []
        while len(packets):
            count = min(len(packets), STEP - self._metered % STEP)
            self._open.add(packets.iloc[:count])
            self._metered += count
            self._passed = microseconds(packets["time"].iloc[count - 1 : count])[0]
            if self._metered % STEP == 0:
                over = self._open.timed_out(self._passed)
                early = max(0, len(self._open) - over - MOST_OPEN)
                ended.append(self._open.end(over + early))
                self.ended_early += early
                self._open.forget(but=REMEMBERED)
            packets = packets.iloc[count:]
        return [*ended, self._open.end(self._open.timed_out(horizon))]

    def _release(self, horizon: float) -> pd.DataFrame:
        packets = pd.concat([NO_PACKETS, *self._held], ignore_index=True).astype(TYPES)
        if not packets["time"].is_monotonic_increasing:
            packets = packets.sort_values("time", kind="stable")
        time = microseconds(packets["time"])
        if (time[:1] < self._passed).any():  # it came after a tick had let later ones through
            packets["time"] = time.clip(self._passed).astype("int64").astype(TYPES["time"])
        count = max(int(np.searchsorted(time, horizon, side="right")), len(packets) - MOST_HELD)
        self._held = []
        if count < len(packets):
            self._held.append(packets.iloc[count:])
        self._arrived = 0
        return packets.iloc[:count]


def _joined(ended: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([rows for rows in ended if len(rows)] or [NO_ROWS], ignore_index=True)


class _OpenFlows:
    """Flows in the order that they began. The first `ended` are only remembered."""

    def __init__(self) -> None:
        self.ended = 0
        self.flows = NO_FLOWS
        self.state = _no_state(0)
        self.totals = meter.no_totals(0)  # of the open flows alone

    def __len__(self) -> int:
        return len(self.flows) - self.ended

    def add(self, packets: pd.DataFrame) -> None:
        """Meter packets that are in time order, and no earlier than any before them."""
        packets = packets.assign(key=_keys(packets), row=-1)
        is_wanted = pd.Series(self.state["key"]).isin(packets["key"]) & ~self.state["replaced"]
        recap = self._recap(np.flatnonzero(is_wanted))
        packets = meter.follow(pd.concat([recap, packets], ignore_index=True), TIMEOUT)

        # Flows are numbered as they begin, so a first packet has the highest number so far.
        highest = np.maximum.accumulate(packets["flow"].to_numpy())
        first = packets[np.diff(highest, prepend=-1) > 0]
        row_of_flow = self._find_rows(first)
        rows = row_of_flow[packets["flow"]]
        self._note_closing(packets, first, rows)
        meter.add_to(self.totals, packets.assign(flow=rows - self.ended).iloc[len(recap) :])

    def _find_rows(self, first: pd.DataFrame) -> np.ndarray:
        """Given each flow's first packet, return its row, shape (flows,). A new flow gets one."""
        row = first["row"].to_numpy(copy=True)
        is_new = row < 0
        count = is_new.sum()
        row[is_new] = len(self.flows) + np.arange(count)
        self.flows = pd.concat([self.flows, meter.beginnings(first[is_new])], ignore_index=True)
        _extend(self.totals, meter.no_totals(count))
        _extend(self.state, _no_state(count))
        self.state["key"][row] = first["key"]
        self.state["replaced"][row] = first["conversation"].duplicated(keep="last")
        return np.asarray(row)

    def _note_closing(self, packets: pd.DataFrame, first: pd.DataFrame, rows: np.ndarray) -> None:
        """Remember how far each flow has closed. `rows` has each packet's flow, (packets,)."""
        # A flow's first packet doesn't count towards closing it, whatever its flags.
        is_fin = packets["flags"].to_numpy() & FIN > 0
        is_fin[packets.index.get_indexer(first.index)] = False
        forward = packets["forward"].to_numpy()
        self.state["Fwd FIN"][rows[is_fin & forward]] = True
        self.state["Bwd FIN"][rows[is_fin & ~forward]] = True
        self.state["closed"][rows[packets["closed"]]] = True

    def _recap(self, rows: np.ndarray) -> pd.DataFrame:
        """Make up to four packets a flow, which bring the meter back to where it stands."""
        if not len(rows):
            return NO_PACKETS.assign(key=0, row=0)
        flows = self.flows.iloc[rows]
        # A flow that has ended must not take more packets, so it is made to look timed out.
        too_long = int((TIMEOUT + 1) * SECOND)
        ago = np.where(rows < self.ended, too_long, 0).astype("timedelta64[us]")
        out = pd.DataFrame({ours: flows[theirs] for ours, theirs in ENDS.items()}).assign(
            time=flows["Timestamp"] - ago,
            protocol=flows["Protocol"],
            flags=0,
            payload_bytes=0,
            window=0,
            key=self.state["key"][rows],
            row=rows,
        )
        back = out.set_axis(["dst_ip", "dst_port", "src_ip", "src_port", *out.columns[4:]], axis=1)
        steps = (out, "Fwd FIN", FIN), (back, "Bwd FIN", FIN), (out, "closed", RST)
        later = [way[self.state[name][rows]].assign(flags=flag) for way, name, flag in steps]
        return pd.concat([out, *later]).astype(TYPES)

    def timed_out(self, now: float) -> int:
        """Count the open flows that no packet at this time could join."""
        began = microseconds(self.flows["Timestamp"].iloc[self.ended :])
        return int(np.searchsorted(began, now - TIMEOUT * SECOND))

    def end(self, count: int) -> pd.DataFrame:
        """End the oldest open flows, and return their rows."""
        if not count:
            return NO_ROWS
        flows = self.flows.iloc[self.ended : self.ended + count].reset_index(drop=True)
        rows = meter.describe(flows, {name: total[:count] for name, total in self.totals.items()})
        self.totals = {name: total[count:] for name, total in self.totals.items()}
        self.ended += count
        return rows

    def forget(self, but: int) -> None:
        """Forget all the ended flows but the latest."""
        count = max(0, self.ended - but)
        self.flows = self.flows.iloc[count:]
        self.ended -= count
        self.state = {name: column[count:] for name, column in self.state.items()}


def _no_state(flows: int) -> meter.Totals:
    marks = {name: np.zeros(flows, bool) for name in ("replaced", "Fwd FIN", "Bwd FIN", "closed")}
    return {"key": np.zeros(flows, "int64"), **marks}


def _extend(columns: meter.Totals, more: meter.Totals) -> None:
    for name in columns:  # one at a time, so that only one is ever held twice
        columns[name] = np.concatenate([columns[name], more.pop(name)])


def _keys(packets: pd.DataFrame) -> np.ndarray:
    """Hash each packet's conversation. If two share a hash, a flow is looked at needlessly."""
    key = packets["protocol"].to_numpy("int64")
    for end in "src", "dst":
        codes, addresses = pd.factorize(packets[f"{end}_ip"])
        hashes = np.fromiter(map(hash, addresses.to_numpy()), "int64", len(addresses))
        key = key + hashes[codes] * (2 * packets[f"{end}_port"].to_numpy("int64") + 1)
    return key
