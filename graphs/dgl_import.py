"""The only import of DGL. Its graphs hold structure and stay on the CPU, so the CPU wheel serves GPUs too."""

import os
import sys
from importlib.metadata import version
from types import ModuleType

# Without it DGL prints to standard output and writes a settings file in the home folder.
os.environ.setdefault("DGLBACKEND", "pytorch")

# DGL 2 imports GraphBolt, which we don't use and whose binary exists only for old releases of torch.
if "dgl" not in sys.modules and not version("dgl").startswith("1."):
    sys.modules["dgl.graphbolt"] = ModuleType("dgl.graphbolt")

from dgl import DGLGraph, heterograph

__all__ = ["DGLGraph", "heterograph"]
