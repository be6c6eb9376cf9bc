"""A saved detector: a zip archive of `detector.json` and NumPy arrays. Nothing in it is code."""

import json
import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from idslab.data import simulated
from idslab.data.prepare import make_preprocessor
from idslab.data.twins import category
from idslab.errors import IdslabError
from idslab.models.lm_network import TanhNetwork
from idslab.origin import Origin
from idslab.trained_detector import TrainedDetector
from idslab_files import check_replaceable, replacing

D = TypeVar("D", bound=TrainedDetector)

FORMAT = 2
DESCRIPTION = "detector.json"
MAX_BYTES = 500 * 10**6
MAX_JSON = 5 * 10**6  # bytes, or 20 times the file's own. Parsed, it takes far more memory still
MAX_LAYERS = 100
# A file may name only these models, each with the module that has it today.
MODELS = {
    "LightweightMLPClassifier": "mlp",
    "MLPASClassifier": "mlp_as",
    "LMClassifier": "lm",
    "AutoencoderClassifier": "autoencoder",
    **dict.fromkeys(["CNNClassifier", "LSTMClassifier", "DBNClassifier"], "neural_baselines"),
}
# What each kind of step has learnt.
LEARNT = {
    "Encoder": "columns_ medians_ with_gaps_ categories_",
    "DropRedundant": "n_features_in_ kept_",
    "FunctionTransformer": "n_features_in_",
    "MinMaxScaler": "n_features_in_ min_ scale_ data_min_ data_max_ data_range_",
    "Ranks": "n_features_in_ n_quantiles_ quantiles_ references_",
    "Ramps": "n_features_in_ column_ start_ end_",
}
LEARNT_BY_MODELS = "n_features_in_ history_ weights_ n_iter_ best_iteration_ stop_reason_"


def save(detector: TrainedDetector, path: Path) -> None:
    """Write a detector, once it is known to open again, over no file but an earlier detector."""
    content = _packed(detector)
    try:
        _unpacked(type(detector), BytesIO(content), len(content))
    except ValueError as error:
        raise IdslabError(f"This detector was not saved, as it would not open: {error}.") from error
    check_destination(path)
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(kind: type[D], path: Path) -> D:
    """Open a detector of any format so far."""
    if not path.is_file():
        raise IdslabError(f"There is no file {path.absolute()}. Check the path.")
    try:
        return _unpacked(kind, path, path.stat().st_size)
    except _NewerError as error:
        raise IdslabError(
            f"{path} is in format {error}, from a newer idslab; this one reads up to "
            f"format {FORMAT}. Upgrade the kit."
        ) from None
    except Exception as error:  # a damaged file can fail in any way at all
        raise IdslabError(
            f"{path} is damaged, or is not a saved detector ({str(error)[:80]}). Copy it again, "
            "or make a new one with `idslab train`."
        ) from error


def check_destination(path: Path, by_copy_of: Path | None = None) -> None:
    """Stop unless the path is free, or holds an earlier detector and nothing else.

    A copy of a detector may replace only one with the same weights.
    """
    check_replaceable(path, lambda x: _checksums(x) is not None, "exists and is not a detector")
    if by_copy_of:
        weights = _checksums(by_copy_of)
        check_replaceable(path, lambda x: _checksums(x) == weights, "holds a different detector")


def _checksums(path: Path) -> dict[str, int] | None:
    """Return those of a detector's arrays, or None for any other file."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if [name for name in archive.namelist() if not name.endswith(".npy")] == [DESCRIPTION]:
            return {x.filename: x.CRC for x in archive.infolist() if x.filename != DESCRIPTION}
    return None


class _NewerError(Exception):
    """Holds the number of a format that this version doesn't know."""


def _packed(detector: TrainedDetector) -> bytes:
    model, name = detector.model_, type(detector.model_).__name__
    if type(model).__module__ != f"idslab.models.{MODELS.get(name)}":
        raise IdslabError(
            f"save covers the kit's own networks, and {name} is not one. Use joblib.dump(detector, "
            "path) instead, but open such a file only if you trust it: it can run code."
        )
    learnt = {
        f"{step}/{attribute}": getattr(part, attribute)
        for step, part in detector.preprocessor_.steps
        for attribute in LEARNT[type(part).__name__].split()
    }
    learnt |= {
        f"model/{x}": getattr(model, x) for x in LEARNT_BY_MODELS.split() if hasattr(model, x)
    }
    if name != "LMClassifier":
        _check_unchanged(model)
        learnt |= {f"network/{x}": W.cpu().numpy() for x, W in model.network_.state_dict().items()}
    arrays = {key: value for key, value in learnt.items() if isinstance(value, np.ndarray)}
    settings = model.get_params()
    if isinstance(settings.get("class_weight"), dict):  # JSON's keys can only be text
        settings["class_weight"] = list(settings["class_weight"].items())
    description = {
        "format": FORMAT,
        "detector": {x: getattr(detector, x) for x in ("scaling", "text", "prune", "benign")},
        "model": name,
        "settings": settings,
        "classes": detector.classes_,
        "harmless": detector.benign_,
        "threshold": detector.threshold_,
        "budget": detector.budget_,
        "origin": asdict(detector.origin_),
        "simulated": detector.simulated_,
        "learnt": {key: value for key, value in learnt.items() if key not in arrays},
    }
    return _zipped(json.dumps(description, indent=1, default=_for_json), arrays)


def _for_json(value: Any) -> Any:
    """Turn NumPy's values into plain ones. A random generator has no part in predicting."""
    return value.tolist() if hasattr(value, "tolist") else None


def _zipped(text: str, arrays: dict[str, np.ndarray]) -> bytes:
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(DESCRIPTION, text, zipfile.ZIP_STORED if len(text) > MAX_JSON else None)
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w") as stream:
                np.save(stream, array, allow_pickle=False)
    return content.getvalue()


def _unpacked(kind: type[D], file: Path | BytesIO, size: int) -> D:
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to over {MAX_BYTES / 1e6:g} MB")
        if archive.getinfo(DESCRIPTION).file_size > max(MAX_JSON, 20 * size):
            raise ValueError("its description unpacks to far more than a detector's does")
        description = json.loads(_read(archive, DESCRIPTION))
        if description["format"] > FORMAT:
            raise _NewerError(description["format"])
        if description["format"] == 1:
            description |= _lacking_in_format_1(description)
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = {x[:-4]: np.load(BytesIO(_read(archive, x)), allow_pickle=False) for x in names}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("some of its numbers are not finite")
    return _rebuild(kind, description, arrays)


def _read(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the archive says there is. Only these two methods stop when told."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is packed in an unknown way")
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _lacking_in_format_1(description: dict[str, Any]) -> dict[str, Any]:
    """Work out what can be. Its meter and its columns' ranges stay unknown."""
    classes, named = description["classes"], description["detector"]["benign"]
    # Format 1 went by these words each time it was opened. A word of attack now overrules them.
    word = r"(?<![a-z])(?<!no[nt].)(benign|normal|legitimate|background)(traffic)?(?![a-z])"
    hostile = r"(?<![a-z])(?<!no[nt].)(?<!no.)(malicious|malware|botnet|attack)(?![a-z]|.free)"
    lower = [(x, str(x).lower()) for x in classes]
    harmless = [x for x, text in lower if re.search(word, text) and not re.search(hostile, text)]
    if sorted(map(category, classes)) in (["0", "1"], ["false", "true"]):
        harmless = [min(classes, key=category)]
    learnt = description["learnt"]
    had_gaps = [x for x, known in learnt["encode/categories_"].items() if "-" in known]
    had_gaps += learnt["encode/with_gaps_"]
    gaps = {name: 0.0 for name in learnt["encode/columns_"] if name not in had_gaps}
    harmless = harmless if named is None else [named]
    return {"harmless": harmless, "budget": None, "origin": {"gaps": gaps}}


def _rebuild(
    kind: Callable[..., D], description: dict[str, Any], arrays: dict[str, np.ndarray]
) -> D:
    model = _rebuilt_model(description, arrays)
    detector = kind(clone(model), **description["detector"])
    detector.preprocessor_ = _rebuilt_preprocessor(detector, description["learnt"] | arrays)
    detector.model_ = model
    detector.n_features_in_ = len(detector.columns_)
    detector.harmless_ = description["harmless"]
    detector.origin_ = Origin(**description["origin"])
    detector.threshold_ = description["threshold"]
    budget = description["budget"]
    detector.budget_ = (float(budget[0]), float(budget[1])) if budget else None
    detector.simulated_ = bool(description["simulated"])
    _check_parts_fit(detector)
    if detector.simulated_:
        simulated.note()
    return detector


def _rebuilt_model(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    learnt = description["learnt"] | arrays
    name, settings = description["model"], description["settings"]
    if isinstance(settings.get("class_weight"), list):
        settings["class_weight"] = dict(settings["class_weight"])
    if isinstance(settings.get("hidden"), list):
        if len(settings["hidden"]) > MAX_LAYERS:
            raise ValueError(f"it has over {MAX_LAYERS} layers")
        settings["hidden"] = tuple(settings["hidden"])
    model = getattr(import_module(f"idslab.models.{MODELS[name]}"), name)(**settings)
    for attribute in LEARNT_BY_MODELS.split():
        if f"model/{attribute}" in learnt:
            setattr(model, attribute, learnt[f"model/{attribute}"])
    is_text = isinstance(description["classes"][0], str)
    model.classes_ = np.array(description["classes"], dtype=object if is_text else None)
    if name == "LMClassifier":
        model.network_ = TanhNetwork(model.n_features_in_, model.hidden, len(model.classes_))
    else:
        model.network_ = _network(model, arrays)
    return model


def _rebuilt_preprocessor(detector: TrainedDetector, learnt: dict[str, Any]) -> Pipeline:
    rows = learnt.get("scale/n_quantiles_", 1)
    preprocessor = make_preprocessor(rows, detector.scaling, detector.text, detector.prune)
    for step, part in preprocessor.steps:
        for attribute in LEARNT[type(part).__name__].split():
            setattr(part, attribute, learnt[f"{step}/{attribute}"])
    return preprocessor


def _check_parts_fit(detector: TrainedDetector) -> None:
    if not (detector.threshold_ is None or 0 <= detector.threshold_ <= 1):  # NaN is neither
        raise ValueError("its threshold is not between 0 and 1")
    if not set(detector.harmless_) <= set(detector.classes_):
        raise ValueError("its harmless class is not one of its classes")
    rows = np.array([[0], [1], [np.nan]]).repeat(len(detector.columns_), axis=1)
    detector.predict_with_scores(rows)
    detector.origin_.survey(rows, detector.preprocessor_["encode"])
    if not set(detector.origin_.gaps) <= set(detector.columns_):
        raise ValueError("it describes columns that it doesn't read")


def _shell(model: Any) -> Any:
    """Build a model's network with no memory for its weights, however large a file says it is."""
    import torch

    with torch.device("meta"):
        return model._build(model.n_features_in_, len(model.classes_)).eval()


def _network(model: Any, arrays: dict[str, np.ndarray]) -> Any:
    import torch

    network = _shell(model)
    weights = {name: torch.tensor(arrays[f"network/{name}"]) for name in network.state_dict()}
    network.load_state_dict(weights, assign=True)
    return network


def _check_unchanged(model: Any) -> None:
    if repr(_shell(model)) != repr(model.network_):
        raise IdslabError(
            "This network's layers are no longer those that its settings describe, so it would "
            "not load as it is. Use joblib.dump(detector, path) instead."
        )
