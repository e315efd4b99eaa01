"""Replies to conversations that the user hands over."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Source
from hetermpc.graphs.typed import TypedConversation, as_list
from hetermpc.inference.predictor import Predictor
from hetermpc.runtime.progress import log
from hetermpc.settings.decoding import ReadableDecoding


class ReplyPredictor(Predictor):
    def respond(
        self,
        messages: Source,
        speaker: str,
        reply_to: str | None = None,
        *,
        persona: str | None = None,
        addressee: str | None = None,
        addressee_persona: str | None = None,
        disclosures: Sequence[str] = (),
        history: Sequence[str] = (),
        choose_parent: bool = False,
        **decoding: Any,
    ) -> str:
        """What `speaker` would say next, in reply to the message `reply_to` or else to the last one.

        `messages` is one conversation in the plain format: a list of dicts, a DataFrame or a file.
        With `choose_parent`, the model decides which message is answered. A persona replaces those attributes that
        it names. `history` is what the speaker said in other conversations, latest first. `decoding` takes the
        settings of `ReadableDecoding`.
        """
        self.require_task("reply")
        conversation = self.typed(messages)
        if choose_parent:
            reply_to = self.chosen_parent(conversation, speaker, reply_to)
        (example,) = self.examples(
            conversation.with_reply(speaker, reply_to, addressee, self._usable(disclosures)), [-1]
        )
        if history and not self.max_history:
            log.warning("This model reads no history, so it changes nothing.")
        past = [conversation.without_names(text) for text in as_list(history)[: self.max_history]]
        example = replace(example, history=tuple(past))
        for value, of_addressee in ((addressee_persona, True), (persona, False)):
            if value:
                self.require_personas()
                example = example.swap_persona(self.personas.parse(value), of_addressee)
        return self.respond_to([example], ReadableDecoding.of(decoding))[0]

    def whom_to_answer(self, messages: Source, speaker: str) -> dict[str, float]:
        """The ids of the latest messages, each with the probability that `speaker` answers it, likeliest first."""
        return self._parent_chances(self.typed(messages), speaker)

    def typed(self, messages: Source, speakers: Source = None, name: str | None = None) -> TypedConversation:
        return TypedConversation(messages, self.personas.vocabulary, speakers, name, self.keeps_names)

    def chosen_parent(self, conversation: TypedConversation, speaker: str, reply_to: str | None) -> str:
        if reply_to is not None:
            raise InputError("reply_to and choose_parent exclude each other. Give one of them.")
        return next(iter(self._parent_chances(conversation, speaker)))

    def _parent_chances(self, conversation: TypedConversation, speaker: str) -> dict[str, float]:
        (example,) = self.examples(conversation.with_reply(speaker, None), [-1])
        with self.inference():
            logits = self.network.parent_logits([example], self.hardware)
        if logits is None:
            raise InputError(
                "This model has not learnt whom to answer. Train graph, concat or base on the reply task, "
                "with --link-weight above 0."
            )
        chances = logits[0].softmax(0)
        pairs = zip((turn.id for turn in reversed(example.context)), chances.tolist(), strict=False)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def require_personas(self) -> None:
        if not self.network.reads_personas:
            raise InputError("This model has no personas: its variant is base. Train with --variant graph or concat.")
        if self.personas.is_empty:
            raise InputError(
                "This model has no personas: its training data had none. "
                "Build the graphs with a persona column or --speakers, and train again."
            )
