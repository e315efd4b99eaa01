"""IRC logs with annotated reply links (Kummerfeld et al. 2019): `X.ascii.txt` beside `X.annotation.txt`."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import read_lines
from hetermpc.data_loaders.groups import connected_groups
from hetermpc.data_loaders.records import Conversation, Message, Tally
from hetermpc.data_loaders.tables import cell_text

LOG_SUFFIX, LINKS_SUFFIX = ".ascii.txt", ".annotation.txt"

# `[HH:MM] <nick> text` or the action `[HH:MM]  * nick text`, after an optional `channel date`.
_MESSAGE = re.compile(r"(?:\S+ [\d-]+ )?\[[\d:]+\] +(?:<([^>]+)>|\* (\S+)) ?(.*)")
_LINK = re.compile(r"(\d+)\s+(\d+)(?:\s+-)?")
_OPENING_WORD = re.compile(r"@?([^\s:,;>]+)(\s*[:,;>]+|\s+|$)\s*")


def log_of(path: Path) -> Path:
    """The log, given either file of the pair."""
    return path.with_name(path.name.removesuffix(LINKS_SUFFIX).removesuffix(LOG_SUFFIX) + LOG_SUFFIX)


def read_irc(log: Path, tally: Tally) -> Iterator[Conversation]:
    name = log.name.removesuffix(LOG_SUFFIX)
    lines = [_MESSAGE.fullmatch(cell_text(line)) for line in read_lines(log)]
    if not any(lines):
        raise InputError(f"{log}: no line reads `[HH:MM] <nick> text`. Check that it is an IRC log.")
    links = _read_links(log.with_name(name + LINKS_SUFFIX), len(lines))
    said = {number: ((line[1] or line[2]).strip(), line[3]) for number, line in enumerate(lines) if line}
    nicks = {nick.lower() for nick, _ in said.values()}
    parents: dict[int, list[int]] = {}
    for parent, child in links:
        if parent != child and child in said:
            parents.setdefault(child, []).append(parent)
    annotated = {number for link in links for number in link}
    tally.skipped["system line"] += len(lines) - len(said)
    tally.skipped["outside the annotated lines"] += len(said.keys() - annotated)
    tally.noted["several parents: the latest is kept"] += sum(len(found) > 1 for found in parents.values())

    for group in connected_groups(sorted(annotated), links):
        messages = []
        present: set[str] = set()
        for number in filter(said.__contains__, group):
            nick, text = said[number]
            # A link to a system line is kept only for want of another, and then counts as an absent parent.
            latest = max(parents.get(number, []), key=lambda line: (line in said, line), default=None)
            reply_to = None if latest is None else str(latest)
            text = _without_address(text, nicks, present)
            messages.append(Message(str(number), nick, text, reply_to, place=f"{log}, line {number + 1}"))
            present.add(nick.lower())
        if messages:
            yield Conversation(f"{name}:{group[0]}", messages)


def _read_links(path: Path, line_count: int) -> list[tuple[int, int]]:
    """Distinct (parent, child) line numbers, from 0."""
    if not path.is_file():
        raise InputError(f"{path}: not found. An IRC log needs this file of reply links beside it.")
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


def _without_address(text: str, nicks: Container[str], present: Container[str]) -> str:
    """Drop the opening `nick:`. Without punctuation the word must name someone in the thread: nicks can be words."""
    start = 0
    while (match := _OPENING_WORD.match(text, start)) and match[1].lower() in (nicks if match[2].strip() else present):
        start = match.end()
    return text[start:].strip()
