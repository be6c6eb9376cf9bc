"""Right and wrong answers to lab 6."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from idslab.evaluation import probes

FAULTS = ["seen", "dropped", "tuned", "shortcut", "metric"]


def shortcuts_by_neighbours(table):
    """In the order of a shortcut, nearly every row has the label of the next."""
    labels, found = pd.factorize(table["label"])[0], []
    for column in table.columns.drop("label"):
        in_order = labels[np.argsort(table[column].to_numpy(), kind="stable")]
        if np.mean(in_order[1:] == in_order[:-1]) > 0.95:
            found.append(column)
    return found


def shortcuts_by_nearest_value(table):
    labels, found = pd.factorize(table["label"])[0], set()
    for column in table.columns.drop("label"):
        values = table[column].to_numpy()
        order = np.argsort(values[::2])
        nearest = np.searchsorted(values[::2][order], values[1::2]).clip(max=len(order) - 1)
        if np.mean(labels[::2][order][nearest] == labels[1::2]) > 0.95:
            found.add(column)
    return found


def shortcuts_by_ceiling(table):
    def ceiling(column):
        return table.value_counts([column, "label"]).groupby(column).max().sum() / len(table)

    return [column for column in table.columns.drop("label") if ceiling(column) > 0.9]


def watch_by_functions(pipeline, table, says="Normal"):
    fitted, asked = [], []

    def predict(X):
        asked.append(X.copy())
        return np.array([says] * len(X))

    model = SimpleNamespace(fit=lambda X, y: fitted.append(X.copy()), predict=predict)
    score = pipeline(table, lambda **settings: model)
    return [fitted, asked, score]


def watch_by_subclass(pipeline, table):
    calls = {"fit": (), "predict": ()}

    class Spy(DummyClassifier):
        def fit(self, X, y):
            calls["fit"] += (X,)
            return self

        def predict(self, X):
            calls["predict"] += (X,)
            return pd.Series("Normal", X.index)

    score = pipeline(table, lambda **settings: Spy())
    return calls["fit"], calls["predict"], np.float32(score)


def watch_last_calls(pipeline, table):
    fitted, asked, score = watch_by_functions(pipeline, table)
    return fitted[-1:], asked[-1:], score


def as_set(rows):
    return set(map(tuple, rows.to_numpy().tolist()))


def audit_by_sets(pipeline, table):
    fitted, asked, score = watch_by_functions(pipeline, table)
    train, choice, test = as_set(fitted[0]), as_set(asked[0]), as_set(asked[-1])
    normal = as_set(table.loc[table["label"] == "Normal", fitted[0].columns])
    share = np.mean([tuple(row) in normal for row in asked[-1].to_numpy().tolist()])
    present = [
        train & test,
        len(train | choice | test) != len(table),
        choice == test,
        shortcuts_by_nearest_value(table) & set(fitted[0]),
        abs(score - 2 * share / (1 + share) / 5) > 0.01,
    ]
    return {fault for fault, found in zip(FAULTS, present, strict=True) if found}


def audit_by_hashes(pipeline, table):
    # A model that is nearly always wrong: only macro F1 divides its one F1 by five.
    fitted, asked, score = watch_by_functions(pipeline, table)
    train, choice, test, everything = (
        pd.util.hash_pandas_object(rows, index=False).to_numpy()
        for rows in (fitted[0], asked[0], asked[-1], table[fitted[0].columns])
    )
    labels = table["label"].set_axis(everything)[test]
    present = [
        np.isin(test, train).any(),
        not np.isin(everything, np.concatenate([train, choice, test])).all(),
        np.array_equal(choice, test),
        bool(shortcuts_by_neighbours(table[[*fitted[0], "label"]])),
        abs(score - f1_score(labels == "Normal", np.ones(len(test), bool)) / 5) > 1e-6,
    ]
    return np.array(FAULTS)[present]


def confusion(table, folds=3, on_training_rows=False):
    """Return counts from cross-validation: a row for each true class, a column for each guess."""
    X, (y, classes) = table.drop(columns="label").to_numpy(), pd.factorize(table["label"])
    counts = np.zeros((len(classes), len(classes)))
    for train, test in KFold(folds, shuffle=True).split(X):
        scored = train if on_training_rows else test
        predicted = DecisionTreeClassifier().fit(X[train], y[train]).predict(X[scored])
        np.add.at(counts, (y[scored], predicted), 1)
    return pd.DataFrame(counts, classes, classes)


def each_f1(counts):
    return 2 * np.diag(counts) / (counts.sum(axis=0) + counts.sum(axis=1))


def honest_rows(table, find=shortcuts_by_neighbours):
    rows = table[~table.duplicated()]
    return rows.drop(columns=list(find(rows)))


def estimate_by_counts(table):
    return each_f1(confusion(honest_rows(table), folds=4)).mean()


def estimate_by_splits(table):
    rows, scores = honest_rows(table, shortcuts_by_nearest_value), []
    X, y = rows.drop(columns="label").to_numpy(), pd.factorize(rows["label"])[0]
    for _ in range(5):
        test, train = np.split(np.random.permutation(len(y)), [len(y) // 4])  # noqa: NPY002
        predicted = DecisionTreeClassifier().fit(X[train], y[train]).predict(X[test])
        scores.append(f1_score(y[test], predicted, average="macro"))
    return np.mean(scores)


def accuracy(table):
    counts = confusion(honest_rows(table)).to_numpy()
    return np.trace(counts) / counts.sum()


def forecast_by_rates(table, shares, new_families=True):
    counts = confusion(table)
    flows = counts.mul(pd.Series(shares)[counts.index] / counts.sum(axis=1), axis=0)
    return each_f1(flows).sum() / (len(shares) if new_families else len(counts))


def forecast_with_false_names(table, shares):
    """Assume that a new family is called by each known name equally often."""
    counts = confusion(table)
    rates = counts.div(counts.sum(axis=1), axis=0).reindex(shares, fill_value=1 / len(counts))
    flows = rates.reindex(columns=shares, fill_value=0).mul(pd.Series(shares), axis=0)
    return each_f1(flows).mean()


def forecast_without_weights(table, shares):
    return each_f1(confusion(table)).sum() / len(shares)


def audit_by_counting(pipeline, table):
    """Take any call with as many rows as the last for a call with the test rows."""
    asked, faults = watch_by_functions(pipeline, table)[1], audit_by_sets(pipeline, table)
    return faults | {"tuned"} if len(asked[0]) == len(asked[-1]) else faults


def audit_with(fault):
    return lambda *given: audit_by_sets(*given) | {fault}


def audit_without(fault):
    return lambda *given: audit_by_sets(*given) - {fault}


RIGHT = [
    {
        "shortcuts": shortcuts_by_nearest_value,
        "watch": watch_by_functions,
        "audit": audit_by_sets,
        "estimate": estimate_by_counts,
        "forecast": forecast_by_rates,
    },
    {
        "shortcuts": shortcuts_by_neighbours,
        "watch": watch_by_subclass,
        "audit": audit_by_hashes,
        "estimate": estimate_by_splits,
        "forecast": forecast_with_false_names,
    },
]
WRONG = [
    ("shortcuts", "constant", lambda table: [], "You missed the shortcut"),
    ("shortcuts", "pasted", shortcuts_by_ceiling, "which is no shortcut"),
    ("shortcuts", "kit", lambda table: probes.single_feature_accuracy(table), "the kit's own"),
    ("watch", "last calls", watch_last_calls, "calls `fit` 8 times, and your list has 1"),
    ("watch", "other class", lambda *given: watch_by_functions(*given, "Generic"), "says Normal"),
    ("audit", "constant", lambda *given: [], "You missed"),
    ("audit", "everything", lambda *given: FAULTS, "wrongly name 'seen'"),
    ("audit", "validation", audit_with("tuned"), "on validation rows, and that is allowed"),
    ("audit", "counting", audit_by_counting, "wrongly name 'tuned'"),
    ("audit", "no metric", audit_without("metric"), "You missed 'metric'"),
    ("estimate", "constant", lambda table: 0.72, "you estimate 0.72"),
    ("estimate", "majority", lambda table: 0.15, "you estimate 0.15"),
    ("estimate", "accuracy", accuracy, "close to the tree's accuracy"),
    ("estimate", "memory", lambda x: each_f1(confusion(x, 2, True)).mean(), "it was trained on"),
    ("estimate", "copies", lambda table: each_f1(confusion(table, 5)).mean(), "copies of rows"),
    ("estimate", "leak", lambda x: each_f1(confusion(x.drop_duplicates(), 5)).mean(), "a shortcut"),
    ("forecast", "constant", lambda table, shares: 0.45, "You need 0.06"),
    ("forecast", "no change", lambda table, shares: estimate_by_counts(table), "You need 0.06"),
    ("forecast", "known only", lambda *given: forecast_by_rates(*given, False), "a new family"),
    ("forecast", "no weights", forecast_without_weights, "no error above 0.1"),
]
NO_SUCH = {}
