"""Which patterns count as normal: the best of each common behaviour, in one graph or across partitions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from fraudlab.insider.graphs.gbad import scan
from fraudlab.insider.graphs.graph import Example
from fraudlab.insider.graphs.options import Options
from fraudlab.insider.graphs.packed import Packed
from fraudlab.insider.graphs.shapes import Shape
from fraudlab.insider.graphs.subdue import Pattern, discover

# What a further pattern needs, so that a handful of like anomalies cannot vote themselves normal.
FEWEST_INSTANCES = 5
SHARE = 0.1  # of what the best pattern saves
VARIANT_SHARE = 0.5  # the same, for a part or a near copy of a normal pattern


class Proposal(NamedTuple):
    """For each behaviour in a graph its top patterns, best first."""

    behaviours: list[list[Pattern]]
    notes: list[str]

    @property
    def normal(self) -> list[Pattern]:
        return [patterns[0] for patterns in self.behaviours]


def propose(examples: Sequence[Example], options: Options) -> Proposal:
    """Search, take out the winner's instances, and search what is left."""
    graph = Packed.of([example.graph for example in examples])
    proposal = Proposal([], [])
    for _ in range(2 * options.patterns):
        normal = proposal.normal
        if len(normal) == options.patterns or (normal and graph.size < SHARE * normal[0].saving):
            break
        found = discover(graph, options)
        if not found.patterns or (normal and found.patterns[0].saving < SHARE * normal[0].saving):
            break
        if _admitted(found.patterns[0], normal, options):
            proposal.behaviours.append(found.patterns)
            proposal.notes.extend(found.notes)
        graph = graph.without(found.covered)
    return proposal


def elect(proposals: Sequence[Proposal], options: Options) -> list[Pattern]:
    """The patterns that save the most over all partitions, one for each behaviour."""
    ballots = [patterns for proposal in proposals for patterns in proposal.behaviours]
    normal: list[Pattern] = []
    while ballots and len(normal) < options.patterns:
        votes: dict[Shape, list[Pattern]] = defaultdict(list)
        for patterns in ballots:
            for pattern in patterns:
                votes[pattern.shape].append(pattern)
        winner = min(map(_pooled, votes.values()), key=lambda p: (-p.saving, p.shape.signature))
        if normal and winner.saving < SHARE * normal[0].saving:
            break
        if not any(winner.shape.contains(p.shape) for p in normal) and _admitted(winner, normal, options):
            normal.append(winner)
        ballots = [patterns for patterns in ballots if all(p.shape != winner.shape for p in patterns)]
    return normal


def _pooled(patterns: list[Pattern]) -> Pattern:
    instances = sum(pattern.instances for pattern in patterns)
    return Pattern(patterns[0].shape, instances, sum(pattern.value for pattern in patterns) / len(patterns))


def _admitted(pattern: Pattern, normal: list[Pattern], options: Options) -> bool:
    if not normal:
        return True
    if pattern.instances < FEWEST_INSTANCES:
        return False
    return all(
        pattern.saving >= VARIANT_SHARE * p.saving or not _variant(pattern, p, options) for p in normal
    )


def _variant(pattern: Pattern, of: Pattern, options: Options) -> bool:
    modified = Options(method="mdl", mdl_threshold=options.mdl_threshold)
    return of.shape.contains(pattern.shape) or any(
        scan([Example("", pattern.graph)], [of.graph], modified).findings
    )
