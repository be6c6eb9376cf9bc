"""A slider redraws one ordinary output, and is absent where nobody is watching."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

from idslab.course import sliders


@pytest.fixture
def outputs(monkeypatch):
    """Stand in for a cell's outputs, each of which can be replaced."""
    shown = []

    def display(thing, display_id=False):
        shown.append(thing)
        at = len(shown) - 1
        return (
            SimpleNamespace(update=lambda new: shown.__setitem__(at, new)) if display_id else None
        )

    plt.close("all")
    monkeypatch.setattr(sliders, "display", display)
    return shown


def draw(wait_seconds=10, rate=0.5):
    plt.subplots()[1].set_title(f"{wait_seconds} s at {rate}")


def title(figure):
    return figure.axes[0].get_title()


def test_unwatched_there_is_only_the_default_figure(outputs, monkeypatch):
    monkeypatch.setattr(sliders, "watched", lambda: False)
    sliders.slider(draw, wait_seconds=[1, 10, 60])
    assert list(map(title, outputs)) == ["10 s at 0.5"]
    assert not plt.get_fignums()


def test_moving_one_replaces_the_figure_and_keeps_the_other(outputs, monkeypatch):
    monkeypatch.setattr(sliders, "watched", lambda: True)
    sliders.slider(draw, wait_seconds=[1, 10, 3600], rate=[0.0001, 0.5])
    wait, rate, first = outputs
    wait.value, rate.value = 3600, 0.0001
    assert list(map(title, [first, *outputs[2:]])) == ["10 s at 0.5", "3600 s at 0.0001"]
    assert (wait.description, wait.label, rate.label) == ("Wait seconds", "3,600", "0.0001")
    assert not plt.get_fignums()


def test_a_default_that_a_student_has_changed_joins_the_choices(outputs, monkeypatch):
    monkeypatch.setattr(sliders, "watched", lambda: True)
    sliders.slider(draw, wait_seconds=[1, 60])
    assert [label for label, _ in outputs[0].options] == ["1", "10", "60"]
    assert outputs[0].value == 10


def test_the_choices_may_be_names(outputs, monkeypatch):
    monkeypatch.setattr(sliders, "watched", lambda: True)
    sliders.slider(lambda column="b": draw(column), column=["a", "b"])
    outputs[0].value = "a"
    assert (outputs[0].label, title(outputs[1])) == ("a", "a s at 0.5")
