"""AdamW, the optimiser of every torch model in the kit."""

from collections.abc import Iterable

import torch
from torch import Tensor


class AdamW:
    """The steps of `torch.optim.AdamW`, to the last digit, with less work around them.

    Making any of torch's own optimisers loads its compiler, which takes a second and 70 MB.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        self.parameters = list(parameters)
        self.param_groups = [{"lr": lr, "weight_decay": weight_decay}]  # where torch keeps them
        # For each parameter: running means of its gradient and of that squared, and its steps.
        self.memory = [
            (torch.zeros_like(x), torch.zeros_like(x), torch.zeros((), device=x.device))
            for x in self.parameters
        ]

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self) -> None:
        """Move every parameter that has a gradient, all in one fused call."""
        moving = [
            (parameter, parameter.grad, *remembered)
            for parameter, remembered in zip(self.parameters, self.memory, strict=True)
            if parameter.grad is not None
        ]
        parameters, gradients, means, squares, steps = map(list, zip(*moving, strict=True))
        torch._foreach_add_(steps, 1)
        torch._fused_adamw_(
            parameters,
            gradients,
            means,
            squares,
            max_exp_avg_sqs=[],
            state_steps=steps,
            lr=self.param_groups[0]["lr"],
            weight_decay=self.param_groups[0]["weight_decay"],
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
