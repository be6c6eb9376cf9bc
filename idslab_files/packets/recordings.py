"""Captures as tables of packets. The files that a recorder rotated through are one recording."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from os.path import commonprefix

import pandas as pd
import pyarrow as pa

from idslab_files.packets.one_capture import SLIGHT, Account, notes_on, table_of
from idslab_files.paths import File
from idslab_files.rotated_names import join_pieces

LONGEST_PAUSE = 3600 * 10**6  # microseconds between one piece of a recording and the next
BLOCK_PACKETS = 200_000


def packets_arriving(
    read: Callable[[int], bytes], name: str, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield the packets in each stretch of bytes that `read` gives, in the order recorded.

    For a pipe, give `read1` or the like, which returns what has arrived and waits only for the
    first byte. What the user should know is added to `notes` at the end.
    """
    account = Account(name)
    try:
        yield from (table_of([batch]) for batch in account.decode(read))
    finally:
        notes += notes_on(name, [account])


@dataclass
class Recording:
    """One capture, or the pieces of one in time order. Its packets are numbered straight on."""

    files: list[File]
    empty: list[File] = field(default_factory=list)  # pieces that were passed over
    accounts: list[Account] = field(default_factory=list)  # of the latest reading

    @property
    def name(self) -> str:
        return self.files[0].name

    def start(self) -> pd.DataFrame | None:
        """Return the first block that has any packets, if there is one."""
        return next((table_of([batch]) for batch in self._batches() if len(batch)), None)

    def whole(self) -> pd.DataFrame:
        """Return (IP packets, 9) as in `packet.SCHEMA`, in time order, by Wireshark's numbers.

        `attrs["frames"]` is its length plus the counts in `attrs["left_out"]`, reason by reason.
        """
        packets = table_of(self._batches())
        if not packets["time"].is_monotonic_increasing:
            packets = packets.sort_values("time", kind="stable")
        frames = sum(account.frames for account in self.accounts)
        left_out = sum((account.left_out for account in self.accounts), Counter[str]())
        packets.attrs = {"frames": frames, "left_out": dict(left_out)}
        return packets

    def blocks(self, slack: float) -> Iterator[pd.DataFrame]:
        """Yield the packets some at a time, none more than `slack` seconds behind an earlier one.

        That takes a quick look at all the times first. A recording in worse order is sorted whole.
        """
        step_back = max(_survey(file).step_back for file in self.files)
        if step_back + SLIGHT > slack * 1e6:
            yield self.whole()
            return
        batches = []
        for batch in self._batches():
            batches.append(batch)
            if sum(map(len, batches)) >= BLOCK_PACKETS:
                yield table_of(batches)
                batches = []
        yield table_of(batches)

    @property
    def notes(self) -> list[str]:
        """A line for each thing that the user should know, once the packets have been read."""
        notes = [f"Passed over: {file.name} holds no packets." for file in self.empty]
        if len(self.files) > 1:
            notes.append(
                f"{self.name} to {self.files[-1].name}: {len(self.files):,} files are read as one "
                "recording, since their names differ only in numbers and their times follow on."
            )
        return notes + notes_on(self.name, self.accounts)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        accounts, before = [Account(file.name) for file in self.files], 0
        for file, account in zip(self.files, accounts, strict=True):
            if not _has_no_bytes(file):
                with file.open_bytes() as stream:
                    yield from account.decode(stream.read, before)
            before += account.frames
        self.accounts = accounts


def read_recordings(files: Sequence[File]) -> Iterator[Recording]:
    """Sort captures into recordings, which come in the order that their files were given.

    Files are pieces of one recording if their paths differ only in numbers, and each begins where
    the one before ended: at most a second earlier, or an hour later.
    """
    spans: dict[File, Account] = {}

    def by_times(positions: list[int]) -> list[list[int]]:
        place = {files[at]: at for at in positions}
        spans.update({file: _survey(file) for file in place})
        return [[place[file] for file in chain] for chain in _chains(list(place), spans)]

    paths = [f"{file.path.parent}{file.name}" for file in files]
    for positions in join_pieces(paths, by_times):
        first, *later = (files[at] for at in positions)
        pieces = [file for file in later if spans[file].frames]
        empty = [file for file in later if not spans[file].frames]
        yield Recording([first, *pieces], empty)


def _chains(files: list[File], spans: dict[File, Account]) -> list[list[File]]:
    """Chain the files that follow on from one another. Empty ones end the last chain."""
    timed = [file for file in files if spans[file].frames]
    timed.sort(key=lambda file: (spans[file].earliest, len(file.name), file.name))
    chains: list[list[File]] = []
    for file in timed:
        fitting = [x for x in chains if _follows(spans[x[0]], spans[x[-1]], spans[file])]
        if fitting:  # two recorders may rotate in step, and then the nearer name decides
            max(fitting, key=lambda chain: _likeness(chain[-1], file)).append(file)
        else:
            chains.append([file])
    if not chains:
        return [files]
    chains[-1] += [file for file in files if not spans[file].frames]
    return chains


def _follows(first: Account, last: Account, piece: Account) -> bool:
    # Going by the second alone, two copies of a very short capture would follow each other.
    overlap = min(SLIGHT, (last.latest - last.earliest) // 2)
    pause = piece.earliest - last.latest
    return piece.earliest > first.earliest and -overlap <= pause <= LONGEST_PAUSE


def _likeness(one: File, other: File) -> int:
    return len(commonprefix([f"{file.path}/{file.name}" for file in (one, other)]))


def _survey(file: File) -> Account:
    """Count and time a file's frames, without decoding them."""
    account = Account(file.name)
    if not _has_no_bytes(file):
        with file.open_bytes() as stream:
            for _ in account.walk(stream.read):
                pass
    return account


def _has_no_bytes(file: File) -> bool:
    with file.open_bytes() as stream:
        return not stream.read(1)
