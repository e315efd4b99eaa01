"""The ways of cutting text into words that the scores use.

In a script that puts no spaces between words, each character counts as a word.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import regex  # unlike `re`, it knows scripts, and keeps the vowel signs of Hindi or Tamil inside their words
from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International

_UNSPACED_SCRIPTS = ("Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
_SCRIPT_CLASSES = "".join(rf"\p{{{script}}}" for script in _UNSPACED_SCRIPTS)
_CJK_SIGNS = r"\u3001-\u30ff\uff01-\uff9f"  # punctuation, length marks and full-width forms, which have no script
_UNSPACED = regex.compile(f"[{_SCRIPT_CLASSES}{_CJK_SIGNS}]")
_WORD_CHARACTER = regex.compile(rf"[\p{{L}}\p{{N}}]|(?=\p{{M}})[{_SCRIPT_CLASSES}]")
_split_punctuation = TokenizerV14International()

_CLITIC = r"n't|'(?:s|m|d|re|ve|ll)"
_PTB_TOKEN = regex.compile(
    rf"""https?://[^\s"<>|()]*[^\s"<>|.!?(){{}},-]
    | [:;=]-?[()pd](?![a-z])
    | can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) | (?:lem|gim)(?=me\b)
    | \w+(?=n't\b) | (?:{_CLITIC})\b
    | (?:[a-z]\.){{2,}}(?!\w) | etc\.
    | \d+(?:[.,:]\d+)+
    | [#@]?\w+(?:[-/@]\w+|[.!?][^\W\d]\w*)*
    | [?!]+ | \.+ | -+ | \*+ | \S""",
    regex.VERBOSE,
)
_PTB_DROPPED = regex.compile(r"""[.-]+|[?!,:;'`"]|(?!\p{ASCII})\p{P}""")
_PTB_BRACKETS = str.maketrans({"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"})


def space_characters(text: str) -> str:
    """The text, with spaces around each character of a script that is written without them."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


def tokenizer_signature(name: str, texts: Iterable[str]) -> str:
    """`tok:NAME`, with `+char` if any of the texts is scored by characters."""
    by_characters = any(not text.isascii() and _UNSPACED.search(text) for text in texts)
    return f"tok:{name}+char" if by_characters else f"tok:{name}"


@lru_cache(maxsize=2**16)
def words(text: str) -> list[str]:
    """Lower-case words of any script, without punctuation and symbols."""
    tokens = _split_punctuation(space_characters(text.lower())).split()
    return [token for token in tokens if token.isalnum() or _WORD_CHARACTER.search(token)]


@lru_cache(maxsize=2**16)
def ptb_words(text: str) -> list[str]:
    """As coco-caption leaves text after Stanford's tokenizer: clitics split, most punctuation gone, brackets kept."""
    text = space_characters(text.lower().replace("\u2019", "'"))
    tokens = _PTB_TOKEN.findall(text)
    return [token.translate(_PTB_BRACKETS) for token in tokens if token.isalnum() or not _PTB_DROPPED.fullmatch(token)]


def ngrams(tokens: list[str], order: int) -> list[tuple[str, ...]]:
    """Every run of `order` tokens."""
    return list(zip(*(islice(tokens, start, None) for start in range(order)), strict=False))
