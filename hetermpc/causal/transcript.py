"""An example as the text that a causal model reads.

    About B: role: justice
    B (elsewhere): Counsel, what is your best case?
    A: The statute is clear.
    B to A: Is it?

A transcript only grows at its end, and each addition depends on earlier messages alone. So the transcript of a
response opens with that of the response before it, and no later message, link or speaker can change a score.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.causal.segments import Segment
from hetermpc.data_loaders.personas import Persona
from hetermpc.graphs.examples import Example, Turn
from hetermpc.graphs.schema import DISCLOSURE, PERSONA, UTTERANCE
from hetermpc.models.persona_words import in_words

_HISTORY = "{} (elsewhere):"
_MARKUP_TOKENS = 32  # a header or a label, at most


@dataclass(frozen=True)
class Style:
    """How one network writes its transcripts."""

    encode: Callable[[str, int], Tokens]  # markup, as it stands
    tokenize: Callable[[str, int], Tokens]  # a user's text, on one line after a space
    start: int
    end: int  # of a line
    message_tokens: int
    response_tokens: int  # also of a persona, a disclosure or a judgement
    history_tokens: int
    longest: int  # transcript, without its response
    as_graph: Callable[[Example], Example | None]
    personas: str | None  # where they stand: in "notes", in "headers" or nowhere
    freezes: bool  # notes, and the messages before a stretch's first response
    repeats_parent: bool  # right before the response


class Transcript:
    def __init__(self, style: Style, first: Example) -> None:
        self.style = style
        thread = (first.conversation_id, first.context[0].row)
        self.segments = [Segment((style.start,), frozen=style.freezes, thread=thread)]
        self.tags: dict[str, str] = {}
        self.written: set[Hashable] = set()  # the graph nodes whose text it holds
        self.has_response = False

    def __len__(self) -> int:
        return sum(len(segment.tokens) for segment in self.segments)

    def open_response(self, example: Example) -> None:
        """Add whatever the example reads that is not here yet, and then its response's header."""
        style, response = self.style, example.response
        for turn in example.context:
            if (UTTERANCE, turn.row) not in self.written:
                self._add_context(turn, example)
        self._add_notes(response, example)
        if style.repeats_parent and example.parent is not example.context[-1]:
            self._add_context(example.parent, example)
        bare = replace(example, earlier=(), reference="", verdict=None)
        self.segments.append(replace(self._header(response, example), graph=style.as_graph(bare)))
        self.has_response = True

    def close_response(self, example: Example) -> None:
        """Write the real response after its header, where it is context for later ones."""
        text = self.style.tokenize(example.reference, self.style.response_tokens)
        self.segments[-1] = with_text(self.segments[-1], text, self.style.end)
        self.written.add((UTTERANCE, example.response.row))

    def _add_context(self, turn: Turn, example: Example) -> None:
        self._add_notes(turn)
        text = self.style.tokenize(turn.text, self.style.message_tokens)
        # A situation is all that a verdict rests on, so it is always learnt from.
        frozen = self.style.freezes and not self.has_response and not example.labels
        self.segments.append(replace(with_text(self._header(turn, example), text, self.style.end), frozen=frozen))
        self.written.add((UTTERANCE, turn.row))

    def _header(self, turn: Turn, example: Example) -> Segment:
        tokens = self._name(turn.speaker, turn.persona)
        if turn.addressee is not None:
            tokens += self._markup(" to") + self._name(turn.addressee, turn.addressee_persona, " ")
        grandparent = next((other.parent for other in example.context if other.row == turn.parent), None)
        return Segment(tokens + self._markup(":"), replace(turn, text=""), grandparent)

    def _name(self, person: str, persona: Persona | None, space: str = "") -> Tokens:
        tokens = self._markup(space + self._tag(person))
        if persona and self.style.personas == "headers":
            words = self.style.tokenize(in_words(persona), self.style.response_tokens)
            tokens += self._markup(",") + words + self._markup(",")
        return tokens

    def _add_notes(self, turn: Turn, example: Example | None = None) -> None:
        """The personas of a message's two people, and with an `example` all else that is known of its speaker."""
        speaker_lines = [*self._persona_lines(turn.speaker, turn.persona), *(_past_lines(example) if example else ())]
        if turn.addressee is not None:
            self._add_lines(turn.addressee, list(self._persona_lines(turn.addressee, turn.addressee_persona)))
        self._add_lines(turn.speaker, speaker_lines)

    def _persona_lines(self, person: str, persona: Persona | None) -> Iterator[tuple[Hashable, str, str]]:
        if persona and self.style.personas == "notes":
            yield (PERSONA, person, persona), "About {}:", in_words(persona)

    def _add_lines(self, person: str, lines: list[tuple[Hashable, str, str]]) -> None:
        tokens: Tokens = ()
        spans = []
        for node, label, text in lines:
            if node not in self.written:
                words = self.style.tokenize(
                    text, self.style.history_tokens if label == _HISTORY else self.style.response_tokens
                )
                line = (*self._markup(label.format(self._tag(person))), *words, self.style.end)
                tokens += line
                spans.append((node, len(line)))
                self.written.add(node)
        if tokens:
            self.segments.append(Segment(tokens, about=person, spans=tuple(spans), frozen=self.style.freezes))

    def _tag(self, person: str) -> str:
        """A, B, C and so on, by first appearance."""
        lap, letter = divmod(len(self.tags), 26)
        return self.tags.setdefault(person, chr(ord("A") + letter) + str(lap or ""))

    def _markup(self, text: str) -> Tokens:
        return self.style.encode(text, _MARKUP_TOKENS)


def _past_lines(example: Example) -> Iterator[tuple[Hashable, str, str]]:
    """(graph node, label, text) of each line. The best come last, nearest to the response."""
    speaker = example.response.speaker
    for text in reversed(example.history):
        yield (DISCLOSURE, speaker, text), _HISTORY, text
    for text in reversed(example.disclosures):
        yield (DISCLOSURE, speaker, text), "{} (in private):", text
    for judgement in reversed(example.judgements):
        yield (DISCLOSURE, speaker, judgement), "{} (judged):", judgement.shown()


def with_text(header: Segment, text: Tokens, end: int) -> Segment:
    """A whole message. A text that was cut ends its line too."""
    tokens = (*header.tokens, *text, end)
    spans = (((UTTERANCE, header.turn.row), len(tokens)),) if header.turn else ()
    return replace(header, tokens=tokens, spans=spans)


def transcribe(example: Example, style: Style) -> list[Segment]:
    """All that comes before the response, and then its header. A transcript that grows too long starts afresh."""
    transcript = None
    for step in (*example.earlier, example):
        if transcript is not None:
            transcript.open_response(step)
        if transcript is None or len(transcript) > style.longest:
            transcript = _fresh_transcript(step, style)
        if step is not example:
            transcript.close_response(step)
    assert transcript is not None
    return transcript.segments


def _fresh_transcript(example: Example, style: Style) -> Transcript:
    while True:
        transcript = Transcript(style, example)
        transcript.open_response(example)
        shorter = _shortened(example) if len(transcript) > style.longest else None
        if shorter is None:
            return transcript
        example = shorter


def _shortened(example: Example) -> Example | None:
    """Without its least useful text: the last of its longest list of notes, or else its oldest message."""
    notes = {"disclosures": example.disclosures, "history": example.history, "judgements": example.judgements}
    name = max(notes, key=lambda name: len(notes[name]))
    others = [turn for turn in example.context if turn is not example.parent]
    if len(notes[name]) > len(others):
        return replace(example, **{name: notes[name][:-1]})  # type: ignore[arg-type]
    if others:
        return replace(example, context=tuple(turn for turn in example.context if turn is not others[0]))
    return None
