"""Examples from conversations that the user hands over, not from a store."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.finding import find_files
from hetermpc.data_loaders.inputs.formats import detect_format, read_conversations
from hetermpc.data_loaders.inputs.sources import Source, as_table
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.people.histories import drop_giveaways, texts_by_speaker
from hetermpc.data_loaders.people.names import Names
from hetermpc.data_loaders.people.privacy import remove_names
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, Vocabulary, vocabulary_of
from hetermpc.data_loaders.readers.plain import read_thread
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Disclosure, Message, Speaker, Tally
from hetermpc.data_loaders.threads.repair import fill_people, tidy
from hetermpc.graphs.examples import NO_PARENT, Example, Turn
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore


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
    return Example(
        "situation", (post,), Turn(1, 0, "(new)", author, post.speaker, None, None, ""), "", tuple(disclosures)
    )


class TypedConversation:
    """One conversation, read by the same rules as a corpus. `known` adds the attribute values that a model knows."""

    def __init__(
        self,
        source: Source,
        known: Vocabulary,
        speakers: Source = None,
        name: str | None = None,
        keep_names: bool = False,
    ) -> None:
        self.people = {} if speakers is None else read_speakers(as_table(speakers))
        vocabulary = vocabulary_of((person.persona for person in self.people.values()), STANDARD_VOCABULARY, known)
        table, reading = as_table(source), Reading(vocabulary=vocabulary)
        tables, tally = list(find_files(table).values()) if isinstance(table, Path) else [table], reading.tally
        if len(tables) == 1 and detect_format(tables[0]) == "plain":
            found = read_thread(tables[0], reading)
        else:
            found = list(read_conversations(tables, reading))
        everyone = {message.speaker: set[str]() for one in found for message in one.messages} | reading.aliases
        self.names = None if keep_names else everyone
        self.place = f"{table}: " if isinstance(table, Path) else ""
        self.several = name is None and len(found) > 1
        chosen = [conversation for conversation in found if name in (None, conversation.id)]
        if found and not chosen:
            ids = ", ".join(conversation.id for conversation in found[:10])
            raise InputError(f"{self.place}no conversation {name!r}. The first ones are {ids}.")
        self.conversation = chosen[0] if chosen else Conversation("")
        tidy(self.conversation, self.people, tally)
        drop_giveaways(self.people, texts_by_speaker([self.conversation]), tally)
        if not self.conversation.messages:
            raise InputError(f"{self.place}no messages. Give at least one, with a speaker and a text.")

    def without_names(self, text: str) -> str:
        return text if self.names is None else Names(self.names).remove(text, self.names)

    def replies(self) -> Split:
        return self._split(self.conversation.messages, self.people)

    def with_reply(
        self, speaker: str, reply_to: str | None, addressee: str | None = None, disclosures: Sequence[str] = ()
    ) -> Split:
        """The replies, ending in a new one by `speaker`, to `reply_to` or else to the last message."""
        if self.several:
            raise InputError(f"{self.place}there are several conversations. Give the messages of one, or name it.")
        ids = [message.id for message in self.conversation.messages]
        parent = ids[-1] if reply_to is None else cell_text(reply_to)
        if parent not in ids:
            raise InputError(f"{self.place}no message {parent!r} to reply to. The latest are {', '.join(ids[-10:])}.")
        response = Message("(new)", cell_text(speaker), "", parent, cell_text(addressee) or None)
        messages = [*self.conversation.messages, response]
        fill_people(messages, self.people)
        sentences = [Disclosure(text) for text in as_list(disclosures)]
        people = self.people | ({response.speaker: Speaker(disclosures=sentences)} if sentences else {})
        return self._split(messages, people)

    def _split(self, messages: list[Message], people: dict[str, Speaker]) -> Split:
        conversation = Conversation(self.conversation.id, list(map(replace, messages)), "test")
        corpus = Corpus([conversation], {name: replace(person) for name, person in people.items()}, Tally())
        if self.names is not None:
            remove_names(corpus, self.names)
        return GraphStore.from_corpus(corpus)["test"]
