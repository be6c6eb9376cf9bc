"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from idslab.errors import IdslabError

MISSING = {"", "-", "?", "na", "n/a", "nan", "null", "none", "#n/a", "#div/0!", "#num!", "#value!"}
_WORDS = {"true": "1", "false": "0", "∞": "inf", "-∞": "-inf"}
# Wider than what `parse` accepts: a column of "1,234.50" must be refused, not taken for categories.
_NUMBER_LIKE = re.compile(
    r"['(]?[-+\u2212]?[$€£]?\s?([.,]?\d[\d.,'\u2019\s]*(e[-+]?\d+)?|inf(inity)?|0x[\da-f]+)"
    r"(\s?([-%$€£)]|[mµu]?s|sec|[kmg]i?b|bytes?|[kmg]?bps)|\s[kmg])?|true|false"
)


def holds_numbers(cells: Iterable[str]) -> bool:
    """Say whether a column's cells are meant as numbers, allowing for a few stray words."""
    filled = [text for cell in cells if (text := cell.strip().lower()) not in MISSING]
    return bool(filled) and sum(bool(_NUMBER_LIKE.fullmatch(c)) for c in filled) > 0.8 * len(filled)


def decimal_mark(cells: list[str], separator: str | None, file_name: str) -> str:
    """Tell a decimal comma from a decimal point, and refuse to guess at "1,234"."""
    commas = [cell for cell in cells if "," in cell and re.fullmatch(r"\s*-?\d+,\d+\S*\s*", cell)]
    # Where semicolons separate the columns, a point often marks thousands.
    points = [cell for cell in cells if "." in cell] if separator == ";" else []
    marked, thousands = commas or points, r"\s*-?[1-9]\d{0,2}((,\d{3})+(\.\d*)?|(\.\d{3})+)\s*"
    if marked and all(re.fullmatch(thousands, cell) for cell in marked):
        raise IdslabError(
            f"{file_name} has numbers like {marked[0]!r}, where the mark could mean thousands or "
            "decimals. Save it with commas between columns, and no thousands separator."
        )
    return "," if commas else "."


def parse(cells: pd.Series, decimal: str, where: str) -> np.ndarray:
    """Turn text into float64, shape (rows,). A missing value is NaN; anything else is an error."""
    text = cells.fillna("").str.strip().str.lower().str.replace("\u2212", "-").replace(_WORDS)
    missing = text.isin(MISSING)
    if decimal == ",":
        maybe_thousands = text.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}")  # "1.234" must not pass
        text = text.mask(maybe_thousands, "unclear").str.replace(",", ".")
    values = pd.to_numeric(text.mask(missing), errors="coerce").astype(float)
    hexadecimal = text.str.fullmatch(r"0x[\da-f]{1,16}")  # some ports in UNSW-NB15
    values[hexadecimal] = [float(int(cell, 16)) for cell in text[hexadecimal]]
    unreadable = cells[values.isna() & ~missing]
    if len(unreadable):
        raise IdslabError(
            f"{where} holds {unreadable.iloc[0]!r}, which is not a plain number. Correct or empty "
            "such cells, and save numbers without units or thousands separators."
        )
    return np.asarray(values)
