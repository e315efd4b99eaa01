"""Reddit comments and submissions, as Pushshift and Arctic Shift publish them or as a table with their columns."""

import html
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import Table, cell_text, container_of, optional_text, read_rows
from hetermpc.data_loaders.io.times import LAST_SECOND, parse_time
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import DELETED, Conversation, Message
from hetermpc.data_loaders.threads.repair import add_message

_ESCAPED = re.compile(r"&(?:amp|lt|gt);")


def recognises(preview: Preview) -> bool:
    signs = (("link_id", "body"), ("id", "title", "selftext"), ("id", "title", "subreddit"))
    return any(preview.has_fields(*sign) for sign in signs)


def read_reddit(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """A conversation is a post with its comments. Without the post, each top-level comment is a root."""
    posts: dict[str, Conversation] = {}
    for table in tables:
        is_dump = isinstance(table, File) and container_of(table) == "json" and not reading.columns
        # Dumps have some 50 fields a record, whose names need no tidying.
        rows = read_json_records(table) if is_dump else read_rows(table, [("id",), ("body", "title")], reading.columns)
        for place, row in reading.counted(rows):
            if not reading.is_other_subreddit(row.get("subreddit")):
                post, message = _message(row, place)
                if post not in posts:
                    posts[post] = Conversation(post, exported=True)
                add_message(posts[post], message)
    yield from posts.values()


def _message(row: Mapping[str, Any], place: str) -> tuple[str, Message]:
    name, link = _bare(row.get("id")), row.get("link_id")
    if not name or not ("body" in row if link else "title" in row):
        raise InputError(
            f"{place}: neither a comment (id, link_id, body) nor a submission (id, title). Correct or remove it."
        )
    if link:
        post, text, parent = _bare(link), cell_text(row["body"]), row.get("parent_id")
        is_top = not optional_text(parent) or str(parent).startswith("t3_")
        is_top = is_top or (not str(parent).startswith("t1_") and _bare(parent) == post)
        reply_to = f"t3_{post}" if is_top else _bare(parent)
    else:
        body = cell_text(row.get("selftext"))
        post, text = name, f"{cell_text(row['title'])}\n{'' if body in DELETED else body}".strip()
        name, reply_to = f"t3_{name}", None  # posts and comments are numbered apart, so their bare ids can clash
    time = row.get("created_utc")
    return post, Message(
        name,
        sys.intern(cell_text(row.get("author"))),
        _ESCAPED.sub(lambda match: html.unescape(match[0]), text) if "&" in text else text,
        reply_to,
        timestamp=float(time) if type(time) is int and abs(time) < LAST_SECOND else parse_time(cell_text(time), place),
        place=place,
    )


def _bare(identifier: object) -> str:
    """Without its `t1_` or `t3_`. Pushshift's API gives some ids as numbers, which Reddit writes in base 36."""
    if type(identifier) is int and identifier >= 0:
        digits = ""
        while identifier or not digits:
            identifier, digit = divmod(identifier, 36)
            digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
        return digits
    text = cell_text(identifier)
    return text[3:] if text.startswith(("t1_", "t3_")) else text
