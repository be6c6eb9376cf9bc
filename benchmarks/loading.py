"""Loading simulated tables, beside the usual pandas recipe.

    python benchmarks/loading.py million    # in CICIDS2017's columns, under its names and others
    python benchmarks/loading.py shapes     # wide, small, True and False, text, other formats
    python benchmarks/loading.py max-rows   # memory. Needs 1 GB of temporary disk

Each figure is a whole new process, imports included.
"""

import argparse
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import in_child

from idslab.data.simulated import practice

OURS = "import sys, idslab; idslab.load(sys.argv[1:])"
OWN = "import sys, idslab; idslab.load(sys.argv[1:], label='Label')"
STREAMED = "import sys, idslab; idslab.load(sys.argv[1:], max_rows=100_000)"
PANDAS = """
import sys, numpy as np, pandas as pd
table = pd.concat([{reader} for path in sys.argv[1:]], ignore_index=True)
table = table.replace([np.inf, -np.inf], np.nan).dropna().drop_duplicates()
"""
CSV = "pd.read_csv(path)"
FILE_ROWS = 100_000


def compare(title: str, paths: list[Path], code: str = OWN, reader: str = CSV) -> None:
    peer = PANDAS.format(reader=reader)
    pairs = [(in_child(code, *paths), in_child(peer, *paths)) for _ in range(3)]
    ours, theirs = (sorted(side)[1] for side in zip(*pairs, strict=True))
    print(
        f"{title}: idslab {ours[0]:.2f} s, {ours[1]:.0f} MB; pandas {theirs[0]:.2f} s, "
        f"{theirs[1]:.0f} MB; {theirs[0] / ours[0]:.2f} times as fast, "
        f"in {ours[1] / theirs[1]:.2f} of the memory",
        flush=True,
    )


def cicids_files(folder: Path, count: int) -> list[Path]:
    paths = [folder / f"{number}.csv" for number in range(count)]
    for seed, path in enumerate(paths):
        practice.write(practice.simulate("cicids2017", "all-days.csv", FILE_ROWS, seed), path)
    return paths


def under_unknown_names(path: Path) -> Path:
    copy = path.with_stem(f"own-{path.stem}")
    header, rows = path.read_text(encoding="utf-8").split("\n", 1)
    names = "".join(f"x{at}," for at in range(header.count(",")))
    copy.write_text(f"{names}Label\n{rows}".replace("\ufffd", "-"), encoding="utf-8")
    return copy


def million(folder: Path) -> None:
    paths = cicids_files(folder, 10)
    compare("CICIDS2017's names", paths, OURS)
    compare("Unknown names", [under_unknown_names(path) for path in paths])
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    compare("CICIDS2017's names, on one core", paths, OURS)


def made_up_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    rng = np.random.default_rng(0)
    truths = rng.random((FILE_ROWS, 50)) < 0.5
    cells = {
        "5,000 rows of 2,000 columns": rng.normal(size=(5000, 2000)).round(4),
        "50 columns of True and False": truths,
        "50 columns of 1 and 0": truths.astype(int),
        "20 columns of words": rng.choice([f"word{n}" for n in range(300)], (FILE_ROWS, 20)),
    }
    for title, values in cells.items():
        labels = rng.choice(["Benign", "Flood", "Scan"], len(values))
        yield title, pd.DataFrame(values).add_prefix("x").assign(Label=labels)


def shapes(folder: Path) -> None:
    path = folder / "table.csv"
    for title, table in made_up_tables():
        table.to_csv(path, index=False)
        compare(title, [path])

    table = pd.read_csv(under_unknown_names(*cicids_files(folder, 1)))
    table[:2000].to_csv(path, index=False)
    compare("2,000 rows", [path])
    table.to_csv(path, index=False, sep=";", decimal=",")
    compare("Decimal commas", [path], reader="pd.read_csv(path, sep=';', decimal=',')")
    packed, parquet, lines = (path.with_suffix(x) for x in (".csv.gz", ".parquet", ".jsonl"))
    table.to_csv(packed, index=False, compression={"method": "gzip", "compresslevel": 1})
    compare("gzip", [packed])
    table.to_parquet(parquet)
    compare("Parquet", [parquet], reader="pd.read_parquet(path)")
    table.to_json(lines, orient="records", lines=True)
    compare("JSON lines", [lines], reader="pd.read_json(path, lines=True)")


def max_rows(folder: Path) -> None:
    paths = cicids_files(folder, 28)
    for files in (1, 10, 28):
        seconds, peak = in_child(STREAMED, *paths[:files])
        print(f"{files * FILE_ROWS:>10,} rows with max_rows: {seconds:5.1f} s, {peak:.0f} MB")


def main() -> None:
    jobs = {"million": million, "shapes": shapes, "max-rows": max_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs, nargs="?", default="million")
    job = jobs[parser.parse_args().job]
    with tempfile.TemporaryDirectory() as folder:
        job(Path(folder))


if __name__ == "__main__":
    main()
