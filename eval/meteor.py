"""Two metrics that share a name and differ by a third or more: NLTK's METEOR, and METEOR 1.5."""

import shutil
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from types import SimpleNamespace

from hetermpc.eval.measures import Measure, NotComputed, mean_of
from hetermpc.eval.tokens import ptb_words, words


def meteor_nltk(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Measure]:
    from nltk.corpus import wordnet
    from nltk.stem.porter import PorterStemmer
    from nltk.translate.meteor_score import single_meteor_score

    try:
        release = wordnet.get_version()  # loading is the only sure probe: the data may be zipped, or half there
    except (LookupError, OSError):
        raise NotComputed("WordNet is missing. Install it with: python -m nltk.downloader wordnet") from None
    stemmer, synonyms = (
        SimpleNamespace(stem=cache(PorterStemmer().stem)),
        SimpleNamespace(synsets=cache(wordnet.synsets)),
    )
    scores = (
        single_meteor_score(words(reference), words(text), stemmer=stemmer, wordnet=synonyms)
        for text, reference in zip(hypotheses, references, strict=True)
    )
    signature = f"nltk|case:lc|tok:intl-words|stem:porter|wordnet:{release}|mean:plain|version:{version('nltk')}"
    return {"meteor_nltk": mean_of(scores, signature)}


def meteor_1_5(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Measure]:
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
    signature = f"meteor-1.5|lang:en|norm:yes|tok:ptb-regex|corpus|pycocoevalcap:{version('pycocoevalcap')}"
    return {"meteor_1_5": Measure.fixed(value, len(references), signature)}
