"""Building and opening graph stores."""

import gc
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.conversations import load_conversations
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.options import column_mapping, linker_from, names_to_exclude, subreddit_names
from hetermpc.data_loaders.inputs.sources import Source, Sources, sort_sources
from hetermpc.data_loaders.io.files import PathLike, text_encoding
from hetermpc.data_loaders.io.headers import column_name
from hetermpc.data_loaders.io.rows import NotTextError
from hetermpc.data_loaders.listing import first_few
from hetermpc.data_loaders.people.embeddings import Embedder
from hetermpc.data_loaders.people.opt_outs import OptOuts
from hetermpc.data_loaders.people.privacy import protect
from hetermpc.data_loaders.people.selection import rank_by_similarity, rank_randomly
from hetermpc.data_loaders.perspective.conflicts import PAPER_DISCLOSURE_RANGE, load_conflicts
from hetermpc.data_loaders.reading import Reading
from hetermpc.data_loaders.records import Corpus
from hetermpc.graphs.frames import LABEL_COLUMN, Carried
from hetermpc.graphs.store import GraphStore
from hetermpc.runtime.progress import log, progress
from hetermpc.settings.building import BuildConfig

SAMPLES = Path(__file__).with_name("sample")


def build_graphs(
    source: Source = None,
    out: PathLike | None = None,
    *,
    speakers: Source = None,
    histories: Source = None,
    valid: Source = None,
    test: Source = None,
    column: Mapping[str, str] | Sequence[str] = (),
    subreddit: str | Sequence[str] = (),
    exclude_speakers: PathLike | Sequence[PathLike] = (),
    learn_links: PathLike | None = None,
    **settings: Any,
) -> GraphStore:
    """Read conversations, or situations with judgements, into a graph store.

    Args:
        source: A file, a folder, a zip, a DataFrame, a list of dicts, or a list of those. A frame from
            `store.to_pandas()` gives that store again. Without a source, the task's bundled sample is used.
        out: The folder to save the store in. Without it, the store stays in memory.
        speakers: A table of people, with their persona attributes and disclosures.
        histories: What the authors wrote elsewhere, in any form that `source` takes.
        valid: Conversations to validate on, in any form that `source` takes.
        test: Conversations to test on.
        column: Your names for our columns, as in `{"text": "Body"}`.
        subreddit: Read only these subreddits.
        exclude_speakers: The people to leave out: names, or files of them.
        learn_links: Annotated IRC logs from which to learn the links that raw chat lacks.
        **settings: The fields of `hetermpc.settings.building.BuildConfig`, such as `task`, `format`, `encoding`,
            `merge_turns`, `pseudonymize` and `label_column`. `hetermpc build-graphs --help` explains each.

    Returns:
        The store. Its `summary` counts what was read, skipped and repaired.

    Example:
        >>> graphs = hetermpc.build_graphs("chat.csv", "graphs", speakers="people.csv")
        >>> graphs.summary["examples"]
    """
    config, is_sample = BuildConfig.of(settings), source is None
    if is_sample:
        log.info("No input given: using the bundled sample, which is model-written.")
    with _collector_paused(), text_encoding(config.encoding):
        sources = sort_sources(
            SAMPLES / config.task if is_sample else source,
            speakers=speakers,
            histories=histories,
            valid=valid,
            test=test,
            author_files=config.task == "perspective",
            format=config.format,
            columns=column_mapping(column),
        )
        listed, typed = names_to_exclude(exclude_speakers)
        carried = Carried.read(sources)
    if carried.is_whole_input:
        config = _as_stored(config, carried, has_task="task" in settings)
    reading = Reading(config.format, column_mapping(column), subreddit_names(subreddit), asdict(config))
    reading.formats = sources.formats
    _report_passed_over(sources, reading)
    opted_out = OptOuts([*listed, *typed], reading.aliases)
    if learn_links is not None:
        log.info("Learning reply links from %s.", learn_links)
        reading.linker = linker_from(Path(learn_links), config.seed)
    with _collector_paused():
        with text_encoding(config.encoding), progress("Reading") as report:
            reading.report = lambda count: report(None, f"{count:,} records")
            try:
                corpus = _read(sources, reading, opted_out, config)
            except NotTextError as error:
                raise InputError(f"{sources}: {error}") from None
        opted_out.require_matches(typed)
        _report_unmatched(opted_out, corpus)
        carried.restore(corpus)
        if not carried.is_whole_input:
            _rank(corpus, sources, config)
        # A second pass would see other statistics of words, and take more than the first.
        keep_names = config.keep_names or (carried.names_removed and not config.pseudonymize)
        protect(corpus, reading, opted_out, keep_names=keep_names, pseudonymous=config.pseudonymize)
        store = GraphStore.from_corpus(corpus)
    store.manifest |= {"is_sample": is_sample, "settings": asdict(config), "has_opt_outs": bool(listed or typed)}
    return store if out is None else store.save(out)


def _as_stored(config: BuildConfig, carried: Carried, has_task: bool) -> BuildConfig:
    """A store's frame already says which messages are examples, and what their labels are."""
    has_labels = LABEL_COLUMN in carried.columns
    if config.task == "reply" and (has_task or not has_labels):
        return replace(config, keep_bots=config.keep_bots or "context_only" in carried.columns)
    if has_labels and column_name(config.label_column) not in carried.columns:
        config = replace(config, task="perspective", label_column=LABEL_COLUMN, all_verdicts=False)
    return replace(config, preset=None)


def _report_passed_over(sources: Sources, reading: Reading) -> None:
    reading.tally.noted["file is an export's attachment or list: no messages read"] += len(sources.companions)
    reading.tally.noted["file of no known format: passed over"] += len(sources.unknown)
    if sources.unknown:
        names = first_few([file.name for file in sources.unknown])
        log.info("Passed over files that seem to hold no conversation: %s.", names)


def _report_unmatched(opted_out: OptOuts, corpus: Corpus) -> None:
    if unmatched := opted_out.unmatched():  # named here, and only counted in the store
        log.warning("On the opt-out list, but not in the input: %s.", first_few(unmatched, 100, "; "))
        corpus.tally.noted["name on the opt-out list that matches no speaker"] += len(unmatched)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Records hold no cycles, and the collector would walk millions of them again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _read(sources: Sources, reading: Reading, opted_out: OptOuts, config: BuildConfig) -> Corpus:
    if config.task == "reply":
        return load_conversations(
            sources, reading, opted_out, seed=config.seed, auxiliary=config.auxiliary, keep_bots=config.keep_bots
        )
    return load_conflicts(
        sources,
        reading,
        opted_out,
        seed=config.seed,
        split_by=config.split_by,
        with_body=config.with_body,
        auxiliary=config.auxiliary,
        past_verdicts=config.past_verdicts,
        label_column=config.label_column,
        all_verdicts=config.all_verdicts,
        disclosure_range=PAPER_DISCLOSURE_RANGE if config.preset == "paper" else None,
    )


def _rank(corpus: Corpus, sources: Sources, config: BuildConfig) -> None:
    if config.task == "perspective" or sources.histories:  # a list in a speakers file keeps its order
        rank_randomly(corpus, config.seed)
    if config.task == "perspective" and config.selection == "similar":
        started = time.perf_counter()
        with progress("Ranking auxiliary text") as report:
            rank_by_similarity(corpus, Embedder(config.embedder), config.top_k, report)
        log.info("Embedded and ranked the auxiliary text in %.1f s.", time.perf_counter() - started)


def load_graphs(graphs: PathLike | GraphStore) -> GraphStore:
    """Open a saved graph store.

    Args:
        graphs: Its folder. A store that is open already is returned as it is.

    Returns:
        The store, memory-mapped.

    Example:
        >>> graphs = hetermpc.load_graphs("graphs")
    """
    return graphs if isinstance(graphs, GraphStore) else GraphStore.open(graphs)
