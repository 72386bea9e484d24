"""Which project a table belongs to when none is named: the one that has verdicts on its ids."""

from dataclasses import dataclass

import pandas as pd

from fraudlab.data.client_keys import ClientKeys, id_of
from fraudlab.data.standing import numbering_of
from fraudlab.data.table import Table
from fraudlab.data.values import to_text
from fraudlab.errors import UserError
from fraudlab.runtime.database import transaction
from fraudlab.workspace import projects
from fraudlab.workspace.projects import Project


@dataclass(frozen=True)
class Match:
    """A project that has judged some of a table's clients."""

    project: Project
    clients: int
    same_columns: bool


class UnclearProject(UserError):
    """A table's ids have verdicts in several projects, or in one whose tables have other columns."""

    def __init__(self, found: list[Match], how: str = "project=") -> None:
        self.matches = found
        names = " and ".join(f"{match.project.name!r} ({match.clients:,})" for match in found)
        where = (
            f"the projects {names}" if found[1:] else f"the project {names}, whose table has other columns"
        )
        super().__init__(
            f"Some of these ids have verdicts in {where}; name the project, or a new one, with {how}."
        )


def project_of(table: Table) -> Project | None:
    """The one project that has verdicts on this table's ids and most of its columns, if any has."""
    found = matches(table)
    alike = [match for match in found if match.same_columns]
    if len(alike) > 1:
        alike = [match for match in alike if table.digest in match.project.exports()] or alike
    if len(alike) == 1:
        return alike[0].project
    if found:
        raise UnclearProject(alike or found)
    return None


def matches(table: Table) -> list[Match]:
    """Every project that has judged one of this table's clients; the one with the most comes first."""
    found = [Match(p, n, same_columns(p, table)) for p in projects.listing() if (n := _judged(p, table))]
    return sorted(found, key=lambda match: -match.clients)


def columns_of(table: Table) -> set[str]:
    """The names by which a project knows its tables."""
    return {name.lower() for name in table.frame if name not in (table.roles.id, table.roles.label)}


def same_columns(project: Project, table: Table) -> bool:
    """Whether over half of the narrower table's columns are in the other, the id and label apart."""
    ours = columns_of(table)
    return not project.columns or 2 * len(ours & project.columns) > min(len(ours), len(project.columns))


def ids_as_in(project: Project, table: Table) -> pd.Index:
    """The table's ids, from the column that the project uses if the table has it."""
    other = project.id_column != table.roles.id and project.id_column in table.frame
    return pd.Index(to_text(table.frame[project.id_column]) if other else table.ids, dtype=object)


def _judged(project: Project, table: Table) -> int:
    by_id = table.roles.id or project.id_column in table.frame
    query = (
        "SELECT DISTINCT client FROM actions JOIN judged USING (revision) WHERE project = ? AND numbering = ?"
    )
    with transaction() as db:
        numbering = "" if by_id else numbering_of(db, table, project.key)
        keys = [key for (key,) in db.execute(query, (project.key, numbering))]
    if not keys:
        return 0
    by_key = ClientKeys.of(table).lookup(keys, [1] * len(keys)) > 0
    if project.id_column in (None, table.roles.id):
        return int(by_key.sum())
    return int((by_key | ids_as_in(project, table).isin([id_of(key) for key in keys])).sum())
