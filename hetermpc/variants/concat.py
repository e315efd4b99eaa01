"""`concat`: the speaker's and the addressee's persona as text, before each message and before the response."""

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Turn
from hetermpc.settings.training import TrainConfig
from hetermpc.variants.graph import Base

BOUNDARY_TOKENS = ("[BOSP]", "[EOSP]", "[BOAP]", "[EOAP]")


class Concat(Base):
    reads_personas = True

    @classmethod
    def extra_tokens(cls, config: TrainConfig) -> int:
        return len(BOUNDARY_TOKENS) if config.boundary_tokens else 0

    def message(self, turn: Turn) -> Tokens:
        start, *rest = super().message(turn)
        return (start, *self._personas(turn), *rest)

    def prefix(self, response: Turn) -> Tokens:
        return (*self.opening[:-1], *self._personas(response), self.opening[-1])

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
        return self.tokenize(persona.laconic() if self.config.persona_style == "laconic" else persona.descriptive())
