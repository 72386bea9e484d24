"""Saved runs: each a folder of plain files that needs neither the cache nor the original table.

runs/<key>/run.json           format, name, every setting, the figures, and the files below
runs/<key>/clients.parquet    id, label, side, score and flag of every client
runs/<key>/<role>/<name>      the table and any vectors, links or test table, byte for byte
"""

import contextlib
import json
import os
import shutil
import time
import uuid
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fraudlab.errors import UserError
from fraudlab.metrics import COUNTS, Confusion, Curve
from fraudlab.runtime.database import transaction
from fraudlab.runtime.digest import digest
from fraudlab.runtime.home import atomic, folder, home
from fraudlab.runtime.version import __version__
from fraudlab.settings import FILES, Settings, upgraded
from fraudlab.study import Study
from fraudlab.workspace import projects
from fraudlab.workspace.projects import Project

FORMAT = 1
LONGEST_NAME = 80


@dataclass(frozen=True)
class Kept:
    """An input file that a run keeps a copy of."""

    name: str
    digest: str
    origin: str


@dataclass(frozen=True)
class Figures:
    """How the chosen method did on the "test" clients or, with none held out, on the "folds"."""

    on: str
    counts: Confusion
    average_precision: float
    threshold: float
    flagged: int


@dataclass(frozen=True)
class Run:
    place: Path
    name: str
    saved: datetime
    clients: int
    id_column: str | None
    settings: dict[str, Any]
    files: dict[str, Kept]  # by role: table, or one of `FILES`
    figures: Figures | None  # none for a table whose labels cannot train or grade

    @property
    def table(self) -> Kept:
        return self.files["table"]

    def copy_of(self, role: str) -> Path:
        return self.place / role / self.files[role].name

    def predictions(self) -> pd.DataFrame:
        """Every client's id, label, side, score and flag, as they were."""
        try:
            return pd.read_parquet(self.place / "clients.parquet", page_checksum_verification=True)
        except (OSError, ValueError) as error:
            raise UserError(
                f"The clients of the run {self.name!r} are damaged; reopen it and save it again."
            ) from error

    def reopen(self) -> tuple[Path, Settings]:
        """The table and the settings. A file that has moved or changed comes back from the run's copy."""
        if unknown := sorted(self.settings.keys() - vars(Settings()).keys()):
            raise UserError(f"The run {self.name!r} uses the setting {unknown[0]!r}; upgrade fraudlab.")
        paths: dict[str, Any] = {role: self._restored(role) for role in self.files}
        table = paths.pop("table")
        return table, Settings(**self.settings | paths)

    def _restored(self, role: str) -> Path:
        kept = self.files[role]
        if _holds(Path(kept.origin), kept.digest):
            return Path(kept.origin)
        if not _holds(self.copy_of(role), kept.digest):
            raise UserError(
                f"The run {self.name!r} has lost its copy of {kept.name}; put the file back at {kept.origin}."
            )
        # Outside the run, so that deleting the run does not take the table from a tab that has it open.
        with atomic(target := folder("tables", kept.digest, "upload") / kept.name) as draft:
            _link_or_copy(self.copy_of(role), draft)
        return target


def save(name: str, study: Study, project: Project | str | None = None) -> Run:
    """Keep a study of a file under a new name. The run appears whole or not at all.

    Without `project`, or its name, the run goes to its table's project when the dashboard next opens.
    """
    project = projects.named(project) if isinstance(project, str) else project
    name = checked_name(name, project)
    if not isinstance(study.source, Path) or study.given_sides is not None:
        raise UserError("Only a study of a file can be saved; write the table, and any split, to a file.")
    tidy()
    key = uuid.uuid4().hex[:12]
    draft = folder("runs", f".draft-{key}")
    try:
        _write(draft, name, study, listing()[0])
        if project:
            assign(key, project)
        return _read(draft.rename(draft.with_name(key)))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def checked_name(name: str, project: Project | None = None) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise UserError(f"Give the run a name of up to {LONGEST_NAME} characters.")
    if any(run.name == name for run in listing(project)[0]):
        raise UserError(f"There is already a run called {name!r}; choose another name.")
    return name


def listing(project: Project | None = None) -> tuple[list[Run], list[str]]:
    """The runs that can be read, the latest first, and a sentence about each one that cannot.

    With `project`, those of other projects are left out.
    """
    runs, problems = [], []
    foreign = {key for key, owner in _owners().items() if owner != project.key} if project else set()
    for place in sorted((home() / "runs").glob("[!.]*/")):
        if place.name in foreign:
            continue
        try:
            runs.append(_read(place))
        except UserError as error:
            problems.append(str(error))
    return sorted(runs, key=lambda run: run.saved, reverse=True), problems


def of_project(project: Project | None) -> list[Run]:
    """The runs that belong to a project or, given `None`, to none."""
    owners = _owners()
    return [run for run in listing()[0] if owners.get(run.place.name) == (project and project.key)]


def assign(key: str, project: Project) -> None:
    """Give the run in the folder `key` to a project."""
    with project.writing() as db:
        db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (key, project.key))


def delete(run: Run) -> None:
    with contextlib.suppress(FileNotFoundError):  # another tab got there first
        shutil.rmtree(run.place.rename(run.place.with_name(f".draft-{run.place.name}")))


def tidy() -> None:
    """Remove the drafts that a killed process left, once they are too old to be a save in progress."""
    for draft in folder("runs").glob(".draft-*"):
        with contextlib.suppress(FileNotFoundError):
            if time.time() - draft.stat().st_mtime > 3600:
                shutil.rmtree(draft)


def _owners() -> dict[str, str]:
    with transaction() as db:
        return dict(db.execute("SELECT run, project FROM runs"))


def _write(draft: Path, name: str, study: Study, others: list[Run]) -> None:
    keys = {"table": "source", "vectors": "own_vectors", "test_table": "test_source", "links": "links_file"}
    files = {
        role: _keep(path, draft / role, study.key(name), others)
        for role, name in keys.items()
        if isinstance(path := getattr(study, name), Path)
    }
    _clients(study).to_parquet(draft / "clients.parquet", compression="zstd", write_page_checksum=True)
    about = {
        "format": FORMAT,
        "fraudlab": __version__,
        "name": name,
        "saved": datetime.now(UTC).isoformat(),
        "clients": len(study.table.ids),
        "id_column": study.roles.id,
        "settings": vars(study.settings),
        "files": {role: asdict(kept) for role, kept in files.items()},
        "figures": asdict(found) if (found := _figures(study)) else None,
    }
    (draft / "run.json").write_text(json.dumps(about, indent=2))
    for path in filter(Path.is_file, draft.rglob("*")):
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def _keep(path: Path, place: Path, expected: str, others: list[Run]) -> Kept:
    """Copy a file into a run. Runs of the same file share one copy on disk."""
    place.mkdir()
    twins = (
        run.copy_of(role) for run in others for role, kept in run.files.items() if kept.digest == expected
    )
    if twin := next((twin for twin in twins if _holds(twin, expected)), None):
        _link_or_copy(twin, place / path.name)
    elif not _holds(shutil.copyfile(path, place / path.name), expected):
        raise UserError(f"{path.name} changed while the run was being saved; save it again.")
    return Kept(path.name, expected, str(path))


def _clients(study: Study) -> pd.DataFrame:
    decision = None if study.shortage else study.decision
    return pd.DataFrame(
        {
            "id": study.table.ids,
            "label": study.table.labels,
            "side": pd.Categorical.from_codes(study.sides, pd.Index(["train", "test", "gap"])),
            "score": decision.scores.values if decision else np.nan,
            "flagged": decision.flagged if decision else False,
        }
    )


def _figures(study: Study) -> Figures | None:
    on = "test" if study.test.any() else "folds"
    if study.shortage or not study.can_grade(on):
        return None
    (rows, y), decision = study.judged(on), study.decision
    return Figures(
        on,
        Confusion.of(y, decision.flagged[rows]),
        Curve.of(y, decision.scores.values[rows]).average_precision,
        decision.cutoff.threshold,
        int(decision.flagged.sum()),
    )


def _read(place: Path) -> Run:
    try:
        about = json.loads((place / "run.json").read_bytes())
        if about["format"] > FORMAT:
            raise UserError(f"The run in {place} was saved by a newer fraudlab; upgrade to open it.")
        files, found = about["files"], about["figures"]
        return Run(
            place,
            str(about["name"]),
            datetime.fromisoformat(about["saved"]).astimezone(),
            int(about["clients"]),
            about["id_column"],
            upgraded(about["settings"]),
            {role: _kept(files[role]) for role in ("table", *files.keys() & set(FILES))},
            None if found is None else _read_figures(found),
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"The run in {place} is damaged; restore that folder or delete it.") from error


def _kept(found: dict[str, Any]) -> Kept:
    return Kept(Path(found["name"]).name, str(found["digest"]), str(found["origin"]))


def _read_figures(found: dict[str, Any]) -> Figures:
    counts = Confusion(*(int(found["counts"][name]) for name in COUNTS))
    precision, threshold = float(found["average_precision"]), float(found["threshold"])
    return Figures(str(found["on"]), counts, precision, threshold, int(found["flagged"]))


def _holds(path: Path, expected: str) -> bool:
    return path.is_file() and digest(path) == expected


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copyfile(source, target)
