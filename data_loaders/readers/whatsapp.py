"""WhatsApp's exported chats, from Android and iOS.

An export does not say what a message answers, so links are inferred. Every sender is a name for the privacy step, and
so are the people whom English notices add to the group or remove from it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.readers.plain import cut_chat
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message

# Attachments lie beside the chat, under names that start with a counter on iOS and hold -WA on Android.
COMPANIONS = ("[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]-*", "*-WA[0-9]*")

_MARK = "\u200e"  # left-to-right; iOS puts it before whatever WhatsApp wrote itself
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"))
_PLAIN_SPACES = _INVISIBLE | dict.fromkeys(map(ord, "\xa0\u202f"), " ")

# The phone's language and region spell the date and the time. `\d` also matches Arabic and Indian digits.
_DATE = r"(?P<date>\d{1,4}[-./] ?\d\d?[-./] ?\d{1,4})\.?(?: ?[\u0433\u0440]\.)?"
_WORDS = r"[^\d\[\]:-]{0,20}?"  # AM or PM, or a word for "at"
_TIME = rf"(?P<before>{_WORDS})(?P<hour>\d\d?)[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{_WORDS})"
_STYLES = [
    re.compile(rf"{_MARK}?{pattern}")
    for pattern in (
        rf"{_DATE}[,\u060c ]{_TIME} [-\u2013] ",  # Android
        rf"\[{_DATE}[,\u060c ]{_TIME}\] ",  # iOS
        rf"\[{_TIME}, {_DATE}\] ",  # copied from WhatsApp Web
        rf"{_DATE}[, ]{_TIME}: ",  # iOS before 2018
    )
]
# The parts of the day, without dots and spaces, by the hour at which their twelve hours start.
_DAY_PARTS = {
    0: "am vorm morgens vormittags inthemorning damanhã damadrugada öö sa fm dop πμ ص 上午 早上 清晨 凌晨 午前 오전",
    6: "mittags 中午",
    12: "pm nachm nachmittags abends intheafternoon intheevening datarde danoite ös ch em odp μμ م "
    "下午 傍晚 晚上 午後 오후",
    18: "nachts atnight 午夜",
}
_FIRST_HOURS = {word: hour for hour, words in _DAY_PARTS.items() for word in words.split()}
_BUDDHIST_ERA = 543  # years; Thai phones count in it

_SENDER = re.compile(r"(?:~ ?)?(?P<name>[^\n]{1,100}?):(?:\s|$)")
_QUOTES = re.compile('["“”„«»]')
_MEMBERS = re.compile(r"(.{1,100}?) (?:(?:added|removed) (.{1,2000})|left|joined using .{1,50})")
_EDITED = re.compile(r" <[^<>\n]{4,30}(?:edited|bearbeitet|edit[óa]|modifi|bewerkt)[^<>\n]{0,20}>$")
_ATTACHED = re.compile(r"(?:[A-Z]{3,5}-\d{8}-WA\d+\.\w* \(.{1,40}\)|.{1,200}\.\w{2,5} \(file attached\))(?:\n|$)")
_OMITTED = re.compile(
    r"<[^<>\n]{0,40}?(?i:m[eéí]d[iy]|omitted|[^\0-~])[^<>\n]{0,40}>"  # `<Media omitted>` in any language
    r"|<attached: .{1,200}>|null|POLL:\n[\s\S]*"
    r"|(?:image|video|audio|sticker|GIF|Contact card|.{0,200}document) omitted|(?:live )?location(?: shared|: http\S+)"
    r"|Missed (?:group )?(?:voice|video) call|Waiting for this message.{0,40}"
)
_DELETED = re.compile(
    r"(?:This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht|Du hast diese Nachricht "
    r"gelöscht|Se eliminó este mensaje|Eliminaste este mensaje|Ce message a été supprimé|Vous avez supprimé ce message"
    r"|Mensagem apagada|Você apagou esta mensagem|Questo messaggio è stato eliminato|Dit bericht is verwijderd)\.?"
)


class Entry(NamedTuple):
    """A line that starts with a date, with the lines that continue it."""

    line: int
    date: str
    seconds: int  # since midnight
    text: str


def recognises(preview: Preview) -> bool:
    """A text file whose first lines are dated in one of WhatsApp's ways, with a sender among them."""
    if not preview.name.removesuffix(".gz").endswith(".txt"):
        return False
    lines = [line.translate(_PLAIN_SPACES) for line in preview.lines[:200] if line.strip()]
    style = _style_of(lines[:5])
    rests = [line[start.end() :] for line in lines if (start := style.match(line))] if style else []
    is_irc = any(rest.startswith("<") for rest in rests)
    return not is_irc and any(_SENDER.match(rest) for rest in rests)


def _style_of(lines: Iterable[str]) -> re.Pattern[str] | None:
    return next((style for line in lines for style in _STYLES if style.match(line)), None)


def read_whatsapp(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    chats = [(_chat_name(file), _messages(file, reading)) for file in files]
    for name, chat in _merge_exports(chats, reading) if len(chats) > 1 else chats:
        for number, message in enumerate(chat, 1):
            message.id = str(number)
        for conversation in cut_chat(name, chat, reading):
            conversation.in_bursts = True
            yield conversation


def _chat_name(file: File) -> str:
    """iOS calls every chat `_chat.txt`, in a zip that has the chat's name."""
    parts = str(file).replace("\\", "/").split("/")
    name = parts[-2] if file.name == "_chat.txt" and len(parts) > 1 else file.name
    return name.removesuffix(".zip").removesuffix(".txt")


def _entries(file: File, reading: Reading) -> Iterator[Entry]:
    """The first dated line fixes the style, so that a line pasted from another phone stays within its message."""
    style, start, first_line = None, None, 0
    lines: list[str] = []
    for number, line in enumerate(read_lines(file), 1):
        line = line if line.isascii() else line.translate(_PLAIN_SPACES)
        style = style or _style_of([line])
        if style and (match := style.match(line)):
            if start:
                yield Entry(first_line, start["date"], _seconds(start), "".join(lines).rstrip())
            start, first_line, lines = match, number, [line[match.end() :]]
        elif start:
            lines.append(line)
        elif line.strip():
            reading.tally.skipped["system line"] += 1
    if not start:
        raise InputError(f"{file}: no line starts with a date as WhatsApp writes it. Use Export chat in WhatsApp.")
    yield Entry(first_line, start["date"], _seconds(start), "".join(lines).rstrip())


def _seconds(start: re.Match[str]) -> int:
    hour = int(start["hour"])
    words = re.sub(r"[\s.,-]", "", start["before"] + start["after"]).lower()
    if words in _FIRST_HOURS and hour <= 12:
        first_hour = _FIRST_HOURS[words]
        hour = (first_hour + (hour - first_hour) % 12) % 24
    return 3600 * hour + 60 * int(start["minute"]) + int(start["second"] or 0)


def _messages(file: File, reading: Reading) -> list[Message]:
    messages, dates = [], []
    all_dates: dict[str, int] = {}  # in order, with the first line of each
    title = None
    for entry in reading.counted(_entries(file, reading)):
        is_first = not all_dates
        all_dates.setdefault(entry.date, entry.line)
        sender = _SENDER.match(entry.text)
        if sender is None or len(_QUOTES.findall(sender["name"])) % 2:  # a colon within a group's quoted name
            _skip_notice(entry.text, reading)
            continue
        speaker, text = cell_text(sender["name"].replace(_MARK, "")), entry.text[sender.end() :]
        is_notice = text.startswith(_MARK)
        if is_first and is_notice:
            title = speaker  # iOS sends its notices under the group's name
        if speaker != title:
            reading.aliases.setdefault(speaker, set())
        if is_notice:
            _skip_notice(text, reading)
        elif _DELETED.fullmatch(text):
            reading.tally.skipped["deleted text"] += 1
        elif not (text := _own_words(text)):
            reading.tally.skipped["attachment without text"] += 1
        else:
            messages.append(Message("", speaker, text, timestamp=entry.seconds, place=f"{file}, line {entry.line}"))
            dates.append(entry.date)
    midnights = _midnights(all_dates, file, reading)
    for message, date in zip(messages, dates, strict=True):
        message.timestamp = midnights[date] + (message.timestamp or 0)
    return messages


def _skip_notice(text: str, reading: Reading) -> None:
    text = text.replace(_MARK, "")
    is_attachment = _OMITTED.fullmatch(text) is not None
    reading.tally.skipped["attachment without text" if is_attachment else "system line"] += 1
    if members := _MEMBERS.fullmatch(text):
        for name in (members[1], *re.split(", and |, | and ", members[2] or "")):
            name = cell_text(name.strip("~ ."))
            if name not in ("", "You") and not name[0].islower():
                reading.aliases.setdefault(name, set())


def _own_words(text: str) -> str:
    """What the sender typed, such as a picture's caption, without what WhatsApp put around it."""
    if _MARK in text:
        typed, _, added = text.rpartition(f" {_MARK}")
        if typed and "\n" not in added and len(added) < 200:
            text = "" if typed.endswith("•") or f"• {_MARK}" in typed else typed  # a document's name and pages
        text = text.replace(_MARK, "")
    if text.endswith(">"):
        text = _EDITED.sub("", text)
    if attached := _ATTACHED.match(text):
        text = text[attached.end() :]
    first_line, _, caption = text.partition("\n")
    if first_line == "<Media omitted>":
        text = caption
    return "" if _OMITTED.fullmatch(text) else cell_text(text)


def _midnights(dates: dict[str, int], file: File, reading: Reading) -> dict[str, float]:
    """When each day starts. Of the orders in which every date exists, the one that keeps the chat together is taken."""
    numbers = [[int(part) for part in re.findall(r"\d+", date)] for date in dates]
    orders = ["dmy", "mdy", "ymd"] if reading.day_first is None else ["dmy" if reading.day_first else "mdy"]
    if numbers[0][0] > 31:
        orders = ["ymd"]
    calendars = {order: [_midnight(dict(zip(order, date, strict=True))) for date in numbers] for order in orders}
    possible = {order: days for order in orders if len(days := _existing(calendars[order])) == len(dates)}
    if not possible:
        best = max(calendars.values(), key=lambda days: len(_existing(days)))
        date = list(dates)[best.index(None)]
        raise InputError(
            f"{file}, line {dates[date]}: {date} is no date in the order of day and month that the other lines or "
            "--date-order give. Correct that line, or keep exports from different phones in different files."
        )
    if "." in next(iter(dates)) and "dmy" in possible:  # no region writes month.day.year
        possible.pop("mdy", None)
    order = min(possible, key=lambda order: _disorder(possible[order]))
    rival = {"dmy": "mdy", "mdy": "dmy"}.get(order)
    if rival in possible and possible[rival] != possible[order]:
        how = "day" if order == "dmy" else "month"
        reading.tally.noted[f"chat whose dates could be day or month first: read {how} first; see --date-order"] += 1
    return dict(zip(dates, possible[order], strict=True))


def _existing(days: Sequence[float | None]) -> list[float]:
    return [day for day in days if day is not None]


def _midnight(date: dict[str, int]) -> float | None:
    year = date["y"]
    if year < 100:
        year += 2000 if year < 52 else 2500
    year -= _BUDDHIST_ERA if year > 2500 else 0
    with suppress(ValueError):
        if year >= 2009:  # WhatsApp's first
            return datetime(year, date["m"], date["d"], tzinfo=UTC).timestamp()
    return None


def _disorder(days: Sequence[float]) -> tuple[int, float]:
    """How often time runs backwards, and how long the chat lasts."""
    return sum(later < earlier for earlier, later in pairwise(days)), max(days) - min(days)


def _merge_exports(exports: list[tuple[str, list[Message]]], reading: Reading) -> list[tuple[str, list[Message]]]:
    """Exports are of one chat if they share messages by two people. One person may send the same to many chats."""
    chats: list[tuple[str, dict[object, Message]]] = []
    chat_of: dict[object, int] = {}
    for name, messages in exports:
        keyed = _by_content(messages)
        shared = {(chat_of[key], message.speaker) for key, message in keyed.items() if key in chat_of}
        people = Counter(index for index, _ in shared)
        index = next((index for index in sorted(people) if people[index] > 1), len(chats))
        if index == len(chats):
            is_taken = any(name == other for other, _ in chats)
            chats.append((f"{name} {index + 1}" if is_taken else name, {}))
        chat = chats[index][1]
        reading.tally.skipped["repeated record"] += len(keyed.keys() & chat.keys())
        chat |= {key: message for key, message in keyed.items() if key not in chat}
        chat_of |= dict.fromkeys(keyed, index)
    return [(name, sorted(chat.values(), key=lambda message: message.timestamp or 0)) for name, chat in chats]


def _by_content(messages: list[Message]) -> dict[object, Message]:
    """With a count in each key, since someone may say "ok" twice in a minute."""
    counts: Counter[object] = Counter()
    keyed: dict[object, Message] = {}
    for message in messages:
        content = ((message.timestamp or 0) // 60, message.speaker, message.text)
        counts[content] += 1
        keyed[content, counts[content]] = message
    return keyed
