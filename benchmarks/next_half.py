"""`train --benign-only --portable` on the first half of real logs, scored on their second half.

python benchmarks/next_half.py
"""

import json
import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

import idslab
from idslab.data import catalogue
from idslab.data.catalogue import fetch
from idslab_tools.cli import main

CHOSE = ["quiet-day", "computer-008", "computer-010", "computer-011", "iot-20-1", "iot-34-1"]
CHOSE += ["dns-server"]
SET_ASIDE = ["iot-8-1", "iot-21-1", "iot-42-1"]
ATTACKS = ["udp-scan", "snmp-reflection"]  # from other networks
SEEDS = range(5)
LABELS = ["--label", "verdict", "--benign", "Benign", "--json"]


@cache
def read(name: str) -> pd.DataFrame:
    file = catalogue.recordings()[name]
    return idslab.read(fetch.fetch_into(file.folder, [file])[0])


def halves(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Cut a recording at the time of its middle harmless flow."""
    table = read(name).copy()
    label = table.pop("label") if "label" in table else pd.Series("Benign", table.index)
    table["verdict"] = label.astype("str").str.split().str[0]
    time = table["ts" if "ts" in table else "Timestamp"]
    is_first = time <= time[table["verdict"] == "Benign"].median()
    return table[is_first], table[~is_first]


def run(*arguments: object) -> dict:
    done = CliRunner().invoke(main, [*map(str, arguments), *LABELS], catch_exceptions=False)
    if done.exit_code:
        raise SystemExit(done.output)
    return dict(json.loads(done.stdout))


def measure(name: str, folder: Path) -> str:
    first, second, saved = folder / "first.csv", folder / "second.csv", folder / "detector"
    for table, path in zip(halves(name), [first, second], strict=True):
        table.to_csv(path, index=False)
    shares = []
    for seed in SEEDS:
        run("train", first, "--benign-only", "--portable", "--seed", seed, "--out", saved)
        labels = run("evaluate", saved, second)["all"]["labels"]
        shares.append({label: 100 * counts["share"] for label, counts in labels.items()})
        detector = idslab.Detector.load(saved)
        shares[-1] |= {x: 100 * (detector.predict(read(x)) != "Benign").mean() for x in ATTACKS}
    table = pd.DataFrame(shares).reindex(columns=["Benign", "Malicious", *ATTACKS])
    cells = [
        f"{x.median():.1f} ({x.min():.1f} to {x.max():.1f})" if x.notna().any() else "-"
        for _, x in table.items()
    ]
    return f"| `{name}` | {labels['Benign']['flows']:,} | {' | '.join(cells)} |"


if __name__ == "__main__":
    print(f"| Log | Harmless flows | % flagged | % of its attacks | {' | '.join(ATTACKS)} |")
    for name in CHOSE + SET_ASIDE:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(name, Path(folder)), flush=True)
