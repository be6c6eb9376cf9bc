"""`idslab.load`: from a catalogue name or files to cleaned flows."""

from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from idslab.data import catalogue, fetch, numbers
from idslab.data.clean import choose_rows, fingerprints
from idslab.data.collection import Collection, collect
from idslab.data.files import Paths
from idslab.data.flows import Flows
from idslab.data.labels import check_scheme
from idslab.data.reporting import make_report
from idslab.data.scan import Store, Tally, one_spelling, usable_blocks
from idslab.errors import IdslabError, unknown
from idslab.resources import free_memory

SOURCES = ("real", "practice", "auto")


def load(
    what: Paths,
    classes: str | None = None,
    source: str = "real",
    full: bool = False,
    part: str | None = None,
    max_rows: int | None = None,
    seed: int = 0,
    label: str | None = None,
    keep_repeats: bool = False,
) -> Flows:
    """Read and clean network flows.

    Args:
        what: A catalogue name such as "nsl-kdd", a file, a folder, or a list of files.
        classes: "original", "binary", "families", "lightweight-mlp" or "mlp-as". The default is
            "families" where the labels allow, else "original".
        source: For a catalogue name: "real", "practice" (simulated), or "auto" (real if it can
            be had). Your own files are always read as they are.
        full: Read the full download instead of the sample.
        part: "train" or "test", for one side of an official split.
        max_rows: Stream the files and keep a sample of this size, in which every class survives.
        seed: Chooses that sample.
        label: The label column of a table that is not in the catalogue.
        keep_repeats: Keep rows that repeat another, for an audit or a paper's own protocol.
    """
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    if max_rows is not None and not (isinstance(max_rows, Integral) and max_rows > 0):
        raise IdslabError(f"max_rows must be a whole number above zero, not {max_rows!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise IdslabError(f"seed must be a whole number, 0 or more, not {seed!r}.")
    if dataset := catalogue.find(what):
        check_scheme(classes, dataset)
        source = settle_source(source, [dataset.name], full, part)
        collection = collect(raw_files(dataset.name, source, full, part), label)
    else:
        source, collection = "real", collect(what, label, part)
        check_scheme(classes, collection.tables[0].dataset)
    _check_memory(collection, max_rows)
    try:
        return _clean(collection, source, classes, label is not None, keep_repeats, max_rows, seed)
    except MemoryError as error:
        raise IdslabError("The rows don't fit in memory. Set max_rows to load fewer.") from error


def raw_files(
    name: str, source: str = "real", full: bool = False, part: str | None = None
) -> list[Path]:
    """Return the paths of a catalogue dataset's files, as they are before any cleaning."""
    dataset = catalogue.get(name)
    if source == "practice":
        from idslab.data import practice  # imports SciPy, which real data doesn't need

        return practice.files(dataset, part)
    return fetch.fetch(dataset, dataset.files(full, part))


def settle_source(
    source: str,
    names: list[str],
    full: bool = False,
    part: str | None = None,
    progress: bool = False,
) -> str:
    """Turn "auto" into "real" if all the named datasets can be had, else into "practice"."""
    if source != "auto":
        return source
    try:
        for dataset in map(catalogue.get, names):
            files = dataset.files(full, part) if part else dataset.all_files(full)
            fetch.fetch(dataset, files, progress)
    except fetch.UnavailableError:
        return "practice"
    return "real"


def _check_memory(collection: Collection, max_rows: int | None) -> None:
    rows = sum(table.layout.estimated_rows for table in collection.tables)
    row_bytes = 4 * len(collection.numeric) + 40 * (1 + len(collection.text + collection.context))
    needed = min(rows, max_rows or rows) * row_bytes + 60 * rows  # 60 to fingerprint and sort
    if needed > (free := free_memory()):
        fits = max(0, free - 60 * rows) // row_bytes // 2
        advice = f"Set max_rows (--max-rows) to {fits:,} or less" if fits else "Load fewer files"
        raise IdslabError(
            f"About {rows:,} rows would need {needed / 1e6:,.0f} MB, and {free / 1e6:,.0f} MB of "
            f"memory is free. {advice}."
        )


def _clean(
    collection: Collection,
    source: str,
    scheme: str | None,
    own_labels: bool,
    keep_repeats: bool,
    max_rows: int | None,
    seed: int,
) -> Flows:
    """Fingerprint every row and choose among them. To sample, read the chosen ones again."""
    tally, store = Tally(), Store(collection)
    prints, labels = _survey(collection, own_labels, tally, store if max_rows is None else None)
    if len(labels.categories) > max(100, len(labels) / 2):
        raise IdslabError(
            f"The label column has {len(labels.categories):,} different values in {len(labels):,} "
            "rows, so it doesn't hold classes. Name another with label= (--label)."
        )
    dataset = collection.tables[0].dataset
    choice = choose_rows(prints, labels, dataset, scheme, keep_repeats, max_rows, seed)
    if max_rows is not None:
        start = 0
        for block in usable_blocks(collection, own_labels, Tally()):
            store.add(block, choice.keep[start : start + len(block.labels)])
            start += len(block.labels)
    features, context = store.frames(choice.keep if max_rows is None else None)
    originals = pd.Series(labels[choice.keep], name="label").cat.remove_unused_categories()
    classes = originals.map(choice.class_of).astype("str")
    report = make_report(collection, source, tally, choice, originals, classes)
    if not report.rows_kept:
        raise IdslabError(
            f"No row is left after cleaning. Remove columns that are mostly empty, and check the "
            f"label column and the class scheme.\n\n{report}"
        )
    for name in collection.text:
        if features[name].nunique() > 50 and numbers.holds_numbers(features[name][-2000:]):
            raise IdslabError(
                f"Column {name!r} has no numbers in the first rows of its file, and many later. "
                "Fill its gaps, or remove it."
            )
    return Flows(features, classes, context, report)


def _survey(
    collection: Collection, own_labels: bool, tally: Tally, store: Store | None
) -> tuple[np.ndarray, pd.Categorical]:
    """Return each usable row's fingerprint and label, both of shape (rows,)."""
    prints, labels = [], []
    for block in usable_blocks(collection, own_labels, tally):
        prints.append(fingerprints(pd.concat([block.numbers, block.text[collection.text]], axis=1)))
        labels.append(block.labels.astype("category"))  # a byte a row
        if store:
            store.add(block)
    written = pd.Series(union_categoricals(labels, sort_categories=True))
    return np.concatenate(prints), pd.Categorical(one_spelling(written))
