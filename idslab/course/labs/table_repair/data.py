"""Lab 1's tables: flows from CICIDS2017, with planted faults and a record of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from idslab.data.flows import Flows

MIX = {
    "Benign": 400,
    "DoS/DDoS": 150,
    "Web Attack": 150,
    "Botnet ARES": 150,
    "PortScan": 75,
    "Brute Force": 75,
}
WHOLE_NUMBERS = {
    "Flow Duration": "duration",
    "Total Fwd Packets": "packets_out",
    "Total Backward Packets": "packets_in",
    "Total Length of Fwd Packets": "bytes_out",
    "Total Length of Bwd Packets": "bytes_in",
    "Init_Win_bytes_forward": "window_out",
    "Init_Win_bytes_backward": "window_in",
}
MEANS = ["mean_size_out", "mean_gap"]
MEASURED = [*WHOLE_NUMBERS.values(), *MEANS]
NOTES = ["batch", "case", "group", "priority", "profile", "queue", "rule", "tag", "ticket", "zone"]
FORMS = ["word", "number", "range"]
WORDS = ["amber", "blue", "green", "grey", "red", "white"]
SENTINELS = [-1, 65535, 0, 9999, -999, 99999, 4095]
NO_CLASS = [None, "", "?", "unknown", "to do", "Benign or Botnet", "maybe a Web Attack"]


@dataclass
class Delivery:
    """A faulty table, trusted rows with the same columns, and what only the check knows."""

    table: pd.DataFrame
    trusted: pd.DataFrame
    tidy: pd.DataFrame  # the same flows, with no fault but the leaks
    truth: pd.DataFrame  # each row of `table` as it should be, and the number of its `flow`
    spelt: pd.Series  # each row's class, where only case and separators hide it
    sentinels: dict[str, int]
    leaks: list[str]

    def reasons(self) -> pd.Series:
        """Give each row the first reason to drop it, or "kept"."""
        reasons = pd.Series("kept", self.table.index)
        for column, value in self.sentinels.items():
            reasons[self.table[column] == value] = "missing value"
        reasons[self.spelt.isna()] = "no label"
        repeats = self.table.assign(label=self.spelt)[reasons == "kept"].duplicated()
        reasons[repeats.index[repeats]] = "repeat"
        return reasons

    def good_baseline(self) -> pd.DataFrame:
        """Return the table as stage 4 leaves it."""
        mended = self.table.assign(label=self.spelt).drop(columns=self.leaks)
        return mended[self.reasons() == "kept"]

    def lazy_baseline(self) -> pd.DataFrame:
        """Return the rows whose label is spelt exactly right, without exact repeats."""
        return self.table[self.table["label"].isin(MIX)].drop_duplicates()


def measurements(flows: Flows) -> pd.DataFrame:
    """Return a few columns under short names. No two rows agree in all the whole numbers."""
    pool = flows.features[list(WHOLE_NUMBERS)].rename(columns=WHOLE_NUMBERS).astype("int64")
    pool["mean_size_out"] = (pool["bytes_out"] / pool["packets_out"]).round(2)
    pool["mean_gap"] = flows.features["Flow IAT Mean"].astype(float).round(2)
    pool["label"] = flows.labels
    return pool[pool["label"].isin(MIX)].drop_duplicates(list(WHOLE_NUMBERS.values()))


def deliver(
    pool: pd.DataFrame,
    rng: np.random.Generator,
    sentinels: Sequence[int],
    leak_forms: Sequence[str],
    damaged: bool = False,
) -> Delivery:
    """Draw flows from the pool and plant faults. A `damaged` table has three more kinds.

    A sentinel is left out if no column is free for it. Few columns suit 0, so give that first.
    """
    tidy, trusted = _two_samples(pool, rng)
    leaks = _add_notes(tidy, trusted, leak_forms, rng)
    truth = _with_twins(tidy, 350 if damaged else int(rng.integers(150, 200)), rng)
    table = truth.drop(columns=["flow", "is_copy"])

    table["label"] = [_respell(name, rng) for name in truth["label"]]
    unlabelled = _some_rows(table, rng.uniform(0.02, 0.05), rng)
    table.loc[unlabelled, "label"] = rng.choice(np.array(NO_CLASS), len(unlabelled))
    truth.loc[unlabelled, "label"] = None
    spelt = truth["label"].copy()

    planted = {}
    if damaged:
        mistyped = _some_rows(truth.dropna(), 0.16, rng)
        table.loc[mistyped, "label"] = [_mistype(name, rng) for name in spelt[mistyped]]
        spelt[mistyped] = None
        table.loc[truth["is_copy"], MEANS] = table[MEANS].round()
        planted["mean_size_out"] = int(rng.choice([-1, -999, 99999]))
        table.loc[_some_rows(table, 0.16, rng), "mean_size_out"] = planted["mean_size_out"]
    for value in sentinels:
        # The value must be one that no real flow has in that column.
        real = pd.concat([tidy, trusted])[["duration", "packets_out", "packets_in", "bytes_in"]]
        free = [name for name in real if name not in planted and not real[name].eq(value).any()]
        if free:
            column = str(rng.choice(free))
            table.loc[_some_rows(table, rng.uniform(0.06, 0.08), rng), column] = value
            planted[column] = value
    return Delivery(table, trusted, tidy, truth, spelt, planted, leaks)


def _two_samples(pool: pd.DataFrame, rng: np.random.Generator) -> list[pd.DataFrame]:
    """Return two tables with the same mix of classes, and no flow in common."""
    shuffled = pool.sample(frac=1, random_state=rng)
    turn = shuffled.groupby("label").cumcount() // shuffled["label"].map(MIX)
    return [shuffled[turn == k].sample(frac=1, random_state=rng, ignore_index=True) for k in (0, 1)]


def _add_notes(
    tidy: pd.DataFrame, trusted: pd.DataFrame, leak_forms: Sequence[str], rng: np.random.Generator
) -> list[str]:
    """Put four columns of notes into both tables, and return the names of those that leak."""
    names = rng.choice(NOTES, 4, replace=False).tolist()
    # A note's form, and the share of rows in which it follows the label in each table.
    kinds = [(form, rng.uniform(0.85, 0.9), 0.0) for form in leak_forms]
    kinds.append((rng.choice(FORMS), 0.95, 0.95))  # honest, and stronger than any leak
    kinds += [(form, 0.0, 0.0) for form in ["range", "word", "number"]]
    for name, (form, *shares) in sorted(zip(names, kinds, strict=False)):
        code_of = dict(zip(MIX, rng.permutation(len(MIX)), strict=True))
        for table, share in zip([tidy, trusted], shares, strict=True):
            codes = table["label"].map(code_of).to_numpy()
            codes = np.where(rng.random(len(codes)) < share, codes, rng.permutation(codes))
            table.insert(table.shape[1] - 1, name, _write_note(codes, form, rng))
    return names[: len(leak_forms)]


def _write_note(codes: np.ndarray, form: str, rng: np.random.Generator) -> np.ndarray:
    if form == "word":
        return np.array(WORDS)[codes]
    if form == "number":
        return 10 * (codes + 1)
    return 100_000 * (codes + 1) + rng.integers(100_000, size=len(codes))


def _with_twins(tidy: pd.DataFrame, repeats: int, rng: np.random.Generator) -> pd.DataFrame:
    """Add copies of rows, and a few twins in another class, which count as other flows."""
    conflicts = tidy[tidy["label"] != "Benign"].sample(8, random_state=rng).assign(label="Benign")
    flows = pd.concat([tidy, conflicts], ignore_index=True).reset_index(names="flow")
    copies = flows.sample(repeats, random_state=rng)
    rows = pd.concat([flows.assign(is_copy=False), copies.assign(is_copy=True)])
    return rows.sample(frac=1, random_state=rng, ignore_index=True)


def _some_rows(table: pd.DataFrame, share: float, rng: np.random.Generator) -> Any:
    return rng.choice(table.index, round(share * len(table)), replace=False)


def _respell(name: str, rng: np.random.Generator) -> str:
    """Half of the time, change the case, the separator and the spaces at the ends."""
    if rng.random() < 0.5:
        return name
    words = name.replace("PortScan", "Port Scan").replace("/", " ").split()
    separators = ["", " ", "  ", "_", "-", ".", " – ", "/", " � "]
    joined = separators[rng.integers(len(separators))].join(words)
    cases = [joined, joined.lower(), joined.upper(), joined.title()]
    margins = ["{}", "{}", " {}", "{} ", "{}\t"]
    return margins[rng.integers(len(margins))].format(cases[rng.integers(len(cases))])


def _mistype(name: str, rng: np.random.Generator) -> str:
    """Leave one letter out, or type it twice."""
    at = rng.choice([k for k, character in enumerate(name) if character.isalpha()])
    return name[:at] + name[at] * rng.choice([0, 2]) + name[at + 1 :]
