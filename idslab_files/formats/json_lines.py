"""JSON with a flow on each line, as Zeek and Suricata write it."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json

from idslab_files.columns.layouts import Known
from idslab_files.columns.names import match
from idslab_files.errors import IdslabError
from idslab_files.formats import dataframes
from idslab_files.paths import File
from idslab_files.sheet import MAX_COLUMNS, Cells, NotFlowsError, Sheet, is_flow
from idslab_files.threads import in_threads

LINES = 10_000  # in a block
Columns = dict[str, pa.Array]


def json_sheet(file: File, known: Known) -> Sheet:
    names, count = _survey(file, known)

    def blocks(lines: File, size: int) -> Iterator[list[pa.Array]]:
        for rows, block in _blocks(lines, size):
            yield [block[name] if name in block else pa.nulls(rows) for name in names]

    def more(rest: File) -> Cells:
        return dataframes.cells_of(file.name, names, partial(blocks, rest))

    return replace(dataframes.sheet_of(file.name, names, count, partial(blocks, file)), more=more)


def _survey(file: File, known: Known) -> tuple[list[str], int]:
    """Return the columns' names and the number of lines.

    A key that a line lacks is a gap, so every line must be seen before the columns are known.
    """
    names: dict[str, None] = {}  # a set that keeps its order
    in_flows: set[str] = set()
    count = 0
    for rows, block in _blocks(file, LINES):
        names |= dict.fromkeys(block)
        in_flows |= _filled_in_flows(block, known)
        count += rows
        if len(names) > MAX_COLUMNS:
            break  # Sheet refuses it
    if layout := known.layout_of(list(names)):
        if layout.events and in_flows:
            names = dict.fromkeys(name for name in names if name in in_flows)
        present = match(layout.optional, names, [layout.spelt])
        names |= dict.fromkeys(name for name in layout.optional if name not in present)
    return list(names), count


def _filled_in_flows(block: Columns, known: Known) -> set[str]:
    """In a log of several kinds of event, name the columns in which a flow has a value."""
    layout = known.layout_of(list(block))
    events = layout.events if layout else {}
    signs = [is_flow(block[theirs], events[name]) for name, theirs in match(events, block).items()]
    if not signs:
        return set()
    flows = pa.array(np.all(signs, axis=0))
    return {name for name, column in block.items() if len(column.filter(flows).drop_null())}


def _blocks(file: File, size: int) -> Iterator[tuple[int, Columns]]:
    """Yield some rows at a time: how many, and their columns."""
    lines = enumerate(file.lines(), 1)
    numbered = ((number, line) for number, line in lines if line.strip() and line[0] != "#")
    blocks = iter(lambda: dict(islice(numbered, size)), {})
    return in_threads(partial(_columns_of, file.name), blocks, threads=2)


def _columns_of(file_name: str, lines: dict[int, str]) -> tuple[int, Columns]:
    """Parse some lines, which are given by their numbers."""
    columns = _at_once(list(lines.values()))
    if columns is None:
        records = [_record(line, number, file_name) for number, line in lines.items()]
        table = pd.DataFrame(records, dtype=object)
        columns = {name: dataframes.array_of(column) for name, column in table.items()}
    return len(lines), columns


def _at_once(lines: list[str]) -> Columns | None:
    """Let Arrow read the lines, as it can if each is sound and each key keeps to one type."""
    if any(line.count("[") + line.count("{") > 200 for line in lines if len(line) > 1000):
        return None  # Arrow has no limit on depth
    data = "".join(lines).encode()
    options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    with suppress(pa.ArrowException):
        table = pyarrow.json.read_json(pa.BufferReader(data), options)
        schema = pa.schema(_as_written(pa.struct(table.schema)))
        if schema != table.schema:
            as_text = pyarrow.json.ParseOptions(explicit_schema=schema)
            table = pyarrow.json.read_json(pa.BufferReader(data), options, as_text)
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        if len(table) == len(lines):
            columns = (_without_lists(column.combine_chunks()) for column in table.columns)
            return dict(zip(table.column_names, columns, strict=True))
    return None


def _as_written(kind: pa.DataType) -> pa.DataType:
    """Put text in place of times, which Arrow finds in some blocks and not in others."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_as_written(field.type)) for field in kind])
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _without_lists(column: pa.Array) -> pa.Array:
    if not pa.types.is_list(column.type):
        return column
    return pa.array([None if x is None else _joined(x) for x in column.to_pylist()], pa.string())


def _record(line: str, number: int, file_name: str) -> dict[str, Any]:
    try:
        return _flat(json.loads(line))
    except (ValueError, RecursionError, AttributeError) as error:
        # If even the first line fails, this is some other JSON, which a folder may well hold.
        refusal = NotFlowsError if number == 1 else IdslabError
        raise refusal(
            f"Line {number:,} of {file_name} is not one whole JSON object. The kit reads "
            "JSON with a flow on each line: mend that line, or save the file as CSV."
        ) from error


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn {"id": {"orig_h": x}} into {"id.orig_h": x}."""
    flat: dict[str, Any] = {}
    for name, value in record.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = _joined(value) if isinstance(value, list) else value
    return flat


def _joined(values: list[Any]) -> str:
    """Write a list as Zeek's text does."""
    return ",".join(map(str, values))
