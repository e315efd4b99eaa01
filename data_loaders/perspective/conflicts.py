"""The corpus of the perspective task: situations, the verdicts on them, and their authors' pasts."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from hetermpc.data_loaders.conversations import finish_speakers
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Sources
from hetermpc.data_loaders.people.histories import PastText, read_histories
from hetermpc.data_loaders.people.privacy import OptOuts
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.perspective.posts import Posts, read_posts
from hetermpc.data_loaders.perspective.verdicts import VERDICTS, judge
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Message, Tally
from hetermpc.data_loaders.threads.repair import tidy
from hetermpc.data_loaders.threads.splits import deal

PAPER_DISCLOSURE_RANGE = (20, 500)
Aside = list[tuple[str, Message]]  # comments that are no targets, each with its post's id


def load_conflicts(
    sources: Sources,
    reading: Reading,
    opted_out: OptOuts,
    *,
    seed: int = 0,
    split_by: str = "situation",
    with_body: bool = False,
    auxiliary: str = "disclosures",
    past_verdicts: int = 0,
    disclosure_range: tuple[int, int] | None = None,
) -> Corpus:
    """`past_verdicts` of each author become history, not targets. `disclosure_range` keeps only authors within it."""
    tally = reading.tally
    people = {} if sources.speakers is None else read_speakers(sources.speakers)
    tables = [(table, split) for split, group in sources.tables.items() for table in group]
    posts = read_posts(tables, with_body, reading)
    _leave_out(posts, opted_out, tally)
    conversations, aside = _conversations(posts, tally)
    aside += _reserve(conversations, past_verdicts, tally)
    _require_verdicts(conversations, sources, tally)
    _split(conversations, split_by, seed)
    elsewhere = _without_targets(read_histories(sources.histories), conversations, tally)
    history = chain(elsewhere, _own_history(aside, conversations, posts, split_by))
    people = {name: person for name, person in people.items() if name not in opted_out}
    people = finish_speakers(people, history, conversations, auxiliary, tally)
    if disclosure_range:
        fewest, most = disclosure_range
        kept = {name for name, person in people.items() if fewest <= len(person.disclosures) <= most}
        for conversation in conversations:
            situation, *comments = conversation.messages
            conversation.messages = [situation, *(comment for comment in comments if comment.speaker in kept)]
            tally.skipped[f"author has under {fewest} or over {most} disclosures"] += (
                len(comments) + 1 - len(conversation.messages)
            )
        people = {name: people[name] for name in people if name in kept}
        _require_verdicts(conversations, sources, tally)
    tally.skipped["post without a verdict"] += sum(len(found.messages) == 1 for found in conversations)
    return Corpus([found for found in conversations if len(found.messages) > 1], people, tally, "perspective")


def _leave_out(posts: Posts, opted_out: OptOuts, tally: Tally) -> None:
    for post, comments in posts.comments.items():
        posts.comments[post] = [comment for comment in comments if comment.speaker not in opted_out]
        tally.skipped["speaker opted out"] += len(comments) - len(posts.comments[post])
    for post in [post for post, situation in posts.situations.items() if situation.speaker in opted_out]:
        del posts.situations[post]
        tally.skipped["speaker opted out"] += 1


def _conversations(posts: Posts, tally: Tally) -> tuple[list[Conversation], Aside]:
    tally.skipped["comment on an absent post"] += sum(
        len(comments) for post, comments in posts.comments.items() if post not in posts.situations
    )
    conversations, aside = [], []
    for post, situation in posts.situations.items():
        conversation = Conversation(post, [situation])
        for comment in posts.comments.get(post, []):
            if (found := judge(comment.text)) in VERDICTS:
                comment.verdict, comment.reply_to = found, situation.id
                conversation.messages.append(comment)
            else:
                tally.skipped[found] += 1
                aside.append((post, comment))
        situation.speaker = situation.speaker or f"[poster of {post}]"
        tidy(conversation, {}, tally)
        conversations.append(conversation)
    return conversations, aside


def _verdicts(conversations: list[Conversation]) -> Iterator[tuple[str, Message]]:
    return ((found.id, comment) for found in conversations for comment in found.messages[1:])


def _require_verdicts(conversations: list[Conversation], sources: Sources, tally: Tally) -> None:
    if not any(_verdicts(conversations)):
        reasons = ", ".join(f"{reason}: {count}" for reason, count in (+tally.skipped).items()) or "nothing"
        raise InputError(
            f"{sources}: no verdict is left (skipped {reasons}). Give both the posts and their comments, "
            "with comments that say NTA or YTA."
        )


def _reserve(conversations: list[Conversation], count: int, tally: Tally) -> Aside:
    """Take each author's earliest verdicts out of the targets, leaving them at least one."""
    remaining = Counter(comment.speaker for _, comment in _verdicts(conversations))
    taken: Counter[str] = Counter()
    reserved = []
    for post, comment in sorted(_verdicts(conversations), key=lambda found: found[1].timestamp or 0):
        if comment.split in (None, "train") and taken[comment.speaker] < min(count, remaining[comment.speaker] - 1):
            taken[comment.speaker] += 1
            comment.context_only = True
            reserved.append((post, comment))
    for conversation in conversations:
        conversation.messages = [message for message in conversation.messages if not message.context_only]
    tally.skipped["verdict kept as history"] += len(reserved)
    return reserved


def _split(conversations: list[Conversation], unit: str, seed: int) -> None:
    groups: dict[tuple[str, str], list[Message]] = {}
    given = {comment.split for _, comment in _verdicts(conversations)}
    for post, comment in _verdicts(conversations):
        if comment.split is None:
            key = {"situation": (post, ""), "author": (comment.speaker, ""), "verdict": (post, comment.id)}[unit]
            groups.setdefault(key, []).append(comment)
    ordered = [groups[key] for key in sorted(groups)]
    for group, split in zip(ordered, deal([len(group) for group in ordered], given, seed), strict=True):
        for comment in group:
            comment.split = split


def _without_targets(
    history: Iterator[PastText], conversations: list[Conversation], tally: Tally
) -> Iterator[PastText]:
    """By id, because a dump may hold a target as it stood before an edit."""
    targets = {(comment.speaker, comment.id) for _, comment in _verdicts(conversations)}
    for past in history:
        if (past.author, past.id) in targets:
            tally.noted["history that is a target: unused"] += 1
        else:
            yield past


def _own_history(aside: Aside, conversations: list[Conversation], posts: Posts, unit: str) -> Iterator[PastText]:
    """Comments that are no targets, unless they could speak of one: on a post that the author judged, or held out."""
    judged = {(post, comment.speaker) for post, comment in _verdicts(conversations)}
    authors = {author for _, author in judged}
    held_out = {post for post, comment in _verdicts(conversations) if unit == "situation" and comment.split != "train"}
    for post, comment in aside:
        usable = comment.split in (None, "train") and post not in held_out and (post, comment.speaker) not in judged
        if usable and comment.speaker in authors:
            yield PastText(comment.speaker, comment.text, comment.timestamp, posts.situations[post].text)
