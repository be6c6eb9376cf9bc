"""From labels as they were written to classes."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from idslab.data import catalogue
from idslab.data.harmless import BLANK, find, sure_benign, telling_names
from idslab.data.harmless import choose_benign as choose_benign  # saved capstones import it here
from idslab.data.two_pass import one_spelling
from idslab.errors import IdslabError, unknown
from idslab_files import Source, tidy


def _new(label: Any) -> str | None:
    return None if label is None else tidy(label)


def scheme_names(dataset: str | None) -> list[str]:
    """List the class schemes that a dataset, or a table of one's own, can take."""
    return ["original", "binary", *(catalogue.get(dataset).schemes if dataset else [])]


def check_scheme(scheme: str | None, source: Source) -> None:
    """Refuse a scheme that these files can't take, before they are read."""
    names = scheme_names(source.layout.dataset if source.layout else None)
    if scheme is not None and scheme not in names:
        raise unknown("class scheme", scheme, names)


def renamed(labels: pd.Series, names: Mapping[str, str | None]) -> pd.Series:
    """Rename categories, several to one if need be. One with no new name becomes a gap."""
    new = pd.Categorical([names.get(label) for label in labels.cat.categories])
    return pd.Series(new[labels.cat.codes.to_numpy()], labels.index)


class Labels:
    """A table's labels in one spelling, and then, after `group`, its classes.

    `dataset` is None for a table of one's own, and for a catalogue layout under one's `own` labels.
    """

    def __init__(
        self, source: Source, written: pd.Series, own: bool, relabel: Mapping | None = None
    ) -> None:
        self.source, self.scheme, self.benign = source, "", list[str]()
        self.notes: list[str] = []
        self.dataset = catalogue.find(source.layout.dataset if source.layout else None)
        rows = written.value_counts(sort=False).rename(index=str)
        if len(rows) > max(100, len(written) / 2):
            raise IdslabError(
                f"The label column has {len(rows):,} different values in {len(written):,} "
                "rows, so it doesn't hold classes. Name another with label= (--label)."
            )
        blank = {x: "" for x in rows.index if x.lower() in BLANK}
        if source.layout and "" in blank:
            blank[""] = source.layout.blank_label
        names = self._spelt(rows.drop(list(blank)), written, own or bool(relabel)) | blank
        changes = {
            names.get(old) or find(old, sorted(set(names.values())), "label"): _new(new)
            for old, new in (relabel or {}).items()
        }
        self.tidied = renamed(written, {x: changes.get(name, name) for x, name in names.items()})

    def _spelt(self, rows: pd.Series, written: pd.Series, own: bool) -> dict[str, str]:
        """Give labels the catalogue's spelling if they are all its own, and else tidy them."""
        if dataset := self.dataset:
            strangers = [label for label in rows.index if not dataset.label(label)]
            if not strangers:
                if attempts := rows[[dataset.is_attempt(label) for label in rows.index]].sum():
                    note = f"{attempts:,} rows labelled as attempted attacks count as benign."
                    self.notes.append(note)
                return {label: dataset.label(label) for label in rows.index}
            if not own:
                raise IdslabError(
                    f"{self._file_with(strangers[0], written)} has the label {strangers[0]!r}, "
                    f"which {dataset.title} doesn't have. If the file is cut off, download it "
                    "again. To use labels of your own, name their column with label= (--label)."
                )
        self.dataset = None
        names = [re.sub(r"^(\d+)[.,]0+$", r"\1", tidy(x)) for x in rows.index]  # 1.0 is class 1
        return dict(one_spelling(pd.Series(names, rows.index, dtype="str"), rows))

    def _file_with(self, label: str, written: pd.Series) -> str:
        ends = pd.Series(dict(self.source.rows)).cumsum()
        return str(ends.index[ends > (written == label).argmax()][0])

    def group(self, labels: list[str], scheme: str | None, benign: Any) -> dict[str, str]:
        """Return each label's class. A label that the scheme leaves out has no entry."""
        families = self.dataset.schemes["families"].values() if self.dataset else []
        no_family = sorted(set(labels).difference(*families))
        self.scheme = scheme or ("original" if no_family else "families")
        if self.scheme == "binary":
            return self._two_sides(labels, benign)
        class_of = {label: label for label in labels}
        if self.scheme != "original":
            if no_family or self.dataset is None:
                raise IdslabError(
                    f"These files can't give classes={scheme!r}: the label {no_family[0]!r} "
                    "doesn't say which attack a row is. Use classes='binary' or 'original'."
                )
            groups = self.dataset.schemes[self.scheme].items()
            class_of = {x: name for name, members in groups for x in members if x in labels}
        # A doubt stops training, and not loading: the rows may be wanted only to look at.
        self.benign = sure_benign(sorted(set(class_of.values())), benign, self.column)
        return class_of

    def _two_sides(self, labels: list[str], named: Any) -> dict[str, str]:
        benign = choose_benign(labels, named, self.column)
        if not (benign or self.dataset):
            raise IdslabError(
                "classes='binary' needs to know which labels are harmless, and none is named "
                f"Benign or Normal. Choose with benign= (--benign) among: {', '.join(labels)}."
            )
        self.benign = ["Benign"] if benign else []
        if not self.dataset:
            attacks = [label for label in labels if label not in benign]
            self.notes.append(
                f"Counted as Benign: {', '.join(benign)}. Counted as Attack: {', '.join(attacks)}."
            )
        return {label: "Benign" if label in benign else "Attack" for label in labels}

    def as_classes(self, groups: pd.Series) -> pd.Series:
        """Name each row's class, so that the names alone say which classes are harmless."""
        names = telling_names(list(groups.cat.categories), self.benign)
        self.benign = [names[name] for name in self.benign]
        classes = renamed(groups, names).array  # `astype` would make a Python string for each row
        return pd.Series(classes.categories.array.take(classes.codes), groups.index, "str", "label")

    @property
    def column(self) -> str:
        return str(self.source.label)
