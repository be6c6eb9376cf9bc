"""Decide from a file's contents what format it is in, and which dataset or tool it comes from."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files.columns import cell_types
from idslab_files.columns.layouts import Known, Layout
from idslab_files.columns.names import fold, match, tidy
from idslab_files.errors import IdslabError
from idslab_files.formats import dataframes
from idslab_files.formats.header import text_sheet
from idslab_files.parsed import Parsed
from idslab_files.paths import File
from idslab_files.sheet import NotFlowsError, Sheet

ARROW_STREAM = b"\xff\xff\xff\xff"
OWN = "a table of your own"
_LABEL_NAME = re.compile(r"label|class|attack|target|category|outcome|verdict|type|^y$")


@dataclass
class Table:
    """A sheet whose columns have their proper names."""

    sheet: Sheet
    names: list[str]  # in the sheet's order; "" for the second copy of a column
    layout: Layout | None = None
    label: str | None = None
    label_of_all: str | None = None  # where the file's name is the label
    counts: dict[str, cell_types.Counts] = field(default_factory=dict)  # of the first rows
    marks: str = "."  # for decimals and thousands
    simulated: bool = False
    other_events: Counter[str] = field(default_factory=Counter)  # rows that were no flows
    parsed: Parsed = field(default_factory=Parsed)

    @property
    def kind(self) -> str:
        return self.layout.title if self.layout else OWN

    def find(self, name: str) -> str | None:
        """Return the table's name for a column, however that is spelt."""
        spellings = [self.layout.spelt] if self.layout else []
        return match([name], self.names, spellings).get(name)


def open_sheet(file: File, wanted: list[str], known: Known) -> Sheet:
    """Open a table in whichever format it is. `wanted` names help to find a header."""
    with file.open_bytes() as stream:
        start = stream.read(2000)
    if start.startswith(b"PAR1"):
        return dataframes.parquet_sheet(file)
    if start.startswith((b"ARROW1", b"FEA1", ARROW_STREAM)):
        return dataframes.arrow_sheet(file, start.startswith(ARROW_STREAM))
    file = replace(file, cp1252_phrases=known.cp1252_phrases)
    if is_json(start):
        from idslab_files.formats.json_lines import json_sheet

        return json_sheet(file, known)
    return text_sheet(file, wanted, known)


def is_json(start: bytes) -> bool:
    """Say whether text begins with a JSON object, under any comments."""
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*(#.*\n\s*)*\{\s*"', start))


def recognise(sheet: Sheet, label: str | None, needs_label: bool, known: Known) -> Table:
    """Understand a sheet as a catalogue release, as a tool's output, or as any table."""
    layout = known.layout_of(sheet.header)
    if layout and layout.glue:
        for at in reversed(range(len(sheet.header))):
            sheet = _unglued(sheet, at, layout.glue)
    table = Table(sheet, _names(sheet, layout), layout)
    if layout:
        table.layout = _by_its_labels(table, layout, known)
    else:
        _refuse_a_list_of_columns(table, known)
    _find_label(table, label)
    if table.label is None and (needs_label or label):
        if layout and layout.label:  # these are flows for certain, and must not be passed over
            raise IdslabError(_why_no_label(table, label))
        raise NotFlowsError(_why_no_label(table, label))
    head = np.array(sheet.head, object).reshape(-1, len(table.names))  # (rows, columns)
    counts = cell_types.count([pa.array(cells, pa.string()) for cells in head.T], sheet.separator)
    table.counts = dict(zip(table.names, counts, strict=True))
    table.simulated = any(row[0].endswith(known.watermark) for row in sheet.head[:1])
    table.simulated |= bool(sheet.flows) and sheet.name.startswith("simulated-")  # a capture's mark
    table.sheet = replace(sheet, head=[])  # over a folder of files they would add up to gigabytes
    return table


def _unglued(sheet: Sheet, at: int, glue: str) -> Sheet:
    """Part a column whose name shows that it holds several."""
    names = sheet.header[at].strip().split(glue)
    if len(names) == 1:
        return sheet
    more = len(names) - 1

    def parted(column: Any) -> list[pa.Array]:
        spaced = pc.replace_substring(column.fill_null(""), "\xa0", " ")
        padded = pc.binary_join_element_wise(spaced, glue * more, "")
        parts = pc.split_pattern(padded, glue, max_splits=more)
        return [pc.list_element(parts, place) for place in range(len(names))]

    def cells(numeric: set[int], marks: str) -> Iterator[pa.Table]:
        # The sheet underneath knows its columns by their places before the parting.
        on_the_left = {place for place in numeric if place < at}
        on_the_right = {place - more for place in numeric if place > at + more}
        for block in sheet.cells(on_the_left | on_the_right, marks):
            columns = [*block.columns[:at], *parted(block[at]), *block.columns[at + 1 :]]
            yield pa.table({str(place): column for place, column in enumerate(columns)})

    glued = pa.array([row[at] for row in sheet.head], pa.string())
    parts = zip(sheet.head, *(part.to_pylist() for part in parted(glued)), strict=True)
    head = [[*row[:at], *new, *row[at + 1 :]] for row, *new in parts]
    header = [*sheet.header[:at], *names, *sheet.header[at + 1 :]]
    return replace(sheet, header=header, head=head, cells=cells)


def _names(sheet: Sheet, layout: Layout | None) -> list[str]:
    """Give a dataset's columns its own names. Any other table keeps its spelling."""
    names: list[str] = []
    seen: set[str] = set()
    for at, cell in enumerate(sheet.header):
        unquoted = re.sub(r"^(['\"`])(.*)\1$", r"\2", tidy(cell)).strip()
        name = unquoted or f"Unnamed: {at}"
        if layout and layout.dataset:
            name = layout.spelt(name)
        if name.casefold() not in seen:
            names.append(name)
        elif layout and layout.label:  # it was published with a column twice
            names.append("")
        else:
            raise IdslabError(f"{sheet.name} has two columns named {name!r}. Rename one.")
        seen.add(name.casefold())
    return names


def _by_its_labels(table: Table, layout: Layout, known: Known) -> Layout:
    """Find a relative that has the same columns, and is known only by how its labels end."""
    for other in known.layouts:
        if other.like == layout.name and other.label_suffix and other.label in table.names:
            labels = list(filter(None, _cells(table, other.label)))
            if labels and all(label.endswith(other.label_suffix) for label in labels):
                return other
    return layout


def _refuse_a_list_of_columns(table: Table, known: Known) -> None:
    for name in table.names[:5]:
        layout = known.layout_of(_cells(table, name))
        if layout and layout.dataset:
            raise NotFlowsError(
                f"{table.sheet.name} describes the columns of {layout.title}; it holds no flows. "
                "Load the data files instead."
            )


def _find_label(table: Table, label: str | None) -> None:
    """Take the column that was asked for, or else the layout's own, or else the file's name."""
    layout = table.layout
    if label:
        table.label = table.find(label)
        return
    if layout is None:
        return
    if layout.label:
        table.label = table.find(layout.label)
    if layout.label_in_file_name and not table.label:
        found = re.fullmatch(layout.label_in_file_name, table.sheet.name, re.IGNORECASE)
        if found and (fold(found[1]) in layout.labels or not layout.dataset):
            table.label = layout.label
            table.label_of_all = found[1]


def _why_no_label(table: Table, label: str | None) -> str:
    name, layout = table.sheet.name, table.layout
    advice = "Name its label column with label= (--label)"
    if layout and (layout.dataset or layout.label_in_file_name):
        if layout.label_in_file_name:
            advice += ", or give the file its published name"
        wanted = label or layout.label
        return f"{name} looks like {table.kind} but has no column {wanted!r}. {advice}."
    problem = "is not a catalogue dataset" if label is None else f"has no column {label!r}"
    listed = ", ".join(map(repr, _likely_labels(table)[:5]))
    return f"{name} {problem}. {advice}. Likely columns: {listed}."


def _likely_labels(table: Table) -> list[str]:
    """Guess by name, and then by having few values. A label is usually among the last columns."""
    last_first = table.names[::-1]
    by_name = [name for name in table.names if _LABEL_NAME.search(fold(name))]
    by_values = [name for name in last_first if 1 < len(set(_cells(table, name))) <= 50]
    return list(dict.fromkeys(by_name + by_values or last_first))


def _cells(table: Table, name: str) -> list[str]:
    at = table.names.index(name)
    return [row[at].strip() for row in table.sheet.head]
