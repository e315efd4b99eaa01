"""One reply in a conversation, generated under the speaker's own persona, under each swap and as other people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from hetermpc.analysis.attention import graph_record
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Source
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.personas import Persona, overlay
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import Thread, as_list, last_replies, stored_thread
from hetermpc.inference.model import Model
from hetermpc.inference.replies import Question
from hetermpc.reports.outputs import check_study_outputs
from hetermpc.reports.pages import save_study
from hetermpc.settings.decoding import ReadableDecoding

_CANDIDATES = 200  # examples looked at when the choice is ours
_SHOWN_MESSAGES = 4  # a context of this size makes a table like PersonaHeterMPC's
_THREAD_MESSAGES = 200
_MOST_DEFAULT_SWAPS = 8


@dataclass(frozen=True)
class _Case:
    """The reply that is studied."""

    reply: Split  # holds it alone
    example: Example
    thread: Thread  # up to the real reply, if there is one


def case_study(
    model: Model,
    source: Source = None,
    *,
    swap_persona: str | Sequence[str] = (),
    swap_addressee: str | Sequence[str] = (),
    as_speaker: str | Sequence[str] = (),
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
    """Generate one reply under several personas, or as several people.

    Without a swap or `as_speaker`, the speaker takes each other behaviour in turn.

    Args:
        model: A model of the reply task.
        source: A graph store, by default the model's own; or a file, a DataFrame or a list of dicts.
        swap_persona: Attribute values or free text to give the speaker, one response for each.
        swap_addressee: The same for the addressee.
        as_speaker: People of the store who answer in the speaker's place, with their own personas, disclosures and
            history from before the reply.
        conversation: Its id. By default, a held-out one, or the first of the user's own.
        message: The id of the reply to generate; by default the last.
        speaker: Generate a new reply by this person instead.
        reply_to: The id of the message that the new reply answers; by default the last.
        choose_parent: Let the model choose what the new reply answers.
        speakers: A speakers file for `source`.
        html: A page to write, with the thread, the graph and its attention.
        graphml: A file to write the graph in.
        **decoding: The settings of `ReadableDecoding`.

    Returns:
        A dict with the `context` that the model read, the whole `thread`, the real reply as `reference`, the
        `original` response and a list of `swapped` ones. Each response comes with its `graph`, whose edges carry the
        model's attention. The user's own messages have their `typed` text too, before names were removed.

    Example:
        >>> study = hetermpc.case_study(model, swap_persona=["spectator", "expressor"], as_speaker="ana")
        >>> [case["response"] for case in study["swapped"]]
    """
    model.require_task("reply")
    names = list(map(str, as_list(as_speaker)))
    has_personas = model.network.reads_personas and not model.personas.is_empty
    has_other_use = names or html or graphml or speaker
    if swap_persona or swap_addressee or not has_other_use:
        model.require_personas()
    settings = ReadableDecoding.of(decoding)
    check_study_outputs(html, graphml, [source, speakers])
    own_swaps = [model.personas.parse(value) for value in as_list(swap_persona)]
    addressee_swaps = [model.personas.parse(value) for value in as_list(swap_addressee)]

    question = Question(speaker, reply_to, conversation=conversation, speakers=speakers, choose_parent=choose_parent)
    case = _chosen_case(model, source, question, message, own_swaps, may_be_new=bool(names))
    example = case.example
    if has_personas and not (own_swaps or addressee_swaps or names):
        own_swaps = _other_values(model, example)
    variations: list[tuple[Example, dict[str, str]]] = [(example, {})]
    variations += [(example.swap_persona(change), {}) for change in own_swaps]
    variations += [(example.swap_persona(change, of_addressee=True), {}) for change in addressee_swaps]
    if names:
        model.warn_if_blind_to_people()
        people = model.people(case.thread.store)
        moment = people.moment_after(case.thread)
        variations += [(people.as_speaker(example, name, moment), {"as_speaker": name}) for name in names]
    responses = model.respond_to([varied for varied, _ in variations], settings)
    original, *swapped = (
        _personas(varied.response)
        | {**label, "response": response, "generated": True, "graph": graph_record(model, varied)}
        for (varied, label), response in zip(variations, responses, strict=True)
    )

    typed = {} if case.thread.store is not None else {each.id: each.text for each in case.thread.messages}
    study = {
        "conversation_id": example.conversation_id,
        "context": [_message(example, turn, typed) for turn in example.context],
        **_place(example, example.response),
        "reference": example.reference or None,
        "original": original,
        "swapped": swapped,
        **_whole_thread(case, typed),
    }
    if example.response.id in typed:
        study["typed_reference"] = typed[example.response.id]
    save_study(study, html, graphml)
    return study


def _chosen_case(
    model: Model, source: Source, question: Question, message: str | None, swaps: list[Persona], may_be_new: bool
) -> _Case:
    asks_for_parent = question.reply_to is not None or question.choose_parent
    if asks_for_parent and question.speaker is None and not may_be_new:
        raise InputError("reply_to and choose_parent ask for a new reply. Say who writes it, with speaker.")
    is_new = asks_for_parent or question.speaker is not None
    if is_new and message is not None:
        raise InputError("message names a real reply, but speaker, reply_to and choose_parent ask for a new one.")
    if is_new:
        return _new_case(model, model.thread(source, question), question)
    if source is None or isinstance(source, GraphStore):
        if question.speakers is not None:
            raise InputError("speakers goes with a conversation file. Give one, or leave it out.")
        store = model.people(source).store
        reply = _stored_reply(model, store, question.conversation, message, swaps)
        thread = stored_thread(store, reply.column("conversation_id")[0])
    else:
        ids = [] if question.conversation is None else [question.conversation]
        thread = model.typed_threads(source, question.speakers, ids)[0]
        replies = thread.replies()
        if may_be_new and not len(replies) and message is None:
            return _new_case(model, thread, question)
        reply = _reply(replies, message)
    (example,) = model.examples(reply)
    return _Case(reply, example, thread.opening(thread.position(example.response.id) + 1))


def _new_case(model: Model, thread: Thread, question: Question) -> _Case:
    return _Case(last_replies([model.with_reply(thread, question)]), model.reply_example(thread, question), thread)


def _stored_reply(
    model: Model, store: GraphStore, conversation: str | None, message: str | None, swaps: list[Persona]
) -> Split:
    if conversation is not None:
        return _reply(store.conversation(conversation), message)
    if message is not None:
        raise InputError("Message ids repeat between conversations. Name the conversation too.")

    def unsuitability(example: Example) -> tuple[bool, int, bool, int]:
        response = example.response
        idle_swaps = sum(overlay(response.persona, change) == response.persona for change in swaps)
        answers_self = response.speaker == response.addressee
        return response.persona is None, idle_swaps, answers_self, abs(len(example.context) - _SHOWN_MESSAGES)

    held_out = store.held_out()
    ranks = list(map(unsuitability, held_out[:_CANDIDATES].examples(context=model.config.context, disclosures=0)))
    best = ranks.index(min(ranks))
    return held_out[best : best + 1]


def _reply(replies: Split, message: str | None) -> Split:
    """The reply with this id, or the last one."""
    if not len(replies):
        raise InputError("No message of this conversation replies to another. Ask for a new reply with --speaker.")
    ids = replies.column("id")
    if message is not None and message not in ids:
        raise InputError(f"This conversation has no reply {message!r}. Its latest are {', '.join(ids[-10:])}.")
    index = len(ids) - 1 if message is None else ids.index(message)
    return replies[index : index + 1]


def _other_values(model: Model, example: Example) -> list[Persona]:
    vocabulary, persona = model.personas.vocabulary, example.response.persona
    if not vocabulary:
        raise InputError("This model knows only free-text personas. Give one to swap in, with --swap-persona.")
    name = "behavior" if "behavior" in vocabulary else next(iter(vocabulary))
    changes = [Persona.of({name: value}) for value in vocabulary[name]]
    return [change for change in changes if overlay(persona, change) != persona][:_MOST_DEFAULT_SWAPS]


def _whole_thread(case: _Case, typed: dict[str, str]) -> dict[str, Any]:
    """What came before the reply, whether or not the model read it."""
    example = case.example
    (wide,) = case.reply.examples(context=_THREAD_MESSAGES)
    turns = {turn.row: turn for turn in (*wide.context, *example.context)}
    wide = replace(wide, context=tuple(turns[row] for row in sorted(turns)))
    read_rows = {turn.row for reply in (*example.earlier, example) for turn in reply.context}
    thread = [
        _message(wide, turn, typed) | {"inferred": turn.inferred, "read": turn.row in read_rows}
        for turn in wide.context
    ]
    row = case.reply.rows[0]
    earlier = int(row - case.reply.store.first_rows[row])
    return {"thread": thread, "earlier_messages": earlier - len(thread)}


def _message(example: Example, turn: Turn, typed: dict[str, str]) -> dict[str, Any]:
    texts = {"text": turn.text, "typed": typed[turn.id]} if typed else {"text": turn.text}
    return _place(example, turn) | _personas(turn) | texts


def _place(example: Example, turn: Turn) -> dict[str, str | None]:
    parent = next((earlier.id for earlier in example.context if earlier.row == turn.parent), None)
    return {"id": turn.id, "reply_to": parent, "speaker": turn.speaker, "addressee": turn.addressee}


def _personas(turn: Turn) -> dict[str, str | None]:
    personas = {"persona": turn.persona, "addressee_persona": turn.addressee_persona}
    return {name: persona.laconic() if persona else None for name, persona in personas.items()}
