"""A log in any order: a portable detector's alarms from a pipe, and its memory on a long file.

    python benchmarks/order.py ids.detector --pipe conn.log eve.json   # lines, as they would come
    python benchmarks/order.py ids.detector --rows 1000000 10000000    # a simulated, shuffled log

Ten million rows need 3 GB of temporary disk.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import in_child

import idslab
from idslab.data.recent import Recent

AT_ONCE = 10  # lines that a pipe brings together
DETECT = """
import sys
from idslab_tools.cli import main
log = sys.argv[2]
outputs = ["--out", log + ".alarms", "--events", log + ".events"]
main(["detect", sys.argv[1], log, *outputs], standalone_mode=False)
"""


def pipe_against_file(detector: idslab.Detector, path: Path) -> None:
    flows, past = idslab.common(idslab.read(path)), Recent()
    piped = pd.concat(past.add(flows[at : at + AT_ONCE]) for at in range(0, len(flows), AT_ONCE))
    whole, live = (~np.isin(detector.predict(x), detector.benign_) for x in (flows, piped))
    print(
        f"{path.name}: {len(flows):,} flows; {whole.sum():,} alarms from the file, and "
        f"{live.sum():,} from a pipe; {(whole != live).sum():,} flows differ"
    )


def simulated_rows(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    """A day of a network in no order. A third is a flood, each flow from another forged source."""
    is_flood = rng.random(rows) < 1 / 3
    seconds = np.where(is_flood, rng.uniform(40_000, 41_000, rows), rng.uniform(0, 86_400, rows))
    machine = np.where(is_flood, rng.integers(2**24, size=rows), rng.integers(500, size=rows))
    source = pd.Series("10", range(rows))
    for shift in 16, 8, 0:
        source += "." + pd.Series(machine >> shift & 255).astype("str")
    server = pd.Series(np.where(is_flood, 1, rng.integers(2, 250, rows))).astype("str")
    back = np.where(is_flood, 0, rng.integers(5, 50, rows))
    ends = {"id.orig_h": source, "id.orig_p": rng.integers(1024, 65_536, rows)}
    ends |= {"id.resp_h": "192.0.2." + server, "id.resp_p": 443, "proto": "tcp"}
    sizes = {"duration": back / 10, "orig_bytes": 60 * back, "resp_bytes": 900 * back}
    sizes |= {"orig_pkts": back + 1, "orig_ip_bytes": 112 * back + 60}
    sizes |= {"resp_pkts": back, "resp_ip_bytes": 952 * back}
    return pd.DataFrame({"ts": (1.7e9 + seconds).round(6)} | ends | sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("--pipe", type=Path, nargs="*", default=[])
    parser.add_argument("--rows", type=int, nargs="*", default=[])
    given = parser.parse_args()
    for path in given.pipe:
        pipe_against_file(idslab.Detector.load(given.detector), path)
    for rows in given.rows:
        with tempfile.TemporaryDirectory() as folder:
            log, rng = Path(folder, "conn.csv"), np.random.default_rng(0)
            for at in range(0, rows, 100_000):
                simulated_rows(100_000, rng).to_csv(log, mode="a", header=not at, index=False)
            seconds, peak = in_child(DETECT, given.detector, log)
            print(f"{rows:,} rows: {seconds:.0f} s, {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
