"""Coordination: clients that are close in one respect are also close in another, beyond chance.

Each client has several neighbourhoods: the clients most like it, and those that share each of its values.
Each is tested in the respects that played no part in choosing it. Surprise is -log10 of a binomial tail.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc

from fraudlab.density.closeness import CHANCES, LEVELS, WINDOW, Alike, Closeness, InOrder, SameValue
from fraudlab.features.link_graph import CHAIN, HUB
from fraudlab.features.neighbours import nearby
from fraudlab.features.traces import Traces
from fraudlab.runtime.threads import on_every_core

NEIGHBOURS = 20
NEAREST = 10  # a client's surprise is smoothed over this many neighbours
MOST_HOLDERS = 1_000  # of a value that can be a ring's
TYPICAL = 0.4  # the quantile of clients whose closeness counts as the table's usual
ALLOWANCE = 0.5  # the surprise that trying every level gives by chance
TIGHT = 4  # robust standard deviations of tightness, beyond which more adds nothing

type Pairs = tuple[np.ndarray, np.ndarray]
type Agreeing = tuple[
    np.ndarray, np.ndarray, np.ndarray
]  # pairs, and the surprise that each client got from them


@dataclass(frozen=True)
class Coordination:
    surprise: np.ndarray
    hints: np.ndarray  # what is suspect but makes no ring: tightness, and holding a shared value
    agreeing: Pairs  # neighbours that are close in a second respect
    nearest: np.ndarray  # each client's most alike; no columns where there is nothing to measure

    @classmethod
    def of(cls, traces: Traces) -> Self:
        """Rows must be in no meaningful order, since ties between neighbours go by position."""
        n, points = len(traces), traces.points
        shared = dict(zip(traces.shared, on_every_core(SameValue.of, traces.shared.values()), strict=True))
        values = [shared[name] for name in traces.values if shared[name].identifies]
        links = [shared[name] for name in traces.links]
        orders = list(on_every_core(InOrder.of, traces.orders.values()))
        cut = traces.text_width if 0 < traces.text_width < points.shape[1] else points.shape[1] // 2
        halves = [Alike.of(np.ascontiguousarray(half)) for half in np.split(points, [cut], axis=1) if cut]

        def test_holders(name: str) -> Agreeing:
            value = shared[name]
            others = [other for other in values if other is not value]
            alike = halves[1:] * (cut == traces.text_width) if name in traces.templates else halves
            respects: list[Sequence[Closeness]] = [
                orders,
                alike,
                others,
                [] if name in traces.links else links,
            ]
            found, agree = _tested(n, pairs := _sharers(value), respects, int(np.sum(value.holders > 0)))
            if name == CHAIN:
                found, agree = found + (long := _long_chains(value)), agree | (long[pairs[0]] > 1)
            return pairs[0][agree], pairs[1][agree], found

        agreeing, none = list(on_every_core(test_holders, list(shared))), np.zeros(n, np.float32)
        surprise = np.max([none, *(found for *_, found in agreeing)], axis=0)
        holders = [np.where(value.holders <= HUB, value.holders, 1) for value in (*values, *links)]
        hints = np.log(np.max([none + 1, *holders], axis=0)) / 4

        nearest = np.empty((n, 0), np.int32)
        if points.shape[1]:
            distance, nearest = nearby(points, NEIGHBOURS)
            found, agree = _tested(n, pairs := _pairs(nearest), [orders, values, links], n)
            tightness, reach = _tightness(points, distance, nearest), distance[:, :NEAREST].mean(axis=1)
            among = reach <= 3 * reach[nearest[:, :NEAREST]].mean(axis=1) + 0.01  # and not just beside them
            found *= among
            surprise, hints = surprise + found, hints + 0.3 * tightness
            agreeing.append((pairs[0][agree], pairs[1][agree], found))
        if halves:
            pairs = _pairs(nearby(halves[0].points, NEIGHBOURS)[1])
            found, agree = _tested(n, pairs, [halves[1:]], n)
            found *= among * (tightness / TIGHT).clip(0.1, 1)  # honest text and behaviour go together too
            surprise = surprise + found
            agreeing.append((pairs[0][agree], pairs[1][agree], found))
        return cls(surprise, hints, _weighty(agreeing, surprise), nearest[:, :NEAREST])


def _weighty(agreeing: list[Agreeing], surprise: np.ndarray) -> Pairs:
    """The pairs whose neighbourhood gave a good part of the surprise, so that chance joins no two rings."""
    kept = [np.empty((2, 0), np.int32)]
    for first, second, found in agreeing:
        counts = 4 * found >= surprise
        kept.append(np.array([first, second])[:, counts[first] & counts[second]])
    first, second = np.hstack(kept)
    return first, second


def _pairs(nearest: np.ndarray) -> Pairs:
    """Rank by rank, so that the nearest come first."""
    return np.tile(np.arange(len(nearest), dtype=np.int32), nearest.shape[1]), nearest.T.ravel()


def _sharers(value: SameValue) -> Pairs:
    """Each holder of a value with the next few holders, in a circle."""
    rows = np.flatnonzero((value.holders > 1) & (value.holders <= MOST_HOLDERS) & (value.level > 0))
    rows = rows[np.argsort(value.code[rows], kind="stable")].astype(np.int32)
    code, size = value.code[rows], value.holders[rows]
    start, at, pairs = np.searchsorted(code, code), np.arange(len(rows)), []
    for step in range(1, NEAREST + 1):
        at = at[size[at] > step]
        pairs.append((rows[at], rows[start[at] + (at - start[at] + step) % size[at]]))
    first, second = zip(*pairs, strict=True)
    return np.concatenate(first), np.concatenate(second)


def _long_chains(chain: SameValue) -> np.ndarray:
    """The surprise of a chain's length, if lengths fell off as those of the table's short chains do."""
    longer = [np.sum(1 / chain.holders[chain.holders >= size]) for size in range(1, 7)]
    share, decay = (longer[1] + 1) / (longer[0] + 1), (sum(longer[2:]) + 5) / (sum(longer[1:-1]) + 50)
    surprise = -np.log10(share) - (chain.holders - 2) * np.log10(decay)
    return np.where((chain.holders > 2) & (chain.holders <= MOST_HOLDERS), surprise, 0).astype(np.float32)


def _tightness(points: np.ndarray, distance: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """How near a client's neighbours are, for its distance from the centre; 0 for the table's usual."""
    remote = np.linalg.norm(points - points.mean(axis=0), axis=1) + 0.05
    ratio = np.log(remote / (distance[:, :NEAREST].mean(axis=1) + 0.05))
    ratio = (ratio + ratio[nearest[:, :NEAREST]].sum(axis=1)) / (1 + nearest[:, :NEAREST].shape[1])
    ratio -= np.median(ratio)
    return (ratio / (1.48 * np.median(np.abs(ratio)) + 1e-6)).clip(0, TIGHT)


def _tested(
    n: int, pairs: Pairs, respects: Sequence[Sequence[Closeness]], eligible: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each client's surprise, and which pairs gave it. Respects in one list depend on each other, so only
    the best of them counts."""
    first, second = pairs
    tried = np.bincount(first, minlength=n)
    total, agree = np.zeros(n, np.float32), np.zeros(len(first), bool)

    def test(respect: Closeness) -> tuple[np.ndarray, np.ndarray]:
        levels = respect.levels(first, second)
        close = np.flatnonzero(levels)  # few pairs are
        own, other, levels = first[close], second[close], levels[close]
        surprise, level = _surprise(own, levels, tried, eligible, isinstance(respect, SameValue))
        hit = (levels > level[own]) & (surprise[own] > ALLOWANCE)
        # A bystander near a ring meets many members at once, but they are far closer to each other.
        mutual = hit & ((levels >= level[other]) | (surprise[other] <= 3))
        rows, hits = np.unique(own[hit], return_counts=True)
        kept = np.zeros(n, np.float32)
        kept[rows] = surprise[rows] * (np.bincount(own[mutual], None, n)[rows] / hits)
        return kept, close[mutual & (kept[own] > 2 * ALLOWANCE)]

    for family in respects if len(first) else []:
        best = np.zeros(n, np.float32)
        for surprise, agreeing in on_every_core(test, family):
            best, agree[agreeing] = np.maximum(best, surprise), True
        total += np.maximum(best - ALLOWANCE, 0)
    near, own = slice(n * NEAREST), np.log1p(total)
    mean = (own + np.bincount(first[near], own[second[near]], n)) / (1 + np.bincount(first[near], None, n))
    return np.minimum(np.expm1(mean), 2 * total + ALLOWANCE).astype(np.float32), agree


def _surprise(
    first: np.ndarray, levels: np.ndarray, tried: np.ndarray, eligible: int, by_mean: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Each client's surprise at the level where it is greatest, and that level's index.

    What is usual in the table counts as chance: a town goes with its postcode, and age with activity.
    """
    n, above = len(tried), int((1 - TYPICAL) * eligible)
    best, at, chance = np.zeros(n, np.float32), np.zeros(n, np.int8), 1.0
    trials = np.arange(tried.max() + 1)[:, None]
    hits = np.maximum(trials.T, 1)
    for level in range(LEVELS):
        first, levels = first[levels > level], levels[levels > level]
        rows, close = np.unique(first, return_counts=True)
        rates = close / tried[rows]
        typical = np.sort(rates)[-above] if len(rates) > above > 0 else 0
        chance = max(rates.sum() / eligible if by_mean else typical, chance * WINDOW, CHANCES[level])
        surprises = -np.log10(betainc(hits, np.maximum(trials - hits + 1, 1), min(chance, 1)))
        surprise = surprises[tried[rows], close]
        better = surprise > best[rows]
        best[rows[better]], at[rows[better]] = surprise[better], level
    return best, at
