"""Any meter's flows in one set of names and units. `common.toml` says where each meter has them."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from idslab.data import known_columns
from idslab.data.other_meters import ADVICE, Meter, MeterFile, read_meter
from idslab.data.times import is_day_first, read_times
from idslab.errors import IdslabError
from idslab_files import Layout, match, to_numbers

METERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CONTEXT = ["time", "source", "source_port", "destination"]
COUNTS = ["packets_out", "packets_back", "bytes_out", "bytes_back"]
FEATURES = ["protocol", "port", "duration", *COUNTS]
PROTOCOLS = {"tcp": "tcp", "6": "tcp", "udp": "udp", "17": "udp"}
PROTOCOLS |= dict.fromkeys(["icmp", "1", "icmp6", "icmpv6", "ipv6-icmp", "58"], "icmp")
PROTOCOLS |= dict.fromkeys(["rtp", "rtcp", "udt"], "udp")  # Argus names what UDP carries
# The columns that change places when a flow is turned round.
OPPOSITES = [
    ("source", "destination"),
    ("source_port", "port"),
    ("packets_out", "packets_back"),
    ("bytes_out", "bytes_back"),
]
NO_ADDRESS = ["", "0.0.0.0", "::"]
SMALLEST_FRAME = 40  # bytes, even where a capture has no Ethernet headers

Columns = dict[str, pd.Series]


def common(
    table: pd.DataFrame,
    keep: Sequence[str] = (),
    day_first: bool | None = None,
    meter: MeterFile | None = None,
) -> pd.DataFrame:
    """Turn what `idslab.read` returns into the common columns, row for row.

    They are `protocol` ("tcp", "udp", "icmp" or "other"), the destination's `port`, `duration` in
    seconds, and packets and payload bytes each way. Only TCP and UDP have ports and payload.
    The start `time` and the addresses come too, as do labels, `recording` and all in `keep`.

    Args:
        day_first: Whether 7/4/2010 is 7 April, for a table that leaves it in doubt.
        meter: A file that names the columns and units of a meter that the kit doesn't know.
    """
    if not isinstance(table, pd.DataFrame):
        raise IdslabError("Give common a table, as in idslab.common(idslab.read('conn.log')).")
    if meter is None and set(FEATURES) <= set(table.columns):
        if "time" not in table:
            return table
        return table.assign(time=read_times(table["time"], day_first=day_first))
    declared, given = _find_columns(table, meter)
    if day_first is None and "time" in given:
        day_first = is_day_first([given["time"]], known_columns.known().layout_of(list(table)))

    found = _ends(given) | _times(given, declared, day_first)
    found |= _amounts(given, declared, found["protocol"])
    flows = pd.DataFrame({name: found[name] for name in CONTEXT + FEATURES if name in found})
    if declared.get("one_way") and _has_halves(flows):
        raise IdslabError(f"These rows are each one direction of a flow. {declared['advice']}")
    flows = _sender_first(flows, given.get("history"))

    labels = [name for name in table if known_columns.is_named(str(name), "label")]
    wanted = [name for name in table if name in [*keep, *labels, "recording"]]
    return flows.assign(**{str(name): table[name] for name in wanted})


def timed(
    table: pd.DataFrame, day_first: bool | None = None, meter: MeterFile | None = None
) -> pd.DataFrame:
    """Return the common columns, and make sure that they say who and when."""
    flows = common(table, day_first=day_first, meter=meter)
    if lacking := [name for name in ["time", "source", "destination"] if name not in flows]:
        advice = "Use the meter's whole output, as idslab.read returns it."
        if not set(FEATURES) <= set(table.columns):
            advice = _find_columns(table, meter)[0]["advice"]
        raise IdslabError(
            f"The recent past needs to know whose each flow is, and when it began. These have no "
            f"{' or '.join(lacking)}. {advice}"
        )
    return flows


def _find_meter(layout: Layout | None, path: MeterFile | None) -> tuple[str, Meter]:
    if path:
        return "your meter", read_meter(path)
    for name, meter in METERS.items():
        if layout and layout.name in meter["layouts"]:
            return name, {"per_second": layout.per_second} | meter
    raise IdslabError(
        f"The common columns come from a capture, or from the flows of {', '.join(METERS)}. "
        f"This is none of those. Of Zeek's logs, only conn.log holds flows. {ADVICE}"
    )


def _find_columns(table: pd.DataFrame, path: MeterFile | None) -> tuple[Meter, Columns]:
    """Return a table's meter, and its columns under the names that `common.toml` gives them."""
    layout = known_columns.known().layout_of(list(table))
    title, meter = _find_meter(layout, path)
    spellings = [layout.spelt] if layout else []
    given = Columns()
    for ours, theirs in meter["columns"].items():
        names = [x for name in theirs for x in match([name], map(str, table), spellings).values()]
        for found in dict.fromkeys(names):
            if ours not in given:
                given[ours] = table[found]
            elif ours in ("source", "destination"):
                given[ours] = either_address(given[ours], table[found])
    for name in {"packets_out", "packets_back"} & set(given):
        if len(table) and _numbers(given[name]).isna().all():  # the meter was told not to count
            del given[name]
    for name in meter.get("unset", []):
        given.setdefault(name, pd.Series(np.nan, table.index))  # JSON leaves out what is empty
    needs = [["protocol"], ["port"], ["duration", "end"], ["duration", "time"]]
    needs += [["packets_out", "packets"], ["packets_back", "packets"]]
    needs += [["bytes_out", "wire_out"], ["bytes_back", "wire_back", "wire"]]
    if path:
        needs = [[name] for name in meter["columns"]]
    lacking = [
        [x for x in need if x in meter["columns"]] for need in needs if not given.keys() & need
    ]
    if lacking:
        listed = ", ".join(dict.fromkeys(meter["columns"][need[-1]][0] for need in lacking))
        raise IdslabError(f"These flows from {title} lack {listed}. {meter['advice']}")
    return meter, given


def either_address(first: pd.Series, second: pd.Series) -> pd.Series:
    """NetFlow has one column for IPv4 and one for IPv6, and each row fills only one of them."""
    first, second = first.astype("str").fillna(""), second.astype("str").fillna("")
    return first.mask(first.isin(NO_ADDRESS) & ~second.isin(NO_ADDRESS), second)


def _ends(given: Columns) -> Columns:
    """Return the addresses, the protocol and the ports."""
    found = {name: given[name] for name in ["source", "destination"] if name in given}
    found["protocol"] = _protocols(given["protocol"])
    has_ports = found["protocol"].isin(["tcp", "udp"])  # ICMP's type and code are often put here
    for name in {"source_port", "port"} & set(given):
        ports = given[name].where(has_ports)
        if ports.dtype.kind == "O":  # a port has no decimals, so 8,080 can mean only one thing
            ports = ports.astype("str").str.replace(r"^(\d\d?),(\d{3})$", r"\1\2", regex=True)
        found[name] = _numbers(ports).fillna(0).astype("int64")
    return found


def _times(given: Columns, meter: Meter, day_first: bool | None) -> Columns:
    """Return the start, if there is one, and the duration in seconds."""
    found = {}
    if "time" in given:
        found["time"] = read_times(given["time"], day_first=day_first)
    if "end" in given and "time" in given:
        end = read_times(given["end"], day_first=day_first)
        duration = (end - found["time"]).dt.total_seconds()
    else:
        duration = _seconds(given, meter).fillna(0)
    return found | {"duration": duration.clip(lower=0)}


def _seconds(given: Columns, meter: Meter) -> pd.Series:
    duration = _numbers(given["duration"], meter["per_second"]) / meter["per_second"]
    if "rate" not in meter["columns"]:
        return duration
    # Versions of this meter write seconds or microseconds, which differ a millionfold.
    if "rate" in given:
        packets = _numbers(given["packets_out"]) + _numbers(given["packets_back"])
        return duration.where(duration * _numbers(given["rate"]) < 1000 * packets, duration / 1e6)
    return duration / 1e6 if duration.max() > 1000 else duration  # it ends a flow within minutes


def _amounts(given: Columns, meter: Meter, protocol: pd.Series) -> Columns:
    """Return the packets and the payload each way."""
    names = [name for name in given if name.startswith(("packets", "bytes", "wire"))]
    counts = _each_way({name: _numbers(given[name]) for name in names})
    if (
        meter.get("payload_if_small")
        and (counts["wire_out"] < SMALLEST_FRAME * counts["packets_out"]).any()
    ):
        counts = {name.replace("wire", "bytes"): count for name, count in counts.items()}
    is_tcp, has_payload = protocol == "tcp", protocol.isin(["tcp", "udp"])
    is_ipv6 = given["source"].astype("str").str.contains(":") if "source" in given else False
    headers = meter.get("link", 0) + np.where(is_ipv6, 40, 20) + np.where(is_tcp, 20, 8)
    found = {}
    for way in "out", "back":
        found[f"packets_{way}"] = counts[f"packets_{way}"]
        found[f"bytes_{way}"] = _payload(counts, way, headers, is_tcp).where(has_payload, 0)
    return found


def _sender_first(flows: pd.DataFrame, history: pd.Series | None) -> pd.DataFrame:
    """Turn round each flow whose source sent nothing.

    A meter may guess from the ports which end is the server. In a reflection flood it guesses that
    the victim asked, and thousands of unwanted packets then look like answers.
    """
    is_reversed = (flows["packets_out"] == 0) & (flows["packets_back"] > 0)
    if not is_reversed.any():
        return flows
    if history is not None:  # without Zeek's mark of a guess, this is a late answer
        is_reversed &= history.astype("str").str.contains("^", regex=False)
    turned = {}
    for one, other in OPPOSITES:
        if one in flows and other in flows:
            ours, theirs = flows[one], flows[other]
            if isinstance(ours.dtype, pd.CategoricalDtype):  # each knows only its own values
                ours, theirs = ours.astype("str"), theirs.astype("str")
            turned[one] = ours.mask(is_reversed, theirs)
            turned[other] = theirs.mask(is_reversed, ours)
    return flows.assign(**turned)


def _protocols(column: pd.Series) -> pd.Series:
    spelt = {x: str(x).strip().lower().removesuffix(".0") for x in column.unique()}
    return column.map({x: PROTOCOLS.get(name, "other") for x, name in spelt.items()}).astype("str")


def _numbers(column: pd.Series, per_second: float = 1) -> pd.Series:
    """Read a column as numbers. A timedelta of one second becomes `per_second`."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    values = to_numbers(column.astype("str"), f"Column {column.name!r}", per_second)
    return pd.Series(values, column.index)


def _each_way(counts: Columns) -> Columns:
    """Share out what is given only as a total. If an answer came, half the packets were its."""
    if "wire" in counts:
        counts.setdefault("wire_back", counts["wire"] - counts["wire_out"])
    if "packets" in counts:
        half = (counts["packets"] // 2).where(counts["wire_back"] > 0, 0)
        back = counts["packets"] - counts["packets_out"] if "packets_out" in counts else half
        counts.setdefault("packets_back", back)
        counts.setdefault("packets_out", counts["packets"] - counts["packets_back"])
    return counts


def _payload(counts: Columns, way: str, headers: Any, is_tcp: pd.Series) -> pd.Series:
    """Take the meter's own count of payload, or else take the headers off its bytes."""
    if f"wire_{way}" not in counts:
        return counts[f"bytes_{way}"]
    packets = counts[f"packets_{way}"]
    at_most = counts[f"wire_{way}"] - packets * headers
    # TCP's options aren't counted anywhere. Most packets have 12 bytes of them, and a SYN has 20.
    # So little beyond 20 a packet is no payload at all: a SYN may be sent again and again.
    estimate = (at_most - 12 * packets - 8).mask(at_most <= 20 * packets, 0).where(is_tcp, at_most)
    # Zeek's count comes from sequence numbers, and may be gigabytes more than was sent.
    counted = counts.get(f"bytes_{way}", estimate).clip(upper=at_most)
    return counted.fillna(estimate).clip(lower=0)


def _has_halves(flows: pd.DataFrame) -> bool:
    """Say whether no row has an answer in it, although some row is the answer to another."""
    ends = ["source", "source_port", "destination", "port"]
    if flows["packets_back"].any() or not set(ends) <= set(flows.columns):
        return False
    ported = flows.loc[(flows["port"] > 0) & (flows["source"] != flows["destination"]), ends]
    there, back = (pd.MultiIndex.from_frame(ported[x]) for x in (ends, ends[2:] + ends[:2]))
    return bool(there.isin(back).any())
