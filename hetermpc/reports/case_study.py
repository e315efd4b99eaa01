"""One conversation, and its response under the speaker's own persona and under each swap."""

from collections.abc import Sequence
from typing import Any

from hetermpc.config import Decoding
from hetermpc.corpora import training_graphs
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.personas import Persona, overlay
from hetermpc.data_loaders.sources import Source
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import TypedConversation, as_list
from hetermpc.model import Model

_CANDIDATES = 200  # examples looked at when the choice is ours
_SHOWN_MESSAGES = 4  # a context of this size makes a table like the slides'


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
    speakers: Source = None,
    **decoding: Any,
) -> dict[str, Any]:
    """Generate one reply under each swap of the speaker's persona, and then of the addressee's.

    `source` is a graph store (by default the model's own) or the user's file, DataFrame or list of dicts.
    `conversation` and `message` choose the reply. With `speaker`, the reply is a new one, to `reply_to` or to
    the last message. Without any swap, the speaker takes each other behaviour in turn.
    """
    model.require_task("reply")
    model.require_personas()
    settings = Decoding.of(decoding)
    own, addressees = ([model.personas.parse(value) for value in as_list(v)] for v in (swap_persona, swap_addressee))
    if source is None:
        source = training_graphs(model.origin.path, model.origin.fingerprint)
    if reply_to is not None and speaker is None:
        raise InputError("reply_to asks for a new reply. Say who writes it, with speaker.")
    if isinstance(source, GraphStore):
        if speaker is not None or speakers is not None:
            raise InputError("speaker and speakers go with a conversation file. Give one, or leave them out.")
        example = _stored_reply(model, source, conversation, message, own)
    else:
        typed = TypedConversation(source, model.personas.vocabulary, speakers, conversation)
        example = (
            _reply(model, typed.replies(), message)
            if speaker is None
            else model.examples(typed.with_reply(speaker, reply_to), [-1])[0]
        )
    if not own and not addressees:
        own = _other_values(model, example)
    cases = [example, *(example.swap_persona(change) for change in own)]
    cases += [example.swap_persona(change, of_addressee=True) for change in addressees]
    original, *swapped = (
        _personas(case.response) | {"response": response}
        for case, response in zip(cases, model.respond_to(cases, settings), strict=True)
    )
    return {
        "conversation_id": example.conversation_id,
        "context": [_place(example, turn) | _personas(turn) | {"text": turn.text} for turn in example.context],
        **_place(example, example.response),
        "reference": example.reference or None,
        "original": original,
        "swapped": swapped,
    }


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
) -> Example:
    model.require_task(store.task)
    if conversation is not None:
        return _reply(model, store.conversation(conversation), message)
    if message is not None:
        raise InputError("Message ids repeat between conversations. Name the conversation too.")

    def unsuitability(example: Example) -> tuple[bool, int, bool, int]:
        response = example.response
        idle_swaps = sum(overlay(response.persona, change) == response.persona for change in changes)
        alone = response.speaker == response.addressee
        return response.persona is None, idle_swaps, alone, abs(len(example.context) - _SHOWN_MESSAGES)

    return min(model.examples(store.held_out()[:_CANDIDATES]), key=unsuitability)


def _reply(model: Model, replies: Split, message: str | None) -> Example:
    """The reply with this id, or the last one."""
    if not len(replies):
        raise InputError("No message of this conversation replies to another. Ask for a new reply with --speaker.")
    ids = replies.column("id")
    if message is not None and message not in ids:
        raise InputError(f"This conversation has no reply {message!r}. Its latest are {', '.join(ids[-10:])}.")
    return model.examples(replies, [-1 if message is None else ids.index(message)])[0]
