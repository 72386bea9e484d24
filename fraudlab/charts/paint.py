"""What colour each client gets on the map."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import ImageColor

from fraudlab.charts import theme
from fraudlab.clusters.profile import number
from fraudlab.data.cells import to_text
from fraudlab.data.names import distinct
from fraudlab.study import Study

STEPS = 40
# Each colouring, with the stages that it reads.
COLOURINGS = {
    "Label": ("labels",),
    "Cluster": ("clusters",),
    "Ring": ("rings",),
    "Coordination": ("rings",),
    "Purity": ("clusters",),
    "Score": ("decision",),
    "Error": ("decision",),
    "Anomaly": ("anomaly",),
}


@dataclass(frozen=True)
class Paint:
    """A level for each client, and each level's colour; higher levels are drawn on top."""

    levels: np.ndarray
    colours: list[str]
    legend: dict[str, str]  # name -> colour


def paint(study: Study, colouring: str) -> Paint:
    if colouring == "Label":  # with the verdicts that are learned from
        levels = np.array([0, 2, 1], np.uint8).take(
            np.where(study.labels >= 0, study.labels, study.table.labels)
        )
        return named(levels, ("Legitimate", "Unlabelled", "Fraud"), [theme.LEGIT, theme.NEUTRAL, theme.FRAUD])
    if colouring == "Cluster":
        return _by_group(study.clusters.labels, "In no cluster")
    if colouring == "Ring":
        return _by_group(study.rings.ring, "In no ring")
    if colouring == "Coordination":
        return _ramp(study.rings.coordination / 4, theme.VALUE_RAMP, ["Chance", "Suspect", "Coordinated"], "")
    if colouring == "Purity":
        purity = np.r_[study.cluster_table["purity"], np.nan]
        found = _ramp(purity, theme.FRAUD_RAMP, ["0% fraud", "50%", "100% fraud"], "No cluster, or no label")
        return Paint(found.levels.take(study.clusters.labels), found.colours, found.legend)
    if colouring == "Score":
        return _ramp(study.decision.scores.values, theme.FRAUD_RAMP, ["Score 0%", "50%", "100%"], "")
    if colouring == "Anomaly":
        return by_column(pd.Series(study.anomaly))
    outcome = np.array([0, 0, 1, 3, 4, 2], np.uint8).take(2 * (study.labels + 1) + study.decision.flagged)
    names = ("Test or unlabelled", "Cleared", "Caught", "Wrongly flagged", "Missed")
    return named(outcome, names, [theme.NEUTRAL, theme.LEGIT, theme.FRAUD, theme.YELLOW, theme.ACCENT])


def by_column(values: pd.Series) -> Paint:
    """Numbers and times by rank, since counts have long tails; anything else by its commonest values."""
    sample = values.dropna()
    sample = sample.iloc[:: max(1, len(sample) // 20_000)]
    if values.dtype.kind in "iufM" and sample.nunique() > 2:
        marks = sample.quantile(np.linspace(0, 1, STEPS), interpolation="lower")
        spelled = "{:%Y-%m-%d}".format if values.dtype.kind == "M" else number
        names = [spelled(mark) for mark in marks.iloc[[0, STEPS // 2, -1]]]
        edges, numbers = (
            v.to_numpy("datetime64[us]" if values.dtype.kind == "M" else float) for v in (marks, values)
        )
        ranks = np.where(values.isna(), np.nan, np.searchsorted(edges, numbers) / (STEPS - 1))
        return _ramp(ranks, theme.VALUE_RAMP, names, "Blank")
    common = sample.value_counts().index[:8]
    names = distinct(
        [
            name if len(name) <= 26 else f"{name[:10]}…{name[-15:]}"
            for name in to_text(pd.Series(common)).replace("", "(blank)")
        ]
    )
    return named(
        (common.get_indexer(values) + 1).astype(np.uint8),
        ("Other", *names),
        [theme.NEUTRAL, *theme.CATEGORIES[: len(names)]],
    )


def _by_group(group: np.ndarray, none: str) -> Paint:
    levels = np.r_[np.arange(group.max() + 1) % len(theme.CATEGORIES) + 1, 0].astype(np.uint8)
    return Paint(levels.take(group), [theme.NEUTRAL, *theme.CATEGORIES], {none: theme.NEUTRAL})


def named(levels: np.ndarray, names: tuple[str, ...], colours: list[str]) -> Paint:
    return Paint(
        levels,
        colours,
        {name: colours[i] for i, name in reversed(list(enumerate(names))) if (levels == i).any()},
    )


def _ramp(values: np.ndarray, stops: tuple[str, ...], names: list[str], blank: str) -> Paint:
    """`values` run from 0 to 1, or are NaN."""
    rgb = np.array([ImageColor.getrgb(stop) for stop in stops])
    mixed = np.column_stack(
        [np.interp(np.linspace(0, 1, STEPS), np.linspace(0, 1, len(stops)), channel) for channel in rgb.T]
    )
    colours = [theme.NEUTRAL, *("#" + bytes(colour).hex() for colour in mixed.astype(np.uint8))]
    levels = np.fmax(np.minimum(values, 1) * (STEPS - 1) + 1.5, 0).astype(np.uint8)
    return Paint(
        levels,
        colours,
        dict(zip(names, stops, strict=True)) | ({} if levels.all() else {blank: theme.NEUTRAL}),
    )
