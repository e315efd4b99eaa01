"""Timestamps, which decide what came before a response."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import optional_text

_EPOCH = datetime(1970, 1, 1)
LAST_SECOND = 1e11  # the year 5138; larger numbers count milli-, micro- or nanoseconds
_SERIAL_1970, _SERIAL_2100 = 25569, 73051  # as spreadsheets number days
_REMEDY = "Write it as 2024-02-01 13:45:00, or as seconds since 1970."


def parse_time(text: str, place: str) -> float | None:
    """Seconds since 1970 from a number or a date. Dates without a zone are UTC."""
    return _choose(_readings(text, place), None, text, place)


def parse_times(cells: Sequence[tuple[str, str]]) -> list[float | None]:
    """A column of (text, place). A date such as 15/02/2024 settles how 01/02/2024 beside it is meant."""
    readings = [_readings(*cell) for cell in cells]
    orders = {order for found in readings if len(found) == 1 for order in found if order is not None}
    order = orders.pop() if len(orders) == 1 else None
    times = [_choose(found, order, *cell) for found, cell in zip(readings, cells, strict=True)]
    if all(time is None or _SERIAL_1970 < time < _SERIAL_2100 for time in times) and not any(
        ":" in text for text, _ in cells
    ):
        return [time and float(round((time - _SERIAL_1970) * 86400)) for time in times]
    return times


def _choose(readings: dict[bool | None, float], day_first: bool | None, text: str, place: str) -> float | None:
    if len(readings) > 1 and day_first is None:
        raise InputError(f"{place}: timestamp {text!r} could be day first or month first. {_REMEDY}")
    return readings[day_first] if len(readings) > 1 else next(iter(readings.values()), None)


def _readings(text: str, place: str) -> dict[bool | None, float]:
    """What the text can mean, by whether the day comes first; under None if it tells nothing of that."""
    if not optional_text(text):
        return {}
    with suppress(ValueError):
        seconds = float(text.replace(",", "."))
        if math.isfinite(seconds):
            while seconds > LAST_SECOND:
                seconds /= 1000
            return {None: seconds}
    with suppress(ValueError):
        return {None: _seconds(datetime.fromisoformat(text))}
    try:
        day_first = not text[:4].isdigit()  # nobody writes year, day, month
        moment, other = (parser.parse(text, default=_EPOCH, dayfirst=flag) for flag in (False, day_first))
        if moment != other:
            return {False: _seconds(moment), True: _seconds(other)}
        numbers = re.match(r"(\d\d?)[-./](\d\d?)[-./]", text)
        return {int(numbers[1]) > 12 if numbers and moment.day > 12 else None: _seconds(moment)}
    except (ValueError, OverflowError):
        raise InputError(f"{place}: timestamp {text!r} is not a time. {_REMEDY}") from None


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
