"""Tell when supposedly quiet traffic plainly holds attacks.

Many alarms are no sign of that: they are why one calibrates. So we count what the flows did,
which needs no detector.
"""

import numpy as np
import pandas as pd

from idslab.data.common import timed
from idslab.errors import IdslabError
from idslab_tools.commands.flow_times import likely_day_first, start_seconds

SWEEP = 100  # addresses that one machine tries on one port in an hour
TARGETS = 250  # pairs of an address and a port, likewise. A program for calls may try 160
PORTS = 50  # of one machine that are tried in an hour. A broadcast or a dead server has a few
FLOOD = 1000  # flows to one machine in a minute
CALLS = 200  # suspect connections from one machine to one server
NEARLY_SURE = 0.99
ENDS = ["source", "destination", "port"]


def unanswered(block: pd.DataFrame, suspected: np.ndarray, quiet: np.ndarray) -> pd.DataFrame:
    """Describe a block's `quiet` flows that got no answer. Not every table tells which they are."""
    try:
        flows = timed(block, likely_day_first(block))
    except IdslabError:
        return pd.DataFrame()
    # A closed TCP port sends a reset, so an answer is payload. ICMP's payload is not counted.
    has_payload = flows["protocol"].isin(["tcp", "udp"])
    back = flows["bytes_back"].where(has_payload, flows["packets_back"])
    # A flood may have millions of flows, and hashes take less room than addresses.
    ends = {name: pd.util.hash_pandas_object(flows[name], index=False) for name in ENDS}
    # Much harmless UDP expects no answer, but a TCP connection does.
    is_call = suspected & (flows["protocol"] == "tcp")
    tries = pd.DataFrame(ends).assign(seconds=start_seconds(flows), is_call=is_call)
    return tries[quiet & (back == 0)]


def why_not_quiet(scores: np.ndarray, tries: pd.DataFrame, allowed: float) -> str | None:
    """Describe the attacks among some flows, if they are enough to decide the threshold.

    Args:
        scores: Of all the flows, shape (rows,).
        tries: What `unanswered` gives for them.
        allowed: How many of the flows the budget lets pass the threshold.
    """
    if len(tries) and (counted := _in_scans_and_floods(tries)) > allowed:
        return f"{counted:,} of them are part of a scan or a flood, and got no answer"
    if len(tries) and (calls := _like_malware(tries, len(scores))) > allowed:
        return f"{calls:,} of them are suspect connections with no answer, as malware's calls are"
    if (sure := int((scores > NEARLY_SURE).sum())) > max(allowed, len(scores) / 5):
        return f"either {sure:,} of them are attacks, or the detector is sure of them and wrong"
    return None


def _like_malware(tries: pd.DataFrame, flows: int) -> int:
    """Count the suspect calls, if they are most of the flows or one machine keeps making them."""
    calls = tries[tries["is_call"]]
    if len(calls) > flows / 2:
        return len(calls)
    of_each_pair = calls.value_counts(ENDS)
    return int(of_each_pair[of_each_pair >= CALLS].sum())


def _in_scans_and_floods(tries: pd.DataFrame) -> int:
    tries = tries.assign(
        hour=tries["seconds"] // 3600,
        minute=tries["seconds"] // 60,
        target=tries.groupby(["destination", "port"]).ngroup(),
    )
    sweeps = tries.groupby(["source", "port", "hour"])["target"].transform("nunique") >= SWEEP
    scans = tries.groupby(["source", "hour"])["target"].transform("nunique") >= TARGETS
    probes = tries.groupby(["destination", "hour"])["port"].transform("nunique") >= PORTS
    floods = tries.groupby(["destination", "minute"])["port"].transform("size") >= FLOOD
    return int((sweeps | scans | probes | floods).sum())
