"""What is known about each dataset, read from its declaration in `datasets/`."""

import tomllib
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from idslab.errors import IdslabError, unknown
from idslab_files import Layout, RemoteFile, fold

NETWORKS = "networks"


@dataclass(frozen=True)
class Capture(RemoteFile):
    """A packet capture or a log. `kind`, such as "ordinary" or "scan", is as its publisher says."""

    kind: str
    holds: str
    credit: str
    folder: str = "captures"


@dataclass(frozen=True)
class Dataset:
    """A dataset's releases, labels, class schemes and files."""

    name: str
    title: str
    benign: str
    releases: list[Layout]
    schemes: dict[str, dict[str, list[str]]]  # scheme -> class -> original labels
    sample: list[RemoteFile]
    full: list[RemoteFile] = field(default_factory=list)
    groups: dict[str, list[str]] = field(default_factory=dict)
    label_aliases: dict[str, str] = field(default_factory=dict)
    benign_suffix: str = ""
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)  # part -> file, rows
    default_part: str | None = None

    @cached_property
    def labels(self) -> dict[str, str]:
        """Map every known label, folded, to the spelling we use."""
        members = [label for labels in self.schemes["families"].values() for label in labels]
        names = {label: label for label in [*members, *self.groups]} | self.label_aliases
        return {fold(written): label for written, label in names.items()}

    def is_attempt(self, written: str) -> bool:
        """Say whether a label marks an attack that the dataset's authors count as benign."""
        return bool(self.benign_suffix) and fold(written).endswith(fold(self.benign_suffix))

    def label(self, written: str) -> str:
        """Return a label in our spelling, or "" if the dataset doesn't have it."""
        return self.benign if self.is_attempt(written) else self.labels.get(fold(written), "")

    def place(self, file: RemoteFile) -> str:
        """Say where one of its files lies in the data folder."""
        return f"{file.folder if isinstance(file, Capture) else self.name}/{file.name}"

    def all_files(self, full: bool = False) -> list[RemoteFile]:
        """List the sample's files, or those of the full download where there is one."""
        return self.full if full and self.full else self.sample

    def files(self, full: bool = False, part: str | None = None) -> list[RemoteFile]:
        """List the files that loading this dataset by name reads."""
        part = part or self.default_part
        if part is None:
            return self.all_files(full)
        name = self.part(part)["file"]
        return [next(file for file in self.sample + self.full if file.name == name)]

    def part(self, name: str) -> dict[str, Any]:
        """Look up one side of the official split."""
        if not self.parts:
            raise IdslabError(f"{self.title} has no official split: leave out `part`.")
        if name not in self.parts:
            raise unknown("part", name, self.parts)
        return self.parts[name]


def _read_declaration(path: Path) -> Dataset:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    releases = fields.pop("releases")
    by_hand = {"urls": [], "origin": fields.pop("origin_of_full", "")}
    fields["sample"] = [RemoteFile(**file) for file in fields["sample"]]
    fields["full"] = [RemoteFile(**by_hand | file) for file in fields.get("full", [])]
    for name, same_as in fields.pop("same_schemes", {}).items():
        fields["schemes"][name] = fields["schemes"][same_as]
    dataset = Dataset(name=path.stem, releases=[], **fields)
    attempts = [label + fold(dataset.benign_suffix) for label in dataset.labels]
    for release in releases:
        title = f"{dataset.title} ({release['name']} release)"
        named = {"name": f"{dataset.name}/{release['name']}", "title": title}
        ours = {"dataset": dataset.name, "labels": frozenset([*dataset.labels, *attempts])}
        dataset.releases.append(Layout(**release | named | ours))
    return dataset


@cache
def datasets() -> dict[str, Dataset]:
    """Return every dataset that is published as a table, by its catalogue name."""
    paths = sorted(Path(__file__).with_name("datasets").glob("*.toml"), key=lambda path: path.stem)
    return {path.stem: _read_declaration(path) for path in paths}


@cache
def captures() -> dict[str, Capture]:
    """Return every declared capture by its file's name, without the suffix."""
    declared = tomllib.loads(Path(__file__).with_name("captures.toml").read_text(encoding="utf-8"))
    return {Path(fields["name"]).stem: Capture(**fields) for fields in declared["captures"]}


@cache
def declared_recordings() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("recordings.toml").read_text(encoding="utf-8"))


def recordings() -> dict[str, Capture]:
    """Return every file of `networks` by its name, without the suffixes. Some are `captures`."""
    found = [Capture(**x, folder="recordings") for x in declared_recordings()["recordings"]]
    return {file.name.partition(".")[0]: file for file in found} | captures()


def everything() -> dict[str, Dataset]:
    """Return all that `load` takes by name: the tables, and `networks`, made of recordings."""
    networks = Dataset(NETWORKS, "Networks", "Benign", [], {}, list(recordings().values()))
    return datasets() | {NETWORKS: networks}


def downloads(full: bool = False) -> dict[str, list[RemoteFile]]:
    """Return all that can be fetched, by its subfolder of the data folder."""
    tables = {name: dataset.all_files(full) for name, dataset in datasets().items()}
    others = [file for file in recordings().values() if file.folder == "recordings"]
    return tables | {"captures": list(captures().values()), "recordings": list(others)}


def find(what: object) -> Dataset | None:
    """Return the dataset that a string names, in any letter case. A Path is never a name."""
    return everything().get(what.strip().lower()) if isinstance(what, str) else None


def get(name: str) -> Dataset:
    """Return the named dataset, or say which names there are."""
    dataset = find(name)
    if dataset is None:
        raise unknown("dataset", name, everything())
    return dataset
