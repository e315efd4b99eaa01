"""Word overlap with the real response: BLEU and ROUGE, under each profile."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version

import numpy as np
from rapidfuzz.distance import LCSseq
from sacrebleu.metrics import BLEU

from hetermpc.eval.measures import Measure, mean_of
from hetermpc.eval.tokens import ptb_words, space_characters, tokenizer_signature, words

_ORDERS = 4
_COCO_BETA = 1.2


def bleu(hypotheses: Sequence[str], references: Sequence[str], profile: str) -> dict[str, Measure]:
    """Corpus BLEU, cumulative and unsmoothed."""
    is_coco = profile == "hetermpc"
    counter = BLEU(lowercase=True, tokenize="none" if is_coco else "13a", effective_order=True, force=True)

    def prepared(text: str) -> str:
        return " ".join(ptb_words(text)) if is_coco else space_characters(text)

    rows = []
    for hypothesis, reference in zip(hypotheses, references, strict=True):
        sentence = counter.sentence_score(prepared(hypothesis), [prepared(reference)])
        rows.append([sentence.sys_len, sentence.ref_len, *sentence.counts, *sentence.totals])
    statistics = np.array(rows)
    tokenizer = tokenizer_signature("ptb-regex" if is_coco else "13a", [*hypotheses, *references])
    settings = f"nrefs:1|case:lc|eff:no|{tokenizer}|smooth:none|version:{version('sacrebleu')}"
    return {
        f"bleu{order}": Measure(statistics, partial(_bleu_of, order), f"sacrebleu|order:{order}|{settings}")
        for order in range(1, _ORDERS + 1)
    }


def _bleu_of(order: int, sums: np.ndarray) -> float:
    length, reference_length, *counts = sums.tolist()
    matches, totals = counts[:_ORDERS], counts[_ORDERS:]
    return BLEU.compute_bleu(matches[:order], totals[:order], length, reference_length, max_ngram_order=order).score


def rouge(hypotheses: Sequence[str], references: Sequence[str], profile: str) -> dict[str, Measure]:
    """The mean F-score of whole responses, unstemmed (Lin 2004). coco-caption weighs recall above precision."""
    is_coco = profile == "hetermpc"
    tokenize = ptb_words if is_coco else words
    beta = _COCO_BETA if is_coco else 1
    unigram_scores, subsequence_scores = [], []
    for hypothesis, reference in zip(map(tokenize, hypotheses), map(tokenize, references), strict=True):
        # With precision m/h and recall m/r, the F-score is m over this weighted mean of the two lengths.
        length = (len(hypothesis) + beta**2 * len(reference)) / (1 + beta**2) or 1
        unigram_scores.append((Counter(hypothesis) & Counter(reference)).total() / length)
        subsequence_scores.append(LCSseq.similarity(hypothesis, reference) / length)  # in linear memory
    tokenizer = tokenizer_signature("ptb-regex" if is_coco else "intl-words", [*hypotheses, *references])
    settings = f"case:lc|{tokenizer}|stem:no|split:no|beta:{beta}|mean:plain"
    return {
        "rouge_1": mean_of(unigram_scores, f"rouge1|{settings}"),
        "rouge_l": mean_of(subsequence_scores, f"rougeL|{settings}"),
    }
