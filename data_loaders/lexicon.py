"""Which strings are ordinary English words, by the tagger's lexicon that TextBlob ships."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from hetermpc.data_loaders.io.files import read_lines


@cache
def _tags() -> dict[str, str]:
    lexicon = Path(str(distribution("textblob").locate_file("textblob/en/en-lexicon.txt")))  # importing it is slow
    return {word: tag for word, _, tag in (line.rstrip().partition(" ") for line in read_lines(lexicon))}


@cache
def ordinary_words() -> frozenset[str]:
    return frozenset(filter(str.islower, _tags()))


def is_proper_name(word: str) -> bool:
    """Whether the word is usually a name when capitalised, as `mark` is and `will` is not."""
    return _tags().get(word.capitalize()) == "NNP"
