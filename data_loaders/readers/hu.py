"""The JSON lines of Hu et al. 2019, which HeterMPC uses: a context and one answer a line."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Conversation, Message, Tally

FIELDS = ("context", "answer", "relation_at", "ctx_spk", "ctx_adr", "ans_idx", "ans_spk", "ans_adr")
UNKNOWN = -1
_STRAY_DIGIT = re.compile(r"\s[01]$")  # some releases glued a label to the text


def recognises(preview: Preview) -> bool:
    return "context" in preview.record and "text" not in preview.record


def read_hu(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    for file in files:
        yield from _conversations(file, reading.tally)


def _conversations(path: File, tally: Tally) -> Iterator[Conversation]:
    for number, (place, record) in enumerate(read_json_records(path), 1):
        name = f"{path.stem}:{number}"
        if problem := _problem(record):
            raise InputError(f"{place}: {problem}. Correct the line as in docs/exports.md, or remove it.")
        size = len(record["context"])
        parents = dict(sorted(map(tuple, record["relation_at"]))) | {size: record["ans_idx"]}
        tally.noted["several parents: the latest is kept"] += len(record["relation_at"]) + 1 - len(parents)
        turns = zip(
            [*record["context"], record["answer"]],
            [*record["ctx_spk"], record["ans_spk"]],
            [*record["ctx_adr"], record["ans_adr"]],
            strict=True,
        )
        messages = [
            Message(
                id=str(index),
                speaker="" if speaker == UNKNOWN else f"{name}/{speaker}",  # numbers mean nothing across lines
                text=cell_text(text),
                reply_to=None if parents.get(index, UNKNOWN) == UNKNOWN else str(parents[index]),
                addressee=None if addressee == UNKNOWN else f"{name}/{addressee}",
                context_only=index < size,
                place=place,
            )
            for index, (text, speaker, addressee) in enumerate(turns)
        ]
        tally.noted["text ends in a stray 0 or 1: kept"] += sum(bool(_STRAY_DIGIT.search(m.text)) for m in messages)
        yield Conversation(name, messages, excerpt=True)


def _is_list(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _problem(record: dict[str, Any]) -> str | None:
    if missing := [name for name in FIELDS if name not in record]:
        return f"no field {', '.join(missing)}"
    if not _is_list(record["context"], str) or not isinstance(record["answer"], str):
        return "context must be a list of texts, and answer a text"
    size = len(record["context"])
    for name in ("ctx_spk", "ctx_adr"):
        if not _is_list(record[name], int) or len(record[name]) != size:
            return f"{name} must hold one whole number for each of the {size} context messages"
    if not _is_list([record["ans_idx"], record["ans_spk"], record["ans_adr"]], int):
        return "ans_idx, ans_spk and ans_adr must be whole numbers"
    if not UNKNOWN <= record["ans_idx"] < size:
        return f"ans_idx is {record['ans_idx']}, but the context has positions 0 to {size - 1}"
    links = record["relation_at"]
    if not _is_list(links, list) or not all(
        _is_list(link, int) and len(link) == 2 and 0 <= link[0] < size and UNKNOWN <= link[1] < size for link in links
    ):
        return f"relation_at must hold [child, parent] pairs of positions from 0 to {size - 1}"
    return None
