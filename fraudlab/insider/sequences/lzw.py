"""LZW quantised dictionaries (Parveen et al.). A command is one character here, and a phrase a string."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from fraudlab.errors import UserError

GAP = "\0"  # between blocks; no match crosses it
MOST_COMMANDS = 0x10FFFF


def spell(actions: np.ndarray) -> str:
    """One character a command, in the commands' own alphabetical order."""
    codes, distinct = pd.factorize(actions, sort=True)
    if len(distinct) > MOST_COMMANDS:
        raise UserError(
            f"LZW takes at most {MOST_COMMANDS:,} distinct commands a user: use the default method."
        )
    return "".join(map(chr, (codes + 1).tolist()))


def phrases(sessions: Iterable[str]) -> dict[str, int]:
    """How often LZW meets each phrase of two commands or more."""
    counts: Counter[str] = Counter()
    for session in sessions:
        phrase = ""
        for command in session:
            phrase += command
            counts[phrase] += 1
            if counts[phrase] == 1:
                phrase = command
    return {phrase: count for phrase, count in counts.items() if len(phrase) > 1}


def quantise(counts: dict[str, int]) -> list[str]:
    """The strongest phrase of each family one edit apart, without the weakest fifth."""
    kept: list[str] = []
    for phrase in sorted(counts, key=lambda p: (-counts[p] * len(p), -len(p), p)):
        if extractOne(phrase, kept, scorer=Levenshtein.distance, score_cutoff=1) is None:
            kept.append(phrase)
    return kept[: len(kept) - len(kept) // 5]


def dictionary(sessions: Iterable[str]) -> list[str]:
    """The quantised dictionary of some sessions."""
    return quantise(phrases(sessions))


class Blocks:
    """Blocks laid end to end as the bits of an integer, so that a phrase is tried everywhere at once."""

    def __init__(self, blocks: Sequence[str]) -> None:
        self.sizes = np.array([len(block) for block in blocks])
        text = GAP.join(blocks) + GAP
        self.places: dict[str, int] = {}
        for place, command in enumerate(text):
            self.places[command] = self.places.get(command, 0) | 1 << place
        self.everywhere = (1 << len(text)) - 1
        self.commands = self.everywhere ^ self.places.pop(GAP)

    def uncovered(self, entries: Iterable[str]) -> np.ndarray:
        """For each command: is it outside every stretch that is within 30% edits of an entry?"""
        covered = 0
        for entry in entries:
            covered |= self._cover(entry)
        return ~self._bits(covered)[self._bits(self.commands)]

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each block's mean of a row a command."""
        return np.add.reduceat(values.astype(float), self.sizes.cumsum() - self.sizes) / self.sizes[:, None]

    def _bits(self, number: int) -> np.ndarray:
        packed = number.to_bytes(self.everywhere.bit_length() // 8 + 1, "little")
        return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").astype(bool)

    def _cover(self, entry: str) -> int:
        """Walk back from every match's end through the edit automaton, collecting the commands passed."""
        masks, edits = [self.places.get(command, 0) for command in entry], len(entry) * 3 // 10
        if masks.count(0) > edits:
            return 0
        reached, covered = self._reach(masks, edits), 0
        live = [0] * edits + [reached[-1][edits]]
        for done in range(len(masks), -1, -1):
            earlier = [0] * (edits + 1)
            for spent in range(edits, -1, -1):
                here = live[spent] & reached[done][spent]
                last = here >> 1 & self.commands
                if done:
                    matched = last & masks[done - 1] & reached[done - 1][spent]
                    earlier[spent] |= matched
                    covered |= matched
                if spent:
                    inserted = last & reached[done][spent - 1]
                    replaced = last & reached[done - 1][spent - 1] if done else 0
                    live[spent - 1] |= inserted
                    earlier[spent - 1] |= replaced | here
                    covered |= inserted | replaced
            live = earlier
        return covered

    def _reach(self, masks: list[int], edits: int) -> list[list[int]]:
        """`[i][e]`: the places where a stretch within `e` edits of the entry's first `i` commands ends."""
        rows = [[self.everywhere] * (edits + 1)]
        for mask in masks:
            above = rows[-1]
            row = [(above[0] & mask) << 1]
            for spent in range(1, edits + 1):
                edited = (above[spent - 1] | row[-1]) & self.commands
                row.append((above[spent] & mask | edited) << 1 | above[spent - 1])
            rows.append(row)
        return rows
