"""Keeping names from models and, if asked, from the store."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import chain

from hetermpc.data_loaders.people.name_forms import fold
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Message
from hetermpc.data_loaders.threads.bots import is_bot

Cleaner = Callable[[str, Collection[str]], str]  # a text and the people present -> the text without names

_STAND_INS = ("[unknown ", "[poster")  # speakers who have no name


def protect(corpus: Corpus, reading: Reading, opted_out: OptOuts, *, keep_names: bool, pseudonymous: bool) -> None:
    """The privacy step of a build. It changes the corpus in place.

    Args:
        corpus: What was read.
        reading: Has everyone's other names, and says which speakers are apps.
        opted_out: Their names go from texts and ids whatever the other arguments say.
        keep_names: Leave everyone else's names in the texts.
        pseudonymous: Also store speakers under numbers.

    Example:
        >>> protect(corpus, reading, OptOuts([], {}), keep_names=False, pseudonymous=True)  # doctest: +SKIP
    """
    leaving = {person: aliases for person, aliases in reading.aliases.items() if person in opted_out}
    leaving |= {name: set() for name in opted_out.unmatched()}  # others may still speak of them
    if leaving:
        their_names = Names(leaving, opted_out=leaving)
        _rename_ids(corpus, their_names)
        if keep_names:
            _clean(corpus, their_names.replace)
    if not keep_names:
        names = remove_names(corpus, reading.aliases | leaving, apps=reading.apps, opted_out=leaving)
        if pseudonymous:
            _rename_ids(corpus, names)
            _number_speakers(corpus)


def remove_names(
    corpus: Corpus, others: Mapping[str, Iterable[str]], apps: Collection[str] = (), opted_out: Collection[str] = ()
) -> Names:
    """Take names, e-mail addresses and phone numbers out of every text of a corpus, in place.

    Args:
        corpus: Its messages, personas and disclosures are changed.
        others: Speakers' other names, and people who have no message in the corpus.
        apps: Speakers that are programs, besides those whose names say so. Their names stay.
        opted_out: The people whose names go even from URLs and code.

    Returns:
        The names that were looked for.

    Example:
        >>> names = remove_names(corpus, {"ana": {"Ana Lopez"}})  # doctest: +SKIP
    """
    everyone: dict[str, Iterable[str]] = dict.fromkeys(_people(_messages(corpus)), ())
    everyone.update(others)
    people = {name: aliases for name, aliases in everyone.items() if name not in apps and not is_bot(name, "")}
    names = Names(people, opted_out)
    names.learn_words(filter(_is_training, _conversations(corpus)))  # held-out text has no say
    corpus.tally.noted["name that is also a common word: removed only where it names someone"] += len(names.common)
    _clean(corpus, names.remove)
    return names


def _clean(corpus: Corpus, clean: Cleaner) -> None:
    @cache
    def clean_persona(persona: Persona) -> Persona:
        # A value of a word or two is a category, which may happen to be someone's name as well.
        attributes = {name: clean(value, ()) if value.count(" ") > 1 else value for name, value in persona.attributes}
        return Persona.of(attributes, clean(persona.text, ()))

    for index, conversation in enumerate(_conversations(corpus)):
        present = set(_people(conversation.messages))
        for message in conversation.messages:
            text = clean(message.text, present)
            if text != message.text and index < len(corpus.conversations):
                corpus.tally.noted["message with a name in it: name removed"] += 1
            message.text = text
            message.persona = message.persona and clean_persona(message.persona)
            message.addressee_persona = message.addressee_persona and clean_persona(message.addressee_persona)
    for name, person in corpus.speakers.items():
        person.persona = person.persona and clean_persona(person.persona)
        person.disclosures = [
            disclosure._replace(text=clean(disclosure.text, (name,)), situation=clean(disclosure.situation, ()))
            for disclosure in person.disclosures
        ]


def _number_speakers(corpus: Corpus) -> None:
    """By first appearance, so that nothing can be worked back from a pseudonym."""
    pseudonyms = {}
    for number, name in enumerate(dict.fromkeys(_people(_messages(corpus))), 1):
        pseudonyms[name] = f"[unknown {number}]" if name.startswith(_STAND_INS) else f"speaker-{number}"
    corpus.speakers = {name: person for name, person in corpus.speakers.items() if name in pseudonyms}
    _rename_speakers(corpus, pseudonyms)


def _rename_speakers(corpus: Corpus, new_names: Mapping[str, str]) -> None:
    for message in _messages(corpus):
        message.speaker = new_names.get(message.speaker, message.speaker)
        message.addressee = message.addressee and new_names.get(message.addressee, message.addressee)
    corpus.speakers = {new_names.get(name, name): person for name, person in corpus.speakers.items()}


def _rename_ids(corpus: Corpus, names: Names) -> None:
    """Number the ids that hold a name. A direct chat is often called after its members."""
    taken = {conversation.id for conversation in corpus.conversations}
    for number, conversation in enumerate(corpus.conversations, 1):
        if _has_name(names, conversation.id):
            conversation.id = f"conversation-{number}"
            while conversation.id in taken:
                conversation.id += "b"
        if any(_has_name(names, message.id) for message in conversation.messages):
            ids = {message.id: f"m{index}" for index, message in enumerate(conversation.messages, 1)}
            for message in conversation.messages:
                message.id = ids[message.id]
                message.reply_to = ids.get(message.reply_to or "")
    # A stand-in's name is made of the ids of its message.
    stand_ins = dict.fromkeys(name for name in _people(_messages(corpus)) if name.startswith(_STAND_INS))
    telling = [name for name in stand_ins if _has_name(names, name.partition(" ")[2])]
    if telling:
        _rename_speakers(corpus, {name: f"[unknown {number}]" for number, name in enumerate(telling, 1)})


def _has_name(names: Names, identifier: str) -> bool:
    """An id is no sentence, so any piece that could be a name counts as one."""
    if identifier.isdigit() and len(identifier) < 8:  # a longer one may be a phone number
        return False
    pieces = [identifier, *re.split(r"[\W_]+", identifier)]
    if any(fold(piece) in names.owners and (len(piece) >= 8 or not piece.isdigit()) for piece in pieces):
        return True
    spaced = re.sub(r"[:/.#]", " ", identifier)
    return any(names.remove(text) != text for text in {identifier, spaced})


def _is_training(conversation: Conversation) -> bool:
    return all((message.split or conversation.split) in (None, "train") for message in conversation.messages)


def _conversations(corpus: Corpus) -> Iterator[Conversation]:
    return chain(corpus.conversations, corpus.unthreaded)


def _messages(corpus: Corpus) -> Iterator[Message]:
    return (message for conversation in _conversations(corpus) for message in conversation.messages)


def _people(messages: Iterable[Message]) -> Iterator[str]:
    return (name for message in messages for name in (message.speaker, message.addressee) if name)
