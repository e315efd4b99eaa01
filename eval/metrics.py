"""Corpus BLEU-1 to 4 and mean ROUGE-L, from 0 to 100."""

from collections.abc import Sequence
from importlib.metadata import version
from statistics import fmean
from typing import Any

from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU
from sacrebleu.tokenizers.tokenizer_intl import TokenizerV14International

from hetermpc.data_loaders.errors import InputError


class _Words:
    """rouge-score's own tokenizer drops every letter outside a-z, which scores other scripts as empty."""

    split_punctuation = TokenizerV14International()

    def tokenize(self, text: str) -> list[str]:
        return [word for word in self.split_punctuation(text.lower()).split() if any(map(str.isalnum, word))]


def score(hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, Any]:
    """Score each hypothesis against the reference at the same position."""
    for name, texts in (("hypotheses", hypotheses), ("references", references)):
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError(f"{name} must be a list with one text for each example.")
    if len(hypotheses) != len(references) or not len(references):
        raise InputError(f"Got {len(hypotheses)} hypotheses and {len(references)} references. Give one of each a line.")
    scores: dict[str, Any] = {"examples": len(references)}
    for order in range(1, 5):
        bleu = BLEU(lowercase=True, max_ngram_order=order, smooth_method="none", force=True)
        scores[f"bleu{order}"] = bleu.corpus_score(list(hypotheses), [list(references)]).score
    rouge = RougeScorer(["rougeL"], tokenizer=_Words())
    pairs = zip(references, hypotheses, strict=True)
    scores["rouge_l"] = 100 * fmean(rouge.score(*pair)["rougeL"].fmeasure for pair in pairs)
    scores["signatures"] = {
        "bleu": f"sacrebleu|{bleu.get_signature()}",
        "rouge_l": f"rouge-score|case:lc|tok:intl-words|stem:no|mean:f1|version:{version('rouge-score')}",
    }
    return scores
