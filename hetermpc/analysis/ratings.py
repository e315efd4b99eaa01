"""Exporting the papers' human evaluations: a sheet and a page for raters, and a key for the researcher."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

from hetermpc.analysis.rating_sample import Sampled, blind_sample
from hetermpc.analysis.run_scores import shared_split
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.data_loaders.io.sheets import as_csv
from hetermpc.data_loaders.io.writing import check_output, write_manifest, write_text
from hetermpc.data_loaders.perspective.verdicts import verdict_first
from hetermpc.eval.rating_results import KEY_VERSION
from hetermpc.eval.rating_sheets import DISTRACTOR, HUMAN, QUESTIONS, Case, make_sheet
from hetermpc.graphs.examples import Example
from hetermpc.graphs.split import Split
from hetermpc.reports.pages import render
from hetermpc.runs.sets import Runs, loaded, named_runs
from hetermpc.settings.decoding import ReadableDecoding


def export_ratings(
    runs: Runs,
    out: PathLike,
    split: Split | str | None = None,
    *,
    kind: str | None = None,
    examples: int = 100,
    device: str = "auto",
    precision: str = "auto",
    **decoding: Any,
) -> dict[str, Any]:
    """Write `out/for-raters/sheet.csv` and `sheet.html` for raters, and `out/key.json` to keep from them.

    Args:
        runs: Run folders or models, in a list or in a dict by the names to show.
        out: A folder that holds no earlier export.
        split: A split, or its name in the graph store that the runs share. The default is `test`.
        kind: `criteria`, `ranking` or `choice`. The default is `criteria`, or `ranking` for the perspective task.
        examples: How many responses of each run to have rated. A small split may give fewer, to stay blind.
        device: Where to load the runs that are given as folders.
        precision: Theirs: `auto`, `bfloat16` or `float32`.
        **decoding: Settings of `ReadableDecoding`. Its `seed` also chooses and shuffles the items.

    Returns:
        The `kind`, the numbers of `examples` and `items`, and the paths of the `sheet`, the `page` and the `key`.

    Example:
        >>> hetermpc.export_ratings(["flat-run", "graph-run"], "study", kind="choice", examples=50)
    """
    settings = ReadableDecoding.of(decoding)
    key, page, table = (Path(out) / name for name in ("key.json", "for-raters/sheet.html", "for-raters/sheet.csv"))
    for path in (key, page, table):
        if path.exists():
            raise InputError(f"{path} exists, and ratings may depend on it. Choose another --out.")
        check_output(path, [path.suffix])
    named = {f"run {name}" if name in (HUMAN, DISTRACTOR) else name: run for name, run in named_runs(runs).items()}
    split = shared_split(named, split)
    is_perspective = split.store.task == "perspective"
    kind = kind or ("ranking" if is_perspective else "criteria")
    if kind not in QUESTIONS or examples < 1:
        raise InputError(f"Choose a kind of rating from {', '.join(QUESTIONS)}, and 1 example or more.")
    if is_perspective and not split.store.has_comments:
        raise InputError("These data have labels but no comments to rate. Score the verdicts with evaluate.")

    # Ranking and choice show the real response in each item, so runs cannot share an example: the text that came
    # twice would be the real one.
    shares = 1 if kind == "criteria" else len(named)
    sample = blind_sample(split, kind, examples * shares, random.Random(settings.seed))
    if len(sample) < shares:
        raise InputError(f"{split.name} gives {len(sample)} blind items for {shares} runs. Choose a larger split.")
    cases = list(map(_case, sample))
    for number, (name, model) in enumerate(loaded(named, device, precision)):
        places = sorted(range(number % shares, len(sample), shares), key=lambda place: sample[place].index)
        share = replace(split, rows=split.rows[[sample[place].index for place in places]])
        for place, record in zip(places, model.records(share, settings), strict=True):
            cases[place].responses[name] = record["response"]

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


def _case(sampled: Sampled) -> Case:
    example = sampled.example
    context, people = _thread(example) if example.verdict is None else (example.parent.text, "")
    disclosures = [f"\u2022 {text}" for text in example.disclosures]
    return Case(
        conversation_id=example.conversation_id,
        id=example.response.id,
        context=context,
        author="\n".join(filter(None, [people, *disclosures])),
        reference=_as_learnt(example),
        distractor=_as_learnt(sampled.distractor) if sampled.distractor else None,
    )


def _as_learnt(example: Example) -> str:
    """Generated comments always open with their verdict, so a real one that did not would give itself away."""
    return verdict_first(example.reference, example.verdict) if example.verdict else example.reference


def _thread(example: Example) -> tuple[str, str]:
    """The context, and a line on who answers whom, with numbers in place of people's names."""
    names = dict.fromkeys(name for turn in example.turns for name in (turn.speaker, turn.addressee) if name)
    person = {name: f"Person {number}" for number, name in enumerate(names, 1)}
    number = {turn.row: index for index, turn in enumerate(example.context, 1)}
    lines = []
    for turn in example.context:
        answering = f", answering [{number[turn.parent]}]" if turn.parent in number else ""
        lines.append(f"[{number[turn.row]}] {person[turn.speaker]}{answering}: {turn.text}")
    response = example.response
    lines.append(f"Next, {person[response.speaker]} answers [{number[response.parent]}].")

    people = [(response.speaker, response.persona), (response.addressee, response.addressee_persona)]
    described = [person[name] + (f" ({persona.laconic()})" if persona else "") for name, persona in people if name]
    return "\n".join(lines), ", to ".join(described)
