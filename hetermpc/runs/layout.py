"""The names of a run folder's parts."""

from hetermpc.data_loaders.io.writing import RUN_MANIFEST

MANIFEST = RUN_MANIFEST
WEIGHTS = "model.safetensors"
VERDICTS = "verdicts.safetensors"
CHECKPOINT = "checkpoint.safetensors"
LOG = "log.jsonl"
CURVES = "curves.png"
CARD = "README.md"
TENSORBOARD = "tensorboard"
LOCK = ".lock"
REPLACEMENT = "unfinished-replacement"  # a whole run, which takes this one's place once it has finished
