import streamlit as st

from fraudlab.clusters import ranking
from fraudlab.density.purity import summary
from fraudlab.ui import background, map_groups, map_view, profile, selection, session, shell, widgets
from fraudlab.ui.text import say

QUESTIONS = {"Clusters": "Which groups are almost all fraud?", "Rings": "Which clients act together?"}

with shell.page(QUESTIONS[st.session_state.get("map-groups", "Clusters")], presets=True) as beside_heading:
    study = background.ready("sweep", "clusters", sampled=True)
    if "map-groups" not in st.session_state and not len(study.labelled.rows):
        st.session_state["map-groups"] = "Rings"  # which need no label
        st.rerun()
    st.session_state.setdefault("map-groups", "Clusters")
    with beside_heading, st.container(key="controls-kind"):
        kind = st.segmented_control(
            "Groups",
            list(QUESTIONS),
            required=True,
            key="map-groups",
            label_visibility="collapsed",
            persist_state="session",
        )
    with st.container():
        if kind == "Rings":
            study = background.ready("rings", study=study)
            groups = ranking.rings(study, session.quoting())
            say(study.rings.summary())
        else:
            groups, complaint = ranking.clusters(study, session.quoting()), study.clusters.complaint()
            say(summary(study.cluster_table) + (f" ⚠ {complaint}" if complaint else ""))
    picked = selection.current(study)
    if picked and picked.group and picked.group[0] != groups.key:  # that group is no more
        picked = None
    picture, side = st.columns([8, 4.1], gap="small")

    with side, widgets.down_to_the_edge("side", 128):
        with st.container():
            if kind == "Clusters":
                map_groups.sliders(study)
            if kind == "Clusters" and study.gradable and not picked:
                counts = study.confusion(study.cluster_flags)
                say(f"Clusters alone, out of fold on {counts.total:,} training clients", muted=True)
                widgets.rates(counts)
                widgets.confusion(counts)
        map_groups.table(study, groups, picked)
        rest = st.container(height="stretch" if picked else "content")

    with picture, widgets.down_to_the_edge("map", 128), shell.guard():
        map_view.draw(study, map_view.toolbar(study), groups, picked)

    with rest:
        if picked and len(picked.rows):
            record = groups.record(picked.group[1]) if picked.group else {"name": picked.title}
            profile.show(study, picked.rows, record["name"], evidence=record.get("evidence"))
        elif picked:
            say("No client is there. Try fewer words, or a larger box.")
        else:
            with st.container(horizontal=True, vertical_alignment="center", key="controls-groups"):
                map_groups.advanced(study)
                if st.button("All columns", type="tertiary", icon=":material/table_view:"):
                    map_groups.details(groups)
