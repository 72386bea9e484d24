"""Clients as rows of a table for people: who they are, their label and verdict, and their own values."""

import numpy as np
import pandas as pd

from fraudlab.data import names
from fraudlab.data.loading import SIDE
from fraudlab.data.standing import VERDICTS, Standing
from fraudlab.study import Study

LABELS = np.array(["legitimate", "fraud", ""])  # an unlabelled client is -1
VERDICT_NAMES = np.array([*VERDICTS, ""])  # and so is one with no verdict


def listing(study: Study, rows: np.ndarray, now: Standing, **more: object) -> pd.DataFrame:
    """The id, `more`, the label, the verdict and its note, then every other column, with text first."""
    table, roles = study.table, study.table.roles
    ours = {
        roles.id or "row": table.ids[rows],
        "label": LABELS[table.labels[rows]],
        "verdict": VERDICT_NAMES[now.codes[rows]],
        "note": now.actions["note"].reindex(now.of_row[rows], fill_value="").to_numpy(object),
    }
    first = [*roles.text, *roles.moments, *roles.categorical]
    own = [c for c in dict.fromkeys([*first, *table.frame]) if c not in (roles.id, roles.label, SIDE)]
    identity, *judged = ours.items()
    added = [identity, *more.items(), *judged]
    frame = pd.concat(
        [
            pd.DataFrame(dict(enumerate(values for _, values in added))),
            table.frame[own].iloc[rows].reset_index(drop=True),
        ],
        axis=1,
    )
    return frame.set_axis(names.distinct([*(name for name, _ in added), *own]), axis=1)
