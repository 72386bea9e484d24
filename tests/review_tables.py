"""A small table with planted groups, and a study of it that needs no text model."""

import numpy as np
import pandas as pd

from fraudlab import Settings, Study

QUICK = Settings(space="behaviour", features="behaviour", projection="none", trees=20, eps=0.35, min_pts=5)
RING, BLANK, NEW = np.arange(300, 360), np.arange(0, 300, 5), np.arange(760, 780)
MISSED, WRONG = RING[30:33], np.array([401, 402, 403])  # labelled legitimate, and labelled fraud, in error
_WORDS = "jazz radio mixer lyrics chart party vinyl studio tempo piano remix alarm quiz diary".split()  # noqa: SIM905


def clients(seed=0, rows=800):
    """Ordinary clients; a ring; some with only a blank description in common; and a new, unlabelled group."""
    rng = np.random.default_rng(seed)
    hours, steps = rng.uniform(12, 36, rows), rng.integers(20, 200, rows)
    hours[RING[1:]], steps[RING[1:]], hours[NEW[1:]] = 0.01, 1, 0.01
    frame = pd.DataFrame(
        {
            "client_id": [f"c{number}" for number in 10_000 + steps.cumsum()],
            "name": [" ".join(rng.choice(_WORDS, 3)) for _ in range(rows)],
            "description": [" ".join(rng.choice(_WORDS, 6)) for _ in range(rows)],
            "created_at": pd.Timestamp("2022-01-01") + pd.to_timedelta(hours.cumsum().round(2), unit="h"),
            "country": rng.choice(["SE", "DE", "BR"], rows),
            "requests": rng.lognormal(5, 1, rows).round(),
            "users": rng.lognormal(2, 1, rows).round(1),
            "errors": rng.random(rows).round(3),
            "deleted": 0.0,
        }
    )
    frame.loc[RING, "name"] = [f"stream booster {number}" for number in range(len(RING))]
    frame.loc[RING, ["country", "requests", "users", "errors", "deleted"]] = "NU", 90_000, 0.1, 0.99, 1
    frame.loc[RING, "requests"] += rng.integers(0, 5_000, len(RING))
    frame.loc[NEW, ["country", "requests", "users", "errors", "deleted"]] = "TV", 1, 900, 0.001, np.nan
    frame.loc[NEW, "users"] += rng.integers(0, 50, len(NEW))
    frame.loc[BLANK, "description"] = ""
    frame.loc[MISSED, "deleted"], frame.loc[WRONG, "deleted"] = 0, 1
    return frame


def study_of(frame, **changes):
    """Every third row is held out."""
    return Study(frame, QUICK.replace(**changes), split=np.arange(len(frame)) % 3 == 2)
