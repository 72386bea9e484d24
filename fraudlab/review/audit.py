"""Drawing a project's audit, and reading what it says.

rows = audit.draw(study, "api", 200).waiting     # review these, and record the verdicts
found = audit.estimate(study, "api")
print(found.fraud_rate, found.precision, found.recall)
"""

import numpy as np
import pandas as pd

from fraudlab.data.audit import KNOWN_FRAUD, KNOWN_LEGITIMATE, OUTSIDE, Audit, audit_in, findings, hashed_keys
from fraudlab.errors import UserError
from fraudlab.models.estimate import Estimate
from fraudlab.models.strata import drawing_order, stratify
from fraudlab.runtime.database import now, transaction
from fraudlab.study import Study
from fraudlab.workspace import projects, verdicts
from fraudlab.workspace.projects import Project

SIZE = 200


def current(study: Study, project: Project | str | None = None) -> Audit | None:
    """The project's audit of this table, with the answers so far."""
    return audit_in(study.table, verdicts.standing(study.table, project))


def estimate(study: Study, project: Project | str | None = None) -> Estimate | None:
    """What the project's audit says of the study's flags; `None` until it has an answer."""
    return estimate_of(study, current(study, project))


def estimate_of(study: Study, audit: Audit | None) -> Estimate | None:
    return Estimate.of(audit, study.decision.flagged if audit and not study.shortage else None)


def draw(study: Study, project: Project | str, size: int = SIZE, seed: int | None = None) -> Audit:
    """Have `size` drawn clients waiting for a verdict: in the audit that is under way, if it still fits."""
    project = projects.named(project) if isinstance(project, str) else project
    verdicts.record_export(project, study.table)
    audit = current(study, project)
    if audit is None or not _fits(audit, study):
        _start(study, project, size, np.random.default_rng(seed))
        audit = current(study, project)
    if audit is None or not len(wanted := audit.order[audit.is_open[audit.order]][:size]):
        raise UserError(
            "Every client already has a verdict or a label, so the audit has nobody left to draw."
        )
    last = hashed_keys(study.table)[wanted[-1]]
    with transaction(write=True) as db:
        (keys,) = db.execute("SELECT clients FROM audits WHERE audit = ?", (audit.number,)).fetchone()
        drawn = int(np.argmax(np.frombuffer(keys, "<u8") == last)) + 1
        db.execute("UPDATE audits SET drawn = max(drawn, ?) WHERE audit = ?", (drawn, audit.number))
    return current(study, project) or audit


def why(audit: Audit, rows: np.ndarray) -> list[str]:
    return [f"drawn at random for the audit, with a chance of {chance:.2%}" for chance in audit.chances(rows)]


def _fits(audit: Audit, study: Study) -> bool:
    """Whether it covers every client, and takes no label on trust that the project has since doubted."""
    if study.settings.incomplete_labels and not audit.doubts_labels and (study.table.labels == 0).any():
        return False
    return not (audit.strata == OUTSIDE).any()


def _start(study: Study, project: Project, size: int, rng: np.random.Generator) -> None:
    table, standing = study.table, verdicts.standing(study.table, project)
    # In a table that is labelled throughout, an audit can only be meant to check the labels.
    doubts = study.settings.incomplete_labels or int((table.labels < 0).sum()) < size
    found, keys = findings(table, standing, doubts), hashed_keys(table)
    single = ~pd.Index(keys).duplicated()
    known = np.flatnonzero(single & np.isin(found, (0, 1)))
    if not len(rows := np.flatnonzero(single & ~np.isin(found, (0, 1)))):
        return
    scores, chances, flagged = (values[rows] for values in _suspicion(study))
    strata = stratify(scores, flagged)
    order = drawing_order(strata, chances, flagged, rng)
    stored = np.r_[strata[order], np.where(found[known] == 1, KNOWN_FRAUD, KNOWN_LEGITIMATE)]
    about = (project.key, table.digest, bool(table.roles.id), standing.revision, now(), doubts)
    with project.writing() as db:
        db.execute(
            "INSERT INTO audits VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
            (*about, keys[np.r_[rows[order], known]].astype("<u8").tobytes(), stored.astype("i1").tobytes()),
        )


def _suspicion(study: Study) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores, chances of fraud and flags. With no detector yet, the chances are all alike."""
    if study.shortage:
        return study.anomaly, np.full(len(study.anomaly), 0.5), np.zeros(len(study.anomaly), bool)
    return study.decision.scores.values, study.decision.scores.values, study.decision.flagged
