"""From sorted sources to tidy conversations with splits."""

from collections.abc import Iterable
from dataclasses import dataclass

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.formats import read_conversations
from hetermpc.data_loaders.histories import PastText, add_auxiliary, drop_giveaways, read_histories, texts_by_speaker
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, vocabulary_of
from hetermpc.data_loaders.records import Conversation, Speaker, Tally
from hetermpc.data_loaders.sources import Sources
from hetermpc.data_loaders.speakers import read_speakers
from hetermpc.data_loaders.splits import assign_splits, count_examples
from hetermpc.data_loaders.threads import tidy


@dataclass
class Corpus:
    conversations: list[Conversation]
    speakers: dict[str, Speaker]
    tally: Tally
    task: str = "reply"


def load_conversations(
    sources: Sources, *, format: str | None = None, seed: int = 0, auxiliary: str = "disclosures"
) -> Corpus:
    """The corpus of the reply task."""
    people = {} if sources.speakers is None else read_speakers(sources.speakers)
    vocabulary = vocabulary_of((person.persona for person in people.values()), STANDARD_VOCABULARY)
    tally = Tally()
    conversations: dict[str, Conversation] = {}
    for split, group in sources.tables.items():
        for conversation in read_conversations(group, format, vocabulary, tally):
            conversation.split = split or conversation.split
            tidy(conversation, people, tally)
            if conversation.messages:
                _add(conversation, conversations)
    found = list(conversations.values())
    if not any(map(count_examples, found)):
        raise InputError(
            f"{sources}: no message replies to another, so there is nothing to learn. "
            "Check that reply_to holds ids of messages in the same conversation."
        )
    assign_splits(found, seed)
    return Corpus(found, finish_speakers(people, read_histories(sources.histories), found, auxiliary, tally), tally)


def _add(conversation: Conversation, conversations: dict[str, Conversation]) -> None:
    """Files often number their conversations from 1, so an id may recur; the conversation itself may not."""
    first = conversations.setdefault(conversation.id, conversation)
    if first is conversation:
        return
    if {(m.id, m.text) for m in first.messages} >= {(m.id, m.text) for m in conversation.messages[:2]}:
        raise InputError(
            f"{conversation.messages[0].place}: conversation {conversation.id!r} is also at "
            f"{first.messages[0].place}. Keep it in one place, so that no held-out message is trained on."
        )
    conversation.id = f"{conversation.id}#{len(conversations)}"
    conversations[conversation.id] = conversation


def finish_speakers(
    listed: dict[str, Speaker],
    history: Iterable[PastText],
    conversations: list[Conversation],
    auxiliary: str,
    tally: Tally,
) -> dict[str, Speaker]:
    """The people who take part, with auxiliary text that gives none of their messages away."""
    said = texts_by_speaker(conversations)
    if listed and not listed.keys() & said.keys():
        raise InputError(
            f"The speakers file lists {next(iter(listed))!r} and the conversations have {next(reversed(said))!r}, "
            "but no name is in both. Spell the names the same way."
        )
    if listed:
        tally.noted["speaker not in the speakers file"] += len(said.keys() - listed.keys())
    people = {name: person for name, person in listed.items() if name in said}
    add_auxiliary(people, history, said, auxiliary, tally)
    drop_giveaways(people, said, tally)
    return people
