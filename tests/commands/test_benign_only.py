"""`idslab train --benign-only`, and the autoencoder behind it."""

import ast
import json

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT, invoke, simulated

import idslab
from idslab.data.captures import capture_files
from idslab.data.simulated import traffic
from idslab.data.twins import fingerprints
from idslab.errors import IdslabError
from idslab.explanation import baseline_of
from idslab.models.autoencoder import Autoencoder, AutoencoderClassifier
from idslab_tools.commands.benign_only import periods


def ordinary(rows, seed=0):
    """Bytes follow packets, and a flow begins every ten seconds."""
    rng = np.random.default_rng(seed)
    packets = rng.integers(2, 200, rows)
    table = pd.DataFrame({"packets": packets, "bytes": packets * rng.integers(400, 600, rows)})
    return table.assign(
        duration=rng.random(rows).round(3),
        proto=rng.choice(["tcp", "udp"], rows),
        ts=1.9e9 + 10 * np.arange(rows),
    )


def floods(rows):
    return ordinary(rows, 9).assign(packets=10**7, bytes=0)


def train(*arguments, out):
    done = invoke("train", *arguments, "--benign-only", "--epochs", 10, "--out", out, "--json")
    return json.loads(done.stdout) if done.exit_code == 0 else done.output


@pytest.mark.slow
def test_it_saves_evaluates_calibrates_and_detects_like_any_other(save, tmp_path):
    result = train(save(ordinary(2000)), out=(saved := tmp_path / "d"))
    assert result["held_out"] == {"rows": 2000, "flagged": 20}
    assert result["columns"] == ["packets", "bytes", "duration", "proto"]
    new = pd.concat([ordinary(1000, 1).assign(y="Benign"), floods(50).assign(y="Flood")])
    done = invoke("evaluate", saved, file := save(new, "new.csv"), "--label", "y", "--json")
    scores = json.loads(done.stdout)["all"]
    assert scores["harmless"]["share"] < 0.03 and scores["attacks"]["share"] == 1
    quiet = save(ordinary(2000, 2), "quiet.csv")
    invoke("calibrate", saved, quiet, "--false-alarms-a-day", 14, "--out", saved)
    assert "3  Anomaly" in invoke("detect", saved, quiet).stderr
    invoke("detect", saved, file, "--out", tmp_path / "a.csv")
    assert set(pd.read_csv(tmp_path / "a.csv")["predicted"][1000:]) == {"Anomaly"}


def test_the_threshold_is_set_on_whole_periods_that_it_did_not_learn(save, tmp_path):
    table = ordinary(402).drop(columns="ts")
    train(save(table), out=tmp_path / "d")
    table, scores = table.iloc[fingerprints(table).argsort()], []
    for third in range(3):
        held = table.index // 134 == third
        model = AutoencoderClassifier(epochs=10, random_state=0)
        scores += list(idslab.Detector(model, "log").fit(table[~held]).alarm_scores(table[held]))
    detector = idslab.Detector.load(tmp_path / "d")
    assert detector.threshold_ == pytest.approx(sorted(scores)[-5], rel=1e-3)


def test_the_order_of_timed_rows_changes_nothing(save, tmp_path):
    table = ordinary(300)
    table = pd.concat([table, table[:40].assign(ts=table["ts"][:40] + 2500)])  # some come again
    found = set()
    for rows in table, table[::-1], table.sample(frac=1, random_state=0):
        train(save(rows), out=tmp_path / "d")
        detector = idslab.Detector.load(tmp_path / "d")
        found.add((detector.threshold_, *detector.alarm_scores(table)))
    assert len(found) == 1


def test_periods_go_by_time_and_else_by_the_files_order():
    table = ordinary(300).assign(y="Benign").sample(frac=1, random_state=0)
    assert list(periods(idslab.clean(table, label="y"))) == list(table.index // 100)
    for untimed in table.drop(columns="ts"), table.assign(ts=0), table.assign(ts="soon"):
        assert list(periods(idslab.clean(untimed, label="y"))) == list(np.arange(300) // 100)


def test_a_few_lost_packets_are_no_anomaly_but_a_scan_is(save, tmp_path):
    def browsing(rows, seed, lost=()):
        rng = np.random.default_rng(seed)
        table = ordinary(rows, seed).rename(columns={"ts": "time", "proto": "protocol"})
        packets, size = table.pop("packets"), table.pop("bytes")
        table = table.assign(source="192.0.2.1", port=443, packets_out=packets, bytes_out=size)
        table["destination"] = [f"198.51.100.{n}" for n in rng.integers(30, size=rows)]
        is_answered = ~table.index.isin(lost)
        return table.assign(packets_back=packets * is_answered, bytes_back=size * is_answered)

    train(save(browsing(900, 0, range(60, 900, 30))), "--portable", out=tmp_path / "d")
    detector = idslab.Detector.load(tmp_path / "d")
    after_the_loss = idslab.recent(browsing(400, 1, range(200, 212)))[212:262]
    assert detector.inputs(after_the_loss).max() < 2  # those of training run from 0 to 1
    assert (detector.predict(after_the_loss) == "Anomaly").sum() < 5
    scan = browsing(200, 2, range(200)).assign(port=range(200), destination="198.51.100.1")
    assert (detector.predict(scan) == "Anomaly").mean() > 0.9


def test_a_score_is_the_lessons_error_on_the_lessons_inputs(tmp_path):
    X, new = ordinary(300).drop(columns=["ts", "proto"]), floods(5).assign(duration=-3)
    detector = idslab.Detector(AutoencoderClassifier(epochs=2, random_state=0), "log").fit(X)
    detector.save(tmp_path / "d")
    again = idslab.Detector.load(tmp_path / "d")

    def error(rows):
        logs, own = (np.sign(v) * np.log1p(abs(v)) for v in (rows[list(X)], X))
        x = torch.tensor(((logs - own.min()) / (own.max() - own.min())).to_numpy("float32"))
        return ((again.model_.network_.autoencoder(x) - x) ** 2).mean(dim=1).detach().numpy()

    for rows in X, new:
        expected = error(rows) / (error(rows) + np.quantile(error(X), 0.99))
        np.testing.assert_allclose(again.alarm_scores(rows), expected, rtol=1e-3)
        assert (again.alarm_scores(rows) == detector.alarm_scores(rows)).all()
    change = np.log(error(new) / error(baseline_of(again)))
    np.testing.assert_allclose(again.explain(new).sum(axis=1), change, rtol=0.02)
    with pytest.raises(IdslabError, match="harmless rows alone"):
        detector.fit(X, X["packets"] > 100)


def test_its_layers_are_those_that_the_lesson_writes_out():
    source = next(ROOT.glob("notebooks/src/10_*.py")).read_text(encoding="utf-8")
    (taught,) = [x for x in ast.parse(source).body if getattr(x, "name", "") == "Autoencoder"]
    exec(ast.unparse(taught), names := {"nn": torch.nn, "torch": torch, "np": np})
    assert repr(names["Autoencoder"](30, 8)) == repr(Autoencoder(30, 8))


def test_flows_labelled_as_attacks_are_never_taken_as_ordinary(save, tmp_path):
    table = pd.concat([ordinary(200).assign(label="fine"), floods(40).assign(label="Malicious")])
    file, out = save(table), tmp_path / "d"
    assert "Name one with --benign" in train(file, "--label", "label", out=out)
    for options in ["--label", "label", "--benign", "fine"], []:
        assert train(file, *options, out=out)["all_flows"]["flows"] == 200
    done = invoke("calibrate", out, file, "--false-alarms-a-day", 500, "--out", out)
    assert "attacks: 40 flows" in done.output
    assert set(idslab.Detector.load(out).predict(floods(9))) == {"Anomaly"}


def test_nor_are_they_in_the_common_columns(tmp_path):
    log = traffic.stand_in("computer-010", "computer")
    harmless = (idslab.read(log)["label"] == "Benign").sum()
    assert train(log, "--portable", out=tmp_path / "d")["all_flows"]["flows"] == harmless


@pytest.mark.slow
def test_a_catalogue_layout_with_or_without_its_labels(save, tmp_path):
    table = simulated("unsw-nb15", 600)
    labelled, bare = save(table), save(table.drop(columns=["attack_cat", "label"]), "bare.csv")
    normal = (table["attack_cat"] == "Normal").sum()
    for files, flows in ([labelled], normal), ([bare], 600), ([bare, labelled], 600 + normal):
        assert train(*files, out=tmp_path / "d")["all_flows"]["flows"] == flows


def test_it_takes_drop_and_columns_of_and_refuses_what_it_cannot_do(save, tmp_path):
    file, out = save(ordinary(200).assign(ttl=64)), tmp_path / "d"
    other = save(ordinary(5), "other.csv")
    result = train(file, "--drop", "PROTO", "--columns-of", other, out=out)
    assert result["columns"] == ["packets", "bytes", "duration"]
    assert "these have 5" in train(other, out=out)
    assert "Leave out --model" in train(file, "--model", "lm", out=out)
    assert "Only an MLP" in invoke("export", out, "--out", tmp_path / "h").output


@pytest.mark.slow
def test_captures_need_no_labels(tmp_path):
    files = capture_files("practice")
    quiet = [files[name] for name in ("news-site", "voice-assistant", "internet-call")]
    result = train(*quiet, out=tmp_path / "d")
    assert result["simulated"] and result["all_flows"]["flows"] == len(idslab.read(quiet))
    assert invoke("detect", tmp_path / "d", files["syn-scan"]).exit_code == 0
