"""`idslab.audit`: run the general probes on a dataset, and say what to try next."""

import shlex
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from idslab.data import catalogue
from idslab.data.flows import Flows
from idslab.data.load import load
from idslab.data.twins import Twins, count_twins, fingerprints
from idslab.errors import IdslabError
from idslab.evaluation import probes
from idslab_files import Data

SHORTCUT = 0.9  # the share of the majority guess's errors that one column must remove
TWINS = 0.01
CEILING = 0.995
SMALL_CLASS = 100  # a fifth of that leaves a recall uncertain by some 20 points


@dataclass(frozen=True)
class Finding:
    """One thing that could make a score on this data mislead."""

    probe: str  # "shortcut", "leak", "id", "twins", "ceiling" or "small class"
    subject: str
    value: float
    evidence: str
    next_step: str


@dataclass(frozen=True, repr=False)
class Audit:
    """What the probes measured, and the findings among those measurements."""

    data: str
    rows: int
    majority_accuracy: float
    best_single_features: dict[str, float]
    twin_share: float
    ceiling: float
    findings: list[Finding]
    cleaning: str = ""  # what it did, if these are files of one's own

    def __repr__(self) -> str:
        lines = [self.cleaning, ""] if self.cleaning else []
        lines += [self.data, "", "Accuracy of a tree on one column"]
        lines += [f"  {value:6.1%}  {name}" for name, value in self.best_single_features.items()]
        lines += [f"  {self.majority_accuracy:6.1%}  (always guessing the largest class)", ""]
        for number, finding in enumerate(self.findings, 1):
            text = f"{number}. {finding.probe}: {finding.evidence}"
            lines.append(textwrap.fill(text, 88, subsequent_indent="   "))
            lines.append(f"   Try: {finding.next_step}")  # in one piece, as an option is copied
        nothing = (
            "No findings. These probes can't see wrong labels, or how new traffic will differ."
        )
        return "\n".join(lines if self.findings else [*lines, nothing])


def audit(what: Data | Flows, seed: int = 0, **options: Any) -> Audit:
    """Probe a dataset. `what` and `options` are as for `idslab.load`, or `what` is its result.

    Twins, the ceiling and small classes are counted over all the rows, repeats included, even if
    the flows have lost some to cleaning or to `max_rows`.
    """
    if isinstance(what, Flows) and options:
        raise IdslabError(f"These flows are loaded already: give {', '.join(options)} to load.")
    options = {"keep_repeats": True, "seed": seed} | options
    flows = what if isinstance(what, Flows) else load(what, **options)
    features, labels = flows.features, flows.labels
    if labels.nunique() < 2 or len(flows) < 10:
        raise IdslabError("An audit needs two classes and ten rows. Give it all the files at once.")
    majority = float(labels.value_counts(normalize=True).max())
    single = probes.single_feature_accuracy(features, labels, seed)
    single = single[single > majority]  # a column that can't beat guessing gives nothing away
    twins = _twins(flows)
    findings = [*_feature_findings(features, labels, single, majority), *_row_findings(twins)]
    best = {str(name): float(value) for name, value in single.head(5).items()}
    rows, title = sum(twins.rows.values()), repr(flows).strip("<>")
    if rows != len(flows):
        title += f"\nTwins and class sizes are counted over all {rows:,} usable rows."
    by_name = catalogue.find(what) or (isinstance(what, Flows) and flows.report.dataset)
    cleaning = "" if by_name else flows.report.changes()
    return Audit(title, rows, majority, best, twins.share, twins.ceiling, findings, cleaning)


def _twins(flows: Flows) -> Twins:
    """Take the counts made while cleaning, unless the flows have been changed since."""
    report, classes = flows.report, pd.Categorical(flows.labels)
    same_rows = len(flows) == report.rows_kept and set(classes.categories) <= set(report.twins.rows)
    if same_rows and list(flows.features) == report.features and report.dropped:
        return report.twins
    return count_twins(fingerprints(flows.features), classes)


def _alone(name: object, accuracy: float, majority: float) -> str:
    return f"{name!r} alone scores {accuracy:.1%}, where guessing scores {majority:.1%}."


def _option(name: object) -> str:
    return f"--drop {shlex.quote(str(name))}"


def _feature_findings(
    features: pd.DataFrame, labels: pd.Series, single: pd.Series, majority: float
) -> Iterator[Finding]:
    shortcuts = []
    for name, accuracy in single.items():
        alone = _alone(name, accuracy, majority)
        advice = f"drop it ({_option(name)}), and score again."
        if probes.made_from_label(features[name], labels):
            evidence = f"{alone} It has one value in each class, as if made from the label."
            yield Finding("leak", str(name), accuracy, evidence, advice)
        elif probes.looks_like_id(features[name]):
            evidence = f"{alone} Nearly every row has its own value, as with a counter or a name."
            yield Finding("id", str(name), accuracy, evidence, advice)
        elif accuracy - majority > SHORTCUT * (1 - majority):
            shortcuts.append(str(name))
    if shortcuts:  # many columns often measure one thing, so they make one finding
        first, *others = shortcuts
        evidence = _alone(first, single[first], majority)
        if others:
            listed = ", ".join(map(repr, others[:5]))
            if len(others) > 5:
                listed += ", ..."
            evidence += f" {len(others)} more score {single[others[-1]]:.1%} or over: {listed}."
        advice = f"find out how it was measured, and score again without it ({_option(first)})."
        yield Finding("shortcut", first, single[first], evidence, advice)


def _row_findings(counts: Twins) -> Iterator[Finding]:
    twins, ceiling = counts.share, counts.ceiling
    if twins > TWINS:
        evidence = f"in a random 80/20 split, {twins:.1%} of the test rows equal a training row."
        advice = "drop repeats before splitting, or keep each group of twins on one side."
        yield Finding("twins", "rows", twins, evidence, advice)
    if ceiling < CEILING:
        evidence = f"identical rows have different labels, so no model can pass {ceiling:.1%} here."
        advice = "look at the disputed rows, and question any higher score on this data."
        yield Finding("ceiling", "labels", ceiling, evidence, advice)
    for name, rows in counts.rows.items():
        if rows < SMALL_CLASS:
            evidence = f"{name!r} has {rows} rows, too few to measure its recall."
            advice = "give its count and an interval with every score, or merge it into a family."
            yield Finding("small class", str(name), rows, evidence, advice)
