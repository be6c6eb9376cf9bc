"""The progress bar passes any steps on, whether or not it can count them beforehand."""

import sys

import pytest
from tqdm import tqdm

from idslab import progress as module
from idslab.progress import progress


@pytest.mark.parametrize("watched", [False, True])
@pytest.mark.parametrize(
    "steps, options, shown",
    [
        (lambda: zip("ab", "cd", strict=True), {}, "2 done"),
        (lambda: (x for x in ["abc", "d"]), {"weight": len}, "4 done"),
        (lambda: iter("ab"), {"total": 4}, " 50%"),
        (lambda: ["abc", "d"], {"total": 2, "weight": len}, "100%"),
        (lambda: "ab", {}, "100%"),
        (lambda: [], {}, "0 done"),
    ],
)
def test_steps_of_any_kind(steps, options, shown, watched, monkeypatch, capsys):
    every_step = {"mininterval": 0, "miniters": 1}
    monkeypatch.setattr(sys.stderr, "isatty", lambda: watched)
    monkeypatch.setattr(module, "DELAY", 0)
    monkeypatch.setattr(module, "tqdm", lambda **given: tqdm(**given | every_step))
    assert list(progress(steps(), "x", **options)) == list(steps())
    assert (shown in capsys.readouterr().err) == watched
