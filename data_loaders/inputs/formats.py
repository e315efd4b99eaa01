"""The registry of readers: telling the format of a file, and handing it to its reader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.lookalikes import what_it_seems
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import Table
from hetermpc.data_loaders.readers import (
    convokit,
    discord,
    hu,
    irc,
    molweni,
    nested,
    plain,
    reddit,
    slack,
    slides,
    telegram,
    transcripts,
    whatsapp,
)
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation
from hetermpc.data_loaders.registry import Registry

ReadFunction = Callable[[Sequence[Table], Reading], Iterable[Conversation]]
DEFAULT_FORMAT = "plain"
_PLAIN_COLUMNS = {"conversation_id", "speaker", "text", "reply_to"}  # to map one of these is to ask for that format


@dataclass(frozen=True)
class Reader:
    """One format, as `register_reader` describes it."""

    read: ReadFunction
    recognises: Callable[[Preview], bool] | None
    companions: tuple[str, ...]
    reads_frames: bool


READERS = Registry[Reader]("format")


def register_reader(
    name: str,
    read: ReadFunction,
    *,
    recognises: Callable[[Preview], bool] | None = None,
    companions: Sequence[str] = (),
    reads_frames: bool = False,
) -> None:
    """Add a format, which `build_graphs` then finds by itself or takes by name.

    Args:
        name: What `build_graphs(format=...)` and `--format` call it.
        read: A function of `(files, reading)` that yields `Conversation`s. It gets all files of its format at once,
            since a conversation may span them. A file may lie in a zip, so use its own `open` or `read_text`.
        recognises: A function that says from a `Preview` whether a file is of this format. The reader that was
            registered last is asked first. Without it, the format is only used when it is named.
        companions: Patterns for the other files of an export, such as `"media/*"` or `"../users.json"`, from the
            folder of a recognised file. They are passed over, whatever they hold. `*` also matches `/`.
        reads_frames: Whether `read` also takes DataFrames and lists of dicts.

    Returns:
        Nothing.

    Example:
        >>> def read_chat(files, reading):
        ...     for file in files:
        ...         rows = (line.split("|") for line in file.read_text(encoding="utf-8").splitlines())
        ...         messages = [Message(id, speaker, text, parent or None) for id, parent, speaker, text in rows]
        ...         yield Conversation(file.stem, messages)
        >>> hetermpc.register_reader("chat", read_chat, recognises=lambda preview: preview.name.endswith(".chat"))
    """
    READERS.register(name, Reader(read, recognises, tuple(companions), reads_frames))


def recognised_format(preview: Preview) -> str | None:
    """The name of the latest registered reader that recognises the file or table, if any does."""
    for name, reader in reversed(list(READERS.items())):
        can_read = preview.file is not None or reader.reads_frames
        if can_read and reader.recognises is not None and reader.recognises(preview):
            return name
    return None


def detect_format(table: Table) -> str:
    """The format of a file or table. What no reader recognises is taken for a plain table."""
    return recognised_format(Preview(table)) or DEFAULT_FORMAT


def read_conversations(tables: Sequence[Table], reading: Reading) -> Iterator[Conversation]:
    """Hand each reader all the files of its format at once."""
    groups: dict[str, list[Table]] = {name: [] for name in READERS}
    for table in tables:
        groups[_format_of(table, reading)].append(table)
    for name, group in groups.items():
        try:
            yield from READERS[name].read(group, reading) if group else ()
        except InputError as error:
            raise InputError(_explained(str(error), group, name)) from None


def _explained(error: str, tables: Sequence[Table], format: str) -> str:
    """A reader's error, or a better one if the file that it names is of another kind."""
    for table in tables:
        if isinstance(table, File) and error.startswith((f"{table},", f"{table}:")):
            preview = Preview(table)
            actual = recognised_format(preview)
            if actual is None and (description := what_it_seems(preview)):
                return f"{table}: this {description}"
            if actual not in (None, format):
                return f"{error} It was read as {format}, but seems to be {actual}: pass --format {actual}."
    return error


def _format_of(table: Table, reading: Reading) -> str:
    if reading.format and (isinstance(table, File) or READERS.require(reading.format).reads_frames):
        return reading.format
    preview = Preview(table, reading.columns)
    if any(preview.has_fields(column_name(reading.columns[ours])) for ours in _PLAIN_COLUMNS & reading.columns.keys()):
        return DEFAULT_FORMAT
    known = reading.formats.get(str(table)) if isinstance(table, File) else None
    return known or recognised_format(preview) or DEFAULT_FORMAT


def _is_slides(preview: Preview) -> bool:
    return preview.has_fields("speaker_id", "utterance_id") or preview.has_fields("speaker", "addressee", "utterance")


def _is_plain(preview: Preview) -> bool:
    return preview.has_fields("conversation_id", "id", "speaker", "text")


# From the vaguest signs to the surest, since the last is asked first.
register_reader("transcript", transcripts.read_transcripts, recognises=transcripts.recognises)
register_reader("nested", nested.read_nested, recognises=nested.recognises, reads_frames=True)
register_reader("hu", hu.read_hu, recognises=hu.recognises)
register_reader("molweni", molweni.read_molweni, recognises=molweni.recognises)
register_reader("reddit", reddit.read_reddit, recognises=reddit.recognises, reads_frames=True)
register_reader("slides", slides.read_slides, recognises=_is_slides, reads_frames=True)
register_reader("plain", plain.read_plain, recognises=_is_plain, reads_frames=True)

register_reader("irc-raw", irc.read_raw, recognises=irc.recognises_raw)
register_reader("irc", irc.read_annotated, recognises=irc.recognises_annotated, companions=irc.COMPANIONS)
register_reader("discord", discord.read_discord, recognises=discord.recognises, companions=discord.COMPANIONS)
register_reader("slack", slack.read_slack, recognises=slack.recognises, companions=slack.COMPANIONS)
register_reader("convokit", convokit.read_convokit, recognises=convokit.recognises, companions=convokit.COMPANIONS)
register_reader("whatsapp", whatsapp.read_whatsapp, recognises=whatsapp.recognises, companions=whatsapp.COMPANIONS)
register_reader("telegram", telegram.read_telegram, recognises=telegram.recognises, companions=telegram.COMPANIONS)
