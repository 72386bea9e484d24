"""Choosing the clients whose verdicts teach the most.

First a spread over the table and its rings, then varied clients of whom a quick model is least sure.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fraudlab.data.audit import findings
from fraudlab.data.splits import FOLDS, thin
from fraudlab.data.standing import UNSURE, Standing, standing_in
from fraudlab.errors import UserError
from fraudlab.models.members.member import MemberInputs, Scaling
from fraudlab.models.thresholds import top
from fraudlab.runtime.cache import kept
from fraudlab.study import Study

ROUND = 25
POOL = 30_000  # the clients that picks are made from, in a larger table
MOST_LABELS = 3_000
SHORTLIST = 3  # times as many clients as are picked from it
SETTLED = 0.1
STAND_INS = 2  # the weight, in verdicts, of all the unlabelled clients that stand in as legitimate ones
EXPLORE = 0.04  # the share of a later round that goes to regions where nobody has looked
STAGES = ("inputs", "anomaly", "rings")


@dataclass(frozen=True)
class Round:
    rows: np.ndarray
    why: list[str]
    changed: float | None  # the share that switched, of those taken for fraud before or after the last round

    @property
    def settled(self) -> bool:
        return self.changed is not None and self.changed <= SETTLED

    @property
    def progress(self) -> str:
        """How much the last round changed, and whether to go on."""
        if self.changed is None:
            return "Each is chosen for what its verdict would teach."
        advice = "it has settled, so you can stop" if self.settled else "keep going"
        return f"The last {ROUND} verdicts changed {self.changed:.0%} of who looks like fraud: {advice}."


def candidates(study: Study, now: Standing) -> np.ndarray:
    """Whether a verdict on a client would be news, and would be learned from."""
    return study.train & (findings(study.table, now, study.settings.incomplete_labels) < 0)


def next_round(study: Study, now: Standing, size: int = ROUND, skip: tuple[int, ...] = ()) -> Round:
    """Training clients with no label and no verdict, apart from the rows to `skip`."""
    found = findings(study.table, now, study.settings.incomplete_labels)
    is_open = candidates(study, now)
    is_open[list(skip)] = False
    if not is_open.any():
        raise UserError(
            "Every client has a label or a verdict. If “legitimate” can mean “not looked at”, "
            "say so with --incomplete-labels."
        )
    labels = np.where(study.train & (found != UNSURE), found, -1)
    pool = _Pool.of(study, labels)
    rng = np.random.default_rng([study.settings.seed, int((found >= 0).sum())])
    picker, chances, changed = _Picker(pool, is_open[pool.rows], labels[pool.rows], rng), None, None
    if (labels == 1).any():
        chances = pool.chances(labels)
        changed = _change(pool, chances, _before_last_round(labels, now))
    picker.fill(size, chances)
    return Round(pool.rows[list(picker.picked)], list(picker.picked.values()), changed)


def round_at(study: Study, project: str | None, revision: int, skip: tuple[int, ...]) -> Round:
    """`next_round` for a worker, as of a project's revision."""
    return next_round(study, standing_in(study.table, project, revision), ROUND, skip)


def _before_last_round(labels: np.ndarray, now: Standing) -> np.ndarray | None:
    rows = np.flatnonzero((labels >= 0) & (now.codes >= 0))
    if not len(rows):
        return None
    actions = np.unique(now.of_row[rows])
    single = now.actions["origin"].reindex(actions).to_numpy() != "import"  # one import holds many verdicts
    weights = np.where(single, 1, np.bincount(np.searchsorted(actions, now.of_row[rows])))
    recent = actions[::-1][: np.searchsorted(np.cumsum(weights[::-1]), ROUND) + 1]
    return np.where(np.isin(now.of_row, recent), -1, labels)


def _change(pool: _Pool, chances: np.ndarray, earlier: np.ndarray | None) -> float | None:
    if earlier is None:
        return None
    now, before = chances > 0.5, pool.chances(earlier) > 0.5 if (earlier == 1).any() else False
    return float(np.sum(now != before) / np.sum(now | before)) if np.any(now | before) else 1.0


@dataclass(frozen=True)
class _Pool:
    """A sample of the table, with the labelled and the most unusual clients added."""

    rows: np.ndarray
    x: MemberInputs
    unusual: np.ndarray
    coordination: np.ndarray
    ring: np.ndarray
    ring_sizes: np.ndarray
    seed: int

    @classmethod
    def of(cls, study: Study, labels: np.ndarray) -> _Pool:
        inputs, rings, everyone = study.inputs, study.rings, np.arange(len(labels))
        scaling = kept(
            "teaching scale",
            (study.key("inputs"), study.settings.features),
            lambda: Scaling.fit(inputs.take(thin(everyone, 10_000)), study.settings.features),
        )
        known = thin(np.flatnonzero(labels >= 0), MOST_LABELS, labels)
        rows = np.unique(
            np.r_[
                thin(np.flatnonzero(labels < 0), POOL),
                top(study.anomaly, 500),
                top(rings.coordination, 500),
                known,
            ]
        )
        sample = inputs.take(rows)
        x = scaling.apply(sample, sample.behaviour)
        return cls(
            rows,
            x,
            study.anomaly[rows],
            rings.coordination[rows],
            rings.ring[rows],
            rings.sizes,
            study.settings.seed,
        )

    def chances(self, labels: np.ndarray) -> np.ndarray:
        """Logistic regression and extra trees. Some unlabelled clients stand in as legitimate ones."""
        from sklearn.ensemble import ExtraTreesClassifier
        from sklearn.linear_model import LogisticRegression

        y, x = labels[self.rows], self.x
        known, others = np.flatnonzero(y >= 0), thin(np.flatnonzero(y < 0), 300)
        rows, weights = (
            np.r_[known, others],
            np.r_[np.ones(len(known)), np.full(len(others), STAND_INS / 300)],
        )
        if (fraud := y[rows] == 1).all():
            return np.ones(len(y))
        linear = LogisticRegression(C=0.3, max_iter=500).fit(x.standardised[rows], fraud, weights)
        chances = linear.predict_proba(x.standardised)[:, 1]
        # The trees would take every stand-in at its word, so they get only the less suspicious ones.
        doubtful = (y[rows] < 0) & (chances[rows] > 0.3)
        trees = ExtraTreesClassifier(60, max_features=0.3, random_state=self.seed)
        trees.fit(x.measured[rows], fraud, weights * ~doubtful)
        return (chances + trees.predict_proba(x.measured)[:, 1]) / 2


class _Picker:
    """Collects places in the pool, each with the reason for it."""

    def __init__(
        self, pool: _Pool, is_open: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.pool, self.is_open, self.labels, self.rng = pool, is_open, labels, rng
        self.picked: dict[int, str] = {}

    def fill(self, size: int, chances: np.ndarray | None) -> None:
        frauds = np.count_nonzero(self.labels == 1)
        self.rings(size // 4 if chances is None else size // 12)
        if chances is None:
            self.best(
                size // 8,
                self.pool.coordination * (self.pool.ring < 0),
                lambda _: "acts much like a few others",
            )
            self.best(size // 4, self.pool.unusual, lambda _: "one of the most unusual clients")
        else:
            if frauds < 2 * FOLDS:
                self.best(size // 3, chances, lambda _: "looks like the little fraud that is known so far")
            room = size - len(self.picked) - round(EXPLORE * size)
            self.best(
                room if np.count_nonzero(self.labels == 0) >= FOLDS else room // 2,
                -np.abs(chances - 0.5),
                lambda at: f"could be either: a quick model gives it a {chances[at]:.0%} chance of fraud",
            )
        self.spread(size - len(self.picked))
        self.best(size - len(self.picked), self.pool.unusual, lambda _: "among the last with no verdict")

    def best(self, count: int, merit: np.ndarray, why: Callable[[int], str]) -> None:
        """Of the clients with the most merit, `count` that are unlike each other."""
        places = np.flatnonzero(self.is_open)
        places = places[top(merit[places], SHORTLIST * count)]
        if count > 0 and len(places):
            cells = self._cells(places, count)
            firsts = np.sort(np.unique(cells, return_index=True)[1])
            for at in list(dict.fromkeys([*places[firsts], *places]))[:count]:
                self._add(at, why(at))

    def rings(self, count: int) -> None:
        """The most coordinated client of each of the largest rings in which nobody has been looked at."""
        pool = self.pool
        places = np.flatnonzero(
            self.is_open & (pool.ring >= 0) & ~np.isin(pool.ring, pool.ring[self.labels >= 0])
        )
        places = places[np.argsort(-pool.coordination[places], kind="stable")]
        for at in places[np.unique(pool.ring[places], return_index=True)[1]][:count]:
            self._add(at, f"stands for a ring of {pool.ring_sizes[pool.ring[at]]:,} clients")

    def spread(self, count: int) -> None:
        """The most typical client of each of the largest regions in which nobody has been looked at."""
        if count <= 0:
            return
        seen = np.flatnonzero(~self.is_open & (self.labels >= 0))
        seen = np.r_[thin(seen, 200), list(self.picked)].astype(int)
        places = np.union1d(thin(np.flatnonzero(self.is_open), 3_000), seen)
        cells, points = self._cells(places, count + len(seen) // 2), self.pool.x.places[places]
        sizes, visits = np.bincount(cells), np.bincount(cells, ~self.is_open[places])
        taken = 0
        for cell in np.lexsort((-sizes, visits)):
            if taken < count and len(inside := np.flatnonzero((cells == cell) & self.is_open[places])):
                distance = np.square(points[inside] - points[cells == cell].mean(axis=0)).sum(axis=1)
                share = sizes[cell] / len(places)
                self._add(
                    places[inside[distance.argmin()]],
                    f"typical of {share:.1%} of the clients, of whom few have a verdict",
                )
                taken += 1

    def _cells(self, places: np.ndarray, count: int) -> np.ndarray:
        from sklearn.cluster import KMeans

        points = self.pool.x.places[places]
        count = min(count, len(np.unique(points, axis=0)))
        return KMeans(count, n_init=1, max_iter=20, random_state=self.rng.integers(2**31)).fit_predict(points)

    def _add(self, at: int, why: str) -> None:
        self.picked[int(at)], self.is_open[at] = why, False
