"""Gathers what a report says, and fills the template."""

from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from fraudlab.charts.curves import CELLS
from fraudlab.data.audit import Audit, audit_in
from fraudlab.data.standing import Standing, standing_in
from fraudlab.data.writing import check_place
from fraudlab.density.purity import summary
from fraudlab.errors import UserError
from fraudlab.evaluation import comparison, holdup
from fraudlab.metrics import Confusion, ratio
from fraudlab.models.ensembles import METHODS
from fraudlab.models.estimate import Estimate
from fraudlab.report import audit, campaigns, decision, evidence, pictures, words
from fraudlab.report.brief import brief
from fraudlab.review.audit import estimate_of
from fraudlab.runtime import progress
from fraudlab.runtime.digest import digest, file_sha256
from fraudlab.runtime.home import atomic
from fraudlab.runtime.paths import SAMPLE_CLIENTS
from fraudlab.runtime.version import __version__
from fraudlab.settings import FILES
from fraudlab.study import Study
from fraudlab.workspace import verdicts
from fraudlab.workspace.matching import UnclearProject

TITLE = "Fraud detection report"


@dataclass(frozen=True)
class Options:
    title: str = TITLE
    include_clients: bool = False  # ids and text of single clients
    verdicts: tuple[str, int] | None = None  # a project's key and revision; by default the study's, as of now
    history: str = ""  # a digest of the project's runs and campaigns, for callers that keep reports


def stages(study: Study) -> tuple[str, ...]:
    """The slow stages that a report of this study reads."""
    return ("clusters", "rings", *(() if study.shortage else ("scored", "recommendation")))


def render(study: Study, options: Options | None = None, refits: evidence.Refits | None = None) -> str:
    """The whole report as HTML. `refits`, from `evidence.refits`, adds the tables that need new fits."""
    options = options or Options()
    now = _verdicts(study, options)
    sample, facts = audit_in(study.table, now), _about(study, options)
    estimate = estimate_of(study, sample)
    if study.shortage or _is_graded(study):
        facts["audit"] = estimate and audit.summary(estimate)
        facts |= {} if study.shortage else _results(study, refits)
    else:
        facts |= _audited_results(study, sample, estimate)
    facts["brief"] = first = brief(study, now.project, options.include_clients)
    facts["trend"] = first.changes and first.changes.runs[1:] and pictures.trend(first.changes.trend())
    progress.report(0.2, "Describing the campaigns", _fill(facts | {"opening_only": True}))
    found = campaigns.leading(study, options.include_clients)
    facts |= {"campaigns": found, "listed": options.include_clients and campaigns.listed(study, now)}
    facts["rings"] = campaigns.rings(study, options.include_clients)
    progress.report(0.5, "Drawing the charts")
    facts["map"] = pictures.client_map(study, [c.record["cluster"] for c in found])
    if (opening := facts.get("opening")) and opening.on:
        curve = study.curve(study.decision, opening.on, sample)
        facts["trade_off"] = pictures.trade_off(curve, opening.counts)
        facts["importance"] = pictures.importance(study)
    return _fill(facts)


def check_path(path: Path) -> None:
    """Refuse a destination that cannot be written, before any work is done."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"The report is a web page; end {path.name!r} with .html, and print that for a PDF.")
    check_place(path)


def write(study: Study, path: str | Path, options: Options | None = None, *, full: bool = False) -> None:
    """Write the report, whole or not at all. `full` adds the tables that need new fits."""
    check_path(path := Path(path))
    html = render(study, options, evidence.refits(study) if full and can_refit(study) else None)
    with atomic(path) as draft:
        draft.write_bytes(encoded(html))


def encoded(html: str) -> bytes:
    return html.encode(errors="replace")  # a file's name need not be valid Unicode


def can_refit(study: Study) -> bool:
    return not study.shortage and bool(study.test.any()) and study.can_grade("test")


def _is_graded(study: Study) -> bool:
    return study.can_grade("test" if study.test.any() else "folds")


def _verdicts(study: Study, options: Options) -> Standing:
    if options.verdicts:
        return standing_in(study.table, *options.verdicts)
    try:
        project = verdicts.project_for(study)
    except UnclearProject:  # the verdicts on these ids may be about other clients
        project = None
    return standing_in(study.table, project.key if project else None)


def _about(study: Study, options: Options) -> dict[str, Any]:
    """What any table's report holds. The table's own warnings quote cells, so they count as client text."""
    s, labels, time = study.settings, study.table.labels, study.roles.time
    files = (study.source, study.own_vectors, study.test_source, study.links_file)
    short = {name: Path(path).name for name in FILES if (path := getattr(s, name))}
    hidden = () if options.include_clients else study.table.warnings
    return {
        "title": options.title.strip()[:120] or TITLE,
        "options": options,
        "study": study,
        "today": date.today(),
        "version": __version__,
        "synthetic": study.identity == digest(SAMPLE_CLIENTS),
        "sampled_from": study.table.frame.attrs.get("sampled_from"),
        "classes": [int((labels == value).sum()) for value in (1, 0, -1)],
        "period": words.period(study.table.frame[time]) if time else "",
        "clusters": study.clusters.complaint() or summary(study.cluster_table),
        "notes": [note[:300] for note in study.warnings if note not in hidden][:20],
        "hidden_notes": len(hidden),
        "toml": s.replace(**short).to_toml(),
        "digests": [(path.name, file_sha256(path).hex()) for path in files if isinstance(path, Path)],
    }


def _results(study: Study, refits: evidence.Refits | None) -> dict[str, Any]:
    opening = decision.opening(study)
    rows, y = study.judged(opening.on)
    facts = {
        "opening": opening,
        "method": decision.method(study),
        "chosen": METHODS[study.settings.method],
        "matrices": {METHODS[m]: Confusion.of(y, d.flagged[rows]) for m, d in study.decisions().items()},
        "methods": evidence.grid(comparison.method_table(study, opening.on).drop(columns=_IN_MATRICES)),
        "verdict": comparison.verdict(study),
    }
    if opening.on == "test":
        sliced = evidence.slices(study)
        facts |= {
            "gains": comparison.gain_summary(study),
            "weak_spot": evidence.weak_spot(sliced),
            "slices": evidence.grid(sliced),
            "baselines": evidence.grid(holdup.baseline_table(study)),
        }
    if refits:
        facts |= {
            "classifiers": evidence.grid(refits.classifiers, labels=2),
            "spaces": evidence.grid(refits.spaces),
            "splits": evidence.grid(refits.splits),
            "harder_splits": evidence.harder_splits(refits.splits),
            "refit_sample": comparison.MOST_ROWS if len(study.folds) > comparison.MOST_ROWS else None,
        }
    return facts


def _audited_results(study: Study, sample: Audit | None, estimate: Estimate | None) -> dict[str, Any]:
    facts = {"opening": decision.audited_opening(study, estimate), "method": decision.method(study)}
    if estimate is None:
        return facts
    estimates = study.estimates(sample)
    return facts | {
        "chosen": METHODS[study.settings.method],
        "matrices": {METHODS[method]: found.counts for method, found in estimates.items()},
        "methods": evidence.grid(comparison.audit_table(estimates).drop(columns=_IN_MATRICES)),
    }


_IN_MATRICES = [comparison.TITLES[name] for name, *_ in CELLS]


def _fill(facts: dict[str, Any]) -> str:
    return _templates().get_template("report.html").render(facts)


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters |= {"percent": words.percent, "count": words.count, "number": "{:,}".format}
    templates.globals |= {"CELLS": CELLS, "ratio": ratio}
    return templates
