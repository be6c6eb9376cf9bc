"""The small package behind the idslab lessons on neural intrusion detection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idslab.data.clean import clean as clean
    from idslab.data.common import common as common
    from idslab.data.load import load as load
    from idslab.data.load import read as read
    from idslab.data.prepare import prepare as prepare
    from idslab.data.recent import recent as recent
    from idslab.data.splits import leave_out as leave_out
    from idslab.data.splits import split as split
    from idslab.data.splits import split_by_recording as split_by_recording
    from idslab.data.splits import split_by_time as split_by_time
    from idslab.detector import Detector as Detector
    from idslab.evaluation.audit import audit as audit
    from idslab.evaluation.compare import compare as compare
    from idslab.models.lm import LMClassifier as LMClassifier
    from idslab.models.mlp import LightweightMLPClassifier as LightweightMLPClassifier
    from idslab.models.mlp_as import MLPASClassifier as MLPASClassifier
    from idslab.models.torch_classifier import NetworkClassifier as NetworkClassifier

__version__ = "0.4.0"

_HOMES = {
    "read": "data.load",
    "clean": "data.clean",
    "load": "data.load",
    "common": "data.common",
    "recent": "data.recent",
    "split": "data.splits",
    "split_by_time": "data.splits",
    "split_by_recording": "data.splits",
    "leave_out": "data.splits",
    "prepare": "data.prepare",
    "Detector": "detector",
    "LightweightMLPClassifier": "models.mlp",
    "MLPASClassifier": "models.mlp_as",
    "LMClassifier": "models.lm",
    "NetworkClassifier": "models.torch_classifier",
    "compare": "evaluation.compare",
    "audit": "evaluation.audit",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that reading a file doesn't wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'idslab' has no attribute {name!r}")
    return getattr(import_module(f"idslab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
