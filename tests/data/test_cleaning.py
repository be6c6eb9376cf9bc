"""Properties of cleaning, sampling and splitting, on seeded random tables."""

import numpy as np
import pandas as pd
import pytest
from helpers import simulated
from sklearn.ensemble import RandomForestClassifier

import idslab
from idslab.data import catalogue
from idslab.data.prepare import TEST, TRAIN, prepare, split
from idslab.errors import IdslabError

SEEDS = range(8)


def dirty_table(seed):
    """Few distinct values, so that repeats and conflicts are common."""
    rng = np.random.default_rng(seed)
    values = [0.0, -0.0, 1, 1 + 1e-12, 2.5, -1, np.inf, np.nan]
    table = pd.DataFrame(rng.choice(values, (400, 3)), columns=["a", "b", "c"])
    return table.assign(
        kind=rng.choice(["x", "y"], 400), y=rng.choice(["p", "q", "r"], 400)
    ).assign(y=lambda t: t["y"].mask(t.index < 4))


def load(folder, *tables, **options):
    paths = [folder / f"{number}.csv" for number in range(len(tables))]
    for table, path in zip(tables, paths, strict=True):
        table.to_csv(path, index=False)
    return idslab.load(paths, label="y", **options)


def rows_of(table):
    return sorted(table.fillna(99).sort_index(axis=1).itertuples(index=False, name=None))


def rows(flows):
    return rows_of(flows.features.assign(y=flows.labels))


@pytest.mark.parametrize("seed", SEEDS)
def test_cleaning_agrees_with_pandas_and_accounts_for_every_row(tmp_path, seed):
    table = dirty_table(seed)
    flows = load(tmp_path, table)
    usual = table.replace(np.inf, np.nan).dropna(subset="y").astype(dict.fromkeys("abc", "float32"))
    assert rows(flows) == rows_of(usual.drop_duplicates())
    assert flows.report.rows_read == 400 == len(flows) + sum(flows.report.dropped.values())
    assert flows.report.conflicts == flows.features.duplicated(keep=False).sum()


@pytest.mark.parametrize("max_rows", [None, 25])
@pytest.mark.parametrize("seed", SEEDS)
def test_order_changes_nothing_but_order(tmp_path, seed, max_rows):
    table = dirty_table(seed)
    shuffled = table.sample(frac=1, random_state=seed).iloc[:, ::-1]
    one = load(tmp_path, table[:150], table[150:], max_rows=max_rows)
    other = load(tmp_path, shuffled[100:], shuffled[:100].sort_index(axis=1), max_rows=max_rows)
    assert rows(one) == rows(other)
    assert one.report.dropped == other.report.dropped


@pytest.mark.parametrize("seed", SEEDS)
def test_cleaning_twice_changes_nothing_more(tmp_path, seed):
    once = load(tmp_path, dirty_table(seed))
    twice = load(tmp_path, once.features.assign(y=once.labels))
    assert rows(twice) == rows(once) and not twice.report.dropped


def test_a_sample_is_seeded_and_keeps_a_rare_class(tmp_path):
    table = pd.DataFrame({"a": range(100_011), "y": ["benign"] * 100_000 + ["rare"] * 11})
    flows = load(tmp_path, table, max_rows=1000, keep=["a"])
    assert flows.report.classes == {"benign": 989, "rare": 11}
    assert "rare 0.01% to 1.10%" in flows.report.changes()
    assert (flows.features["a"] >= 100_000).tolist() == (flows.labels == "rare").tolist()
    assert rows(load(tmp_path, table, max_rows=1000, keep=["a"])) == rows(flows)
    assert rows(load(tmp_path, table, max_rows=1000, seed=1, keep=["a"])) != rows(flows)
    with pytest.raises(IdslabError, match="can't hold 2 classes"):
        load(tmp_path, table, max_rows=1, keep=["a"])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_twin_crosses_a_split(tmp_path, seed):
    flows = load(tmp_path, dirty_table(seed), keep_repeats=True)
    features = flows.features.dropna(subset="a").assign(
        nearly_a=lambda t: t["a"] + t.index % 2 / 1e3
    )
    data = prepare(
        features, flows.labels[features.index], text="drop", prune=True, validation=0.2, seed=seed
    )
    sides = [set(map(tuple, X)) for X in (data.X_train, data.X_validation, data.X_test)]
    assert "nearly_a" not in data.columns and all(sides)
    assert sum(map(len, sides)) == len(set.union(*sides))


def test_a_split_is_stratified_down_to_tiny_classes():
    labels = pd.Series(["big"] * 1000 + ["three"] * 3 + ["one"])
    sides = split(pd.DataFrame({"a": range(1004)}), labels, test=0.2, validation=0.1)
    assert np.bincount(sides[:1000]).tolist() == [700, 100, 200]
    assert {TRAIN, TEST} <= set(sides[1000:1003]) and sides[-1] == TRAIN


@pytest.mark.parametrize("text", ["onehot", "codes"])
@pytest.mark.parametrize("scaling", ["minmax", "quantile"])
def test_test_rows_teach_the_scaler_nothing(scaling, text):
    features = pd.DataFrame({"a": np.arange(-5.0, 45), "constant": 7.0, "service": ["x", "y"] * 25})
    labels, sides = pd.Series(["p", "q"] * 25), np.repeat([TRAIN, TEST], [40, 10])
    usual = prepare(features, labels, scaling, text, sides=sides)
    features.loc[45, ["a", "constant", "service"]] = 1e9, -3, "new"
    changed = prepare(features, labels, scaling, text, sides=sides)
    assert np.array_equal(changed.X_train, usual.X_train)
    assert changed.X_test.shape == usual.X_test.shape and np.isfinite(changed.X_test).all()


def test_noise_with_true_labels_scores_at_chance(tmp_path):
    table = simulated("unsw-nb15", 1500)
    noisy = catalogue.get("unsw-nb15").releases[0].features
    table[noisy] = np.random.default_rng(0).integers(0, 3, (1500, 42))
    table.to_csv(tmp_path / "noise.csv", index=False)
    flows = idslab.load(tmp_path / "noise.csv", "binary")
    data = prepare(flows.features, flows.labels)
    forest = RandomForestClassifier(20, random_state=0).fit(data.X_train, data.y_train)
    assert forest.score(data.X_test, data.y_test) < 0.62


@pytest.mark.parametrize("name", catalogue.datasets())
def test_practice_data_says_that_it_is_simulated(name):
    flows = idslab.load(name, source="practice")
    assert "simulated" in repr(flows) and "SIMULATED" in repr(flows.report)
    assert flows.report.dataset == name and flows.labels.nunique() >= 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, options, shape",
    [
        ("cicids2017", {}, (24_996, 76)),
        ("cicids2017", {"classes": "lightweight-mlp"}, (23_566, 76)),
        ("nsl-kdd", {"classes": "lightweight-mlp"}, (117_767, 41)),
        ("nsl-kdd", {"part": "test", "keep_repeats": True}, (22_544, 41)),
        ("unsw-nb15", {}, (55_945, 42)),
        ("ciciot2023", {"classes": "lightweight-mlp"}, (4_960, 46)),
    ],
)
def test_the_real_samples(real_data, name, options, shape):
    assert idslab.load(name, **options).features.shape == shape
