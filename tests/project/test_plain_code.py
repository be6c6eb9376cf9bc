"""A condition is written as `if`. ruff has no rule for these four ways of hiding one, or a step."""

import ast
import re
from collections import defaultdict
from functools import cache

import pytest
from helpers import ROOT

FOLDERS = ["idslab", "idslab_files", "idslab_tools", "scripts", "benchmarks", "notebooks/src"]
SEQUENCES = (ast.List, ast.ListComp, ast.Tuple, ast.JoinedStr)
SEQUENCE_CALLS = {"list", "tuple", "str", "sorted", "join", "split"}
ANSWERING_CALLS = {"any", "all", "isinstance", "hasattr", "exists", "startswith", "endswith"}
ANSWERING_PREFIXES = ("is_", "has_", "needs_")


def name_of(node):
    """Return `b` of `b` or of `a.b`."""
    return getattr(node, "id", None) or getattr(node, "attr", "")


def declared_kinds(tree):
    """Yield the name and the outer type of each annotated argument, variable and function."""
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            name, annotation = node.arg, node.annotation
        elif isinstance(node, ast.AnnAssign):
            name, annotation = name_of(node.target), node.annotation
        elif isinstance(node, ast.FunctionDef):
            name, annotation = node.name, node.returns
        else:
            continue
        if isinstance(annotation, ast.Subscript):  # list[str] is a list
            annotation = annotation.value
        yield name, name_of(annotation)


@cache
def fields():
    """Return the types that classes give to their fields and properties, in any file."""
    found = defaultdict(set)
    for folder in FOLDERS:
        for path in (ROOT / folder).rglob("*.py"):
            for node in ast.parse(path.read_text(encoding="utf-8")).body:
                if isinstance(node, ast.ClassDef):
                    for name, kind in declared_kinds(node):
                        found[name].add(kind)
    return dict(found)


class Types:
    """Guesses which expressions of one file are sequences, and which are truth values."""

    def __init__(self, tree):
        self.names = defaultdict(set)
        for name, kind in declared_kinds(tree):
            self.names[name].add(kind)
        for node in ast.walk(tree):
            if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
                if self.is_truth_value(node.value):
                    self.names[node.targets[0].id].add("bool")
                elif self.is_sequence(node.value):
                    self.names[node.targets[0].id].add("list")

    def declared(self, node):
        if isinstance(node, ast.Attribute):
            return fields().get(node.attr, set())
        return self.names[name_of(node)]

    def is_sequence(self, node):
        if isinstance(node, ast.Constant):
            return isinstance(node.value, str | bytes)
        if isinstance(node, ast.Call):
            if name_of(node.func) == "get":  # go by its default
                return any(map(self.is_sequence, node.args[1:]))
            return name_of(node.func) in SEQUENCE_CALLS
        return isinstance(node, SEQUENCES) or bool(self.declared(node) & {"list", "tuple", "str"})

    def is_truth_value(self, node):
        if is_never_a_mask(node) or isinstance(node, ast.Compare):
            return True
        if isinstance(node, ast.BoolOp):
            return any(map(self.is_truth_value, node.values))
        if isinstance(node, ast.Call):
            return name_of(node.func) in ANSWERING_CALLS or self.is_truth_value(node.func)
        return "bool" in self.declared(node) or name_of(node).startswith(ANSWERING_PREFIXES)


def is_never_a_mask(node):
    """Say whether this gives one truth value. `sizes > 0` may give an array, and that is fine."""
    if isinstance(node, ast.Compare):
        return isinstance(node.ops[0], ast.In | ast.NotIn | ast.Is | ast.IsNot)
    if isinstance(node, ast.UnaryOp):
        return isinstance(node.op, ast.Not)
    return isinstance(node, ast.Call) and name_of(node.func) == "bool"


def is_prose(node):
    """Say whether this is a message, or a list of one. Its other factor is likely a condition."""
    if isinstance(node, ast.List):
        return any(map(is_prose, node.elts))
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return len(re.findall(r"[A-Za-z]{2,}", node.value)) > 1
    return isinstance(node, ast.JoinedStr)


def is_count(node):
    if isinstance(node, ast.Call):
        return name_of(node.func) == "len"
    return isinstance(node, ast.Constant)


def multiplies_by_truth(node, types):
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
        return False
    for one, other in (node.left, node.right), (node.right, node.left):
        if is_never_a_mask(other) or (is_prose(one) and not is_count(other)):
            return True
        if types.is_sequence(one) and types.is_truth_value(other):
            return True
    return False


def always_leaves(body):
    """Say whether every way through these statements ends in `raise` or `return`."""
    for statement in body:
        if any(isinstance(node, ast.Continue | ast.Break) for node in ast.walk(statement)):
            return False
        if isinstance(statement, ast.Raise | ast.Return):
            return True
        if isinstance(statement, ast.If) and all(
            map(always_leaves, [statement.body, statement.orelse])
        ):
            return True
    return False


def suppresses_by_star(node):
    is_suppress = isinstance(node, ast.Call) and name_of(node.func) == "suppress"
    return is_suppress and any(isinstance(argument, ast.Starred) for argument in node.args)


def assigns_in_subscript(node):
    if not isinstance(node, ast.Subscript):
        return False
    return any(isinstance(inner, ast.NamedExpr) for inner in ast.walk(node.slice))


def faults(code):
    """Return the line and the kind of each fault."""
    tree = ast.parse(code)
    types, found = Types(tree), set()
    for node in ast.walk(tree):
        if multiplies_by_truth(node, types):
            found.add((node.lineno, "multiplied by a truth value"))
        if isinstance(node, ast.For) and always_leaves(node.body):
            found.add((node.lineno, "a loop of one turn"))
        if suppresses_by_star(node):
            found.add((node.lineno, "suppress(*...)"))
        if assigns_in_subscript(node):
            found.add((node.lineno, "a walrus in a subscript"))
    return sorted(found)


@pytest.mark.parametrize("folder", FOLDERS)
def test_the_code_is_plain(folder):
    paths = sorted((ROOT / folder).rglob("*.py"))
    found = [
        f"{path.relative_to(ROOT)}:{line}: {kind}"
        for path in paths
        for line, kind in faults(path.read_text(encoding="utf-8"))
    ]
    assert paths
    assert not found, "Write `if` as `if`, and give each step a line:\n" + "\n".join(found)


@pytest.mark.parametrize(
    "code, kind",
    [
        ("['a'] * (n > 1)", "multiplied by a truth value"),
        ("(n > 1) * ('a',)", "multiplied by a truth value"),
        ("'s' * (not one)", "multiplied by a truth value"),
        ("f'{n} more' * bool(n)", "multiplied by a truth value"),
        ("[x for x in y] * path.is_dir()", "multiplied by a truth value"),
        ("['a'] * (found and n > 1)", "multiplied by a truth value"),
        ("def f(full: bool): return ['--full'] * full", "multiplied by a truth value"),
        ("many = n > 1\n's' * many", "multiplied by a truth value"),
        ("(head + rest) * (tag in rest)", "multiplied by a truth value"),
        ("' (simulated data)' * result['simulated']", "multiplied by a truth value"),
        ("[f'Replaced: {name}'] * replaced", "multiplied by a truth value"),
        ("dataset.sample * (size == 'paper')", "multiplied by a truth value"),
        ("row.get('group', '') * (platform == 'Moodle')", "multiplied by a truth value"),
        ("for x in missing: raise Error(x)", "a loop of one turn"),
        ("for x in found:\n log(x)\n return x", "a loop of one turn"),
        ("for x in found:\n if x: return x\n else: raise Error", "a loop of one turn"),
        ("with suppress(*errors): pass", "suppress(*...)"),
        ("with contextlib.suppress(*errors): pass", "suppress(*...)"),
        ("rows[start : (start := start + n)]", "a walrus in a subscript"),
    ],
)
def test_each_fault_is_noticed(code, kind):
    assert [found for _, found in faults(code)] == [kind]


@pytest.mark.parametrize(
    "code",
    [
        "[0] * width",
        "['a long label'] * len(rows)",
        "'-' * (width or 80)",
        "sizes * (sizes > 0)",  # a mask over an array
        "for x in things:\n if x: return x",
        "for x in things:\n if not x: continue\n return x",
        "with suppress(OSError): pass",
        "if found := search(): use(found[0])",
    ],
)
def test_plain_code_passes(code):
    assert not faults(code)


def test_no_test_file_imports_another():
    files = list(ROOT.glob("tests/*/test_*.py"))
    importing = re.compile(r"^\s*(from|import) (test_|conftest)", re.MULTILINE)
    assert files and not [x.name for x in files if importing.search(x.read_text(encoding="utf-8"))]
