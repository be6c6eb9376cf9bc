"""Any meter's files as a portable detector reads them: the common columns and the recent past."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from idslab.data import rotation
from idslab.data.attempts import FACTS, facts_of, recordings
from idslab.data.common import timed
from idslab.data.recent import COLUMNS, Recent, with_past
from idslab.errors import IdslabError
from idslab_files import Sorter, Source, Spool

Blocks = Iterator[tuple[str, pd.DataFrame]]  # each with the name of its file


def common_block(file: str, block: pd.DataFrame, day_first: bool | None = None) -> pd.DataFrame:
    try:
        return timed(block, day_first)
    except IdslabError as error:
        raise IdslabError(f"{file}: {error}") from error


def with_past_so_far(blocks: Iterable[tuple[str, pd.DataFrame, pd.DataFrame]]) -> Blocks:
    """For a pipe: a flow's past is made of those that have come. Takes (file, flows, context)."""
    pasts = defaultdict[int, Recent](Recent)
    for file, flows, context in blocks:
        past = _measure(facts_of(flows), _recording_keys(flows), pasts)
        yield file, with_past(flows, past).assign(**context)


def with_whole_past(
    blocks: Iterable[tuple[str, pd.DataFrame, pd.DataFrame]], source: Source
) -> Blocks:
    """For files: read every row first, since the last may have begun before all the others.

    The rows wait on disk. Their facts are sorted by time, to count the past, and the counts are
    then sorted back into the files' order.
    """
    waiting, files, by_time = Spool(), [], Sorter("time")
    pieces: dict[str, rotation.Piece] = {}
    rows = 0
    for file, flows, context in blocks:
        piece = pieces.setdefault(file, rotation.Piece(file))
        if len(source.tables) > 1:
            piece.add(flows)
        where = {"row": np.arange(rows, rows + len(flows)), "piece": np.int32(len(pieces) - 1)}
        by_time.add(pd.DataFrame(facts_of(flows)).assign(**where, key=_recording_keys(flows)))
        waiting.add(flows.assign(**context))
        files.append(file)
        rows += len(flows)

    log_of_piece = _logs(list(pieces.values()), source)
    pasts, by_row = defaultdict[int, Recent](Recent), Sorter("row")
    for some in by_time:
        facts = some[list(FACTS.names or ())].to_records(index=False).astype(FACTS)
        past = _measure(facts, some["key"].to_numpy() + log_of_piece[some["piece"]], pasts)
        by_row.add(pd.DataFrame(past, columns=COLUMNS).assign(row=some["row"].to_numpy()))

    counted = (some[COLUMNS].to_numpy() for some in by_row)
    at_hand = np.empty((0, len(COLUMNS)), "float32")
    for file, block in zip(files, waiting, strict=True):
        while len(at_hand) < len(block):
            at_hand = np.concatenate([at_hand, next(counted)])
        yield file, with_past(block, at_hand[: len(block)])
        at_hand = at_hand[len(block) :]


def _logs(pieces: list[rotation.Piece], source: Source) -> np.ndarray:
    """Number each file's log, shape (files,). A capture's pieces are one table already."""
    numbers = np.arange(len(pieces), dtype="uint64")
    if len(pieces) > 1 and not source.first.sheet.flows:
        for log in rotation.logs_of(pieces):
            numbers[log] = log[0]
            if len(log) > 1:
                source.left_out.append(rotation.note_on([pieces[at] for at in log]))
    return numbers


def _recording_keys(flows: pd.DataFrame) -> np.ndarray:
    """A table may say which recording each row is from. Return a number for that, (rows,)."""
    if "recording" not in flows:
        return np.zeros(len(flows), "uint64")
    return np.asarray(pd.util.hash_array(flows["recording"].astype("str").to_numpy(object)))


def _measure(facts: np.ndarray, keys: np.ndarray, pasts: dict[int, Recent]) -> np.ndarray:
    past = np.empty((len(facts), len(COLUMNS)), "float32")
    for rows in recordings(pd.DataFrame({"recording": keys})):
        past[rows] = pasts[keys[rows[0]]].measure(facts[rows])
    return past
