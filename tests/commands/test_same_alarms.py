"""The same traffic gives the same alarms, however its log was sorted, cut up or saved."""

import io
import itertools
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from logs import (
    FLOWS,
    LABELS,
    LOG,
    PACKETS,
    as_csv,
    capture,
    run,
    save_detectors,
    zeek_json,
    zeek_text,
)

import idslab
from idslab.data import recent, rotation
from idslab.data.attempts import attempts
from idslab.data.networks import open_portable
from idslab.errors import IdslabError
from idslab.events import find_events
from idslab_files import spool
from idslab_files.formats import delimited


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_detectors(tmp_path_factory.mktemp("detectors")) / "portable"


@pytest.fixture(autouse=True)
def little_room(monkeypatch):
    """So that two hundred rows are read in several blocks, and sorted on disk."""
    monkeypatch.setattr(spool, "RUN", 70)
    monkeypatch.setattr(spool, "SLICE", 16)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 8000)


def alarms(saved, *files):
    """Return each flow's class and score in the files' order, the events, and what was said."""
    events = saved.with_name("events.csv")
    done = run("detect", saved, *files, "--events", events)
    assert done.exit_code == 0, done.stderr
    rows = pd.read_csv(io.StringIO(done.stdout), index_col="uid")[["predicted", "score"]]
    return rows, events.read_text(encoding="utf-8-sig"), done.stderr


def with_times(form):
    def write(log):
        times = pd.to_datetime(log["ts"].astype(float), unit="s").dt.round("us")
        return log.assign(ts=times.dt.strftime(form)).to_csv(index=False)

    return write


SAVED_AS = {
    "Zeek's text": zeek_text,
    "JSON": zeek_json,
    "CSV": lambda log: log.to_csv(index=False),
    "decimal commas": lambda log: log.astype({"ts": float, "duration": float}).to_csv(
        index=False, sep=";", decimal=","
    ),
    "Parquet": lambda log: log.astype({"ts": float, "duration": float}).to_parquet(index=False),
    "dates": with_times("%Y-%m-%d %H:%M:%S.%f"),
    "day first": with_times("%d/%m/%Y %H:%M:%S.%f"),
    "month first": with_times("%m/%d/%Y %H:%M:%S.%f"),
}


@pytest.mark.parametrize("seed, form", list(enumerate(SAVED_AS)))
def test_sorting_cutting_and_saving_again_change_no_alarm_and_no_event(seed, form, saved, save):
    rng, log = np.random.default_rng(seed), LOG
    if seed % 2:  # a clock of whole seconds makes many ties
        log = log.assign(ts=log["ts"].str.replace(r"\.\d+", ".000000", regex=True))
    expected, events, _ = alarms(saved, save(zeek_text(log), "whole.log"))
    assert (expected["predicted"] == "Scan").sum() == 150
    orders = [log[::-1], log.sample(frac=1, random_state=rng), log.sort_values("id.resp_p")]
    for number, rows in enumerate(orders):
        edges = [0, *sorted(rng.choice(range(20, 160, 20), number, replace=False)), len(log)]
        pieces = [rows[start:end] for start, end in itertools.pairwise(edges)]
        pieces = [pieces[at] for at in rng.permutation(len(pieces))]
        suffix = ".parquet" if form == "Parquet" else ".log"
        files = [save(SAVED_AS[form](x), f"conn.{at}{suffix}") for at, x in enumerate(pieces)]
        found, found_events, _ = alarms(saved, *files)
        assert found.index.tolist() == pd.concat(pieces)["uid"].tolist()
        pd.testing.assert_frame_equal(found.loc[expected.index], expected, atol=1e-6)
        assert found_events == events


@pytest.mark.parametrize("seed", range(5))
def test_the_past_of_flows_that_tie_or_are_alike_does_not_depend_on_their_order(seed):
    rng = np.random.default_rng(seed)
    flows = idslab.common(FLOWS).sample(400, replace=True, random_state=rng, ignore_index=True)
    flows["time"] = flows["time"].dt.floor("20s")
    if seed % 2:
        flows = flows.drop(columns="source_port")
    shuffled = flows.sample(frac=1, random_state=rng)
    assert idslab.recent(shuffled).sort_index().equals(idslab.recent(flows))


@pytest.mark.parametrize("seed", range(5))
def test_the_sorter_gives_every_row_in_order_and_in_the_same_blocks(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"key": rng.integers(10 ** (seed % 3 + 1), size=900), "name": range(900)})
    sizes = []
    for given in rows, rows.sort_values("key"), rows.sort_values("key", ascending=False):
        sorter = spool.Sorter("key")
        for part in np.split(np.arange(900), np.sort(rng.integers(900, size=20))):
            sorter.add(given.iloc[part])
        blocks = list(sorter)
        assert pd.concat(blocks)["key"].is_monotonic_increasing
        assert pd.concat(blocks).sort_index().equals(rows)
        sizes.append([len(block) for block in blocks])
    assert sizes[0] == sizes[1] == sizes[2]


ZEEK = "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,orig_bytes,resp_bytes,history,"
ZEEK += "orig_pkts,orig_ip_bytes,resp_pkts,resp_ip_bytes\n"


def zeek(rows, save):
    return idslab.read(save(ZEEK + "".join(f"{row}\n" for row in rows)))


def test_zeek_s_retries_are_one_attempt(save):
    calls = [(1.7e9 + 80 * n, f"192.0.2.1,{40_000 + n},192.0.2.9,50,tcp") for n in range(30)]
    as_one = zeek([f"{at},{ends},32,0,0,S,6,360,0,0" for at, ends in calls], save)
    tries = {0: "3,0,0,S,3,180", 7: "-,-,-,S,1,60", 16: "-,-,-,S,1,60", 32: "-,-,-,S,1,60"}
    logged = zeek([f"{at + x},{ends},{tries[x]},0,0" for at, ends in calls for x in tries], save)
    expected = idslab.recent(as_one)[recent.COLUMNS].to_numpy()
    assert (idslab.recent(logged)[recent.COLUMNS] == expected.repeat(4, axis=0)).all(axis=None)
    assert idslab.recent(logged).iloc[-1][["pair_gap", "pair_irregularity"]].tolist() == [80, 0]
    joined = attempts(logged[::-1])
    assert joined.index.tolist() == list(range(0, 120, 4))
    assert joined.to_numpy().tolist() == idslab.common(as_one).to_numpy().tolist()


@pytest.mark.parametrize(
    "gap, row, expected",
    [
        (0.01, "tcp,-,-,-,S,1,60,0,0", 200),
        (64, "udp,-,-,-,D,1,76,0,0", 200),
        (5, "tcp,0.1,0,0,Sr,1,60,1,40", 200),
        (50, "tcp,-,-,-,S,1,60,0,0", 198),
    ],
    ids=["a flood", "UDP", "refused", "all day"],
)
def test_keeping_one_source_port_hides_nothing(gap, row, expected, save):
    log = zeek([f"{1.7e9 + gap * n},192.0.2.1,9,192.0.2.9,80,{row}" for n in range(200)], save)
    assert len(attempts(log)) == expected


def test_ends_that_zeek_swapped_are_put_back_and_a_late_answer_is_left(save):
    sent = zeek(["1700000000,192.0.2.9,161,192.0.2.1,3299,udp,-,-,-,D,1,54,0,0"], save)
    swapped = zeek(["1700000000,192.0.2.1,3299,192.0.2.9,161,udp,-,-,-,^d,0,0,1,54"], save)
    expected = idslab.common(sent).to_numpy().tolist()
    for table in swapped, swapped.drop(columns="history"):
        assert idslab.common(table).to_numpy().tolist() == expected
    for history in "d", "Cd":
        assert idslab.common(swapped.assign(history=history))["source"][0] == "192.0.2.1"


@pytest.mark.parametrize(
    "destination, protocol, expected",
    [
        *((group, "udp", 0) for group in ["ff02::1", "FF02::FB", "239.255.255.250", "10.0.0.255"]),
        ("fe80::1", "icmp", 0),
        ("fe80::1", "tcp", 1),
        ("22.4.0.1", "icmp", 1),
        ("ff::1", "icmp", 1),
    ],
)
def test_an_announcement_is_not_unanswered(destination, protocol, expected, save):
    log = zeek([f"1700000000,192.0.2.1,9,{destination},9,{protocol},-,-,-,-,1,72,0,0"], save)
    assert idslab.recent(log)["source_unanswered"][0] == expected


def test_one_direction_is_noticed(saved, save):
    both = alarms(saved, save(as_csv(LOG)))[2]
    assert "one direction" not in both and "No column is unlike" in both
    half = LOG.assign(resp_pkts=0, resp_bytes=0, resp_ip_bytes=0)
    for rows in half, half[half["proto"] == "udp"], pd.concat([half, LOG[LOG["proto"] == "udp"]]):
        said = alarms(saved, save(as_csv(rows)))[2]
        assert "one direction" in said and "No column is unlike" not in said


def test_events_and_explanations_take_the_table_that_predict_takes(saved, save):
    detector, log = idslab.Detector.load(saved), idslab.read(save(zeek_text(LOG)))
    flows = idslab.recent(log)
    events = find_events(detector, log[::-1])
    assert events.equals(find_events(detector, flows)) and events["flows"].tolist() == [150]
    worst = events.index
    for picked in log.loc[worst], log[detector.predict(log) == "Scan"], log[:1]:
        with pytest.raises(IdslabError, match=r"idslab.recent\(table\).loc"):
            detector.explain(picked)
    parts = detector.explain(flows.loc[worst])
    np.testing.assert_allclose(parts, detector.explain(log).loc[worst], atol=1e-4)


def labelled(log):
    return zeek_text(log.assign(label=LABELS[log.index]))


def test_rotated_pieces_are_one_recording_to_learn_from(save):
    pieces = [save(labelled(LOG[at : at + 50]), f"conn.{at}.log") for at in (100, 0, 150, 50)]
    whole = open_portable(save(labelled(LOG), "whole.log"), "label").whole()
    source = open_portable(pieces, "label")
    assert source.whole().drop(columns="recording").equals(whole.drop(columns="recording"))
    assert set(source.whole()["recording"]) == {"conn.100.log and 3 more"}
    assert "pieces of one log" in source.notes_on_files[0]


def test_training_joins_the_same_pieces_as_detecting(saved, save, tmp_path):
    halves = [labelled(LOG[:100]), labelled(LOG[100:])]
    with zipfile.ZipFile(packed := tmp_path / "logs.zip", "w") as archive:
        archive.writestr("home.log", labelled(LOG[::2]))
        archive.writestr("work.log", labelled(LOG[1::2]))
    folders = [tmp_path / "monday" / "conn.log", tmp_path / "current" / "conn.log"]
    for path, half in zip(folders, halves, strict=True):
        path.parent.mkdir()
        path.write_text(half)
    for files, recordings in ([packed], 2), (folders, 1):
        assert open_portable(files, "label").whole()["recording"].nunique() == recordings
        assert ("pieces of one log" in run("detect", saved, *files).stderr) == (recordings == 1)


def test_training_measures_a_rotated_capture_as_one(save):
    pieces = [
        save(capture(PACKETS[at : at + 200]), f"a{at}.pcap") for at in range(0, len(PACKETS), 200)
    ]
    whole = open_portable(save(capture(PACKETS), "whole.pcap"), None, needs_label=False).whole()
    joined = open_portable(pieces, None, needs_label=False).whole()
    assert joined.drop(columns="recording").equals(whole.drop(columns="recording"))


def test_other_networks_other_weeks_and_copies_are_not_pieces():
    flows = idslab.common(FLOWS)
    tables = {
        "conn.1.log": flows[:90],
        "conn.2.log": flows[90:],
        "conn.2.log.gz": flows[90:],
        "conn.3.log": flows.assign(source="a" + flows["source"], destination="b"),
        "conn.4.log": flows.assign(time=flows["time"] + pd.Timedelta(days=7)),
        "work.log": flows[::2],
    }
    pieces = [rotation.Piece(name) for name in tables]
    for piece in pieces:
        piece.add(tables[piece.name])
    assert [log.positions for log in rotation.logs_of(pieces)] == [[0, 1], [2], [3], [4], [5]]


def test_a_date_far_down_a_file_settles_those_above_and_none_is_guessed(saved, save):
    flows = pd.concat([FLOWS] * 4, ignore_index=True).assign(Timestamp="7/4/2010 20:24")
    done = run("detect", saved, save(flows))
    assert done.exit_code == 1 and "'7/4/2010 20:24'" in done.stderr and "ambiguous" in done.stderr
    own = saved.with_name("capture")  # its alarms need no times
    assert "events have no times" in run("detect", own, save(flows)).stderr
    assert run("detect", own, save(flows), "--events", saved.with_name("e.csv")).exit_code == 1
    flows.loc[len(flows) - 1, "Timestamp"] = "7/13/2010 20:24"
    for detector in saved, own:
        said = run("detect", detector, save(flows)).stderr
        assert "2010-07-04 20:24" in said and "2010-04-07" not in said


def test_a_portable_detector_of_format_2_gives_the_scores_that_it_gave():
    """Release 0.3.0 trained it on these simulated flows, with 17 columns of the recent past."""
    kept = ROOT / "tests" / "fixtures" / "detectors"
    detector = idslab.Detector.load(kept / "format-2-portable.detector")
    expected = json.loads((kept / "answers-portable.json").read_text())
    np.testing.assert_allclose(detector.alarm_scores(FLOWS[::-1])[::-1], expected, atol=1e-5)


def test_pieces_may_have_any_names_overlap_or_be_empty(saved, save):
    log = LOG.sort_index()
    log = log.assign(ts=(log["ts"].astype(float) + 7e-6).map("{:.6f}".format))
    expected, events, _ = alarms(saved, save(zeek_text(log), "whole.log"))
    cuts = {"part_aa": log[:50], "part_ab": log[50:120], "part_ac": log[:0], "part_ad": log[120:]}
    found, found_events, said = alarms(saved, *(save(as_csv(x), name) for name, x in cuts.items()))
    assert found.equals(expected.set_axis(found.index)) and found_events == events
    assert "part_ac has no rows" in said
    both = [save(zeek_text(x), f"conn.{len(x)}.log") for x in (log[:120], log[60:])]
    found = alarms(saved, *both)[0]
    pd.testing.assert_frame_equal(found, expected.loc[found.index], atol=1e-6)


@pytest.mark.parametrize("written", ["1.70001E+09", "2023-11-14", "45244.93"])
def test_times_that_a_spreadsheet_has_spoilt_are_refused(written, saved, save):
    path = save(as_csv(LOG.assign(ts=written)))
    assert "lost their seconds" in run("detect", saved, path).stderr
    with pytest.raises(IdslabError, match="lost their seconds"):
        idslab.recent(idslab.read(path))
