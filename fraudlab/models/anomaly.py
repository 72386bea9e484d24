"""How unusual each client is, for tables with no labels."""

import numpy as np

from fraudlab.data.splits import thin
from fraudlab.features.inputs import CHUNK, Inputs, in_chunks


def anomaly_scores(inputs: Inputs, train: np.ndarray, seed: int) -> np.ndarray:
    """An isolation forest's score, from 0 to 1. It ranks clients; it is not a chance of fraud."""
    from sklearn.ensemble import IsolationForest

    # A column for one rare category isolates its members at once, and would crowd out everything else.
    columns = [i for i, f in enumerate(inputs.features) if f.kind != "category"] or slice(None)

    def numbers(rows: np.ndarray) -> np.ndarray:
        text = [] if inputs.components is None else [inputs.components[rows, :8]]
        return np.hstack([np.arcsinh(np.nan_to_num(inputs.behaviour[rows][:, columns])), *text])

    forest = IsolationForest(n_estimators=200, random_state=seed).fit(
        numbers(thin(np.flatnonzero(train), CHUNK))
    )
    return in_chunks(
        lambda rows: -forest.score_samples(numbers(rows)), np.arange(len(inputs)), "Finding unusual clients"
    )
