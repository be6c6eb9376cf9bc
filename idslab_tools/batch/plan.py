"""Read a batch plan, check all of it, and list its runs."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path
from typing import Any

import yaml

from idslab.course.parameters import read_yaml, student_seed
from idslab.data import catalogue
from idslab.errors import IdslabError, unknown
from idslab_tools.batch.roster import Roster, read_roster
from idslab_tools.batch.shipped_files import Files, list_files
from idslab_tools.runner import editions, lessons
from idslab_tools.runner.runs import Run

MAX_RUNS = 2_000
KEYS = ("lessons", "parameters", "grid", "roster", "id_column", "files", "time_limit")


@dataclass(frozen=True)
class Plan:
    """A checked plan. Paths in it are relative to its `folder`."""

    name: str
    folder: Path
    runs: list[Run]
    roster: Roster | None = None
    files: Files = field(default_factory=dict)  # that go out with each handout


def safe_name(text: str) -> str:
    """Make a file name that is harmless on any system. Different texts get different names."""
    plain = re.sub(r"[^A-Za-z0-9@._-]+", "_", text)[:60].strip("._-")
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", plain)  # on Windows
    if plain == text and text and not reserved:
        return text
    return f"{plain.replace('.', '_') or 'x'}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def read_plan(path: Path, out: Path) -> Plan:
    """Check a plan's names, types and roster, and give each of its runs a folder under `out`."""
    fields = _read_fields(path)
    folder = path.absolute().parent
    has_roster = "roster" in fields
    listed = fields.get("lessons") or []
    listed = listed.split(",") if isinstance(listed, str) else _as_list(listed)  # "01, 02"
    names = [_text(name, "lessons").strip() for name in listed]
    if not names:
        raise IdslabError("The plan names no lessons. Add a line such as `lessons: [02, 04]`.")
    chosen = list(dict.fromkeys(lessons.find(name, folder, solved=has_roster) for name in names))
    fixed, grid = _mapping(fields, "parameters"), _mapping(fields, "grid")
    lessons.check_names(chosen, [*fixed, *grid])
    if twice := set(fixed) & set(grid):
        raise IdslabError(f"{min(twice)!r} is under both `parameters` and `grid`. Keep one.")
    fixed = {"source": "real"} | fixed
    roster = _roster(fields, folder) if has_roster else None
    files = _files(fields, path, out)
    if roster:
        runs = _roster_runs(chosen, fixed, roster, files, out)
    else:
        runs = _grid_runs(chosen, fixed, {name: _as_list(x) for name, x in grid.items()}, out)
    time_limit = _time_limit(fields, runs)
    for run in runs:
        run.time_limit = time_limit
    return Plan(path.stem, folder, runs, roster, files)


def _read_fields(path: Path) -> dict[str, Any]:
    try:
        fields = read_yaml(path.read_bytes(), path.name)
    except yaml.YAMLError as error:
        raise IdslabError(f"{path.name} is not valid YAML: {error}") from error
    if not isinstance(fields, dict):
        raise IdslabError(f"{path.name} is not a plan. Begin it with, say, `lessons: [02, 04]`.")
    for key in fields:
        if key not in KEYS:
            raise unknown("plan key", key, KEYS)
    return fields


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str):
        raise IdslabError(f"`{key}` takes plain text, not {value!r}.")
    return value


def _mapping(fields: dict[str, Any], key: str) -> dict[str, Any]:
    value = fields.get(key) or {}
    if not isinstance(value, dict):
        raise IdslabError(f"`{key}` takes names with their values, such as {{seed: 1}}.")
    return value


def _time_limit(fields: dict[str, Any], runs: list[Run]) -> float:
    is_long = any(run.parameters.get("size") == "paper" for run in runs)
    text = _text(fields.get("time_limit", "86400" if is_long else "1800"), "time_limit")
    if not text.isdecimal() or not int(text):
        raise IdslabError(f"time_limit must be a whole number of seconds, not {text!r}.")
    return int(text)


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise IdslabError(f"The plan has {runs:,} runs, over the limit of {MAX_RUNS:,}. Split it.")


def _grid_runs(
    chosen: list[lessons.LessonFile], fixed: dict[str, Any], grid: dict[str, list[Any]], out: Path
) -> list[Run]:
    for name, values in grid.items():
        if not values:
            raise IdslabError(f"The grid gives {name!r} no values.")
    axes = [{n: values for n, values in grid.items() if n in x.defaults} for x in chosen]
    _check_count(sum(math.prod(map(len, mine.values())) for mine in axes))
    runs = {}
    for lesson, mine in zip(chosen, axes, strict=True):
        for point in product(*mine.values()):
            given = lesson.read_parameters(fixed | dict(zip(mine, point, strict=True)))
            folder = out / "runs" / safe_name(lesson.name) / _run_name(lesson, given)
            runs[folder] = Run(lesson, given, folder)  # identical runs share a name: one survives
    return list(runs.values())


def _run_name(lesson: lessons.LessonFile, given: dict[str, Any]) -> str:
    """Name a run by its parameters alone, so that it keeps its folder when the grid grows."""
    parameters = lesson.defaults | given
    code = hashlib.sha256(json.dumps(parameters, sort_keys=True).encode()).hexdigest()[:10]
    return f"seed-{parameters['seed']}_{code}" if "seed" in parameters else code


def _files(fields: dict[str, Any], plan: Path, out: Path) -> Files:
    names = [_text(name, "files") for name in _as_list(fields.get("files") or [])]
    if names and "roster" not in fields:
        raise IdslabError("`files` go out with a class's handouts. Add a `roster`, or remove them.")
    paths = [plan.absolute().parent / Path(name).expanduser() for name in names]
    return list_files(paths, private=[plan, out])


def _check_shared_paths(datasets: list[Any], files: Files) -> None:
    """A handout is opened, and marked, far from the plan's folder."""
    for item in chain.from_iterable(map(_as_list, datasets)):
        is_handed_out = any(Path(name).is_relative_to(item) for name in files)
        if not (catalogue.find(item) or Path(item).is_absolute() or is_handed_out):
            raise IdslabError(
                f"Students' notebooks would not find {item!r}. List it under `files`, or use a "
                "catalogue name, or an absolute path that they can read, as on a shared server."
            )


def _roster(fields: dict[str, Any], folder: Path) -> Roster:
    if "grid" in fields:
        raise IdslabError("A plan has a `grid` or a `roster`, not both. Make two plans.")
    column = _text(fields["id_column"], "id_column") if "id_column" in fields else None
    return read_roster(folder / Path(_text(fields["roster"], "roster")).expanduser(), column)


def _roster_runs(
    chosen: list[lessons.LessonFile], fixed: dict[str, Any], roster: Roster, files: Files, out: Path
) -> list[Run]:
    if "seed" in fixed:
        raise IdslabError("With a roster, each student's seed comes from their id. Remove `seed`.")
    for lesson in chosen:
        if editions.is_student_edition(lesson.notebook):
            raise IdslabError(
                f"{lesson.path} is a student edition, with no solutions or hidden tests to mark "
                f"by. Name the solved one, such as solutions/{lesson.path.name} beside it."
            )
    _check_count(len(roster.students) * len(chosen))
    runs = []
    for lesson, student in product(chosen, roster.students):
        name = safe_name(student)
        given = lesson.read_parameters(fixed | {"seed": student_seed(name)})
        _check_shared_paths(lesson.data(given), files)
        if given.get("source") == "auto":
            raise IdslabError("With source: auto, a student's data could differ from their key's.")
        folder = out / "keys" / name / safe_name(lesson.name)
        runs.append(Run(lesson, given, folder, student, name=roster.label(student), files=[*files]))
    return runs
