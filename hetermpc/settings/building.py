"""The settings of `build-graphs`."""

from dataclasses import dataclass, fields

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.records import DEFAULT_DISCLOSURES, DEFAULT_EMBEDDER
from hetermpc.settings.fields import TASKS, Settings, setting

FORMATS = ("plain", "slides", "reddit", "convokit", "slack", "discord", "irc", "irc-raw", "molweni", "hu")


@dataclass(frozen=True)
class BuildConfig(Settings):
    task: str = setting("reply", "Any reply in a conversation, or a verdict on an AITA post.", choices=TASKS)
    format: str | None = setting(
        None, "For `reply`: the format of every input.  [default: found from each file]", choices=FORMATS
    )
    keep_bots: bool = setting(False, "For `reply`: learn from bots' messages, which are otherwise only context.")
    keep_names: bool = setting(False, "Leave speakers' names in the texts, where a model will learn them.")
    pseudonymize: bool = setting(False, "Store speakers under numbers, not names.")
    seed: int = setting(0, "Seed of the splits and of random selection.", most=2**32 - 1)
    auxiliary: str = setting(
        "disclosures",
        "What is taken from histories: self-disclosures, whole comments, or comments with their situations.",
        choices=("disclosures", "comments", "pairs"),
    )
    split_by: str = setting(
        "situation", "For `perspective`: what stays within one split.", choices=("situation", "author", "verdict")
    )
    with_body: bool = setting(False, "For `perspective`: add the post's body to its title.")
    selection: str = setting(
        "similar", "For `perspective`: rank auxiliary text by SBERT, or at random.", choices=("similar", "random")
    )
    top_k: int = setting(DEFAULT_DISCLOSURES, "For `perspective`: sentences that a situation votes for.", least=1)
    embedder: str = setting(DEFAULT_EMBEDDER, "For `perspective`: an SBERT model or folder.")
    past_verdicts: int = setting(
        0, "For `perspective`: each author's earliest verdicts to use as history, not targets."
    )
    preset: str | None = setting(
        None, "For `perspective`: `paper` keeps authors with 20 to 500 disclosures.", choices=("paper",)
    )

    def __post_init__(self) -> None:
        if self.keep_names and self.pseudonymize:
            raise InputError("keep_names and pseudonymize exclude each other. Choose one.")
        other = "reply" if self.task == "perspective" else "perspective"
        for option in fields(self):
            if option.metadata["help"].startswith(f"For `{other}`") and getattr(self, option.name) != option.default:
                raise InputError(f"{option.name} belongs to the {other} task. Leave it out, or use --task {other}.")
