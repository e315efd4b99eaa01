"""The only import of DGL. Its graphs hold structure and stay on the CPU, so the CPU wheel serves GPUs too."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from types import ModuleType


@contextmanager
def _importable() -> Iterator[None]:
    """What DGL needs while it is imported, undone afterwards."""
    # Without a backend DGL prints to standard output and writes a settings file in the home folder.
    sets_backend = "DGLBACKEND" not in os.environ
    # DGL 2 imports GraphBolt, which we don't use and whose binary exists only for old releases of torch.
    hides_graphbolt = "dgl" not in sys.modules and not version("dgl").startswith("1.")
    if sets_backend:
        os.environ["DGLBACKEND"] = "pytorch"
    if hides_graphbolt:
        sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")
    try:
        yield
    finally:
        if sets_backend:
            del os.environ["DGLBACKEND"]
        if hides_graphbolt:
            del sys.modules["dgl.graphbolt"]


with _importable():
    from dgl import DGLGraph, heterograph

__all__ = ["DGLGraph", "heterograph"]
