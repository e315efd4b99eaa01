"""A model's scores on a split."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from hetermpc.data_loaders.people.disclosures import sentences
from hetermpc.data_loaders.perspective.verdicts import verdict_of
from hetermpc.eval.measures import Measure, perplexity_of
from hetermpc.eval.metrics import Scores, check_choices, text_scores
from hetermpc.eval.verdict_scores import verdict_baselines, verdict_measures
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.settings.decoding import Decoding


def evaluate(
    model: Model, split: Split, profile: str = "default", *, extras: Collection[str] = (), **decoding: Any
) -> dict[str, Any]:
    """Perplexity of the real responses, and every score of generated ones that the data allow."""
    settings = Decoding.of(decoding)
    return model_scores(model, split, settings, profile, extras).to_dict() | {"decoding": asdict(settings)}


def model_scores(model: Model, split: Split, decoding: Decoding, profile: str, extras: Collection[str]) -> Scores:
    check_choices(profile, extras)
    records = model.records(split, decoding, scored=True)
    scores = response_scores(split, [record["response"] for record in records], profile, extras)
    losses = np.array([(record["loss"], record["tokens"]) for record in records])
    scores.measures = {"perplexity": perplexity_measure(model, losses)} | scores.measures
    return scores


def perplexity_measure(model: Model, losses: np.ndarray) -> Measure:
    config = model.config
    signature = f"exp(nll/tokens)|tok:{config.backbone}|max-tokens:{config.max_tokens}|end-token:yes"
    return Measure(losses, lambda sums: perplexity_of(*sums), signature)


def response_scores(split: Split, responses: Sequence[str], profile: str, extras: Collection[str]) -> Scores:
    """Context and auxiliary text are taken at their default sizes, so that every model is held to the same."""
    examples, built = split.examples(), split.store.manifest["settings"]
    is_perspective, auxiliary = split.store.task == "perspective", list(map(about_the_author, examples))
    has_embedder = is_perspective and built["selection"] == "similar" and any(auxiliary)
    scores = text_scores(
        responses,
        [example.reference for example in examples],
        profile,
        extras={*extras, *["similarity"] * has_embedder},
        conversations=[example.conversation_id for example in examples],
        auxiliary=auxiliary,
        contexts=[[turn.text for turn in example.context] for example in examples],
        embedder=built["embedder"],
    )
    if is_perspective:
        predicted, gold = list(map(verdict_of, responses)), [example.verdict for example in examples]
        scores.measures |= verdict_measures(predicted, gold)
        scores.details = verdict_baselines(predicted, gold)
    return scores


def about_the_author(example: Example) -> list[str]:
    persona = example.response.persona
    return [*(sentences(persona.descriptive()) if persona else ()), *example.disclosures]
