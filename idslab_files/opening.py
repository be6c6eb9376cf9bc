"""Make one `Source` of whatever files, or DataFrame, someone has brought."""

from dataclasses import replace
from typing import TypeAlias

import pandas as pd

from idslab_files import blocks, roles, typed
from idslab_files.errors import IdslabError
from idslab_files.files import File, Paths, list_files
from idslab_files.layouts import Known, Layout
from idslab_files.names import fold, match
from idslab_files.packets.pcap import is_capture
from idslab_files.pipe import Pipe
from idslab_files.recognise import OWN, Table, open_sheet, recognise
from idslab_files.sheet import NotFlowsError
from idslab_files.source import Source

Data: TypeAlias = Paths | pd.DataFrame | Pipe


def open_source(
    what: Data, known: Known, label: str | None, keep: list[str], needs_label: bool, thorough: bool
) -> Source:
    """Recognise each file, refuse a mixture of kinds, and decide what each column is for.

    Args:
        keep: Columns to make features, whatever they are called.
        thorough: Go through every row of a table of one's own to learn what its columns hold.
    """
    notes: list[str] = []
    if isinstance(what, pd.DataFrame):
        tables = [recognise(typed.frame_sheet(what, "The DataFrame"), label, needs_label, known)]
    elif isinstance(what, Pipe):
        from idslab_files.arriving import arriving_sheet  # a table needs no decoder

        tables = [recognise(arriving_sheet(what, keep, known), label, needs_label, known)]
    else:
        tables = _open_files(what, known, label, needs_label, [label] if label else keep, notes)
    first = tables[0]
    for table in tables:
        if table.kind != first.kind:
            raise IdslabError(
                f"{first.sheet.name} is {first.kind}, but {table.sheet.name} is {table.kind}. "
                "Their columns don't mean the same: load them separately."
            )
    spellings = [first.layout.spelt] if first.layout else []
    keep = list(match(keep, _spell_alike(tables, spellings), spellings).values())
    if first.layout and first.layout.dataset and _is_relative(tables, first.layout, known):
        relative = replace(first.layout, name="", title=OWN, dataset=None)
        tables = [replace(table, layout=relative) for table in tables]
    source = Source(tables, roles.decide(tables, keep, thorough, known.patterns), keep, notes)
    source.simulated = any(table.simulated for table in tables)
    _settle_columns(source)
    return source


def _open_files(
    what: Paths, known: Known, label: str | None, needs_label: bool, wanted: list[str], notes: list
) -> list[Table]:
    others, tables, passed_over = list[str](), [], []
    files = list_files(what, others)
    captures = [file for file in files if _is_capture(file)]
    recordings = {}
    if captures and not needs_label:
        from idslab_files.packets.captures import read_recordings  # a table needs no decoder

        recordings = {recording.files[0]: recording for recording in read_recordings(captures)}
    for file in files:
        try:
            if file in recordings:
                sheet = typed.capture_sheet(recordings[file], known.meter)
            elif file not in captures:
                sheet = open_sheet(file, wanted, known)
            elif needs_label:
                raise NotFlowsError(
                    f"{file.name} is a packet capture, which has no labels. Classify it with "
                    "`idslab detect`, or make a table with `idslab flows` and add a label column."
                )
            else:
                continue  # a later piece of a recording
            tables.append(recognise(sheet, label, needs_label, known))
        except NotFlowsError as error:
            if file.named:
                raise
            passed_over.append(str(error))
    if not tables:
        raise IdslabError("\n".join(passed_over[:5]) or f"Found no data files in {what}.")
    notes += [f"Passed over: {reason}" for reason in passed_over]
    if others:
        notes.append(f"Not read, going by their suffix ({len(others)}): {', '.join(others[:10])}.")
    return tables


def _is_capture(file: File) -> bool:
    with file.open_bytes() as stream:
        start = stream.read(12)
    return is_capture(start) if start else "cap" in file.name.partition(".")[2]


def _spell_alike(tables: list[Table], spellings: list) -> list[str]:
    """Give a column the same name in every table, and return all the names."""
    names: list[str] = []
    for table in tables:
        earlier = match(table.names, names, spellings)
        table.names = [earlier.get(name, name) for name in table.names]
        table.counts = {earlier.get(name, name): counts for name, counts in table.counts.items()}
        table.label = table.label and earlier.get(table.label, table.label)
        names = list(dict.fromkeys(filter(None, names + table.names)))
    return names


def _is_relative(tables: list[Table], layout: Layout, known: Known) -> bool:
    """Say whether tables that look like a dataset's are other data from a similar tool.

    People add a column to a dataset, or drop some. Other data has other labels as well, or else
    several new columns in place of old ones.
    """
    names = {name for table in tables for name in table.names if name} - {tables[0].label}
    new = [x for x in names - {*layout.columns} if not roles.is_named_as_context(x, known.patterns)]
    if not new or min(len(new), len(set(layout.features) - names)) >= 3:
        return bool(new)
    labelled = [x for x in tables if layout.label in x.names and not x.sheet.once]
    found = (x for table in labelled for x in blocks.frames(table, [], [str(layout.label)], float))
    labels = (fold(label) for block in found for label in block[layout.label].unique())
    return any(label and label not in layout.labels for label in labels)


def _settle_columns(source: Source) -> None:
    """Keep the features that every table has, and note what becomes of the other columns."""
    first, shared = source.first, set.intersection(*(set(t.names) for t in source.tables))
    if first.layout and first.layout.dataset:
        known = [name for name in first.layout.columns if name in source.roles]
        source.roles = dict.fromkeys(known, "") | source.roles
    if first.label:
        source.roles[first.label] = "label"
    partial = [name for name in source.columns("number", "text") if name not in shared]
    for text, names in {
        "Kept as context (address, id, time or label; see keep=)": source.columns("context"),
        "Kept as context, since a cell holds several numbers": source.columns("list"),
        "Left out as empty, as copies, as made from the label, or as unknown": sorted(
            source.columns("ignored")
        ),
    }.items():
        if names:
            source.notes.append(f"{text}: {', '.join(names)}.")
    if partial:
        listed = ", ".join(sorted(partial))
        source.left_out.append(f"Left out, since not every file has them: {listed}.")
    source.roles = {name: role for name, role in source.roles.items() if name not in partial}
    source.roles |= dict.fromkeys(source.columns("list"), "context")
