"""The verdict that a comment gives. The same rule reads real comments and generated ones."""

import re
from collections.abc import Iterable

VERDICTS = NTA, YTA = ("NTA", "YTA")
ALL_VERDICTS = (*VERDICTS, "ESH", "NAH")

_QUOTED = re.compile(r'^[ \t]*>.*$|"[^"\n]*"|\u201c[^\u201d\n]*\u201d', re.MULTILINE)
# NAH and INFO count only in capitals, since both are also words.
_ABBREVIATION = re.compile(r"\b(?:(?i:NTA|YTA|YWBTA|YWNBTA|ESH)|NAH|INFO)\b")
_MEANING = {"YWBTA": YTA, "YWNBTA": NTA}
_NOUN = r"(?:asshole|arsehole|a-?hole|ah)\b"
_YOU_ARE = r"\b(?:you|u)(?: are|['\u2019 ]?re)?"
_PHRASES = {
    NTA: re.compile(rf"(?:{_YOU_ARE} not|\byou aren['\u2019]?t|(?:^|[.!?]\s+)not) (?:the |an )?{_NOUN}", re.I | re.M),
    YTA: re.compile(rf"{_YOU_ARE} the {_NOUN}", re.I),
}


def judge(text: str) -> str:
    """`NTA`, `YTA`, or the reason why the text gives neither."""
    own_words = _QUOTED.sub(" ", text)
    found = {_MEANING.get(match.upper(), match.upper()) for match in _ABBREVIATION.findall(own_words)}
    asks, found = "INFO" in found, found - {"INFO"}
    # Phrases are weaker evidence: "YTA. Not the asshole for asking, though" is one verdict.
    found = found or {verdict for verdict, phrase in _PHRASES.items() if phrase.search(own_words)}
    if len(found) > 1:
        return "two verdicts"
    if found:
        return found.pop()
    if asks:
        return "INFO"
    return "verdict only in a quotation" if own_words != text and _ABBREVIATION.search(text) else "no verdict"


def verdict_of(text: str) -> str | None:
    found = judge(text)
    return found if found in VERDICTS else None


def label_set(labels: Iterable[str]) -> tuple[str, ...]:
    """The labels in a fixed order. AITA's always include NTA and YTA, which come first."""
    distinct = set(labels)
    if distinct <= set(ALL_VERDICTS):
        return tuple(verdict for verdict in ALL_VERDICTS if verdict in distinct or verdict in VERDICTS)
    return tuple(sorted(distinct))


def is_stand_in(speaker: str) -> bool:
    """Whether this name was made up for a post or a comment that has no author."""
    return speaker.startswith(("[unknown ", "[poster of "))


def verdict_first(text: str, verdict: str) -> str:
    """The comment as a model learns it: opening with its verdict, in one spelling."""
    opening = re.match(r"[\s*_]*(?:NTA|YTA|YWBTA|YWNBTA)(?![^\W_])[*_]*", text, re.I)
    return verdict + text[opening.end() :] if opening else f"{verdict}. {text}"
