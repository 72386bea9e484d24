"""Compiled loops over what a request asks for: its method, path, ids and query."""

import numpy as np

from fraudlab.logs.scanner import Bytes, Offsets, Spans, compiled, copy, find, is_digit

MAX_DEPTH = 10  # deeper segments of a path are dropped
_SPACE, _SLASH, _COLON, _DOT, _QUESTION, _HASH, _SEMICOLON, _AMPERSAND, _EQUALS, _AT = b" /:.?#;&=@"
_PLACEHOLDER = tuple(b"{id}")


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
            at, end = word + 1, find(data, _SPACE, word + 1, end)
        if at < end and data[at] != _SLASH:
            slash = find(data, _SLASH, at, end)
            if slash + 1 >= end or data[slash - 1] != _COLON:
                continue
            at = min(find(data, _SLASH, slash + 2, end), find(data, _QUESTION, slash + 2, end))
            if at == end or data[at] == _QUESTION:  # a URL without a path asks for the root
                spans[1, row, 0], spans[1, row, 1] = slash, slash + 1
        question = find(data, _QUESTION, at, end)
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
            stop, same = find(data, _AMPERSAND, at, end), 0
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
        end = min(find(data, _SEMICOLON, at, end), find(data, _HASH, at, end))
        while at < end and depth < MAX_DEPTH:
            start, at = at + 1, find(data, _SLASH, at + 1, end)
            if start == at:
                continue
            out[size], size, depth = _SLASH, size + 1, depth + 1
            maybe_version = depth == 1 and at + 1 < end and (at == start + 1 or data[start + 1] == _DOT)
            if (maybe_version and at - start <= 3) or not _is_id(data, start, _stem_end(data, start, at)):
                size = copy(data, start, at, out, size)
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
        if dot > start and data[dot] == _DOT and not is_digit(data[dot + 1]):
            return dot
    return end


@compiled
def _is_id(data: Bytes, start: int, end: int) -> bool:
    """Numbers, dates, UUIDs, hashes, random tokens and e-mail addresses, but not `oauth2` or `v2beta1`."""
    digits = run = longest_run = capitals = letters = beyond_hex = 0
    for at in range(start, end):
        byte = data[np.uint32(at)]
        if (byte == _AT and at > start) or byte == _EQUALS:
            return True
        digit, letter = is_digit(byte), ord("a") <= byte | 32 <= ord("z")
        digits += digit
        run = (run + 1) * digit
        longest_run = max(longest_run, run)
        letters += letter
        capitals += letter and byte < ord("a")
        beyond_hex += letter and byte | 32 > ord("f")
    size = end - start
    if data[start] == ord("v") and size <= 10 and size > 1 and is_digit(data[start + 1]) and not capitals:
        return False
    return (
        (digits > 0 and letters == 0)
        or longest_run >= 4
        or (size >= 7 and digits > 0 and beyond_hex == 0)
        or (size >= 8 and digits > 0 and 0 < capitals < letters and 3 * (digits + capitals) > size)
        or (size >= 16 and (digits >= 3 or (4 * capitals > size and capitals < letters)))
        or (size >= (20 if digits else 28) and digits + letters == size and capitals in (0, letters))
        or size > 64
    )
