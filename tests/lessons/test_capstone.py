"""The capstone starter, on tables such as students bring."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from lesson_runs import outputs, printed, run_quick

import idslab
from idslab.course import capstone
from idslab.course import lesson as course
from idslab.errors import IdslabError
from idslab_tools.runner import lessons


def own_table(names, rows=900):
    """Flows with gaps and a text column. With over two classes, the last has twelve rows."""
    rng = np.random.default_rng(0)
    common = rng.integers(0, max(2, len(names) - 1), rows)
    codes = rng.permutation(np.append(common, [len(names) - 1] * 12))
    table = pd.DataFrame(rng.normal(codes[:, None], 1, (len(codes), 6))).add_prefix("x")
    table = table.mask(rng.random(table.shape) < 0.02)
    return table.assign(proto=rng.choice(["tcp", "udp"], len(codes)), kind=np.array(names)[codes])


@pytest.fixture
def run_here(monkeypatch):
    """Run the solved capstone's cells in this process, and return its names."""
    monkeypatch.setattr(course, "_take_cpus", lambda cpus: None)
    monkeypatch.setattr(plt, "show", lambda: None)
    plt.switch_backend("Agg")

    def run(suspects=(), **parameters):
        starter = lessons.find("capstone")
        names = starter.defaults | {"size": "quick", "label": "kind"} | parameters
        source = (ROOT / "notebooks" / "src" / "capstone.py").read_text(encoding="utf-8")
        source = source[source.index('# %% tags=["set-up"]') :]
        exec(source.replace("suspects = []", f"suspects = {list(suspects)}"), names)
        return names

    with plt.rc_context():
        yield run
    plt.close("all")


def test_it_runs_only_by_name_and_carries_the_points_of_the_rubric():
    assert "capstone" not in [lesson.name for lesson in lessons.taught()]
    guide = (ROOT / "docs" / "instructors.md").read_text(encoding="utf-8")
    rubric = re.findall(r"\| (\d+) \|$", guide.split("## Capstone")[1], re.MULTILINE)
    for solved in (False, True):
        cells = lessons.find("capstone", solved=solved).notebook.cells
        answers = [cell for cell in cells if cell.metadata.get("nbgrader", {}).get("solution")]
        written = [cell for cell in answers if cell.cell_type == "markdown"]
        assert [str(cell.metadata.nbgrader.points) for cell in written] == rubric != []
        assert all((cell.source == "*Your answer here.*") != solved for cell in written)
        code = [cell for cell in answers if cell.cell_type == "code"]
        assert code and all(("raise NotImplementedError" in x.source) != solved for x in code)
        assert any(cell.outputs for cell in code) == solved


def test_only_a_blank_is_passed_over(capsys):
    with capstone.your_work():
        raise NotImplementedError
    assert capsys.readouterr().out == "Not attempted yet.\n"
    for error in (NotImplementedError("no such operator"), NameError("detectors")):
        with pytest.raises(type(error)), capstone.your_work():
            raise error


@pytest.mark.slow
def test_the_blank_edition_tries_data_of_two_classes_and_no_time_column(save, tmp_path):
    save(own_table([0, 1]), "my flows.csv", sep=";")
    results, notebook = run_quick("capstone", tmp_path, "dataset=my flows.csv", "label=kind")
    assert "my flows.csv" in results["checksums"] and results["metrics"]["trees_macro_f1"] > 0.7
    assert set(results["metrics"]) == {
        f"{model}_{score}"
        for model in ("network", "trees")
        for score in ("macro_f1", "false_alarms")
    }
    assert printed(notebook).count("Not attempted yet.") == 6
    assert "by their place in the files" in printed(notebook)
    assert "none can be left out" in printed(notebook)
    assert not [output for output in outputs(notebook) if output.get("name") == "stderr"]


@pytest.mark.slow
def test_a_harmless_class_with_another_name_is_asked_for(run_here, save, capsys):
    path = save(own_table(["fine", "$flood_$", "scan", "rare"]))
    with pytest.raises(AssertionError, match="Set `benign`"):
        run_here(dataset=path)
    with pytest.raises(IdslabError, match="Did you mean 'fine'"):
        run_here(dataset=path, benign="fin")
    run_here(dataset=path, benign="fine")
    assert re.search(r"trees: \d+ of \d+ (scan|\$flood_\$) flows flagged", capsys.readouterr().out)
    with pytest.raises(AssertionError, match="too few rows"):
        run_here(dataset=save(own_table([0, 1], rows=100)))


@pytest.mark.slow
def test_harmless_classes_are_the_same_in_every_part(run_here, save, capsys):
    table = own_table(["Benign", "flood", "rare"])
    table.loc[(table["kind"] == "Benign") & (table.index % 2 == 0), "kind"] = "Unknown"
    with pytest.raises(IdslabError, match="unclear .* 'Unknown'"):
        run_here(dataset=save(table))
    names = run_here(dataset=save(table), benign=["Benign", "Unknown"])
    assert "Harmless: Benign, Unknown (harmless)." in (said := capsys.readouterr().out)
    assert names["results"].query("detector == 'trees'")["accuracy"].min() > 0.75
    assert list(names["attacks"]) == ["flood", "rare"]
    assert names["detector"].benign_ == ["Benign or Unknown (harmless)"]
    assert "can't support a budget" in said
    # The second opinion makes the solved edition's choices, so their figures are the same.
    opinion = names["opinion"].to_dict()
    assert opinion["macro_f1"] == names["by_split"]["macro_f1"].median().to_dict()
    assert opinion["false_alarms"] == {x: day["false alarms"] for x, day in names["day"].items()}


@pytest.mark.slow
@pytest.mark.parametrize("column", ["when", "StartTime"])  # read as a feature, and as context
def test_a_named_time_column_orders_the_rows_and_is_no_input(column, run_here, save):
    table = own_table(["normal", "flood", "scan"])
    table[column] = 1.7e9 - 1000.0 * table.index  # the file is newest first
    names = run_here(dataset=save(table), time_column=column, suspects=[column, "x0"])
    assert not {column, "x0"} & set(names["rest"].features)
    place = pd.Series(np.arange(len(names["rest"])))[names["rest"].labels.to_numpy() == "normal"]
    tested = names["later"][place] == names["TEST"]
    assert place[tested].max() < place[~tested].min()
    with pytest.raises(AssertionError, match="Set `time_column` to one of"):
        run_here(dataset=save(table), time_column="wen")
    with pytest.raises(AssertionError, match="Choose `suspects` among"):
        run_here(dataset=save(table), suspects=["x9"])


@pytest.mark.slow
def test_each_recording_is_left_out_in_turn(run_here, save, capsys):
    table = own_table(["normal", "flood", "scan"])
    paths = [save(table[at::3], f"site {at}.csv") for at in range(3)]
    names = run_here(dataset=[str(path) for path in paths])
    assert "C: there are 3 recordings." in capsys.readouterr().out
    assert [tested["recording"].nunique() for tested in names["elsewhere"]] == [1, 1, 1]
    assert sum(map(len, names["elsewhere"])) == len(names["rest"])


@pytest.mark.slow
def test_the_test_rows_choose_nothing(run_here, save, monkeypatch):
    """Follow the rows into everything that chooses, and into everything that is scored."""
    chose_for_all, chose, scored = set(), {}, []

    def watch(owner, name, note):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: note(*a) or original(*a, **k))

    def learn(detector, rows, *_):
        chose.setdefault(detector, set()).update(rows.index)

    watch(idslab, "audit", lambda flows, *_: chose_for_all.update(flows.features.index))
    for owner in (idslab, capstone):
        watch(owner, "prepare", lambda rows, *_: chose_for_all.update(rows.index))
    watch(idslab.Detector, "fit", learn)
    watch(idslab.Detector, "choose_threshold", learn)
    watch(idslab.Detector, "predict", lambda one, rows: scored.append((one, set(rows.index))))
    run_here(dataset=save(own_table(["normal", "flood", "scan", "rare"])))
    # Two random splits, two harder, and the alarms. The second opinion repeats three of those.
    assert chose_for_all and len(scored) == 2 * (5 + 3)
    for detector, rows in scored:
        assert rows and not rows & (chose_for_all | chose[detector])
