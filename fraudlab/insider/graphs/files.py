"""Files in and out. Graph files need no pandas, whose import alone would outlast a small run."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from fraudlab.data.source import Source
from fraudlab.errors import UserError
from fraudlab.insider.graphs import gfile, jsonfile
from fraudlab.insider.graphs.analysis import analyse
from fraudlab.insider.graphs.anomalies import Report
from fraudlab.insider.graphs.graph import Example
from fraudlab.insider.graphs.options import Options
from fraudlab.insider.graphs.sessions import Columns, column_for, sessions
from fraudlab.runtime.home import atomic

MAX_CHARACTERS = 2**29
GUESSED = Columns()


def analyse_file(path: Path, options: Options, columns: Columns, verdicts: Path | None) -> Report:
    """Read and analyse in one call, for a worker process."""
    return analyse(read_examples(path, columns), options, read_verdicts(verdicts) if verdicts else None)


def kind_of(path: Path) -> str:
    """`g`, `json` or `table`, by how the file starts or else by its name."""
    with Source.of(path, whole=True).open() as file:
        start = file.read(4096).translate(None, b"\xef\xbb\xbf\xff\xfe\x00").lstrip()
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if (start.startswith((b"[", b"{")) or suffix == ".json") and re.search(rb'"(vertex|edge)"\s*:', start):
        return "json"
    like_g = re.match(rb"(?i)%|/[/*]|x[pn]\s|xp#|v[ \t]+\d+[ \t]", start) and suffix not in (".csv", ".tsv")
    return "g" if like_g or suffix in (".g", ".graph") else "table"


def read_examples(path: str | Path, columns: Columns = GUESSED, directed: bool = True) -> list[Example]:
    """A `.g` file, Subdue's JSON or an event table, gzipped or not. `directed` says what an `e` edge is."""
    path = Path(path).expanduser()
    try:
        kind = kind_of(path)
        text = "" if kind == "table" else _text(path)
    except UnicodeError:
        raise UserError(f"{path.name} is not text in one encoding: save it as UTF-8.") from None
    except EOFError, zlib.error:
        raise UserError(f"{path.name} is damaged or cut short: export or download it again.") from None
    if kind == "table":
        return _read_sessions(path, columns)
    examples = jsonfile.parse(text) if kind == "json" else gfile.parse(text, directed)
    if not any(example.graph.labels for example in examples):
        raise UserError(f'{path.name} has no vertices: declare each on a line such as v 1 "login".')
    return examples


def _read_sessions(path: Path, columns: Columns) -> list[Example]:
    from fraudlab.data.reading import read_table

    table = read_table(path, text=True)
    if volume := column_for(table, columns, "volume"):
        table[volume] = read_table(path)[volume]  # only the whole file can tell what 1.500 means
    return sessions(table, columns)


def _text(path: Path) -> str:
    pieces, length = [], 0
    for piece in Source.of(path, whole=True).blocks(any_line=True):
        pieces.append(piece.decode())
        length += len(pieces[-1])
        if length > MAX_CHARACTERS:
            raise UserError(
                f"{path.name} has over {MAX_CHARACTERS:,} characters: split it into smaller files."
            )
    return "".join(pieces)


def read_verdicts(path: str | Path, positive: str | None = None) -> dict[str, bool]:
    """Whether each reviewed example is an anomaly, from a table with columns `example` and `label`."""
    from fraudlab.data.labels import choose_positive, to_labels
    from fraudlab.data.reading import read_table
    from fraudlab.insider.events import as_text, find_column

    table = read_table(Path(path), text=True)
    example, label = (find_column(table, [name]) for name in ("example", "label"))
    if not (example and label):
        raise UserError("Verdicts on a graph need the columns example and label.")
    names, column = as_text(table[example]), table[label]
    labels = to_labels(column, choose_positive(column, positive))
    return {name: bool(code) for name, code in zip(names, labels, strict=True) if code >= 0}


def write_graph(examples: Sequence[Example], path: Path, dialect: str = "gbad") -> None:
    with atomic(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(gfile.lines(examples, dialect))
