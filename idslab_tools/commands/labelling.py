"""Which of some files' flows are harmless and which are attacks, going by their labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from idslab.data.classes import Labels
from idslab.data.clean import drop_unlabelled
from idslab.data.harmless import choose_benign, plainly_hostile, without_remark
from idslab.data.known_columns import has_word
from idslab.data.twins import category
from idslab.detector import Detector
from idslab.errors import IdslabError
from idslab_files import Source, match


@dataclass
class Labelling:
    """What a label column says, for one detector."""

    labels: pd.Series  # of every row, in the files' order. A gap where one is blank or left out
    harmless: list[str]
    class_of: dict[str, str | None]  # each label's class in the detector, if it has one

    @property
    def attacks(self) -> pd.Series:
        """The labels of the attacks, with a gap in every other row."""
        return self.labels.mask(self.labels.isin(self.harmless))


def read_labelling(
    source: Source,
    detector: Detector,
    label: str | None,
    benign: list[str] | None,
    relabel: Mapping[str, str | None],
) -> Labelling:
    """Read the labels alone, so that a doubt about them stops us before the long part."""
    column = label_column(source)
    if not column:
        raise IdslabError("These files have no label column. Name one with --label.")
    labels = Labels(*_only(source, column), label is not None, relabel)
    kept = drop_unlabelled(labels.tidied.to_frame("label"))["label"].dropna()
    if kept.empty:
        raise IdslabError("Every label is left out, so there is nothing to score.")
    class_of = {name: _class_of(name, labels, detector) for name in sorted(kept.unique())}
    harmless = _harmless(class_of, labels, detector, benign)
    return Labelling(kept.reindex(labels.tidied.index), harmless, class_of)


def plain_labelling(source: Source, column: str) -> Labelling:
    """Read the labels of supposedly quiet traffic: one that says nothing plain is harmless."""
    _, labels = _only(source, column)
    names = list(labels.cat.categories)
    return Labelling(labels, sorted(set(names) - set(plainly_hostile(names))), {})


def label_column(source: Source) -> str | None:
    """Return the column that was named, or else a dataset's own, or else one called `label`."""
    return source.label or match(["label"], source.roles).get("label")


def _only(source: Source, column: str) -> tuple[Source, pd.Series]:
    """Return a copy of the source that reads one column, and that column's cells."""
    source = source.only(column, "label")
    written = pd.concat((block[column] for _, block in source.blocks()), ignore_index=True)
    return source, written.astype("category")


def _class_of(label: str, labels: Labels, detector: Detector) -> str | None:
    """Find a label among the detector's classes: itself, or else its family in the catalogue."""
    schemes = labels.dataset.schemes.values() if labels.dataset else []
    names = [label, *(name for x in schemes for name, members in x.items() if label in members)]
    classes = {category(without_remark(name)): str(name) for name in detector.classes_}
    keys = [category(without_remark(name)) for name in names]
    return next((classes[key] for key in keys if key in classes), None)


def _harmless(
    class_of: dict[str, str | None], labels: Labels, detector: Detector, named: list[str] | None
) -> list[str]:
    """Choose as `train` does, and add the labels that the detector was taught are harmless."""
    chosen = choose_benign(class_of, named, labels.column)
    if named or not detector.benign_:
        return chosen
    taught = [x for x, known in class_of.items() if known in list(map(str, detector.benign_))]
    doubtful = [x for x in chosen if class_of[x] and x not in taught]
    if not (chosen or taught or labels.dataset):
        doubtful = [x for x, known in class_of.items() if not (known or has_word(x, "hostile"))]
    if doubtful:
        raise IdslabError(
            f"It is unclear whether these are harmless: {', '.join(map(repr, doubtful[:8]))}. Name "
            "every harmless label with --benign. If none is, say so with --relabel LABEL=Attack."
        )
    return sorted({*chosen, *taught})
