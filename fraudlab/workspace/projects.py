"""Named projects. Each holds its tables with their settings, and its verdicts, runs, detectors and pages."""

import json
import shutil
import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from fraudlab.data.locations import is_url, without_password
from fraudlab.errors import UserError
from fraudlab.runtime.database import now, storable, transaction
from fraudlab.runtime.digest import digest
from fraudlab.runtime.home import atomic, home
from fraudlab.settings import FILES, Settings

LONGEST_NAME = 80
SAMPLE = "Sample"  # the project of the synthetic sample


@dataclass(frozen=True)
class ProjectTable:
    """Where one of a project's tables is, and the settings that it was last shown with."""

    source: Path
    settings: Settings
    used: float  # seconds since 1970


@dataclass(frozen=True)
class Origin:
    """A database query, a folder or a glob, which can be read again for a newer table."""

    address: str
    query: str | None


@dataclass(frozen=True)
class KeptDetector:
    path: Path
    name: str
    trained_on: str
    at: str


@dataclass(frozen=True)
class Project:
    """`key` never changes. `id_column` and `columns` (in lower case) are those of its latest table."""

    key: str
    name: str
    id_column: str | None = None
    columns: frozenset[str] = frozenset()

    @property
    def place(self) -> Path:
        """The folder for the project's own files, which goes when the project does."""
        return home() / "projects" / self.key

    def select(self, query: str, *values: Any) -> list[Any]:
        """The rows of a query whose first parameter is the project."""
        with transaction() as db:
            return db.execute(query, (self.key, *values)).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One all-or-nothing change, refused if another tab or process has deleted the project."""
        with transaction(write=True) as db:
            if not _select(db, "WHERE project = ?", self.key):
                raise UserError(f"The project {self.name!r} has been deleted, so this was not saved.")
            yield db

    def rename(self, name: str) -> Project:
        with transaction(write=True) as db:
            name = checked_name(name)
            if (other := _named(db, name)) and other.key != self.key:
                raise UserError(f"There is already a project called {other.name!r}; choose another name.")
            db.execute("UPDATE projects SET name = ? WHERE project = ?", (name, self.key))
        return Project(self.key, name, self.id_column, self.columns)

    def tables(self) -> list[ProjectTable]:
        """The one used last comes first."""
        rows = self.select("SELECT source, settings, used FROM sources WHERE project = ? ORDER BY used DESC")
        return [ProjectTable(Path(source), Settings.from_toml(toml), used) for source, toml, used in rows]

    def keep_table(self, source: Path, settings: Settings, *, opened: bool = False) -> None:
        """Make this the project's latest table. With `opened`, the dashboard will start on this project."""
        with self.writing() as db:
            row = (self.key, storable(str(source)), storable(settings.to_toml()), time.time())
            db.execute("INSERT OR REPLACE INTO sources VALUES (?, ?, ?, ?)", row)
            if opened:
                self._mark_opened(db)

    def drop_table(self, source: Path) -> None:
        with transaction(write=True) as db:
            db.execute(
                "DELETE FROM sources WHERE project = ? AND source = ?", (self.key, storable(str(source)))
            )

    def origin(self) -> Origin | None:
        found = self.select("SELECT address, query FROM origins WHERE project = ?")
        return Origin(*found[0]) if found else None

    def keep_origin(self, address: str | Path, query: str | None = None) -> None:
        """Remember where a table came from, without any password. A single file needs no remembering."""
        if is_url(address):
            address = without_password(str(address).strip())
        elif (address := Path(address).expanduser().absolute()).is_file():
            return
        with self.writing() as db:
            row = (self.key, storable(str(address)), query and storable(query))
            db.execute("INSERT OR REPLACE INTO origins VALUES (?, ?, ?)", row)

    def mark_opened(self) -> None:
        with transaction(write=True) as db:
            self._mark_opened(db)

    def state(self, page: str) -> dict[str, Any]:
        """What a page has saved, by name."""
        rows = self.select("SELECT name, value FROM page_state WHERE project = ? AND page = ?", page)
        return {name: json.loads(value, object_hook=_decoded) for name, value in rows}

    def save_state(self, page: str, values: dict[str, Any]) -> None:
        """Save some of a page's values: anything that JSON holds, and paths. `None` removes one.

        An upload whose path is saved here belongs to the project, and is deleted with it.
        """
        with self.writing() as db:
            for name, value in values.items():
                row = (self.key, page, storable(name))
                db.execute("DELETE FROM page_state WHERE project = ? AND page = ? AND name = ?", row)
                if value is not None:
                    db.execute(
                        "INSERT INTO page_state VALUES (?, ?, ?, ?)",
                        (*row, json.dumps(value, default=_encoded)),
                    )

    def pages(self) -> list[str]:
        """The pages that have saved something."""
        query = "SELECT DISTINCT page FROM page_state WHERE project = ? ORDER BY page"
        return [page for (page,) in self.select(query)]

    def files(self) -> set[Path]:
        """Every file that its tables, settings and pages name, inside the workspace or not."""
        found: set[Path] = set()
        for table in self.tables():
            named = (table.source, *(getattr(table.settings, name) for name in FILES))
            found.update(Path(path) for path in named if path)
        paths = "SELECT node.atom FROM page_state, json_tree(page_state.value) AS node"
        rows = self.select(f"{paths} WHERE project = ? AND node.key = '$path'")
        return found | {Path(path) for (path,) in rows}

    def exports(self) -> set[str]:
        """The digest of each table that it has read."""
        return {found for (found,) in self.select("SELECT digest FROM exports WHERE project = ?")}

    def keep_detector(self, model: Path, trained_on: str, name: str = "") -> KeptDetector:
        """Keep a copy of a model file."""
        target = self._detector_path(digest(model))
        for known in self.detectors():
            if known.path == target and target.exists():
                return known
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic(target) as draft:
            shutil.copy(model, draft)
        with self.writing() as db:
            row = (self.key, target.stem, storable(name or model.name), storable(trained_on), now())
            db.execute("INSERT OR REPLACE INTO detectors VALUES (?, ?, ?, ?, ?)", row)
        return KeptDetector(target, *row[2:])

    def in_use(self) -> list[KeptDetector]:
        """The detector in use, then those that going back would bring. At first it is the first one kept."""
        kept = {detector.path.stem: detector for detector in self.detectors()}
        used = self.select("SELECT digest FROM detectors_used WHERE project = ? ORDER BY rowid DESC")
        return [kept[key] for (key,) in used] or list(kept.values())[-1:]

    def use(self, detector: KeptDetector) -> None:
        used = self.in_use()
        with self.writing() as db:
            db.execute("DELETE FROM detectors_used WHERE project = ?", (self.key,))
            order = reversed(used if used[0] == detector else [detector, *used])
            db.executemany(
                "INSERT INTO detectors_used VALUES (?, ?)", ((self.key, d.path.stem) for d in order)
            )

    def go_back(self) -> KeptDetector:
        """Use the detector that was in use before this one."""
        if len(used := self.in_use()) < 2:
            raise UserError(f"The project {self.name!r} has used no earlier detector.")
        with transaction(write=True) as db:
            last = "SELECT max(rowid) FROM detectors_used WHERE project = ?"
            db.execute(f"DELETE FROM detectors_used WHERE rowid = ({last})", (self.key,))
        return used[1]

    def detectors(self) -> list[KeptDetector]:
        """The latest first."""
        query = "SELECT digest, name, trained_on, at FROM detectors WHERE project = ? ORDER BY rowid DESC"
        return [KeptDetector(self._detector_path(key), *rest) for key, *rest in self.select(query)]

    def _mark_opened(self, db: sqlite3.Connection) -> None:
        db.execute("UPDATE projects SET opened = ? WHERE project = ?", (time.time(), self.key))

    def _detector_path(self, key: str) -> Path:
        return self.place / "detectors" / f"{key}.fraudlab"


def listing() -> list[Project]:
    """Every project. The one that the dashboard showed last comes first."""
    with transaction() as db:
        return _select(db, "ORDER BY opened DESC, rowid DESC")


def get(key: str | None) -> Project | None:
    with transaction() as db:
        return next(iter(_select(db, "WHERE project = ?", key)), None)


def find(name: str) -> Project | None:
    """The project of this name, in any letter case."""
    with transaction() as db:
        return _named(db, _tidied(name))


def named(name: str) -> Project:
    """The project of this name, made on first use."""
    if found := find(name):
        return found
    with transaction(write=True) as db:
        return _named(db, _tidied(name)) or _insert(db, checked_name(name))


def create(name: str) -> Project:
    """A new project. A name that is taken gets a number."""
    name = _tidied(name)[: LONGEST_NAME - 6].strip() or "Untitled"
    with transaction(write=True) as db:
        names = (name if number == 1 else f"{name} ({number})" for number in count(1))
        return _insert(db, next(free for free in names if not _named(db, free)))


def holding(source: Path) -> list[Project]:
    """The projects that have a table at this place, or else one with these contents; the latest first."""
    with transaction() as db:
        among = "WHERE project IN (SELECT project FROM {} = ?) ORDER BY opened DESC, rowid DESC"
        at_place = _select(db, among.format("sources WHERE source"), storable(str(source)))
        return at_place or _select(db, among.format("exports WHERE digest"), digest(source))


def checked_name(name: str) -> str:
    if not 0 < len(name := _tidied(name)) <= LONGEST_NAME:
        raise UserError(f"Give the project a name of up to {LONGEST_NAME} characters.")
    return name


def _tidied(name: str) -> str:
    return " ".join(storable(name).split())


def _named(db: sqlite3.Connection, name: str) -> Project | None:
    return next(iter(_select(db, "WHERE name = ? COLLATE NOCASE", name)), None)


def _insert(db: sqlite3.Connection, name: str) -> Project:
    key = uuid.uuid4().hex[:12]
    db.execute("INSERT INTO projects (project, name) VALUES (?, ?)", (key, name))
    return Project(key, name)


def _select(db: sqlite3.Connection, clause: str, *values: Any) -> list[Project]:
    rows = db.execute(f"SELECT project, name, id_column, columns FROM projects {clause}", values)
    return [Project(key, name, column, frozenset(json.loads(columns))) for key, name, column, columns in rows]


def _encoded(value: Any) -> Any:
    return {"$path": str(value)} if isinstance(value, Path) else value.item()  # a path, or a NumPy scalar


def _decoded(found: dict[str, Any]) -> Any:
    return Path(found["$path"]) if found.keys() == {"$path"} else found
