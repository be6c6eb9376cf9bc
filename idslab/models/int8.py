"""The lightweight MLP in 8-bit integers, computed exactly as the exported C code computes it."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler

from idslab.data.columns import select_columns
from idslab.errors import IdslabError
from idslab.models.mlp import LightweightMLPClassifier

SHIFT = 24  # a rescaling factor is stored as an integer: the factor times 2**SHIFT
BLOCK = 512  # rows at once: few enough for the processor's cache


@dataclass(frozen=True)
class Int8Layer:
    """A linear layer on integers. Each unit has a scale of its own."""

    weights: np.ndarray  # (outputs, inputs) int8
    biases: np.ndarray  # (outputs,) int32
    multipliers: np.ndarray  # (outputs,) int32: from a unit's sum to the next layer's scale

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, inputs) bytes -> (rows, outputs) int64, still multiplied by 2**SHIFT."""
        # Only floats have fast matrix products. They hold these whole numbers exactly.
        exact = np.float32 if 127 * 255 * x.shape[1] < 2**24 else np.float64
        sums = (x.astype(exact) @ self.weights.T.astype(exact)).astype(np.int64)
        sums += self.biases
        sums *= self.multipliers
        return np.asarray(sums)


@dataclass(frozen=True)
class Int8MLP:
    """Takes raw features, with no scaler in front: the scaling is part of the model."""

    offsets: np.ndarray  # (features,) float32
    scales: np.ndarray  # (features,) float32
    layers: list[Int8Layer]
    feature_names: list[str]
    classes: np.ndarray
    template: ClassVar[str] = "int8.h.jinja"
    shift: ClassVar[int] = SHIFT

    @property
    def widest(self) -> int:
        return int(max(max(layer.weights.shape) for layer in self.layers))

    @property
    def n_bytes(self) -> int:
        """Count every stored number: weights, biases, multipliers and the input scaling."""
        arrays = [array for layer in self.layers for array in vars(layer).values()]
        return int(sum(array.nbytes for array in [self.offsets, self.scales, *arrays]))

    def in_order(self, raw: Any) -> np.ndarray:
        """Return float32 (rows, features). Columns go by name, or in an array by position."""
        if isinstance(raw, pd.DataFrame):
            raw = np.column_stack(select_columns(raw, self.feature_names))
        if np.shape(raw)[1:] != self.offsets.shape:
            raise IdslabError(
                f"Expected rows of {len(self.offsets)} features, not {np.shape(raw)}."
            )
        with np.errstate(over="ignore"):
            return np.ascontiguousarray(raw, dtype=np.float32)

    def predict(self, raw: Any) -> np.ndarray:
        """(rows, features) unscaled -> (rows,) class names."""
        blocks = _blocks(self.in_order(raw))
        return np.asarray(self.classes[np.concatenate(list(map(self._codes, blocks)))])

    def _codes(self, raw: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            x = np.fmax((raw - self.offsets) * self.scales, 0).clip(max=255).astype(np.uint8)
        for layer in self.layers[:-1]:
            x = layer(x)
            x += 2 ** (SHIFT - 1)
            x >>= SHIFT
            x = x.clip(0, 255, out=x).astype(np.uint8)  # with the ReLU
        return np.asarray(self.layers[-1](x).argmax(axis=1))


def quantise(
    model: LightweightMLPClassifier, scaler: MinMaxScaler, X: np.ndarray, feature_names: list[str]
) -> Int8MLP:
    """Convert a model and its min-max scaler. X (scaled training rows) sets each unit's range.

    Written out in lesson 7, as `q`. That is the rounding of the first layer's weights.
    """
    if not (isinstance(scaler, MinMaxScaler) and tuple(scaler.feature_range) == (0, 1)):
        raise IdslabError(
            "quantise needs the fitted MinMaxScaler that maps the inputs to 0..1. For a Detector "
            "with any scaling, save it and use `idslab export`."
        )
    if not model.embedding_relu:
        raise IdslabError(
            "quantise needs a ReLU after every hidden layer: use embedding_relu=True."
        )
    widths = len(feature_names), scaler.n_features_in_, X.shape[1]
    if set(widths) != {model.n_features_in_}:
        raise IdslabError(
            f"The model has {model.n_features_in_} inputs, but there are {widths[0]} names, "
            f"the scaler has {widths[1]} columns and X has {widths[2]}. They must all agree."
        )
    floats = [
        (x.weight.detach().cpu().double().numpy(), x.bias.detach().cpu().double().numpy())
        for x in model.network_.linear
    ]
    # Hidden units each spread their range over a byte. Outputs must share a scale to compare.
    output_steps = [np.maximum(largest, 1e-3) / 255 for largest in _largest_outputs(floats, X)]
    output_steps[-1][:] = output_steps[-1].max()
    layers, input_step = [], np.full(X.shape[1], 1 / 255)
    for (W, b), output_step in zip(floats, output_steps, strict=True):
        W = W * input_step
        step = np.maximum.reduce([np.abs(W).max(axis=1) / 127, np.abs(b) / 2**30, 1e-12 + 0 * b])
        multipliers = np.minimum(np.round(step / output_step * 2**SHIFT), 2**31 - 1)
        weights, biases = np.round(W / step[:, None]), np.round(b / step)
        layers.append(
            Int8Layer(
                weights.astype(np.int8), biases.astype(np.int32), multipliers.astype(np.int32)
            )
        )
        input_step = output_step
    scales = 255 * scaler.scale_
    # Starting half a step early makes C's truncation round to the nearest byte.
    offsets = scaler.data_min_ - 0.5 / scales
    return Int8MLP(
        offsets.astype(np.float32),
        scales.astype(np.float32),
        layers,
        list(feature_names),
        model.classes_,
    )


def _largest_outputs(
    layers: list[tuple[np.ndarray, np.ndarray]], X: np.ndarray
) -> list[np.ndarray]:
    """For each layer's weights and biases, return each unit's largest output on X: (outputs,)."""
    largest = [np.zeros(len(b)) for _, b in layers]
    for x in _blocks(np.asarray(X)):
        for (W, b), so_far in zip(layers, largest, strict=True):
            x = np.maximum(x @ W.T + b, 0)
            np.maximum(so_far, x.max(axis=0), out=so_far)
    return largest


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return np.split(rows, range(BLOCK, len(rows), BLOCK))
