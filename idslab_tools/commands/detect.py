"""`idslab detect`: classify every row of some files or of a pipe, a block at a time."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd

from idslab import events
from idslab.detector import Detector
from idslab.errors import IdslabError
from idslab.progress import progress
from idslab_files import Pipe, fold, list_paths
from idslab_tools.commands import output
from idslab_tools.commands.checked_input import SIMULATED, Reading
from idslab_tools.commands.event_log import Watch
from idslab_tools.commands.stdin import piped

OURS = ("file", "row", "predicted", "score")


def detect(
    saved: Path,
    files: Sequence[str],
    out: Path | None,
    events_out: Path | None,
    say: Callable[[str], None],
    meter: Path | None = None,
) -> None:
    """Write a row for each row read, and one for each event, and end with the counts."""
    if out and events_out and os.path.realpath(out) == os.path.realpath(events_out):
        raise IdslabError("--out and --events are two tables. Give each a file of its own.")
    with piped(files, say) as pipe:
        reading = Reading(Detector.load(saved), pipe or files, meter=meter)
        inputs = [] if pipe else [path for path, _ in list_paths(files)]
        output.check_output(out, _columns(reading), inputs)
        output.check_output(events_out, events.COLUMNS, inputs)
        watch = Watch(reading, needed=bool(events_out))
        event_log = (
            output.writing(events.COLUMNS, events_out, pipe) if events_out else nullcontext()
        )
        with (
            output.writing(_columns(reading), out, pipe) as write,
            event_log as log,
            watch.writing_to(log),
        ):
            counts = _classify(reading, write, watch, pipe)

    for line in [*reading.notes_on_files, *watch.summary(), *reading.remarks()]:
        say(line)
    where = f", written to {out}" if out else ""
    say(f"{counts.total():,} flows{where}:")
    for name, rows in counts.most_common():
        say(f"{rows:>11,}  {name}")


def _context(reading: Reading) -> dict[str, str]:
    """Map each context column to its name in the output, where it must not clash with ours."""
    names = reading.source.columns("context")
    return {name: f"input {name}" if fold(name) in OURS else name for name in names}


def _columns(reading: Reading) -> list[str]:
    return ["file", "row", *_context(reading).values(), "predicted", "score"]


def _classify(
    reading: Reading, write: output.Write, watch: Watch, pipe: Pipe | None
) -> Counter[str]:
    counts = Counter[str]()
    context = _context(reading)
    told: set[str] = set()
    blocks = reading.classified(when_idle=watch.wait)
    if pipe:
        pipe.tell(f"Watching {pipe.name}. Ctrl-C ends it, and reports the flows that are open.")
        if reading.detector.simulated_:
            pipe.tell(SIMULATED)
    else:
        expected = reading.source.estimated_rows
        blocks = progress(blocks, "Classifying", expected, weight=lambda x: len(x[1]))
    for file, block, predicted, scores in blocks:
        codes, classes = pd.factorize(predicted)  # text is slow, so each name is handled once
        counts.update(dict(zip(classes.tolist(), np.bincount(codes).tolist(), strict=True)))
        ours = {
            "file": pd.Categorical.from_codes(np.zeros_like(codes), pd.Index([file])),
            "row": block.index,
            "predicted": pd.Categorical.from_codes(codes, classes),
            "score": scores.round(9),
        }
        write(reading.context(block).rename(columns=context).assign(**ours))
        ended = watch.add(block, predicted, scores)
        if pipe and not pipe.stopping:
            doubts = [doubt for doubt in reading.doubts() if doubt not in told]
            told.update(doubts)
            for line in [*doubts, *watch.news(ended)]:
                pipe.tell(line)
    return counts
