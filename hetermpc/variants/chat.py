"""`prompt` and `lora`: any Transformers chat model, asked for the author's verdict (Plepi et al., section 5.4).

These run on Transformers itself. Their runs hold the adapter, if any, and name the backbone without copying it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
import transformers
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from hetermpc.backbones.pretrained import loading
from hetermpc.backbones.tokenizer import Tokens
from hetermpc.data_loaders.errors import InputError
from hetermpc.generation.rules import Rules
from hetermpc.generation.sampling import sample, sampling_draws
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import indices
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.decoding import Decoding
from hetermpc.settings.training import TrainConfig

INSTRUCTION = (
    "Write the comment that this user would leave on a post in r/AmItheAsshole. "
    "Open with their verdict: YTA if the poster is in the wrong, or NTA if not."
)
_SCORED_AT_ONCE = 16  # examples, each with padded logits over the whole vocabulary
_SLOT = "USER-TEXT-GOES-HERE"


@dataclass
class Padded:
    ids: Tensor  # [R, T] prompts end, and targets begin, in one column
    mask: Tensor


@dataclass
class ChatTargets:
    tokens: Padded
    labels: Tensor


class Prompted(Responder):
    reads_disclosures = True

    def __init__(self, config: TrainConfig) -> None:
        with loading(config.backbone):
            tokenizer = transformers.AutoTokenizer.from_pretrained(config.backbone, trust_remote_code=False)
            if not tokenizer.chat_template:
                raise InputError(f"{config.backbone}: no chat template. Choose an instruction-tuned model.")
            half = Hardware.choose(config.device, config.precision).bfloat16
            backbone = transformers.AutoModelForCausalLM.from_pretrained(
                config.backbone,
                dtype=torch.bfloat16 if half else torch.float32,
                use_safetensors=True,
                trust_remote_code=False,
            )
        super().__init__(config, tokenizer.eos_token_id)
        self.tokenizer, self.backbone = tokenizer, backbone.requires_grad_(False)
        ends = backbone.generation_config.eos_token_id
        self.ends = sorted({self.end_token, *(ends if isinstance(ends, list) else [ends])} - {None})
        backbone.generation_config = transformers.GenerationConfig()  # or it would add its own penalties and sampling
        # The template is filled with a placeholder, so that users' text never passes through it.
        turn = [{"role": "user", "content": _SLOT}]
        parts = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True).split(_SLOT)
        self.before, self.after = (tuple(tokenizer.encode(part, add_special_tokens=False)) for part in parts)

    @classmethod
    def start(cls, config: TrainConfig, known_speakers: KnownSpeakers) -> Self:
        return cls(config)

    @classmethod
    def restore(
        cls, config: TrainConfig, known_speakers: KnownSpeakers, folder: Path, description: Mapping[str, Any]
    ) -> Self:
        return cls(config)

    def describe(self, folder: Path) -> dict[str, Any]:
        return {}

    @property
    def default_rate(self) -> float:
        return 1e-3  # an adapter's output is scaled by 16 / rank, a quarter by default

    def tokenize(self, text: str, limit: int) -> Tokens:
        return tuple(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)[:limit])

    def prompt(self, example: Example) -> Tokens:
        def cut(text: str, limit: int) -> str:
            return self.tokenizer.decode(self.tokenize(text, limit))

        config = self.config
        past = "".join(f"\n- {cut(text, config.max_tokens)}" for text in example.disclosures)
        parts = [INSTRUCTION, f"The user has written:{past}" if past else ""]
        parts.append(f"Post: {cut(example.parent.text, config.max_input_tokens)}")
        text = "\n\n".join(filter(None, parts))
        return (*self.before, *self.tokenize(text, 4 * len(text)), *self.after)

    def _padded(self, sequences: Sequence[Tokens], side: str) -> Padded:
        rows = [indices(sequence) for sequence in sequences]
        mask = pad_sequence([torch.ones_like(row) for row in rows], True, 0, side)
        return Padded(pad_sequence(rows, True, self.end_token, side), mask)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens]) -> tuple[Padded, ChatTargets]:
        labels = indices([token for target in targets for token in target])
        prompts = self._padded([self.prompt(example) for example in examples], "left")
        return prompts, ChatTargets(self._padded(targets, "right"), labels)

    def logits(self, inputs: Padded, targets: ChatTargets) -> Tensor:
        ids = torch.cat([inputs.ids, targets.tokens.ids[:, :-1]], 1)
        mask = torch.cat([inputs.mask, targets.tokens.mask[:, :-1]], 1)
        width, positions = targets.tokens.ids.shape[1], (mask.cumsum(1) - 1).clamp(min=0)
        output = self.backbone(ids, attention_mask=mask, position_ids=positions, logits_to_keep=width, use_cache=False)
        return output.logits[:, -width:][targets.tokens.mask.bool()].float()

    def loss(self, inputs: Padded, targets: ChatTargets) -> Tensor:
        return functional.cross_entropy(self.logits(inputs, targets), targets.labels, reduction="sum")

    def read(self, examples: Sequence[Example], hardware: Hardware) -> "_Prompts":
        return _Prompts(self, examples, hardware)

    def recompute_activations(self) -> None:
        self.backbone.gradient_checkpointing_enable({"use_reentrant": False})

    def respond(self, examples: Sequence[Example], decoding: Decoding, hardware: Hardware) -> list[str]:
        prompts = hardware.move(self._padded([self.prompt(example) for example in examples], "left"))
        width = prompts.ids.shape[1]
        rules = Rules(replace(decoding, no_copy_ngram=0), self.end_token, hardware.move(indices([])))
        choices = _Choices(width, rules, hardware.move(sampling_draws(examples, decoding)))
        output = self.backbone.generate(
            input_ids=prompts.ids,
            attention_mask=prompts.mask,
            logits_processor=transformers.LogitsProcessorList([choices]),
            num_beams=decoding.beams,
            min_new_tokens=decoding.min_new_tokens,
            max_new_tokens=decoding.max_new_tokens,
            eos_token_id=self.ends,
            pad_token_id=self.end_token,
        )
        return [text.strip() for text in self.tokenizer.batch_decode(output[:, width:], skip_special_tokens=True)]

    def learning_rate(self, parameter: str) -> float | None:
        return self.config.lr

    def weights(self) -> dict[str, Tensor]:
        return {name: parameter.detach() for name, parameter in self.named_parameters() if parameter.requires_grad}

    def load_weights(self, weights: Mapping[str, Tensor], assign: bool = False) -> None:
        if weights.keys() != self.weights().keys():
            raise RuntimeError("the adapter does not fit the backbone")
        self.load_state_dict(weights, strict=False)


@dataclass
class _Prompts:
    network: Prompted
    examples: Sequence[Example]
    hardware: Hardware

    def respond(self, decoding: Decoding) -> list[str]:
        return self.network.respond(self.examples, decoding, self.hardware)

    def token_losses(self, targets: Sequence[Tokens]) -> Tensor:
        losses = []
        for start in range(0, len(targets), _SCORED_AT_ONCE):
            part = slice(start, start + _SCORED_AT_ONCE)
            prompts, scored = self.network.batch(self.examples[part], targets[part])
            prompts, scored = self.hardware.move(prompts), self.hardware.move(scored)
            losses.append(
                functional.cross_entropy(self.network.logits(prompts, scored), scored.labels, reduction="none")
            )
        return torch.cat(losses)


@dataclass
class _Choices:
    """Our rules for the next token inside Transformers' search, whose own would count the prompt as repeats."""

    prompt_width: int
    rules: Rules
    draws: Tensor

    def __call__(self, ids: Tensor, scores: Tensor) -> Tensor:
        scores = self.rules.forbid(scores.clone(), ids[:, self.prompt_width :].tolist(), range(len(ids)))
        if not self.rules.decoding.samples:
            return scores
        tokens = sample(scores, self.rules.decoding, self.draws[:, ids.shape[1] - self.prompt_width])
        return torch.full_like(scores, -torch.inf).scatter_(1, tokens[:, None], 0.0)


class Lora(Prompted):
    def __init__(self, config: TrainConfig) -> None:
        import peft

        super().__init__(config)
        rate = 0.1 if config.dropout is None else config.dropout
        adapter = peft.LoraConfig(
            r=config.lora_rank or 64, lora_alpha=16, lora_dropout=rate, target_modules="all-linear"
        )
        peft.inject_adapter_in_model(adapter, self.backbone)
        for parameter in self.parameters():
            if parameter.requires_grad:
                parameter.data = parameter.data.float()  # bfloat16 would round small updates away
