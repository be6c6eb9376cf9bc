"""A file, its rotated pieces and a pipe give the same answers, and a pipe gives them as it goes."""

import gzip
import io
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import dpkt
import numpy as np
import pandas as pd
import pytest
from helpers import BIN, until
from logs import (
    FLOWS,
    LOG,
    PACKETS,
    answers,
    as_csv,
    capture,
    eve,
    run,
    save_detectors,
    zeek_json,
    zeek_text,
)

import idslab
from idslab.data import recent, stream
from idslab.data.meter import SYN
from idslab.data.simulated.traffic import START, Packet
from idslab.data.sources import open_files
from idslab.events import QUIET
from idslab_files import Pipe
from idslab_files.live import pipe
from idslab_tools.commands import checked_input, detect, stdin

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_detectors(tmp_path_factory.mktemp("detectors"))


@pytest.fixture
def in_scraps(monkeypatch):
    """Make a pipe deliver so many bytes at a time, wherever that cuts it."""
    return lambda size: [monkeypatch.setattr(pipe, name, size) for name in ("ENOUGH", "ROOM")]


@pytest.mark.parametrize(
    "kind, writer", [("capture", dpkt.pcap.Writer), ("portable", dpkt.pcapng.Writer)]
)
def test_a_capture_its_pieces_and_a_pipe_agree(kind, writer, saved, save, in_scraps):
    whole = capture(PACKETS, writer)
    rows, events = expected = answers(saved / kind, save(whole, "whole.pcap"))
    assert rows.count("\n") == len(FLOWS) + 1 and "150 ports from 1 to 150" in events
    cuts = range(0, len(PACKETS), 200)
    pieces = [save(capture(PACKETS[at : at + 200], writer), f"cap.pcap{at}") for at in cuts]
    assert len(pieces) > 2 and answers(saved / kind, *pieces) == expected
    in_scraps(len(whole) // 7)
    assert answers(saved / kind, "-", given=whole) == expected
    table = idslab.recent(FLOWS) if kind == "portable" else FLOWS
    direct = idslab.Detector.load(saved / kind).alarm_scores(table)
    np.testing.assert_allclose(pd.read_csv(io.StringIO(rows))["score"], direct, atol=1e-6)


@pytest.mark.parametrize(
    "kind, form",
    [("zeek", zeek_text), *(("portable", x) for x in (zeek_text, zeek_json, eve, as_csv))],
)
def test_a_log_its_pieces_and_a_pipe_agree(kind, form, saved, save, in_scraps):
    log = LOG.sort_index()  # by their starts, so that no flow comes too late for another's past
    whole = save(form(log), "whole.log")
    rows, events = expected = answers(saved / kind, whole)
    assert "203.0.113.66,198.51.100.80" in events
    texts = [form(log[:60]), form(log[60:61]), form(log[61:])]  # they are cut during the scan
    pieces = [save(gzip.compress(texts[0].encode()), "conn.log.2.gz")]
    pieces += [save(texts[1], "conn.log.1"), save(texts[2], "conn.log")]
    in_scraps(sum(map(len, texts)) // 5)
    assert answers(saved / kind, "-", given="".join(texts)) == expected
    assert answers(saved / kind, *pieces) == expected
    if kind == "portable":
        direct = idslab.Detector.load(saved / kind).alarm_scores(idslab.recent(idslab.read(whole)))
        np.testing.assert_allclose(pd.read_csv(io.StringIO(rows))["score"], direct, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_a_pipe_copes_with_a_meter_s_own_disorder(seed, saved, save, in_scraps):
    """Zeek writes a flow when it ends, and Suricata some time after that, in no order."""
    ends = LOG["ts"].astype(float) + LOG["duration"].astype(float).fillna(0)
    log = LOG.iloc[np.argsort(ends + np.random.default_rng(seed).uniform(0, 30 * seed, len(LOG)))]
    in_scraps(len(text := zeek_text(log)) // 8)
    piped, from_file = (
        run("detect", saved / "portable", "-", given=text),
        answers(saved / "portable", save(text)),
    )
    classes = [pd.read_csv(io.StringIO(x))["predicted"] for x in (piped.stdout, from_file[0])]
    assert classes[0].equals(classes[1]) and "out of order" not in piped.stderr


def test_a_pipe_says_when_the_disorder_is_too_much(saved, in_scraps):
    hours = LOG.sort_index().assign(ts=[f"{1.7e9 - 60 * n}" for n in range(len(LOG))])
    in_scraps(len(text := zeek_text(hours)) // 4)
    assert run("detect", saved / "portable", "-", given=text).stderr.count("out of order") == 1


@pytest.mark.parametrize("kind", ["zeek", "portable"])
def test_a_damaged_cell_costs_one_line(kind, saved, in_scraps):
    log = LOG[:40].astype({"resp_pkts": object})
    log.iloc[20, 0] = "1700000" + log.iloc[20, 0]  # a line cut short, and the next one after it
    log.iloc[30, list(log).index("resp_pkts")] = "1x"
    in_scraps(len(text := zeek_text(log)) // 3)
    done = run("detect", saved / kind, "-", given=text)
    lost = set(log["uid"]) - set(pd.read_csv(io.StringIO(done.stdout))["uid"])
    assert done.exit_code == 0 and log["uid"].iloc[30] in lost
    if kind == "portable":  # the other needs no times
        assert lost == set(log["uid"].iloc[[20, 30]]) and log.iloc[20, 0] in done.stderr


def later(log, seconds):
    return log.assign(ts=(log["ts"].astype(float) + seconds).map("{:.6f}".format))


@pytest.mark.parametrize("ahead", [1, 2, 20])
@pytest.mark.parametrize("scraps", [1, 12])
def test_a_clock_that_was_ahead_does_not_run_events_together(ahead, scraps, saved, in_scraps):
    scan = LOG[LOG["id.orig_h"] == "203.0.113.66"][:40]
    future = later(LOG[LOG["id.orig_h"] != "203.0.113.66"][:ahead], 3e7)
    text = zeek_text(pd.concat([scan, future, later(scan, 7200), later(scan, 14400)]))
    in_scraps(len(text) // scraps + 1)
    events = pd.read_csv(io.StringIO(answers(saved / "zeek", "-", given=text)[1]))
    assert events["flows"].tolist() == [40, 40, 40]


@posix
@pytest.mark.parametrize("then", ["harmless flows", "silence"])
def test_an_event_is_written_once_it_has_been_quiet(then, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(pipe, "PACE", 0.02)
    is_scan = LOG["id.orig_h"] == "203.0.113.66"
    last = LOG["ts"][is_scan].astype(float).max()
    quiet = QUIET - 0.5 if then == "silence" else QUIET + 1
    calm = LOG[~is_scan & (LOG["resp_pkts"] > 0)][:3].assign(ts=f"{last + quiet:.6f}")
    os.mkfifo(named := tmp_path / "named")
    events = tmp_path / "events.csv"
    options = saved / "zeek", [str(named)], tmp_path / "alarms.csv", events, print
    with ThreadPoolExecutor(1) as pool, monkeypatch.context() as patch:
        patch.setattr(stdin, "SIGNALS", [])  # only the main thread can heed them
        watch = pool.submit(detect.detect, *options)
        with named.open("w") as writer:
            writer.write(zeek_text(pd.concat([LOG[is_scan], calm])))
            writer.flush()
            until(lambda: events.exists() and "203.0.113.66" in events.read_text(), 30)
        watch.result()
    assert pd.read_csv(events)["flows"].tolist() == [150]


def test_other_recordings_are_not_one_anothers_past(saved, save):
    def scores(*files):
        return pd.read_csv(io.StringIO(run("detect", saved / "portable", *files).stdout))["score"]

    copies = [save(zeek_text(LOG), f"conn-{n}.log") for n in (1, 2)]
    assert scores(*copies).tolist() == 2 * scores(copies[0]).tolist()
    home, work = save(zeek_text(LOG[::2]), "home.log"), save(zeek_text(LOG[1::2]), "work.log")
    apart = scores(work).tolist()
    assert scores(home, work)[-len(apart) :].tolist() == apart != scores(copies[0])[1::2].tolist()


def test_a_table_with_the_common_columns_gains_its_past_by_recording(saved, save):
    table = pd.concat([idslab.common(FLOWS).assign(recording=x) for x in "ab"], ignore_index=True)
    found = [
        pd.read_csv(io.StringIO(run("detect", saved / "portable", save(x)).stdout))["score"]
        for x in (table, idslab.recent(table))
    ]
    assert set(recent.COLUMNS).isdisjoint(table) and found[0].tolist() == found[1].tolist()


@pytest.mark.parametrize("before", ["", "#types\ttime\tstring\n"])
@pytest.mark.parametrize("newer", [{}, {"ip_proto": 6}])
def test_tail_leaves_out_the_header_and_a_rotation_brings_another(before, newer, saved, save):
    log = LOG[40:70].assign(**newer)
    tail = before + zeek_text(log[:10]).split("string\n")[1]
    rotated = zeek_text(log[10:].assign(vlan=7).iloc[:, ::-1])
    expected = answers(saved / "zeek", save(zeek_text(log)))
    assert answers(saved / "zeek", "-", given=tail + rotated) == expected


@pytest.mark.parametrize(
    "given, advice",
    [
        (zeek_text(LOG[:10].assign(more="x")).split("conn\n")[1].split("\n", 1)[1], "head -n 8"),
        (LOG[:10].to_csv(header=False), "head -n 1 FILE"),
        (zeek_text(LOG[:5]) + zeek_text(LOG[5:9].drop(columns="proto")), "no longer has proto"),
        (zeek_text(LOG) + "a\tb\n" * 101, "no longer the table"),
        (zeek_text(LOG[:5]) + "x" * 10**6, "line over the limit"),
        (zeek_text(LOG[:0]), "no rows"),
        (gzip.compress(zeek_text(LOG).encode()), "zcat"),
        (b"", "Nothing came"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_says_what_to_do(given, advice, saved):
    done = run("detect", saved / "zeek", "-", given=given)
    assert done.exit_code == 1 and advice in done.stderr


def test_a_broken_line_is_reported_and_the_watch_goes_on(saved):
    lines = zeek_text(LOG[:20]).splitlines(keepends=True)
    lines[9] = lines[9][:30] + "\n"
    done = run("detect", saved / "zeek", "-", given="".join(lines))
    assert pd.read_csv(io.StringIO(done.stdout))["uid"].tolist() == [
        *LOG["uid"][:5],
        *LOG["uid"][6:20],
    ]
    assert lines[9][:17] in done.stderr and "as unreadable: 1." in done.stderr


@pytest.mark.parametrize("form", [zeek_text, zeek_json, as_csv])
@pytest.mark.parametrize("at", [0, 15])
def test_a_line_that_is_not_utf8_costs_only_itself(form, at, saved, in_scraps):
    log, uid = LOG[:20], LOG["uid"].iloc[at]
    given = form(log.replace({"uid": {uid: "zo@"}})).encode().replace(b"zo@", b"zo\xe9")
    in_scraps(len(given) // 4)
    done = run("detect", saved / "portable", "-", given=given)
    uids = pd.read_csv(io.StringIO(done.stdout))["uid"].str.extract(r"(C\d+)")[0]
    assert uids.tolist() == [other for other in log["uid"] if other != uid]
    assert r"zo\xe9" in done.stderr and "as unreadable: 1." in done.stderr


def test_damage_loses_none_of_the_flows_before_it(saved, tmp_path):
    out, events = tmp_path / "alarms.csv", tmp_path / "events.csv"
    given = capture(PACKETS) + b"\xff" * 99
    done = run("detect", saved / "capture", "-", "--out", out, "--events", events, given=given)
    assert done.exit_code == 1 and "damaged after packet" in done.stderr
    assert len(pd.read_csv(out)) == len(FLOWS) and pd.read_csv(events)["flows"].max() == 150


def test_a_second_watch_adds_to_the_first_and_destroys_nothing(saved, save, tmp_path):
    out, mine = tmp_path / "new" / "alarms.csv", save("mine")
    for rows in LOG[:5], LOG[5:12]:
        run("detect", saved / "zeek", "-", "--out", out, given=zeek_text(rows))
        out.write_bytes(out.read_bytes()[:-3])  # as a crash might leave it
    assert pd.read_csv(out)["uid"].tolist() == LOG["uid"][:12].tolist()
    for option in "--out", "--events":
        done = run("detect", saved / "zeek", "-", option, mine, given=zeek_text(LOG))
        assert "was not replaced" in done.stderr and mine.read_text() == "mine"
    assert "alone" in run("detect", saved / "zeek", "-", mine).stderr


def test_an_empty_column_holds_up_no_row_and_is_still_refused(saved, monkeypatch, in_scraps):
    monkeypatch.setattr(checked_input, "LOOK_AHEAD", 150)
    in_scraps(4000)
    done = run("detect", saved / "zeek", "-", given=zeek_text(LOG.assign(resp_pkts=None)))
    assert 150 <= done.stdout.count("\n") - 1 < len(LOG) and done.exit_code == 1
    assert done.stderr.index("resp_pkts is mostly empty") < done.stderr.index("Empty throughout")


def test_flows_reads_a_pipe_and_says_at_once_when_too_many_are_open(save, monkeypatch, in_scraps):
    monkeypatch.setattr(stream, "MOST_OPEN", 50)
    monkeypatch.setattr(stream, "STEP", 100)
    in_scraps(len(data := capture(PACKETS)) // 4)
    piped, from_file = run("flows", "-", given=data), run("flows", save(data, "a.pcap"))
    assert piped.stdout == from_file.stdout and "ended early" in from_file.stderr
    assert piped.output.index("were ended early") < piped.output.index(piped.stdout[-99:-2])


def test_a_quiet_pipe_still_reports_the_flows_that_have_ended(monkeypatch):
    monkeypatch.setattr(pipe, "PACE", 0.02)
    times = {1: 0, 2: stream.TIMEOUT + stream.SLACK - 0.1}
    packets = [
        Packet(START + int(t * 1e6), "192.0.2.1", n, "192.0.2.2", 80) for n, t in times.items()
    ]
    ours, theirs = os.pipe()
    with os.fdopen(ours, "rb", 0) as arriving, os.fdopen(theirs, "wb", 0) as writer:
        writer.write(capture(packets))
        source = open_files(watched := Pipe(arriving, "pipe", print), needs_label=False)
        blocks = (block["Src Port"].tolist() for _, block in source.blocks())
        assert next(blocks) == [1]
        watched.stop()
        assert list(blocks) == [[2]]


@posix
@pytest.mark.slow
@pytest.mark.parametrize("how", ["Ctrl-C", "kill"])
def test_a_watch_reports_as_it_goes_and_loses_nothing_when_stopped(how, saved, save, tmp_path):
    last = Packet(PACKETS[-1].time, "203.0.113.9", 1, "198.51.100.9", 1, flags=SYN, window=1024)
    whole = save(capture([*PACKETS, last]), "whole.pcap")
    out, events, said = (tmp_path / name for name in ("alarms.csv", "events.csv", "said"))
    os.mkfifo(named := tmp_path / "named")
    options = [named, "--out", out] if how == "kill" else ["-"]
    with said.open("w") as log:
        watch = subprocess.Popen(
            [BIN / "idslab", "detect", saved / "capture", *options, "--events", events],
            stdin=subprocess.PIPE,
            stdout=log if how == "kill" else subprocess.PIPE,
            stderr=log,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    with watch, named.open("wb") if how == "kill" else watch.stdin as writer:
        try:
            writer.write(whole.read_bytes())
            writer.flush()
            until(lambda: "Event: 203.0.113.66 -> 198.51.100.80" in said.read_text())
            if how == "kill":  # the writer lives on
                assert 150 <= len(pd.read_csv(out)) < len(FLOWS)
                watch.terminate()
            else:  # this ends the writer, and whatever reads the rows
                watch.send_signal(signal.SIGINT)
                watch.stdout.close()
                writer.close()
            assert watch.wait(120) == 0, said.read_text()
        finally:
            watch.kill()
    rows, expected = answers(saved / "capture", whole)
    assert events.read_text(encoding="utf-8-sig") == expected and "203.0.113.9," in expected
    assert how != "kill" or pd.read_csv(out, dtype=str).iloc[:, 2:].to_csv() == rows
    assert f"{len(FLOWS) + 1} flows" in said.read_text()
