"""What the readers of one build share: the user's options, and what they find besides conversations."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.rows import NotTextError
from hetermpc.data_loaders.personas import STANDARD_VOCABULARY, Vocabulary
from hetermpc.data_loaders.records import Conversation, Tally
from hetermpc.data_loaders.threads.links import Linker, rule_parents

T = TypeVar("T")


@dataclass
class Reading:
    """The second argument of every reader. A reader counts in `tally`, and lists people's other names in `aliases`."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # our name for a column -> the user's
    subreddits: frozenset[str] = frozenset()  # in lower case; empty keeps all
    settings: Mapping[str, Any] = field(default_factory=dict)  # every setting of the build, by name
    formats: Mapping[str, str | None] = field(default_factory=dict)  # of the files already looked at, by path
    linker: Linker = rule_parents
    vocabulary: Vocabulary = field(default_factory=lambda: STANDARD_VOCABULARY)
    tally: Tally = field(default_factory=Tally)
    aliases: dict[str, set[str]] = field(default_factory=dict)  # a speaker's other names and ids
    apps: set[str] = field(default_factory=set)  # speakers that are programs, whose names stay in texts
    unthreaded: list[Conversation] = field(default_factory=list)  # messages of no conversation; history only
    report: Callable[[int], None] = lambda count: None  # is told how many records have been read
    _count: int = 0

    @property
    def day_first(self) -> bool | None:
        """How to read a date such as 01/02/2024, if the user has said."""
        order = self.settings.get("date_order")
        return None if order is None else order == "day-first"

    def merges_turns(self, conversation: Conversation) -> bool:
        """Whether to join a speaker's consecutive messages: as the user says, or else as its format suggests."""
        choice = self.settings.get("merge_turns")
        return conversation.in_bursts if choice is None else choice

    def counted(self, records: Iterable[T]) -> Iterator[T]:
        """Pass the records through, and keep the progress line moving."""
        for record in records:
            self._count += 1
            if not self._count % 10_000:
                self.report(self._count)
            yield record

    def name_accounts(self, accounts: Mapping[str, Iterable[str | None]]) -> dict[str, str]:
        """A speaker for each account id: the first of its names, with the id if another account has that name."""
        speakers: dict[str, str] = {}
        taken = set()
        for account in sorted(accounts):
            names = [*filter(None, accounts[account]), account]
            speakers[account] = f"{names[0]}#{account}" if names[0] in taken else names[0]
            taken.add(names[0])
            self.aliases.setdefault(speakers[account], set()).update(names)
        return speakers

    def is_other_subreddit(self, name: object) -> bool:
        """Counts the record as skipped if it is."""
        other = bool(self.subreddits and name) and str(name).lower() not in self.subreddits
        if other:
            self.tally.skipped["another subreddit"] += 1
        return other


@contextmanager
def expecting(place: object, what: str) -> Iterator[None]:
    """Turn a JSON record of the wrong shape into an error that names it."""
    try:
        yield
    except NotTextError as error:
        raise InputError(f"{place}: {error}") from None
    except InputError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError) as error:
        cause = f"no field {error}" if isinstance(error, KeyError) else "a field of the wrong type"
        raise InputError(f"{place}: not {what} ({cause}). Export it again, or name its format with --format.") from None
