"""Charts as specifications and as pictures, drawn on this machine with no network."""

import json
import threading
from typing import Any

import altair as alt

from fraudlab.charts.theme import for_paper

_transforming = threading.Lock()  # Altair's data transformer is one for the whole process


def spec(chart: Any) -> dict[str, Any]:
    """Vega-Lite whose datasets stay DataFrames, named by position.

    When only the data changes the rest stays equal, so a browser updates the chart and does not rebuild it.
    """
    datasets: dict[int, tuple[str, Any]] = {}

    def by_name(data: Any) -> dict[str, str]:
        return {"name": datasets.setdefault(id(data), (f"table-{len(datasets)}", data))[0]}

    with _transforming:
        alt.data_transformers.register("by_name", by_name)
        with alt.data_transformers.enable("by_name"), alt.theme.enable("none"):
            found = chart.to_dict(validate=False)
    return found | {"datasets": found.get("datasets", {}) | dict(datasets.values())}


def svg(chart: Any) -> str:
    import vl_convert

    found = spec(for_paper(chart))
    for name, data in found["datasets"].items():
        if hasattr(data, "to_json"):
            found["datasets"][name] = json.loads(data.to_json(orient="records", date_format="iso"))
    return vl_convert.vegalite_to_svg(found)


def png(chart: Any) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg(chart), scale=2.5)
