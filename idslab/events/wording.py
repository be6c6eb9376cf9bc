"""A flow's values in words, such as "3 packets sent". `wording.toml` has each column's phrase."""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from idslab.data import known_columns
from idslab.data.columns import match_columns, select_columns

METERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
UNITS = {"h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6}


def in_words(flows: pd.DataFrame, names: Sequence[str]) -> Callable[[int, int], str]:
    """Return a function that words one cell, given its row and its column's place in `names`."""
    layout = known_columns.known().layout_of(list(flows))
    phrases: dict[str, str] = {}
    for meter in METERS.values():
        if layout and layout.name in meter["layouts"]:
            found = match_columns(list(meter["columns"]), names)
            phrases |= {theirs: meter["columns"][ours] for ours, theirs in found.items()}
    columns = [column.to_numpy() for column in select_columns(flows, names)]
    return lambda row, at: _worded(columns[at][row], names[at], phrases.get(names[at]))


def _worded(value: object, name: str, phrase: str | None) -> str:
    if pd.isna(value) or value in ("", "-"):
        return f"no {name}"
    if not isinstance(value, int | float | np.number):
        if phrase and _takes_text(phrase):
            return phrase.format(n=value)
        return f"{name} is {value}"
    number = float(value)
    if not phrase:
        return f"{name} is {_number(number)}"
    return phrase.format(
        n=_number(number),
        s="" if number == 1 else "s",
        code=f"{number:.0f}",
        share=f"{number:.0%}",
        seconds=_span(number),
        milliseconds=_span(number / 1e3),
        microseconds=_span(number / 1e6),
    )


def _takes_text(phrase: str) -> bool:
    return "{" not in phrase.replace("{n}", "")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _span(seconds: float) -> str:
    unit = next((name for name, size in UNITS.items() if abs(seconds) >= size), "s")
    return f"{_number(seconds / UNITS[unit])} {unit}"
