"""Why a detector gave a score: integrated gradients, summed back to the table's own columns."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from idslab.data.columns import as_table, numbers_of, select_columns
from idslab.data.prepare import column_of_each_input
from idslab.errors import IdslabError
from idslab.models.lm import LMClassifier
from idslab.trained_detector import TrainedDetector

# Inputs (rows, inputs) -> each row's score (rows,), and its slopes (rows, inputs).
Slopes = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

STEPS = 32, 128, 512, 2048  # a row moves on to the next of these while its sum is off
TOLERANCE = 0.01  # of the change in the score, or of 0.1 if the change is less
AT_ONCE = 2_000_000  # the most values of points on the way to hold
CANDIDATES = 2000  # rows among which to look for a typical one


def explain(detector: TrainedDetector, X: Any, baseline: Any = None) -> pd.DataFrame:
    """Do the work of `Detector.explain`. Returns (rows, columns)."""
    model, table = detector.model_, as_table(X)
    if not hasattr(model, "network_"):
        raise IdslabError(
            f"explain follows a network's gradients, and {type(model).__name__} has none. Use "
            "sklearn.inspection.permutation_importance(detector, X, y), or train a network."
        )
    parts = np.zeros((len(table), len(detector.columns_)))
    if len(table):
        x = detector.inputs(X)
        start = detector.inputs(baseline_of(detector) if baseline is None else baseline)
        if len(start) not in (1, len(x)):
            raise IdslabError(f"Give one baseline, or one for each row, not {len(start):,}.")
        start, sides = np.broadcast_to(start, x.shape), _scored_classes(detector, x)
        by_input = np.zeros(x.shape)
        for wanted in np.unique(sides, axis=0):
            rows = (sides == wanted).all(axis=1)
            by_input[rows] = _until_complete(_slopes(model, wanted), x[rows], start[rows])
        np.add.at(parts.T, column_of_each_input(detector.preprocessor_), by_input.T)
    return pd.DataFrame(parts, table.index, detector.columns_)


def integrated_gradients(
    slopes: Slopes, x: np.ndarray, baseline: np.ndarray, steps: int
) -> np.ndarray:
    """Share out the change in the score among the inputs. All three arrays are (rows, inputs).

    Written out in lesson 11.
    """
    midpoints = ((np.arange(steps, dtype=np.float32) + 0.5) / steps)[:, None, None]
    way, total, some = x - baseline, np.zeros(x.shape), max(1, AT_ONCE // x.size)
    for t in np.split(midpoints, range(some, steps, some)):
        points = baseline + t * way  # (steps, rows, inputs)
        total += slopes(points.reshape(-1, x.shape[1]))[1].reshape(points.shape).sum(axis=0)
    return np.asarray(way * total / steps)


def _until_complete(slopes: Slopes, x: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """Take as many steps as each row needs for its parts to add up."""
    change = slopes(x)[0] - slopes(baseline)[0]
    parts, is_off = np.zeros(x.shape), np.ones(len(x), bool)
    for steps in STEPS:
        if is_off.any():
            parts[is_off] = integrated_gradients(slopes, x[is_off], baseline[is_off], steps)
            is_off = abs(parts.sum(axis=1) - change) > TOLERANCE * np.maximum(abs(change), 0.1)
    return parts


def _scored_classes(detector: TrainedDetector, x: np.ndarray) -> np.ndarray:
    """Mark the classes whose chance is a row's score, shape (rows, classes)."""
    classes = detector.classes_
    if detector.benign_:
        return np.tile(~np.isin(classes, detector.benign_), (len(x), 1))
    return np.asarray(detector.model_.predict(x)[:, None] == classes)


def _slopes(model: Any, wanted: np.ndarray) -> Slopes:
    if isinstance(model, LMClassifier):
        return _of_score(model, wanted)
    return _of_log_odds(model, wanted)


def _of_log_odds(model: Any, wanted: np.ndarray) -> Slopes:
    """Differentiate the log-odds of the `wanted` classes, for a network that gives logits."""
    import torch

    network = deepcopy(model.network_).cpu().eval().requires_grad_(False)

    @torch.enable_grad()
    def slopes(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores, gradients = [], []
        for x in torch.tensor(inputs, dtype=torch.float32).split(4 * model._batch_size()):
            logits = network(x.requires_grad_())
            score = logits[:, wanted].logsumexp(dim=1) - logits[:, ~wanted].logsumexp(dim=1)
            scores.append(score.detach())
            gradients.append(torch.autograd.grad(score.sum(), x)[0])
        return torch.cat(scores).numpy(), torch.cat(gradients).numpy()

    return slopes


def _of_score(model: LMClassifier, wanted: np.ndarray) -> Slopes:
    """Differentiate the score itself. LM's reaches 0 and 1, where the log-odds are infinite."""
    W1, W2 = model.network_.unpack(model.weights_)

    def slopes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.tanh(x @ W1[:, :-1].T + W1[:, -1])
        positive = (hidden @ W2[:, :-1].T + W2[:, -1]).clip(min=0)
        total = positive.sum(axis=1, keepdims=True).clip(min=1e-12)
        score = positive[:, wanted].sum(axis=1, keepdims=True) / total
        by_output = (positive > 0) * (wanted - score) / total
        return score[:, 0], (by_output @ W2[:, :-1] * (1 - hidden**2)) @ W1[:, :-1]

    return slopes


def typical(
    detector: TrainedDetector, table: pd.DataFrame, is_harmless: np.ndarray
) -> dict[str, Any]:
    """Return the values of the harmless row that is nearest to their median. None is a gap.

    A real row, since the medians of all the columns may add up to no possible flow. Where none is
    harmless, all take part.
    """
    rows = np.flatnonzero(is_harmless) if is_harmless.any() else np.arange(len(table))
    rows = np.random.default_rng(0).permutation(rows)[:CANDIDATES]
    x, encoder = detector.inputs(table.iloc[rows]), detector.preprocessor_["encode"]
    distances = abs(x - np.median(x, axis=0)).sum(axis=1)
    row = table.iloc[[rows[distances.argmin()]]]
    values: dict[str, Any] = {}
    for name, cell in zip(encoder.columns_, select_columns(row, encoder.columns_), strict=True):
        if name in encoder.medians_:
            value = numbers_of(cell, name)[0]
            values[name] = None if np.isnan(value) else float(value)
        else:
            word = encoder.categories_of(cell, name)[1][0]  # a rare one might name somebody
            values[name] = word if word in encoder.categories_[name] else "(other)"
    return values


def baseline_of(detector: TrainedDetector) -> pd.DataFrame:
    """Return the flow that a detector's explanations start from, as a table of one row."""
    values = detector.origin_.typical
    if not values:  # format 1 kept no such row, so the network is asked about made-up ones
        table = _made_up(detector.preprocessor_)
        predicted = detector.model_.predict(detector.inputs(table))
        values = typical(detector, table, np.isin(predicted, detector.benign_))
    numbers = dict.fromkeys(detector.preprocessor_["encode"].medians_, float)
    return pd.DataFrame([values]).astype(numbers)


def _made_up(steps: Pipeline) -> pd.DataFrame:
    """Draw each column by itself, from the values that the scaler and the encoder remember."""
    encoder, scaler, rng = steps["encode"], steps["scale"], np.random.default_rng(0)
    drawn = scaler.inverse_transform(rng.random((CANDIDATES, scaler.n_features_in_)))
    kept = steps["prune"].kept_ if "prune" in steps.named_steps else range(drawn.shape[1])
    by_input = dict(zip(kept, drawn.T, strict=True))
    numbers = {name: by_input.get(at, x) for at, (name, x) in enumerate(encoder.medians_.items())}
    words = {name: rng.choice(known, CANDIDATES) for name, known in encoder.categories_.items()}
    return pd.DataFrame(numbers | words, range(CANDIDATES))
