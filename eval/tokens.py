"""The ways of cutting text into words that the scores use."""

import re
from functools import lru_cache
from itertools import islice

from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International

_split_punctuation = TokenizerV14International()
_CLITIC = r"n't|'(?:s|m|d|re|ve|ll)"
_PTB_TOKEN = re.compile(
    rf"""https?://[^\s"<>|()]*[^\s"<>|.!?(){{}},-]
    | [:;=]-?[()pd](?![a-z])
    | can(?=not\b) | (?:gon|wan)(?=na\b) | got(?=ta\b) | (?:lem|gim)(?=me\b)
    | \w+(?=n't\b) | (?:{_CLITIC})\b
    | (?:[a-z]\.){{2,}}(?!\w) | etc\.
    | \d+(?:[.,:]\d+)+
    | [#@]?\w+(?:[-/@]\w+|[.!?][^\W\d]\w*)*
    | [?!]+ | \.+ | -+ | \*+ | \S""",
    re.VERBOSE,
)
_PTB_DROPPED = re.compile(r"""[.-]+|[?!,:;'`"\u2018\u201c\u201d\u2013\u2014\u2026]""")
_PTB_BRACKETS = str.maketrans(dict(zip("()[]{}", ("-lrb-", "-rrb-", "-lsb-", "-rsb-", "-lcb-", "-rcb-"), strict=True)))


@lru_cache(maxsize=2**16)
def words(text: str) -> list[str]:
    """Lower-case words of any script. rouge-score's own tokenizer drops every letter outside a-z."""
    return [word for word in _split_punctuation(text.lower()).split() if any(map(str.isalnum, word))]


@lru_cache(maxsize=2**16)
def ptb_words(text: str) -> list[str]:
    """As coco-caption leaves text after Stanford's tokenizer: clitics split, most punctuation gone, brackets kept."""
    tokens = _PTB_TOKEN.findall(text.lower().replace("\u2019", "'"))
    return [token.translate(_PTB_BRACKETS) for token in tokens if not _PTB_DROPPED.fullmatch(token)]


def ngrams(tokens: list[str], order: int) -> list[tuple[str, ...]]:
    return list(zip(*(islice(tokens, start, None) for start in range(order)), strict=False))
