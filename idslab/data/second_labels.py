"""Find the columns that give the label away, whatever they are called."""

from collections import Counter

import numpy as np
import pandas as pd

from idslab.data.columns import exact_columns
from idslab.data.harmless import BLANK, benign_among
from idslab.data.tools import has_word
from idslab.data.twins import category
from idslab_files import Source

# With more values than this, a column that settles the label is measuring something.
MOST_VALUES = {"number": 50, "text": 1000}
Pairs = Counter[tuple[str, str]]  # rows, by a column's value and their label


def second_labels(source: Source) -> list[str]:
    """Name the features whose value gives the label, or says attack or not, on every row."""
    label, exact = str(source.first.label), exact_columns(source)
    suspects = [x for x in source.columns("number", "text") if not _is_flow_field(source, x)]
    pairs = {name: Pairs() for name in suspects}
    for _, block in source.blocks() if pairs else []:
        block = block[~block[label].str.lower().isin(BLANK)]
        for name, column in block[list(pairs)].items():
            most = MOST_VALUES[source.roles[name]]
            if few := len(column.unique()) <= 2 * most:
                for (value, of), rows in block[[name, label]].value_counts(dropna=False).items():
                    pairs[name][category(value, name in exact), category(of)] += rows
            if not few or len({x for x, _ in pairs[name]}) > most or _on_both_sides(pairs[name]):
                del pairs[name]
        if not pairs:
            break  # as a rule after the first block
    return [name for name, counts in pairs.items() if counts and _gives_label(counts)]


def _is_flow_field(source: Source, name: str) -> bool:
    """Say whether a column is known to describe the flow itself, as a port or a size does."""
    layout = source.layout
    if name in source.kept or layout and (layout.dataset or layout.role(name) == "feature"):
        return True
    is_mark = source.roles[name] == "number" and has_word(name, "mark")
    kinds = ["measure"] if is_mark else ["code", "measure"]
    return has_word(name, *kinds) and not has_word(name, "verdict")


def _on_both_sides(pairs: Pairs) -> bool:
    """Say whether some value occurs in both benign rows and attacks, which clears its column."""
    harmless = benign_among({label for _, label in pairs})
    benign = {value for value, label in pairs if label in harmless}
    return any(value in benign and label not in harmless for value, label in pairs)


def _gives_label(pairs: Pairs) -> bool:
    rows = pd.Series(pairs)  # indexed by value and label
    values, labels = (rows.index.get_level_values(level) for level in (0, 1))
    harmless = benign_among(labels.unique())
    if not harmless and len(rows) == labels.nunique():  # one value in each class
        harmless = [rows.idxmax()[1]]
    for answer in [labels, labels.isin(harmless)]:
        counts = rows.groupby([values, answer]).sum()
        if len(counts) == values.nunique():
            # In a small table that can be luck. How likely is each row to agree with its value's
            # first row by chance?
            shares = counts.groupby(level=1).transform("sum") / counts.sum()
            return bool((np.log(shares) * (counts - 1)).sum() < np.log(0.01))
    return False
