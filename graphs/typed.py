"""Conversations that are not examples of a store: typed by the user, cut short, or being continued."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.finding import find_files
from hetermpc.data_loaders.inputs.formats import detect_format, read_conversations
from hetermpc.data_loaders.inputs.sources import Source, as_table
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.people.histories import drop_giveaways, texts_by_addressee, texts_by_speaker
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.people.privacy import remove_names
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, Persona, Vocabulary, vocabulary_of
from hetermpc.data_loaders.readers.plain import read_thread
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Message, Speaker, Tally
from hetermpc.data_loaders.threads.repair import fill_people, tidy
from hetermpc.data_loaders.threads.turns import merge_turns
from hetermpc.graphs.examples import NO_PARENT, Example, Turn
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore

NEW_ID = "(new)"


def as_list(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def typed_situation(situation: str, author: str, disclosures: Sequence[str], keep_names: bool = False) -> Example:
    """The example in which `author` judges a situation."""
    if not situation.strip():
        raise InputError('The situation is empty. Give one, such as "AITA for leaving early?"')
    if not keep_names:
        names = Names({} if author.startswith("[") else {author: ()})
        situation, disclosures = names.remove(situation), [names.remove(text, [author]) for text in disclosures]
    post = Turn(0, NO_PARENT, "post", "[poster]", None, None, None, situation.strip())
    comment = Turn(1, 0, NEW_ID, author, post.speaker, None, None, "")
    return Example("situation", (post,), comment, "", tuple(disclosures))


@dataclass(frozen=True)
class Thread:
    """One conversation, to which replies can be added. Threads of one source share `speakers`, `names` and `apps`."""

    id: str
    messages: tuple[Message, ...]  # as typed, in speaking order, with their personas filled in
    speakers: Mapping[str, Speaker] = field(default_factory=dict)
    names: Mapping[str, Collection[str]] | None = None  # to take out of the texts, with aliases; None keeps them
    apps: Collection[str] = ()  # speakers that are programs, whose names stay
    place: str = ""  # opens an error message
    store: GraphStore | None = None  # that it was taken from
    first_row: int = 0  # in that store

    def position(self, message_id: str) -> int:
        ids = [message.id for message in self.messages]
        if cell_text(message_id) not in ids:
            raise InputError(
                f"{self.place}no message {message_id!r} to reply to. The latest are {', '.join(ids[-10:])}."
            )
        return ids.index(cell_text(message_id))

    def opening(self, count: int) -> "Thread":
        return replace(self, messages=self.messages[:count])

    def with_message(self, message: Message) -> "Thread":
        """This thread and one more message, whose addressee and personas follow from it as they would in a corpus."""
        messages = [replace(earlier) for earlier in (*self.messages, message)]
        fill_people(messages, self.speakers)
        return replace(self, messages=(*self.messages, messages[-1]))

    def with_reply(self, speaker: str, reply_to: str | None = None, addressee: str | None = None) -> "Thread":
        """This thread, ending in a reply that is yet to be written, to `reply_to` or else to the last message."""
        parent = self.messages[-1 if reply_to is None else self.position(reply_to)]
        return self.with_message(Message(NEW_ID, cell_text(speaker), "", parent.id, cell_text(addressee) or None))

    def without_names(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Texts as the model would read them in this thread."""
        if self.names is None or not texts:
            return tuple(texts)
        present = {name for message in self.messages for name in (message.speaker, message.addressee) if name}
        names = remove_names(_corpus_of([self]), self.names, self.apps)
        return tuple(names.remove(text, present) for text in texts)

    def replies(self) -> Split:
        return store_of([self])["test"]


def _corpus_of(threads: Sequence[Thread]) -> Corpus:
    """A copy, since removing names changes a corpus in place."""
    conversations = [Conversation(thread.id, list(map(replace, thread.messages)), "test") for thread in threads]
    speakers = {name: replace(speaker) for name, speaker in threads[0].speakers.items()}
    return Corpus(conversations, speakers, Tally())


def store_of(threads: Sequence[Thread]) -> GraphStore:
    """A small store in memory, so that any network makes its examples as it does in training."""
    corpus = _corpus_of(threads)
    if threads[0].names is not None:
        remove_names(corpus, threads[0].names, threads[0].apps)
    return GraphStore.from_corpus(corpus)


def last_replies(threads: Sequence[Thread]) -> Split:
    """The last message of each thread, which must be a reply."""
    replies = store_of(threads)["test"]
    ends = np.cumsum([len(thread.messages) for thread in threads])
    return replace(replies, rows=ends - 1)


def read_threads(
    source: Source,
    known_values: Vocabulary,
    speakers: Source = None,
    ids: Sequence[str] = (),
    keep_names: bool = False,
) -> list[Thread]:
    """The user's conversations, or those with these `ids`, read by the same rules as a corpus."""
    reading = Reading()
    people = {} if speakers is None else read_speakers(as_table(speakers), reading)
    personas = [person.persona for person in people.values()]
    reading.vocabulary = vocabulary_of(personas, STANDARD_VOCABULARY, known_values)
    table = as_table(source)
    place = f"{table}: " if isinstance(table, Path) else ""
    tables = list(find_files(table).values()) if isinstance(table, Path) else [table]
    if len(tables) == 1 and detect_format(tables[0]) == "plain":
        conversations = read_thread(tables[0], reading)
    else:
        conversations = list(read_conversations(tables, reading))

    everyone = {message.speaker: set[str]() for conversation in conversations for message in conversation.messages}
    names = None if keep_names else everyone | reading.aliases
    if ids and conversations:
        by_id = {conversation.id: conversation for conversation in reversed(conversations)}
        for absent in sorted(set(ids) - by_id.keys()):
            raise InputError(f"{place}no conversation {absent!r}. It has {first_few(list(by_id)[::-1])}.")
        conversations = [by_id[name] for name in ids]
    for conversation in conversations:
        tidy(conversation, people, reading.tally)
        if reading.merges_turns(conversation):
            merge_turns(conversation, reading.tally)
    conversations = [conversation for conversation in conversations if conversation.messages]
    if not conversations:
        raise InputError(f"{place}no messages. Give at least one, with a speaker and a text.")
    drop_giveaways(people, texts_by_speaker(conversations), reading.tally, texts_by_addressee(conversations))
    return [
        Thread(conversation.id, tuple(conversation.messages), people, names, reading.apps, place)
        for conversation in conversations
    ]


def stored_thread(store: GraphStore, conversation_id: str) -> Thread:
    """A conversation of a store, whose texts have lost their names already."""
    rows = store.conversation_rows(conversation_id)
    records = store.messages.take(rows).to_pylist()
    first_row = int(rows[0])
    messages = tuple(
        Message(
            id=record["id"],
            speaker=record["speaker"],
            text=record["text"],
            reply_to=None if record["parent"] == NO_PARENT else records[record["parent"] - first_row]["id"],
            addressee=record["addressee"],
            timestamp=record["timestamp"],
            persona=record["persona"] and Persona.from_json(record["persona"]),
            addressee_persona=record["addressee_persona"] and Persona.from_json(record["addressee_persona"]),
            context_only=record["split"] is None,
            inferred=record["inferred"],
        )
        for record in records
    )
    place = f"Conversation {conversation_id!r}: "
    return Thread(conversation_id, messages, place=place, store=store, first_row=first_row)
