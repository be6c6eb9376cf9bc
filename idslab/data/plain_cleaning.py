"""Lesson 1's four repairs in plain pandas, for the sample of any table in the catalogue.

    features, labels, repeats = plain_cleaning.load("cicids2017")

gives the same rows as `idslab.load("cicids2017")`. Read this file first. `idslab.load` is longer
because it also reads your own files, works a block at a time, and accounts for every row. It
doesn't call this file. So to change what it does, change one of these:

- what is special to a dataset: the data in `catalogue/datasets/NAME.toml`, which both read;
- a rule: the streaming version in `clean.py`, which each function here names. Then make the same
  change here, since a test holds the two equal.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from idslab.data import catalogue
from idslab.data.catalogue import Dataset
from idslab.data.sources import raw_files
from idslab.errors import unknown
from idslab_files import Layout


def load(
    name: str, source: str = "real", part: str | None = None
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Return the features (rows, columns), each row's family, and how many rows it stands for.

    `source` is "real" or "practice" (simulated). `part` is one side of an official split.
    """
    if name not in catalogue.datasets():
        raise unknown("table in the catalogue", name, catalogue.datasets())
    if source not in ("real", "practice"):
        raise unknown("source", source, ["real", "practice"])
    dataset = catalogue.get(name)
    release = dataset.releases[0]  # the columns of the sample's files

    raw = [read_file(path, release) for path in raw_files(name, source, part=part)]
    joined = repair_names_and_columns(raw, release)
    features = list(joined.columns.drop(release.label))
    labelled = repair_labels(joined, release.label, dataset)
    usable = repair_values(labelled, features, release)
    distinct = repair_repeats(usable, features, dataset).reset_index(drop=True)
    return distinct[features], distinct["family"], distinct["repeats"]


def read_file(path: Path, release: Layout) -> pd.DataFrame:
    """Read one file as it is. NSL-KDD's have no header, so their names come from the catalogue."""
    if release.headerless_widths:
        return pd.read_csv(path, names=release.columns)
    return pd.read_csv(path)


def repair_names_and_columns(raw: list[pd.DataFrame], release: Layout) -> pd.DataFrame:
    """Repair 1: names and columns. Join the files, and keep the label and the honest features.

    Written out in lesson 1, as `joined`.

    Data: `columns` has the names. `context` lists who and when, which are shortcuts. `ignored`
    lists a column's second copy, and any column that gives the label away.
    Streaming version: `choose_columns` in `clean.py`, once `idslab_files` has matched the names.
    """
    tables = [table.rename(columns=release.spelt) for table in raw]  # " Label" becomes "Label"
    joined = pd.concat(tables, join="inner", ignore_index=True)  # the columns in every file
    return joined.drop(columns=release.context + release.ignored, errors="ignore")


def repair_labels(joined: pd.DataFrame, column: str, dataset: Dataset) -> pd.DataFrame:
    """Repair 2: labels. Replace `column` by `label`, in one spelling, and its `family`.

    Written out in lesson 1, as `labelled`.

    Data: `[schemes.families]` lists each family's labels. They match whatever the capitals and
    punctuation, and `[label_aliases]` has other spellings. A label that ends in `benign_suffix`
    is benign.
    Streaming version: `add_classes` in `clean.py`.
    """
    families = dataset.schemes["families"]
    family_of = {label: family for family, labels in families.items() for label in labels}
    spelling = {written: dataset.label(written) for written in joined[column].unique()}
    for written, label in spelling.items():
        if label not in family_of:  # none may be forgotten
            raise unknown("label", written, family_of)
    labels = joined[column].map(spelling)
    return joined.drop(columns=column).assign(label=labels, family=labels.map(family_of))


def repair_values(labelled: pd.DataFrame, features: list[str], release: Layout) -> pd.DataFrame:
    """Repair 3: values that aren't numbers. Drop the rows with NaN or infinity, but not with -1.

    Written out in lesson 1, as `usable`.

    Data: `text` lists the features that are words. `empty` lists the gaps that stand for a number,
    such as the rate of a flow of one packet. Those are filled in, and their rows stay. With
    `empty_if_zero`, that holds only in the rows where that column is 0.
    Streaming version: `drop_gaps` in `clean.py`.
    """
    numbers = [name for name in features if name not in release.text]
    filled = release.fill(labelled)
    filled = filled.astype(dict.fromkeys(numbers, "float32"))  # the precision that models see
    return filled[np.isfinite(filled[numbers]).all(axis=1)]


def repair_repeats(usable: pd.DataFrame, features: list[str], dataset: Dataset) -> pd.DataFrame:
    """Repair 4: repeats. Of the twins in one family keep one, and count them in `repeats`.

    Written out in lesson 1, as `distinct`.

    Twins in different families all stay: we don't know which label is right.

    Data: `[groups]` lists the coarse labels (DoS), each with its fine ones (DDoS, DoS Hulk).
    Streaming version: `drop_coarse` and `drop_repeats` in `clean.py`.
    """
    rows = usable.assign(kind=usable.groupby(features).ngroup())  # twins are of one kind

    # A row with a coarse label gives way to a twin that has a fine one.
    for coarse, fine in dataset.groups.items():
        finely_labelled = rows.loc[rows["label"].isin(fine), "kind"]
        gives_way = (rows["label"] == coarse) & rows["kind"].isin(finely_labelled)
        rows = rows[~gives_way]

    rows = rows.assign(repeats=rows.groupby(["kind", "family"])["label"].transform("size"))
    # Sorting by label means that the order of the files doesn't decide which label survives.
    distinct = rows.sort_values("label", kind="stable").drop_duplicates(["kind", "family"])
    return distinct.sort_index().drop(columns="kind")
