"""Who in a group shares what."""

import numpy as np
import pandas as pd

from fraudlab.data.splits import thin
from fraudlab.features.link_graph import HUB
from fraudlab.study import Study

DRAWN = 60  # clients


def sharing(study: Study, rows: np.ndarray) -> pd.DataFrame:
    """One row for each client and value that it shares with another of them: `row`, `kind` and `value`.

    Hubs are left out, and of a large group so are all but the first clients of its most shared values.
    """
    traces, rows = study.traces, thin(rows, 1_000)
    parts = [
        pd.DataFrame({"row": np.arange(len(traces)), "kind": column, "value": hashes})[
            np.isin(hashes, hashes[rows])
        ]
        for column, hashes in traces.values.items()
    ]
    if study.links:
        links = study.links.links
        near = np.isin(links.value, links.value[np.isin(links.client, rows)])
        kinds = np.array(links.kinds)[links.kind[near]]
        parts.append(pd.DataFrame({"row": links.client[near], "kind": kinds, "value": links.value[near]}))
    if not parts:
        return pd.DataFrame(columns=["row", "kind", "value"])
    held = pd.concat(parts, ignore_index=True).query("value != 0")
    by_value = held.assign(inside=held["row"].isin(rows)).groupby(["kind", "value"])["inside"]
    inside, everyone = by_value.transform("sum"), by_value.transform("size")
    held = held[held["row"].isin(rows) & (inside > 1) & ((everyone <= HUB) | (2 * inside > everyone))]
    held = held.assign(inside=inside).sort_values(["inside", "value"], ascending=False, kind="stable")
    return held[held["row"].isin(held["row"].unique()[:DRAWN])][["row", "kind", "value"]]
