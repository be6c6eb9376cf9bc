"""What pandas drops on the way changes no answer: the harmless class, "simulated" or the meter."""

import pickle
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeClassifier

import idslab
from idslab.data import catalogue, known_columns, simulated
from idslab.data.classes import choose_benign
from idslab.errors import IdslabError
from idslab_tools.cli import main

# The label column's name, what `load` is told, the harmless labels, and the attacks.
LABELLINGS = [
    ("label", None, [0], [1]),
    ("is_benign", None, [1], [0]),
    ("isSafe", None, ["yes"], ["no"]),
    ("label", 1, [1], [0]),
    ("not_attack", 1, [1], [0]),
    ("label", 2, [2], [0, 1]),
    ("label", "ok", ["ok"], ["Scan", "Background"]),
    ("label", ["Benign", "ok"], ["Benign", "ok"], ["Unknown"]),
    ("label", "From_malicious-To_benign", ["From_malicious-To_benign"], ["Benign"]),
]


def without_attrs(table):
    table = table.copy()
    table.attrs = {}
    return table


def extra(table):
    return pd.DataFrame({"mine": np.arange(len(table)) % 2}, table.index)


TABLE_ROUTES = {
    "no attrs": without_attrs,
    "join": lambda X: X.join(extra(X)),
    "concat": lambda X: pd.concat([X, extra(X)], axis=1),
    "merge": lambda X: X.merge(extra(X), left_index=True, right_index=True),
    "rebuilt": lambda X: pd.DataFrame(X.to_dict("list")),
    "file": lambda X: pd.read_csv(StringIO(X.to_csv(index=False))),
}


def tree(**settings):
    return idslab.Detector(DecisionTreeClassifier(random_state=0), "minmax", **settings)


def own_table(column, harmless, attacks):
    """Harmless flows have sizes under 1,000, and attacks have larger ones."""
    rng = np.random.default_rng(0)
    labels = [*rng.choice(harmless, 100), *rng.choice(attacks, 100)]
    return pd.DataFrame({"size": rng.random(200) + np.repeat([0, 2000], 100), column: labels})


@pytest.mark.parametrize("column, named, harmless, attacks", LABELLINGS)
def test_the_harmless_class_survives_any_route(column, named, harmless, attacks):
    flows = idslab.load(own_table(column, harmless, attacks), label=column, benign=named)
    X, y = flows.features, flows.labels
    is_attack = (X["size"] > 1000).tolist()
    routes = [y, y.to_numpy(), y.tolist(), y.astype("category")]
    routes += [route(y.to_frame())["label"] for route in TABLE_ROUTES.values()]
    for labels in routes:
        assert tree().fit(X, labels).alarm_scores(X).tolist() == is_attack
    assert tree(benign=harmless).fit(X, y).alarm_scores(X).tolist() == is_attack

    data = idslab.prepare(X, y)
    scores = tree().fit(data.X_train, data.y_train).alarm_scores(data.X_test)
    assert scores.tolist() == (data.X_test[:, 0] > 0.5).tolist()
    # As saved copies of the capstone ask.
    assert set(choose_benign(sorted(set(y)), **y.attrs)) == set(flows.report.benign)


def test_a_doubt_survives_too():
    flows = idslab.load(own_table("not_attack", [1], [0]), label="not_attack")
    with pytest.raises(IdslabError, match="unclear"):
        choose_benign(sorted(set(flows.labels)), **flows.labels.attrs)
    with pytest.raises(IdslabError, match="benign="):
        tree().fit(flows.features, flows.labels.to_numpy()).alarm_scores(flows.features)


def test_a_column_taken_straight_from_a_table_is_not_guessed_upside_down():
    table = own_table("is_benign", [1], [0])
    with pytest.raises(IdslabError, match="benign="):
        tree().fit(table[["size"]], table["is_benign"]).alarm_scores(table)


def test_a_threshold_can_be_chosen_on_the_labels_as_they_were_written():
    table = own_table("is_benign", [1], [0])
    flows = idslab.load(table, label="is_benign")
    detector = tree().fit(flows.features, flows.labels)
    assert detector.choose_threshold(table, table["is_benign"], 100_000).threshold_ == 0


def test_the_command_keeps_the_names_in_the_files(tmp_path):
    own_table("is_benign", [1], [0]).to_csv(tmp_path / "a.csv", index=False)
    words = ["train", tmp_path / "a.csv", "--label", "is_benign", "--model", "lm"]
    done = CliRunner().invoke(main, [*map(str, words), "--out", str(tmp_path / "a.detector")])
    assert done.exit_code == 0, done.output
    detector = idslab.Detector.load(tmp_path / "a.detector")
    assert (detector.classes_.tolist(), detector.benign_) == (["0", "1"], ["1"])


@pytest.mark.parametrize("name", [*catalogue.datasets(), catalogue.NETWORKS])
def test_simulated_and_the_meter_survive_any_route(name):
    flows = idslab.load(name, "binary", "practice", max_rows=100)
    meter = known_columns.layouts()[flows.report.layout].meter
    for route in TABLE_ROUTES.values():
        X = route(flows.features)
        detector = tree().fit(X, flows.labels)
        assert (
            detector.simulated_ and known_columns.layouts()[detector.origin_.layout].meter == meter
        )
    assert tree().fit(flows.features.to_numpy(), flows.labels).simulated_
    assert idslab.clean(X.assign(kind=flows.labels), label="kind").report.source == "practice"


def test_a_few_columns_tell_the_meter_or_it_is_passed():
    flows = idslab.load("unsw-nb15", "binary", "practice", max_rows=100)
    X, y, layout = flows.features, flows.labels, flows.report.layout
    assert tree().fit(X[["sttl", "smean", "sjit", "ct_srv_src"]], y).origin_.layout == layout
    assert tree().fit(X[["dur"]], y).origin_.layout is None
    assert tree().fit(X[["dur"]], y, layout=layout).origin_.layout == layout
    with pytest.raises(IdslabError, match="Did you mean 'zeek'"):
        tree().fit(X, y, layout="zeak")


def test_real_data_alone_is_not_called_simulated():
    table = own_table("label", [0], [1])
    table.attrs = {"source": "practice", "layout": "common"}
    flows = idslab.clean(table, label="label")
    detector = pickle.loads(pickle.dumps(tree().fit(flows.features, flows.labels)))
    assert flows.report.source == "real" and detector.origin_.layout is None
    assert not (detector.simulated_ or simulated.seen)


def test_simulated_reaches_a_fit_in_another_process():
    flows = idslab.load("ciciot2023", "binary", "practice", max_rows=100)
    found = cross_validate(
        tree(), flows.features, flows.labels, cv=2, n_jobs=2, return_estimator=True
    )
    assert [detector.simulated_ for detector in found["estimator"]] == [True, True]
