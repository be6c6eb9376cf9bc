"""Remember that this process has met simulated data. Any later result may then rest on it.

A table in memory can't keep a mark through every join and copy, so `seen` is the one record: once
it is set, every DataFrame that is cleaned and every detector that is trained counts as simulated.
Only what leaves the process has a mark of its own, and opening that sets `seen` again: a table's
`WATERMARK`, a capture's name, and a detector's `simulated_`.
"""

import os
from pathlib import Path

WITNESS = "IDSLAB_WITNESS"  # `idslab run` names a file here, which shows afterwards what happened
WATERMARK = " \t \t "  # pads the first cell of a simulated file, and outlasts copying and renaming
seen = False  # never set back: the rows, or a model that learnt from them, may still be in memory


def note() -> None:
    """Say that simulated data has been made or read."""
    global seen
    seen = True
    if witness := os.environ.get(WITNESS):
        Path(witness).touch()


def remark(is_simulated: bool) -> str:
    """Return the words to put after the heading of a result."""
    return " (simulated data)" if is_simulated else ""
