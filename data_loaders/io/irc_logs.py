"""The lines of IRC logs as clients, bouncers and bots write them, and the days on which they were written."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath
from typing import NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.rows import cell_text

_DATE = r"\d{4}-\d\d-\d\d"
_MESSAGE = re.compile(
    rf"""
    (?:[^\s\[\d]\S*+[ ](?={_DATE}))?                                # the channel, in some archives
    \[?(?:(?P<date>{_DATE})[ T]|(?P<month>[^\W\d]{{3,5}})\.?[ ]{{1,2}}(?P<day>\d\d?)[ ])?
    \[?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d++)?)?
    (?:[ ]?(?P<half>[AaPp])[Mm]|Z|[+-]\d\d:?\d\d)?\]?
    (?: [ ]*+<[ @+%~&]?(?P<nick>[^<>\t]{{1,64}})>\t?
      | (?P<star>[ ]++\*[ \t]|\t[ ]\*\t|[ ]Action:[ ])(?P<actor>\S++)  # `/me`
      | \t[@+%~&]?(?P<tabbed>[^\s<>=*-]\S*+)\t                      # WeeChat
    )(?P<text>.*)
    """,
    re.VERBOSE,
)
# IRC's colours and styles, a terminal's colours, and the zeros that a crash leaves in a file.
_FORMATTING = re.compile(
    r"\x03(?:\d\d?(?:,\d\d?)?)?|\x04(?:[\da-fA-F]{6})?|\x1b\[[\d;]{0,20}m|[\0\x02\x0f\x11\x16\x1d-\x1f]"
)
# HexChat and mIRC put the star of `/me` before the server's events too.
_EVENT = re.compile(
    r"(?:Joins|Parts|Quits):|Now talking (?:in|on) |Topic (?:is|for) |Set by |Disconnected|You (?:are|have|were) "
    r"|\S++ (?:\(\S*\) )?(?:has (?:joined|left) [#&]|has (?:joined|left|quit)(?: IRC)?(?: \(|$)|Quit \("
    r"|sets (?:mode|ban)|is now known as |has kicked |was kicked by |(?:has changed the|changes) topic |removes ban on "
    r"|(?:gives|removes) (?:channel (?:half-)?operator status|voice) )"
)
_DAY_LINE = re.compile(
    r"(?:--- (?:Log opened|(?P<changed>Day changed))|\*{4} BEGIN LOGGING AT|Session (?:Start|Time):"
    r"|\[00:00(?::00)?\] ---)"
    r"(?: \w{3} (?P<month>\w{3}) {1,2}(?P<day>\d\d?) (?:[\d:]{8} )?(?P<year>\d{4}))?"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_DATE_IN_FOLDERS = re.compile(r"(?:^|/)((?:19|20)\d\d)()[-/](\d\d)[-/](\d\d)(?:/[^/]*|\.[^/]*)$")
_HOUR, _DAY = 3600, 86400
_EPOCH = date(1970, 1, 1)


class LogLine(NamedTuple):
    """Something that a person said."""

    number: int  # from 0
    nick: str
    text: str
    time: float  # seconds since 1970; or, if the log does not say which day it is, since its first midnight
    is_dated: bool


def is_message(line: str) -> bool:
    return _MESSAGE.fullmatch(_FORMATTING.sub("", line).strip()) is not None


def date_of(log: File) -> date | None:
    """The day that a log's name gives, or its folders, as in `2024/02/01/#garden.txt`."""
    path = log.resolve() if isinstance(log, Path) else PurePath(str(log))
    for match in (_DATE_IN_NAME.search(log.name), _DATE_IN_FOLDERS.search(path.as_posix())):
        with suppress(ValueError):  # other numbers can look like a date
            if match:
                return date(int(match[1]), int(match[3]), int(match[4]))
    return None


def read_log(log: File) -> tuple[list[LogLine], int]:
    """Return what people said, with times that never decrease, and the number of lines of all kinds."""
    lines = [cell_text(_FORMATTING.sub("", line)) for line in read_lines(log)]
    hours, nicks = set(), set()
    for match in filter(None, map(_MESSAGE.fullmatch, lines)):
        hours.add(0 if match["half"] else int(match["hour"]))
        nicks.add(match["nick"])
    if not hours:
        raise InputError(f"{log}: no line reads `[HH:MM] <nick> text`. Check that it is an IRC log.")
    clock = _Clock(date_of(log), turn=_HOUR * (12 if hours <= set(range(1, 13)) else 24))
    return list(_said(log, lines, clock, nicks)), len(lines)


def _said(log: File, lines: list[str], clock: "_Clock", nicks: set[str]) -> Iterator[LogLine]:
    for number, line in enumerate(lines):
        try:
            if match := _MESSAGE.fullmatch(line):
                time = clock.time_of(match)
                if not _is_event(match, nicks):
                    nick = match["nick"] or match["actor"] or match["tabbed"]
                    yield LogLine(number, nick.strip(), match["text"].strip(), time, clock.is_dated)
            elif match := _DAY_LINE.match(line):
                clock.start_day(match)
        except (ValueError, OverflowError):
            raise InputError(f"{log}, line {number + 1}: {line[:30]!r} has no such date. Correct it.") from None


def _is_event(match: re.Match[str], nicks: set[str]) -> bool:
    """HexChat has a tab after the star, and so many kinds of event that an actor must be someone who also speaks."""
    if match["star"] not in (" * ", " *\t"):
        return False
    is_stranger = match["star"] == " *\t" and match["actor"] not in nicks
    return is_stranger or _EVENT.match(match["actor"] + match["text"]) is not None


class _Clock:
    """Follows the day through a log. A time that jumps back has passed midnight, or noon on a 12-hour clock."""

    def __init__(self, day: date | None, turn: int) -> None:
        self.day, self.is_dated = day or _EPOCH, day is not None
        self.turn = turn  # seconds in one turn of the log's clock
        self.passed = 0  # seconds of whole turns since the day was last stated
        self.latest = float("-inf")

    def start_day(self, line: re.Match[str]) -> None:
        if line["month"] in _MONTHS:
            self.day = date(int(line["year"]), _MONTHS.index(line["month"]) + 1, int(line["day"]))
            self.is_dated, self.passed = True, 0
        elif line["changed"]:  # in another language
            self.passed += _DAY

    def time_of(self, line: re.Match[str]) -> float:
        states_day = line["date"] or line["month"] in _MONTHS
        if line["date"]:
            self.day, self.is_dated, self.passed = date.fromisoformat(line["date"]), True, 0
        elif states_day:  # HexChat gives the year only when it starts to log
            month = _MONTHS.index(line["month"]) + 1
            year = self.day.year + (self.day.month - month > 6) if self.is_dated or self.day != _EPOCH else 1972
            self.day, self.passed = date(year, month, int(line["day"])), 0
        hour = int(line["hour"])
        if line["half"]:
            hour = hour % 12 + (12 if line["half"] in "Pp" else 0)
        time = (self.day - _EPOCH).days * _DAY + hour * _HOUR + int(line["minute"]) * 60 + int(line["second"] or 0)
        if not states_day and time + self.passed < self.latest - _HOUR:
            self.passed += self.turn
        self.latest = max(self.latest, float(time + self.passed))
        return self.latest
