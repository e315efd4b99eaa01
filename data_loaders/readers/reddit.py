"""Reddit as conversations: dumps, API replies, a thread's own JSON, and tables with their columns."""

from collections.abc import Iterator, Sequence

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.reddit_records import (
    ID_COLUMNS,
    TEXT_COLUMNS,
    TITLE_COLUMNS,
    RedditRecord,
    is_nested,
    reddit_record,
    reddit_rows,
)
from hetermpc.data_loaders.io.rows import Table
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message, Tally
from hetermpc.data_loaders.threads.repair import add_message

_SIGNS = (
    ("link_id", "body"),
    ("submission_id", "body"),
    ("submission", "parent_id", "body"),
    ("post_id", "comment_id", "body"),
    ("post_id", "comment_id", "comment_body"),
    ("post_id", "title", "body"),
    *((name, "title", other) for name in ("id", "post_id") for other in ("selftext", "subreddit", "num_comments")),
)


def recognises(preview: Preview) -> bool:
    """By the columns of a table or a dump, or by those of the first record that an API's reply holds."""
    if not is_nested(preview.record) or "id" in preview.record:
        return any(preview.has_fields(*sign) for sign in _SIGNS)
    inner = preview.record["data"]
    if inner == []:  # the last page of a search
        return len(preview.record) == 1
    first = inner[0] if isinstance(inner, list) else inner
    if not isinstance(first, dict):
        return False
    is_listing = "children" in first or {"kind", "data"} <= first.keys()
    return is_listing or any(first.keys() >= {*sign} for sign in _SIGNS)


def read_reddit(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """A conversation is a post with its comments. Without the post, each top-level comment is a root."""
    posts: dict[str, Conversation] = {}
    required = (ID_COLUMNS, TEXT_COLUMNS + TITLE_COLUMNS)
    for table in tables:
        rows = reddit_rows(table, required, reading.columns, several_kinds=True, tally=reading.tally)
        for place, row in reading.counted(rows):
            if reading.is_other_subreddit(row.get("subreddit")):
                continue
            record = reddit_record(row, place)
            if not record.id or not record.post:
                raise InputError(
                    f"{place}: neither a comment (id, link_id, body) nor a post (id, title). Correct or remove it."
                )
            if record.post not in posts:
                posts[record.post] = Conversation(record.post, exported=True)
            add_message(posts[record.post], _message(record, place, "parent_id" in row))
    for post in posts.values():
        _drop_links_to_absent_post(post, reading.tally)
        yield post


def _drop_links_to_absent_post(post: Conversation, tally: Tally) -> None:
    """Comments are often collected without their posts, which is no sign of damage."""
    root = f"t3_{post.id}"
    if all(message.id != root for message in post.messages):
        for message in post.messages:
            if message.reply_to == root:
                message.reply_to = None
                tally.noted["comment on a post that is not in the input: a root"] += 1


def _message(record: RedditRecord, place: str, has_parent_column: bool) -> Message:
    root = f"t3_{record.post}"  # posts and comments are numbered apart, so their bare ids can clash
    if record.is_post:
        return Message(root, record.author, record.title_and_text, timestamp=record.timestamp, place=place)
    if record.id == record.post and record.parent is None:  # a table of comments that opens with the post's text
        return Message(root, record.author, record.text, timestamp=record.timestamp, place=place)
    return Message(
        record.id,
        record.author,
        record.text,
        record.parent or root,
        timestamp=record.timestamp,
        inferred=not has_parent_column,
        place=place,
    )
