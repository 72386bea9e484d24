"""Compiled loops over the bytes of log lines. A capturing regex costs about ten times as much."""

import numpy as np
import pyarrow as pa
from numba import njit, types

BLANK, ACCESS, JSON, CUT_SHORT, UNKNOWN = range(5)
PARTS = ("time", "request", "status", "address", "user", "agent", "referer", "host", "rest")
TIME, REQUEST, STATUS, ADDRESS, USER, AGENT, REFERER, HOST, REST = range(len(PARTS))
# Where the fields of a load balancer's line go, from its time onwards; -1 is unused.
_BALANCER = (TIME, -1, ADDRESS, -1, -1, -1, -1, STATUS, -1, -1, -1, REQUEST, AGENT)
_SPACE, _QUOTE, _BACKSLASH, _OPEN, _CLOSE, _DASH, _COMMA, _COLON, _BRACE, _END_BRACE = b' "\\[]-,:{}'

# The C library searches and copies many bytes at a time.
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_memmove = types.ExternalFunction("memmove", types.intp(types.intp, types.intp, types.intp))

compiled = njit(cache=True, nogil=True)
Bytes = np.ndarray
Offsets = np.ndarray  # where each string starts, and where the last ends
Spans = np.ndarray  # a start and an end for each string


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
        copy(data, spans[row, 0], spans[row, 1], out, offsets[row])
    return out, offsets


@compiled
def copy(data: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    """Copy `data[start:end]` to `out[at:]`, and say where it ends there."""
    _memmove(np.intp(out.ctypes.data) + at, np.intp(data.ctypes.data) + start, end - start)
    return at + end - start


@compiled
def find(data: Bytes, byte: int, at: int, end: int) -> int:
    """The first place from `at` that holds `byte`, or `end`."""
    base = np.intp(data.ctypes.data)
    found = _memchr(base + at, byte, end - at) if at < end else 0
    return int(found - base) if found else max(at, end)


@compiled
def is_digit(byte: int) -> bool:
    return ord("0") <= byte <= ord("9")


@compiled
def _closing_quote(data: Bytes, at: int, end: int) -> int:
    """The first quote from `at` that no backslash escapes, or `end`."""
    while True:
        found = find(data, _QUOTE, at, end)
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
    stop = find(data, _SPACE, at, end)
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
            quote = find(data, _QUOTE, start, end)
            while quote < end and (quote < start + 2 or data[quote - 2] != _CLOSE):
                quote = find(data, _QUOTE, quote + 1, end)
            kind = UNKNOWN if quote == end else _access_line(data, start, quote, end, spans, row)
            kinds[row] = _balancer_line(data, start, end, spans, row) if kind == UNKNOWN else kind
    return kinds, spans


@compiled
def _access_line(data: Bytes, start: int, quote: int, end: int, spans: Spans, row: int) -> int:
    """[host] address ident user [time] "request" status bytes ["referer" "agent" ...]"""
    bracket = quote - 2
    while bracket > start and data[bracket] != _OPEN:
        bracket -= 1
    if bracket == start or find(data, _QUOTE, bracket, quote) < quote:
        return UNKNOWN
    spans[TIME, row, 0], spans[TIME, row, 1] = bracket + 1, quote - 2
    _caller(data, start, bracket - (data[bracket - 1] == _SPACE), spans, row)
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
    first_end = find(data, _SPACE, start, end)
    word, stop = start, first_end
    address, address_end = start, first_end
    while stop < end:
        word, continues = stop + 1, data[stop - 1] == _COMMA
        stop = find(data, _SPACE, word, end)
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
    at = start if is_digit(data[start]) else _field(data, start, end)[2]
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
    count, at = 0, find(data, newline, 0, len(data))
    while at < len(data):
        count, at = count + 1, find(data, newline, at + 1, len(data))
    unfinished = len(data) > 0 and data[-1] != newline
    offsets = np.zeros(1 + count + unfinished, np.int32)
    for row in range(1, len(offsets)):
        offsets[row] = min(find(data, newline, np.int64(offsets[row - 1]), len(data)) + 1, len(data))
    return offsets
