"""Continuing conversations for several turns, with many threads in one batch."""

import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Source
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.writing import check_output, write_text
from hetermpc.data_loaders.persona_cells import persona_cell
from hetermpc.data_loaders.personas import Persona
from hetermpc.data_loaders.records import Message
from hetermpc.data_loaders.threads.bots import is_bot
from hetermpc.graphs.examples import Example
from hetermpc.graphs.people import Moment, People
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import Thread, as_list, last_replies, stored_thread
from hetermpc.inference.model import Model
from hetermpc.inference.replies import named_speakers, with_draws
from hetermpc.reports.pages import check_page, save_simulation
from hetermpc.runtime.progress import progress
from hetermpc.settings.asking import SimulationConfig
from hetermpc.settings.decoding import SampledDecoding

Row = dict[str, Any]
_TABLE_SUFFIXES = (".csv", ".jsonl")
_TABLE_MARKS = ('"generated"', "/simulation-")
_MOST_TURNS = 1_000_000  # in all threads together
_ATTEMPTS = 4  # at a turn that echoes no earlier one
_ECHO_OVERLAP = 0.5  # the share of two messages' words that they have in common
_ECHO_REACH = 50  # messages
_WORD = re.compile(r"\w+")


@dataclass
class _Simulated:
    """One thread as it grows."""

    thread: Thread
    cast: Mapping[str, Persona | None]  # None leaves someone the persona that they have in the thread
    stored_people: Mapping[str, str]  # as `People.with_pasts` takes them
    moment: Moment
    rng: np.random.Generator


def simulate(
    model: Model,
    source: Source = None,
    *,
    conversation: str | Sequence[str] = (),
    as_speaker: str | Sequence[str] = (),
    persona: str | Sequence[str] = (),
    speakers: Source = None,
    out: PathLike | None = None,
    html: PathLike | None = None,
    **settings: Any,
) -> list[Row]:
    """Continue conversations among chosen people or personas.

    Each turn is sampled. One that echoes an earlier message of its thread is sampled again, up to three times.

    Args:
        model: A model of the reply task.
        source: The conversations: a file, a DataFrame, a list of dicts or a graph store; by default the model's own.
        conversation: One id or several. By default, all of the user's own, or the first held-out ones of a store.
        as_speaker: People of the store who take part, with their personas, disclosures and history.
        persona: Personas of newcomers who take part, as `persona-1`, `persona-2` and so on. Without these or
            `as_speaker`, each thread's own speakers go on.
        speakers: A speakers file for `source`.
        out: A `.csv` or `.jsonl` file to write.
        html: A page to write.
        **settings: Those of `SimulationConfig`, such as `turns` and `samples`, and of `SampledDecoding`.

    Returns:
        The threads in the plain format, a dict for each message. `generated` is true where the model wrote it.

    Example:
        >>> rows = hetermpc.simulate(model, "chat.csv", persona=["spectator", "expressor"], turns=6, samples=10)
        >>> pandas.DataFrame(rows).query("generated")
    """
    model.require_task("reply")
    own = {name: settings.pop(name) for name in SimulationConfig.__dataclass_fields__ if name in settings}
    config, decoding = SimulationConfig.of(own), SampledDecoding.of(settings)
    table_path = None if out is None else check_output(out, _TABLE_SUFFIXES, [source, speakers], _TABLE_MARKS)
    page_path = None if html is None else check_page(html, [source, speakers])
    if table_path and table_path.suffix.lower() not in _TABLE_SUFFIXES:
        raise InputError(f"{table_path}: a simulation is written as .csv or .jsonl. Choose one of those.")

    openings = _openings(model, source, list(map(str, as_list(conversation))), speakers, config)
    if len(openings) * config.samples * config.turns > _MOST_TURNS:
        raise InputError(f"That is over {_MOST_TURNS:,} turns. Ask for fewer threads, samples or turns.")
    names = list(map(str, as_list(as_speaker)))
    people = model.people(openings[0].store) if names or openings[0].store is not None else None
    simulations = _start(model, openings, people, names, as_list(persona), config.samples, decoding.seed)
    with progress("Simulating") as report:
        for start in range(0, len(simulations), decoding.batch_size):
            batch = simulations[start : start + decoding.batch_size]
            for turn in range(config.turns):
                share = (start + len(batch) * turn / config.turns) / len(simulations)
                report(share, f"turn {turn + 1} of {config.turns}")
                _add_turn(model, batch, people, turn, config, decoding)

    rows = [_row(each.thread, message) for each in simulations for message in each.thread.messages]
    if table_path and table_path.suffix.lower() == ".csv":
        write_text(table_path, as_csv(list(rows[0]), rows), "utf-8-sig")
    elif table_path:
        write_text(table_path, "".join(json.dumps(row) + "\n" for row in rows))
    if page_path:
        save_simulation(rows, page_path)
    return rows


def _openings(model: Model, source: Source, ids: list[str], speakers: Source, config: SimulationConfig) -> list[Thread]:
    ids = list(dict.fromkeys(ids))
    if source is not None and not isinstance(source, GraphStore):
        threads = model.typed_threads(source, speakers, ids)[: config.threads]
    elif speakers is not None:
        raise InputError("speakers goes with a conversation file. Give one, or leave it out.")
    else:
        store = model.people(source).store
        ids = ids or list(dict.fromkeys(store.held_out().column("conversation_id")))[: config.threads or 1]
        threads = [stored_thread(store, name) for name in ids]
    return threads if config.opening is None else [thread.opening(config.opening) for thread in threads]


def _start(
    model: Model,
    openings: list[Thread],
    people: People | None,
    names: list[str],
    personas: list[str],
    samples: int,
    seed: int,
) -> list[_Simulated]:
    """`samples` copies of each opening, each with its own id and its own draws."""
    if personas:
        model.require_personas()
    newcomers = {f"persona-{number}": model.personas.parse(text) for number, text in enumerate(personas, 1)}
    if people and names:
        model.warn_if_blind_to_people()
        for name in names:
            people.require(name)
    simulations = []
    for opening in openings:
        present = named_speakers(opening)
        described = {message.speaker for message in opening.messages if message.persona}
        moment = people.moment_after(opening) if people else Moment()
        chosen = {name: people.persona(name, moment) if people and name not in described else None for name in names}
        cast = (chosen | newcomers) or {name: None for name in present if not is_bot(name, "")}
        if not cast:
            raise InputError(f"Conversation {opening.id!r} has no named speaker. Choose some, or give personas.")
        stored_people = {name: name for name in (names if opening.store is None else [*names, *present])}
        for number in range(1, samples + 1):
            thread = replace(opening, id=f"{opening.id}/simulation-{number}")
            rng = np.random.default_rng([seed, zlib.crc32(thread.id.encode(errors="replace"))])
            simulations.append(_Simulated(thread, cast, stored_people, moment, rng))
    return simulations


def _add_turn(
    model: Model,
    batch: list[_Simulated],
    people: People | None,
    turn: int,
    config: SimulationConfig,
    decoding: SampledDecoding,
) -> None:
    replies = [_next_reply(each, turn, config.order) for each in batch]

    def continued() -> list[Thread]:
        return [each.thread.with_message(reply) for each, reply in zip(batch, replies, strict=True)]

    if config.answer == "model" and (chances := model.parent_chances(continued())):
        for each, reply, by_id in zip(batch, replies, chances, strict=True):
            reply.reply_to = _drawn_parent(each, reply, by_id)
    examples = model.examples(last_replies(continued()))
    if people:
        pairs = zip(examples, batch, strict=True)
        examples = [people.with_pasts(example, each.stored_people, each.moment) for example, each in pairs]
    texts = _fresh_responses(model, examples, [each.thread for each in batch], decoding)
    for each, reply, text in zip(batch, replies, texts, strict=True):
        each.thread = each.thread.with_message(replace(reply, text=text))


def _next_reply(simulation: _Simulated, turn: int, order: str) -> Message:
    """An empty message by the next speaker, to the latest one that is somebody else's."""
    messages, cast = simulation.thread.messages, list(simulation.cast)
    if order == "in-turn":
        speaker = cast[turn % len(cast)]
    else:
        others = [name for name in cast if name != messages[-1].speaker] or cast
        speaker = others[simulation.rng.integers(len(others))]
    parent = next((message for message in reversed(messages) if message.speaker != speaker), messages[-1])
    taken = {message.id for message in messages}
    number = len(messages) + 1
    while f"g{number}" in taken:
        number += 1
    return Message(f"g{number}", speaker, "", parent.id, persona=simulation.cast[speaker], generated=True)


def _drawn_parent(simulation: _Simulated, reply: Message, chances: Mapping[str, float]) -> str | None:
    """One of the messages that the speaker has neither written nor answered, by the model's probabilities."""
    own = [message for message in simulation.thread.messages if message.speaker == reply.speaker]
    excluded = {message.id for message in own} | {message.reply_to for message in own}
    ids = sorted(name for name, chance in chances.items() if chance > 0 and name not in excluded)
    if not ids:
        return reply.reply_to
    weights = np.array([chances[name] for name in ids])
    return ids[simulation.rng.choice(len(ids), p=weights / weights.sum())]


def _fresh_responses(
    model: Model, examples: list[Example], threads: list[Thread], decoding: SampledDecoding
) -> list[str]:
    """For each example, its first sample that is no echo, or else the least like one."""
    best = [(np.inf, "")] * len(examples)
    waiting = list(range(len(examples)))
    for attempt in range(_ATTEMPTS):
        responses = model.respond_to([with_draws(examples[index], attempt) for index in waiting], decoding)
        for index, response in zip(waiting, responses, strict=True):
            best[index] = min(best[index], (_overlap(response, threads[index]), response))
        waiting = [index for index in waiting if best[index][0] >= _ECHO_OVERLAP]
        if not waiting:
            break
    return [response for _, response in best]


def _overlap(response: str, thread: Thread) -> float:
    """The largest Jaccard index of the response's words with a recent message's. Having no words counts as 1."""
    words = set(_WORD.findall(response.casefold()))
    if not words:
        return 1.0
    earlier = [set(_WORD.findall(message.text.casefold())) for message in thread.messages[-_ECHO_REACH:]]
    return max(len(words & other) / len(words | other) for other in earlier)


def _row(thread: Thread, message: Message) -> Row:
    return {
        "conversation_id": thread.id,
        "id": message.id,
        "reply_to": message.reply_to or "",
        "speaker": message.speaker,
        "persona": persona_cell(message.persona) if message.persona else "",
        "text": message.text,
        "generated": message.generated,
    }
