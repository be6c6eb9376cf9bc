"""Pruning, distillation, int8, and the exported C."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import command, missing, succeeds

import idslab
from idslab.data.prepare import TEST, prepare
from idslab.errors import IdslabError
from idslab.models.c_header import find_compiler, run_in_c, to_c_header
from idslab.models.compress import distil, prune
from idslab.models.int8 import Int8Layer, quantise


def trained(source, epochs):
    flows = idslab.load("nsl-kdd", "lightweight-mlp", source)
    data = prepare(flows.features, flows.labels, text="drop")
    full = idslab.LightweightMLPClassifier(epochs=epochs, random_state=0)
    student = distil(full.fit(data.X_train, data.y_train), (32, 16), data.X_train, epochs)
    small = quantise(student, data.preprocessor["scale"], data.X_train, data.columns)
    return data, full, student, small, flows.features[data.columns].to_numpy()[data.sides == TEST]


@pytest.fixture(scope="module")
def models():
    return trained("practice", 8)


@pytest.fixture
def compiler():
    return find_compiler() or missing("a C compiler")


def test_pruned_weights_stay_zero_and_the_original_is_untouched(models):
    data, full, *_ = models
    pruned = prune(full, 0.8, data.X_train, data.y_train)
    for model, share in [(pruned, 0.8), (full, 0)]:
        weights = torch.cat([layer.weight.flatten() for layer in model.network_.linear])
        assert (weights == 0).float().mean() == pytest.approx(share, abs=0.001)
    assert pruned.score(data.X_test, data.y_test) > 0.98


def test_the_student_and_its_int8_form_follow_the_teacher(models):
    data, full, student, small, raw = models
    assert student.n_parameters_ == 39 * 32 + 33 * 16 + 17 * 5
    assert np.mean(student.predict(data.X_test) == full.predict(data.X_test)) > 0.99
    assert np.mean(small.predict(raw) == student.predict(data.X_test)) > 0.995


def test_pruning_keeps_the_class_weights():
    same, labels = np.ones((200, 1)), np.array(["a"] * 180 + ["b"] * 20)
    model = idslab.LightweightMLPClassifier(class_weight="balanced", random_state=0)
    pruned = prune(model.fit(same, labels), 0.2, same, labels, epochs=60)
    assert pruned.predict_proba(same)[0, 1] == pytest.approx(0.5, abs=0.06)


def test_int8_finds_its_columns_by_name(models):
    data, _, student, small, raw = models
    table = pd.DataFrame(raw, columns=data.columns).assign(extra="x").rename(columns=str.upper)
    assert np.array_equal(small.predict(table.iloc[:, ::-1]), small.predict(raw))
    with pytest.raises(IdslabError, match="'src_bytes'"):
        small.predict(table.drop(columns="SRC_BYTES"))
    with pytest.raises(IdslabError, match="38 features"):
        small.predict(raw[:, :1])
    with pytest.raises(IdslabError, match="37 names"):
        quantise(student, data.preprocessor["scale"], data.X_train, data.columns[1:])


@pytest.mark.parametrize("inputs", [518, 519, 3001])  # float32 holds the sums of up to 518
def test_the_largest_sums_are_exact(inputs):
    layer = Int8Layer(np.full((1, inputs), 127, "int8"), np.int32([2**30]), np.int32([2**31 - 1]))
    sums = layer(np.full((1, inputs), 255, "uint8"))
    assert sums.item() == (inputs * 127 * 255 + 2**30) * (2**31 - 1)


def test_c_agrees_on_every_row_even_absurd_ones(models, compiler):
    *_, small, raw = models
    absurd = np.random.default_rng(0).choice([np.nan, np.inf, -np.inf, 3e38, -1, 0, 0.5], (500, 38))
    rows = np.vstack([raw, absurd])
    assert np.array_equal(run_in_c(small, rows)[0], small.predict(rows))


def test_names_stay_text_in_c(models, compiler, tmp_path):
    names = ['"};//', "*/ x /*", "a\\", "??/\n#error", "Déni 1 %s"]
    model = replace(models[3], classes=np.array(names), feature_names=(names * 8)[:38])
    (tmp_path / "m.h").write_text(to_c_header(model))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\nint main(void) { for (int i = 0; i < 5; i++)'
        ' printf("%s|%s|", ids_class_name(i), ids_feature_name(i)); return 0; }\n'
    )
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    succeeds(command(compiler, *strict, "main.c", "-o", "main", cwd=tmp_path))
    assert succeeds(command(tmp_path / "main")) == "".join(f"{name}|{name}|" for name in names)


@pytest.mark.slow
def test_on_real_data_the_header_is_small_and_nearly_as_good(real_data, compiler):
    data, full, _, small, raw = trained("real", 15)
    in_c = run_in_c(small, raw)[0]
    assert np.array_equal(in_c, small.predict(raw))
    assert small.n_bytes < 8000
    assert np.mean(in_c == data.y_test) > full.score(data.X_test, data.y_test) - 0.005
