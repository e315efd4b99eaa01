"""IRC logs: raw, or with Kummerfeld et al. 2019's reply links in `X.annotation.txt` beside `X.ascii.txt`."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import PurePath

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File, folder_of
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.irc_logs import LogLine, date_of, is_message, read_log
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.lexicon import ordinary_words
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message, Tally
from hetermpc.data_loaders.threads.bots import is_bot
from hetermpc.data_loaders.threads.components import connected_groups
from hetermpc.data_loaders.threads.links import untangle

LOG_SUFFIX, LINKS_SUFFIX = ".ascii.txt", ".annotation.txt"
COMPANIONS = (f"*{LINKS_SUFFIX}", "*.raw.txt", "*.tok.txt")  # the corpus has each log in three forms

_LINK = re.compile(r"(\d{1,9})\s+(\d{1,9})(?:\s+-)?")
_OPENING_WORD = re.compile(r"@?([^\s:,;>]++)(\s*+[:,;>]++|\s++|$)\s*+")
_NICK = re.compile(r"[^\s:,;<>@!?.()'\"]+")
_LOG_SUFFIXES = re.compile(r"(?:\.(?:log|txt|weechatlog|gz|bz2|zst|\d{1,3}))+$")
_SHARED_BY_CHANCE = 2  # lines that two undated logs may have in common without being copies


def recognises_annotated(preview: Preview) -> bool:
    """Links whose log is missing count too, so that they are reported."""
    if preview.file is not None and preview.name.endswith(LINKS_SUFFIX):
        return not log_of(preview.file).exists()
    return preview.name.endswith(LOG_SUFFIX)


def recognises_raw(preview: Preview) -> bool:
    is_table = {".csv", ".tsv", ".json", ".jsonl"} & {*PurePath(preview.name).suffixes}
    return not is_table and any(map(is_message, preview.lines))


def log_of(file: File) -> File:
    """An annotated log, given either file of the pair. Any other file is returned as it is."""
    is_links = file.name.endswith(LINKS_SUFFIX)
    return folder_of(file) / (file.name.removesuffix(LINKS_SUFFIX) + LOG_SUFFIX) if is_links else file


def read_raw(logs: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """Each log is untangled on its own, after any copies of it have been merged."""
    by_name: dict[str, list[File]] = {}
    for log in logs:
        by_name.setdefault(_name_of(log), []).append(log)
    for name, namesakes in by_name.items():
        for number, (channel, undated) in enumerate(_channels(namesakes, reading), 1):
            conversations = list(untangle(name if number == 1 else f"{name}~{number}", channel, reading.linker))
            _finish(conversations, channel, undated)
            yield from conversations


def _name_of(log: File) -> str:
    """The channel, with the day if the log is of one. ZNC names the folder for the channel, and others the file."""
    folder, day = folder_of(log).name, date_of(log)
    name = log.name.partition(".")[0]
    if "#" in log.name:
        name = _LOG_SUFFIXES.sub("", log.name[log.name.index("#") :])
    elif folder.startswith(("#", "&")):
        name = f"{folder}/{name}"
    return name if day is None or str(day.year) in name else f"{name}/{day}"


def _channels(logs: Sequence[File], reading: Reading) -> Iterator[tuple[list[Message], set[str]]]:
    """The messages of each log, and the ids of the undated ones. Logs that share lines are parts of one."""
    said = [_lines(log, reading.tally)[0] for log in logs]
    for group in connected_groups(range(len(logs)), _copies(said) if len(logs) > 1 else ()):
        kept: list[tuple[str, File, LogLine]] = []
        held: Counter[tuple[float, str, str]] = Counter()
        for part, index in enumerate(group, 1):
            in_log: Counter[tuple[float, str, str]] = Counter()
            for line in reading.counted(said[index]):
                if len(group) > 1:
                    in_log[_content(line)] += 1
                    if in_log[_content(line)] <= held[_content(line)]:
                        reading.tally.skipped["repeated record"] += 1
                        continue
                    held[_content(line)] += 1
                kept.append((str(line.number) if part == 1 else f"{line.number}~{part}", logs[index], line))
        kept.sort(key=lambda entry: entry[2].time)
        yield _messages(kept), {name for name, _, line in kept if not line.is_dated}


def _content(line: LogLine) -> tuple[float, str, str]:
    return line.time, line.nick, line.text


def _copies(logs: Sequence[Sequence[LogLine]]) -> Iterator[tuple[int, int]]:
    """Pairs of logs that hold the same lines."""
    first_log: dict[tuple[float, str, str], int] = {}
    for index, lines in enumerate(logs):
        shared = Counter(first_log.setdefault(_content(line), index) for line in lines)
        for other, count in shared.items():
            is_whole = count >= min(len(lines), len(logs[other]))
            if lines[-1].is_dated or is_whole or count > _SHARED_BY_CHANCE:
                yield other, index


def _lines(log: File, tally: Tally) -> tuple[list[LogLine], int]:
    lines, line_count = read_log(log)
    tally.skipped["system line"] += line_count - len(lines)
    return lines, line_count


def _messages(lines: Iterable[tuple[str, File, LogLine]]) -> list[Message]:
    """From (id, log, line) in speaking order."""
    nicks: dict[str, str] = {}  # of those who have spoken so far
    messages = []
    for name, log, line in lines:
        message = Message(name, line.nick, line.text, timestamp=line.time, place=f"{log}, line {line.number + 1}")
        message.mentions = _mentions(line.text, nicks)
        message.bot = is_bot(line.nick, line.text)
        messages.append(message)
        nicks[line.nick.lower().strip("_|`^")] = nicks[line.nick.lower()] = line.nick
    return messages


def _mentions(text: str, nicks: dict[str, str]) -> tuple[str, ...]:
    """A nick that is also a word counts only as the first word."""
    words = enumerate(_NICK.findall(text.lower()))
    return tuple(nicks[word] for index, word in words if word in nicks and not (index and word in ordinary_words()))


def read_annotated(logs: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """A conversation is a group of linked lines. Lines outside the annotation serve as their speakers' history."""
    for log in logs:
        name, tally = log.name.removesuffix(LOG_SUFFIX), reading.tally
        lines, line_count = _lines(log, tally)
        channel = _messages((str(line.number), log, line) for line in lines)
        said = {int(message.id): message for message in channel}
        links = read_links(log, line_count)
        parents: dict[int, list[int]] = {}
        for parent, child in links:
            if parent != child and child in said:
                parents.setdefault(child, []).append(parent)
        for child, choices in parents.items():
            # A link to a system line is kept only for want of another, and then counts as an absent parent.
            said[child].reply_to = str(max(choices, key=lambda number: (number in said, number)))
        annotated = {number for link in links for number in link}
        outside = Conversation(name, [message for number, message in said.items() if number not in annotated])
        tally.skipped["outside the annotated lines"] += len(outside.messages)
        tally.noted["several parents: the latest is kept"] += sum(len(choices) > 1 for choices in parents.values())
        conversations = [
            Conversation(f"{name}:{group[0]}", [said[number] for number in group if number in said])
            for group in connected_groups(sorted(annotated), links)
        ]
        _finish([*conversations, outside], channel, {str(line.number) for line in lines if not line.is_dated})
        reading.unthreaded.append(outside)
        yield from conversations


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
    lines, line_count = read_log(log)
    position = {line.number: index for index, line in enumerate(lines)}
    parents: dict[int, set[int]] = {}
    for parent, child in read_links(log, line_count):
        if parent in position and child in position:
            parents.setdefault(position[child], set()).add(position[parent])
    return _messages((str(line.number), log, line) for line in lines), parents


def _finish(conversations: list[Conversation], channel: list[Message], undated: Container[str]) -> None:
    nicks = {message.speaker.lower() for message in channel}
    for conversation in conversations:
        present: set[str] = set()
        for message in conversation.messages:
            message.text = _without_address(message.text, nicks, present)
            if message.id in undated:
                message.timestamp = None  # or it would be compared with other logs'
            present.add(message.speaker.lower())


def _without_address(text: str, nicks: Container[str], present: Container[str]) -> str:
    """Drop the opening `nick:`. Without punctuation the word must name someone in the thread: nicks can be words."""
    start = 0
    while (match := _OPENING_WORD.match(text, start)) and match[1].lower() in (nicks if match[2].strip() else present):
        start = match.end()
    return text[start:].strip()
