"""The Classifier page's figures and charts: by the file's labels, by the audit, or with neither."""

import numpy as np
import streamlit as st

from fraudlab.charts import curves, summaries
from fraudlab.metrics import Confusion, Curve
from fraudlab.models.ensembles import Decision
from fraudlab.models.estimate import Estimate
from fraudlab.report import audit as audit_words
from fraudlab.study import Study
from fraudlab.ui import background, classifier_parts, review_audit, session, shell, widgets
from fraudlab.ui.text import say


def show(study: Study, decision: Decision, who: str) -> None:
    flagged = decision.cutoff.flag(decision.scores.values)
    audit = None if study.gradable else review_audit.latest(study)
    tabs = {"Scores": lambda: _histogram(study, decision), "What matters": lambda: _importance(study)}
    with st.container():
        if study.gradable:
            curve, counts = _by_labels(study, decision, who, flagged)
            tabs |= {
                "Reliability": lambda: _reliability(study, decision),
                "Grid search": classifier_parts.grid_search,
            }
        elif found := Estimate.of(audit, flagged):
            curve, counts = study.curve(decision, "audit", audit), found.counts
            say(f"By the audit, {audit_words.headline(found)} {decision.warning or ''}")
            review_audit.rates(found)
        else:
            curve = None
            say(f"At this threshold, {who} flags {flagged.sum():,} of {len(flagged):,} clients.")
            review_audit.offer()
    if curve:
        at = decision.cutoff.threshold
        tabs = {"Threshold": lambda: classifier_parts.live_curve(curve, counts, at), **tabs}
        tabs["ROC curve"] = lambda: _roc(curve)
    shell.tabs(tabs, "classifier-tab")


def _by_labels(study: Study, decision: Decision, who: str, flagged: np.ndarray) -> tuple[Curve, Confusion]:
    curve, counts, s = study.curve(decision), study.confusion(flagged), session.settings()
    basis = f"Out of fold on {counts.total:,} training clients, {who}"
    if (first := background.first_result()) and not s.verdicts:  # a fold's own figures count verdicts too
        curve, counts = first.figures(session.study().policy, len(study.folds))
        basis = f"Provisional, on the first fold's {counts.total:,} clients, the classifier"
    sentence = (
        f"{basis} catches {counts.tp:,} of {counts.tp + counts.fn:,} frauds and wrongly flags {counts.fp:,}."
    )
    say(f"{sentence} {decision.warning or ''}")
    more = {"Average precision": f"{curve.average_precision:.1%}"}
    if s.fraud_rate:
        more[f"Precision at {s.fraud_rate * 100:g}% fraud"] = f"{counts.at_rate(s.fraud_rate).precision:.1%}"
    if s.rule == "cost":
        more["Cost of errors"] = f"{counts.fn * s.miss_cost + counts.fp * s.alarm_cost:,.0f}"
    widgets.rates(counts, **more)
    return curve, counts


def _histogram(study: Study, decision: Decision) -> None:
    rows = study.labelled.rows
    scores = decision.scores.values[rows]
    unsure = ((scores > 0.1) & (scores < 0.9)).sum()
    say(
        f"{unsure:,} of {len(scores):,} training clients score between 10% and 90%; the rest are clear cases."
    )
    widgets.chart(
        curves.score_histogram(study.labels[rows], scores, decision.cutoff.threshold), "score histogram"
    )


def _importance(study: Study) -> None:
    top = background.ready("importance", study=study).importance[:12]
    say(f"{top['feature'][0]} moves scores the most.")
    widgets.chart(summaries.importance(top), "feature importance")


def _roc(curve: Curve) -> None:
    say(f"A fraud outscores a legitimate client {curve.auc:.1%} of the time (the area under the curve).")
    widgets.chart(curves.roc(curve), "ROC curve")


def _reliability(study: Study, decision: Decision) -> None:
    rows, y = study.judged("folds")
    scores = decision.scores.values[rows]
    say(
        f"The scores add up to {scores.sum():,.0f} frauds, and there are {y.sum():,}. "
        "On the diagonal, a score is the chance of fraud."
    )
    widgets.chart(curves.reliability(y, scores), "reliability")
