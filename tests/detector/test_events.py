"""Alarms become events, each with its reasons in words."""

import numpy as np
import pandas as pd
import pytest
from helpers import invoke
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab import events
from idslab.data import known_columns
from idslab.data.common import FEATURES, METERS
from idslab.data.recent import COLUMNS
from idslab.errors import IdslabError
from idslab.events import Events, find_events, wording

START = pd.Timestamp("2030-01-31 09:00")


def flows_of(*groups, answered=False):
    """Make the common columns from (seconds, source, destination, port), in time order."""
    table = pd.DataFrame(
        [row for group in groups for row in group],
        columns=["time", "source", "destination", "port"],
    ).sort_values("time", kind="stable", ignore_index=True)
    return table.assign(
        time=START + pd.to_timedelta(table["time"], "s"),
        protocol="tcp",
        duration=0.5,
        packets_out=1,
        packets_back=9 * answered,
        bytes_out=0,
        bytes_back=0,
    )


SCAN = [(n / 10, "scanner", "victim", n + 1) for n in range(600)]
SWEEP = [(n, "sweeper", f"host {n}", 23) for n in range(40)]
FLOOD = [(30 + n / 100, f"forged {n}", "victim", 80) for n in range(300)]
TWICE = [(seconds, "odd", "one", 443) for seconds in (5, 65, 4 * 3600)]
DAY = flows_of(SCAN, SWEEP, FLOOD, TWICE)


@pytest.fixture(scope="module")
def detector():
    rows = pd.concat([flows_of(SCAN), flows_of(SCAN, answered=True)])[FEATURES]
    model = idslab.LightweightMLPClassifier(epochs=30, learning_rate=0.01, random_state=0)
    return idslab.Detector(model).fit(rows, np.where(rows["packets_back"], "Benign", "Attack"))


def grouped(alarms, cuts=(), scores=None):
    found, ended = Events(alarms.columns), []
    scores = np.ones(len(alarms)) if scores is None else scores
    for at in np.split(np.arange(len(alarms)), cuts):
        ended += found.add(alarms.iloc[at], np.full(len(at), "Attack"), scores[at])
    return ended + found.close()


def test_a_scan_a_sweep_and_a_flood_are_one_event_each_and_a_return_is_another(detector):
    ordinary = flows_of([(n, "me", "victim", 80) for n in range(50)], answered=True)
    day = pd.concat([DAY, ordinary]).sort_values("time", kind="stable", ignore_index=True)
    table = find_events(detector, day)
    assert table[["source", "destination", "ports", "flows"]].to_numpy().tolist() == [
        ["scanner", "victim", "600 ports from 1 to 600", 600],
        ["sweeper", "40 addresses", "23", 40],
        ["odd", "one", "443", 2],
        ["300 addresses", "victim", "80", 300],
        ["odd", "one", "443", 1],
    ]
    assert (table["last"] - table["first"]).dt.total_seconds().tolist() == [59.9, 39, 60, 2.99, 0]
    assert table["why"].str.startswith("0 packets back").all()
    np.testing.assert_allclose(table["score"], detector.alarm_scores(day.loc[table.index]), 1e-6)
    assert table["score"].iloc[0] == detector.alarm_scores(day)[day["source"] == "scanner"].max()
    assert list(find_events(detector, ordinary).columns) == events.COLUMNS


def test_many_ports_of_many_hosts_are_one_scan():
    rows = [(host, "scanner", f"host {host}", port) for host in range(30) for port in range(200)]
    assert [(x.ends, x.flows) for x in grouped(flows_of(rows))] == [(("scanner", None), 6000)]


def test_a_flood_does_not_hide_an_attack_that_begins_during_it():
    late = [(40 + n, "guesser", "victim", 22) for n in range(500)]
    flows = {x.ends: x.flows for x in grouped(flows_of(FLOOD, late))}
    assert flows == {(None, "victim"): 300 + events.BUSY, ("guesser", "victim"): 500 - events.BUSY}


@pytest.mark.parametrize("seed", range(5))
def test_blocks_change_nothing_and_every_alarm_is_in_one_event(seed, monkeypatch):
    monkeypatch.setattr(events, "MOST_OPEN", 120)
    rng, count = np.random.default_rng(seed), 1500
    times = rng.choice([0, 1, 2000], count, p=[0.5, 0.497, 0.003]).cumsum()
    alarms = flows_of(zip(times, *rng.zipf(1.3, (3, count)) % 999, strict=True))
    alarms["time"] += pd.to_timedelta(np.arange(count), "us")
    scores, cuts = rng.random(count).round(1), np.sort(rng.integers(0, count, 12))
    order = rng.permutation(count)
    whole, cut, shuffled = (
        [vars(x) for x in grouped(*given)]
        for given in [
            (alarms, [], scores),
            (alarms, cuts, scores),
            (alarms.iloc[order], [], scores[order]),
        ]
    )
    assert whole == cut == shuffled and sum(x["flows"] for x in whole) == count
    late = alarms["time"] - pd.to_timedelta(rng.integers(0, 300, count), "s")  # logged as they end
    assert sum(x.flows for x in grouped(alarms.assign(time=late), cuts, scores)) == count
    assert any(None in x["ends"] for x in whole)
    assert all(scores[x["flow"][0]] == x["score"] for x in whole)


def test_what_is_held_is_bounded(detector, monkeypatch):
    monkeypatch.setattr(events, "MOST_OPEN", 50)
    monkeypatch.setattr(events, "MOST_PARTNERS", 100)
    assert find_events(detector, flows_of(FLOOD))["source"].tolist() == ["over 100 addresses"]
    alarms, found = flows_of([(0, f"a{n}", f"b{n}", 1) for n in range(500)]), Events(DAY.columns)
    assert len(found.add(alarms, np.zeros(500), np.ones(500))) == 450
    assert len(found.open) == 50 and len(found._pairs) == 100


def test_flows_with_no_times_ports_or_gradients_still_make_events():
    table = pd.DataFrame({"src": "a", "dst": ["b", None, "b", "b"], "size": [1, 1, 1, 9]})
    forest = idslab.Detector(DecisionTreeClassifier())
    forest.fit(table[["size"]], ["DoS", "DoS", "DoS", "Benign"])
    found = find_events(forest, table)
    assert sorted(found["flows"]) == [1, 2] and found["first"].isna().all()
    assert set(found["why"]) == set(found["ports"]) == {""}
    with pytest.raises(IdslabError, match="no addresses"):
        find_events(forest, table[["size"]])


@pytest.mark.parametrize("meter", METERS)
def test_each_meters_addresses_port_and_time_are_found(meter):
    columns = METERS[meter]["columns"]
    for at in 0, -1:
        found = events.find_names(names[at] for names in columns.values())
        found.setdefault("start", found.get("time"))
        ours = {"source": "source", "destination": "destination"}
        for kind, name in (ours | {"destination_port": "port", "start": "time"}).items():
            assert found[kind] == columns[name][at]


def test_values_are_worded_in_their_own_units():
    def worded(table, names):
        return [wording.in_words(table, names)(0, at) for at in range(len(names))]

    flow = {"Total Fwd Packet": 1, "Total Bwd packets": 12000, "Flow Duration": 2500}
    flow |= {"Dst Port": 8080.0, "mine": 0.123456, "Flow IAT Max": None}
    assert worded(pd.DataFrame([flow]), list(flow)) == [
        *("1 packet sent", "12,000 packets back", "lasted 2.5 ms", "to port 8080"),
        *("mine is 0.123", "no Flow IAT Max"),
    ]
    zeek = pd.DataFrame([{"id.orig_h": "a", "id.resp_p": "x{0}", "duration": 90, "proto": "{n}"}])
    assert worded(zeek, list(zeek)[1:]) == ["id.resp_p is x{0}", "lasted 1.5 min", "protocol {n}"]
    assert worded(zeek[["duration"]], ["duration"]) == ["duration is 90"]  # in no known unit


def test_every_phrase_is_of_a_real_column_and_can_be_filled_in():
    for meter in wording.METERS.values():
        known = {x for name in meter["layouts"] for x in known_columns.layouts()[name].columns}
        assert set(meter["columns"]) <= known
        assert all("2" in wording._worded(2, "", x) for x in meter["columns"].values())
    assert set(wording.METERS["common"]["columns"]) == {*FEATURES, *COLUMNS}


def test_the_command_writes_the_events_and_shows_the_same(detector, save, tmp_path):
    detector.save(saved := tmp_path / "d")
    day = DAY.replace({"scanner": "=cmd|' /C calc'!A0"})
    pieces, out = [save(day[:500], "day.1.csv"), save(day[500:], "day.2.csv")], tmp_path / "e.csv"
    for _ in range(2):  # an earlier output is replaced
        done = invoke("detect", saved, *pieces, "--events", out)
    written = pd.read_csv(out, parse_dates=["first", "last"]).sort_values(["first", "source"])
    expected = find_events(detector, day).sort_values(["first", "source"])
    expected["source"] = expected["source"].str.replace("=", "'=")
    for name in set(events.COLUMNS) - {"score"}:
        assert written[name].tolist() == expected[name].tolist()
    assert "300  300 addresses -> victim, mostly Attack\n" in done.stderr
    assert "2030-01-31 09:00:30 to 2030-01-31 09:00:32, port 80, highest" in done.stderr
    assert all(why in done.stderr for why in expected["why"])


def test_recordings_given_latest_first_are_not_run_together(detector, save, tmp_path):
    detector.save(saved := tmp_path / "d")
    later = save(flows_of([(86400, "odd", "one", 443)]), "later.csv")
    assert invoke("detect", saved, later, save(flows_of(TWICE))).stderr.count("odd -> one") == 3


def test_events_destroy_no_file(detector, save, tmp_path):
    detector.save(saved := tmp_path / "d")
    day, nameless = save(DAY), save(DAY[FEATURES], "nameless.csv")
    invoke("detect", saved, day, "--out", tmp_path / "alarms.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for target in before:
        assert "was not replaced" in invoke("detect", saved, day, "--events", target).output
    new = tmp_path / "new.csv"
    assert "its own" in invoke("detect", saved, day, "--events", new, "--out", new).output
    assert "no addr" in invoke("detect", saved, nameless, "--events", new).output
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
