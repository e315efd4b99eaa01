"""The settings of `build-graphs`."""

from dataclasses import dataclass, field, fields
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.inputs.formats import READERS
from hetermpc.data_loaders.records import DEFAULT_DISCLOSURES, DEFAULT_EMBEDDER
from hetermpc.settings.fields import TASKS, Settings, setting


def task_setting(task: str, default: Any, help: str, **rules: Any) -> Any:
    """A setting that only one task reads. Its metadata names the task, and the other task refuses it."""
    declared = setting(default, f"For `{task}`: {help}", **rules)
    return field(default=default, metadata={**declared.metadata, "task": task})


@dataclass(frozen=True)
class BuildConfig(Settings):
    """The keywords of `hetermpc.build_graphs` that are single values. Each is an option of `build-graphs` too."""

    task: str = setting("reply", "Any reply in a conversation, or a verdict on a situation.", choices=TASKS)
    encoding: str | None = setting(None, "The encoding of the text files, such as cp1252 or utf-16.  [default: utf-8]")
    keep_names: bool = setting(False, "Leave speakers' names in the texts, where a model will learn them.")
    pseudonymize: bool = setting(False, "Store speakers under numbers, not names.")
    seed: int = setting(0, "Seed of the splits and of random selection.", most=2**32 - 1)
    auxiliary: str = setting(
        "disclosures",
        "What is taken from histories: self-disclosures, whole comments, or comments with their situations.",
        choices=("disclosures", "comments", "pairs"),
    )

    format: str | None = task_setting(
        "reply", None, "the format of every input.  [default: found from each file]", choices=READERS
    )
    keep_bots: bool = task_setting("reply", False, "learn from bots' messages, which are otherwise only context.")
    merge_turns: bool | None = task_setting(
        "reply", None, "join a speaker's consecutive messages.  [default: only for messengers' exports]"
    )
    date_order: str | None = task_setting(
        "reply", None, "how to read 01/02/2024.  [default: as the other dates do]", choices=("day-first", "month-first")
    )

    label_column: str | None = task_setting(
        "perspective", None, "the column that holds each label.  [default: read NTA or YTA from the comment]"
    )
    all_verdicts: bool = task_setting("perspective", False, "read ESH and NAH too, beside NTA and YTA.")
    split_by: str = task_setting(
        "perspective", "situation", "what stays within one split.", choices=("situation", "author", "verdict")
    )
    with_body: bool = task_setting("perspective", False, "add the post's body to its title.")
    selection: str = task_setting(
        "perspective", "similar", "rank auxiliary text by SBERT, or at random.", choices=("similar", "random")
    )
    top_k: int = task_setting("perspective", DEFAULT_DISCLOSURES, "sentences that a situation votes for.", least=1)
    embedder: str = task_setting("perspective", DEFAULT_EMBEDDER, "an SBERT model or folder.")
    past_verdicts: int = task_setting(
        "perspective", 0, "each author's earliest verdicts to use as history, not targets."
    )
    preset: str | None = task_setting(
        "perspective", None, "`paper` keeps authors with 20 to 500 disclosures.", choices=("paper",)
    )

    def __post_init__(self) -> None:
        if self.keep_names and self.pseudonymize:
            raise InputError("keep_names and pseudonymize exclude each other. Choose one.")
        if self.label_column and self.all_verdicts:
            raise InputError("all_verdicts reads labels from comments, and label_column from a column. Choose one.")
        for option in fields(self):
            task = option.metadata.get("task", self.task)
            if task != self.task and getattr(self, option.name) != option.default:
                raise InputError(f"{option.name} belongs to the {task} task. Leave it out, or use --task {task}.")
