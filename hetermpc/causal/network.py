"""A causal language model that reads transcripts. Variants change how those are written."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from hetermpc.backbones.tokenizer import SpecialTokens, Tokenizer, Tokens
from hetermpc.causal import language_model
from hetermpc.causal.batch import CausalBatch, CausalTargets, scored_forest
from hetermpc.causal.forest import Forest
from hetermpc.causal.graph import CausalGraph
from hetermpc.causal.inputs import ForestInputs, ForestReading
from hetermpc.causal.passes import Columns
from hetermpc.causal.segments import ROLES, Segment
from hetermpc.causal.tokenizing import line_tokenizer, load_tokenizer, multiline_tokens
from hetermpc.causal.transcript import Style, transcribe
from hetermpc.data_loaders.errors import InputError
from hetermpc.graphs.batching import stretch_examples
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import Schema, saved_schema
from hetermpc.graphs.split import Split
from hetermpc.models.parents import Candidates, ParentScorer
from hetermpc.models.responder import KnownSpeakers, Responder
from hetermpc.nn.packing import Sequences
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.training import TrainConfig

_LONGEST_TRANSCRIPT = 2048  # tokens; attention grows with their square
_RESPONSE_ROOM = 256  # tokens that stay free after a transcript, where the backbone has few positions
_RATE_AT_WIDTH_576, _LORA_RATE = 7e-5, 3e-4
_BIAS_RATE_FACTOR = 2  # this bias starts at zero, where an encoder-decoder's starts near its goal
_PASS_ACTIVATIONS = 24_000_000  # layers x width x tokens, at which a pass holds about 2 GB


@dataclass
class ParentInputs:
    texts: Sequences  # of each example's turns, end to end
    candidates: Candidates


@dataclass
class CausalInputs:
    forest: ForestInputs
    parents: ParentInputs | None


class CausalNetwork(Responder):
    personas_in: ClassVar[str | None] = "notes"  # see `Style`
    has_graph: ClassVar[bool] = True  # with the bias by role, and whole stretches of a thread as one transcript
    lora_dropout: ClassVar[float] = 0.05

    def __init__(self, config: TrainConfig, model: Any, tokenizer: Tokenizer, schema: Schema, lora_rank: int) -> None:
        super().__init__(config, tokenizer.special.end)
        if config.fusion != "late":
            raise InputError("On a causal backbone the graph runs at the middle layer. Leave --fusion out.")
        self.backbone, self.tokenizer, self.schema, self.lora_rank = model, tokenizer, schema, lora_rank
        self._encode = lru_cache(maxsize=2**16)(tokenizer.encode)
        self._choose_what_learns()
        sizes = model.config.get_text_config()
        self.width, self.depth = sizes.hidden_size, sizes.num_hidden_layers
        self.max_positions = getattr(sizes, "max_position_embeddings", None) or _LONGEST_TRANSCRIPT
        self.style = self._style()
        has_bias, has_layers = self.has_graph and config.role_bias, self.has_graph and config.graph_layers
        bias_shape = (self.depth, len(ROLES), sizes.num_attention_heads)
        self.role_bias = nn.Parameter(torch.zeros(bias_shape)) if has_bias else None
        self.graph = CausalGraph(config, schema, self.width) if has_layers else None
        self.parents = ParentScorer(self.width, config.context) if self.has_graph and config.predicts_parents else None

    def _choose_what_learns(self) -> None:
        if self.lora_rank:
            language_model.add_adapter(self.backbone, self.lora_rank, self.lora_dropout)
        else:
            language_model.tune_whole(self.backbone)
        for module in self.backbone.modules():
            if isinstance(module, nn.Dropout) and self.config.dropout is not None:
                module.p = self.config.dropout

    def _style(self) -> Style:
        config = self.config
        room = max(config.max_tokens + 1, min(_RESPONSE_ROOM, self.max_positions // 4))
        longest = min(_LONGEST_TRANSCRIPT, self.max_positions - room)
        is_situation = config.task == "perspective"
        return Style(
            encode=self._encode,
            tokenize=self.tokenize,
            start=self.tokenizer.special.start,
            end=self.end_token,
            message_tokens=min(config.max_input_tokens, longest // 2) if is_situation else config.max_tokens,
            response_tokens=config.max_tokens,
            history_tokens=config.history_tokens,
            longest=longest,
            as_graph=self.as_graph,
            personas=self.personas_in,
            freezes=self.has_graph,
            repeats_parent=not self.has_graph,
        )

    @classmethod
    def start(cls, config: TrainConfig, known_speakers: KnownSpeakers) -> Self:
        rank = language_model.default_lora_rank(config.backbone) if config.lora_rank is None else config.lora_rank
        tokenizer = line_tokenizer(load_tokenizer(config.backbone))
        return cls(config, pretrained_model(config, is_frozen=rank > 0), tokenizer, config.new_schema(), rank)

    @classmethod
    def restore(
        cls, config: TrainConfig, known_speakers: KnownSpeakers, folder: Path, description: Mapping[str, Any]
    ) -> Self:
        if rank := description["lora_rank"]:
            model = pretrained_model(config, is_frozen=True)
        else:
            model = language_model.empty_model(description["causal_architecture"])
            language_model.use_forest_attention(model)
        tokenizer = Tokenizer.read(folder, SpecialTokens(**description["special_tokens"]))
        return cls(config, model, tokenizer, saved_schema(description, config.latent_relations), rank)

    def describe(self, folder: Path) -> dict[str, Any]:
        self.tokenizer.write(folder)
        if self.lora_rank:
            language_model.write_adapter(self.backbone, self.config.backbone, folder)
        return {
            "causal_architecture": language_model.architecture_of(self.backbone),
            "lora_rank": self.lora_rank,
            "special_tokens": asdict(self.tokenizer.special),
            "schema": self.schema.to_dict(),
        }

    def weights(self) -> dict[str, Tensor]:
        """Without a backbone that LoRA leaves as it is, and with tied weights once."""
        tensors = {name: weight.detach() for name, weight in self.named_parameters() if self._is_saved(weight)}
        buffers = dict(self.named_buffers())
        return tensors | {name: buffers[name] for name in self.state_dict() if name in buffers and self.is_tuned_whole}

    def _is_saved(self, weight: Tensor) -> bool:
        return weight.requires_grad or self.is_tuned_whole

    @property
    def is_tuned_whole(self) -> bool:
        return not self.lora_rank

    def load_weights(self, weights: Mapping[str, Tensor], assign: bool = False) -> None:
        if weights.keys() != self.weights().keys():
            raise RuntimeError("the weights do not fit the backbone")
        self.load_state_dict(weights, strict=False, assign=assign)
        self.backbone.tie_weights()

    @property
    def default_rate(self) -> float:
        """Wider models take smaller steps."""
        return _LORA_RATE if self.lora_rank else _RATE_AT_WIDTH_576 * 576 / self.width

    def learning_rate(self, parameter: str) -> float | None:
        if parameter == "role_bias" or parameter.startswith("parents.by_"):
            return _BIAS_RATE_FACTOR * self.config.bias_lr
        # Compression carries whole node states, as a backbone layer does, so it must move as slowly.
        return self.config.lr if ".compress." in parameter else super().learning_rate(parameter)

    def recompute_activations(self) -> None:
        enable = getattr(self.backbone, "activation_checkpointing_enable", None)  # its name in newer releases
        (enable or self.backbone.gradient_checkpointing_enable)({"use_reentrant": False})

    def tokenize(self, text: str, limit: int) -> Tokens:
        """On one line, since a line break ends a message, and could otherwise forge another's header."""
        return self._encode(" " + " ".join(text.splitlines()), limit) if text else ()

    def unspeakable(self) -> list[int]:
        return self._unspeakable

    @cached_property
    def _unspeakable(self) -> list[int]:
        vocabulary = self.backbone.get_output_embeddings().weight.shape[0]
        return [*self.tokenizer.unspeakable(vocabulary), *multiline_tokens(self.tokenizer)]

    def examples(self, split: Split, indices: Sequence[int] | None = None) -> list[Example]:
        if self.has_graph and self.config.task == "reply":
            return stretch_examples(split, indices, super().examples)
        return super().examples(split, indices)

    def as_graph(self, example: Example) -> Example | None:
        return example if self.has_graph else None

    def transcript(self, example: Example) -> list[Segment]:
        """Never reads the example's `reference` or `verdict`."""
        return transcribe(example, self.style)

    @property
    def pass_tokens(self) -> int:
        return max(512, _PASS_ACTIVATIONS // (self.depth * self.width))

    def token_counts(self, example: Example) -> dict[Hashable, int]:
        *context, _ = self.transcript(example)
        thread = context[0].thread if context and self.shares_context else example.response.row
        counts: dict[Hashable, int] = {
            (thread, segment.turn or segment): len(segment.tokens) for segment in context if not segment.frozen
        }
        return counts | {(thread, example.response): len(self.target(example))}

    def forest_inputs(self, columns: Columns, steered: Sequence[int] | None = None) -> ForestInputs:
        return ForestInputs.of(columns, self.schema if self.graph else None, steered)

    def read_forest(self, inputs: ForestInputs) -> ForestReading:
        return ForestReading(self.backbone, self.role_bias, self.graph, inputs)

    def head(self, states: Tensor) -> Tensor:
        return language_model.head_logits(self.backbone, states)

    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens]) -> tuple[CausalInputs, CausalTargets]:
        forest, scored = scored_forest(self, [self.transcript(example) for example in examples], targets)
        return CausalInputs(forest, self._parent_inputs(examples) if self.parents else None), scored

    def logits(self, inputs: CausalInputs, targets: CausalTargets) -> Tensor:
        return self.head(self.read_forest(inputs.forest).states.index_select(0, targets.predictors))

    def loss(self, inputs: CausalInputs, targets: CausalTargets) -> Tensor:
        return functional.cross_entropy(self.logits(inputs, targets), targets.labels, reduction="sum")

    def objective(self, inputs: CausalInputs, targets: CausalTargets) -> tuple[Tensor, Tensor]:
        loss = self.loss(inputs, targets)
        if inputs.parents is None:
            return loss, loss
        logits, labels = self._parent_logits(inputs.parents), inputs.parents.candidates.labels
        return loss + self.config.link_weight * functional.cross_entropy(logits, labels, reduction="sum"), loss

    def read(self, examples: Sequence[Example], hardware: Hardware) -> CausalBatch:
        return CausalBatch(self, examples, hardware)

    def run_graph(self, example: Example, hardware: Hardware) -> None:
        forest = Forest()
        forest.add(self.transcript(example))
        self.read_forest(hardware.move(self.forest_inputs(Columns(forest), forest.leaves)))

    def embed(self, texts: Sequence[str], hardware: Hardware) -> Tensor:
        forest = Forest()
        for number, text in enumerate(texts):
            tokens = (self.tokenizer.special.start, *self.tokenize(text, self.config.max_tokens), self.end_token)
            forest.add([Segment(tokens, thread=number)])
        inputs = hardware.move(ForestInputs.of(Columns(forest), None))
        states = self.read_forest(inputs).states.split([len(node.segment.tokens) for node in forest.nodes])
        return torch.stack([text_states[1:].float().mean(0) for text_states in states])  # the start says nothing

    def parent_logits(self, examples: Sequence[Example], hardware: Hardware) -> Tensor | None:
        return self._parent_logits(hardware.move(self._parent_inputs(examples))) if self.parents else None

    def _parent_inputs(self, examples: Sequence[Example]) -> ParentInputs:
        turns = [turn for example in examples for turn in example.turns]
        texts = [(*self.tokenize(turn.text, self.config.max_tokens), self.end_token) for turn in turns]
        return ParentInputs(Sequences.of(texts), Candidates.of(examples, self.config.context))

    def _parent_logits(self, inputs: ParentInputs) -> Tensor:
        """From token embeddings, since deeper states depend on which ancestors the response's link brought in."""
        assert self.parents is not None
        embedded = self.backbone.get_input_embeddings()(inputs.texts.ids).detach().float()
        return self.parents(functional.rms_norm(inputs.texts.mean(embedded), [self.width]), inputs.candidates)


def pretrained_model(config: TrainConfig, is_frozen: bool) -> Any:
    """Weights that will not change need no more precision than the products have."""
    is_half = is_frozen and Hardware.choose(config.device, config.precision).bfloat16
    model = language_model.load_pretrained(config.backbone, torch.bfloat16 if is_half else torch.float32)
    language_model.switch_to_forest_attention(model, config.backbone)
    return model
