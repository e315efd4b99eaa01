"""What someone would say next in a conversation, and how likely a given reply is."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.sources import Source
from hetermpc.data_loaders.perspective.verdicts import is_stand_in
from hetermpc.graphs.batching import cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.people import People
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import Thread, as_list, last_replies, read_threads, stored_thread
from hetermpc.inference.likelihood import summed_losses
from hetermpc.inference.predictor import SCORING_BATCH, Predictor
from hetermpc.runtime.progress import log
from hetermpc.settings.decoding import ReadableDecoding, SampledDecoding

NEWCOMER = "[unknown newcomer]"  # speaks when nobody is named
MOST_SAMPLES = 10_000
_CANDIDATE_TOKENS = 256  # or `max_tokens`, if that is more


class GeneratedText(str):
    """A text that a model wrote as a real person. It is an ordinary string, but says so when a notebook shows it."""

    generated = True
    as_speaker: str

    def __new__(cls, text: str, as_speaker: str = "") -> Self:
        marked = super().__new__(cls, text)
        marked.as_speaker = as_speaker
        return marked

    def __repr__(self) -> str:
        return f"{super().__repr__()} (generated as {self.as_speaker})"


@dataclass(frozen=True)
class Question:
    """Who is to reply, and to what. `respond` describes the fields."""

    speaker: str | None = None
    reply_to: str | None = None
    as_speaker: str | None = None
    conversation: str | None = None
    speakers: Source = None
    persona: str | None = None
    addressee: str | None = None
    addressee_persona: str | None = None
    disclosures: Sequence[str] = ()
    history: Sequence[str] = ()
    choose_parent: bool = False

    @classmethod
    def taken_from(cls, options: dict[str, Any], speaker: str | None, reply_to: str | None) -> Self:
        """Leaves the settings of decoding in `options`."""
        names = [field.name for field in fields(cls) if field.name in options]
        return cls(speaker, reply_to, **{name: options.pop(name) for name in names})

    def marked(self, response: str) -> str:
        return response if self.as_speaker is None else GeneratedText(response, self.as_speaker)


class ReplyPredictor(Predictor):
    def respond(
        self, messages: Source = None, speaker: str | None = None, reply_to: str | None = None, **options: Any
    ) -> str:
        """What someone would say next.

        Args:
            messages: One conversation in the plain format: a list of dicts, a DataFrame or a file. Only `speaker`
                and `text` are required. A graph store, or nothing for the model's own, gives a stored conversation.
            speaker: Who replies: someone in the conversation, or a new name.
            reply_to: The id of the message that is answered; by default the last. A stored conversation is cut
                after it, so that the model never reads the real reply.
            **options: Any of the following, and the settings of `ReadableDecoding`.

                - `as_speaker`: a person in the model's store, whose persona, disclosures and history are used.
                - `persona`, `addressee_persona`: attribute values, which replace those that they name, or free text.
                - `addressee`: by default, whoever wrote the answered message.
                - `disclosures`, `history`: what the speaker has said of themselves, and in other conversations,
                  latest first. They replace those of `as_speaker`.
                - `choose_parent`: let the model decide which message is answered.
                - `conversation`: an id, where `messages` holds several. `speakers`: a speakers file for them.

        Returns:
            The response. With `as_speaker`, it is a string that is marked as generated.

        Example:
            >>> messages = [{"speaker": "bo", "text": "The canteen has stopped serving soup!"}]
            >>> model.respond(messages, "ana", persona="liberal spectator")
            >>> model.respond(messages, as_speaker="cy")
        """
        question = Question.taken_from(options, speaker, reply_to)
        decoding = ReadableDecoding.of(options)
        example = self.reply_example(self.thread(messages, question), question)
        return question.marked(self.respond_to([example], decoding)[0])

    def sample(
        self,
        messages: Source = None,
        speaker: str | None = None,
        reply_to: str | None = None,
        *,
        n: int = 5,
        **options: Any,
    ) -> list[str]:
        """Several things that someone might say next, sampled in one batch.

        Args:
            messages: The conversation, as for `respond`.
            speaker: Who replies.
            reply_to: The id of the message that is answered; by default the last.
            n: How many responses. Asking for more leaves the first ones as they were.
            **options: Those of `respond`. `top_p` is 0.9 unless you give it, and another `seed` gives other samples.

        Returns:
            The responses.

        Example:
            >>> model.sample(messages, as_speaker="cy", n=10)
        """
        question = Question.taken_from(options, speaker, reply_to)
        decoding = SampledDecoding.of(options)
        example = self.reply_example(self.thread(messages, question), question)
        return [question.marked(response) for response in self.respond_to(copies_to_sample(example, n), decoding)]

    def score_replies(
        self,
        messages: Source,
        candidates: Sequence[str],
        speaker: str | None = None,
        reply_to: str | None = None,
        **options: Any,
    ) -> list[float]:
        """How likely someone is to give each of your own replies. It is computed in float32.

        Args:
            messages: The conversation, as for `respond`.
            candidates: The replies, each of at most 256 tokens, or `max_tokens` if that is more.
            speaker: Who replies.
            reply_to: The id of the message that is answered; by default the last.
            **options: Those of `respond`, without the settings of decoding.

        Returns:
            The natural logarithm of the probability of each whole reply, and of its ending there. Longer replies
            score lower, so compare one reply between people, or replies of a similar length.

        Example:
            >>> model.score_replies(messages, ["That is a disgrace!", "Noted."], persona="expressor")
        """
        question = Question.taken_from(options, speaker, reply_to)
        if options:
            known = ", ".join(field.name for field in fields(Question))
            raise InputError(f"score_replies has no option {next(iter(options))!r}. It takes {known}.")
        thread = self.thread(messages, question)
        example = self.reply_example(thread, question)
        limit = max(_CANDIDATE_TOKENS, self.config.max_tokens)
        texts = thread.with_reply(example.response.speaker).without_names(as_list(candidates))
        targets = [(*self.network.tokenize(text.strip(), limit + 1), self.network.end_token) for text in texts]
        for number, target in enumerate(targets, 1):
            if len(target) > limit + 1:
                raise InputError(f"Candidate {number} is over {limit} tokens. Shorten it.")
        scores: list[float] = []
        with self.exact(), self.inference():
            for indices in cut(range(len(targets)), SCORING_BATCH):
                encoded = self.network.read([example] * len(indices), self.hardware)
                scores += (-summed_losses(encoded, [targets[index] for index in indices])).tolist()
        return scores

    def whom_to_answer(self, messages: Source, speaker: str) -> dict[str, float]:
        """Which of the latest messages someone would answer.

        Args:
            messages: The conversation, as for `respond`.
            speaker: Who replies.

        Returns:
            The messages' ids with their probabilities, likeliest first.

        Example:
            >>> model.whom_to_answer(messages, "ana")
        """
        return self._required_chances(self.thread(messages, Question()), speaker)

    def people(self, store: GraphStore | None = None) -> People:
        """The speakers of a store, by default the model's own."""
        store = self.graphs if store is None else store
        self.require_task(store.task)
        return People(store, self.max_disclosures, self.max_history, self.config.history_choice)

    def warn_if_blind_to_people(self) -> None:
        if not (self.network.reads_personas or self.max_disclosures or self.max_history):
            log.warning("This model reads no persona, disclosures or history, so everyone answers alike.")

    def typed_threads(self, messages: Source, speakers: Source = None, ids: Sequence[str] = ()) -> list[Thread]:
        return read_threads(messages, self.personas.vocabulary, speakers, ids, self.keeps_names)

    def thread(self, messages: Source, question: Question) -> Thread:
        """The one conversation that is asked about."""
        self.require_task("reply")
        ids = [] if question.conversation is None else [str(question.conversation)]
        if messages is not None and not isinstance(messages, GraphStore):
            thread, *others = self.typed_threads(messages, question.speakers, ids)
            if others:
                raise InputError(
                    f"{thread.place}there are several conversations. Give the messages of one, or name it."
                )
            return thread
        if question.speakers is not None:
            raise InputError("speakers goes with a conversation file. Give one, or leave it out.")
        store = self.people(messages).store
        if question.reply_to is not None and not ids:
            raise InputError("Message ids repeat between conversations. Name the conversation too.")
        thread = stored_thread(store, (ids or store.held_out()[:1].column("conversation_id"))[0])
        return thread if question.reply_to is None else thread.opening(thread.position(question.reply_to) + 1)

    def reply_example(self, thread: Thread, question: Question) -> Example:
        """The example of a new reply at the end of the thread."""
        continued = self.with_reply(thread, question)
        (example,) = self.examples(last_replies([continued]))
        if thread.store is not None or question.as_speaker is not None:
            people = self.people(thread.store)
            moment = people.moment_after(thread)
            if thread.store is not None:
                example = people.with_pasts(example, {name: name for name in named_speakers(thread)}, moment)
            if question.as_speaker is not None:
                self.warn_if_blind_to_people()
                example = people.as_speaker(example, str(question.as_speaker), moment)

        if question.history and not self.max_history:
            log.warning("This model reads no history, so it changes nothing.")
        disclosures = continued.without_names(self._usable(question.disclosures)[: self.max_disclosures])
        history = continued.without_names(as_list(question.history)[: self.max_history])
        if disclosures or history:
            example = example.with_past(disclosures or example.disclosures, history or example.history)
        for value, of_addressee in ((question.addressee_persona, True), (question.persona, False)):
            if value:
                self.require_personas()
                example = example.swap_persona(self.personas.parse(value), of_addressee)
        return example

    def with_reply(self, thread: Thread, question: Question) -> Thread:
        """The thread, ending in the reply that is asked for."""
        speaker = next(name for name in (question.speaker, question.as_speaker, NEWCOMER) if name is not None)
        if not question.choose_parent:
            return thread.with_reply(speaker, question.reply_to, question.addressee)
        if question.reply_to is not None:
            raise InputError("reply_to and choose_parent exclude each other. Give one of them.")
        likeliest = next(iter(self._required_chances(thread, speaker)))
        return thread.with_reply(speaker, likeliest, question.addressee)

    def parent_chances(self, threads: Sequence[Thread]) -> list[dict[str, float]] | None:
        """What the last message of each thread would answer, likeliest first; None if the model has not learnt it."""
        examples = self.examples(last_replies(threads))
        with self.inference():
            logits = self.network.parent_logits(examples, self.hardware)
        if logits is None:
            return None
        chances = []
        for example, row in zip(examples, logits.float().softmax(1).tolist(), strict=True):
            latest_first = [turn.id for turn in reversed(example.context)]
            chances.append(dict(sorted(zip(latest_first, row, strict=False), key=lambda pair: -pair[1])))
        return chances

    def _required_chances(self, thread: Thread, speaker: str) -> dict[str, float]:
        chances = self.parent_chances([thread.with_reply(speaker)])
        if chances is None:
            raise InputError(
                "This model has not learnt whom to answer. Train graph, concat or base on the reply task, "
                "with --link-weight above 0."
            )
        return chances[0]

    def require_personas(self) -> None:
        if not self.network.reads_personas:
            raise InputError(
                f"This model has no personas: its variant is {self.config.variant}. Train with --variant graph."
            )
        if self.personas.is_empty:
            raise InputError(
                "This model has no personas: its training data had none. "
                "Build the graphs with a persona column or --speakers, and train again."
            )


def named_speakers(thread: Thread) -> list[str]:
    """In the order in which they first speak."""
    return list(dict.fromkeys(message.speaker for message in thread.messages if not is_stand_in(message.speaker)))


def with_draws(example: Example, number: int) -> Example:
    """The same example under another id, from which sampling makes other draws."""
    return replace(example, response=replace(example.response, id=f"{example.response.id}/{number}"))


def copies_to_sample(example: Example, count: int) -> list[Example]:
    if not isinstance(count, int) or not 1 <= count <= MOST_SAMPLES:
        raise InputError(f"The number of samples is {count!r}. It must be a whole number from 1 to {MOST_SAMPLES:,}.")
    return [example, *(with_draws(example, number) for number in range(1, count))]
