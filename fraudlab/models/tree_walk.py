"""Walk rows down a forest. It stands apart so that numba is imported only when there are rows to score."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, boundscheck=True)  # the arrays may come from a file
def leaf_sums(
    x: np.ndarray, roots: np.ndarray, column: np.ndarray, value: np.ndarray, jump: np.ndarray
) -> np.ndarray:
    """For each row, the sum over trees of the value of the leaf that it reaches."""
    sums = np.zeros(len(x))
    for root in roots:
        for row in range(len(x)):
            node = root
            while column[node] >= 0:
                node += 1 + np.uint32(jump[node]) * (x[row, column[node]] > value[node])
            sums[row] += value[node]
    return sums
