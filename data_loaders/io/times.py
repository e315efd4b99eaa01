"""Timestamps, which decide what came before a response."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import optional_text

# What a text can mean, in seconds, by whether its day comes first; under None if it tells nothing of that.
Meanings = dict[bool | None, float]

LAST_SECOND = 1e11  # the year 5138; larger numbers count milli-, micro- or nanoseconds
_EPOCH = datetime(1970, 1, 1)
_SERIAL_1970, _SERIAL_2100 = 25569, 73051  # as spreadsheets number days
_LONGEST = 100  # characters
_REMEDY = "Write it as 2024-02-01 13:45:00, or as seconds since 1970."

_NUMBER = re.compile(r"-?\d+(?:[.,]\d*)?(?:[eE][-+]?\d+)?")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)?)?(?:\.0+)?")
_DAY_AND_CLOCK = re.compile(
    r"(?P<day>\d{1,4}[-./]\d\d?[-./]\d{1,4}),? (?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
)
# dateutil reads GMT+1 as POSIX does, an hour behind. JavaScript also adds the zone's name in brackets.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([-+]\d[\d:]*)(?: \(.*\))?")
_REGION = re.compile(r"[ \[]([A-Z][a-z]+/[A-Za-z_/-]+)\]?$")
# Hours ahead of UTC. The American names are RFC 5322's. Names such as IST, which zones share, are left out.
_ZONES = {
    **{"UT": 0, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "BRT": -3, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "WAT": 1, "SAST": 2, "EAT": 3, "PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8},
    **{"JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}


def parse_time(text: str, place: str) -> float | None:
    """Seconds since 1970 from a number or a date. Dates without a zone are UTC."""
    return _choose(_meanings(text, place), None, text, place)


def parse_times(cells: Sequence[tuple[str, str]], day_first: bool | None = None) -> list[float | None]:
    """A column of (text, place). A date such as 15/02/2024 settles how 01/02/2024 beside it is meant."""
    numbers = [text for text, _ in cells if _NUMBER.fullmatch(text)]
    compact = all(_compact_date(text) is not None for text in numbers)  # else a count merely passes 20240201
    meanings = [_meanings(text, place, compact) for text, place in cells]
    orders = {order for choices in meanings if len(choices) == 1 for order in choices if order is not None}
    if day_first is None and len(orders) == 1:
        day_first = orders.pop()
    times = [_choose(choices, day_first, *cell) for choices, cell in zip(meanings, cells, strict=True)]
    if len(numbers) == sum(time is not None and _SERIAL_1970 < time < _SERIAL_2100 for time in times):
        is_serial = [_NUMBER.fullmatch(text) is not None for text, _ in cells]
        return [_serial_day(time) if serial and time else time for time, serial in zip(times, is_serial, strict=True)]
    return times


def _serial_day(number: float) -> float:
    return float(round((number - _SERIAL_1970) * 86400))


def _choose(meanings: Meanings, day_first: bool | None, text: str, place: str) -> float | None:
    if len(meanings) < 2:
        return next(iter(meanings.values()), None)
    if day_first is None:
        raise InputError(
            f"{place}: timestamp {text!r} could be day first or month first. {_REMEDY} "
            "For a table of conversations, --date-order day-first or month-first also settles it."
        )
    return meanings[day_first]


def _meanings(text: str, place: str, compact: bool = True) -> Meanings:
    if not optional_text(text):
        return {}
    if compact and (day := _compact_date(text)) is not None:
        return {None: day}
    if _NUMBER.fullmatch(text) and math.isfinite(seconds := float(text.replace(",", "."))):
        while abs(seconds) > LAST_SECOND:
            seconds /= 1000
        return {None: seconds}
    with suppress(ValueError):
        return {None: _seconds(datetime.fromisoformat(text))}
    try:
        if parts := _DAY_AND_CLOCK.fullmatch(text):  # dateutil is slow, and a day recurs where a moment does not
            clock = 3600 * int(parts["hour"]) + 60 * int(parts["minute"]) + int(parts["second"] or 0)
            return {order: midnight + clock for order, midnight in date_meanings(parts["day"]).items()}
        return date_meanings(text)
    except KeyError as error:
        raise InputError(
            f"{place}: timestamp {text!r} is in a time zone that is unknown or ambiguous ({error.args[0]}). "
            "Replace the zone's name with its offset, such as +05:30."
        ) from None
    except (ValueError, ArithmeticError, OSError):
        raise InputError(f"{place}: timestamp {text[:_LONGEST]!r} is not a time. {_REMEDY}") from None


def _compact_date(text: str) -> float | None:
    """20240201 or 20240201103000. As counts since 1970, they would lie before any chat or centuries ahead."""
    if parts := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = map(int, parts.groups("0"))
        with suppress(ValueError):
            return _seconds(datetime(year, month, day, hour, minute, second))
    return None


@lru_cache(maxsize=4096)
def date_meanings(text: str) -> Meanings:
    """Raises ValueError if the text is no date, and KeyError if its zone is unknown."""
    if len(text) > _LONGEST:
        raise ValueError(text)
    zone: tzinfo = UTC
    if region := _REGION.search(text):
        text, zone = text[: region.start()], ZoneInfo(region[1])
    text = _NAMED_OFFSET.sub(r" \1", text)

    def read_as(day_first: bool) -> datetime:
        return parser.parse(text, default=_EPOCH, dayfirst=day_first, tzinfos=_offset)

    moment = read_as(day_first=False)
    swapped = moment if text[:4].isdigit() or moment.day > 12 else read_as(day_first=True)  # never year, day, month
    if moment != swapped:
        return {False: _seconds(moment, zone), True: _seconds(swapped, zone)}
    numbers = re.match(r"(\d\d?)[-./](\d\d?)[-./]", text)
    order = int(numbers[1]) > 12 if numbers and moment.day > 12 else None
    return {order: _seconds(moment, zone)}


def _offset(name: str | None, seconds: int | None) -> int | None:
    return seconds if seconds is not None or name is None else round(3600 * _ZONES[name])


def _seconds(moment: datetime, zone: tzinfo = UTC) -> float:
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
