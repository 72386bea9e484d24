"""Which clients train and which test, and the folds inside the training clients."""

import numpy as np
import pandas as pd

from fraudlab.data.cells import among
from fraudlab.data.names import Headers
from fraudlab.data.table import Table
from fraudlab.errors import UserError

TRAIN, TEST, GAP = 0, 1, 2
FOLDS = 5
LARGE = 100_000  # from this many labelled training rows, three folds are as steady as five
_WORDS = {
    "train": TRAIN,
    "training": TRAIN,
    "0": TRAIN,
    "false": TRAIN,
    "test": TEST,
    "testing": TEST,
    "1": TEST,
    "true": TEST,
}


def twin_groups(table: Table) -> np.ndarray:
    """A number for each row, shared by rows with the same non-blank text and the same values.

    With no text column the values alone decide, unless they vary so little that equal rows are just chance.
    """
    roles, frame = table.roles, table.frame
    columns = [*roles.text, *roles.numeric, *roles.categorical]
    hashes = pd.util.hash_pandas_object(frame[columns], index=False)
    if roles.text:
        telling = np.flatnonzero(np.any([frame[c] != "" for c in roles.text], axis=0))
    else:
        telling = np.arange(len(frame) if hashes.nunique() >= min(100, len(frame) / 2) else 0)
    group = np.arange(len(frame))
    _, first, which = np.unique(hashes.to_numpy()[telling], return_index=True, return_inverse=True)
    group[telling] = telling[first][which]
    return pd.factorize(group)[0]


def random_sides(
    groups: np.ndarray, test_share: float, seed: int, strata: np.ndarray | None = None
) -> np.ndarray:
    """Hold out whole groups. Without `strata` the draw is blind to labels, so no label can move a row."""
    sizes = np.bincount(groups)
    order = np.random.default_rng(seed).permutation(len(sizes))
    stratum = np.zeros(len(sizes), np.int8)
    if strata is not None:
        stratum[groups] = strata
    side = np.full(len(sizes), TRAIN, np.int8)
    for value in np.unique(stratum):
        members = order[stratum[order] == value]
        room = test_share * sizes[members].sum()
        members = members[sizes[members] <= max(room / 2, 1)]  # one huge group must not be the whole test
        side[members[np.cumsum(sizes[members]) - sizes[members] / 2 <= room]] = TEST
    return side[groups]


def later_sides(table: Table, twins: np.ndarray, test_share: float, gap_days: int) -> np.ndarray:
    """Test on the latest clients, leaving out the days before them whose labels would not yet be known."""
    if not table.roles.time or table.frame[table.roles.time].isna().all():
        raise UserError("Testing on later clients needs a time column; choose one under the column roles.")
    when = table.frame[table.roles.time].groupby(twins).transform("min")
    start = when.quantile(1 - test_share)
    return np.select([when > start, when > start - pd.Timedelta(days=gap_days)], [TEST, GAP], TRAIN).astype(
        np.int8
    )


def joined_groups(twins: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Groups that keep both twins and the members of `groups` together; -1 there is no group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset, member = twins.max() + 1, groups >= 0
    size = offset + groups.max() + 1
    links = coo_array(
        (np.ones(member.sum(), bool), (twins[member], offset + groups[member])), shape=(size, size)
    )
    return connected_components(links, directed=False)[1][twins]


def column_groups(table: Table, column: str | None) -> np.ndarray:
    values = _column(table, column)
    return pd.factorize(values.mask(values == ""))[0]


def column_sides(table: Table, column: str | None) -> np.ndarray:
    words = _column(table, column).astype("str").str.strip().str.lower().str.removesuffix(".0")
    sides = words.map(_WORDS)
    if sides.isna().any():
        raise UserError(
            f"The split column {column!r} must say train or test in every row, "
            f"but holds {words[sides.isna()].iloc[0]!r}."
        )
    return sides.to_numpy(np.int8)


def _column(table: Table, column: str | None) -> pd.Series:
    if not column:
        raise UserError("Name the column to split by.")
    return table.frame[Headers(table.frame.columns).require(column)]


def overlap(table: Table, twins: np.ndarray, sides: np.ndarray) -> list[str]:
    """What test clients have in common with training clients, which can flatter a test figure."""
    train, test, roles = sides == TRAIN, (sides == TEST) & (table.labels >= 0), table.roles
    shared = {"are exact copies of a training client": np.isin(twins[test], twins[train])}
    if roles.text:
        text = pd.util.hash_pandas_object(table.frame[list(roles.text)], index=False)
        worded = np.any([table.frame[c] != "" for c in roles.text], axis=0)
        shared["have the same text as a training client"] = text[test & worded].isin(text[train])
    else:
        values = pd.util.hash_pandas_object(table.frame[[*roles.numeric, *roles.categorical]], index=False)
        shared["have the same values as a training client"] = values[test].isin(values[train])
    if roles.id:
        ids = table.frame[roles.id]
        shared["have the id of a training client"] = among(ids[test & (ids != "")], ids[train])
    return [
        f"{rows.sum():,} of the {test.sum():,} test clients {what}."
        for what, rows in shared.items()
        if rows.any()
    ]


def shortage(labels: np.ndarray, in_file: np.ndarray, twins: np.ndarray) -> str | None:
    """Why nothing can be learned from these training rows, if that is so."""
    if (labels < 0).all() and (in_file < 0).all():
        return (
            "This table has no labels, so nothing can be trained; name its label column, "
            "or mark some clients on the Review page."
        )
    for value, kind in ((1, "fraud"), (0, "legitimate")):
        distinct = np.count_nonzero(np.bincount(twins[labels == value]))
        if distinct < FOLDS:
            return (
                f"Training needs at least {FOLDS} distinct {kind} clients, "
                f"but the training rows hold {distinct} "
                f"(the whole table has {np.count_nonzero(in_file == value):,}); label more clients."
            )
    return None


def draw_folds(labels: np.ndarray, twins: np.ndarray, seed: int) -> np.ndarray:
    """Each labelled training row's fold, stratified and keeping twins together; -1 for every other row."""
    rows = np.flatnonzero(labels >= 0)
    groups = pd.factorize(twins[rows])[0]
    fraud = np.bincount(groups, labels[rows]) / np.bincount(groups)
    order = np.lexsort((np.random.default_rng(seed).random(len(fraud)), fraud))
    fold = np.empty(len(order), np.int8)
    fold[order] = np.arange(len(order)) % (FOLDS if len(rows) < LARGE else 3)
    folds = np.full(len(labels), -1, np.int8)
    folds[rows] = fold[groups]
    return folds


def thin(rows: np.ndarray, limit: int | None, labels: np.ndarray | None = None) -> np.ndarray:
    """At most `limit` of `rows`, always the same ones; given labels, the rarer class gets up to half."""
    if limit is None or len(rows) <= limit:
        return rows
    rows = np.random.default_rng(0).permutation(rows)
    if labels is None:
        return np.sort(rows[:limit])
    rare, common = sorted((rows[labels[rows] == 1], rows[labels[rows] != 1]), key=len)
    rare = rare[: limit // 2]
    return np.sort(np.r_[rare, common[: limit - len(rare)]])
