"""Posts with comments: Plepi et al.'s release, ordinary Reddit exports, or the plain format."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, first_of, optional_text, read_rows
from hetermpc.data_loaders.io.times import parse_time
from hetermpc.data_loaders.people.histories import AUTHOR_COLUMNS, TEXT_COLUMNS, TIME_COLUMNS
from hetermpc.data_loaders.readers.plain import loose_id, parse_split
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import DELETED, Message, Tally
from hetermpc.data_loaders.threads.bots import is_bot

_TITLE, _POST_BODY = ("title", "situation"), ("selftext", "fulltext", "body")
_POST_OF_COMMENT = ("post_id", "link_id", "conversation_id", "parent_id")


@dataclass
class Posts:
    situations: dict[str, Message] = field(default_factory=dict)  # by post id
    comments: dict[str, list[Message]] = field(default_factory=dict)  # by post id; direct replies only


def read_posts(tables: Iterable[tuple[Table, str | None]], with_body: bool, reading: Reading) -> Posts:
    """Read (table, split) pairs. A row with a title is a post; in the plain format, so is one with no parent."""
    posts, tally = Posts(), reading.tally
    plain_replies = []
    for table, split in tables:
        for place, row in read_rows(
            table, (("id", "post_id", "comment_id"), _TITLE + TEXT_COLUMNS), reading.columns, several_kinds=True
        ):
            if reading.is_other_subreddit(row.get("subreddit")):
                continue
            is_plain = "conversation_id" in row
            is_post = loose_id(cell_text(row.get("reply_to"))) is None if is_plain else _is_post(row)
            if is_post:
                _add_post(posts, row, place, with_body, tally)
                continue
            post, comment = _comment(row, place, split)
            if is_plain:
                plain_replies.append((post, comment, cell_text(row["reply_to"])))
            else:
                _add_comment(posts, post, comment, _answers_the_post(row, post), tally)
    for post, comment, parent in plain_replies:
        direct = post not in posts.situations or posts.situations[post].id in (parent, loose_id(parent))
        _add_comment(posts, post, comment, direct, tally)
    return posts


def _is_post(row: Row) -> bool:
    """A table of comments may repeat its post's title on each row."""
    return any(name in row for name in _TITLE) and not any(name in row for name in ("comment_id", "parent_id"))


def _bare(identifier: str) -> str:
    return identifier.removeprefix("t3_")


def _answers_the_post(row: Row, post: str) -> bool:
    parent = cell_text(row.get("parent_id"))
    return not parent.startswith("t1_") and _bare(parent) in ("", post)


def _add_post(posts: Posts, row: Row, place: str, with_body: bool, tally: Tally) -> None:
    name = _bare(first_of(row, ("conversation_id", "post_id", "id")))
    if not name:
        raise InputError(f"{place}: the post has no id. Fill it in, or remove the row.")
    body = first_of(row, _POST_BODY) if with_body else ""
    text = html.unescape(f"{first_of(row, (*_TITLE, 'text'))}\n{'' if body in DELETED else body}".strip())
    own_id = cell_text(row["id"]) if "conversation_id" in row else f"t3_{name}"
    situation = Message(own_id, first_of(row, AUTHOR_COLUMNS), text, place=place)
    if text in DELETED:
        tally.skipped["empty or deleted text"] += 1
    elif (first := posts.situations.setdefault(name, situation)) is not situation:
        if first.text != text:
            raise InputError(f"{place}: post {name!r} is also at {first.place}, with other text. Keep one of them.")
        tally.skipped["repeated record"] += 1


def _comment(row: Row, place: str, split: str | None) -> tuple[str, Message]:
    post, name = _bare(first_of(row, _POST_OF_COMMENT)), first_of(row, ("comment_id", "id"))
    if not post or not name:
        raise InputError(
            f"{place}: a comment needs its own id (comment_id or id) and its post's (post_id or parent_id). "
            "Add them; or, if this is an author's history, give the file with --histories."
        )
    return post, Message(
        id=name,
        speaker=first_of(row, AUTHOR_COLUMNS),
        text=html.unescape(first_of(row, TEXT_COLUMNS)),
        timestamp=parse_time(first_of(row, TIME_COLUMNS), place),
        split=split or parse_split(optional_text(row.get("split")), place),
        place=place,
    )


def _add_comment(posts: Posts, post: str, comment: Message, direct: bool, tally: Tally) -> None:
    if comment.text in DELETED:
        tally.skipped["empty or deleted text"] += 1
    elif is_bot(comment.speaker, comment.text):
        tally.skipped["bot"] += 1
    elif not direct:
        tally.skipped["reply to another comment"] += 1
    else:
        posts.comments.setdefault(post, []).append(comment)
