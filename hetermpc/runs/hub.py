"""Finding a run, in a folder or on the Hugging Face Hub."""

import re
from pathlib import Path

from hetermpc.backbones.tokenizer import TOKENIZER_FILE
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.files import PathLike
from hetermpc.runs.layout import MANIFEST, VERDICTS, WEIGHTS

HUB_ID = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>[\w./-]+))?", re.ASCII)
_NEEDED_FILES = [MANIFEST, WEIGHTS, VERDICTS, TOKENIZER_FILE]


def run_folder(run: PathLike) -> Path:
    """The folder of a run. `owner/name` or `owner/name@revision` is downloaded, unless `owner` is a folder here."""
    name = HUB_ID.fullmatch(Path(run).as_posix())
    if not name or Path(name["owner"]).exists():
        return Path(run)
    import huggingface_hub

    try:
        return Path(
            huggingface_hub.snapshot_download(
                name["repository"], revision=name["revision"], allow_patterns=_NEEDED_FILES
            )
        )
    except Exception as error:  # the HTTP library under huggingface_hub, and so its errors, change with its version
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{run}: no run here, and none could be fetched from huggingface.co ({cause}). "
            f"Check the name, or make one with `hetermpc train --out {run}`."
        ) from None
