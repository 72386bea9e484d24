"""Records become requests: typed, with ids out of the paths and nothing secret left."""

from functools import partial

import pandas as pd
import polars as pl

from fraudlab.data.values import to_numbers
from fraudlab.logs.addresses import callers
from fraudlab.logs.engines import for_each_distinct
from fraudlab.logs.fields import ALIASES, Fields, plain, source_of
from fraudlab.logs.paths import once_each, shapes, split_requests
from fraudlab.logs.records import present, with_roles
from fraudlab.logs.redaction import REDACTED, protect
from fraudlab.logs.times import to_milliseconds

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "OTHER")
_COLUMNS = {
    "client": pl.String,
    "who": pl.Int64,  # the client's hash, by which requests are sorted twice as fast
    "ms": pl.Int64,
    "method": pl.Int8,  # its place in METHODS
    "path": pl.String,  # empty when the request was not HTTP
    "status": pl.Int16,
    "amount": pl.Float64,
    # These are only counted, so they are kept as hashes.
    "address": pl.Int64,
    "agent": pl.Int64,
    "person": pl.Int64,
}
_LARGEST_AMOUNT = 1e18


def schema(fields: Fields) -> pl.Schema:
    """The columns of a request."""
    return pl.Schema(dict.fromkeys(fields.identities, pl.String) | _COLUMNS)


def convert(records: pl.DataFrame, fields: Fields) -> pl.DataFrame:
    """The columns of `schema`, the `row`, its `fault` if it is no request, and what else is worth telling."""
    records = with_roles(records, (*ALIASES, *fields.identities, "fault"))
    target = split_requests(records["path"])
    address = callers(records["address"], records["forwarded"], fields)
    queries = [target["query"], records["query"]]
    found = {role: _identity(records, role, address, queries, fields) for role in fields.identities}
    hidden = {role: values.str.contains(REDACTED).fill_null(False) for role, values in found.items()}
    found = {role: values.set(hidden[role], None) for role, values in found.items()}
    client = protect(found.pop("client"), fields.source[1], always=fields.secret)
    status = pl.col("status").cast(pl.Float64, strict=False)
    ms, amount = to_milliseconds(records["time"], fields), _amounts(records["amount"])
    method = pl.coalesce(pl.col("method").str.to_uppercase(), target["verb"])
    return records.select(
        "row",
        client=client,
        who=client.hash().reinterpret(signed=True),
        **{role: _link(values) for role, values in found.items()},
        ms=ms,
        method=method.cast(pl.Enum(METHODS), strict=False).fill_null("OTHER").to_physical().cast(pl.Int8),
        path=shapes(target["path"]),
        status=pl.when(status.is_between(100, 999)).then(status).cast(pl.Int16),
        amount=amount,
        address=_hashed(pl.lit(address)),
        agent=_hashed(pl.col("agent")),
        person=_hashed(pl.col("user")),
        fault=pl.coalesce(
            "fault",
            pl.when(pl.col("path").is_null()).then(pl.lit("no request path")),
            pl.when(ms.is_null()).then(pl.lit("no readable time")),
        ),
        redacted=hidden["client"],
        unread_amount=pl.col("amount").is_not_null() & amount.is_null(),
    )


def _hashed(values: pl.Expr) -> pl.Expr:
    return pl.when(values != '""').then(values.hash().reinterpret(signed=True))  # Apache's empty user


def _link(values: pl.Series) -> pl.Series:
    """Unlike the hashes that are only counted, it stays the same from one release to the next."""
    return for_each_distinct(values, "left(sha256(x), 20)")


def _identity(
    records: pl.DataFrame, role: str, address: pl.Series, queries: list[pl.Series], fields: Fields
) -> pl.Series:
    """The client or a link, as it was logged."""
    place, name = source_of(fields.identities[role])
    values = records[role]
    if (place, name) == ("role", "address"):
        return address
    if place == "query" or (place == "any" and fields.in_query):
        for query in queries:
            if values.has_nulls() and query.count():
                values = values.fill_null(once_each(partial(_parameter, name=name), query))
    nothing = values.clear(len(values))
    if plain(name) in ALIASES["forwarded"].split():
        return callers(nothing, values, fields)
    return callers(values, nothing, fields) if plain(name) in ALIASES["address"].split() else values


def _parameter(queries: pl.Series, name: str) -> pl.Series:
    """The first value of the query parameter `name`, in any letter case."""
    pattern = rf"(?i)^\??(?:[^&]*&)*?{pl.escape_regex(name)}="  # capturing the value would take twice as long
    values = queries.str.replace(pattern, "").str.splitn("&", 2).struct[0]
    values = pl.select(pl.when(queries.str.contains(pattern)).then(values)).to_series()
    if values.str.contains("%", literal=True).any():
        values = for_each_distinct(values, "trim(coalesce(TRY(url_decode(x)), x))")
    return present(values)


def _amounts(texts: pl.Series) -> pl.Series:
    """Numbers as in any other table: with currencies, separators or a decimal comma."""
    amounts = texts.cast(pl.Float64, strict=False)
    if amounts.null_count() > texts.null_count():
        amounts = pl.Series(to_numbers(pd.Series(texts.to_list(), dtype="str")))
    return amounts.set(~(amounts.abs() < _LARGEST_AMOUNT).fill_null(False), None)
