"""Plant masquerades and harmless drift in clean streams, to test the detectors on one's own data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fraudlab.errors import UserError
from fraudlab.insider.sequences.streams import Layout, Stream, split

CHUNKS = 8  # drift grows in this many steps


@dataclass(frozen=True)
class Injection:
    """Before each block a masquerade starts with chance `rate`; it lasts `run` blocks on average.

    In the j-th eighth of a stream, a block is replaced with chance `drift * j` by one from the user's
    mentor, and stays labelled honest. The paper's protocol has a drift of 0.05. `outsiders` users
    leave the table and supply every masquerade; with none, the users attack one another.
    """

    rate: float = 0.05
    run: float = 1.0
    drift: float = 0.0
    outsiders: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        if not (0 <= self.rate <= 1 and 1 <= self.run <= 1000 and 0 <= self.drift <= 1 / CHUNKS):
            raise UserError(
                f"Inject at a rate of 0 to 1, in runs of 1 to 1,000, with drift up to {1 / CHUNKS}."
            )
        if self.outsiders < 0 or self.seed < 0:
            raise UserError("The seed and the number of outsiders cannot be negative.")


def inject(events: pd.DataFrame, train: int, block: int, plan: Injection) -> pd.DataFrame:
    """`user`, `action` and `label` (1 for a planted event). Training events are left as they are.

    Borrowed blocks come from after their author's training, so no detector has trained on them.
    """
    layout, random = Layout(train, block), np.random.default_rng(plan.seed)
    streams = [stream for stream in split(events) if len(stream.actions) >= train + block]
    needed = max(plan.outsiders, 1) + 1 + (plan.drift > 0)
    if len(streams) < needed:
        raise UserError(
            f"Injecting needs {needed} users with a full block after the training: train on less."
        )
    outside = set(random.permutation(len(streams))[: plan.outsiders].tolist())
    victims = [stream for i, stream in enumerate(streams) if i not in outside]
    attackers = [streams[i] for i in sorted(outside)] or victims
    tables = []
    for victim in victims:
        mentor = _someone(victims, random, victim) if plan.drift else victim
        parts = _planted(victim, mentor, attackers, layout, plan, random)
        label = np.repeat([label for _, label in parts], [len(actions) for actions, _ in parts])
        actions = np.concatenate([actions for actions, _ in parts])
        tables.append(pd.DataFrame({"user": victim.user, "action": actions, "label": label}))
    return pd.concat(tables, ignore_index=True)


def _planted(
    victim: Stream,
    mentor: Stream,
    attackers: list[Stream],
    layout: Layout,
    plan: Injection,
    random: np.random.Generator,
) -> list[tuple[np.ndarray, int]]:
    parts, numbers = [(victim.actions[: layout.train], 0)], layout.scored(len(victim.actions))
    for place, number in enumerate(numbers):
        if random.random() < plan.rate:
            attacker = _someone(attackers, random, victim, mentor)
            parts.append((_borrow(attacker, random.geometric(1 / plan.run), layout, random), 1))
        drifted = random.random() < plan.drift * (1 + place * CHUNKS // len(numbers))
        parts.append(
            (_borrow(mentor, 1, layout, random) if drifted else victim.actions[layout.span(number)], 0)
        )
    return parts


def _someone(streams: list[Stream], random: np.random.Generator, *but: Stream) -> Stream:
    while True:
        chosen = streams[random.integers(len(streams))]
        if all(chosen is not stream for stream in but):
            return chosen


def _borrow(stream: Stream, blocks: int, layout: Layout, random: np.random.Generator) -> np.ndarray:
    """This many consecutive full blocks, or as many as there are."""
    available = (len(stream.actions) - layout.train) // layout.block
    blocks = min(blocks, available)
    start = layout.train + random.integers(available - blocks + 1) * layout.block
    return stream.actions[start : start + blocks * layout.block]
