"""A small neural network, as a second opinion for the blend: it is smooth where trees are stepped."""

from dataclasses import dataclass, replace

import numpy as np

from fraudlab import progress
from fraudlab.data.splits import thin
from fraudlab.features.inputs import Inputs, in_chunks
from fraudlab.features.space import Space
from fraudlab.models.classifiers import fit_classifier

MOST_ROWS = 30_000
ROWS_SEEN = 120_000  # by each fold's network, over all its epochs
UNITS = 64


@dataclass(frozen=True)
class Network:
    """One hidden layer for each fold, side by side, so that their mean is a single wider network."""

    space: Space
    columns: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    layers: tuple[np.ndarray, ...] = ()  # hidden weights and biases, then output weights and bias

    def numbers(self, inputs: Inputs) -> np.ndarray:
        return ((_numbers(inputs, self.space, self.columns) - self.mean) * self.scale).clip(-8, 8)

    def log_odds(self, inputs: Inputs) -> np.ndarray:
        weights, biases, output, bias = self.layers
        return (np.maximum(self.numbers(inputs) @ weights + biases, 0) @ output + bias).round(6)


def fit_network(
    folds: np.ndarray, inputs: Inputs, labels: np.ndarray, blocks: str, seed: int
) -> tuple[Network, np.ndarray]:
    """The network, and its log odds for every row: out of fold for the rows that it trained on."""
    from sklearn.neural_network import MLPClassifier

    rows = thin(np.flatnonzero(folds >= 0), MOST_ROWS, labels)
    sample, y, fold = inputs.take(rows), labels[rows], folds[rows]
    network = _standardised(sample, blocks)
    x, log_odds, members = network.numbers(sample).astype(np.float32), np.empty(len(inputs)), []
    for k in np.unique(fold):
        progress.report(k / (fold.max() + 1), "Fitting the network")
        size = int((fold != k).sum())
        epochs = int(np.clip(ROWS_SEEN // size, 6, 60))
        model = MLPClassifier(
            (UNITS,),
            alpha=0.4,
            batch_size=min(200, size),
            learning_rate_init=0.004,
            max_iter=epochs,
            random_state=seed + int(k),
        )
        fit_classifier(model, x[fold != k], y[fold != k])
        members.append((model.coefs_[0], model.intercepts_[0], model.coefs_[1][:, 0], model.intercepts_[1]))
        log_odds[rows[fold == k]] = replace(network, layers=members[-1]).log_odds(
            sample.take(np.flatnonzero(fold == k))
        )
    weights, biases, output, bias = (np.hstack(part) for part in zip(*members, strict=True))
    network = replace(network, layers=(weights, biases, output / len(members), bias.mean(keepdims=True)))
    if len(others := np.setdiff1d(np.arange(len(inputs)), rows, assume_unique=True)):
        log_odds[others] = in_chunks(
            lambda part: network.log_odds(inputs.take(part)), others, "Scoring clients"
        )
    return network, log_odds


def _numbers(inputs: Inputs, space: Space, columns: np.ndarray) -> np.ndarray:
    """Text components, behaviour as ranks, and behaviour on a log-like scale."""
    return np.c_[
        space.coordinates(inputs), np.arcsinh(np.nan_to_num(inputs.behaviour[:, columns]).astype(float))
    ]


def _standardised(sample: Inputs, blocks: str) -> Network:
    space = Space.fit(sample, np.arange(len(sample)), blocks, thesis=False)
    columns = sample.columns_of(blocks)
    numbers = _numbers(sample, space, columns)
    spread = numbers.std(axis=0)
    if space.text and sample.components is not None:  # components keep their relative sizes, at half weight
        text = slice(sample.components.shape[1])
        spread[text] = 2 * np.sqrt(np.mean(spread[text] ** 2))
    return Network(space, columns, numbers.mean(axis=0), 1 / np.where(spread > 1e-6, spread, 1))
