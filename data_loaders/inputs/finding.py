"""Which files under a folder or in a zip hold conversations."""

from pathlib import Path

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File, files_under, folder_of
from hetermpc.data_loaders.io.rows import TABLE_SUFFIXES, is_dump
from hetermpc.data_loaders.readers import convokit, slack
from hetermpc.data_loaders.readers.irc import LINKS_SUFFIX, LOG_SUFFIX, looks_like_log


def find_files(path: Path, text_files: bool = False) -> dict[tuple[str, ...], File]:
    """`path` itself, or the conversation files at any depth under it, by the parts of their paths within it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder. Check the path.")
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return {(): _log_of(path)}
    files = files_under(path)
    # The other files of these exports describe people and channels. Their readers open those that they need.
    exports = {
        parts[:-1] for parts in files if parts[-1] in convokit.UTTERANCE_FILES and convokit.is_export(files[parts])
    }
    workspaces = {parts[:-2] for parts in files if len(parts) > 1 and slack.is_day(files[parts])}
    found = {}
    for parts, file in files.items():
        name = file.name.lower()
        if parts[:-1] in exports:
            wanted = name in convokit.UTTERANCE_FILES
        elif parts[:-1] in workspaces and name.endswith(".json") and not name.startswith(("speakers.", "histories.")):
            wanted = slack.is_day(file)
        elif name.endswith((".txt", ".log")) and not name.endswith((LOG_SUFFIX, LINKS_SUFFIX)):
            wanted = (text_files and name.endswith(".txt")) or looks_like_log(file)
        else:
            wanted = is_dump(file) or name.endswith((*TABLE_SUFFIXES, LOG_SUFFIX, LINKS_SUFFIX))
        if wanted:
            found[*parts[:-1], _log_of(file).name] = _log_of(file)
    if not found:
        raise InputError(f"{path}: no conversation files in it. See docs/formats.md for what is read.")
    return found


def _log_of(file: File) -> File:
    """An IRC log, given either file of the pair."""
    is_links = file.name.endswith(LINKS_SUFFIX)
    return folder_of(file) / (file.name.removesuffix(LINKS_SUFFIX) + LOG_SUFFIX) if is_links else file
