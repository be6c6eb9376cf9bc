"""The lessons' parameters: what each may hold, for the notebook and the runner alike."""

import math
import os
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import yaml

from idslab.errors import IdslabError, unknown

CHOICES = {"source": ("auto", "real", "practice"), "size": ("quick", "class", "paper")}
MAX_YAML_DEPTH = 20
MAX_YAML_SIZE = 1_000_000  # items and characters, with every alias written out


@dataclass(frozen=True)
class Rule:
    """What a parameter must be: in words, as a test, and how to read it from text."""

    description: str
    accepts: Callable[[Any], bool]
    read: Callable[[str], Any] = str


def read_yaml(text: str | bytes, what: str, loader: Any = yaml.BaseLoader) -> Any:
    """Read YAML of a sane shape. By default values stay text, where YAML would read 010 as 8."""
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except RecursionError:
        raise _too_deep(what) from None
    waiting, size = [(root, 0)] if root else [], 0
    while waiting:
        node, depth = waiting.pop()
        size += 1 + len(node.value)
        if depth > MAX_YAML_DEPTH:
            raise _too_deep(what)
        if size > MAX_YAML_SIZE:
            raise IdslabError(f"{what} is too large, counting each use of an alias. Shorten it.")
        waiting += [(child, depth + 1) for child in _children(node, what)]
    return yaml.load(text, loader)


def _too_deep(what: str) -> IdslabError:
    return IdslabError(
        f"{what} is nested over {MAX_YAML_DEPTH} levels deep. Look for stray brackets, or for an "
        "alias inside its own anchor."
    )


def _children(node: yaml.Node, what: str) -> list[yaml.Node]:
    """List what a node holds. A mapping's keys must be names, each given once."""
    if not isinstance(node, yaml.MappingNode):
        return node.value if isinstance(node, yaml.SequenceNode) else []
    if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
        raise IdslabError(f"{what} has a list or a mapping as a key. Look for doubled brackets.")
    for key, times in Counter(key.value for key, _ in node.value).items():
        if times > 1:
            raise IdslabError(f"{what} gives {key!r} twice. Keep one.")
    return [child for pair in node.value for child in pair]


def _read_typed(text: str) -> Any:
    return read_yaml(text, "A parameter's value", yaml.SafeLoader)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_data(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return bool(items) and all(isinstance(item, str | os.PathLike) and item != "" for item in items)


def _read_names(what: str, text: str) -> Any:
    """Read one name or a [list] of them. Each stays as typed, be it "no", "-" or "010"."""
    is_list = text.startswith("[") and text.endswith("]")
    return read_yaml(text, what) if is_list else text


_COUNT = Rule("a whole number above zero", lambda value: _is_whole(value) and value > 0, int)
_TEXT = Rule("text", lambda value: isinstance(value, str))
RULES = {
    "seed": Rule("a whole number from 0 to 2**31", lambda v: _is_whole(v) and 0 <= v <= 2**31, int),
    "dataset": Rule(
        "a catalogue name, a path or a list of paths", _is_data, partial(_read_names, "dataset")
    ),
    # These may be numbers too. The lesson refuses a name that its data lacks.
    "time_column": Rule("a column", lambda value: True),
    "benign": Rule("a class or a list of them", lambda value: True, partial(_read_names, "benign")),
    "label": _TEXT,
    "learning_rate": Rule("a number above zero", lambda v: _is_number(v) and v > 0, float),
    **dict.fromkeys(["epochs", "hidden", "max_iter", "splits"], _COUNT),
}
# A parameter of someone's own notebook must have the type of its default.
_BY_TYPE = {
    int: Rule("a whole number", _is_whole, int),
    float: Rule("a number", _is_number, float),
    bool: Rule("true or false", lambda value: isinstance(value, bool), _read_typed),
    str: _TEXT,
}
_ANY = Rule("any value", lambda value: True, _read_typed)
# The lesson then chooses.
_MAY_BE_NONE = ("dataset", "label", "benign", "time_column", "epochs", "max_iter", "splits")


def _rule(name: str, default: Any) -> Rule:
    return RULES.get(name) or _BY_TYPE.get(type(default), _ANY)


def validate(name: str, value: Any, default: Any = None) -> None:
    """Refuse a value that the parameter can't take."""
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise unknown(name, value, CHOICES[name])
    elif not (value is None and name in _MAY_BE_NONE or _rule(name, default).accepts(value)):
        raise IdslabError(f"{name} must be {_rule(name, default).description}, not {value!r}.")


def from_text(name: str, text: Any, default: Any = None) -> Any:
    """Read a value as typed on a command line or in a plan, and validate it."""
    value = text
    if name in CHOICES and isinstance(text, str):
        value = text.strip().lower()
    elif name in _MAY_BE_NONE and text in ("None", "null", "~"):
        value = None
    elif isinstance(text, str):
        try:
            value = _rule(name, default).read(text)
        except IdslabError:
            raise
        except (ValueError, yaml.YAMLError):
            pass  # `validate` says what was expected
    validate(name, value, default)
    return value


def student_seed(folder_name: str) -> int:
    """Derive a student's seed from the name of their folder, and from nothing else."""
    return zlib.crc32(folder_name.encode()) % 2**31


def assigned_seed(seed: int) -> int:
    """Return `seed`, except under nbgrader's autograde, where it is the student's own.

    nbgrader runs each submission in autograded/<student>/<assignment>/.
    """
    marking = os.environ.get("NBGRADER_EXECUTION") == "autograde"
    return student_seed(Path.cwd().parent.name) if marking else seed
