"""The queries that turn requests into features. Each is written once and runs on either engine.

They add up whole numbers only, so the engines agree exactly, however they split the work.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fraudlab import progress
from fraudlab.errors import UserError
from fraudlab.features.services import service_class
from fraudlab.logs.endpoints import OTHER, Mapping, learn
from fraudlab.logs.engines import Engine
from fraudlab.logs.requests import METHODS
from fraudlab.logs.spool import Spool
from fraudlab.logs.times import HOUR
from fraudlab.workspace.home import folder

MAX_CELLS = 250_000_000
_PATHS_LEARNED_FROM = 100_000
# The server did not know these requests; a 401, 429 or 500 still shows that the endpoint exists.
_UNDERSTOOD = "path <> '' AND coalesce(status, 0) NOT IN (400, 404, 405, 444, 501)"

_PATHS = f"""
SELECT method, path, count(DISTINCT client) AS clients FROM requests
WHERE {_UNDERSTOOD} AND method < {METHODS.index("OTHER")}
GROUP BY method, path ORDER BY clients DESC, md5(path), method LIMIT {_PATHS_LEARNED_FROM}"""
_COUNTS = """
SELECT client, place, count(*) AS n FROM {requests} JOIN places USING (method, path) GROUP BY client, place"""
_TOTALS = """
SELECT client, count(*) AS n, min(ms) AS first_ms, max(ms) AS last_ms,
    count(CASE WHEN status >= 400 THEN 1 END) AS errors, count(CASE WHEN status = 429 THEN 1 END) AS throttled
FROM {requests} GROUP BY client"""
_DISTINCT = """
SELECT client, count(*) AS {column} FROM (SELECT DISTINCT client, {column} FROM {requests} WHERE {column} >= 0)
GROUP BY client"""
_HOUR = f"CAST(floor(ms / {HOUR}) AS INTEGER)"
_HOURS = f"""
SELECT client, count(*) AS hours, bit_count(bit_or(1 << (slot % 24))) AS hours_of_day,
    max(n) AS peak, CAST(sum(n * n) AS DOUBLE) AS hour_squares
FROM (SELECT client, {_HOUR} AS slot, count(*) AS n FROM {{requests}} GROUP BY client, {_HOUR}) GROUP BY client"""
_GAPS = """
SELECT client, CAST(sum(CAST(gap AS DECIMAL(19, 0)) * gap) AS DOUBLE) AS gap_squares
FROM (SELECT client, ms - lag(ms) OVER (PARTITION BY client ORDER BY ms) AS gap FROM {requests}) GROUP BY client"""
_TIMELINE = f"""
SELECT {_HOUR} AS slot, count(*) AS requests, count(CASE WHEN status >= 400 THEN 1 END) AS errors
FROM requests GROUP BY {_HOUR} ORDER BY slot"""
_DISTINCT_COLUMNS = {"address": "n_addresses", "agent": "n_user_agents", "person": "n_users"}


@dataclass(frozen=True)
class Window:
    """From `since` up to but not including `until`, in milliseconds since 1970."""

    since: int | None = None
    until: int | None = None

    @property
    def requests(self) -> str:
        """The requests inside it, as SQL."""
        limits = [
            f"ms {test} {int(ms)}" for test, ms in ((">=", self.since), ("<", self.until)) if ms is not None
        ]
        return f"(SELECT * FROM requests WHERE {' AND '.join(limits)}) AS chosen" if limits else "requests"


class Traffic:
    """A spool on an engine."""

    def __init__(self, spool: Spool, engine: Engine) -> None:
        self.engine = engine
        engine.view("requests", spool.folder)

    def _rows(self, sql: str) -> pa.Table:
        return self.engine.query(sql).read_all()

    def learn_mapping(self) -> Mapping:
        """The endpoints that the requests suggest."""
        progress.report(0, "Finding endpoints")
        methods, paths, clients = self._rows(_PATHS).to_pydict().values()
        seen = self._rows("SELECT DISTINCT method FROM requests")["method"].to_pylist()
        used = zip([METHODS[method] for method in methods], paths, clients, strict=True)
        return learn(used, [METHODS[method] for method in seen])

    def timeline(self) -> pd.DataFrame:
        """Requests and errors in each `hour` that has any."""
        hours = self._rows(_TIMELINE).to_pandas()
        return hours.assign(
            hour=pd.to_datetime(hours.pop("slot").astype("int64") * HOUR, unit="ms", utc=True)
        )

    def client_table(self, mapping: Mapping, window: Window | None = None) -> pd.DataFrame:
        """One row a client, in order of id."""
        window = window or Window()
        progress.report(0.1, "Measuring clients")
        totals = self._rows(_TOTALS.format(requests=window.requests)).sort_by("client")
        if not len(totals):
            raise UserError("No request falls in that window: widen it.")
        clients = totals["client"].combine_chunks()
        counts = self._counts(clients, mapping, window)
        sums = {name: totals[name].to_numpy() for name in totals.column_names[1:]}
        queries = [_HOURS, _GAPS, *(_DISTINCT.replace("{column}", column) for column in _DISTINCT_COLUMNS)]
        for done, query in enumerate(queries):
            progress.report(0.4 + 0.6 * done / len(queries), "Measuring clients")
            sums |= _aligned(self._rows(query.format(requests=window.requests)), clients)
        head = {"client_id": pd.Series(clients, dtype="str"), "n_requests": sums["n"]}
        return pd.DataFrame(head | _behaviour(sums) | _usage(counts, sums["n"]), copy=False)

    def _counts(self, clients: pa.Array, mapping: Mapping, window: Window) -> dict[str, np.ndarray]:
        """Requests by count column."""
        names = list(
            dict.fromkeys(
                one.column for one in sorted(mapping.endpoints, key=lambda e: (e.group == OTHER, e.group))
            )
        )
        if len(clients) * 2 * len(names) > MAX_CELLS:
            raise UserError(
                f"{len(clients):,} clients by {len(names):,} endpoint groups pass the limit of {MAX_CELLS:,} "
                "cells: merge some groups, or choose a shorter window."
            )
        column_of = np.array([names.index(one.column) for one in mapping.endpoints])
        counts = np.zeros((len(names), len(clients)), np.int64)
        with tempfile.TemporaryDirectory(prefix="places-", dir=folder("logs")) as places:
            self._write_places(mapping, column_of, Path(places))
            found = self._rows(_COUNTS.format(requests=window.requests))
        counts[found["place"].to_numpy(), pc.index_in(found["client"], clients).to_numpy()] = found["n"]
        return dict(zip(names, counts, strict=True))

    def _write_places(self, mapping: Mapping, column_of: np.ndarray, into: Path) -> None:
        """A table from each distinct method and path to the place of its column. It may have millions of rows."""
        for number, batch in enumerate(self.engine.query("SELECT DISTINCT method, path FROM requests")):
            places = column_of[mapping.locate(batch["method"], batch["path"]).to_numpy()]
            pq.write_table(pa.table(batch).append_column("place", [places]), into / f"{number}.parquet")
        self.engine.view("places", into)


def _aligned(found: pa.Table, clients: pa.Array) -> dict[str, np.ndarray]:
    """Columns in the order of `clients`, with 0 for those absent."""
    rows = pc.index_in(clients, found["client"].combine_chunks())
    return {name: found[name].take(rows).fill_null(0).to_numpy() for name in found.column_names[1:]}


def _behaviour(sums: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    n = sums["n"]
    hours = sums["last_ms"] // HOUR - sums["first_ms"] // HOUR + 1  # silent ones included
    rate = n / hours
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = (sums["last_ms"] - sums["first_ms"]) / (n - 1)
        spread = np.sqrt(np.maximum(sums["gap_squares"] / (n - 1) / gap**2 - 1, 0))
    return {
        "requests_per_hour": rate.round(4),
        "requests_per_hour_variance": np.maximum(sums["hour_squares"] / hours - rate**2, 0).round(4),
        "peak_requests_per_hour": sums["peak"],
        "gap_mean_seconds": (gap / 1000).round(3),
        "gap_variation": np.where(n > 2, spread.round(4), np.nan),
        "active_hours": sums["hours"],
        "active_hours_of_day": sums["hours_of_day"].astype(np.int64),
        "share_errors": (sums["errors"] / n).round(6),
        "share_429": (sums["throttled"] / n).round(6),
    } | {name: sums[column] for column, name in _DISTINCT_COLUMNS.items()}


def _usage(counts: dict[str, np.ndarray], n: np.ndarray) -> dict[str, np.ndarray]:
    services: dict[str, list[str]] = {}
    by_method: dict[str, np.ndarray] = {}
    for name, count in counts.items():
        method, group = name.split("_", 1)
        services.setdefault(group.strip("/").split("/")[0] or "root", []).append(name)
        by_method[method] = by_method.get(method, 0) + count
    shared = {method: by_method[method] for method in METHODS if method in by_method} | counts
    return {
        "service_class": service_class(pd.DataFrame(counts, copy=False), services),
        **counts,
        **{f"share_{name}": (count / n).round(6) for name, count in shared.items()},
    }
