"""Count the arithmetic of whatever torch does inside a `with` block."""

from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry


class FlopCounter(TorchDispatchMode):
    """The formulas of torch's `FlopCounterMode`, which itself loads a compiler of 70 MB."""

    flops = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # torch loads that compiler only in order to skip it

    def __torch_dispatch__(
        self, operation: Any, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        result = operation(*args, **kwargs or {})
        formula = flop_registry.get(operation.overloadpacket)
        if formula:
            self.flops += formula(*args, **kwargs or {}, out_val=result)
        return result
