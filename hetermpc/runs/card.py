"""A run's model card. It gives counts and settings, and no speaker's name, persona or words."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hetermpc.data_loaders.io.writing import write_text
from hetermpc.runs.hub import HUB_ID
from hetermpc.runs.layout import CARD

_MARK = "<!-- Written by hetermpc train. Delete this line to keep your own changes. -->"
_PURPOSES = {
    "reply": "It predicts what a given person would reply at a given point of a conversation among several people.",
    "perspective": "It predicts a given person's verdict on a situation, and the comment that goes with it.",
}
_LIMITS = """\
- What it writes is generated. It is no evidence of what a real person said, thinks or would do.
- It can repeat text from its training data, private details included. Share it no more widely than that data.
- It learnt one collection of conversations, with their biases, and has been validated only on more of the same.
- A change of persona shows an association in that data, and not a cause.
- It reads only a window of each conversation, and only the start of a long message: see the settings.
- The backbone's licence and the data's terms apply to it."""


def write_card(folder: Path, manifest: Mapping[str, Any]) -> None:
    """Describe the run for someone who is given it. A README that is the user's own is left alone."""
    if not is_users_own(folder / CARD):
        write_text(folder / CARD, _card(manifest))


def is_users_own(card: Path) -> bool:
    """Whether there is a file here that `write_card` did not write."""
    return card.exists() and _MARK.encode() not in card.read_bytes()


def _card(manifest: Mapping[str, Any]) -> str:
    config, graphs = manifest["config"], manifest["graphs"]
    header = ["library_name: hetermpc", "tags: [hetermpc, conversational]"]
    if HUB_ID.fullmatch(config["backbone"]):
        header.append(f"base_model: {config['backbone']}")
    model = {name: config[name] for name in ("task", "variant", "backbone")}
    model["started_from"] = [earlier["run"] for earlier in graphs["started_from"]]
    results = _block(manifest["metrics"]) if manifest["metrics"] else "Training has not finished."
    sections = [
        "\n".join(["---", *header, "---"]),
        _MARK,
        "# A hetermpc model",
        _PURPOSES[config["task"]],
        _block(model),
        "Load it by its folder, or by its name on the Hugging Face Hub:",
        '```python\nimport hetermpc\n\nmodel = hetermpc.load("FOLDER_OR_NAME")\n```',
        "## Data",
        _about_data(graphs),
        _block({"fingerprint": graphs["fingerprint"], **graphs["counts"], "built_with": graphs["settings"]}),
        "## Results on the validation split",
        results,
        "## Limits",
        _LIMITS,
        "## Settings",
        _block(config),
    ]
    return "\n\n".join(sections) + "\n"


def _about_data(graphs: Mapping[str, Any]) -> str:
    source = "the bundled sample, which is model-written" if graphs["counts"].get("is_sample") else "its maker's data"
    if graphs["settings"].get("keep_names"):
        return f"It was trained on {source}. Speakers' names were left in the texts, so it may write them."
    return f"It was trained on {source}. Speakers' names were removed from the texts, by rules that can miss some."


def _block(values: Mapping[str, Any]) -> str:
    """JSON keeps each value on its own line and in quotes, so nothing that a user named can end the block."""
    return f"```json\n{json.dumps(values, indent=2)}\n```"
