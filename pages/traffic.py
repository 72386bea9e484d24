"""From request logs to a table of clients."""

import streamlit as st

from fraudlab.charts import traffic as charts
from fraudlab.logs import steps
from fraudlab.ui import background, shell, traffic_inputs, traffic_study, traffic_tables, widgets
from fraudlab.ui.text import figures, say


def draw() -> None:
    side, main = st.columns([1, 3.4], gap="medium")
    controls = side.container(key="controls")
    with controls:
        logs = traffic_inputs.logs()
    if not logs:
        main.info(
            "Give Apache, nginx or AWS ALB logs, JSON lines, or a CSV or Parquet table of requests, plain or "
            "gzipped. For large logs, give a path. Nothing leaves this machine."
        )
        return
    with controls:
        client, window = traffic_inputs.client(logs), st.container()
        reading = steps.Reading(logs, traffic_inputs.fields(client))
        sample = traffic_inputs.is_sample(logs)
        listing, mapping = (
            traffic_inputs.listing(sample and "client_id" in client),
            traffic_inputs.given_mapping(),
        )
        action = st.container()
    with main, shell.guard():
        overview = background.call("Reading logs", steps.survey, reading)
        with window:
            spans = traffic_inputs.windows(overview.timeline["hour"])
        tables = traffic_tables.Tables(reading, mapping or overview.mapping, spans, listing)
        summarise(overview, tables, sample)
        widgets.chart(charts.timeline(overview.timeline, spans), "traffic")
        tables.labelled  # noqa: B018  (asks above the tabs, if it has to ask)
        if action.button("Open on the map", type="primary", icon=":material/scatter_plot:", width="stretch"):
            traffic_tables.open_on_map(tables)
        details(overview, tables, client)


def summarise(overview: steps.Overview, tables: traffic_tables.Tables, sample: bool) -> None:
    tally, hours = overview.tally, overview.timeline
    titles = [f"{name} clients" for name in tables.names] if tables.names[1:] else ["Clients"]
    figures(
        {
            "Requests": f"{sum(frame['n_requests'].sum() for frame in tables.frames):,}",
            **{title: f"{len(frame):,}" for title, frame in zip(titles, tables.frames, strict=True)},
            "Requests without a client": f"{tally.anonymous:,}",
            "Unreadable lines": f"{tally.unreadable:,}",
        }
    )
    peak = hours.loc[hours["requests"].idxmax()]
    subject, failed = "This synthetic log" if sample else "Traffic", hours["errors"].sum() / tally.requests
    say(
        f"{subject} peaks at {peak['requests']:,} requests in the hour from "
        f"{peak['hour']:%d %b %Y, %H:%M} UTC, and {failed:.1%} of requests fail."
    )


def details(overview: steps.Overview, tables: traffic_tables.Tables, client: str) -> None:
    parts = {
        "Clients": lambda: traffic_tables.clients(tables),
        "Endpoints": lambda: traffic_tables.endpoints(tables),
        "Verticals": lambda: traffic_study.verticals(tables),
        "Telling endpoints": lambda: traffic_study.telling_endpoints(tables),
        "Unreadable lines": lambda: traffic_tables.unreadable(overview.tally, client),
    }
    for tab, show in zip(
        st.tabs(list(parts), key="traffic-tab", on_change="rerun"), parts.values(), strict=True
    ):
        if tab.open:
            with tab, shell.guard():
                show()


with shell.page("What does each client do?"):
    draw()
