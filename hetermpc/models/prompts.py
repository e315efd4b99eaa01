"""The tokens that each variant reads. Only `target` touches the gold response."""

from dataclasses import dataclass, replace
from functools import lru_cache

from hetermpc.config import TrainConfig
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Example, Turn
from hetermpc.models.tokenizer import Tokenizer, Tokens

BOUNDARY_TOKENS = ("[BOSP]", "[EOSP]", "[BOAP]", "[EOAP]")


@dataclass
class Prompt:
    sources: list[Tokens]  # for the encoder: one for each context message, or one in all for `flat`
    prefix: Tokens  # for the decoder, never scored


class Prompter:
    """`base` and `graph`: each message alone."""

    def __init__(self, config: TrainConfig, tokenizer: Tokenizer, max_positions: int) -> None:
        self.config, self.tokenizer, self.special, self.max_positions = (
            config,
            tokenizer,
            tokenizer.special,
            max_positions,
        )
        self.encode = lru_cache(maxsize=2**16)(lambda text: tokenizer.encode(text, config.max_tokens))
        if 3 * config.max_tokens + 32 > max_positions:
            raise InputError(
                f"max_tokens is {config.max_tokens}, but a message and two personas must fit the backbone's "
                f"{max_positions} positions. Use at most {(max_positions - 32) // 3}."
            )

    def prompt(self, example: Example) -> Prompt:
        return Prompt([self.sentence(turn.text) for turn in example.context], tuple(self.special.opening))

    def graph_view(self, example: Example) -> Example:
        """What of the example becomes nodes. Personas and disclosures do so only in `graph`."""
        if self.config.variant == "graph":
            return replace(example, disclosures=example.disclosures[: self.config.max_disclosures])
        *context, response = (replace(turn, persona=None, addressee_persona=None) for turn in example.turns)
        return replace(example, context=tuple(context), response=response, disclosures=())

    def sentence(self, text: str) -> Tokens:
        return (self.special.start, *self.encode(text), self.special.end)

    def target(self, example: Example) -> Tokens:
        """The scored tokens, the same in every variant. A response that is cut gets no end token."""
        limit = self.config.max_tokens
        tokens = self.tokenizer.encode(example.reference, limit + 1)
        return tokens[:limit] if len(tokens) > limit else (*tokens, self.special.end)


class ConcatPrompter(Prompter):
    """The speaker's and the addressee's persona before each message, and before the response."""

    def prompt(self, example: Example) -> Prompt:
        start, end = self.special.start, self.special.end
        sources = [(start, *self._personas(turn), *self.encode(turn.text), end) for turn in example.context]
        *before, last = self.special.opening
        return Prompt(sources, (*before, *self._personas(example.response), last))

    def _personas(self, turn: Turn) -> Tokens:
        if not (turn.persona or turn.addressee_persona):
            return ()
        speaker, addressee = self._words(turn.persona), self._words(turn.addressee_persona)
        if self.config.boundary_tokens:
            first = self.special.first_extra
            return (first, *speaker, first + 1, first + 2, *addressee, first + 3)
        return (*speaker, self.special.end, *addressee, self.special.end)

    def _words(self, persona: Persona | None) -> Tokens:
        if persona is None:
            return ()
        return self.encode(persona.laconic() if self.config.persona_style == "laconic" else persona.descriptive())


class FlatPrompter(Prompter):
    """One transcript, in which the responder is always A and the addressee B. The parent is repeated at the end."""

    def prompt(self, example: Example) -> Prompt:
        response = example.response
        people = [response.speaker, response.addressee]
        people += [person for turn in example.context for person in (turn.speaker, turn.addressee)]
        tags = {person: _tag(index) for index, person in enumerate(dict.fromkeys(filter(None, people)))}

        def named(person: str | None, persona: Persona | None) -> Tokens:
            described = (*self.encode(" ("), *self.encode(persona.laconic()), *self.encode(")")) if persona else ()
            return (*self.encode(f" {tags[person]}"), *described) if person else ()

        def line(turn: Turn, verb: str, text: str, personas: tuple[Persona | None, Persona | None]) -> Tokens:
            towards = (*self.encode(verb), *named(turn.addressee, personas[1])) if turn.addressee else ()
            spoken = (*self.encode(":"), *self.encode(f" {text}"), self.special.end)
            return (*named(turn.speaker, personas[0]), *towards, *spoken)

        tokens = line(response, " replies to", example.parent.text, (response.persona, response.addressee_persona))
        introduced = {response.speaker, response.addressee}
        for turn in reversed(example.context):  # newest first, so that the oldest are the ones that may not fit
            earlier = line(turn, " to", turn.text, (None if turn.speaker in introduced else turn.persona, None))
            introduced.add(turn.speaker)
            if len(earlier) + len(tokens) >= self.max_positions:
                break
            tokens = earlier + tokens
        return Prompt([(self.special.start, *tokens)], tuple(self.special.opening))


def _tag(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26) if index >= 26 else "")


PROMPTERS = {"base": Prompter, "graph": Prompter, "concat": ConcatPrompter, "flat": FlatPrompter}
