"""A small table with its own vectors, so that a whole study takes a second and needs no text model."""

import numpy as np
import pandas as pd

from fraudlab import Settings, Study

QUICK = {"projection": "pca", "trees": 20, "min_pts": 5}


def clients(rows=600, seed=0):
    """Two fraud rings among legitimate clients, with some labels wrong or missing; and their vectors."""
    rng = np.random.default_rng(seed)
    group = rng.choice(4, rows, p=[0.1, 0.1, 0.4, 0.4])
    fraud = (group < 2) ^ (rng.random(rows) < 0.04)
    shared = np.array(["Get free followers right now", "Cheap plays for your track", "", ""])[group]
    private = ["".join(rng.choice(list("bcdfghjklmnp"), 12)) for _ in range(rows)]
    frame = pd.DataFrame(
        {
            "client_id": [f"app-{n}" for n in rng.choice(10**7, rows, replace=False) + 10**7],
            "description": np.where(group < 2, shared, [f"A music player by {word}" for word in private]),
            "created_at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
            "owner": np.array(["owner-alpha", "owner-beta", "owner-gamma", "owner-delta"])[group],
            "requests": rng.poisson(np.array([90, 40, 10, 12])[group]),
            "deleted": pd.Series(fraud, dtype="Int8").mask(rng.random(rows) < 0.05),
        }
    )
    return frame, (8 * np.eye(4, 6)[group] + rng.normal(size=(rows, 6))).astype(np.float32)


def saved_study(folder, frame=None, name="clients.csv", **settings):
    """A study of `frame`, or of `clients()`, written to a file in `folder`."""
    usual, vectors = clients()
    (usual if frame is None else frame).to_csv(folder / name, index=False)
    np.save(folder / "vectors.npy", vectors)
    return Study(folder / name, Settings(**{**QUICK, "vectors": folder / "vectors.npy", **settings}))
