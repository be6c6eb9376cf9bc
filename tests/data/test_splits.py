"""Splits by time and by family, and sides of one's own."""

import numpy as np
import pandas as pd
import pytest

import idslab
from idslab.data.encode import DropRedundant
from idslab.data.prepare import TEST, TRAIN, VALIDATION
from idslab.errors import IdslabError

ROWS = pd.DataFrame({"a": np.arange(100.0), "on": [True, False] * 50, "word": ["x", "y"] * 50})
LABELS = pd.Series(["p", "q"] * 50)


def twin_rich(seed):
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.integers(0, 7, (600, 3)), index=rng.permutation(600))
    return features, rng.choice(["Benign", "DoS", "Scan"], 600), rng.permutation(600)


@pytest.mark.parametrize("seed", range(5))
def test_no_split_leaves_twins_across(seed):
    features, labels, times = twin_rich(seed)
    left_out = idslab.leave_out(features, labels, "Scan", validation=0.2, seed=seed)
    assert set(left_out[labels == "Scan"]) == {TEST} and TEST in left_out[labels == "Benign"]
    for sides in [
        left_out,
        idslab.split(features, labels, validation=0.2, seed=seed),
        idslab.split_by_time(features, labels, times, validation=0.2),
        idslab.split_by_time(features, labels, times, validation=0.2, by_class=False),
    ]:
        assert set(sides) == {TRAIN, VALIDATION, TEST}
        assert features.assign(side=sides).groupby([0, 1, 2])["side"].nunique().max() == 1


def test_a_split_by_time_tests_the_latest_rows():
    times = pd.date_range("2030-01-01", periods=100, freq="D")[::-1]
    blocks = pd.Series(["p"] * 50 + ["q"] * 50)
    for written in (times, times.astype("str"), *map(times.strftime, ["%Y/%m/%d", "%d/%m/%Y"])):
        sides = idslab.split_by_time(ROWS, blocks, written)
        assert np.flatnonzero(sides == TEST).tolist() == [*range(10), *range(50, 60)]
    whole = idslab.split_by_time(ROWS, blocks, times, by_class=False)
    assert np.flatnonzero(whole == TEST).tolist() == list(range(20))
    with pytest.raises(IdslabError, match="is ambiguous"):
        idslab.split_by_time(ROWS, blocks, times.strftime("1/%m/%Y"))
    with pytest.raises(IdslabError, match="same time"):
        idslab.split_by_time(ROWS, blocks, np.zeros(100))
    with pytest.raises(IdslabError, match="Did you mean 'p'"):
        idslab.leave_out(ROWS, blocks, "P")


def test_sides_of_ones_own():
    is_test = np.arange(100) >= 80
    data = idslab.prepare(ROWS, LABELS, sides=is_test, validation=0.2)
    assert np.bincount(data.sides).tolist() == [60, 20, 20] and is_test[data.sides == TEST].all()
    assert (len(data.X_train), len(data.X_validation), len(data.y_test)) == (60, 20, 20)
    for wrong in (is_test[1:], np.full(100, 3), np.full(100, True), is_test * 1):
        with pytest.raises(IdslabError, match="sides"):
            idslab.prepare(ROWS, LABELS, sides=wrong)


def test_booleans_are_numbers_and_arrays_are_tables():
    table = idslab.prepare(ROWS, LABELS, text="drop")
    assert table.columns == ["a", "on"]
    arrays = idslab.prepare(ROWS[["a", "on"]].to_numpy(float), LABELS.to_numpy())
    assert np.array_equal(arrays.X_test, table.X_test)


def test_gaps_are_filled_from_the_training_rows_and_flagged():
    rows = pd.DataFrame({"a": [0, 1, 4, np.nan, np.inf, 1000], "b": [0, 1, 2, 3, np.nan, 3]})
    data = idslab.prepare(rows, list("pqpqpq"), sides=np.arange(6) >= 4)
    assert data.columns == ["a", "b", "a missing"]
    np.testing.assert_allclose(data.X_test, [[0.25, 0.5, 1], [250, 1, 0]])


def test_drop_redundant_knows_its_width():
    X = np.random.default_rng(0).random((20, 4))
    with pytest.raises(ValueError, match="4 features"):
        DropRedundant().fit(X).transform(np.hstack([X, X]))


@pytest.mark.slow
def test_a_family_left_out_of_unsw_has_no_twin_in_training(real_data):
    from idslab.evaluation.probes import twin_share

    flows = idslab.load("unsw-nb15")
    family = flows.features[flows.labels == "Analysis"]
    assert twin_share(flows.features[flows.labels != "Analysis"], family) > 0.8
    sides = idslab.leave_out(flows.features, flows.labels, "Analysis")
    assert twin_share(flows.features[sides == TRAIN], family) == 0


@pytest.mark.parametrize("max_rows", [None, 30])
def test_each_of_ones_own_files_is_a_recording(max_rows, tmp_path):
    sizes = {"home.csv": range(20), "office.csv": range(100, 107), "school.csv": range(200, 230)}
    for name, size in sizes.items():
        table = pd.DataFrame({"size": size, "kind": [["Benign", "scan"][x % 3 == 0] for x in size]})
        pd.concat([table, table.head(2)]).to_csv(tmp_path / name, index=False)  # with repeats
    flows = idslab.load(tmp_path, label="kind", max_rows=max_rows, keep=["size"])
    splits = idslab.split_by_recording(flows)
    assert list(splits) == list(sizes) and list(flows.features) == ["size"]
    for name, sides in splits.items():
        assert ((sides == TEST) == flows.features["size"].isin(sizes[name])).all()
    assert (
        "recording" not in idslab.load(tmp_path / "home.csv", label="kind", keep=["size"]).context
    )
