"""`prompt` and `lora`: any Transformers chat model, asked for the author's verdict (Plepi et al., section 5.4).

Their runs hold the adapter, if any, and name the backbone without copying it.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from hetermpc.backbones.tokenizer import Tokens
from hetermpc.causal import language_model
from hetermpc.causal.network import CausalNetwork, pretrained_model
from hetermpc.causal.segments import Segment
from hetermpc.causal.tokenizing import ending_in, load_tokenizer
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.perspective.verdicts import NTA, YTA
from hetermpc.graphs.examples import Example
from hetermpc.models.responder import KnownSpeakers
from hetermpc.settings.training import TrainConfig

AITA_INSTRUCTION = (
    "Write the comment that this user would leave on a post in r/AmItheAsshole. "
    "Open with their verdict: YTA if the poster is in the wrong, or NTA if not."
)
INSTRUCTION = "Write the comment that this user would leave on this post. Open with their verdict, one of: {}."
_LORA_RANK = 64  # the paper's
_ANSWER = "THE-ANSWER-GOES-HERE"
# For templates that print the date, whose prompts would otherwise change every day.
_FIXED_DATE = "{% macro strftime_now(format) %}1 January 2024{% endmacro %}"


def _conversation(pretrained: Any, request: str) -> tuple[str, str]:
    """The template's text before an answer and after it. A finished turn has no opening for thoughts."""
    turns = [{"role": "user", "content": request}, {"role": "assistant", "content": _ANSWER}]
    template = _FIXED_DATE + pretrained.get_chat_template()
    text = pretrained.apply_chat_template(turns, chat_template=template, tokenize=False, enable_thinking=False)
    before, _, after = text.rpartition(_ANSWER)
    return before.rstrip(" "), after


def _end_of_turn(pretrained: Any) -> int:
    """The first special token after an answer, which is not always the tokenizer's end of text."""
    closing = pretrained.encode(_conversation(pretrained, "?")[1], add_special_tokens=False)
    special = (
        token for token in closing if token in pretrained.added_tokens_decoder and pretrained.decode(token).strip()
    )
    return next(special, pretrained.eos_token_id)


class Prompted(CausalNetwork):
    reads_disclosures = True
    reads_personas = has_graph = False
    lora_dropout = 0.1

    def __init__(self, config: TrainConfig, lora_rank: int = 0) -> None:
        pretrained = load_tokenizer(config.backbone)
        if not pretrained.chat_template:
            raise InputError(f"{config.backbone}: no chat template. Choose an instruction-tuned model.")
        tokenizer = ending_in(pretrained, _end_of_turn(pretrained))
        super().__init__(config, pretrained_model(config, is_frozen=True), tokenizer, config.new_schema(), lora_rank)
        self.pretrained_tokenizer = pretrained
        marks = [token.content for token in pretrained.added_tokens_decoder.values() if token.content.strip()]
        self._marks = re.compile("|".join(map(re.escape, marks)))
        if not lora_rank:
            self.requires_grad_(False)

    @classmethod
    def start(cls, config: TrainConfig, known_speakers: KnownSpeakers) -> Self:
        return cls(config)

    @classmethod
    def restore(
        cls, config: TrainConfig, known_speakers: KnownSpeakers, folder: Path, description: Mapping[str, Any]
    ) -> Self:
        return cls(config)

    def describe(self, folder: Path) -> dict[str, Any]:
        if self.lora_rank:
            language_model.write_adapter(self.backbone, self.config.backbone, folder)
        return {}

    @property
    def is_tuned_whole(self) -> bool:
        return False

    @property
    def default_rate(self) -> float:
        return 1e-3  # an adapter's output is scaled by 16 / rank, a quarter by default

    def tokenize(self, text: str, limit: int) -> Tokens:
        return self._encode(text, limit)

    def request(self, example: Example) -> str:
        """The user's turn. Any special token that a text spells is broken by a space, so that it stays text."""

        def cut(text: str, limit: int) -> str:
            return self.tokenizer.decode(self.tokenize(text, limit))

        is_aita = set(example.labels) <= {NTA, YTA}
        parts = [AITA_INSTRUCTION if is_aita else INSTRUCTION.format(", ".join(example.labels))]
        if example.auxiliary:
            lines = [f"- {cut(text, self.config.max_tokens)}" for text in example.auxiliary]
            parts.append("\n".join(["The user has written:", *lines]))
        parts.append(f"Post: {cut(example.parent.text, self.config.max_input_tokens)}")
        return self._marks.sub(lambda mark: f"{mark[0][0]} {mark[0][1:]}", "\n\n".join(parts))

    def transcript(self, example: Example) -> list[Segment]:
        prompt, _ = _conversation(self.pretrained_tokenizer, self.request(example))
        return [Segment(tuple(self.pretrained_tokenizer.encode(prompt, add_special_tokens=False)))]


class Lora(Prompted):
    def __init__(self, config: TrainConfig) -> None:
        super().__init__(config, config.lora_rank or _LORA_RANK)
