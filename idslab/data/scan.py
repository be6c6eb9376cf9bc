"""Go through a collection once: drop unusable rows, count them, and store the ones asked for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from idslab.data.collection import Collection, note_on_part
from idslab.data.labels import is_attempt, tidy_label, tidy_text
from idslab.data.read import Block, read_blocks
from idslab.data.recognise import Table


@dataclass
class Tally:
    """What one pass over the files counted."""

    files: dict[str, int] = field(default_factory=dict)
    dropped: Counter[str] = field(default_factory=Counter)
    gaps_by_column: Counter[str] = field(default_factory=Counter)
    gaps_by_label: Counter[str] = field(default_factory=Counter)
    attempts: int = 0
    notes: list[str] = field(default_factory=list)


def usable_blocks(collection: Collection, own_labels: bool, tally: Tally) -> Iterator[Block]:
    """Yield the rows that have a label and finite numbers, with their labels tidied."""
    for table in collection.tables:
        rows = 0
        for block in read_blocks(table):
            rows += len(block.labels)
            yield _usable(block, table, collection, own_labels, tally)
        name = table.file.name
        tally.files[f"{name} ({len(tally.files) + 1})" if name in tally.files else name] = rows
        tally.notes += note_on_part(table, rows)


def _usable(
    block: Block, table: Table, collection: Collection, own_labels: bool, tally: Tally
) -> Block:
    written = block.labels.value_counts()
    tidy = {label: tidy_label(label, table, own_labels) for label in map(str, written.index)}
    tally.attempts += sum(int(n) for x, n in written.items() if is_attempt(str(x), table.dataset))
    labels = block.labels.map(tidy).astype("str")
    for name in collection.text:
        words = {word: tidy_text(word, table) for word in block.text[name].unique()}
        block.text[name] = block.text[name].map(words).astype("str")

    labelled = (labels != "").to_numpy()
    values = block.numbers[collection.numeric].to_numpy().T  # (columns, rows)
    finite = np.isfinite(values).all(axis=0)
    tally.dropped["no label"] += int((~labelled).sum())
    tally.dropped["missing or infinite value"] += int((labelled & ~finite).sum())
    if not finite.all():
        columns, _ = np.nonzero(~np.isfinite(values[:, ~finite]))
        tally.gaps_by_column.update(collection.numeric[at] for at in columns)
        tally.gaps_by_label.update(labels[labelled & ~finite])
    text = block.text.reindex(columns=collection.text + collection.context)
    usable = labelled & finite
    text, values = text[usable], values.compress(usable, axis=1)
    numbers = pd.DataFrame(values.T, text.index, collection.numeric, copy=False)
    return Block(numbers, text, labels[usable])


class Store:
    """Rows kept in one growing buffer. Joining a list of blocks would need the memory twice."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self.numbers = bytearray()
        self.text: list[pd.DataFrame] = []

    def add(self, block: Block, rows: np.ndarray | slice = slice(None)) -> None:
        self.numbers += np.ascontiguousarray(block.numbers.to_numpy(np.float32)[rows]).data
        self.text.append(block.text.iloc[rows])

    def frames(self, keep: np.ndarray | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the features and the context of the stored rows that `keep` marks."""
        collection = self.collection
        text = pd.concat(self.text, ignore_index=True)
        numbers = np.frombuffer(self.numbers, np.float32)
        numbers = numbers.reshape(len(text), len(collection.numeric))
        if keep is not None:
            text = text[keep].reset_index(drop=True)
            numbers = _compact(numbers, np.flatnonzero(keep))
        features = pd.DataFrame(numbers, columns=collection.numeric, copy=False)
        for name in collection.text:
            features.insert(collection.features.index(name), name, one_spelling(text[name]))
        context = {name: _numbers_if_all_are(text[name]) for name in collection.context}
        return features, pd.DataFrame(context, index=features.index)


def one_spelling(words: pd.Series) -> pd.Series:
    """Write words that differ only in letter case in the commonest of their spellings."""
    counts = words.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    usual = {word.casefold(): word for word in reversed(counts.index)}
    if len(usual) == len(counts):
        return words
    return words.map({word: usual[word.casefold()] for word in counts.index})


def _compact(numbers: np.ndarray, rows: np.ndarray, step: int = 10_000) -> np.ndarray:
    """Move the given rows (ascending) to the front, in place."""
    for start in range(0, len(rows), step):
        chosen = rows[start : start + step]
        numbers[start : start + len(chosen)] = numbers[chosen]
    return numbers[: len(rows)]


def _numbers_if_all_are(column: pd.Series) -> pd.Series:
    try:
        return pd.to_numeric(column)
    except ValueError:
        return column
