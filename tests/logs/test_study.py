"""Verticals, forward search, the learning curve and the table of feature sets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.metrics import adjusted_rand_score, roc_auc_score

from fraudlab.clusters.verticals import find_verticals
from fraudlab.errors import UserError
from fraudlab.logs import endpoint_study
from fraudlab.logs.endpoint_study import Usage, compare_feature_sets, forward_search, learning_curve
from fraudlab.models.classifiers import make_classifier


def clients(rows, seed):
    """Fraud calls e3 more and e5 less; the other endpoints say nothing."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.2).astype(int)
    rates = np.full((rows, 8), 6.0)
    rates[y == 1, 3], rates[y == 1, 5] = 14, 3
    return pd.DataFrame(rng.poisson(rates), columns=[f"e{n}" for n in range(8)]), y


@pytest.fixture(scope="module")
def usage():
    test, y_test = clients(300, 1)
    return Usage(*clients(400, 0), test, y_test, {f"e{n}": f"g{n // 2}" for n in range(8)}, test[::-1])


def test_verticals_follow_the_mix_and_not_the_volume():
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [60, 40, 20])
    mixes = np.array([[0.9, 0.05, 0.05], [0.05, 0.9, 0.05], [0.0, 0.3, 0.7]])
    counts = pd.DataFrame(
        rng.poisson(mixes[kind] * 10 ** rng.uniform(2, 6, (120, 1))), columns=["GET_a", "GET_b", "PUT_c"]
    )
    found = find_verticals(counts, np.where(kind == 0, -1, kind - 1), k=3)
    assert adjusted_rand_score(kind, found.labels) == 1
    assert found.summary["clients"].tolist() == [60, 40, 20]
    assert found.summary["fraud_share"].tolist() == pytest.approx([np.nan, 0, 1], nan_ok=True)
    assert found.summary["endpoints"][2] == "PUT c 70%, GET b 30%"


def test_identical_clients_are_one_vertical():
    assert find_verticals(pd.DataFrame({"GET_a": [1, 2, 3]}), np.full(3, -1)).labels.tolist() == [1, 1, 1]


def test_forward_search_agrees_with_scikit_learn(usage):
    found = forward_search(usage.train, usage.y_train, steps=2)
    stock = SequentialFeatureSelector(
        make_classifier("logistic"), n_features_to_select=2, scoring="neg_log_loss", cv=3
    )
    assert found["endpoint"].tolist() == list(stock.fit(usage.train, usage.y_train).get_feature_names_out())
    assert found["fraud_uses_more"].tolist() == [True, False]


def test_forward_search_skips_constants_and_copies(usage):
    counts = usage.train[["e3"]].assign(copy=usage.train["e3"], never=0)
    assert len(forward_search(counts, usage.y_train)) == 1


def test_the_learning_curve_rises_to_the_whole_fold(usage):
    curve = learning_curve(usage.train, usage.y_train)
    assert curve["clients"].is_monotonic_increasing and curve["clients"].iloc[-1] == 267
    assert curve["unseen"].iloc[-1] > curve["unseen"].iloc[0]


@pytest.mark.parametrize("classifier", ["svm", "logistic"])
def test_feature_sets_are_compared_under_the_budget_and_blind_to_test_labels(usage, classifier):
    table, ranking = compare_feature_sets(usage, ["e3", "e5"], classifier, budget=40)
    table = table.set_index("features")
    assert roc_auc_score(usage.y_test[::-1], ranking.score) > 0.95
    assert table["columns"].tolist() == [8, 4, 2, 2]
    assert (table["tp"] + table["fp"]).max() <= 40
    assert table.loc["Forward search", "mcc"] > 0.6
    flipped, same = compare_feature_sets(
        replace(usage, y_test=1 - usage.y_test), ["e3", "e5"], classifier, budget=40
    )
    assert same.features == ranking.features and (same.score == ranking.score).all()
    assert flipped["fp"].tolist() == table["tp"].tolist()


def test_groups_add_up_their_endpoints(usage):
    assert endpoint_study.grouped(usage.train, usage.groups)["g1"].equals(
        usage.train["e2"] + usage.train["e3"]
    )


def test_too_few_frauds_are_explained(usage):
    with pytest.raises(UserError, match="4 frauds"):
        replace(usage, y_train=(np.arange(400) < 4).astype(int))
