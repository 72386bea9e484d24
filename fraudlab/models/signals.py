"""Small models whose out-of-fold scores become columns for the classifier.

Trees are poor at thousands of weak, sparse clues such as character n-grams, and at distances.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fraudlab import progress
from fraudlab.data.roles import Roles
from fraudlab.data.splits import thin
from fraudlab.features.behaviour import Feature
from fraudlab.features.inputs import Inputs, in_chunks
from fraudlab.features.space import Space, distinct_rows, nearest
from fraudlab.features.tokens import BUCKETS, ngrams, one_hot, vocabulary

MOST_ROWS = 20_000
NEIGHBOURHOODS = (3, 10, 30)


@dataclass(frozen=True)
class Linear:
    """Ridge regression on vectors; logistic regression on sparse tokens, weighted by how rare they are."""

    weights: np.ndarray
    bias: float
    rarity: np.ndarray | None

    @classmethod
    def fit(cls, x: Any, y: np.ndarray) -> "Linear":
        from sklearn.linear_model import LogisticRegression, Ridge

        if isinstance(x, np.ndarray):
            rarity, model = None, Ridge(alpha=float(x.var(axis=0).sum()) * 3 + 1e-6)
        else:
            rarity = 1 + np.log((1 + len(y)) / (1 + np.bincount(x.indices, minlength=BUCKETS))).astype(
                np.float32
            )
            model = LogisticRegression(
                C=10, solver="liblinear", dual=True, tol=0.05, max_iter=1000, random_state=0
            )
        model.fit(_weighted(x, rarity), y)
        return cls(np.ravel(model.coef_).astype(np.float32), float(np.ravel(model.intercept_)[0]), rarity)

    def apply(self, x: Any) -> np.ndarray:
        return (_weighted(x, self.rarity) @ self.weights.astype(float) + self.bias).round(6)[:, None]


def _weighted(x: Any, rarity: np.ndarray | None) -> Any:
    from sklearn.preprocessing import normalize

    if rarity is None:
        return x
    return normalize(
        type(x)((rarity[x.indices].astype(float), x.indices, x.indptr), shape=x.shape), copy=False
    )


@dataclass(frozen=True)
class Neighbours:
    """The fraud rate among a client's nearest labelled clients."""

    references: np.ndarray
    fraud: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray, y: np.ndarray) -> "Neighbours":
        first, which = distinct_rows(x)  # copies would tie, and ties fall differently from batch to batch
        return cls(x[first], np.bincount(which, y) / np.bincount(which))

    def apply(self, x: np.ndarray) -> np.ndarray:
        distance, index = nearest(self.references, x, max(NEIGHBOURHOODS))
        weight = 1 / (distance + 0.05) ** 2
        rates = [np.average(self.fraud[index[:, :k]], axis=1, weights=weight[:, :k]) for k in NEIGHBOURHOODS]
        return np.column_stack([*rates, distance[:, :3].mean(axis=1)]).round(5)


@dataclass(frozen=True)
class Signals:
    """Each small model beside the view of the clients that it reads."""

    space: Space
    views: tuple[Feature, ...]
    models: tuple[Linear | Neighbours, ...]

    @property
    def features(self) -> tuple[Feature, ...]:
        return tuple(
            v for v in self.views for _ in range(len(NEIGHBOURHOODS) + 1 if v.kind == "neighbours" else 1)
        )

    def apply(self, inputs: Inputs) -> np.ndarray:
        parts = [
            model.apply(_view(view, inputs, self.space))
            for view, model in zip(self.views, self.models, strict=True)
        ]
        return np.hstack(parts, dtype=np.float32)


def fit_signals(
    inputs: Inputs,
    roles: Roles,
    shareable: tuple[str, ...],
    labels: np.ndarray,
    folds: np.ndarray,
    blocks: str,
) -> tuple[Signals, np.ndarray]:
    """The signals, and their values for every row. No row's values come from its own label."""
    rows = thin(np.flatnonzero(folds >= 0), MOST_ROWS, labels)
    sample, y, fold = inputs.take(rows), labels[rows], folds[rows]
    space = Space.fit(sample, np.arange(len(rows)), blocks, thesis=False)
    views = [Feature("neighbours")]
    if blocks != "behaviour":
        views += [Feature("wording", column) for column in roles.text]
        views += [Feature("vocabulary", detail=str(len(roles.text)))] * bool(
            roles.text
        )  # text columns come first
        views += [Feature("meaning")] * (inputs.vectors is not None)
    if blocks != "text":
        views += [Feature("value", column) for column in shareable if column not in roles.text]
    models, unseen = [], []
    for done, view in enumerate(views):
        progress.report(done / len(views), "Learning wording, shared values and neighbourhoods")
        x, kind = _view(view, sample, space), Neighbours if view.kind == "neighbours" else Linear
        held_out = [np.flatnonzero(fold == k) for k in np.unique(fold)]
        parts = [
            kind.fit(x[fold != fold[part[0]]], y[fold != fold[part[0]]]).apply(x[part]) for part in held_out
        ]
        unseen.append(np.vstack(parts)[np.argsort(np.concatenate(held_out))])
        models.append(kind.fit(x, y))
    signals = Signals(space, tuple(views), tuple(models))
    values = np.empty((len(inputs), len(signals.features)), np.float32)
    values[rows] = np.hstack(unseen)
    others = np.setdiff1d(np.arange(len(inputs)), rows, assume_unique=True)
    if len(others):
        values[others] = in_chunks(
            lambda part: signals.apply(inputs.take(part)), others, "Comparing clients with known fraud"
        )
    return signals, values


def _view(view: Feature, inputs: Inputs, space: Space) -> Any:
    if view.kind == "neighbours":
        return space.coordinates(inputs)
    if view.kind == "meaning":
        return np.asarray(inputs.vectors, dtype=float)
    if view.kind == "wording":
        return ngrams(inputs.words[view.column])
    if view.kind == "vocabulary":
        return vocabulary(inputs.words.iloc[:, : int(view.detail)])
    return one_hot(inputs.words[view.column])
