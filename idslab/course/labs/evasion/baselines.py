"""Lab 11's detector, and the attack and the defence that the student's are compared with."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from idslab.course.labs.evasion.flow_changes import COST_IF_CAUGHT, PRICES, change, random_moves

Detector = Callable[[pd.DataFrame], np.ndarray]  # a table of flows -> True for each alarm


def fit_forest(flows: pd.DataFrame, hostile: np.ndarray) -> Detector:
    """Train ten trees on the columns of this table. The detector reads only those columns."""
    columns = list(flows.columns)
    forest = RandomForestClassifier(10, random_state=0).fit(flows, np.asarray(hostile, dtype=bool))
    return lambda rows: forest.predict(rows[columns])


def costs(detector: Detector, flows: pd.DataFrame, moves: np.ndarray) -> np.ndarray:
    """Return what each flow's move costs the sender, (rows,)."""
    return np.where(detector(change(flows, moves)), COST_IF_CAUGHT, moves @ PRICES)


def random_search(
    detector: Detector, flows: pd.DataFrame, queries: int, rng: np.random.Generator
) -> np.ndarray:
    """The good attack: try random moves on each flow, and return the cheapest, (rows, 3)."""
    moves = random_moves(len(flows) * queries, rng)
    moves[::queries] = 0  # each flow's first try is no change at all
    repeated = flows.iloc[np.arange(len(flows)).repeat(queries)]
    cheapest = costs(detector, repeated, moves).reshape(-1, queries).argmin(axis=1)
    return moves.reshape(-1, queries, 3)[np.arange(len(flows)), cheapest]


def retrained(flows: pd.DataFrame, hostile: np.ndarray, rng: np.random.Generator) -> Detector:
    """The good defence: add two randomly changed copies of each attack, and train again."""
    copies = pd.concat([flows[hostile]] * 2)
    rows = pd.concat([flows, change(copies, random_moves(len(copies), rng))])
    return fit_forest(rows, np.append(hostile, np.ones(len(copies))))


@dataclass(frozen=True)
class DefenceScores:
    """Three shares, each from 0 to 1."""

    recall: float  # of unchanged attacks
    recall_under_attack: float
    false_alarms: float

    @property
    def errors(self) -> float:
        """The share of attacks that evade, plus the share of benign flows that are flagged."""
        return 1 - self.recall_under_attack + self.false_alarms

    def __str__(self) -> str:
        return (
            f"recall {self.recall:.1%}, recall under attack {self.recall_under_attack:.1%}, "
            f"false alarms {self.false_alarms:.1%}"
        )
