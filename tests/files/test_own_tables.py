"""Tables of one's own: no lost class, no leaked label, no shifted column. All rows are made up."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import simulated
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.errors import IdslabError
from idslab_files.formats import delimited
from idslab_tools.cli import main

MEASURES = ["dur", "bytes", "proto"]


def flows(rows=60, **columns):
    rng = np.random.default_rng(0)
    table = {
        "dur": rng.random(rows).round(4) + 1,
        "bytes": rng.integers(40, 9000, rows),
        "proto": rng.choice(["tcp", "udp"], rows),
        "label": np.resize(["Benign", "Scan", "Flood"], rows),
    }
    return pd.DataFrame(table).assign(
        **{name: np.resize(np.array(x, object), rows) for name, x in columns.items()}
    )


@pytest.fixture
def load(save):
    return lambda content, name="flows.csv", **options: idslab.load(
        save(content, name), **{"label": "label"} | options
    )


ZEEK = "ts uid id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes conn_state"
ZEEK = [*ZEEK.split(), "history", "resp_pkts", "tunnel_parents", "label"]


def zeek_rows():
    for n in range(30):
        start = [1.9e9 + n, f"C{n}", "192.0.2.9", 40000 + n, "198.51.100.3"]
        yield [
            *start,
            443,
            "tcp",
            "ssl",
            n + 0.5,
            99,
            "SF",
            ["ShR", "Shr"][n % 2],
            5,
            None,
            "Benign",
        ]
        yield [*start, n, "tcp", None, None, None, "S0", "S", 0, None, "Scan"]


def zeek_log(last=""):
    lines = ["\t".join("-" if x is None else str(x) for x in row) for row in zeek_rows()]
    lines = ["\t".join(["#fields", *ZEEK]), "#types" + "\tstring" * len(ZEEK), *lines]
    if last:  # as in IoT-23
        lines = ["   ".join([*line.rsplit("\t", 1), last]) for line in lines]
    return "#separator \\x09\n#path\tconn\n" + "\n".join(lines) + "\n#close\t2030\n"


def zeek_json():
    rows = ({k: x for k, x in zip(ZEEK, row, strict=True) if x is not None} for row in zeek_rows())
    return "\n".join(map(json.dumps, reversed(list(rows))))


@pytest.mark.parametrize(
    "content", [zeek_log(), zeek_log("detailed-label"), zeek_json()], ids=["text", "IoT-23", "JSON"]
)
def test_zeek_keeps_its_unanswered_connections(load, content):
    found = load(content, "conn.log")
    assert found.report.classes == {"Benign": 30, "Scan": 30} and "Zeek" in found.report.kind
    assert set(found.features) == set(ZEEK[5:-2])
    assert set(found.features["history"]) == {"S", "ShR", "Shr"}
    assert found.features["duration"].isna().tolist() == (found.labels == "Scan").tolist()


def test_zeek_logs_joined_with_cat(load):
    assert load(zeek_log() * 2).report.rows_read == 120
    with pytest.raises(IdslabError, match="different #fields"):
        load(zeek_log() + zeek_log().replace("duration\torig_bytes", "orig_bytes\tduration"))


def test_a_detector_from_zeeks_text_reads_its_json(load, save):
    found = load(zeek_log())
    detector = idslab.Detector(DecisionTreeClassifier()).fit(found.features, found.labels)
    from_json = idslab.read(save(zeek_json(), "conn.json"))[::-1]
    assert np.array_equal(detector.inputs(from_json), detector.inputs(found.features))


@pytest.mark.parametrize(
    "tool, features, context",
    [
        ("Argus", "Dur Dport dTos TotPkts", "StartTime SrcAddr Sport DstAddr Seq"),
        (
            "NFStream",
            "dst_port bidirectional_packets src2dst_max_ps",
            "id src_oui vlan_id src2dst_first_seen_ms",
        ),
        ("nfdump", "td dp ipkt ibyt", "ts te sa da sp sas nh exid"),
    ],
)
def test_a_tools_columns(load, tool, features, context):
    table = flows()[["label"]].assign(
        **dict.fromkeys(f"{context} {features}".split(), np.arange(60) % 3)
    )
    found = load(table)
    assert list(found.features) == features.split() and list(found.context) == context.split()
    assert found.report.kind.endswith(tool)


@pytest.mark.parametrize("size", [60, 97, 10**6])
def test_nfdumps_footer_is_no_flow(load, size, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size * 10)
    content = flows().to_csv(index=False) + "Summary\nflows,bytes,packets,avg_bps\n60,1,2,3\n"
    assert load(content * 2).report.files == {"flows.csv": 120}


def test_gaps_keep_their_rows(load):
    found = load(flows(100, http_status=[200] + [None] * 24, rate=["inf", 2.5], unused=[None]))
    assert len(found) == 100 and list(found.features) == [*MEASURES, "http_status", "rate"]
    assert found.features.isna().sum().tolist() == [0, 0, 0, 96, 50]
    assert load("a,b,label\n1,,x\n,2,y\n").labels.tolist() == ["x", "y"]


def test_a_catalogue_class_never_vanishes_in_silence(save):
    table = simulated("cicids2017", 40).assign(Label=["BENIGN"] * 35 + ["PortScan"] * 5)
    table.loc[35:, "Flow Bytes/s"] = np.inf
    with pytest.raises(IdslabError, match=r"'PortScan' \(5\) has a missing .* vanish"):
        idslab.load(save(table))
    own = idslab.load(table.replace("PortScan", "my scan"), label="Label", keep_repeats=True)
    assert (len(own), own.report.dataset) == (40, None)


@pytest.mark.parametrize(
    "values",
    [
        ["fine", "probe", "ddos"],
        [7, 3, 5],
        [None, "x", "y"],
        [0, 1, 1],
        list("abcdef"),
        ["ok", "Bad", "bad"],
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["type", "report", "attack_state"])
def test_a_second_label_goes_to_the_context_and_can_be_brought_back(load, name, values):
    table = flows(**{name: values})
    found = load(table)
    assert list(found.features) == MEASURES and name in found.context
    assert f"keep=['{name}']" in found.report.changes()
    assert list(load(table, keep=[name.upper()]).features) == [*MEASURES, name]


def test_a_finer_label_beside_a_binary_one(load):
    found = load(flows(label=[0, 1, 1], type=["normal", "ddos", "scanning"]))
    assert list(found.features) == MEASURES


@pytest.mark.parametrize(
    "name", ["Protocol", "service", "conn_state", "TCP Flags", "dstPort", "pkts"]
)
def test_a_field_of_a_flow_stays_even_if_it_gives_the_label(load, name):
    assert name in load(flows(**{name: [6, 17, 1]})).features


def test_a_column_that_once_misses_the_label_stays(load, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
    assert "x" in load(flows(x=[1, 2, 3] * 19 + [2, 1, 1])).features


@pytest.mark.parametrize(
    "name, values",
    [
        ("id.orig_addr", [3221225994, 3221225995]),
        ("ip.dst_host", [0]),
        ("L4_SRC_PORT", [1, 2]),
        ("id.orig_port", [1, 2]),
        ("seq", range(60)),
        ("event_id", range(60)),
        ("...1", range(60)),
        ("ip.proto", ["6"] * 59 + ["1,17"]),
        ("peer", ["0"] * 58 + ["192.0.2.1", "2001:db8::1"]),
        ("who", [f"k{n:x}" for n in range(60)]),
        ("tcp.port", ["443,51000", "80,40100"]),
        ("ttl", ["64,63", "64", "128,64"]),
    ],
)
def test_identifiers_and_lists_are_context(load, name, values):
    found = load(flows(**{name: list(values)}))
    assert list(found.features) == MEASURES and found.context[name].astype(str)[0] == str(values[0])


def test_a_pair_of_ports_is_no_decimal_even_beside_decimal_commas(save):
    path = save(flows(port=["443,51000", "22,5"]), sep=";", decimal=",")
    assert idslab.read(path).loc[0, ["dur", "port"]].tolist() == [flows()["dur"][0], "443,51000"]


@pytest.mark.parametrize("name", ["tcp_flags", "bits"])
def test_hex_is_read_one_way(load, name):
    values = ["02", "18", "10", "12", "11", "14", "1b"]
    assert load(flows(**{name: values})).features[name][:7].tolist() == values


@pytest.mark.parametrize(
    "late", [[0.25, 7], ["192.0.2.1"], ["dns", "ssl"], ["1b"], [1.9e9]], ids=str
)
@pytest.mark.parametrize("early", [None, "-", 0])
def test_values_that_appear_late_are_read_as_if_they_came_first(load, early, late):
    table = flows(3000, x=[early] * 2200 + list(np.resize(late, 800)))
    last, first = load(table), load(table[::-1])
    pd.testing.assert_frame_equal(last.features, first.features[::-1].reset_index(drop=True))
    assert ("x" in last.context) == (late[0] in ("192.0.2.1", 1.9e9))


def test_decimal_commas_that_appear_late(save):
    path = save(flows(3000, dur=[1] * 2900 + ["0,5"] * 100), sep=";")
    assert idslab.read(path)["dur"].sum() == 2950


def test_labels(load):
    assert set(load(flows(label=["NULL", "None", "-", "Benign"])).labels) == {
        "NULL",
        "None",
        "-",
        "Benign",
    }
    assert load(flows(label=["a", "b"] * 14 + [None, "a"])).report.dropped == {"no label": 2}
    assert set(load(flows(label=[0, 1]), classes="binary").labels) == {"Benign", "Attack"}


TEXT = flows().to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
REFUSALS = {
    "40 of 60 labels are blank": flows(label=[None, None, "Scan"]),
    "60 of 60 labels are blank": flows(label=[None]),
    "4 names in its header over rows of 6": HEADER + "\n" + BODY.replace("\n", ",1,2\n"),
    "2 names in its header over rows of 4": "dur,label\n" + BODY,
    "5 names in its header over rows of 4": "x," + TEXT,
    "R's write.table": flows().to_csv(sep=" ", index_label=False, quoting=2),
    "beyond the last name": HEADER + "\n" + BODY.replace("\n", ",\n") * 10 + "1,2,tcp,3,Scan\n",
    "second header whose columns differ": TEXT
    + flows()[["bytes", "dur", "proto", "label"]].to_csv(index=False),
    "nfdump -o csv": "Date first seen  Src IP Addr:Port  label\n2030-01-01 a:1 x\n",
    "one decimal mark": flows(size=[1] * 59 + ["0,5"]),
    "not a plain number": flows(size=["8\xa085", "12\u202f000"]),
    "no feature": "a,label\n,x\n,y\n",
    "Line 2 of flows.csv": '{"a": 1, "label": "x"}\n{"a": ' + "[" * 5000,
    "no header": BODY,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_an_unclear_table_is_refused_with_the_cause(load, message):
    with pytest.raises(IdslabError, match=message):
        load(REFUSALS[message])


def test_relatives_are_not_taken_for_our_datasets(save):
    cic, kdd = simulated("cicids2017", 30), simulated("nsl-kdd", 30).drop(columns="difficulty")
    for title, ours, relative in [
        ("CIC-DDoS2019", save(cic, "a.csv"), save(cic.assign(Inbound=1, Label="Syn"), "b.csv")),
        (
            "KDD Cup 99",
            save(kdd, "c.csv"),
            save(kdd.assign(**{"class": kdd["class"] + "."}), "d.data", header=False),
        ),
    ]:
        report = idslab.load(relative).report
        assert (report.kind, report.dataset, report.rows_read) == (title, None, 30)
        with pytest.raises(IdslabError, match=f"is {title}. Their columns"):
            idslab.load([ours, relative])


def test_a_list_of_catalogue_names():
    with pytest.raises(IdslabError, match="Load each dataset on its own"):
        idslab.load(["unsw-nb15", "nsl-kdd"])


@pytest.mark.parametrize("command", ["audit", "train"])
def test_a_flood_that_becomes_one_row_is_announced_first(command, save, tmp_path):
    table = pd.concat([flows().query("label != 'Flood'"), *[flows()[2:3]] * 500])
    options = ["--out", str(tmp_path / "d"), "--epochs", "1"] * (command == "train")
    options += ["--max-rows", "30"] * (command == "audit")
    said = (
        CliRunner().invoke(main, [command, str(save(table)), "--label", "label", *options]).output
    )
    if command == "train":
        assert "500          1  Flood  (too few left to test)" in said.split("Training")[0]
        assert "Not tested, for lack of different rows: Flood" in said
    else:
        assert "Sampling changed the class shares" in said.split("Accuracy of a tree")[0]


@pytest.mark.parametrize("name, values", [("sig", [0, 1, 2, 0, 2, 1]), ("ids_flag", [0, 1, 1])])
def test_a_column_that_only_says_attack_or_not_is_a_second_label(load, name, values):
    assert list(load(flows(**{name: values})).features) == MEASURES


def test_truth_values_zeros_for_no_text_and_lists_without_points(load):
    found = load(flows(local=["T", "F"], method=["GET"] + [0] * 19))
    assert found.features.loc[:1, ["local", "method"]].to_numpy().tolist() == [[1, "GET"], [0, "0"]]
    assert "ttl" in load(flows(ttl=["64", "128", "64,63", "1"]).drop(columns="dur")).context


def test_a_key_that_one_zeek_file_never_has_is_a_gap(save, tmp_path):
    lines = zeek_json().split("\n")
    save("\n".join(lines[::2]), "scans.json")
    save("\n".join(lines[1::2]), "visits.json")
    save('{\n "format": 1\n}', "results.json")
    found = idslab.load(tmp_path, label="label")
    assert found.features["duration"].isna().tolist() == (found.labels == "Scan").tolist()
