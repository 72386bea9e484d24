"""The Data page's controls: where the table comes from, and what its columns are for."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from fraudlab.data.labels import classes, fraud_values
from fraudlab.data.loading import with_roles
from fraudlab.data.locations import with_password
from fraudlab.data.roles import Ambiguous
from fraudlab.errors import UserError
from fraudlab.features.inputs import own_vectors
from fraudlab.runtime.paths import SAMPLE_CLIENTS, SAMPLE_LINKS
from fraudlab.settings import THESIS_MODEL, Settings
from fraudlab.study import Study
from fraudlab.ui import controls, elements, navigation, questions, session, widgets
from fraudlab.ui.text import literal, say
from fraudlab.workspace.opening import ROLE_SETTINGS

MODELS = (
    THESIS_MODEL,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
)
ROLES = ("id", "label", "text", "time", "times", "numeric", "categorical", "ignored")
SPLITS = {
    "random": "Drawn at random",
    "stratified": "Drawn at random, stratified",
    "time": "The latest clients",
    "group": "Whole groups of a column",
    "column": "As a column says (train or test)",
}


def is_sample() -> bool:
    return session.view().table == SAMPLE_CLIENTS


def source_controls() -> None:
    _upload("Your table: CSV, TSV, Parquet, Excel or JSON Lines", "table", session.open_table)
    with elements.form_row("path"):
        path = st.text_input("Or a file on this machine", placeholder="A file, folder or glob")
        opened = st.form_submit_button("Open")
    navigation.link("traffic", "Or start from request logs")
    if not is_sample() and st.button("Back to the sample", icon=":material/science:"):
        session.open_table(SAMPLE_CLIENTS)
        st.rerun()
    if opened and path:
        with questions.attempt("Reading the file"):
            session.open_table(Path(path.strip()))
            st.rerun()


def query_controls() -> None:
    origin = session.project().origin()
    address, query = (origin.address, origin.query) if origin and origin.query else ("", "")
    with st.form("query", border=False):
        address = st.text_input("Database URL", address, placeholder="postgresql://user@host/name").strip()
        password = st.text_input("Password, which is not stored", type="password")
        query = st.text_area("Query", query, placeholder="SELECT * FROM clients").strip()
        pressed = st.form_submit_button("Run the query")
    if pressed and not (address and query):
        raise UserError("Fill in both “Database URL” and “Query”.")
    if pressed:
        with questions.attempt("Reading the file"):
            session.open_table(with_password(address, password), query=query)
            st.rerun()


def embedding_controls() -> None:
    s = session.settings()
    if s.vectors:
        say(f"Using your own vectors, from {Path(s.vectors).name}.")
        controls.button("Embed the text instead", {"vectors": None})
        return
    controls.bound(
        st.selectbox,
        "model",
        "Model: any sentence-transformers name or folder",
        list(dict.fromkeys((*MODELS, s.model))),
        accept_new_options=True,
        format_func=lambda name: name.removeprefix("sentence-transformers/"),
    )
    ways = {"auto": "Static above 50,000 clients", "full": "The full model", "static": "Static: far quicker"}
    controls.choice("embedding", "Vectors", ways, value=s.value("embedding"))
    controls.segments("text_mode", "Embed the text columns", {"joint": "Together", "separate": "Separately"})
    _upload("Or your own vectors, one row a client", "vectors", _use_vectors, type="npy")


def links_controls() -> None:
    if links := session.settings().links:
        say(f"Using the links in {Path(links).name}.")
        controls.button("Leave the links out", {"links": None})
        return
    say(
        "Devices, cards, addresses or owners that clients hold. Links join rings and help the detector.",
        muted=True,
    )
    _upload("A file with client_id, kind, value and optionally time", "links", lambda path: _try(links=path))
    if is_sample():
        controls.button("Use the sample's links", {"links": str(SAMPLE_LINKS)})


def split_controls() -> None:
    s = session.settings()
    if s.test_table:
        say(f"Testing on {Path(s.test_table).name}.")
        controls.button("Split one table instead", {"test_table": None})
        return
    splits = list(dict.fromkeys([*SPLITS, s.split]))
    split = st.selectbox(
        "Which clients are held out", splits, splits.index(s.split), lambda name: SPLITS.get(name, "None")
    )
    column = None
    if split in ("group", "column"):
        names = list(Study(session.view().table, s.replace(split="random")).table.frame)
        column = st.selectbox(
            "Column", names, names.index(s.split_column) if s.split_column in names else None
        )
    if (split, column) != (s.split, s.split_column) and (column or split not in ("group", "column")):
        _try(split=split, split_column=column)
        st.rerun()
    if split != "column":
        controls.slider("test_share", "Share held out", 0.1, 0.5, 0.05, format="percent")
    if split == "time":
        controls.number("gap_days", "Days that a label takes to arrive", 0, 1)
    _upload("Or a separate test table", "test", lambda path: _try(test_table=path, split="random"))


def reset_button() -> None:
    """The way back from roles that do not fit this table."""
    s, guesses = session.settings(), {name: getattr(Settings, name) for name in ROLE_SETTINGS}
    if s != s.replace(**guesses):
        controls.button("Guess the roles again", guesses, type="tertiary", icon=":material/undo:")


def leak_controls(study: Study) -> None:
    keep, role = session.settings().keep, study.table.roles.by_column()
    for index, leak in enumerate(study.leaks):
        kept = leak.column in keep
        with elements.row():
            fate = "You put it back, so it is trained on." if kept else "It is not trained on."
            st.warning(
                literal(f"“{leak.column}” gives the label away: it {leak.reason}. {fate}"),
                icon=":material/water_drop:",
            )
            if role[leak.column] not in ("id", "ignored"):
                changes = {"keep": sorted({*keep} ^ {leak.column})}
                controls.button("Leave it out" if kept else "Put it back", changes, key=f"leak-{index}")


def role_editor(study: Study) -> None:
    summary, roles, column = study.columns, study.table.roles, st.column_config
    config = {
        "column": column.TextColumn("Column"),
        "role": column.SelectboxColumn("Role (double-click to change)", options=ROLES, required=True),
        "missing": column.ProgressColumn(
            "Gaps", format="percent", step=0.001, min_value=0, max_value=1, color="gray"
        ),
        "distinct": widgets.count_column("Distinct values"),
        "example": column.TextColumn("Example", width="medium") if session.quoting() else None,
    }
    edited = st.data_editor(
        summary,
        column_config=config,
        disabled=[c for c in config if c != "role"],
        hide_index=True,
        height="stretch",
        row_height=30,
        key=f"{elements.key('roles')}-{study.key('table')}",
    )
    changed = edited[edited["role"] != summary["role"]]
    if len(changed):
        try:
            _try(**with_roles(roles, dict(zip(changed["column"], changed["role"], strict=True))))
        except UserError:
            elements.renew("roles")
            raise
        st.rerun()


def fraud_value_control(study: Study) -> None:
    name, positive = study.table.roles.label, study.table.roles.positive
    if not name or positive is None:
        return
    label = study.table.frame[name]
    values = sorted(classes(label.drop_duplicates()))
    if len(values) <= 2:
        question, values = f"Which value of “{label.name}” means fraud?", sorted({*values, positive})
        controls.bound(st.selectbox, "positive", literal(question), values, value=positive)
        return
    controls.bound(
        st.multiselect,
        "positive",
        literal(f"Which values of “{label.name}” mean fraud?"),
        values,
        value=sorted(fraud_values(positive, values) & {*values}),
        store=lambda chosen: {"positive": "".join(f"{value}," for value in chosen) or None},
        key="fraud-values",
    )


def _try(**changes: Any) -> None:
    """Change settings only if the table can still be read and split under them."""
    with contextlib.suppress(Ambiguous):  # the page will ask
        Study(session.view().table, session.settings().replace(**changes)).sides  # noqa: B018
    session.update(**changes)


def _use_vectors(path: Path) -> None:
    own_vectors(path, len(session.study().table.frame))
    session.update(vectors=path)


def _upload(label: str, name: str, use: Callable[[Path], None], **options: Any) -> None:
    """An uploader that acts once on each file, and is then empty again."""
    if file := st.file_uploader(label, key=elements.key(f"upload-{name}"), **options):
        with questions.attempt("Reading the file"):
            use(session.keep_upload(file))
            elements.renew(f"upload-{name}")
            st.rerun()
