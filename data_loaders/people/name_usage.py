"""Telling from a corpus whether an account name is also a word that no list has, such as `gnome` or `xterm`."""

from dataclasses import dataclass, field

from hetermpc.data_loaders.people.name_cues import AFTER_ADDRESS, Context, is_marked
from hetermpc.data_loaders.people.name_forms import Kind

_MANY = 20  # strangers, on as many days
_PLENTY = 200  # uses, after which more would not change the verdict


@dataclass
class Usage:
    """The uses of one account name. A stranger is someone who writes it, with no cue, where its owner is absent."""

    as_name: int = 0  # in its owner's conversations, or with a cue
    with_cue: int = 0
    after_article: int = 0
    strangers: set[str] = field(default_factory=set)
    days: set[object] = field(default_factory=set)

    @property
    def is_settled(self) -> bool:
        """Whether further uses need not be read."""
        return self.as_name + len(self.strangers) > _PLENTY

    @property
    def is_well_known(self) -> bool:
        """Whether it is so often a name that it is one wherever it stands."""
        return self.with_cue >= 2 and self.as_name >= len(self.strangers)

    def add(self, text: str, start: int, end: int, outsider: str | None, day: object) -> None:
        """Count `text[start:end]`. `outsider` is its writer, unless its owner takes part in that conversation."""
        context = Context.of(text, start, end)
        is_address = start == 0 and AFTER_ADDRESS.match(text, end) is not None
        has_cue = is_address or is_marked(text, start) or context.is_greeted or context.acts_as_person
        self.with_cue += has_cue
        if has_cue or outsider is None:
            self.as_name += 1
            return
        self.after_article += context.follows_article and not context.written.istitle()
        self.strangers.add(outsider)
        self.days.add(day)

    def kind(self, is_crowd: bool) -> Kind:
        """In a small group, those who write an absent member's name nearly always mean that member."""
        strangers = min(len(self.strangers), len(self.days))  # one day's talk about a person counts once
        takes_articles = self.after_article >= 2 and self.after_article > self.as_name
        if strangers > _MANY + 4 * self.as_name and (is_crowd or takes_articles):
            return Kind.WORD
        if takes_articles or (is_crowd and strangers > 1 + 3 * self.as_name):
            return Kind.JARGON
        return Kind.HANDLE
