"""What every lab does for an answer, whatever its task."""

import random

import numpy as np
import pytest
import torch

import idslab
from idslab.course.labs.lab import Lab
from idslab.course.labs.own_work import borrowed
from idslab.course.labs.threat_hunt import data
from idslab.course.lesson import Lesson
from idslab.evaluation import scores
from idslab.models.mlp import LightweightMLP
from idslab.models.training import train


class Echo(Lab):
    def judge_it(self, answer):
        return str(answer())


lab = Echo(Lesson("practice", "class", 3, []))


def helper():
    return [train(x) for x in ()]


def imports_inside():
    from idslab.course.labs.evasion.flow_changes import change

    return change


class Inherits(LightweightMLP):
    pass


@pytest.mark.parametrize(
    "answer",
    [train, lambda: helper(), lambda: idslab.load, imports_inside, Inherits, lambda: data],
)
def test_the_kits_own_code_is_refused_however_it_is_reached(answer):
    right, message = lab.verdict("it", answer)
    assert not right and "the kit's own" in message


def test_scores_the_lab_and_a_method_that_shares_a_name_are_free():
    def answer(network=None):
        return lab.rng("mine"), scores.summary, network and network.train()

    assert borrowed(answer) is None
    assert borrowed(lambda: LightweightMLP, given=[LightweightMLP]) is None


def test_a_verdict_repeats_and_leaves_the_students_random_numbers_alone():
    def draw():
        return random.random(), np.random.rand(), torch.rand(1).item()  # noqa: NPY002

    first, between, second = lab.verdict("it", draw), draw(), lab.verdict("it", draw)
    assert first == second and first[0]
    assert not set(between) & set(draw())


def test_an_error_is_blamed_on_whoever_raised_it():
    assert lab.verdict("it", lambda: 1 / 0)[1].startswith("✗ Not yet. Your function raised Zero")

    class Unprintable:
        def __str__(self):
            raise KeyError

    assert lab.verdict("it", Unprintable)[1].startswith("? No verdict")
