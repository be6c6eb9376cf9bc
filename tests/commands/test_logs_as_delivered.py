"""One simulated log, as other tools deliver it. Each form must give the plain log's answers."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import simulated
from logs import LABELS, LOG, eve, run, save_detectors, zeek_json, zeek_text
from pandas.testing import assert_frame_equal
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.data import catalogue
from idslab.data.common import CONTEXT, FEATURES
from idslab.data.harmless import plainly_hostile
from idslab.data.networks import open_portable
from idslab.data.other_meters import EXAMPLE
from idslab.errors import IdslabError
from idslab.events import find_events, find_names

# Times are whole milliseconds, and there is no payload column, so that every form can say the same.
PLAIN = LOG.drop(columns=["orig_bytes", "resp_bytes"]).assign(
    ts=LOG["ts"].astype(float).round(3), duration=LOG["duration"].astype(float).fillna(0).round(3)
)
MILLISECONDS = (PLAIN["duration"] * 1e3).round().astype(int)
BEGAN = (PLAIN["ts"] * 1e3).round().astype(int)
DATES = pd.to_datetime(BEGAN, unit="ms")
TIMEDELTAS = pd.to_timedelta(MILLISECONDS, unit="ms")
ZEEK = ["id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto"]
ZEEK += ["orig_pkts", "resp_pkts", "orig_ip_bytes", "resp_ip_bytes"]


def named(names, link=0):
    """Give the columns of `ZEEK` other names, with `link` more bytes in each packet."""
    sizes = {
        f"{x}_ip_bytes": PLAIN[f"{x}_ip_bytes"] + link * PLAIN[f"{x}_pkts"]
        for x in ("orig", "resp")
    }
    return PLAIN.assign(**sizes)[ZEEK].set_axis(names.split(), axis=1)


ECS = """source.ip source.port destination.ip destination.port network.transport source.packets
    destination.packets source.bytes destination.bytes"""
ELASTIC = named(ECS).assign(
    **{"@timestamp": DATES.astype("str"), "event.duration": MILLISECONDS * 10**6},
    **{"event.dataset": "zeek.connection", "zeek.connection.state": "SF"},
)
ELASTIC_EVE = named(ECS, 14).assign(
    **{"@timestamp": "2031-01-01", "event.start": DATES.astype("str")},
    **{"event.duration": MILLISECONDS * 10**6, "suricata.eve.event_type": "flow"},
)
NETFLOW = named(
    """IPV4_SRC_ADDR L4_SRC_PORT IPV4_DST_ADDR L4_DST_PORT PROTOCOL IN_PKTS OUT_PKTS IN_BYTES
    OUT_BYTES"""
).assign(FLOW_START_MILLISECONDS=BEGAN, FLOW_DURATION_MILLISECONDS=MILLISECONDS)
NFSTREAM = named(
    """src_ip src_port dst_ip dst_port protocol src2dst_packets dst2src_packets src2dst_bytes
    dst2src_bytes""",
    14,
).assign(
    bidirectional_first_seen_ms=BEGAN,
    bidirectional_duration_ms=MILLISECONDS,
    bidirectional_packets=2,
)
PYTHON = named(
    """src_ip src_port dst_ip dst_port protocol tot_fwd_pkts tot_bwd_pkts totlen_fwd_pkts
    totlen_bwd_pkts""",
    14,
).assign(timestamp=DATES, flow_duration=PLAIN["duration"])
RATES = ((PLAIN["orig_pkts"] + PLAIN["resp_pkts"]) / PLAIN["duration"]).replace(np.inf, 0)
UNSW = (
    named("srcip sport dstip dsport proto spkts dpkts sbytes dbytes")
    .assign(stime=PLAIN["ts"], dur=PLAIN["duration"], state="FIN", service="http", attack_cat="")
    .reindex(columns=catalogue.get("unsw-nb15").releases[1].columns, fill_value=0)
)
UWF = ["src_ip", "src_port", "dest_ip", "dest_port"]
MINE = named(
    """client_ip client_port server_ip server_port proto packets_sent packets_received bytes_sent
    bytes_received"""
).assign(start=DATES, elapsed=MILLISECONDS)


def nested(table, envelope=None):
    lines = []
    for row in table.to_dict("records"):
        record = {}
        for name, value in row.items():
            *parents, last = name.split(".")
            inner = record
            for parent in parents:
                inner = inner.setdefault(parent, {})
            inner[last] = value
        lines.append(json.dumps({envelope: record} if envelope else record))
    return "\n".join(lines)


def splunk(table):
    added = {"source": "/var/log/conn.log", "linecount": "1", "date_hour": "3"}
    results = [added | row.dropna().astype("str").to_dict() for _, row in table.iterrows()]
    return "\n".join(json.dumps({"preview": False, "result": x}) for x in results)


def kibana(table):
    numbers = {name: table[name].map("{:,}".format) for name in table.select_dtypes("number")}
    return table.assign(**numbers, **{"@timestamp": DATES.dt.strftime("%b %d, %Y @ %H:%M:%S.%f")})


def written(how, table):
    how(table.reset_index(drop=True), data := io.BytesIO())
    return data.getvalue()


def to_arrow_stream(table, file):
    table = pa.Table.from_pandas(table)
    with pa.ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table, max_chunksize=50)


FORMS = {
    "netflow": lambda: NETFLOW,
    "netflow with its ends": lambda: NETFLOW.assign(FLOW_END_MILLISECONDS=BEGAN + MILLISECONDS),
    "unsw": lambda: UNSW.to_csv(index=False, header=False),
    "uwf": lambda: PLAIN.rename(columns=dict(zip(ZEEK, [*UWF, "protocol"], strict=False))),
    "uwf's suffix": lambda: PLAIN.rename(
        columns={x: f"{y}_zeek" for x, y in zip(ZEEK, UWF, strict=False)}
    ),
    "elastic": lambda: nested(ELASTIC),
    "elastic's hits": lambda: nested(ELASTIC, "_source"),
    "elastic's suricata": lambda: nested(ELASTIC_EVE),
    "kibana": lambda: kibana(ELASTIC),
    "splunk": lambda: splunk(PLAIN),
    "feather": lambda: written(pd.DataFrame.to_feather, PLAIN),
    "arrow stream": lambda: written(to_arrow_stream, PLAIN),
    "python, seconds": lambda: PYTHON.assign(flow_pkts_s=RATES),
    "python, microseconds": lambda: PYTHON.assign(
        flow_pkts_s=RATES, flow_duration=MILLISECONDS * 1e3
    ),
    "python, no rate": lambda: PYTHON,
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_detectors(tmp_path_factory.mktemp("detectors"))


def common(path):
    return idslab.common(idslab.read(path))[CONTEXT + FEATURES]


def verdicts(saved, *arguments, given=None):
    """Return each row's class and score, the events, and the summary."""
    (events := saved / "events.csv").unlink(missing_ok=True)
    done = run("detect", saved / "portable", *arguments, "--events", events, given=given)
    assert done.exit_code == 0, done.stderr
    rows = pd.read_csv(io.StringIO(done.stdout))[["predicted", "score"]]
    return rows.round(5).to_csv(), pd.read_csv(events).round(5).to_csv(), done.stderr


@pytest.fixture(scope="module")
def plain(saved):
    PLAIN.to_csv(saved / "plain.csv", index=False)
    found = verdicts(saved, saved / "plain.csv")[:2]
    assert "Scan" in found[1]
    return found


@pytest.mark.parametrize("form", FORMS)
def test_other_names_for_the_same_flows(form, saved, plain, save):
    path = save(FORMS[form](), "flows")
    assert_frame_equal(common(path), common(saved / "plain.csv"))
    assert verdicts(saved, path)[:2] == plain


def test_suricata_out_of_splunk(save):
    lines = [json.dumps({"result": json.loads(line)}) for line in eve(LOG).splitlines()]
    assert_frame_equal(common(save("\n".join(lines))), common(save(eve(LOG), "eve.json")))


def test_payload_under_the_python_meter_s_names_is_not_taken_for_frames(save):
    sizes = {"totlen_fwd_pkts": LOG["orig_bytes"].fillna(0), "totlen_bwd_pkts": 0}
    assert common(save(PYTHON.assign(**sizes)))["bytes_out"].sum() == LOG["orig_bytes"].sum()


def test_the_java_meter_s_names_in_lower_case_are_still_its_own(save):
    java = PYTHON.assign(**{"flow_pkts/s": RATES, "label": LABELS[LOG.index]})
    assert idslab.load(save(java)).report.layout == "cicflowmeter-2018"
    python = java.rename(columns={"flow_pkts/s": "flow_pkts_s"})
    assert idslab.load(save(python)).report.layout == "cicflowmeter-python"


@pytest.mark.parametrize("no_ipv4, no_ipv6", [("0.0.0.0", "::"), ("", "")])
def test_netflow_with_both_kinds_of_address(no_ipv4, no_ipv6, saved, save):
    is_ipv6 = np.arange(len(NETFLOW)) % 3 > 0
    one_column, two_columns = NETFLOW.copy(), NETFLOW.copy()
    for end in "SRC", "DST":
        ipv4 = NETFLOW[f"IPV4_{end}_ADDR"]
        ipv6 = "2001:db8::" + ipv4.str.replace(".", ":")
        one_column[f"IPV4_{end}_ADDR"] = ipv4.mask(is_ipv6, ipv6)
        two_columns[f"IPV4_{end}_ADDR"] = ipv4.mask(is_ipv6, no_ipv4)
        two_columns[f"IPV6_{end}_ADDR"] = ipv6.where(is_ipv6, no_ipv6)
    one, two = save(one_column, "one.csv"), save(two_columns, "two.csv")
    assert_frame_equal(common(two), common(one))
    assert verdicts(saved, two)[:2] == verdicts(saved, one)[:2]

    own = idslab.Detector(DecisionTreeClassifier()).fit(NETFLOW[["IN_PKTS", "OUT_PKTS"]], LABELS)
    expected = find_events(own, one_column)
    assert expected["source"].str.contains("2001:db8").any()
    for columns in two_columns.columns, two_columns.columns[::-1]:
        assert_frame_equal(find_events(own, two_columns[columns]), expected)


DURATIONS = {
    "duration": PLAIN,
    "event.duration": ELASTIC,
    "bidirectional_duration_ms": NFSTREAM,
    "FLOW_DURATION_MILLISECONDS": NETFLOW,
    "flow_duration": PYTHON,
}


@pytest.mark.parametrize("name", DURATIONS)
def test_a_timedelta_is_right_under_any_name(name, save):
    numbers = DURATIONS[name].reset_index(drop=True)
    typed = numbers.assign(**{name: TIMEDELTAS.to_numpy()})
    text = typed.astype({name: "str"})
    files = [
        save(typed),
        save(typed.to_json(orient="records", lines=True, date_format="iso"), "flows.json"),
        save(written(pd.DataFrame.to_parquet, typed), "flows.parquet"),
        save(written(pd.DataFrame.to_feather, typed), "flows.feather"),
    ]
    features = numbers.select_dtypes("number").dropna(axis=1)
    detector = idslab.Detector(DecisionTreeClassifier()).fit(features, LABELS[LOG.index])
    for table in [typed, text, *map(idslab.read, [typed, *files])]:
        assert np.allclose(idslab.common(table)["duration"], PLAIN["duration"])
        assert np.allclose(detector.inputs(table), detector.inputs(numbers))


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_timedelta_keeps_its_unit_whatever_a_meter_file_says(unit, saved, plain, save):
    meter = save(EXAMPLE.replace('"ms"', f'"{unit}"'), "meter.toml")
    typed = MINE.assign(elapsed=TIMEDELTAS)
    assert np.allclose(idslab.common(typed, meter=meter)["duration"], PLAIN["duration"])
    for path in save(typed), save(written(pd.DataFrame.to_parquet, typed), "flows.parquet"):
        assert verdicts(saved, path, "--meter", meter)[:2] == plain
        after_reading = idslab.common(idslab.read(path), meter=meter)
        assert np.allclose(after_reading["duration"], PLAIN["duration"])
        trained_on = open_portable(path, None, needs_label=False, meter=meter).whole()
        assert np.allclose(sorted(trained_on["duration"]), sorted(PLAIN["duration"]))


def test_a_timedelta_in_any_table_is_a_feature_in_seconds(save):
    table = pd.DataFrame(
        {"took": pd.to_timedelta([1.5, None, 90_000], unit="s"), "size": [1, 2, 3]}
    )
    path = save(table.assign(label=list("aba")))
    read = idslab.read(path)
    assert read["took"].tolist()[::2] == table["took"].tolist()[::2]
    for flows in idslab.load(path, label="label"), idslab.clean(read, label="label"):
        assert flows.features["took"].fillna(-1).tolist() == [1.5, -1, 90_000]
    detector = idslab.Detector(DecisionTreeClassifier()).fit(read[["took"]], read["label"])
    assert np.array_equal(detector.inputs(read), detector.inputs(flows.features))


def test_json_may_have_comments_above_it(saved, plain, save):
    text = "# exported on Monday\n\n# by, hand\n" + PLAIN.to_json(orient="records", lines=True)
    assert verdicts(saved, save(text, "conn.json"))[:2] == plain
    assert len(verdicts(saved, "-", given=text)[0].splitlines()) == 1 + len(PLAIN)


OTHER_LOGS = {
    "dns": LOG[["ts", "uid", *ZEEK[:5]]].assign(query="example.org")[:7],
    "quic": LOG[["ts", "uid", *ZEEK[:4]]].assign(history="ISis")[:2],
    "files": LOG[["ts", *ZEEK[:4], "duration"]].assign(source="SSL")[:5],
    "loaded_scripts": pd.DataFrame({"name": ["main.zeek"]}),
}


@pytest.mark.parametrize("form", ["text", "json"])
def test_zeek_writes_a_folder(form, saved, plain, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    for name, log in (OTHER_LOGS | {"conn": PLAIN}).items():
        text = zeek_text(log) if form == "text" else log.to_json(orient="records", lines=True)
        (folder / f"{name}.log").write_text(text)
    one_by_one = sorted(folder.iterdir())
    (folder / "stderr.log").touch()
    for what in [folder], [shutil.make_archive(tmp_path / "logs", "zip", folder)], one_by_one:
        *found, summary = verdicts(saved, *what)
        assert tuple(found) == plain and "no flows (4): " in summary and "dns.log" in summary
    assert "can read it" in run("inspect", folder).stdout
    done = run(
        "train", folder, "--portable", "--benign-only", "--epochs", 1, "--out", tmp_path / "d"
    )
    assert done.exit_code == 0 and "dns.log" in done.stdout
    assert len(idslab.read(folder / "dns.log")) == 7  # alone, it is a table like any other


def test_zeek_s_other_logs_are_not_asked_for_a_label(save):
    flows = save(zeek_text(PLAIN.assign(label=LABELS[LOG.index])), "conn.log")
    dns = save(zeek_text(OTHER_LOGS["dns"]), "dns.log")
    for what in flows.parent, [flows, dns]:
        notes = " ".join(idslab.load(what, label="label").report.notes)
        assert "no flows (1): dns.log" in notes and "has no column" not in notes


@pytest.mark.parametrize("tag", ["_path", "@stream", None])
def test_zeek_s_logs_in_one_stream(tag, saved, plain, save):
    logs = {name: OTHER_LOGS[name] for name in ("dns", "quic", "files")} | {"conn": PLAIN}
    if tag:
        logs = {name: log.assign(**{tag: name}) for name, log in logs.items()}
    text = "".join(log.to_json(orient="records", lines=True) for log in logs.values())
    *found, summary = verdicts(saved, path := save(text, "zeek.json"))
    assert tuple(found) == plain and "14 events are not flows" in summary
    assert not {"query", "source"} & set(idslab.read(path))
    assert verdicts(saved, "-", given=text)[0].count("\n") == 1 + len(PLAIN)


def test_zeek_cut_s_output_as_a_file(save):
    log = LOG.assign(service="-", local_orig="T", local_resp="F")
    cut = log.to_csv(sep="\t", na_rep="-", header=False, index=False)
    assert_frame_equal(idslab.read(save(cut, "cut.txt")), idslab.read(save(zeek_text(log))))


@pytest.mark.parametrize("form", [zeek_text, zeek_json])
def test_a_log_without_packet_counts_is_refused_in_either_form(form, saved, save):
    uncounted = LOG.assign(**dict.fromkeys(ZEEK[5:], np.nan))
    done = run("detect", saved / "portable", save(form(uncounted), "conn.log"))
    assert done.exit_code == 1 and "lack orig_pkts, resp_pkts" in done.stderr


def test_a_missing_size_stays_a_gap_and_an_odd_time_is_named():
    assert idslab.common(NETFLOW.assign(IN_BYTES=np.nan))["bytes_out"].isna().all()
    with pytest.raises(IdslabError, match="not a time"):
        idslab.common(NETFLOW.assign(FLOW_START_MILLISECONDS="\uff11\uff12"))


def test_a_column_called_source_is_not_the_address(saved, plain, save):
    path = save(
        pd.concat([pd.Series("/var/log/conn.log", PLAIN.index, name="source"), PLAIN], axis=1)
    )
    assert verdicts(saved, path)[:2] == plain
    rows = pd.read_csv(io.StringIO(run("detect", saved / "portable", path).stdout))
    assert set(rows["source"]) == {"/var/log/conn.log"}
    assert find_names(idslab.read(path))["source"] == "id.orig_h"  # for any other detector
    assert find_names(["source", "src_ip"])["source"] == "src_ip"


def test_a_refusal_shows_the_file_that_makes_any_meter_readable(saved, plain, save, tmp_path):
    path = save(MINE.assign(label=LABELS[LOG.index]))
    refusal = run("detect", saved / "portable", path).stderr
    meter = save("\ufeff" + refusal.split("\n\n")[1], "meter.toml")
    assert verdicts(saved, path, "--meter", meter)[:2] == plain
    assert "can read it" in run("inspect", path, "--meter", meter).stdout
    out = ["--out", tmp_path / "d"]
    budget = ["--false-alarms-a-day", 10_000, "--surely-quiet"]
    for command in [
        ["evaluate", saved / "portable", path, "--label", "label"],
        ["calibrate", saved / "portable", path, *budget, *out],
        ["train", save(MINE, "quiet.csv"), "--portable", "--benign-only", "--epochs", 1, *out],
    ]:
        done = run(*command, "--meter", meter)
        assert done.exit_code == 0, done.stderr
    assert "portable" in run("detect", saved / "zeek", path, "--meter", meter).stderr


@pytest.mark.parametrize("included, link", [("ip", 0), ("frames", 14), ("payload", None)])
def test_a_meter_file_says_what_the_bytes_include(included, link, save):
    flow = MINE[:1].assign(proto="udp", packets_sent=2, bytes_sent=200)
    meter = save(EXAMPLE.replace('"ip"', f'"{included}"'), "meter.toml")
    headers = 0 if link is None else 2 * (link + 20 + 8)
    assert idslab.common(flow, meter=meter)["bytes_out"].item() == 200 - headers


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"ms"', '"minutes"', "duration_unit in meter.toml 'minutes'"),
        ('"ip"', '"all"', "bytes_include in meter.toml 'all'"),
        ("packets_out", "packet_out", "Did you mean 'packets_out'"),
        ("duration_unit", "# ", "no text for duration_unit"),
        ('"client_ip"', '"client"', "lack client. Check meter.toml"),
        ("packets_received", "Packets_Sent", "for both packets_out and packets_back"),
        ('"start"', "start", "Can't read meter.toml.*line 1"),
    ],
)
def test_a_faulty_meter_file_is_named_with_its_fault(old, new, message, save):
    with pytest.raises(IdslabError, match=message):
        idslab.common(MINE, meter=save(EXAMPLE.replace(old, new), "meter.toml"))


def test_inspect_describes_a_log_with_no_label(save):
    path = save(zeek_text(LOG), "conn.log")
    text = run("inspect", path).stdout
    assert "from Zeek" in text and "no labels" in text and "A portable detector can read" in text
    facts = json.loads(run("inspect", path, "--json").stdout)
    assert facts["rows_read"] == len(LOG) and facts["portable"] and "duration" in facts["features"]
    text = run(
        "inspect", save(NETFLOW.drop(columns="FLOW_START_MILLISECONDS").assign(Attack=0))
    ).stdout
    assert "can't read it" in text and "no time" in text and "may be labels: Attack" in text
    assert "only version 3 has that" in text
    assert run("inspect", path, "--label", "verdict").exit_code == 1
    fewer = json.loads(run("inspect", path, "--json", "--drop", "Duration").stdout)
    assert set(facts["features"]) - set(fewer["features"]) == {"duration"}


def test_what_an_exporter_adds_is_no_feature(save):
    added = ["date_hour", "date_mday", "linecount", "log.offset", "Dataset", "src_port_zeek"]
    added += ["timestartpos", "agent.version", "source.geo.country_name", "flow.src_port"]
    noise = np.random.default_rng(0).integers(1, 9, (60, len(added) + 1))
    table = pd.DataFrame(noise, columns=["size", *added]).assign(label=["a", "b"] * 30)
    assert list(idslab.load(save(table), label="label").features) == ["size"]
    assert list(idslab.load(save(splunk(table)), label="result.label").features) == ["result.size"]


def test_aws_s_rows_without_data_are_no_flows(save):
    header = "interface-id srcaddr dstaddr srcport dstport protocol packets bytes action log-status"
    flows = [
        f"eni-1 192.0.2.1 192.0.2.2 9 80 6 {n} 99 {x} OK"
        for n in range(9)
        for x in ("ACCEPT", "REJECT")
    ]
    others = [f"eni-1 - - - - - - - - {x}" for x in ("NODATA", "NODATA", "SKIPDATA")]
    report = idslab.load(save("\n".join([header, *others, *flows])), label="action").report
    assert report.classes_read == {"ACCEPT": 9, "REJECT": 9}
    assert "3 events are not flows: nodata 2, skipdata 1" in " ".join(report.notes)


def test_zero_beside_benign_is_asked_about(save, tmp_path):
    path = save(PLAIN.assign(label=np.resize(["0", "1", "Benign"], len(PLAIN))))
    options = ["train", path, "--label", "label", "--epochs", 1, "--out", tmp_path / "d"]
    assert "unclear whether these are harmless: '0'" in run(*options).stderr
    assert "Harmless: 0, Benign." in run(*options, "--benign", 0, "--benign", "Benign").stdout
    assert plainly_hostile(["0", "1", "Benign"]) == ["1"]


def test_training_on_2017_and_testing_on_2018(save, tmp_path):
    table = simulated("cicids2017", 600)
    short = {"Total Fwd Packets": "Tot Fwd Pkts", "Total Backward Packets": "Tot Bwd Pkts"}
    short |= {"SYN Flag Count": "SYN Flag Cnt", "ACK Flag Count": "ACK Flag Cnt"}
    short |= {"Init_Win_bytes_forward": "Init Fwd Win Byts", "Max Packet Length": "Pkt Len Max"}
    later = save(table[[*short, "Flow Duration", "Label"]].rename(columns=short), "2018.csv")
    train = ["train", save(table), "--epochs", 1, "--out", tmp_path / "d"]
    run(*train)
    refusal = run("evaluate", tmp_path / "d", later).stderr
    assert "--columns-of" in refusal and "corrected" not in refusal
    assert "Using the 4 of" in run(*train, "--columns-of", later).stdout
    assert run("evaluate", tmp_path / "d", later).exit_code == 0
