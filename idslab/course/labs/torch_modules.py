"""What the labs ask of any PyTorch module that a student has built."""

from typing import Any

import torch
from torch import Tensor, nn

from idslab.course.exercises import expect
from idslab.course.labs.lab import guarded


def as_module(built: Any) -> nn.Module:
    """Return what a student's code has built, in evaluation mode, if it is a module."""
    expect(isinstance(built, nn.Module), f"We need an `nn.Module`, not a {type(built).__name__}.")
    return built.eval()


def count_parameters(module: nn.Module) -> int:
    """Count the numbers that an optimiser would be given."""
    return sum(parameter.numel() for parameter in module.parameters())


def output_of(module: nn.Module, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Run a student's module, which must give finite numbers in this shape."""
    given = f"Given the shape {tuple(x.shape)}, your module"
    output = guarded(module, given)(x)
    expect(isinstance(output, Tensor), f"{given} must return one tensor.")
    expect(output.shape == shape, f"{given} returns {tuple(output.shape)}. We need {shape}.")
    expect(output.isfinite().all(), f"{given} returns NaN or infinite values.")
    return output


def same(first: Tensor, second: Tensor) -> bool:
    """Say whether two tensors differ by no more than rounding."""
    return torch.allclose(first.double(), second.double(), rtol=1e-3, atol=1e-4)


def expect_sound(module: nn.Module, x: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Demand that all of a module can be trained, and that it keeps rows apart. Return its output.

    `x` has more than two rows, and `shape` is that of the output.
    """
    output = output_of(module, x, shape)
    _expect_no_lost_layer(module, x, shape)
    _expect_gradients(module, x, shape)
    expect(
        same(output[:2], output_of(module, x[:2], (2, *shape[1:]))),
        "A row's output changes with the other rows of its batch, even after `eval()`. "
        "Look for a mean, a softmax or a reshape that crosses dimension 0.",
    )
    return output


def _expect_no_lost_layer(module: nn.Module, x: Tensor, shape: tuple[int, ...]) -> None:
    # With all its known parameters frozen, only an unknown one can still ask for a gradient.
    module.requires_grad_(False)
    has_lost_layer = output_of(module, x, shape).requires_grad
    module.requires_grad_(True)
    expect(
        not has_lost_layer,
        "Some layers are missing from `parameters()`, so no optimiser would train them. "
        "Make every layer in `__init__`, and keep a list of layers in an `nn.ModuleList`.",
    )


def _expect_gradients(module: nn.Module, x: Tensor, shape: tuple[int, ...]) -> None:
    output = output_of(module, x, shape)
    expect(output.requires_grad, "The output depends on no parameter, so nothing can be learnt.")
    output.sum().backward()
    unused = [name for name, parameter in module.named_parameters() if parameter.grad is None]
    expect(not unused, f"These parameters get no gradient: {unused}. Does `forward` use them?")
    module.zero_grad()
