"""`flat`: the baseline without a graph. The responder is always A and the addressee B; the parent is repeated."""

from collections.abc import Sequence

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Example, Turn
from hetermpc.models.batch import Inputs
from hetermpc.models.network import Network


class Flat(Network):
    shares_context = False

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        return self.one_sequence_each([self.transcript(example) for example in examples])

    def transcript(self, example: Example) -> Tokens:
        response, words = example.response, self.tokenize
        people = [response.speaker, response.addressee]
        people += [person for turn in example.context for person in (turn.speaker, turn.addressee)]
        tags = {person: _tag(index) for index, person in enumerate(dict.fromkeys(filter(None, people)))}

        def named(person: str, persona: Persona | None) -> Tokens:
            described = (*words(" ("), *words(persona.laconic()), *words(")")) if persona else ()
            return (*words(f" {tags[person]}"), *described)

        def line(turn: Turn, verb: str, text: str, personas: tuple[Persona | None, Persona | None]) -> Tokens:
            towards = (*words(verb), *named(turn.addressee, personas[1])) if turn.addressee else ()
            return (*named(turn.speaker, personas[0]), *towards, *words(":"), *words(f" {text}"), self.special.end)

        tokens = line(response, " replies to", example.parent.text, (response.persona, response.addressee_persona))
        introduced = {response.speaker, response.addressee}
        for turn in reversed(example.context):  # newest first, so that the oldest are the ones that may not fit
            earlier = line(turn, " to", turn.text, (None if turn.speaker in introduced else turn.persona, None))
            introduced.add(turn.speaker)
            if len(earlier) + len(tokens) >= self.backbone.shape.max_positions:
                break
            tokens = earlier + tokens
        return (self.special.start, *tokens)


def _tag(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26) if index >= 26 else "")
