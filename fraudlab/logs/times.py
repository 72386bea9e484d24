"""Log times as milliseconds since 1970, honouring their zones."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fraudlab.data.values import to_times
from fraudlab.errors import UserError
from fraudlab.logs.engines import evaluate
from fraudlab.logs.fields import Fields

HOUR = 3_600_000
_PLAUSIBLE = (631_152_000_000, 7_258_118_400_000)  # 1990 to 2200: anything else is a duration or a typo
# What servers write: Apache's form, ISO 8601, and epoch seconds to nanoseconds.
_USUAL = r"""CASE
    WHEN x LIKE '__/___/____:%' THEN epoch_ms(try_strptime(x, '%d/%b/%Y:%H:%M:%S %z'))
    WHEN regexp_full_match(x, '\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)?')
        THEN epoch_us(TRY(x::TIMESTAMPTZ)) // 1000
    WHEN regexp_full_match(x, '\d{9,10}(\.\d*)?') THEN round(x::DOUBLE * 1e6)::BIGINT // 1000
    WHEN regexp_full_match(x, '\d{13}|\d{16}|\d{19}') THEN left(x, 13)::BIGINT
END"""
# A stated zone, or an epoch time.
_NEEDS_NO_ZONE = (
    r":\d\d(?:[.,]\d+)?(?: ?[AP]M)? ?(?:Z|[+-]\d\d|[A-Z]{3,4}\b)|^\d{9,13}(?:\.\d*)?$|^\d{15,}$|\d[eE]\+?\d+$"
)


def to_milliseconds(texts: pa.Array, fields: Fields) -> pa.Array:
    """Null where the text is no time. A time without a zone is in `fields.timezone`."""
    encoded = texts.dictionary_encode()
    distinct = encoded.dictionary
    times = evaluate(distinct, _USUAL, timezone=fields.timezone)
    if times.null_count:
        unusual = times.is_null()
        times = pc.replace_with_mask(times, unusual, _from_other_spellings(distinct.filter(unusual), fields))
    plausible = pc.and_(pc.greater_equal(times, _PLAUSIBLE[0]), pc.less(times, _PLAUSIBLE[1]))
    return pc.if_else(plausible, times, None).take(encoded.indices)


def _from_other_spellings(texts: pa.Array, fields: Fields) -> pa.Array:
    series = pd.Series(texts, dtype="str", name="time")
    times = to_times(series, fields.date_order or None)
    milliseconds = pc.floor_temporal(pa.array(times), unit="millisecond").cast(pa.timestamp("ms"))
    as_local = evaluate(milliseconds, "epoch_ms(x::TIMESTAMPTZ)", timezone=fields.timezone)
    return pc.if_else(
        pc.match_substring_regex(texts, _NEEDS_NO_ZONE), milliseconds.cast(pa.int64()), as_local
    )


def moment(text: str, fields: Fields) -> int:
    """A date or time that the user typed."""
    milliseconds = to_milliseconds(pa.array([text.strip()]), fields)[0].as_py()
    if milliseconds is None:
        raise UserError(f"{text!r} is not a time: write it like 2025-06-23 or 2025-06-23T08:00+02:00.")
    return milliseconds
