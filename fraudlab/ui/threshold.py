"""The controls for the one threshold, and for which method it belongs to."""

import streamlit as st

from fraudlab.models.ensembles import METHODS
from fraudlab.ui import controls, session

RULES = {
    "f1": "Best F1",
    "mcc": "Best MCC",
    "precision": "A precision floor",
    "cost": "Costs of a miss and a false alarm",
    "value": "The most value stopped",
    "budget": "A review budget in clients",
    "hours": "A review budget in hours",
    "fixed": "The slider",
}


def rule_controls(threshold: float) -> None:
    """How the threshold is set. `threshold` is where that has put it."""
    if session.settings().rule == "fixed":  # the figures may be out of date, but the slider never is
        threshold = session.settings().threshold
    rule = controls.choice(
        "rule",
        "Set the threshold by",
        RULES,
        store=lambda new: {"rule": new, "threshold": min(threshold, 1.0)} | _some_value_column(new),
    )
    if rule == "precision":
        controls.slider("precision_floor", "Lowest precision", 0.05, 1.0, 0.01, format="percent")
    elif rule == "cost":
        cost_controls()
    elif rule == "value":
        value_control()
        controls.number("alarm_cost", "Cost of a false alarm, in the same unit", 0.0, 1.0, format="%g")
    elif rule == "budget":
        controls.number("budget", "Clients to review", 0, 10)
    elif rule == "hours":
        with st.container(horizontal=True):
            controls.number("review_hours", "Reviewer-hours", 0.0, 1.0, format="%g")
            controls.number("review_minutes", "Minutes a client", 0.5, 1.0, format="%g")
    controls.slider(
        "threshold",
        "Threshold",
        0.0,
        1.0,
        0.005,
        value=round(min(threshold, 1.0), 3),
        store=lambda new: {"threshold": new, "rule": "fixed"},
        format="percent",
    )


def cost_controls() -> None:
    with st.container(horizontal=True):
        controls.number("miss_cost", "Cost of a miss", 0.0, 10.0, format="%g")
        controls.number("alarm_cost", "Of a false alarm", 0.0, 1.0, format="%g")


def value_control() -> None:
    none = {} if session.settings().rule == "value" else {"": "None"}
    titles = none | {name: name for name in _numbers()}
    own = session.settings().value_column or ""
    controls.choice(
        "value_column", "Value column", titles, value=own, store=lambda new: {"value_column": new or None}
    )


def _numbers() -> list[str]:
    return list(session.study().table.frame.select_dtypes("number"))


def _some_value_column(rule: str) -> dict[str, str | None]:
    wanted = rule == "value" and not session.settings().value_column
    return {"value_column": next(iter(_numbers()), None)} if wanted else {}


def fraud_rate_control() -> None:
    rate = session.settings().fraud_rate
    controls.bound(
        st.number_input,
        "fraud_rate",
        "Your real fraud rate, in %",
        value=None if rate is None else rate * 100,
        store=lambda new: {"fraud_rate": new / 100 if new else None},
        min_value=0.0,
        max_value=100.0,
        format="%g",
        placeholder="As in this table",
        help="Precision, and the threshold that depends on it, are restated at this rate.",
    )


def method_control() -> None:
    controls.choice("method", "Flag clients by", {"recommended": METHODS["recommended"]} | METHODS)
