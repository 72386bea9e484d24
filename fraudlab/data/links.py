"""The links file: which clients hold which devices, cards, addresses or owners."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from fraudlab.data import names
from fraudlab.data.cells import is_blank, normalised, to_text
from fraudlab.data.date_order import proven_order
from fraudlab.data.hashing import hashed
from fraudlab.data.reading import Reader
from fraudlab.data.times import seconds, to_times
from fraudlab.errors import UserError
from fraudlab.runtime.threads import side_by_side

MOST_KINDS = 20


@dataclass(frozen=True)
class Links:
    """One entry a link. `client` is a row of the table, and `value` a hash of the kind and the value."""

    client: np.ndarray
    kind: np.ndarray  # a place in `kinds`
    value: np.ndarray
    kinds: tuple[str, ...]

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int32), np.empty(0, np.int8), np.empty(0, np.uint64), ())

    def of_rows(self, rows: np.ndarray, clients: int) -> Links:
        """The links of some of a table's `clients`, numbered as in the table of those rows."""
        place = np.full(clients, -1, np.int32)
        place[rows] = np.arange(len(place[rows]))
        kept = place[self.client] >= 0
        return Links(place[self.client[kept]], self.kind[kept], self.value[kept], self.kinds)

    def followed_by(self, other: Links, clients: int) -> Links:
        """These links of `clients` clients, and those of the table below them, which has the same kinds."""
        return Links(
            np.r_[self.client, other.client + clients],
            np.r_[self.kind, other.kind],
            np.r_[self.value, other.value],
            self.kinds,
        )


@dataclass(frozen=True)
class LinksFile:
    links: Links
    first_seen: np.ndarray  # each client's earliest link, in seconds; NaN where that is not known
    notes: tuple[str, ...]


def read_links(
    source: pd.DataFrame | str | Path, ids: np.ndarray, kinds: tuple[str, ...] | None = None
) -> LinksFile:
    """The links of the clients with these `ids`. Given `kinds`, links of other kinds are left out."""
    reader = None if isinstance(source, pd.DataFrame) else Reader(source, text=True)
    frame = pd.DataFrame(source) if reader is None else reader.frame()
    client, kind, value, time = _columns(frame)
    blank = is_blank(client) | is_blank(kind) | is_blank(value)
    kind_of, found = pd.factorize(kind)
    spelled = found.str.strip().str.lower()
    if kinds is None:
        kinds = tuple(sorted(set(spelled[np.unique(kind_of[~blank])])))
    if len(kinds) > MOST_KINDS:
        raise UserError(
            f"The links have {len(kinds):,} kinds, and at most {MOST_KINDS} are read; "
            "the kind is a word such as device or card, and not the value."
        )
    account, accounts = pd.factorize(pd.Series(ids, dtype="str").str.strip())
    hashes, places = side_by_side(lambda: hashed(value), lambda: _places(client.str.strip(), accounts))
    links = pd.DataFrame(
        {
            "account": places,
            "kind": pd.Index(kinds, dtype="str").get_indexer(spelled).astype(np.int8)[kind_of],
            "value": (hashes ^ hashed(pd.Series(found))[kind_of] << np.uint64(1)) | np.uint64(1),
        }
    )
    unknown = ~blank & (links["account"] < 0).to_numpy()
    unlearned = ~blank & ~unknown & (links["kind"] < 0).to_numpy()
    usable = ~(blank | unknown | unlearned)
    if unknown.any() and unknown.sum() == np.count_nonzero(~blank):
        raise UserError(
            "No link names a client of the table: the links have ids such as "
            f"{client[unknown].iloc[0][:40]!r}, and the table has {ids[0][:40]!r}."
        )
    kept = links[usable]
    kept = kept[~(kept["value"] + kept["account"].astype(np.uint64)).duplicated()]  # a hash of the two
    left_out = {
        "with a blank cell": blank.sum(),
        "of clients that are not in the table": unknown.sum(),
        "of kinds that the model was not trained with": unlearned.sum(),
        "that repeat an earlier one": usable.sum() - len(kept),
    }
    told = ", ".join(f"{count:,} {why}" for why, count in left_out.items() if count)
    notes = [f"Of the {len(frame):,} links, these were left out: {told}."] if told else []
    first = np.full(len(accounts), np.nan)
    if time is not None:
        np.fmin.at(first, links["account"][usable], seconds(to_times(time, proven_order(time)))[usable])
    rows = kept.merge(pd.DataFrame({"account": account}).reset_index(names="row"))
    read = Links(rows["row"].to_numpy(np.int32), rows["kind"].to_numpy(), rows["value"].to_numpy(), kinds)
    return LinksFile(read, first[account], (*(reader.notes if reader else ()), *notes))


def _columns(frame: pd.DataFrame) -> tuple[pd.Series, pd.Series, pd.Series, pd.Series | None]:
    header = {"".join(names.words(str(name))): name for name in frame.columns}
    ids = [name for name in frame.columns if names.is_id(str(name))]
    client = header.get("clientid", ids[0] if len(ids) == 1 else None)
    wanted = {"client_id": client, "kind": header.get("kind"), "value": header.get("value")}
    if missing := [name for name, found in wanted.items() if found is None]:
        raise UserError(
            f"The links lack {' and '.join(missing)}; give the columns client_id, kind, value "
            "and optionally time."
        )
    client, kind, value = (to_text(frame[name]) for name in wanted.values())
    kind, value = map(normalised, (kind, value))
    return client, kind, value, frame[header["time"]] if "time" in header else None


def _places(clients: pd.Series, accounts: pd.Index) -> np.ndarray:
    """Each client's place among the accounts, or -1. An id written as 7.0 is found too."""
    import pyarrow as pa
    import pyarrow.compute as pc

    def find(wanted: pd.Series) -> np.ndarray:
        return pc.index_in(pa.array(wanted), pa.array(accounts)).fill_null(-1).to_numpy().copy()

    places = find(clients)
    places[places < 0] = find(clients[places < 0].str.removesuffix(".0"))
    return places
