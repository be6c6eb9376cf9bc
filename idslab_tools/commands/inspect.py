"""`idslab inspect`: what some files are, with labels or without, and what can read them."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from idslab.data import catalogue
from idslab.data.clean import without_column
from idslab.data.common import timed
from idslab.data.known_columns import is_named
from idslab.data.load import load
from idslab.data.report import page, title
from idslab.data.sources import open_files
from idslab.errors import IdslabError
from idslab_files import Paths, Source


def inspect(
    what: Paths,
    meter: Path | None,
    keep: Sequence[str],
    drop: Sequence[str],
    max_rows: int | None,
    **cleaning: Any,
) -> tuple[str, dict[str, Any]]:
    """Return the description as text, and as --json shows it."""
    try:
        report = load(what, keep=keep, drop=drop, max_rows=max_rows, **cleaning).report
    except IdslabError:
        if any(cleaning.values()) or catalogue.find(what):  # those options need labels
            raise
        source = open_files(what, keep=keep, needs_label=False)
        if source.label:
            raise
        for name in drop:
            source = without_column(source, name)
        text, facts = _unlabelled(source)
    else:
        text, facts = repr(report), asdict(report)
        if catalogue.find(what):
            return text, facts
        source = open_files(what, cleaning["label"], thorough=False)
    if reason := _why_not_portable(source, meter):
        return f"{text}\n\nA portable detector can't read it. {reason}", facts | {"portable": False}
    return f"{text}\n\nA portable detector can read it.", facts | {"portable": True}


def _unlabelled(source: Source) -> tuple[str, dict[str, Any]]:
    rows = sum(len(block) for _, block in source.blocks())
    features = source.columns("number", "text")
    notes = [*source.notes_on_files, *source.notes_on_columns]
    if likely := [name for name in source.roles if is_named(name, "label")]:
        notes.append(f"No --label was given. These may be labels: {', '.join(likely)}.")
    else:
        notes.append("It has no labels, going by its columns' names. If it has, give --label.")
    origin = "practice" if source.simulated else "real"
    listed = textwrap.fill(f"Features: {', '.join(features)}.", 88)
    facts = {
        "kind": source.kind,
        "source": origin,
        "files": dict(source.rows),
        "rows_read": rows,
        "features": features,
        "notes": notes,
    }
    return page(title(source.kind, origin, features), source.rows, ["", listed], notes), facts


def _why_not_portable(source: Source, meter: Path | None) -> str:
    """Try the first block of each file."""
    try:
        for file in source.each_file():
            _, block = next(file.blocks(np.float64))
            timed(block, meter=meter)
    except IdslabError as error:
        return str(error)
    return ""
