"""The set-up cell of every notebook: `lesson = start(...)`."""

import gc
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import Markdown, display
from matplotlib.axes import Axes
from pooch import file_hash

from idslab.course import exercises, parameters, pictures, provenance, simulated_stamp
from idslab.data import catalogue, simulated
from idslab.data.flows import Flows
from idslab.data.harmless import choose_benign
from idslab.data.load import load, schemes_of
from idslab.data.sources import check_paths, raw_files, settle_source
from idslab.errors import IdslabError
from idslab.evaluation import plots
from idslab.resources import limit_threads, return_freed_memory, usable_cpus
from idslab_files import Paths, use_threads

T = TypeVar("T")
FEWEST_ROWS = 30  # a fifth of them must still be enough to set a threshold on


def metric_name(text: str) -> str:
    """Turn "MLP-AS macro F1" into mlp_as_macro_f1, which suits a column of a spreadsheet."""
    return re.sub(r"\W+", "_", text.lower())


@dataclass
class Lesson:
    """One run of a notebook: its settled parameters, and the data it has read."""

    source: str  # of the catalogue's data: "real" or "practice"
    size: str
    seed: int
    datasets: list[Paths]  # the lesson's own, or the one that the `dataset` parameter names
    label: str | None = None
    usual_datasets: bool = True
    checksums: dict[str, str] = field(default_factory=dict)

    @property
    def simulated(self) -> bool:
        """Whether this kernel has met practice data, in this run of the notebook or an earlier."""
        return simulated.seen

    @property
    def as_published(self) -> bool:
        """Whether all the data is real, and the datasets are the lesson's own."""
        return self.usual_datasets and not self.simulated

    def by_size(self, quick: T, in_class: T, paper: T) -> T:
        """Choose among three values by the `size` parameter."""
        return {"quick": quick, "class": in_class, "paper": paper}[self.size]

    def load(
        self, what: Paths, classes: str | None = None, class_rows: int = 130_000, **options: Any
    ) -> Flows:
        """Call `idslab.load` with this run's source and seed, and as many rows as its size allows.

        A paper's class scheme is a preference: data that lacks it keeps its default classes.
        For files of one's own, this prints what cleaning did.
        """
        dataset = catalogue.find(what)
        declared = {name for known in catalogue.datasets().values() for name in known.schemes}
        defaults: dict[str, Any] = {
            "max_rows": self.by_size(2_000, class_rows, None),
            "full": self.size == "paper" and provenance.full_at_hand(what),
            "label": None if dataset else self.label,
            "seed": self.seed,
        }
        options = defaults | options
        if classes in declared and classes not in schemes_of(what, options["label"]):
            classes = None
        flows = load(what, classes, self.source, **options)
        self._note(what, flows.report.source, options["full"], options.get("part"))
        return_freed_memory()
        if dataset is None:
            print(flows.report.changes())
        return flows

    def load_with_benign(self, what: Paths, benign: Any = None, **options: Any) -> Flows:
        """`load`, for a lesson that counts false alarms: the harmless classes become "Benign"."""
        flows = self.load(what, benign=benign, **options)
        classes = sorted(flows.labels.unique())
        harmless = flows.report.benign or choose_benign(classes)
        if not 0 < len(harmless) < len(classes):
            raise IdslabError(
                "This lesson needs harmless flows and attacks. Set `benign` to the harmless class "
                f"among: {', '.join(classes)}."
            )
        labels = flows.labels.mask(flows.labels.isin(harmless), "Benign")
        sides = (labels == "Benign").sum(), (labels != "Benign").sum()
        if min(sides) < FEWEST_ROWS:
            raise IdslabError(
                f"This lesson needs {FEWEST_ROWS} distinct harmless flows and as many attacks, to "
                f"share among its splits. These have {sides[0]:,} and {sides[1]:,}. Give more rows."
            )
        return replace(flows, labels=labels, report=replace(flows.report, benign=["Benign"]))

    def raw_files(self, name: str) -> list[Path]:
        """Return the paths of a catalogue sample's files, before any cleaning."""
        self._note(name, self.source)
        return raw_files(name, self.source)

    def captures(self) -> dict[str, Path]:
        """Return the paths of the catalogue's captures, or of their simulated stand-ins."""
        from idslab.data.captures import capture_files  # most lessons read no packets

        paths = capture_files(self.source)
        self.checksums |= {f"captures/{x.name}": file_hash(str(x)) for x in paths.values()}
        return paths

    def recordings(self) -> dict[str, Path]:
        """Return the path of each log and capture of `networks`, or of its simulated stand-in."""
        return dict(zip(catalogue.recordings(), self.raw_files(catalogue.NETWORKS), strict=True))

    def title(self, what: Paths) -> str:
        """Name a dataset for a figure."""
        dataset = catalogue.find(what)
        return dataset.title if dataset else "your data"

    def beside_paper(self, table: pd.DataFrame) -> None:
        """Show a table that holds a paper's figures, unless ours are not comparable with them."""
        if self.as_published:
            display(table)
        else:
            print("The paper's figures are left out: this run uses simulated or other data.")

    def record(self, metrics: Mapping[str, float]) -> None:
        """Put metrics in the notebook's output, where `idslab run` finds them for results.json."""
        values = {metric_name(name): float(value) for name, value in metrics.items()}
        shown = ", ".join(f"{name} = {round(value, 4):g}" for name, value in values.items())
        text = shown if len(values) <= 4 else f"{len(values)} metrics"
        found = {"metrics": values, "simulated": self.simulated, "checksums": self.checksums}
        text = f"Recorded{simulated.remark(self.simulated)}: {text}"
        display({"text/plain": text}, raw=True, metadata={"idslab": found})

    def check(self, exercise: str | exercises.Check, answer: Callable[..., Any]) -> None:
        """Try an answer on several inputs, and say whether it is right."""
        exercises.check(exercise, answer, self.seed)

    def _note(self, what: Paths, source: str, full: bool = False, part: str | None = None) -> None:
        if not isinstance(what, pd.DataFrame):
            self.checksums |= provenance.checksums(what, source, full, part)


def start(
    uses: Sequence[str],
    source: str,
    size: str,
    seed: int,
    dataset: Paths | None = None,
    label: str | None = None,
    always: Sequence[str] = (),
    captures: bool = False,
    paper_time: str = "",
    defaults: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Lesson:
    """Validate the parameters, settle where the data comes from, and show the opening banner.

    Args:
        uses: The catalogue datasets that the lesson is written for. `dataset` replaces them.
        always: Those that it needs whatever `dataset` is.
        captures: Whether it reads the catalogue's packet captures.
        paper_time: An estimate to print first at size="paper".
        defaults: The settings that the text was written for, where they are not None.
        settings: The model's parameters, to validate.
    """
    given = {"source": source, "size": size, "seed": seed, "dataset": dataset, "label": label}
    for name, value in (given | settings).items():
        parameters.validate(name, value)
    datasets: list[Paths] = list(uses) if dataset is None else [dataset]
    found = [catalogue.find(what) for what in [*always, *datasets]]
    names = [known.name for known in found if known]
    own_files = dataset is not None and catalogue.find(dataset) is None
    if dataset is not None and own_files:
        check_paths(dataset)  # a wrong path should stop the run here, not halfway through
    source = settle_source(source, names, captures=captures) if names or captures else "real"

    # These small networks gain nothing from a second thread, and one gives repeatable sums.
    _take_cpus(usable_cpus() if size == "paper" else 1)
    if not gc.get_freeze_count():
        gc.freeze()  # the libraries' objects stay for good, so needn't be searched for garbage
    return_freed_memory()
    if shell := get_ipython():
        shell.events.register("pre_execute", return_freed_memory)  # once, however often we start
        if formatter := shell.display_formatter:  # no "<Axes: ...>" from a cell that ends in a plot
            formatter.ipython_display_formatter.for_type(Axes, lambda _: None)
    plots.use_style()
    pictures.watch()
    if source == "practice":
        simulated.note()
    simulated_stamp.watch()
    lesson = Lesson(source, size, seed, datasets, label, usual_datasets=dataset is None)
    usual = {"source": "real", "size": "class", "seed": 0, **(defaults or {})}
    values = given | settings | {"source": source}
    changed = [name for name, value in values.items() if value != usual.get(name)]
    display(Markdown(_banner(lesson, changed, own_files, paper_time)))
    return lesson


def _take_cpus(cpus: int) -> None:
    limit_threads(cpus)
    use_threads(cpus > 1)


def _banner(lesson: Lesson, changed: list[str], own_files: bool, paper_time: str) -> str:
    parts = ["**Real data.**"]
    if lesson.source == "practice":
        parts = [
            "**Simulated practice data.** The code is the same, but these numbers say nothing "
            "about real traffic. For real data, run `idslab fetch` with a network."
        ]
    elif lesson.simulated:
        parts = [
            "**Simulated data from earlier cells is still in memory**, so all that is shown is "
            "stamped. For results on real data, restart the kernel and run the notebook again."
        ]
    if own_files and lesson.simulated:
        parts.append(
            "Your own files are read as they are, though their figures carry the stamp too."
        )
    elif own_files:
        parts.append("Your own files are read as they are.")
    parts.append(f"Size `{lesson.size}`, seed {lesson.seed}.")
    if changed:
        names = ", ".join(f"`{name}`" for name in changed)
        parts.append(
            f"The text describes the default run on real data. With another {names}, "
            "**your output will differ**."
        )
    if lesson.size == "paper" and paper_time:
        parts.append(f"**Estimated time: {paper_time}** on one core, more with full downloads.")
    return " ".join(parts)
