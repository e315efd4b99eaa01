"""One situation, judged by several authors, with the disclosures and judgements that weighed most for each."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hetermpc.analysis.attention import graph_record
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.perspective.verdicts import YTA
from hetermpc.graphs.examples import Example
from hetermpc.graphs.people import People
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.typed import as_list, typed_situation
from hetermpc.inference.model import Model
from hetermpc.reports.outputs import check_study_outputs
from hetermpc.reports.pages import save_study
from hetermpc.settings.decoding import ReadableDecoding

_SHOWN_AUTHORS = 4
_CANDIDATES = 2000  # examples looked at when the choice is ours
_WEIGHT_DECIMALS = 5  # beyond these, float32's rounding differs between batches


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
    """Generate several authors' comments and verdicts on one situation.

    The weight of a disclosure or of an earlier judgement is how far the probability of `weighed_label` falls when it
    alone is left out. That label is YTA, or else the last of the model's labels.

    Args:
        model: A model of the perspective task.
        graphs: The store that holds the authors. By default, the model's own.
        situation: A new situation to judge.
        conversation: The id of a stored post to judge. By default, a held-out one with several authors.
        authors: Their names. By default, four of the post's commenters, those with the longest pasts.
        html: Where to save the study as a page.
        graphml: Where to save the first author's graph.
        **decoding: Settings of the search, such as `top_p`.

    Returns:
        The `situation`, the `weighed_label`, and under `authors` each one's `response`, `verdict`, `probabilities`,
        `disclosures`, `judgements` and `graph`.

    Example:
        >>> hetermpc.compare_authors(model, situation="AITA for skipping my cousin's move?", html="study.html")
    """
    model.require_task("perspective")
    settings = ReadableDecoding.of(decoding)
    check_study_outputs(html, graphml)
    if situation is not None and conversation is not None:
        raise InputError("Give a new situation or a stored conversation, not both.")
    store = model.graphs if graphs is None else graphs
    model.require_task(store.task)
    if conversation is None:
        conversation = _most_varied_post(model, store)
    stored = {example.response.speaker: example for example in model.examples(store.conversation(conversation))}
    text = next(iter(stored.values())).parent.text if situation is None else situation
    names = as_list(authors) or sorted(stored, key=lambda name: -len(stored[name].auxiliary))[:_SHOWN_AUTHORS]
    cases = [
        stored[name] if situation is None and name in stored else _asked(model, store, text, name) for name in names
    ]
    label = YTA if YTA in model.labels else model.labels[-1]
    with model.exact():  # bfloat16's rounding is as large as a small weight
        records = [
            {
                "author": case.response.speaker,
                "reference": case.reference or None,
                "reference_verdict": case.verdict,
                "response": perspective.comment,
                "verdict": perspective.verdict,
                "probabilities": perspective.probabilities,
                "yta_probability": perspective.yta_probability,
                **_weights(model, case, label),
                "graph": graph_record(model, case),
            }
            for case, perspective in zip(cases, model.perspectives(cases, settings), strict=True)
        ]
    study = {
        "conversation_id": conversation if situation is None else None,
        "situation": text,
        "weighed_label": label,
        "authors": records,
    }
    save_study(study, html, graphml)
    return study


def _most_varied_post(model: Model, store: GraphStore) -> str:
    """The held-out post that fills the study with authors, and then with authors of whom the model knows most."""
    pasts: dict[str, Counter[str]] = {}
    for example in model.examples(store.held_out()[:_CANDIDATES]):
        pasts.setdefault(example.conversation_id, Counter())[example.response.speaker] = len(example.auxiliary)

    def merit(post: str) -> tuple[int, int, int]:
        sizes = [size for _, size in pasts[post].most_common(_SHOWN_AUTHORS)]
        return len(sizes), sum(map(bool, sizes)), sum(sizes)

    return max(pasts, key=merit)


def _asked(model: Model, store: GraphStore, situation: str, author: str) -> Example:
    """The example in which a stored author judges a situation that they never commented on."""
    People(store, 0, 0, model.config.history_choice).require(author)
    disclosures = store.disclosures(author, "test", model.max_disclosures)
    example = typed_situation(situation, author, disclosures, model.keeps_names)
    judgements = store.judgements(author, situation, model.network.max_judgements)
    return replace(example, judgements=judgements, labels=model.labels)


def _weights(model: Model, example: Example, label: str) -> dict[str, list[dict[str, Any]]]:
    """The example's `disclosures` and `judgements`, each with its weight, the largest first."""
    texts, judgements = example.disclosures, example.judgements
    lessened = [replace(example, disclosures=texts[:index] + texts[index + 1 :]) for index in range(len(texts))]
    lessened += [
        replace(example, judgements=judgements[:index] + judgements[index + 1 :]) for index in range(len(judgements))
    ]
    whole, *rest = (by_label[label] for by_label in model.verdict_probabilities([example, *lessened]))
    records = [{"text": text} for text in texts]
    records += [{"situation": judgement.situation, "label": judgement.label} for judgement in judgements]
    weighed: list[dict[str, Any]] = [
        record | {"weight": round(whole - probability, _WEIGHT_DECIMALS) or 0.0}
        for record, probability in zip(records, rest, strict=True)
    ]
    groups = {"disclosures": weighed[: len(texts)], "judgements": weighed[len(texts) :]}
    return {name: sorted(group, key=lambda record: -abs(record["weight"])) for name, group in groups.items()}
