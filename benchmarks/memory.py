"""Whether training's memory creeps: its median and its peak in each sixth of a long run.

usage: python benchmarks/memory.py [OPTION of `hetermpc train`...]
"""

import json
import sys

import numpy as np
from commands import command

if __name__ == "__main__":
    result = command("train", *sys.argv[1:])
    parts = np.array_split(np.array(result.pop("trace")), 6)
    print(json.dumps(result | {"median_gb": list(map(np.median, parts)), "peaks_gb": list(map(np.max, parts))}))
