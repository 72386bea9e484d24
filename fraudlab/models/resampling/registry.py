"""The samplers by name, and one way to run any of them."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudlab.errors import UserError

SAMPLERS = {
    "none": "No resampling",
    "class_weights": "Class weights",
    "random_under": "Random under-sampling",
    "cluster_centroids": "Cluster centroids",
    "tomek_links": "Tomek links",
    "neighbourhood_cleaning": "Neighbourhood cleaning",
    "near_miss": "NearMiss-1",
    "random_over": "Random over-sampling",
    "smote": "SMOTE",
    "adasyn": "ADASYN",
    "kmeans_centroid": "K-means centroid",
    "autoencoder": "Autoencoder clustering",
}
_RARE_ROWS_NEEDED = {"smote": 6, "adasyn": 6, "near_miss": 3, "kmeans_centroid": 2, "autoencoder": 2}


@dataclass(frozen=True)
class Resampled:
    """A rebalanced training set. `origin` is each row's position in the input, or -1 if it was invented."""

    X: np.ndarray
    y: np.ndarray
    origin: np.ndarray
    weight: np.ndarray | None = None


def make_sampler(name: str, seed: int = 0) -> Any:
    """The imbalanced-learn sampler called `name`; None for the two choices that move no rows."""
    if name not in SAMPLERS:
        raise UserError(f"There is no sampler called {name!r}: choose from {', '.join(SAMPLERS)}.")
    if name in ("none", "class_weights"):
        return None
    from imblearn import over_sampling, under_sampling

    from fraudlab.models.resampling.autoencoder_clustering import AutoencoderClusteringSampler
    from fraudlab.models.resampling.cluster_centroids import ClusterCentroidsSampler
    from fraudlab.models.resampling.kmeans_centroid import KMeansCentroidSampler

    sampler = {
        "random_under": under_sampling.RandomUnderSampler,
        "cluster_centroids": ClusterCentroidsSampler,
        "tomek_links": under_sampling.TomekLinks,
        "neighbourhood_cleaning": under_sampling.NeighbourhoodCleaningRule,
        "near_miss": under_sampling.NearMiss,
        "random_over": over_sampling.RandomOverSampler,
        "smote": over_sampling.SMOTE,
        "adasyn": over_sampling.ADASYN,
        "kmeans_centroid": KMeansCentroidSampler,
        "autoencoder": AutoencoderClusteringSampler,
    }[name]()
    return sampler.set_params(random_state=seed) if "random_state" in sampler.get_params() else sampler


def rebalance(name: str, X: np.ndarray, y: np.ndarray, seed: int = 0) -> Resampled:
    """Run a sampler on scaled rows without gaps, and 0/1 labels. UserError says why it cannot."""
    sampler = make_sampler(name, seed)
    if name == "none":
        return Resampled(X, y, np.arange(len(y)))
    counts = np.bincount(y, minlength=2)
    if counts.min() < (needed := _RARE_ROWS_NEEDED.get(name, 1)):
        raise UserError(
            f"{SAMPLERS[name]} needs {needed} rows of the rare class in each training fold and one has "
            f"{counts.min()}: label more or choose another sampler."
        )
    if sampler is None:
        return Resampled(X, y, np.arange(len(y)), (len(y) / (2 * counts))[y.astype(int)])
    new_X, new_y = _run(name, sampler, X, y)
    return Resampled(new_X, new_y, _origin(name, sampler, y, new_y))


def resample(
    name: str, X: np.ndarray, y: np.ndarray, seed: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Rebalance raw rows, which may be unscaled and hold NaN: (rows in the same units, labels, weights).

    Real rows come back untouched. An invented row has the gaps of the nearest real row of its class, or a
    model would recognise the class by having none.
    """
    from fraudlab.models.resampling.space import SamplingSpace

    if name in ("none", "class_weights"):
        return X, y, rebalance(name, X, y).weight
    space = SamplingSpace().fit(X)
    scaled = space.transform(X)
    result = rebalance(name, scaled, y, seed)
    rows, invented = X[result.origin].astype(np.float32), result.origin < 0
    if invented.any():
        new = space.inverse_transform(result.X[invented])
        peers = y == result.y[invented][0]
        _restore_real_values(new, result.X[invented], X[peers], scaled[peers])
        if (gaps := np.isnan(X[peers])).any():
            from sklearn.metrics import pairwise_distances_argmin

            new[gaps[pairwise_distances_argmin(result.X[invented], scaled[peers])]] = np.nan
        rows[invented] = new
    return rows, result.y, None


def _restore_real_values(new: np.ndarray, new_scaled: np.ndarray, X: np.ndarray, scaled: np.ndarray) -> None:
    """Scaling and back turns 3 into 3.0000002, by which a tree would tell invented rows from real ones."""
    for column in range(X.shape[1]):
        if len(real := np.flatnonzero(np.isfinite(X[:, column]))):
            values, first = np.unique(scaled[real, column], return_index=True)
            place = np.searchsorted(values, new_scaled[:, column]).clip(max=len(values) - 1)
            same = values[place] == new_scaled[:, column]
            new[same, column] = X[real[first[place[same]]], column]


def _run(name: str, sampler: Any, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning

    title, remedy = SAMPLERS[name], "choose another sampler."
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # duplicate rows
            new_X, new_y = sampler.fit_resample(X, y)
    except (RuntimeError, ValueError) as error:
        if name == "adasyn" and isinstance(error, RuntimeError):
            reason = "finds no border to strengthen, because the classes are separated"
        elif name == "adasyn":
            reason = "has nothing to add, because the classes are nearly balanced"
        else:
            reason = f"cannot run on these rows ({str(error).rstrip('.')})"
        raise UserError(f"{title} {reason}: {remedy}") from error
    if len(np.unique(new_y)) < 2:
        raise UserError(f"{title} removes a whole class from these rows: {remedy}")
    return new_X, new_y


def _origin(name: str, sampler: Any, y: np.ndarray, new_y: np.ndarray) -> np.ndarray:
    if hasattr(sampler, "sample_indices_"):
        return sampler.sample_indices_
    origin = np.full(len(new_y), -1)
    if name == "cluster_centroids":  # keeps the rare class in order, and replaces the other
        replaced = list(sampler.sampling_strategy_)
        origin[~np.isin(new_y, replaced)] = np.flatnonzero(~np.isin(y, replaced))
    else:  # over-samplers append
        origin[: len(y)] = np.arange(len(y))
    return origin
