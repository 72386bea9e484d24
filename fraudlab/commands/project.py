"""A command's table in its project: the one that --project names, or else the one that its ids match."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fraudlab.commands.options import query_from, settings_from
from fraudlab.data.snapshots import as_file
from fraudlab.errors import UserError
from fraudlab.runtime.paths import SAMPLE_CLIENTS, SAMPLE_LINKS
from fraudlab.settings import Settings
from fraudlab.study import Study
from fraudlab.workspace import adoption, matching, opening, projects, verdicts
from fraudlab.workspace.projects import Project

_REMEMBERED = (*opening.ROLE_SETTINGS, "incomplete_labels", "value_column", "vectors", "links")


def study_in_project(args: argparse.Namespace) -> Study:
    """Says on stderr which of the project's settings and verdicts it uses."""
    if projects.listing():
        adoption.adopt_all()
    project = projects.find(projects.checked_name(args.project)) if args.project else None
    path = as_file(args.table, query := query_from(args), args.sheet)
    start = Settings() if args.settings else opening.settings_for(project, path)
    study = Study(path, settings_from(args, start))
    if not (args.project or projects.listing()):
        return study
    study.table  # noqa: B018  (a table that cannot be read makes no project)
    if args.project:
        project = projects.named(args.project)
        project.keep_origin(args.table, query)
        _tell_settings(project, start, study.settings)
    else:
        try:
            project = verdicts.project_for(study)
        except matching.UnclearProject as unclear:
            raise matching.UnclearProject(unclear.matches, "--project") from None
        if project is None:
            return study
        other_id = project.id_column in study.table.frame and project.id_column != study.table.roles.id
        if study.settings.id is None and other_id:
            study = study.replace(id=project.id_column)
    study = verdicts.use_latest(study, project)
    _keep_table(project, study, path, named=bool(args.project))
    _tell_verdicts(project, study)
    return study


def existing(name: str | None, lacking: str, has: Callable[[Project], object]) -> Project:
    """The named project or, with no name, the only one that `has` something."""
    candidates = list(filter(has, projects.listing()))
    if (project := projects.find(name) if name else only(candidates)) is None:
        missing = f"There is no project called {name!r}" if name else f"No project has {lacking}"
        raise UserError(
            f"{missing}; those with {lacking} are: {_names(candidates)}." if candidates else f"{missing}."
        )
    return project


def only(candidates: list[Project]) -> Project | None:
    """The one project that can be meant. The sample's counts only if there is no other."""
    own = [
        project for project in candidates if project.files() - {SAMPLE_LINKS} != {SAMPLE_CLIENTS}
    ] or candidates
    if len(own) > 1:
        raise UserError(f"Say which project with --project: {_names(own)}.")
    return next(iter(own), None)


def _names(found: list[Project]) -> str:
    return ", ".join(repr(project.name) for project in found)


def _keep_table(project: Project, study: Study, path: Path, named: bool) -> None:
    """The project remembers the table and its roles. Other options hold for this command alone."""
    is_known = path in (table.source for table in project.tables())
    if named or not is_known:
        kept = ("verdict_book", "verdicts", *(_REMEMBERED if named else ()))
        changes = {name: getattr(study.settings, name) for name in kept}
        project.keep_table(path, opening.settings_for(project, path).replace(**changes))


def _tell_settings(project: Project, start: Settings, used: Settings) -> None:
    default = vars(Settings()) | {"verdict_book": start.verdict_book, "verdicts": start.verdicts}
    if own := [name for name, value in vars(start).items() if default[name] != value == getattr(used, name)]:
        print(f"Using the settings of the project {project.name!r} for {', '.join(own)}.", file=sys.stderr)


def _tell_verdicts(project: Project, study: Study) -> None:
    now, labels = verdicts.standing(study.table, project), study.table.labels
    if now.keys or (now.numbering is None and now.revision):
        used = np.count_nonzero(now.codes >= 0)
        against = np.count_nonzero((now.over(labels) != labels) & (labels >= 0))
        more = f" {against:,} of them overrule the file's label." if against else ""
        if against or len(now.overruled):
            more += " `fraudlab verdicts export --conflicts` lists the conflicts."
        print(
            f"Using the verdicts of the project {project.name!r} on {used:,} clients.{more}", file=sys.stderr
        )
