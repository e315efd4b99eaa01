"""Finding people's names in text, and taking them out. The more a name looks like a word, the more it must show."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from hetermpc.data_loaders.lexicon import part_of_speech
from hetermpc.data_loaders.people import name_cues
from hetermpc.data_loaders.people.name_cues import AFTER_ADDRESS, Context
from hetermpc.data_loaders.people.name_forms import EAST_ASIAN, Kind, fold, forms_of, is_word
from hetermpc.data_loaders.people.name_usage import Usage
from hetermpc.data_loaders.people.verbatim import Verbatim, without_contacts
from hetermpc.data_loaders.records import Conversation

PLACEHOLDER = "@user"

_PIECE = re.compile(rf"[{EAST_ASIAN}]|[^\W_{EAST_ASIAN}]+")
_ASCII_SEPARATORS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_SIGN = re.compile(r"[-_|^`\[\]{}\\]")  # what account names have besides letters and digits
_OPENING_ADDRESS = re.compile(r"\w+\s*[:,]")
_REDDIT_MENTION = re.compile(r"(?<![\w/])/?u/[\w\\-]{3,}")
_SEVERAL = re.compile(rf"{PLACEHOLDER}(?: (?:[A-Z]\. )?{PLACEHOLDER})+\b")
_CROWD = 1000  # people; among so many, most have never met, and some have taken any word as their name
_LONGEST_CHANCE_NAME = 8  # letters
_DAY = 86_400  # seconds


class Mention(NamedTuple):
    """A name at `text[start:end]`."""

    start: int
    end: int
    name: str  # folded


class Names:
    """The names of a set of people. Matching ignores case, and its time grows with the text alone.

    Args:
        people: Each person's other names.
        opted_out: Those of them whose names go even from URLs and code, unless they are words.

    Example:
        >>> Names({"Tom White": ()}).remove("Ask Tom about the white paint.")
        'Ask @user about the white paint.'
    """

    def __init__(self, people: Mapping[str, Iterable[str]], opted_out: Collection[str] = ()) -> None:
        self.owners: dict[str, set[str]] = {}
        self.common: set[str] = set()  # names that the corpus shows to be words too, such as `gnome`
        self._well_known: set[str] = set()  # and those that it shows to be names
        self._nameless: set[str] = set()  # texts that `learn_words` found no match in, which are not searched again
        self._kinds: dict[str, Kind] = {}
        self._is_crowd = len(people) >= _CROWD
        self._opted_out = set(opted_out)
        for person, aliases in people.items():
            for alias in {person, *aliases}:
                for name, kind in forms_of(alias):
                    self.owners.setdefault(name, set()).add(person)
                    self._kinds[name] = max(kind, self._kinds.get(name, kind))
        # A name is looked for wherever its rarest piece occurs: piece -> (its offset in the name, the name's length).
        self._anchors: dict[str, set[tuple[int, int]]] = {}
        # `i_am` hangs on a common word, which is worth a look only in a text that has `_`.
        self._anchors_by_sign: defaultdict[str, set[str]] = defaultdict(set)
        self._quiet: set[str] = set()  # plain words and numbers, which are looked for only near `@` or a greeting
        for name in self._kinds:
            self._index(name)

    def _index(self, name: str) -> None:
        anchor = max(_PIECE.finditer(name), key=_rarity, default=None)
        if anchor is None:
            return
        if anchor[0] == name and self._kinds[name] <= Kind.WORD:
            self._quiet.add(name)
            self._anchors.get(name, set()).discard((0, len(name)))
            if not self._anchors.get(name):
                self._anchors_by_sign[""].discard(name)
        else:
            self._anchors.setdefault(anchor[0], set()).add((anchor.start(), len(name)))
            sign = _SIGN.search(name)
            self._anchors_by_sign[sign[0] if sign else ""].add(anchor[0])

    def mentions(self, text: str, present: Collection[str] = ()) -> Iterator[Mention]:
        """The names in a text, from left to right.

        Args:
            text: A message.
            present: The people of its conversation.

        Returns:
            Each name's place, with the `@` before it if there is one.

        Example:
            >>> list(Names({"zed9": ()}).mentions("hi @Zed9"))
            [Mention(start=3, end=8, name='zed9')]
        """
        matches = self._matches(text)
        if not matches:
            return
        verbatim = Verbatim(text)
        done = 0
        for match in matches:
            start, end, name = match
            if start < done:
                continue
            is_wanted_gone = not self._opted_out.isdisjoint(self.owners[name])
            if start in verbatim or name_cues.is_in_identifier(text, start, end):
                if not is_wanted_gone or self._kinds[name] < Kind.HANDLE:
                    continue
            elif name_cues.is_marked(text, start):
                start -= 1
            elif not self._names_someone(text, match, is_wanted_gone or self._is_present(name, present)):
                continue
            done = end
            yield Mention(start, end, name)

    def mentioned(self, text: str, present: Collection[str]) -> tuple[str, ...]:
        """Those of the people `present` whom the text names, in its order.

        Args:
            text: A message.
            present: The people of its conversation.

        Returns:
            Each of them once.

        Example:
            >>> Names({"Ana Lopez": (), "bo": ()}).mentioned("bo, ask Ana", {"Ana Lopez", "bo"})
            ('bo', 'Ana Lopez')
        """
        owners = (owner for mention in self.mentions(text, present) for owner in sorted(self.owners[mention.name]))
        return tuple(dict.fromkeys(owner for owner in owners if owner in present))

    def remove(self, text: str, present: Collection[str] = ()) -> str:
        """Take out names, e-mail addresses and phone numbers.

        Args:
            text: A message.
            present: The people of its conversation.

        Returns:
            The text with placeholders. An opening address is cut, since the graph holds the addressee.

        Example:
            >>> Names({"ana": (), "zed9": ()}).remove("ana: zed9 is at z@example.com")
            '@user is at @email'
        """
        text = without_contacts(text)
        if "u/" in text:
            verbatim = Verbatim(text)
            text = _REDDIT_MENTION.sub(lambda match: match[0] if match.start() in verbatim else PLACEHOLDER, text)
        return self.replace(text, present)

    def replace(self, text: str, present: Collection[str] = ()) -> str:
        """As `remove`, but for these people's names alone."""
        parts: list[str] = []
        done = 0
        for start, end, _ in self.mentions(text, present):
            address = AFTER_ADDRESS.match(text, end) if start == done and not parts else None
            if address and address.end() < len(text):
                done = address.end()
            else:
                parts += [text[done:start], PLACEHOLDER]
                done = end
        return _SEVERAL.sub(PLACEHOLDER, "".join([*parts, text[done:]])) if done else text

    def learn_words(self, conversations: Iterable[Conversation]) -> None:
        """Find the account names that people use as words, such as `gnome`, and ask more of them from now on.

        Args:
            conversations: The training conversations.

        Example:
            >>> names = Names({"gnome": ()})
            >>> names.learn_words([])
            >>> names.common
            set()
        """
        usages: defaultdict[str, Usage] = defaultdict(Usage)
        counted: set[str] = set()  # excerpts overlap, and bots repeat themselves
        for conversation in conversations:
            present = {message.speaker for message in conversation.messages}
            for message in conversation.messages:
                if message.text in counted:
                    continue
                counted.add(message.text)
                matches = self._matches(message.text)
                if not matches:
                    self._nameless.add(message.text)
                day = conversation.id if message.timestamp is None else message.timestamp // _DAY
                for start, end, name in matches:
                    if self._kinds[name] != Kind.HANDLE or usages[name].is_settled:
                        continue
                    outsider = None if self._is_present(name, present) else message.speaker
                    usages[name].add(message.text, start, end, outsider, day)
        for name, usage in usages.items():
            kind = usage.kind(self._is_crowd) if self._opted_out.isdisjoint(self.owners[name]) else Kind.HANDLE
            if kind != Kind.HANDLE:
                self.common.add(name)
                self._kinds[name] = kind
                self._index(name)
            elif usage.is_well_known:
                self._well_known.add(name)

    def _matches(self, text: str) -> list[Mention]:
        """Every whole-word match that could be a name, from left to right and the longest first."""
        if text in self._nameless:
            return []
        folded = fold(text)
        matches: list[Mention] = []
        for position, piece, is_quiet in self._pieces_in(folded):
            if is_quiet:
                matches.append(Mention(position, position + len(piece), piece))
            for offset, length in self._anchors.get(piece, ()):
                start = position - offset
                name = folded[start : start + length] if start >= 0 else ""
                if len(name) == length and name in self.owners:
                    matches.append(Mention(start, start + length, name))
        if not matches:
            return matches
        matches.sort(key=lambda match: (match.start, -match.end))
        return [match for match in matches if name_cues.is_whole_word(folded, match.start, match.end)]

    def _pieces_in(self, folded: str) -> list[tuple[int, str, bool]]:
        """The place of each piece that is worth a look, and whether it is so as a quiet name."""
        if not folded.isascii():
            pieces = ((match.start(), match[0], match[0] in self._quiet) for match in _PIECE.finditer(folded))
            return [(start, piece, is_quiet) for start, piece, is_quiet in pieces if is_quiet or piece in self._anchors]
        # The same pieces in a fifth of the time. This runs on every message, and most have no name.
        spaced = f" {folded.encode().translate(_ASCII_SEPARATORS).decode()} "
        words = spaced.split()
        if "@" in folded or "|" in folded or not name_cues.GREETING_WORDS.isdisjoint(words):
            quiet = self._quiet.intersection(words)
        else:
            quiet = self._quiet.intersection(words[:1] if _OPENING_ADDRESS.match(folded) else ())
        wanted = quiet | self._anchors_by_sign[""].intersection(words)
        for sign in set(_SIGN.findall(folded)):
            wanted |= self._anchors_by_sign[sign].intersection(words)
        if not wanted:
            return []
        places = []
        position = -1
        for piece in filter(wanted.__contains__, words):
            position = spaced.index(f" {piece} ", position + 1)
            places.append((position, piece, piece in quiet))
        return places

    def _is_present(self, name: str, present: Collection[str]) -> bool:
        owners = self.owners[name]
        if len(present) < len(owners):
            return not owners.isdisjoint(present)
        return any(owner in present for owner in owners)

    def _names_someone(self, text: str, match: Mention, is_present: bool) -> bool:
        start, end, name = match
        kind = self._kinds[name]
        is_known = is_present or not self._is_crowd  # whether the writer is likely to know its owner
        if start == 0 and (address := AFTER_ADDRESS.match(text, end)) and not name.isdigit():
            if is_present and (":" in address[0] or (kind > Kind.LABEL and _could_be_noun(name))):
                return True
            if kind >= Kind.HANDLE or (is_known and kind >= (Kind.SURNAME if ":" in address[0] else Kind.GIVEN)):
                return True
        if kind == Kind.LABEL:
            return False
        if name_cues.is_east_asian(name):
            return name_cues.is_east_asian_name(text, start, end, needs_honorific=kind == Kind.WORD)
        if kind == Kind.WORD:
            return is_present and _could_be_noun(name) and Context.of(text, start, end).is_greeted
        context = Context.of(text, start, end)
        if kind >= Kind.JARGON:
            if context.follows_article and name.isalpha() and context.written.islower():
                return False
            if is_present or kind == Kind.NAME:
                return True
            is_likely = is_known or context.opens_as_address or not self._could_be_unlisted_word(name)
            if kind == Kind.HANDLE and len(name) > 2 and is_likely:  # two letters may stand for anything
                return True
        if kind == Kind.SURNAME:
            return context.follows_title or (is_known and context.suits_surname)
        has_cue = context.is_greeted or context.follows_title or context.acts_as_person
        return has_cue or (is_known and context.suits_given_name)

    def _could_be_unlisted_word(self, name: str) -> bool:
        """In a crowd, someone has called themselves `tomcat`. A long name, or one with a digit, is seldom chance."""
        if name in self._well_known:
            return False
        letters = name.strip("_-|^`")
        return "-" in letters or (letters.isalpha() and len(letters) <= _LONGEST_CHANCE_NAME)


def _could_be_noun(word: str) -> bool:
    return part_of_speech(word) in ("", "NN", "NNS")


def _rarity(piece: re.Match[str]) -> tuple[bool, int]:
    return not is_word(piece[0]), len(piece[0])
