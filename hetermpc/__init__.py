"""What would this person say at this point of this conversation?

graphs = hetermpc.build_graphs("chat.csv")
model = hetermpc.train(graphs, variant="graph", out="run")
model.respond(messages, speaker="ana", reply_to="m2", persona="liberal spectator")
hetermpc.evaluate(model, graphs["test"])
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# torch reads these when it first computes on a CPU. Huge pages spare most page faults. oneDNN would cache a plan for
# each of 1024 shapes, and since no two batches have the same, they only pin down a gigabyte of the heap.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "8")

# Imported on first use, so that `--help` and building graphs never wait for torch.
_HOMES = {
    "GraphStore": "graphs.store",
    "InputError": "data_loaders.errors",
    "Model": "model",
    "annotate": "annotation",
    "build_graphs": "corpora",
    "case_study": "reports.case_study",
    "compare": "comparison",
    "compare_authors": "reports.authors",
    "evaluate": "evaluation",
    "export_ratings": "ratings",
    "inspect": "inspection",
    "load": "runs",
    "load_graphs": "corpora",
    "probe": "probes",
    "read_ratings": "eval.rating_results",
    "score": "eval.metrics",
    "sweep": "comparison",
    "table": "reports.tables",
    "train": "training.run",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from hetermpc.annotation import annotate as annotate
    from hetermpc.comparison import compare as compare
    from hetermpc.comparison import sweep as sweep
    from hetermpc.corpora import build_graphs as build_graphs
    from hetermpc.corpora import load_graphs as load_graphs
    from hetermpc.data_loaders.errors import InputError as InputError
    from hetermpc.eval.metrics import score as score
    from hetermpc.eval.rating_results import read_ratings as read_ratings
    from hetermpc.evaluation import evaluate as evaluate
    from hetermpc.graphs.store import GraphStore as GraphStore
    from hetermpc.inspection import inspect as inspect
    from hetermpc.model import Model as Model
    from hetermpc.probes import probe as probe
    from hetermpc.ratings import export_ratings as export_ratings
    from hetermpc.reports.authors import compare_authors as compare_authors
    from hetermpc.reports.case_study import case_study as case_study
    from hetermpc.reports.tables import table as table
    from hetermpc.runs import load as load
    from hetermpc.training.run import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hetermpc' has no attribute {name!r}")
    return getattr(import_module(f"hetermpc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
