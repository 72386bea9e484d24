"""Slow work seen from a page: progress, time left, cancel, and the last result meanwhile."""

import contextlib
import time
from collections.abc import Callable
from importlib import import_module
from threading import get_ident
from typing import TYPE_CHECKING, Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from fraudlab.data.questions import Ambiguous
from fraudlab.errors import UserError
from fraudlab.runtime import cache, jobs
from fraudlab.runtime.digest import digest
from fraudlab.runtime.jobs import Job
from fraudlab.runtime.stages import StageGraph, run_stage
from fraudlab.ui import questions, session
from fraudlab.ui.text import literal

if TYPE_CHECKING:
    from fraudlab.study import Study

PATIENCE = 0.6  # seconds that a page waits for new work before it draws the last result instead
STOPPED = "Stopped."


class Interrupted(Exception):
    """Work that failed or was cancelled, and that the user can start again."""

    def __init__(self, message: str, lane: str) -> None:
        self.message, self.lane = message, lane

    def show(self) -> None:
        with st.container(horizontal=True, vertical_alignment="center"):
            (st.info if self.message == STOPPED else st.error)(literal(self.message))
            label = "Resume" if self.message == STOPPED else "Try again"
            st.button(label, key=f"retry-{self.lane}-{_serial()}", on_click=_retry, args=(self.lane,))


def call[T](
    label: str, function: Callable[..., T], *arguments: Any, partial: Callable[[Any], object] | None = None
) -> T:
    """`function(*arguments)` from a worker, cached by its arguments. `partial` draws the results so far."""
    (name, key), place = _identify(function, arguments), _slot()
    result = cache.recall(name, key)
    if result is cache.MISSING:
        job = _submit(name, key, label, function, *arguments)
        result = _await(job, name, place, partial=partial)
        cache.remember(name, key, result)
    return result


def call_ahead(label: str, function: Callable[..., Any], *arguments: Any) -> None:
    """Start on what a later `call` will ask for."""
    name, key = _identify(function, arguments)
    if cache.recall(name, key) is cache.MISSING:
        with contextlib.suppress(Interrupted):
            _submit(name, key, label, function, *arguments)


def _identify(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[str, str]:
    name = f"{function.__module__}.{function.__qualname__}"
    return name, digest(name, arguments)


def _slot() -> Any:
    """A place for progress, taken on every run: a table that moves on the page loses its sort."""
    return st.empty()


def ready(
    *stages: str, study: Study | None = None, provisional: bool = False, sampled: bool = False
) -> Study:
    """The tab's study, once these stages are instant.

    Until then it is a draft, or the last study that was ready, marked as such; the page is drawn again when
    the work ends. A `sampled` draft may hold only some clients. With `provisional`, see `first_result`.
    """
    study, lane, place = study or session.study(), "+".join(stages), _slot()
    last, deadline = st.session_state.setdefault("last-ready", {}), time.monotonic() + PATIENCE
    while waiting := study.next_slow(*stages):
        earlier = last.get(lane)
        if earlier and (earlier.identity != study.identity or earlier.next_slow(*stages)):
            earlier = None
        if stand_in := _draft(study, stages, waiting, sampled, earlier is not None, place):
            draft, note, better = stand_in
            st.session_state.pending.append((better, stages, lane, note, False))
            st.session_state.is_draft = True
            st.session_state.status.badge(note, color="orange")
            return draft
        job = None
        with contextlib.suppress(Interrupted):  # it comes up again below, or in `finish`, and is shown there
            job = _advance(study, stages, lane)
        if job and earlier:
            (job.news if provisional else job.finished).wait(max(deadline - time.monotonic(), 0))
        if earlier and not (job and job.finished.is_set() and not job.error):
            early = job.partial if job and provisional else None
            st.session_state.pending.append(
                (study, stages, lane, "Out of date", provisional and early is None)
            )
            st.session_state.first_result = early
            return earlier
        if job := job or _advance(study, stages, lane):
            _await(job, lane, place)
    jobs.release((session.tab(), lane))
    if not study.is_draft:
        last[lane] = study
    st.session_state.may_thin |= sampled and study.is_large
    return study


def complete(study: Study, *stages: str) -> None:
    """Wait here, with progress and Cancel, until these stages are instant."""
    _complete(study, stages, "here+" + "+".join(stages), st.empty())


def arrived(study: Study, *stages: str) -> bool:
    """Whether these stages are instant. If not, they are worked on, and the page is drawn again after."""
    if waiting := bool(study.next_slow(*stages)):
        st.session_state.pending.append((study, stages, "+".join(stages), "Provisional", False))
    return not waiting


def is_current(study: Study) -> bool:
    """False for the stand-in that `ready` gives while the tab's own study is being worked on."""
    return study.settings == session.settings() and not study.is_draft


def is_draft() -> bool:
    """Whether the page is drawn from a draft, which is not for export."""
    return bool(st.session_state.get("is_draft"))


def first_result() -> Any:
    """What the work behind a `provisional` call of `ready` has reported so far, if anything."""
    return st.session_state.first_result


def begin(status: Any) -> None:
    st.session_state.update(pending=[], status=status, first_result=None, serial=0, drawn=[])
    st.session_state.is_draft = st.session_state.may_thin = False


def finish() -> None:
    """With the page drawn, wait for whatever it was drawn without, then draw it again."""
    for study, stages, lane, note, until_news in st.session_state.get("pending", ()):
        try:
            _complete(study, stages, lane, st.session_state.status, note, until_news)
        except Interrupted as stop:
            with st.session_state.status:
                stop.show()
            return
        except Ambiguous as question:
            with st.session_state.status:
                questions.ask(question)
            return
        st.rerun()
    if st.session_state.may_thin:
        import_module("hdbscan")  # now, so that the draft for a new minPts need not wait a second for it


def _draft(
    study: Study, stages: tuple[str, ...], waiting: str, sampled: bool, has_earlier: bool, place: Any
) -> tuple[Study, str, Study] | None:
    """A draft that is ready to draw, the words that mark it, and the study to work on next.

    The draft is made before the slow work starts, so that it has the cores.
    """
    from fraudlab import drafts

    if study.is_draft:
        return None
    if sampled and (found := drafts.of_tree(study, waiting)):
        for name in stages:  # here, since a worker would take longer to load the table
            getattr(found[0], name)
        return *found, study
    found = None if has_earlier else (sampled and drafts.of_map(study)) or drafts.of_text(study, waiting)
    if not found:
        return None
    first, *later = drafts.steps(found[0])
    if later and not later[0].next_slow(*stages):
        first = later.pop()
    try:
        _complete(first, stages, "+".join(("draft", *stages)), place)
    except Interrupted as stop:  # a sample may lack what the table has
        if stop.message == STOPPED:
            raise
        return None
    return first, found[1], later[0] if later else study


def _advance(study: Study, stages: tuple[str, ...], lane: str) -> Job | None:
    """The job for the next slow stage, or `None` when there is none left."""
    name = study.next_slow(*stages)
    if name is None:
        jobs.release((session.tab(), lane))
        return None
    return _submit(lane, study.inputs_key(name), getattr(type(study), name).slow, run_stage, study, name)


def _complete(
    study: Study, stages: tuple[str, ...], lane: str, place: Any, note: str = "", until_news: bool = False
) -> None:
    while job := _advance(study, stages, lane):
        _await(job, lane, place, note, until_news=until_news)
        if not job.finished.is_set():
            return


def _submit(lane: str, key: str, title: str, function: Callable[..., Any], *arguments: Any) -> Job:
    if st.session_state.setdefault("stopped", {}).get(lane) == key:
        raise Interrupted(STOPPED, lane)
    st.session_state.setdefault("wanted", {})[lane] = key
    return jobs.submit((session.tab(), lane), key, title, function, *arguments)


def _await(
    job: Job,
    lane: str,
    place: Any,
    note: str = "",
    partial: Callable[[Any], object] | None = None,
    until_news: bool = False,
) -> Any:
    awaited = job.news if until_news else job.finished
    if not awaited.wait(0 if note else 0.15):
        with place.container():
            with st.container(horizontal=True, vertical_alignment="center"):
                bar = st.empty()
                st.button(
                    "Cancel", key=f"cancel-{lane}-{_serial()}", type="tertiary", on_click=_stop, args=(lane,)
                )
            below, drawn = st.empty(), None
        while True:
            bar.progress(min(max(job.fraction, 0.02), 1.0), _describe(job, note))
            if partial and job.partial is not drawn:
                drawn = job.partial
                with below.container():
                    partial(drawn)
            if awaited.wait(0.15):
                break
        place.empty()
    return _collect(job, lane) if job.finished.is_set() else None


def _collect(job: Job, lane: str) -> Any:
    if isinstance(job.refusal, Ambiguous):  # which the page asks
        raise job.refusal
    if job.error:
        raise Interrupted(job.error, lane)
    jobs.release((session.tab(), lane))
    return _adopt(job)


def _adopt(job: Job) -> Any:
    if isinstance(job.result, cache.Unstored):
        cache.remember(job.result.kind, job.result.key, job.result.value)
    return job.result


def _describe(job: Job, note: str) -> str:
    left, spent = job.seconds_left, time.monotonic() - job.started
    clock = (
        f" · about {_duration(left)} left"
        if left and spent > 2
        else f" · {_duration(spent)}"
        if spent > 2
        else ""
    )
    return (f":orange-badge[{note}] " if note else "") + literal(job.text or job.title) + clock


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


def _serial() -> int:
    st.session_state.serial += 1
    return st.session_state.serial


def _stop(lane: str) -> None:
    st.session_state.stopped[lane] = st.session_state.wanted[lane]
    jobs.release((session.tab(), lane))


def _retry(lane: str) -> None:
    st.session_state.stopped.pop(lane, None)
    jobs.release((session.tab(), lane))


def _in_a_worker(study: Study, name: str) -> bool:
    """Run a large table's slow stage that is read outside `ready`, as when the table is opened."""
    if not get_script_run_ctx(suppress_warning=True) or not study.is_large or study.thin_tree:
        return False
    lane, title = (get_ident(), name), getattr(type(study), name).slow
    job = jobs.submit(lane, study.inputs_key(name), title, run_stage, study, name)
    try:
        with st.spinner(title, show_time=True):
            job.finished.wait()
    finally:
        jobs.release(lane)
    if job.error:
        raise job.refusal or UserError(job.error)
    _adopt(job)
    return True


StageGraph.elsewhere = _in_a_worker
