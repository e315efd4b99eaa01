"""Building and opening graph stores."""

from pathlib import Path

from hetermpc.data_loaders.corpus import Source, load_corpus
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.files import PathLike
from hetermpc.graphs.store import GraphStore
from hetermpc.progress import log

SAMPLE = Path(__file__).with_name("sample")


def build_graphs(
    source: Source = None,
    out: PathLike | None = None,
    *,
    task: str = "reply",
    format: str | None = None,
    speakers: Source = None,
    valid: Source = None,
    test: Source = None,
    seed: int = 0,
) -> GraphStore:
    """Read conversations into a graph store, which is saved in `out` if that is given.

    `source`, `valid` and `test` are each a file, a folder, a DataFrame, a list of dicts, or a list of those.
    Without a `source`, the bundled sample is used. `seed` decides the splits that the input leaves open.
    """
    if task != "reply":
        raise InputError(f"Unknown task {task!r}. Choose reply.")
    if source is None:
        log.info("No input given: using the bundled sample, which is model-written.")
        source = SAMPLE
    corpus = load_corpus(source, format=format, speakers=speakers, valid=valid, test=test, seed=seed)
    store = GraphStore.from_corpus(corpus)
    store.manifest["is_sample"] = source is SAMPLE
    return store if out is None else store.save(out)


def load_graphs(graphs: PathLike | GraphStore) -> GraphStore:
    """Open a saved store, memory-mapped."""
    return graphs if isinstance(graphs, GraphStore) else GraphStore.open(graphs)


def training_graphs(path: str | None, fingerprint: str) -> GraphStore:
    """The store that a run was trained on. One rebuilt since might hold training examples in its test split."""
    if path is None:
        raise InputError("This run was trained on graphs that were never saved. Name a store with --graphs.")
    if not Path(path).exists():
        raise InputError(f"{path}: this run's graph store is no longer here. Name a store with --graphs.")
    store = GraphStore.open(path)
    if store.fingerprint != fingerprint:
        raise InputError(
            f"{path}: rebuilt from other data since this run was trained on it. "
            "Build the old data again, or pass --graphs to use the new store on purpose."
        )
    return store
