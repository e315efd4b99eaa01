"""The settings that choose a model, and what it reads."""

from dataclasses import dataclass

from hetermpc.data_loaders.records import DEFAULT_CONTEXT, DEFAULT_DISCLOSURES
from hetermpc.settings.fields import TASKS, Settings, setting
from hetermpc.settings.variants import VARIANTS


@dataclass(frozen=True)
class ModelSettings(Settings):
    """Which model is trained."""

    task: str | None = setting(None, "Must be the store's.  [default: the store's]", choices=TASKS)
    variant: str = setting("graph", "How the model learns who speaks.", choices=VARIANTS)
    backbone: str = setting(
        "facebook/bart-base",
        "A BART, T5, BERT or causal language model, by name or folder. `paa` takes GPT-2, and `prompt` and `lora` a "
        "chat model, with defaults of their own.",
    )
    lora_rank: int | None = setting(
        None,
        "For a causal model: the rank of LoRA's adapters, or 0 to tune the model itself.  "
        "[default: 0 up to 200 million weights, else 16; 64 for `lora`]",
    )


@dataclass(frozen=True)
class InputSettings(Settings):
    """What the model reads for each response."""

    context: int = setting(DEFAULT_CONTEXT, "Earlier messages that a response sees.", least=1, most=256)
    max_tokens: int = setting(64, "Tokens kept of each message, persona and response.", least=1)
    max_input_tokens: int = setting(512, "Tokens kept of a situation, or of joined auxiliary text.", least=16)
    prefix_tokens: int = setting(100, "Tokens of auxiliary text in `priming` and `paa`.")
    max_disclosures: int = setting(DEFAULT_DISCLOSURES, "Auxiliary texts read for each response: the paper's k.")
    history: int = setting(3, "Messages that the speaker wrote earlier in other conversations to read.", most=256)
    history_tokens: int = setting(48, "Tokens kept of each message of history.", least=1, most=256)
    history_choice: str = setting(
        "relevant",
        "`relevant` weighs words shared with the answered message, and recency. Only `latest-with-repeats` keeps "
        "messages that their speaker pasted.",
        choices=("relevant", "latest", "latest-with-repeats"),
    )
    max_judgements: int = setting(
        16, "For `perspective`: the author's earlier judgements to read, most similar first.", most=256
    )
    verdict_weight: float = setting(
        10.0, "For `perspective`: how many times a verdict's token counts in the loss.", least=1
    )
    verdict_head: bool = setting(
        True,
        "For `perspective`: mix the network's verdict with a vote of the author's judgements on similar situations.  "
        "[default: on]",
    )
    persona_words: bool = setting(
        True, "Read disclosures, and personas with their attributes' names, word for word.  [default: on]"
    )
    persona_style: str = setting("descriptive", "How `concat` words personas.", choices=("descriptive", "laconic"))
    boundary_tokens: bool = setting(False, "Wrap the personas of `concat` in tokens of their own.")
