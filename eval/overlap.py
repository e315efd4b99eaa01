"""Word overlap with the real response: BLEU and ROUGE, under each profile."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from hetermpc.eval.measures import Measure, mean_of
from hetermpc.eval.tokens import ptb_words, words

_ORDERS = 4
_COCO_BETA = 1.2


def bleu(hypotheses: Sequence[str], references: Sequence[str], profile: str) -> dict[str, Measure]:
    """Corpus BLEU, cumulative and unsmoothed."""
    tokens = "13a"
    if profile == "hetermpc":
        hypotheses, references = ([" ".join(ptb_words(text)) for text in texts] for texts in (hypotheses, references))
        tokens = "ptb-regex"
    counter = BLEU(lowercase=True, tokenize="13a" if tokens == "13a" else "none", effective_order=True, force=True)
    scores = [counter.sentence_score(text, [reference]) for text, reference in zip(hypotheses, references, strict=True)]
    rows = np.array([[found.sys_len, found.ref_len, *found.counts, *found.totals] for found in scores])
    settings = f"nrefs:1|case:lc|eff:no|tok:{tokens}|smooth:none|version:{version('sacrebleu')}"
    return {
        f"bleu{order}": Measure(rows, partial(_bleu_of, order), f"sacrebleu|order:{order}|{settings}")
        for order in range(1, _ORDERS + 1)
    }


def _bleu_of(order: int, sums: np.ndarray) -> float:
    length, reference_length, *counts = sums.tolist()
    right, all_of_them = counts[:order], counts[_ORDERS : _ORDERS + order]
    return BLEU.compute_bleu(right, all_of_them, length, reference_length, max_ngram_order=order).score


def rouge(hypotheses: Sequence[str], references: Sequence[str], profile: str) -> dict[str, Measure]:
    """The mean F-score of whole responses, unstemmed. coco-caption weighs recall above precision."""
    tokenize, tokens, beta = (ptb_words, "ptb-regex", _COCO_BETA) if profile == "hetermpc" else (words, "intl-words", 1)
    scorer = RougeScorer(["rouge1", "rougeL"], tokenizer=SimpleNamespace(tokenize=tokenize))
    scores = [scorer.score(*pair) for pair in zip(references, hypotheses, strict=True)]

    def f_score(precision: float, recall: float) -> float:
        return (1 + beta**2) * precision * recall / (recall + beta**2 * precision) if recall else 0.0

    settings = f"case:lc|tok:{tokens}|stem:no|split:no|beta:{beta}|mean:plain|version:{version('rouge-score')}"
    return {
        name: mean_of((f_score(*found[kind][:2]) for found in scores), f"rouge-score|{kind}|{settings}")
        for name, kind in (("rouge_1", "rouge1"), ("rouge_l", "rougeL"))
    }
