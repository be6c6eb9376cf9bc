"""The common columns, the recent past, and `networks`."""

import json
import os
import shutil
import subprocess
import sys
from itertools import pairwise
from random import Random

import numpy as np
import pandas as pd
import pytest
from helpers import invoke
from hypothesis import given, settings
from hypothesis import strategies as st

import idslab
from idslab import portable
from idslab.data import attempts, catalogue, common, known_columns, recent
from idslab.data.simulated import traffic
from idslab.data.splits import TEST
from idslab.errors import IdslabError
from idslab.portable import augment

# One look-up and one web request, as each meter writes them. The request has 4 packets out with
# 379 bytes, and 2 back with 430. TCP's options are 20 bytes on a SYN, and 12 on the others.
WRITTEN = {
    "zeek": """ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,orig_bytes,resp_bytes,\
orig_pkts,orig_ip_bytes,resp_pkts,resp_ip_bytes
1893553200.25,192.0.2.1,50000,192.0.2.9,53,udp,0.5,30,46,1,58,1,74
1893553201.25,192.0.2.1,50001,192.0.2.8,80,tcp,2.0,379,430,4,595,2,542""",
    "argus": """StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,SrcPkts,DstPkts,SrcBytes,DstBytes
2030/01/02 03:00:00.250000,0.5,udp,192.0.2.1,50000,192.0.2.9,53,1,1,72,88
2030/01/02 03:00:01.250000,2.0,tcp,192.0.2.1,50001,192.0.2.8,80,4,2,651,570""",
    "argus-totals": """stime,dur,proto,saddr,sport,daddr,dport,pkts,spkts,bytes,sbytes
1893553200.25,0.5,udp,192.0.2.1,50000,192.0.2.9,53,2,1,160,72
1893553201.25,2.0,tcp,192.0.2.1,50001,192.0.2.8,80,6,4,1221,651""",
    "nfstream": """src_ip,src_port,dst_ip,dst_port,protocol,bidirectional_first_seen_ms,\
bidirectional_duration_ms,bidirectional_packets,src2dst_packets,src2dst_bytes,dst2src_packets,\
dst2src_bytes
192.0.2.1,50000,192.0.2.9,53,17,1893553200250,500,2,1,72,1,88
192.0.2.1,50001,192.0.2.8,80,6,1893553201250,2000,6,4,651,2,570""",
    "nfdump": """ts,td,sa,da,sp,dp,pr,ipkt,ibyt,opkt,obyt
2030-01-02 03:00:00.250,0.500,192.0.2.1,192.0.2.9,50000,53,UDP,1,58,1,74
2030-01-02 03:00:01.250,2.000,192.0.2.1,192.0.2.8,50001,80,TCP,4,595,2,542""",
    "suricata": "\n".join(
        json.dumps(
            {"timestamp": "2030-01-02T09:00:00.0+0100", "flow_id": 1, "event_type": "flow"}
            | {"src_ip": "192.0.2.1", "src_port": ours, "dest_ip": to, "dest_port": port}
            | {"proto": protocol, "flow": flow | {"start": day + start, "end": day + end}}
        )
        for day in ["2030-01-02T04:00:"]
        for ours, to, port, protocol, start, end, counts in [
            (50000, "192.0.2.9", 53, "UDP", "00.250000+0100", "00.750000+0100", (1, 1, 72, 88)),
            (50001, "192.0.2.8", 80, "TCP", "01.250000+0100", "03.250000+0100", (4, 2, 651, 570)),
        ]
        for names in [["pkts_toserver", "pkts_toclient", "bytes_toserver", "bytes_toclient"]]
        for flow in [dict(zip(names, counts, strict=True))]
    ),
}
CIC_ROWS = """
192.0.2.1,50000,192.0.2.9,53,17,02/01/2030 03:00:00 AM,500000,1,1,30,46
192.0.2.1,50001,192.0.2.8,80,6,02/01/2030 03:00:01 AM,2000000,4,2,379,430"""
CIC_HEADERS = {
    "corrected": "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,"
    "Total Fwd Packet,Total Bwd packets,Total Length of Fwd Packet,Total Length of Bwd Packet",
    "2017": "Source IP, Source Port, Destination IP, Destination Port, Protocol, Timestamp, Flow "
    "Duration, Total Fwd Packets, Total Backward Packets,Total Length of Fwd Packets, Total Length "
    "of Bwd Packets",
    "2018": "Src IP,Src Port,Dst IP,Dst Port,Protocol,Timestamp,Flow Duration,Tot Fwd Pkts,"
    "Tot Bwd Pkts,TotLen Fwd Pkts,TotLen Bwd Pkts",
    "snake": "src_ip,src_port,dst_ip,dst_port,protocol,timestamp,flow_duration,tot_fwd_pkts,"
    "tot_bwd_pkts,totlen_fwd_pkts,totlen_bwd_pkts",
}
WRITTEN |= {f"cic-{name}": header + CIC_ROWS for name, header in CIC_HEADERS.items()}


def read(tmp_path, text):
    (path := tmp_path / "flows.log").write_text(text + "\n")
    return idslab.read(path)


@pytest.mark.parametrize("meter", WRITTEN)
def test_every_meter_gives_the_same_flows(meter, tmp_path):
    flows = idslab.common(read(tmp_path, WRITTEN[meter]))
    assert list(flows) == common.CONTEXT + common.FEATURES
    assert flows.drop(columns="time").to_numpy().tolist() == [
        ["192.0.2.1", 50000, "192.0.2.9", "udp", 53, 0.5, 1, 1, 30, 46],
        ["192.0.2.1", 50001, "192.0.2.8", "tcp", 80, 2.0, 4, 2, 379, 430],
    ]
    fraction = "" if meter.startswith("cic") else ".25"
    assert list(flows["time"]) == [pd.Timestamp(f"2030-01-02 03:00:0{s}{fraction}") for s in "01"]
    assert idslab.common(flows).equals(flows)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("192.0.2.1,161,192.0.2.9,4000,udp,-,-,-,1,1028,0,0", ["udp", 4000, 0, 1, 0, 1000, 0]),
        ("2001:db8::1,161,2001:db8::9,40,udp,-,-,-,1,1048,0,0", ["udp", 40, 0, 1, 0, 1000, 0]),
        ("192.0.2.1,9,192.0.2.9,23,tcp,-,-,-,3,180,0,0", ["tcp", 23, 0, 3, 0, 0, 0]),
        ("192.0.2.1,9,192.0.2.9,23,tcp,1,1700000000,0,2,80,0,0", ["tcp", 23, 1, 2, 0, 0, 0]),
        ("192.0.2.1,3,192.0.2.9,13,icmp,1,56,56,1,84,1,84", ["icmp", 0, 1, 1, 1, 0, 0]),
    ],
    ids=["one packet", "IPv6", "SYN again", "wild sequence number", "ICMP"],
)
def test_what_zeek_leaves_unset_or_gets_wrong(row, expected, tmp_path):
    flows = idslab.common(read(tmp_path, f"{WRITTEN['zeek']}\n1893553202,{row}"))
    assert flows[common.FEATURES].iloc[-1].tolist() == expected


def test_argus_gives_icmp_ports_in_hexadecimal_and_times_without_a_date(tmp_path):
    text = """StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,TotPkts,TotBytes,SrcBytes,Label
10:00:00.5,1,icmp,192.0.2.1,0x0008,192.0.2.9,0x0005,2,148,74,a
10:00:02.0,1,udp,192.0.2.1,9,192.0.2.9,53,3,300,300,b"""
    flows = idslab.common(read(tmp_path, text))
    assert flows[["port", "packets_out", "packets_back", "Label"]].to_numpy().tolist() == [
        [0, 1, 1, "a"],
        [53, 3, 0, "b"],
    ]
    assert flows["time"].diff().iloc[1] == pd.Timedelta(seconds=1.5)


HALVES = """ts,td,sa,da,sp,dp,pr,ipkt,ibyt,opkt,obyt
2030-01-02 03:00:00,0,192.0.2.1,192.0.2.9,50000,53,UDP,1,58,0,0
2030-01-02 03:00:00,0,192.0.2.9,192.0.2.1,53,50000,UDP,1,74,0,0"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HALVES, "each one direction.*nfdump -"),
        ("firstSeen,proto,srcAddr,dstPort,packets,bytes\n1,6,192.0.2.1,80,1,40", "nfdump -"),
        ("StartTime,Proto,SrcAddr,Dport,TotPkts,TotBytes\n1,tcp,192.0.2.1,80,1,60", "Dur.*`ra "),
        ("a,b\n1,2", "Zeek.*none of those"),
        (WRITTEN["nfdump"].replace("2030-01-02 03:00:01.250", "soon"), "'soon'.*not a time"),
    ],
)
def test_what_cannot_be_converted_is_refused(text, message, tmp_path):
    with pytest.raises(IdslabError, match=message):
        idslab.common(read(tmp_path, text))


def test_a_flood_of_one_direction_is_not_taken_for_halves(tmp_path):
    assert len(idslab.common(read(tmp_path, HALVES.replace("53,50000", "53,50001")))) == 2


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("argus") and shutil.which("ra")), reason="needs Argus")
def test_argus_run_as_we_advise_agrees_with_our_meter(tmp_path):
    capture = traffic.stand_in("news-site", "ordinary")
    subprocess.run(["argus", "-X", "-S", "120", "-r", capture, "-w", tmp_path / "a"], check=True)
    advice = common.METERS["Argus"]["advice"].split("`")[1].split()
    command = [tmp_path / "a" if word == "FILE" else word for word in advice]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    ours, theirs = (
        idslab.common(table).sort_values(["source_port", "protocol"], ignore_index=True)
        for table in (idslab.read(capture), read(tmp_path, text))
    )
    exact = [*common.CONTEXT, "protocol", "port", "packets_out", "packets_back"]
    assert ours[exact].to_numpy().tolist() == theirs[exact].to_numpy().tolist()
    assert (ours["bytes_out"] >= theirs["bytes_out"]).all()
    assert (ours["bytes_out"] - theirs["bytes_out"] <= 20 * ours["packets_out"]).all()


def made_up(seed, rows):
    """Few machines and ports, so that there are retries, at times that are all different."""
    rng = np.random.default_rng(seed)
    seconds = rng.permutation(rows) * 0.6
    flows = pd.DataFrame({"time": pd.to_datetime(seconds + 10**9, unit="s").round("ms")})
    flows["source"], flows["destination"] = rng.choice(list("ab"), (2, rows))
    flows["source_port"], flows["port"] = rng.integers(1, 3, rows), rng.integers(21, 25, rows)
    flows["packets_back"] = rng.choice([0, 0, 1], rows)
    return flows.assign(protocol="tcp", duration=0, packets_out=1, bytes_out=0, bytes_back=0)


def by_a_plain_loop(flows):
    rows = flows.assign(time=(flows["time"] - flows["time"].min()).dt.total_seconds())
    rows = sorted(rows.assign(at=range(len(rows))).to_dict("records"), key=lambda x: x["time"])
    found, last_try = {}, {}
    for place, row in enumerate(rows):
        row["place"], row["is_retry"] = place, False
        if not row["packets_back"]:
            ends = tuple(row[x] for x in ["source", "source_port", "destination", "port"])
            before, last_try[ends], row["first"] = last_try.get(ends), row, row
            if before and attempts.SOONEST <= row["time"] - before["time"] <= attempts.LATEST:
                row["first"] = before["first"]
                row["is_retry"] = row["time"] - row["first"]["time"] <= attempts.LATEST
        if row["is_retry"]:
            found[row["at"]] = found[row["first"]["at"]]
            continue
        found[row["at"]] = {}
        for view, (whose, counted) in recent.VIEWS.items():
            above = [x for x in rows[max(0, place - recent.ROWS) : place + 1] if not x["is_retry"]]
            last = [x for x in above if all(x[k] == row[k] for k in whose)][-recent.FLOWS :]
            past = [x for x in last if row["time"] - x["time"] <= recent.SECONDS]
            gaps = np.diff([x["time"] for x in past])
            measures = {"flows": len(past)} | {f"{k}s": len({x[k] for x in past}) for k in counted}
            measures["unanswered"] = np.mean([x["packets_back"] == 0 for x in past])
            measures["logins"] = sum(x["port"] < 24 and x["packets_back"] > 0 for x in past)
            measures["gap"] = gaps.mean() if len(gaps) else recent.SECONDS
            measures["irregularity"] = gaps.std() / gaps.mean() if len(gaps) > 1 else 1
            found[row["at"]] |= {f"{view}_{name}": value for name, value in measures.items()}
    return pd.DataFrame([found[at] for at in range(len(rows))], columns=recent.COLUMNS, dtype=float)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(0, 70), st.lists(st.integers(0, 70), max_size=4))
def test_the_recent_past_is_a_plain_loop_s_whole_or_in_blocks(seed, rows, cuts):
    with pytest.MonkeyPatch.context() as patch:  # so that a few rows meet every limit
        for name, value in {"FLOWS": 4, "SECONDS": 8, "ROWS": 12}.items():
            patch.setattr(recent, name, value)
        patch.setattr(attempts, "LATEST", 2.5)
        flows = made_up(seed, rows).set_axis(np.arange(rows)[::-1] // 2)
        whole, stream = idslab.recent(flows), recent.Recent()
        assert whole[flows.columns].equals(flows.astype({"time": "datetime64[us]"}))
        np.testing.assert_allclose(whole[recent.COLUMNS], by_a_plain_loop(flows), 1e-5, 1e-5)
        edges, flows = [0, *sorted(cuts), 99], flows.sort_values("time")
        blocks = [stream.add(flows.iloc[a:b][::-1]) for a, b in pairwise(edges)]
        assert pd.concat(blocks).sort_values("time").equals(whole.sort_values("time"))


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.lists(st.integers(0, 89), max_size=9))
def test_the_past_of_a_few_rows_is_each_one_s_in_its_own_recording(seed, wanted):
    logs = [made_up(seed + number // 2, 30).assign(recording=number) for number in range(3)]
    expected = np.concatenate([by_a_plain_loop(log) for log in logs])
    order = np.random.default_rng(seed).permutation(90)
    found = recent.past_of(pd.concat(logs).iloc[order], np.array(wanted, int))
    np.testing.assert_allclose(found, expected[order][wanted], 1e-5, 1e-5)


def test_the_recent_past_knows_no_address_no_later_flow_and_no_other_recording():
    flows = made_up(0, 300)
    whole = idslab.recent(flows)[recent.COLUMNS]
    np.testing.assert_allclose(whole, by_a_plain_loop(flows), 1e-5, 1e-5)
    renamed = flows.replace({"a": "z", "b": "a"})
    assert idslab.recent(renamed)[recent.COLUMNS].equals(whole)
    is_early = flows["time"] <= flows["time"].median()
    changed = flows.assign(port=flows["port"].where(is_early, 99))
    assert idslab.recent(changed)[recent.COLUMNS][is_early].equals(whole[is_early])
    two = pd.concat([flows.assign(recording=name) for name in "xy"]).sort_index(kind="stable")
    assert idslab.recent(two).query("recording == 'y'")[recent.COLUMNS].equals(whole)
    with pytest.raises(IdslabError, match="no time"):
        idslab.recent(flows.drop(columns="time"))


def test_the_reader_is_told_of_every_common_column():
    assert set(known_columns.layouts()["common"].features) == {*common.FEATURES, *recent.COLUMNS}
    assert {x for meter in common.METERS.values() for x in meter["layouts"]} <= set(
        known_columns.layouts()
    )


@pytest.fixture
def few_recordings(monkeypatch):
    names = ["computer-008", "iot-8-1", "snmp-reflection", "one-page"]
    some = {name: catalogue.recordings()[name] for name in names}
    monkeypatch.setattr(catalogue, "recordings", lambda: some)
    return names


def test_networks_is_left_out_a_recording_at_a_time(few_recordings):
    flows = idslab.load("networks", source="practice")
    assert flows.report.source == "practice" and flows.report.benign == ["Benign"]
    assert set(flows.labels) == {"Benign", "Probe", "Command and control", "Flood"}
    assert set(flows.features) == {*common.FEATURES, *recent.COLUMNS}
    sides = idslab.split_by_recording(flows)
    assert list(sides) == few_recordings
    for name, side in sides.items():
        assert ((side == TEST) == (flows.context["recording"] == name)).all()
    assert list(idslab.split_by_recording(flows, 2))[0] == "computer-008, snmp-reflection"
    sample = idslab.load("networks", source="practice", max_rows=100)
    assert len(sample.features.merge(flows.features.drop_duplicates())) == 100  # the same past
    flows.context = flows.context.drop(columns="recording")
    with pytest.raises(IdslabError, match="two or more recordings"):
        idslab.split_by_recording(flows)


@pytest.mark.slow
def test_the_real_recordings_load_with_their_publishers_labels(real_data):
    flows = idslab.load("networks", keep_repeats=True)
    counts = pd.crosstab(flows.context["recording"], flows.labels)
    assert set(counts.index) == set(catalogue.recordings()) and flows.report.source == "real"
    # Counted in the files with grep.
    assert counts.loc["iot-34-1", ["Benign", "Flood", "Scan"]].tolist() == [1923, 14394, 122]
    assert counts.loc["iot-8-1", "Command and control"] == 8222
    assert counts.loc["quiet-day"].sum() == 7124 - 328


@pytest.fixture
def small_recipe(monkeypatch):
    for name, value in {"VARIANTS": 3, "QUESTIONS": 3000}.items():
        monkeypatch.setattr(portable, name, value)


@pytest.mark.parametrize(
    "label", ["Benign", "Flood", "Scan", "Command and control", "Guessing", "Other"]
)
def test_a_variant_is_possible_traffic_with_the_same_label(label):
    flows = idslab.common(idslab.read(traffic.stand_in("beacon", "beacon"))).assign(label=label)
    flows["duration"] *= 100
    before, rng = flows.copy(), np.random.default_rng(0)
    for _ in range(30):
        told = augment.variant(flows, ["Benign"], rng)
        assert set(told["label"]) == {label} and not told.isna().any(axis=None)
        assert (told[["duration", *common.COUNTS]] >= 0).all(axis=None)
        assert not told["bytes_back"][told["packets_back"] == 0].any()
        assert not told[common.FEATURES + ["time"]].equals(flows[common.FEATURES + ["time"]])
    assert flows.equals(before)


def test_the_teacher_is_the_same_on_any_number_of_cpus(monkeypatch):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((300, 3)), columns=["duration", "bytes_out", "bytes_back"])
    labelled = rows.assign(recording="one", label=rng.choice(["Benign", "Scan"], 300))

    def votes(cpus):
        monkeypatch.setattr(portable, "usable_cpus", lambda: cpus)
        return portable.forest(labelled, ["Benign"]).predict_proba(rows)

    assert np.array_equal(votes(1), votes(4))


def test_a_large_recording_does_not_drown_a_small_one_in_the_threshold():
    scores = pd.Series([0.1] * 10_000 + [0.9, 0.8, 0.7, 0.6] + [0.1] * 196)
    recording = pd.Series(["large"] * 10_000 + ["small"] * 200)
    assert portable.threshold(scores, recording) == 0.8  # 0.3% of 400 flows is one
    assert portable.threshold(scores[:10_000], recording) == 0.5


def test_no_flow_is_scored_by_a_detector_that_met_its_recording(few_recordings, small_recipe):
    flows = idslab.load("networks", source="practice", keep_repeats=True)
    rows, met = portable.training_rows(flows, ["Benign"]), []

    class Spy:
        def __init__(self, rows):
            self.met = set(rows["recording"])
            met.append(self.met)

        def alarm_scores(self, X):
            return float(not self.met & set(flows.context["recording"][X.index]))

    last, scores = portable.fit_and_score(flows, rows, ["Benign"], Spy)
    assert (scores == 1).all()
    assert sorted(map(len, met)) == [3, 3, 3, 3, 4]
    assert last.met == set(rows["recording"])


@pytest.mark.slow
def test_a_portable_detector_is_the_same_on_any_number_of_cpus(real_data, tmp_path):
    small = "from idslab import portable; portable.VARIANTS, portable.QUESTIONS = 3, 20_000"
    code = f"{small}; from idslab_tools.cli import main; main()"
    losses = []
    for cpus in "12":
        words = ["train", "networks", "--out", tmp_path / cpus]
        settings = os.environ | {"IDSLAB_THREADS": cpus, "OMP_NUM_THREADS": cpus}
        subprocess.run([sys.executable, "-c", code, *words], env=settings, check=True)
        losses.append(idslab.Detector.load(tmp_path / cpus).model_.history_["loss"])
    assert losses[0] == losses[1]


@pytest.mark.slow
def test_a_portable_detector_of_one_s_own_reads_another_meter(tmp_path, small_recipe):
    logs = [traffic.stand_in(name, "computer") for name in ("computer-008", "computer-010")]
    out = tmp_path / "d"
    options = ["--portable", "--label", "label", "--drop", "duration", "--epochs", 20]
    done = invoke("train", *logs, *options, "--out", out)
    assert done.exit_code == 0 and "part 4" in done.output and "simulated" in done.output
    detector = idslab.Detector.load(out)
    assert "duration" not in detector.columns_ and detector.threshold_ >= 0.5
    packets = [*traffic.probes(Random(1), 100), *traffic.ordinary(Random(2), seconds=3600)]
    table = idslab.read(capture := traffic.write(packets, tmp_path / "new.pcap"))
    predicted = detector.predict(table)
    assert ((predicted == "Benign") == (table["Src IP"] == traffic.HOME)).mean() > 0.9
    assert invoke("detect", out, capture, "--out", tmp_path / "a.csv").exit_code == 0
    assert list(pd.read_csv(tmp_path / "a.csv")["predicted"]) == list(predicted)
    assert detector.explain(table).shape == (len(table), len(detector.columns_))
    with pytest.raises(IdslabError, match="no time"):
        detector.predict(table.drop(columns="Timestamp"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["networks", "--model", "lm"], "recipe of its own"),
        (["nsl-kdd", "--portable"], "Give it your files"),
        (["LOG", "--portable", "--label", "label"], "aren't both"),
    ],
)
def test_what_a_portable_detector_cannot_learn_from(words, message, tmp_path):
    words = [traffic.stand_in("quiet-day", "quiet") if x == "LOG" else x for x in words]
    done = invoke("train", *words, "--out", tmp_path / "d")
    assert done.exit_code == 1 and message in done.output and not (tmp_path / "d").exists()


@pytest.mark.slow
def test_the_readme_s_detector_on_the_captures_that_it_never_met(real_data, tmp_path):
    done = invoke("train", "networks", "--out", tmp_path / "d", "--json")
    assert {x["recording"] for x in json.loads(done.stdout)["left_out"]} == set(
        catalogue.recordings()
    )
    detector = idslab.Detector.load(tmp_path / "d")
    scan, app = (
        (
            detector.predict(idslab.read(real_data / "captures" / f"{name}.pcapng")) != "Benign"
        ).mean()
        for name in catalogue.declared_recordings()["shown"]
    )
    assert scan > 0.9 and app < 0.03
    browsing = idslab.common(idslab.read(real_data / "captures" / "voice-assistant.pcapng"))
    made = {
        "sweep": planted(browsing, 0.4, destination=[f"10.9.0.{n}" for n in range(200)], port=22),
        "housekeeping": planted(browsing, 4, destination="ff02::1", protocol="icmp", port=0),
    }
    flagged = {x: (detector.predict(rows)[-200:] != "Benign").mean() for x, rows in made.items()}
    assert flagged["sweep"] > 0.95 and flagged["housekeeping"] == 0


def planted(flows, gap, **columns):
    """Add 200 simulated flows of one unanswered packet, from the busiest machine."""
    times = flows["time"].min() + pd.to_timedelta(np.arange(200) * gap, unit="s")
    sent = {"time": times, "source": flows["source"].mode()[0], "source_port": 40_000}
    sent |= dict.fromkeys(["duration", *common.COUNTS], 0) | {"packets_out": 1, "protocol": "tcp"}
    return pd.concat([flows, pd.DataFrame(sent | columns)], ignore_index=True)


def test_a_suricata_log_that_was_cut_down_to_the_flows_ages(save):
    counts = dict.fromkeys(
        ["pkts_toserver", "pkts_toclient", "bytes_toserver", "bytes_toclient"], 90
    )
    line = {"timestamp": "2030-01-02T09:00:00.0+0100", "flow_id": 1, "event_type": "flow"}
    line |= {"dest_port": 53, "proto": "UDP", "flow": counts | {"age": 6}}
    (flow,) = idslab.common(idslab.read(save(json.dumps(line), "eve.json"))).itertuples()
    assert (str(flow.time), flow.duration) == ("2030-01-02 08:00:00", 6)
