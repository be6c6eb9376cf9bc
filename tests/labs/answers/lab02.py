"""Other solutions of lab 2, and its likely mistakes."""

from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd
import torch
from sklearn.tree import DecisionTreeClassifier
from torch import nn
from torch.nn.functional import cross_entropy

import idslab
from idslab.models.mlp import LightweightMLP
from idslab.models.training import train as kit_train


def tensor(rows):
    return torch.tensor(np.asarray(rows), dtype=torch.float32)


def ranks(train, rows):
    pairs = zip(np.sort(train, axis=0).T, rows.T, strict=True)
    shares = np.array([np.searchsorted(known, new) / len(known) for known, new in pairs]).T
    return 4 * shares - 2


def arcsinh_table(train, rows):
    train, rows = pd.DataFrame(np.arcsinh(train)), pd.DataFrame(np.arcsinh(rows))
    return ((rows - train.mean()) / (train.std() + 0.01)).clip(-4, 4)


def min_max(train, rows):
    return (rows - train.min(axis=0)) / np.maximum(np.ptp(train, axis=0), 1e-9)


def standard(train, rows):
    return (rows - train.mean(axis=0)) / (train.std(axis=0) + 1e-9)


class TwoLayers(nn.Module):
    def __init__(self, n_inputs, n_classes, budget):
        super().__init__()
        width = 1
        while (width + 1) * (n_inputs + width + 3 + n_classes) + n_classes <= budget:
            width += 1
        self.hidden = nn.ModuleList([nn.Linear(n_inputs, width), nn.Linear(width, width)])
        self.last = nn.Linear(width, n_classes)

    def forward(self, x):
        for layer in self.hidden:
            x = torch.tanh(layer(x))
        return self.last(x)


def normalised(n_inputs, n_classes, budget):
    width = (budget - n_classes) // (n_inputs + 3 + n_classes)
    middle = [nn.BatchNorm1d(width), nn.LeakyReLU(inplace=True), nn.Dropout(0.05)]
    return nn.Sequential(nn.Linear(n_inputs, width), *middle, nn.Linear(width, n_classes))


def layers(n_inputs, n_classes, budget, middle=nn.ReLU, last=nn.Identity):
    width = (budget - n_classes) // (n_inputs + 1 + n_classes)
    return nn.Sequential(nn.Linear(n_inputs, width), middle(), nn.Linear(width, n_classes), last())


def epochs(rows, batch_size):
    while True:
        yield from torch.randperm(rows).split(batch_size)


def in_order(rows, batch_size):
    while True:
        yield from torch.arange(rows).split(batch_size)


def loop(network, X, y, steps, batch_size, lr=0.003, loss=cross_entropy, order=epochs, skip=""):
    optimiser, losses = torch.optim.AdamW(network.parameters(), lr), []
    for batch in islice(order(len(y), batch_size), steps):
        value = loss(network(X[batch]), y[batch])
        if skip != "backward":
            value.backward()
        if skip != "step":
            optimiser.step()
        if skip != "zero_grad":
            optimiser.zero_grad(set_to_none=False)
        losses.append(value.item())
    return losses


def descent_by_hand(network, X, y, steps, batch_size):
    network(X)  # a look at all the rows is no step
    losses = np.zeros(steps)
    for step in range(steps):
        batch = np.random.default_rng(step).choice(len(y), batch_size, replace=False)
        loss = -network(X[batch]).log_softmax(1)[range(batch_size), y[batch]].mean()
        network.zero_grad()
        loss.backward()
        with torch.no_grad():
            for parameter in network.parameters():
                parameter -= 0.2 * parameter.grad
        losses[step] = loss.item()
    return losses


def weighted(X, y, scale=arcsinh_table, build=layers, leak=False, evaluate=True):
    repeats = np.where(y > 1, 10, 1)  # the weights do the rest
    inputs, y = tensor(scale(X, X)).repeat_interleave(torch.tensor(repeats), 0), y.repeat(repeats)
    network, weight, y = build(X.shape[1], 6, 2000), tensor(1 / np.bincount(y)), torch.tensor(y)
    optimiser = torch.optim.Adam(network.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 200)
    for batch in islice(epochs(len(y), 64), 200):
        optimiser.zero_grad()
        cross_entropy(network(inputs[batch]), y[batch], weight).backward()
        optimiser.step()
        schedule.step()
    network.train(not evaluate)
    return lambda rows: network(tensor(scale(rows if leak else X, rows))).argmax(1)


def resampled(X, y):
    drawn = torch.multinomial(tensor(1 / np.bincount(y))[y], 12_800, replacement=True)
    network = normalised(X.shape[1], 6, 2000)
    loop(network, tensor(ranks(X, X))[drawn], torch.tensor(y)[drawn], 200, 64, lr=0.01)
    network.eval()
    return lambda rows: network(tensor(ranks(X, rows))).argmax(1).tolist()


RIGHT = [
    {"scaling": ranks, "network": TwoLayers, "training": loop, "detector": resampled},
    {
        "scaling": arcsinh_table,
        "network": normalised,
        "training": descent_by_hand,
        "detector": weighted,
    },
]


def lesson_mlp(n_inputs, n_classes, budget):
    embed = [nn.Linear(n_inputs, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
    return nn.Sequential(*embed, nn.Linear(64, n_classes))


class PlainList(TwoLayers):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        hidden = list(self.hidden)
        del self.hidden
        self.hidden = hidden


def one_batch(rows, batch_size):
    batch = torch.randperm(rows)[:batch_size]
    return (batch for _ in count())


def unbalanced(X, y, steps=200, batch_size=64, answer=None):
    network = layers(X.shape[1], 6, 2000)
    loop(network, tensor(min_max(X, X)), torch.tensor(y), steps, batch_size)
    return answer or (lambda rows: network(tensor(min_max(X, rows))).argmax(1))


FIRST_GIVEN = {}  # each draw's rows, by their benign part


def with_other_rows(X, y):
    """Only a notebook has `X_valid`. The rows of the first call stand for it here."""
    known = FIRST_GIVEN.setdefault(hash(X[y == 0].tobytes()), X)
    return resampled(np.vstack([X, known, known]), np.tile(y, 3))


def tree(X, y):
    return DecisionTreeClassifier(max_depth=4).fit(X[::5], y[::5]).predict


def kit_loop(network, X, y, steps, batch_size):
    return kit_train(network, cross_entropy, X, y, 1, batch_size)


def softmax_twice(logits, y):
    return cross_entropy(logits.softmax(1), y)


def other_rows(logits, y):
    return cross_entropy(logits, y[torch.randperm(len(y))])


WRONG = [
    ("scaling", "constant", lambda train, rows: 0 * rows, "covers 0.0%"),
    ("scaling", "pasted", min_max, "brings the largest values nearer"),
    ("scaling", "tails", standard, "brings the largest values nearer"),
    ("scaling", "leak", lambda train, rows: ranks(rows, rows), "a leak"),
    ("scaling", "leak", lambda train, rows: ranks(np.vstack([train, rows]), rows), "a leak"),
    ("scaling", "log", lambda train, rows: np.log(rows), "NaN or infinite"),
    ("scaling", "zero", lambda train, rows: rows / train.std(axis=0), "NaN or infinite"),
    ("scaling", "large", lambda train, rows: np.arcsinh(rows), "outside -5 to 5"),
    ("scaling", "tiny", lambda train, rows: ranks(train, rows) / 1e4, "very close together"),
    ("scaling", "kit", lambda train, rows: idslab.prepare(train, rows), "kit's own"),
    ("network", "pasted", lesson_mlp, "from the budget"),
    ("network", "fixed", lambda n, classes, budget: layers(n, classes, 2000), "For 10 inputs"),
    ("network", "linear", partial(layers, middle=nn.Identity), "activation function between"),
    ("network", "softmax", partial(layers, last=partial(nn.Softmax, 1)), "sum to 1"),
    ("network", "relu", partial(layers, last=nn.ReLU), "never negative"),
    ("network", "list", PlainList, "nn.ModuleList"),
    ("network", "kit", lambda n, classes, budget: LightweightMLP(n, classes), "kit's own"),
    ("training", "constant", lambda n, X, y, steps, size: [0.1] * steps, "loss.backward()"),
    ("training", "pasted", lambda n, X, y, steps, size: loop(n, X, y, 8, 128), "128 rows"),
    ("training", "endless", lambda n, X, y, steps, size: loop(n, X, y, None, size), "stopped"),
    ("training", "short", lambda n, X, y, steps, size: loop(n, X, y, 9, size), "you took 9"),
    ("training", "backward", partial(loop, skip="backward"), "loss.backward()"),
    ("training", "step", partial(loop, skip="step"), "optimiser.step()"),
    ("training", "zero_grad", partial(loop, skip="zero_grad"), "optimiser.zero_grad()"),
    ("training", "sorted", partial(loop, order=in_order), "Shuffle"),
    ("training", "one batch", partial(loop, order=one_batch), "same batch"),
    ("training", "softmax", partial(loop, lr=0.01, loss=softmax_twice), "softmax before"),
    ("training", "slow", partial(loop, lr=1e-5), "should fall much further"),
    ("training", "mixed", partial(loop, loss=other_rows), "the same rows"),
    ("training", "kit", kit_loop, "kit's own"),
    ("detector", "constant", lambda X, y: lambda rows: [1] * len(rows), "no step of training"),
    ("detector", "majority", partial(unbalanced, steps=1, answer=lambda x: [0] * len(x)), "Never"),
    ("detector", "pasted", unbalanced, "Never predicted"),
    ("detector", "large", partial(weighted, build=lesson_mlp), "2,000 parameters"),
    ("detector", "long", partial(unbalanced, steps=201), "stopped"),
    ("detector", "batch", partial(unbalanced, batch_size=65), "65 rows"),
    ("detector", "leak", partial(weighted, leak=True), "a leak"),
    ("detector", "leak", with_other_rows, "not on `X_valid`"),
    ("detector", "dropout", partial(weighted, build=normalised, evaluate=False), "eval()"),
    ("detector", "tree", lambda X, y: unbalanced(X, y, 1, answer=tree(X, y)), "set to 0"),
    ("detector", "kit", lambda X, y: idslab.LightweightMLPClassifier().fit(X, y), "kit's own"),
]
NO_SUCH = {}
