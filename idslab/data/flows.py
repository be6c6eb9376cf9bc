"""What `idslab.load` returns: the flows, and the report of how they were cleaned."""

import textwrap
from dataclasses import dataclass, field

import pandas as pd

REASONS = {
    "no label": "the label cell is empty",
    "missing or infinite value": "a model can't compute with it",
    "outside the class scheme": "the chosen classes have no place for its label",
    "repeat": "an earlier row has the same features and class",
    "not in the sample": "max_rows leaves no room for it",
}


@dataclass
class Report:
    """What the files were and what cleaning did. Always rows_read = rows_kept + sum(dropped)."""

    dataset: str | None  # the catalogue name; None for a table of your own
    kind: str
    source: str  # "real" or "practice"
    files: dict[str, int]  # rows read from each
    rows_read: int
    rows_kept: int
    dropped: dict[str, int]
    features: list[str]
    classes: dict[str, int]  # kept rows by original label
    scheme: str
    conflicts: int  # rows whose twin has another class
    notes: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        simulated = "SIMULATED practice data in the layout of " if self.source == "practice" else ""
        lines = [f"{simulated}{self.kind}: {len(self.features)} features", "", "Files"]
        lines += [f"{rows:>11,}  {name}" for name, rows in self.files.items()]
        lines += ["", "Rows", f"{self.rows_read:>11,}  read"]
        lines += [f"{-rows:>11,}  {why} ({REASONS[why]})" for why, rows in self.dropped.items()]
        lines += [f"{self.rows_kept:>11,}  kept", "", "Labels of the kept rows"]
        lines += [f"{rows:>11,}  {label}" for label, rows in self.classes.items()]
        lines += ["", f"Notes (class scheme: {self.scheme})"] if self.notes else []
        lines += [textwrap.fill(f"- {note}", 88, subsequent_indent="  ") for note in self.notes]
        return "\n".join(lines)


@dataclass
class Flows:
    """Cleaned flows. The three tables line up row for row."""

    features: pd.DataFrame  # float32 and text columns
    labels: pd.Series  # class names
    context: pd.DataFrame  # addresses, source ports, times and row ids: never features
    report: Report

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        simulated = "simulated " if self.report.source == "practice" else ""
        return (
            f"<{len(self):,} {simulated}flows of {self.report.kind}: "
            f"{self.features.shape[1]} features, {self.labels.nunique()} classes>"
        )
