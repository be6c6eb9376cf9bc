"""`idslab train` and `idslab detect`."""

import gzip
import io
import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, invoke, simulated
from sklearn.naive_bayes import GaussianNB

import idslab
from idslab.data import catalogue
from idslab.data.captures import capture_files, packets_of
from idslab.data.meter import to_flows
from idslab_files.formats import delimited


def traffic(rows=300):
    rng = np.random.default_rng(0)
    scan = np.arange(rows) % 3 == 0
    return pd.DataFrame(
        {
            "src_ip": np.where(scan, "192.0.2.66", [f"192.0.2.{n % 5}" for n in range(rows)]),
            "dst_ip": "198.51.100.1",
            "bytes": np.where(scan, rng.integers(0, 60, rows), rng.integers(500, 9000, rows)),
            "duration": np.where(scan, np.nan, rng.random(rows).round(3)),
            "flags": rng.choice(["02", "18", "1b"], rows),
            "verdict": np.where(scan, "=Scan", "Benign"),
        }
    )


@pytest.fixture
def trained(save, tmp_path):
    done = invoke(
        "train", save(traffic()), "--label", "verdict", "--out", tmp_path / "d", "--epochs", 30
    )
    assert done.exit_code == 0 and "accuracy 1.0000" in done.output
    return tmp_path / "d"


@pytest.mark.parametrize("model", ["mlp", "MLP-AS", "lm"])
def test_train_then_detect_on_a_catalogue_layout_with_no_label(model, save, tmp_path):
    table = simulated("unsw-nb15", 600)
    done = invoke("train", save(table), "--out", tmp_path / "d", "--model", model, "--epochs", 2)
    assert done.output.index("repeat") < done.output.index("held-out") < done.output.index("Saved")
    new = table.drop(columns=["attack_cat", "label"]).iloc[:, ::-1]
    done = invoke("detect", tmp_path / "d", save(new, "new.csv"), "--out", tmp_path / "a.csv")
    found = pd.read_csv(tmp_path / "a.csv")
    assert found["id"].tolist() == table["id"].tolist() == found["row"].tolist()
    predicted, scores = idslab.Detector.load(tmp_path / "d").predict_with_scores(new)
    assert found["predicted"].tolist() == predicted.tolist()
    np.testing.assert_allclose(found["score"], scores, atol=1e-6)
    name, rows = list(found["predicted"].value_counts().items())[0]
    assert f"{rows}  {name}" in done.output


def test_every_row_is_answered_across_blocks_and_files(trained, save, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    new = traffic().drop(columns="verdict").astype({"bytes": object}).assign(note="12 kB", n=1)
    new.loc[[1, 2], ["bytes", "flags"]] = [["Infinity", "ff"], ["", ""]]
    only_digits = traffic().query("flags != '1b'").assign(score="x")
    done = invoke("detect", trained, save(new, "a.csv"), save(only_digits, "b.csv", sep=";"))
    found = pd.read_csv(io.StringIO(done.stdout))
    assert found.groupby("file")["row"].agg(list).to_dict() == {
        "a.csv": list(range(1, 301)),
        "b.csv": list(range(1, len(only_digits) + 1)),
    }
    by_file = found.groupby("file")["score"]
    np.testing.assert_allclose(
        by_file.get_group("a.csv")[only_digits.index][3:], by_file.get_group("b.csv")[3:], atol=1e-6
    )
    assert "192.0.2.66 -> 198.51.100.1, mostly =Scan" in done.stderr


def test_text_stays_text_in_a_spreadsheet(trained, save):
    new = traffic(6).assign(
        src_ip=["=1+1", "@SUM(A1)", "-2+3", "+x", "-5", 'a,"b'], **{"=label": 1}
    )
    found = pd.read_csv(io.StringIO(invoke("detect", trained, save(new, "=x.csv")).stdout))
    assert found["src_ip"].tolist() == ["'=1+1", "'@SUM(A1)", "'-2+3", "'+x", "-5", 'a,"b']
    assert (found["file"][0], found["predicted"][0]) == ("'=x.csv", "'=Scan") and "'=label" in found


def test_nothing_of_the_users_is_lost(trained, save, tmp_path):
    new, out = save(traffic(), "new.csv"), tmp_path / "a.csv"
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target in before:
        assert "was not replaced" in invoke("detect", trained, new, "--out", target).output
    assert "not a detector" in invoke("train", new, "--label", "verdict", "--out", new).output
    assert invoke("detect", trained, new, "--out", out).exit_code == 0
    assert invoke("detect", trained, new, "--out", out).exit_code == 0
    before[out] = out.read_bytes()
    bad = save(new.read_text() + "1,2\n", "bad.csv")
    assert "bad.csv has a line of 2 cells" in invoke("detect", trained, bad, "--out", out).output
    bad.unlink()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_columns_of_another_file(trained, save, tmp_path):
    narrow = save(
        simulated("unsw-nb15")[["sbytes", "dur", "state"]].rename(columns=str.upper), "n.csv"
    )
    assert "n.csv: These rows lack 3" in invoke("detect", trained, narrow).output
    data = save(simulated("unsw-nb15"), "unsw.csv")
    invoke("train", data, "--columns-of", narrow, "--out", trained, "--epochs", 1)
    assert idslab.Detector.load(trained).columns_ == ["dur", "state", "sbytes"]
    assert invoke("detect", trained, narrow).exit_code == 0
    done = invoke("train", data, "--columns-of", save(traffic()), "--out", trained)
    assert "shares only 0" in done.output


def test_a_detector_that_the_released_command_wrote_gives_its_answers():
    """These files must never be made again. It has a threshold, text, gaps, and Background."""
    kept = ROOT / "tests" / "fixtures" / "detectors"
    done = invoke("detect", kept / "format-1-trained.detector", kept / "rows-trained.csv")
    found, expected = (
        pd.read_csv(io.StringIO(done.stdout)),
        pd.read_csv(kept / "answers-trained.csv"),
    )
    pd.testing.assert_frame_equal(found, expected, atol=1e-5)
    for said in ["Harmless: Background, Benign.", "A threshold is in force", "knows no ranges"]:
        assert said in done.stderr


def train(data, *options):
    return invoke("train", data, "--label", "verdict", "--out", data.with_name("d"), *options)


def table_after(heading, printed):
    """Read the scores that follow a heading, as {class: [count, precision, recall, ...]}."""
    lines = printed.split(heading)[1].split("\n\n")[0].splitlines()[2:]
    rows = [line.split() for line in lines if not line.startswith(("accuracy", "Not"))]
    return {row[0]: list(map(float, row[1:])) for row in rows}


@pytest.mark.parametrize("held_out", [False, True])
def test_a_flood_of_one_repeated_row_is_caught_on_either_side(held_out, save, tmp_path):
    table = traffic().assign(verdict=lambda t: t["verdict"].str.strip("="))
    flood = table[1:2].assign(bytes=20_000, verdict="Scan")  # more like benign rows than a scan
    data = save(pd.concat([table, *[flood] * 2000]))
    flows = idslab.load(data, label="verdict")
    at = flows.repeats.argmax()
    seeds = range(50)
    seed = next(
        k for k in seeds if idslab.split(flows.features, flows.labels, seed=k)[at] == 2 * held_out
    )
    printed = train(data, "--epochs", 40, "--seed", seed).output
    assert idslab.Detector.load(tmp_path / "d").predict(flood) == ["Scan"]
    assert ("trained again" in printed) == held_out
    assert table_after("distinct held-out rows", printed)["Scan"][2] > 0.9
    flows, _, recall, _ = table_after("flows that those rows stand for", printed)["Scan"]
    assert (flows > 2000 and recall < 0.02) if held_out else (flows < 100 and recall == 1)
    assert "No column is unlike" in invoke("detect", tmp_path / "d", data).stderr
    everything = table_after("This is no test", printed)
    assert everything["Scan"][::2] == [2100, 1] and everything["Benign"][2] > 0.8


def test_rows_that_fewer_columns_make_twins_are_tested_once(save):
    steps = np.arange(400) // 4
    table = pd.DataFrame({"bytes": steps, "packets": steps % 7, "duration": steps % 3})
    other = save(table, "other.csv")
    table = table.assign(
        rate=np.random.default_rng(0).random(400), verdict=np.where(steps < 50, "Benign", "DoS")
    )
    printed = train(save(table), "--columns-of", other, "--epochs", 1).output
    assert "On the 20 distinct held-out rows" in printed and "On the 80 flows" in printed


def test_a_twin_that_pruning_makes_is_not_tested(save):
    steps = np.repeat(np.arange(100.0), 2)
    table = pd.DataFrame({"bytes": steps, "packets": steps + np.resize([0, 0.1], 200)})
    data = save(table.assign(verdict=np.where(steps % 2, "Benign", "DoS")))
    flows = idslab.load(data, label="verdict")
    held = idslab.split(flows.features, flows.labels) == 2
    unseen = set(flows.features["bytes"][held]) - set(flows.features["bytes"][~held]) - {0, 99}
    assert 0 < len(unseen) < held.sum() / 2
    assert (
        f"On the {len(unseen)} distinct" in train(data, "--model", "mlp-as", "--epochs", 1).output
    )


@pytest.mark.parametrize("doubtful", ["Unknown", "From_malicious-To_benign-Scan"])
def test_a_doubtful_class_is_refused_until_it_is_settled(doubtful, save, tmp_path):
    table = traffic()
    table.loc[1:100:3, "verdict"] = doubtful
    data = save(table)
    for options in [(), ("--classes", "binary")]:
        done = train(data, *options)
        assert done.exit_code == 1 and doubtful in done.output and "Training" not in done.output
    for options, harmless, classes in [
        (["--benign", "Benign"], ["Benign"], 3),
        (["--benign", "Benign", "--benign", doubtful], ["Benign", doubtful], 3),
        (["--benign", "=Scan", "--classes", "binary"], ["Benign"], 2),
        (["--leave-out", doubtful], ["Benign"], 2),
        (["--relabel", f"{doubtful}=Probe"], ["Benign"], 3),
    ]:
        printed = train(data, "--epochs", 1, *options).output
        detector = idslab.Detector.load(tmp_path / "d")
        assert (set(detector.benign_), len(detector.classes_)) == (set(harmless), classes)
        assert f"Harmless: {', '.join(detector.benign_)}." in printed
    assert "OLD=NEW" in train(data, "--relabel", doubtful).output


def test_a_label_that_says_benign_is_not_read_backwards(save, tmp_path):
    table = traffic()
    data = save(table.assign(is_benign=(table.pop("verdict") == "Benign").astype(int)))
    options = ["train", data, "--label", "is_benign", "--out", tmp_path / "d", "--epochs", 1]
    assert "Harmless: 1." in invoke(*options).output
    assert "Harmless: 1." in invoke("detect", tmp_path / "d", data).stderr
    flows = idslab.load(data, label="is_benign")
    for labels in flows.labels, flows.labels.to_numpy():
        assert idslab.Detector(GaussianNB()).fit(flows.features, labels).benign_ == ["1 (harmless)"]


def test_another_release_is_refused(save, tmp_path):
    original = save(simulated("cicids2017", 600), "original.csv")
    corrected = save(simulated("cicids2017-corrected"), "corrected.csv")
    invoke("train", original, "--out", tmp_path / "d", "--epochs", 1)
    assert invoke("detect", tmp_path / "d", original).exit_code == 0
    for other in (corrected, capture_files("practice")["one-page"]):
        for done in [
            invoke("detect", tmp_path / "d", other),
            invoke("train", original, "--columns-of", other, "--out", tmp_path / "e"),
        ]:
            assert done.exit_code == 1 and "original" in done.stderr and "lack" not in done.stderr


def test_columns_that_an_older_meter_writes_differently_are_left_out(save, tmp_path):
    table = simulated("cicids2017-corrected", 200)
    table["Label"] = np.resize(["BENIGN", "Portscan"], 200)
    short = {"Total Fwd Packet": "Tot Fwd Pkts", "Total Bwd packets": "Tot Bwd Pkts"}
    older = table[[*short, "Flow Duration", "SYN Flag Count"]].rename(columns=short)
    older = save(older.rename(columns={"SYN Flag Count": "SYN Flag Cnt"}), "older.csv")
    options = ["train", save(table), "--out", tmp_path / "d", "--epochs", 1]
    invoke(*options)
    assert "measures differently: " in invoke("detect", tmp_path / "d", older).stderr
    printed = invoke(*options, "--columns-of", older).output
    assert re.search(r"Left out, .*SYN Flag Count.* \(older meters write 0 or 1", printed)
    assert set(idslab.Detector.load(tmp_path / "d").columns_) == {*short, "Flow Duration"}
    assert invoke("detect", tmp_path / "d", older).exit_code == 0


def test_an_empty_column_is_a_missing_one(trained, save, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 8000)
    whole, empty = save(traffic(), "whole.csv"), save(traffic().assign(bytes="-"), "empty.csv")
    done = invoke("detect", trained, whole, empty, "--out", tmp_path / "a.csv")
    assert "throughout empty.csv" in done.stderr and "training: bytes." in done.stderr
    assert not (tmp_path / "a.csv").exists() and not invoke("detect", trained, empty).stdout
    late = traffic(900).assign(bytes=[None] * 899 + [5], duration=None)
    done = invoke("detect", trained, save(late, "late.csv"))
    assert pd.read_csv(io.StringIO(done.stdout))["row"].tolist() == list(range(1, 901))
    assert "medians: 1,799, in duration (900), bytes (899)." in done.stderr
    assert "late.csv: bytes is mostly empty\n" in done.stderr
    wider = traffic().assign(packets=np.arange(300) % 7)
    other = save(wider.assign(bytes=None, duration=None), "other.csv")
    assert "bytes" in train(save(wider), "--columns-of", other, "--epochs", 1).output
    assert idslab.Detector.load(trained).columns_ == ["duration", "flags", "packets"]
    assert invoke("detect", trained, other).exit_code == 0


@pytest.mark.parametrize(
    "change, remark",
    [
        (lambda t: t, "No column is unlike"),
        (lambda t: t[t["verdict"] == "=Scan"], "No column is unlike"),
        (lambda t: t.assign(duration=t["duration"] * 1e6), "new.csv: duration is mostly not from"),
        (lambda t: t.assign(duration=t["duration"] / 1e6), "new.csv: duration is mostly not from"),
        (lambda t: t.assign(bytes=t["bytes"] / 1024), "bytes is mostly not a whole number from"),
        (lambda t: t.assign(flags="SYN"), "flags is mostly new categories"),
    ],
)
def test_detect_says_which_columns_are_unlike_its_own(change, remark, trained, save):
    said = invoke("detect", trained, save(traffic()), save(change(traffic()), "new.csv")).stderr
    assert remark in said and "flows.csv:" not in said and "No threshold is in force" in said


def test_no_escape_code_is_printed(save, tmp_path):
    code = "\x1b]0;title\x07\x9b2J"
    table = traffic().replace({"192.0.2.66": f"evil{code}", "=Scan": f"Scan{code}"})
    data = save(table)
    for done in [
        invoke("inspect", data, "--label", "verdict"),
        train(data, "--epochs", 30),
        invoke("detect", tmp_path / "d", data),
        invoke("detect", tmp_path / "d", data, "--out", tmp_path / "a.csv"),
        invoke("detect", tmp_path / f"no{code}", data),
    ]:
        assert r"\x1b]0;title\x07\x9b2J" in done.output and not set(done.output) & set("\x1b\a\x9b")
    assert pd.read_csv(tmp_path / "a.csv")["src_ip"][0] == f"evil{code}"


def test_a_capture_is_not_written_over(trained, save):
    capture = capture_files("practice")["one-page"]
    other = save(b"\n\r\r\n as a pcapng file begins", "b.pcapng")
    for command in [("flows", capture), ("detect", trained, save(traffic()))]:
        assert "was not replaced" in invoke(*command, "--out", other).output
    assert other.read_bytes().endswith(b"begins")


def test_a_detector_of_practice_data_says_so(save, tmp_path):
    flows = idslab.load(idslab.read("ciciot2023", source="practice"), max_rows=300)
    detector = idslab.Detector(idslab.LightweightMLPClassifier(epochs=1))
    detector.fit(flows.features[::2], flows.labels[::2]).save(tmp_path / "d")
    assert "SIMULATED" in invoke("detect", tmp_path / "d", save(flows.features)).stderr


def test_a_capture_gives_the_same_flows_by_every_road(save, tmp_path):
    path = capture_files("practice")["news-site"]
    packets = packets_of(path)
    expected = to_flows(packets)
    for copy in [save(path.read_bytes(), "a.csv"), save(gzip.compress(path.read_bytes()), "a.gz")]:
        pd.testing.assert_frame_equal(idslab.read(copy), expected)
    done = invoke("flows", path, copy, "--out", tmp_path / "flows.csv")
    assert f"{len(packets):,} packets make {len(expected):,} flows" in done.output
    written = idslab.read(tmp_path / "flows.csv").astype(expected.dtypes)
    pd.testing.assert_frame_equal(written, pd.concat([expected] * 2, ignore_index=True))
    assert "a table already" in invoke("flows", tmp_path / "flows.csv").output
    assert "has no labels" in invoke("inspect", path).output
    cut = save(gzip.compress(path.read_bytes())[:-500], "cut.pcap.gz")
    assert "cut.pcap.gz is cut off" in invoke("flows", cut).output


def test_a_detector_for_captures(save, tmp_path):
    scan, data = capture_files("practice")["syn-scan"], simulated("cicids2017-corrected", 200)
    data["Label"] = np.resize(["BENIGN", "Portscan", "Portscan"], 200)
    invoke("train", save(data), "--columns-of", scan, "--out", tmp_path / "d", "--epochs", 5)
    invoke("flows", scan, "--out", tmp_path / "f.csv")
    direct, by_file = (
        pd.read_csv(io.StringIO(invoke("detect", tmp_path / "d", path).stdout)).drop(columns="file")
        for path in (scan, tmp_path / "f.csv")
    )
    assert len(direct) == len(idslab.read(scan)) and "Src IP" in direct
    pd.testing.assert_frame_equal(direct, by_file)


@pytest.mark.slow
def test_the_default_detector_on_the_real_captures(real_data, tmp_path):
    paths, out = capture_files(), tmp_path / "d"
    invoke("train", "cicids2017-corrected", "--columns-of", paths["one-page"], "--out", out)
    ordinary = []
    for name, capture in catalogue.captures().items():
        done = invoke("detect", out, paths[name])
        alarms = pd.read_csv(io.StringIO(done.stdout))["predicted"] != "Benign"
        if capture.kind == "ordinary":
            ordinary += list(alarms)
        else:
            first_event = done.stderr.split("destination")[1].splitlines()[1].split()[0]
            assert alarms.mean() > 0.9 and int(first_event.replace(",", "")) > 0.9 * len(alarms)
    assert len(ordinary) > 500 and np.mean(ordinary) < 0.15


@pytest.mark.slow
def test_the_examples_of_the_api_page_run(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["again"].columns_ == list(names["X"]) and names["alarm"].any()
