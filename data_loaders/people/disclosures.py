"""Self-disclosures, by the rules of Plepi et al.'s section 3.1."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from hetermpc.data_loaders.people.quotes import QUOTED_LINE

FEWEST_TOKENS, MOST_TOKENS = 5, 20

_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bMr\.)(?<!\bDr\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\bi\.e\.)\s+")
_TOKEN = re.compile(r"\b\w+(?=n't\b)|n't\b|'(?:m|ve|ll|d|re|s)\b|\w+(?:[-./]\w+)*|[^\w\s]+")
_FIRST_PERSON = frozenset(("i", "my", "mine"))
_NEEDED_TAGS = (("VB",), ("NN",), ("PRP", "JJ"))  # a verb; a noun; a pronoun or an adjective


def sentences(comment: str) -> list[str]:
    """The author's own sentences: lines that quote someone else are left out."""
    lines = QUOTED_LINE.sub("", comment).split("\n")
    return [sentence for line in lines for sentence in _SENTENCE_END.split(line.strip()) if sentence]


def is_disclosure(sentence: str) -> bool:
    """Tokens are words, clitics and runs of punctuation. The tagger runs last, being the slow test."""
    tokens = _TOKEN.findall(sentence.replace("\u2019", "'"))
    if not FEWEST_TOKENS <= len(tokens) <= MOST_TOKENS or _FIRST_PERSON.isdisjoint(map(str.lower, tokens)):
        return False
    tags = [tag for _, tag in _tagger()(["I" if token == "i" else token for token in tokens])]
    # The tagger goes by each word's commonest use, which makes "I love" a noun and "I own" an adjective.
    for index, token in enumerate(tokens[:-1]):
        if token in ("I", "i") and tags[index + 1].startswith(("NN", "JJ", "IN")):
            tags[index + 1] = "VBP"
    return all(any(tag.startswith(wanted) for tag in tags) for wanted in _NEEDED_TAGS)


def extract_disclosures(comment: str) -> Iterator[str]:
    """The sentences of a comment in which its author says something of themselves."""
    return filter(is_disclosure, sentences(comment))


@cache
def _tagger() -> Callable[[list[str]], list[list[str]]]:
    from textblob.en import parser  # Pattern's tagger, whose lexicon ships with the package

    return parser.find_tags
