"""One table under one set of settings. Pages, CLI and report all read their numbers from here."""

import contextlib
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.data import loading, splits
from fraudlab.data.audit import Audit
from fraudlab.data.snapshots import as_file
from fraudlab.data.table import client_marks
from fraudlab.detector.pipeline import ClusterModel, Detector
from fraudlab.detector.scoring import Assessed
from fraudlab.detector.summary import Summarised, columns_read
from fraudlab.errors import Ungraded, UserError
from fraudlab.features.drift import DriftBaseline
from fraudlab.features.embedding import known_fingerprint
from fraudlab.metrics import Confusion, Curve
from fraudlab.models.ensembles import METHODS, Decision
from fraudlab.models.estimate import Estimate
from fraudlab.runtime.digest import digest, start_reading
from fraudlab.runtime.home import folder
from fraudlab.settings import Settings
from fraudlab.wiring import Stages

LARGE_FILE_BYTES = 2**24


class Study(Stages, Summarised):
    """A table under one set of settings; `Stages` lists what it computes.

    `split` optionally gives each row's side yourself: true or 1 for a test row.
    """

    def __init__(
        self,
        source: pd.DataFrame | str | Path,
        settings: Settings | None = None,
        *,
        split: Any = None,
        query: str | None = None,
    ) -> None:
        sheet = settings and settings.sheet
        source = (
            source.copy(deep=False)
            if isinstance(source, pd.DataFrame)
            else as_file(source, query, sheet or None)
        )
        self._open(
            source,
            digest(source),
            settings or Settings(),
            None if split is None else np.asarray(split, np.int8),
        )
        if self.own_vectors:
            start_reading(self.own_vectors)
        with contextlib.suppress(OSError):  # the name only helps the user to find this table's data again
            if not (name := folder("tables", self.identity) / "name").exists():
                name.write_text(self.name, encoding="utf-8", errors="replace")

    def _open(
        self, source: pd.DataFrame | Path, identity: str, settings: Settings, sides: np.ndarray | None
    ) -> None:
        super().__init__()
        self.source, self.identity, self.settings, self.given_sides = source, identity, settings, sides
        self.name = source.name if isinstance(source, Path) else "table"
        self.test_source = as_file(settings.test_table) if settings.test_table else None
        self.own_vectors = _file(settings.vectors) if settings.vectors else None
        self.links_file = as_file(settings.links) if settings.links else None
        self.is_draft = self.thin_tree = False
        self._keys["source"] = identity

    def replace(self, **changes: Any) -> Study:
        """The same table under other settings. Stages that they do not touch are shared."""
        other = Study.__new__(Study)
        other._open(self.source, self.identity, self.settings.replace(**changes), self.given_sides)
        other.is_draft, other.thin_tree = self.is_draft, self.thin_tree
        return other

    def draft(self, thin_tree: bool = False, **changes: Any) -> Study:
        """A quicker study to look at meanwhile. A `thin_tree` holds only the map's reference clients."""
        other = self.replace(**changes)
        other.is_draft, other.thin_tree = True, thin_tree
        return other

    def on_everything(self) -> Study:
        """The same study with no row held out, for a detector that learns from every label."""
        s = self.settings
        return Study(self.source, s.replace(split="none", ignore=loading.choices(s).ignore))

    @property
    def is_large(self) -> bool:
        """Whether its file takes longer to read than a worker takes to start."""
        return isinstance(self.source, Path) and self.source.stat().st_size > LARGE_FILE_BYTES

    @cached_property
    def text_weights(self) -> str | None:
        return known_fingerprint(self.settings.model) if self.roles.text else None

    @property
    def fingerprint(self) -> str:
        return digest(
            self.identity,
            self.settings,
            self.test_source,
            self.own_vectors,
            self.links_file,
            self.given_sides,
            self.thin_tree,
        )

    @property
    def warnings(self) -> list[str]:
        """What the user should know about this table."""
        kept = set(self.table.roles.by_column().items()) & set(self.roles.by_column().items())
        notes = list(self.table.warnings)
        for leak in self.leaks:
            put_back = any(column == leak.column and role not in ("id", "ignored") for column, role in kept)
            fate = "it is trained on because you put it back" if put_back else "it is not trained on"
            notes.append(f"Column {leak.column!r} {leak.reason}; {fate}.")
        return [*notes, *self.overlap, *(self.links.notes if self.settings.links and self.links else ())]

    def summary(self) -> dict[str, str]:
        """The table and, once they have been computed, its figures. It starts no fit."""
        fraud, legitimate, unlabelled = (np.count_nonzero(self.table.labels == value) for value in (1, 0, -1))
        clients = f"{fraud:,} fraud, {legitimate:,} legitimate, {unlabelled:,} unlabelled"
        lines = {"Table": self.name, "Clients": clients, **columns_read(self.roles)}
        if self.shortage or self.next_slow("decision"):
            return lines | {"Detector": self.shortage or "not fitted yet; call evaluate()"}
        if not self.can_grade(on := "test" if self.test.any() else "folds"):
            return lines | {"Detector": "fitted; only an audit can grade it"}
        counts = self.confusion(self.decision.flagged, on)
        who = f"On {counts.total:,} test clients" if self.test.any() else "Out of fold"
        return lines | {
            who: f"precision {counts.precision:.1%}, recall {counts.recall:.1%}, F1 {counts.f1:.1%}"
        }

    def decisions(self) -> dict[str, Decision]:
        """Every method's flags under the current settings."""
        return {method: self.replace(method=method).decision for method in METHODS}

    def judged(self, on: str) -> tuple[np.ndarray, np.ndarray]:
        """The rows that figures on "test" or "folds" are about, and the file's labels for them."""
        if not self.can_grade(on):
            raise Ungraded
        if on == "test" and not self.test.any():
            raise UserError("No labelled client is held out for testing; choose another split.")
        rows = np.flatnonzero(self.test if on == "test" else self.train & (self.table.labels >= 0))
        return rows, self.table.labels[rows]

    def confusion(self, flagged: np.ndarray, on: str = "folds") -> Confusion:
        """How flags for the whole table fare on the `judged` rows."""
        rows, y = self.judged(on)
        return Confusion.of(y, flagged[rows])

    def can_grade(self, on: str = "folds") -> bool:
        """Whether the file's labels can give figures. If not, only an audit can."""
        if self.gradable or on == "folds" or self.settings.incomplete_labels:
            return self.gradable
        return all((self.table.labels[self.test] == value).any() for value in (0, 1))

    def curve(self, decision: Decision, on: str = "folds", audit: Audit | None = None) -> Curve:
        """What every threshold would give, by the file's labels or else by `audit`."""
        if audit and audit.decided.any() and (on == "audit" or not self.can_grade(on)):
            return audit.curve(decision.scores.values)
        if on == "folds" and self.gradable and not self.settings.verdicts:
            return decision.scores.curve
        rows, y = self.judged(on)
        return Curve.of(y, decision.scores.values[rows])

    def estimates(self, audit: Audit | None) -> dict[str, Estimate]:
        """What an audit says of each method's flags."""
        found = {method: Estimate.of(audit, d.flagged) for method, d in self.decisions().items()}
        if not all(found.values()):
            raise Ungraded
        return {method: estimate for method, estimate in found.items() if estimate}

    def results(self, on: str = "test") -> dict[str, dict[str, Any]]:
        """Each method's counts and rates on the "test" rows, or out of fold on the training "folds".

        Where labels cannot grade, they are the audit's estimates for the whole table.
        """
        if not self.can_grade(on):
            return {method: found.counts.as_dict() for method, found in self.estimates(self.audit).items()}
        decisions, (rows, y) = self.decisions(), self.judged(on)
        results = {
            method: Confusion.of(y, decision.flagged[rows]).as_dict()
            for method, decision in decisions.items()
        }
        for method in ("classifier", "recommended"):
            results[method]["average_precision"] = Curve.of(
                y, decisions[method].scores.values[rows]
            ).average_precision
        return results

    def evaluate(self) -> dict[str, Any]:
        """What `fraudlab evaluate --json` prints."""
        self.examples  # noqa: B018  (refuse before any slow work)
        return {
            "rows": len(self.table.labels),
            "positives": int((self.table.labels == 1).sum()),
            "roles": asdict(self.roles),
            "warnings": [*self.warnings, *filter(None, [self.decision.warning])],
            "methods": self.results("test"),
        }

    def predictions(self, rows: Any = None) -> pd.DataFrame:
        """What `fraudlab score` writes, for these rows (all by default); out of fold for training rows."""
        rows = np.arange(len(self.folds))[slice(None) if rows is None else rows]
        scores, flagged = self.decision.scores.values, self.decision.flagged
        found = self._assessed().predictions(rows, self.roles, self.table.ids, scores, flagged)
        return found.join(self.ring_model.assess(self.traces.take(rows), found.iloc[:, 0]))

    def ring_table(self) -> pd.DataFrame:
        """What `fraudlab rings` writes: each client's ring, coordination and evidence, in input order."""
        return self.rings.table(self.table.ids, self.roles.id)

    def reasons(self, rows: np.ndarray) -> list[str]:
        """What raised each of these clients' scores, in plain words."""
        return self._assessed().reasons(rows)

    def _assessed(self) -> Assessed:
        clusters, classifier, purity = self.clusters, self.scored.classifier, self.settings.purity
        return Assessed(
            self.inputs,
            self.learned.values,
            classifier,
            clusters.label_counts,
            purity,
            clusters.labels,
            self.folds,
        )

    def detector(self) -> Detector:
        """The fitted pipeline that made this study's predictions, ready to save."""
        s, cutoff, encoded, clusters = self.settings, self.decision.cutoff, self.encoded, self.clusters
        components = None if s.space == s.features == "behaviour" else self.components
        blend = self.recommendation.blend if s.method == "recommended" else None
        training = splits.thin(np.flatnonzero(self.train), 20_000)
        return Detector(
            behaviour=encoded.behaviour,
            model=None if s.vectors else s.model,
            model_fingerprint=known_fingerprint(s.model) if components and not s.vectors else None,
            text_mode=s.text_mode,
            tuning=self.tuned.changes if components and s.fine_tune else None,
            static_text=bool(components and not s.vectors and self.static_text),
            basis=components.basis if components else None,
            classifier=self.scored.classifier,
            clusters=ClusterModel(
                self.map_sample.references,
                clusters.of_references,
                clusters.label_counts,
                s.purity,
                self.layout[:, :2],
            ),
            stack=self.stacked.stack if blend and self.stacked else None,
            blend=blend,
            method=s.method,
            cutoff=cutoff,
            trained=client_marks(self.table.frame.iloc[self.labelled.rows], self.roles),
            value_column=s.value_column,
            rings=self.ring_model,
            baseline=DriftBaseline.fit(encoded.matrix[training], encoded.features),
        )


def score_file(
    study: Study, table: Path, vectors: Path | None = None, links: Path | None = None
) -> pd.DataFrame:
    """A new file's predictions under this study's detector."""
    return study.detector().predict(table, vectors, links=links)


def _file(path: str | Path) -> Path:
    found = Path(path).expanduser()
    if not found.is_file():
        raise UserError(f"There is no file at {path}; check the path.")
    return found.resolve()
