"""Rebuild the statistics that practice data is drawn from. Needs the real samples."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from idslab.data import catalogue
from idslab.data.catalogue import Dataset, fetch
from idslab.data.simulated import practice
from idslab_files import fold

MIN_ROWS = 10  # statistics of fewer rows would all but copy them
MAX_FILE_ROWS = 15_000
QUANTILES = np.linspace(0.005, 0.995, 17)  # short of the extremes, which are single rows
RANK = 6


def describe(features: pd.DataFrame) -> dict[str, Any]:
    """Summarise one label's rows: each column's distribution and its correlation factors."""
    scores = norm.ppf(features.rank().to_numpy() / (len(features) + 1))
    scores = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9)
    strengths, directions = np.linalg.eigh(scores.T @ scores / len(scores))
    factors = directions[:, -RANK:] * np.sqrt(strengths[-RANK:].clip(0))
    columns = {}
    for (name, values), row in zip(features.items(), factors, strict=True):
        column: dict[str, Any] = {"factors": [short(factor, ".2f") for factor in row]}
        if pd.api.types.is_numeric_dtype(values):
            quantiles = [short(value, ".4g") for value in values.quantile(QUANTILES)]
            column["quantiles"] = quantiles if len(set(quantiles)) > 1 else quantiles[:1]
            column["whole"] = int((values % 1 == 0).all())
        else:
            shares = values.value_counts(normalize=True).head(12).sort_index()
            column["shares"] = {word: short(share, ".3g") for word, share in shares.items()}
        columns[str(name)] = column
    return columns


def short(value: float, form: str) -> float:
    rounded = float(format(value, form))
    return int(rounded) if rounded.is_integer() else rounded


def fit(dataset: Dataset) -> dict[str, Any]:
    release = dataset.releases[0]
    files, tables = {}, []
    for number, path in enumerate(fetch.fetch(dataset, dataset.sample)):
        files[path.name], table = describe_file(dataset, path)
        files[path.name]["stream"] = number if dataset.parts else 0
        tables.append(table)
    rows = pd.concat(tables).replace([np.inf, -np.inf], np.nan)
    labels = {}
    for label, group in rows.groupby(rows[release.label].map(lambda x: dataset.labels[fold(x)])):
        features = group[[name for name in release.features if name in group]]
        # Not every extract has every column; fill the gaps so that each label has them all.
        features = features.fillna(rows[features.columns].median(numeric_only=True))
        if len(features) >= MIN_ROWS:
            labels[label] = describe(features)
    for plan in files.values():
        plan["labels"] = {
            x: n for x, n in plan["labels"].items() if dataset.labels[fold(x)] in labels
        }
    return {"files": files, "labels": labels}


def describe_file(dataset: Dataset, path: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return what is particular to one file (header, label counts, dirt), and its rows."""
    release = dataset.releases[0]
    if release.headerless_widths:
        header, skip = release.columns, 0
    else:
        header, skip = path.read_text(encoding="utf-8-sig").splitlines()[0].split(","), 1
    table = pd.read_csv(path, header=None, skiprows=skip)
    table.columns = [release.spellings[fold(name)] for name in header]
    table = table.loc[:, ~table.columns.duplicated()]
    features = table[[name for name in release.features if name in table]]
    not_finite = (~np.isfinite(features.select_dtypes("number"))).mean()
    counts = table[release.label].value_counts(sort=False)
    scale = min(1, MAX_FILE_ROWS / len(table))
    plan = {
        "header": header,
        "labels": {label: max(round(n * scale), min(n, 20)) for label, n in counts.items()},
        "repeats": short(features.duplicated().mean(), ".3f"),
        "not_finite": {name: short(share, ".2g") for name, share in not_finite.items() if share},
    }
    return plan, table


if __name__ == "__main__":
    for name, dataset in catalogue.datasets().items():
        text = json.dumps(fit(dataset), separators=(",", ":"))
        (practice.PROFILES / f"{name}.json").write_text(text + "\n", encoding="utf-8")
        print(f"{name}: {len(text) / 1000:.0f} kB")
