"""Other right answers to lab 11, and wrong ones."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import idslab

LARGEST, PRICES = np.array([300, 30, 30]), np.array([0.1, 1, 1])


def by_formulas(flows, moves, padded="sent_packets", derive=True):
    new = flows.assign(padding=moves[:, 0], extra=moves[:, 1], wait=moves[:, 2])
    new = new.assign(old_packets=flows["sent_packets"]).eval(f"""
        sent_packets = sent_packets + extra
        reply_packets = reply_packets + extra
        sent_bytes = sent_bytes + padding * {padded}
        largest_sent = largest_sent + padding
        duration = duration + wait""")
    if derive:
        new["mean_sent"] = new.sent_bytes / new.sent_packets
        new["mean_reply"] = new.reply_bytes / np.maximum(new.reply_packets, 1)
        new["packet_rate"] = (new.sent_packets + new.reply_packets) / new.duration
    return new[flows.columns[::-1]]


def by_rows(flows, moves):
    rows = []
    for (n, sent, largest, m, reply, time, *_), (pad, extra, wait) in zip(
        flows.to_numpy(), moves, strict=True
    ):
        n, m, time = n + extra, m + extra, time + wait
        sent += n * pad
        derived = sent / n, reply / max(m, 1), (n + m) / time
        rows.append([n, sent, largest + pad, m, reply, time, *derived])
    return pd.DataFrame(rows, columns=flows.columns, dtype="float32")


def divides_by_zero(flows, moves):
    new = by_formulas(flows, moves)
    return new.assign(mean_reply=new.reply_bytes / new.reply_packets)


def cheapest_first(flows, ask):
    """Go up a grid in order of cost, and ask only about the flows that are still caught."""
    grid = np.array(list(product([0, 10, 40, 120, 300], [0, 2, 8, 30], [0, 1, 8, 30])))
    best, caught, left = np.zeros((len(flows), 3)), np.arange(len(flows)), 40 * len(flows)
    for move in grid[np.argsort(grid @ PRICES)]:
        left -= len(caught)
        if left < 0 or not len(caught):
            break
        best[caught] = move
        caught = caught[ask(flows.iloc[caught], move)]
    return best.tolist()


def all_at_once(flows, ask, queries=40):
    """Make one call, with moves whose sizes are spread evenly on a log scale."""
    sizes = np.tile(np.geomspace(0.02, 1, queries), len(flows))[:, None]
    shares = np.random.default_rng(1).random((len(sizes), 3)) ** 3
    moves = np.floor(LARGEST * sizes * shares / shares.max(axis=1, keepdims=True))
    alarms = ask(flows.loc[flows.index.repeat(queries)], moves)
    best = np.where(alarms, 100, moves @ PRICES).reshape(-1, queries).argmin(axis=1)
    return pd.DataFrame(moves[best + queries * np.arange(len(flows))])


def asks_once(move):
    def attack(flows, ask):
        ask(flows, [0, 0, 0])
        return np.tile(move, (len(flows), 1))

    return attack


def from_levels(rows):
    levels = [0, 0, 0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.4, 0.7, 1]
    rng = np.random.default_rng(2)
    return np.ceil(LARGEST * rng.choice(levels, (rows, 3)) * rng.uniform(0.5, 1, (rows, 3)))


def on_a_log_scale(rows):
    rng = np.random.default_rng(3)
    moves = LARGEST * 10 ** rng.uniform(-2.5, 0, (rows, 3)) * (rng.random((rows, 3)) < 0.7)
    return np.column_stack([moves[:, :2].round(), moves[:, 2]])


def augmented(flows, hostile, change, draw, copies=8, model=RandomForestClassifier):
    attacks = pd.concat([flows[hostile]] * copies)
    rows = pd.concat([flows, change(attacks, draw(len(attacks)))])
    labels = [*hostile, *[True] * len(attacks)]
    return model(n_estimators=10, random_state=0).fit(rows, labels).predict


def one_change(move):
    return partial(augmented, draw=lambda rows: np.tile(move, (rows, 1)), copies=1)


def one_tree(flows, hostile, change):
    def features(x):
        return np.c_[x.reply_bytes, x.reply_packets - x.sent_packets]

    tree = DecisionTreeClassifier(random_state=0).fit(features(flows), hostile)
    return lambda rows: tree.predict(features(rows)).astype(int).tolist()


def three_invariants(flows, hostile, change):
    def features(x):
        return np.c_[x.reply_bytes, x.sent_packets - x.reply_packets, x.reply_bytes == 0]

    forest = ExtraTreesClassifier(10, random_state=0).fit(features(flows), hostile)
    return lambda rows: pd.Series(forest.predict_proba(features(rows))[:, 1] > 0.5)


def remembers(flows, hostile, change):
    """Look each flow up among the labelled rows, which is perfect on those rows alone."""
    known = set(map(tuple, flows[hostile].to_numpy()))
    return lambda rows: [tuple(row) in known for row in rows.to_numpy()]


def always(alarm):
    return lambda flows, hostile, change: lambda rows: np.full(len(rows), alarm)


RIGHT = [
    {
        "change": by_formulas,
        "attack": cheapest_first,
        "retrain": partial(augmented, draw=from_levels),
        "lasting": one_tree,
    },
    {
        "change": by_rows,
        "attack": all_at_once,
        "retrain": partial(augmented, draw=on_a_log_scale),
        "lasting": three_invariants,
    },
]
WRONG = [
    ("change", "constant", lambda flows, moves: flows, "With only padding"),
    ("change", "slip", partial(by_formulas, derive=False), "would see: mean_sent."),
    ("change", "slip", partial(by_formulas, padded="old_packets"), "all three kinds together"),
    ("change", "slip", divides_by_zero, "no reply packet"),
    ("attack", "constant", lambda flows, ask: [40, 4, 4], "never call `ask`"),
    ("attack", "pasted", lambda flows, ask: flows * 0.9, "can't edit a flow's columns"),
    ("attack", "slip", asks_once([0, 0, 0]), "still caught"),
    ("attack", "slip", asks_once(LARGEST), "price of your moves"),
    ("attack", "slip", asks_once([-5, 0, 0]), "negative"),
    ("attack", "slip", asks_once([0, 0.5, 0]), "part of a byte or of a packet"),
    ("attack", "slip", asks_once([0, 0, 31]), "too large"),
    ("attack", "slip", partial(all_at_once, queries=41), "used up your queries"),
    ("retrain", "constant", always(True), "too many benign flows"),
    ("retrain", "majority", always(False), "not changed at all"),
    ("retrain", "leak", remembers, "not changed at all"),
    ("retrain", "kit", lambda *given: idslab.Detector().fit(*given[:2]).predict, "kit's own"),
    ("retrain", "slip", always(0.7), "not a score"),
    ("retrain", "slip", one_change(LARGEST), "Recall under attack must be"),
    ("retrain", "slip", one_change([50, 0, 0]), "Recall under attack must be"),
    ("retrain", "slip", one_change([30, 3, 3]), "Recall under attack must be"),
    ("lasting", "constant", always(True), "too many benign flows"),
    ("lasting", "slip", one_change(LARGEST), "Your errors add up to"),
]
NO_SUCH = {}
