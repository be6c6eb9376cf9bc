"""One simulated recording, with a scan in it, as each meter would write it."""

import io
import json
from itertools import chain
from random import Random

import dpkt
import numpy as np
import pandas as pd
from click.testing import CliRunner

import idslab
from idslab.data import known_columns
from idslab.data.common import CONTEXT
from idslab.data.meter import to_flows
from idslab.data.simulated import traffic
from idslab.data.simulated.traffic import START
from idslab_tools.cli import main

SCAN = [x._replace(time=START + 200 * (x.time - START)) for x in traffic.scan(Random(0), 150)]
PACKETS = sorted(chain(traffic.ordinary(Random(0), visits=25, seconds=400), SCAN))
FLOWS = to_flows(pd.DataFrame(PACKETS).astype({"time": "datetime64[us]"}))
LABELS = np.where(FLOWS["Src IP"] == SCAN[0].src_ip, "Scan", "Benign")
USUAL = known_columns.layouts()["zeek"].usual_fields


def capture(packets, writer=dpkt.pcap.Writer):
    writer(data := io.BytesIO(), snaplen=65535).writepkts(traffic.frames(packets))
    return data.getvalue()


def conn_log():
    """The same flows as Zeek would log them: as they end, and with gaps for a lone packet."""
    flows = idslab.common(FLOWS)
    began = flows["time"].astype("int64") / 1e6
    log = pd.DataFrame({"ts": began.map("{:.6f}".format), "uid": [f"C{n}" for n in flows.index]})
    log[USUAL[2:7]] = flows[["source", "source_port", "destination", "port", "protocol"]]
    log = log.assign(duration=flows["duration"], conn_state="SF", missed_bytes=0, history="S")
    for end, way in ("orig", "out"), ("resp", "back"):
        log[f"{end}_bytes"] = flows[f"bytes_{way}"].astype("Int64").where(flows["duration"] > 0)
        log[f"{end}_pkts"] = flows[f"packets_{way}"].astype(int)
        log[f"{end}_ip_bytes"] = flows[f"bytes_{way}"].astype(int) + 40 * log[f"{end}_pkts"]
    log["duration"] = log["duration"].map("{:.6f}".format).where(flows["duration"] > 0)
    return log.reindex(columns=USUAL[:-1]).iloc[(began + flows["duration"]).argsort()]


LOG = conn_log()


def zeek_text(log):
    header = f"#separator \\x09\n#path\tconn\n#fields\t{chr(9).join(log)}\n#types\ttime\tstring\n"
    rows = log.to_csv(sep="\t", na_rep="-", header=False, index=False, lineterminator="\n")
    return f"{header}{rows}#close\t2030-01-01-00-00-00\n"


def zeek_json(log):
    log = log.astype({"ts": float, "duration": float})
    return "".join(f"{row.dropna().to_json(double_precision=6)}\n" for _, row in log.iterrows())


def eve(log):
    lines = [{"timestamp": "2030-01-01T00:00:00", "event_type": "stats", "stats": {"x": 1}}] * 99
    for row in log.to_dict("records"):
        time = pd.Timestamp(float(row["ts"]), unit="s").round("us").isoformat() + "+0000"
        flow = {"start": time, "end": time}
        for end, way in ("orig", "toserver"), ("resp", "toclient"):
            flow[f"pkts_{way}"] = row[f"{end}_pkts"]
            flow[f"bytes_{way}"] = row[f"{end}_ip_bytes"] + 14 * row[f"{end}_pkts"]
        names = ["src_ip", "src_port", "dest_ip", "dest_port", "proto"]
        ends = {ours: row[theirs] for ours, theirs in zip(names, USUAL[2:7], strict=True)}
        lines.append({"timestamp": time, "flow_id": 1, "event_type": "flow", **ends, "flow": flow})
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def as_csv(log):
    return log.assign(uid=log["uid"] + ',"\nx').to_csv(index=False, lineterminator="\r\n")


def save_detectors(folder):
    """Detectors of a capture's own columns, of Zeek's, and of the common ones with their past."""
    portable = idslab.recent(FLOWS).drop(columns=CONTEXT)
    zeek = LOG.sort_index()[["duration", "resp_pkts", "resp_bytes", "proto"]]
    tables = {"capture": FLOWS.iloc[:, 6:], "zeek": zeek.astype({"duration": float})}
    for name, table in (tables | {"portable": portable}).items():
        model = idslab.LightweightMLPClassifier(epochs=20, learning_rate=0.003, random_state=0)
        idslab.Detector(model).fit(table, LABELS).save(folder / name)
    return folder


def run(*arguments, given=None):
    return CliRunner().invoke(main, list(map(str, arguments)), given, catch_exceptions=False)


def answers(detector, *files, given=None):
    """Return the rows as text, but for where they came from, and the events."""
    (events := detector.with_name("events.csv")).unlink(missing_ok=True)
    done = run("detect", detector, *files, "--events", events, given=given)
    assert done.exit_code == 0, done.stderr
    rows = pd.read_csv(io.StringIO(done.stdout), dtype=str).drop(columns=["file", "row"])
    return rows.to_csv(), events.read_text(encoding="utf-8-sig")
