"""Right and wrong answers to lab 1."""

import difflib

import numpy as np
import pandas as pd

import idslab

MEANS = ["mean_size_out", "mean_gap"]


def letters(text):
    return "".join(x for x in str(text).lower() if "a" <= x <= "z")


def labels_by_loop(labels, classes):
    names = {letters(name): name for name in classes}
    return [names.get(letters(label)) for label in labels]


def labels_by_pattern(labels, classes):
    mended = pd.Series(np.nan, labels.index, dtype=object)
    for name in classes:
        pattern = "[^a-z]*".join(["", *letters(name), ""])
        mended[labels.str.fullmatch(pattern, case=False, na=False)] = name
    return mended


def sentinels_by_new_values(table, trusted, least=0.03):
    found = {}
    for column in table.select_dtypes("number"):
        new = table[column][~table[column].isin(trusted[column])].value_counts()
        if len(new) and new.iloc[0] > least * len(table):
            found[column] = new.index[0]
    return found


def sentinels_by_ratio(table, trusted):
    found = {}
    for column in table.select_dtypes("number"):
        values, counts = np.unique(table[column], return_counts=True)
        for value, count in zip(values[counts > 50], counts[counts > 50], strict=True):
            if count > 40 * np.sum(trusted[column].to_numpy() == value):
                found[column] = float(value)
    return pd.Series(found)


def neighbours_agree(rows, column):
    """Sort by the column, and return how often a row has the label of the next."""
    labels = pd.factorize(rows["label"])[0][np.argsort(rows[column].to_numpy(), kind="stable")]
    return np.mean(labels[1:] == labels[:-1])


def leaks_by_neighbours(table, trusted):
    columns = table.columns.drop("label")
    return {x for x in columns if neighbours_agree(table, x) > neighbours_agree(trusted, x) + 0.2}


def purity(rows, column, bands=30):
    """Cut the column into bands, and return the accuracy of each band's commonest class."""
    codes = pd.factorize(rows[column], sort=True)[0]
    counts = np.zeros((bands, 6))
    np.add.at(counts, (codes * bands // (codes.max() + 1), pd.factorize(rows["label"])[0]), 1)
    return counts.max(axis=1).sum() / len(rows)


def leaks_by_bands(table, trusted, bands=30):
    columns = table.columns.drop("label")
    return columns[[purity(table, x, bands) - purity(trusted, x, bands) > 0.25 for x in columns]]


def cleaner(mend=labels_by_loop, sentinels=sentinels_by_new_values, leaks=leaks_by_bands, **slips):
    def clean(table, trusted):
        mended = table.assign(label=mend(table["label"], trusted["label"].unique()))
        unlabelled = mended["label"].isna()
        missing = pd.Series(False, table.index)
        for column, value in sentinels(table, trusted).items():
            missing |= table[column] == value
        compared = table if slips.get("repeats_first") else mended
        compared = compared.drop(columns=slips.get("ignoring", []))
        repeat = compared[~unlabelled & ~missing].duplicated(keep=slips.get("keep", "first"))
        kept = mended.loc[repeat.index[~repeat]]
        if not slips.get("counting_twice"):
            missing &= ~unlabelled
        counts = {"no label": unlabelled.sum(), "missing value": missing.sum()}
        return kept.drop(columns=list(leaks(kept, trusted))), counts | {"repeat": repeat.sum()}

    return clean


def labels_by_nearness(labels, classes, cutoff=0.9):
    names = {letters(name): name for name in classes}
    near = {
        x: difflib.get_close_matches(letters(x), names, 1, cutoff) for x in set(labels.dropna())
    }
    return labels.map({label: names[keys[0]] for label, keys in near.items() if keys})


def with_mean_size(table):
    return table.assign(mean_size_out=table["bytes_out"] / np.maximum(table["packets_out"], 1))


def rescue_only_labels(table, trusted):
    return cleaner(labels_by_nearness)(table, trusted)[0]


def rescue_by_rounding(table, trusted):
    return cleaner(labels_by_nearness)(with_mean_size(table).round(), trusted)[0]


def rescue_without_comparing_means(table, trusted):
    return cleaner(labels_by_nearness, ignoring=MEANS)(with_mean_size(table), trusted)[0]


def rescue_by_medians(table, trusted):
    for column, value in sentinels_by_new_values(table, trusted).items():
        table[column] = table[column].replace(value, trusted[column].median())
    return cleaner()(table, trusted)[0]


def rescue_by_guessing(table, trusted):
    return cleaner(lambda *given: labels_by_nearness(*given, 0.6))(table, trusted)[0]


def labels_as_in_the_lesson(labels, classes):
    beginnings = {
        "Benign": "BENIGN",
        "DoS/DDoS": "DoS",
        "PortScan": "PortScan",
        "Web Attack": "Web",
    }
    mended = pd.Series(None, labels.index, dtype=object)
    for family, start in beginnings.items():
        mended[labels.str.startswith(start, na=False)] = family
    return mended


def clean_as_in_the_lesson(table, trusted):
    usable = table[np.isfinite(table.select_dtypes("number")).all(axis=1)]
    repeat = usable.duplicated()
    return usable[~repeat], {"missing value": len(table) - len(usable), "repeat": repeat.sum()}


def negative_values(table, trusted):
    lowest = table.select_dtypes("number").min()
    return lowest[lowest < 0].to_dict()


def strong_columns(table, trusted):
    return [x for x in table.columns.drop("label") if purity(table, x) > 0.8]


def with_new_index(table, trusted):
    kept, accounts = cleaner()(table, trusted)
    return kept.reset_index(drop=True), accounts


def with_swapped_counts(table, trusted):
    kept, accounts = cleaner()(table, trusted)
    return kept, accounts | {"no label": accounts["repeat"], "repeat": accounts["no label"]}


RIGHT = [
    {
        "labels": labels_by_loop,
        "sentinels": sentinels_by_new_values,
        "leaks": leaks_by_bands,
        "clean": cleaner(),
        "rescue": rescue_by_rounding,
    },
    {
        "labels": labels_by_pattern,
        "sentinels": sentinels_by_ratio,
        "leaks": leaks_by_neighbours,
        "clean": cleaner(labels_by_pattern, sentinels_by_ratio, leaks_by_neighbours, keep="last"),
        "rescue": rescue_without_comparing_means,
    },
]
WRONG = [
    ("labels", "majority", lambda labels, classes: ["Benign"] * len(labels), "into Benign, but"),
    ("labels", "pasted", labels_as_in_the_lesson, "but it should become"),
    ("labels", "guess", lambda *given: labels_by_nearness(*given, 0.6), "become a missing value"),
    ("sentinels", "constant", lambda table, trusted: {}, "You missed the sentinel"),
    ("sentinels", "negative", negative_values, "but it is a real value"),
    ("sentinels", "rare", lambda *given: sentinels_by_new_values(*given, 0), "and 0 trusted rows"),
    ("leaks", "constant", lambda table, trusted: [], "which leaks"),
    ("leaks", "strength", strong_columns, "which is honest"),
    ("leaks", "memory", lambda *given: leaks_by_bands(*given, 2000), "which leaks"),
    ("clean", "kit", lambda table, trusted: idslab.load(table), "the kit's own"),
    ("clean", "pasted", clean_as_in_the_lesson, "which leaks"),
    ("clean", "leak", cleaner(leaks=lambda *given: []), "which leaks"),
    ("clean", "sentinels", cleaner(sentinels=lambda *given: {}), "go as 'missing value'"),
    ("clean", "order", cleaner(repeats_first=True), "repeats, once the labels are mended"),
    ("clean", "conflicts", cleaner(ignoring=["label"]), "such twins must both stay"),
    ("clean", "all copies", cleaner(keep=False), "good flows. With the score"),
    ("clean", "twice", cleaner(counting_twice=True), "the accounts don't balance"),
    ("clean", "swapped", with_swapped_counts, "the first reason that applies"),
    ("clean", "index", with_new_index, "Don't reset the index"),
    ("rescue", "baseline", lambda *given: cleaner()(*given)[0], "You need"),
    ("rescue", "one repair", rescue_only_labels, "faulty rows kept. Second copies"),
    ("rescue", "medians", rescue_by_medians, "Wrong values"),
    ("rescue", "guess", rescue_by_guessing, "Wrong labels"),
    ("rescue", "leak", lambda table, trusted: table, "which leaks"),
]
NO_SUCH = {}
