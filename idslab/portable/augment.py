"""Retell a stretch of a recording as it might have been on another network.

A few dozen recordings hold few floods, scans and servers, and a model that learns those by heart
knows no others. So most variants change what doesn't make traffic hostile or harmless, and keep
the labels. A few add an attack to harmless flows, or put one in their place, and label it so.
These rows are made up: they are for training, and never for testing.

There are thousands of variants, each of a few hundred flows. The steps that most of them take work
on arrays, since pandas spends far longer on setting up such small sums than on doing them.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from idslab.data.common import COUNTS

CONTROL = "Command and control"
Change = Callable[[pd.DataFrame, Generator], pd.DataFrame]


def variant(
    flows: pd.DataFrame, benign: Sequence[str], rng: Generator, attacks: Collection[str] = ()
) -> pd.DataFrame:
    """Change some flows in the common columns, which have a `label`. Their past is then stale.

    Args:
        attacks: The classes of attack that may be added to harmless flows.
    """
    label, protocol = flows["label"].to_numpy(), flows["protocol"].to_numpy()
    is_benign = np.isin(label, benign)
    is_talk = is_benign & (flows["bytes_back"].to_numpy() > 0)
    every_flow, no_flow = np.full(len(flows), True), np.full(len(flows), False)
    if_infected = every_flow if (label == CONTROL).any() else no_flow
    to_add_a_scan = is_benign if "Scan" in attacks else no_flow
    to_add_malware = is_benign if CONTROL in attacks else no_flow
    # Each change, the flows that it keeps, and its chance. The first to come up is made.
    changes: list[tuple[Change, np.ndarray, float]] = [
        (another_flood, label == "Flood", 0.8),
        (another_scan, label == "Scan", 0.8),
        (controller_down, if_infected, 0.7),
        (sweep_amid, to_add_a_scan, 0.05),
        (another_scan, to_add_a_scan, 0.03),
        (infected, to_add_malware, 0.03),
        (another_guessing, label == "Guessing", 0.9),
        (many_servers, is_benign, 0.1),
        (announcements, is_benign, 0.1),
        (error_reports, is_benign, 0.05),
        (kept_alive, is_benign, 0.15),
        (some_logins, is_talk & (protocol == "tcp"), 0.08),
        (busier, is_talk, 0.3),
        (more_machines, is_benign, 0.25),
    ]
    for change, kept, chance in changes:
        if kept.any() and rng.random() < chance:
            return another_meter(change(flows[kept], rng), rng)
    return another_meter(faster(cut(flows, rng), between(0.3, 3, rng)), rng)


def between(low: float, high: float, rng: Generator) -> float:
    """Draw a number so that each power of ten is as likely as the next."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def faster(flows: pd.DataFrame, factor: float) -> pd.DataFrame:
    time = flows["time"].to_numpy()
    return flows.assign(time=time.min() + (time - time.min()) / factor)


def at_rate(flows: pd.DataFrame, a_second: float) -> pd.DataFrame:
    seconds = (flows["time"].max() - flows["time"].min()).total_seconds()
    return faster(flows, max(seconds, 1e-3) * a_second / len(flows))


def one_of(count: float, flows: pd.DataFrame, rng: Generator) -> np.ndarray:
    """Give each flow one of so many ports."""
    return rng.integers(int(count), size=len(flows))


def machines(count: float, role: str, flows: pd.DataFrame, rng: Generator) -> np.ndarray:
    """Give each flow one of so many made-up addresses, such as "client 7"."""
    return np.char.add(f"{role} ", one_of(count, flows, rng).astype(str))


def another_meter(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Round the clock, count packets twice as a mirrored port does, and misjudge TCP's headers."""
    unit = rng.choice(["us", "ms", "s"], p=[0.6, 0.25, 0.15])
    times = float(rng.choice([1, 2, 0.5], p=[0.7, 0.1, 0.2]))
    options = int(rng.choice([0, 12], p=[0.7, 0.3]))
    time, is_tcp = flows["time"].to_numpy(), flows["protocol"].to_numpy() == "tcp"
    changed = {"time": time.astype(f"datetime64[{unit}]").astype(time.dtype)}
    for way in "out", "back":
        packets, size = flows[f"packets_{way}"].to_numpy(), flows[f"bytes_{way}"].to_numpy()
        changed[f"packets_{way}"] = np.ceil(packets * times)
        changed[f"bytes_{way}"] = np.where(is_tcp, size - options * packets, size).clip(min=0)
    is_one_packet = changed["packets_out"] + changed["packets_back"] == 1
    duration = flows["duration"].to_numpy().round(6 if unit == "us" else 3)
    changed["duration"] = np.where(is_one_packet, 0, duration)
    return flows.assign(**changed)


def cut(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Cut long flows into pieces, as meters with a time-out do."""
    timeout = float(rng.choice([5, 60, 120, 120, np.inf]))
    duration, packets = flows["duration"].to_numpy(), flows["packets_out"].to_numpy()
    pieces = np.minimum(duration // timeout + 1, packets).clip(1, 30)
    row = np.repeat(np.arange(len(flows)), pieces.astype(int))  # the flow that each piece is from
    earlier = np.arange(len(row)) - np.searchsorted(row, row)  # pieces of that flow before it
    seconds = (duration / pieces)[row]
    later = pd.to_timedelta(earlier * seconds, unit="s").floor("us").to_numpy()
    counts = {name: np.ceil(flows[name].to_numpy() / pieces)[row] for name in COUNTS}
    time = flows["time"].to_numpy()[row] + later
    flows = flows.iloc[row].assign(time=time, duration=seconds.clip(max=timeout), **counts)
    return flows.sort_values("time", kind="stable", ignore_index=True)


def more_machines(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Share one machine's harmless flows among several."""
    return flows.assign(source=machines(between(2, 100, rng), "client", flows, rng))


def controller_down(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Malware goes on calling a controller that has gone, amid its device's other flows."""
    calls = flows[flows["label"] == CONTROL]
    tries = rng.choice([1, int(rng.integers(2, 7))], len(calls))
    calls = _sent(calls, "tcp", tries, np.zeros(len(calls)), between(1, 60, rng), rng)
    gaps = between(0.1, 300, rng) * rng.uniform(rng.choice([0, 0.5, 0.99]), 1, len(calls))
    calls["time"] = flows["time"].min() + pd.to_timedelta(gaps.cumsum(), unit="s").floor("us")
    both = pd.concat([calls, flows[flows["label"] != CONTROL]])
    return both.sort_values("time", kind="stable")


def infected(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Any machine may catch malware whose controller has gone. Here the busiest does."""
    calls = flows.sample(int(between(20, 200, rng)), replace=True, random_state=rng)
    calls = calls.assign(source=flows["source"].mode()[0], destination="controller", port=1)
    return controller_down(pd.concat([flows, calls.assign(label=CONTROL)], ignore_index=True), rng)


def busier(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Answered, harmless flows stay harmless in a crowd: behind one router, or at one server."""
    if rng.random() < 0.7:
        clients = machines(between(3, 3000, rng), "client", flows, rng)
        servers = "server " + flows["port"].astype("str") if rng.integers(2) else "server"
        flows = flows.assign(source=clients, destination=servers)
    return at_rate(flows, between(0.1, 3000, rng))


def another_flood(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """A flood is one, whatever its packets hold and however many senders and ports it has."""
    protocol = rng.choice(["tcp", "udp", "icmp"], p=[0.35, 0.55, 0.1])
    size = {"tcp": between(1, 1400, rng) * (rng.random() < 0.2), "udp": between(1, 2800, rng)}
    sizes = size.get(protocol, 0) * rng.uniform(rng.choice([0.2, 1]), 1, len(flows))
    packets = rng.geometric(1 / rng.choice([1, between(1, 300, rng)]), len(flows))
    ports = rng.choice([1, 3, 60000]) if protocol != "icmp" else 1
    flows = _sent(flows, protocol, packets, sizes, between(0.01, 30, rng), rng)
    flows = flows.assign(source=machines(between(1, 1e5, rng), "sender", flows, rng))
    flows = flows.assign(destination="victim", port=one_of(ports, flows, rng))
    return at_rate(flows, between(10, 1e5, rng))


def another_scan(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """A scan is one, whether it tries one machine's ports or one port on many machines."""
    sweep = rng.random() < 0.5
    protocol = rng.choice(["tcp", "icmp"], p=[0.85, 0.15]) if sweep else rng.choice(["tcp", "udp"])
    sizes = (protocol == "udp") * rng.integers(2) * rng.integers(60, size=len(flows))
    packets = rng.integers(1, rng.choice([2, 2, 3, 7]), len(flows))
    flows = _sent(flows, protocol, packets, sizes, between(0.1, 10, rng), rng)
    if sweep:
        targets, ports = 1e6, rng.choice([1, 1, 2, 5])
    else:
        targets, ports = rng.choice([1, 1, 3, 10]), rng.choice([between(20, 100, rng), 60000])
    flows = flows.assign(source="scanner", destination=machines(targets, "target", flows, rng))
    flows["label"] = "Scan"
    return at_rate(flows.assign(port=one_of(ports, flows, rng)), between(0.3, 1e4, rng))


def sweep_amid(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """The busiest machine tries one port on many others, while it goes on with harmless work."""
    probes = flows.sample(int(between(30, 300, rng)), replace=True, random_state=rng)
    protocol = rng.choice(["tcp", "icmp"], p=[0.9, 0.1])
    packets = rng.integers(1, rng.choice([2, 2, 3, 7]), len(probes))
    probes = _sent(probes, protocol, packets, np.zeros(len(probes)), between(0.1, 10, rng), rng)
    probes = probes.assign(
        time=probes["time"] + pd.to_timedelta(rng.integers(10**6, size=len(probes)), unit="us"),
        source=flows["source"].mode()[0],
        destination=machines(1e6, "target", probes, rng),
        port=1 if protocol == "tcp" else 0,
        label="Scan",
    )
    return pd.concat([flows, probes], ignore_index=True)


def many_servers(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """A harmless program may call one port on many machines too, and some of them don't answer."""
    port = flows["port"].sample(random_state=rng).iloc[0]
    calls = flows["port"] == port
    servers = machines(between(5, 1000, rng), "server", flows, rng)
    flows = flows.assign(destination=flows["destination"].mask(calls, servers))
    is_lost = calls & (rng.random(len(flows)) < rng.uniform(0, 0.3))
    for name in "packets_back", "bytes_back":
        flows[name] = flows[name].mask(is_lost, 0)
    is_lost &= flows["protocol"] == "tcp"
    flows["bytes_out"] = flows["bytes_out"].mask(is_lost, 0)
    flows["packets_out"] = flows["packets_out"].mask(is_lost, rng.integers(1, 7))
    return flows


def announcements(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Machines tell their neighbours that they are there, and expect no answer."""
    protocol = rng.choice(["icmp", "udp"])
    sizes = np.full(len(flows), between(20, 400, rng) if protocol == "udp" else 0)
    packets = rng.integers(1, rng.choice([2, 4, 10]), len(flows))
    flows = _sent(flows, protocol, packets, sizes, between(0.1, 60, rng), rng)
    flows = flows.assign(
        source=machines(between(1, 30, rng), "client", flows, rng),
        destination=machines(between(1, 10, rng), "ff02::", flows, rng),
        port=1 if protocol == "udp" else 0,
    )
    return at_rate(flows, between(0.003, 1, rng))


def error_reports(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """A machine may tell those that it has called, by ICMP, that their answer came too late."""
    reports = flows.sample(int(between(3, 60, rng)), replace=True, random_state=rng)
    packets = rng.integers(1, 5, len(reports))
    reports = _sent(reports, "icmp", packets, np.zeros(len(reports)), between(0.01, 1, rng), rng)
    reports["time"] += pd.to_timedelta(rng.integers(10**6, size=len(reports)), unit="us")
    return pd.concat([flows, reports.assign(port=0)], ignore_index=True)


def kept_alive(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """A meter may see only the end of a connection, or its signs of life: no data, but answered."""
    is_idle = (flows["protocol"] == "tcp") & (flows["packets_back"] > 0)
    is_idle &= rng.random(len(flows)) < rng.uniform(0.3, 1)
    back = rng.integers(1, rng.choice([2, 5]), len(flows))
    seconds = np.where(back > 1, between(1, 120, rng), between(0.01, 0.5, rng))
    idle = {
        "packets_out": back + rng.integers(2, size=len(flows)),
        "packets_back": back,
        "bytes_out": 0,
        "bytes_back": 0,
        "duration": seconds * rng.uniform(0.5, 1, len(flows)),
    }
    flows = flows.assign(**{name: flows[name].mask(is_idle, x) for name, x in idle.items()})
    return faster(flows, between(0.1, 3, rng))


def some_logins(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """People and programs log in too: a few times in a row, or once in some minutes."""
    flows = flows.assign(source="client", port=22)
    if rng.random() < 0.5:
        return flows.assign(destination="server " + (np.arange(len(flows)) // 3).astype(str))
    return at_rate(flows.assign(destination="server"), 1 / between(60, 1000, rng))


def another_guessing(flows: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    """Guessing is the same short visit again and again, whatever the service and the speed."""
    flows = flows.sample(int(between(10, 100, rng)), replace=True, random_state=rng)
    flows[["packets_out", "packets_back"]] *= between(0.7, 2.5, rng)
    flows["duration"] *= between(0.2, 5, rng)
    flows[["bytes_out", "bytes_back"]] *= between(0.5, 40, rng)
    gaps = between(0.1, 20, rng) * rng.uniform(0.5, 1.5, len(flows))
    time = flows["time"].min() + pd.to_timedelta(gaps.cumsum(), unit="s").floor("us")
    return flows.assign(time=time, **flows[COUNTS].round())


def _sent(
    flows: pd.DataFrame,
    protocol: str,
    packets: np.ndarray,
    sizes: np.ndarray,
    seconds: float,
    rng: Generator,
) -> pd.DataFrame:
    """Make each flow so many packets. TCP may refuse them, but no payload comes back."""
    refused = rng.random(len(flows)) < (protocol == "tcp") * rng.choice([0, 0, rng.random(), 1])
    packets, back = np.where(refused, rng.choice([1, 1, 2]), packets), refused.astype(int)
    waited = seconds * rng.uniform(0.5, 1, len(flows)) * (packets > 1)
    duration = np.where(refused, between(1e-5, 0.3, rng), waited)
    counts = {"packets_out": packets, "packets_back": back, "bytes_out": (packets * sizes).round()}
    counts["source_port"] = 1 + one_of(60_000, flows, rng)  # so that none is taken for a retry
    return flows.assign(protocol=protocol, duration=duration, bytes_back=0, **counts)
