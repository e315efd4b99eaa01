"""The corpus of the perspective task: situations, the verdicts on them, and their authors' pasts."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

from hetermpc.data_loaders.conversations import finish_speakers, register_people
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Sources
from hetermpc.data_loaders.people.histories import PastText, read_histories
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.people.speakers import read_speakers
from hetermpc.data_loaders.perspective.posts import Posts, read_posts
from hetermpc.data_loaders.perspective.verdicts import ALL_VERDICTS, VERDICTS, judge
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Corpus, Message, Speaker, Tally
from hetermpc.data_loaders.threads.components import connected_groups
from hetermpc.data_loaders.threads.repair import tidy
from hetermpc.data_loaders.threads.splits import deal

PAPER_DISCLOSURE_RANGE = (20, 500)
MAX_LABELS = 100  # each costs a pass of the decoder for every prediction
PostComment = tuple[str, Message]  # a comment, with its post's id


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
    label_column: str | None = None,
    all_verdicts: bool = False,
) -> Corpus:
    """`past_verdicts` of each author become history, not targets. `disclosure_range` keeps only authors within it.

    Labels come from `label_column`, or else from the comments by AITA's rule, with ESH and NAH if `all_verdicts`.
    """
    tally = reading.tally
    people = {} if sources.speakers is None else read_speakers(sources.speakers, reading)
    tables = [(table, split) for split, group in sources.tables.items() for table in group]
    posts = read_posts(tables, with_body, reading, label_column)
    _leave_out(posts, opted_out, reading)
    parsed_labels = () if label_column else ALL_VERDICTS if all_verdicts else VERDICTS
    conversations, other_comments = _conversations(posts, parsed_labels, tally)
    other_comments += _reserve(conversations, past_verdicts, tally)
    _require_verdicts(conversations, sources, tally)
    originals = _originals(posts)
    _split(conversations, split_by, originals, seed, tally)
    elsewhere = _without_targets(opted_out.apply_to_history(read_histories(sources.histories)), conversations, tally)
    history = chain(elsewhere, _own_history(other_comments, conversations, posts, originals, split_by))
    people = {name: person for name, person in people.items() if name not in opted_out}
    people = finish_speakers(people, history, conversations, auxiliary, tally)
    if disclosure_range:
        people = _keep_authors(conversations, people, disclosure_range, tally)
        _require_verdicts(conversations, sources, tally)
    if label_column:
        _check_labels(conversations, label_column, sources, tally)
    judged = [conversation for conversation in conversations if len(conversation.messages) > 1]
    tally.skipped["post without a verdict"] += len(conversations) - len(judged)
    return Corpus(judged, people, tally, "perspective")


def _leave_out(posts: Posts, opted_out: OptOuts, reading: Reading) -> None:
    threads = [Conversation(post, comments) for post, comments in posts.comments.items()]
    situations = [Conversation(post, [situation]) for post, situation in posts.situations.items()]
    register_people([*threads, *situations], reading)
    opted_out.apply([*threads, *situations], reading.tally)
    posts.comments = {thread.id: thread.messages for thread in threads}
    posts.situations = {thread.id: thread.messages[0] for thread in situations if thread.messages}


def _conversations(
    posts: Posts, parsed_labels: tuple[str, ...], tally: Tally
) -> tuple[list[Conversation], list[PostComment]]:
    """Each post with its verdicts, and the comments that give none. Without `parsed_labels`, labels were given."""
    tally.skipped["comment on an absent post"] += sum(
        len(comments) for post, comments in posts.comments.items() if post not in posts.situations
    )
    conversations, other_comments = [], []
    for post, situation in posts.situations.items():
        conversation = Conversation(post, [situation])
        for comment in posts.comments.get(post, []):
            outcome = judge(comment.text) if parsed_labels else "no label"
            if outcome in parsed_labels:
                comment.verdict = outcome
            if comment.verdict:
                comment.reply_to = situation.id
                conversation.messages.append(comment)
            else:
                tally.skipped[outcome] += 1
                other_comments.append((post, comment))
        situation.speaker = situation.speaker or f"[poster of {post}]"
        tidy(conversation, {}, tally)
        conversations.append(conversation)
    return conversations, other_comments


def _verdicts(conversations: list[Conversation]) -> Iterator[PostComment]:
    return ((conversation.id, comment) for conversation in conversations for comment in conversation.messages[1:])


def _require_verdicts(conversations: list[Conversation], sources: Sources, tally: Tally) -> None:
    if not any(_verdicts(conversations)):
        reasons = ", ".join(f"{reason}: {count}" for reason, count in (+tally.skipped).items()) or "nothing"
        raise InputError(
            f"{sources}: no verdict is left (skipped {reasons}). Give both the posts and their comments, "
            "with comments that say NTA or YTA, or with labels of your own in the --label-column."
        )


def _check_labels(conversations: list[Conversation], column: str, sources: Sources, tally: Tally) -> None:
    comments = [comment for _, comment in _verdicts(conversations)]
    labels = {comment.verdict for comment in comments}
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(
            f"{sources}: the column {column!r} has {len(labels):,} distinct label{'s' * (len(labels) > 1)}, such as "
            f"{str(comments[0].verdict)[:40]!r}. Name a column with 2 to {MAX_LABELS} in --label-column."
        )
    learnt = {comment.verdict for comment in comments if comment.split == "train"}
    unlearnt = sum(comment.verdict not in learnt for comment in comments)
    tally.noted["label that train lacks: kept, and always predicted wrongly"] += unlearnt


def _reserve(conversations: list[Conversation], count: int, tally: Tally) -> list[PostComment]:
    """Take each author's earliest verdicts out of the targets, leaving them at least one."""
    remaining = Counter(comment.speaker for _, comment in _verdicts(conversations))
    taken: Counter[str] = Counter()
    reserved = []
    for post, comment in sorted(_verdicts(conversations), key=lambda pair: pair[1].timestamp or 0):
        if comment.split in (None, "train") and taken[comment.speaker] < min(count, remaining[comment.speaker] - 1):
            taken[comment.speaker] += 1
            comment.context_only = True
            reserved.append((post, comment))
    for conversation in conversations:
        conversation.messages = [message for message in conversation.messages if not message.context_only]
    tally.skipped["verdict kept as history"] += len(reserved)
    return reserved


def _originals(posts: Posts) -> dict[str, str]:
    """For each post, the id that stands for all the postings of its situation."""
    names = sorted(posts.situations)
    first_with: dict[str, int] = {}
    links = [
        (first_with.setdefault(key, index), index)
        for index, name in enumerate(names)
        for key in posts.repost_keys[name]
    ]
    return {names[index]: names[group[0]] for group in connected_groups(range(len(names)), links) for index in group}


def _split(conversations: list[Conversation], unit: str, originals: dict[str, str], seed: int, tally: Tally) -> None:
    """Deal out the verdicts that have no split. One whose situation, or author, has a split already joins it."""
    groups: dict[tuple[str, str], list[Message]] = {}
    for post, comment in _verdicts(conversations):
        keys = {"situation": (originals[post], ""), "author": (comment.speaker, ""), "verdict": (post, comment.id)}
        groups.setdefault(keys[unit], []).append(comment)
    given = {comment.split for _, comment in _verdicts(conversations)}
    free = []
    for _, group in sorted(groups.items()):
        splits = [comment.split for comment in group if comment.split]
        if len(set(splits)) > 1:
            tally.noted[f"{unit} in more than one of the given splits: kept"] += 1
        if not splits:
            free.append(group)
        for comment in group if splits else ():
            comment.split = comment.split or splits[0]
    for group, split in zip(free, deal([len(group) for group in free], given, seed), strict=True):
        for comment in group:
            comment.split = split


def _keep_authors(
    conversations: list[Conversation], people: dict[str, Speaker], disclosure_range: tuple[int, int], tally: Tally
) -> dict[str, Speaker]:
    fewest, most = disclosure_range
    kept = {name: person for name, person in people.items() if fewest <= len(person.disclosures) <= most}
    for conversation in conversations:
        situation, *comments = conversation.messages
        own = [comment for comment in comments if comment.speaker in kept]
        conversation.messages = [situation, *own]
        tally.skipped[f"author has under {fewest} or over {most} disclosures"] += len(comments) - len(own)
    return kept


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


def _own_history(
    comments: list[PostComment], conversations: list[Conversation], posts: Posts, originals: dict[str, str], unit: str
) -> Iterator[PastText]:
    """Comments that are no targets, unless they could speak of one: on a post that the author judged, or held out."""
    verdicts = [(originals[post], comment) for post, comment in _verdicts(conversations)]
    judged = {(situation, comment.speaker) for situation, comment in verdicts}
    authors = {author for _, author in judged}
    held_out = {situation for situation, comment in verdicts if unit == "situation" and comment.split != "train"}
    for post, comment in comments:
        speaks_of_target = originals[post] in held_out or (originals[post], comment.speaker) in judged
        if comment.speaker in authors and comment.split in (None, "train") and not speaks_of_target:
            yield PastText(comment.speaker, comment.text, comment.timestamp, posts.situations[post].text)
