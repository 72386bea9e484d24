"""A seeded generator of synthetic clients of a music-streaming API."""

import numpy as np
import pandas as pd

from fraudlab.data.sample_groups import ENDPOINTS, GROUPS, Group
from fraudlab.data.sample_texts import write
from fraudlab.errors import UserError

MAX_ROWS = 5_000_000
TODAY = np.datetime64("2025-06-30T00:00:00")
UNREVIEWED_DAYS = 30  # younger clients have no label yet
DAY = 86_400
_LOCAL_REDIRECTS = ("", "http://localhost:{3000|8888|8080|5000|8000}{/callback|/callback|/|/auth}")
_COLUMNS = [
    "client_id", "name", "description", "created_at", "owner_id", "redirect_uri", "n_redirect_uris",
    "is_email_valid", "is_email_verified", "is_email_temporary", "n_clients_owner",
    "days_owner_client_create", "n_clients_create_hour", *ENDPOINTS, "service_class", "current_dau",
    "premium_prod_users", "free_prod_users", "deleted",
]  # fmt: skip


def generate(rows: int, seed: int = 0) -> pd.DataFrame:
    """Synthetic clients in order of creation. `deleted` is 1 for known fraud and empty for the newest."""
    return generate_with_truth(rows, seed)[0]


def generate_with_truth(rows: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clients, and row for row what no moderator knows: the columns `campaign` and `abusive`."""
    if not 1 <= rows <= MAX_ROWS:
        raise UserError(f"Ask for between 1 and {MAX_ROWS:,} rows.")
    if seed < 0:
        raise UserError("Give a seed of 0 or more.")
    rng = np.random.default_rng(seed)
    shares = np.cumsum([0, *(group.share for group in GROUPS)])
    sizes = np.diff(np.round(shares / shares[-1] * rows)).astype(int)
    parts = [_members(group, size, rng) for group, size in zip(GROUPS, sizes, strict=True) if size]
    frame = pd.concat(parts).sort_values("created_at", kind="stable", ignore_index=True)
    _add_ids(frame, rng)
    _add_shared_counts(frame)
    return frame[_COLUMNS], frame[["campaign", "abusive"]]


def _members(group: Group, size: int, rng: np.random.Generator) -> pd.DataFrame:
    age = _ages(group, size, rng)
    serials = np.arange(1, size + 1)
    descriptions = pd.Series(write(group.descriptions, serials, rng), dtype="str").str.strip()
    columns = {
        "name": write(group.names, serials, rng),
        "description": descriptions.mask((descriptions == "") | (rng.random(size) < group.blank)),
        "created_at": TODAY - age.astype("timedelta64[s]"),
        "redirect_uri": _redirects(group, size, rng),
        "deleted": pd.Series(rng.random(size) < group.deleted, dtype="Int8").mask(
            age < UNREVIEWED_DAYS * DAY
        ),
        "campaign": group.name,
        "abusive": group.abusive,
    }
    return pd.DataFrame(
        columns | _owners(group, age, rng) | _requests(group, size, rng) | _users(group, size, rng)
    )


def _log_normal(median_and_spread: tuple[float, float], size: int, rng: np.random.Generator) -> np.ndarray:
    median, spread = median_and_spread
    return rng.lognormal(np.log(median), spread, size)


def _ages(group: Group, size: int, rng: np.random.Generator) -> np.ndarray:
    """Seconds since creation, oldest first. Sign-ups grow over the years, and some come in bursts."""
    oldest, newest = group.days_ago
    per_burst, hours = group.burst or (1, 0)
    starts = newest + (oldest - newest) * rng.random(-(-size // per_burst)) ** 1.15
    ages = starts[np.arange(size) // per_burst] * DAY + rng.random(size) * hours * 3600
    return np.sort(ages.astype(np.int64))[::-1]


def _owners(group: Group, age: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Owners and their e-mail checks. An owner's clients are close in time and agree on its age."""
    size = len(age)
    drawn = np.arange(size) / group.per_owner + rng.normal(0, 1 if group.burst else 8, size)
    _, first, owner = np.unique(drawn.astype(int), return_index=True, return_inverse=True)
    count = len(first)
    signed_up = age[first] / DAY + np.minimum(
        _log_normal(group.account_days, count, rng), rng.uniform(2000, 4500, count)
    )
    temporary = rng.random(count) < group.temporary
    valid = rng.random(count) > np.where(temporary, 0.25, 0.02)
    verified = valid & (rng.random(count) < group.verified)
    return {
        "owner": owner * len(GROUPS) + GROUPS.index(group),
        "is_email_valid": valid[owner].astype(np.int8),
        "is_email_verified": verified[owner].astype(np.int8),
        "is_email_temporary": temporary[owner].astype(np.int8),
        "days_owner_client_create": (signed_up[owner] - age / DAY).astype(np.int32),
    }


def _redirects(group: Group, size: int, rng: np.random.Generator) -> pd.Series:
    serials = rng.integers(100, 100_000, size)
    site = "https://{stem}{tail}{serial}.example.{com|org|net}/{callback|auth|login}"
    uris = write((*_LOCAL_REDIRECTS, _LOCAL_REDIRECTS[1], site, site, site), serials, rng)
    shared = write((site,), serials[: 1 + size // 70], rng)
    uris = np.where(
        rng.random(size) < group.own_redirect, shared[np.arange(size) * len(shared) // size], uris
    )
    return pd.Series(uris, dtype="str").str.lower().mask(uris == "")


def _requests(group: Group, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A month of calls: each client's own variation on a usage profile, plus a few stray endpoints."""
    profiles = np.array(
        [[usage.get(short, 0) for short, _ in ENDPOINTS.values()] for usage in group.usages], "f4"
    )
    mix = profiles[rng.integers(len(profiles), size=size)]
    mix[rng.random(mix.shape, dtype="f4") < 0.12 / group.likeness] += 1
    used = mix > 0
    mix[used] *= rng.gamma(group.likeness, size=used.sum()) * (rng.random(used.sum()) > 0.2 / group.likeness)
    mix *= (_log_normal(group.requests, size, rng) / np.maximum(mix.sum(axis=1), 1e-9))[:, None]
    counts = np.rint(mix).astype(np.int64)
    return dict(zip(ENDPOINTS, counts.T, strict=True)) | {"service_class": _service_class(counts)}


def _service_class(counts: np.ndarray) -> np.ndarray:
    """The service that gets more than 70% of each client's requests, if one does."""
    of_endpoint = np.array([service for _, service in ENDPOINTS.values()])
    services = np.unique(of_endpoint)
    totals = counts.astype(float) @ (of_endpoint[:, None] == services)
    dominant = 10 * totals.max(axis=1) > 7 * totals.sum(axis=1)
    return np.where(dominant, services.astype(object)[totals.argmax(axis=1)], np.array(None))


def _users(group: Group, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    users = np.rint(_log_normal(group.users, size, rng)).astype(np.int64)
    premium = rng.binomial(users, np.clip(rng.normal(group.premium, 0.15, size), 0, 1))
    return {
        "current_dau": rng.binomial(users, rng.beta(2, 2 if group.abusive else 3, size)),
        "premium_prod_users": premium,
        "free_prod_users": users - premium,
    }


def _add_ids(frame: pd.DataFrame, rng: np.random.Generator) -> None:
    """Ids count up with time, skipping clients outside the sample: a burst's are nearly consecutive."""
    seconds = frame["created_at"].diff().dt.total_seconds().fillna(0).to_numpy()
    frame["client_id"] = 1_000_000 + np.cumsum(1 + rng.poisson(seconds / 150))
    owner, distinct = pd.factorize(frame["owner"])
    numbers = 10_000_000 + rng.choice(90_000_000, len(distinct), replace=False)
    frame["owner_id"] = "u" + pd.Series(numbers[owner], dtype="int64[pyarrow]").astype("str")
    frame["service_class"] = frame["service_class"].astype("str")


def _add_shared_counts(frame: pd.DataFrame) -> None:
    keys = {
        "n_redirect_uris": frame["redirect_uri"],
        "n_clients_owner": frame["owner"],
        "n_clients_create_hour": frame["created_at"].dt.floor("h"),
    }
    for column, key in keys.items():
        frame[column] = key.groupby(key, sort=False).transform("size").fillna(0).astype(np.int64)
