"""The Traffic page's client tables: built from the controls, shown, regrouped and opened on the map."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from fraudlab.logs import steps
from fraudlab.logs.aggregate import TimeWindow
from fraudlab.logs.endpoints import OTHER, Mapping
from fraudlab.logs.joining import Joined
from fraudlab.logs.measures import Measures
from fraudlab.logs.parsing import LineCounts
from fraudlab.runtime import cache
from fraudlab.runtime.digest import digest
from fraudlab.ui import background, elements, session, widgets
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import literal, say
from fraudlab.ui.traffic_inputs import Listing, Span
from fraudlab.workspace import views

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 1_000, 150


class Tables:
    """A client table for each window. What follows from them is worked out once."""

    def __init__(
        self,
        saved: Saved,
        reading: steps.Reading,
        base: Mapping,
        spans: dict[str, Span],
        listing: Listing | None,
    ):
        self.saved, self.reading, self.base, self.listing = saved, reading, base, listing
        self.names = list(spans)
        edits = saved.get("groups", {})
        self.mapping = Mapping(
            tuple(
                replace(one, group=edits.get(f"{one.method} {one.path}", one.group)) for one in base.endpoints
            )
        )
        self.windows = tuple(
            TimeWindow(start.value // 10**6, end.value // 10**6) for start, end in spans.values()
        )
        self.measures: list[Measures] = background.call(
            "Measuring clients", steps.measure, reading, base, self.windows
        )
        self.key = digest(reading, self.mapping, self.windows, listing)
        self.frames = self.once("frames", lambda: [part.table(self.mapping) for part in self.measures])
        self.joins: list[Joined] = []
        if listing:
            self.joins = self.once(
                "joins",
                lambda: [steps.joined(f, listing.source, reading.fields, listing.id) for f in self.frames],
            )
            self.frames = [joined.table for joined in self.joins]

    def once[T](self, kind: str, compute: Callable[[], T]) -> T:
        """`compute()`, remembered until the tables change."""
        return cache.kept(f"traffic-{kind}", self.key, compute, keep=2)

    @property
    def roles(self) -> dict[str, Any]:
        return {"label": self.listing.label, "positive": self.listing.positive} if self.listing else {}

    @property
    def active(self) -> list[pd.DataFrame]:
        """The rows of clients with requests, which are those of `measures`."""
        return self.once("active", lambda: [frame[frame["n_requests"] > 0] for frame in self.frames])

    @property
    def labels(self) -> list[np.ndarray]:
        """Those of the `active` clients. Raises a question if they are in doubt."""
        return self.once(
            "labels",
            lambda: [steps.labels_of(f, **self.roles)[f["n_requests"].to_numpy() > 0] for f in self.frames],
        )

    def links(self) -> pd.DataFrame:
        span = TimeWindow(self.windows[0].since, self.windows[-1].until)
        return background.call("Finding links", steps.links, self.reading, span)

    @property
    def are_open(self) -> bool:
        """Whether they are the dashboard's tables."""
        return self.saved.get("opened") == [self.key, session.view().table]


def open_tables(tables: Tables) -> None:
    """Make these the dashboard's tables."""

    def keep(name: str, frame: pd.DataFrame) -> Path:
        return views.keep_file(f"{name}.parquet", frame.to_parquet(index=False))

    names = [f"traffic-{name.lower()}" for name in tables.names] if tables.names[1:] else ["traffic"]
    with st.spinner("Opening"):
        first, *test = map(keep, names, tables.frames, strict=True)
        changes = tables.roles | ({"test_table": str(test[0])} if test else {})
        session.open_table(first, None, id="client_id", bring="traffic", **changes)
        Saved("traffic").set("opened", [tables.key, session.view().table])


def clients(tables: Tables) -> None:
    """The busiest clients, the downloads, and the ids that the join could not match."""
    frame = tables.active[0]
    top = frame["n_requests"].nlargest(max(len(frame) // 10, 1))
    share = top.sum() / frame["n_requests"].sum()
    say(f"The busiest {len(top):,} of {len(frame):,} clients made {share:.0%} of the requests.")
    first = [name for name in ("client_id", "name", "n_requests", "service_class") if name in frame]
    order = list(dict.fromkeys([*first, *frame.loc[:, "requests_per_hour":], *frame]))[:_PREVIEW_COLUMNS]
    shown = frame.nlargest(_PREVIEW_ROWS, "n_requests")[order]
    formats = {name: _format(widgets.heading(name), shown[name]) for name in shown}
    widgets.table(shown, formats, "busiest", height="stretch")
    for number, (name, table) in enumerate(zip(tables.names, tables.frames, strict=True)):
        with elements.row():
            widgets.download_table(table, f"clients-{name}", f"{name if tables.names[1:] else 'All'} clients")
            if tables.joins:
                _mismatches(tables.joins[number], name)
    if tables.reading.fields.links:
        widgets.download_table(tables.links(), "links", "Links, with hashed values")


def _format(title: str, values: pd.Series) -> Any:
    if values.dtype.kind != "f":
        return widgets.count_column(title) if values.dtype.kind in "iu" else title
    if title.startswith("Share "):
        return widgets.percent_column(title)
    return widgets.count_column(title, step=1 if values.median() >= 100 else 0.01)


def _mismatches(joined: Joined, window: str) -> None:
    ids = pd.DataFrame(
        [(client, "logs only") for client in joined.unlisted]
        + [(client, "joined table only") for client in joined.silent],
        columns=["client_id", "found_in"],
    )
    if len(ids):
        widgets.download_table(ids, f"unmatched-{window}", "Unmatched ids")
    say(
        f"Missing from the joined table: {len(joined.unlisted):,}. "
        f"Listed there, and kept with zero counts: {len(joined.silent):,}."
        + (f" The logs' figures replace {len(joined.replaced):,} of its columns." if joined.replaced else ""),
        muted=True,
    )


def endpoints(tables: Tables) -> None:
    """The mapping, with groups to edit."""
    frame, key = tables.mapping.to_frame(), f"traffic-editor-{digest(tables.base)}"
    requests = sum(part.requests_by_endpoint(tables.base) for part in tables.measures)
    known = frame["endpoint"] != OTHER

    def regroup() -> None:
        edits = tables.saved.get("groups", {})
        for row, change in st.session_state[key]["edited_rows"].items():
            one = tables.base.endpoints[int(row)]
            edits[f"{one.method} {one.path}"] = (change.get("group") or "").strip() or OTHER
        tables.saved.set("groups", edits)

    say(
        f"{known.sum():,} endpoints in {frame['group'][known].nunique():,} groups take "
        f"{np.average(known, weights=requests):.1%} of the requests. Edit a group to merge or split them."
    )
    widgets.down_to_the_edge("endpoints", 228).data_editor(
        frame.assign(requests=requests),
        hide_index=True,
        height="stretch",
        disabled=["method", "endpoint", "requests"],
        column_config={name: widgets.heading(name) for name in frame}
        | {"requests": widgets.count_column("Requests")},
        key=key,
        on_change=regroup,
    )
    widgets.download_table(frame, "mapping", "Save mapping")


def unreadable(tally: LineCounts, client: str) -> None:
    """What was left out of the whole log, and why."""
    if tally.anonymous:
        st.warning(literal(f"Requests without {client}, which are left out: {tally.anonymous:,}."))
    if not tally.unreadable:
        say(f"All {tally.lines:,} lines could be read.")
        return
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.reasons.items())
    some = f" The first {len(tally.listed):,} are listed." if len(tally.listed) < tally.unreadable else ""
    say(
        f"{tally.unreadable:,} of {tally.lines:,} lines could not be read: {reasons}.{some} "
        "Words that could be keys are hidden."
    )
    listed = pd.DataFrame(tally.listed).rename(columns=widgets.heading)
    widgets.table(listed, {"Line": widgets.count_column()}, "lines")
