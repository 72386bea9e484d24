"""Take the detector away, or score a new file with it."""

import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from fraudlab.data.locations import with_password
from fraudlab.data.snapshots import as_file
from fraudlab.models.ensembles import priority
from fraudlab.models.thresholds import top
from fraudlab.study import Study, score_file
from fraudlab.ui import background, elements, questions, session, widgets
from fraudlab.ui.text import literal, say


def show(study: Study) -> None:
    current = background.is_current(study)
    command = partial(st.code, language=None, wrap_lines=True)
    save, score = st.columns([2, 3], gap="large")
    with save:
        st.subheader("Run it every night")
        say("The model file holds this very detector and its threshold, and no client text.")
        elements.download(
            "Download the model",
            lambda: _model_bytes(study),
            "detector.fraudlab",
            "primary",
            disabled=not current,
            help=None if current else "The detector is being refitted to your latest settings.",
        )
        command("fraudlab score detector.fraudlab new.csv --out scores.csv")
        say("To learn from the test clients too, save the settings (top right) and run:", muted=True)
        command("fraudlab train TABLE --settings fraudlab.toml --out detector.fraudlab")
    with score:
        st.subheader("Score a new file")
        file = st.file_uploader("New clients, with the same columns; labels are not needed", key="score-file")
        named = None if file else _named_table()
        vectors = st.file_uploader("Their vectors", type="npy") if study.settings.vectors else None
        links = st.file_uploader("Their links") if study.settings.links else None
    table = session.keep_upload(file) if file else named
    if table and current and (vectors or not study.settings.vectors):
        files = (extra and session.keep_upload(extra) for extra in (vectors, links))
        scores = background.call("Scoring", score_file, study, table, *files)
        with score:
            scores_table(scores)


def scores_table(scores: pd.DataFrame, above: int = 420) -> None:
    """A scored file, the most suspicious first, and its download."""
    for warning in scores.attrs["warnings"]:
        st.warning(literal(warning))
    with elements.row():
        say(f"{scores['flagged'].sum():,} of the {len(scores):,} clients are flagged.")
        widgets.download_table(scores, "scores")
    first = top(priority(scores["score"].to_numpy(), scores["flagged"].to_numpy()), 500)
    ours = [
        name for name in ("score", "flagged", "emerging", "campaign", "verdict", "reasons") if name in scores
    ]
    config = {name: widgets.heading(name) for name in ours} | {"score": widgets.percent_column("Score")}
    with widgets.client_text("scores"), widgets.down_to_the_edge("scores", above):
        widgets.table(scores.iloc[first], config, column_order=[scores.columns[0], *ours], height="stretch")


def _named_table() -> Path | None:
    """A table that is read where it lies, once for each press of the button."""
    key = f"to-score-{session.project().key}"
    with st.expander("Or read them from a folder or a database"), st.form("score-source", border=False):
        address = st.text_input("File, folder, glob or database URL").strip()
        with st.container(horizontal=True):
            query = st.text_input("Query, for a database").strip()
            password = st.text_input("Password, which is not stored", type="password", width=220)
        pressed = st.form_submit_button("Score them")
    if pressed:
        st.session_state[key] = None
        with questions.attempt("Reading"):
            st.session_state[key] = address and as_file(with_password(address, password), query or None)
    return st.session_state.get(key) or None


def _model_bytes(study: Study) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        study.detector().save(path := Path(folder) / "model")
        return path.read_bytes()
