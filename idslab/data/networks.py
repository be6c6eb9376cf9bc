"""Many recordings as one table: each is given the common columns and its own recent past."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from idslab.data import catalogue, rotation
from idslab.data.attempts import facts_of, time_order
from idslab.data.common import CONTEXT, FEATURES, common, timed
from idslab.data.load import read
from idslab.data.opening import check_paths, open_files
from idslab.data.recent import COLUMNS, recent
from idslab.errors import IdslabError
from idslab_files import Paths, Source, list_paths


def joined(tables: Mapping[str, pd.DataFrame], label: str | None = "label") -> pd.DataFrame:
    """Put recordings one below another, each in order of time and with its own past."""
    parts = []
    for name, table in tables.items():
        flows = recent(table if "recording" in table else table.assign(recording=name))
        parts.append(flows.iloc[time_order(facts_of(flows))])
    wanted = ["recording", *CONTEXT, *FEATURES, *COLUMNS, label or "label"]
    return pd.concat([part.filter(wanted) for part in parts], ignore_index=True)


def labelled(path: Path, kind: str) -> pd.DataFrame:
    """Read one of the catalogue's recordings, and give each flow its class, or None."""
    declared, table = catalogue.declared_recordings(), common(read(path))
    if kind in declared["kinds"]:
        return table.assign(label=declared["kinds"][kind])
    written = table.drop(columns=CONTEXT + FEATURES).astype("str").fillna("").sum(axis=1)
    classes = declared["labels"].items()
    found = {x: next((name for word, name in classes if word in x), None) for x in written.unique()}
    return table.assign(label=written.map(found))


def open_networks(paths: Sequence[Path], label: str | None, keep: Sequence[str]) -> Source:
    """Open the files of `networks`, which are given in the catalogue's order."""
    files = zip(catalogue.recordings().items(), paths, strict=True)
    table = joined({name: labelled(path, file.kind) for (name, file), path in files})
    source = open_files(table.dropna(subset="label"), label or "label", keep)
    source.first.sheet = replace(source.first.sheet, name=f"{len(paths)} recordings")
    if undecided := table["label"].isna().sum():
        source.left_out.append(
            f"{undecided:,} flows that their publishers left undecided count only as others' past."
        )
    return source


def open_portable(what: Paths, label: str | None, needs_label: bool = True) -> Source:
    """Open one's own files, from any mixture of meters. Each log is a recording."""
    check_paths(what)
    paths, column = [path for path, _ in list_paths(what)], None
    tables, pieces = [], []
    for path in paths:
        opened = open_files(path, label, needs_label=needs_label)
        table, its_label = opened.whole(), opened.first.label
        column = column or its_label
        try:
            flows = timed(table)
        except IdslabError as error:
            raise IdslabError(f"{path.name}: {error}") from error
        tables.append(flows.assign(**{str(column): table[its_label]}) if its_label else flows)
        is_only_one = [x.name for x in paths].count(path.name) == 1
        pieces.append(rotation.Piece(path.name if is_only_one else str(path)))
        pieces[-1].add(flows)

    logs, notes = {}, []
    for log in rotation.logs_of(pieces):
        its_pieces = [pieces[at] for at in log]
        logs[rotation.name_of(its_pieces)] = pd.concat([tables[at] for at in log])
        if len(log) > 1:
            notes.append(rotation.note_on(its_pieces))
    source = open_files(joined(logs, column), column, needs_label=needs_label)
    source.first.sheet = replace(source.first.sheet, name=", ".join(logs))
    source.left_out += notes
    return source


def is_learnt(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows of `networks` that a detector should learn from, by `recording` and `label`.

    By its flows' sizes and times, a download, a tunnel or the imitation beacon is like much that is
    harmless. Learning them brought false alarms, and caught none in another recording.
    """
    is_doubtful = rows["recording"].isin(catalogue.declared_recordings()["doubtful"])
    is_imitation = (rows["recording"] == "beacon") & (rows["bytes_back"] > 0)
    return ~(is_doubtful | is_imitation | rows["label"].isin(["Download", "Tunnel"]))
