"""What `idslab calibrate` takes as quiet, and what it says a threshold costs. All is made up."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, invoke, simulated

import idslab
from idslab.data.harmless import plainly_hostile
from idslab_tools.commands.known_attacks import known_attacks

NOON = 1893585600  # 2030-01-02 12:00:00 UTC
FEATURES = ["orig_pkts", "resp_pkts", "orig_bytes", "resp_bytes"]


def log(rows, seconds, answered=True, seed=0, **columns):
    """A Zeek log of one machine's flows to a few servers."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"ts": NOON + np.linspace(0, seconds, rows), "proto": "tcp"})
    table["id.orig_h"], table["id.orig_p"] = "192.0.2.1", rng.integers(1024, 60000, rows)
    table["id.resp_h"], table["id.resp_p"] = machines(rng.integers(5, size=rows)), 443
    for end in "orig", "resp":
        table[f"{end}_pkts"] = rng.integers(5, 40, rows) if answered else int(end == "orig")
        table[f"{end}_bytes"] = rng.integers(200, 9000, rows) if answered else 0
        table[f"{end}_ip_bytes"] = table[f"{end}_bytes"] + 40 * table[f"{end}_pkts"]
    return table.assign(duration=rng.random(rows).round(3), **columns)


def machines(numbers):
    return [f"10.0.{n // 250}.{n % 250}" for n in numbers]


QUIET = log(6000, 80_000)
ATTACKS = {
    "port scan": log(150, 9, False, **{"id.resp_h": "10.0.0.1", "id.resp_p": range(150)}),
    "sweep": log(150, 900, False, **{"id.resp_h": machines(range(150))}),
    "block scan": log(
        400, 90, False, **{"id.resp_h": machines(range(20)) * 20, "id.resp_p": np.arange(400) // 20}
    ),
    "probes": log(
        60,
        3000,
        False,
        **{"id.orig_h": machines(range(60)), "id.resp_h": "192.0.2.1", "id.resp_p": range(60)},
    ),
    "flood": log(1200, 5, False, **{"id.resp_h": "10.0.0.1"}),
    "calls home": log(7000, 80_000, False),
    "one bot": log(400, 80_000, False, **{"id.resp_h": "10.0.9.9"}),
}


@pytest.fixture
def saved(tmp_path):
    """A detector of unanswered flows that is never very sure, as a portable one isn't."""
    table = pd.concat([log(200, 9), log(200, 9, False)])[FEATURES]
    labels = ["Benign"] * 240 + ["Scan"] * 160
    detector = idslab.Detector(idslab.LMClassifier(2, 8, random_state=0)).fit(table, labels)
    detector.origin_ = replace(detector.origin_, layout="zeek")
    detector.save(tmp_path / "d")
    return tmp_path / "d"


def calibrate(saved, *arguments, budget=20):
    out = saved.with_name("new")
    options = ["--false-alarms-a-day", budget, "--out", out, "--json"]
    done = invoke("calibrate", saved, *arguments, *options)
    assert out.exists() == (done.exit_code == 0), done.output
    out.unlink(missing_ok=True)
    return json.loads(done.stdout) | {"said": done.stderr} if done.exit_code == 0 else done.output


@pytest.mark.parametrize("attack", ATTACKS)
def test_a_log_that_holds_attacks_is_refused_unless_they_are_labelled(attack, saved, save):
    table = pd.concat([QUIET.assign(y="Benign"), ATTACKS[attack].assign(y="Bad")])
    file, flows = save(table.sample(frac=1, random_state=0)), len(ATTACKS[attack])
    assert "don't look quiet" in calibrate(saved, file)
    result = calibrate(saved, file, "--label", "y")
    assert result["harmless"]["flows"] == len(QUIET)
    assert result["attacks"] == {"Bad": {"flows": flows, "before": flows, "now": flows}}


def test_on_ones_word_it_goes_on_and_says_what_is_lost(saved, save):
    file = save(pd.concat([QUIET, ATTACKS["sweep"]]))
    result = calibrate(saved, file, "--surely-quiet")
    assert result["known_attacks"] == {"simulated probes": {"flows": 200, "before": 200, "now": 0}}
    assert "MISSES most" in result["said"] and "SIMULATED" in result["said"]
    assert not result["simulated"]  # the detector and its threshold owe nothing to them
    blind = idslab.Detector.load(saved)
    blind.threshold_ = result["threshold"]
    blind.save(saved)
    assert "don't look quiet" in calibrate(saved, file)
    assert f"was {blind.threshold_:.12g}," in calibrate(saved, save(QUIET))["said"]


def test_many_false_alarms_are_no_reason_to_refuse(saved, save):
    dead_servers = log(4000, 80_000, False, **{"id.orig_h": machines(range(100)) * 40})
    result = calibrate(saved, save(pd.concat([QUIET, dead_servers])))
    assert result["harmless"] == {"flows": 10_000, "before": 4000, "now": 0}


def test_with_no_addresses_it_goes_by_how_sure_the_detector_is(save, tmp_path):
    table = pd.concat([log(700, 9), log(300, 9, False)])[FEATURES]
    model, saved = idslab.LMClassifier(2, 20, random_state=0), tmp_path / "d"
    labels = ["Benign"] * 700 + ["Scan"] * 300
    idslab.Detector(model).fit(table, labels, layout="").save(saved)  # of an unknown meter
    assert "don't look quiet" in calibrate(saved, save(table), "--flows-a-day", 1000)
    result = calibrate(saved, save(table[:700]), "--flows-a-day", 1000)
    assert result["known_attacks"] == {} and "UNKNOWN" in result["said"]


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        (["Benign", "Okiru", "Okiru"], []),
        (["0", "0", "1"], []),
        (["ok", "bad", "ok"], ["--benign", "ok"]),
        (["Benign", "Unknown", "Scan"], ["--leave-out", "Unknown"]),
        (["Benign", "Unknown", "Scan"], ["--relabel", "Unknown=Benign"]),
    ],
)
def test_labels_mean_what_they_mean_to_evaluate(labels, options, saved, save):
    file = save(QUIET.assign(label=labels * 2000))
    done = invoke("evaluate", saved, file, "--label", "label", *options, "--json")
    expected = json.loads(done.stdout)["all"]
    for named in ["--label", "label"], []:
        result = calibrate(saved, file, *named, *options)
        assert result["harmless"]["flows"] == expected["harmless"]["flows"]
        assert sum(x["flows"] for x in result["attacks"].values()) == expected["attacks"]["flows"]


def test_a_doubt_stops_it_only_where_labels_were_asked_for(saved, save):
    file = save(QUIET.assign(label=["Benign", "Unknown", "", "Okiru"] * 1500))
    assert "labels are blank" in calibrate(saved, file, "--label", "label")
    result = calibrate(saved, file)
    assert result["harmless"]["flows"] == 4500 and list(result["attacks"]) == ["Okiru"]
    assert "Name one with --label" in calibrate(saved, save(QUIET), "--benign", "ok")


def test_a_labelled_file_may_go_beside_an_unlabelled_one(saved, save):
    attacks = save(ATTACKS["sweep"].assign(label="Malicious"), "attacks.csv")
    result = calibrate(saved, save(QUIET), attacks)
    assert result["harmless"]["flows"] == 6000 and result["attacks"]["Malicious"]["now"] == 150


@pytest.mark.parametrize(
    ("labels", "hostile"),
    [
        (["fine", "Malicious", "not malicious"], ["Malicious"]),
        (["Benign", "Okiru", "Unknown", "-", ""], ["Okiru"]),
        (["Normal", "not normal", "no attack"], ["not normal"]),
        (["0", "1", ""], ["1"]),
    ],
)
def test_which_labels_are_plainly_attacks(labels, hostile):
    assert plainly_hostile(labels) == hostile


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["unsw-nb15", None], ids=["format 2", "format 1"])
def test_known_attacks_are_those_of_the_detectors_own_dataset(layout, save):
    flows = idslab.load(save(simulated("unsw-nb15")), classes="binary")
    detector = idslab.Detector(idslab.LMClassifier(2, 2), text="codes")
    detector.fit(flows.features, flows.labels)
    detector.origin_.layout = layout and detector.origin_.layout
    ((name, rows),) = known_attacks(detector).items()
    table = idslab.read("unsw-nb15", "practice")
    assert name.startswith("simulated unsw-nb15/")
    expected = detector.alarm_scores(table[table["attack_cat"] != "Normal"])
    np.testing.assert_allclose(rows["score"], expected, atol=1e-5)


def test_an_old_detector_of_ones_own_table_has_none():
    assert not known_attacks(
        idslab.Detector.load(ROOT / "tests/fixtures/detectors/format-1-lm.detector")
    )
