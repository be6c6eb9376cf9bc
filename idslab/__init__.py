"""The small package behind the idslab lessons on neural intrusion detection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idslab.data.loading import load
    from idslab.evaluation.audit import audit
    from idslab.models.lm import LMClassifier
    from idslab.models.mlp import LightweightMLPClassifier
    from idslab.models.mlp_as import MLPASClassifier

__version__ = "0.1.0"
__all__ = ["LMClassifier", "LightweightMLPClassifier", "MLPASClassifier", "audit", "load"]

_HOMES = {
    "load": "idslab.data.loading",
    "audit": "idslab.evaluation.audit",
    "LMClassifier": "idslab.models.lm",
    "LightweightMLPClassifier": "idslab.models.mlp",
    "MLPASClassifier": "idslab.models.mlp_as",
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that reading a file doesn't wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'idslab' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
