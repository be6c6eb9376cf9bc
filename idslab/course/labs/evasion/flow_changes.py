"""Lab 11's model of what a sender can do to a flow, and what that costs.

A move is three numbers: bytes of padding, extra packets and seconds of waiting.
"""

from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import as_numbers, expect

MEASURED = {
    "Total Fwd Packet": "sent_packets",
    "Total Length of Fwd Packet": "sent_bytes",
    "Fwd Packet Length Max": "largest_sent",
    "Total Bwd packets": "reply_packets",
    "Total Length of Bwd Packet": "reply_bytes",
    "Flow Duration": "duration",
}
KINDS = ["padding", "extra packets", "waiting"]
LARGEST = np.array([300, 30, 30])
PRICES = np.array([0.1, 1, 1])
COST_IF_CAUGHT = 100  # more than the largest move, so any evasion is better than none


def from_cicids(features: pd.DataFrame) -> pd.DataFrame:
    """Make the lab's table of nine columns, with the duration in seconds."""
    flows = features[list(MEASURED)].rename(columns=MEASURED).astype(float)
    flows["duration"] = flows["duration"].clip(lower=1) / 1e6  # a rate needs a duration above 0
    return _with_derived(flows).reset_index(drop=True)


def _with_derived(flows: pd.DataFrame) -> pd.DataFrame:
    return flows.assign(
        mean_sent=flows["sent_bytes"] / flows["sent_packets"],
        mean_reply=flows["reply_bytes"] / flows["reply_packets"].clip(lower=1),
        packet_rate=(flows["sent_packets"] + flows["reply_packets"]) / flows["duration"],
    )


def change(flows: pd.DataFrame, moves: Any) -> pd.DataFrame:
    """Return the flows as the meter would see them after a move each, (rows, 3)."""
    padding, extra, wait = possible(moves, len(flows)).T
    sent_packets = flows["sent_packets"] + extra
    changed = flows.assign(
        sent_packets=sent_packets,
        sent_bytes=flows["sent_bytes"] + padding * sent_packets,
        largest_sent=flows["largest_sent"] + padding,
        reply_packets=flows["reply_packets"] + extra,
        duration=flows["duration"] + wait,
    )
    return _with_derived(changed)


def possible(value: Any, rows: int) -> np.ndarray:
    """Return moves as an array (rows, 3), or fail if no sender could make them."""
    moves = as_numbers(value)
    expect(
        moves is not None and moves.shape in [(rows, 3), (3,)],
        f"Moves need the shape ({rows}, 3): the padding, extra packets and waiting of each flow. "
        "A sender chooses those, and can't edit a flow's columns.",
    )
    moves = np.broadcast_to(np.array(moves, dtype=float), (rows, 3))
    expect(np.isfinite(moves).all(), "A move holds NaN or infinity.")
    expect(
        (moves >= 0).all(),
        "A move is negative, which is impossible. A sender can only add bytes, packets and time.",
    )
    expect(
        (moves[:, :2] % 1 == 0).all(),
        "A move has part of a byte or of a packet, which is impossible. Round those two numbers.",
    )
    expect(
        (moves <= LARGEST).all(),
        "A move is too large. The limits are {} bytes, {} packets and {} seconds.".format(*LARGEST),
    )
    return moves


def random_moves(rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw moves (rows, 3) of every scale. Many are small, and many use only one or two kinds."""
    moves = LARGEST * rng.random((rows, 3)) ** 3
    moves[rng.random((rows, 3)) < 0.4] = 0
    moves[:, :2] = moves[:, :2].round()
    return moves
