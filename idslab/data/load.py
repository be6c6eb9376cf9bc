"""The two ways in: `read` gives every row as it is, and `load` gives flows to learn from."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from idslab.data import catalogue
from idslab.data.classes import scheme_names
from idslab.data.clean import clean
from idslab.data.flows import Flows
from idslab.data.networks import open_networks
from idslab.data.sources import SOURCES, open_files, raw_files, settle_source, whole_table
from idslab.errors import IdslabError, unknown
from idslab_files import Data, Source


def read(
    what: Data, source: str = "real", full: bool = False, part: str | None = None
) -> pd.DataFrame:
    """Return every row, in file order, with or without labels; of a capture, its flows.

    The arguments are those of `load`. A gap is NaN, and `table.attrs["notes"]`
    holds what there is to say about the files.
    """
    return whole_table(open_data(what, source, full, part, needs_label=False, held_as=np.float64))


def load(
    what: Data,
    classes: str | None = None,
    source: str = "real",
    full: bool = False,
    part: str | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    label: str | None = None,
    keep_repeats: bool = False,
    keep: Sequence[str] = (),
    benign: object = None,
    relabel: Mapping[str, str | None] | None = None,
    drop: Sequence[str] = (),
) -> Flows:
    """Give what `clean(read(...))` gives, in far less memory. `clean` explains the other arguments.

    Args:
        what: A catalogue name such as "nsl-kdd", a file, a folder, a list of files or a DataFrame.
        source: For a catalogue name: "real", "practice" (simulated), or "auto" (real, unless
            there is no network to fetch it over). Your own files are always read as they are.
        full: Read the full download instead of the sample.
        part: "train" or "test", for one side of an official split.
    """
    held_as = np.float32 if max_rows is None else None
    opened = open_data(what, source, full, part, label, keep, held_as=held_as)
    return clean(opened, classes, label, keep_repeats, max_rows, seed, keep, benign, relabel, drop)


def schemes_of(what: Data, label: str | None = None) -> list[str]:
    """List the class schemes that a catalogue name or some files can take."""
    if dataset := catalogue.find(what):
        return scheme_names(dataset.name)
    source = open_files(what, label, thorough=False)
    if source.layout and source.label == source.layout.label:
        return scheme_names(source.layout.dataset)
    return scheme_names(None)


def open_data(
    what: Data,
    source: str,
    full: bool,
    part: str | None,
    label: str | None = None,
    keep: Sequence[str] = (),
    needs_label: bool = True,
    held_as: type | None = None,
) -> Source:
    """Open a catalogue dataset by its name, or anything that `open_files` takes."""
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    dataset = _dataset_named(what)
    if dataset is None:
        opened = open_files(what, label, keep, needs_label, held_as=held_as)
        return _official_part(opened, part) if part else opened
    source = settle_source(source, [dataset.name], full, part)
    paths = raw_files(dataset.name, source, full, part)
    if dataset.name == catalogue.NETWORKS:
        return open_networks(paths, label, keep)
    return open_files(paths, label, keep)


def _dataset_named(what: Data) -> catalogue.Dataset | None:
    """A name may come as a list of one, unless a file or a folder has that name too."""
    if isinstance(what, list | tuple) and len(what) == 1:
        dataset = catalogue.find(what[0])
        return dataset if dataset and not Path(what[0]).exists() else None
    return catalogue.find(what)


def _official_part(source: Source, part: str) -> Source:
    dataset = catalogue.find(source.layout.dataset if source.layout else None)
    if dataset is None:
        raise IdslabError("A table of your own has no official split: leave out `part`.")
    rows = dataset.part(part)["rows"]
    source = source.with_rows(rows)
    if not source.files:
        raise IdslabError(
            f"None of these files is the official {part} set of {dataset.title}, which has "
            f"{rows:,} rows. Leave out `part` to load them as they are."
        )
    return source
