"""Read a table a block at a time, so that a large file never sits in memory as text."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from idslab.data import numbers
from idslab.data.files import check_size
from idslab.data.layout import MAX_LINE_LENGTH, check_line
from idslab.data.recognise import Table
from idslab.errors import IdslabError

BLOCK_CHARACTERS = 3_000_000
BLOCK_CELLS = 1_000_000


@dataclass
class Block:
    """Some rows of a table. Blank lines and repeated headers are not rows."""

    numbers: pd.DataFrame  # float32; NaN where a value is missing
    text: pd.DataFrame  # text features and context, without padding
    labels: pd.Series  # as written, without padding


def read_blocks(table: Table) -> Iterator[Block]:
    """Yield every row of a table, or fail with a message that names the file and the fault."""
    is_parquet = table.layout.separator is None
    rows = 0
    for cells in _one_ahead(_parquet_cells(table) if is_parquet else _text_cells(table)):
        block = _to_block(table, _without_non_rows(table, cells))
        rows += len(block.labels)
        yield block
    if not rows:
        raise IdslabError(f"{table.file.name} has a header and no rows. Export it again.")


def _one_ahead(blocks: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parse the next block in a second thread while the caller cleans this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def _used(table: Table) -> dict[str, str]:
    """Map the position of each column we read to its role. Names can repeat; positions can't."""
    return {str(at): role for at, role in enumerate(table.roles) if role != "ignored"}


def _parquet_cells(table: Table) -> Iterator[pa.Table]:
    positions = [str(at) for at in range(len(table.names))]
    with table.file.open_bytes() as stream:
        for batch in pq.ParquetFile(stream).iter_batches(BLOCK_CELLS // len(positions)):
            cells = pa.table(batch).rename_columns(positions)
            columns = {}
            for at, role in _used(table).items():
                kind = cells[at].type
                is_number = pa.types.is_floating(kind) or pa.types.is_integer(kind)
                wanted = pa.float64() if role == "number" and is_number else pa.string()
                try:
                    columns[at] = cells[at].cast(wanted, safe=False)
                except pa.ArrowException as error:
                    raise IdslabError(
                        f"Column {table.names[int(at)]!r} of {table.file.name} holds {kind}, "
                        "not numbers or text. Save the file without it."
                    ) from error
            yield pa.table(columns)


def _text_cells(table: Table) -> Iterator[pa.Table]:
    file, quote, size = table.file, table.layout.quote, 0
    with file.open_text() as stream:
        for _ in range(table.layout.skip_lines):
            stream.readline()
        while text := stream.read(BLOCK_CHARACTERS):
            text += stream.readline(MAX_LINE_LENGTH)
            if quote in text and text.count(quote) % 2:  # a quoted cell runs on to another line
                for line in iter(lambda: stream.readline(MAX_LINE_LENGTH), ""):
                    text += line
                    if line.count(quote) % 2 or len(text) > 2 * BLOCK_CHARACTERS:
                        break
            # A line over the limit leaves a stretch of half that length with no line break.
            for start in range(0, len(text), MAX_LINE_LENGTH // 2):
                begin, end = text.rfind("\n", 0, start) + 1, text.find("\n", start)
                check_line(file, text[begin : end if end >= 0 else None])
            check_size(file.name, size := size + len(text))
            try:
                yield _parse(table, text, pa.float64())
            except pa.ArrowInvalid:
                # Some cell is no plain number. Take this block as text, and look at each cell.
                yield _parse(table, text, pa.string())


def _parse(table: Table, text: str, number_type: pa.DataType) -> pa.Table:
    layout, ragged = table.layout, []

    def on_wrong_width(row: csv.InvalidRow) -> str:
        is_comment = row.text.startswith(("#", "%"))
        if re.search(r"\w", row.text) and not is_comment:
            ragged.append(row)
            return "error"
        return "skip"

    types = {at: number_type if r == "number" else pa.string() for at, r in _used(table).items()}
    try:
        return csv.read_csv(
            pa.BufferReader(text.encode()),
            csv.ReadOptions(
                column_names=[str(at) for at in range(len(table.names))],
                block_size=2 * BLOCK_CHARACTERS,
                use_threads=False,
            ),
            csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=layout.quote,
                newlines_in_values=layout.quote in text,
                invalid_row_handler=on_wrong_width,
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=["", " "],
                decimal_point=table.decimal,
            ),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise
        raise IdslabError(
            f"{table.file.name} has a line of {ragged[0].actual_columns} cells where its table has "
            f"{len(table.names)}: {ragged[0].text[:60]!r}. If the file is cut off, download it "
            "again; otherwise mend or delete that line."
        ) from error


def _without_non_rows(table: Table, cells: pa.Table) -> pa.Table:
    """Remove lines of nothing but separators, and headers in the middle of joined files."""
    blank = np.ones(len(cells), dtype=bool)
    header_cells = np.zeros(len(cells), dtype=int)
    for at, column in zip(cells.column_names, cells.columns, strict=True):
        if column.type != pa.string():
            if blank.any():
                blank &= column.is_null().to_numpy()
            continue
        column = pc.utf8_trim(column.fill_null(""), " \t\ufeff\xa0")
        _check_quotes(table, column)
        blank &= pc.equal(column, "").to_numpy()
        name = table.layout.header[int(at)].strip().lower()
        header_cells += pc.equal(pc.utf8_lower(column), name).to_numpy()
    keep = ~blank & (header_cells <= cells.num_columns / 2)
    return cells if keep.all() else cells.filter(keep)


def _check_quotes(table: Table, column: pa.ChunkedArray) -> None:
    """Refuse a cell that holds whole rows, which is what two stray quotes make of them."""
    if separator := table.layout.separator:
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            if cell.count(separator) >= max(2, len(table.names) - 1):
                raise IdslabError(
                    f"{table.file.name} has a quote that doesn't close on its line, at "
                    f"{cell[:40]!r}. Remove or double it."
                )


def _to_block(table: Table, cells: pa.Table) -> Block:
    numeric = table.columns("number")
    values = np.empty((len(numeric), len(cells)), dtype=np.float32)
    rows_of = dict(zip(numeric, values, strict=True))
    zero_if_blank = table.release.blank_is_zero if table.release else []
    text = pd.DataFrame(index=range(len(cells)))
    labels = pd.Series(table.label_of_all, index=text.index, dtype="str")
    for at, role in _used(table).items():
        name, column = table.names[int(at)], cells[at]
        if role == "number":
            where = f"Column {name!r} of {table.file.name}"
            with np.errstate(over="ignore"):  # too large for float32 becomes infinite
                rows_of[name][:] = _as_numbers(column, table.decimal, where)
            if name in zero_if_blank:
                rows_of[name][np.isnan(rows_of[name])] = 0
        elif role == "label":
            labels = _stripped(column)
        else:
            text[name] = _stripped(column)
    return Block(pd.DataFrame(values.T, columns=numeric, copy=False), text, labels)


def _as_numbers(column: pa.ChunkedArray, decimal: str, where: str) -> np.ndarray:
    if column.type == pa.string():
        return numbers.parse(column.to_pandas(), decimal, where)
    return column.to_numpy()


def _stripped(column: pa.ChunkedArray) -> pd.Series:
    return pd.Series(pc.utf8_trim_whitespace(column.fill_null("")), dtype="str")
