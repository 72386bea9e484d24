"""What each browser tab has open, on disk, so that a refresh or a restart finds it again."""

import contextlib
import json
import re
import uuid
from dataclasses import dataclass
from pathlib import Path

from fraudlab.errors import UserError
from fraudlab.runtime.digest import digest
from fraudlab.runtime.home import atomic, folder, home
from fraudlab.runtime.paths import SAMPLE_CLIENTS
from fraudlab.settings import Settings

KEPT = 200
NO_TABLE = Path()  # the table of a project that has none yet


@dataclass(frozen=True)
class View:
    table: Path
    settings: Settings
    project: str = ""  # its key


def new_name() -> str:
    with contextlib.suppress(OSError):  # a tab works without its file
        for old in _names()[:-KEPT]:
            delete(old)
    return uuid.uuid4().hex[:10]


def save(name: str, view: View) -> None:
    with atomic(_path(name)) as draft:
        about = {"table": str(view.table), "settings": view.settings.to_toml(), "project": view.project}
        draft.write_text(json.dumps(about))


def load(name: str) -> View | None:
    """The view of this name, unless it is gone or damaged."""
    if re.fullmatch(r"[0-9a-f]+", name):
        with contextlib.suppress(OSError, ValueError, KeyError, UserError):
            found = json.loads(_path(name).read_text())
            table = Path(found["table"] or SAMPLE_CLIENTS)
            return View(table, Settings.from_toml(found["settings"]), found.get("project", ""))
    return None


def listing() -> list[tuple[str, View]]:
    """Each view and its name, the oldest first."""
    return [(name, view) for name in _names() if (view := load(name))]


def delete(name: str) -> None:
    _path(name).unlink(missing_ok=True)


def stored_name(identity: str) -> str:
    """The file name of the table with this digest."""
    place = home() / "tables" / identity
    if identity and (place / "name").exists():
        return (place / "name").read_text(encoding="utf-8", errors="replace")
    return next((path.name for path in place.glob("upload/*")), "table")


def keep_file(name: str, content: bytes | memoryview) -> Path:
    """Store an upload under its own name, in the folder that its cached results will have too."""
    draft = folder("tables") / f".draft-{uuid.uuid4().hex}"
    try:
        draft.write_bytes(content)
        safe = re.sub(r"[/\\\x00-\x1f]", "_", name)[-120:].lstrip(".") or "upload"
        return draft.replace(folder("tables", digest(draft), "upload") / safe)
    finally:
        draft.unlink(missing_ok=True)


def _path(name: str) -> Path:
    return folder("views") / f"{name}.json"


def _names() -> list[str]:
    changed = {}
    for file in (home() / "views").glob("[!.]*.json"):
        with contextlib.suppress(FileNotFoundError):  # another tab is tidying
            changed[file.stem] = file.stat().st_mtime
    return sorted(changed, key=changed.__getitem__)
