"""What authors wrote elsewhere, and the auxiliary text that is drawn from it."""

import html
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.rows import Table, cell_text, first_of, read_rows
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.people.disclosures import extract_disclosures
from hetermpc.data_loaders.records import DELETED, Conversation, Disclosure, Speaker, Tally

AUTHOR_COLUMNS, TEXT_COLUMNS = ("author", "author_name", "speaker"), ("body", "text")
TIME_COLUMNS = ("created_utc", "timestamp")
# A dump of an author's comments holds their verdicts too.
_VERDICT_FORUMS = ("amitheasshole", "aitah", "aita")
_TIME_FIELD = re.compile(r"\t|[,;]\d{10}(?:\.\d+)?[,;]")
_WORD = re.compile(r"\w+")


class PastText(NamedTuple):
    author: str
    text: str
    timestamp: float | None = None
    situation: str = ""  # the title of the post that it answered
    is_disclosure: bool = False  # extracted already
    forum: str = ""
    id: str = ""


def read_histories(tables: Iterable[Table]) -> Iterator[PastText]:
    """`<author>.txt` files of `sentence<TAB>time<TAB>subreddit` lines, or tables of comments with authors."""
    for table in tables:
        if isinstance(table, File) and table.suffix.lower() == ".txt":
            yield from _author_file(table)
            continue
        for place, row in read_rows(table, (AUTHOR_COLUMNS, TEXT_COLUMNS)):
            yield PastText(
                author=first_of(row, AUTHOR_COLUMNS),
                text=html.unescape(first_of(row, TEXT_COLUMNS)),
                timestamp=parse_time(first_of(row, TIME_COLUMNS), place),
                situation=first_of(row, ("link_title", "title", "situation")),
                forum=cell_text(row.get("subreddit")),
                id=first_of(row, ("comment_id", "id")),
            )


def _author_file(path: File) -> Iterator[PastText]:
    """Lines may also be bare sentences, if all of them are."""
    lines = [(number, text) for number, line in enumerate(read_lines(path), 1) if (text := cell_text(line))]
    dated = any(_TIME_FIELD.search(line) for _, line in lines)
    for number, line in lines:
        place = f"{path}, line {number}"
        if dated and "\t" not in line:
            raise InputError(f"{place}: no tabs. Write a sentence, its time and its subreddit, with tabs between.")
        sentence, time, forum = (part.strip() for part in [*line.rsplit("\t", 2), "", ""][:3])
        yield PastText(cell_text(path.stem), sentence, parse_time(time, place), "", True, forum)


def add_auxiliary(
    people: dict[str, Speaker], history: Iterable[PastText], active: Container[str], kind: str, tally: Tally
) -> None:
    """Give each active author their self-disclosures, whole comments, or situation and comment pairs."""
    for past in history:
        if past.author not in active:
            tally.noted["history of someone who takes no part: unused"] += 1
        elif past.forum.lower() in _VERDICT_FORUMS:
            tally.noted["history from a verdict forum: unused"] += 1
        elif kind == "pairs" and not past.situation:
            tally.noted["history without a situation: unused"] += 1
        elif past.text not in DELETED:
            texts = extract_disclosures(past.text) if kind == "disclosures" and not past.is_disclosure else [past.text]
            situation = past.situation if kind == "pairs" else ""
            found = [Disclosure(text, past.timestamp, situation) for text in texts]
            people.setdefault(past.author, Speaker()).disclosures += found


def texts_by_speaker(conversations: Iterable[Conversation]) -> dict[str, list[str]]:
    said: dict[str, list[str]] = {}
    for conversation in conversations:
        for message in conversation.messages:
            said.setdefault(message.speaker, []).append(message.text)
    return said


def drop_giveaways(people: dict[str, Speaker], said: Mapping[str, list[str]], tally: Tally) -> None:
    """Drop repeats, and any text that is part of a message of its author's or holds a whole one."""
    for name, person in people.items():
        if not person.disclosures:
            continue
        messages = [_plain(text) for text in said.get(name, [])]
        everything, sentences = "\n".join(messages), [message for message in messages if message.count(" ") > 4]
        distinct: dict[str, Disclosure] = {}
        for disclosure in person.disclosures:
            text = _plain(disclosure.text)
            if text in everything or any(message in text for message in sentences):
                tally.noted["disclosure repeats a message: dropped"] += 1
            elif text not in distinct or (disclosure.timestamp or 0) < (distinct[text].timestamp or 0):
                distinct[text] = disclosure
        person.disclosures = list(distinct.values())


def _plain(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "
