"""A figure that a student can move, and that stays still where nobody is watching."""

from collections.abc import Callable, Sequence
from inspect import signature

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

from idslab.progress import watched


def _label(value: object) -> str:
    return value if isinstance(value, str) else f"{value:,.10g}"


def slider(draw: Callable[..., object], **choices: Sequence[float] | Sequence[str]) -> None:
    """Show the figure that `draw()` makes, below a slider for each of the named arguments.

    A slider offers the values given for it, and starts at that argument's default. The figure is
    an ordinary output, so a saved notebook keeps it. Under papermill or marking there is no
    slider. `draw` makes one figure without showing it, and changes no variable.
    """
    defaults = {name: signature(draw).parameters[name].default for name in choices}

    def figure(values: dict[str, float | str]) -> Figure:
        draw(**values)
        drawn = plt.gcf()
        plt.close(drawn)  # or the notebook would show it a second time
        return drawn

    if not watched():
        display(figure(defaults))
        return
    from ipywidgets import SelectionSlider

    controls = {
        name: SelectionSlider(
            options=[(_label(value), value) for value in sorted({*values, defaults[name]})],
            value=defaults[name],
            description=name.replace("_", " ").capitalize(),
            continuous_update=False,  # draw when it is let go, so that no redraws queue up
            style={"description_width": "9em"},
            layout={"width": "34em", "max_width": "95%"},
        )
        for name, values in choices.items()
    }
    for control in controls.values():
        display(control)
    shown = display(figure(defaults), display_id=True)

    def redraw(_: object) -> None:
        shown.update(figure({name: control.value for name, control in controls.items()}))

    for control in controls.values():
        control.observe(redraw, "value")
