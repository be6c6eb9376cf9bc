"""The two ways in: `read` gives every row as it is, and `load` gives flows to learn from."""

from collections.abc import Mapping, Sequence

import pandas as pd

from idslab.data import catalogue
from idslab.data.classes import scheme_names
from idslab.data.clean import clean
from idslab.data.columns import as_categories, exact_columns
from idslab.data.flows import Flows
from idslab.data.opening import open_data, open_files
from idslab.resources import free_memory
from idslab_files import Data


def read(
    what: Data, source: str = "real", full: bool = False, part: str | None = None
) -> pd.DataFrame:
    """Return every row, in file order, with or without labels; of a capture, its flows.

    The arguments are those of `load`. A gap is NaN, and `table.attrs["notes"]`
    holds what there is to say about the files.
    """
    opened = open_data(what, source, full, part, needs_label=False)
    opened.check_memory(free_memory(), number_bytes=16)  # float64, twice over while it is joined
    table = opened.whole()
    for name in opened.columns("text"):
        table[name] = as_categories(table[name], name in exact_columns(opened))
    table.attrs["notes"] = opened.notes_on_files
    return table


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
    """`read`, then `clean`, a block at a time. `clean` explains the other arguments.

    Args:
        what: A catalogue name such as "nsl-kdd", a file, a folder, a list of files or a DataFrame.
        source: For a catalogue name: "real", "practice" (simulated), or "auto" (real, unless
            there is no network to fetch it over). Your own files are always read as they are.
        full: Read the full download instead of the sample.
        part: "train" or "test", for one side of an official split.
    """
    opened = open_data(what, source, full, part, label, keep)
    return clean(opened, classes, label, keep_repeats, max_rows, seed, keep, benign, relabel, drop)


def schemes_of(what: Data, label: str | None = None) -> list[str]:
    """List the class schemes that a catalogue name or some files can take."""
    if dataset := catalogue.find(what):
        return scheme_names(dataset.name)
    source = open_files(what, label, thorough=False)
    is_published = source.layout and source.first.label == source.layout.label
    return scheme_names(source.layout.dataset if source.layout and is_published else None)
