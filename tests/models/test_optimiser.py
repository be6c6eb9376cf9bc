"""Our AdamW and its annealing against torch's own."""

import sys
from copy import deepcopy

import torch
from helpers import command, succeeds
from torch import nn

from idslab.models.training import adamw, seeded, train


def test_the_weights_are_torchs_to_the_last_digit():
    with seeded(0):
        X, y = torch.rand(300, 7), torch.randint(3, (300,))
        ours = nn.Sequential(nn.Linear(7, 9), nn.ReLU(), nn.Linear(9, 3))
    ours[0].bias.requires_grad_(False)  # it has no gradient, and must not even decay
    theirs = deepcopy(ours)
    with seeded(1):
        train(ours, nn.CrossEntropyLoss(), X, y, 5, 64, adamw(ours, 0.01, 0.1), anneal=True)

    optimiser = torch.optim.AdamW(theirs.parameters(), 0.01, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, 5)
    with seeded(1):
        train(theirs, nn.CrossEntropyLoss(), X, y, 5, 64, optimiser, lambda _: schedule.step())
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))


def test_training_loads_no_compiler():
    script = (
        "import sys, idslab\n"
        "idslab.LightweightMLPClassifier(epochs=2, anneal=True).fit([[0], [1]], [0, 1])\n"
        "assert 'torch._dynamo' not in sys.modules"
    )
    succeeds(command(sys.executable, "-c", script))
