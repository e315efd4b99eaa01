"""Reddit's posts and comments, from wherever they come. Both tasks and authors' histories are read through this."""

import html
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.headers import Columns, column_name, require
from hetermpc.data_loaders.io.rows import NotTextError, Row, Table, cell_text, container_of, optional_text, read_rows
from hetermpc.data_loaders.io.times import LAST_SECOND, parse_time
from hetermpc.data_loaders.records import DELETED, Tally

# Each field's names in dumps, in tables saved from PRAW, and in Plepi et al.'s release. The first with a value is used.
AUTHOR_COLUMNS = ("author", "author_name", "speaker")
TEXT_COLUMNS = ("body", "text", "comment_body")
TITLE_COLUMNS = ("title", "situation", "post_title")
ID_COLUMNS = ("id", "comment_id", "post_id", "submission_id")
_ANY_TITLE_COLUMNS = (*TITLE_COLUMNS, "link_title")
_POST_TEXT_COLUMNS = ("selftext", "fulltext", "body", "text")
_POST_COLUMNS = ("post_id", "submission_id", "submission")
_TIME_COLUMNS = ("created_utc", "timestamp", "created")

REMOVED = "[removed]"
_REMOVED = re.compile(
    r"\[ ?(?:removed|deleted|unavailable)(?: by (?:user|moderator|reddit\b.{0,200}))? ?\]", re.IGNORECASE | re.DOTALL
)
_OVERWRITTEN = "This post was mass deleted and anonymized with"  # ends the random words that Redact leaves behind
_ESCAPE = re.compile(r"&(?:amp|lt|gt);")
_CODE_OR_ENTITY = re.compile(r"`[^`]*`|^(?: {4}|\t).*|(?P<entity>&#?\w{2,31};)", re.MULTILINE)
_SPACER = re.compile(r"^\u200b$\n{0,2}|\u200b", re.MULTILINE)  # the editor's way to keep an empty paragraph
_LONGEST_ID = 8  # in base 36. In base 10, any id since 2007 is longer.


class RedditRecord(NamedTuple):
    """A post or a comment. Ids have no `t1_` or `t3_`, and whatever the record does not give is empty."""

    is_post: bool
    id: str
    post: str  # a post's own id
    parent: str | None  # the comment that it answers; None for a post or a comment on the post
    author: str  # `[deleted]` for a deleted account
    title: str  # a post's own, or that of a comment's post; empty if it was removed
    text: str  # a comment's, or a post's below its title; `[removed]` if it was removed in any way
    timestamp: float | None

    @property
    def title_and_text(self) -> str:
        """A post as one message."""
        return f"{self.title}\n{'' if self.text in DELETED else self.text}".strip()


def reddit_rows(
    table: Table,
    required: Columns,
    columns: Mapping[str, str] | None = None,
    several_kinds: bool = False,
    tally: Tally | None = None,
) -> Iterator[tuple[str, Row]]:
    """Like `read_rows`, but the posts and comments inside a thread's JSON or an API's reply are rows too."""
    if not isinstance(table, File) or container_of(table) != "json":
        yield from read_rows(table, required, columns, several_kinds)
        return
    records = read_json_records(table)
    for number, (place, record) in enumerate(records):
        if not number and not is_nested(record) and (columns or any(name != column_name(name) for name in record)):
            yield from read_rows(table, required, columns, several_kinds)
            return
        # Reddit's own field names need no tidying, and a dump has some 50 of them in each record.
        for row_place, row in _unwrapped(record, place, tally) if is_nested(record) else [(place, record)]:
            if any(map(row.keys().isdisjoint, required)):
                require(required, row, row_place)
            yield row_place, row


def is_nested(record: Mapping[str, Any]) -> bool:
    """Whether a JSON object wraps posts or comments, as Reddit's listings, APIs' replies and BDFR's archives do."""
    if "id" not in record:
        return isinstance(record.get("data"), dict | list)
    return "kind" in record or isinstance(record.get("comments"), list) or type(record.get("replies")) in (list, dict)


def _unwrapped(record: Row, place: str, tally: Tally | None) -> Iterator[tuple[str, Row]]:
    """Each post and comment, before its replies."""
    waiting: list[Any] = [record]
    while waiting:
        node = waiting.pop()
        if isinstance(node, list):
            waiting += reversed(node)
        elif not isinstance(node, dict):
            continue  # a comment without replies has an empty string for them
        elif node.get("kind") == "more":
            if tally is not None:
                tally.noted["link to more comments, which the file does not hold"] += 1
        elif "data" in node:
            waiting.append(node["data"])
        elif "children" in node and "id" not in node:
            waiting.append(node["children"])
        else:
            yield f"{place}, id {node.get('id')!r:.20}", node
            waiting += [node.get("replies"), node.get("comments")]


def reddit_record(row: Mapping[str, Any], place: str) -> RedditRecord:
    """Read a row as a post if it has a title and nothing that only a comment has."""
    try:
        return _record(row, place)
    except NotTextError as error:
        raise InputError(f"{place}: {error}") from None


def _record(row: Mapping[str, Any], place: str) -> RedditRecord:
    own_id = _first(row, ("comment_id", "id"))
    post = _reference(row.get("link_id"), row) or _first(row, _POST_COLUMNS)
    parent = _reference(row.get("parent_id"), row)
    is_post = not parent and _is_post(row, own_id, post)
    if not post and not parent.startswith("t1_"):
        post = own_id if is_post else parent  # Plepi et al. give only a comment's parent, which is the post
    post = bare_id(post)
    answers_post = parent in ("", post) or parent.startswith("t3_")
    author = _first(row, AUTHOR_COLUMNS)
    title = _first(row, _ANY_TITLE_COLUMNS)
    title = title and reddit_text(title)
    return RedditRecord(
        is_post,
        post if is_post else bare_id(own_id),
        post,
        None if answers_post else bare_id(parent),
        "[deleted]" if author == "None" else sys.intern(author),  # PRAW's author of a deleted account, as text
        "" if title == REMOVED else title,
        reddit_text(_first(row, _POST_TEXT_COLUMNS if is_post else TEXT_COLUMNS)),
        _timestamp(row, place),
    )


def _is_post(row: Mapping[str, Any], own_id: str, post: str) -> bool:
    """A table of comments may repeat the post's title on each row, and a table of both kinds leaves theirs empty."""
    if row.keys().isdisjoint(TITLE_COLUMNS) or _first(row, ("comment_id", "link_id")):
        return False
    return bool(_first(row, TITLE_COLUMNS)) or not own_id or bare_id(post) in ("", bare_id(own_id))


def reddit_text(text: str) -> str:
    """The text as Reddit shows it, or `[removed]`.

    Reddit escapes `&`, `<` and `>` in Markdown that may hold entities of its own, which stay as they are in code.
    """
    if (text.startswith("[") and _REMOVED.fullmatch(text)) or text.find(_OVERWRITTEN, -150) >= 0:
        return REMOVED
    if "&" not in text:
        return text
    text = _ESCAPE.sub(lambda match: html.unescape(match[0]), text)
    text = _CODE_OR_ENTITY.sub(_shown, text)
    return cell_text(_SPACER.sub("", text))


def _shown(match: re.Match[str]) -> str:
    if not match["entity"]:
        return match[0]
    character = html.unescape(match[0])
    return character if len(character) <= 2 else match[0]  # `&notes;` is no entity, though `&not` is one


def bare_id(identifier: str) -> str:
    """An id without the `t1_` of a comment or the `t3_` of a post."""
    return identifier[3:] if identifier.startswith(("t1_", "t3_")) else identifier


def _first(row: Mapping[str, Any], names: tuple[str, ...]) -> str:
    for name in names:
        if name in row and (text := cell_text(row[name])):
            return text
    return ""


def _reference(cell: object, row: Mapping[str, Any]) -> str:
    """Pushshift's API gives references in base 10. A table that numbers its own rows means its own numbers."""
    if isinstance(cell, str) and cell.startswith(("t1_", "t3_")):
        return cell.rstrip()
    text = optional_text(cell)
    own_id, digits = row.get("comment_id", row.get("id")), text.removesuffix(".0")
    if not isinstance(own_id, str) or not (digits.isascii() and digits.isdigit()) or len(digits) > 20:
        return text
    is_in_base_10 = not isinstance(cell, str) or len(digits) > _LONGEST_ID >= len(bare_id(own_id))
    return _base_36(int(digits)) if is_in_base_10 else digits


def _base_36(number: int) -> str:
    digits = ""
    while number or not digits:
        number, digit = divmod(number, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits


def _timestamp(row: Mapping[str, Any], place: str) -> float | None:
    seconds = row.get("created_utc")
    if isinstance(seconds, int | float) and 0 < seconds < LAST_SECOND:
        return float(seconds)
    return parse_time(_first(row, _TIME_COLUMNS), place)
