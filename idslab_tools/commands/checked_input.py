"""Put files through a detector: refuse what it wasn't made for, and note what is unusual."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from idslab.data.columns import match_columns, select_columns
from idslab.data.common import CONTEXT, FEATURES
from idslab.data.direction import Direction
from idslab.data.known_columns import check_same_meter, withheld
from idslab.data.sources import open_files
from idslab.data.times import is_day_first, read_times
from idslab.detector import MANY, Detector
from idslab.errors import IdslabError
from idslab.events import microseconds, time_column
from idslab.origin import Origin, empty_among, refuse_empty
from idslab.resources import limit_threads, usable_cpus
from idslab_files import Data, Pipe, Source, in_threads, without_waiting
from idslab_tools.commands.recent_past import (
    Blocks,
    common_block,
    with_past_so_far,
    with_whole_past,
)

LOOK_AHEAD = 200_000  # rows. A column with no value by then counts as empty throughout
BATCH = 64  # a network rounds differently in a batch of a few rows, so blocks are filled out
FEWEST = 3  # strange values that are worth a remark
SHOWN = 8
MOST_THREADS = 4  # that classify. Each holds a block, and a single thread feeds them all
OF_THE_FILE = " "  # keeps a column such as `source` apart from the common one of that name
SIMULATED = "This detector was trained on SIMULATED data: its answers say nothing about traffic."

Classified = tuple[str, pd.DataFrame, np.ndarray, np.ndarray]


class Reading:
    """Some files, opened for one detector. Go through `classified`, and then ask for `remarks`."""

    def __init__(
        self,
        detector: Detector,
        files: Data,
        label: str | None = None,
        needs_label: bool = False,
        meter: Path | None = None,
    ) -> None:
        if meter and detector.origin_.layout != "common":
            raise IdslabError("--meter is for a portable detector, and this one is not.")
        self.detector, self._meter = detector, meter
        self.pipe = files if isinstance(files, Pipe) else None
        keep = [] if detector.origin_.layout == "common" else detector.columns_
        source = open_files(files, label, keep, needs_label, thorough=False)
        self._time_name = time_column(source.roles)
        self._day_first = None if self.pipe else _day_order(source, self._time_name)
        self._converts = bool(meter) or _needs_converting(source, detector)
        if self._converts:
            self.source = source.with_timedeltas_as_text() if meter else source
            self.columns = [*CONTEXT, *FEATURES]  # of the blocks
        else:
            _check_columns(source, detector)
            numbers = detector.preprocessor_["encode"].medians_
            self.source = read_only(source, source.kept or detector.columns_, numbers)
            self.columns = list(source.roles)
        self.surveys: dict[str, pd.DataFrame] = {}  # of each file, as `Origin.survey` gives them
        self._directions = defaultdict[str, Direction](Direction)  # of each file
        self._notes_on_logs: list[str] = []

    @property
    def notes_on_files(self) -> list[str]:
        """What there is to say about the files, once they have been classified."""
        return [*self.source.notes_on_files, *self._notes_on_logs]

    def classified(
        self, when_idle: Callable[[float], object] = lambda seconds: None
    ) -> Iterator[Classified]:
        """Yield each block with its file's name, its classes and its scores.

        A block's index counts the rows of its file from 1. `when_idle` is told of the seconds in
        which a pipe brings nothing.
        """
        of_blocks = copy(self.detector)
        of_blocks.origin_ = Origin()  # whether a column is empty is asked of a file, not of a block
        classify, blocks = partial(_classified, of_blocks), self._all_checked(when_idle)
        limit_threads(1)  # a block for each CPU is quicker than all the CPUs for each block
        if self.pipe:  # its alarms can't wait for the next block
            yield from map(classify, blocks)
        else:
            yield from in_threads(classify, blocks, threads=min(MOST_THREADS, usable_cpus()))

    def _all_checked(self, when_idle: Callable[[float], object]) -> Blocks:
        for file, named in groupby(self._blocks(when_idle), itemgetter(0)):
            for block in self._checked(file, map(itemgetter(1), named)):
                yield file, block

    def _checked(self, file: str, blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Number and survey one file's rows, and refuse it if a column is empty throughout."""
        origin, encoder = self.detector.origin_, self.detector.preprocessor_["encode"]
        empty = origin.never_empty  # the columns that have had no value so far
        if not self.pipe:  # a pipe's rows can't wait for later ones
            empty, blocks = find_empty(empty, blocks)
            refuse_empty(empty, file)
        done = 0
        for block in blocks:
            block.index = pd.RangeIndex(done + 1, done + 1 + len(block))
            done += len(block)
            self.surveys[file] = self.surveys.get(file, 0) + origin.survey(block, encoder)
            yield block
            if empty:
                empty = empty_among(empty, [block])
            if done >= LOOK_AHEAD:
                refuse_empty(empty, file)
        refuse_empty(empty, file)

    def context(self, block: pd.DataFrame) -> pd.DataFrame:
        """Return the file's own context columns of a classified block."""
        names = self.source.columns("context")
        if not self._converts:
            return block[names]
        return block[[OF_THE_FILE + name for name in names]].set_axis(names, axis=1)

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
        return with_whole_past(self._common(blocks), self.source, self._notes_on_logs)

    def _arriving(self, blocks: Blocks, when_idle: Callable[[float], object]) -> Blocks:
        for named, waited in without_waiting(blocks):
            if named is None:
                when_idle(waited)
                continue
            file, block = named
            if self._time_name:  # today's date may settle what tomorrow's leaves in doubt
                day_first = is_day_first([block[self._time_name]], self.source.layout)
                if day_first is not None:
                    self._day_first = day_first
            if len(block):
                yield file, block

    def _timed_rows(self, blocks: Blocks) -> Blocks:
        """Pass over a pipe's rows whose time is damaged, as when two lines run together."""
        is_text = not self.source.files[0].is_capture
        for file, block in blocks:
            if self._time_name and is_text:
                written = block[self._time_name]
                is_bad = read_times(written, refuse=False, day_first=self._day_first).isna()
                for text in written[is_bad]:
                    self.source.pass_over(f"{self._time_name} is {text}")
                block = block[~is_bad]
            if len(block):
                yield file, block

    def _common(self, blocks: Blocks) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
        """Yield each block's file, its common columns, and the context to be written out."""
        context = self.source.columns("context")
        for file, block in blocks:
            flows = common_block(file, block, self._day_first, self._meter)
            self._directions[file].add(flows)
            yield file, flows, block[context].add_prefix(OF_THE_FILE)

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
        one_way = self._one_way(self.surveys)
        yield from one_way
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


def _classified(detector: Detector, named: tuple[str, pd.DataFrame]) -> Classified:
    file, block = named
    predicted, scores = detector.predict_with_scores(_filled_out(block))
    return file, block, predicted[: len(block)], scores[: len(block)]


def _filled_out(block: pd.DataFrame) -> pd.DataFrame:
    """Repeat a block's rows until they make a whole number of batches."""
    rows = math.ceil(len(block) / BATCH) * BATCH
    return block.iloc[np.arange(rows) % len(block)]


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
    line = f"A threshold is in force: {detector.threshold_:.12g}"
    if detector.budget_:
        false_alarms, flows = detector.budget_
        line += f", for {false_alarms:,g} false alarms in {flows:,.0f} flows"
    if detector.threshold_ >= 1:
        return f"{line}. No score can pass it, so NOTHING raises an alarm."
    return f"{line}."


def _unusual(name: str, origin: Origin) -> str:
    if name not in origin.ranges:
        return "new categories"
    low, high = (
        np.format_float_positional(x, 3, fractional=False, trim="-") for x in origin.ranges[name]
    )
    if name in origin.whole:
        return f"not a whole number from {low} to {high}"
    return f"not from {low} to {high}"


def _some(items: list[str], separator: str) -> str:
    if len(items) > SHOWN:
        items = [*items[:SHOWN], f"and {len(items) - SHOWN:,} more"]
    return separator.join(items)


def unlike_columns(trained: str | None, source: Source, columns: Sequence[str]) -> dict[str, str]:
    """Refuse another meter's files. Of the same meter's, say which columns it wrote differently."""
    given = source.layout.name if source.layout else None
    try:
        check_same_meter(trained, given)
    except IdslabError as error:
        raise IdslabError(f"{source.name}: {error}") from error
    return withheld(trained, given, columns)


def reasons(unlike: dict[str, str]) -> str:
    """List columns, with each reason once."""
    names = pd.Series(list(unlike)).groupby(list(unlike.values()), sort=False).agg(", ".join)
    return "; ".join(f"{listed} ({reason.rstrip('.')})" for reason, listed in names.items())


def read_only(source: Source, features: Sequence[str], numbers: Iterable[str]) -> Source:
    """Read the `features` as these numbers or else as text, and no other column as numbers."""
    numeric = match_columns(list(numbers), source.roles).values()
    roles = {}
    for name, role in source.roles.items():
        if name in features:
            roles[name] = "number" if name in numeric else "text"
        else:
            roles[name] = "context" if role in ("context", "label") else "ignored"
    return source.with_roles(roles)


def _day_order(source: Source, name: str | None) -> bool | None:
    """Find out once whether dates have the day first, since one block may not show it."""
    if name is None or source.files[0].is_capture:
        return None
    blocks = source.only(name, "context").blocks()
    return is_day_first((block[name] for _, block in blocks), source.layout)


def _needs_converting(source: Source, detector: Detector) -> bool:
    """Say whether a detector reads the common columns, and the files lack some of them."""
    return detector.origin_.layout == "common" and not set(detector.columns_) <= set(source.roles)


def _check_columns(source: Source, detector: Detector) -> None:
    if unlike := unlike_columns(detector.origin_.layout, source, detector.columns_):
        raise IdslabError(
            f"This detector reads columns that {source.name} measures differently: "
            f"{reasons(unlike)}. Train it again with --columns-of that file, which leaves them out."
        )
    for file in source.files:
        try:
            select_columns(pd.DataFrame(columns=list(file.columns)), detector.columns_)
        except IdslabError as error:
            raise IdslabError(f"{file.name}: {error}") from error
