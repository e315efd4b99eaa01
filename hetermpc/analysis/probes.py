"""Whether a model uses what it is given: the likelihood of the real response when one thing about it is made wrong."""

import random
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.eval.measures import Measure, mean_of, perplexity_of
from hetermpc.eval.significance import RESAMPLES, Bootstrap
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.inference.model import Model
from hetermpc.inference.predictor import SCORING_BATCH
from hetermpc.runtime.progress import progress
from hetermpc.settings.analysis import PROBES

Change = Callable[[Example], Example | None]  # None where the example offers nothing to make wrong
_TRIES = 50  # at finding another author who differs
_TIE = 1e-3  # nats; batches round differently


def probe(
    model: Model, split: Split, probes: Collection[str] = PROBES, *, seed: int = 0, resamples: int = RESAMPLES
) -> dict[str, Any]:
    """For each probe, on the examples that allow it: how much perplexity rises, and how often the truth is likelier."""
    if isinstance(probes, str) or not set(probes) <= set(PROBES):
        raise InputError(f"Unknown probes {probes!r}. Give a list from {', '.join(PROBES)}.")
    true, examples = model.losses(split), model.examples(split)
    rows = []
    for name in probes:
        change = _changes(examples, random.Random(f"{seed}/{name}"))[name]
        changed = {index: wrong for index, example in enumerate(examples) if (wrong := change(example))}
        row: dict[str, Any] = {"wrong": name, "examples": len(changed)}
        if changed:
            losses = _losses(model, list(changed.values()), f"Wrong {name}")
            sums = np.column_stack([losses, true[list(changed)]])  # wrong loss, true loss, tokens
            rise = Measure(sums, lambda total: 100 * (perplexity_of(total[0] - total[1], total[2]) - 1), "")
            gaps = sums[:, 0] - sums[:, 1]
            wins = mean_of(np.where(abs(gaps) < _TIE, 0.5, gaps > 0), "")
            bootstrap = Bootstrap([example.conversation_id for example in changed.values()], resamples, seed)
            row |= {
                "perplexity": perplexity_of(*sums[:, 1:].sum(0)),
                "perplexity_rise": bootstrap.estimate(
                    rise if abs(gaps).max() >= _TIE else mean_of([0] * len(gaps), ""), 0.0
                ),
                "truth_ranked_first": bootstrap.estimate(wins, 50.0),
            }
        rows.append(row)
    return {"examples": len(examples), "resamples": resamples, "rows": rows}


def _losses(model: Model, examples: list[Example], title: str) -> np.ndarray:
    parts = []
    with progress(title) as report:
        for start in range(0, len(examples), SCORING_BATCH):
            report(start / len(examples), "")
            parts.append(model.losses_of(examples[start : start + SCORING_BATCH])[:, 0])
    return np.concatenate(parts)


def _changes(examples: Sequence[Example], rng: random.Random) -> dict[str, Change]:
    stand_ins: dict[tuple[str, str], Example | None] = {}

    def someone_else(example: Example, trait: Callable[[Example], object]) -> Example | None:
        """Another speaker who has the trait and differs in it; the same one throughout a conversation."""
        key = (example.conversation_id, example.response.speaker)
        if trait(example) and key not in stand_ins:
            others = (rng.choice(examples) for _ in range(_TRIES))
            differing = (one for one in others if trait(one) and trait(one) != trait(example))
            stand_ins[key] = next((one for one in differing if one.response.speaker != key[1]), None)
        return stand_ins[key] if trait(example) else None

    def persona(example: Example) -> Example | None:
        other = someone_else(example, lambda one: one.response.persona)
        return other and example.with_persona(example.response.speaker, other.response.persona)

    def history(example: Example) -> Example | None:
        other = someone_else(example, lambda one: (*one.disclosures, *one.history))
        return other and example.with_past(other.disclosures, other.history)

    def author(example: Example) -> Example | None:
        """All that a model can know of a person: persona, disclosures, history and, for `user-id`, their name."""
        has_name = example.verdict is not None
        other = someone_else(
            example,
            lambda one: [
                *filter(None, (one.response.persona, *one.disclosures, *one.history, has_name and one.response.speaker))
            ],
        )
        if other is None:
            return None
        changed = example.with_persona(example.response.speaker, other.response.persona)
        response = replace(changed.response, speaker=other.response.speaker) if has_name else changed.response
        return replace(changed.with_past(other.disclosures, other.history), response=response)

    def parent(example: Example) -> Example | None:
        """The addressee follows, if it was the parent's speaker, as it would in data with that link."""
        others = [turn for turn in example.context if turn.row != example.response.parent]
        if not others:
            return None
        turn, response = rng.choice(others), example.response
        if response.addressee == example.parent.speaker:
            response = replace(response, addressee=turn.speaker, addressee_persona=turn.persona)
        return replace(example, response=replace(response, parent=turn.row))

    def addressee(example: Example) -> Example | None:
        response = example.response
        people = {turn.speaker: turn.persona for turn in example.context}
        others = [name for name in people if name not in (response.speaker, response.addressee)]
        if not others:
            return None
        name = rng.choice(others)
        return replace(example, response=replace(response, addressee=name, addressee_persona=people[name]))

    return {"persona": persona, "history": history, "author": author, "parent": parent, "addressee": addressee}
