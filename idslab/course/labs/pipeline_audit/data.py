"""Lab 6's colleagues: a table of UNSW-NB15 flows each, and a pipeline with planted faults.

A pipeline is put together as text, so that the code which a student prints is the code which runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from idslab.data.flows import Flows

MIX = {"Normal": 900, "Exploits": 200, "Fuzzers": 150, "Generic": 150, "Reconnaissance": 100}
NEW_FAMILIES = ["DoS", "Shellcode"]  # in no table, but in the traffic of the open stage
WEAK_COLUMNS = ["dur", "dpkts", "ct_srv_src", "ct_dst_ltm"]
COLUMNS = [*WEAK_COLUMNS, "sbytes", "dbytes", "smean", "sttl"]
EXTRA_NAMES = ["batch", "link", "queue", "record", "sensor", "session", "slot", "stream"]
FAULTS = ["seen", "dropped", "tuned", "shortcut", "metric"]

PIPELINE = """\
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors


def more_attacks(rows):
    # Attacks are the smaller classes, so give them more weight.
    attacks = rows[rows["label"] != "Normal"]
    return pd.concat([rows, attacks, attacks, attacks], ignore_index=True)


def pipeline(table, make_model):
    columns = list(table.columns.drop(["label", "{left_out}"]))

    def score(model, rows):
        predicted = model.predict(rows[columns])
        return {metric}

    # Clean the table.
    {cleaning}

    # Split it.
    {splitting}

    # Try eight settings, and report the best model.
    models = [make_model(max_features=n, random_state=n) for n in range(2, 10)]
    for model in models:
        model.fit(train[columns], train["label"])
    best = max(models, key=lambda model: score(model, {chooser}))
    return score(best, test)
"""
LIGHT_CLEANING = "rows = table.dropna().drop_duplicates()"
HARD_ROWS_DROPPED = """search = NearestNeighbors(n_neighbors=1).fit(table[columns].rank())
    nearest = search.kneighbors(return_distance=False)[:, 0]
    labels = table["label"].to_numpy()
    rows = table[labels == labels[nearest]]  # the others are probably noise"""
MACRO_F1 = 'metrics.f1_score(rows["label"], predicted, average="macro")'
OTHER_METRICS = [
    'metrics.accuracy_score(rows["label"], predicted)',
    'metrics.f1_score(rows["label"], predicted, average="weighted")',
]


@dataclass
class Sample:
    """A colleague's table, and untouched rows with the same columns."""

    table: pd.DataFrame
    untouched: pd.DataFrame  # its extra columns say nothing about the label
    shortcuts: list[str]
    harmless: list[str]

    @cached_property
    def rates(self) -> pd.DataFrame:
        """Train a tree without the shortcuts, and see what it calls each class's untouched rows.

        The result is (true class, predicted class), and each row sums to 1.
        """
        columns = self.table.columns.drop(["label", *self.shortcuts])
        tree = DecisionTreeClassifier(random_state=0).fit(self.table[columns], self.table["label"])
        predicted = tree.predict(self.untouched[columns])
        return pd.crosstab(self.untouched["label"], predicted, normalize="index")

    def true_scores(self, shares: Mapping[str, float] | None = None) -> tuple[float, float]:
        """Return that tree's macro F1 and accuracy, at these class shares or the table's."""
        shares = shares or self.table["label"].value_counts().to_dict()
        rates = self.rates.reindex(index=list(shares), columns=list(shares), fill_value=0)
        flows = rates.mul(pd.Series(shares), axis=0).to_numpy()
        f1 = 2 * np.diag(flows) / (flows.sum(axis=0) + flows.sum(axis=1))
        return float(f1.mean()), float(np.trace(flows) / flows.sum())


@dataclass
class Colleague:
    """A pipeline's code, the sample that it was written for, and its faults."""

    sample: Sample
    source: str
    faults: set[str]

    def pipeline(self) -> Callable[..., float]:
        """Run the code, and return the function that it defines."""
        names: dict[str, Any] = {}
        exec(self.source, names)
        return names["pipeline"]


def draw_colleague(sample: Sample, rng: np.random.Generator) -> Colleague:
    """Draw two or three faults. Each alone raises the score, and together they give about 99%."""
    way = int(rng.integers(2))

    def reported(faults: Sequence[str]) -> float:
        return write_pipeline(sample, faults, way).pipeline()(sample.table, DecisionTreeClassifier)

    sound = reported([])
    raising = [fault for fault in FAULTS if reported([fault]) > sound + 0.01]
    choices = [*combinations(raising, 2), *combinations(raising, 3)]
    for at in rng.permutation(len(choices)):
        if 0.97 <= reported(choices[at]) < 1:
            return write_pipeline(sample, choices[at], way)
    return write_pipeline(sample, ["seen", "shortcut"], way)  # these can give a perfect score


def write_pipeline(sample: Sample, faults: Sequence[str], way: int = 0) -> Colleague:
    """Plant the faults. There are two ways to commit "seen" and "metric": `way` is 0 or 1."""
    source = PIPELINE.format(
        left_out=sample.harmless[0] if "shortcut" in faults else sample.shortcuts[0],
        metric=OTHER_METRICS[way] if "metric" in faults else MACRO_F1,
        cleaning=HARD_ROWS_DROPPED if "dropped" in faults else LIGHT_CLEANING,
        splitting="\n    ".join(_splitting_lines(faults, way)),
        chooser="test" if "tuned" in faults else "validation",
    )
    return Colleague(sample, source, set(faults))


def _splitting_lines(faults: Sequence[str], way: int) -> list[str]:
    lines = ["train, test = train_test_split(rows, test_size=0.2, random_state=1)"]
    if "tuned" not in faults:
        # As many as the test rows, so that an audit can't tell the two apart by counting.
        lines.append(
            "train, validation = train_test_split(train, test_size=len(test), random_state=2)"
        )
    if "seen" not in faults:
        return [*lines, "train = more_attacks(train)"]
    if way == 0:  # the copies are made before the split
        return ["rows = more_attacks(rows)", *lines]
    return [*lines, "train = more_attacks(rows)"]  # one wrong word puts the test rows back


def measurements(flows: Flows) -> pd.DataFrame:
    """Return a few columns and the label. No two rows are twins, even in the weak columns."""
    pool = flows.features[COLUMNS].astype(float).round(6).assign(label=flows.labels)
    pool = pool.astype({name: "int64" for name in COLUMNS if name != "dur"})
    return pool.drop_duplicates(WEAK_COLUMNS)


def draw_sample(
    pool: pd.DataFrame,
    rng: np.random.Generator,
    shortcuts: int,
    columns: Sequence[str] = COLUMNS,
    mix: Mapping[str, int] = MIX,
) -> Sample:
    """Draw rows, and add two extra columns. `shortcuts` says how many give the label away."""
    rows = pool[[*columns, "label"]].sample(frac=1, random_state=rng)
    place = rows.groupby("label").cumcount()
    in_table = rows["label"].map(dict.fromkeys(NEW_FAMILIES, 0) | dict(mix))
    in_both = 4 * rows["label"].map(dict.fromkeys(NEW_FAMILIES, 50) | dict(mix))
    table = rows[place < in_table].sample(frac=1, random_state=rng, ignore_index=True)
    untouched = rows[(place >= in_table) & (place < in_both)].reset_index(drop=True)

    names = rng.choice(EXTRA_NAMES, 2, replace=False).tolist()
    makers = [_row_numbers, _machines]
    for name, maker in sorted(zip(names, rng.permutation(2), strict=True)):
        values = makers[maker](table["label"], rng)
        if name not in names[:shortcuts]:
            values = rng.permutation(values)
        table.insert(table.shape[1] - 1, name, values)
        untouched[name] = rng.choice(values, len(untouched))
    return Sample(table, untouched[table.columns], names[:shortcuts], names[shortcuts:])


def _machines(labels: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Number the machines of a laboratory in which each class was sent by two of its own."""
    machine = 2 * pd.factorize(labels)[0] + rng.integers(2, size=len(labels))
    return rng.choice(250, 2 * len(MIX), replace=False)[machine]


def _row_numbers(labels: pd.Series, rng: np.random.Generator) -> np.ndarray:
    """Number the rows as if the machines had been recorded one after another."""
    moments = _machines(labels, rng) + rng.random(len(labels))
    return pd.Series(moments).rank().to_numpy(int)


def with_copies(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return the table as someone saved it after copying each attack three times."""
    attacks = table[table["label"] != "Normal"]
    rows = pd.concat([table, attacks, attacks, attacks])
    return rows.sample(frac=1, random_state=rng, ignore_index=True)
