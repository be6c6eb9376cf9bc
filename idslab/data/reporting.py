"""Put the counts from cleaning into the words of a report."""

from collections import Counter

import pandas as pd

from idslab.data.clean import Choice
from idslab.data.collection import Collection
from idslab.data.flows import Report
from idslab.data.scan import Tally


def make_report(
    collection: Collection,
    source: str,
    tally: Tally,
    choice: Choice,
    originals: pd.Series,
    classes: pd.Series,
) -> Report:
    """`originals` and `classes` hold the label and the class of each kept row."""
    notes = collection.notes + tally.notes
    if collection.text:
        notes.append(f"Read as categories, not numbers: {', '.join(collection.text)}.")
    if tally.gaps_by_label:
        notes.append(
            f"Missing or infinite values were in {_largest(tally.gaps_by_column)}. "
            f"Their rows were labelled {_largest(tally.gaps_by_label)}."
        )
    if lost := sorted(set(tally.gaps_by_label) - set(choice.labels_seen)):
        notes.append(f"No row is left of {', '.join(lost)}. Remove or fill the columns with gaps.")
    if choice.scheme == "binary" and collection.tables[0].dataset is None:
        attacks = [label for label, name in choice.class_of.items() if name == "Attack"]
        notes.append(f"Counted as Attack: {', '.join(attacks)}.")
    if tally.attempts:
        notes.append(f"{tally.attempts:,} rows labelled as attempted attacks count as benign.")
    if choice.conflicts:
        notes.append(f"{choice.conflicts:,} rows have a twin in another class; none is dropped.")
    if choice.dropped["not in the sample"]:
        total, after = sum(choice.before_sampling.values()), classes.value_counts(normalize=True)
        shares = [
            f"{c} {n / total:.2%} to {after[c]:.2%}" for c, n in choice.before_sampling.items()
        ]
        notes.append(f"Sampling changed the class shares: {'; '.join(shares)}.")
    first = collection.tables[0]
    return Report(
        dataset=first.dataset.name if first.dataset else None,
        kind=first.kind,
        source=source,
        files=tally.files,
        rows_read=sum(tally.files.values()),
        rows_kept=len(classes),
        dropped={why: rows for why, rows in {**tally.dropped, **choice.dropped}.items() if rows},
        features=collection.features,
        classes={str(label): int(rows) for label, rows in originals.value_counts().items()},
        scheme=choice.scheme,
        conflicts=choice.conflicts,
        notes=notes,
    )


def _largest(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({rows:,})" for name, rows in counts.most_common(6))
