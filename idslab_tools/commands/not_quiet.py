"""Tell when supposedly quiet traffic plainly holds attacks.

Many alarms are no sign of that: they are why one calibrates. So we count what the flagged flows
did, which needs no detector.
"""

import numpy as np
import pandas as pd

from idslab.data.common import common
from idslab.errors import IdslabError
from idslab_tools.commands.flow_times import start_seconds

TARGETS = 100  # pairs of an address and a port that one machine tries in an hour: a scan
PORTS = 50  # of one machine that are tried in an hour. A broadcast or a dead server has a few
FLOOD = 1000  # flows to one machine in a minute
NEARLY_SURE = 0.99
ENDS = ["source", "destination", "port"]


def unanswered(block: pd.DataFrame, chosen: np.ndarray) -> pd.DataFrame:
    """Return the `ENDS` and `seconds` of the chosen flows with no answer, if the meter tells."""
    if not chosen.any():
        return pd.DataFrame()
    try:
        flows = common(block)[chosen]
        seconds = start_seconds(flows)
    except IdslabError:
        return pd.DataFrame()
    if not set(ENDS) <= set(flows):
        return pd.DataFrame()
    # A closed TCP port sends a reset, so an answer is payload. ICMP's payload is not counted.
    has_payload = flows["protocol"].isin(["tcp", "udp"])
    back = flows["bytes_back"].where(has_payload, flows["packets_back"])
    # A flood may have millions of flows, and hashes take less room than addresses.
    ends = {name: pd.util.hash_pandas_object(flows[name], index=False) for name in ENDS}
    return pd.DataFrame(ends).assign(seconds=seconds)[back == 0]


def why_not_quiet(scores: np.ndarray, tries: pd.DataFrame, allowed: float) -> str | None:
    """Describe the attacks among some flows, if they are enough to decide the threshold.

    Args:
        scores: Of all the flows, shape (rows,).
        tries: What `unanswered` gives for those that the detector suspects.
        allowed: How many of the flows the budget lets pass the threshold.
    """
    if (counted := _in_scans_and_floods(tries)) > allowed:
        return f"{counted:,} of them are part of a scan or a flood, and got no answer"
    if len(tries) > max(allowed, len(scores) / 2):
        return f"{len(tries):,} of them got no answer and look hostile, as malware's calls do"
    if (sure := int((scores > NEARLY_SURE).sum())) > max(allowed, len(scores) / 5):
        return f"either {sure:,} of them are attacks, or the detector is sure of them and wrong"
    return None


def _in_scans_and_floods(tries: pd.DataFrame) -> int:
    if tries.empty:
        return 0
    tries = tries.assign(
        hour=tries["seconds"] // 3600,
        minute=tries["seconds"] // 60,
        target=tries.groupby(["destination", "port"]).ngroup(),
    )
    scans = tries.groupby(["source", "hour"])["target"].transform("nunique") >= TARGETS
    probes = tries.groupby(["destination", "hour"])["port"].transform("nunique") >= PORTS
    floods = tries.groupby(["destination", "minute"])["port"].transform("size") >= FLOOD
    return int((scans | probes | floods).sum())
