"""Logs to a client table, in one call."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fraudlab.logs.aggregate import Traffic, Window
from fraudlab.logs.endpoints import Mapping
from fraudlab.logs.engines import open_engine, scratch
from fraudlab.logs.fields import Fields
from fraudlab.logs.parsing import Tally
from fraudlab.logs.sources import find_logs
from fraudlab.logs.spool import write_spool


@dataclass(frozen=True)
class Summary:
    """The client table, the mapping that gave it its columns, and what became of each line."""

    table: pd.DataFrame
    mapping: Mapping
    fields: Fields
    tally: Tally


def summarise(
    logs: Iterable[str | Path],
    fields: Fields | None = None,
    *,
    mapping: Mapping | None = None,
    window: Window | None = None,
    by_endpoint: bool = False,
    master: str | None = None,
) -> Summary:
    """One row a client from files, folders or globs, on DuckDB or on the Spark `master`."""
    files = find_logs(logs)
    with scratch() as place, open_engine(master) as engine:
        spool = write_spool(files, fields or Fields(), place, engine)
        traffic = Traffic(spool, engine)
        mapping = mapping or traffic.learn_mapping()
        measures = traffic.measure(mapping, window or Window())
    return Summary(measures.table(mapping, by_endpoint), mapping, spool.fields, spool.tally)
