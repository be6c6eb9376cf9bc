"""The catalogue's packet captures, real or simulated, and the packets of any capture."""

from pathlib import Path

import pandas as pd

from idslab.data import catalogue
from idslab.data.catalogue import fetch
from idslab.data.sources import SOURCES, settle_source
from idslab.errors import IdslabError, unknown
from idslab_files import Paths, list_files, read_recordings


def capture_files(source: str = "real", progress: bool = False) -> dict[str, Path]:
    """Return the path of each capture in `catalogue.captures()`, by the same names.

    Args:
        source: "real" (downloaded if need be, and verified), "practice" (simulated), or "auto"
            (real, unless there is no network). A simulated file's name begins with "simulated-".
        progress: Show a bar for each download.
    """
    if source not in SOURCES:
        raise unknown("source", source, SOURCES)
    captures = catalogue.captures()
    if settle_source(source, [], progress=progress, captures=True) == "real":
        paths = fetch.fetch_into("captures", list(captures.values()), progress)
        return dict(zip(captures, paths, strict=True))
    from idslab.data.simulated import traffic  # imports dpkt, which fetching doesn't need

    return {name: traffic.stand_in(name, capture.kind) for name, capture in captures.items()}


def packets_of(path: Paths) -> pd.DataFrame:
    """Return a row for each IP packet of one capture, in time order, without its payload.

    The index is Wireshark's packet number. `attrs["notes"]` says what was left out, and why.
    The capture may be a list or a folder of rotated files.
    """
    recordings = list(read_recordings(list_files(path)))
    if len(recordings) != 1:
        raise IdslabError(f"{path} holds {len(recordings)} files. Give packets_of one capture.")
    packets = recordings[0].whole()
    packets.attrs["notes"] = recordings[0].notes
    return packets
