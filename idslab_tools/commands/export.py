"""`idslab export`: from a saved detector to a C header."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from idslab.detector import Detector
from idslab.export import DeviceModel
from idslab.models.c_header import to_c_header
from idslab_files import check_replaceable, write_files

MARK = "/* Written by idslab export."


def export(saved: Path, out: Path, say: Callable[[str], None]) -> None:
    """Write the header, over no file but an earlier one that nobody has edited."""
    model = DeviceModel(Detector.load(saved))
    header = to_c_header(model)
    check_replaceable(out, _is_unedited, "exists and is not a header as idslab export left it")
    write_files({out: _first_line(header) + header})
    if model.simulated:
        say("This detector was trained on SIMULATED data: its answers say nothing about traffic.")
    say(
        f"Wrote {out}. It takes a flow's {len(model.feature_names)} raw values, and its tables "
        f"need {model.n_bytes / 1000:,.0f} kB of flash. Its first lines show how to call it."
    )
    if model.recent:
        say(f"Of those values, {len(model.recent)} describe the recent past, which you must keep.")


def _is_unedited(path: Path) -> bool:
    # A header is ASCII. Latin-1 can open any other file too, to see that it is none.
    with path.open(encoding="latin-1") as stream:
        first = stream.readline(200)
        return first.startswith(MARK) and first == _first_line(stream.read())


def _first_line(header: str) -> str:
    return f"{MARK} SHA-256 of the rest: {sha256(header.encode()).hexdigest()} */\n"
