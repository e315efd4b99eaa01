"""Exporting the papers' human evaluations: a sheet and a page for raters, and a key for the researcher."""

import random
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.writing import write_manifest, write_text
from hetermpc.data_loaders.perspective.verdicts import verdict_first
from hetermpc.eval.rating_results import KEY_VERSION
from hetermpc.eval.rating_sheets import DISTRACTOR, HUMAN, QUESTIONS, Case, make_sheet
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.reports.pages import render
from hetermpc.runs.sets import Runs, loaded, named_runs, shared_graphs
from hetermpc.settings.decoding import Decoding


def export_ratings(
    runs: Runs,
    out: PathLike,
    split: Split | None = None,
    *,
    kind: str | None = None,
    examples: int = 100,
    device: str = "auto",
    precision: str = "auto",
    **decoding: Any,
) -> dict[str, Any]:
    """Write `out/for-raters/sheet.csv`, `out/for-raters/sheet.html` and `out/key.json`, for a sample of the split.

    `kind` is `criteria` (the slides' six), `ranking` or `choice`. The decoding's `seed` also samples and shuffles.
    """
    folder, settings = Path(out), Decoding.of(decoding)
    named = {f"run {name}" if name in (HUMAN, DISTRACTOR) else name: run for name, run in named_runs(runs).items()}
    key, page, table = folder / "key.json", folder / "for-raters/sheet.html", folder / "for-raters/sheet.csv"
    if taken := [path for path in (key, page, table) if path.exists()]:
        raise InputError(f"{taken[0]} exists, and ratings may depend on it. Choose another --out.")
    split = (shared_graphs(named)["test"] if split is None else split).require_examples()
    kind = kind or ("ranking" if split.store.task == "perspective" else "criteria")
    if kind not in QUESTIONS or examples < 1:
        raise InputError(f"Choose a kind of rating from {', '.join(QUESTIONS)}, and 1 example or more.")
    sample, distractors = _sample(split, kind, examples, random.Random(settings.seed))
    responses = {name: model.records(sample, settings) for name, model in loaded(named, device, precision)}
    cases = [
        Case(
            example.conversation_id,
            example.response.id,
            *_shown(example),
            _as_learnt(example),
            _as_learnt(distractor) if distractor else None,
            {name: records[index]["response"] for name, records in responses.items()},
        )
        for index, (example, distractor) in enumerate(zip(sample.examples(), distractors, strict=True))
    ]
    sheet = make_sheet(kind, cases, settings.seed)
    write_text(table, as_csv(sheet.columns, sheet.rows), "utf-8-sig")
    write_text(page, render("ratings", sheet=sheet, questions=QUESTIONS[kind]))
    write_manifest(key, KEY_VERSION, sheet.key)
    return {
        "kind": kind,
        "examples": len(cases),
        "items": len(sheet.rows),
        "sheet": str(table),
        "page": str(page),
        "key": str(key),
    }


def _sample(split: Split, kind: str, count: int, rng: random.Random) -> tuple[Split, list[Example | None]]:
    """Ranking needs something known of the author, and another person's answer to the same message."""
    parents, speakers = split.store.parents[split.rows].tolist(), split.column("speaker")
    siblings: dict[int, list[int]] = {}
    for index, parent in enumerate(parents):
        siblings.setdefault(parent, []).append(index)
    # Conversations take turns, since one example's context can show another's real response.
    conversations, turns = split.column("conversation_id"), Counter[str]()
    turn = {}
    for index in rng.sample(range(len(split)), len(split)):
        turn[index] = turns[conversations[index]] = turns[conversations[index]] + 1
    chosen: dict[int, Example | None] = {}
    for index in sorted(turn, key=turn.__getitem__):
        if len(chosen) == count:
            break
        if kind != "ranking":
            chosen[index] = None
            continue
        (example,) = split.examples([index])
        if example.disclosures or example.response.persona:
            shown = {message.row for message in example.context}
            others = [one for one in siblings[parents[index]] if speakers[one] != speakers[index]]
            if unseen := [one for one in others if split.rows[one] not in shown]:
                chosen[index] = split.examples([rng.choice(unseen)])[0]
    if not chosen:
        raise InputError(
            f"No example of {split.name} can be ranked: that takes an author with disclosures or a persona, and "
            "another person's reply to the same message. Build the graphs with --histories, or use --kind choice."
        )
    order = sorted(chosen)
    return replace(split, rows=split.rows[np.array(order)]), [chosen[index] for index in order]


def _as_learnt(example: Example) -> str:
    """Generated comments always open with their verdict, so a real one that did not would give itself away."""
    return verdict_first(example.reference, example.verdict) if example.verdict else example.reference


def _shown(example: Example) -> tuple[str, str]:
    """The context and the author, with numbers in place of people's names."""
    disclosures = [f"\u2022 {text}" for text in example.disclosures]
    if example.verdict:
        return example.parent.text, "\n".join(disclosures)
    people = dict.fromkeys(name for turn in example.turns for name in (turn.speaker, turn.addressee) if name)
    person = {name: f"Person {number}" for number, name in enumerate(people, 1)}
    number = {turn.row: index for index, turn in enumerate(example.context, 1)}
    lines = []
    for turn in example.context:
        answering = f", answering [{number[turn.parent]}]" if turn.parent in number else ""
        lines.append(f"[{number[turn.row]}] {person[turn.speaker]}{answering}: {turn.text}")
    response = example.response
    own, theirs = (
        f" ({persona.laconic()})" if persona else "" for persona in (response.persona, response.addressee_persona)
    )
    towards = f", to {person[response.addressee]}{theirs}" if response.addressee else ""
    answer = f"{person[response.speaker]} answers [{number[response.parent]}]"
    return "\n".join([*lines, f"Next, {answer}."]), "\n".join(
        [f"{person[response.speaker]}{own}{towards}", *disclosures]
    )
