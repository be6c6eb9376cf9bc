"""One capture's packets as they arrive, with an account of those that are not among them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from idslab_files.errors import IdslabError
from idslab_files.packets import packet, pcap

SLIGHT = 1_000_000  # microseconds. Queues and network cards put packets out of order by less


@dataclass
class Account:
    """What has been read of one file or pipe so far. `name` is what messages call it."""

    name: str
    frames: int = 0
    packets: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    unwrapped: Counter[str] = field(default_factory=Counter)
    cut_short: bool = False
    earliest: int = pcap.LATEST_TIME  # microseconds since 1970
    latest: int = -1
    step_back: int = 0  # the most that a frame's time was behind an earlier frame's
    step_at: int = 0  # that frame's number

    def walk(self, read: pcap.Read) -> Iterator[pcap.Frames]:
        """Yield a capture's frames, from its first byte, and count and time them."""
        data = pcap.read_at_least(read, 12)
        if not pcap.is_capture(data):
            raise IdslabError(
                f"{self.name} is not a pcap or pcapng capture. Wireshark can save it as one."
            )
        try:
            for frames in pcap.frames(read, data):
                if len(frames.start):
                    self._time(frames)
                    self.frames += len(frames.start)
                    yield frames
        except pcap.DamagedError as error:
            raise self._damaged(str(error)) from None
        except pcap.CutShortError:
            if not self.frames:
                raise self._damaged("it ends too soon") from None
            self.cut_short = True

    def decode(self, read: pcap.Read, before: int = 0) -> Iterator[pa.RecordBatch]:
        """Yield a capture's packets in file order, numbered from `before` + 1."""
        for frames in self.walk(read):
            earlier = before + self.frames - len(frames.start)
            packets, left_out, unwrapped = packet.decode(frames, earlier)
            self.packets += len(packets)
            self.left_out += left_out
            self.unwrapped += unwrapped
            yield packets
        links = [reason for reason in self.left_out if reason.startswith("link type")]
        if links and not self.packets:
            raise IdslabError(
                f"{self.name} was recorded with {' and '.join(links)}, which the kit can't read. "
                "Record Ethernet, Linux cooked, loopback or raw IP; for Wi-Fi, turn monitor mode "
                "off."
            )

    def _time(self, frames: pcap.Frames) -> None:
        """Note the earliest and the latest time, and the furthest that the clock steps back."""
        timed = np.flatnonzero(frames.link_type != pcap.NO_LINK)
        times = frames.time[timed]
        if not len(times):
            return
        clock = np.maximum(np.maximum.accumulate(times), self.latest)
        behind = clock - times
        worst = behind.argmax()
        if behind[worst] > self.step_back:
            self.step_back = int(behind[worst])
            self.step_at = self.frames + int(timed[worst]) + 1
        self.earliest = min(self.earliest, int(times.min()))
        self.latest = int(clock[-1])

    def _damaged(self, problem: str) -> IdslabError:
        if not self.frames:
            return IdslabError(
                f"{self.name} is damaged before its first packet: {problem}. Copy it again."
            )
        return IdslabError(
            f"{self.name} is damaged after packet {self.frames:,}: {problem}. Copy it again, or "
            "keep the part before the damage with Wireshark's "
            f"`editcap -r FILE kept.pcapng 1-{self.frames}`."
        )


def notes_on(name: str, accounts: list[Account]) -> list[str]:
    """Say what a user should know of a recording, given the account of each of its pieces."""
    frames = sum(account.frames for account in accounts)
    left_out = sum((account.left_out for account in accounts), Counter[str]())
    unwrapped = sum((account.unwrapped for account in accounts), Counter[str]())
    notes = []
    for reason, count in left_out.items():
        notes.append(f"{name}: {count:,} of {frames:,} packets left out: {reason}.")
    for wrapper, count in unwrapped.items():
        notes.append(f"{name}: {count:,} of {frames:,} packets unwrapped from {wrapper}.")
    for each in accounts:
        if each.cut_short:
            notes.append(
                f"{each.name} is cut off after packet {each.frames:,}. What comes before was read."
            )
        if not each.frames:
            notes.append(f"{each.name} holds no packets.")
        if each.earliest == each.latest and (each.latest == 0 or each.frames >= 100):
            notes.append(
                f"{each.name}: the clock {'stands still' if each.latest else 'is all zeros'}, so "
                "every duration and gap is 0 and no flow times out. Don't trust a detector on it."
            )
        if each.step_back > SLIGHT:
            notes.append(
                f"{each.name}: the clock steps back by {each.step_back / 1e6:,.1f} s at packet "
                f"{each.step_at:,}. If it was reset there, durations and gaps near it are wrong."
            )
    return notes


def table_of(batches: Iterable[pa.RecordBatch]) -> pd.DataFrame:
    """Join packets into one table."""
    # In one piece, since Arrow would otherwise join the pieces anew for each sort or selection.
    packets = pa.Table.from_batches(batches, packet.SCHEMA).combine_chunks().to_pandas()
    pa.default_memory_pool().release_unused()
    return packets.set_index("number")
