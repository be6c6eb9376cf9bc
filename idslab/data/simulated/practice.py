"""Simulated flows in each dataset's own layout, for a machine with no network.

A profile holds, for each label, 17 quantiles of every column and a few correlation factors
(a Gaussian copula). Rows drawn from it look like the real ones column by column, but no row is a
real flow, and relations such as rate = bytes / duration hold only loosely.
"""

import json
import tempfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import ndtr

from idslab.data import catalogue, simulated
from idslab.data.catalogue import Dataset
from idslab_files import fold

PROFILES = Path(__file__).with_name("profiles")


@cache
def profile(name: str) -> dict[str, Any]:
    """Read the statistics that a dataset's practice rows are drawn from."""
    return dict(json.loads((PROFILES / f"{name}.json").read_text(encoding="utf-8")))


def draw(name: str, label: str, rows: int, seed: int = 0) -> pd.DataFrame:
    """Simulate the features of `rows` flows of one label. More rows extend the same sequence."""
    simulated.note()
    columns = profile(name)["labels"][label]
    rng = np.random.default_rng([seed, zlib.crc32(label.encode())])
    factors = np.array([column["factors"] for column in columns.values()])  # (columns, rank)
    rank = factors.shape[1]
    noise = rng.standard_normal((rows, rank + len(columns)))
    own_share = np.sqrt(np.clip(1 - (factors**2).sum(axis=1), 0, 1))
    ranks = ndtr(noise[:, :rank] @ factors.T + noise[:, rank:] * own_share)  # uniform on (0, 1)
    drawn = zip(columns.items(), ranks.T, strict=True)
    return pd.DataFrame({title: _values(column, u) for (title, column), u in drawn})


def _values(column: dict[str, Any], ranks: np.ndarray) -> np.ndarray:
    if "shares" in column:
        edges = np.cumsum(list(column["shares"].values()))
        return np.asarray(
            np.array(list(column["shares"]))[np.searchsorted(edges, ranks * edges[-1])]
        )
    # Interpolate on a log-like scale: quantiles of byte counts lie orders of magnitude apart.
    knots = np.arcsinh(column["quantiles"])
    values = np.sinh(np.interp(ranks, np.linspace(0, 1, len(knots)), knots))
    return np.asarray(values.round(0 if column["whole"] else 4))


def simulate(name: str, file: str, rows: int | None = None, seed: int = 0) -> pd.DataFrame:
    """Simulate one of a dataset's sample files, with its header, label spellings and dirt."""
    dataset, plan = catalogue.get(name), profile(name)["files"][file]
    release = dataset.releases[0]
    scale = rows / sum(plan["labels"].values()) if rows else 1.0
    sizes = np.diff(np.round(np.cumsum(list(plan["labels"].values())) * scale), prepend=0)
    # Like the real ones, overlapping extracts share rows and the sides of a split don't.
    seed = 100 * seed + plan["stream"]
    parts = []
    for written, size in zip(plan["labels"], sizes.astype(int), strict=True):
        label = dataset.labels[fold(written)]
        parts.append(draw(name, label, size, seed).assign(**{release.label: written}))
    rng = np.random.default_rng([seed, zlib.crc32(file.encode())])
    table = _add_dirt(pd.concat(parts, ignore_index=True), plan, release.label, rng)
    is_attack = table[release.label].map(fold) != fold(dataset.benign)
    columns = []
    for written in plan["header"]:
        column = release.spellings[fold(written.removesuffix(".1"))]
        if column in table:
            columns.append(table[column])
        elif column in release.context:
            columns.append(_context(column, len(table)))
        else:  # a second label, such as UNSW-NB15's 0 or 1
            columns.append(is_attack.astype("int64"))
    return pd.DataFrame(dict(enumerate(columns))).set_axis(plan["header"], axis=1)


def _add_dirt(
    table: pd.DataFrame, plan: dict[str, Any], label: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Copy some rows over their neighbours, and spoil some rates. Labels stay in their blocks."""
    source = np.arange(len(table))
    copies = np.flatnonzero(rng.random(len(table)) < plan["repeats"])
    source[copies] = np.maximum(copies - 1, 0)
    labels = table[label]
    table = table.iloc[source].reset_index(drop=True).assign(**{label: labels})
    spoilt = rng.random(len(table))
    for column, share in plan["not_finite"].items():
        table.loc[spoilt < share, column] = np.inf
    if plan["not_finite"]:  # in the first such column, a third of those are 0/0
        column, share = next(iter(plan["not_finite"].items()))
        table.loc[spoilt < share / 3, column] = np.nan
    return table


def _context(column: str, rows: int) -> pd.Series:
    number = pd.Series(np.arange(1, rows + 1))
    if "time" in column.lower():
        return (pd.Timestamp("2017-07-03 09:00") + pd.to_timedelta(number, "s")).astype("str")
    if "ip" in column.lower():
        return "192.0.2." + (number % 250).astype("str")  # a range reserved for examples
    return number


def write(table: pd.DataFrame, path: Path, header: bool = True, append: bool = False) -> None:
    """Save a simulated table as the datasets' own CSV files are saved."""
    numbered = pa.Table.from_pandas(table.set_axis(range(table.shape[1]), axis=1))
    with path.open("ab" if append else "wb") as stream:
        if header and not append:
            stream.write((",".join(table.columns) + "\n").encode())
        csv.write_csv(
            numbered, stream, csv.WriteOptions(include_header=False, quoting_style="none")
        )


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Practice files live as long as the process, so none can be mistaken for a download."""
    return tempfile.TemporaryDirectory(prefix="idslab-simulated-")


def files(dataset: Dataset, part: str | None = None) -> list[Path]:
    """Write the simulated stand-ins for a dataset's sample, and return their paths."""
    simulated.note()
    paths = []
    plans = profile(dataset.name)["files"]
    for file in dataset.files(part=part):
        path = Path(_folder().name) / dataset.name / file.name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            like = file.name if file.name in plans else next(iter(plans))
            table = simulate(dataset.name, like, seed=int(like != file.name))
            first = table.iloc[:, 0].astype("str")
            table.isetitem(0, first.mask(first.index == 0, first + simulated.WATERMARK))
            write(table, path, header=not dataset.releases[0].headerless_widths)
        paths.append(path)
    return paths
