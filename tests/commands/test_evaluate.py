"""`idslab evaluate` and `idslab calibrate`."""

import json
import re

import dpkt
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, invoke, simulated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import idslab
from idslab.data.captures import capture_files
from idslab_files.formats import delimited
from idslab_tools.commands.flow_times import SILENCE, watched

NOON = 1893585600  # 2030-01-02 12:00:00 UTC


def fitted(X, y, path, **options):
    idslab.Detector(idslab.LMClassifier(3, 4, random_state=0), **options).fit(X, y).save(path)
    return path


def overlapping(rows, seed=0):
    """Flows that no detector can get all right, with many repeats."""
    rng = np.random.default_rng(seed)
    scan = rng.random(rows) < 0.3
    sizes = rng.normal(np.where(scan, 60, 100), 15).round()
    return pd.DataFrame({"bytes": sizes, "packets": rng.integers(1, 9, rows)}).assign(
        verdict=np.where(scan, "Scan", "Benign")
    )


@pytest.fixture
def saved(tmp_path):
    table = overlapping(300)
    return fitted(table[["bytes", "packets"]], table["verdict"], tmp_path / "d")


def evaluate(saved, *arguments):
    done = invoke("evaluate", saved, *arguments, "--label", "verdict", "--json")
    return json.loads(done.stdout) if done.exit_code == 0 else done.output


def test_each_files_counts_are_those_of_the_detectors_answers(saved, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    tables = {"a.csv": overlapping(700, 1), "b.csv": overlapping(200, 2).replace("Scan", "Worm")}
    tables["b.csv"].loc[[3, 150], "verdict"] = ["Unknown", ""]
    files = [save(table, name) for name, table in tables.items()]
    assert "unclear whether these are harmless: 'Unknown'" in evaluate(saved, *files)
    result = evaluate(saved, *files, "--leave-out", "unknown")
    assert (result["harmless"], result["unseen"], result["left_out"]) == (["Benign"], ["Worm"], 2)
    detector = idslab.Detector.load(saved)
    for name, table in [*tables.items(), ("all", pd.concat(tables.values()))]:
        found = result["files"].get(name, result["all"])
        assert set(found["labels"]) == set(table["verdict"]) - {"Unknown", ""}
        for label, counts in found["labels"].items():
            rows = table[table["verdict"] == label]
            alarms, distinct = (
                detector.predict(x) == "Scan" for x in (rows, rows.drop_duplicates())
            )
            low, high = stats.binomtest(distinct.sum(), len(distinct)).proportion_ci(0.95, "wilson")
            named = {"Scan": alarms.sum(), "Benign": (~alarms).sum(), "Worm": None}[label]
            assert list(counts.values()) == [
                *(f(x) for x in (alarms, distinct) for f in (len, np.sum, np.mean)),
                *(low, high, named),
            ]
        assert found["harmless"]["flagged"] == found["labels"]["Benign"]["flagged"] > 0
    total = result["all"]["attacks"]
    assert total["flows"] == sum(result["all"]["labels"][x]["flows"] for x in ("Scan", "Worm"))
    printed = invoke("evaluate", saved, *files, "--label", "verdict", "--benign", "Benign").stdout
    assert "Harmless labels: Benign. Every other" in printed and "Unknown, Worm." in printed
    assert re.search(rf"All 2 files.*Attack in all +{total['flows'] + 1} ", printed, re.S)


@pytest.mark.parametrize(
    ("labels", "options", "harmless"),
    [
        (["Normal", "Malicious"], [], ["Normal"]),
        (["Benign", "Benign"], [], ["Benign"]),
        (["Malicious", "Scan"], [], []),
        (["0", "1"], [], ["0"]),
        (["ok", "bad"], [], None),
        (["0", "0"], [], None),
        (["Benign", "From_malicious-To_benign-Scan"], [], None),
        (["ok", "bad"], ["--benign", "OK"], ["ok"]),
        (["ok", "bad"], ["--relabel", "ok=Benign"], ["Benign"]),
        (["Okiru", "Okiru"], ["--relabel", "Okiru=Attack"], []),
    ],
)
def test_harmless_labels_are_never_guessed_in_doubt(labels, options, harmless, saved, save):
    result = evaluate(saved, save(overlapping(10).assign(verdict=labels * 5)), *options)
    assert "unclear" in result if harmless is None else result["harmless"] == harmless


def test_what_the_detector_was_taught_is_harmless_counts(save, tmp_path):
    table = overlapping(100)
    X, scan = table[["bytes", "packets"]], table["verdict"] == "Scan"
    words, path = np.where(scan, "bad", "ok"), tmp_path / "d"
    result = evaluate(fitted(X, words, path, benign="ok"), save(X.assign(verdict=words)))
    assert result["harmless"] == ["ok"]
    counts = evaluate(fitted(X, words, path), save(X.assign(verdict=words)))["all"]["labels"]["ok"]
    assert counts["flagged"] is None  # with no harmless class there are no alarms
    assert counts["named"] == (idslab.Detector.load(path).predict(X[~scan]) == "ok").sum()
    fitted(X, 1 - scan, path, benign=1)
    assert "unclear" in evaluate(path, save(X.assign(verdict=1 - scan)))
    assert evaluate(path, save(X.assign(verdict=1 - scan)), "--benign", 1)["unseen"] == []


def test_a_catalogue_label_is_scored_as_its_family(save, tmp_path):
    labels = ["BENIGN", "DDoS", "DoS Hulk", "Portscan"] * 25
    path = save(simulated("cicids2017-corrected", 100).assign(Label=labels))
    flows = idslab.load(path)
    saved = fitted(flows.features.iloc[:, :6], flows.labels, tmp_path / "d")
    result = json.loads(invoke("evaluate", saved, path, "--json").stdout)
    assert result["unseen"] == [] and "DDoS" in result["all"]["labels"]
    named = sum(counts["named"] for counts in result["all"]["labels"].values())
    flows = idslab.load(path, keep_repeats=True)
    assert named == (idslab.Detector.load(saved).predict(flows.features) == flows.labels).sum()


def test_train_prints_only_json(save, tmp_path):
    rng, scan = np.random.default_rng(0), np.arange(300) % 3 == 0
    sizes = np.where(scan, rng.uniform(0, 60, 300), rng.uniform(500, 9000, 300)).round(2)
    data = save(pd.DataFrame({"bytes": sizes, "verdict": np.where(scan, "=Scan", "Benign")}))
    done = invoke(
        "train", data, "--label", "verdict", "--out", tmp_path / "d", "--model", "lm", "--json"
    )
    result = json.loads(done.stdout)
    assert result["harmless"] == ["Benign"] and result["cleaning"]["rows_read"] == 300
    assert f"accuracy {result['held_out']['accuracy']:.4f}" in done.stderr
    assert result["all_flows"]["=Scan"] == {"flows": 100, "precision": 1, "recall": 1, "f1": 1}


def calibrate(saved, *files, budget=100, out=None):
    out = out or saved.with_name("new")
    return invoke("calibrate", saved, *files, "--false-alarms-a-day", budget, "--out", out)


def quiet(rows=721, start=NOON, seed=0):
    """A flow every ten seconds: 8,640 a day, and one more for the last."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"bytes": rng.normal(90, 8, rows), "packets": rng.integers(1, 9, rows)})
    return table.assign(ts=start + 10 * np.arange(rows))


def test_the_budget_is_kept_and_nothing_else_changes(saved, save):
    table = quiet()
    done = calibrate(saved, save(table))
    old, new = map(idslab.Detector.load, (saved, saved.with_name("new")))
    assert "2 hours" in done.output and new.budget_ == (100, 721 * 12)
    assert (new.predict(table) == "Scan").sum() == 100 // 12
    assert old.threshold_ is None and (old.alarm_scores(table) == new.alarm_scores(table)).all()


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("ts", "%Y-%m-%d %H:%M:%S"),
        ("firstSeen", "%Y-%m-%d %H:%M:%S.000"),
        ("StartTime", "%Y/%m/%d %H:%M:%S.%f"),
        ("stime", "%H:%M:%S.%f"),
        ("Timestamp", "%d/%m/%Y %I:%M:%S %p"),
        ("flow.start", "%Y-%m-%dT%H:%M:%S.%f+0100"),
        ("bidirectional_first_seen_ms", None),
        ("FLOW_START_MILLISECONDS", None),
    ],
)
def test_times_are_read_as_each_tool_writes_them(name, form, saved, save):
    table = quiet(start=NOON + (11 * 24 + 11) * 3600)  # across midnight, and 13/01 is no month
    seconds = table.pop("ts")
    times = pd.to_datetime(seconds, unit="s").dt.strftime(form) if form else seconds * 1000
    logged = {"timestamp": "2030-01-01"} if name == "flow.start" else {}
    calibrate(saved, save(table.assign(**logged, **{name: times})))
    assert idslab.Detector.load(saved.with_name("new")).budget_ == (100, 721 * 12)


def test_an_ambiguous_date_is_not_guessed(saved, save):
    table = quiet().assign(
        ts=lambda x: pd.to_datetime(x["ts"], unit="s").dt.strftime("%d/%m/%Y %T")
    )
    assert re.search("ambiguous.*--flows-a-day", calibrate(saved, save(table)).output)


def test_gaps_between_files_are_not_watched_time(saved, save):
    files = [save(quiet(361, NOON + 5400 * n, n), f"{n}.csv") for n in (1, 0, 99)]
    assert "watched for 3 hours" in calibrate(saved, *files).output


@pytest.mark.slow
def test_nor_is_a_missing_piece_of_a_rotated_capture(tmp_path):
    capture = capture_files("practice")["news-site"]
    table = idslab.read(capture)[["Flow Duration", "Total Fwd Packet"]]
    labels = np.where(table["Total Fwd Packet"] > 3, "Scan", "Benign")
    saved = fitted(table, labels, tmp_path / "d")
    for number in 0, 1:
        with capture.open("rb") as old, (tmp_path / f"cap{number}.pcap").open("wb") as new:
            reader = dpkt.pcap.Reader(old)
            writer = dpkt.pcap.Writer(new, 65535, reader.datalink())
            writer.writepkts((time + 1800 * number, packet) for time, packet in reader)
    outputs = [calibrate(saved, *tmp_path.glob(x), budget=1).output for x in ("cap0*", "cap*")]
    one, both = (float(re.search(r"watched for (\S+) hours", x)[1]) for x in outputs)
    assert both == pytest.approx(2 * one, rel=0.01)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 40), min_size=1), min_size=1, max_size=4))
def test_watched_time_is_a_plain_count(files):
    files, step = [sorted(x) for x in files], SILENCE / 4
    pairs = [pair for times in files for pair in zip(times, times[1:], strict=False)]
    covered = {t for a, b in pairs if b - a <= 4 for t in range(a, b)}
    assert watched(step * np.array(x[::-1]) for x in files) == step * len(covered)


def test_the_smallest_budget_that_it_names_is_the_smallest_that_it_takes(saved, save):
    sure = quiet().assign(bytes=lambda x: x["bytes"].mask(x.index < 20, 0))
    for table, why in (quiet(), "can't support"), (sure, "never raise an alarm"):
        said = calibrate(saved, file := save(table), budget=10, out=saved.with_name(why)).output
        smallest = int(re.search(r"smallest that they \w+ is (\d+)", said)[1])
        assert why in said and not saved.with_name(why).exists()
        assert [calibrate(saved, file, budget=smallest - n).exit_code for n in (1, 0)] == [1, 0]


def test_flows_with_no_times_need_flows_a_day(saved, save):
    for table in quiet().drop(columns="ts"), quiet().assign(ts=0), quiet().assign(ts="soon"):
        assert "--flows-a-day" in calibrate(saved, save(table)).output
        assert calibrate(saved, save(table), "--flows-a-day", 5000).exit_code == 0
    assert idslab.Detector.load(saved.with_name("new")).budget_ == (100, 5000)
    for budget in "nan", "inf", 1e6:
        assert calibrate(saved, save(quiet()), budget=budget).exit_code == 1


def test_calibrate_replaces_only_the_same_detector(saved, save, tmp_path):
    file = save(quiet())
    other = save((ROOT / "tests/fixtures/detectors/format-1-lm.detector").read_bytes(), "other")
    for out, why in (file, "not a detector"), (other, "a different detector"):
        before = out.read_bytes()
        assert why in calibrate(saved, file, out=out).output and out.read_bytes() == before
    for budget, out in (100, None), (200, None), (300, saved):
        calibrate(saved, file, budget=budget, out=out)
        assert idslab.Detector.load(out or tmp_path / "new").budget_[0] == budget
