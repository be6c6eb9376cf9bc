"""Find the data that a name or a path stands for, and hand it to the reader."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from idslab.data import catalogue, fetch, simulated, tools
from idslab.errors import IdslabError, unknown
from idslab_files import Data, Paths, Pipe, Source, UnavailableError, list_paths, open_source

SOURCES = ("real", "practice", "auto")


def open_data(
    what: Data,
    source: str,
    full: bool,
    part: str | None,
    label: str | None = None,
    keep: Sequence[str] = (),
    needs_label: bool = True,
) -> Source:
    """Open a catalogue dataset by its name, or anything that `open_files` takes."""
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    if isinstance(what, list | tuple) and len(what) == 1 and catalogue.find(what[0]):
        what = what if Path(what[0]).exists() else what[0]
    if dataset := catalogue.find(what):
        source = settle_source(source, [dataset.name], full, part)
        paths = raw_files(dataset.name, source, full, part)
        if dataset.name == catalogue.NETWORKS:
            from idslab.data.networks import open_networks  # which reads each file through here

            return open_networks(paths, label, keep)
        return open_files(paths, label, keep)
    opened = open_files(what, label, keep, needs_label)
    return _official_part(opened, part) if part else opened


def open_files(
    what: Data,
    label: str | None = None,
    keep: Sequence[str] = (),
    needs_label: bool = True,
    thorough: bool = True,
) -> Source:
    """Recognise files or a DataFrame. Unless `thorough`, go by their first rows alone."""
    keep, label = [keep] if isinstance(keep, str) else list(keep), label and str(label)
    if not isinstance(what, pd.DataFrame | Pipe):
        check_paths(what)
    source = open_source(what, tools.known(), label, keep, needs_label, thorough)
    for name in keep if thorough else []:
        if not any(table.find(name) for table in source.tables):
            raise unknown("column", name, source.roles)
    if source.simulated:
        simulated.note()
    elif isinstance(what, pd.DataFrame):  # it has no mark of its own
        source = replace(source, simulated=simulated.seen)
    return source


def check_paths(what: Paths) -> None:
    """Refuse a path that leads nowhere. It may be a dataset's name, misspelt or misplaced."""
    for item in [what] if isinstance(what, str | os.PathLike) else what:
        if isinstance(item, str) and not (item.strip() and Path(item).expanduser().exists()):
            if catalogue.find(item):
                raise IdslabError(
                    f"{item!r} is a catalogue name, and only files and folders will do here. "
                    "Load each dataset on its own: their columns don't mean the same."
                )
            if not Path(item).suffix and len(Path(item).parts) <= 1:
                raise unknown("dataset, file or folder", item, catalogue.everything())
    list_paths(what)


def _official_part(source: Source, part: str) -> Source:
    dataset = catalogue.find(source.layout.dataset if source.layout else None)
    if dataset is None:
        raise IdslabError("A table of your own has no official split: leave out `part`.")
    source = source.with_rows(rows := dataset.part(part)["rows"])
    if not source.tables:
        raise IdslabError(
            f"None of these files is the official {part} set of {dataset.title}, which has "
            f"{rows:,} rows. Leave out `part` to load them as they are."
        )
    return source


def raw_files(
    name: str, source: str = "real", full: bool = False, part: str | None = None
) -> list[Path]:
    """Return the paths of a catalogue dataset's files, as they are before any cleaning."""
    dataset = catalogue.get(name)
    if source == "practice" and dataset.name == catalogue.NETWORKS:
        from idslab.data import traffic  # imports dpkt, likewise

        dataset.files(full, part)  # there is no such part
        return [traffic.stand_in(x, file.kind) for x, file in catalogue.recordings().items()]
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
    captures: bool = False,
) -> str:
    """Turn "auto" into "real" by fetching the data, or into "practice" if there is no network."""
    if source != "auto":
        return source
    try:
        for dataset in map(catalogue.get, names):
            files = dataset.files(full, part) if part else dataset.all_files(full)
            fetch.fetch(dataset, files, progress)
        if captures:
            fetch.fetch_into("captures", catalogue.downloads()["captures"], progress)
    except UnavailableError:
        return "practice"
    return "real"
