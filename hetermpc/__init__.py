"""What would this person say at this point of this conversation?

graphs = hetermpc.build_graphs("chat.csv")
model = hetermpc.train(graphs, variant="graph", out="run")
model.respond(messages, speaker="ana", reply_to="m2", persona="liberal spectator")
hetermpc.evaluate(model, graphs["test"])
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

# Imported on first use, so that `--help` and building graphs never wait for torch.
_HOMES = {
    "Callback": "training.callbacks",
    "Conversation": "data_loaders.records",
    "GraphStore": "graphs.store",
    "InputError": "data_loaders.errors",
    "Message": "data_loaders.records",
    "Model": "inference.model",
    "Preview": "data_loaders.io.preview",
    "annotate": "analysis.annotation",
    "build_graphs": "stores",
    "case_study": "analysis.case_study",
    "compare": "analysis.comparison",
    "compare_authors": "analysis.authors",
    "cross_validate": "analysis.folds",
    "evaluate": "analysis.run_scores",
    "export_ratings": "analysis.ratings",
    "inspect": "analysis.inspection",
    "link_conversation": "data_loaders.threads.links",
    "load": "runs.folder",
    "load_graphs": "stores",
    "plot": "reports.figures",
    "probe": "analysis.probes",
    "read_ratings": "eval.rating_results",
    "register_reader": "data_loaders.inputs.formats",
    "register_relation": "graphs.schema",
    "register_variant": "settings.variants",
    "score": "eval.metrics",
    "simulate": "analysis.simulation",
    "sweep": "analysis.comparison",
    "table": "reports.tables",
    "to_pandas": "reports.frames",
    "train": "training.run",
    "tune_memory": "runtime.heap",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from hetermpc.analysis.annotation import annotate as annotate
    from hetermpc.analysis.authors import compare_authors as compare_authors
    from hetermpc.analysis.case_study import case_study as case_study
    from hetermpc.analysis.comparison import compare as compare
    from hetermpc.analysis.comparison import sweep as sweep
    from hetermpc.analysis.folds import cross_validate as cross_validate
    from hetermpc.analysis.inspection import inspect as inspect
    from hetermpc.analysis.probes import probe as probe
    from hetermpc.analysis.ratings import export_ratings as export_ratings
    from hetermpc.analysis.run_scores import evaluate as evaluate
    from hetermpc.analysis.simulation import simulate as simulate
    from hetermpc.data_loaders.errors import InputError as InputError
    from hetermpc.data_loaders.inputs.formats import register_reader as register_reader
    from hetermpc.data_loaders.io.preview import Preview as Preview
    from hetermpc.data_loaders.records import Conversation as Conversation
    from hetermpc.data_loaders.records import Message as Message
    from hetermpc.data_loaders.threads.links import link_conversation as link_conversation
    from hetermpc.eval.metrics import score as score
    from hetermpc.eval.rating_results import read_ratings as read_ratings
    from hetermpc.graphs.schema import register_relation as register_relation
    from hetermpc.graphs.store import GraphStore as GraphStore
    from hetermpc.inference.model import Model as Model
    from hetermpc.reports.figures import plot as plot
    from hetermpc.reports.frames import to_pandas as to_pandas
    from hetermpc.reports.tables import table as table
    from hetermpc.runs.folder import load as load
    from hetermpc.runtime.heap import tune_memory as tune_memory
    from hetermpc.settings.variants import register_variant as register_variant
    from hetermpc.stores import build_graphs as build_graphs
    from hetermpc.stores import load_graphs as load_graphs
    from hetermpc.training.callbacks import Callback as Callback
    from hetermpc.training.run import train as train


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hetermpc' has no attribute {name!r}")
    return getattr(import_module(f"hetermpc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
