"""Lab 3's last check, which really trains, and the rows that labs 2 and 3 draw."""

import runpy

import numpy as np
import pytest
import torch
from helpers import ROOT

from idslab.course.labs.attention import AttentionLab
from idslab.course.labs.attention.data import EqualWeights, separate_splits
from idslab.course.labs.first_detector.data import TRAINING_ROWS, deal
from idslab.course.lesson import Lesson
from idslab.data.load import load
from idslab.errors import IdslabError

ANSWERS = runpy.run_path(str(ROOT / "tests" / "labs" / "answers" / "lab03.py"))
ABLATION, RULE = (ANSWERS["RIGHT"][0][stage] for stage in ("ablation", "conclusion"))


@pytest.fixture
def lab():
    return AttentionLab(Lesson("practice", "class", 0, ["cicids2017"]))


def test_a_score_depends_on_the_seed_and_leaves_the_network_untrained(lab):
    first, second = (ANSWERS["network"](EqualWeights()) for _ in range(2))
    before = first[-1].weight.clone()
    score = lab.score(first, 0, seed=0)
    assert score > 0.6 and torch.equal(first[-1].weight, before)
    assert score == lab.score(second, 0, seed=0) != lab.score(first, 0, seed=1)
    with pytest.raises(IdslabError, match="from 0 to 9"):
        lab.score(first, 10, seed=0)


@pytest.mark.parametrize(
    "gain, said, follows",
    [(0.1, "helps", True), (0.1, "unclear", False), (0, "unclear", True), (0, "helps", False)],
)
def test_a_conclusion_must_follow_from_the_scores(lab, monkeypatch, gain, said, follows):
    monkeypatch.setattr("idslab.course.labs.attention.draw_pairs", lambda experiments: None)
    scores = 0.8 + gain + np.linspace(-0.02, 0.02, 10), np.full(10, 0.8)
    right, message = lab.verdict("experiment", lambda: (lambda *_: scores, lambda *_: said))
    assert right == follows and ("does not follow" in message) != follows


def test_nothing_is_trained_until_both_stages_pass(lab, monkeypatch, capsys):
    monkeypatch.setattr(lab, "score", None)
    lab.check_experiment(ABLATION, lambda *_: "helps")
    lab.check_experiment(lambda *_: [[0.9], [0.8]], RULE)
    first, second = capsys.readouterr().out.splitlines()
    assert "a clear loss" in first and "never call" in second


def test_twins_are_drawn_only_once():
    flows = load("cicids2017", source="practice", max_rows=16_000)
    flows.features.iloc[1:400:2] = flows.features.iloc[:400:2].to_numpy()
    parts = deal(flows, np.random.default_rng(0))
    X = np.vstack([part.X for part in parts.values()])
    assert len(np.unique(X, axis=0)) == len(X)
    assert list(np.bincount(parts["training"].y)) == list(TRAINING_ROWS.values())
    for split in separate_splits(flows, np.random.default_rng(0))[0]:
        images = torch.cat([split.X_train, split.X_test])
        assert len(images.unique(dim=0)) == 1_000
