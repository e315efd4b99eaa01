"""Leaving out people who asked to be left out: their messages, and their words where others repeat them."""

import re
from collections.abc import Iterable, Iterator, Mapping

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.sheets import unguarded
from hetermpc.data_loaders.people.histories import PastText
from hetermpc.data_loaders.people.quotes import QUOTED_LINE, Shingle, shingles, short_phrases, words_of
from hetermpc.data_loaders.records import Conversation, Tally

_CELL = re.compile(r'(?:"[^"]*"|[^,;\t])+')
_IN_QUOTATION_MARKS = re.compile(r'"[^"\n]*"|\u201c[^\u201c\u201d\n]*\u201d')


class OptOuts:
    """The people to leave out. `speaker in opt_outs` matches by any of their names or ids, in any case.

    Args:
        entries: Each is one name, or else several with commas between them. One in double quotes is never divided.
        aliases: Each speaker's other names and ids. Readers may still be adding to it.

    Example:
        >>> "John Smith" in OptOuts(["Smith, John"], {})
        True
    """

    def __init__(self, entries: Iterable[str], aliases: Mapping[str, set[str]]) -> None:
        self._entries = {entry: _names_in(entry) for entry in entries}
        self._aliases = aliases
        self._wanted = {_key(name) for entry, names in self._entries.items() for name in (entry, *names)}
        self._matched: set[str] = set()
        self._shingles: set[Shingle] = set()  # of all that they wrote

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, speaker: object) -> bool:
        if not self._entries or not isinstance(speaker, str):
            return False
        matches = self._wanted & self._keys_of(speaker)
        self._matched |= matches
        return bool(matches)

    def unmatched(self, entries: Iterable[str] | None = None) -> list[str]:
        """The names, of `entries` or of all, that fit nobody who has been looked up."""
        names = (name for entry in (self._entries if entries is None else entries) for name in self._entries[entry])
        return [name for name in dict.fromkeys(names) if _key(name) not in self._matched]

    def require_matches(self, typed: Iterable[str]) -> None:
        """A list may well name people who are absent. A typed name that fits nobody may be a mistyped file."""
        for name in self.unmatched(typed):
            raise InputError(f"Cannot exclude {name!r}: it is neither a file nor a speaker. Check its spelling.")

    def apply(self, conversations: list[Conversation], tally: Tally, history: Iterable[Conversation] = ()) -> None:
        """Drop their messages, and others' quotations of them.

        Args:
            conversations: All that were read. They are changed in place, and a text may be left empty.
            tally: Counts what is dropped.
            history: Messages that serve only as history, whose records are counted as skipped already.

        Example:
            >>> OptOuts(["ana"], {}).apply([], Tally())
        """
        if not self._entries:
            return
        everything = [*conversations, *history]
        messages = [message for conversation in everything for message in conversation.messages]
        people = {name for message in messages for name in (message.speaker, message.addressee) if name}
        leaving = self._resolve(people | self._aliases.keys())
        for message in messages:
            if message.speaker in leaving:
                self._shingles |= shingles(words_of(message.text))
        tally.skipped["speaker opted out"] += sum(
            message.speaker in leaving for conversation in conversations for message in conversation.messages
        )
        for conversation in everything:
            self._leave_out(conversation, leaving, tally)

    def apply_to_history(self, history: Iterable[PastText]) -> Iterator[PastText]:
        """A past comment does not say whom it quotes, so once anyone opts out it loses all its quoted lines."""
        for past in history:
            if not self._entries:
                yield past
            elif past.author not in self and (text := self._without_quotes(QUOTED_LINE.sub("", past.text))):
                yield past._replace(text=text, situation="" if self._is_theirs(past.situation) else past.situation)

    def _resolve(self, people: set[str]) -> set[str]:
        """Those of the people who opted out. If `Smith, John` is one of them, it does not also mean John."""
        known = {key for person in people for key in self._keys_of(person)}
        for entry in self._entries:
            if _key(entry) in known:
                self._entries[entry] = [entry]
        self._wanted = {_key(name) for names in self._entries.values() for name in names}
        return {person for person in people if person in self}

    def _keys_of(self, speaker: str) -> set[str]:
        return {_key(name) for name in (speaker, *self._aliases.get(speaker, ()))}

    def _leave_out(self, conversation: Conversation, leaving: set[str], tally: Tally) -> None:
        theirs = [message for message in conversation.messages if message.speaker in leaving]
        their_ids = {message.id for message in theirs}
        # A quotation too short for a shingle could be anyone's, so it is looked for in this conversation alone.
        phrases = {phrase for message in theirs for phrase in short_phrases(words_of(message.text))}
        conversation.messages = [message for message in conversation.messages if message.speaker not in leaving]
        for message in conversation.messages:
            text = QUOTED_LINE.sub("", message.text) if message.reply_to in their_ids else message.text
            text = self._without_quotes(text, phrases)
            if text != message.text.strip():
                message.text = text
                tally.noted["quotation of someone who opted out: removed"] += 1
            if message.addressee in leaving:
                message.addressee = message.addressee_persona = None

    def _without_quotes(self, text: str, phrases: set[Shingle] | None = None) -> str:
        def unless_theirs(quotation: re.Match[str]) -> str:
            is_short_one = phrases and tuple(words_of(quotation[0])) in phrases
            return "" if is_short_one or self._is_theirs(quotation[0]) else quotation[0]

        text = QUOTED_LINE.sub(unless_theirs, text)
        return _IN_QUOTATION_MARKS.sub(lambda match: "" if self._is_theirs(match[0]) else match[0], text).strip()

    def _is_theirs(self, text: str) -> bool:
        """A third of its shingles is enough, since quotations are cut, joined and mistyped."""
        quoted = shingles(words_of(text))
        return bool(quoted) and 3 * len(quoted & self._shingles) >= len(quoted)


def _names_in(entry: str) -> list[str]:
    cells = (cell.strip(' "') for cell in _CELL.findall(entry))
    return [unguarded(cell) for cell in cells if cell]


def _key(name: str) -> str:
    """The same for `Smith, John`, `john  smith` and `@John Smith`."""
    name = re.sub(r"^(?:@|/?u/)", "", name.strip(' "')).casefold().replace("\u2019", "'")
    surname, _, given = name.partition(",")
    return " ".join([*given.split(), *surname.split()])
