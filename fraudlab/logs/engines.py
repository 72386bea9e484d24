"""DuckDB, as the engine that adds up requests and for the few functions that Polars lacks."""

import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from fraudlab.errors import UserError
from fraudlab.logs.paths import once_each
from fraudlab.runtime.home import folder
from fraudlab.runtime.threads import cores

MEMORY = "900MB"  # DuckDB spills to the workspace beyond this
_THREADS = 4  # each needs its share of MEMORY
_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
_local = threading.local()


class Engine(Protocol):
    """Something that queries the view `requests`, in DuckDB's dialect."""

    def query(self, sql: str) -> pa.Table: ...

    def add_column(
        self, view: str, sql: str, name: str, function: Callable[[pa.RecordBatch], pa.Array]
    ) -> None:
        """Make a view of a query's rows, of which there may be millions, and a whole number for each."""


class DuckEngine:
    def __init__(self, connection: duckdb.DuckDBPyConnection, spill: Path) -> None:
        self.connection, self.spill = connection, spill

    def query(self, sql: str) -> pa.Table:
        return self.connection.sql(sql).to_arrow_table()

    def add_column(
        self, view: str, sql: str, name: str, function: Callable[[pa.RecordBatch], pa.Array]
    ) -> None:
        batches, file = self.connection.sql(sql).to_arrow_reader(250_000), self.spill / f"{view}.parquet"
        with pq.ParquetWriter(file, batches.schema.append(pa.field(name, pa.int32()))) as writer:
            for batch in batches:
                writer.write_batch(batch.append_column(name, function(batch)))
        self.view(view, file)

    def view(self, name: str, file: Path) -> None:
        self.connection.read_parquet(str(file), hive_partitioning=False).create_view(name, replace=True)


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder in the workspace. Those that a killed process left are removed after two days."""
    root = folder("logs", "scratch")
    for old in root.iterdir():
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > 2 * 86_400:
                shutil.rmtree(old)
    with tempfile.TemporaryDirectory(dir=root) as made:
        yield Path(made)


@contextmanager
def open_engine(requests: Path) -> Iterator[Engine]:
    """DuckDB on a spool."""
    with scratch() as spill:
        threads = min(_THREADS, cores())
        limits = {"memory_limit": MEMORY, "temp_directory": str(spill), "preserve_insertion_order": False}
        with duckdb.connect(config={**_OFFLINE, **limits, "threads": threads}) as connection:  # type: ignore[dict-item]
            connection.execute("SET enable_progress_bar = false")
            try:
                engine = DuckEngine(connection, spill)
                engine.view("requests", requests)
                yield engine
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise UserError(
                    f"Counting requests stopped ({str(error).splitlines()[0]}): free some disk space, "
                    "or choose a shorter window."
                ) from None


def evaluate(values: pl.Series, expression: str, *parameters: Any, timezone: str = "UTC") -> pl.Series:
    """A DuckDB expression of `x`, for each value. The values may hold keys, so nothing can spill to disk."""
    if not hasattr(_local, "connection"):
        _local.connection = duckdb.connect(config={**_OFFLINE, "threads": 1, "temp_directory": ""})
        _local.connection.execute("SET enable_progress_bar = false")
        _local.timezone = None
    connection = _local.connection
    if _local.timezone != timezone:
        connection.execute("SET TimeZone = ?", [timezone])
        _local.timezone = timezone
    connection.register("given", values.to_frame("x").to_arrow())
    try:
        result = connection.sql(f"SELECT {expression} FROM given", params=parameters).to_arrow_table()
    finally:
        connection.unregister("given")
    return pl.Series(result.column(0))


def for_each_distinct(values: pl.Series, expression: str) -> pl.Series:
    """`evaluate` from text to text, working out each distinct value once."""
    return once_each(lambda distinct: evaluate(distinct, expression), values)
