"""The Map page's picture, with the pickers above it."""

from dataclasses import dataclass

import numpy as np
import streamlit as st

from fraudlab.charts import map as map_chart
from fraudlab.charts import paint, raster
from fraudlab.charts.outlines import Outlines
from fraudlab.clusters.ranking import Ranking
from fraudlab.review import search
from fraudlab.runtime.cache import kept
from fraudlab.study import Study
from fraudlab.ui import background, elements, selection, session, widgets
from fraudlab.ui.selection import Selection
from fraudlab.ui.text import say

VIEWS = {
    (how, blocks): f"{how.upper()} of {blocks}"
    for how in ("umap", "pca")
    for blocks in ("both", "text", "behaviour")
}


@dataclass(frozen=True)
class Look:
    """How the map is being looked at: through which projection, and in which colours."""

    through: Study
    paint: paint.Paint
    key: tuple[str, ...]  # of the paint


def toolbar(study: Study) -> Look:
    """Colours, view and search. Another projection changes only the view, never the clusters."""
    unfit = ("Score", "Error") if study.shortage else ()
    options = [("", name) for name in paint.COLOURINGS if name not in unfit]
    options += [("column", name) for name in study.table.frame]
    has = {
        "text": bool(study.roles.text or study.settings.vectors),
        "behaviour": bool(study.roles.numeric or study.roles.categorical),
        "both": True,
    }
    views = {("", ""): "The clustering space"} | {
        view: title for view, title in VIEWS.items() if has[view[1]]
    }
    with st.container(horizontal=True, vertical_alignment="center", key="controls-map"):
        kind, name = st.selectbox(
            "Colour by",
            options,
            0 if len(study.labelled.rows) else options.index(("", "Ring")),
            lambda option: (
                f"Colour: {'column ' if option[0] else ''}{option[1] if option[0] else option[1].lower()}"
            ),
            "colouring",
            label_visibility="collapsed",
            persist_state="session",
        )
        how, blocks = st.selectbox(
            "View",
            list(views),
            format_func=views.__getitem__,
            key="projection",
            label_visibility="collapsed",
            persist_state="session",
        )
        _search_box(study)
    through = (
        background.ready("placement", study=study.replace(projection=how, space=blocks)) if how else study
    )
    if kind:
        key: tuple[str, ...] = (study.key("table"), name)
        return Look(through, kept("paint", key, lambda: paint.by_column(study.table.frame[name])), key)
    stages = paint.COLOURINGS[name]
    source = background.ready(*stages, study=study) if set(stages) - {"clusters", "labels"} else study
    key = (name, *map(source.key, ("table", *stages)))
    return Look(through, kept("paint", key, lambda: paint.paint(source, name)), key)


def _search_box(study: Study) -> None:
    def find() -> None:
        query = st.session_state[elements.key("find")].strip()
        found = Selection("find", "Your search", np.sort(search.by_text(study, query))) if query else None
        selection.choose(study, found)

    st.text_input(
        "Find clients",
        placeholder="Find an id or a word",
        key=elements.key("find"),
        max_chars=500,
        icon=":material/search:",
        label_visibility="collapsed",
        on_change=find,
    )


def draw(study: Study, look: Look, groups: Ranking, picked: Selection | None) -> None:
    placed, quote = look.through.key("placement"), session.quoting()
    zoomed, box = st.session_state.get("zoom", ("", None))
    box = box if zoomed == placed else None
    canvas = kept("canvas", (placed, box), lambda: raster.Canvas.of(look.through.placement.positions, box))
    # Colours decide whom the pointer finds only where there are too many clients for it to find each.
    on_top = look.key if canvas.in_view > map_chart.MOST_MARKS and "clusters" not in _stages(look) else ()
    hover = kept(
        "hover",
        (placed, box, quote, on_top),
        lambda: map_chart.hover_marks(canvas, study.table, look.paint, quote),
    )
    names, mask = groups.names, None
    if picked and len(picked.rows):
        mask = np.zeros(len(canvas.pixel), bool)
        mask[picked.rows] = True
    if picked and picked.group:  # the selected group is sure of an outline and a name
        names = {picked.group[1]: groups.record(picked.group[1])["name"]} | names
    letters = 15 if session.presenting() else 12
    about = (placed, box, groups.key, names, letters)
    outlines = kept("outlines", about, lambda: Outlines.of(canvas, groups.of_row, names, letters))
    picture = map_chart.client_map(
        canvas, look.paint, selected=mask, outlines=outlines, hover=hover, letters=letters
    )
    total, sampled = len(canvas.pixel), look.through.placement.sampled
    shown = f"{canvas.in_view:,} of {total:,} in view" if box else f"All {total:,} clients"
    shown = f"{len(picked.rows):,} of {total:,} selected" if picked else shown
    widgets.chart(
        picture,
        "map",
        f"{shown}. Each dot is a client, and clients that are alike lie close together.",
        height="stretch",
        key=elements.key("map"),
        on_select=lambda: _on_map(study, look.through, groups),
    )
    with st.container(horizontal=True, vertical_alignment="center", key="controls-hint"):
        layout = f", laid out from a sample of {sampled:,}" if sampled else ""
        say(f"{shown}{layout}. Click or drag to select, scroll to zoom, shift-drag to pan.", muted=True)
        if picked or box:
            st.button("Reset", type="tertiary", icon=":material/restart_alt:", on_click=_reset, args=(study,))


def _stages(look: Look) -> tuple[str, ...]:
    return paint.COLOURINGS.get(look.key[0], ())


def _on_map(study: Study, through: Study, groups: Ranking) -> None:
    """The chart reports all its selections each time, so only what has changed is acted on."""
    found, before = (
        st.session_state[elements.key("map")].selection,
        st.session_state.get("map-events", {}),
    )
    zoom, box = (
        tuple(v for axis in "xy" for v in sorted(found[name][axis])) if found.get(name) else None
        for name in ("zoom", "box")
    )
    row = int(found["client"][0]["row"]) if found.get("client") else None
    st.session_state["map-events"] = {"box": box, "row": row, "zoom": zoom}
    if zoom and zoom != before.get("zoom"):
        if zoom[1] - zoom[0] > 1e-4:
            st.session_state.zoom = through.key("placement"), zoom
    elif box and box != before.get("box"):
        rows = np.flatnonzero(raster.inside(through.placement.positions, box))
        selection.choose(study, Selection("map", "Your selection", rows))
    elif row is not None and row != before.get("row") and not box:
        number = int(groups.of_row[row])
        alone = Selection("map", "One client", np.array([row]))
        selection.choose(study, whole_group(groups, number, "map") if number >= 0 else alone)


def whole_group(groups: Ranking, number: int, source: str) -> Selection:
    rows = np.flatnonzero(groups.of_row == number)
    return Selection(source, groups.record(number)["name"], rows, (groups.key, number))


def _reset(study: Study) -> None:
    st.session_state.zoom = "", None
    selection.choose(study, None)
