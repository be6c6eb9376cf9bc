"""Other solutions of lab 3, and its likely mistakes."""

from functools import partial
from itertools import pairwise, product

import numpy as np
import torch
from scipy import stats
from torch import nn
from torch.nn import functional as F

from idslab.course.labs.attention.data import EqualWeights
from idslab.models.mlp_as import MLPAS


class ByHand(nn.Module):
    def __init__(self, channels, kernel):
        super().__init__()
        self.biases = nn.ParameterList(torch.rand(n) for n in channels[1:])
        self.kernels = nn.ParameterList(
            0.2 * torch.randn(b, a, kernel, kernel) for a, b in pairwise(channels)
        )

    def forward(self, x):
        for at, (kernel, bias) in enumerate(zip(self.kernels, self.biases, strict=True)):
            if at:
                x = F.max_pool2d(x, 2, ceil_mode=True)
            x = F.conv2d(x, kernel, bias, padding=kernel.shape[-1] // 2).relu()
        return x


def stack(channels, kernel, pool=nn.MaxPool2d, bend=nn.ReLU, end=-1):
    layers = []
    for a, b in pairwise(channels):
        layers += [nn.Conv2d(a, b, kernel, padding="same"), bend(), pool(2, ceil_mode=True)]
    return nn.Sequential(*layers[:end])


class Heads(nn.Module):
    """A layer for each branch, as in the first paper on selective kernels."""

    def __init__(self, channels, branches):
        super().__init__()
        self.squeeze = nn.Sequential(nn.Conv2d(channels, 8, 1), nn.BatchNorm2d(8), nn.ReLU())
        self.heads = nn.ModuleList(nn.Conv2d(8, channels, 1) for _ in range(branches))

    def forward(self, views):
        hidden = self.squeeze(F.adaptive_avg_pool2d(sum(views.unbind(1)), 1))
        return torch.stack([head(hidden).flatten(1) for head in self.heads], 1).softmax(1)


class Flat(nn.Module):
    def __init__(self, channels, branches, summary=None, finish=None, bend=torch.relu):
        super().__init__()
        self.first, self.second = nn.Linear(channels, 8), nn.Linear(8, channels * branches)
        self.bend = bend
        self.summary = summary or (lambda views: views.mean((1, 3, 4)))
        self.finish = finish or (lambda scores: scores.exp() / scores.exp().sum(1, keepdim=True))

    def forward(self, views):
        scores = self.second(self.bend(self.first(self.summary(views))))
        return self.finish(scores.view(len(views), views.shape[2], -1).transpose(1, 2))


def plain(channels, kernel, norm=nn.BatchNorm2d):
    convolution = nn.Conv2d(channels, channels, kernel, padding="same", bias=False)
    return nn.Sequential(convolution, norm(channels), nn.ReLU(inplace=True))


def normalised_last(channels, kernel):
    convolution, norm, bend = plain(channels, kernel)
    return nn.Sequential(convolution, bend, norm)


def dilated(channels, kernel):
    """A 3 x 3 kernel with gaps has the receptive field of a larger one."""
    convolution = nn.Conv2d(channels, channels, min(kernel, 3), 1, "same", max(kernel // 2, 1))
    return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.ReLU())


class Looped(nn.Module):
    def __init__(self, channels, kernels, select, branch=plain, hold=nn.ModuleList, change=None):
        super().__init__()
        self.paths, self.select = hold([branch(channels, k) for k in kernels]), select
        self.change = change or (lambda weights: weights)

    def forward(self, x):
        views = [path(x) for path in self.paths]
        weights = self.change(self.select(torch.stack(views).transpose(0, 1)))
        return sum(view * weights[:, k, :, None, None] for k, view in enumerate(views))


def network(attention, kernels=(1, 3), classes=6):
    block = Looped(4, kernels, attention)
    return nn.Sequential(stack([1, 4], 3), block, nn.Flatten(), nn.Linear(4 * 81, classes))


def rebuilt(score, n_splits, shift=0, step=7, ablated=None, build=network):
    found = np.zeros((2, n_splits))
    for split in reversed(range(n_splits)):
        found[1, split] = score(ablated or build(EqualWeights()), split, step * split + shift)
        found[0, split] = score(build(Heads(4, 2)), split, step * split)
    return found


def swapped(score, n_splits):
    seeds = np.random.default_rng(1).permutation(100)
    only, found = network(None), []
    for select in Flat(4, 2), EqualWeights():
        only[1].select = select
        found.append([score(only, split=k, seed=seeds[k]) for k in np.arange(n_splits)])
    return found


def named(is_sure, a, b):
    if not is_sure:
        return "unclear"
    return "helps" if a.mean() > b.mean() else "hurts"


def errors(a, b, threshold=2):
    return named(abs(np.mean(a - b)) > threshold * np.std(a - b) / np.sqrt(len(a)), a, b)


SIGNS = np.array(list(product([-1, 1], repeat=10)))


def sign_flips(a, b):
    return named(np.mean(np.abs(SIGNS @ (a - b)) >= abs(np.sum(a - b)) - 1e-12) < 0.05, a, b)


RIGHT = [
    {
        "convolutions": ByHand,
        "attention": Heads,
        "block": Looped,
        "ablation": rebuilt,
        "conclusion": errors,
    },
    {
        "convolutions": stack,
        "attention": Flat,
        "block": partial(Looped, branch=dilated),
        "ablation": swapped,
        "conclusion": sign_flips,
    },
]


class LessonSK(Looped):
    """Lesson 3's block has its own attention inside."""

    def __init__(self, channels, kernels, attention):
        super().__init__(channels, kernels, Flat(channels, len(kernels)))


def best_of_two(score, n_splits):
    return np.maximum(rebuilt(score, n_splits), rebuilt(score, n_splits))


def unpaired(a, b):
    return named(stats.ttest_ind(a, b).pvalue < 0.05, a, b)


def attention(**changes):
    return partial(Flat, **changes)


def block(**changes):
    return partial(Looped, **changes)


def across_the_batch(views):
    return views.mean((1, 3, 4)) - views.mean((0, 1, 3, 4))


def shared_by_channels(scores):
    return scores.mean(2, keepdim=True).expand_as(scores).softmax(1)


def with_softmax(attention):
    return network(attention).append(nn.Softmax(1))


WITH_DROPOUT = network(EqualWeights()).append(nn.Dropout())
WITHOUT_BLOCK = nn.Sequential(stack([1, 4], 3), nn.Flatten(), nn.Linear(4 * 81, 6))
WRONG = [
    ("convolutions", "pasted", lambda channels, kernel: stack(channels, 3, end=None), "We need"),
    ("convolutions", "kernel", lambda channels, kernel: stack(channels, 3), "kernel 5"),
    ("convolutions", "last", partial(stack, end=None), "channels [1, 4] and kernel 3"),
    ("convolutions", "average", partial(stack, pool=nn.AvgPool2d), "max pooling"),
    ("convolutions", "linear", partial(stack, bend=nn.Identity), "its ReLU"),
    ("convolutions", "kit", lambda channels, kernel: MLPAS(49, 6).extract, "kit's own"),
    ("attention", "constant", lambda channels, branches: EqualWeights(), "no parameter"),
    ("attention", "constant", attention(finish=lambda s: (0 * s).softmax(1)), "Every row"),
    ("attention", "channels", attention(finish=lambda s: s.softmax(2)), "over the branches"),
    ("attention", "sigmoid", attention(finish=torch.sigmoid), "over the branches"),
    ("attention", "shared", attention(finish=shared_by_channels), "Every channel"),
    ("attention", "leak", attention(summary=across_the_batch), "other rows"),
    ("attention", "first", attention(summary=lambda v: v[:, 0].mean((2, 3))), "all the branches"),
    ("attention", "max", attention(summary=lambda v: v.sum(1).amax((2, 3))), "all the positions"),
    ("attention", "sum", attention(summary=lambda v: v.sum((1, 3, 4)) / 25), "average over"),
    ("attention", "pasted", attention(bend=nn.Identity()), "Put a ReLU"),
    ("block", "order", block(branch=normalised_last), "Put the ReLU last"),
    ("block", "pasted", LessonSK, "never calls"),
    ("block", "list", block(hold=list), "nn.ModuleList"),
    ("block", "softmax", block(change=lambda w: w.softmax(1)), "not the weighted sum"),
    ("block", "detached", block(change=torch.detach), "no gradient"),
    ("block", "field", block(branch=lambda channels, k: plain(channels, 3)), "sides [3, 3, 3]"),
    ("block", "norm", block(branch=partial(plain, norm=nn.Identity)), "batch normalisation"),
    ("block", "kit", lambda *sizes: MLPAS(49, 6).attend, "kit's own"),
    ("ablation", "constant", lambda score, n: ([0.9] * n, [0.8] * n), "never call"),
    ("ablation", "pasted", partial(rebuilt, ablated=WITHOUT_BLOCK), "Keep the block"),
    ("ablation", "confound", partial(rebuilt, ablated=network(EqualWeights(), [3])), "more than"),
    ("ablation", "confound", partial(rebuilt, ablated=WITH_DROPOUT), "more than"),
    ("ablation", "softmax", partial(rebuilt, build=with_softmax), "Return logits"),
    ("ablation", "unpaired", partial(rebuilt, shift=1), "the same seed"),
    ("ablation", "one seed", partial(rebuilt, step=0), "share a seed"),
    ("ablation", "order", lambda score, n: rebuilt(score, n)[::-1], "attention first"),
    ("ablation", "sorted", lambda score, n: np.sort(rebuilt(score, n)), "order of the splits"),
    ("ablation", "leak", best_of_two, "a leak"),
    ("conclusion", "constant", lambda a, b: "unclear", "a clear gain"),
    ("conclusion", "constant", lambda a, b: "helps", "a clear loss"),
    ("conclusion", "means", partial(named, True), "show noise"),
    ("conclusion", "unpaired", unpaired, "a small gain on every split"),
    ("conclusion", "eager", partial(errors, threshold=1), "believes noise"),
    ("conclusion", "fixed", lambda a, b: named(abs(np.mean(a - b)) > 0.003, a, b), "believes"),
    ("conclusion", "timid", lambda a, b: named(all(a > b) or all(a < b), a, b), "misses"),
]
NO_SUCH = {"majority": "No stage predicts a class. A constant conclusion is the nearest mistake."}
