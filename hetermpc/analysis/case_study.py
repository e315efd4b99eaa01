"""One conversation, and its response under the speaker's own persona and under each swap."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hetermpc.analysis.attention import graph_record
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Source
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.personas import Persona, overlay
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import as_list
from hetermpc.inference.model import Model
from hetermpc.reports.pages import save_study
from hetermpc.settings.decoding import ReadableDecoding
from hetermpc.stores import training_graphs

_CANDIDATES = 200  # examples looked at when the choice is ours
_SHOWN_MESSAGES = 4  # a context of this size makes a table like the slides'
_THREAD_MESSAGES = 200


def case_study(
    model: Model,
    source: Source = None,
    *,
    swap_persona: str | Sequence[str] = (),
    swap_addressee: str | Sequence[str] = (),
    conversation: str | None = None,
    message: str | None = None,
    speaker: str | None = None,
    reply_to: str | None = None,
    choose_parent: bool = False,
    speakers: Source = None,
    html: PathLike | None = None,
    graphml: PathLike | None = None,
    **decoding: Any,
) -> dict[str, Any]:
    """Generate one reply under each swap of the speaker's persona, and then of the addressee's.

    `source` is a graph store (by default the model's own) or the user's file, DataFrame or list of dicts.
    `conversation` and `message` choose the reply. With `speaker`, the reply is a new one, to `reply_to` or to
    the last message. Without any swap, the speaker takes each other behaviour in turn. Each response comes with its
    `graph`, whose edges carry the model's attention. `html` and `graphml` are files to write.
    """
    model.require_task("reply")
    has_personas = model.network.reads_personas and not model.personas.is_empty
    if swap_persona or swap_addressee or not (has_personas or html or graphml or speaker):
        model.require_personas()
    settings = ReadableDecoding.of(decoding)
    own, addressees = ([model.personas.parse(value) for value in as_list(v)] for v in (swap_persona, swap_addressee))
    if source is None:
        source = training_graphs(model.origin.path, model.origin.fingerprint)
    if (reply_to is not None or choose_parent) and speaker is None:
        raise InputError("reply_to and choose_parent ask for a new reply. Say who writes it, with speaker.")
    if isinstance(source, GraphStore):
        if speaker is not None or speakers is not None:
            raise InputError("speaker and speakers go with a conversation file. Give one, or leave them out.")
        reply = _stored_reply(model, source, conversation, message, own)
    else:
        typed = model.typed(source, speakers, conversation)
        if speaker is None:
            reply = _reply(typed.replies(), message)
        else:
            parent = model.chosen_parent(typed, speaker, reply_to) if choose_parent else reply_to
            reply = typed.with_reply(speaker, parent)[-1:]
    (example,) = model.examples(reply)
    if has_personas and not own and not addressees:
        own = _other_values(model, example)
    cases = [example, *(example.swap_persona(change) for change in own)]
    cases += [example.swap_persona(change, of_addressee=True) for change in addressees]
    original, *swapped = (
        _personas(case.response) | {"response": response, "graph": graph_record(model, case)}
        for case, response in zip(cases, model.respond_to(cases, settings), strict=True)
    )
    study = {
        "conversation_id": example.conversation_id,
        "context": [_place(example, turn) | _personas(turn) | {"text": turn.text} for turn in example.context],
        **_place(example, example.response),
        "reference": example.reference or None,
        "original": original,
        "swapped": swapped,
        **_thread(reply, example),
    }
    save_study(study, html, graphml)
    return study


def _thread(reply: Split, example: Example) -> dict[str, Any]:
    """What came before the reply, whether or not the model read it."""
    (whole,), read = reply.examples(context=_THREAD_MESSAGES), {turn.row for turn in example.context}
    whole = replace(whole, context=tuple(sorted({*whole.context, *example.context}, key=lambda turn: turn.row)))
    thread = [
        _place(whole, turn) | _personas(turn) | {"text": turn.text, "inferred": turn.inferred, "read": turn.row in read}
        for turn in whole.context
    ]
    earlier = int(reply.rows[0] - reply.store.first_rows[reply.rows[0]])
    return {"thread": thread, "earlier_messages": earlier - len(thread)}


def _place(example: Example, turn: Turn) -> dict[str, str | None]:
    parent = next((earlier.id for earlier in example.context if earlier.row == turn.parent), None)
    return {"id": turn.id, "reply_to": parent, "speaker": turn.speaker, "addressee": turn.addressee}


def _personas(turn: Turn) -> dict[str, str | None]:
    held = {"persona": turn.persona, "addressee_persona": turn.addressee_persona}
    return {name: persona.laconic() if persona else None for name, persona in held.items()}


def _other_values(model: Model, example: Example) -> list[Persona]:
    vocabulary, persona = model.personas.vocabulary, example.response.persona
    if not vocabulary:
        raise InputError("This model knows only free-text personas. Give one to swap in, with --swap-persona.")
    name = "behavior" if "behavior" in vocabulary else next(iter(vocabulary))
    changes = [Persona.of({name: value}) for value in vocabulary[name]]
    return [change for change in changes if overlay(persona, change) != persona]


def _stored_reply(
    model: Model, store: GraphStore, conversation: str | None, message: str | None, changes: list[Persona]
) -> Split:
    model.require_task(store.task)
    if conversation is not None:
        return _reply(store.conversation(conversation), message)
    if message is not None:
        raise InputError("Message ids repeat between conversations. Name the conversation too.")

    def unsuitability(example: Example) -> tuple[bool, int, bool, int]:
        response = example.response
        idle_swaps = sum(overlay(response.persona, change) == response.persona for change in changes)
        alone = response.speaker == response.addressee
        return response.persona is None, idle_swaps, alone, abs(len(example.context) - _SHOWN_MESSAGES)

    held_out = store.held_out()
    ranks = list(map(unsuitability, model.examples(held_out[:_CANDIDATES])))
    return held_out[ranks.index(min(ranks)) :][:1]


def _reply(replies: Split, message: str | None) -> Split:
    """The reply with this id, or the last one."""
    if not len(replies):
        raise InputError("No message of this conversation replies to another. Ask for a new reply with --speaker.")
    ids = replies.column("id")
    if message is not None and message not in ids:
        raise InputError(f"This conversation has no reply {message!r}. Its latest are {', '.join(ids[-10:])}.")
    return replies[-1 if message is None else ids.index(message) :][:1]
