"""The verdict that a comment gives, and the form in which a model learns it."""

import re
from collections.abc import Iterable

VERDICTS = NTA, YTA = ("NTA", "YTA")
ALL_VERDICTS = (*VERDICTS, "ESH", "NAH")

_QUOTED = re.compile(r'^[ \t]*>.*$|"[^"\n]*"|\u201c[^\u201c\u201d\n]*\u201d', re.MULTILINE)
_SPELLINGS = {
    **dict.fromkeys(["NTA", "NTAH", "YWNBTA", "YWNBTAH"], NTA),
    **dict.fromkeys(["YTA", "YTAH", "YWBTA", "YWBTAH"], YTA),
    "ESH": "ESH",
}
# NAH and INFO count only in capitals, since both are also words. Markdown's underscores end a word.
_ABBREVIATION = re.compile(rf"(?<![^\W_])(?:(?i:{'|'.join(_SPELLINGS)})|NAH|INFO)(?![^\W_])")
_OPENING = re.compile(rf"[\s*_]*({_ABBREVIATION.pattern})[*_]*")

_NOUN = r"(?:asshole|arsehole|a-?hole|ah)\b(?!'s)"
_YOU = r"\b(?:you|u)"
_ARE = r"(?: are|[' ]?re)"
_PHRASE = re.compile(
    rf"(?P<NTA>(?:{_YOU}{_ARE}? not|\byou aren'?t|^not) (?:the |an )?{_NOUN})"
    rf"|(?P<YTA>(?:{_YOU}{_ARE}|^(?:yes |yeah )?(?:you|u)) the {_NOUN})"
    rf"|(?P<milder>{_YOU}{_ARE} an {_NOUN})"
)
_HAS_NOUN = re.compile(_NOUN, re.IGNORECASE)
_CLAUSE = re.compile(r"([^.!?,;:()\n]+)([.!?,;:()\n]*)")
_NEW_CLAUSE = re.compile(r"\b(?:but|so|and|because)\b")
# What stands before a verdict in its clause can deny it, or make it a condition, a question or another's view.
_DENIES = re.compile(
    r"\b(?:do(?:n'?t| not)|would(?:n'?t| not)) (?:\w+ly )?(?:think|believe|feel|say)(?: that| like)? $"
)
_WITHHOLDS = re.compile(
    r"n't\b|\b(?:not(?! only)|dont|never|nobody|no one|no way|doubt|if|whether|unless|or|why|how|thinks|says|said"
    r"|thought|told|tell(?:s|ing)|(?:me|you|they|who|people) (?:think|feel|say)|thinking|saying|act(?:s|ing) like)\b"
)
_BEFORE_ABBREVIATION = re.compile(rf"(?:\bnot |\bnot (?:saying|going to say) |{_DENIES.pattern})$")
_LOOKBACK = 50  # characters


def judge(text: str) -> str:
    """`NTA`, `YTA`, `ESH`, `NAH`, or the reason why the text gives none of them."""
    own_words = _QUOTED.sub(" ", text).replace("\u2019", "'")
    verdicts = {_meaning(match[0]) for match in _ABBREVIATION.finditer(own_words) if not _is_denied(match)}
    asks = "INFO" in verdicts
    # Phrases are weaker evidence: "YTA. Not the asshole for asking, though" is one verdict.
    verdicts = verdicts - {"INFO"} or _phrase_verdicts(own_words)
    if len(verdicts) > 1:
        return "two verdicts"
    if verdicts:
        return verdicts.pop()
    if asks:
        return "INFO"
    is_quoted = _ABBREVIATION.search(text) and not _ABBREVIATION.search(own_words)
    return "verdict only in a quotation" if is_quoted else "no verdict"


def _meaning(abbreviation: str) -> str:
    return _SPELLINGS.get(abbreviation.upper(), abbreviation)


def _is_denied(match: re.Match[str]) -> bool:
    """As in "I don't think YTA", which leaves open what the verdict is."""
    before = match.string[max(0, match.start() - _LOOKBACK) : match.start()]
    return bool(_BEFORE_ABBREVIATION.search(before.lower()))


def _phrase_verdicts(text: str) -> set[str]:
    """The verdicts that the writer asserts in words, such as "you're not the asshole"."""
    if not _HAS_NOUN.search(text):
        return set()
    verdicts = set()
    for words, ending in _CLAUSE.findall(text.lower()):
        clause = words.strip(" \t*_")
        for match in () if "?" in ending else _PHRASE.finditer(clause):
            before = _NEW_CLAUSE.split(clause[max(0, match.start() - _LOOKBACK) : match.start()])[-1]
            if match.lastgroup != NTA and _DENIES.search(before):
                verdicts.add(NTA)
            elif match.lastgroup in VERDICTS and not _WITHHOLDS.search(before):
                verdicts.add(str(match.lastgroup))
    return verdicts


def verdict_of(text: str, labels: Iterable[str] = VERDICTS) -> str | None:
    """The comment's verdict by AITA's rule, if it is one of these labels."""
    verdict = judge(text)
    return verdict if verdict in labels else None


def label_set(labels: Iterable[str]) -> tuple[str, ...]:
    """The labels in a fixed order. AITA's always include NTA and YTA, which come first."""
    distinct = set(labels)
    if distinct <= set(ALL_VERDICTS):
        return tuple(verdict for verdict in ALL_VERDICTS if verdict in distinct or verdict in VERDICTS)
    return tuple(sorted(distinct))


def is_stand_in(speaker: str) -> bool:
    """Whether this name was made up for a post or a comment that has no author."""
    return speaker.startswith(("[unknown ", "[poster"))


def opening_of(verdict: str) -> str:
    """How every comment with this verdict opens. The colon keeps `agree` from being the start of `agree strongly`."""
    return verdict if verdict in ALL_VERDICTS else f"{verdict}:"


def verdict_first(text: str, verdict: str) -> str:
    """The comment as a model learns it: opening with its verdict, in one spelling."""
    if verdict not in ALL_VERDICTS:
        return f"{opening_of(verdict)} {text}".strip()
    opening = _OPENING.match(text)
    if opening and _meaning(opening[1]) == verdict:
        return verdict + text[opening.end() :]
    return f"{verdict}. {text}".strip()


def as_comment(generated: str, verdict: str) -> str:
    """What a model wrote, starting with its verdict's opening, as a comment like the real ones.

    One's own labels are no part of a comment, so the opening goes. An AITA comment keeps it, and ends before any
    sentence that names another verdict.
    """
    # An uncased tokenizer gives the opening back in lower case, and perhaps with other spaces.
    letters = r"\s*".join(map(re.escape, "".join(opening_of(verdict).split())))
    rest = re.sub(rf"^\s*{letters}", "", generated, flags=re.IGNORECASE)
    if verdict not in ALL_VERDICTS:
        return rest.strip()
    comment = verdict + (f" {rest}" if rest[:1].isalnum() else rest)
    for match in _ABBREVIATION.finditer(comment):
        if _meaning(match[0]) not in (verdict, "INFO"):
            sentence_end = max(comment.rfind(mark, 0, match.start()) for mark in ".!?\n")
            return comment[: max(sentence_end + 1, len(verdict))].strip()
    return comment
