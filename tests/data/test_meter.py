"""Packets to flows: where a flow ends, which way it points, and what its columns mean."""

import statistics
from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest

from idslab.data import catalogue, stream
from idslab.data.captures import packets_of
from idslab.data.catalogue import fetch
from idslab.data.meter import ACK, CONTEXT, FIN, FLAGS, RST, SYN, TCP, assign_flows, to_flows
from idslab.data.simulated import traffic
from idslab.data.simulated.traffic import START, UDP, Packet
from idslab.data.stream import Meter
from idslab.errors import IdslabError

CLIENT, SERVER = ("192.0.2.9", 50000), ("192.0.2.1", 80)
OUT, BACK = (*CLIENT, *SERVER), (*SERVER, *CLIENT)
OPEN = [(OUT, SYN), (BACK, SYN | ACK), (OUT, ACK)]
CLOSE = [(OUT, FIN | ACK), (BACK, FIN | ACK), (OUT, ACK)]


def table(packets):
    return pd.DataFrame(packets).astype({"time": "datetime64[us]"})


def talk(steps, protocol=TCP, seconds=None):
    return table(
        Packet(START + round(second * 1e6), *ends, protocol, flags=flags)
        for second, (ends, flags) in zip(seconds or range(len(steps)), steps, strict=True)
    )


def outline(flows):
    return flows[["Dst Port", "Total Fwd Packet", "Total Bwd packets"]].values.tolist()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (OPEN + CLOSE + OPEN, [[80, 4, 2], [80, 2, 1]]),
        (OPEN + CLOSE + [(BACK, RST), (BACK, ACK)], [[80, 4, 4]]),  # stragglers stay
        (OPEN + CLOSE[:2] + OPEN[:1], [[80, 4, 2]]),  # the last FIN is unacknowledged
        (OPEN + [(OUT, FIN), (OUT, FIN), (BACK, ACK), (OUT, SYN)], [[80, 5, 2]]),  # half closed
        ([(OUT, SYN), (BACK, RST | ACK)] * 2, [[80, 1, 1]] * 2),
        ([(OUT, SYN)] * 3, [[80, 3, 0]]),
        (OPEN + [(OUT, RST), (BACK, SYN)], [[80, 3, 1], [50000, 1, 0]]),
        (OPEN + [(OUT, RST), (BACK, SYN | ACK)], [[80, 3, 1], [80, 0, 1]]),
        ([(BACK, ACK), (OUT, ACK)], [[50000, 1, 1]]),
    ],
)
def test_a_closed_connection_ends_at_the_next_syn(steps, expected):
    assert outline(to_flows(talk(steps))) == expected


@pytest.mark.parametrize(("protocol", "port"), [(TCP, 80), (UDP, 50000)])
def test_the_time_out_runs_from_the_first_packet_and_only_tcp_keeps_its_direction(protocol, port):
    steps = [(OUT, 0), (OUT, 0), (OUT, 0), (BACK, 0), (OUT, 0)]
    packets = talk(steps, protocol, seconds=[0, 60, 120, 120.000001, 240])
    assert outline(to_flows(packets)) == [[80, 3, 0], [port, 1, 1]]
    assert outline(to_flows(packets, timeout=float("inf"))) == [[80, 4, 1]]
    assert len(to_flows(packets, timeout=1)) == 4


@pytest.mark.parametrize("timeout", [0, -1, float("nan")])
def test_a_time_out_must_be_positive(timeout):
    with pytest.raises(IdslabError, match="positive number of seconds"):
        to_flows(talk(OPEN), timeout)


def test_protocols_are_apart_and_ports_tell_the_ends_of_a_loopback_apart():
    there, back = ("::1", 50000, "::1", 80), ("::1", 80, "::1", 50000)
    packets = table([Packet(1, *there), Packet(2, *back, UDP), Packet(3, *back)])
    assert outline(to_flows(packets)) == [[80, 1, 1], [50000, 1, 0]]


def test_the_columns_are_the_corrected_datasets():
    flows, release = to_flows(talk(OPEN[:1])), catalogue.get("cicids2017-corrected").releases[0]
    assert set(CONTEXT) <= set(release.context)
    features = flows.drop(columns=CONTEXT)
    assert set(features) <= set(release.features) and features.shape == (1, 31)
    present = {"Dst Port": 80, "Protocol": TCP, "Total Fwd Packet": 1, "SYN Flag Count": 1}
    assert {name: value for name, value in features.iloc[0].items() if value != 0} == present


def summary(prefix, values):
    return {
        f"{prefix} Max": max(values, default=0),
        f"{prefix} Min": min(values, default=0),
        f"{prefix} Mean": statistics.mean(values or [0]),
        f"{prefix} Std": statistics.stdev(values) if len(values) > 1 else 0,
    }


def by_hand(packets):
    out = [p for p in packets if p.forward]
    back = [p for p in packets if not p.forward]
    expected = {
        "Total Fwd Packet": len(out),
        "Total Bwd packets": len(back),
        "Flow Duration": packets[-1].time - packets[0].time,
        "FWD Init Win Bytes": packets[0].window if packets[0].forward else 0,
        "Bwd Init Win Bytes": back[-1].window if back else 0,
        **summary("Flow IAT", [b.time - a.time for a, b in pairwise(packets)]),
        **{
            f"{n} Flag Count": sum(bool(p.flags & bit) for p in packets) for n, bit in FLAGS.items()
        },
    }
    for name, side in ("Fwd", out), ("Bwd", back):
        expected |= summary(f"{name} Packet Length", [p.payload_bytes for p in side])
        expected[f"Total Length of {name} Packet"] = sum(p.payload_bytes for p in side)
        expected[f"{name} IAT Total"] = side[-1].time - side[0].time if side else 0
    return expected


@pytest.mark.parametrize("timeout", [120, 0.05])
def test_every_measure_against_plain_python(timeout):
    rng = Random(0)
    packets = table(
        [*traffic.ordinary(rng, 5, 2), *traffic.scan(rng, 60), *traffic.flood(rng, 5, flags=255)]
    )
    flows = to_flows(packets, timeout)
    assert flows["Timestamp"].is_monotonic_increasing
    groups = assign_flows(packets, timeout).astype({"time": "int64"}).groupby("flow")
    assert len(groups) == len(flows)
    for number, group in groups:
        expected = by_hand(list(group.itertuples()))
        assert len(expected) == 29
        assert flows.loc[number, list(expected)].to_dict() == pytest.approx(expected, rel=1e-6)


def jumble(rng, count, ends=3, step=8.0):
    """Packets with any flags among a few ends, often at one instant or exactly a time-out apart."""
    known = [(f"192.0.2.{n % 2}", n // 2) for n in range(ends)]
    flags = [SYN, SYN | ACK, ACK, ACK, ACK, FIN | ACK, FIN | ACK, FIN, RST, FIN | RST, 255, 0]
    time = START
    for _ in range(count):
        time += round(rng.choice([0, 0, 0.5, 1, 1, 2]) * step * 1e6)
        fields = rng.choice([TCP, TCP, TCP, UDP]), rng.randrange(1500), rng.choice(flags)
        yield Packet(time, *rng.choice(known), *rng.choice(known), *fields, rng.randrange(9999))


def one_by_one(packets):
    """The manual's rules, a packet at a time. Yield each one's flow and whether it went forward."""
    latest, count = {}, 0
    for p in packets:
        sender = p.src_ip, p.src_port
        talk = p.protocol, frozenset([sender, (p.dst_ip, p.dst_port)])
        flow = latest.get(talk)
        if not flow or p.time - flow["start"] > 120e6 or (flow["closed"] and p.flags & SYN):
            goes_on = flow and p.protocol == TCP
            goes_on = goes_on and not (flow["closed"] and p.flags & (SYN | ACK) == SYN)
            client = flow["client"] if goes_on else sender
            flow = {"number": count, "start": p.time, "client": client, "closed": False}
            latest[talk], flow["finished"], count = flow, set(), count + 1
        elif p.flags & FIN:
            flow["finished"].add(sender)
        elif p.flags & RST or (p.flags & ACK and len(flow["finished"]) == 2):
            flow["closed"] = True
        yield [flow["number"], sender == flow["client"]]


@pytest.mark.parametrize("step", [0.1, 1, 8, 60])
def test_flows_and_directions_against_the_rules_followed_one_packet_at_a_time(step):
    packets = list(jumble(Random(step), 3000, step=step))
    found = assign_flows(table(packets))[["flow", "forward"]].values.tolist()
    assert found == list(one_by_one(packets))


def test_a_small_spread_among_long_gaps_is_not_lost():
    seconds = [0, 39, 78.000001, 117.000001]
    found = to_flows(talk([(OUT, ACK)] * 4, seconds=seconds))["Flow IAT Std"]
    assert list(found) == pytest.approx([statistics.stdev([0, 1, 0])], rel=1e-6)


def test_packets_can_be_padded_delayed_shuffled_and_measured_again():
    packets = assign_flows(table(traffic.one_page(Random(0))))
    before, untouched = to_flows(packets).iloc[0], packets.copy()
    pd.testing.assert_frame_equal(packets, untouched)
    packets.loc[packets["forward"], "payload_bytes"] += 100
    packets["time"] += pd.to_timedelta([n * 10**9 + 1 for n in range(len(packets))], "ns")
    after = to_flows(packets.sample(frac=1, random_state=0).set_axis([0] * len(packets))).iloc[0]
    assert after["Fwd Packet Length Min"] == 100
    assert after["Flow Duration"] == before["Flow Duration"] + (len(packets) - 1) * 10**6
    assert after["Total Length of Bwd Packet"] == before["Total Length of Bwd Packet"]


def packets_behind(row):
    """Rebuild the packets of a dataset's row that has two of them, one each way."""
    out = row["Src IP"], row["Src Port"], row["Dst IP"], row["Dst Port"]
    time = pd.Timestamp(row["Timestamp"]).as_unit("us").asm8.astype("int64")
    flags = (SYN, RST | ACK) if row["Protocol"] == TCP else (0, 0)
    sent = row["Total Length of Fwd Packet"], flags[0], row["FWD Init Win Bytes"]
    returned = row["Total Length of Bwd Packet"], flags[1], row["Bwd Init Win Bytes"]
    yield Packet(time, *out, row["Protocol"], *sent)
    yield Packet(time + row["Flow Duration"], *out[2:], *out[:2], row["Protocol"], *returned)


@pytest.mark.slow
def test_the_datasets_own_rows_have_the_same_meanings(real_data):
    paths = sorted((real_data / "cicids2017-corrected").glob("*.csv"))
    rows = pd.concat([pd.read_csv(path, parse_dates=["Timestamp"]) for path in paths])
    assert 119e6 < rows["Flow Duration"].max() <= 120e6
    # With two values, a sample's deviation is their distance over the root of two.
    pairs = rows[rows["Total Fwd Packet"] == 2]
    distance = pairs["Fwd Packet Length Max"] - pairs["Fwd Packet Length Min"]
    assert distance.any()
    assert list(pairs["Fwd Packet Length Std"]) == pytest.approx(list(distance / 2**0.5))
    # One server opens with a window of 29,200 in a handshake alone, and shows 229 after an answer.
    assert set(rows.loc[rows["Label"] == "DDoS", "Bwd Init Win Bytes"]) == {229}

    short = rows[(rows["Total Fwd Packet"] == 1) & (rows["Total Bwd packets"] == 1)]
    short = short[(short["Protocol"] == UDP) | (short["Label"] == "Portscan")]
    short = short.sort_values("Timestamp").drop_duplicates("Timestamp").drop_duplicates("Flow ID")
    flows = to_flows(table(p for row in short.to_dict("records") for p in packets_behind(row)))
    assert len(flows) > 5000
    expected = short[flows.columns].astype(flows.dtypes).reset_index(drop=True)
    pd.testing.assert_frame_equal(flows, expected)


IAT = ["Flow IAT Mean", "Flow IAT Std", "Flow IAT Max", "Flow IAT Min"]


def comparable(flows):
    """Keep what both meters call a flow: the tool drops IPv6, and calls ARP and IGMP protocol 0."""
    kept = flows[flows["Protocol"].isin([1, TCP, UDP]) & ~flows["Src IP"].str.contains(":")]
    return kept.sort_values(["Timestamp", *CONTEXT[:3], "Dst Port"], ignore_index=True)


def assert_same_as_the_tools(ours, theirs):
    is_single = theirs["Total Fwd Packet"] + theirs["Total Bwd packets"] == 1
    assert theirs[IAT].isna().eq(is_single, axis=0).all(axis=None)
    theirs = theirs[ours.columns].fillna(dict.fromkeys(IAT, 0))
    theirs = comparable(theirs).astype(ours.dtypes)
    pd.testing.assert_frame_equal(comparable(ours), theirs, rtol=1e-6, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["one-page", "news-site", "syn-scan", "voice-assistant", "video-meeting", "internet-call"],
)
def test_cicflowmeters_own_output_for_the_same_capture(name, real_data):
    if not (path := fetch.data_folder() / "cicflowmeter" / f"{name}.csv").exists():
        pytest.skip("needs CICFlowMeter's output, which `idslab fetch` doesn't provide")
    (capture,) = (real_data / "captures").glob(f"{name}.pcap*")
    ours = to_flows(packets_of(capture))
    assert len(comparable(ours)) > 0.95 * len(ours)
    assert_same_as_the_tools(ours, pd.read_csv(path, parse_dates=["Timestamp"]))


def test_made_up_packets_against_rows_worked_out_by_cicflowmeters_conventions():
    packets = [
        Packet(START, *OUT, flags=SYN, window=1000),
        Packet(START + 10, *BACK, flags=SYN | ACK, window=2000),
        Packet(START + 30, *OUT, payload_bytes=6, flags=ACK | FLAGS["PSH"], window=10),
        Packet(START + 60, *BACK, payload_bytes=8, flags=ACK, window=20),
        Packet(START + 70, "192.0.2.7", 1, *SERVER, flags=SYN, window=512),
    ]
    ours = to_flows(table(packets))
    written = {
        "Src IP": [CLIENT[0], "192.0.2.7"],
        "Src Port": [50000, 1],
        "Dst IP": SERVER[0],
        "Dst Port": 80,
        "Protocol": TCP,
        "Timestamp": pd.to_datetime([START, START + 70], unit="us"),
        "Flow Duration": [60, 0],
        **{name: [value, np.nan] for name, value in zip(IAT, [20, 10, 30, 10], strict=True)},
        "Fwd IAT Total": [30, 0],
        "Bwd IAT Total": [50, 0],
        "Total Fwd Packet": [2, 1],
        "Total Bwd packets": [2, 0],
        "FWD Init Win Bytes": [1000, 512],
        "Bwd Init Win Bytes": [20, 0],
        "SYN Flag Count": [2, 1],
        "ACK Flag Count": [3, 0],
        "PSH Flag Count": [1, 0],
    }
    for side, size in ("Fwd", 6), ("Bwd", 8):
        written[f"Total Length of {side} Packet"] = [size, 0]
        for name, value in ("Max", size), ("Mean", size / 2), ("Std", size / 2**0.5):
            written[f"{side} Packet Length {name}"] = [value, 0]
    theirs = pd.DataFrame(written).reindex(columns=ours.columns, fill_value=0)
    assert_same_as_the_tools(ours, theirs)


def in_blocks(packets, rng, cuts, ticks=False):
    meter, flows = Meter(), []
    for start, end in pairwise([0, *sorted(rng.choices(range(len(packets)), k=cuts)), None]):
        if ticks:  # the pipe was quiet until just now
            flows.append(meter.tick(packets["time"].iloc[start]))
        flows.append(meter.feed(packets.iloc[start:end]))
    return pd.concat([*flows, meter.close()], ignore_index=True), meter.notes


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_exact=True)


def typed(packets):
    return table(packets).astype(stream.TYPES)


@pytest.mark.parametrize("step", [0.1, 1, 8])
@pytest.mark.parametrize("ticks", [False, True])
def test_blocks_cut_anywhere_give_the_whole_tables_flows(step, ticks, monkeypatch):
    monkeypatch.setattr(stream, "STEP", 250)
    rng = Random(step + ticks)
    packets = typed(jumble(rng, 600, ends=4, step=step))
    recorded = packets["time"] + pd.to_timedelta(rng.choices([0, 0, 0, 3, 10], k=600), "s")
    packets = packets.iloc[recorded.argsort(kind="stable")]
    flows, notes = in_blocks(packets, rng, 7, ticks)
    assert_same(flows, to_flows(packets))
    assert not notes


def test_past_the_limits_blocks_still_change_nothing_and_no_packet_is_lost(monkeypatch):
    for name, value in {"STEP": 100, "MOST_OPEN": 20, "REMEMBERED": 10}.items():
        monkeypatch.setattr(stream, name, value)
    packets = typed(jumble(Random(0), 500, ends=9, step=0.7))
    whole, notes = in_blocks(packets, Random(0), 0)
    cut, same_notes = in_blocks(packets, Random(1), 8, ticks=True)
    assert_same(cut, whole)
    assert notes == same_notes and "more than 20 flows were open at once" in notes[0]
    assert whole[["Total Fwd Packet", "Total Bwd packets"]].values.sum() == len(packets)
    assert whole["Timestamp"].is_monotonic_increasing and len(whole) > len(to_flows(packets))


def test_a_quiet_pipe_reports_a_flow_when_it_is_due_and_only_once():
    meter, began = Meter(), pd.Timestamp(START, unit="us")
    assert meter.feed(talk(OPEN)).empty
    assert meter.tick(began + pd.Timedelta("130s")).empty
    assert outline(meter.tick(began + pd.Timedelta("130.001s"))) == [[80, 2, 1]]
    meter.feed(talk([(BACK, ACK)], seconds=[1]))  # too late for its flow, and yet it is counted
    assert outline(meter.close()) == [[80, 0, 1]]
    assert meter.close().empty


def test_a_clock_set_back_ends_what_is_open():
    meter = Meter()
    assert outline(meter.feed(talk(OPEN + OPEN, seconds=[90, 91, 92, 0, 1, 2]))) == [[80, 2, 1]]
    assert outline(meter.close()) == [[80, 2, 1]]
    assert "clock stepped back" in meter.notes[0]


@pytest.mark.parametrize("kind", ["one flow", "a still clock", "a flood", "short flows"])
def test_what_is_held_does_not_grow_with_the_input(kind, monkeypatch):
    for name in "STEP", "MOST_OPEN", "REMEMBERED", "MOST_HELD":
        monkeypatch.setattr(stream, name, 500)
    step = {"a still clock": 0, "short flows": 10**6}.get(kind, 1000)
    ports = 1 if kind == "one flow" else 65536
    packets = typed(Packet(START + n * step, "a", n % ports, *SERVER) for n in range(6000))
    meter, sizes = Meter(), []
    for start in range(0, 6000, 500):
        meter.feed(packets.iloc[start : start + 500].copy())
        sizes.append(len(meter._open.flows) + sum(map(len, meter._held)))
    assert max(sizes[6:]) <= max(sizes[:6]) <= 2000
