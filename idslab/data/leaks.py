"""Find the columns that give the label away, whatever they are called."""

import math
from collections import Counter

import numpy as np
import pandas as pd

from idslab.data.columns import exact_columns
from idslab.data.harmless import BLANK, benign_among
from idslab.data.known_columns import has_word
from idslab.data.twins import category
from idslab_files import Source

# With more values than this, a column that settles the label is measuring something.
MOST_VALUES = {"number": 50, "text": 1000}
Pairs = Counter[tuple[str, str]]  # rows, by a column's value and their label


def second_labels(source: Source) -> list[str]:
    """Name the features whose value gives the label, or says attack or not, on every row."""
    label, exact = str(source.label), exact_columns(source)
    features = source.columns("number", "text")
    suspects = {name: Pairs() for name in features if not _is_flow_field(source, name)}
    if not suspects:
        return []
    for _, block in source.blocks():
        block = block[~block[label].str.lower().isin(BLANK)]
        label_codes, written = pd.factorize(block[label])
        labels = [category(each) for each in written]
        for name, pairs in list(suspects.items()):
            most = MOST_VALUES[source.roles[name]]
            codes, values = block[name].array.factorize(use_na_sentinel=False)
            if len(values) > 2 * most:  # too many, even if some are spelt twice
                del suspects[name]
                continue
            words = [category(value, name in exact) for value in values.tolist()]
            found, sizes = np.unique(codes * len(labels) + label_codes, return_counts=True)
            for pair, rows in zip(found.tolist(), sizes.tolist(), strict=True):
                value, of = divmod(pair, len(labels))
                pairs[words[value], labels[of]] += rows
            if len({value for value, _ in pairs}) > most or _on_both_sides(pairs):
                del suspects[name]
        if not suspects:
            break  # as a rule after the first block
    return [name for name, pairs in suspects.items() if pairs and _gives_label(pairs)]


def _is_flow_field(source: Source, name: str) -> bool:
    """Say whether a column is known to describe the flow itself, as a port or a size does."""
    layout = source.layout
    if name in source.kept:
        return True
    if layout and (layout.dataset or layout.role(name) == "feature"):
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
    labels = {label for _, label in pairs}
    harmless = benign_among(labels)
    if not harmless and len(pairs) == len(labels):  # one value in each class
        _, commonest = max(pairs, key=pairs.__getitem__)
        harmless = [commonest]
    sides = Pairs()
    for (value, label), rows in pairs.items():
        sides[value, "harmless" if label in harmless else "attack"] += rows
    for answers in pairs, sides:
        if len(answers) == len({value for value, _ in answers}):
            return _log_of_luck(answers) < math.log(0.01)  # in a small table it can be luck
    return False


def _log_of_luck(pairs: Pairs) -> float:
    """How likely is it that every row would agree with its value's first row by chance?"""
    with_answer = Counter[str]()
    for (_, answer), rows in pairs.items():
        with_answer[answer] += rows
    shares = {answer: rows / with_answer.total() for answer, rows in with_answer.items()}
    return sum((rows - 1) * math.log(shares[answer]) for (_, answer), rows in pairs.items())
