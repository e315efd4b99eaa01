"""What every reader yields."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from hetermpc.data_loaders.personas import Persona

SPLITS = ("train", "valid", "test")
DEFAULT_CONTEXT, DEFAULT_DISCLOSURES = 8, 20  # earlier messages and auxiliary texts that an example holds
DEFAULT_JUDGEMENTS = 16  # earlier verdicts of its author that an example holds
DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DELETED = ("", "[deleted]", "[removed]")  # in place of a name or a text


@dataclass(slots=True)
class Message:
    """One message. A reader gives its `id`, `speaker`, `text` and, if it answers another, that one's id.

    Example:
        >>> Message("m2", "bo", "It is back in March.", reply_to="m1")
    """

    id: str
    speaker: str
    text: str
    reply_to: str | None = None
    addressee: str | None = None  # None: the parent's speaker
    timestamp: float | None = None  # seconds since 1970, UTC
    persona: Persona | None = None
    addressee_persona: Persona | None = None
    context_only: bool = False  # never a response to learn or predict, even with a parent
    inferred: bool = False  # its link was derived, not given
    mentions: tuple[str, ...] = ()  # speakers whom it names, where links must be derived
    bot: bool = False
    verdict: str | None = None  # of a comment in the perspective task
    split: str | None = None  # None: its conversation's
    place: str = ""  # file and line, for errors
    generated: bool = False  # a model wrote it, so it is context only, and nobody's history

    @property
    def is_example(self) -> bool:
        return self.reply_to is not None and not self.context_only


@dataclass(slots=True)
class Conversation:
    """Messages that stay together in one split. Their ids are unique within it.

    Example:
        >>> Conversation("lunch", [Message("m1", "ana", "No soup?"), Message("m2", "bo", "No.", reply_to="m1")])
    """

    id: str
    messages: list[Message] = field(default_factory=list)
    split: str | None = None
    excerpt: bool = False  # cut from a longer conversation, so it may share messages with other excerpts
    exported: bool = False  # its ids are a platform's, so one that recurs is the same message, perhaps edited
    in_bursts: bool = False  # from a messenger, where a turn is often several messages, which are joined by default


class Disclosure(NamedTuple):
    """A piece of auxiliary text: a self-disclosure, or a past comment with or without its situation."""

    text: str
    timestamp: float | None = None
    situation: str = ""

    def shown(self) -> str:
        return f"Situation: {self.situation}\nComment: {self.text}" if self.situation else self.text


@dataclass(slots=True)
class Speaker:
    persona: Persona | None = None
    disclosures: list[Disclosure] = field(default_factory=list)
    ranks: dict[str, list[int]] = field(default_factory=dict)  # of each disclosure, by split; else their order


@dataclass
class Tally:
    """Counts by reason, so that nothing is dropped or changed in silence."""

    skipped: Counter[str] = field(default_factory=Counter)  # records left out
    noted: Counter[str] = field(default_factory=Counter)  # records kept, but repaired or suspect


@dataclass
class Corpus:
    conversations: list[Conversation]
    speakers: dict[str, Speaker]
    tally: Tally
    task: str = "reply"
    unthreaded: list[Conversation] = field(default_factory=list)  # messages of no conversation; history only
