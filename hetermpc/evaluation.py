"""A model's scores on a split."""

from dataclasses import asdict
from typing import Any

from hetermpc.config import Decoding
from hetermpc.eval.metrics import score
from hetermpc.graphs.split import Split
from hetermpc.model import Model


def evaluate(model: Model, split: Split, **decoding: Any) -> dict[str, Any]:
    """Perplexity of the real responses, and BLEU and ROUGE-L of generated ones."""
    records = model.generate(split, **decoding)
    scores = score([record["response"] for record in records], [record["reference"] for record in records])
    return {"perplexity": model.perplexity(split), **scores, "decoding": asdict(Decoding.of(decoding))}
