"""From each block's evidence to a score: a two-state filter for "the owner" and "a stranger".

Suspicion carries to the next block only as far as that block looks like a sequel to this one, so a
run of masquerades builds up and the owner's return is not blamed for a single strange block.
"""

import numpy as np
from scipy.special import expit

from fraudlab.insider.sequences.streams import Layout

START = 0.1  # the chance that a stranger takes over
STAY = 0.6  # the chance that they go on, until the stream itself says otherwise
STAY_WEIGHT = 5.0  # in blocks
MOST_CARRY = 2.0
CALM = -2.0  # a typical owner scores below this
CALM_WEIGHT = 5.0  # in blocks
ALLOWANCE = 0.5  # the share of an owner's usual excess over CALM that is forgiven
HALF_TRUST = 1.0  # a block with this score is half learned
SHARPNESS = 1.5
# With short blocks or little training, honest blocks are often odd. Suspicion then carries less and a
# lasting change is accepted sooner. Each pair runs from that case to blocks of 100 and a GROWN training.
GROWN = (5, 15)  # in blocks
CARRY = (-4.0, 0.0)  # added to the log odds that a stranger goes on
PATIENCE = (0.7, 0.2)  # added to HALF_TRUST for each block in a row that was not learned


class Belief:
    """Who is typing, for many users at once but each on their own."""

    def __init__(self, users: int, layout: Layout) -> None:
        firmness = np.interp(np.log10(layout.block), [1, 2], [0, 1]) * np.interp(layout.first, GROWN, [0, 1])
        self.carry, self.patience = (np.interp(firmness, [0, 1], ends) for ends in (CARRY, PATIENCE))
        self.unlearned = np.zeros(users)
        self.stranger = np.zeros(users)
        self.stays = np.full(users, STAY * STAY_WEIGHT)
        self.leaves = np.full(users, (1 - STAY) * STAY_WEIGHT)
        self.excess = np.zeros(users)
        self.honest = np.full(users, CALM_WEIGHT)

    def update(self, users: np.ndarray, evidence: np.ndarray, change: np.ndarray) -> np.ndarray:
        """Scores on the scale of the evidence, from log ratios for "not the owner" and "a new author"."""
        before = self.stranger[users].clip(1e-12, 1 - 1e-12)
        stay = self.stays[users] / (self.stays[users] + self.leaves[users])
        allowance = ALLOWANCE * self.excess[users] / self.honest[users]
        goes_on = np.log(before * stay) + np.minimum(-2 * change, MOST_CARRY) + self.carry
        returns = np.log(before * (1 - stay)) - evidence
        stranger = np.logaddexp(goes_on, np.log((1 - before) * START))
        owner = np.logaddexp(returns, np.log((1 - before) * (1 - START)) - evidence + allowance)
        total = np.logaddexp(stranger, owner)
        score = stranger - owner - np.log(START / (1 - START))
        self.stranger[users] = expit(stranger - owner)
        self.stays[users] += np.exp(goes_on - total)
        self.leaves[users] += np.exp(returns - total)
        self.excess[users] += (score - CALM).clip(0) * expit(owner - stranger)
        self.honest[users] += expit(owner - stranger)
        return score

    def trust(self, users: np.ndarray, scores: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
        """How far to learn the blocks just scored. A verdict, 0 or 1 rather than -1, settles it."""
        judged = verdicts >= 0
        trust = expit(SHARPNESS * (HALF_TRUST + self.patience * self.unlearned[users] - scores))
        self.unlearned[users] = (self.unlearned[users] + 1) * (1 - trust) * ~judged
        self.stranger[users[judged]] = verdicts[judged]
        return np.where(judged, 1 - verdicts, trust)
