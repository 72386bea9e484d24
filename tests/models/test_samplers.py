import numpy as np
import pytest
from imblearn.utils.estimator_checks import estimator_checks_generator
from scipy import stats
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from fraudlab.errors import UserError
from fraudlab.models.resampling.autoencoder import CLUSTER_WEIGHT, ClusteringAutoencoder
from fraudlab.models.resampling.autoencoder_clustering import AutoencoderClusteringSampler
from fraudlab.models.resampling.kmeans_centroid import KMeansCentroidSampler
from fraudlab.models.resampling.registry import SAMPLERS, rebalance, resample
from fraudlab.models.resampling.space import SamplingSpace

OWN = [KMeansCentroidSampler, AutoencoderClusteringSampler]


def raw_rows():
    """Counts of very different sizes, a constant column, one with gaps and an empty one."""
    X, y = make_classification(300, 6, weights=[0.85], class_sep=0.5, random_state=0)
    X = np.column_stack([np.exp(X) * 10.0 ** np.arange(6), np.full(300, 7), np.full(300, np.nan)])
    X[::3, 0] = np.nan
    return X.astype(np.float32), y


@pytest.mark.parametrize(
    ("estimator", "check"), [pair for own in OWN for pair in estimator_checks_generator(own(random_state=0))]
)
def test_imbalanced_learn_accepts_the_samplers(estimator, check):
    check(estimator)


@pytest.mark.parametrize("sampler", OWN)
@pytest.mark.parametrize("dimensions", [1, 2, 100])
def test_new_rows_stay_with_their_clusters_in_any_dimension(sampler, dimensions):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(460, dimensions)) + np.repeat([0, -50, 50], [400, 20, 40])[:, None]
    y = np.repeat([0, 1], [400, 60])
    new_X, new_y = sampler(n_clusters=2, random_state=0).fit_resample(X, y)
    place = new_X[460:].mean(axis=1)
    assert np.bincount(new_y).tolist() == [400, 400]
    assert np.abs(np.abs(place) - 50).max() < 5
    assert (place > 0).mean() == pytest.approx(2 / 3, abs=0.01)


def test_autoencoder_radii_are_uniform_out_to_the_farthest_member():
    X = np.random.default_rng(0).normal(size=(2020, 5))
    y = np.repeat([1, 0], [20, 2000])
    new = AutoencoderClusteringSampler(n_clusters=1, random_state=0).fit_resample(X, y)[0][2020:]
    centroid = X[:20].mean(axis=0)
    radii = np.linalg.norm(new - centroid, axis=1) / np.linalg.norm(X[:20] - centroid, axis=1).max()
    assert radii.max() <= 1
    assert stats.kstest(radii, "uniform").pvalue > 0.01


def test_the_autoencoder_reconstructs_and_finds_blobs():
    X, blob = make_blobs(300, 20, centers=4, random_state=0)
    X = (X - X.mean(axis=0)) / X.std()
    network = ClusteringAutoencoder(20, np.random.RandomState(0)).fit(X, 4)
    assert np.mean((network.layers(X)[4] - X) ** 2) < 0.1
    assert adjusted_rand_score(blob, network.predict(X)) == 1


def test_gradients_match_finite_differences():
    rng = np.random.RandomState(0)
    X, network = rng.normal(size=(30, 4)), ClusteringAutoencoder(4, rng)
    network.centres = rng.normal(size=(3, 4))

    def assignment():
        closeness = 1 / (1 + ((network.layers(X)[2][:, None] - network.centres) ** 2).sum(axis=2))
        return closeness / closeness.sum(axis=1, keepdims=True)

    def loss():
        divergence = stats.entropy(target, assignment(), axis=1).mean()
        return np.mean((network.layers(X)[4] - X) ** 2) + CLUSTER_WEIGHT * divergence

    target = assignment() ** 2 / assignment().sum(axis=0)
    for value, slope in zip(network.parameters(), network.gradients(X), strict=True):
        step = rng.normal(size=value.shape) * 1e-7
        before = loss()
        value += step
        assert loss() - before == pytest.approx((slope * step).sum(), rel=1e-3)
        value -= step


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize("rare", [0, 1])
def test_every_sampler_works_in_raw_units_whichever_class_is_rare(name, rare):
    X, y = raw_rows()
    y = y if rare else 1 - y
    rows, labels, weight = resample(name, X, y, 0)
    origin = rebalance(name, SamplingSpace().fit_transform(X), y, 0).origin
    real = origin >= 0
    np.testing.assert_array_equal(rows[real], X[origin[real]])
    np.testing.assert_array_equal(labels[real], y[origin[real]])
    assert set(np.flatnonzero(y == rare)) <= set(origin)
    assert (np.average(labels == rare, weights=weight) > np.mean(y == rare)) == (name != "none")
    assert rows.dtype == np.float32
    assert np.allclose(rows[:, 6], 7) and np.isnan(rows[:, 7]).all()
    assert 0.1 < np.isnan(rows[:, 0]).mean() < 0.6
    assert 0.3 < np.median(rows[:, 5]) / np.median(X[:, 5]) < 3


@pytest.mark.parametrize("name", ["cluster_centroids", "smote", "adasyn"])
@pytest.mark.parametrize("threads", [1, 2])
def test_invented_rows_keep_exactly_a_value_that_their_sources_share(name, threads):
    X, y = make_classification(2000, 4, weights=[0.95], class_sep=0.3, flip_y=0, random_state=0)
    X = np.c_[X, np.where(np.arange(2000) % 4, 3, 700)].astype(np.float32)
    with threadpool_limits(threads):
        rows = resample(name, X, y)[0]
        scaled = rebalance(name, SamplingSpace().fit_transform(X), y).X
    for values in (rows[:, 4], scaled[:, 4]):
        usual = np.median(values)
        assert len(np.unique(values[np.isclose(values, usual, rtol=1e-4)])) == 1
    assert np.median(rows[:, 4]) == 3


def test_class_weights_are_scikit_learns():
    X, y = raw_rows()
    np.testing.assert_allclose(resample("class_weights", X, y)[2], compute_sample_weight("balanced", y))


@pytest.mark.parametrize(
    ("name", "rare_rows", "reason"),
    [
        ("smote", 5, "needs 6 rows"),
        ("adasyn", 20, "separated"),
        ("random_over", 0, "rare class"),
        ("magic", 20, "no sampler"),
    ],
)
def test_a_sampler_that_cannot_run_says_why(name, rare_rows, reason):
    y = (np.arange(100) < rare_rows).astype(int)
    X = np.random.default_rng(0).normal(size=(100, 2)) + 1000 * y[:, None]
    with pytest.raises(UserError, match=reason):
        resample(name, X, y)
