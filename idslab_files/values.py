"""Tell from a column's cells what it holds. Cells are counted, so their order decides nothing."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files import numbers
from idslab_files.errors import IdslabError

Counts = Counter[str]  # how many of a column's cells are of each kind

_KINDS = {
    "number": numbers.NUMBER_LIKE,
    "truth": "t|f|true|false",
    "zero": r"0(\.0*)?",
    "who or when": (
        r"\d{1,3}(\.\d{1,3}){3}\b.*|([\da-f]{0,4}:){2,7}[\da-f]{0,4}"  # IP, MAC, clocks
        r"|\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ t].*)?|.*\b\d\d:\d\d:\d\d\b.*"  # dates
        r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W.*\d:\d\d.*"
        r"|1\d{9}(\d{3}){0,3}([.,]\d+)?"  # the time since 1970, in seconds or finer
        r"|.*\S@[\w-]+(\.[\w-]+)+>?"  # e-mail addresses
    ),
    "hex": r"([\da-f]{2})*(\d[a-f]|[a-f][\da-f])([\da-f]{2})*",
    "long hex": r"0x[\da-f]{4,}",
    "sentence": r"\S+(\s+\S+){3,}",
    "point": r"-?\d*\.\d+(e.*)?",
    "comma": r"-?\d+,\s?\d\S*",
    "under one": r"-?0,\d+",
    "list": r"\d+(,\s?\d+){2,}|\d+,\s\d+|\d*\.\d+,\d*\.\d+.*",
    **{f"thousands{mark}": pattern for mark, pattern in numbers.THOUSANDS.items()},
    **{f"sure{mark}": pattern for mark, pattern in numbers.SURE.items()},
}


def count(column: pa.Array, separator: str | None = None) -> Counts:
    """Count a column's cells by kind. "distinct" is counted only if some are not plain numbers."""
    if separator != ";":  # with semicolons, a point may mark thousands
        with suppress(pa.ArrowInvalid):
            return _count_plain(column.cast(pa.float64()))
    column = pc.utf8_lower(pc.utf8_trim_whitespace(column.drop_null()))
    found = pc.value_counts(column.filter(pc.invert(pc.is_in(column, pa.array(numbers.MISSING)))))
    cells, times = found.field("values"), found.field("counts").to_numpy()
    counts = Counter(filled=int(times.sum()), distinct=len(cells))
    for kind, pattern in _KINDS.items():
        matches = pc.match_substring_regex(cells, f"^({pattern})$")
        counts[kind] = int(times[np.asarray(matches)].sum())
    return counts


def _count_plain(column: pa.Array) -> Counts:
    values = np.asarray(column.drop_null())
    values = values[~np.isnan(values)]
    found = Counter(filled=len(values), number=len(values), zero=int((values == 0).sum()))
    found["point"] = int((values != np.rint(values)).sum())
    large = values[values >= 1e9]
    for unit in (1e9, 1e12, 1e15, 1e18) if len(large) else ():
        found["who or when"] += int(((unit <= large) & (large < 2 * unit)).sum())
    return found


def are_numbers(counts: Counts, is_code: bool = False) -> bool:
    """Decide whether a column holds numbers. This is the one place that does.

    A stray word among them is a slip, to be refused when the column is read. But in a column of
    codes, such as protocols or flags, words and numbers are all categories.
    """
    filled, words = counts["filled"], counts["filled"] - counts["number"]
    if counts["truth"] == filled or not words:
        return bool(filled)
    is_code |= counts["hex"] >= max(words, 3)
    return words < 0.2 * (filled - counts["zero"]) and not is_code


def holds_numbers(cells: Iterable[str], is_code: bool = False) -> bool:
    """Ask `are_numbers` about some text."""
    return are_numbers(count(pa.array(cells, pa.string(), from_pandas=True)), is_code)


def to_numbers(cells: pd.Series, where: str) -> np.ndarray:
    """Read a column of text as `numbers.parse` does, with the marks that it shows by itself."""
    return numbers.parse(cells, marks([count(pa.array(cells, pa.string()))], None), where)


def is_identifier(counts: Counts) -> bool:
    """Say whether the cells tell which row it is: addresses, times, checksums, names, summaries."""
    filled, words = counts["filled"], counts["filled"] - counts["number"]
    # Some tools write 0 where there is no address, or no text.
    if counts["who or when"] > max(0.9 * (filled - counts["zero"]), 0.1 * filled * (not words)):
        return True
    if counts["sentence"] > 0.1 * filled and counts["distinct"] > max(20, 0.02 * filled):
        return True
    is_name = words >= 0.2 * filled or counts["long hex"] > 0.9 * filled
    return is_name and filled >= 50 and counts["distinct"] > 0.9 * filled


def lists(columns: dict[str, Counts], codes: set[str], separator: str | None, file: str) -> list:
    """Name the number columns whose commas part several values, as in "443,51000"."""
    commas = {
        name: counts
        for name, counts in columns.items()
        if counts["list"] > counts["thousands,"]
        or counts["comma"] > counts["thousands,"] * (name not in codes)
    }
    # Decimal commas come with semicolons, or else are common and have no decimal points beside.
    points = any(c["point"] > c["thousands."] for c in columns.values() if not c["comma"])
    common = any(
        c["under one"] or c["sure."] or 2 * c["comma"] > c["filled"] - c["zero"]
        for c in commas.values()
    )
    decimal = separator == ";" or (common and not points)
    found = [
        name
        for name, counts in commas.items()
        if not decimal or counts["list"] > counts["thousands,"] or name in codes
    ]
    for name in found:
        if columns[name]["under one"] and name not in codes:
            raise IdslabError(
                f"Column {name!r} of {file} has decimal commas, and others have points. "
                "Save the file with one decimal mark."
            )
    return found


def marks(columns: list[Counts], separator: str | None) -> str:
    """Return the marks for `numbers.parse`. "1,697.5" shows both; "1,234" shows neither."""
    counts = sum(columns, Counter[str]())
    decimal_commas = counts["comma"] > counts["thousands,"]
    if counts["sure,"] and not (counts["sure."] or decimal_commas):
        return ".,"
    if counts["sure."] and not counts["sure,"]:
        return ",." if all(c["point"] <= c["thousands."] for c in columns) else ","
    if counts["comma"]:
        return "," if decimal_commas else numbers.UNCLEAR
    if separator != ";" or counts["point"] > counts["thousands."]:
        return "."
    return numbers.UNCLEAR if counts["point"] else ","
