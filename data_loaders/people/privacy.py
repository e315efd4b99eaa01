"""Leaving out people who opted out, and keeping names from models and, if asked, from the store."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.records import Conversation, Corpus, Message, Tally

_QUOTED_LINE = re.compile(r"^[ \t]*>.*$\n?", re.MULTILINE)


def _plain_name(name: str) -> str:
    return re.sub(r"^(?:@|/?u/)", "", name.strip()).casefold()


class OptOuts:
    """A person matches by any of their names or ids, in any case, with or without `@` or `u/`."""

    def __init__(self, names: Iterable[str], aliases: Mapping[str, set[str]]) -> None:
        self.names, self.aliases = {_plain_name(name) for name in names}, aliases
        self.met: dict[str, set[str]] = {}  # a speaker -> the names on the list that are theirs

    def __contains__(self, speaker: object) -> bool:
        if not self.names or not isinstance(speaker, str):
            return False
        if speaker not in self.met:
            self.met[speaker] = self.names & set(map(_plain_name, (speaker, *self.aliases.get(speaker, ()))))
        return bool(self.met[speaker])

    def require_matches(self, typed: Iterable[str], tally: Tally) -> None:
        """A list may well name people who are absent. A typed name that matches nobody may be a mistyped file."""
        unmatched = self.names.difference(*self.met.values())
        for name in typed:
            if _plain_name(name) in unmatched:
                raise InputError(f"Cannot exclude {name!r}: it is neither a file nor a speaker. Check its spelling.")
        tally.noted["name on the opt-out list that matches no speaker"] += len(unmatched)

    def apply(self, conversation: Conversation, tally: Tally) -> None:
        """Drop their messages, and the `>` lines by which a reply quotes them."""
        if not self.names:
            return
        gone = {message.id for message in conversation.messages if message.speaker in self}
        kept = [message for message in conversation.messages if message.speaker not in self]
        tally.skipped["speaker opted out"] += len(conversation.messages) - len(kept)
        for message in kept:
            if message.reply_to in gone:
                message.text = _QUOTED_LINE.sub("", message.text).strip()
            if message.addressee in self:
                message.addressee = message.addressee_persona = None
        conversation.messages = kept


def remove_names(corpus: Corpus, others: Mapping[str, Iterable[str]]) -> Names:
    """Take names out of every text. `others` adds speakers' other names, and people who are named but never speak."""
    everyone: dict[str, Iterable[str]] = dict.fromkeys(_people(_messages(corpus)), ())
    names, noted = Names(everyone | dict(others)), corpus.tally.noted
    # Held-out text has no say in which names are words.
    names.learn_words([found for found in chain(corpus.conversations, corpus.asides) if _is_training(found)])
    noted["name that is also a common word: removed only as a mention or an address"] += len(names.common)
    personas: dict[Persona | None, Persona | None] = {None: None}

    def without_names(persona: Persona | None) -> Persona | None:
        if persona and persona not in personas:
            personas[persona] = Persona(persona.attributes, names.remove(persona.text))
        return personas[persona]

    for index, conversation in enumerate(chain(corpus.conversations, corpus.asides)):
        present = set(_people(conversation.messages))
        for message in conversation.messages:
            text, message.text = message.text, names.remove(message.text, present)
            noted["message with a name in it: name removed"] += text != message.text and index < len(
                corpus.conversations
            )
            message.persona = without_names(message.persona)
            message.addressee_persona = without_names(message.addressee_persona)
    for name, person in corpus.speakers.items():
        person.disclosures = [
            found._replace(text=names.remove(found.text, (name,)), situation=names.remove(found.situation))
            for found in person.disclosures
        ]
    return names


def pseudonymize(corpus: Corpus, names: Names) -> None:
    """Number people by first appearance, so that nothing can be worked back from a pseudonym."""
    numbers = {name: f"speaker-{number}" for number, name in enumerate(dict.fromkeys(_people(_messages(corpus))), 1)}
    for message in _messages(corpus):
        message.speaker, message.addressee = numbers[message.speaker], numbers.get(message.addressee or "")
    corpus.speakers = {numbers[name]: person for name, person in corpus.speakers.items() if name in numbers}
    for number, conversation in enumerate(corpus.conversations, 1):  # a direct chat is often called after its members
        if _has_name(names, conversation.id):
            conversation.id = f"conversation-{number}"
        if any(_has_name(names, message.id) for message in conversation.messages):
            ids = {message.id: f"m{index}" for index, message in enumerate(conversation.messages, 1)}
            for message in conversation.messages:
                message.id, message.reply_to = ids[message.id], ids.get(message.reply_to or "")


def _has_name(names: Names, identifier: str) -> bool:
    pieces = (identifier, *re.split(r"[\W_]+", identifier))
    return any(piece.lower() in names.owners and not piece.isdigit() for piece in pieces) or (
        names.remove(identifier) != identifier
    )


def _is_training(conversation: Conversation) -> bool:
    return all((message.split or conversation.split) in (None, "train") for message in conversation.messages)


def _messages(corpus: Corpus) -> Iterator[Message]:
    return (message for found in chain(corpus.conversations, corpus.asides) for message in found.messages)


def _people(messages: Iterable[Message]) -> Iterator[str]:
    return (name for message in messages for name in (message.speaker, message.addressee) if name)
