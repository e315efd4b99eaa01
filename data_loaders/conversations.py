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
    texts_by_addressee,
    texts_by_speaker,
)
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, vocabulary_of
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Speaker, Tally
from hetermpc.data_loaders.threads.bots import is_bot
from hetermpc.data_loaders.threads.repair import tidy
from hetermpc.data_loaders.threads.splits import assign_splits, count_examples, overlaps
from hetermpc.data_loaders.threads.turns import merge_turns


def load_conversations(
    sources: Sources,
    reading: Reading,
    opted_out: OptOuts,
    *,
    seed: int = 0,
    auxiliary: str = "disclosures",
    keep_bots: bool = False,
) -> Corpus:
    """Read the corpus of the reply task.

    Args:
        sources: The conversations by split, and perhaps a speakers file and histories.
        reading: The user's options. It gathers the counts and everyone's names.
        opted_out: The people to leave out.
        seed: Decides the splits that the sources do not give.
        auxiliary: What to take from histories: `disclosures`, `comments` or `pairs`.
        keep_bots: Let bots' messages be responses and history.

    Returns:
        Conversations in speaking order with their splits. Names are still in the texts.

    Example:
        >>> corpus = load_conversations(sort_sources("chat.csv"), Reading(), OptOuts([], {}))  # doctest: +SKIP
    """
    tally = reading.tally
    people = {} if sources.speakers is None else read_speakers(sources.speakers, reading)
    reading.vocabulary = vocabulary_of((person.persona for person in people.values()), STANDARD_VOCABULARY)
    untidy = _read_splits(sources, reading)
    register_people([*untidy, *reading.unthreaded], reading)
    opted_out.apply(untidy, tally, reading.unthreaded)
    by_id: dict[str, Conversation] = {}
    for conversation in untidy:
        tidy(conversation, people, tally, keep_bots)
        if reading.merges_turns(conversation):
            merge_turns(conversation, tally)
        if conversation.messages:
            _add(conversation, by_id)
    for log in reading.unthreaded:
        log.messages = [m for m in log.messages if m.text and (keep_bots or not is_bot(m.speaker, m.text))]
    conversations = list(by_id.values())
    _require_replies(conversations, sources, tally)
    assign_splits(conversations, seed)
    _count_overlaps(conversations, tally)
    people = {name: person for name, person in people.items() if name not in opted_out}
    history = opted_out.apply_to_history(read_histories(sources.histories))
    people = finish_speakers(people, history, conversations, auxiliary, tally)
    return Corpus(conversations, people, tally, unthreaded=reading.unthreaded)


def register_people(conversations: Iterable[Conversation], reading: Reading) -> None:
    """Note everyone before any message is dropped, so that the names of those with none left are still removed."""
    messages = [message for conversation in conversations for message in conversation.messages]
    for name in {message.speaker for message in messages} | {message.addressee for message in messages}:
        if name and name not in reading.aliases:
            reading.aliases[name] = set()


def _read_splits(sources: Sources, reading: Reading) -> list[Conversation]:
    conversations = []
    for split, tables in sources.tables.items():
        for conversation in read_conversations(tables, reading):
            conversation.split = split or conversation.split
            conversations.append(conversation)
        for log in reading.unthreaded:
            log.split = log.split or split or "train"
    return conversations


def _require_replies(conversations: list[Conversation], sources: Sources, tally: Tally) -> None:
    if any(map(count_examples, conversations)):
        return
    kept = sum(len(conversation.messages) for conversation in conversations)
    skipped = ", ".join(f"{reason}: {count}" for reason, count in (+tally.skipped).items())
    raise InputError(
        f"{sources}: no message replies to another, so there is nothing to learn "
        f"({kept} messages kept; skipped {skipped or 'nothing'}). "
        "Check that the file is whole, and that reply_to holds ids of messages in the same conversation."
    )


def _count_overlaps(conversations: list[Conversation], tally: Tally) -> None:
    shared: set[int] = set()
    for first, second in overlaps(conversations):
        if conversations[first].split != conversations[second].split:
            shared |= {first, second}
    if shared:
        tally.noted["conversation overlaps one in another of the given splits: kept"] += len(shared)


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
    drop_giveaways(people, said, tally, texts_by_addressee(conversations) if people else None)
    return people
