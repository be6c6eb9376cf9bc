"""Lab 3's checks of the three parts of a neural network. Each goes by what a part computes."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from idslab.course.exercises import WrongAnswer, expect
from idslab.course.labs.torch_modules import expect_sound, output_of, same

ROWS = 8


def check_convolutions(module: nn.Module, channels: list[int], kernel: int, side: int) -> None:
    """Compare a stack of convolutions with the description, using the stack's own weights."""
    shapes = [(outputs, inputs, kernel, kernel) for inputs, outputs in pairwise(channels)]
    x, final_side = torch.randn(ROWS, channels[0], side, side), side
    for _ in shapes[1:]:
        final_side = (final_side + 1) // 2
    try:
        output = expect_sound(module, x, (ROWS, channels[-1], final_side, final_side))
    except WrongAnswer as hint:  # a shape means little without the sizes that led to it
        raise WrongAnswer(f"We tried channels {channels} and kernel {kernel}. {hint}") from None

    parameters = {tuple(p.shape): p for p in module.parameters()}  # no two layers are of one size
    wanted = [*shapes, *(shape[:1] for shape in shapes)]
    expect(
        sorted(tuple(p.shape) for p in module.parameters()) == sorted(wanted),
        f"For channels {channels} and kernel {kernel}, the parameters should have the shapes "
        f"{wanted}. Yours have {list(parameters)}.",
    )
    expect(output.min() >= 0, "Some outputs are negative. Every convolution needs its ReLU.")
    for at, shape in enumerate(shapes):
        if at > 0:
            x = nn.functional.max_pool2d(x, 2, ceil_mode=True)
        x = nn.functional.conv2d(x, parameters[shape], parameters[shape[:1]], padding="same").relu()
    expect(
        same(output, x),
        "The shapes are right, but the values differ from the description's. Is the pooling "
        "max pooling, with no padding, and between the convolutions? Does each convolution have "
        "its ReLU?",
    )


def check_attention(module: nn.Module, channels: int, branches: int, side: int) -> float:
    """Try an attention module. Return how far a weight moves between rows, on average."""
    shape = (ROWS, branches, channels)
    views = 3 * torch.randn(*shape, 1, 1) + torch.randn(*shape, side, side)
    weights = expect_sound(module, views, shape)
    expect(
        weights.min() >= 0 and same(weights.sum(dim=1), torch.ones(ROWS, channels)),
        "For each row and channel, the weights must be positive and sum to 1 over the branches. "
        "Take the softmax along dimension 1, after reshaping the scores.",
    )
    expect(
        not same(weights, weights[:1]),
        "Every row gets the same weights. Attention computes them from the row's views.",
    )
    expect(
        not same(weights, weights[:, :, :1]),
        "Every channel gets the same weights. We need a score for each branch and channel.",
    )
    # These views are all alike, flat and smaller, yet they have the same summary.
    flat = views.mean(dim=(1, 3, 4), keepdim=True).expand(*shape, 2, 2).contiguous()
    expect(
        same(weights, output_of(module, flat, shape)),
        "Views with the same summary get other weights. Add up all the branches, and then "
        "average over all the positions. Use nothing else from the views.",
    )
    _expect_activation(module, shape)
    return weights.std(dim=0).mean().item()


def _expect_activation(module: nn.Module, shape: tuple[int, int, int]) -> None:
    """With only linear layers, the scores of blank views lie halfway between those of opposites."""

    def scores(views: Tensor) -> Tensor:
        logs = output_of(module, views, shape).log()
        return logs - logs[:, :1]  # this undoes a softmax, but for a shift

    views = 3 * torch.randn(*shape, 2, 2)
    halfway = (scores(views) + scores(-views)) / 2
    expect(
        not same(halfway, scores(torch.zeros_like(views))),
        "Your scores are a linear function of the summary, so two layers do no more than one. "
        "Put a ReLU between them.",
    )


class KnownWeights(nn.Module):
    """Stands in for the attention. It keeps the views that it is given, and the weights it gave."""

    def __init__(self, channels: int, branches: int) -> None:
        super().__init__()
        self.attention_scores = nn.Parameter(torch.randn(branches, channels))
        self.views = self.weights = torch.empty(0)

    def forward(self, views: Tensor) -> Tensor:
        """(rows, branches, channels, height, width) -> (rows, branches, channels)."""
        expect(
            views.ndim == 5 and views.shape[1:3] == self.attention_scores.shape,
            f"`attention` was given the shape {tuple(views.shape)}. It needs "
            "(rows, branches, channels, height, width), with a branch for each kernel size.",
        )
        self.views = views.clone()
        self.weights = (self.attention_scores + views.mean(dim=(3, 4))).softmax(dim=1)
        return self.weights.clone()


def check_block(block: nn.Module, attention: KnownWeights, channels: int, kernels: list) -> None:
    """Try a selective-kernel block that was built with `attention` inside it."""
    x = torch.randn(ROWS, channels, 9, 9)
    expect_sound(block, x, tuple(x.shape))
    output = output_of(block, x.requires_grad_(), tuple(x.shape))
    views, weights = attention.views, attention.weights
    expect(len(views), "Your block never calls the `attention` that it was given.")
    expect(
        same(output, torch.einsum("nkc,nkchw->nchw", weights, views)),
        "The output is not the weighted sum of the views. The weights already sum to 1. "
        "Multiply each view by its weights, and add up the branches.",
    )
    fields = [_receptive_field(view, x) for view in views.unbind(dim=1)]
    expect(
        fields == kernels,
        f"For kernels {kernels}, the receptive fields of your views have the sides {fields}. "
        "Each branch applies one convolution of its own size to the block's input.",
    )
    expect(views.min() >= 0, "Some views have negative values. End each branch with a ReLU.")
    _expect_batch_normalisation(block, attention, x)


def _receptive_field(view: Tensor, x: Tensor) -> int:
    """Return the height of the patch of `x` on which the view's centre depends."""
    expect(view.requires_grad, "No gradient can pass from a view back to the block's input.")
    centre = view.shape[-1] // 2
    (gradient,) = torch.autograd.grad(view[..., centre, centre].sum(), x, retain_graph=True)
    lines = gradient.abs().sum(dim=(0, 1, 3)).nonzero()
    return int(lines.max() - lines.min() + 1) if len(lines) else 0


def _expect_batch_normalisation(block: nn.Module, attention: KnownWeights, x: Tensor) -> None:
    """In training, batch normalisation undoes any change in the scale of its input."""
    block.train()
    output_of(block, 10 * x, tuple(x.shape))
    views = attention.views
    expect(
        views.min() >= 0,
        "In training mode, some views have negative values. Put the ReLU last in each branch, "
        "after the batch normalisation.",
    )
    output_of(block, 100 * x, tuple(x.shape))
    expect(
        same(views, attention.views),
        "In training mode, the views change with the scale of the input. "
        "Each branch needs batch normalisation after its convolution.",
    )
