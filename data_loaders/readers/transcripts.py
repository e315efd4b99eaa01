"""Plain transcripts, in which a line such as `Ana: Good morning.` opens each turn.

They hold no links, so each is cut into conversations as a chat is. Whoever has a turn is a name for the privacy step.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.readers.plain import cut_chat
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message

_CLOCK = r"[\[(]?\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?[\])]?"  # the time into a recording is no date
_TURN = re.compile(
    rf"\s{{0,8}}(?:{_CLOCK}[ \t]{{1,8}}(?:- )?)?\**"
    r"(?P<name>[^\W_][^:\uff1a\t,;!?\"<>=*/\[\](){}]{0,39}?)"
    rf"(?: ?{_CLOCK}| ?\([^()]{{1,40}}\)| ?\[[^\[\]]{{1,40}}\])?"  # or a direction, as in `ANA (laughing):`
    r"\** ?(?::\**(?:\s|$)|\uff1a|:(?=[^\W\d_]))"
)
_DIVIDER = re.compile(r"[-=*_]{3,}$|#{1,6} ")
_DIRECTION = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_LONGEST_NAME = 5  # words
# What stands before a colon in a transcript's heading, or within a turn, and is nobody.
_LABEL = re.compile(
    r"title|subject|topic|date|time|duration|location|place|setting|scene|participants|attendees|present|speakers|"
    r"agenda|summary|transcript|source|author|licen[sc]e|copyright|version|description|usage|example|contact|e-?mail|"
    r"url|notes?|p\.?s\.?|n\.?b\.?|edit|update|warning|step \d+|\d+",
    re.IGNORECASE,
)


def recognises(preview: Preview) -> bool:
    """A text file that soon has turns, by two people or more, and few lines of anything else."""
    if not preview.name.removesuffix(".gz").endswith((".txt", ".md")) or preview.name.startswith(("readme", "licen")):
        return False
    lines = [line for line in preview.lines[:200] if line.strip()]
    speakers = _speakers(lines)
    turns = [name for line in lines if (name := _name(line)) in speakers]
    if len(speakers) < 2 or not any(_name(line) in speakers for line in lines[:20]):
        return False
    return len(turns) == len(lines) or (len(turns) > len(speakers) and len(lines) <= 10 * len(turns))


def read_transcripts(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    for file in files:
        lines = [line.rstrip() for line in read_lines(file)]
        speakers = _speakers(lines)
        if not speakers:
            raise InputError(f"{file}: no line reads `Name: text`. Start each turn so, or leave --format out.")
        for part in _parts(file, lines, speakers, reading):
            for conversation in cut_chat(file.name.partition(".")[0], part, reading):
                conversation.exported = False  # line numbers do not tell a copy from its original
                yield conversation


def _name(line: str) -> str:
    turn = _TURN.match(line)
    return turn["name"].strip() if turn else ""


def _speakers(lines: Sequence[str]) -> set[str]:
    """A sentence can hold a colon too. What stands before it is a speaker if it is written as the others are."""
    counts = Counter(map(_name, lines))
    names = {name for name in counts if 0 < len(name.split()) <= _LONGEST_NAME and not _LABEL.fullmatch(name)}
    capitalised = {name for name in names if not name[0].islower() and not name.split()[-1][0].islower()}
    uses_capitals = sum(counts[name] for name in capitalised) > 3 * sum(counts[name] for name in names - capitalised)
    recurring = {name for name in names if counts[name] > 1 and len(name.split()) <= 2}
    nicknames = set() if uses_capitals else {name for name in names if " " not in name}
    return capitalised | recurring | nicknames


def _parts(file: File, lines: Sequence[str], speakers: set[str], reading: Reading) -> Iterator[list[Message]]:
    """The turns between two dividers. A line that opens no turn continues the one above it."""
    empty_lines_divide = _has_dialogues_apart(lines, speakers)
    part: list[tuple[int, str, list[str]]] = []  # each turn's line number, speaker and lines
    spellings: dict[str, str] = {}  # whoever types a transcript writes both ANA and Ana
    for number, line in enumerate(reading.counted(lines), 1):
        if (turn := _TURN.match(line)) and (name := turn["name"].strip()) in speakers:
            part.append((number, spellings.setdefault(name.casefold(), name), [line[turn.end() :]]))
        elif _DIVIDER.match(line) or (not line and empty_lines_divide):
            yield [_message(file, *turn) for turn in part]
            part = []
        elif line and (not part or _DIRECTION.fullmatch(line.strip())):
            reading.tally.skipped["heading or stage direction"] += 1
        elif part:
            part[-1][2].append(line.strip())
    yield [_message(file, *turn) for turn in part]


def _has_dialogues_apart(lines: Sequence[str], speakers: set[str]) -> bool:
    """Whether empty lines stand between dialogues, and not between turns or paragraphs."""
    blocks = (block for has_text, block in groupby(lines, bool) if has_text)
    turns = [sum(_name(line) in speakers for line in block) for block in blocks]
    return all(count > 1 for count in turns[1:])  # the first may be a heading


def _message(file: File, number: int, speaker: str, lines: list[str]) -> Message:
    return Message(str(number), cell_text(speaker), cell_text("\n".join(lines)), place=f"{file}, line {number}")
