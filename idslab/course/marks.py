"""Stamp every figure and table made from practice data, so that no copy of one can mislead."""

import matplotlib.pyplot as plt
import pandas as pd
from IPython.core.getipython import get_ipython
from matplotlib.figure import Figure

STAMP = "simulated data"


def stamp(figure: Figure) -> None:
    """Write on a new figure, just above its top right corner."""
    figure.text(1, 1, STAMP, ha="right", va="bottom", color="#D55E00", weight="bold")


def mark_simulated(simulated: bool) -> None:
    """Turn the stamps on or off for whatever is shown from now on."""
    plt.rcParams["figure.hooks"] = [f"{__name__}:stamp"] if simulated else []
    shell = get_ipython()
    if shell is None or shell.display_formatter is None:
        return
    formatters = shell.display_formatter.formatters
    html, plain = formatters["text/html"], formatters["text/plain"]
    html.pop(pd.DataFrame, None)
    if simulated:
        html.for_type(pd.DataFrame, lambda table: f"<p><b>{STAMP}</b></p>{table._repr_html_()}")
    for kind in (pd.DataFrame, pd.Series):
        plain.pop(kind, None)
        if simulated:
            plain.for_type(kind, lambda table, printer, _: printer.text(f"({STAMP})\n{table!r}"))
