"""The plain cleaning gives what `idslab.load` gives, and each names the other's functions."""

import inspect
import re

import pandas as pd
import pytest

import idslab
from idslab.data import catalogue, clean, plain_cleaning
from idslab.errors import IdslabError

TABLES = [(name, None) for name in catalogue.datasets()] + [("nsl-kdd", "test")]
REPAIRS = [
    plain_cleaning.repair_names_and_columns,
    plain_cleaning.repair_labels,
    plain_cleaning.repair_values,
    plain_cleaning.repair_repeats,
]


def assert_both_agree(name, source, part):
    features, labels, repeats = plain_cleaning.load(name, source, part)
    flows = idslab.load(name, source=source, part=part)
    words = dict.fromkeys(flows.features.select_dtypes("category"), "str")
    pd.testing.assert_frame_equal(features, flows.features.astype(words), check_exact=True)
    assert labels.tolist() == flows.labels.tolist()
    assert repeats.tolist() == flows.repeats.tolist()


@pytest.mark.parametrize("name, part", TABLES)
def test_it_equals_load_on_simulated_data(name, part):
    assert_both_agree(name, "practice", part)


@pytest.mark.slow
@pytest.mark.parametrize("name, part", TABLES)
def test_it_equals_load_on_real_data(name, part, real_data):
    assert_both_agree(name, "real", part)


def test_coarse_labels_give_way_and_twins_in_other_families_stay():
    labels = ["DoS", "DoS Hulk", "DDoS", "BENIGN", "DoS"]
    table = pd.DataFrame({"size": [1, 1, 1, 1, 2], "Label": labels})
    dataset = catalogue.get("cicids2017")
    labelled = plain_cleaning.repair_labels(table, "Label", dataset)
    distinct = plain_cleaning.repair_repeats(labelled, ["size"], dataset)
    assert distinct["label"].tolist() == ["DDoS", "BENIGN", "DoS"]
    assert distinct["repeats"].tolist() == [2, 1, 1]


def test_a_label_without_a_family_is_refused():
    table = pd.DataFrame({"Label": ["BENIGN", "Teleport"]})
    with pytest.raises(IdslabError, match="Teleport"):
        plain_cleaning.repair_labels(table, "Label", catalogue.get("cicids2017"))


@pytest.mark.parametrize(
    "name, source, advice", [("networks", "real", "nsl-kdd"), ("nsl-kdd", "auto", "practice")]
)
def test_what_it_cannot_load_is_refused(name, source, advice):
    with pytest.raises(IdslabError, match=advice):
        plain_cleaning.load(name, source)


@pytest.mark.parametrize("repair", REPAIRS)
def test_a_repair_and_its_streaming_version_name_each_other(repair):
    named = re.search(r"Streaming version: (.*) in `clean.py`", repair.__doc__)[1]
    streaming = re.findall(r"`(\w+)`", named)
    assert streaming
    for name in streaming:
        assert f"Plain version: `{repair.__name__}`" in inspect.getdoc(getattr(clean, name))
