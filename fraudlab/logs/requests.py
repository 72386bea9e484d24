"""Records become requests: typed, with ids out of the paths and nothing secret left."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.logs import scanner, targets
from fraudlab.logs.engines import evaluate, for_each_distinct
from fraudlab.logs.fields import ALIASES, Fields, plain
from fraudlab.logs.records import Records, present
from fraudlab.logs.redaction import protect
from fraudlab.logs.times import to_milliseconds

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "OTHER")
SCHEMA = pa.schema(
    {
        "client": pa.string(),
        "ms": pa.int64(),
        "method": pa.int8(),  # its place in METHODS
        "path": pa.string(),  # empty when the request was not HTTP
        "status": pa.int16(),
        # These are only counted, so they are kept as hashes.
        "address": pa.int64(),
        "agent": pa.int64(),
        "person": pa.int64(),
    }
)
_VERSION = r"/[vV]\d{1,3}(?:[._]\d{1,2})*(?:(?:alpha|beta|p)\d*)*(/|$)|^/\d(?:\.\d)?(/)"
# The first of a proxy's list, without brackets or a port.
_ADDRESS = r"""CASE WHEN contains(x, ':') OR contains(x, ',') THEN regexp_replace(
    trim(split_part(x, ',', 1)), '^(?:::ffff:)?([\d.]+)(?::\d+)?$|^\[(.*)\](?::\d+)?$', '\1\2'
) ELSE x END"""
_HASH = "CASE WHEN x <> '' AND x <> '-' AND x <> '\"\"' THEN (hash({}) >> 1)::BIGINT END"
_STATUS = "CASE WHEN TRY_CAST(x AS DOUBLE) BETWEEN 100 AND 999 THEN x::DOUBLE::SMALLINT END"


@dataclass
class Converted:
    """The requests, how many more had no client, and why each remaining record could not be used."""

    table: pa.Table
    anonymous: int
    rejected: dict[str, np.ndarray]


def convert(records: Records, fields: Fields) -> Converted:
    """The usable records, as rows of `SCHEMA`."""
    nothing = pa.nulls(len(records.rows), pa.string())
    column = {role: records.columns.get(role, nothing) for role in (*ALIASES, "client")}
    data, offsets = scanner.buffers(column["path"])
    methods, paths, queries = targets.split_requests(data, offsets)
    method = pc.coalesce(column["method"], scanner.texts(data, methods))
    columns = {
        "client": _client(column, data, queries, fields),
        "ms": to_milliseconds(column["time"], fields),
        "method": pc.index_in(method, pa.array(METHODS)).fill_null(METHODS.index("OTHER")).cast(pa.int8()),
        "path": _shapes(data, paths),
        "status": for_each_distinct(column["status"], _STATUS),
        "address": evaluate(column["address"], _HASH.format(_ADDRESS)),
        "agent": evaluate(column["agent"], _HASH.format("x")),
        "person": evaluate(column["user"], _HASH.format("x")),
    }
    faults = {
        "not valid JSON": np.zeros(len(nothing), bool) if records.broken is None else records.broken,
        "no request path": _missing(column["path"]),
        "no readable time": _missing(columns["ms"]),
    }
    usable, rejected = np.ones(len(nothing), bool), {}
    for reason, fault in faults.items():
        rejected[reason] = records.rows[fault & usable]
        usable &= ~fault
    named = usable & ~_missing(columns["client"])
    table = pa.table(columns, SCHEMA)
    return Converted(table if named.all() else table.filter(named), int((usable & ~named).sum()), rejected)


def _missing(values: pa.Array) -> np.ndarray:
    return values.is_null().to_numpy(zero_copy_only=False)


def _client(column: dict[str, pa.Array], data: np.ndarray, queries: np.ndarray, fields: Fields) -> pa.Array:
    place, name = fields.source
    value = present(column["client"])
    if place in ("any", "query") and value.null_count:
        value = pc.coalesce(value, _parameter(data, queries, name))
        if column["query"].null_count < len(value):
            data, offsets = scanner.buffers(pc.ascii_ltrim(column["query"], "?"))
            value = pc.coalesce(value, _parameter(data, np.column_stack([offsets[:-1], offsets[1:]]), name))
    if plain(name) in ALIASES["address"].split() or plain(name).endswith("forwardedfor"):
        value = for_each_distinct(value, _ADDRESS)
    return protect(value, name, always=fields.secret)


def _parameter(data: np.ndarray, queries: np.ndarray, name: str) -> pa.Array:
    values = scanner.texts(data, targets.parameter(data, queries, scanner.read_only(name.encode())))
    if (scanner.buffers(values)[0] == ord("%")).any():
        values = for_each_distinct(values, "coalesce(TRY(url_decode(x)), x)")
    return present(values)


def shapes(paths: list[str]) -> list[str]:
    """What `paths` look like once read from a log, so that a specification can be compared with it."""
    data, offsets = scanner.buffers(pa.array(paths, pa.string()))
    return _shapes(data, np.column_stack([offsets[:-1], offsets[1:]])).to_pylist()


def _shapes(data: np.ndarray, paths: np.ndarray) -> pa.Array:
    """Paths without their ids, API version and `.json` or `.xml` suffix."""
    encoded = scanner.strings(*targets.collapse_ids(data, paths)).dictionary_encode()
    plain_paths = pc.replace_substring_regex(encoded.dictionary, _VERSION, r"\1\2", max_replacements=1)
    plain_paths = pc.replace_substring_regex(plain_paths, r"([^/])\.(?:json|xml)$", r"\1")
    emptied = pc.and_(pc.equal(plain_paths, ""), pc.not_equal(encoded.dictionary, ""))
    return pc.if_else(emptied, "/", plain_paths).take(encoded.indices)
