"""Decide what each column of some tables is for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from idslab_files.blocks import rows_of
from idslab_files.columns import cell_types, numbers, row_ids
from idslab_files.columns.layouts import Layout
from idslab_files.columns.names import Patterns
from idslab_files.errors import IdslabError
from idslab_files.parsed import Parsed, Room
from idslab_files.table import Table

FIRST_LOOK = 500  # rows, after which a column that plainly doesn't mark its rows is let go

# Besides a role, a declaration may say one of these, which leave the rest to the column's cells.
FEATURE = "feature"  # of numbers or of text
OPTIONAL = "optional"  # text, but the tool may have left it empty throughout
STRANGER = "stranger"  # nothing is known: it may be a feature, or an identifier
UNDECIDED = FEATURE, OPTIONAL, STRANGER


def decide(
    tables: list[Table], keep: Sequence[str], thorough: bool, patterns: Patterns, room: Room
) -> dict[str, str]:
    """Map each column to "number", "text", "label", "context", "list" or "ignored".

    What a declaration or a name doesn't settle is decided by the cells: of every row if `thorough`,
    else of the first rows. Columns in `keep` are features whatever their name. Each table is also
    given its decimal mark, and keeps the cells that were parsed if there is `room`.
    """
    roles = {}
    for table in tables:
        for name in filter(None, table.names):
            roles[name] = _declared(table, name, name in keep, patterns)
    undecided = [name for name, role in roles.items() if role in UNDECIDED]
    codes = {name for name in undecided if patterns.has_word(name, "code")}

    if thorough and undecided:
        for name in _count_and_find_row_ids(tables, roles, patterns, room):
            roles[name] = "context"
            undecided.remove(name)

    for name in undecided:
        roles[name] = _by_cells(roles[name], _total_counts(tables, name), name in codes)

    for table in tables:
        in_doubt = _number_counts(table, undecided, roles)
        for name in cell_types.lists(in_doubt, codes, table.sheet.separator, table.sheet.name):
            roles[name] = "text" if name in keep else "list"
        sure = _number_counts(table, table.names, roles)
        table.marks = cell_types.marks(list(sure.values()), table.sheet.separator)
    return roles


def _declared(table: Table, name: str, is_kept: bool, patterns: Patterns) -> str:
    """Return what is known of a column before its cells are seen."""
    if name == table.label:
        return "label"
    layout = table.layout
    role = layout.role(name) if layout else None
    if layout and role in ("feature", "text"):
        if not is_kept and _is_second_verdict(layout, name, table.label):
            return "context"
        return _declared_feature(layout, layout.spelt(name))
    if is_kept:
        return FEATURE
    if role:
        return role
    if layout and layout.dataset:  # a column that a release lacks may be someone's encoded label
        return "ignored"
    return "context" if is_named_as_context(name, patterns) else STRANGER


def _is_second_verdict(layout: Layout, name: str, label: str | None) -> bool:
    """Say whether a column and the label are both answers of the tool's own classifier."""
    return {layout.spelt(name), layout.spelt(label or "")} <= set(layout.verdicts)


def _declared_feature(layout: Layout, name: str) -> str:
    if name in layout.text:
        return OPTIONAL if name in layout.optional else "text"
    if layout.dataset or name in layout.empty or name in layout.always_numbers:
        return "number"
    return FEATURE


def _by_cells(declared: str, counts: cell_types.Counts, is_code: bool) -> str:
    if not counts["filled"]:
        return "ignored"
    if declared == STRANGER and cell_types.is_identifier(counts):
        return "context"
    if declared != OPTIONAL and cell_types.are_numbers(counts, is_code):
        return "number"
    return "text"


def _total_counts(tables: list[Table], name: str) -> cell_types.Counts:
    return cell_types.total(table.counts[name] for table in tables if name in table.counts)


def _number_counts(
    table: Table, names: list[str], roles: dict[str, str]
) -> dict[str, cell_types.Counts]:
    """Return the counts of those of some columns that a table has, and that hold numbers."""
    present = [name for name in names if name in table.counts]
    return {name: table.counts[name] for name in present if roles.get(name) == "number"}


def is_named_as_context(name: str, patterns: Patterns) -> bool:
    """Say whether a name is that of an id, an address, a time or a label."""
    ends_in_id = re.search(r"([ ._-](?i:id)|[a-z]I[dD])$", name)
    if ends_in_id and not patterns.has_word(name, "code"):
        return True
    return patterns.is_named(name, "context") or patterns.is_named(name, "label")


def _count_and_find_row_ids(
    tables: list[Table], roles: dict[str, str], patterns: Patterns, room: Room
) -> list[str]:
    """Count the undecided columns' cells in every row. Name the strangers that mark their rows.

    Where the tables disagree about a column, each has a vote for every cell that it fills.
    """
    strangers = [name for name in roles if roles[name] == STRANGER]
    votes = Counter[str]()
    for table in tables:
        if table.sheet.flows:  # a capture's columns are the meter's own
            continue
        suspects = _count_every_row(table, roles, patterns, room)
        room = room._replace(size=room.size - table.parsed.size)
        for name in table.counts.keys() & set(strangers):
            if name in suspects and _marks_rows(name, suspects[name], patterns):
                votes[name] += table.counts[name]["filled"]
            else:
                votes[name] -= table.counts[name]["filled"]
    return [name for name in strangers if votes[name] > 0]


def _marks_rows(name: str, column: np.ndarray, patterns: Patterns) -> bool:
    if patterns.has_word(name, "port"):  # a scan counts through them
        return False
    is_measure = patterns.has_word(name, "measure", "code") and not patterns.has_word(name, "order")
    return row_ids.marks_rows(column, is_measure)


def _count_every_row(
    table: Table, roles: dict[str, str], patterns: Patterns, room: Room
) -> dict[str, np.ndarray]:
    """Count the undecided columns' cells. Return the strangers that may mark their rows, whole."""
    places = {name: at for at, name in enumerate(table.names) if roles.get(name) in UNDECIDED}
    counts = {name: Counter[str]() for name in places}
    suspects: dict[str, list[np.ndarray]] = {}  # each one's values so far, block by block
    for name in places:
        if roles[name] == STRANGER and _holds_only_numbers(table.counts[name]):
            suspects[name] = []
    for cells in _parse_and_keep(table, _numbers_so_far(table, roles, patterns), room):
        columns = [_in_one_piece(cells[at]) for at in places.values()]
        found = cell_types.count(columns, table.sheet.separator, table.marks)
        for name, column, more in zip(places, columns, found, strict=True):
            counts[name].update(more)
            if name in suspects and not _add_if_suspect(suspects[name], column):
                del suspects[name]
    table.counts |= counts
    whole = {name: np.concatenate(parts) for name, parts in suspects.items()}
    return {name: column for name, column in whole.items() if row_ids.is_suspect(column)}


def _numbers_so_far(table: Table, roles: dict[str, str], patterns: Patterns) -> list[str]:
    """Name the columns that hold single numbers, going by the first rows."""
    found = []
    for name in filter(None, table.names):
        role, counts, is_code = roles[name], table.counts[name], patterns.has_word(name, "code")
        if role in UNDECIDED:
            role = _by_cells(role, counts, is_code)
        is_list = is_code and counts["comma"]
        if role == "number" and not is_list:
            found.append(name)
    return found


def _parse_and_keep(table: Table, numeric: list[str], room: Room) -> Iterator[pa.Table]:
    """Yield every row. A block that holds anything but plain numbers in `numeric` comes as text."""
    head = {name: table.counts[name] for name in numeric}
    plain, table.marks = cell_types.plain_columns(head, table.sheet.separator)
    parsed, left = Parsed(frozenset(plain), table.marks, room.kind), room.size
    for cells in rows_of(table, plain):
        if left > 0:
            left -= parsed.add(cells)
        else:
            parsed.blocks.clear()
        yield cells
    table.parsed = parsed


def _in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()  # that copies


def _holds_only_numbers(counts: cell_types.Counts) -> bool:
    return 0 < counts["filled"] == counts["number"]


def _add_if_suspect(parts: list[np.ndarray], column: pa.Array) -> bool:
    """Add a block's values to a column's, and say whether that is still worth its memory."""
    rows_before = sum(map(len, parts))
    try:
        parts.append(_floats(column))
    except IdslabError:
        return False
    if rows_before < FIRST_LOOK <= rows_before + len(column):
        return row_ids.is_suspect(np.concatenate(parts))
    return True


def _floats(column: pa.Array) -> np.ndarray:
    if column.type != pa.string():
        return np.asarray(column.to_numpy(zero_copy_only=False))
    text = column.to_pandas()
    return numbers.parse(text, "," if text.str.contains(",").any() else ".", "")
