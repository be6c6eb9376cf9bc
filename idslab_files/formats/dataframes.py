"""Formats that name their own columns: DataFrames, Parquet, Arrow and captures."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import feather, ipc

from idslab_files.columns.layouts import Meter
from idslab_files.errors import IdslabError
from idslab_files.packets.pcap import BLOCK_BYTES
from idslab_files.paths import File
from idslab_files.sheet import BLOCK_CELLS, HEAD_ROWS, NotFlowsError, Sheet

if TYPE_CHECKING:
    from idslab_files.packets.recordings import Recording

Blocks = Callable[[int], Iterator[list[pa.Array]]]  # rows in a block -> each block's columns
_NUMBERS = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean


def frame_sheet(frame: pd.DataFrame, name: str) -> Sheet:
    """Take a DataFrame's columns. Its index is not read."""
    blocks = partial(_in_blocks, lambda: [frame])
    return sheet_of(name, list(map(str, frame.columns)), len(frame), blocks)


def _in_blocks(frames: Callable[[], Iterable[pd.DataFrame]], rows: int) -> Iterator[list[pa.Array]]:
    for frame in frames():
        for start in range(0, len(frame), rows):
            yield [array_of(column) for _, column in frame.iloc[start : start + rows].items()]


def capture_sheet(recording: "Recording", new_meter: Callable[[], Meter]) -> Sheet:
    """Measure a capture's flows whenever they are read, or only once if they are few.

    The notes are known once they have been measured.
    """
    name = recording.name
    notes: list[str] = []
    starts: list[float] = []
    start = recording.start()
    if start is None:
        raise NotFlowsError(" ".join([f"{name} has no IP packets, so no flows.", *recording.notes]))

    def measure(at_once: bool) -> Iterator[pd.DataFrame]:
        meter, count = new_meter(), 0
        blocks = [recording.whole()] if at_once else recording.blocks(meter.slack)
        for block in meter.flows(blocks):
            count += len(block)
            yield block
        packets = sum(account.packets for account in recording.accounts)
        notes[:] = [f"{name}: {packets:,} packets make {count:,} flows.", *recording.notes]
        notes.extend(f"{name}: {note}" for note in meter.notes)
        starts[:] = [account.earliest / 1e6 for account in recording.accounts]

    size = sum(file.unpacked_size() for file in recording.files)
    is_short = size <= BLOCK_BYTES  # so its start is all of it
    first = pd.concat(measure(False) if is_short else new_meter().flows([start]))
    kept = None
    if is_short and len(first) <= HEAD_ROWS:  # few enough to hold, even for a folder of captures
        kept = first

    def flows(at_once: bool) -> Iterator[pd.DataFrame]:
        return measure(at_once) if kept is None else iter([kept])

    expected = len(first) * size // min(recording.files[0].unpacked_size(), BLOCK_BYTES)
    sheet = frame_sheet(first.head(HEAD_ROWS), name)
    cells = cells_of(name, sheet.header, partial(_in_blocks, partial(flows, False)))
    return replace(
        sheet, estimated_rows=expected, cells=cells, notes=notes, flows=flows, starts=starts
    )


@contextmanager
def _opened(file: File) -> Iterator[IO[bytes]]:
    with file.open_bytes() as stream:
        try:
            yield stream
        except (pa.ArrowInvalid, OSError) as error:
            raise file.damaged() from error


def parquet_sheet(file: File) -> Sheet:
    def blocks(rows: int) -> Iterator[list[pa.Array]]:
        with _opened(file) as stream:
            yield from (batch.columns for batch in pq.ParquetFile(stream).iter_batches(rows))

    with _opened(file) as stream:
        table = pq.ParquetFile(stream)
    return sheet_of(file.name, table.schema_arrow.names, table.metadata.num_rows, blocks)


def arrow_sheet(file: File, is_stream: bool) -> Sheet:
    """Read either of Arrow's formats, Feather or a stream: whole, whenever its rows are wanted."""

    def whole() -> pa.Table:
        with _opened(file) as stream:
            return ipc.open_stream(stream).read_all() if is_stream else feather.read_table(stream)

    def blocks(rows: int) -> Iterator[list[pa.Array]]:
        return (batch.columns for batch in whole().to_batches(rows))

    table = whole()
    return sheet_of(file.name, table.column_names, len(table), blocks)


def array_of(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers and words in one column
        return pa.array(column.astype("str"), from_pandas=True)


def cells_of(name: str, header: list[str], blocks: Blocks) -> Callable[..., Iterator[pa.Table]]:
    """Make a `sheet.Cells` of typed columns. It also takes the rows in a block, as `size`."""

    def cast(column: pa.Array, at: int, as_number: bool) -> pa.Array:
        if pa.types.is_duration(column.type):  # as a bare number it would lose its unit
            column = pa.array(column.to_pandas().astype("str"))
        is_number = any(is_kind(column.type) for is_kind in _NUMBERS)
        try:
            return column.cast(pa.float64() if as_number and is_number else pa.string(), safe=False)
        except pa.ArrowException as error:
            raise IdslabError(
                f"Column {header[at]!r} of {name} holds {column.type}, not numbers or text. "
                "Leave it out."
            ) from error

    def cells(numeric: set[int], marks: str, size: int = 0) -> Iterator[pa.Table]:
        for columns in blocks(size or max(1, BLOCK_CELLS // len(header))):
            yield pa.table({str(at): cast(x, at, at in numeric) for at, x in enumerate(columns)})

    return cells


def sheet_of(name: str, header: list[str], rows: int, blocks: Blocks) -> Sheet:
    if not header:
        raise IdslabError(f"{name} has no columns.")
    cells = cells_of(name, header, blocks)
    first_block = next(cells(set(), ".", HEAD_ROWS), pa.table({}))
    head = [[cell or "" for cell in row.values()] for row in first_block.to_pylist()]
    return Sheet(name, header, head, rows, cells)
