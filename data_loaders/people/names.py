"""Finding people's names in text, and taking them out. Names can be words, so the rules go by how sure a match is."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from hetermpc.data_loaders.lexicon import is_proper_name, ordinary_words
from hetermpc.data_loaders.records import DELETED, Conversation

PLACEHOLDER = "@user"

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where a name has no spaces around it
_PIECE = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_ASCII_PIECE = re.compile(r"\w+", re.ASCII)
_JOINED = re.compile(rf"[^\W{_UNSPACED}]{{2}}")
_CORE = re.compile(r"[^\W_](?:.*[^\W_])?")
_MARK = re.compile(r"(?<![\w@])@$")
_REDDIT_MENTION = re.compile(r"(?<![\w/])/?u/[\w\\-]{3,}|(?<=reddit\.com/)u(?:ser)?/[\w-]+")
_AFTER_ADDRESS = re.compile(r"\s*[:,]+(?:\s+|$)")
_SEVERAL = re.compile(rf"{PLACEHOLDER}(?: {PLACEHOLDER})+")
# How many people must use a name without its owner there before it counts as a word. In a small group they
# probably mean the owner; in a crowd, where most have never met, they probably don't.
_STRANGERS, _STRANGERS_IN_A_CROWD, _CROWD = 20, 2, 1000


class Found(NamedTuple):
    start: int
    end: int
    name: str  # in lower case


class Names:
    """`people` gives each person's other names. Matching ignores case, and takes time by the text alone."""

    def __init__(self, people: Mapping[str, Iterable[str]]) -> None:
        self.words = ordinary_words()
        self.owners: dict[str, tuple[str, ...]] = {}
        self.common: set[str] = set()  # names that the corpus shows to be words too, such as `ubuntu`
        # A name is looked for wherever its rarest piece occurs: piece -> (offset in the name, the name's length).
        self._anchors: dict[str, tuple[tuple[int, int], ...]] = {}
        for person, aliases in people.items():
            for name in {form for alias in (person, *aliases) for form in self._forms(alias)}:
                self.owners[name] = (*self.owners.get(name, ()), person)
                anchor = max(_PIECE.finditer(name), key=lambda piece: (piece[0] not in self.words, len(piece[0])))
                if (span := (anchor.start(), len(name))) not in (spans := self._anchors.get(anchor[0], ())):
                    self._anchors[anchor[0]] = (*spans, span)
        self._telling = set(self._anchors)  # the anchors that call for a closer look anywhere
        self._quiet: set[str] = set()  # and those that do so only in their owner's conversations
        for name, owners in self.owners.items():
            is_plain_word = name in self.words and not is_proper_name(name) and not any(o[:1].isupper() for o in owners)
            if is_plain_word or name.isdigit() or len(name) == 1:
                self._quieten(name)

    def _quieten(self, name: str) -> None:
        if self._anchors.get(name) == ((0, len(name)),):  # no longer name hangs on it
            self._telling.discard(name)
            self._quiet.add(name)

    def _forms(self, name: str) -> Iterator[str]:
        """`|Bo_` is also called `bo`, and `Ana Lopez` is `ana` and `lopez`."""
        core = _CORE.search(name := _lower(name))
        if core and name not in DELETED and not name.startswith(("[unknown ", "[poster")):
            yield from (name, core[0])
            parts = [part for part in name.split() if len(part) > 2 and part.isalpha()]
            yield from (part for part in parts if part not in self.words or is_proper_name(part))

    def _matches(self, text: str, anchors: Collection[str]) -> Iterator[Found]:
        """From left to right, the longest at each place."""
        if not anchors:
            return
        found, text = [], _lower(text)
        for piece in [piece for piece in _pieces_of(text).finditer(text) if piece[0] in anchors]:
            for offset, length in self._anchors.get(piece[0], ()):
                start, end = piece.start() - offset, piece.start() - offset + length
                if start >= 0 and end <= len(text) and (name := text[start:end]) in self.owners:
                    inside_word = (start and _JOINED.match(text, start - 1)) or _JOINED.match(text, end - 1)
                    found += [] if inside_word else [Found(start, end, name)]
        done = 0
        for match in sorted(found, key=lambda match: (match.start, -match.end)):
            if match.start >= done:
                done = match.end
                yield match

    def _anchors_in(self, text: str, present: Collection[str] = ()) -> set[str]:
        pieces = set(_pieces_of(text).findall(_lower(text)))
        quiet = self._quiet & pieces if present else ()
        return self._telling & pieces | {name for name in quiet for owner in self.owners[name] if owner in present}

    def learn_words(self, conversations: Collection[Conversation]) -> None:
        """Find the names that far more people use, on far more days, than their owner has conversations."""
        visits = Counter(name for found in conversations for name in {m.speaker for m in found.messages})
        strangers = _STRANGERS_IN_A_CROWD if len(visits) >= _CROWD else _STRANGERS
        uses: dict[str, tuple[set[str], set[object]]] = {}
        for conversation in conversations:
            present = {message.speaker for message in conversation.messages}
            for message in conversation.messages:
                for start, _, name in self._matches(message.text, self._anchors_in(message.text)):
                    owners = self.owners[name]
                    if name in self.common or not present.isdisjoint(owners) or _marked(message.text, start):
                        continue
                    users, days = uses.setdefault(name, (set(), set()))
                    users.add(message.speaker)
                    days.add(conversation.id if message.timestamp is None else message.timestamp // 86400)
                    if min(len(users), len(days)) > strangers + 2 * max(visits[owner] for owner in owners):
                        self.common.add(name)
                        self._quieten(name)

    def _mentions(self, text: str, present: Collection[str]) -> Iterator[Found]:
        for start, end, name in self._matches(text, self._anchors if "@" in text else self._anchors_in(text, present)):
            here = any(owner in present for owner in self.owners[name])
            if _marked(text, start):
                yield Found(start - 1, end, name)
            elif name.isdigit():
                continue
            elif (here and start == 0 and _AFTER_ADDRESS.match(text, end) and (len(name) > 1 or text[end] == ":")) or (
                len(name) > 1 and self._is_name(text[start:end], here)
            ):
                yield Found(start, end, name)

    def _is_name(self, written: str, owner_is_here: bool) -> bool:
        name, capital = _lower(written), written[0].isupper()
        if name in self.common:
            return owner_is_here and is_proper_name(name)
        if name not in self.words:
            return True
        as_its_owner_does = capital and any(owner.startswith(written) for owner in self.owners[name])
        return (owner_is_here and as_its_owner_does) or (is_proper_name(name) and (owner_is_here or capital))

    def mentioned(self, text: str, present: Collection[str]) -> tuple[str, ...]:
        """Those of the people `present` whom the text names, in its order."""
        owners = (owner for found in self._mentions(text, present) for owner in self.owners[found.name])
        return tuple(dict.fromkeys(owner for owner in owners if owner in present))

    def remove(self, text: str, present: Collection[str] = ()) -> str:
        """An opening address is cut, since the graph holds the addressee. Any other name becomes the placeholder."""
        parts: list[str] = []
        done = 0
        for start, end, _ in self._mentions(text, present):
            address = _AFTER_ADDRESS.match(text, end) if start == done and not parts else None
            if address and address.end() < len(text):
                done = address.end()
            else:
                parts += [text[done:start], PLACEHOLDER]
                done = end
        if done:
            text = _SEVERAL.sub(PLACEHOLDER, "".join([*parts, text[done:]]))
        return _REDDIT_MENTION.sub(PLACEHOLDER, text) if "u/" in text or "user/" in text else text


def _lower(text: str) -> str:
    """Of the same length: İ is the one letter that `lower` makes two."""
    return text.replace("İ", "i").lower()


def _pieces_of(text: str) -> re.Pattern[str]:
    return _ASCII_PIECE if text.isascii() else _PIECE


def _marked(text: str, start: int) -> bool:
    return _MARK.search(text, max(0, start - 1), start) is not None
