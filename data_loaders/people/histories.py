"""What authors wrote elsewhere, and the auxiliary text that is drawn from it."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_lines
from hetermpc.data_loaders.io.reddit_records import AUTHOR_COLUMNS, TEXT_COLUMNS, reddit_record, reddit_rows
from hetermpc.data_loaders.io.rows import Table, cell_text
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.people.disclosures import extract_disclosures
from hetermpc.data_loaders.people.quotes import CopyIndex, Shingle, words_of
from hetermpc.data_loaders.records import DELETED, Conversation, Disclosure, Speaker, Tally

# A dump of an author's comments holds their verdicts too.
_VERDICT_FORUMS = ("amitheasshole", "aitah", "aita")
_TIME_FIELD = re.compile(r"\t|[,;]\d{10}(?:\.\d+)?[,;]")


class PastText(NamedTuple):
    """Something that an author wrote outside the conversations."""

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
        for place, row in reddit_rows(table, (AUTHOR_COLUMNS, TEXT_COLUMNS)):
            # A table of past comments may give each its post's title. That does not make it a post.
            comment = reddit_record({**row, "parent_id": row.get("parent_id") or "t3_"}, place)
            forum = cell_text(row.get("subreddit"))
            yield PastText(comment.author, comment.text, comment.timestamp, comment.title, forum=forum, id=comment.id)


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
            disclosures = [Disclosure(text, past.timestamp, situation) for text in texts]
            people.setdefault(past.author, Speaker()).disclosures += disclosures


def texts_by_speaker(conversations: Iterable[Conversation]) -> dict[str, list[str]]:
    """What each person said."""
    said: dict[str, list[str]] = {}
    for conversation in conversations:
        for message in conversation.messages:
            said.setdefault(message.speaker, []).append(message.text)
    return said


def texts_by_addressee(conversations: Iterable[Conversation]) -> dict[str, list[str]]:
    """What was said to each person."""
    heard: dict[str, list[str]] = {}
    for conversation in conversations:
        for message in conversation.messages:
            if message.addressee:
                heard.setdefault(message.addressee, []).append(message.text)
    return heard


def drop_giveaways(
    people: Mapping[str, Speaker],
    said: Mapping[str, list[str]],
    tally: Tally,
    heard: Mapping[str, list[str]] | None = None,
) -> None:
    """Drop each auxiliary text that repeats another, or that was pasted into or from a response, even with edits.

    Args:
        people: Their disclosures are changed in place.
        said: Each person's messages.
        tally: Counts what is dropped.
        heard: The replies to each person, since an example holds its addressee's disclosures too.

    Example:
        >>> ana = Speaker(disclosures=[Disclosure("I row."), Disclosure("I ski.")])
        >>> drop_giveaways({"ana": ana}, {"ana": ["Well, I row!"]}, Tally())
        >>> [disclosure.text for disclosure in ana.disclosures]
        ['I ski.']
    """
    for name, person in people.items():
        if not person.disclosures:
            continue
        earliest: dict[Shingle, Disclosure] = {}
        for disclosure in person.disclosures:
            words = tuple(words_of(disclosure.text))
            if words not in earliest or (disclosure.timestamp or 0) < (earliest[words].timestamp or 0):
                earliest[words] = disclosure
        index = CopyIndex(earliest)
        copies: set[int] = set()
        for text in said.get(name, ()):
            copies |= index.copies(text, same_author=True)
        for text in (heard or {}).get(name, ()):
            copies |= index.copies(text, same_author=False)
        tally.noted["disclosure repeats a message: dropped"] += len(copies)
        person.disclosures = [disclosure for number, disclosure in enumerate(earliest.values()) if number not in copies]
