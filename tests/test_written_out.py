"""What a lesson writes out says so in its docstring, and what a docstring says of that is true."""

import ast
import re

import pytest
from conftest import ROOT

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
POINTER = re.compile(r"Written out in lesson (\d+)(?:, as `(\w+)`)?\.")
# The lesson's function only shares its name with the package's, or wraps it.
NAMESAKES = {"draw", "forest", "load", "network"}


def taught(path):
    """Return the names that a lesson defines and those that it assigns, outside its exercises."""
    cells = re.split(r"^# %%", path.read_text(encoding="utf-8"), flags=re.M)
    code = "".join(f"#{cell}" for cell in cells if "answer=" not in cell.partition("\n")[0])
    body = ast.parse(code).body
    targets = [target for x in body if isinstance(x, ast.Assign) for target in x.targets]
    assigned = {x.id for target in targets for x in ast.walk(target) if isinstance(x, ast.Name)}
    return {x.name for x in body if isinstance(x, DEFINITIONS)}, assigned


LESSONS = {int(path.name[:2]): taught(path) for path in ROOT.glob("notebooks/src/[0-9][0-9]_*.py")}
MODULES = [
    ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted(ROOT.glob("idslab/**/*.py"))
    if "course" not in path.relative_to(ROOT).parts
]
POINTING = [
    (node.name, ast.get_docstring(node))
    for module in MODULES
    for node in ast.walk(module)
    if isinstance(node, DEFINITIONS) and "written out in" in (ast.get_docstring(node) or "").lower()
]


@pytest.mark.parametrize("name, docstring", POINTING, ids=[name for name, _ in POINTING])
def test_the_lesson_that_is_named_has_it(name, docstring):
    found = POINTER.search(" ".join(docstring.split()))
    assert found, "Say: Written out in lesson 4. Or: Written out in lesson 4, as `its_name`."
    assert (found[2] or name) in set.union(*LESSONS[int(found[1])])


def test_a_function_that_a_lesson_defines_too_points_to_it():
    in_lessons = set().union(*(defined for defined, _ in LESSONS.values()))
    in_package = {x.name for module in MODULES for x in module.body if isinstance(x, DEFINITIONS)}
    both = in_lessons & in_package
    assert both and not both - NAMESAKES - {name for name, _ in POINTING}
