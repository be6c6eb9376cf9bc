"""Write docs/results.md from the companions' results.json files. No figure in it is typed."""

import sys
from pathlib import Path

from idslab.course.lesson import metric_name
from idslab.data import catalogue
from idslab.evaluation import published
from idslab.models.baselines import baselines
from idslab.runner.runs import read_results

DOCS = Path(__file__).resolve().parent.parent / "docs"
PROTOCOLS = {"paper": "repeats kept, random split", "kit": "repeats dropped, no twins across"}
MODELS = ["MLP-AS", "LM network", *baselines()]

INTRO = """\
# Results

Each paper's claims beside the kit's own figures. Ours are medians over the splits, with the lowest
and highest in brackets. Each companion notebook ends with what may explain the differences, and
the [data card](../data/README.md) says how our samples differ from the papers' data.

`python scripts/results_page.py` writes this page from the `results.json` files in `docs/results/`,
which `make notebooks` keeps in step with the companions. To report runs of your own, give it the
`--out` folder of `idslab run papers/lightweight_mlp papers/mlp_as papers/levenberg_marquardt`.
"""


class Results:
    """One companion's metrics, formatted for the page."""

    def __init__(self, folder: Path, name: str) -> None:
        found = read_results(folder / name / "results.json")
        if found is None or found["source"] != "real":
            sys.exit(f"{folder / name} has no results from real data. Run that companion first.")
        self.name, self.metrics, self.found = name, found["metrics"], found

    def __getitem__(self, name: str) -> float:
        return self.metrics[metric_name(name)]

    def spread(self, name: str, form: str) -> str:
        median, low, high = (format(self[f"{name}_{x}"], form) for x in ("median", "min", "max"))
        return f"{median} ({low} to {high})"

    def heading(self, title: str) -> str:
        parameters, versions = self.found["parameters"], self.found["versions"]
        return (
            f"\n## {title}\n\nFrom [papers/{self.name}](../notebooks/papers/{self.name}.ipynb), at "
            f"size `{parameters['size']}` with seed {parameters['seed']}, on torch "
            f"{versions['torch']} and scikit-learn {versions['scikit-learn']}.\n"
        )

    def tuned(self, score: str) -> dict[str, float]:
        keys = {name: metric_name(f"tuned_{name}_{score}") for name in MODELS}
        return {name: self.metrics[key] for name, key in keys.items() if key in self.metrics}


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def lightweight_mlp(ours: Results) -> str:
    rows = [
        [
            catalogue.get(name).title,
            f"{ours[f'{name}_{key}_rows']:,.0f}",
            protocol,
            f"{paper['accuracy']:.2%}",
            ours.spread(f"{name}_{key}_accuracy", ".2%"),
            f"{paper['f1']:.3f}",
            *(ours.spread(f"{name}_{key}_{x}", ".3f") for x in ("weighted_f1", "macro_f1")),
        ]
        for name, paper in published.LIGHTWEIGHT_MLP.iterrows()
        for key, protocol in PROTOCOLS.items()
    ]
    header = ["Data", "Rows", "Protocol", "Paper's accuracy", "Ours", "Paper's F1"]
    return ours.heading("Lightweight MLP") + table(
        [*header, "Our weighted F1", "Our macro F1"], rows
    )


def mlp_as(ours: Results) -> str:
    gains = [
        [f"{name}, {score.replace('f1', 'F1')}", f"{gain:+.3f}"]
        + [ours.spread(f"{name}_{score}_gain_equal_{rule}", "+.3f") for rule in ("epochs", "time")]
        for (name, score), gain in published.MLP_AS_GAINS.stack().items()
    ]
    variants = [
        [
            name,
            ours.spread(f"{name}_macro_f1", ".3f"),
            ours.spread(f"{name}{longer}_macro_f1", ".3f"),
        ]
        for name, longer in [(x, "_equal_time") for x in ("MLP", "MLP-A", "MLP-S")]
        + [("MLP-AS", "")]
    ]
    tuned = [[name, f"{value:.3f}"] for name, value in ours.tuned("macro_f1").items()]
    return (
        ours.heading("MLP-AS")
        + f"\nThe CICIDS2017 sample ({ours['rows']:,.0f} rows; {PROTOCOLS['kit']}).\n"
        + table(["Gain over the MLP", "Paper's", "Ours, equal epochs", "Ours, equal time"], gains)
        + table(["Variant", "Our macro F1, equal epochs", "Our macro F1, equal time"], variants)
        + table(["Tuned model, first split", "Our macro F1"], tuned)
    )


def levenberg_marquardt(ours: Results) -> str:
    names = {
        "accuracy": "Accuracy",
        "precision": "Precision (weighted)",
        "recall": "Recall (weighted)",
        "f1": "F1 (weighted)",
    }
    names |= {"f05": "F0.5 (weighted)", "validation_mse": "Validation MSE"}
    rows = [
        [title, f"{published.LEVENBERG_MARQUARDT[score]:.4g}"]
        + [ours.spread(f"{key}_{score.replace('f1', 'weighted_f1')}", ".3f") for key in PROTOCOLS]
        for score, title in names.items()
    ]
    rows += [["Macro F1", "not given", *(ours.spread(f"{k}_macro_f1", ".3f") for k in PROTOCOLS)]]
    header = [f"Ours: {text} ({ours[f'{key}_rows']:,.0f} rows)" for key, text in PROTOCOLS.items()]
    f1 = ours.tuned("macro_f1")
    tuned = [[name, f"{x:.3f}", f"{f1[name]:.3f}"] for name, x in ours.tuned("accuracy").items()]
    return (
        ours.heading("Levenberg-Marquardt")
        + "\nUNSW-NB15's official testing file. With its repeats, conflicting labels hold any "
        + f"model's accuracy over the whole file to {ours['ceiling']:.3f}.\n"
        + table(["Score", "Paper's", *header], rows)
        + table(["Tuned model, first split, repeats kept", "Our accuracy", "Our macro F1"], tuned)
    )


def page(folder: Path = DOCS / "results") -> str:
    sections = (lightweight_mlp, mlp_as, levenberg_marquardt)
    return INTRO + "".join(section(Results(folder, section.__name__)) for section in sections)


if __name__ == "__main__":
    (DOCS / "results.md").write_text(page(*map(Path, sys.argv[1:])), encoding="utf-8")
