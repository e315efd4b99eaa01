"""The options of a build that take more than a value: columns, subreddits, opt-outs and a linker."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.finding import find_files
from hetermpc.data_loaders.io.files import PathLike, read_lines
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.rows import cell_text, container_of, first_of, opening_names, read_rows
from hetermpc.data_loaders.readers.irc import LOG_SUFFIX, annotated_channel
from hetermpc.data_loaders.threads.learned_links import LearnedLinker

COLUMNS = (
    *("conversation_id", "id", "reply_to", "speaker", "text", "addressee", "timestamp", "split"),
    *("persona", "addressee_persona", "post_id", "comment_id", "link_id", "parent_id"),
    *("title", "selftext", "author", "body", "created_utc", "situation", "comment"),
)
_NAME_COLUMNS = ("speaker", "author", "user", "username", "name")


def column_mapping(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    """From a dict or from `ours=theirs` pairs."""
    texts = [given] if isinstance(given, str) else given
    pairs = given.items() if isinstance(given, Mapping) else [text.partition("=")[::2] for text in texts]
    for ours, theirs in pairs:
        if column_name(ours) not in COLUMNS or not column_name(theirs):
            raise InputError(
                f"Cannot map the column {ours!r}. Write --column OURS=YOURS, with OURS one of {', '.join(COLUMNS)}."
            )
    return {column_name(ours): theirs for ours, theirs in pairs}


def subreddit_names(given: str | Sequence[str]) -> frozenset[str]:
    """In lower case and without `r/`, from names with commas between them."""
    names = given.split(",") if isinstance(given, str) else [name for text in given for name in text.split(",")]
    return frozenset(name.strip(" /").lower().removeprefix("r/") for name in names if name.strip())


def names_to_exclude(given: PathLike | Sequence[PathLike]) -> tuple[list[str], list[str]]:
    """The entries for `OptOuts` that files list, and those given directly."""
    listed, typed = [], []
    for item in [given] if isinstance(given, str | os.PathLike) else given:
        if isinstance(item, os.PathLike) or Path(item).is_file():
            listed += _entries_in(Path(item))
        else:
            typed += [item] if item.strip(" ,") else []
    return listed, typed


def _entries_in(path: Path) -> list[str]:
    """A table with a column of names, or bare lines. In doubt every cell counts, which is the safe side."""
    if container_of(path) != "delimited" or any(
        len(names) > 1 and names & set(_NAME_COLUMNS) for names in opening_names(path)
    ):
        names = [first_of(row, _NAME_COLUMNS) for _, row in read_rows(path, [_NAME_COLUMNS])]
        entries = [f'"{name}"' for name in names]  # in quotes, a name is never divided at a comma
    else:
        entries = [cell_text(line) for line in read_lines(path)]
        if entries and column_name(entries[0].strip('",;')) == "speaker":
            del entries[0]
    entries = [entry for entry in entries if entry.strip('",;\t ')]
    if not entries:
        raise InputError(f"{path}: no names in this list of people to exclude. Fill it in, or leave the option out.")
    return entries


def linker_from(path: Path, seed: int) -> LearnedLinker:
    """A linker fitted to the annotated IRC logs at `path`."""
    logs = [file for file in find_files(path).values() if file.name.endswith(LOG_SUFFIX)]
    if not logs:
        raise InputError(
            f"{path}: no annotated IRC logs to learn links from. Give X.ascii.txt and X.annotation.txt files."
        )
    return LearnedLinker(map(annotated_channel, logs), seed)
