"""The pieces of a transcript, and the role that each has for a later one."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import product

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.graphs.examples import Example, Turn

PLACES = ("own", "parent", "grandparent", "sibling", "elsewhere", "notes")
PEOPLE = ("speaker", "addressee", "other")
# Saved runs index their bias by position in this table: append, never reorder.
ROLES = {role: index for index, role in enumerate([("none", "none"), *product(PLACES, PEOPLE)])}
NO_ROLE = ROLES["none", "none"]


@dataclass(frozen=True)
class Segment:
    """A message with its header, a person's notes, or plain text. Equal segments after equal ones are computed once."""

    tokens: Tokens
    turn: Turn | None = None  # of a message, without its text
    grandparent: int | None = None  # the row that a message's parent answers
    about: str | None = None  # the person whom notes describe
    spans: tuple[tuple[Hashable, int], ...] = ()  # the graph node that each run of tokens starts, and its length
    graph: Example | None = None  # whose response node is added to these tokens
    frozen: bool = False  # read without gradients, in a third of the time
    thread: Hashable = None  # keeps the openings of different threads apart

    @property
    def stands_alone(self) -> bool:
        """Frozen notes see only the transcript's opening, so that they can be computed before the messages."""
        return self.frozen and self.about is not None


def role(reader: Segment, earlier: Segment) -> int:
    """What the `earlier` segment is to the message that attends to it."""
    turn = reader.turn
    author = earlier.turn.speaker if earlier.turn else earlier.about
    if turn is None or author is None:
        return NO_ROLE
    person = {turn.addressee: "addressee", turn.speaker: "speaker"}.get(author, "other")
    if earlier.turn is None:
        return ROLES["notes", person]
    lineage = {reader.grandparent: "grandparent", turn.parent: "parent", turn.row: "own"}
    off_the_line = "sibling" if earlier.turn.parent == turn.parent else "elsewhere"
    return ROLES[lineage.get(earlier.turn.row, off_the_line), person]
