"""Whether a backbone's tokenizer can read a corpus at all."""

from collections.abc import Sequence

from hetermpc.data_loaders.errors import InputError
from hetermpc.models.responder import Responder

MOST_UNKNOWN = 0.5  # of the characters
_TEXTS, _CHARACTERS = 2000, 500  # the sample: texts evenly spread, and the start of each


def require_known_text(network: Responder, texts: Sequence[str], place: str) -> None:
    """Refuse text that is mostly unknown tokens. Those are easy to predict, so it would get a perplexity near 1."""
    sample = [text[:_CHARACTERS] for text in texts[:: 1 + len(texts) // _TEXTS]]
    share = network.unknown_share(sample)
    if share > MOST_UNKNOWN:
        raise InputError(
            f"{place}: {share:.0%} of the text becomes the unknown token of {network.config.backbone}, which cannot "
            "read this language or script. Train with a --backbone that can: a multilingual one, or one whose "
            "tokenizer reads any bytes, such as facebook/bart-base or HuggingFaceTB/SmolLM2-135M."
        )
