"""The Traffic page's controls: which logs, who the client is, which window, which endpoints, which labels."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st

from fraudlab.data.source import Source
from fraudlab.logs import steps
from fraudlab.logs.endpoints import Mapping
from fraudlab.logs.fields import LINKS, Fields, default_client
from fraudlab.logs.sample import SAMPLE_FIELDS, SAMPLE_LOG
from fraudlab.logs.sources import find_logs
from fraudlab.runtime import cache
from fraudlab.runtime.digest import digest
from fraudlab.runtime.paths import SAMPLE_CLIENTS
from fraudlab.ui import background, elements, questions
from fraudlab.ui.saved import Saved
from fraudlab.ui.text import say
from fraudlab.workspace import views

type Span = tuple[pd.Timestamp, pd.Timestamp]
_NAMED_ROLES = ("time", "path", "user", "amount")
_HELD_UPLOADS = 8  # sets of files in the server's memory
# The choices that are about one set of logs, or one joined table, and lapse with it.
_ABOUT_LOGS = ("client", "proxies", "log_format", "date_order", "links", "window", *_NAMED_ROLES)
_ABOUT_LISTING = ("id", "label", "positive")


@dataclass(frozen=True)
class Listing:
    """The table of names and labels, and what the user said of its columns."""

    source: Source
    id: str | None
    label: str | None
    positive: str | None


def _private_uploads(saved: Saved, name: str, label: str, **options: Any) -> tuple[Source, ...]:
    """Files that may hold keys. They stay in the server's memory, unless the user has them stored."""
    if stored := [path for path in saved.get(f"{name}-stored", []) if path.exists()]:
        files = tuple(Source(path, False) for path in stored)
    else:
        held = cache.recall("traffic-uploads", saved.get(name, ""))
        files = () if held is cache.MISSING else held
    key = elements.key(f"traffic-{name}")

    def hold() -> None:
        given = st.session_state[key]
        elements.renew(f"traffic-{name}")
        new = tuple(Source.of(file, whole=False) for file in (given if isinstance(given, list) else [given]))
        identity = digest([(file.name, hashlib.sha256(file.content or b"").hexdigest()) for file in new])
        cache.remember("traffic-uploads", identity, new, _HELD_UPLOADS)
        saved.set(name, identity)

    def store() -> None:
        saved.set(f"{name}-stored", [views.keep_file(file.name, file.content or b"") for file in files])

    def remove() -> None:
        saved.set(name, None)
        saved.set(f"{name}-stored", None)

    if not files:
        if saved.get(name):
            say("Your upload was held in memory alone. Upload it again: your choices are kept.", muted=True)
        st.file_uploader(label, key=key, on_change=hold, **options)
        return ()
    say(files[0].name + (f" and {len(files) - 1:,} more" if files[1:] else ""))
    with st.container(horizontal=True):
        st.button("Remove", f"{key}-remove", on_click=remove, type="tertiary")
        if not stored:
            about = "Copies the upload into the workspace, with any keys that it holds."
            st.button("Keep after a restart", f"{key}-store", about, on_click=store, type="tertiary")
    return files


def _lapse(saved: Saved, about: str, files: tuple[Source, ...], choices: tuple[str, ...]) -> None:
    """Forget `choices` when the files are others than those that they were made for."""
    if saved.get(about) != (name := files[0].name):
        for choice in choices:
            saved.set(choice, None)
        saved.set(about, name)


def logs(saved: Saved) -> tuple[Source, ...]:
    """The sample, uploads, or files on this machine."""
    origins = ["Sample", "Upload", "Path"]
    origin = saved.widget(
        st.segmented_control, "origin", "Logs", origins, default="Sample", required=True, width="stretch"
    )
    if origin == "Upload":
        files = _private_uploads(
            saved, "logs", "Log files", accept_multiple_files=True, label_visibility="collapsed"
        )
    elif origin == "Path":
        hint = "/var/log/nginx/access.log*"
        pattern = saved.widget(st.text_input, "place", "File, folder or glob", default="", placeholder=hint)
        files = tuple(find_logs([pattern.strip()])) if pattern.strip() else ()
    else:
        files = tuple(find_logs([SAMPLE_LOG]))
    if files:
        _lapse(saved, "about-logs", files, _ABOUT_LOGS)
    return files


def is_sample(files: tuple[Source, ...]) -> bool:
    return [file.path for file in files] == [SAMPLE_LOG]


def options(saved: Saved) -> Fields:
    """The rarely needed ways of reading."""

    def text(name: str, label: str, hint: str) -> str:
        return str(saved.widget(st.text_input, name, label, default="", placeholder=hint)).strip()

    log_format = text("log_format", "nginx log_format or Apache LogFormat", "A known format")
    proxies = text("proxies", "Proxies: their number, or networks", "Private addresses")
    zone = text("zone", "Zone of times that state none", "UTC")
    order = saved.choice("date_order", "Dates like 01/02/2025", {"": "Stop and ask"} | questions.ORDERS)
    named = ((role, text(role, f"Field with the {role}", "Found by its name")) for role in _NAMED_ROLES)
    names = tuple((role, name) for role, name in named if name)
    secret = saved.widget(st.toggle, "secret", "The client is a secret: keep only its digest", default=False)
    return Fields("", names, zone or "UTC", order, secret, log_format, proxies)


def client(saved: Saved, files: tuple[Source, ...], fields: Fields) -> Fields:
    """With the client and the links: any of the logs' fields, or a name that the user types."""
    names = background.call("Looking at the logs", steps.field_names, steps.Reading(files, fields))
    first = SAMPLE_FIELDS.client if is_sample(files) else default_client(names)
    chosen = saved.widget(
        st.selectbox,
        "client",
        "The client is",
        list(dict.fromkeys([first, "address", *names, saved.get("client", first)])),
        default=first,
        accept_new_options=True,
        help="Pick a field, or type one such as `header:X-Api-Key`. Keys and tokens become digests.",
    )
    links = saved.widget(
        st.multiselect,
        "links",
        "Link clients that share",
        list(dict.fromkeys([*LINKS, *names, *saved.get("links", [])])),
        default=[],
        placeholder="Nothing",
        accept_new_options=True,
    )
    return replace(fields, client=chosen or first, links=tuple(links))


def windows(saved: Saved, hours: pd.Series) -> dict[str, Span]:
    """One window, or one to train on and a later one to test on."""
    daily = hours.max() - hours.min() > pd.Timedelta(days=3)
    step = pd.Timedelta(hours=24 if daily else 1)
    first, last = hours.min().floor(step), hours.max().floor(step) + step

    def slider(name: str, label: str, low: pd.Timestamp, high: pd.Timestamp, *usual: pd.Timestamp) -> Any:
        if low == high:
            return [low]
        kept = [pd.Timestamp(text) for text in saved.get(name, [])]
        shown = kept if kept and all(low <= moment <= high for moment in kept) else list(usual)
        low_, high_, *values = (moment.tz_localize(None).to_pydatetime() for moment in (low, high, *shown))
        form = "D MMM YYYY" if daily else "D MMM HH:mm"
        key = f"traffic-{saved.project.key}-{name}-{low}-{high}"
        value = values if values[1:] else values[0]
        picked = st.slider(label, low_, high_, value, step.to_pytimedelta(), form, key=key)
        moments = [pd.Timestamp(moment, tz="UTC") for moment in (picked if values[1:] else [picked])]
        if moments != shown:
            saved.set(name, None if moments == list(usual) else [moment.isoformat() for moment in moments])
        return moments

    start, end = slider("window", "Window (UTC)", first, last, first, last)
    inside = (end - start) // step
    split = saved.widget(st.toggle, "split", "Test on the later part", default=False, disabled=inside < 2)
    if split and inside > 1:
        (middle,) = slider("test-from", "Test from", start + step, end - step, start + inside // 2 * step)
        return {"Training": (start, middle), "Test": (middle, end)}
    return {"Counted": (start, end)}


def given_mapping(saved: Saved) -> Mapping | None:
    """From an OpenAPI description or a saved mapping, if the user gives one."""
    path = saved.upload("mapping", "Endpoints: an OpenAPI file, or a mapping saved from the Endpoints tab")
    return background.call("Reading the endpoints", steps.read_mapping, path) if path else None


def listing(saved: Saved, sample: bool) -> Listing | None:
    """The table of names, descriptions and labels."""
    files = _private_uploads(saved, "listing", "A table with one row a client")
    if not files:
        return Listing(Source(SAMPLE_CLIENTS, True), None, None, None) if sample else None
    _lapse(saved, "about-listing", files, _ABOUT_LISTING)
    columns = {name: name for name in background.call("Reading the table", steps.columns, files[0])}
    id_column = saved.choice("id", "Id column", {"?": "The one that matches most"} | columns)
    label = saved.choice("label", "Label column", {"?": "Found by its name", "": "None"} | columns)
    if saved.get("positive-for") != label:
        saved.set("positive", None)
        saved.set("positive-for", label)
    found_id, found_label = (None if name == "?" else name for name in (id_column, label))
    return Listing(files[0], found_id, found_label, saved.get("positive"))
