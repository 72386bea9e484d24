"""Compiled loops over the bytes of log lines. A capturing regex costs about ten times as much."""

import numpy as np
import pyarrow as pa
from numba import njit, types

BLANK, ACCESS, JSON, CUT_SHORT, UNKNOWN = range(5)
PARTS = ("time", "request", "status", "address", "user", "agent", "referer", "host", "rest")
TIME, REQUEST, STATUS, ADDRESS, USER, AGENT, REFERER, HOST, REST = range(len(PARTS))
# Where the fields of a load balancer's line go, from its time onwards; -1 is unused.
_BALANCER = (TIME, -1, ADDRESS, -1, -1, -1, -1, STATUS, -1, -1, -1, REQUEST, AGENT)
_SPACE, _QUOTE, _BACKSLASH, _OPEN, _CLOSE, _DASH, _COMMA, _SLASH, _COLON, _DOT = b' "\\[]-,/:.'
_QUESTION, _HASH, _SEMICOLON, _AMPERSAND, _EQUALS, _AT, _BRACE, _END_BRACE = b"?#;&=@{}"
_PLACEHOLDER = tuple(b"{id}")
MAX_DEPTH = 10  # deeper segments of a path are dropped

# The C library searches and copies many bytes at a time.
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_memmove = types.ExternalFunction("memmove", types.intp(types.intp, types.intp, types.intp))

compiled = njit(cache=True, nogil=True)
Bytes = Offsets = Spans = np.ndarray


def buffers(texts: pa.Array) -> tuple[Bytes, Offsets]:
    """The bytes of a string array, and where each string starts. A null is an empty string."""
    texts = texts.fill_null("") if texts.null_count else texts
    _, offsets, data = texts.buffers()
    starts = np.frombuffer(offsets, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return read_only(data or b""), starts.copy()


def read_only(data: bytes | memoryview | pa.Buffer) -> Bytes:
    """Always read-only, so that each loop is compiled for one type of array."""
    return np.frombuffer(memoryview(data).toreadonly(), np.uint8)


def strings(data: Bytes, offsets: Offsets) -> pa.Array:
    """The inverse of `buffers`. The loops only cut at ASCII bytes, so UTF-8 stays valid."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def texts(data: Bytes, spans: Spans) -> pa.Array:
    """The text between each start and end."""
    return strings(*_gather(data, np.ascontiguousarray(spans)))


@compiled
def _gather(data: Bytes, spans: Spans) -> tuple[Bytes, Offsets]:
    offsets = np.zeros(len(spans) + 1, np.int32)
    for row in range(len(spans)):
        offsets[row + 1] = offsets[row] + spans[row, 1] - spans[row, 0]
    out = np.empty(offsets[-1], np.uint8)
    for row in range(len(spans)):
        _copy(data, spans[row, 0], spans[row, 1], out, offsets[row])
    return out, offsets


@compiled
def _copy(data: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    _memmove(np.intp(out.ctypes.data) + at, np.intp(data.ctypes.data) + start, end - start)
    return at + end - start


@compiled
def _find(data: Bytes, byte: int, at: int, end: int) -> int:
    """The first place from `at` that holds `byte`, or `end`."""
    base = np.intp(data.ctypes.data)
    found = _memchr(base + at, byte, end - at) if at < end else 0
    return found - base if found else max(at, end)


@compiled
def _closing_quote(data: Bytes, at: int, end: int) -> int:
    """The first quote from `at` that no backslash escapes, or `end`."""
    while True:
        found = _find(data, _QUOTE, at, end)
        before = found
        while before > at and data[before - 1] == _BACKSLASH:
            before -= 1
        if found >= end or (found - before) % 2 == 0:
            return min(found, end)
        at = found + 1


@compiled
def _field(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """A bare or quoted field's start and end, and where the next begins: -1 if its quote never closes."""
    if at >= end:
        return end, end, end
    if data[at] == _QUOTE:
        stop = _closing_quote(data, at + 1, end)
        closed = stop + 1 == end or (stop + 1 < end and data[stop + 1] <= _SPACE)
        return at + 1, stop, min(stop + 2, end) if closed else -1
    stop = _find(data, _SPACE, at, end)
    return at, stop, min(stop + 1, end)


@compiled
def split_lines(data: Bytes, offsets: Offsets) -> tuple[np.ndarray, Spans]:
    """Each line's kind, and `spans[part, line]` for each of `PARTS`."""
    kinds = np.zeros(len(offsets) - 1, np.uint8)
    spans = np.zeros((len(PARTS), len(kinds), 2), np.int32)
    for row in range(len(kinds)):
        start, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        while start < end and data[end - 1] <= _SPACE:
            end -= 1
        while start < end and data[start] <= _SPACE:
            start += 1
        if start < end and data[start] == _BRACE:
            kinds[row] = JSON
        elif start < end:
            quote = _find(data, _QUOTE, start, end)
            while quote < end and (quote < start + 2 or data[quote - 2] != _CLOSE):
                quote = _find(data, _QUOTE, quote + 1, end)
            kind = UNKNOWN if quote == end else _access_line(data, start, quote, end, spans, row)
            kinds[row] = _balancer_line(data, start, end, spans, row) if kind == UNKNOWN else kind
    return kinds, spans


@compiled
def _access_line(data: Bytes, start: int, quote: int, end: int, spans: Spans, row: int) -> int:
    """[host] address ident user [time] "request" status bytes ["referer" "agent" ...]"""
    bracket = quote - 2
    while bracket > start and data[bracket] != _OPEN:
        bracket -= 1
    if bracket == start or _find(data, _QUOTE, bracket, quote) < quote:
        return UNKNOWN
    spans[TIME, row, 0], spans[TIME, row, 1] = bracket + 1, quote - 2
    _caller(data, start, bracket - 1, spans, row)
    at = quote
    for part in (REQUEST, STATUS, REST, REFERER, AGENT):  # the size is not kept
        if at == end and part in (STATUS, REST):
            return CUT_SHORT
        spans[part, row, 0], spans[part, row, 1], at = _field(data, at, end)
        if at < 0:
            return CUT_SHORT
    spans[REST, row, 0], spans[REST, row, 1] = at, end
    return ACCESS


@compiled
def _caller(data: Bytes, start: int, end: int, spans: Spans, row: int) -> None:
    """The address comes just before the ident, which is a lone dash, and the user after it.

    A virtual host or a syslog prefix may come first, and a proxy may list several addresses.
    """
    first_end = _find(data, _SPACE, start, end)
    word, stop = start, first_end
    address, address_end = start, first_end
    while stop < end:
        word, continues = stop + 1, data[stop - 1] == _COMMA
        stop = _find(data, _SPACE, word, end)
        if stop == word + 1 and data[word] == _DASH and (stop < end or address == start):
            spans[USER, row, 0], spans[USER, row, 1] = min(stop + 1, end), end
            break
        if stop == end:  # no lone dash in the ident's place
            address, address_end = start, first_end
            spans[USER, row, 0], spans[USER, row, 1] = word, end
        elif not continues:
            address, address_end = word, stop
    spans[ADDRESS, row, 0], spans[ADDRESS, row, 1] = address, address_end
    if address > start:
        spans[HOST, row, 0], spans[HOST, row, 1] = start, first_end


@compiled
def _balancer_line(data: Bytes, start: int, end: int, spans: Spans, row: int) -> int:
    """AWS's format: [type] time balancer address:port, seven more fields, "request" "agent" ..."""
    at = start if _is_digit(data[start]) else _field(data, start, end)[2]
    if at < 0 or at + 20 > end or data[at + 4] != _DASH or data[at + 10] != ord("T"):
        return UNKNOWN
    for part in _BALANCER:
        if part == REQUEST and (at == end or data[at] != _QUOTE):
            return UNKNOWN
        first, last, at = _field(data, at, end)
        if at < 0:
            return CUT_SHORT
        if part >= 0:
            spans[part, row, 0], spans[part, row, 1] = first, last
    spans[REST, row, 0], spans[REST, row, 1] = at, end
    return ACCESS


@compiled
def split_requests(data: Bytes, offsets: Offsets) -> tuple[Spans, Spans, Spans]:
    """The method, path and query of request lines, URLs or bare paths. Junk has an empty path."""
    spans = np.zeros((3, len(offsets) - 1, 2), np.int32)
    for row in range(len(offsets) - 1):
        at, end = np.int64(offsets[row]), np.int64(offsets[row + 1])
        word = at
        while word < end and ord("A") <= data[word] <= ord("Z"):
            word += 1
        if at < word < end and data[word] == _SPACE:
            spans[0, row, 0], spans[0, row, 1] = at, word
            at, end = word + 1, _find(data, _SPACE, word + 1, end)
        if at < end and data[at] != _SLASH:
            slash = _find(data, _SLASH, at, end)
            if slash + 1 >= end or data[slash - 1] != _COLON:
                continue
            at = min(_find(data, _SLASH, slash + 2, end), _find(data, _QUESTION, slash + 2, end))
            if at == end or data[at] == _QUESTION:  # a URL without a path asks for the root
                spans[1, row, 0], spans[1, row, 1] = slash, slash + 1
        question = _find(data, _QUESTION, at, end)
        if at < question:
            spans[1, row, 0], spans[1, row, 1] = at, question
        spans[2, row, 0], spans[2, row, 1] = min(question + 1, end), end
    return spans[0], spans[1], spans[2]


@compiled
def parameter(data: Bytes, queries: Spans, name: Bytes) -> Spans:
    """The first value of the query parameter `name`, in any letter case."""
    found = np.zeros_like(queries)
    for row in range(len(queries)):
        at, end = np.int64(queries[row, 0]), np.int64(queries[row, 1])
        while at < end:
            stop, same = _find(data, _AMPERSAND, at, end), 0
            while same < min(len(name), stop - at) and data[at + same] | 32 == name[same] | 32:
                same += 1
            if same == len(name) and at + same < stop and data[at + same] == _EQUALS:
                found[row, 0], found[row, 1] = at + same + 1, stop
                break
            at = stop + 1
    return found


@compiled
def collapse_ids(data: Bytes, paths: Spans) -> tuple[Bytes, Offsets]:
    """Each path with `{id}` for segments that look like ids, and without empty segments or `;` suffixes."""
    offsets = np.zeros(len(paths) + 1, np.int32)
    out = np.empty(len(data) + len(paths) * (1 + MAX_DEPTH * len(_PLACEHOLDER)), np.uint8)
    size = np.int64(0)
    for row in range(len(paths)):
        at, end, depth = np.int64(paths[row, 0]), np.int64(paths[row, 1]), 0
        end = min(_find(data, _SEMICOLON, at, end), _find(data, _HASH, at, end))
        while at < end and depth < MAX_DEPTH:
            start, at = at + 1, _find(data, _SLASH, at + 1, end)
            if start == at:
                continue
            out[size], size, depth = _SLASH, size + 1, depth + 1
            maybe_version = depth == 1 and at + 1 < end and (at == start + 1 or data[start + 1] == _DOT)
            if (maybe_version and at - start <= 3) or not _is_id(data, start, _stem_end(data, start, at)):
                size = _copy(data, start, at, out, size)
            else:
                for byte in _PLACEHOLDER:
                    out[size], size = byte, size + 1
        if depth == 0 and paths[row, 0] < end:
            out[size], size = _SLASH, size + 1
        offsets[row + 1] = size
    return out[:size], offsets


@compiled
def _stem_end(data: Bytes, start: int, end: int) -> int:
    """Where a suffix such as `.json` begins, or `end`."""
    for dot in (end - 4, end - 5):
        if dot > start and data[dot] == _DOT and not _is_digit(data[dot + 1]):
            return dot
    return end


@compiled
def _is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@compiled
def _is_id(data: Bytes, start: int, end: int) -> bool:
    """Numbers, dates, UUIDs, hashes, random tokens and e-mail addresses, but not `oauth2` or `v2beta1`."""
    digits = run = longest_run = capitals = letters = beyond_hex = 0
    for at in range(start, end):
        byte = data[np.uint32(at)]
        if byte == _AT and at > start:
            return True
        digit, letter = _is_digit(byte), ord("a") <= byte | 32 <= ord("z")
        digits += digit
        run = (run + 1) * digit
        longest_run = max(longest_run, run)
        letters += letter
        capitals += letter and byte < ord("a")
        beyond_hex += letter and byte | 32 > ord("f")
    size = end - start
    if data[start] == ord("v") and size <= 10 and size > 1 and _is_digit(data[start + 1]) and not capitals:
        return False
    return (
        (digits > 0 and letters == 0)
        or longest_run >= 4
        or (size >= 7 and digits > 0 and beyond_hex == 0)
        or (size >= 8 and digits > 0 and 0 < capitals < letters and 3 * (digits + capitals) > size)
        or (size >= 16 and (digits >= 3 or (4 * capitals > size and capitals < letters)))
        or (size >= 20 and digits > 0 and digits + letters == size and capitals in (0, letters))
        or size > 64
    )


@compiled
def key_signatures(data: Bytes, offsets: Offsets) -> np.ndarray:
    """For each JSON line, a number that stands for the set of its keys and their parents, in any order."""
    signatures = np.zeros(len(offsets) - 1, np.int64)
    parents = np.zeros(64, np.int64)
    for row in range(len(signatures)):
        at, end, depth = np.int64(offsets[row]), np.int64(offsets[row + 1]), 0
        while at < end:
            if data[at] == _QUOTE:
                start, at = at + 1, _closing_quote(data, at + 1, end)
                after = at + 1
                while after < end and data[after] == _SPACE:
                    after += 1
                if after < end and data[after] == _COLON:
                    key = parents[depth % 64] + 1
                    for inside in range(start, at):
                        key = (key ^ data[inside]) * 1099511628211
                    parents[(depth + 1) % 64] = key
                    signatures[row] += key
            else:
                depth += int(data[at] == _BRACE) - int(data[at] == _END_BRACE)
            at += 1
    return signatures


@compiled
def line_offsets(data: Bytes, newline: int) -> Offsets:
    """Where each line starts, and where the last ends."""
    count, at = 0, _find(data, newline, 0, len(data))
    while at < len(data):
        count, at = count + 1, _find(data, newline, at + 1, len(data))
    unfinished = len(data) > 0 and data[-1] != newline
    offsets = np.zeros(1 + count + unfinished, np.int32)
    for row in range(1, len(offsets)):
        offsets[row] = min(_find(data, newline, np.int64(offsets[row - 1]), len(data)) + 1, len(data))
    return offsets
