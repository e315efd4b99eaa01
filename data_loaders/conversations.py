"""From sorted sources to tidy conversations with splits."""

from collections.abc import Iterable

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.formats import read_conversations
from hetermpc.data_loaders.inputs.sources import Sources
from hetermpc.data_loaders.people.histories import (
    PastText,
    add_auxiliary,
    drop_giveaways,
    read_histories,
    texts_by_speaker,
)
from hetermpc.data_loaders.people.privacy import OptOuts
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, vocabulary_of
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Speaker, Tally
from hetermpc.data_loaders.threads.bots import is_bot
from hetermpc.data_loaders.threads.repair import tidy
from hetermpc.data_loaders.threads.splits import assign_splits, count_examples, overlaps


def load_conversations(
    sources: Sources,
    reading: Reading,
    opted_out: OptOuts,
    *,
    seed: int = 0,
    auxiliary: str = "disclosures",
    keep_bots: bool = False,
) -> Corpus:
    """The corpus of the reply task."""
    people, tally = {} if sources.speakers is None else read_speakers(sources.speakers), reading.tally
    reading.vocabulary = vocabulary_of((person.persona for person in people.values()), STANDARD_VOCABULARY)
    conversations: dict[str, Conversation] = {}
    for split, group in sources.tables.items():
        for conversation in read_conversations(group, reading):
            conversation.split = split or conversation.split
            opted_out.apply(conversation, tally)
            tidy(conversation, people, tally, keep_bots)
            if conversation.messages:
                _add(conversation, conversations)
        for aside in reading.asides:
            aside.split = aside.split or split or "train"
    for aside in reading.asides:
        opted_out.apply(aside, Tally())  # these are counted as skipped already
        aside.messages = [m for m in aside.messages if m.text and (keep_bots or not is_bot(m.speaker, m.text))]
    found = list(conversations.values())
    if not any(map(count_examples, found)):
        skipped = ", ".join(f"{reason}: {count}" for reason, count in (+tally.skipped).items())
        raise InputError(
            f"{sources}: no message replies to another, so there is nothing to learn "
            f"({sum(len(one.messages) for one in found)} messages kept; skipped {skipped or 'nothing'}). "
            "Check that the file is whole, and that reply_to holds ids of messages in the same conversation."
        )
    assign_splits(found, seed)
    shared = {index for pair in overlaps(found) if found[pair[0]].split != found[pair[1]].split for index in pair}
    if shared:
        tally.noted["conversation overlaps one in another of the given splits: kept"] += len(shared)
    people = {name: person for name, person in people.items() if name not in opted_out}
    people = finish_speakers(people, read_histories(sources.histories), found, auxiliary, tally)
    return Corpus(found, people, tally, asides=reading.asides)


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
