"""Simulated captures to flows, beside NFStream, each as a whole process with its imports.

`idslab.read` and NFStream each make one table. "in blocks" is the same meter when each block of
flows is let go, as by `idslab detect`. Needs Linux, and 400 MB of temporary disk a million packets.
NFStream is no dependency of the kit, so give it an environment of its own:

    python -m venv nfstream && nfstream/bin/pip install nfstream
    python benchmarks/meter.py --nfstream-python nfstream/bin/python
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from ipaddress import ip_address
from itertools import islice
from pathlib import Path
from random import Random

import dpkt
import numpy as np

from idslab.data.simulated import traffic
from idslab_files.packets import pcap

READ = "import idslab\nrows = len(idslab.read(path))"
IN_BLOCKS = """
from idslab.data.stream import SLACK, Meter
from idslab_files import list_files, read_recordings
(recording,) = read_recordings(list_files(path))
rows = sum(map(len, Meter().flows(recording.blocks(SLACK))))
"""
# No application detection, which is the nearest that NFStream comes to our job.
NFSTREAM = """
from nfstream import NFStreamer
options = dict(statistical_analysis=True, n_dissections=0, n_meters={}, active_timeout=120)
rows = len(NFStreamer(source=path, **options).to_pandas())
"""
MEASURED = """
import os, resource, sys
path = sys.argv[1]
{}
kilobytes = int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
kilobytes += resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(sum(os.times()[:4]), kilobytes * 1024 / 1e6, rows)
"""
PERIOD = 100_000  # packets that are simulated. A longer capture repeats them with other addresses


def browsing(count: int) -> Iterator[traffic.Packet]:
    """About fourteen packets a flow, and a thousand a second."""
    return islice(traffic.ordinary(Random(0), visits=count, seconds=count // 1000 + 1), count)


def flood(count: int) -> Iterator[traffic.Packet]:
    """Nearly every packet is its own flow, at 20,000 a second."""
    return traffic.flood(Random(0), count)


def ipv6_flood(count: int) -> Iterator[traffic.Packet]:
    """The worst case for memory: every packet also has a new address, of the longest kind."""
    rng, network = Random(0), ip_address("2001:db8::")
    for packet in flood(count):
        yield packet._replace(src_ip=str(network + rng.getrandbits(96)), dst_ip="2001:db8::80")


KINDS = {kind.__name__: kind for kind in (browsing, flood, ipv6_flood)}


def write(kind: str, count: int, path: Path) -> None:
    """Write a capture. Simulating is slow, so each period is the last, later and on new hosts."""
    stream = io.BytesIO()
    dpkt.pcap.Writer(stream, 65535).writepkts(traffic.frames(KINDS[kind](min(count, PERIOD))))
    frames = next(pcap.frames(lambda _: b"", stream.getvalue()))
    data = np.frombuffer(frames.data, np.uint8).copy()
    seconds_at = frames.start[:, None] - 16 + np.arange(4)
    period = int(np.ptp(frames.time)) // 10**6 + 1
    second_bytes = (23, 39) if kind == "ipv6_flood" else (27, 31)  # of each address
    with path.open("wb") as capture:
        capture.write(data[:24])
        for done in range(0, count, PERIOD):
            end = (frames.start + frames.captured)[: count - done][-1]
            capture.write(data[24:end])
            data[seconds_at] = (data[seconds_at].view("=u4") + period).view(np.uint8)
            for second_byte in second_bytes:
                data[frames.start + second_byte] += 1


def measure(python: str, code: str, path: Path) -> list[float]:
    """Return the seconds, the CPU seconds, the peak MB and the number of rows made."""
    start = time.perf_counter()
    printed = subprocess.check_output([python, "-c", MEASURED.format(code), path], text=True)
    return [time.perf_counter() - start, *map(float, printed.split()[-3:])]


def compare(sides: dict[str, tuple[str, str]], path: Path, rounds: int) -> None:
    # The sides take turns, so that a slow spell hits them all.
    runs = [{name: measure(*side, path) for name, side in sides.items()} for _ in range(rounds)]
    medians = {name: sorted(run[name] for run in runs)[rounds // 2] for name in sides}
    for name, (seconds, cpu, peak, rows) in medians.items():
        print(
            f"  {name:18} {seconds:6.1f} s ({seconds / medians['idslab.read'][0]:5.2f} times ours),"
            f" CPU {cpu:6.1f} s, {peak:5.0f} MB, {rows:10,.0f} rows",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--packets", type=int, nargs="+", default=[1_000_000])
    parser.add_argument("--traffic", choices=KINDS, nargs="+", default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nfstream-python", help="a Python that has it; without, it is left out")
    parser.add_argument("--nfstream-meters", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()
    sides = {"idslab.read": (sys.executable, READ), "in blocks": (sys.executable, IN_BLOCKS)}
    if options.nfstream_python:
        for meters in options.nfstream_meters:
            sides[f"NFStream, {meters} meter"] = options.nfstream_python, NFSTREAM.format(meters)
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.traffic:
            for count in options.packets:
                print(f"{kind}, {count:,} packets")
                path = Path(folder) / "simulated.pcap"
                write(kind, count, path)
                compare(sides, path, options.rounds)


if __name__ == "__main__":
    main()
