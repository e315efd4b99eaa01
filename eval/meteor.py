"""Two metrics that share a name and differ by a third or more: NLTK's METEOR, and METEOR 1.5."""

import os
import shutil
import sys
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

from hetermpc.eval.measures import Measure, NotComputed, mean_of
from hetermpc.eval.tokens import ptb_words, tokenizer_signature, words

_NO_WORDNET = "WordNet is missing. Install it with: python -m nltk.downloader wordnet"


def nltk_data_folders() -> list[Path]:
    """Where NLTK looks for data on Linux and macOS, until a program adds to `nltk.data.path`."""
    chosen = filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep))
    prefixes = (sys.prefix, "/usr", "/usr/local")
    parents = ["~", sys.prefix, *(f"{prefix}/{name}" for prefix in prefixes for name in ("share", "lib"))]
    return [Path(folder).expanduser() for folder in [*chosen, *(f"{parent}/nltk_data" for parent in parents)]]


def meteor_nltk(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Measure]:
    """The mean of NLTK's METEOR, with Porter's stems and WordNet's synonyms."""
    # Importing NLTK takes longer than scoring 5,000 responses, so it is spared where it could find no data at all.
    if os.name == "posix" and "nltk" not in sys.modules and not any(map(os.path.exists, nltk_data_folders())):
        raise NotComputed(_NO_WORDNET)
    from nltk.corpus import wordnet
    from nltk.stem.porter import PorterStemmer
    from nltk.translate.meteor_score import single_meteor_score

    try:
        release = wordnet.get_version()  # loading is the only sure probe: the data may be zipped, or half there
    except (LookupError, OSError):
        raise NotComputed(_NO_WORDNET) from None
    stemmer = SimpleNamespace(stem=cache(PorterStemmer().stem))
    synonyms = SimpleNamespace(synsets=cache(wordnet.synsets))
    scores = (
        single_meteor_score(words(reference), words(text), stemmer=stemmer, wordnet=synonyms)
        for text, reference in zip(hypotheses, references, strict=True)
    )
    tokenizer = tokenizer_signature("intl-words", [*hypotheses, *references])
    signature = f"nltk|case:lc|{tokenizer}|stem:porter|wordnet:{release}|mean:plain|version:{version('nltk')}"
    return {"meteor_nltk": mean_of(scores, signature)}


def meteor_1_5(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Measure]:
    """METEOR 1.5 over the whole set, from the Java program that coco-caption ships."""
    if not find_spec("pycocoevalcap"):
        raise NotComputed("Its package is missing. Install it with: pip install pycocoevalcap")
    if not shutil.which("java"):
        raise NotComputed("Java is missing. Install it, as with: apt install default-jre-headless")
    from pycocoevalcap.meteor.meteor import Meteor

    def numbered(texts: Sequence[str]) -> dict[int, list[str]]:
        return {number: [" ".join(ptb_words(text))] for number, text in enumerate(texts)}

    scorer = Meteor()
    try:
        value = 100 * scorer.compute_score(numbered(references), numbered(hypotheses))[0]
    except (ValueError, OSError):
        scorer.lock.release()  # or its finaliser would wait for ever
        raise NotComputed("Java stopped. Check that `java -version` runs, and that 2 GB of memory are free.") from None
    tokenizer = tokenizer_signature("ptb-regex", [*hypotheses, *references])
    signature = f"meteor-1.5|lang:en|norm:yes|{tokenizer}|corpus|pycocoevalcap:{version('pycocoevalcap')}"
    return {"meteor_1_5": Measure.fixed(value, len(references), signature)}
