"""Situations with comments: Reddit exports, Plepi et al.'s release, the plain format, or one flat table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.reddit_records import (
    TEXT_COLUMNS,
    TITLE_COLUMNS,
    RedditRecord,
    bare_id,
    reddit_record,
    reddit_rows,
    reddit_text,
)
from hetermpc.data_loaders.io.rows import Row, Table, cell_text, first_of, optional_text
from hetermpc.data_loaders.perspective.precedents import situation_key
from hetermpc.data_loaders.readers.plain import loose_id, parse_split
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import DELETED, Message
from hetermpc.data_loaders.threads.bots import is_bot

_COMMENT_COLUMNS = ("comment", *TEXT_COLUMNS)
_SITUATION_ID_COLUMNS = ("situation_id", "post_id", "conversation_id")
_BODY_COLUMNS = ("selftext", "fulltext")  # only a post has these
_DISTINCTIVE_BODY = 100  # characters; a shorter one, such as "see title", recurs by chance


@dataclass
class Posts:
    """Everything is by post id."""

    situations: dict[str, Message] = field(default_factory=dict)
    comments: dict[str, list[Message]] = field(default_factory=dict)  # direct replies only
    repost_keys: dict[str, list[str]] = field(default_factory=dict)  # two postings of one situation share one


def read_posts(
    tables: Iterable[tuple[Table, str | None]], with_body: bool, reading: Reading, label_column: str | None = None
) -> Posts:
    """Read (table, split) pairs. With a `label_column`, each comment's `verdict` is its cell there, if it has one."""
    reader = _Reader(with_body, reading, label_column and column_name(label_column))
    for table, split in tables:
        reader.read(table, split)
    return reader.finish()


class _Reader:
    def __init__(self, with_body: bool, reading: Reading, label_column: str | None) -> None:
        self.with_body, self.reading, self.label_column = with_body, reading, label_column
        self.tally = reading.tally
        self.posts = Posts()
        self.comment_count = 0
        self.comment_columns: dict[str, None] = {}  # gathered until the label column turns up
        # A title with a text is a post, unless the input turns out to have no comments: then it is a flat table.
        self.undecided: list[tuple[Row, str, str | None]] = []
        self.plain_replies: list[tuple[str, Message, str]] = []  # each with its post and its parent
        self.repeated_titles: dict[str, Message] = {}  # situations as the rows of their comments give them
        self.numbered: dict[str, str] = {}  # ids for situations that have none, by text
        self.flat_ids: set[tuple[str, str]] = set()
        self.flat_rows: set[tuple[str, str, str, str | None]] = set()

    def read(self, table: Table, split: str | None) -> None:
        contents = (*TITLE_COLUMNS, *_COMMENT_COLUMNS, *filter(None, [self.label_column]))
        rows = reddit_rows(table, [contents], self.reading.columns, several_kinds=True, tally=self.tally)
        for place, row in self.reading.counted(rows):
            if self.reading.is_other_subreddit(row.get("subreddit")):
                continue
            has_title = any(name in row for name in TITLE_COLUMNS)
            if "conversation_id" in row and ("reply_to" in row or not has_title):
                self._read_plain(row, place, split)
                continue
            record = reddit_record(row, place)
            if not record.is_post:
                self._read_comment(record, row, place, split)
            elif first_of(row, ("comment",)):
                self._read_flat(row, place, split)
            elif self._could_be_flat(row):
                self.undecided.append((row, place, split))
            else:
                self._add_post(record, f"t3_{record.post}", place)

    def finish(self) -> Posts:
        is_flat = not self.comment_count or bool(self.flat_ids)
        for row, place, split in self.undecided:
            if is_flat and (self.label_column is None or self.label_column in row):
                self._read_flat(row, place, split)
            else:
                record = reddit_record(row, place)
                self._add_post(record, f"t3_{record.post}", place)
        situations = self.posts.situations
        for post, situation in self.repeated_titles.items():
            if post not in self.posts.repost_keys:  # a row of its own comes first, even if that was deleted
                situations[post] = situation
                self.posts.repost_keys[post] = _repost_keys(situation.text, "")
        for post, comment, parent in self.plain_replies:
            is_direct = post not in situations or situations[post].id in (parent, loose_id(parent))
            self._add_comment(post, comment, is_direct)
        self._require_label_column()
        return self.posts

    def _could_be_flat(self, row: Row) -> bool:
        if self.label_column in row or "comment" in row:
            return True
        has_text = any(name in row for name in TEXT_COLUMNS)
        return has_text and not any(name in row for name in _BODY_COLUMNS)

    def _read_plain(self, row: Row, place: str, split: str | None) -> None:
        post, name = cell_text(row["conversation_id"]), cell_text(row.get("id"))
        if not post or not name:
            raise InputError(f"{place}: the message has no id or no conversation_id. Fill it in, or remove the row.")
        record = reddit_record(row, place)
        text, parent = first_of(row, (*TITLE_COLUMNS, "text")), cell_text(row.get("reply_to"))
        if loose_id(parent) is None:
            body = first_of(row, (*_BODY_COLUMNS, "body"))
            self._add_post(record._replace(post=post, title=text, text=body), name, place)
        else:
            record = record._replace(id=name, text=first_of(row, TEXT_COLUMNS))
            self.plain_replies.append((post, self._comment(record, row, place, split), parent))

    def _read_comment(self, record: RedditRecord, row: Row, place: str, split: str | None) -> None:
        post = record.post or first_of(row, _SITUATION_ID_COLUMNS) or self._numbered(record.title)
        if not post:
            raise InputError(
                f"{place}: a comment needs its post's id (post_id or parent_id), or the situation itself. "
                "Add one; or, if this is an author's history, give the file with --histories."
            )
        text = record.text or reddit_text(first_of(row, ("comment",)))
        record = record._replace(id=record.id or f"row-{self.comment_count + 1}", text=text)
        self._note_title(post, record.title, row, place)
        self._add_comment(post, self._comment(record, row, place, split), record.parent is None)

    def _read_flat(self, row: Row, place: str, split: str | None) -> None:
        """A row that holds a situation and one author's judgement of it. Its `id` may be that of either."""
        record = reddit_record(row, place)
        post = bare_id(first_of(row, _SITUATION_ID_COLUMNS)) or self._numbered(record.title)
        if not post:
            raise InputError(f"{place}: the situation is empty. Fill it in, or remove the row.")
        name = first_of(row, ("id",))
        if not name or (post, name) in self.flat_ids:
            name = f"row-{self.comment_count + 1}"
        self.flat_ids.add((post, name))
        record = record._replace(id=name, text=reddit_text(first_of(row, _COMMENT_COLUMNS)))
        comment = self._comment(record, row, place, split)
        content = (post, comment.speaker, comment.text, comment.verdict)
        if content in self.flat_rows and comment.speaker not in DELETED:
            self.tally.skipped["repeated record"] += 1
            return
        self.flat_rows.add(content)
        self._note_title(post, record.title, row, place)
        self._add_comment(post, comment, is_direct=True)

    def _note_author(self, author: str) -> None:
        """So that their name is taken out of other texts even if all of theirs are skipped."""
        if author not in DELETED:
            self.reading.aliases.setdefault(author, set())

    def _numbered(self, situation: str) -> str:
        return situation and self.numbered.setdefault(situation, f"situation-{len(self.numbered) + 1}")

    def _note_title(self, post: str, title: str, row: Row, place: str) -> None:
        if title not in DELETED and post not in self.repeated_titles:
            text = self._situation_text(title, reddit_text(first_of(row, _BODY_COLUMNS)))
            self.repeated_titles[post] = Message(f"t3_{post}", "", text, place=place)

    def _situation_text(self, title: str, body: str) -> str:
        return f"{title}\n{body}".strip() if self.with_body and body not in DELETED else title

    def _add_post(self, record: RedditRecord, message_id: str, place: str) -> None:
        if not record.post:
            raise InputError(f"{place}: the post has no id. Fill it in, or remove the row.")
        self._note_author(record.author)
        self.posts.repost_keys.setdefault(record.post, _repost_keys(record.title, record.text))
        situation = Message(message_id, record.author, self._situation_text(record.title, record.text), place=place)
        if situation.text in DELETED:
            self.tally.skipped["empty or deleted text"] += 1
            return
        first = self.posts.situations.setdefault(record.post, situation)
        if first.text != situation.text:
            raise InputError(
                f"{place}: post {record.post!r} is also at {first.place}, with other text. Keep one of them."
            )
        if first is not situation:
            self.tally.skipped["repeated record"] += 1

    def _comment(self, record: RedditRecord, row: Row, place: str, split: str | None) -> Message:
        self.comment_count += 1
        self._note_author(record.author)
        if self.label_column and self.label_column not in self.comment_columns:
            self.comment_columns |= dict.fromkeys(row)
        label = " ".join(optional_text(row.get(self.label_column)).split()) if self.label_column else ""
        return Message(
            id=record.id,
            speaker=record.author,
            text="" if label and record.text in DELETED else record.text,
            timestamp=record.timestamp,
            verdict=label or None,
            split=split or parse_split(optional_text(row.get("split")), place),
            place=place,
        )

    def _add_comment(self, post: str, comment: Message, is_direct: bool) -> None:
        if comment.text in DELETED and comment.verdict is None:
            self.tally.skipped["no label" if self.label_column else "empty or deleted text"] += 1
        elif is_bot(comment.speaker, comment.text):
            self.tally.skipped["bot"] += 1
        elif not is_direct:
            self.tally.skipped["reply to another comment"] += 1
        else:
            self.posts.comments.setdefault(post, []).append(comment)

    def _require_label_column(self) -> None:
        if self.label_column and self.label_column not in self.comment_columns:
            columns = self.comment_columns or dict.fromkeys(self.undecided[0][0] if self.undecided else ())
            listed = f" They have {', '.join(list(columns)[:20])}." if columns else ""
            raise InputError(f"The judgements have no column {self.label_column!r}.{listed} Correct --label-column.")


def _repost_keys(title: str, body: str) -> list[str]:
    keys = [situation_key(title)]
    return [*keys, situation_key(body)] if len(body) >= _DISTINCTIVE_BODY else keys
