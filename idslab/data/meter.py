"""Group packets into flows, and measure each as the corrected CICIDS2017's flows were measured.

A conversation is all the packets of one protocol between two ends, each an address and a port.
A flow is a stretch of a conversation. Sizes are payload bytes, and times are microseconds.
A flow is measured by running totals, so `stream.py` can do the same while packets still arrive.
"""

import numpy as np
import pandas as pd

from idslab.errors import IdslabError

TCP = 6
FLAGS = {"FIN": 1, "SYN": 2, "RST": 4, "PSH": 8, "ACK": 16, "URG": 32, "CWR": 128, "ECE": 64}
FIN, SYN, RST, ACK = (FLAGS[name] for name in ("FIN", "SYN", "RST", "ACK"))
TIMEOUT = 120.0  # seconds from a flow's first packet, as in the dataset
CONTEXT = ["Src IP", "Src Port", "Dst IP", "Timestamp"]  # these say whose flow it is: not features

Totals = dict[str, np.ndarray]  # each is (flows,)


def to_flows(packets: pd.DataFrame, timeout: float = TIMEOUT) -> pd.DataFrame:
    """Turn (packets, 9), in any order, into (flows, 4 + 31), in the order that the flows began.

    Written out in lesson 9, as `simple_meter`. That has six columns, and never ends a flow.
    """
    packets = assign_flows(packets, timeout)
    flows = beginnings(packets[~packets["flow"].duplicated()])
    totals = no_totals(len(flows))
    add_to(totals, packets)
    return describe(flows, totals)


def assign_flows(packets: pd.DataFrame, timeout: float = TIMEOUT) -> pd.DataFrame:
    """Sort the packets by time, and add `flow` (its row in `to_flows`) and `forward` to each."""
    return follow(packets, timeout).drop(columns=["conversation", "closed"])


def follow(packets: pd.DataFrame, timeout: float) -> pd.DataFrame:
    """As `assign_flows`, with each packet's `conversation`, and whether that has `closed` yet."""
    if not timeout > 0:
        raise IdslabError(f"The time-out must be a positive number of seconds, not {timeout}.")
    packets = packets.astype({"time": "datetime64[us]"})
    if not packets["time"].is_monotonic_increasing:
        packets = packets.sort_values("time", kind="stable")
    conversation, from_lower = _conversations(packets)
    order, too_late = _line_up(conversation, microseconds(packets["time"]), timeout * 1e6)
    flags, side = packets["flags"].to_numpy()[order], from_lower[order]

    # Closing doesn't end a flow at once: stragglers belong to it, until the next SYN.
    closes = _closing(flags, side)
    begins = _walk(np.minimum(too_late, _next(flags & SYN > 0)[closes]))
    first = _latest(begins)
    closed = closes[first] <= np.arange(len(packets))

    # Forward is the way that a flow's first packet went, unless a TCP connection merely goes on.
    reopens = np.roll(closed, 1) & (flags & (SYN | ACK) == SYN)
    is_new = np.diff(conversation[order], prepend=-1) != 0
    is_tcp = packets["protocol"].to_numpy()[order] == TCP
    forward = side == side[_latest(begins & (is_new | reopens | ~is_tcp))]

    back = np.empty_like(order)  # from the line back to time order
    back[order] = np.arange(len(order))
    flow = (begins[back].cumsum() - 1)[order[first]]
    found = {"flow": flow[back], "forward": forward[back], "closed": closed[back]}
    return packets.assign(**found, conversation=conversation)


def microseconds(times: pd.Series) -> np.ndarray:
    """Count from 1970. A float holds these exactly, and can be NaN for "not yet"."""
    return times.to_numpy().astype("int64").astype(float)


def _conversations(packets: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Number the conversations, so that a reply gets its request's, and tell the two ends apart."""
    addresses = pd.factorize(pd.concat([packets["src_ip"], packets["dst_ip"]], ignore_index=True))
    ports = np.concatenate([packets["src_port"], packets["dst_port"]])
    numbers, ends = pd.factorize(addresses[0] * 65536 + ports)
    sender, receiver = numbers.reshape(2, -1)
    pair = np.minimum(sender, receiver) * len(ends) + np.maximum(sender, receiver)
    return pd.factorize(pair * 256 + packets["protocol"].to_numpy())[0], sender <= receiver


def _line_up(
    conversation: np.ndarray, time: np.ndarray, timeout: float
) -> tuple[np.ndarray, np.ndarray]:
    """Put one conversation after another, each in time order.

    Returns:
        The row of the packet at each place in that line; and, were a flow to begin there, the
        first place that is past its time-out or in the next conversation.
    """
    count = len(time)
    line = np.sort(conversation * count + np.arange(count))
    order = line % count
    first_late_row = np.searchsorted(time, time + timeout, side="right")
    return order, np.searchsorted(line, line - order + first_late_row[order])


def _closing(flags: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Were a flow to begin at each place, find its RST, or the ACK after a FIN from each end."""
    fin = flags & FIN > 0
    both_finished = np.maximum(_next(fin & side), _next(fin & ~side))
    acknowledged = _next(~fin & (flags & ACK > 0))[both_finished]
    return np.minimum(acknowledged, _next(~fin & (flags & RST > 0)))[:-1]


def _next(chosen: np.ndarray) -> np.ndarray:
    """For each place, find the next chosen one. One more place, at the end, stands for "never"."""
    places = np.append(np.flatnonzero(chosen), len(chosen))
    return np.repeat(places, np.diff(places, prepend=0) + (places == len(chosen)))


def _latest(chosen: np.ndarray) -> np.ndarray:
    """For each place, find the last chosen one up to it."""
    return np.maximum.accumulate(np.where(chosen, np.arange(len(chosen)), 0))


def _walk(ends: np.ndarray) -> np.ndarray:
    """Mark where flows do begin: at the first place, and then wherever the one before ends."""
    begins, place = np.zeros(len(ends), bool), 0
    while place < len(ends):
        begins[place] = True
        place = ends[place]
    return begins


def beginnings(first: pd.DataFrame) -> pd.DataFrame:
    """Take from each flow's first packet all that it alone decides."""
    first = first.reset_index(drop=True)
    forward = first["forward"]
    return pd.DataFrame(
        {
            "Src IP": first["src_ip"].where(forward, first["dst_ip"]),
            "Src Port": first["src_port"].where(forward, first["dst_port"]),
            "Dst IP": first["dst_ip"].where(forward, first["src_ip"]),
            "Dst Port": first["dst_port"].where(forward, first["src_port"]),
            "Protocol": first["protocol"].astype("int32"),
            "Timestamp": first["time"],
            "FWD Init Win Bytes": first["window"].where(forward, 0).astype("int32"),
        }
    )


def no_totals(flows: int) -> Totals:
    """Make the totals of flows that have no packets yet."""
    sums = [f"{of} {what}" for of in ("Fwd", "Bwd", "gap") for what in ("count", "sum", "squares")]
    extremes = [f"{of} {what}" for of in ("Fwd", "Bwd", "gap") for what in ("max", "min")]
    times = [f"{side} {what}" for side in ("Fwd", "Bwd") for what in ("first", "last")]
    totals: Totals = {name: np.zeros(flows, "int32") for name in [*FLAGS, "window"]}
    totals |= {name: np.zeros(flows) for name in sums}
    return totals | {name: np.full(flows, np.nan) for name in extremes + times}


def add_to(totals: Totals, packets: pd.DataFrame) -> None:
    """Count further packets, in time order, into the totals of their flows."""
    flow, forward, flags = (packets[name].to_numpy() for name in ("flow", "forward", "flags"))
    time, size = microseconds(packets["time"]), packets["payload_bytes"].to_numpy(float)

    before = pd.Series(time).groupby(flow, sort=False).shift().to_numpy()
    before = np.fmax(before, np.fmax(totals["Fwd last"][flow], totals["Bwd last"][flow]))
    has_gap = ~np.isnan(before)
    _add_values(totals, "gap", flow[has_gap], (time - before)[has_gap])
    for side, chosen in ("Fwd", np.flatnonzero(forward)), ("Bwd", np.flatnonzero(~forward)):
        _add_values(totals, side, flow[chosen], size[chosen])
        np.fmin.at(totals[f"{side} first"], flow[chosen], time[chosen])
        np.fmax.at(totals[f"{side} last"], flow[chosen], time[chosen])
    for name, bit in FLAGS.items():
        np.add.at(totals[name], flow[flags & bit > 0], np.int32(1))
    # Despite the column's name, the dataset holds the *last* window that came back.
    totals["window"][flow[~forward]] = packets["window"].to_numpy()[~forward]


def _add_values(totals: Totals, of: str, flow: np.ndarray, values: np.ndarray) -> None:
    """`np.add.at(total, flow, values)` is `total[flow] += values`, for a flow that repeats too."""
    np.add.at(totals[f"{of} count"], flow, 1.0)
    np.add.at(totals[f"{of} sum"], flow, values)
    np.add.at(totals[f"{of} squares"], flow, values**2)
    np.fmax.at(totals[f"{of} max"], flow, values)
    np.fmin.at(totals[f"{of} min"], flow, values)


def describe(flows: pd.DataFrame, totals: Totals) -> pd.DataFrame:
    """Turn flows' beginnings and totals into the dataset's columns."""
    columns = dict(flows.drop(columns="FWD Init Win Bytes").items())
    columns["Flow Duration"] = _filled(totals["gap sum"], "int64")
    # IAT is the inter-arrival time: the gap before a packet.
    columns["Flow IAT Mean"], columns["Flow IAT Std"] = _mean_and_deviation(totals, "gap")
    columns["Flow IAT Max"] = _filled(totals["gap max"], "int64")
    columns["Flow IAT Min"] = _filled(totals["gap min"], "int64")
    for side in "Fwd", "Bwd":
        span = totals[f"{side} last"] - totals[f"{side} first"]
        columns[f"{side} IAT Total"] = _filled(span, "int64")
    for side, count in ("Fwd", "Total Fwd Packet"), ("Bwd", "Total Bwd packets"):  # sic
        length = f"{side} Packet Length"
        columns[count] = _filled(totals[f"{side} count"], "int32")
        columns[f"Total Length of {side} Packet"] = _filled(totals[f"{side} sum"], "int64")
        columns[f"{length} Max"] = _filled(totals[f"{side} max"], "int32")
        columns[f"{length} Min"] = _filled(totals[f"{side} min"], "int32")
        columns[f"{length} Mean"], columns[f"{length} Std"] = _mean_and_deviation(totals, side)
    columns["FWD Init Win Bytes"] = flows["FWD Init Win Bytes"]
    columns["Bwd Init Win Bytes"] = totals["window"].copy()
    columns |= {f"{name} Flag Count": totals[name].copy() for name in FLAGS}
    return pd.DataFrame(columns, copy=False)


def _mean_and_deviation(totals: Totals, of: str) -> tuple[np.ndarray, np.ndarray]:
    count, total, squares = (totals[f"{of} {what}"] for what in ("count", "sum", "squares"))
    mean = total / np.maximum(count, 1)
    # Taken from a whole number near the mean, the sums stay exact, so a small spread isn't lost.
    near = mean.round()
    rest = total - near * count
    spread = squares - near * (total + rest) - rest**2 / np.maximum(count, 1)
    deviation = np.sqrt(spread.clip(0) / np.maximum(count - 1, 1))
    deviation[count <= 1] = 0
    return mean.astype("float32"), deviation.astype("float32")


def _filled(values: np.ndarray, dtype: str) -> np.ndarray:
    """The dataset writes 0 where there is nothing to measure, as in the gaps of one packet."""
    return np.where(np.isnan(values), 0, values).astype(dtype)
