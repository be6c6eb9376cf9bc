"""Go through the files a block at a time, so that cleaning never holds more than it must."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from idslab.data.columns import as_categories, exact_columns
from idslab.data.twins import fingerprints
from idslab.resources import free_memory
from idslab_files import Source, Store, numbers_if_all_are, tidy


class Survey:
    """Reads what cleaning needs to know of each row, and then the features of those that it keeps.

    The features are held in the meantime. But files of more than `max_rows` rows are read twice.
    """

    def __init__(self, source: Source, max_rows: int | None) -> None:
        source.check_memory(free_memory(), max_rows)
        self.source, self.max_rows = source, max_rows
        self.store = Store(source.columns("number"), source.columns("text", "context"))
        self.notes: list[str] = []

    def read(self) -> pd.DataFrame:
        """Return each row's `fingerprint`, its `label` as written, and whether it has a `gap`."""
        source = self.source
        numeric, text = source.columns("number"), source.columns("text")
        exact = exact_columns(source)
        prints, labels, gaps = [], [], []
        gaps_by_column = np.zeros(len(numeric), int)
        for block in self._blocks(last_time=self.max_rows is None):
            prints.append(fingerprints(block[numeric + text], exact))
            labels.append(pd.Categorical(block[source.label]))
            is_missing = ~np.isfinite(block[numeric].to_numpy(np.float32))  # (rows, columns)
            has_gap = is_missing.any(axis=1)
            gaps.append(has_gap)
            gaps_by_column += is_missing[has_gap].sum(axis=0)
            if self._all_rows_fit():
                self.store.add(block)
            else:
                self.store.clear()
        self._note_gaps(pd.Series(gaps_by_column, numeric))
        columns = {
            "fingerprint": np.concatenate(prints),
            "gap": np.concatenate(gaps),
            "label": union_categoricals(labels),
        }
        return pd.DataFrame(columns, copy=False)

    def fetch(self, positions: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the features and the context of some rows."""
        source = self.source
        features, text = self._numbers_and_text(positions)
        exact = exact_columns(source)
        for at, name in enumerate(source.columns("number", "text")):
            if source.roles[name] == "text":
                words = text[name] if name in exact else one_spelling(text[name])
                features.insert(at, name, as_categories(words, name in exact))
        context = {name: numbers_if_all_are(text[name]) for name in source.columns("context")}
        return features, pd.DataFrame(context, index=features.index)

    def files_of(self, positions: pd.Index) -> pd.Categorical:
        """Name the file that each of some rows is from."""
        ends = np.cumsum(list(self.source.rows.values()))
        codes = np.searchsorted(ends, positions, side="right")
        return pd.Categorical.from_codes(codes, pd.Index(list(self.source.rows)))

    def _all_rows_fit(self) -> bool:
        """Say whether the rows that have been read so far may all be held."""
        return self.max_rows is None or sum(self.source.rows.values()) <= self.max_rows

    def _numbers_and_text(self, positions: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        is_kept = np.zeros(sum(self.source.rows.values()), bool)
        is_kept[positions] = True
        if self._all_rows_fit():
            return self.store.frames(is_kept)
        start = 0
        for block in self._blocks(last_time=True):
            end = start + len(block)
            self.store.add(block[is_kept[start:end]])
            start = end
        return self.store.frames(None)

    def _note_gaps(self, by_column: pd.Series) -> None:
        worst = by_column[by_column > 0].sort_values(ascending=False, kind="stable").head(6)
        if len(worst):
            where = ", ".join(f"{name} ({rows:,})" for name, rows in worst.items())
            self.notes.append(f"Missing or infinite values were in {where}.")

    def _blocks(self, last_time: bool) -> Iterator[pd.DataFrame]:
        for _, block in self.source.blocks(last_time=last_time):
            for name in self.source.columns("text"):
                block[name] = _tidied(block[name])
            yield block


def _tidied(words: pd.Series) -> pd.Series:
    tidied = {word: tidy(word) for word in words.unique().tolist()}
    if all(old == new for old, new in tidied.items()):
        return words
    return words.map(tidied).astype("str")


def one_spelling(words: pd.Series, rows: pd.Series | None = None) -> pd.Series:
    """Write words that differ only in letter case in the spelling that has the most rows."""
    counts = words.value_counts() if rows is None else rows.groupby(words).sum()
    counts = counts.sort_index().sort_values(ascending=False, kind="stable")
    usual = {word.casefold(): word for word in reversed(counts.index.tolist())}
    if len(usual) == len(counts):
        return words
    return words.map({word: usual[word.casefold()] for word in counts.index})
