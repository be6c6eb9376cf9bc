"""Find a table's columns by name, and tell numbers from categories."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from idslab.data import known_columns
from idslab.errors import IdslabError
from idslab_files import Source, fold, holds_numbers, match, to_numbers

LARGEST = 1e30  # leaves a scaler room to subtract in float32
AT_ONCE = 200_000  # cells


def as_table(X: Any) -> pd.DataFrame:
    """Take a DataFrame as it is, and name an array's columns x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        return X.infer_objects()
    if hasattr(X, "toarray"):
        raise IdslabError("A sparse matrix is not supported. Give a DataFrame or a dense array.")
    if np.asarray(X).ndim != 2:
        raise IdslabError(
            "Expected a table with a row for each flow. Reshape your data: give a DataFrame, "
            "such as flows.features or table.iloc[[0]], or a 2-D array."
        )
    return pd.DataFrame(X if isinstance(X, list) else np.asarray(X)).add_prefix("x").infer_objects()


def match_columns(wanted: Sequence[str], given: Iterable[str]) -> dict[str, str]:
    """Pair the names that mean one column, in any of the spellings that one meter is known for."""
    given = list(given)
    pairs = match(wanted, given)
    if len(pairs) == len(wanted):
        return pairs
    both = list(filter(None, map(known_columns.known().layout_of, (wanted, given))))
    if not (both and known_columns.are_comparable(both[0], both[-1])):
        return pairs
    unlike = known_columns.withheld(both[0].name, both[-1].name, wanted)
    found = match(wanted, given, [layout.spelt for layout in both])
    return {name: other for name, other in found.items() if name in pairs or name not in unlike}


def select_columns(X: Any, names: Sequence[str]) -> list[pd.Series]:
    """Find columns by name, whatever their order and spelling. An array's go by position."""
    return [column for _, column in _selected(X, names).items()]


def select_table(X: Any, names: Sequence[str]) -> pd.DataFrame:
    """Do as `select_columns`, but return one table, under the names that were asked for."""
    return _selected(X, names).set_axis(pd.Index(names, object), axis=1)


def _selected(X: Any, names: Sequence[str]) -> pd.DataFrame:
    table = as_table(X)
    if not isinstance(X, pd.DataFrame):
        if table.shape[1] != len(names):
            raise IdslabError(
                f"X has {table.shape[1]} features, but Detector is expecting {len(names)} features "
                "as input. An array's columns go by position: give a DataFrame to go by name."
            )
        return table
    names, header = list(map(str, names)), list(map(str, table.columns.tolist()))
    if len({name.strip().casefold() for name in header}) < len(header):
        return _selected(_without_copies(table.set_axis(header, axis=1), names), names)
    pairs = match_columns(names, header)
    if missing := [name for name in names if name not in pairs]:
        listed = ", ".join(map(repr, missing[:10]))
        if len(missing) > 10:
            listed += ", ..."
        raise IdslabError(
            f"These rows lack {len(missing)} of the {len(names)} columns that the model was "
            f"trained on: {listed}. Add them, or train on the columns that you have."
        )
    if layout := known_columns.known().layout_of(header):
        table = layout.fill(table)
    position = {name: at for at, name in enumerate(header)}
    table = table.take([position[pairs[name]] for name in names], axis=1)
    trained = known_columns.likeliest_layouts(tuple(names))
    if trained and trained[0].per_second != 1:  # elsewhere a timedelta is read as seconds
        return trained[0].without_timedeltas(table)
    return table


def _without_copies(table: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    """Keep one of the columns that have the same name. Those that are wanted must agree."""
    names = pd.Index([name.strip().casefold() for name in table.columns])
    copies = names.duplicated()
    for at in np.flatnonzero(copies):
        first, name = table.iloc[:, list(names).index(names[at])], table.columns[at]
        if first.equals(table.iloc[:, at]):
            continue
        for other in wanted:
            if fold(other) == fold(name):
                raise IdslabError(
                    f"These rows have two different columns named {other!r}. Rename one."
                )
    return table.loc[:, ~copies]


def is_numeric(column: pd.Series) -> bool:
    """Say whether a column holds numbers, even as text. A Categorical never does."""
    kind = pd.api.types.infer_dtype(column)
    if kind.startswith("date"):
        raise IdslabError(f"Column {column.name!r} holds times, which are context. Drop it.")
    if kind in ("string", "mixed", "mixed-integer"):
        return holds_numbers(column.astype("str"), known_columns.has_word(column.name, "code"))
    return kind != "categorical" and (kind != "empty" or column.dtype.kind == "f")


def as_categories(column: pd.Series, exact_case: bool) -> pd.Series:
    """Make text a Categorical if a part of it could be taken for numbers, or its case overlooked.

    The reader has seen every row, and a detector will see only the training rows.
    """
    words = pd.Series(column.dropna().unique(), dtype="str")
    has_numbers = words.str.fullmatch(r"(?i)[-+.]?\d.*|t|f|true|false|inf").any()
    has_case = exact_case and words.str.casefold().duplicated().any()
    return column.astype("category") if has_numbers or has_case else column


def exact_columns(source: Source) -> list[str]:
    """Name the columns whose letter case has a meaning."""
    layout, text = source.layout, source.columns("text")
    declared = [x for x in text if layout and layout.spelt(x) in layout.case_sensitive]
    return declared + [name for name in text if known_columns.is_named(name, "exact")]


def numbers_of(column: pd.Series, name: str) -> np.ndarray:
    """Return a column as float32, shape (rows,). A gap or an infinity is NaN."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype == np.float32:
        values = column.to_numpy()
    elif pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        values = to_numbers(column.astype("str"), f"Column {name!r}")
    return _as_float32(values)


def all_numbers(table: pd.DataFrame) -> np.ndarray:
    """Do as `numbers_of` for every column, shape (rows, columns)."""
    if table.size < AT_ONCE and all(
        isinstance(x, np.dtype) and x.kind in "biuf" for x in table.dtypes
    ):
        return _as_float32(table.to_numpy(np.float64))  # with few rows, the calls are what costs
    values = np.empty(table.shape, np.float32, order="F")
    for at, (name, column) in enumerate(table.items()):
        values[:, at] = numbers_of(column, str(name))
    return values


def _as_float32(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # too large for float32 becomes infinite
        values = values.astype(np.float32)
    values[np.isinf(values)] = np.nan
    return values.clip(-LARGEST, LARGEST, out=values)
