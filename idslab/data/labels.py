"""From labels as files write them to the classes that a model learns."""

import re
import unicodedata

from idslab.data import numbers
from idslab.data.catalogue import Dataset, key
from idslab.data.recognise import Table, check_text
from idslab.errors import IdslabError, unknown

_BENIGN_WORDS = {"benign", "normal", "benigntraffic", "normaltraffic"}
_NO_LABEL = numbers.MISSING - {"-", "none"}  # those two may well mean "no attack"


def is_benign(name: str) -> bool:
    """Say whether a class name means harmless traffic."""
    return key(name) in _BENIGN_WORDS


def is_attempt(written: str, dataset: Dataset | None) -> bool:
    """Say whether a label marks an attack that the dataset's authors count as benign."""
    suffix = key(dataset.benign_suffix) if dataset else ""
    return bool(suffix) and key(written).endswith(suffix)


def tidy_text(written: str, table: Table) -> str:
    """Give a label or a category one form, however its spaces and accents were stored."""
    check_text([written], table.file.name)
    return unicodedata.normalize("NFC", " ".join(written.split()))


def tidy_label(written: str, table: Table, allow_unknown: bool) -> str:
    """Return a label in the catalogue's spelling, or "" if the row has none."""
    dataset = table.dataset
    if written.lower() in _NO_LABEL:
        return table.release.blank_label if table.release and not written else ""
    if dataset and is_attempt(written, dataset):
        return dataset.benign
    if dataset and key(written) in dataset.labels:
        return dataset.labels[key(written)]
    if dataset and not allow_unknown:
        raise IdslabError(
            f"{table.file.name} has the label {written!r}, which {dataset.title} doesn't have. If "
            "the file is cut off, download it again. To use labels of your own, name their column "
            "with label= (--label)."
        )
    tidy = tidy_text(written, table)
    return re.sub(r"^(\d+)[.,]0+$", r"\1", tidy)  # class 1.0 is class 1


def scheme_names(dataset: Dataset | None) -> list[str]:
    """List the class schemes that a dataset, or a table of one's own, can take."""
    return ["original", "binary", *(dataset.schemes if dataset else [])]


def check_scheme(scheme: str | None, dataset: Dataset | None) -> None:
    """Refuse a scheme that doesn't exist, before any file is read."""
    if scheme is not None and scheme not in scheme_names(dataset):
        raise unknown("class scheme", scheme, scheme_names(dataset))


def apply_scheme(
    labels: list[str], scheme: str | None, dataset: Dataset | None
) -> tuple[str, dict[str, str]]:
    """Return the scheme used and each label's class. A label it leaves out has no entry."""
    families = dataset.schemes["families"].values() if dataset else []
    no_family = sorted(set(labels).difference(*families))
    scheme = scheme or ("original" if no_family else "families")
    if scheme == "original":
        return scheme, {label: label for label in labels}
    if scheme == "binary":
        if (dataset is None or no_family) and not any(map(is_benign, labels)):
            raise IdslabError(
                "classes='binary' needs a label named Benign or Normal to tell the sides apart. "
                "Rename that label, or use classes='original'."
            )
        return scheme, {label: "Benign" if is_benign(label) else "Attack" for label in labels}
    if no_family or dataset is None:
        raise IdslabError(
            f"These files can't give classes={scheme!r}: the label {no_family[0]!r} doesn't say "
            "which attack a row is. Use classes='binary' or 'original'."
        )
    classes = dataset.schemes[scheme]
    return scheme, {label: name for name, members in classes.items() for label in members}
