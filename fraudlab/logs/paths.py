"""What a request asks for: its method, its path without ids or keys, and its query."""

from collections.abc import Callable

import numpy as np
import polars as pl
import pyarrow as pa

ANY = "{id}"
MAX_DEPTH = 10  # deeper segments of a path are dropped


_ORIGIN = r"^[A-Za-z]+://[^/?]*/?"
_VERSION = r"/[vV][0-9]{1,3}(?:[._][0-9]{1,2})*(?:(?:alpha|beta|p)[0-9]*)*(/|$)"
_BARE_VERSION = r"^/[0-9](?:\.[0-9])?(/.)"
_SUFFIX = r"(.)(?:\.[^0-9].{2,3}|:[a-z][A-Za-z]{1,23})$"  # .json, or a custom verb such as :suspend
_KEY = (
    r"^(?:[sprw]k|gh[pousr]|github_pat|glpat|xox[a-z]|whsec|key|tok|pat)[_-][\w-]{12,}$|^eyJ.{8}|^AIza|^AKIA"
    r"|^[a-z]{2,8}_(?:live|test|prod)_\w{8}"
)
# A long word that follows one of these is a secret, however it is spelled.
_AFTER_A_SECRET = (
    r"(?i)(/(?:[a-z]+[-_])?(?:reset|tokens?|(?:api)?keys?|secrets?|(?:web)?hooks?|invit(?:es?|ations?)|verify"
    r"|confirm|activate|unsubscribe|sessions?|magic)(?:[-_](?:password|email|link))?/)[^/:]{16,}"
)


def split_requests(requests: pl.Series) -> pl.DataFrame:
    """The `verb`, `path` and `query` of request lines, URLs or bare paths. Junk has an empty path."""
    first, second, third, _ = requests.str.splitn(" ", 4).struct.unnest()
    has_verb = requests.str.contains("^[A-Z]+ ")
    target = second.zip_with(has_verb, first)
    # API Gateway's route keys repeat the method: "GET GET /users/{id}".
    if (repeated := requests.str.contains("^[A-Z]+ [A-Z]+ ")).any():
        target = third.zip_with(repeated, target)
    path, query = target.str.splitn("?", 2).struct.unnest()
    verb = pl.select(pl.when(has_verb).then(first)).to_series()
    if not path.str.starts_with("/").all():
        path = path.str.replace(_ORIGIN, "/").str.replace(r"(?s)^[^/].*", "")
    return pl.DataFrame({"verb": verb, "path": path, "query": query})


def shapes(paths: pl.Series) -> pl.Series:
    """Paths without their ids, keys, API version, `;` parameters and `.json` or `.xml` suffix."""
    return once_each(_tidy, once_each(_without_ids, paths.fill_null("")))


def once_each(function: Callable[[pl.Series], pl.Series], texts: pl.Series) -> pl.Series:
    """`function(texts)`, working out each distinct text once."""
    encoded = texts.to_arrow().dictionary_encode()
    return function(pl.Series(encoded.dictionary)).gather(pl.Series(encoded.indices))


def _rarely(texts: pl.Series, pattern: str, replacement: str) -> pl.Series:
    """Replace a pattern that few texts hold. Finding them takes a quarter of the time of replacing."""
    rows = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(rows, texts.gather(rows).str.replace(pattern, replacement))


def _without_ids(paths: pl.Series) -> pl.Series:
    segments = _rarely(_rarely(paths, r"[;#].*", ""), _BARE_VERSION, "$1").str.split("/").to_arrow()
    words = pl.Series(segments.flatten())
    suspects = ((words.str.len_bytes() >= 16) | words.str.contains(r"[0-9@={]")).arg_true()
    ids = suspects.filter(_is_id(words.gather(suspects)))
    with_verbs = ids.filter(words.gather(ids).str.contains(":", literal=True))
    verbs = words.gather(with_verbs).str.extract(r".(:[a-z][A-Za-z]{1,23})$").fill_null("")
    words.scatter(ids, ANY).scatter(with_verbs, ANY + verbs)
    return pl.Series(pa.LargeListArray.from_arrays(segments.offsets, words.to_arrow())).list.join("/")


def _tidy(paths: pl.Series) -> pl.Series:
    tidy = (
        pl.col("path")
        .str.replace_all("/+", "/")
        .str.replace(rf"^((?:/[^/]+){{{MAX_DEPTH}}}).*", "$1")
        .str.replace(_VERSION, "$1")
        .str.replace_all(_AFTER_A_SECRET, "${1}" + ANY)
        .str.strip_chars_end("/")
        .str.replace(r"([^/])\.(?:json|xml)$", "$1")
    )
    rooted = pl.when(pl.col("path") == "").then(pl.lit("")).otherwise("/" + tidy.str.strip_prefix("/"))
    return paths.to_frame("path").select(rooted).to_series()


def _is_id(segments: pl.Series) -> pl.Series:
    """Numbers, dates, UUIDs, hashes, random tokens and e-mail addresses, but not `oauth2` or `v2beta1`."""
    word = pl.col("word")
    size, digits, capitals, small = map(pl.col, ("size", "digits", "capitals", "small"))
    mixed, letters = (capitals > 0) & (small > 0), capitals + small
    words = _rarely(segments, _SUFFIX, "$1")
    counted = pl.DataFrame({"word": words, "size": words.str.len_bytes(), **_count_characters(words)})
    version = word.str.contains("^v[0-9][^A-Z]{0,8}$")
    by_counts = (
        ((digits > 0) & (letters == 0))
        | ((size >= 8) & (digits > 0) & mixed & (3 * (digits + capitals) > size))
        | ((size >= 16) & ((digits >= 3) | ((4 * capitals > size) & mixed)))
        | ((size >= pl.when(digits > 0).then(20).otherwise(28)) & (digits + letters == size) & ~mixed)
        | (size > 64)
    )
    hexadecimal = (size >= 7) & (digits > 0) & ~word.str.contains("[g-zG-Z]")
    by_spelling = (hexadecimal | word.str.contains("[0-9]{4}")) & ~version
    by_spelling |= word.str.contains(rf".@|=|^\{{.*\}}$|{_KEY}")
    found = counted.select(by_counts).to_series()  # which settles most, and is the quicker test
    others = (~found).arg_true()
    return found.scatter(others, counted[others].select(by_spelling).to_series())


def _count_characters(words: pl.Series) -> dict[str, np.ndarray]:
    """How many of each kind each word has. Five times as fast as counting a regex's matches."""
    text = np.frombuffer(words.str.join().item().encode(), np.uint8)
    starts = np.r_[0, words.str.len_bytes().cum_sum()][:-1].astype(np.intp)
    kinds = {"digits": b"09", "capitals": b"AZ", "small": b"az"}
    return {
        kind: np.add.reduceat((text >= low) & (text <= high), starts, dtype=np.int32)
        for kind, (low, high) in kinds.items()
    }
