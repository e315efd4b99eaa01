"""`flat`: the baseline without a graph. The responder is always A and the addressee B; the parent is repeated."""

from collections.abc import Sequence

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs
from hetermpc.models.network import Network
from hetermpc.models.persona_words import in_words


class Flat(Network):
    """Reads all that `graph` reads, as one text: the speaker's past, the thread, and the message to answer."""

    reads_disclosures = reads_history = True
    shares_context = False

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        return self.one_sequence_each([self.transcript(example) for example in examples])

    def transcript(self, example: Example) -> Tokens:
        response, tags = example.response, _tags(example)
        header = self._person(tags[response.speaker], response.persona)
        if response.addressee:
            header += self.tokenize(" replies to") + self._person(tags[response.addressee], response.addressee_persona)
        request = self._line(header, example.parent.text)

        room = self.backbone.shape.max_positions - 1 - len(request)
        past = _fitting(self._past_lines(example), room // 2)
        thread = _fitting(self._thread_lines(example, tags), room - sum(map(len, past)))
        lines = [*past, *reversed(thread), request]
        return (self.special.start, *(token for line in lines for token in line))

    def _past_lines(self, example: Example) -> list[Tokens]:
        disclosures = [self._line(self.tokenize(" About A"), text) for text in example.disclosures]
        history = [self._line(self.tokenize(" A once"), text, self.config.history_tokens) for text in example.history]
        return disclosures + history

    def _thread_lines(self, example: Example, tags: dict[str, str]) -> list[Tokens]:
        """Newest first, so that the oldest are the ones that may not fit. Each persona is given once."""
        introduced = {example.response.speaker, example.response.addressee}
        lines = []
        for turn in reversed(example.context):
            header = self._person(tags[turn.speaker], None if turn.speaker in introduced else turn.persona)
            introduced.add(turn.speaker)
            if turn.addressee:
                header += self.tokenize(" to") + self._person(tags[turn.addressee], None)
            lines.append(self._line(header, turn.text))
        return lines

    def _person(self, tag: str, persona: Persona | None) -> Tokens:
        if persona is None:
            return self.tokenize(f" {tag}")
        described = in_words(persona) if self.config.persona_words else persona.laconic()
        return self.tokenize(f" {tag}") + self.tokenize(" (") + self.tokenize(described) + self.tokenize(")")

    def _line(self, header: Tokens, text: str, limit: int | None = None) -> Tokens:
        return (*header, *self.tokenize(":"), *self.tokenize(f" {text}", limit), self.special.end)


def _tags(example: Example) -> dict[str, str]:
    """A for the speaker, B for the addressee, and further letters in order of appearance."""
    people = [example.response.speaker, example.response.addressee]
    people += [person for turn in example.context for person in (turn.speaker, turn.addressee)]
    return {person: _tag(index) for index, person in enumerate(dict.fromkeys(filter(None, people)))}


def _tag(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26) if index >= 26 else "")


def _fitting(lines: list[Tokens], room: int) -> list[Tokens]:
    """As many of the first lines as fit."""
    for count, line in enumerate(lines):
        room -= len(line)
        if room < 0:
            return lines[:count]
    return lines
