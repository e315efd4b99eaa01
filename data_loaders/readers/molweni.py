"""Molweni (Li et al. 2020): excerpts of Ubuntu IRC, whose discourse relations serve as reply links."""

from collections.abc import Iterator, Sequence
from typing import Any

from hetermpc.data_loaders.io.archives import File
from hetermpc.data_loaders.io.files import read_json_records
from hetermpc.data_loaders.io.preview import Preview
from hetermpc.data_loaders.io.rows import cell_text
from hetermpc.data_loaders.reading import Reading, expecting
from hetermpc.data_loaders.records import Conversation, Message, Tally

_WHAT = "a Molweni dialogue"


def recognises(preview: Preview) -> bool:
    wrapped = preview.record.get("data")
    return "edus" in preview.record or (isinstance(wrapped, dict) and "dialogues" in wrapped)


def read_molweni(files: Sequence[File], reading: Reading) -> Iterator[Conversation]:
    """The reading-comprehension release wraps its dialogues in `data`; the discourse release is a bare list."""
    for file in files:
        with expecting(file, _WHAT):
            dialogues = [
                dialogue
                for _, record in read_json_records(file)
                for dialogue in (record["data"]["dialogues"] if "data" in record else [record])
            ]
        for number, dialogue in enumerate(dialogues, 1):
            with expecting(place := f"{file}, dialogue {number}", _WHAT):
                messages = _messages(dialogue, place, reading.tally)
            yield Conversation(f"{file.name.partition('.')[0]}:{number}", messages, excerpt=True)


def _messages(dialogue: dict[str, Any], place: str, tally: Tally) -> list[Message]:
    parents: dict[int, set[int]] = {}
    for relation in dialogue["relations"]:
        parent, child = sorted((int(relation["x"]), int(relation["y"])))  # a few relations point back in time
        parents.setdefault(child, set()).add(parent)
    tally.noted["several parents: the latest is kept"] += sum(len(choices) > 1 for choices in parents.values())
    return [
        Message(
            str(index),
            cell_text(unit["speaker"]),
            cell_text(unit["text"]),
            str(max(parents[index])) if index in parents else None,
            place=place,
        )
        for index, unit in enumerate(dialogue["edus"])
    ]
