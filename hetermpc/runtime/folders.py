"""The folders that commands use when given none, all under the current one."""

from pathlib import Path

from hetermpc.data_loaders.errors import InputError

DEFAULT_GRAPHS = Path("hetermpc-graphs")
DEFAULT_RUNS = Path("hetermpc-runs")  # with a folder for each variant


def latest_run() -> Path:
    """The run that was last written under the default folder."""
    manifests = list(DEFAULT_RUNS.glob("*/run.json"))
    if not manifests:
        raise InputError(f"No run under {DEFAULT_RUNS}. Make one with `hetermpc train`, or name one with --run.")
    return max(manifests, key=lambda manifest: manifest.stat().st_mtime_ns).parent
