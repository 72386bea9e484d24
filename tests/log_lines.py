"""Small logs for the tests."""

import pandas as pd

from fraudlab.logs.fields import Fields
from fraudlab.logs.pipeline import summarise


def line(
    request="GET /a",
    address="10.0.0.1",
    time="16/Jun/2025:10:00:00 +0000",
    status=200,
    user="-",
    agent="curl",
):
    return f'{address} - {user} [{time}] "{request} HTTP/1.1" {status} 5 "-" "{agent}"'


def read(folder, lines, client="", name="access.log", fields=None, **options):
    path = folder / name
    path.write_bytes(lines if isinstance(lines, bytes) else "\n".join(lines).encode())
    return summarise([path], fields or Fields(client), **options)


def requests_by_client(summary):
    return dict(zip(summary.table["client_id"], summary.table["n_requests"], strict=True))


def counts(summary):
    """Requests in each count column that has any."""
    totals = summary.table.filter(regex="^[A-Z]+_").sum()
    return totals[totals > 0].to_dict()


def milliseconds(text):
    return pd.Timestamp(text).value // 10**6
