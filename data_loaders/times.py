"""Timestamps, which decide what came before a response."""

import math
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.tables import optional_text

_EPOCH = datetime(1970, 1, 1)
_LAST_SECOND = 1e11  # the year 5138; larger numbers count milli-, micro- or nanoseconds


def parse_time(text: str, place: str) -> float | None:
    """Seconds since 1970 from a number or a date. Dates without a zone are UTC."""
    if not optional_text(text):
        return None
    with suppress(ValueError):
        seconds = float(text)
        if math.isfinite(seconds):
            while seconds > _LAST_SECOND:
                seconds /= 1000
            return seconds
    remedy = "Write it as 2024-02-01 13:45:00, or as seconds since 1970."
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        try:
            day_first = not text[:4].isdigit()  # nobody writes year, day, month
            moment, other = (parser.parse(text, default=_EPOCH, dayfirst=flag) for flag in (False, day_first))
        except (ValueError, OverflowError):
            raise InputError(f"{place}: timestamp {text!r} is not a time. {remedy}") from None
        if moment != other:
            raise InputError(f"{place}: timestamp {text!r} could be day first or month first. {remedy}") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
