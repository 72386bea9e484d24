"""The rows that must stay together: copies, and the rows of one account. No label is read."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fraudlab.data import names
from fraudlab.data.cells import is_blank
from fraudlab.data.table import Table
from fraudlab.runtime.threads import side_by_side

FEWEST_ACCOUNTS = 10
ALIKE = 0.8  # the share of a column's variance that lies between accounts, from which their rows are alike
SCREENED = 50_000
_HOLDER = names.vocabulary(
    "account acct acc user usr customer cust client app application member subscriber merchant seller buyer "
    "player cardholder"
)
_HANDLE = names.vocabulary("id uuid guid uid no nr num number key hash ref name")
_WHOLE = names.vocabulary("accountid userid customerid clientid appid uid username login")


@dataclass(frozen=True)
class Groups:
    """A number for each row, shared by the rows that must stay together."""

    of_row: np.ndarray
    copies: np.ndarray
    account: str | None  # the column that names the account, if some account has several rows
    accounts: np.ndarray  # -1 where it is blank

    @classmethod
    def of(cls, table: Table, account: str | None) -> Groups:
        """`account` is a column, "" for none, or `None` to look for it."""
        named = account and names.Headers(table.frame.columns).require(account)
        copies, column = side_by_side(
            lambda: _copies(table), lambda: _account_column(table) if account is None else named
        )
        if not column:
            return cls(copies, copies, None, np.empty(0, int))
        accounts = value_groups(table.frame[column])
        return cls(joined_groups(copies, accounts), copies, column, accounts)


def value_groups(values: pd.Series) -> np.ndarray:
    """A number for each distinct value, and -1 for a blank."""
    return pd.factorize(values.mask(is_blank(values)))[0]


def _copies(table: Table) -> np.ndarray:
    """A number for each row, shared by rows with the same non-blank text and the same values.

    With no text column the values alone decide, unless they vary so little that equal rows are just chance.
    """
    roles, frame = table.roles, table.frame
    columns = [*roles.text, *roles.numeric, *roles.categorical]
    hashes = pd.util.hash_pandas_object(frame[columns], index=False)
    if roles.text:
        telling = np.flatnonzero(np.any([frame[c] != "" for c in roles.text], axis=0))
    else:
        telling = np.arange(len(frame) if hashes.nunique() >= min(100, len(frame) / 2) else 0)
    group = np.arange(len(frame))
    _, first, which = np.unique(hashes.to_numpy()[telling], return_index=True, return_inverse=True)
    group[telling] = telling[first][which]
    return pd.factorize(group)[0]


def joined_groups(first: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The smallest groups that keep those of `first` and of `groups` whole; in `groups`, -1 is none."""
    offset, member = first.max() + 1, groups >= 0
    return components(first[member], offset + groups[member], offset + groups.max() + 1)[first]


def components(first: np.ndarray, second: np.ndarray, nodes: int) -> np.ndarray:
    """The connected component of each node, given the two ends of every edge."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = coo_array((np.ones(len(first), bool), (first, second)), shape=(nodes, nodes))
    return connected_components(edges, directed=False)[1]


def _account_column(table: Table) -> str | None:
    """The id if it repeats; else a column that repeats and is named like an account, or behaves like one."""
    roles, frame = table.roles, table.frame
    if roles.id and _repeats(value_groups(frame[roles.id])):
        return roles.id
    candidates = [*roles.categorical, *roles.ignored, *roles.text]
    if not (roles.id and _names_account(roles.id)):  # where each row is an account, `user_id` is its owner
        for column in filter(_names_account, (*candidates, *roles.numeric)):
            if _repeats(value_groups(frame[column])):
                return column
    return _column_of_alike_rows(table, candidates)


def _names_account(name: str) -> bool:
    first, *rest = names.words(name)
    return (first in _HOLDER or first in _WHOLE) and set(rest) <= _HANDLE | _HOLDER


def _repeats(groups: np.ndarray) -> bool:
    return FEWEST_ACCOUNTS <= groups.max() + 1 < np.count_nonzero(groups >= 0)


def _column_of_alike_rows(table: Table, candidates: list[str]) -> str | None:
    """Most rows share its value with a few others, whose numbers are nearly the same.

    A ring's device is shared by a small part of a table, and a country by clients who differ.
    """
    for column in candidates if table.roles.numeric else ():
        groups = value_groups(table.frame[column])
        sizes = np.bincount(groups + 1)[1:]
        repeated = sizes[sizes > 1]
        if (
            len(repeated) < 2 * FEWEST_ACCOUNTS
            or repeated.sum() < len(groups) / 2
            or sizes.max() > len(groups) / 10
        ):
            continue
        rows = np.flatnonzero((groups >= 0) & (groups % (len(groups) // SCREENED + 1) == 0))
        ranks = table.frame[list(table.roles.numeric[:30])].iloc[rows].rank(pct=True)
        within = ranks.groupby(groups[rows]).var().mean() / ranks.var()
        if within.median() < 1 - ALIKE:
            return column
    return None
