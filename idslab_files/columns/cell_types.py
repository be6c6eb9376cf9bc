"""Tell from a column's cells what it holds. Cells are counted, so their order decides nothing."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from idslab_files.columns import numbers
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
    is_missing = pc.is_in(column, pa.array(numbers.MISSING))
    found = pc.value_counts(column.filter(pc.invert(is_missing)))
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
    for unit in (1e9, 1e12, 1e15, 1e18):  # the time since 1970, from seconds to nanoseconds
        found["who or when"] += int(((unit <= large) & (large < 2 * unit)).sum())
    return found


def are_numbers(counts: Counts, is_code: bool = False) -> bool:
    """Decide whether a column holds numbers. This is the one place that does.

    A stray word among them is a slip, to be refused when the column is read. But in a column of
    codes, such as protocols or flags, words and numbers are all categories.
    """
    filled = counts["filled"]
    words = filled - counts["number"]
    if not filled:
        return False
    if not words or counts["truth"] == filled:
        return True
    if is_code or counts["hex"] >= max(words, 3):
        return False
    return words < 0.2 * (filled - counts["zero"])


def holds_numbers(cells: Iterable[str], is_code: bool = False) -> bool:
    """Ask `are_numbers` about some text."""
    return are_numbers(count(pa.array(cells, pa.string(), from_pandas=True)), is_code)


def to_numbers(cells: pd.Series, where: str) -> np.ndarray:
    """Read a column of text as `numbers.parse` does, with the marks that it shows by itself."""
    counts = count(pa.array(cells, pa.string()))
    return numbers.parse(cells, marks([counts], None), where)


def is_identifier(counts: Counts) -> bool:
    """Say whether the cells tell which row it is: addresses, times, checksums, names, summaries."""
    filled = counts["filled"]
    words = filled - counts["number"]
    # Some tools write 0 where there is no address, or no text.
    nearly_all = counts["who or when"] > 0.9 * (filled - counts["zero"])
    # A few large numbers among zeros may well be measurements, and not times.
    if nearly_all and (words or counts["who or when"] > 0.1 * filled):
        return True
    if counts["sentence"] > 0.1 * filled and counts["distinct"] > max(20, 0.02 * filled):
        return True
    is_name = words >= 0.2 * filled or counts["long hex"] > 0.9 * filled
    return is_name and filled >= 50 and counts["distinct"] > 0.9 * filled


def lists(
    columns: dict[str, Counts], codes: set[str], separator: str | None, file: str
) -> list[str]:
    """Name the number columns whose commas part several values, as in "443,51000".

    Args:
        codes: Columns of ports, flags and the like, which have neither thousands nor decimals.
    """
    with_commas = {
        name: counts for name, counts in columns.items() if _has_other_commas(counts, name in codes)
    }
    are_decimal = separator == ";" or _are_decimal_commas(columns.values(), with_commas.values())
    found = []
    for name, counts in with_commas.items():
        if name in codes:
            found.append(name)
        elif not are_decimal or counts["list"] > counts["thousands,"]:
            if counts["under one"]:
                raise IdslabError(
                    f"Column {name!r} of {file} has decimal commas, and others have points. "
                    "Save the file with one decimal mark."
                )
            found.append(name)
    return found


def _has_other_commas(counts: Counts, is_code: bool) -> bool:
    """Say whether a column has commas that can't be parting thousands."""
    if is_code and counts["comma"]:
        return True
    return max(counts["list"], counts["comma"]) > counts["thousands,"]


def _are_decimal_commas(columns: Iterable[Counts], with_commas: Iterable[Counts]) -> bool:
    """Decimal commas are common in their column, and have no decimal points beside them."""
    for counts in columns:
        if not counts["comma"] and counts["point"] > counts["thousands."]:
            return False
    for counts in with_commas:
        are_common = 2 * counts["comma"] > counts["filled"] - counts["zero"]
        if are_common or counts["under one"] or counts["sure."]:
            return True
    return False


def marks(columns: list[Counts], separator: str | None) -> str:
    """Return the marks for `numbers.parse`. "1,697.5" shows both; "1,234" shows neither."""
    counts = sum(columns, Counter[str]())
    decimal_commas = counts["comma"] > counts["thousands,"]
    if counts["sure,"] and not (counts["sure."] or decimal_commas):
        return ".,"
    if counts["sure."] and not counts["sure,"]:
        has_decimal_points = any(each["point"] > each["thousands."] for each in columns)
        return "," if has_decimal_points else ",."
    if counts["comma"]:
        return "," if decimal_commas else numbers.UNCLEAR
    if separator != ";" or counts["point"] > counts["thousands."]:
        return "."
    return numbers.UNCLEAR if counts["point"] else ","
