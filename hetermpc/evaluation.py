"""A model's scores on a split."""

from dataclasses import asdict
from typing import Any

from hetermpc.config import Decoding
from hetermpc.eval.metrics import score
from hetermpc.eval.verdict_scores import score_verdicts
from hetermpc.graphs.split import Split
from hetermpc.model import Model


def evaluate(model: Model, split: Split, **decoding: Any) -> dict[str, Any]:
    """Perplexity of the real responses, and BLEU and ROUGE-L of generated ones, with their verdicts' scores if any."""
    records = model.generate(split, **decoding)
    scores = score([record["response"] for record in records], [record["reference"] for record in records])
    if model.config.task == "perspective":
        scores |= score_verdicts(*([record[name] for record in records] for name in ("verdict", "reference_verdict")))
    return {"perplexity": model.perplexity(split), **scores, "decoding": asdict(Decoding.of(decoding))}
