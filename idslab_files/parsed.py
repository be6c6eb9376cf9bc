"""Cells that were parsed to learn what their columns hold, and are kept to save parsing again."""

import math
import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from idslab_files.columns import numbers


class Room(NamedTuple):
    """How much may be kept."""

    size: int = 100_000_000  # bytes
    kind: type = np.float64  # of the numbers


@dataclass
class Parsed:
    """All of one table's blocks, or none."""

    numeric: frozenset[str] = frozenset()  # the columns that were read as numbers
    mark: str = "."  # for decimals. Where it was unclear, they were whole numbers
    kind: type = np.float64
    blocks: list[pa.Table] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(cells.get_total_buffer_size() for cells in self.blocks)

    def add(self, cells: pa.Table) -> int:
        """Keep a block, and return the bytes that it takes."""
        columns = cells.columns
        places = [at for at, column in enumerate(columns) if column.type != pa.string()]
        values = _own_pages((len(places), len(cells)), self.kind)
        with np.errstate(over="ignore"):  # too large for float32 becomes infinite
            for at, row in zip(places, values, strict=True):
                row[:] = columns[at].to_numpy()
                columns[at] = pa.array(row)
        self.blocks.append(pa.table(columns, cells.column_names))
        return int(self.blocks[-1].get_total_buffer_size())

    def will_do(self, numeric: list[str], mark: str, kind: type) -> bool:
        """Say whether nothing has been lost that is now wanted. Text can still become numbers."""
        is_read_alike = self.numeric <= set(numeric) and self.mark in (mark, numbers.UNCLEAR)
        return bool(self.blocks) and is_read_alike and np.can_cast(kind, self.kind)

    def give_up(self) -> Iterator[pa.Table]:
        """Yield the blocks for the last time, so that each is freed once it has been used."""
        blocks, self.blocks = self.blocks, []
        while blocks:
            yield blocks.pop(0)


def _own_pages(shape: tuple[int, int], kind: type) -> np.ndarray:
    """Do as `np.empty`, but the system gets the memory back as soon as the array is freed."""
    pages = mmap.mmap(-1, 1 + math.prod(shape) * np.dtype(kind).itemsize, access=mmap.ACCESS_COPY)
    return np.ndarray(shape, kind, pages)
