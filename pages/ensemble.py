import streamlit as st

from fraudlab.charts import curves
from fraudlab.evaluation import comparison, holdup
from fraudlab.metrics import Confusion
from fraudlab.models.ensembles import METHODS
from fraudlab.report import audit
from fraudlab.study import Study
from fraudlab.ui import (
    background,
    controls,
    elements,
    fine_tuning,
    model_parts,
    review_audit,
    session,
    shell,
    threshold,
    widgets,
)
from fraudlab.ui.text import say


def results(study: Study) -> None:
    """Every method's figures: on the test clients or, where labels cannot grade, by the audit."""
    room = widgets.down_to_the_edge("results", 150)
    with room, elements.row("bottom"):
        words = st.container()
        with st.container(key="controls", width=190):
            threshold.method_control()
        download = st.container(width="content")
    if study.can_grade("test"):
        (rows, y), table = study.judged("test"), comparison.method_table(study)
        counts = {method: Confusion.of(y, found.flagged[rows]) for method, found in study.decisions().items()}
        answer, basis = comparison.verdict(study), comparison.basis(study)
    else:
        estimates = study.estimates(review_audit.latest(study))
        counts = {method: found.counts for method, found in estimates.items()}
        table, chosen = comparison.audit_table(estimates), estimates[study.settings.method]
        answer, basis = f"By the audit, {audit.headline(chosen)}", audit.basis(chosen)
    with words:
        say(answer + (f" ⚠ {study.decision.warning}" if study.decision.warning else ""))
        say(basis, muted=True)
    with download:
        widgets.download_table(table, "ensemble")
    matrices = curves.matrices({title: counts[method] for method, title in METHODS.items()})
    with room:
        widgets.results_table(table)
        widgets.chart(matrices, "confusion matrices", basis, height="stretch")


def disagreements(study: Study) -> None:
    say(comparison.gain_summary(study))
    split = comparison.disagreements(study)
    widgets.table(split[:500], {"Score": widgets.percent_column()}, "disagreements", height=380)
    widgets.download_table(split, "disagreements")


def thesis_tables(study: Study) -> None:
    widgets.sample_note(study)
    st.subheader("Which classifier, on which features?")
    widgets.filling_table("classifiers", comparison.classifier_table, study)
    st.subheader("Which space gives the purest clusters?")
    widgets.filling_table("clustering spaces", comparison.space_table, study)


def hold_up(study: Study) -> None:
    st.subheader("Is it better than something simple?")
    widgets.filling_table("baselines", holdup.baseline_table, study)
    st.subheader("Does it hold on clients unlike those it learned from?")
    with elements.row("bottom", key="controls-holdup"):
        columns = holdup.grouping_columns(study)
        group = st.selectbox(
            "Also hold out whole groups of", columns, None, placeholder="No column", width=280
        )
        controls.number("gap_days", "Days that a label takes to arrive", 0, 1, width=240)
    if widgets.requested("Refit and test under each split", study.identity):
        widgets.sample_note(study)
        widgets.filling_table("splits", holdup.split_table, study, group)


BY_LABELS = {
    "Where they disagree": disagreements,
    "The thesis's other tables": thesis_tables,
    "Will it hold up?": hold_up,
    "Fine-tune the text": fine_tuning.show,
}

with shell.page("Are classifier and clusters better together?", presets=True):
    session.study().examples  # noqa: B018  (says at once why a table cannot be trained on)
    study = background.ready("scored", "clusters", "recommendation")
    by_labels = BY_LABELS if study.can_grade("test") else {}
    shell.tabs({"Results": results, **by_labels, "Use the detector": model_parts.show}, "ensemble-tab", study)
