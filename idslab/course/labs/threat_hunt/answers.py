"""Read what a student's code returns in lab 13, in any of its usual forms, and compare tables."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import WrongAnswer, close, expect
from idslab.course.labs.threat_hunt.data import PAIR

# A column, the values that one mistake would give it, and a hint. For "rows", the index counts.
Slip = tuple[str, pd.Series, str]


def as_finding(result: Any) -> tuple[tuple[str, str], pd.Timestamp]:
    """Return the pair and the time that a hunt has named."""
    form = 'Return three things: the source, the destination, and a time like "2024-03-04 09:30".'
    expect(isinstance(result, tuple | list | pd.Series | np.ndarray) and len(result) == 3, form)
    source, destination, time = result
    expect(isinstance(source, str) and isinstance(destination, str), form)
    expect(isinstance(time, str | datetime | np.datetime64), form)
    time = pd.to_datetime(time, errors="coerce")
    expect(pd.notna(time), form)
    return (source.strip(), destination.strip()), time.tz_localize(None)


def as_pairs(result: Any, day: pd.DataFrame) -> set[tuple[str, str]]:
    """Return the pairs that a detector has flagged on this day."""
    form = "Return the flagged pairs, as a list of (source, destination). It may be empty."
    if isinstance(result, pd.DataFrame):
        result = _with_columns(result, PAIR)[PAIR].to_numpy()
    expect(isinstance(result, Iterable) and not isinstance(result, str), form)
    pairs = set()
    for pair in result:
        expect(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2, form)
        pairs.add((str(pair[0]), str(pair[1])))
    strangers = pairs - set(day.groupby(PAIR).size().index)
    if strangers:
        raise WrongAnswer(
            f"You flag {min(strangers)}, but this day has no flow from the first address to the "
            "second. Use the table that your function is given, and give the source first."
        )
    return pairs


def as_table(result: Any, keys: list[str], columns: list[str]) -> pd.DataFrame:
    """Return a table of numbers with `keys` as its index. They may have come as columns."""
    expect(isinstance(result, pd.DataFrame), "Return a DataFrame.")
    table = _with_columns(result, [*keys, *columns]).astype(dict.fromkeys(PAIR, "str"))
    if "window" in keys:
        is_time = pd.api.types.is_datetime64_dtype(table["window"])
        expect(is_time, "`window` must hold times: the moment at which each window begins.")
        table["window"] = table["window"].dt.as_unit("us")
    table = table.set_index(keys)[columns]
    for name in columns:
        is_duration = pd.api.types.is_timedelta64_dtype(table[name])
        expect(not is_duration, f"`{name}` must hold plain numbers. Use `total_seconds()`.")
        is_number = pd.to_numeric(table[name].astype(object), errors="coerce").notna()
        expect((is_number | table[name].isna()).all(), f"`{name}` must hold plain numbers.")
    expect(table.index.is_unique, f"Give only one row for each {', '.join(keys)}.")
    return table.astype(float)


def _with_columns(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    in_index = [name for name in names if name in table.index.names and name not in table]
    table = table.reset_index(in_index).reset_index(drop=True)
    missing = [name for name in names if name not in table]
    expect(not missing, f"Your table lacks {missing}, as columns or as levels of its index.")
    return table


def expect_equal(found: pd.DataFrame, wanted: pd.DataFrame, slips: list[Slip], when: str) -> None:
    """Fail at the first difference. Name a slip only if a whole column is what it would give."""
    missing, extra = wanted.index.difference(found.index), found.index.difference(wanted.index)
    if len(missing) > 0:
        rows = set(found.index)
        hints = [hint for x, values, hint in slips if x == "rows" and set(values.index) == rows]
        raise WrongAnswer(
            f"{when}you give {len(found):,} rows, and there should be {len(wanted):,}. "
            + " ".join([f"One that you lack is {_named(missing[0])}.", *hints])
        )
    if len(extra) > 0:
        raise WrongAnswer(f"{when}you have a row too many: {_named(extra[0])}.")
    found = found.loc[wanted.index]
    for name in wanted:
        wrong = wanted.index[~np.isclose(found[name], wanted[name], atol=1e-6)]
        if len(wrong) > 0:
            hints = [hint for x, values, hint in slips if x == name and close(found[x], values)]
            row = wrong[0]
            raise WrongAnswer(
                f"{when}`{name}` should be {wanted.loc[row, name]:g} for {_named(row)}. "
                + " ".join([f"You give {found.loc[row, name]:g}.", *hints])
            )


def _named(row: tuple[Any, ...]) -> str:
    return f"({', '.join(map(str, row))})"
