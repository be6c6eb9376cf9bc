"""Lesson 1's four repairs, which decide the columns, classes and rows that a model learns from.

Read `plain_cleaning.py` first: it makes the same repairs on whole DataFrames.

Here the repairs work on `rows`, a small table with a row for each flow: its `label`, whether it has
a `gap`, and a `fingerprint` that stands for all its features. The features themselves are fetched
at the end, so that the files may be larger than the memory.

So to drop rows by a feature's value, first add a flag beside `gap`, in `Survey.read`
(`two_pass.py`). Then add a step to `clean`, and its reason to `REASONS` (`report.py`).
"""

from collections.abc import Mapping, Sequence
from numbers import Integral

import numpy as np
import pandas as pd

from idslab.data import classes as schemes
from idslab.data.catalogue import Dataset
from idslab.data.flows import Flows
from idslab.data.harmless import benign_among as benign_among
from idslab.data.leaks import second_labels
from idslab.data.report import Accounts
from idslab.data.sampling import sample_rows
from idslab.data.sources import open_files
from idslab.data.twins import fingerprints as fingerprints
from idslab.data.twins import has_twin
from idslab.data.two_pass import Survey
from idslab.errors import IdslabError, unknown
from idslab_files import Source


def clean(
    table: pd.DataFrame | Source,
    classes: str | None = None,
    label: str | None = None,
    keep_repeats: bool = False,
    max_rows: int | None = None,
    seed: int = 0,
    keep: Sequence[str] = (),
    benign: object = None,
    relabel: Mapping[str, str | None] | None = None,
    drop: Sequence[str] = (),
) -> Flows:
    """Choose the rows and columns to learn from, and account for all the others.

    Args:
        table: Rows as `idslab.read` gives them, or any other DataFrame.
        classes: "original", "binary", "families", "lightweight-mlp" or "mlp-as". The default is
            "families" where the labels allow, else "original".
        label: The label column of a table that is not in the catalogue.
        keep_repeats: Keep rows that repeat another, for an audit or a paper's own protocol.
        max_rows: Keep a sample of this size, in which every class survives. `seed` chooses it.
        keep: Columns to use as features although they look like context or like a second label.
        benign: The harmless label, or a list of them, where their names leave a doubt.
        relabel: A new name for some labels, or None for one whose rows are to be left out.
        drop: Columns that are not to be features. Rows that differ only in those are repeats.
    """
    if max_rows is not None and not (isinstance(max_rows, Integral) and max_rows > 0):
        raise IdslabError(f"max_rows must be a whole number above zero, not {max_rows!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise IdslabError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    source = table if isinstance(table, Source) else open_files(table, label, keep)
    schemes.check_scheme(classes, source)

    source = choose_columns(source, [drop] if isinstance(drop, str) else drop)
    survey = Survey(source, max_rows)
    rows = survey.read()

    labels = schemes.Labels(source, rows["label"], own=label is not None, relabel=relabel)
    rows["label"] = labels.tidied
    accounts = Accounts(source, labels, rows)
    rows = accounts.after("no label", drop_unlabelled(rows))
    rows = accounts.after("left out", rows.dropna(subset="label"))
    rows = accounts.after("outside the class scheme", add_classes(rows, labels, classes, benign))

    if labels.dataset:  # in a table of one's own, a gap can mean that nobody answered
        rows = accounts.after("missing or infinite value", drop_gaps(rows))

    accounts.count_twins(rows)
    if not keep_repeats:
        rows = accounts.after("repeat", drop_repeats(drop_coarse(rows, labels.dataset)))
    accounts.count_conflicts(rows)

    notes = [*survey.notes, *labels.notes]
    if max_rows is not None:
        rows = accounts.after("not in the sample", sample_rows(rows, max_rows, seed, notes))
    features, context = survey.fetch(rows.index)
    if len(source.rows) > 1 and not labels.dataset and "recording" not in source.roles:
        context["recording"] = survey.files_of(rows.index)  # for `split_by_recording`
    rows = rows.reset_index(drop=True)
    names = labels.as_classes(rows["class_name"])
    return Flows(features, names, context, accounts.report(rows, notes), rows.get("repeats"))


def choose_columns(source: Source, drop: Sequence[str] = ()) -> Source:
    """Repair 1: names and columns. Move to the context any column that gives the label away.

    Plain version: `repair_names_and_columns` in `plain_cleaning.py`.

    For a catalogue dataset, the reader has done all of this repair: `idslab_files/opening.py` keeps
    the columns that every file has, and `idslab_files/roles.py` sets aside who and when. What is
    left here is `drop`, and the search for such a column in a table of your own.
    """
    for typed in drop:
        source = without_column(source, typed)
    if found := second_labels(source):
        note = (
            f"Kept as context, since it gives the label on every row: {', '.join(found)}. If it "
            f"is a real measurement, bring it back with keep={found!r} (--keep)."
        )
        source = source.with_roles(dict.fromkeys(found, "context")).with_notes(on_columns=[note])
    if not source.columns("number", "text"):
        notes = " ".join(source.notes_on_columns)
        raise IdslabError(
            "There is no feature to learn from: every column is the label, is empty, is context "
            f"such as an address or a time, or is not in all the files. {notes}"
        )
    return source


def without_column(source: Source, typed: str) -> Source:
    """Make sure that a column is no feature, and note that."""
    name = source.find(typed)
    if name is None:
        raise unknown("column", typed, source.roles)
    if name in source.columns("number", "text"):
        source = source.with_roles({name: "ignored"})
        note = f"Dropped, as asked: {name}."
    else:
        note = f"There was no need to drop {name}: it is not a feature."
    return source.with_notes(on_columns=[note])


def drop_unlabelled(rows: pd.DataFrame) -> pd.DataFrame:
    """Repair 2: labels. A stray few rows without one may go; many might be a class of their own."""
    blank = rows["label"] == ""
    a_stray_few = max(5, 0.02 * len(rows))
    a_quarter = max(1, 0.25 * len(rows))  # in a tiny table, five are not few
    if blank.all() or blank.sum() > min(a_stray_few, a_quarter):
        raise IdslabError(
            f"{blank.sum():,} of {len(rows):,} labels are blank, and may mean benign. Fill them "
            "in, remove those rows, or name another column with label= (--label)."
        )
    return rows[~blank]


def add_classes(
    rows: pd.DataFrame, labels: schemes.Labels, scheme: str | None, benign: object
) -> pd.DataFrame:
    """Repair 2, continued. Group the labels into classes, and drop those that fit none.

    Plain version: `repair_labels` in `plain_cleaning.py`.
    """
    class_of = labels.group(sorted(rows["label"].unique()), scheme, benign)
    rows = rows.assign(class_name=schemes.renamed(rows["label"], class_of)).dropna(
        subset="class_name"
    )
    if rows.empty:
        raise IdslabError("No row has a label that this class scheme uses. Choose other classes.")
    return rows


def drop_gaps(rows: pd.DataFrame) -> pd.DataFrame:
    """Repair 3: values that aren't numbers. Their rows go, as in the papers, but never a label.

    Plain version: `repair_values` in `plain_cleaning.py`.

    `Survey.read` has marked the gaps, after the reader filled those that `empty` declares.
    """
    usable = rows[~rows["gap"]]
    lost = set(rows["label"].unique()) - set(usable["label"].unique())
    if lost:
        label = min(lost)
        raise IdslabError(
            f"Every row labelled {label!r} ({(rows['label'] == label).sum():,}) has a missing or "
            "infinite value, so that class would vanish. Fill the gaps, remove the columns that "
            "have them, or add more rows of it."
        )
    return usable


def drop_coarse(rows: pd.DataFrame, dataset: Dataset | None) -> pd.DataFrame:
    """Repair 4: repeats. A coarse label (DoS) yields to a twin with a fine one (DDoS).

    Plain version: `repair_repeats` in `plain_cleaning.py`.
    """
    if dataset is None:
        return rows
    for coarse, fine in dataset.groups.items():
        is_coarse = rows["label"] == coarse
        if is_coarse.any():
            precise = rows.loc[rows["label"].isin(fine), "fingerprint"]
            rows = rows[~(is_coarse & rows["fingerprint"].isin(precise))]
    return rows


def drop_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Repair 4, continued. Of twins in one class keep one, with the number that it stands for.

    Plain version: `repair_repeats` in `plain_cleaning.py`.

    Twins in different classes all stay: we don't know which label is right.
    """
    is_twin = has_twin(rows["fingerprint"])
    # Sorting by label means that the order of the files doesn't decide which label survives.
    alike = rows[is_twin].sort_values("label", kind="stable").groupby(["fingerprint", "class_name"])
    is_first, sizes = alike.cumcount() == 0, alike["label"].transform("size")
    stands_for = sizes.where(is_first, 0)  # the first stands for them all, and the others for none
    repeats = np.ones(len(rows), "int32")
    repeats[is_twin] = stands_for.sort_index()
    return rows.assign(repeats=repeats)[repeats > 0]
