"""Detectors on recordings that they never met: the tables of docs/results/networks.txt.

The recordings outside `SET_ASIDE` are left out a quarter at a time, and those scores set the
threshold. A detector that has learnt from all of them then meets the ones set aside, and some
simulated flows planted in one of those. It needs real data, and 90 seconds a seed on one core.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import idslab
from idslab import portable
from idslab.data import catalogue
from idslab.data.common import CONTEXT, FEATURES
from idslab.data.flows import Flows
from idslab.data.networks import is_learnt
from idslab.data.sources import raw_files
from idslab_tools.commands.train import train

SET_ASIDE = [
    *["computer-010", "iot-8-1", "iot-21-1", "udp-scan", "syn-flood-ecn", "snmp-reflection"],
    *["ssh-guessing", "video-meeting", "voice-assistant", "app-eaq", "app-kakaotalk-talk"],
    *["app-netbios", "app-telegram", "app-viber"],
]
OUT = Path(__file__).resolve().parent.parent / "docs" / "results" / "networks.txt"
BENIGN = ["Benign"]
ONE_PACKET = {"protocol": "tcp", "duration": 0, "packets_out": 1, "packets_back": 0}
LOGIN = {"duration": 1, "packets_out": 25, "packets_back": 20, "bytes_out": 3e3, "bytes_back": 4e3}
# Simulated flows from a machine that browses: the seconds between them, and their columns.
PLANTED = {
    "A sweep": (0.4, {"destination": [f"10.9.0.{n}" for n in range(1, 201)], "port": 22}),
    "ICMPv6 housekeeping": (4, {"destination": "ff02::1", "protocol": "icmp", "port": 0}),
    "A harmless login every 5 s": (5, {"destination": "10.9.0.1", "port": 22} | LOGIN),
    "A harmless login every 5 min": (300, {"destination": "10.9.0.1", "port": 22} | LOGIN),
}


def planted_alarms(detector: idslab.Detector, threshold: float, flows: Flows) -> dict[str, int]:
    """Add 200 flows of each kind to `voice-assistant`, and count the alarms on them."""
    browsing = flows.context.join(flows.features).query("recording == 'voice-assistant'")
    browsing = idslab.common(browsing)[CONTEXT + FEATURES]
    found = {}
    for name, (gap, columns) in PLANTED.items():
        added = pd.DataFrame(ONE_PACKET | {"bytes_out": 0, "bytes_back": 0} | columns, range(200))
        added["time"] = browsing["time"].min() + pd.to_timedelta(added.index * gap, unit="s")
        added["source"], added["source_port"] = browsing["source"].mode()[0], added.index + 40_000
        scores = detector.alarm_scores(pd.concat([browsing, added], ignore_index=True))
        found[name] = int((scores[-200:] > threshold).sum())
    return found


def portable_alarms(flows: Flows, seed: int, planted: list[dict[str, int]]) -> dict[str, pd.Series]:
    """Flag every flow. The network's alarms on the simulated ones are added to `planted`."""
    recording = flows.context["recording"]
    aside = recording.isin(SET_ASIDE)
    rest = Flows(flows.features[~aside], flows.labels[~aside], flows.context[~aside], flows.report)
    rows = portable.training_rows(rest, BENIGN, seed)
    rows, alarms = rows[is_learnt(rows)], {}
    is_counted = flows.labels.isin(BENIGN) & recording.isin(rows["recording"])
    for name, recipe in {"networks": portable.network, "forest": portable.forest}.items():
        fit = partial(recipe, benign=BENIGN, seed=seed)
        detector, scores = portable.fit_and_score(rest, rows, BENIGN, fit)
        scores = scores.reindex(recording.index)
        threshold = portable.threshold(scores[is_counted], recording)
        scores[aside] = detector.alarm_scores(flows.features[aside])
        alarms[name] = scores > threshold
        print(f"Seed {seed}, {name}: threshold {threshold:.3f}", flush=True)
        if name == "networks":
            planted.append(planted_alarms(detector, threshold, flows))
    return alarms


def laboratory_alarms(flows: Flows, captures: dict[str, Path], seed: int) -> dict[str, pd.Series]:
    """Train on the corrected CICIDS2017, as `--columns-of` does. That detector can't read a log."""
    alarms, tables = {}, {name: idslab.read(path) for name, path in captures.items()}
    for model in "mlp", "lm":
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "ids.detector")
            printed = train(
                "cicids2017-corrected", out, model, captures["syn-scan"], None, seed, lambda _: None
            )
            detector = idslab.Detector.load(out)
        found = pd.Series(np.nan, flows.labels.index)
        for name, table in tables.items():
            found[flows.context["recording"] == name] = 1.0 * (detector.predict(table) != "Benign")
        alarms[f"CICIDS2017, {model}"] = found
        print(
            f"Seed {seed}, {model}: prints accuracy {printed['held_out']['accuracy']:.4f}, and "
            f"finds {found[flows.context['recording'] == 'syn-scan'].sum():,.0f} of syn-scan"
        )
    return alarms


def cell(shares: pd.Series) -> str:
    if shares.isna().all():
        return "-"
    low, middle, high = (f"{100 * x:.1f}".removesuffix(".0") for x in shares.quantile([0, 0.5, 1]))
    return middle if low == high else f"{middle} ({low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    flows = idslab.load("networks", keep_repeats=True)
    paths = zip(catalogue.recordings(), raw_files("networks"), strict=True)
    captures = {name: path for name, path in paths if ".pcap" in path.name}
    planted: list[dict[str, int]] = []
    runs = [
        laboratory_alarms(flows, captures, seed) | portable_alarms(flows, seed, planted)
        for seed in range(parser.parse_args().seeds)
    ]
    alarms = pd.concat([pd.DataFrame(run, dtype=float) for run in runs], axis=1)
    recording, is_benign = flows.context["recording"], flows.labels.isin(BENIGN)
    names = "`" + recording + "`"
    lines = [f"| Recording | Class | Flows | {' | '.join(runs[0])} |", f"|{'---|' * 7}"]

    def line(title: str, label: str, rows: pd.Series) -> None:
        shares = alarms[rows].mean(skipna=False)
        cells = " | ".join(cell(shares[[name]]) for name in runs[0])
        lines.append(f"| {title} | {label} | {rows.sum():,} | {cells} |")

    aside, is_log = recording.isin(SET_ASIDE), ~recording.isin(captures)
    for title, part in {"Set aside": aside, "Left out in turn": ~aside}.items():
        lines.append(f"| **{title}** |{' |' * 6}")
        for label, name in sorted(set(zip(flows.labels[part], names[part], strict=True))):
            line(name, label, (flows.labels == label) & (names == name))
        is_app = part & is_benign & ~is_log & (recording != "dns-server")
        line("All the applications' captures", "Benign", is_app)
        line("All but `iot-42-1`", "Benign", part & is_benign & (recording != "iot-42-1"))
    lines += ["", "| 200 simulated flows from a machine that browses | networks |", "|---|---|"]
    lines += [f"| {name} | {cell(x / 200)} |" for name, x in pd.DataFrame(planted).items()]
    OUT.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"Wrote {OUT}. Put it on the results page with scripts/results_page.py.")


if __name__ == "__main__":
    main()
