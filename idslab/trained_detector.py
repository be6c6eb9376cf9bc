"""The type of a trained detector, for the modules that `Detector` itself imports."""

from typing import Any, Protocol

import numpy as np
from sklearn.pipeline import Pipeline

from idslab.origin import Origin


class TrainedDetector(Protocol):
    """What saving and explaining use of a `Detector`. To import that class would make a circle."""

    scaling: str
    text: str
    prune: bool
    benign: Any

    preprocessor_: Pipeline
    model_: Any  # any scikit-learn classifier
    n_features_in_: int
    harmless_: list[Any]
    origin_: Origin
    simulated_: bool
    threshold_: float | None
    budget_: tuple[float, float] | None

    @property
    def columns_(self) -> list[str]: ...

    @property
    def classes_(self) -> np.ndarray: ...

    @property
    def benign_(self) -> list[Any]: ...

    def inputs(self, X: Any) -> np.ndarray: ...

    def predict_with_scores(self, X: Any) -> tuple[np.ndarray, np.ndarray]: ...
