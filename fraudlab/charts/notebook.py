"""A study's charts in one call, for notebooks and slides."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fraudlab.charts import curves, export, paint, summaries
from fraudlab.charts.map import client_map
from fraudlab.charts.outlines import Outlines
from fraudlab.charts.raster import Canvas
from fraudlab.clusters.names import cluster_names
from fraudlab.data.names import Headers
from fraudlab.errors import UserError
from fraudlab.study import Study

NAMED_CLUSTERS = 24


@dataclass(frozen=True, repr=False)
class Picture:
    """A chart that a notebook shows as SVG, which needs neither scripts nor a network."""

    chart: Any

    def save(self, path: str | Path) -> None:
        """Write a `.png` or `.svg` file."""
        path = Path(path)
        if path.suffix.lower() not in (".png", ".svg"):
            raise UserError(f"A chart is saved as .png or .svg, not as {path.name}.")
        is_png = path.suffix.lower() == ".png"
        path.write_bytes(export.png(self.chart) if is_png else self._repr_svg_().encode())

    def _repr_svg_(self) -> str:
        return export.svg(self.chart)


def plot(study: Study, chart: str = "map", *, colour: str | None = None) -> Picture:
    """The "map", or one of `CHARTS`, which are out of fold on the training clients.

    The map's `colour` is "label", "cluster", "purity", "score", "error", "anomaly" or a column.
    """
    if chart == "map":
        return Picture(_map(study, colour or ("label" if len(study.labelled.rows) else "cluster")))
    if chart not in CHARTS:
        raise UserError(f"There is no chart called {chart!r}; choose one of map, {', '.join(CHARTS)}.")
    study.examples  # noqa: B018  (says why a table cannot be trained on)
    return Picture(CHARTS[chart](study))


def _map(study: Study, colour: str) -> Any:
    if colour.capitalize() in paint.COLOURINGS:
        colours = paint.paint(study, colour.capitalize())
    else:
        colours = paint.by_column(study.table.frame[Headers(study.table.frame.columns).require(colour)])
    canvas, labels = Canvas.of(study.placement.positions), study.clusters.labels
    largest = list(range(min(labels.max() + 1, NAMED_CLUSTERS)))
    return client_map(canvas, colours, outlines=Outlines.of(canvas, labels, cluster_names(study, largest)))


def _out_of_fold(study: Study) -> tuple[Any, Any]:
    rows, y = study.judged("folds")
    return y, study.decision.scores.values[rows]


CHARTS: dict[str, Callable[[Study], Any]] = {
    "precision_recall": lambda study: curves.precision_recall(study.curve(study.decision, audit=study.audit)),
    "roc": lambda study: curves.roc(study.curve(study.decision, audit=study.audit)),
    "scores": lambda study: curves.score_histogram(*_out_of_fold(study), study.decision.cutoff.threshold),
    "reliability": lambda study: curves.reliability(*_out_of_fold(study)),
    "importance": lambda study: summaries.importance(study.importance[:15]),
    "eps": lambda study: summaries.sweep(study.sweep_scores, study.cut_eps),
}
