"""The days of lab 13: real harmless traffic, into which a recorded attack is moved."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from idslab.data import catalogue
from idslab.data.attempts import attempts
from idslab.data.networks import labelled

PAIR = ["source", "destination"]
# Sizes, durations and source ports are left out. They show which meter and which operating system
# made a row, so a moved row would stand out by them.
COLUMNS = ["time", *PAIR, "protocol", "port", "answered"]
MIDNIGHT = pd.Timestamp("2024-03-04")  # every recording is moved to begin here

OWN_DAY = ("quiet-day", "computer-010")  # a recording for each machine
OTHER_DAYS = [("computer-008", "iot-8-1"), ("computer-011", "iot-20-1")]
ATTACKS = {  # a recording, and the kind of attack that its busiest hostile pair makes
    "syn-scan": "scan",
    "udp-scan": "scan",
    "computer-008": "scan",
    "ftp-guessing": "guessing",
    "ssh-guessing": "guessing",
    "iot-8-1": "beacon",
    "iot-34-1": "beacon",
    "beacon": "beacon",
}
IMITATION = "beacon"  # a harmless program made this one, so nobody is sent to hunt it
FEWEST_FLOWS = 10  # in an attack


@dataclass(frozen=True)
class AttackedDay:
    """A day's flows, and the truth about them. A student's code gets only `flows`."""

    flows: pd.DataFrame
    kind: str
    pair: tuple[str, str]
    times: pd.Series  # of the attack's flows


@cache
def _recording(path: Path, name: str) -> pd.DataFrame:
    """Read a recording as attempts, in order of time. Don't change the result: it is shared."""
    flows = attempts(labelled(path, catalogue.recordings()[name].kind)).dropna(subset="label")
    flows = flows.assign(time=flows["time"].dt.floor("ms"), answered=flows["packets_back"] > 0)
    return flows[[*COLUMNS, "label"]]


def quiet_day(paths: Mapping[str, Path], names: tuple[str, ...]) -> pd.DataFrame:
    """Put the harmless calls of several machines on one computer network, and on one date."""
    machines = []
    for number, name in enumerate(names, start=101):
        flows = _recording(paths[name], name).query("label == 'Benign'")
        flows = flows[flows["source"] == flows["source"].mode()[0]]
        since_first = flows["time"] - flows["time"].min()
        flows = flows.assign(time=MIDNIGHT + since_first, source=f"192.168.1.{number}")
        machines.append(flows[since_first < pd.Timedelta(days=1)])
    return _in_time_order(machines)


def recorded_attacks(paths: Mapping[str, Path]) -> dict[str, pd.DataFrame]:
    """Return each attack's flows. Practice data has no slow scan, so it has one attack fewer."""
    attacks = {}
    for name in ATTACKS:
        hostile = _recording(paths[name], name).query("label not in ['Benign', 'Flood']")
        source, destination = hostile.groupby(PAIR).size().idxmax()
        flows = hostile[(hostile["source"] == source) & (hostile["destination"] == destination)]
        if len(flows) >= FEWEST_FLOWS:
            attacks[name] = flows
    return attacks


def moved(
    attack: pd.DataFrame, kind: str, day: pd.DataFrame, rng: np.random.Generator
) -> AttackedDay:
    """Give a piece of an attack a time and two addresses of this day. Its gaps stay as they are."""
    # The pair has a few harmless flows too, so neither of its addresses is new to the day.
    is_rare = day.groupby(PAIR)["port"].transform("size") <= 3
    visits = day[is_rare & (day["port"] == 443)]
    source, destination = visits[PAIR].iloc[rng.integers(len(visits))]
    awake = day.loc[day["source"] == source, "time"]

    piece = _piece_of(attack, longest=(awake.max() - awake.min()) / 2, rng=rng)
    since_first = piece["time"] - piece["time"].min()
    # Begin near one of the machine's own flows, and early enough to end before its last.
    latest = awake.max() - since_first.max() - pd.Timedelta(minutes=1)
    near = awake[awake <= latest].sample(random_state=rng).iloc[0]
    start = near + pd.Timedelta(milliseconds=int(rng.integers(1, 60_000)))

    piece = piece.assign(time=start + since_first, source=source, destination=destination)
    if kind == "beacon":  # a beacon can use any port, and its own would give it away
        piece = piece.assign(port=443)
    return AttackedDay(_in_time_order([day, piece]), kind, (source, destination), piece["time"])


def with_a_pair_of(count: int, case: AttackedDay) -> AttackedDay:
    """Shorten the smallest harmless pair that has `count` flows or more to exactly so many."""
    by_pair = case.flows.groupby(PAIR)
    sizes = by_pair.size().drop(case.pair)
    surplus = by_pair.get_group(sizes[sizes >= count].idxmin()).index[count:]
    return replace(case, flows=case.flows.drop(surplus).reset_index(drop=True))


def _piece_of(
    attack: pd.DataFrame, longest: pd.Timedelta, rng: np.random.Generator
) -> pd.DataFrame:
    """Draw a run of flows. A whole scan would be among the day's busiest pairs, and easy to see."""
    # For each flow, the number of flows that a piece beginning there has time for.
    room = attack["time"].searchsorted(attack["time"] + longest) - np.arange(len(attack))
    count = min(rng.integers(60, 76), room.max())
    first = rng.choice(np.flatnonzero(room >= count))
    return attack.iloc[first : first + count]


def _in_time_order(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables)[COLUMNS].sort_values(COLUMNS, ignore_index=True)
