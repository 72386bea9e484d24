"""Fit the default detector by rehearsing masquerades inside the training events.

The training streams are replayed in order. At each step the user's real next piece is set against
impostors: other users' pieces, and the user's own with some traits made unknown. A logistic regression
learns which cues tell them apart in this data, so no weight comes from anybody else's.
"""

from dataclasses import dataclass

import numpy as np

from fraudlab.insider.sequences.habits import CUES, OWNER_CUES, SEQUEL_CUES, Habits, Population, shares
from fraudlab.insider.sequences.traits import LINE_PAIR, NAME_PAIR, Traits, runs

IMPOSTORS = 3  # for each honest piece
MOST_HONEST = 6000
DISGUISED = 0.05  # the share of impostors made from the user's own pieces, given enough users
FOLDS = 4
LIGHTEST_DISGUISE = 0.3


@dataclass(frozen=True)
class Judge:
    """A linear model of a piece's cues, indexed by kind, share and cue. It gives log likelihood ratios."""

    used: list[int]  # the cues that it reads
    weights: np.ndarray
    offset: float
    ordinary: np.ndarray  # by kind and share: what an honest piece's traits add, on average

    def weigh(
        self, cues: np.ndarray, kind: np.ndarray, share: np.ndarray, piece: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log ratio of each piece, and what each trait adds to it beyond an ordinary trait."""
        terms = np.einsum("tsc,ct->st", self.weights[kind], cues[self.used])
        total = np.bincount(piece, (terms * share).sum(axis=0)) + self.offset
        return total, ((terms - self.ordinary[kind].T) * share).sum(axis=0)


@dataclass(frozen=True)
class Trials:
    """Pieces put before a user's habits at a step, sorted by that step."""

    user: np.ndarray
    step: np.ndarray
    source: np.ndarray  # the piece shown
    absent: np.ndarray  # a user left out of the population, as a real intruder would be
    disguise: np.ndarray  # the chance that a command is replaced by an unknown one
    impostor: np.ndarray


def rehearse(traits: Traits, population: Population, kinds: int) -> tuple[Judge, Judge, np.ndarray]:
    """Judges of "not the owner" and "not the last piece's author", and held-out evidence on honest pieces."""
    random = np.random.default_rng(0)
    trials = _trials(traits, random)
    cues = _replay(traits, population, kinds, trials, random)
    fold = trials.step * FOLDS // (trials.step.max() + 1 - trials.step.min()) % FOLDS
    held_out = np.zeros(len(fold))
    for part in np.unique(fold):
        rest = fold != part
        judge = _fit(cues[rest], trials.impostor[rest], OWNER_CUES)
        held_out[~rest] = np.tensordot(cues[~rest][..., judge.used], judge.weights, 3) + judge.offset
    stranger, change = (_fit(cues, trials.impostor, used) for used in (OWNER_CUES, SEQUEL_CUES))
    return stranger, change, held_out[~trials.impostor]


def _trials(traits: Traits, random: np.random.Generator) -> Trials:
    users, first, last = traits.owner.max() + 1, traits.step[0], traits.step[-1]
    honest = np.flatnonzero(traits.step >= first + max(1, (last - first + 1) // 4))
    honest = np.sort(random.permutation(honest)[:MOST_HONEST])
    each = 1 + max(IMPOSTORS, min(20, 1000 // len(honest)))
    real, impostor = honest.repeat(each), np.arange(len(honest) * each) % each > 0
    user = traits.owner[real]
    other = (user + 1 + random.integers(max(users - 1, 1), size=len(real))) % users
    disguised = impostor & (random.random(len(real)) < max(DISGUISED, 1 / users))
    author = np.where(disguised, user, other)
    owned = np.bincount(traits.owner)
    drawn = np.argsort(traits.owner, kind="stable")[
        (owned.cumsum() - owned)[author] + random.integers(owned[author])
    ]
    disguise = disguised * random.uniform(LIGHTEST_DISGUISE, 1, len(real))
    return Trials(user, traits.step[real], np.where(impostor, drawn, real), other, disguise, impostor)


def _replay(
    traits: Traits, population: Population, kinds: int, trials: Trials, random: np.random.Generator
) -> np.ndarray:
    """Each trial's cues, summed by kind and share, as they stood before its step was learned."""
    habits, lengths = Habits(traits, np.inf), np.diff(traits.bounds)[trials.source]
    rows, trial = runs(traits.bounds[trials.source], lengths), np.arange(len(lengths)).repeat(lengths)
    kind, user = traits.kind[rows], trials.user[trial]
    kept = (1 - trials.disguise[trial]) ** (1 + np.isin(kind, (LINE_PAIR, NAME_PAIR)))
    keys = np.where(random.random(len(rows)) < kept, traits.key[rows], ~traits.key[rows])
    slot, absent = habits.find(user, keys), habits.find(trials.absent[trial], keys)
    others = population.cues(keys, habits.trained[slot], habits.trained[absent])
    share, due = shares(trial, kind, traits.repeats[rows], kinds), trials.step[trial]
    cues = np.empty((CUES, len(rows)), dtype=np.float32)
    for step, pieces, own in traits.steps():
        now = slice(*np.searchsorted(due, [step, step + 1]))
        if now.stop > now.start:
            cues[:, now] = habits.cues(step, user[now], slot[now], others[:, now])
        habits.learn(step, pieces, own, np.ones(pieces.stop - pieces.start))
    group = trial * kinds + kind
    sums = [np.bincount(group, cue * weight, len(lengths) * kinds) for weight in share for cue in cues]
    return np.stack(sums, axis=1).reshape(len(lengths), kinds, 2, CUES)


def _fit(cues: np.ndarray, impostor: np.ndarray, used: list[int]) -> Judge:
    from sklearn.linear_model import LogisticRegression

    columns = cues[..., used].reshape(len(cues), -1)
    middle, spread = columns.mean(axis=0), columns.std(axis=0) + 0.02
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky")
    slopes = model.fit((columns - middle) / spread, impostor).coef_[0] / spread
    weights, honest = slopes.reshape(*cues.shape[1:3], -1), cues[~impostor].mean(axis=0)
    ordinary = (weights * honest[..., used]).sum(axis=-1) / honest[..., 0].clip(1e-9)
    return Judge(used, weights, float(model.intercept_[0] - slopes @ middle), ordinary)
