"""The Classifier page's controls, and its parts that hold state."""

import pandas as pd
import streamlit as st

from fraudlab.charts import curves, summaries
from fraudlab.evaluation import comparison
from fraudlab.metrics import Confusion, Curve
from fraudlab.models.classifiers import CLASSIFIERS, entry
from fraudlab.models.ensembles import Decision
from fraudlab.models.resampling.registry import SAMPLERS
from fraudlab.study import Study
from fraudlab.ui import background, controls, elements, review_audit, session, threshold, widgets
from fraudlab.ui.text import say

_SLIDERS = {
    "trees": ("Trees", 10, 500, 10),
    "depth": ("Depth", 1, 12, 1),
    "learning_rate": ("Learning rate", 0.01, 1.0, 0.01),
    "min_split": ("Fewest clients to split", 2, 20, 1),
}


def model_controls() -> None:
    chosen = session.settings().classifier
    usual = {name: e.title for name, e in CLASSIFIERS.items() if not e.advanced or name == chosen}
    controls.choice("classifier", "Classifier", usual)
    controls.segments("features", "Learn from", controls.BLOCKS)
    for knob in entry(chosen).parameters:
        controls.slider(knob, *_SLIDERS[knob])
    study = session.study()
    if (most := study.training.most_rows) and len(study.labelled.rows) > most:
        say(f"Each fold is fitted on a sample of {most:,} clients.", muted=True)


def advanced_controls() -> None:
    with st.expander("Advanced", key="classifier-advanced", on_change="rerun") as advanced:
        if advanced.open:
            titles = {name: e.title for name, e in CLASSIFIERS.items()}
            controls.choice("classifier", "Any classifier", titles, key="any-classifier")
            controls.choice("sampler", "Resampling", dict(SAMPLERS))
            review_audit.incomplete_toggle()
            threshold.fraud_rate_control()


def deciding(study: Study) -> tuple[Decision, str]:
    """The score that the threshold is applied to, and its name; the classifier's until that is ready."""
    if not background.arrived(study, "decision"):
        return study.classifier_decision, "the classifier, not yet blended,"
    blended = study.settings.method == "recommended" and study.recommendation.blend
    return study.decision, "the classifier, blended with the other models," if blended else "the classifier"


def live_curve(curve: Curve, counts: Confusion, at: float) -> None:
    def pick() -> None:
        if picked := st.session_state["live-curve"].selection.get("pick"):
            session.update(rule="fixed", threshold=min(picked[0]["threshold"], 1.0))

    picture = curves.live_threshold(curve, counts, at, session.settings().fraud_rate)
    widgets.chart(
        picture,
        "threshold",
        key="live-curve",
        on_select=pick,
        selection_mode="pick",
        width="content",
        scaled=255 if session.presenting() else 300,
    )
    with st.container(key="controls-drag"):
        say("Drag along the curve to move the threshold.", muted=True)


def grid_search() -> None:
    if (name := session.settings().classifier) not in comparison.GRIDS:
        say(f"The thesis has no grid for {entry(name).title.lower()}; choose boosting or the forest.")
        return
    study = session.study().replace(**{knob: values[0] for knob, values in comparison.GRIDS[name].items()})
    if not widgets.requested("Run the thesis's grid search", study.fingerprint):
        return
    widgets.sample_note(study)

    def draw(results: pd.DataFrame) -> None:
        widgets.chart(summaries.grid(results), "grid search", width="content")

    results = background.call("Grid search", comparison.grid_search, study, partial=draw)
    best = results.to_dict("records")[results["f1"].argmax()]
    f1 = best.pop("f1")
    with elements.row():
        values = ", ".join(f"{knob.replace('_', ' ')} {value:g}" for knob, value in best.items())
        say(f"The best F1 out of fold is {f1:.1%}, with {values}.")
        controls.button("Use these values", best)
    draw(results)
