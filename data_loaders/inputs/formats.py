"""Telling the format of a file, and handing it to its reader."""

from collections.abc import Callable, Iterator, Sequence

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.rows import Table, container_of, opening_names
from hetermpc.data_loaders.readers import convokit, discord, hu, irc, molweni, plain, reddit, slack, slides
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation

READERS: dict[str, Callable[[Sequence[Table], Reading], Iterator[Conversation]]] = {
    "irc": irc.read_annotated,
    "irc-raw": irc.read_raw,
    "hu": hu.read_hu,
    "molweni": molweni.read_molweni,
    "reddit": reddit.read_reddit,
    "convokit": convokit.read_convokit,
    "slack": slack.read_slack,
    "discord": discord.read_discord,
    "slides": slides.read_slides,
    "plain": plain.read_plain,
}
_OF_TABLES = ("plain", "slides", "reddit")  # the formats that any table can hold
# The columns or fields that tell a format, in the order in which they are tried.
_SIGNS = (
    ("plain", {"conversation_id", "id", "speaker", "text"}),
    ("slides", {"speaker_id", "utterance_id"}),
    ("slides", {"speaker", "addressee", "utterance"}),
    ("reddit", {"link_id", "body"}),
    ("reddit", {"id", "title", "selftext"}),
    ("reddit", {"id", "title", "subreddit"}),
    ("plain", {"text"}),
    ("molweni", {"edus"}),
    ("molweni", {"data"}),
    ("hu", {"context"}),
    ("discord", {"channel", "messages"}),
)


def detect_format(table: Table) -> str:
    if isinstance(table, File):
        if table.name.endswith(irc.LOG_SUFFIX):
            return "irc"
        if table.name in convokit.UTTERANCE_FILES and convokit.is_export(table):
            return "convokit"
        if slack.is_day(table):
            return "slack"
        if irc.looks_like_log(table):
            return "irc-raw"
    rows, is_json = opening_names(table), isinstance(table, File) and container_of(table) == "json"
    matching = (name for name, sign in _SIGNS if (is_json or name in _OF_TABLES) and any(sign <= row for row in rows))
    return next(matching, "plain")


def read_conversations(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """A reader gets all files of its format at once, since a conversation may span them."""
    groups: dict[str, list[Table]] = {name: [] for name in READERS}
    for table in tables:
        given = reading.format or ("plain" if reading.columns else None)
        fits = isinstance(table, File) or given in _OF_TABLES
        groups[given if given and fits else detect_format(table)].append(table)
    for name, group in groups.items():
        if group:
            yield from READERS[name](group, reading)
