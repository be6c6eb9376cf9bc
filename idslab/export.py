"""A whole `Detector` as a few tables of numbers, from which `to_c_header` writes C.

Whatever the scaling, each of the network's inputs depends on one raw value. So the C has no
scaler and no encoder, only a curve for each input, which is drawn by asking Python's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.validation import check_is_fitted

from idslab.data import known_columns
from idslab.data.columns import LARGEST, numbers_of, select_columns
from idslab.data.encode import Encoder
from idslab.data.prepare import column_of_each_input
from idslab.data.recent import COLUMNS as RECENT
from idslab.data.recent import FLOWS, SECONDS
from idslab.detector import FAR, Detector
from idslab.errors import IdslabError
from idslab.models.mlp import LightweightMLPClassifier
from idslab_files import match

TOLERANCE = 3e-7  # how far a curve may stray from Python's rank: a few of float32's last digits
# A threshold is some benign flow's own score, and its twins must stay quiet. So in C the odds have
# to pass the threshold's by this share: three times the most that rounding was seen to move them.
MARGIN = 3e-5


@dataclass(frozen=True)
class FloatLayer:
    weights: np.ndarray  # (inputs, outputs)
    biases: np.ndarray  # (outputs,)
    after_relu: bool


class DeviceModel:
    """An MLP detector, ready for `to_c_header` and `run_in_c`.

    It keeps its float32 weights. In bytes they would change the answers near a threshold.
    """

    template: ClassVar[str] = "detector.h.jinja"

    def __init__(self, detector: Detector) -> None:
        check_is_fitted(detector, "model_")
        model = detector.model_
        if not isinstance(model, LightweightMLPClassifier):
            raise IdslabError(
                f"Only an MLP can be exported as C, and this detector is {type(model).__name__}. "
                "Train one with `idslab train --model mlp`."
            )
        if detector.scaling == "log":
            raise IdslabError("The log scaling can't be exported as C. Train with another.")
        self.encoder: Encoder = detector.preprocessor_["encode"]
        self.feature_names, self.classes = detector.columns_, detector.classes_
        self.constants = _constants(self.feature_names)
        self.simulated = detector.simulated_
        self.notes = [_note(self.encoder, name) for name in self.feature_names]
        self.recent = [name for name in self.feature_names if name in RECENT]
        self.words = {
            self.feature_names.index(name): (known, self.encoder.minds_case(name))
            for name, known in self.encoder.categories_.items()
        }
        self.empty, self.empty_if_zero = _empty_cells(detector)
        self.curves, self.points = _packed(_curves(detector.preprocessor_))
        self.layers = _layers(model)
        self.is_alarm = ~np.isin(self.classes, detector.benign_)
        self.odds = _odds(detector)

    @property
    def n_bytes(self) -> int:
        """Count the stored numbers: weights, biases and curves."""
        weights = sum(layer.weights.nbytes + layer.biases.nbytes for layer in self.layers)
        return int(weights + self.points.nbytes + 16 * len(self.curves))

    def in_order(self, raw: Any) -> np.ndarray:
        """Return float32 (rows, features), with text as `ids_category` would number it."""
        columns = zip(self.feature_names, select_columns(raw, self.feature_names), strict=True)
        values = []
        for name, column in columns:
            if name in self.encoder.medians_:
                values.append(numbers_of(column, name))
            else:
                values.append(self.encoder.codes_of(column, name))
        return np.column_stack(values).astype(np.float32, order="C")


def _constants(names: list[str]) -> list[str]:
    """Name each column's position in C. Where two would clash, they get their numbers too."""
    stems = ["_".join(re.findall(r"[A-Za-z0-9]+", name)).upper()[:45] for name in names]
    return [
        f"IDS_IN_{stem}" if stem and stems.count(stem) == 1 else f"IDS_IN_{stem}__{at}"
        for at, stem in enumerate(stems)
    ]


def _note(encoder: Encoder, name: str) -> str:
    if name in RECENT:
        return f", over the last {FLOWS} flows within {SECONDS} s: see idslab.recent"
    return ", by ids_category" if name in encoder.categories_ else ""


def _empty_cells(detector: Detector) -> tuple[dict[int, float], int | None]:
    """Find the features whose gaps stand for a value, and any that must be 0 for that to hold."""
    names = detector.columns_
    layout = known_columns.layouts().get(
        detector.origin_.layout or ""
    ) or known_columns.known().layout_of(names)
    if layout is None:
        return {}, None
    found = match([*layout.empty, layout.empty_if_zero], names, [layout.spelt])
    at = {name: names.index(ours) for name, ours in found.items()}
    numbers = [x for x in layout.empty if found.get(x) in detector.preprocessor_["encode"].medians_]
    return {at[name]: layout.empty[name] for name in numbers}, at.get(layout.empty_if_zero)


def _layers(model: LightweightMLPClassifier) -> list[FloatLayer]:
    linear = model.network_.linear
    return [
        FloatLayer(
            layer.weight.detach().cpu().numpy().T,
            layer.bias.detach().cpu().numpy(),
            after_relu=layer is not linear[0] and (layer is not linear[-1] or model.embedding_relu),
        )
        for layer in linear
    ]


def _odds(detector: Detector) -> list[float]:
    """Give the threshold as a ratio of two numbers, since float32 can't hold 0.99999999."""
    if detector.threshold_ is None or not detector.benign_:
        return []
    passes = min(detector.threshold_ + 0.5e-12, 1)  # Python rounds scores to 12 places
    return [passes * (1 + MARGIN), 1 - passes]


# A raw column's position, the points (count, 2), and the input's value when there is a gap.
Curve = tuple[int, np.ndarray, float]


def _curves(steps: Pipeline) -> Iterator[Curve]:
    """Draw the curve of each of the network's inputs."""
    ramps, columns = steps.named_steps.get("ramps"), column_of_each_input(steps)
    probes = list(_probes(steps))
    most = 1 + max(len(raw) for raw, _, _ in probes)
    encoded = [np.resize(np.r_[gap, values].astype(np.float32), most) for _, values, gap in probes]
    with np.errstate(over="ignore"):
        scaled = steps["scale"].transform(np.column_stack(encoded)).clip(-FAR, FAR)
    for k, at in enumerate(ramps.column_ if ramps else range(len(probes))):
        x, first = np.unique(probes[at][0], return_index=True)
        y, width = scaled[np.r_[0, 1 + first], at], 1  # the gap's comes first
        if ramps:
            width = ramps.end_[k] - ramps.start_[k]
            y = ((y - ramps.start_[k]) / width).clip(0, 1)
        yield columns[k], _thinned(x, y[1:], TOLERANCE / width), y[0]


def _probes(steps: Pipeline) -> Iterator[tuple[Any, Any, float]]:
    """For each of the scaler's columns: some raw values, their encodings, and a gap's encoding."""
    encoder = steps["encode"]
    found: list[Any] = [(None, None, median) for median in encoder.medians_.values()]
    found += [([0], [0], 1) for _ in encoder.with_gaps_]
    for known in encoder.categories_.values():
        codes = np.arange(-1, len(known))
        gap = known.index("-") if "-" in known else -1
        if encoder.text == "codes":
            found.append((codes, codes, gap))
        else:
            found += [([k - 1, k, k + 1], [0, 1, 0], gap == k) for k in codes[1:]]
    kept = steps["prune"].kept_ if "prune" in steps.named_steps else range(len(found))
    for at, bends in zip(kept, _bends(steps).T, strict=True):
        yield (bends, bends, found[at][2]) if at < len(encoder.medians_) else found[at]


def _bends(steps: Pipeline) -> np.ndarray:
    """Return the values between which a number's inputs are straight, float32 (values, inputs).

    At a value that many training rows share, the rank leaps. So each comes with its neighbours.
    """
    scaler = steps["scale"]
    if isinstance(scaler, MinMaxScaler):  # it is straight, but a long line would lose digits
        far = np.geomspace(1, FAR, 5)
        bends = (np.r_[-far, 0, far][:, None] - scaler.min_) / scaler.scale_
    else:
        bends = scaler.quantiles_
    if ramps := steps.named_steps.get("ramps"):
        ends = np.zeros((ramps.most, bends.shape[1]))
        for at in range(bends.shape[1]):
            ends[:, at] = np.resize(ramps.end_[ramps.column_ == at], ramps.most)
        bends = np.vstack([bends, scaler.inverse_transform(ends)])
    bends = bends.clip(-LARGEST, LARGEST).astype(np.float32)
    below, above = (np.nextafter(bends, np.float32(way)) for way in (-np.inf, np.inf))
    tiny = np.finfo(np.float32).tiny  # some processors take anything smaller for 0
    return np.vstack([np.minimum(below, bends - tiny), bends, np.maximum(above, bends + tiny)])


def _thinned(x: np.ndarray, y: np.ndarray, tolerance: float) -> np.ndarray:
    """Keep the points that the curve needs, as in Douglas and Peucker's method: (count, 2)."""
    x, y, keep = x.astype(float), y.astype(float), np.zeros(len(x), bool)
    keep[[0, -1]] = True
    while True:
        off = abs(np.interp(x, x[keep], y[keep]) - y)
        if not off.max() > tolerance:
            break
        worst_of_stretch = np.maximum.reduceat(off, np.flatnonzero(keep))[keep.cumsum() - 1]
        keep |= (off > tolerance) & (off == worst_of_stretch)
    return np.column_stack([x[keep], y[keep]]).astype(np.float32)


def _packed(curves: Iterator[Curve]) -> tuple[list[tuple], np.ndarray]:
    """Put all the points in one array, and those of equal curves only once."""
    first: dict[bytes, int] = {}  # where each distinct curve's points begin
    rows, points, count = [], [], 0
    for column, own, if_gap in curves:
        key = own.tobytes()
        if key not in first:
            first[key], count = count, count + len(own)
            points.append(own)
        rows.append((column, first[key], first[key] + len(own) - 1, if_gap))
    return rows, np.concatenate(points)
