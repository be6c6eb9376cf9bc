"""Stamp every figure and table made from practice data, so that no copy of one can mislead."""

import matplotlib.pyplot as plt
import pandas as pd
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

from idslab.data import simulated

STAMP = "simulated data"


def stamp(figure: Figure) -> None:
    """Write on a new figure, just above its top right corner."""
    if simulated.seen:
        figure.text(1, 1, STAMP, ha="right", va="bottom", color="#D55E00", weight="bold")


def as_html(table: pd.DataFrame) -> str | None:
    html = table._repr_html_()  # None if pandas has been told to show plain text
    if html and simulated.seen:
        return f"<p><b>{STAMP}</b></p>{html}"
    return html


def as_text(table: pd.DataFrame | pd.Series) -> str:
    if simulated.seen:
        return f"({STAMP})\n{table!r}"
    return repr(table)


def watch() -> None:
    """Stamp whatever is shown once this kernel has met simulated data, by whatever route."""
    plt.rcParams["figure.hooks"] = [f"{__name__}:stamp"]
    shell = get_ipython()
    if shell is None or shell.display_formatter is None:
        return
    formatters = shell.display_formatter.formatters
    formatters["text/html"].for_type(pd.DataFrame, as_html)
    for kind in (pd.DataFrame, pd.Series):
        formatters["text/plain"].for_type(kind, lambda table, out, _: out.text(as_text(table)))
