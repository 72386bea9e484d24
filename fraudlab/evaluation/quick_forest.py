"""The scores of scikit-learn's random forest, without its sorting.

scikit-learn sorts a node's rows again for every column that it tries, which makes the forest the largest cost
of the resampling grid. Here each column is ranked once, and a node counts its rows by rank. Rows and columns
are drawn with scikit-learn's random numbers in its order, so the trees, and the scores, are the same.
"""

from typing import Any

import numpy as np
from numba import njit

_MAX_SEED = 2**31 - 1
_TIE = np.float32(1e-7)  # values closer than this are not split
_FLAT, _NO_CUT = -np.inf, -1e300  # the merit of a column with one value, and with a chain of ties
_FREE = ("n_estimators", "max_depth", "min_samples_split", "random_state", "n_jobs")
compiled = njit(cache=True, nogil=True)


def supports(model: Any) -> bool:
    """Is this a seeded random forest that differs from the stock one only in size?"""
    from sklearn.ensemble import RandomForestClassifier

    if type(model) is not RandomForestClassifier or not isinstance(model.random_state, int):
        return False
    stock = RandomForestClassifier().get_params()
    return all(value == stock[name] for name, value in model.get_params().items() if name not in _FREE)


def forest_shares(
    forest: Any, X: np.ndarray, y: np.ndarray, weight: np.ndarray | None, test: np.ndarray
) -> np.ndarray:
    """`forest.fit(X, y, weight).predict_proba(test)[:, 1]`, for float32 rows without gaps and 0/1 labels."""
    values, ranks = np.zeros(X.T.shape, np.float32), np.empty(X.T.shape, np.int32)
    for column in range(X.shape[1]):
        distinct, ranks[column] = np.unique(X[:, column], return_inverse=True)
        values[column, : len(distinct)] = distinct
    table = (values, ranks, y.astype(np.int8), np.ascontiguousarray(test.T, np.float32))
    chances = None if weight is None else weight / weight.sum()
    rng, total = np.random.RandomState(forest.random_state), np.zeros(len(test))
    for seed in rng.randint(_MAX_SEED, size=forest.n_estimators):
        rng.seed(seed)
        drawn = np.bincount(rng.choice(len(y), len(y), p=chances), minlength=len(y))
        rng.seed(seed)
        state = np.array([rng.randint(_MAX_SEED)], np.int64)
        _grow(table, drawn, state, forest.max_depth or len(y), forest.min_samples_split, total)
    return total / forest.n_estimators


@compiled
def _grow(table: Any, drawn: Any, state: Any, max_depth: int, min_split: int, total: Any) -> None:
    """Grow one tree depth first, carrying the test rows down, and add each leaf's share to their totals."""
    values, ranks, y, test = table
    columns = np.arange(len(ranks)), np.arange(len(ranks))
    scratch = np.zeros((len(y), 2), np.int32), np.empty(len(y) + 1, np.int32)
    stack = [(np.flatnonzero(drawn), np.arange(len(total)), 0, 0)]
    while stack:
        rows, tested, depth, n_flat = stack.pop()
        sizes = np.zeros(2)
        for row in rows:
            sizes[y[row]] += drawn[row]
        column, threshold = -1, 0.0
        if depth < max_depth and len(rows) >= min_split and sizes[0] and sizes[1]:
            column, threshold, n_flat = _choose(table, drawn, rows, sizes, columns, n_flat, state, scratch)
        if column < 0:
            for row in tested:
                total[row] += sizes[1] / (sizes[0] + sizes[1])
            continue
        left, right = _divide(rows, values[column][ranks[column][rows]], threshold)
        tested_left, tested_right = _divide(tested, test[column][tested], threshold)
        stack.append((right, tested_right, depth + 1, n_flat))
        stack.append((left, tested_left, depth + 1, n_flat))


@compiled
def _divide(rows: Any, cells: Any, threshold: float) -> tuple[Any, Any]:
    left, right, n_left = np.empty_like(rows), np.empty_like(rows), 0
    for index in range(len(rows)):
        left[n_left] = right[index - n_left] = rows[index]
        n_left += cells[index] <= threshold
    return left[:n_left], right[: len(rows) - n_left]


@compiled
def _choose(
    table: Any, drawn: Any, rows: Any, sizes: Any, columns: Any, known: int, state: Any, scratch: Any
) -> tuple[int, float, int]:
    """The best split among √d random columns, and how many columns are now known to be flat.

    `order` holds the columns flat in an ancestor, then those found flat here, the untried and the tried.
    """
    order, flat = columns
    wanted, untried, redrawn, found = int(np.sqrt(len(order))), len(order), 0, 0
    best, best_column, best_threshold = _NO_CUT, -1, 0.0
    while untried > known + found and (
        untried == len(order) or len(order) - untried + redrawn + found < wanted
    ):
        place = redrawn + _random(state) % (untried - found - redrawn)
        if place < known:
            target, redrawn = redrawn, redrawn + 1
        else:
            place += found
            merit, threshold = _best_cut(table, order[place], drawn, rows, sizes, scratch)
            if merit > best:
                best, best_column, best_threshold = merit, order[place], threshold
            if merit == _FLAT:
                target, found = known + found, found + 1
            else:
                target = untried = untried - 1
        order[place], order[target] = order[target], order[place]
    for place in range(known):
        order[place] = flat[place]
    for place in range(known, known + found):
        flat[place] = order[place]
    return best_column, best_threshold, known + found


@compiled
def _best_cut(table: Any, column: int, drawn: Any, rows: Any, sizes: Any, scratch: Any) -> tuple[Any, Any]:
    """Minus the least weighted Gini impurity of a cut in this column, and where it is."""
    values, counts = table[0][column], scratch[0]
    present = _count(table[1][column], table[2], drawn, rows, counts, scratch[1])
    best = _FLAT if values[present[-1]] <= values[present[0]] + _TIE else _NO_CUT
    threshold, left_0, left_1 = 0.0, 0.0, 0.0
    for index, rank in enumerate(present):
        left_0, left_1 = left_0 + counts[rank, 0], left_1 + counts[rank, 1]
        counts[rank, 0] = counts[rank, 1] = 0
        if index + 1 < len(present) and values[present[index + 1]] > values[rank] + _TIE:
            merit = -_impurity(sizes[0] - left_0, sizes[1] - left_1) - _impurity(left_0, left_1)
            if merit > best:
                best, threshold = merit, values[rank] / 2.0 + values[present[index + 1]] / 2.0
    return best, threshold


@compiled
def _count(ranks: Any, y: Any, drawn: Any, rows: Any, counts: Any, present: Any) -> Any:
    """Add the rows to `counts` by rank and label, and list the ranks that occur, in order."""
    low, high, size = len(ranks), 0, 0
    for row in rows:
        counts[ranks[row], y[row]] += drawn[row]
        low, high = min(low, ranks[row]), max(high, ranks[row])
    if high - low > 40 * len(rows):  # a few scattered rows are quicker to sort than to look for
        for index, rank in enumerate(np.unique(ranks[rows])):
            present[index], size = rank, size + 1
    else:
        for rank in range(low, high + 1):
            present[size] = rank
            size += counts[rank, 0] + counts[rank, 1] > 0
    return present[:size]


@compiled
def _impurity(zeros: float, ones: float) -> float:
    size = zeros + ones
    return size * (1.0 - (zeros * zeros + ones * ones) / (size * size))


@compiled
def _random(state: Any) -> int:
    """Marsaglia's 32-bit xorshift."""
    x = state[0] or 1
    x ^= (x << 13) & 0xFFFFFFFF
    x ^= x >> 17
    x ^= (x << 5) & 0xFFFFFFFF
    state[0] = x
    return x & _MAX_SEED
