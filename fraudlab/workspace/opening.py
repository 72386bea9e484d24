"""Opening a table: the project that it joins, and the settings that it starts with."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from fraudlab.data.locations import with_password, without_password
from fraudlab.data.names import Headers
from fraudlab.data.reading import Reader
from fraudlab.data.roles import Choices
from fraudlab.data.snapshots import as_file
from fraudlab.data.table import Table
from fraudlab.data.values import Ambiguous
from fraudlab.errors import UserError
from fraudlab.runtime.digest import digest
from fraudlab.runtime.paths import SAMPLE_CLIENTS
from fraudlab.settings import FILES, Settings
from fraudlab.study import Study
from fraudlab.workspace import matching, projects, verdicts
from fraudlab.workspace.projects import Origin, Project
from fraudlab.workspace.views import View

ROLE_SETTINGS = (
    *(field.name for field in dataclasses.fields(Choices) if hasattr(Settings, field.name)),
    "keep",
)
_COLUMNS = ("id", "label", "time", "account", "split_column", "value_column")
_ABOUT_ONE_FILE = (*FILES, "verdict_book", "verdicts")
COLUMN_LISTS = ("text", "numeric", "categorical", "times", "ignore")


def open_table(
    origin: Path | str,
    project: Project | None = None,
    *,
    current: Project | None = None,
    query: str | None = None,
    **changes: Any,
) -> View:
    """Add a table to `project`, or else to the one that `place` finds, or else to a new one.

    A table that cannot be read raises `UserError`, and nothing is stored.
    """
    path = as_file(origin, query, changes.get("sheet"))
    if current and query and current.origin() == Origin(without_password(str(origin).strip()), query):
        project = project or current
    project = project or place(path, current, **changes)
    is_known = project is not None and path in (table.source for table in project.tables())
    study, table = Study(path, settings_for(project, path).replace(**changes)), None
    with contextlib.suppress(Ambiguous):  # the page will ask
        table = study.table
    project = project or projects.create(default_name(path))
    settings = study.settings
    if table is not None:
        is_known = is_known and table.digest in project.exports()
        verdicts.record_export(project, table)
    if not is_known or settings.verdict_book not in (None, project.key):
        settings = settings.replace(**latest_verdicts(project))
    project.keep_table(path, settings, opened=True)
    project.keep_origin(origin, query)
    return View(path, settings, project.key)


def refresh(project: Project, password: str = "") -> View:
    """Read the project's query, folder or glob again, and make the result its latest table."""
    if (origin := project.origin()) is None:
        raise UserError(f"The project {project.name!r} has read no database, folder or glob.")
    return open_table(with_password(origin.address, password), project, query=origin.query)


def place(path: Path, current: Project | None = None, **changes: Any) -> Project | None:
    """The project that a table joins unasked, if there is one.

    That is the current project if it has no table yet; one that holds the table already; the one with
    verdicts on its ids; or the current one if its table has the same columns and some of the same ids.
    """
    if current and not current.tables() and path != SAMPLE_CLIENTS and not verdicts.count(current):
        return current
    if holders := projects.holding(path):
        return next((holder for holder in holders if current and holder.key == current.key), holders[0])
    if not projects.listing():
        return None
    if (table := guessed(path, **changes)) is None:
        return None
    alike = [match.project for match in matching.matches(table) if match.same_columns]
    if current and (current in alike or _continues(current, table, path)):
        return current
    return alike[0] if len(alike) == 1 else None


def settings_for(project: Project | None, path: Path) -> Settings:
    """A table's own settings in a project; for one that is new there, those of the latest table that fit."""
    tables = project.tables() if project else []
    if not tables:
        return Settings()
    own = next((table for table in tables if table.source == path), None)
    settings = (own or tables[0]).settings
    if own is None and digest(tables[0].source) != digest(path):
        settings = settings.replace(**{name: getattr(Settings, name) for name in _ABOUT_ONE_FILE})
    if own is None or (project and digest(path) not in project.exports()):
        return _fitted(path, settings)
    return settings


def latest_verdicts(project: Project) -> dict[str, Any]:
    """The settings that make a study learn from a project's verdicts as they are now."""
    revision = verdicts.revision(project)
    return {"verdict_book": project.key if revision else None, "verdicts": revision}


def check_settings(path: Path, settings: Settings) -> None:
    """Raise `UserError` unless the table can be read, split and labelled under these settings."""
    study = Study(path, settings)
    study.sides, study.labels, study.links  # noqa: B018
    if study.own_vectors:
        study.vectors  # noqa: B018


def guessed(path: Path, **changes: Any) -> Table | None:
    """The table under guessed roles; `None` if it cannot be read until a question is answered."""
    for more in ({}, {"label": "", "positive": None, "time": ""}):
        with contextlib.suppress(Ambiguous):
            return Study(path, Settings().replace(**changes | more)).table
    return None


def columns(path: Path, settings: Settings) -> list[str]:
    return list(next(Reader(path, text=True, sheet=settings.sheet or None).chunks(1)).columns)


def default_name(path: Path) -> str:
    return projects.SAMPLE if path == SAMPLE_CLIENTS else path.name.removesuffix(".gz").rsplit(".", 1)[0]


def _continues(project: Project, table: Table, path: Path) -> bool:
    """Whether a table looks like a later export of the project's own."""
    if not (tables := project.tables()):
        return path != SAMPLE_CLIENTS
    if SAMPLE_CLIENTS in (tables[0].source, path) or not matching.same_columns(project, table):
        return False
    last = verdicts.latest_table(project)
    return bool(last and last.roles.id and matching.ids_as_in(project, table).isin(last.ids).any())


def _fitted(path: Path, settings: Settings) -> Settings:
    """The settings without the roles of columns that this table lacks."""
    try:
        has, is_read = Headers(Study(path, settings).table.frame.columns).find, True
    except Ambiguous:
        return settings
    except UserError:
        has, is_read = Headers(columns(path, settings)).find, False
    changes: dict[str, Any] = {
        name: tuple(filter(has, getattr(settings, name))) for name in (*COLUMN_LISTS, "keep")
    }
    changes |= {name: None for name in _COLUMNS if (column := getattr(settings, name)) and not has(column)}
    changes |= {"positive": None} if "label" in changes else {}
    changes |= {"split": Settings.split} if "split_column" in changes else {}
    return settings.replace(**changes | ({} if is_read else {"date_order": None}))
