"""Several runs on the same examples, with intervals and paired tests; and the sweep over disclosures."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from hetermpc.analysis.run_scores import baseline_rows, model_scores, shared_split
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.eval.metrics import Scores, check_choices
from hetermpc.eval.names import TEXT_SCORES, score_names
from hetermpc.eval.significance import RESAMPLES, Bootstrap
from hetermpc.graphs.split import Split
from hetermpc.graphs.store import GraphStore
from hetermpc.graphs.tables import StoreTables
from hetermpc.inference.model import Model
from hetermpc.runs.sets import Runs, loaded, named_runs
from hetermpc.settings.analysis import SWEEP_COUNTS
from hetermpc.settings.decoding import SLIDES_GRID, Decoding
from hetermpc.settings.presets import chosen_settings
from hetermpc.settings.training import TrainConfig
from hetermpc.stores import load_graphs
from hetermpc.training.run import train
from hetermpc.variants import variant_class

_OTHER_TOKENS = "The runs cut the responses into different tokens, so only bits_per_byte compares them."


def compare(
    runs: Runs,
    split: Split | str | None = None,
    profile: str = "default",
    *,
    scores: str | Sequence[str] = (),
    extras: Collection[str] = (),
    grid: bool = False,
    resamples: int = RESAMPLES,
    device: str = "auto",
    precision: str = "auto",
    **decoding: Any,
) -> dict[str, Any]:
    """Score several runs on the same examples, with 95% intervals and a paired test of each against the first.

    Args:
        runs: Run folders or models, in a list or in a dict by the names to show.
        split: A split, or its name in the graph store that the runs share. The default is `test`.
        profile: `default`, or `hetermpc` to tokenise and weigh as HeterMPC's published tables do.
        scores: The scores that you need, as for `evaluate`.
        extras: Slow scores to add, from `meteor_1_5` and `similarity`.
        grid: Sample under each of PersonaHeterMPC's four settings of top-p and top-k.
        resamples: How many times the bootstrap draws conversations.
        device: Where to load the runs that are given as folders.
        precision: Theirs: `auto`, `bfloat16` or `float32`.
        **decoding: Settings of `Decoding`. The default is greedy, as in the papers.

    Returns:
        A dict whose `rows` hold each score's `value`, `low`, `high` and `p`. `reads` says what each run reads, and
        `read_differently` where they differ. The perspective task adds `baselines` and `reliability`. Perplexity is
        left out if the runs' tokens differ. `table`, `plot` and `to_pandas` take the result.

    Example:
        >>> result = hetermpc.compare(["flat-run", "graph-run"], "test", scores="likelihood")
        >>> print(hetermpc.table(result))
    """
    names = score_names(scores)
    if grid and decoding.keys() & {"top_p", "top_k"}:
        raise InputError("The grid sets top_p and top_k itself. Leave them out.")
    if grid and names and set(names).isdisjoint(TEXT_SCORES):
        raise InputError("The grid changes only generated responses, and no chosen score uses them. Leave it out.")
    changes = SLIDES_GRID if grid else [{}]
    decodings = [Decoding.of(decoding | change) for change in changes]
    named = named_runs(runs)
    split = shared_split(named, split)
    bootstrap = Bootstrap(split.column("conversation_id"), resamples)

    by_decoding: list[dict[str, Scores]] = [{} for _ in decodings]
    reads = {}
    for run, model in loaded(named, device, precision):
        reads[run] = _inputs_read(model, split.store)
        for by_run, settings in zip(by_decoding, decodings, strict=True):
            by_run[run] = model_scores(model, split, settings, profile, extras, names)
    rows = []
    for by_run, change in zip(by_decoding, changes, strict=True):
        rows += compared_rows(by_run, bootstrap, change)
    measured = [run_scores for by_run in by_decoding for run_scores in by_run.values()]
    result = {
        "task": split.store.task,
        "examples": len(split),
        "conversations": bootstrap.count,
        "resamples": resamples,
        "rows": rows,
        "reads": reads,
        "read_differently": _differing(reads),
        "not_computed": {name: cause for run_scores in measured for name, cause in run_scores.not_computed.items()},
        "signatures": _signatures(measured),
        "decoding": {name: value for name, value in asdict(decodings[0]).items() if name not in changes[0]},
    }
    if baselines := baseline_rows(split, measured[0], bootstrap):
        result["baselines"] = baselines
        result["reliability"] = {run: run_scores.details["reliability"] for run, run_scores in by_decoding[0].items()}
    return result


def compared_rows(
    scores: Mapping[str, Scores], bootstrap: Bootstrap, labels: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """A row of estimates for each run, with `labels` after its name. Each `p` is against the first run."""
    _drop_unlike_perplexities(list(scores.values()))
    first = next(iter(scores.values()))
    rows = []
    for run, own in scores.items():
        baselines = {} if own is first else first.measures
        estimates = {name: bootstrap.estimate(measure, baselines.get(name)) for name, measure in own.measures.items()}
        rows.append({"run": run, **labels, **estimates})
    return rows


def _drop_unlike_perplexities(scores: Sequence[Scores]) -> None:
    """Over other tokens, two perplexities are not the same quantity."""
    token_counts = [own.measures["perplexity"].rows[:, 1] for own in scores if "perplexity" in own.measures]
    if not all(np.array_equal(counts, token_counts[0]) for counts in token_counts):
        for own in scores:
            own.measures.pop("perplexity", None)
            own.not_computed["perplexity"] = _OTHER_TOKENS


def _inputs_read(model: Model, store: StoreTables) -> dict[str, Any]:
    """How much of each input a model reads. What the data lack, no model reads."""
    network = model.network
    reads = {
        "personas": network.reads_personas and not model.personas.is_empty,
        "disclosures": network.max_disclosures if len(store.tables["disclosures"]) else 0,
    }
    if store.task == "perspective":
        return reads | {"judgements": network.max_judgements}
    return {"context": model.config.context, **reads, "history": network.max_history}


def _differing(reads: Mapping[str, Mapping[str, Any]]) -> list[str]:
    first = next(iter(reads.values()))
    return [name for name, amount in first.items() if any(other[name] != amount for other in reads.values())]


def _signatures(measured: Sequence[Scores]) -> dict[str, str]:
    signatures: dict[str, list[str]] = {}
    for scores in measured:
        for name, measure in scores.measures.items():
            signatures.setdefault(name, []).append(measure.signature)
    return {name: " or ".join(dict.fromkeys(texts)) for name, texts in signatures.items()}


def sweep(
    graphs: GraphStore | PathLike,
    out: PathLike,
    counts: Sequence[int] = SWEEP_COUNTS,
    *,
    split: str = "valid",
    limit: int | None = None,
    profile: str = "default",
    scores: str | Sequence[str] = (),
    decoding: Mapping[str, Any] | None = None,
    **training: Any,
) -> dict[str, Any]:
    """Train a run for each number of disclosures, and compare them. Calling it again resumes it.

    Args:
        graphs: A graph store with disclosures, or its folder.
        out: The folder for the runs.
        counts: The numbers of disclosures. The default is Plepi et al.'s.
        split: The name of the split to score. It is `valid`, since a sweep is for choosing.
        limit: Score only the split's first examples.
        profile: As for `compare`.
        scores: As for `compare`.
        decoding: Settings of `Decoding`.
        **training: Settings of `train`.

    Returns:
        What `compare` returns, with a row for each count.

    Example:
        >>> hetermpc.sweep("aita-graphs", "sweep", [5, 10], variant="twin")
    """
    store = load_graphs(graphs)
    decoding = dict(decoding or {})
    examples = store[split][:limit].require_examples()
    # Whatever could stop the comparison is checked before hours of training.
    check_choices(profile, ())
    score_names(scores)
    Decoding.of(decoding)
    settings = {name: value for name, value in training.items() if name not in ("preset", "config")}
    config = TrainConfig.of(chosen_settings(training.get("preset"), training.get("config"), settings))
    if not len(store.tables["disclosures"]) or not variant_class(config).reads_disclosures:
        raise InputError(
            f"Nothing to sweep: the store has {len(store.tables['disclosures'])} disclosures, and the variant is "
            f"{config.variant}. Build graphs with --histories, and choose a variant that reads them, such as twin."
        )
    if "max_disclosures" in training:
        raise InputError("The sweep sets max_disclosures itself. Give its values as counts.")
    folders = {}
    for count in dict.fromkeys(counts):
        folders[f"k={count}"] = folder = Path(out) / f"k{count}"
        train(store, folder, resume=True, max_disclosures=count, **training)
    return compare(
        folders, examples, profile, scores=scores, device=config.device, precision=config.precision, **decoding
    )
