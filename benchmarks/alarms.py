"""Simulated captures to alarms and events, by `idslab detect`, as a whole process with its imports.

The detector is a portable one, trained here on simulated recordings. The peer is NFStream, which
writes its flows to a file for the same detector. See meter.py for its environment, and the disk.

    python benchmarks/alarms.py --nfstream-python nfstream/bin/python
    python benchmarks/alarms.py --packets 1000000 10000000 --ways file     # for the memory
    python benchmarks/alarms.py --delay     # replays a scan in real time, and waits for its event
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import dpkt
import meter

import idslab
from idslab.data.simulated import traffic

DETECT = """
from idslab_tools.cli import main
outputs = [f"{{path}}.{{name}}" for name in ("alarms", "events")]
detector = os.path.join(os.path.dirname(path), "detector")
main(["detect", detector, {}, "--out", outputs[0], "--events", outputs[1]], standalone_mode=False)
rows = sum(1 for _ in open(outputs[1], "rb")) - 1
for name in outputs:
    os.remove(name)
"""
CAT = """
import subprocess
sys.stdin = subprocess.Popen(["cat", path], stdout=subprocess.PIPE, text=True).stdout
"""
WAYS = {"file": DETECT.format("path"), "pipe": CAT + DETECT.format("'-'")}
# The least that a portable detector needs: no statistics, and no application detection.
NFSTREAM = """
from nfstream import NFStreamer
flows = NFStreamer(source=path, n_dissections=0, n_meters={}, active_timeout=120)
rows = flows.to_csv(path + ".csv")
"""


def report(name: str, packets: int, seconds: float, cpu: float, peak: float, made: str) -> None:
    print(
        f"  {name:24} {seconds:6.1f} s, {packets / seconds:9,.0f} packets a second,"
        f" CPU {cpu:6.1f} s, {peak:5.0f} MB, {made}",
        flush=True,
    )


def delay(detector: Path) -> float:
    """Count the seconds from a scan's first packet to its event, in a pipe that then goes quiet."""
    command = [sys.executable, "-m", "idslab", "detect", detector, "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, bufsize=0, **pipes) as watch:
        writer = dpkt.pcap.Writer(watch.stdin, 65535)
        next(line for line in watch.stderr if line.startswith(b"Watching"))
        start = time.perf_counter()
        for sent, frame in traffic.frames(traffic.scan(Random(0))):
            time.sleep(max(0, sent - traffic.START / 1e6 - (time.perf_counter() - start)))
            writer.writepkt(frame, sent)
        next(line for line in watch.stderr if line.startswith(b"Event"))
        seconds = time.perf_counter() - start
        watch.communicate()
    return seconds


def with_nfstream(python: str, meters: int, path: Path, count: int) -> None:
    """Time NFStream on a capture of `count` packets, and then `detect` on the flows it wrote."""
    *first, rows = meter.measure(python, NFSTREAM.format(meters), path)
    report("NFStream alone", count, *first, f"{rows:,.0f} flows")
    *then, events = meter.measure(sys.executable, WAYS["file"], Path(f"{path}.csv"))
    seconds, cpu, peak = first[0] + then[0], first[1] + then[1], max(first[2], then[2])
    report("NFStream, then detect", count, seconds, cpu, peak, f"{events:,.0f} events")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--packets", type=int, nargs="+", default=[500_000])
    parser.add_argument("--traffic", choices=meter.KINDS, nargs="+", default=["browsing", "flood"])
    parser.add_argument("--ways", choices=WAYS, nargs="+", default=list(WAYS))
    parser.add_argument("--nfstream-python", help="a Python that has it; without, it is left out")
    parser.add_argument("--nfstream-meters", type=int, default=1)
    parser.add_argument("--delay", action="store_true")
    options = parser.parse_args()
    flows = idslab.load("networks", source="practice")
    detector = idslab.Detector(idslab.LightweightMLPClassifier(epochs=10, random_state=0))
    with tempfile.TemporaryDirectory() as folder:
        detector.fit(flows.features, flows.labels).save(Path(folder, "detector"))
        if options.delay:
            print(f"{delay(Path(folder, 'detector')):.1f} s from the first packet to the event")
            return
        for kind in options.traffic:
            for count in options.packets:
                print(f"{kind}, {count:,} packets")
                path = Path(folder, "simulated.pcap")
                meter.write(kind, count, path)
                for way in options.ways:
                    *cost, events = meter.measure(sys.executable, WAYS[way], path)
                    report(f"idslab, from a {way}", count, *cost, f"{events:,.0f} events")
                if options.nfstream_python:
                    with_nfstream(options.nfstream_python, options.nfstream_meters, path, count)


if __name__ == "__main__":
    main()
