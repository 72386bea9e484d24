"""Charts as pictures, drawn on this machine with no network."""

from typing import Any

from fraudlab.charts.theme import for_paper


def svg(chart: Any) -> str:
    import vl_convert

    return vl_convert.vegalite_to_svg(for_paper(chart).to_dict(validate=False))


def png(chart: Any) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg(chart), scale=2.5)
