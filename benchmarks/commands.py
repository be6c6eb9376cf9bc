"""Each command as a whole process: the README's, and others on small inputs. Needs Linux and data.

python benchmarks/commands.py [--beside ANOTHER_CHECKOUT]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from idslab.resources import checkout

# What is typed after `idslab`, and how often it is timed. Later ones use what earlier ones wrote.
COMMANDS = [
    ("--help", 3),
    ("fetch", 2),
    ("init course", 2),
    ("train networks --out ids.detector", 3),
    ("detect ids.detector data/captures/syn-scan.pcapng", 3),
    ("export ids.detector --out model.h", 1),
    ("flows data/captures/syn-scan.pcapng", 2),
    ("inspect data/nsl-kdd/KDDTest+.txt", 2),
    ("audit data/nsl-kdd/KDDTest+.txt", 1),
    ("train data/nsl-kdd/KDDTest+.txt --out kdd.detector", 1),
    ("evaluate kdd.detector data/nsl-kdd/KDDTrain+.txt", 1),
    (
        "calibrate ids.detector data/recordings/quiet-day.log --out quiet.detector "
        "--false-alarms-a-day 1000 --flows-a-day 100000",
        1,
    ),
]


@dataclass
class Side:
    """A checkout, and a folder for its commands to work in."""

    root: Path
    folder: Path

    def run(self, command: str) -> tuple[float, float, float]:
        """Return a command's seconds, its CPU seconds and its peak MB."""
        settings = {"PYTHONPATH": str(self.root), "IDSLAB_DATA": str(self.folder / "data")}
        log, start = self.folder / "log.txt", time.perf_counter()
        with log.open("w") as out:
            words = [sys.executable, "-m", "idslab", *command.split()]
            process = subprocess.Popen(
                words, cwd=self.folder, env=os.environ | settings, stdout=out, stderr=out
            )
            _, status, used = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"`idslab {command}` failed in {self.root}:\n{log.read_text()}")
        seconds = time.perf_counter() - start
        return seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def new_side(root: Path, folder: Path) -> Side:
    folder.mkdir()
    data = Path(os.environ.get("IDSLAB_DATA") or checkout() / "data")
    (folder / "data").symlink_to(data.resolve())
    return Side(root.resolve(), folder)


def compare(command: str, rounds: int, sides: list[Side]) -> str:
    """Describe each side's quickest run. They take turns, so that a slow spell hits them all."""
    turns = [[side.run(command) for side in sides] for _ in range(rounds)]
    best = [min(runs) for runs in zip(*turns, strict=True)]
    cells = [f"{seconds:5.2f} {cpu:6.2f} {peak:5.0f}" for seconds, cpu, peak in best]
    if len(sides) == 2:
        cells.append(" ".join(f"{theirs / ours:5.2f}" for ours, theirs in zip(*best, strict=True)))
    return "  |  ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path, help="another checkout, to time in the same run")
    beside = parser.parse_args().beside
    with tempfile.TemporaryDirectory() as name:
        sides = [new_side(checkout(), Path(name, "ours"))]
        print("Seconds, CPU seconds and peak MB.")
        if beside:
            if not (beside / "idslab").is_dir():
                parser.error(f"{beside} is not a checkout of the kit")
            sides.append(new_side(beside, Path(name, "theirs")))
            print(f"This checkout | {beside} | the second over the first.")
        for command, rounds in COMMANDS:
            title = " ".join(Path(word).name for word in command.split()[:2])
            print(f"{title:24}{compare(command, rounds, sides)}", flush=True)


if __name__ == "__main__":
    main()
