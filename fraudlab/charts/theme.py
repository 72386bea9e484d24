"""One colour-blind-safe palette, after Okabe and Ito, that reads on light and dark alike."""

from typing import Any

import altair as alt

# Checking each part of a chart against the schema as it is built takes longer than drawing the chart.
alt.utils.schemapi.disable_debug_mode()

FRAUD = "#DD5F12"
LEGIT = "#2E8BCB"
NEUTRAL = "#98A2B0"
GOOD = "#009E73"
ACCENT = "#9467BD"
YELLOW = "#E6B000"
INK = "#1B2430"  # for text on white
MUTED = "#76818F"  # for text and rules drawn inside a chart
# For things that are neither fraud nor legitimate; fraud's colour is never among them.
CATEGORIES = (LEGIT, GOOD, ACCENT, YELLOW, "#CC79A7", "#56B4E9", "#8C6D46", "#8FAE2B", "#5560D8", "#1BB5B5")
FRAUD_RAMP = (LEGIT, "#C9BBA5", FRAUD)  # from surely legitimate to surely fraud
VALUE_RAMP = ("#46449B", "#21918C", "#E3C520")
DEEP_BLUE = "#1767A3"
HEAT_RAMP = ("#F1F7FC", "#4FA3DC")  # dark figures keep a contrast of over 6 to 1 on every shade
CLASSES = {"Legitimate": LEGIT, "Fraud": FRAUD}
UNIT = alt.Scale(domain=[0, 1])
PERCENT = alt.Axis(format="%", tickCount=5)

_LETTERS = {
    "labelColor": "#4A5563",
    "titleColor": "#4A5563",
    "labelFontSize": 11,
    "titleFontSize": 12,
    "titleFontWeight": "normal",
}
# Vega-Lite's configuration for slides and reports, where Streamlit's theme does not reach.
PAPER = {
    "font": "Helvetica, Arial, sans-serif",
    "style": {"ink": {"color": INK}, "halo": {"stroke": "white"}},
    "background": "white",
    "padding": 10,
    "axis": {"gridColor": "#E8EBEF", "domain": False, "ticks": False, "labelPadding": 6, **_LETTERS},
    "legend": _LETTERS,
    "view": {"stroke": None, "continuousWidth": 640, "continuousHeight": 300},
}


def colour(field: str, colours: dict[str, str], side: Any = None, **legend: Any) -> alt.Color:
    """A colour for each value of `field`. Given a `side` of the chart, it has a legend there."""
    return alt.Color(
        f"{field}:N",
        scale=alt.Scale(domain=list(colours), range=list(colours.values())),
        legend=side and alt.Legend(title=None, orient=side, **legend),
    )


def share(channel: Any, field: str, title: str) -> Any:
    """`alt.X` or `alt.Y` for a share, on an axis from 0% to 100%."""
    return channel(f"{field}:Q", title=title, scale=UNIT, axis=PERCENT)
