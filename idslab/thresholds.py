"""From a budget of false alarms to the score above which a detector raises one."""

import math

import numpy as np

from idslab.errors import IdslabError

# A threshold with k of n benign rows above it lets through about k + 1 in n of the next ones. So
# with none above it, it keeps no promise at all, and with three it is out by a third at most.
FEWEST_ABOVE = 3


def smallest_budget(benign_rows: int, flows_a_day: float = 1e6) -> int:
    """Return the fewest false alarms a day that so many benign rows can support."""
    if benign_rows < 1:
        raise IdslabError("A budget needs benign rows. Check the name of the harmless class.")
    return math.ceil(FEWEST_ABOVE * flows_a_day / benign_rows)


def threshold_within(scores: np.ndarray, false_alarms_a_day: float, flows_a_day: float) -> float:
    """Return the lowest of some benign rows' scores, shape (rows,), that keeps to a budget.

    Written out in lesson 10, as `threshold_for`. Its `rate` is the budget as a share of the flows.
    """
    if not 0 <= false_alarms_a_day < flows_a_day < math.inf:
        raise IdslabError("false_alarms_a_day must be above 0, and below flows_a_day.")
    if len(scores) <= FEWEST_ABOVE:
        raise IdslabError(f"A threshold is set on benign rows, and these have {len(scores)}.")
    above = int(len(scores) * false_alarms_a_day / flows_a_day)
    if above < FEWEST_ABOVE:
        raise IdslabError(
            f"{len(scores):,} benign rows can't support a budget of {false_alarms_a_day:,.10g} "
            f"false alarms in {flows_a_day:,.0f} flows a day. The smallest that they can is "
            f"{smallest_budget(len(scores), flows_a_day):,}. Raise the budget, or give more rows."
        )
    return float(np.sort(scores)[-above - 1])
