"""A trained model: ask it for responses and verdicts, or for the perplexity of real ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hetermpc.config import Decoding, TrainConfig
from hetermpc.data_loaders.embeddings import Embedder
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.selection import rank_by_frequency
from hetermpc.data_loaders.sources import Source
from hetermpc.data_loaders.verdicts import NTA, YTA, verdict_of
from hetermpc.devices import Hardware
from hetermpc.eval.measures import perplexity_of
from hetermpc.graphs.batching import context_lengths, cut
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.graphs.typed import TypedConversation, as_list, typed_situation
from hetermpc.heap import reusing_memory
from hetermpc.models.responder import Read, Responder, Roster
from hetermpc.models.tokenizer import Tokens
from hetermpc.progress import log, progress
from hetermpc.variants.graph import Graph

SCORING_BATCH = 64


@dataclass(frozen=True)
class Origin:
    """The graph store that a model was trained on."""

    path: str | None
    fingerprint: str
    settings: dict[str, Any]


@dataclass(frozen=True)
class Perspective:
    comment: str
    verdict: str | None  # what the comment says: NTA, YTA or neither
    yta_probability: float  # of opening with YTA, given that the comment opens with YTA or NTA

    def __str__(self) -> str:
        return self.comment


class Model:
    """Made by `hetermpc.train` or `hetermpc.load`."""

    def __init__(
        self, config: TrainConfig, network: Responder, roster: Roster, origin: Origin, hardware: Hardware
    ) -> None:
        self.config, self.roster, self.personas, self.origin = config, roster, roster.personas, origin
        self.hardware = hardware
        self.network = network.to(hardware.device).eval()
        self.max_disclosures = config.max_disclosures if network.reads_disclosures else 0
        self.max_history = config.history if network.reads_history and config.task == "reply" else 0
        self.keeps_names = origin.settings.get("keep_names", False)
        self.path: Path | None = None  # of its run folder
        self.metrics: dict[str, Any] | None = None  # of its training, once that has finished

    def __repr__(self) -> str:
        return f"Model({self.config.task}, {self.config.variant}, {self.config.backbone}, {self.hardware})"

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
        settings of `Decoding`.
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
        return self.respond_to([example], Decoding.of(decoding))[0]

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
        if not isinstance(self.network, Graph) or self.network.parents is None:
            raise InputError(
                "This model has not learnt whom to answer. Train graph, concat or base on the reply task, "
                "with --link-weight above 0."
            )
        (example,) = self.examples(conversation.with_reply(speaker, None), [-1])
        with self.inference():
            chances = self.network.parent_logits(self.hardware.move(self.network.inputs([example])))[0].softmax(0)
        pairs = zip((turn.id for turn in reversed(example.context)), chances.tolist(), strict=False)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def perspective(
        self, situation: str, disclosures: Sequence[str] = (), *, author: str = "[someone]", **decoding: Any
    ) -> Perspective:
        """The comment and verdict of someone who has written these `disclosures`. `author` matters to `user-id`.

        As in training, disclosures are ranked by similarity to the situation, unless selection was random.
        """
        self.require_task("perspective")
        chosen, built = self._usable(disclosures), self.origin.settings
        if len(chosen) > 1 and built["selection"] == "similar":
            vectors = Embedder(built["embedder"])([*chosen, situation.partition("\n")[0]])
            chosen = [chosen[index] for index in rank_by_frequency(vectors[:-1], vectors[-1:], built["top_k"])]
        example = typed_situation(situation, author, chosen[: self.config.max_disclosures], self.keeps_names)
        return self.perspectives([example], Decoding.of(decoding))[0]

    def generate(self, split: Split, **decoding: Any) -> list[dict[str, Any]]:
        """A record for each example of the split, in its order."""
        return self.records(split, Decoding.of(decoding))

    @reusing_memory()
    def records(self, split: Split, decoding: Decoding, scored: bool = False) -> list[dict[str, Any]]:
        """`scored` adds the `loss` and the number of `tokens` of each real response, from the same encoding."""
        records: dict[int, dict[str, Any]] = {}
        for indices, examples in self.batches(split, max(1, decoding.batch_size // decoding.beams), "Generating"):
            with self.inference():
                read = self.network.read(examples, self.hardware)
                columns: dict[str, Sequence[Any]] = {"response": read.respond(decoding)}
                if self.config.task == "perspective":
                    columns["reference_verdict"] = [example.verdict for example in examples]
                    columns["verdict"] = list(map(verdict_of, columns["response"]))
                    columns["yta_probability"] = self._yta_probabilities(read, len(examples))
                if scored:
                    targets = list(map(self.network.target, examples))
                    columns |= {"loss": _summed(read, targets).tolist(), "tokens": list(map(len, targets))}
            for place, (index, example) in enumerate(zip(indices, examples, strict=True)):
                records[index] = {
                    "id": example.response.id,
                    "conversation_id": example.conversation_id,
                    "speaker": example.response.speaker,
                    "reference": example.reference,
                    **{name: column[place] for name, column in columns.items()},
                }
        return [records[index] for index in range(len(split))]

    def perplexity(self, split: Split) -> float:
        """Over the responses' tokens and end tokens: never a prefix, never padding."""
        return perplexity_of(*self.losses(split).sum(0))

    @reusing_memory()
    def losses(self, split: Split) -> np.ndarray:
        """[examples, 2] each real response's negative log-likelihood, and its number of tokens."""
        losses = np.zeros((len(split), 2))
        for indices, examples in self.batches(split, SCORING_BATCH, "Scoring"):
            losses[indices] = self.losses_of(examples)
        return losses

    def losses_of(self, examples: Sequence[Example]) -> np.ndarray:
        """The same for one batch of examples."""
        targets = list(map(self.network.target, examples))
        with self.inference():
            return np.column_stack(
                [_summed(self.network.read(examples, self.hardware), targets), list(map(len, targets))]
            )

    def respond_to(self, examples: Sequence[Example], decoding: Decoding) -> list[str]:
        """The responses to one batch of examples."""
        with self.inference():
            return self.network.read(examples, self.hardware).respond(decoding)

    def perspectives(self, examples: Sequence[Example], decoding: Decoding) -> list[Perspective]:
        with self.inference():
            read = self.network.read(examples, self.hardware)
            pairs = zip(read.respond(decoding), self._yta_probabilities(read, len(examples)), strict=True)
        return [Perspective(comment, verdict_of(comment), chance) for comment, chance in pairs]

    def yta_probabilities(self, examples: Sequence[Example]) -> list[float]:
        parts = (examples[start : start + SCORING_BATCH] for start in range(0, len(examples), SCORING_BATCH))
        with self.inference():
            return [
                chance
                for part in parts
                for chance in self._yta_probabilities(self.network.read(part, self.hardware), len(part))
            ]

    def _yta_probabilities(self, read: Read, count: int) -> list[float]:
        yta, nta = (_summed(read, [self.network.tokenize(verdict, 8)] * count) for verdict in (YTA, NTA))
        return torch.from_numpy(nta - yta).sigmoid().tolist()

    def examples(self, split: Split, indices: Sequence[int] | None = None) -> list[Example]:
        """The split's examples, with as much context and auxiliary text as this model reads."""
        return split.examples(indices, self.config.context, self.max_disclosures, self.max_history)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens] | None = None) -> tuple[Any, Any]:
        """The network's arguments, on its device, for scoring `targets` or else the gold responses."""
        inputs, scored = self.network.batch(examples, targets or [self.network.target(found) for found in examples])
        return self.hardware.move(inputs), self.hardware.move(scored)

    def require_task(self, task: str) -> None:
        if self.config.task != task:
            raise InputError(
                f"This model was trained for the {self.config.task} task, not {task}. "
                f"Use one that was trained on graphs built with --task {task}."
            )

    def require_personas(self) -> None:
        if self.config.variant == "base":
            raise InputError("This model has no personas: its variant is base. Train with --variant graph or concat.")
        if self.personas.is_empty:
            raise InputError(
                "This model has no personas: its training data had none. "
                "Build the graphs with a persona column or --speakers, and train again."
            )

    def _usable(self, disclosures: Sequence[str]) -> list[str]:
        texts = list(dict.fromkeys(filter(None, map(str.strip, as_list(disclosures)))))
        if texts and not self.network.reads_disclosures:
            log.warning("The %s variant reads no disclosures, so these change nothing.", self.config.variant)
            return []
        return texts

    def batches(self, split: Split, size: int, title: str) -> Iterator[tuple[list[int], list[Example]]]:
        self.require_task(split.store.task)
        order = np.arange(len(split.require_examples()))
        if self.config.variant == "flat":
            order = np.argsort(context_lengths(split, self.config.context, self.config.max_tokens), kind="stable")
        elif self.config.task == "perspective":  # an author's examples share their disclosures
            order = np.argsort(split.column("speaker"), kind="stable")
        with progress(title) as report:
            for number, indices in enumerate(cut(order, size)):
                report(number * size / len(split), f"{number * size} of {len(split)}")
                yield indices, self.examples(split, indices)

    @contextmanager
    def inference(self) -> Iterator[None]:
        self.network.eval()
        with torch.no_grad(), self.hardware.autocast():
            yield


def _summed(read: Read, targets: Sequence[Tokens]) -> np.ndarray:
    starts = np.cumsum([0, *map(len, targets[:-1])])
    return np.add.reduceat(read.token_losses(targets).cpu().double().numpy(), starts)
