"""Go through the files a block at a time, so that cleaning never holds more than it must."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from idslab.data.columns import as_categories, exact_columns
from idslab.data.twins import fingerprints
from idslab.resources import free_memory
from idslab_files import Source, Store, check_text, numbers_if_all_are, tidy


class Survey:
    """Reads what cleaning needs to know of each row, and then the features of those that it keeps.

    With `max_rows` the files are read twice. Without, the features are held in the meantime.
    """

    def __init__(self, source: Source, max_rows: int | None) -> None:
        source.check_memory(free_memory(), max_rows)
        self.source, self.twice = source, max_rows is not None
        self.store = Store(source.columns("number"), source.columns("text", "context"))

    def read(self) -> pd.DataFrame:
        """Return each row's `fingerprint`, its `label` as written, and whether it has a `gap`."""
        source, numeric = self.source, self.source.columns("number")
        prints, labels, gaps, by_column = [], [], [], Counter[str]()
        for block in self._blocks():
            features = block[numeric + source.columns("text")]
            prints.append(fingerprints(features, exact_columns(source)))
            labels.append(pd.Categorical(block[source.first.label]))
            missing = ~np.isfinite(block[numeric].to_numpy(np.float32))
            gaps.append(missing.any(axis=1))
            by_column.update(
                dict(zip(numeric, missing[gaps[-1]].sum(axis=0).tolist(), strict=True))
            )
            if not self.twice:
                self.store.add(block)
        if by_column := +by_column:
            where = ", ".join(f"{name} ({rows:,})" for name, rows in by_column.most_common(6))
            source.notes.append(f"Missing or infinite values were in {where}.")
        columns = {"fingerprint": np.concatenate(prints), "gap": np.concatenate(gaps)}
        return pd.DataFrame(columns | {"label": union_categoricals(labels)}, copy=False)

    def fetch(self, positions: pd.Index) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the features and the context of some rows."""
        source, keep = self.source, np.zeros(sum(self.source.rows.values()), bool)
        keep[positions] = True
        start = 0
        for block in self._blocks() if self.twice else []:
            self.store.add(block[keep[start : (start := start + len(block))]])
        features, text = self.store.frames(None if self.twice else keep)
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
        return pd.Categorical.from_codes(codes, pd.Index(self.source.rows))

    def _blocks(self) -> Iterator[pd.DataFrame]:
        for file, block in self.source.blocks():
            for name in self.source.columns("text"):
                check_text(words := list(block[name].unique()), file)
                block[name] = block[name].map({word: tidy(word) for word in words}).astype("str")
            yield block


def one_spelling(words: pd.Series, rows: pd.Series | None = None) -> pd.Series:
    """Write words that differ only in letter case in the spelling that has the most rows."""
    counts = words.value_counts() if rows is None else rows.groupby(words).sum()
    counts = counts.sort_index().sort_values(ascending=False, kind="stable")
    usual = {word.casefold(): word for word in reversed(counts.index)}
    if len(usual) == len(counts):
        return words
    return words.map({word: usual[word.casefold()] for word in counts.index})
