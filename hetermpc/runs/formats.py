"""The versions of run.json, and reading any of them as the latest."""

from pathlib import Path
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import read_manifest
from hetermpc.runs.layout import MANIFEST
from hetermpc.runs.paths import with_absolute_paths

FORMAT_VERSION = 3

# By format: the settings that it brought, each with the value under which a run from before it behaves as it did.
# A setting that is missing here takes its default.
_SETTINGS_BEFORE: dict[int, dict[str, Any]] = {
    2: {"history": 0, "link_weight": 0.0, "always_dropout": True},
    3: {
        "pass_tokens": 0,
        "history_choice": "latest-with-repeats",
        "history_tokens": 24,
        "persona_words": False,
        "max_judgements": 0,
        "verdict_weight": 1.0,
        "verdict_head": False,
    },
}
# By format and variant: the settings that the variant ignored before it, whatever a run saved for them.
_IGNORED_BEFORE: dict[tuple[int, str], dict[str, Any]] = {(3, "flat"): {"history": 0, "max_disclosures": 0}}
# By format: the new settings of the build that made a run's store.
_BUILD_SETTINGS_BEFORE: dict[int, dict[str, Any]] = {
    2: {"keep_names": True},
    3: {},
}


def read_run(folder: Path) -> dict[str, Any]:
    """A run's manifest, in the latest format and with paths that hold on this machine."""
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder}: no run here. Make one with `hetermpc train --out {folder}`.")
    manifest = read_manifest(folder / MANIFEST, FORMAT_VERSION)
    try:
        for version in range(manifest["format_version"] + 1, FORMAT_VERSION + 1):
            manifest["config"] = _SETTINGS_BEFORE[version] | manifest["config"]
            manifest["config"] |= _IGNORED_BEFORE.get((version, manifest["config"]["variant"]), {})
            manifest["graphs"]["settings"] = _BUILD_SETTINGS_BEFORE[version] | manifest["graphs"]["settings"]
        return with_absolute_paths(manifest, folder)
    except (KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST}: damaged ({error!r}). Copy the whole run folder again.") from None
