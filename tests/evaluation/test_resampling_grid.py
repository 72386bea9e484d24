import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from benchmarks.resampling import SCORING, plain_loop
from fraudlab import Settings, Study
from fraudlab.cli import main
from fraudlab.errors import UserError
from fraudlab.evaluation.resampling_grid import run_grid
from fraudlab.evaluation.resampling_problem import Problem, before_and_after
from fraudlab.evaluation.resampling_results import Cell, table, verdict
from fraudlab.models.classifiers import CLASSIFIERS
from fraudlab.models.resampling.registry import SAMPLERS
from fraudlab.runtime import progress
from fraudlab.runtime.digest import digest

QUICK = Settings(trees=10, learning_rate=0.3)


def clients(rows=600, fraud=0.15, separation=1.0):
    X, y = make_classification(rows, 6, weights=[1 - fraud], class_sep=separation, flip_y=0, random_state=1)
    return pd.DataFrame(X, columns=list("abcdef")).assign(label=y)


@pytest.fixture(scope="module")
def problem():
    return Problem.of(Study(clients(), QUICK), folds=2)


@pytest.mark.parametrize(
    ("samplers", "classifiers", "two_components"),
    [(SAMPLERS, ["tree"], False), (["none", "class_weights", "smote"], CLASSIFIERS, True)],
)
def test_cells_agree_with_cross_validate(problem, samplers, classifiers, two_components):
    problem = replace(problem, two_components=two_components)
    grid, plain = run_grid(problem, samplers, classifiers, 1), plain_loop(problem, samplers, classifiers, 1)
    assert grid.keys() == plain.keys()
    for key, metric in [(key, metric) for key in grid for metric in SCORING]:
        np.testing.assert_allclose(grid[key].by_fold[metric], plain[key][metric], atol=1e-6, err_msg=str(key))


def test_cluster_centroids_agree_on_any_number_of_threads_where_values_repeat():
    frame = clients(3000, fraud=0.05, separation=2)
    frame[list("def")] = frame[list("def")].clip(lower=0.7)
    frame = pd.concat([frame, frame.iloc[[0] * 50]], ignore_index=True)
    problem, models = (
        Problem.of(Study(frame, QUICK), folds=2),
        ["forest", "boosting", "classic_boosting", "svm"],
    )
    with threadpool_limits(1):
        grid = run_grid(problem, ["cluster_centroids"], models, 1)
    with threadpool_limits(2):
        plain = plain_loop(problem, ["cluster_centroids"], models)
    for key, metric in [(key, metric) for key in plain for metric in SCORING]:
        np.testing.assert_allclose(grid[key].by_fold[metric], plain[key][metric], atol=1e-6, err_msg=str(key))


def test_shuffled_labels_score_at_chance():
    frame = clients(2000)
    frame["label"] = np.random.default_rng(0).permutation(frame["label"])
    problem = Problem.of(Study(frame, QUICK), folds=2)
    cells = table(run_grid(problem, classifiers=["knn", "forest"], jobs=1)).dropna(subset="mcc")
    assert len(cells) == 24
    assert (cells["average_precision"] - problem.y.mean()).abs().max() < 0.04
    assert cells["mcc"].abs().max() < 0.1


def test_workers_give_the_same_cells_and_report_them_row_by_row(problem):
    heard = []
    progress.listen(lambda fraction, text, partial: partial is None or heard.append(len(partial)))
    try:
        shared = run_grid(problem, ["smote"], ["logistic", "tree"], jobs=2)
    finally:
        progress.listen(None)
    assert heard == [0, 2, 4]
    pd.testing.assert_frame_equal(table(shared), table(run_grid(problem, ["smote"], ["logistic", "tree"], 1)))


@pytest.mark.parametrize("limit", [100, 399, 10_000])
def test_test_rows_play_no_part(limit):
    frame, split = clients(), np.arange(600) % 3 == 0
    changed = frame.assign(label=frame["label"].mask(split, 1 - frame["label"]), a=frame["a"].mask(split, 9))
    first, second = (Problem.of(Study(rows, split=split), rows=limit) for rows in (frame, changed))
    assert len(first.y) == min(limit, 400)
    for name in ("X", "y", "fold"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


def test_no_held_out_label_changes_a_sampled_problem():
    frame = clients()
    study = Study(frame)
    frame = frame.copy()
    frame.loc[study.test, "label"] ^= 1
    first, second = (Problem.of(each, rows=200) for each in (study, Study(frame)))
    assert digest(first) == digest(second)


@pytest.mark.parametrize(("copies", "parted"), [([12] * 30, False), ([900], True), ([500] * 6, True)])
def test_folds_are_near_equal_and_part_copies_only_if_they_must(copies, parted):
    frame = clients(1000)
    frame = pd.concat([frame, frame.loc[np.repeat(range(len(copies)), copies)]], ignore_index=True)
    problem = Problem.of(Study(frame, split=np.arange(len(frame)) % 10 == 9))
    sizes, rare = np.bincount(problem.fold), np.bincount(problem.fold, problem.y)
    assert sizes.max() <= 1.15 * sizes.min() and rare.min() > 0
    folds_of_a_row = pd.Series(problem.fold).groupby(problem.X[:, 0]).nunique()
    assert (folds_of_a_row.max() > 1) == parted == ("every fold" in problem.describe())


def test_a_large_table_is_sampled_at_its_own_balance_and_the_rare_class_may_be_legitimate():
    problem = Problem.of(Study(clients(3000, fraud=0.9)), folds=10, rows=500)
    assert (len(problem.y), problem.folds, problem.rare_class) == (500, 10, "legitimate")
    assert problem.y.mean() == pytest.approx(0.1, abs=0.015)
    assert "sample of 500 of the 2,100" in problem.describe()


@pytest.mark.parametrize(
    ("options", "words"), [({"folds": 1}, "folds"), ({"folds": 20, "rows": 100}, "more rows")]
)
def test_impossible_folds_are_refused(options, words):
    with pytest.raises(UserError, match=words):
        Problem.of(Study(clients()), **options)


def test_a_sampler_that_cannot_run_marks_its_cells_and_the_rest_go_on(problem):
    apart = replace(problem, X=problem.X + 1000 * problem.y[:, None].astype(np.float32))
    grid = run_grid(apart, ["adasyn", "tomek_links"], ["tree"])
    assert "separated" in grid["adasyn", "tree"].reason
    assert grid["adasyn", "tree"].record()["f1"] is None
    assert grid["tomek_links", "tree"].record()["f1"] == 1


def test_the_picture_tells_removed_rows_from_invented_ones(problem):
    common, rare = np.bincount(problem.y[problem.fold != 0])
    fates = before_and_after(problem, "cluster_centroids").groupby(["fraud", "fate"]).size().to_dict()
    assert fates == {(False, "removed"): common, (False, "invented"): rare, (True, "kept"): rare}
    assert before_and_after(problem, "random_over")["copies"].sum() == 2 * common


@pytest.mark.parametrize(
    ("gains", "opening"),
    [
        ([0.1, 0.11, 0.1, 0.09, 0.1], "Resampling beats"),
        ([0.1, -0.1, 0.1, -0.05, 0], "No sampler clearly beats"),
        ([-0.1, 0, 0, 0, 0], "No sampler beats"),
    ],
)
def test_the_verdict_compares_with_the_moved_threshold(gains, opening):
    moved = np.full(5, 0.6)
    plain = Cell("none", "tree", {"f1": moved - 0.4, "tuned_f1": moved})
    rival = Cell("smote", "tree", {"f1": moved + gains, "tuned_f1": moved + gains})
    assert verdict({("none", "tree"): plain, ("smote", "tree"): rival}).startswith(opening)


def test_an_adopted_sampler_keeps_scores_calibrated():
    study = Study(clients(3000, fraud=0.08), QUICK.replace(sampler="random_under"))
    scores = study.scores.values[study.test]
    assert not np.allclose(scores, study.replace(sampler="none").scores.values[study.test])
    assert scores.mean() == pytest.approx(0.08, abs=0.025)


def test_the_command_prints_json_or_a_table(tmp_path, capsys):
    clients().to_csv(tmp_path / "t.csv", index=False)
    command = ["resample", str(tmp_path / "t.csv"), "--samplers", "smote", "--classifiers", "logistic"]
    main([*command, "--json"])
    results = json.loads(capsys.readouterr().out)["results"]
    assert [(row["sampler"], row["classifier"]) for row in results] == [
        ("none", "logistic"),
        ("smote", "logistic"),
    ]
    main(command)
    assert f"{results[1]['average_precision']:.3f}" in capsys.readouterr().out
