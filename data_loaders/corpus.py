"""From the user's paths to tidy conversations with splits."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.formats import find_files, read_conversations
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, vocabulary_of
from hetermpc.data_loaders.plain import SPLIT_NAMES
from hetermpc.data_loaders.records import Conversation, Speaker, Tally
from hetermpc.data_loaders.speakers import read_speakers
from hetermpc.data_loaders.splits import assign_splits, count_examples
from hetermpc.data_loaders.tables import Table
from hetermpc.data_loaders.threads import tidy

Source = Any  # a path, a DataFrame, a list of dicts, or a list of any of these


@dataclass
class Corpus:
    conversations: list[Conversation]
    speakers: dict[str, Speaker]
    tally: Tally


def as_table(source: Source) -> Table:
    return Path(source) if isinstance(source, str | os.PathLike) else source


def load_corpus(
    source: Source,
    *,
    format: str | None = None,
    speakers: Source = None,
    valid: Source = None,
    test: Source = None,
    seed: int = 0,
) -> Corpus:
    tables = _tables_by_split(source, valid, test)
    speakers_table = _separate_speakers_file(tables, as_table(speakers))
    people = {} if speakers_table is None else read_speakers(speakers_table)
    vocabulary = vocabulary_of((person.persona for person in people.values()), STANDARD_VOCABULARY)
    tally = Tally()
    conversations: dict[str, Conversation] = {}
    for split, group in tables.items():
        for conversation in read_conversations(group, format, vocabulary, tally):
            conversation.split = split or conversation.split
            tidy(conversation, people, tally)
            if conversation.messages:
                _add(conversation, conversations)
    found = list(conversations.values())
    if not any(map(count_examples, found)):
        names = [str(table) for group in tables.values() for table in group if isinstance(table, Path)]
        raise InputError(
            f"{', '.join(names[:3]) or 'The input'}: no message replies to another, so there is nothing to learn. "
            "Check that reply_to holds ids of messages in the same conversation."
        )
    assign_splits(found, seed)
    return Corpus(found, _active_speakers(people, found, tally), tally)


def _add(conversation: Conversation, conversations: dict[str, Conversation]) -> None:
    """Files often number their conversations from 1, so an id may recur; the conversation itself may not."""
    first = conversations.setdefault(conversation.id, conversation)
    if first is conversation:
        return
    if {(m.id, m.text) for m in first.messages} & {(m.id, m.text) for m in conversation.messages[:1]}:
        raise InputError(
            f"{conversation.messages[0].place}: conversation {conversation.id!r} is also at "
            f"{first.messages[0].place}. Keep it in one place, so that no held-out message is trained on."
        )
    conversation.id = f"{conversation.id}#{len(conversations)}"
    conversations[conversation.id] = conversation


def _flatten(source: Source) -> list[Table]:
    if source is None:
        return []
    if isinstance(source, list | tuple) and not any(isinstance(item, Mapping) for item in source[:1]):
        return [table for item in source for table in _flatten(item)]
    return [as_table(source)]


def _tables_by_split(source: Source, valid: Source, test: Source) -> dict[str | None, list[Table]]:
    """Files and in-memory tables by the split that the user put them in. Each file is read once."""
    tables: dict[str | None, list[Table]] = {None: [], "valid": [], "test": []}
    taken: dict[Path, str | None] = {}
    for split, given in (("test", test), ("valid", valid), (None, source)):
        for table in _flatten(given):
            if not isinstance(table, Path):
                tables[split].append(table)
                continue
            for file, folder_split in _files_with_splits(table, has_test=test is not None):
                if file.resolve() not in taken:
                    taken[file.resolve()] = split
                    tables[split or folder_split].append(file)
                elif taken[file.resolve()] != split and (split or not table.is_dir()):
                    raise InputError(f"{file}: given for two splits. Held-out files must differ from the others.")
    return tables


def _files_with_splits(path: Path, has_test: bool) -> list[tuple[Path, str | None]]:
    """Subfolders named for a split are honoured. A lone `dev` is what results are reported on, so it is `test`."""
    files = find_files(path)
    folders = [file.relative_to(path).parts[0].lower() if path.is_dir() else "" for file in files]
    names: dict[str, str | None] = {**SPLIT_NAMES, "train": None}
    if "test" not in folders and not has_test:
        names["dev"] = "test"
    return [(file, names.get(folder)) for file, folder in zip(files, folders, strict=True)]


def _separate_speakers_file(tables: dict[str | None, list[Table]], given: Table) -> Table:
    """Take the speakers file out of the conversation files. One called `speakers.*` needs no option."""
    for group in tables.values():
        for index, table in reversed(list(enumerate(group))):
            if not isinstance(table, Path):
                continue
            is_given = isinstance(given, Path) and table.resolve() == given.resolve()
            if is_given or table.stem.lower() == "speakers":
                del group[index]
                given = table if given is None else given
    return given


def _active_speakers(people: dict[str, Speaker], conversations: list[Conversation], tally: Tally) -> dict[str, Speaker]:
    """The listed people who take part, without any disclosure that repeats one of their messages."""
    said: dict[str, list[str]] = {}
    for conversation in conversations:
        for message in conversation.messages:
            said.setdefault(message.speaker, []).append(message.text)
    if people and not people.keys() & said.keys():
        raise InputError(
            f"The speakers file lists {next(iter(people))!r} and the conversations have {next(iter(said))!r}, "
            "but no name is in both. Spell the names the same way."
        )
    if people:
        tally.noted["speaker not in the speakers file"] += len(said.keys() - people.keys())
    active = {name: person for name, person in people.items() if name in said}
    for name, person in active.items():
        if person.disclosures:
            everything = " ".join(" ".join(said[name]).lower().split())
            kept = [text for text in person.disclosures if " ".join(text.lower().split()) not in everything]
            tally.noted["disclosure repeats a message: dropped"] += len(person.disclosures) - len(kept)
            person.disclosures = kept
    return active
