"""Put files through a detector: refuse what it wasn't made for, and note what is unusual."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from idslab.data.columns import match_columns, select_columns
from idslab.data.common import CONTEXT, FEATURES
from idslab.data.direction import Direction
from idslab.data.opening import open_files
from idslab.data.times import is_day_first, read_times
from idslab.data.tools import check_same_meter, withheld
from idslab.detector import MANY, Detector
from idslab.errors import IdslabError
from idslab.events import microseconds, time_column
from idslab.origin import Origin, empty_among, refuse_empty
from idslab_files import Data, Pipe, Source, without_waiting
from idslab_tools.commands.portable import (
    Blocks,
    common_block,
    with_past_so_far,
    with_whole_past,
)

LOOK_AHEAD = 200_000  # rows. A column with no value by then counts as empty throughout
BATCH = 64  # a network rounds differently in a batch of a few rows, so blocks are filled out
FEWEST = 3  # strange values that are worth a remark
SHOWN = 8
SIMULATED = "This detector was trained on SIMULATED data: its answers say nothing about traffic."


class Reading:
    """Some files, opened for one detector. Go through `classified`, and then ask for `remarks`."""

    def __init__(self, detector: Detector, files: Data, **labels: Any) -> None:
        """`labels` may be `label` and `needs_label`, as for `open_files`."""
        self.detector, self.source = detector, _open(files, detector, **labels)
        self.pipe = files if isinstance(files, Pipe) else None
        self._time_name = time_column(self.source.roles)
        self._day_first = None if self.pipe else _day_order(self.source, self._time_name)
        self._converts = _needs_converting(self.source, detector)
        self.columns = list(self.source.roles)  # of the blocks
        if self._converts:
            self.columns = [*CONTEXT, *FEATURES]
        else:
            _check_columns(self.source, detector)
            self.source.kept = self.source.kept or detector.columns_
            read_only(self.source, detector.preprocessor_["encode"].medians_)
        self.surveys: dict[str, pd.DataFrame] = {}  # of each file, as `Origin.survey` gives them
        self._directions = defaultdict[str, Direction](Direction)  # of each file

    def classified(
        self, when_idle: Callable[[float], object] = lambda seconds: None
    ) -> Iterator[tuple[str, pd.DataFrame, np.ndarray, np.ndarray]]:
        """Yield each block with its file's name, its classes and its scores.

        A block's index counts the rows of its file from 1. `when_idle` is told of the seconds in
        which a pipe brings nothing.
        """
        origin, encoder = self.detector.origin_, self.detector.preprocessor_["encode"]
        of_blocks = copy(self.detector)
        of_blocks.origin_ = Origin()  # whether a column is empty is asked of a file, not of a block
        for file, named in groupby(self._blocks(when_idle), itemgetter(0)):
            blocks: Iterator[pd.DataFrame] = map(itemgetter(1), named)
            empty, done = origin.never_empty, 0
            if not self.pipe:  # a pipe's rows can't wait for later ones
                empty, blocks = find_empty(empty, blocks)
                refuse_empty(empty, file)
            for block in blocks:
                block.index = pd.RangeIndex(done + 1, (done := done + len(block)) + 1)
                self.surveys[file] = self.surveys.get(file, 0) + origin.survey(block, encoder)
                filled = block.iloc[np.arange(len(block) + -len(block) % BATCH) % len(block)]
                predicted, scores = of_blocks.predict_with_scores(filled)
                yield file, block, predicted[: len(block)], scores[: len(block)]
                empty = empty and empty_among(empty, [block])
                refuse_empty(empty if done >= LOOK_AHEAD else [], file)
            refuse_empty(empty, file)

    def times(self, block: pd.DataFrame) -> np.ndarray:
        """Return when a classified block's flows began, in microseconds or NaN: shape (rows,)."""
        name = "time" if self._converts else self._time_name
        if name is None:
            return np.full(len(block), np.nan)
        return microseconds(read_times(block[name], refuse=False, day_first=self._day_first))

    def _blocks(self, when_idle: Callable[[float], object]) -> Blocks:
        """Yield the rows in the columns that the detector reads."""
        blocks = self.source.blocks(np.float64 if self._converts else np.float32)
        if self.pipe:
            blocks = self._arriving(blocks, when_idle)
        if not self._converts:
            return blocks
        if self.pipe:
            return with_past_so_far(self._common(self._timed_rows(blocks)))
        return with_whole_past(self._common(blocks), self.source)

    def _arriving(self, blocks: Blocks, when_idle: Callable[[float], object]) -> Blocks:
        for named, waited in without_waiting(blocks):
            if named is None:
                when_idle(waited)
                continue
            if self._time_name:  # today's date may settle what tomorrow's leaves in doubt
                day_first = is_day_first([named[1][self._time_name]], self.source.layout)
                self._day_first = self._day_first if day_first is None else day_first
            if len(named[1]):
                yield named

    def _timed_rows(self, blocks: Blocks) -> Blocks:
        """Pass over a pipe's rows whose time is damaged, as when two lines run together."""
        pass_over = self.source.first.sheet.pass_over
        for file, block in blocks:
            if self._time_name and pass_over:
                written = block[self._time_name]
                is_bad = read_times(written, refuse=False, day_first=self._day_first).isna()
                for text in written[is_bad]:
                    pass_over(f"{self._time_name} is {text}")
                block = block[~is_bad]
            if len(block):
                yield file, block

    def _common(self, blocks: Blocks) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
        """Yield each block's file, its common columns, and the context to be written out."""
        context = self.source.columns("context", "label")
        for file, block in blocks:
            flows = common_block(file, block, self._day_first)
            self._directions[file].add(flows)
            yield file, flows, block[context]

    def doubts(self) -> list[str]:
        """Name what is unlike training's so far, once there are rows enough to say."""
        files = [file for file, survey in self.surveys.items() if survey["rows"].max() >= MANY]
        unlike = [f"{file}: {x}. Check its unit." for file in files for x in self._unlike(file)]
        return unlike + self._one_way(files)

    def _one_way(self, files: Iterable[str]) -> list[str]:
        doubts = {file: self._directions[file].doubt() for file in files}
        return [f"{file}: {doubt}" for file, doubt in doubts.items() if doubt]

    def remarks(self) -> Iterator[str]:
        """Say what a reader of the counts should know about the detector and the rows."""
        detector = self.detector
        if detector.simulated_:
            yield SIMULATED
        yield harmless_line(detector.benign_)
        yield _threshold_line(detector)
        yield self._gaps_line()
        yield from (one_way := self._one_way(self.surveys))
        lines = [f"  {file}: {x}" for file in self.surveys for x in self._unlike(file)]
        if lines:
            yield "Columns unlike those it learnt from. Check their units, and trust it less:"
            yield _some(lines, "\n")
        if not detector.origin_.ranges and detector.preprocessor_["encode"].medians_:
            yield "It knows no ranges or meter, so other units would go unnoticed. Train it again."
        elif not (lines or one_way):
            yield "No column is unlike those it learnt from."

    def _gaps_line(self) -> str:
        numbers = list(self.detector.preprocessor_["encode"].medians_)
        gaps = sum((x["gaps"][numbers] for x in self.surveys.values()), pd.Series(0, numbers))
        where = [f"{name} ({n:,})" for name, n in gaps.nlargest(len(gaps)).items() if n]
        if not where:
            return "No gaps were filled."
        return f"Gaps filled with training medians: {gaps.sum():,}, in {_some(where, ', ')}."

    def _unlike(self, file: str) -> list[str]:
        origin, found = self.detector.origin_, []
        for name, rows, gaps, values, strange in self.surveys[file].itertuples():
            if gaps >= FEWEST and gaps > rows / 2 and origin.gaps.get(name, 1) < 0.05:
                found.append(f"{name} is mostly empty")
            elif strange >= FEWEST and strange > values / 2:
                found.append(f"{name} is mostly {_unusual(name, origin)}")
        return found


def find_empty(
    names: list[str], blocks: Iterator[pd.DataFrame]
) -> tuple[list[str], Iterator[pd.DataFrame]]:
    """Return those of some columns that are empty throughout, and all the blocks again."""
    held: list[pd.DataFrame] = []

    def ahead() -> Iterator[pd.DataFrame]:
        for block in blocks:
            held.append(block)
            yield block
            if sum(map(len, held)) >= LOOK_AHEAD:
                return

    return empty_among(names, ahead()), chain(held, blocks)


def harmless_line(benign: Sequence[object]) -> str:
    if not benign:
        return "No class is harmless, so scores don't rank alarms. Name one with train --benign."
    return f"Harmless: {', '.join(map(str, benign))}. Every other class is an alarm."


def _threshold_line(detector: Detector) -> str:
    if detector.threshold_ is None:
        return "No threshold is in force: each flow gets its likeliest class."
    budget = detector.budget_ and ", for {:,g} false alarms in {:,.0f} flows".format(
        *detector.budget_
    )
    never = " No score can pass it, so NOTHING raises an alarm." * (detector.threshold_ >= 1)
    return f"A threshold is in force: {detector.threshold_:.12g}{budget or ''}.{never}"


def _unusual(name: str, origin: Origin) -> str:
    if name not in origin.ranges:
        return "new categories"
    ends = (
        np.format_float_positional(x, 3, fractional=False, trim="-") for x in origin.ranges[name]
    )
    return f"not {'a whole number ' * (name in origin.whole)}from {' to '.join(ends)}"


def _some(items: list[str], separator: str) -> str:
    more = [f"and {len(items) - SHOWN:,} more"] * (len(items) > SHOWN)
    return separator.join(items[:SHOWN] + more)


def unlike_columns(trained: str | None, source: Source, columns: Sequence[str]) -> dict[str, str]:
    """Refuse another meter's files. Of the same meter's, say which columns it wrote differently."""
    given = source.layout.name if source.layout else None
    try:
        check_same_meter(trained, given)
    except IdslabError as error:
        raise IdslabError(f"{source.first.sheet.name}: {error}") from error
    return withheld(trained, given, columns)


def reasons(unlike: dict[str, str]) -> str:
    """List columns, with each reason once."""
    names = pd.Series(list(unlike)).groupby(list(unlike.values()), sort=False).agg(", ".join)
    return "; ".join(f"{listed} ({reason.rstrip('.')})" for reason, listed in names.items())


def read_only(source: Source, numbers: Iterable[str]) -> Source:
    """Read the kept columns as these numbers or else as text, and no other column as numbers."""
    numeric = match_columns(list(numbers), source.roles).values()
    for name, role in source.roles.items():
        if name in source.kept:
            source.roles[name] = "number" if name in numeric else "text"
        else:
            source.roles[name] = "context" if role in ("context", "label") else "ignored"
    return source


def _open(
    files: Data, detector: Detector, label: str | None = None, needs_label: bool = False
) -> Source:
    keep = [] if detector.origin_.layout == "common" else detector.columns_
    return open_files(files, label, keep, needs_label, thorough=False)


def _day_order(source: Source, name: str | None) -> bool | None:
    """Find out once whether dates have the day first, since one block may not show it."""
    if name is None or source.first.sheet.flows:
        return None
    blocks = replace(source, roles={name: "context"}).blocks()
    return is_day_first((block[name] for _, block in blocks), source.layout)


def _needs_converting(source: Source, detector: Detector) -> bool:
    """Say whether a detector reads the common columns, and the files lack some of them."""
    return detector.origin_.layout == "common" and not set(detector.columns_) <= set(source.roles)


def _check_columns(source: Source, detector: Detector) -> None:
    if unlike := unlike_columns(detector.origin_.layout, source, detector.columns_):
        raise IdslabError(
            f"This detector reads columns that {source.first.sheet.name} measures differently: "
            f"{reasons(unlike)}. Train it with --columns-of that file."
        )
    for table in source.tables:
        try:
            select_columns(pd.DataFrame(columns=table.names), detector.columns_)
        except IdslabError as error:
            raise IdslabError(f"{table.sheet.name}: {error}") from error
