"""Where a docstring says "Written out in lesson N", the lesson's code gives the same results.

Each such pointer needs a comparison here. It is given `packaged`, the function or class that has
the docstring, and `written`, which runs the lesson's own lines and returns what the pointer names.
"""

import ast
import re
from copy import deepcopy
from functools import cache, reduce
from importlib import import_module
from random import Random
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler
from torch import nn
from torch.testing import assert_close

import idslab
from idslab.data import catalogue, plain_cleaning
from idslab.data.ramps import tree_edges
from idslab.data.recent import FLOWS, SECONDS
from idslab.data.simulated import practice, traffic
from idslab.data.splits import TEST, TRAIN, split
from idslab.models.lm_network import TanhNetwork
from idslab.models.lm_optimiser import Settings

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
POINTER = re.compile(r"Written out in lesson (\d+)(?:, as `(\w+)`)?\.")
# The lesson's function only shares its name with the package's, or wraps it.
NAMESAKES = {"draw", "forest", "load", "network"}
LESSONS = {int(path.name[:2]): path for path in ROOT.glob("notebooks/src/[0-9][0-9]_*.py")}
SOURCES = {
    path.relative_to(ROOT): path.read_text(encoding="utf-8")
    for package in ("idslab", "idslab_files", "idslab_tools")
    for path in sorted(ROOT.glob(f"{package}/**/*.py"))
}


class Pointer(NamedTuple):
    module: str
    name: str  # in the package, such as "TanhNetwork.forward"
    lesson: int
    taught_as: str


def definitions(node, within=""):
    """Yield a module's functions, classes and methods, each with its dotted name."""
    for child in node.body:
        if isinstance(child, DEFINITIONS):
            yield within + child.name, child
        if isinstance(child, ast.ClassDef):
            yield from definitions(child, f"{child.name}.")


def pointers_in(path, source):
    module = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
    for name, node in definitions(ast.parse(source)):
        docstring = " ".join((ast.get_docstring(node) or "").split())
        for lesson, taught_as in POINTER.findall(docstring):
            yield Pointer(module, name, int(lesson), taught_as or node.name)


POINTERS = [pointer for item in SOURCES.items() for pointer in pointers_in(*item)]


@cache
def statements(lesson):
    """Return a lesson's top-level statements, outside its exercises."""
    cells = re.split(r"^# %%", LESSONS[lesson].read_text(encoding="utf-8"), flags=re.M)
    code = "".join(f"#{cell}" for cell in cells if "answer=" not in cell.partition("\n")[0])
    return ast.parse(code).body


def names_in(node):
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def made_by(statement):
    """Return the names that a statement defines, imports, assigns to or appends to."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in statement.names}
    made = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Assign):
            made.update(*map(targets_in, node.targets))
        if isinstance(node, ast.Attribute) and node.attr == "append":
            made.update(targets_in(node))
    return made


def targets_in(node):
    """Return a and b of `a, b.loc[c]`."""
    if isinstance(node, ast.Tuple):
        return set().union(*map(targets_in, node.elts))
    if isinstance(node, ast.Attribute | ast.Subscript):
        return targets_in(node.value)
    return {node.id} if isinstance(node, ast.Name) else set()


def run_lesson(lesson, names, given):
    """Run the lines that make these names, and the imports that they need. Return all names."""
    chosen = [line for line in statements(lesson) if made_by(line) & names]
    needed = set().union(*map(names_in, chosen)) - given.keys()
    imports = [line for line in statements(lesson) if isinstance(line, ast.Import | ast.ImportFrom)]
    imports = [line for line in imports if made_by(line) & needed]
    namespace = dict(given)
    exec(compile(ast.Module(imports + chosen, []), LESSONS[lesson], "exec"), namespace)
    return namespace


COMPARISONS = {}


def compares(name):
    """Register the comparison for the package's function or class of this name."""
    return lambda comparison: COMPARISONS.setdefault(name, comparison)


@pytest.mark.parametrize("pointer", POINTERS, ids=lambda pointer: pointer.name)
def test_the_lesson_and_the_package_agree(pointer):
    assert pointer.name in COMPARISONS, f"Add a function here under @compares({pointer.name!r})."
    runs = []

    def written(*helpers, **given):
        """`helpers` are other names to take from the lesson. `given` stands in for its data."""
        assert pointer.taught_as not in given
        runs.append(run_lesson(pointer.lesson, {pointer.taught_as, *helpers}, given))
        return runs[-1][pointer.taught_as]

    packaged = reduce(getattr, pointer.name.split("."), import_module(pointer.module))
    torch.manual_seed(0)
    COMPARISONS[pointer.name](packaged, written)
    assert runs, "The comparison must run the lesson's code."


def test_each_comparison_has_one_pointer():
    assert sorted(COMPARISONS) == sorted(pointer.name for pointer in POINTERS)


def test_no_pointer_is_missed_for_its_wording_or_its_place():
    mentions = re.findall(r"written\s+out\s+in\s+lesson", "".join(SOURCES.values()), flags=re.I)
    advice = "In a docstring, say: Written out in lesson 4. Or: ... in lesson 4, as `its_name`."
    assert len(mentions) == len(POINTERS), advice


def test_a_function_that_a_lesson_defines_too_points_to_it():
    def defined(body):
        return {node.name for node in body if isinstance(node, DEFINITIONS)}

    in_lessons = set().union(*(defined(statements(lesson)) for lesson in LESSONS))
    in_package = set()
    for path, source in SOURCES.items():
        if path.parts[0] == "idslab" and "course" not in path.parts:
            in_package |= defined(ast.parse(source).body)
    both = in_lessons & in_package
    pointing = {pointer.name.rpartition(".")[2] for pointer in POINTERS}
    assert both and not both - NAMESAKES - pointing


# Seeded inputs.


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).random(shape)


def two_classes(rows=200):
    """Return float32 features (rows, 4), and labels that follow the first two."""
    X = numbers(rows, 4).astype("float32")
    return X, np.where(X[:, 0] + 0.3 * X[:, 1] > 0.7, "Attack", "Benign")


def small_mlp():
    model = idslab.LightweightMLPClassifier(hidden=(8, 8), epochs=1, random_state=0)
    return model.fit(*two_classes())


def assert_same_module(ours, theirs, x):
    theirs.load_state_dict(ours.state_dict())
    assert_close(ours(x), theirs(x))


def assert_same_weights(ours, theirs):
    assert_close(ours.state_dict(), theirs.state_dict())


# Lesson 1: the four repairs.

CICIDS = catalogue.get("cicids2017")
RELEASE = CICIDS.releases[0]


@compares("repair_names_and_columns")
def joining(packaged, written):
    raw = {path.name: pd.read_csv(path, nrows=20) for path in practice.files(CICIDS)}
    joined = written("tables", raw=raw).drop(columns="file")
    pd.testing.assert_frame_equal(joined, packaged(list(raw.values()), RELEASE))


@compares("repair_labels")
def labelling(packaged, written):
    joined = pd.DataFrame({"Label": [*CICIDS.labels.values(), "Web Attack \ufffd XSS"]})
    ours = written("beginnings", joined=joined)
    assert ours["family"].tolist() == packaged(joined, "Label", CICIDS)["family"].tolist()


@compares("repair_values")
def dropping_gaps(packaged, written):
    table = pd.DataFrame({"a": [1, np.nan, -1, 2, 3], "b": [1, 2, 3, np.inf, -np.inf]})
    ours = written("finite", "unusable", labelled=table, features=["a", "b"])
    pd.testing.assert_frame_equal(ours.astype("float32"), packaged(table, ["a", "b"], RELEASE))


@compares("repair_repeats")
def dropping_repeats(packaged, written):
    """The two may keep different rows of a set of twins, which differ only in the fine label."""
    rng, features = np.random.default_rng(0), ["a", "b"]
    table = pd.DataFrame(rng.integers(6, size=(80, 2)).astype("float32"), columns=features)
    table["Label"] = rng.choice(["BENIGN", "DoS", "DDoS", "DoS Hulk", "Bot"], len(table))
    usable = plain_cleaning.repair_labels(table, "Label", CICIDS)
    ours = written("with_repeats", "repeat", usable=usable, features=features)
    theirs = packaged(usable, features, CICIDS)
    kept = [*features, "family"]
    assert len(ours) < len(usable)
    assert sorted(ours[kept].to_numpy().tolist()) == sorted(theirs[kept].to_numpy().tolist())


# Lessons 2, 3 and 10: networks in torch, and their training.


@compares("LightweightMLP")
def the_mlp(packaged, written):
    assert_same_module(written()(5, 3), packaged(5, 3), torch.randn(8, 5))


@compares("train")
def one_epoch(packaged, written):
    def torchs_own(network, rate):
        return torch.optim.AdamW(network.parameters(), rate, weight_decay=1e-4)

    ours, X, y = nn.Linear(5, 3), torch.randn(384, 5), torch.randint(3, (384,))
    theirs = deepcopy(ours)
    first_epoch = written("cross_entropy", X=X, y=y, learning_rate=0.003, adamw=torchs_own)
    torch.manual_seed(1)
    each_step = first_epoch(ours)
    torch.manual_seed(1)
    each_epoch = packaged(theirs, nn.functional.cross_entropy, X, y, epochs=1)
    assert_allclose([np.mean(each_step)], each_epoch, rtol=1e-5)
    assert_same_weights(ours, theirs)


@compares("ToImage")
def images(packaged, written):
    for features in 16, 76, 300:  # a square, one that is padded, and one too wide for the size
        x = torch.randn(4, features)
        assert_close(written()(x, 14), packaged(features, 14)(x))


@compares("SmallAlexNet")
def convolutions(packaged, written):
    assert_same_module(written("stage"), packaged(), torch.randn(4, 3, 14, 14))


@compares("SKAttention")
def attention(packaged, written):
    assert_same_module(written("branch")(8), packaged(8), torch.randn(4, 8, 2, 2))


@compares("Autoencoder")
def the_autoencoder(packaged, written):
    assert_same_module(written()(5, 2), packaged(5, 2), torch.randn(8, 5))


# Lesson 4: Levenberg-Marquardt.

NETWORK = TanhNetwork(inputs=3, hidden=4, outputs=2)
WEIGHTS = NETWORK.initial_weights(np.random.default_rng(0))


def curve_fit():
    """Return the lesson's own problem: its residuals, its Jacobian and its first guess."""
    names = {"t", "measured", "first_guess", "residuals", "jacobian"}
    found = run_lesson(4, names, {"seed": 0})
    return found["residuals"], found["jacobian"], found["first_guess"]


@compares("with_ones")
def the_bias(packaged, written):
    assert_array_equal(written()(numbers(5, 3)), packaged(numbers(5, 3)))


@compares("TanhNetwork.forward")
def the_outputs(packaged, written):
    outputs, X = written("with_ones", network=NETWORK), numbers(5, 3)
    assert_allclose(outputs(WEIGHTS, X), packaged(NETWORK, WEIGHTS, X))


@compares("TanhNetwork.jacobian")
def the_jacobian(packaged, written):
    jacobian, X = written("with_ones", network=NETWORK), numbers(5, 3)
    assert_allclose(jacobian(WEIGHTS, X), packaged(NETWORK, WEIGHTS, X))


@compares("damped_step")
def one_step(packaged, written):
    residuals, jacobian, w = curve_fit()
    after_step = written(residuals=residuals, jacobian=jacobian, first_guess=w)
    J, r = jacobian(w), residuals(w)
    for mu in 0.1, 30:
        assert_allclose(after_step(mu), w + packaged(J.T @ J, J.T @ r, mu))


@compares("levenberg_marquardt")
def the_loop(packaged, written):
    residuals, jacobian, start = curve_fit()

    def loss(w):
        return np.mean(residuals(w) ** 2)

    def normal_equations(w):
        return jacobian(w).T @ jacobian(w), jacobian(w).T @ residuals(w)

    path = written()(residuals, jacobian, start, steps=4)
    result = packaged(loss, normal_equations, start, len(residuals(start)), Settings(max_iter=4))
    assert_allclose([loss(w) for w in path], result.history["loss"])
    assert_allclose(path[-1], result.weights)


# Lessons 5, 6, 10 and 14: splits, scores and thresholds.


def three_recordings():
    X, y = two_classes()
    table = pd.DataFrame(X, columns=["bytes", "packets", "duration", "rate"]).assign(label=y)
    flows = idslab.load(table, label="label")
    flows.context["recording"] = np.resize(["a", "b", "c"], len(flows))
    return flows


@compares("compare")
def comparing(packaged, written):
    flows = three_recordings()
    models = {"logistic regression": idslab.Detector(LogisticRegression())}
    sides = [split(flows.features, flows.labels, seed=seed) for seed in range(2)]
    by_hand = written(flows=flows, models=models, sides=sides)
    assert_allclose(by_hand, packaged(models, flows, sides)["macro_f1"])


@compares("leave_out")
def leaving_a_family_out(packaged, written):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(15, size=(200, 2)))  # many have a twin in another family
    families = pd.Series(rng.choice(["Benign", "DoS", "Bot"], len(X), p=[0.7, 0.2, 0.1]))
    ours = written("attacks", "twins", "at_random", X=X, families=families, seed=3)
    assert_array_equal(ours, packaged(X, families, "DoS", seed=3))


@compares("split_by_recording")
def holding_a_recording_out(packaged, written):
    flows, ours = three_recordings(), []

    def learn(training, seed, forest):
        """Learn nothing, but note which rows were trained on and which are scored."""

        def score(tested):
            ours.append([list(training.index), list(tested.index)])
            return pd.Series(0, tested.index)

        return score

    given = {"flows": flows.features, "samples": {0: flows.features}}
    written(learn=learn, seed=0, **given)(flows.context["recording"])
    theirs = [
        [np.flatnonzero(sides == side).tolist() for side in (TRAIN, TEST)]
        for sides in packaged(flows).values()
    ]
    assert ours == theirs


@compares("threshold_within")
def the_threshold(packaged, written):
    scores = numbers(1234)
    for rate in 0.01, 0.25:
        assert written()(scores, rate) == packaged(scores, rate * 1e6, flows_a_day=1e6)


# Lesson 7: smaller networks.


@compares("prune")
def pruning(packaged, written):
    full = small_mlp()
    cut_smallest = written("weights", full=full)
    theirs = packaged(full, 0.6, *two_classes(), epochs=0)
    assert_same_weights(cut_smallest(0.6).network_, theirs.network_)


@compares("distil")
def distilling(packaged, written):
    full, X = small_mlp(), two_classes()[0]
    ours = written(full=full, seed=0)((4, 4), torch.from_numpy(X), epochs=2, T=3)
    assert_same_weights(ours, packaged(full, (4, 4), X, epochs=2, temperature=3).network_)


@compares("quantise")
def rounding(packaged, written):
    model, X = small_mlp(), two_classes()[0]
    ours = written("W", "step", students={(32, 16): model})
    theirs = packaged(model, MinMaxScaler().fit(X), X, list("abcd"))
    assert_array_equal(ours, theirs.layers[0].weights)


# Lessons 8, 11 and 12: ramps, attributions and rare classes.


@compares("tree_edges")
def placing_ramps(packaged, written):
    X, y = two_classes(1000)
    assert_array_equal(written()(X[:, 0], y), packaged(X[:, 0], y))


@compares("Ramps")
def ramping(packaged, written):
    X, y = two_classes()
    ours = written()(X[:, 0], tree_edges(X[:, 0], y))
    assert_allclose(ours, packaged().fit_transform(X[:, :1], y), atol=1e-6)


@compares("integrated_gradients")
def attributing(packaged, written):
    x, baseline, w = torch.randn(3, 5), torch.randn(3, 5), torch.randn(5)

    def score(rows):
        return torch.tanh(rows @ w)

    def slopes(rows):
        scores = np.tanh(rows @ w.numpy())
        return scores, (1 - scores**2)[:, None] * w.numpy()

    ours = written("Score", "gradient")(score, x, baseline, steps=7)
    assert_allclose(ours, packaged(slopes, x.numpy(), baseline.numpy(), steps=7), atol=1e-5)


@compares("copy_rows")
@compares("smote")
def topping_up(packaged, written):
    rows = np.unique(numbers(12, 3), axis=0)
    ours = written("copy_rows")(rows, 40, np.random.RandomState(0))
    assert_allclose(ours, packaged(rows, 40, np.random.RandomState(0)))


# Lessons 9 and 13: traffic.


@compares("to_flows")
def metering(packaged, written):
    packets = pd.DataFrame(traffic.ordinary(Random(0), visits=5))
    packets = packets.astype({"time": "datetime64[us]"}).sort_values("time", kind="stable")
    ours = written()(packets)
    assert len(ours) > 1
    assert_array_equal(ours, packaged(packets)[ours.columns])


@compares("recent")
def looking_back(packaged, written):
    rng, count = np.random.default_rng(0), 2 * FLOWS
    gaps = np.append(rng.uniform(2, 30, count - 10), rng.uniform(500, 900, 10))  # past both limits
    answers = rng.integers(2, size=count)
    pair = pd.DataFrame({"time": pd.to_datetime(gaps.cumsum().round(3), unit="s")}).assign(
        source="192.0.2.1",
        source_port=40_000 + np.arange(count),
        destination="192.0.2.2",
        protocol="tcp",
        port=rng.integers(1, 30, count),
        duration=0.1,
        packets_out=1,
        packets_back=answers,
        bytes_out=10,
        bytes_back=10 * answers,
    )
    look_back = written()
    ours = pd.DataFrame([look_back(pair, at, SECONDS, FLOWS) for at in range(count)])
    assert_allclose(ours, packaged(pair)[ours.columns], rtol=1e-4, atol=1e-5)
