"""A batch's summary.csv and index.html."""

import base64
import csv
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Template
from matplotlib import rc_context
from matplotlib.figure import Figure

from idslab.runner.runs import Run
from idslab.runner.saving import write_files

MAX_PLOTTED_METRICS = 9


@dataclass
class Row:
    """Where one run stands."""

    run: Run
    results: dict[str, Any] | None = None
    error: str = ""
    seconds: float = 0.0

    @property
    def status(self) -> str:
        return "ok" if self.results else "failed" if self.error else "not run"

    @property
    def metrics(self) -> dict[str, float]:
        return dict(self.results["metrics"]) if self.results else {}

    @property
    def description(self) -> str:
        student = [f"student={self.run.student!r}"] if self.run.student else []
        given = [f"{name}={value!r}" for name, value in self.run.given.items()]
        return " ".join([self.run.lesson.name, *student, *given])

    def cells(self, parameters: list[str], metrics: list[str]) -> dict[str, Any]:
        """Lay the run out under the given columns."""
        results = self.results or {}
        cells: dict[str, Any] = {"lesson": self.run.lesson.name, "student": self.run.student}
        cells |= {name: self.run.parameters.get(name) for name in parameters}
        cells |= {"status": self.status, "data": results.get("data")}
        cells |= {f"metric_{n}" if n in cells else n: self.metrics.get(n) for n in metrics}
        return cells | {"seconds": results.get("seconds", round(self.seconds, 1) or None)}


def write_report(title: str, rows: list[Row], out: Path) -> None:
    """Write both files for every run of the plan, finished or not."""
    by_lesson: dict[str, list[Row]] = {}
    for row in rows:
        by_lesson.setdefault(row.run.lesson.name, []).append(row)
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    page = Template(template, autoescape=True).render(
        title=title,
        rows=rows,
        simulated=_simulated(rows),
        sections=[(name, mine, _table(mine), _plots(mine)) for name, mine in by_lesson.items()],
        link=lambda path: quote(path.relative_to(out).as_posix()) if path.exists() else None,
    )
    write_files({out / "summary.csv": _summary(rows, out), out / "index.html": page})


def _simulated(rows: list[Row]) -> bool:
    return any(row.results and row.results["data"] == "simulated" for row in rows)


def _table(rows: list[Row]) -> list[dict[str, Any]]:
    parameters = list(dict.fromkeys(name for row in rows for name in row.run.given))
    metrics = list(dict.fromkeys(name for row in rows for name in row.metrics))
    table = [row.cells(parameters, metrics) for row in rows]
    if not any(row.run.student for row in rows):
        for cells in table:
            del cells["student"]
    return table


def _summary(rows: list[Row], out: Path) -> str:
    table = [
        cells | {"error": row.error, "folder": row.run.folder.relative_to(out).as_posix()}
        for row, cells in zip(rows, _table(rows), strict=True)
    ]
    text = io.StringIO()
    lines = [list(table[0]), *(list(cells.values()) for cells in table)]
    csv.writer(text).writerows(map(_as_text, line) for line in lines)
    return "\ufeff" + text.getvalue()  # without this mark, Excel garbles accents


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _plots(rows: list[Row]) -> list[tuple[str, str]]:
    """Plot one lesson's metrics over each parameter that varies: (name, PNG in base64)."""
    done = [row for row in rows if row.metrics]
    if not done:
        return []
    varied = [n for n in done[0].run.given if len({str(row.run.given[n]) for row in done}) > 1]
    with rc_context({"text.parse_math": False}):  # a "$" in a parameter is text
        return [(name, _plot(done, name)) for name in varied]


def _plot(rows: list[Row], parameter: str) -> str:
    metrics = list(rows[0].metrics)[:MAX_PLOTTED_METRICS]
    is_roster = rows[0].run.student is not None
    values = [row.run.student if is_roster else row.run.given[parameter] for row in rows]
    numeric = all(isinstance(value, int | float) for value in values)
    levels = list(dict.fromkeys(map(str, sorted(values) if numeric else values)))  # type: ignore[type-var]
    columns, lines = min(3, len(metrics)), -(-len(metrics) // 3)
    figure = Figure(figsize=(3.4 * columns, 2.5 * lines + 0.3), layout="constrained")
    figure.suptitle("simulated data" if _simulated(rows) else "", color="#D55E00")
    for at, metric in enumerate(metrics, 1):
        ax = figure.add_subplot(lines, columns, at)
        scores = [row.metrics.get(metric, float("nan")) for row in rows]
        ax.plot([levels.index(str(value)) for value in values], scores, "o", alpha=0.7)
        shown = range(0, len(levels), -(-len(levels) // 12))
        crowded = sum(map(len, levels)) > 24
        ax.set_xticks(shown, [levels[i][-16:] for i in shown], rotation=60 * crowded)
        ax.set(xlabel="student" if is_roster else parameter, xlim=(-0.5, len(levels) - 0.5))
        ax.set_title(metric, fontsize=10)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return base64.b64encode(image.getvalue()).decode()
