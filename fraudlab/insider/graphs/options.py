"""Every setting of the graph methods, in one frozen record."""

from dataclasses import dataclass

from fraudlab.errors import UserError

DETECTORS = ("mdl", "p", "mps")
METHODS = ("all", *DETECTORS, "ensemble")
MEASURES = ("mdl", "size", "edges")
RANGES = {
    "beam": (1, 64),
    "limit": (0, 2_000),
    "max_vertices": (2, 40),
    "patterns": (1, 20),
    "mdl_threshold": (0, 1),
    "mps_threshold": (0, 1),
    "rounds": (1, 5),
    "partitions": (0, 1_000_000),
    "window": (1, 1_000_000),
    "max_age": (0, float("inf")),
    "models": (1, 50),
    "jobs": (0, 256),
}


@dataclass(frozen=True)
class Options:
    method: str = "all"
    # The pattern search
    measure: str = "mdl"
    beam: int = 4
    limit: int = 200  # patterns expanded, after the one-vertex seeds
    max_vertices: int = 12
    patterns: int = 3  # the most behaviours that may count as normal
    # The detectors
    mdl_threshold: float = 0.2
    mps_threshold: float = 0.3
    rounds: int = 1
    numeric: bool = False
    # Streams
    partitions: int = 0  # 0 is the whole graph at once, or for the ensemble a number that suits the input
    window: int = 10
    max_age: float = float("inf")  # seconds
    jobs: int = 0  # 0 uses every core, if the graph is large enough to repay starting them
    mode: str = "consensus"
    models: int = 4
    seed: int = 0

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("measure", MEASURES)):
            if getattr(self, name) not in choices:
                raise UserError(f"Choose the {name} from {', '.join(choices)}.")
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(f"Give {name.replace('_', '-')} a value from {low:,} to {high:,}.")

    @property
    def detectors(self) -> tuple[str, ...]:
        return (self.method,) if self.method in DETECTORS else DETECTORS
