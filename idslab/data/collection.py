"""Several files as one table: which of them belong, and which columns they share."""

import re
from dataclasses import dataclass, replace

from idslab.data.files import Paths, list_files, other_files
from idslab.data.layout import NotFlowsError
from idslab.data.read import read_blocks
from idslab.data.recognise import Table, recognise
from idslab.errors import IdslabError


@dataclass
class Collection:
    """Tables of one release, and the columns that all of them have."""

    tables: list[Table]
    features: list[str]
    numeric: list[str]
    context: list[str]  # what any of them has
    notes: list[str]

    @property
    def text(self) -> list[str]:
        numeric = set(self.numeric)
        return [name for name in self.features if name not in numeric]


def collect(what: Paths, label: str | None, part: str | None = None) -> Collection:
    """Recognise each file, and refuse a mixture of datasets or releases."""
    tables, passed_over = [], []
    for file in list_files(what):
        try:
            tables.append(recognise(file, label))
        except NotFlowsError as error:
            if file.named:
                raise
            passed_over.append(str(error))
    if not tables:
        raise IdslabError("\n".join(passed_over[:5]) or f"Found no data files in {what}.")
    first = tables[0]
    for table in tables:
        if table.kind != first.kind:
            raise IdslabError(
                f"{first.file.name} is {first.kind}, but {table.file.name} is {table.kind}. "
                "Their columns don't mean the same: load them separately."
            )
    notes = [f"Passed over: {reason}" for reason in passed_over]
    if others := other_files(what):
        notes.append(f"Not read, going by their suffix ({len(others)}): {', '.join(others[:10])}.")
    return _share_columns(_official_part(tables, part) if part else tables, notes)


def note_on_part(table: Table, rows: int) -> list[str]:
    """Say which side of the official split a file is. Mirrors swap names, so go by its rows."""
    parts = table.dataset.parts if table.dataset else {}
    for part, official in parts.items():
        if rows == official["rows"]:
            misnamed = any(re.search(other, table.file.name, re.I) for other in set(parts) - {part})
            despite = ", although its name says otherwise" if misnamed else ""
            return [f"{table.file.name} has the {rows:,} rows of the official {part} set{despite}."]
    return []


def _official_part(tables: list[Table], part: str) -> list[Table]:
    dataset = tables[0].dataset
    if dataset is None:
        raise IdslabError("A table of your own has no official split: leave out `part`.")
    rows = dataset.part(part)["rows"]
    found = [t for t in tables if sum(len(block.labels) for block in read_blocks(t)) == rows]
    if not found:
        raise IdslabError(
            f"None of these files is the official {part} set of {dataset.title}, which has "
            f"{rows:,} rows. Leave out `part` to load them as they are."
        )
    return found


def _share_columns(tables: list[Table], notes: list[str]) -> Collection:
    spelling = {name.casefold(): name for table in reversed(tables) for name in table.names}
    tables = [replace(t, names=[spelling[name.casefold()] for name in t.names]) for t in tables]
    first = tables[0]
    present = [set(table.columns("number", "text")) for table in tables]
    shared = set.intersection(*present)
    order = first.release.features if first.release else first.names
    features = [name for name in order if name in shared]
    if not features:
        raise IdslabError(
            "There is no feature to learn from: the files share no column beyond the label, "
            "addresses, times and ids. Load files with the same columns."
        )
    # A column that holds numbers in one file holds them in all; a stray word is then reported.
    numbers = {name for table in tables for name in table.columns("number")} & shared
    for table in tables:
        for at, name in enumerate(table.names):
            if table.roles[at] in ("number", "text"):
                kind = table.roles[at] if name in shared else "ignored"
                table.roles[at] = "number" if name in numbers else kind

    context = list(dict.fromkeys(name for table in tables for name in table.columns("context")))
    partial = set.union(*present) - shared
    unused = {name for table in tables for name in table.columns("ignored")}
    unused = {f"a second {name}" if name in shared else name for name in unused - partial}
    for text, names in {
        "Left out, since not every file has them": sorted(partial),
        "Kept as context, never as features": context,
        "Left out as copies, as made from the label, or as unknown": sorted(unused - {""}),
    }.items():
        if names:
            notes.append(f"{text}: {', '.join(names)}.")
    return Collection(tables, features, [n for n in features if n in numbers], context, notes)
