"""Count what a student's training really uses, and stop it when it passes the budget."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook

from idslab.course.exercises import expect


class StepCounter:
    """Watches every module that runs, with hooks: functions that PyTorch calls as it works.

    A step is a backward pass. A forward pass alone costs nothing, so a loop may watch its progress.
    """

    def __init__(self, max_steps: int, max_batch: int, max_parameters: int) -> None:
        self.max_steps, self.max_batch, self.max_parameters = max_steps, max_batch, max_parameters
        self.parameters: set[Tensor] = set()
        self.batches: dict[nn.Module, list[Tensor]] = defaultdict(list)  # those learnt from
        self._gradients: Counter[Tensor] = Counter()  # how many each parameter has had
        self._hooks = ExitStack()

    @property
    def steps(self) -> int:
        return max(self._gradients.values(), default=0)

    @property
    def n_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters)

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Count all the training inside a `with` block."""
        with self._hooks, register_module_forward_hook(self._after_forward):
            yield

    def _after_forward(self, module: nn.Module, inputs: tuple, output: Any) -> None:
        parameters = set(module.parameters())
        for parameter in parameters - self.parameters:
            self._watch(parameter)
        if parameters and inputs and isinstance(output, Tensor) and output.requires_grad:
            output.register_hook(partial(self._count_batch, module, inputs[0].detach()))

    def _watch(self, parameter: Tensor) -> None:
        self.parameters.add(parameter)
        expect(
            self.n_parameters <= self.max_parameters,
            f"Your code runs layers with more than {self.max_parameters:,} parameters in all.",
        )
        if parameter.requires_grad:
            self._hooks.enter_context(parameter.register_hook(partial(self._count_step, parameter)))

    def _count_batch(self, module: nn.Module, batch: Tensor, gradient: Tensor) -> None:
        expect(
            len(batch) <= self.max_batch,
            f"One of your batches has {len(batch):,} rows. The limit is {self.max_batch}.",
        )
        self.batches[module].append(batch)

    def _count_step(self, parameter: Tensor, gradient: Tensor) -> None:
        self._gradients[parameter] += 1
        expect(
            self._gradients[parameter] <= self.max_steps,
            f"We stopped your loop after {self.max_steps} steps, which is the limit. "
            "A step is one batch, and not one epoch.",
        )
        expect(
            parameter.grad is None or not parameter.grad.any(),  # the new one isn't added yet
            "At `backward()`, the gradient of the step before is still there, and PyTorch adds "
            "the new one to it. Call `optimiser.zero_grad()` in every step.",
        )
