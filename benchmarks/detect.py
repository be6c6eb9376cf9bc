"""`idslab detect` on simulated files in the UNSW-NB15 layout, beside a loop over pandas' chunks.

    python benchmarks/detect.py                          # a million rows, and the median of three
    python benchmarks/detect.py --rows 10000000 --alone  # one run, for its memory

Each figure is a whole new process, imports included. Ten million rows need 3 GB of temporary disk.
"""

import argparse
import tempfile
from pathlib import Path

from common import in_child

import idslab
from idslab.data.simulated import practice

OURS = """
import sys
from idslab_tools.cli import main
main(["detect", sys.argv[1], sys.argv[2], "--out", sys.argv[3]], standalone_mode=False)
"""
PANDAS = """
import sys, idslab, pandas as pd
detector = idslab.Detector.load(sys.argv[1])
with open(sys.argv[3], "w") as out:
    for chunk in pd.read_csv(sys.argv[2], chunksize=20_000):
        predicted, score = detector.predict_with_scores(chunk)
        chunk[["id"]].assign(predicted=predicted, score=score).to_csv(out, header=not out.tell())
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--alone", action="store_true")
    given = parser.parse_args()
    flows = idslab.load("unsw-nb15", source="practice")
    detector = idslab.Detector(idslab.LightweightMLPClassifier(epochs=2, random_state=0))
    rows = practice.simulate("unsw-nb15", "UNSW_NB15_testing-set.csv", 100_000)
    rows = rows.drop(columns=["attack_cat", "label"])
    with tempfile.TemporaryDirectory() as name:
        saved, new, ours, theirs = (Path(name, x) for x in ("d", "new.csv", "a.csv", "b.csv"))
        detector.fit(flows.features, flows.labels).save(saved)
        for start in range(0, given.rows, len(rows)):
            practice.write(rows[: given.rows - start], new, append=start > 0)
        if given.alone:
            seconds, peak = in_child(OURS, saved, new, ours)
            print(f"{given.rows:,} rows: {seconds:.1f} s, {peak:.0f} MB")
            return
        pairs = [
            (in_child(OURS, saved, new, ours), in_child(PANDAS, saved, new, theirs))
            for _ in range(3)
        ]
        (seconds, peak), (other, other_peak) = (sorted(x)[1] for x in zip(*pairs, strict=True))
        print(f"{given.rows:,} rows: {seconds:.1f} s, {peak:.0f} MB")
        print(f"  pandas' chunks: {other:.1f} s, {other_peak:.0f} MB; ratio {other / seconds:.2f}")


if __name__ == "__main__":
    main()
