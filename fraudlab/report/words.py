"""Figures as a report spells them."""

import pandas as pd

from fraudlab.clusters.creation import day
from fraudlab.metrics import ratio, wilson


def percent(share: float) -> str:
    """One decimal, and more where that would read as none or as all."""
    if 0 < share < 0.001:
        return f"{share:.3%}" if share >= 0.00001 else "under 0.001%"
    if 0.999 < share < 1:
        return f"{min(share, 0.99999):.3%}"
    return f"{share:.1%}".replace(".0%", "%")


def span(low: float, high: float) -> str:
    return f"{percent(round(low, 9))} to {percent(round(high, 9))}"


def share_of(hits: int, trials: int) -> str:
    """A share with its interval."""
    return f"{percent(ratio(hits, trials))} (95% interval {span(*wilson(hits, trials))})"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def amount(value: float) -> str:
    """A cost or an expected count: whole when it is large."""
    return (
        f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) < 1 else f"{round(value, 1):g}"
    )


def period(times: pd.Series) -> str:
    """When the first and the last were created."""
    if times.isna().all():
        return ""
    first, last = day(times.min()), day(times.max())
    return f"on {first}" if first == last else f"from {first} to {last}"


def duration(minutes: float) -> str:
    value, unit = (minutes, "minute") if minutes < 90 else (minutes / 60, "hour")
    return f"{amount(value)} {unit}{'' if amount(value) == '1' else 's'}"
