"""The names of the scores, and the groups of them that users can ask for."""

from collections.abc import Sequence

from hetermpc.data_loaders.errors import InputError

LIKELIHOOD_SCORES = ("perplexity", "bits_per_byte")
VERDICT_SCORES = ("verdict_accuracy", "verdict_macro_f1", "verdict_auc", "verdict_brier")
TEXT_SCORES = (  # those that need generated responses
    *("bleu1", "bleu2", "bleu3", "bleu4", "meteor_nltk", "meteor_1_5", "rouge_1", "rouge_l"),
    *("dist1", "dist2", "dists1", "dists2", "stock_opening", "repeated", "copied"),
    *("similarity_max", "similarity_mean", "similarity_min", "jaccard1", "jaccard2"),
)
ALL_SCORES = (*LIKELIHOOD_SCORES, *TEXT_SCORES, *VERDICT_SCORES)
_GROUPS = {"all": ALL_SCORES, "likelihood": LIKELIHOOD_SCORES, "verdicts": VERDICT_SCORES}


def score_names(choices: str | Sequence[str]) -> list[str]:
    """The chosen scores, each once, with each group replaced by its members."""
    names: list[str] = []
    for choice in [choices] if isinstance(choices, str) else choices:
        if choice not in (*_GROUPS, *ALL_SCORES):
            raise InputError(f"No score {choice!r}. Choose from {', '.join([*_GROUPS, *ALL_SCORES])}.")
        names += _GROUPS.get(choice, [choice])
    return list(dict.fromkeys(names))
