"""Every solution passes, no blank or constant does, and each named slip gets its hint."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from idslab.course.exercises import WrongAnswer, check, verdict
from idslab.runner import lessons


def answers(solved):
    """Map each check's name to the source of the answer cell above it."""
    found = {}
    for lesson in lessons.numbered():
        cells = lessons.find(lesson.name, solved=solved).notebook.cells
        for above, cell in zip(cells, cells[1:], strict=False):
            if call := re.fullmatch(r'lesson.check\("(.+)", (\w+)\)', cell.source):
                found[call[1]] = above.source, call[2]
    return found


SOLVED, BLANK = answers(solved=True), answers(solved=False)


def define(source, name):
    namespace = {"np": np, "pd": pd, "torch": torch, "stats": stats}
    exec(source, namespace)
    return namespace[name]


@pytest.mark.parametrize("name", SOLVED)
def test_solution_blank_and_constant(name, monkeypatch, capsys):
    solution, blank = define(*SOLVED[name]), define(*BLANK[name])
    for seed in range(15):
        assert verdict(name, solution, seed) == (True, "✓ Right.")
    first = []

    def pasted(*arguments):
        first.append(solution(*arguments))
        return first[0]

    assert not verdict(name, pasted)[0]
    assert "returns nothing" in verdict(name, lambda *arguments: None)[1]
    check(name, blank)
    assert capsys.readouterr() == ("Not attempted yet.\n", "")
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    check(name, solution)
    with pytest.raises(WrongAnswer):
        check(name, blank)


# A slip is an edit to the solution: the check, what is replaced, by what, and a word of the hint.
SLIPS = [
    ("start.recall", "predicted[truth == name]", "truth[predicted == name]", "precision"),
    ("cleaning.count_unusable", "~np.isfinite(table)", "table.isna()", "infinity"),
    ("cleaning.count_unusable", ".any(axis=1)", ".sum()", "cells"),
    (
        "cleaning.min_max",
        "low, width =",
        "train = np.vstack([train, test]); low, width =",
        "all rows",
    ),
    ("cleaning.min_max", "low, width =", "train = test; low, width =", "the test rows"),
    ("cleaning.min_max", "np.where(width == 0, 1, width)", "width", "constant"),
    ("cleaning.twin_share", "seen =", "train, test = test, train; seen =", "training rows"),
    ("cleaning.twin_share", "tuple(row) in seen", "row in train", "whole rows"),
    ("mlp.count_parameters", "(inputs + 1)", "inputs", "bias"),
    ("mlp.softmax", "axis=1", "axis=0", "wrong axis"),
    ("mlp.softmax", " - logits.max(axis=1, keepdims=True)", "", "overflow"),
    ("mlp.softmax", "logits.max", "logits.mean", "overflow"),
    ("cleaning.min_max", "np.where(width == 0, 1, width)", "np.maximum(width, 1)", "only it"),
    ("lm.scaled_step", "np.diag(np.diag(curvature))", "np.diag(curvature)", "every row"),
    ("comparing.paired_t", "d.mean()", "abs(d).mean()", "mean difference"),
    (
        "device.rescale",
        "return",
        "return np.round(sums * multiplier / 2**shift).astype(int) #",
        "float",
    ),
    ("mlp.fold", "W3 @ b2 + b3", "b3", "bias"),
    ("mlp.fold", "W3 @ W2", "(W3 @ W2).T", "shape"),
    ("mlp_as.output_side", "2 * padding", "padding", "both sides"),
    ("mlp_as.output_side", " + 1", "", "first one"),
    ("mlp_as.output_side", "//", "/", "Round down"),
    ("mlp_as.blend", "dim=1", "dim=2", "wrong axis"),
    ("mlp_as.macro_f1", "return", "return np.trace(counts) / counts.sum() #", "accuracy"),
    ("mlp_as.macro_f1", "np.mean(", "np.dot(counts.sum(axis=1) / counts.sum(), ", "weighted"),
    ("lm.wave_jacobian", "column_stack", "array", "transposed"),
    ("lm.wave_jacobian", "a * t *", "a *", "chain rule"),
    ("lm.scaled_step", "-J.T", "J.T", "uphill"),
    ("lm.scaled_step", "mu * np", "0 * np", "ignores mu"),
    ("lm.scaled_step", "np.diag(np.diag(curvature))", "np.eye(3)", "plain step"),
    ("lm.output_jacobian", "np.append(h, 1))", "np.append(h, 1)).T", "transposed"),
    ("lm.output_jacobian", "np.append(h, 1)", "h", "bias"),
    ("comparing.balanced_weights", "len(counts) * ", "", "Rescale"),
    ("comparing.paired_t", "ddof=1", "", "ddof"),
    ("comparing.paired_t", "a - b", "b - a", "sign"),
    ("comparing.paired_t", "d = a - b", "return stats.ttest_ind(a, b).statistic", "unpaired"),
    (
        "comparing.worth_considering",
        "< costs[:, None]) & (results >",
        "<= costs[:, None]) & (results >=",
        "itself",
    ),
    (
        "auditing.ceiling",
        ".max(axis=1)",
        ".pipe(lambda t: t[(t > 0).sum(axis=1) == 1]).sum()",
        "not all lost",
    ),
    ("auditing.alarm_precision", "real =", "attack_share = 0.5; real =", "base rate"),
    ("auditing.threshold", "-allowed - 1", "allowed", "wrong end"),
    ("auditing.threshold", "-allowed - 1", "-allowed", "lower threshold"),
    ("device.prune", "np.abs(W)", "W", "absolute"),
    ("device.to_int8", "np.round", "", "Round first"),
    ("device.to_int8", "np.abs(w)", "w", "negative"),
    ("device.rescale", " + (1 << (shift - 1))", "", "rounds down"),
    ("device.rescale", ">> shift", "/ 2**shift", "integers"),
]


@pytest.mark.parametrize("name, old, new, hint", SLIPS)
def test_a_slip_gets_its_hint(name, old, new, hint):
    source, function = SOLVED[name]
    assert old in source
    right, message = verdict(name, define(source.replace(old, new), function))
    assert not right and hint in message


def test_every_exercise_has_a_slip_tested():
    assert set(SOLVED) == set(BLANK) == {slip[0] for slip in SLIPS}
