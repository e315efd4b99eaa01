"""IRC logs: raw, or with Kummerfeld et al. 2019's reply links in `X.annotation.txt` beside `X.ascii.txt`."""

import re
from collections.abc import Container, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import PurePath

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.lexicon import ordinary_words
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message, Tally
from hetermpc.data_loaders.threads.bots import is_bot
from hetermpc.data_loaders.threads.components import connected_groups
from hetermpc.data_loaders.threads.links import untangle

LOG_SUFFIX, LINKS_SUFFIX = ".ascii.txt", ".annotation.txt"
COMPANIONS = ("*.annotation.txt", "*.raw.txt", "*.tok.txt")

_DATE = r"\d{4}-\d\d-\d\d"
# A time, with or without brackets, a channel and a date; then `<nick> text`, `* nick text`, or WeeChat's two tabs.
_MESSAGE = re.compile(
    rf"(?:[^\s\[\d]\S* (?={_DATE}))?\[?(?:(?P<date>{_DATE})[ T])?\[?(?P<clock>\d\d?:\d\d(?::\d\d)?)\]?"
    r"(?: +<[ @+%~&]?(?P<nick>[^>]+)>| +\* (?P<actor>\S+)|\t[@+%~&]?(?P<tabbed>[^\s<>=*-]\S*)\t) ?(?P<text>.*)"
)
_LINK = re.compile(r"(\d+)\s+(\d+)(?:\s+-)?")
_OPENING_WORD = re.compile(r"@?([^\s:,;>]+)(\s*[:,;>]+|\s+|$)\s*")
_NICK = re.compile(r"[^\s:,;<>@!?.()'\"]+")
_HOUR = 3600


def recognises_annotated(preview: Preview) -> bool:
    return preview.name.endswith(LOG_SUFFIX)


def recognises_raw(preview: Preview) -> bool:
    if preview.is_json or {".csv", ".tsv"} & {*PurePath(preview.name).suffixes}:
        return False
    return any(_MESSAGE.fullmatch(line.rstrip()) for line in preview.lines[:200])


def log_of(file: File) -> File:
    """An annotated log, given either file of the pair. Any other file is returned as it is."""
    is_links = file.name.endswith(LINKS_SUFFIX)
    return folder_of(file) / (file.name.removesuffix(LINKS_SUFFIX) + LOG_SUFFIX) if is_links else file


def read_raw(logs: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    for log in logs:
        said, _, dated = read_log(log, reading.tally)
        channel = list(said.values())
        conversations = list(untangle(log.name.partition(".")[0], channel, reading.linker))
        _finish(conversations, channel, dated)
        yield from conversations


def read_annotated(logs: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    for log in logs:
        name, tally = log.name.removesuffix(LOG_SUFFIX), reading.tally
        said, line_count, dated = read_log(log, tally)
        links = read_links(log, line_count)
        parents: dict[int, list[int]] = {}
        for parent, child in links:
            if parent != child and child in said:
                parents.setdefault(child, []).append(parent)
        for child, found in parents.items():
            # A link to a system line is kept only for want of another, and then counts as an absent parent.
            said[child].reply_to = str(max(found, key=lambda line: (line in said, line)))
        annotated = {number for link in links for number in link}
        outside = Conversation(name, [message for number, message in said.items() if number not in annotated])
        tally.skipped["outside the annotated lines"] += len(outside.messages)
        tally.noted["several parents: the latest is kept"] += sum(len(found) > 1 for found in parents.values())
        conversations = [
            Conversation(f"{name}:{group[0]}", [said[number] for number in group if number in said])
            for group in connected_groups(sorted(annotated), links)
        ]
        _finish([*conversations, outside], list(said.values()), dated)
        reading.asides.append(outside)
        yield from conversations


def read_log(log: File, tally: Tally) -> tuple[dict[int, Message], int, bool]:
    """The messages by line number from 0, the number of lines, and whether the log says which day it is."""
    lines = [_MESSAGE.fullmatch(cell_text(line)) for line in read_lines(log)]
    found = {number: line for number, line in enumerate(lines) if line}
    if not found:
        raise InputError(f"{log}: no line reads `[HH:MM] <nick> text`. Check that it is an IRC log.")
    tally.skipped["system line"] += len(lines) - len(found)
    day = re.search(_DATE, log.name)
    nicks: dict[str, str] = {}  # of those who have spoken so far
    said = {}
    for (number, line), time in zip(found.items(), _times(log, found, day[0] if day else None), strict=True):
        nick, text = (line["nick"] or line["actor"] or line["tabbed"]).strip(), line["text"].strip()
        place = f"{log}, line {number + 1}"
        said[number] = Message(
            str(number),
            nick,
            text,
            timestamp=time,
            mentions=_mentions(text, nicks),
            bot=is_bot(nick, text),
            place=place,
        )
        nicks[nick.lower().strip("_|`^")] = nicks[nick.lower()] = nick
    return said, len(lines), bool(day) or all(line["date"] for line in found.values())


def _times(log: File, lines: dict[int, re.Match[str]], day: str | None) -> Iterator[float]:
    """Never decreasing. A clock that jumps back has passed midnight, or noon if the log has a 12-hour clock."""
    clocks = [[*map(int, line["clock"].split(":")), 0] for line in lines.values()]
    turn = _HOUR * (12 if all(1 <= hour <= 12 for hour, *_ in clocks) else 24)
    latest, passed = 0.0, 0
    for (number, line), (hour, minute, second, *_) in zip(lines.items(), clocks, strict=True):
        try:
            midnight = datetime.fromisoformat(line["date"] or day or "1970-01-01").replace(tzinfo=UTC).timestamp()
        except ValueError:
            raise InputError(f"{log}, line {number + 1}: {line['date'] or day} is no date. Correct it.") from None
        time = midnight + hour * _HOUR + minute * 60 + second
        if not line["date"] and time + passed < latest - _HOUR:
            passed += turn
        yield (latest := max(latest, time + passed))


def _mentions(text: str, nicks: dict[str, str]) -> tuple[str, ...]:
    """A nick that is also a word counts only as the first word."""
    words = enumerate(_NICK.findall(text.lower()))
    return tuple(nicks[word] for index, word in words if word in nicks and not (index and word in ordinary_words()))


def read_links(log: File, line_count: int) -> list[tuple[int, int]]:
    """Distinct (parent, child) line numbers, from 0."""
    path = folder_of(log) / (log.name.removesuffix(LOG_SUFFIX) + LINKS_SUFFIX)
    if not path.exists():
        raise InputError(f"{path}: not found. Put this file of reply links beside the log, or use --format irc-raw.")
    links = set()
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        match = _LINK.fullmatch(line.strip())
        if not match:
            raise InputError(f"{path}, line {number}: got {line.strip()[:60]!r}. Write a link as `1002 1005 -`.")
        parent, child = sorted(map(int, match.groups()))
        if child >= line_count:
            raise InputError(
                f"{path}, line {number}: it links line {child}, but the log has {line_count} lines. "
                "Check that the log is whole and that the two files belong together."
            )
        links.add((parent, child))
    return sorted(links)


def annotated_channel(log: File) -> tuple[list[Message], dict[int, set[int]]]:
    """The log without links, and each annotated message's parents by position: itself, if it has none."""
    said, line_count, _ = read_log(log, Tally())
    position = {number: index for index, number in enumerate(said)}
    parents: dict[int, set[int]] = {}
    for parent, child in read_links(log, line_count):
        if parent in position and child in position:
            parents.setdefault(position[child], set()).add(position[parent])
    return list(said.values()), parents


def _finish(conversations: list[Conversation], channel: list[Message], dated: bool) -> None:
    nicks = {message.speaker.lower() for message in channel}
    for conversation in conversations:
        present: set[str] = set()
        for message in conversation.messages:
            message.text = _without_address(message.text, nicks, present)
            message.timestamp = message.timestamp if dated else None  # or it would be compared with other logs'
            present.add(message.speaker.lower())


def _without_address(text: str, nicks: Container[str], present: Container[str]) -> str:
    """Drop the opening `nick:`. Without punctuation the word must name someone in the thread: nicks can be words."""
    start = 0
    while (match := _OPENING_WORD.match(text, start)) and match[1].lower() in (nicks if match[2].strip() else present):
        start = match.end()
    return text[start:].strip()
