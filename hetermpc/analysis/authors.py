"""One situation, judged by several authors, with the disclosures that weighed most for each."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hetermpc.analysis.attention import graph_record
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.graphs.examples import Example
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import as_list, typed_situation
from hetermpc.inference.model import Model
from hetermpc.reports.pages import save_study
from hetermpc.settings.decoding import Decoding
from hetermpc.stores import training_graphs

_SHOWN_AUTHORS = 4
_CANDIDATES = 500  # examples looked at when the choice is ours


def compare_authors(
    model: Model,
    graphs: GraphStore | None = None,
    *,
    situation: str | None = None,
    conversation: str | None = None,
    authors: str | Sequence[str] = (),
    html: PathLike | None = None,
    graphml: PathLike | None = None,
    **decoding: Any,
) -> dict[str, Any]:
    """Generate each author's comment on a stored post (`conversation`) or on a new `situation`.

    A disclosure's weight is how much the probability of YTA falls when that disclosure alone is left out.
    Without `authors`, those with the most disclosures among a held-out post's commenters are shown.
    """
    model.require_task("perspective")
    settings = Decoding.of(decoding)
    if situation is not None and conversation is not None:
        raise InputError("Give a new situation or a stored conversation, not both.")
    store = training_graphs(model.origin.path, model.origin.fingerprint) if graphs is None else graphs
    model.require_task(store.task)
    if conversation is None:
        candidates = model.examples(store.held_out()[:_CANDIDATES])
        conversation = max(candidates, key=lambda example: len(example.disclosures)).conversation_id
    stored = {example.response.speaker: example for example in model.examples(store.conversation(conversation))}
    post = next(iter(stored.values())).parent.text
    names = as_list(authors) or sorted(stored, key=lambda name: -len(stored[name].disclosures))[:_SHOWN_AUTHORS]
    cases = [
        stored[name] if situation is None and name in stored else _imagined(model, store, situation or post, name)
        for name in names
    ]
    study = {
        "conversation_id": conversation if situation is None else None,
        "situation": situation or post,
        "authors": [
            {
                "author": case.response.speaker,
                "reference": case.reference or None,
                "response": view.comment,
                "verdict": view.verdict,
                "yta_probability": view.yta_probability,
                "disclosures": _weights(model, case, view.yta_probability),
                "graph": graph_record(model, case),
            }
            for case, view in zip(cases, model.perspectives(cases, settings), strict=True)
        ],
    }
    save_study(study, html, graphml)
    return study


def _imagined(model: Model, store: GraphStore, situation: str, author: str) -> Example:
    if author not in (known := dict.fromkeys(name for split in store.values() for name in split.column("speaker"))):
        raise InputError(f"No author {author!r} in the store. Some are {', '.join(list(known)[:10])}.")
    return typed_situation(
        situation, author, store.disclosures(author, "test", model.max_disclosures), model.keeps_names
    )


def _weights(model: Model, example: Example, probability: float) -> list[dict[str, Any]]:
    texts = example.disclosures
    without = [replace(example, disclosures=texts[:index] + texts[index + 1 :]) for index in range(len(texts))]
    weights = [(text, probability - rest) for text, rest in zip(texts, model.yta_probabilities(without), strict=True)]
    return [{"text": text, "weight": weight} for text, weight in sorted(weights, key=lambda pair: -abs(pair[1]))]
