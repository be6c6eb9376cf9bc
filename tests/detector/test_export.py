"""`idslab export`: the header is compiled, given flows as text, and held to Python's answers."""

import re
import shutil
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import ROOT, command, missing, succeeds
from scipy.special import logit
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.data.common import FEATURES
from idslab.data.recent import COLUMNS
from idslab.data.simulated import traffic
from idslab.errors import IdslabError
from idslab.export import DeviceModel
from idslab.models.c_header import find_compiler, run_in_c, to_c_header
from idslab_tools.cli import main

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
# A user's program. It reads a cell from each line, and knows nothing of how Python encodes them.
PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"

int main(int argc, char **argv) {
    char cell[999], *end;
    float features[IDS_FEATURES], score;
    for (int i = 0; argc == 2 && fgets(cell, sizeof cell, stdin); i = (i + 1) % IDS_FEATURES) {
        cell[strlen(cell) - 1] = 0;
        features[i] = (float)strtod(cell, &end);
        if (end == cell) features[i] = IDS_GAP;
        if (argv[1][i] == 't') features[i] = ids_category(i, cell);
        if (i + 1 < IDS_FEATURES) continue;
        int code = ids_classify(features, &score);
        printf("%d,%d,%.9g\n", code, ids_is_alarm(code), (double)score);
    }
    return 0;
}
"""


def mlp(**settings):
    return idslab.LightweightMLPClassifier((16, 8), 10, 32, 0.01, random_state=0, **settings)


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


@pytest.fixture
def compiler():
    return find_compiler() or missing("a C compiler")


@pytest.fixture
def in_c(compiler, tmp_path):
    """Save a detector, export it, and give a table's cells to the compiled header."""

    def run(detector, table):
        detector.save(tmp_path / "saved")
        assert export(tmp_path / "saved", "--out", tmp_path / "model.h").exit_code == 0
        (tmp_path / "main.c").write_text(PROGRAM)
        succeeds(command(compiler, *STRICT, "main.c", "-o", "main", cwd=tmp_path))
        is_text = np.isin(detector.columns_, list(detector.preprocessor_["encode"].categories_))
        cells = table[detector.columns_].astype(object).fillna("").to_numpy().ravel()
        kinds, text = "".join(np.where(is_text, "t", "n")), "".join(f"{x}\n" for x in cells)
        printed = succeeds(command(tmp_path / "main", kinds, input=text))
        found = pd.read_csv(StringIO(printed), names=["code", "alarm", "score"])
        return found.assign(predicted=detector.classes_[found["code"]])

    return run


def assert_agree(found, detector, table, within=2e-5):
    predicted, scores = detector.predict_with_scores(table)
    assert len(set(predicted)) > 1
    assert found["predicted"].tolist() == predicted.tolist()
    assert found["alarm"].tolist() == (~np.isin(predicted, detector.benign_)).tolist()
    assert abs(found["score"] - scores).max() < within


def made_up(rows, seed):
    """Flows with ties, gaps, categories, a copied column, and values a last digit apart."""
    rng = np.random.default_rng(seed)
    y = rng.choice(["Benign", "Flood", "Scan"], rows)
    size = rng.lognormal(2 + (y == "Flood")).round() * (rng.random(rows) < 0.7)
    table = {
        "size": size,
        "proto": np.where(y == "Scan", "tcp", rng.choice(["udp", "6", "a b", None, "é"], rows)),
        "wait": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(y == "Scan")),
        "history": rng.choice(["S", "s", "ShA"], rows),
        "timeout": 3 + 2.0**-22 * rng.integers(0, 30 + 30 * (y == "Flood"), rows),
        "twice": 2 * size,
        "same": 7.0,
    }
    return pd.DataFrame(table).astype({"wait": "float32"}), y


@pytest.mark.parametrize(
    "model, settings",
    [
        (mlp(), {}),
        (mlp(), {"scaling": "ramps", "prune": True}),
        (mlp(embedding_relu=False), {"text": "codes", "benign": ["Benign", "Scan"]}),
        (mlp(), {"scaling": "minmax", "text": "drop"}),
    ],
)
def test_c_gives_pythons_class_and_score(in_c, model, settings):
    X, y = made_up(1200, 0)
    if settings.get("scaling") == "minmax":  # which leaves that column only rounding errors
        X = X.drop(columns="timeout")
    detector = idslab.Detector(model, **settings).fit(X, y)
    rng, odd = np.random.default_rng(1), made_up(400, 2)[0]
    odd["proto"] = rng.choice(
        ["TCP", " udp ", "06", "6.00", "6.", "60", "A  b", "", "-", "tc"], 400
    )
    odd["history"] = rng.choice(["sha", "S", "Sh", "0"], 400)
    for name in ("size", "same"):
        odd[name] = rng.choice([np.nan, np.inf, -np.inf, 3e38, -1e9, -0.0, 1e-9, 0.5, 7], 400)
    rows = pd.concat([X, made_up(400, 1)[0]])
    assert_agree(in_c(detector, rows), detector, rows)
    assert_agree(in_c(detector, odd), detector, odd, within=1e-3)  # min-max lets them be 10,000
    assert np.array_equal(run_in_c(DeviceModel(detector), odd)[0], detector.predict(odd))


def test_flows_that_tie_with_the_threshold_raise_no_alarm(in_c):
    """A threshold is some benign flow's own score, and a network may send that flow all day."""
    X, y = made_up(600, 0)
    detector = idslab.Detector(mlp()).fit(X, y)
    plain = detector.predict(X)
    for budget in (2e4, 1e5, 3e5, 8e5):
        detector.choose_threshold(X, y, budget)
        assert detector.threshold_ in detector.alarm_scores(X)
        assert_agree(in_c(detector, X), detector, X)
    assert (detector.predict(X) != plain).any()


@pytest.mark.parametrize("threshold", [0, 1 - 1e-9, 1])
def test_thresholds_that_a_float_cannot_hold(in_c, threshold):
    X, y = made_up(600, 0)
    detector = idslab.Detector(mlp()).fit(X, y)
    detector.model_.network_.classify.weight.data *= 40
    detector.threshold_, scores = threshold, detector.alarm_scores(X)
    assert logit(scores).min() < -28 and logit(scores).max() > 28
    assert in_c(detector, X)["alarm"].tolist() == (scores > threshold).tolist()


def test_with_no_harmless_class_the_score_is_the_classs_own(in_c):
    X, y = made_up(300, 0)
    detector = idslab.Detector(mlp()).fit(X, np.where(y == "Benign", "Worm", y))
    assert_agree(in_c(detector, X), detector, X)


@pytest.mark.slow
def test_cells_that_a_meter_leaves_empty_for_zero(in_c):
    flows = idslab.load("cicids2017-corrected", "binary", "practice", max_rows=400)
    detector = idslab.Detector(mlp()).fit(flows.features, flows.labels)
    rows = flows.features.assign(**{"Flow IAT Mean": np.nan, "Flow Bytes/s": np.inf})
    rows.loc[rows.index[::2], "Flow Duration"] = 0
    assert len(set(detector.inputs(rows)[:, detector.columns_.index("Flow IAT Mean")])) == 2
    assert_agree(in_c(detector, rows), detector, rows)


@pytest.mark.parametrize("name", ["mlp", "ramps", "trained"])
def test_format_1(compiler, name):
    folder = ROOT / "tests" / "fixtures" / "detectors"
    detector = idslab.Detector.load(folder / f"format-1-{name}.detector")
    rows = pd.read_csv(folder / ("rows-trained.csv" if name == "trained" else "rows.csv"))
    assert np.array_equal(run_in_c(DeviceModel(detector), rows)[0], detector.predict(rows))


def test_names_stay_text(compiler, tmp_path):
    names = ['"};//', "*/ x /*", "x", "a\\", "??/\n#error", "Déni 1 %s", "{{ 1 }}", "rate/s"]
    X = pd.DataFrame(np.eye(8).repeat(4, axis=0), columns=names).assign(x=names * 4)
    detector = idslab.Detector(mlp()).fit(X, np.repeat(names, 4))
    (tmp_path / "m.h").write_text(to_c_header(DeviceModel(detector)))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\nint main(void) { for (int i = 0; i < 8; i++)'
        ' printf("%s|%s|", ids_class_name(i), ids_feature_name(i)); return IDS_IN_RATE_S - 7; }\n'
    )
    succeeds(command(compiler, *STRICT, "main.c", "-o", "main", cwd=tmp_path))
    expected = "".join(f"{a}|{b}|" for a, b in zip(sorted(names), names, strict=True))
    assert succeeds(command(tmp_path / "main")) == expected


def test_the_recent_past_is_among_the_named_inputs(in_c, tmp_path):
    table = idslab.recent(idslab.read(traffic.stand_in("syn-scan", "scan")))[:300]
    X = table[[*FEATURES, *COLUMNS]]
    detector = idslab.Detector(mlp()).fit(
        X, np.where(X["port"] > X["port"].median(), "Scan", "Benign")
    )
    assert_agree(in_c(detector, X), detector, X)
    assert '"pair_ports", over the last' in (tmp_path / "model.h").read_text()


def test_other_models_are_refused(tmp_path):
    done = export(ROOT / "tests/fixtures/detectors/format-1-lm.detector", "--out", tmp_path / "m.h")
    assert done.exit_code == 1 and "--model mlp" in done.output and not list(tmp_path.iterdir())
    with pytest.raises(IdslabError, match="DecisionTreeClassifier"):
        DeviceModel(idslab.Detector(DecisionTreeClassifier()).fit(*made_up(50, 0)))


def test_it_replaces_only_its_own_header_as_it_left_it(tmp_path):
    saved, out = tmp_path / "saved", tmp_path / "m.h"
    shutil.copy(ROOT / "tests/fixtures/detectors/format-1-mlp.detector", saved)
    assert [export(saved, "--out", out).exit_code for _ in range(2)] == [0, 0]
    header = out.read_bytes()
    for content in (header + b"/* my change */\n", b"int mine;\n", saved.read_bytes()):
        out.write_bytes(content)
        assert "Move it" in export(saved, "--out", out).output and out.read_bytes() == content


@pytest.mark.slow
def test_every_row_of_a_real_log(real_data, in_c, tmp_path):
    if not (log := real_data / "recordings" / "iot-34-1.log").exists():
        missing("the recordings: run `idslab fetch`")
    train = ["train", str(log), "--label", "label", "--epochs", "20", "--out", str(tmp_path / "d")]
    assert CliRunner().invoke(main, train).exit_code == 0
    detector, table = idslab.Detector.load(tmp_path / "d"), idslab.read(log)
    detector.choose_threshold(table, table["label"], false_alarms_a_day=1e4)
    lines = log.read_text().splitlines()  # the C gets the file's own text, not the reader's
    names = next(x for x in lines if x.startswith("#fields")).split("\t")[1:]
    cells = pd.DataFrame([x.split("\t") for x in lines if x[0] != "#"], columns=names)
    assert len(cells) > 20_000
    assert_agree(in_c(detector, cells), detector, table)


@pytest.mark.slow
@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m4 -mfloat-abi=hard"])
def test_it_links_for_a_cortex_m_with_no_library_and_no_variable(cpu, tmp_path):
    gcc = shutil.which("arm-none-eabi-gcc") or missing("gcc-arm-none-eabi")
    X, y = made_up(600, 0)
    model = DeviceModel(idslab.Detector(mlp()).fit(X, y).choose_threshold(X, y, 1e5))
    (tmp_path / "m.h").write_text(to_c_header(model))
    (tmp_path / "main.c").write_text(
        '#include "m.h"\nint _start(float *x, const char *proto) {'
        " x[IDS_IN_PROTO] = ids_category(IDS_IN_PROTO, proto); return ids_predict(x); }\n"
    )
    flags = [*f"-mcpu={cpu} -mthumb -Os -ffreestanding -nostdlib".split(), *STRICT]
    succeeds(command(gcc, *flags, "main.c", "-lgcc", "-o", "main", cwd=tmp_path))
    sizes = succeeds(command("arm-none-eabi-size", "-A", "main", cwd=tmp_path))
    sizes = {name: int(size) for name, size in re.findall(r"^\.(\w+) +(\d+)", sizes, re.M)}
    assert sizes["rodata"] == pytest.approx(model.n_bytes, abs=200) and sizes["text"] < 6000
    assert not {"data", "bss"} & set(sizes)
