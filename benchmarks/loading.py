"""Loading simulated files in the CICIDS2017 layout, beside the usual pandas recipe.

Each figure is a whole new process, imports included. Needs 5 GB of temporary disk.
"""

import os
import tempfile
from pathlib import Path

from common import in_child

from idslab.data.simulated import practice

OURS = "import sys, idslab; idslab.load(sys.argv[1:])"
OWN = "import sys, idslab; idslab.load(sys.argv[1:], label='Label')"
STREAMED = "import sys, idslab; idslab.load(sys.argv[1:], max_rows=100_000)"
PANDAS = """
import sys, numpy as np, pandas as pd
table = pd.concat([pd.read_csv(path) for path in sys.argv[1:]], ignore_index=True)
table = table.replace([np.inf, -np.inf], np.nan).dropna().drop_duplicates()
"""
FILE_ROWS = 100_000


def compare(paths: list[Path], code: str = OURS) -> None:
    pairs = [(in_child(code, *paths), in_child(PANDAS, *paths)) for _ in range(3)]
    ours, theirs = (sorted(side)[1] for side in zip(*pairs, strict=True))
    print(
        f"  idslab {ours[0]:.1f} s, {ours[1]:.0f} MB; pandas {theirs[0]:.1f} s, {theirs[1]:.0f} MB"
    )
    print(f"  {theirs[0] / ours[0]:.2f} times as fast, in {ours[1] / theirs[1]:.2f} of the memory")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(100)]
        for seed, path in enumerate(paths):
            practice.write(practice.simulate("cicids2017", "all-days.csv", FILE_ROWS, seed), path)
        own = [path.with_stem(f"own-{path.stem}") for path in paths[:10]]
        for path, copy in zip(paths, own, strict=False):  # under names that the kit doesn't know
            header, rows = path.read_text(encoding="utf-8").split("\n", 1)
            names = "".join(f"x{at}," for at in range(header.count(",")))
            copy.write_text(f"{names}Label\n{rows}".replace("\ufffd", "-"), encoding="utf-8")
        cores = sorted(os.sched_getaffinity(0))
        for count in (2, 1):
            os.sched_setaffinity(0, cores[:count])
            print(f"1,000,000 rows on {count} core(s)")
            compare(paths[:10])
            if count == 2:
                print("  and as a table of one's own")
                compare(own, OWN)
        for files in (1, 10, 28, 100):
            seconds, peak = in_child(STREAMED, *paths[:files])
            print(f"{files * FILE_ROWS:>10,} rows with max_rows: {seconds:5.1f} s, {peak:.0f} MB")


if __name__ == "__main__":
    main()
