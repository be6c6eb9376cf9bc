"""Rows that wait on disk, because there may be too many to hold or to sort in memory."""

import pickle
import tempfile
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

RUN = 100_000  # rows that are sorted at once
SLICE = 2_000  # rows of a sorted run that are stored, and read back, together


class Place(NamedTuple):
    offset: int
    packed_size: int
    size: int


class Spool:
    """Give it tables, and go through them again later. Its file has no name, and goes with it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: list[Place] = []

    def __del__(self) -> None:
        self._file.close()

    def add(self, table: pd.DataFrame) -> None:
        data = pickle.dumps(table)  # safe here, since nobody else can write to the file
        packed = pa.compress(data, "lz4")
        self._places.append(Place(self._file.seek(0, 2), packed.size, len(data)))
        self._file.write(packed)

    def __getitem__(self, number: int) -> pd.DataFrame:
        place = self._places[number]
        self._file.seek(place.offset)
        packed = self._file.read(place.packed_size)
        return pickle.loads(pa.decompress(packed, place.size, "lz4"))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (self[number] for number in range(len(self._places)))


class Sorter:
    """Give it tables, and get all their rows back in the order of one column of numbers.

    This is a merge sort. Rows are sorted a run at a time, and stored in slices. The slices are then
    read back by their lowest values, so that only about one of each run is in memory at once.
    """

    def __init__(self, by: str) -> None:
        self.by = by
        self._unsorted: list[pd.DataFrame] = []
        self._slices = Spool()
        self._lowest: list[float] = []  # of each slice

    def add(self, rows: pd.DataFrame) -> None:
        if len(rows):
            self._unsorted.append(rows)
        if sum(map(len, self._unsorted)) >= RUN:
            self._store_run()

    def __iter__(self) -> Iterator[pd.DataFrame]:
        """Yield `RUN` rows at a time, and any that tie with the last of them."""
        if self._lowest and self._unsorted:
            self._store_run()
        waiting, fresh = self._unsorted, 0
        for number in np.argsort(self._lowest, kind="stable"):
            if fresh >= RUN:
                rest = yield from self._cut(waiting, below=self._lowest[number])
                waiting, fresh = [rest], 0
            waiting = [*waiting, self._slices[number]]
            fresh += len(waiting[-1])
        if waiting:
            rest = yield from self._cut(waiting, below=np.inf)
            if len(rest):
                yield rest

    def _store_run(self) -> None:
        rows = pd.concat(self._unsorted).sort_values(self.by, kind="stable")
        for start in range(0, len(rows), SLICE):
            self._slices.add(rows.iloc[start : start + SLICE])
        self._lowest += rows[self.by].iloc[::SLICE].tolist()
        self._unsorted = []

    def _cut(
        self, parts: list[pd.DataFrame], below: float
    ) -> Generator[pd.DataFrame, None, pd.DataFrame]:
        """Yield the full blocks whose values are all `below` any to come, and return the rest."""
        rows = pd.concat(parts).sort_values(self.by, kind="stable")
        while len(rows) >= RUN and rows[self.by].iloc[RUN - 1] < below:
            end = rows[self.by].searchsorted(rows[self.by].iloc[RUN - 1], side="right")
            yield rows.iloc[:end]
            rows = rows.iloc[end:]
        return rows
