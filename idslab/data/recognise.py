"""Decide from its contents which dataset a file belongs to, and what each column is for."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from idslab.data import catalogue, numbers
from idslab.data.catalogue import Dataset, Release, key
from idslab.data.files import File
from idslab.data.layout import Layout, NotFlowsError, candidate_layouts
from idslab.errors import IdslabError

Role = Literal["number", "text", "label", "context", "ignored"]

# Addresses, source ports, times and row ids say which capture a row is from, not what it did.
_CONTEXT_NAME = re.compile(
    r"(flow|row|record|session|pkseq|u)?id|index(level\d+)?|unnamed\d*|row(number|no)?|no"
    r"|(src|source|dst|dest|destination|ipv[46](src|dst))?(ip|mac|addr|address)+|[sd]addr"
    r"|id(orig|resp)h|idorigp|(l4|tcp|udp)?(s|src|source)(port|pt)|sp"
    r"|(start|end|first|last|frame|s|l)?(time|timestamp|date|datetime)|t[se]"
    r"|(first|last)(seen|switched)|.*epoch|flow(start|end)((milli|micro|nano)?seconds)?"
)
_CONTEXT_VALUE = re.compile(
    r"\d{1,3}(\.\d{1,3}){3}\b.*|([\da-f]{0,4}:){2,7}[\da-f]{0,4}"  # IP and MAC addresses, clocks
    r"|\d{1,4}([-/.])\d{1,2}\3\d{2,4}([ T].*)?"  # dates
    r"|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W.*\d:\d\d.*"
    r"|1\d{9}(\d{3}){0,3}([.,]\d+)?",  # the time since 1970, in seconds or finer
    re.IGNORECASE,
)
# A second label column, such as attack_cat beside label, would give the answer away.
_OTHER_LABEL = re.compile(
    r".*label.*|(is)?(attack|threat|malicious)(cat|category|type|name|class)?"
    r"|class|(sub)?category|target"
)
_LABEL_NAME = re.compile(r"label|class|attack|target|category|outcome|type|^y$")


@dataclass(frozen=True)
class Table:
    """A file whose columns are understood. `names` and `roles` follow the file's order."""

    layout: Layout
    names: list[str]
    roles: list[Role]
    dataset: Dataset | None = None
    release: Release | None = None
    label_of_all: str | None = None  # where the file's name is the label
    decimal: str = "."

    @property
    def file(self) -> File:
        return self.layout.file

    @property
    def kind(self) -> str:
        if self.dataset and self.release:
            return f"{self.dataset.title} ({self.release.name} release)"
        return "a table of your own"

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, role in zip(self.names, self.roles, strict=True) if role in roles]


def recognise(file: File, label: str | None = None) -> Table:
    """Understand a file as a catalogue release or, given its `label` column, as any table."""
    table = _match(candidate_layouts(file), label)
    rows = (zip(row, table.roles, strict=False) for row in table.layout.head[:500])
    cells = [cell for row in rows for cell, role in row if role == "number"]
    decimal = numbers.decimal_mark(cells, table.layout.separator, file.name)
    # Let the first rows go: over a folder of files they would add up to gigabytes.
    return replace(table, decimal=decimal, layout=replace(table.layout, head=[]))


def _match(layouts: list[Layout], label: str | None) -> Table:
    for layout in layouts:
        if match := _match_header(layout.header):
            return _catalogue_table(layout, *match, label)
        if match := _match_first_row(layout.header):
            names = (match[1].columns + [""] * len(layout.header))[: len(layout.header)]
            return _catalogue_table(layout.without_header(names), *match, label)
    for layout in layouts:
        if label is not None and _tidy(label).casefold() in _folded(layout.header):
            return _own_table(layout, label)
    raise NotFlowsError(_why_not(layouts[0], label))


def _releases() -> list[tuple[Dataset, Release]]:
    return [(dataset, r) for dataset in catalogue.datasets().values() for r in dataset.releases]


def _match_header(header: list[str]) -> tuple[Dataset, Release] | None:
    """Find the release whose features the header shares most, if it has 70% of them."""

    def share(match: tuple[Dataset, Release]) -> tuple[bool, int]:
        release = match[1]
        names = [release.spellings.get(key(cell)) for cell in header]
        found = len(set(release.features).intersection(names))
        lacking = len(release.features) - found
        return found >= 0.7 * len(release.features), -lacking - names.count(None)

    best = max(_releases(), key=share)
    return best if share(best)[0] else None


def _match_first_row(row: list[str]) -> tuple[Dataset, Release] | None:
    """Find a release published with no header whose width and text columns fit this row."""
    width = max(at + 1 for at, cell in enumerate(row) if cell.strip())
    for dataset, release in _releases():
        cells = dict(zip(release.columns, row, strict=False))
        if width in release.headerless_widths:
            words = [name for name in release.features if not numbers.holds_numbers([cells[name]])]
            if set(release.text) <= set(words) and len(words) < len(release.features) / 4:
                return dataset, release
    return None


def _catalogue_table(
    layout: Layout, dataset: Dataset, release: Release, label: str | None
) -> Table:
    names = [release.spellings.get(key(cell), _tidy(cell)) for cell in layout.header]
    wanted = release.label if label is None else release.spellings.get(key(label), _tidy(label))
    known: dict[str, Role] = dict.fromkeys(release.features, "number")
    known.update(dict.fromkeys(release.text, "text"))
    known.update(dict.fromkeys(release.context, "context"))
    # A column the release doesn't have may be someone's encoded label, so it is no feature.
    roles: list[Role] = [
        "ignored"
        if name in names[:at]
        else ("label" if name.casefold() == wanted.casefold() else known.get(name, "ignored"))
        for at, name in enumerate(names)
    ]
    if "label" in roles:
        return Table(layout, names, roles, dataset, release)
    if release.label_in_file_name and label is None:
        stem = key(layout.file.name.split(".")[0]).rstrip("0123456789")  # later parts add a number
        if stem in dataset.labels:
            return Table(layout, names, roles, dataset, release, dataset.labels[stem])
    rename = ", or give the file its published name" if release.label_in_file_name else ""
    raise IdslabError(
        f"{layout.file.name} looks like {dataset.title} but has no column {wanted!r}. "
        f"Name its label column with label= (--label){rename}."
    )


def _own_table(layout: Layout, label: str) -> Table:
    names = [_tidy(cell) or f"Unnamed: {at}" for at, cell in enumerate(layout.header)]
    folded = _folded(names)
    if len(set(folded)) < len(folded):
        twice = next(name for name in names if folded.count(name.casefold()) > 1)
        raise IdslabError(f"{layout.file.name} has two columns named {twice!r}. Rename one.")
    check_text(names, layout.file.name)
    roles: list[Role] = [
        "label" if name.casefold() == _tidy(label).casefold() else _role(name, _cells(layout, at))
        for at, name in enumerate(names)
    ]
    return Table(layout, names, roles)


def _role(name: str, cells: list[str]) -> Role:
    filled = [cell for cell in cells if cell]
    if not filled and name.startswith("Unnamed"):
        return "ignored"  # a separator at the end of each line
    looks_like_context = sum(bool(_CONTEXT_VALUE.fullmatch(cell)) for cell in filled)
    named_so = _CONTEXT_NAME.fullmatch(key(name)) or _OTHER_LABEL.fullmatch(key(name))
    if named_so or looks_like_context > 0.9 * len(filled):
        return "context"
    return "number" if numbers.holds_numbers(filled) else "text"


def _why_not(layout: Layout, label: str | None) -> str:
    names = [_tidy(cell) for cell in layout.header]
    columns = [_cells(layout, at) for at in range(len(names))]
    for cells in columns:
        if match := _match_header(cells):
            return (
                f"{layout.file.name} describes the columns of {match[0].title}; it holds no flows. "
                "Load the data files instead."
            )
    if numbers.holds_numbers(names[:-1]):
        return f"{layout.file.name} has no header. Add a first line that names the columns."
    few_values = [n for n, c in zip(names, columns, strict=True) if 1 < len(set(c)) <= 50]
    likely = [name for name in names if _LABEL_NAME.search(key(name))] + few_values[::-1]
    problem = "is not a catalogue dataset" if label is None else f"has no column {label!r}"
    return (
        f"{layout.file.name} {problem}. Name its label column with label= (--label). "
        f"Likely columns: {', '.join(map(repr, list(dict.fromkeys(likely or names[::-1]))[:5]))}."
    )


def check_text(texts: list[str], file_name: str) -> None:
    """Refuse names or labels in which the decoder had to replace a byte."""
    for text in texts:
        if "\ufffd" in text:
            raise IdslabError(
                f"{file_name} is not UTF-8, so {text!r} can't be read. Save it as 'CSV UTF-8'."
            )


def _cells(layout: Layout, at: int) -> list[str]:
    return [row[at].strip() for row in layout.head if at < len(row) and row != layout.header]


def _tidy(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split())


def _folded(names: list[str]) -> list[str]:
    return [_tidy(name).casefold() for name in names]
