"""`paa`: persona-adaptive attention (Huang et al. 2023) on GPT-2.

Two new encoders read the persona and the context. After each block's self-attention, with state h:

    p, c = cross-attention to the persona, and to the context
    w = sigmoid(linear([h; p]))
    tau = context tokens / (context tokens + persona tokens)
    h + w [w > tau] p + (1 - w) [1 - w > tau] c

The persona also precedes the response in the decoder, unscored.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from hetermpc.backbones.tokenizer import Tokenizer
from hetermpc.backbones.transformer import Architecture, Stack, Transformer
from hetermpc.graphs.examples import Example
from hetermpc.models.batch import Inputs, Source
from hetermpc.models.memory import Memory
from hetermpc.models.network import Network
from hetermpc.models.responder import KnownSpeakers
from hetermpc.nn.attention import AttentionMask, KeysValues
from hetermpc.nn.cache import Cache
from hetermpc.nn.packing import Grid, Sequences
from hetermpc.settings.training import TrainConfig

ENCODER_LAYERS, ENCODER_HEADS = 4, 4
AttentionArguments = tuple[KeysValues, AttentionMask]


def adaptive_mix(weight: Tensor, persona: Tensor, context: Tensor, tau: Tensor) -> Tensor:
    """[N, D] each, and [N, 1] for `tau`."""
    return weight * (weight > tau) * persona + (1 - weight) * (1 - weight > tau) * context


class AdaptiveAttention(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.norm, self.persona, self.context = shape.norm(), shape.attention(), shape.attention()
        self.weigh = nn.Linear(2 * shape.width, shape.width)
        for parameter in (*self.persona.output.parameters(), *self.context.output.parameters()):
            nn.init.zeros_(parameter)  # GPT-2 starts undisturbed

    def forward(self, h: Tensor, persona: AttentionArguments, context: AttentionArguments, tau: Tensor) -> Tensor:
        normed = self.norm(h)
        p, c = self.persona(normed, *persona), self.context(normed, *context)
        return h + adaptive_mix(self.weigh(torch.cat([normed, p], 1)).sigmoid(), p, c, tau)


class PersonaAdaptive(Network):
    families = ("gpt2",)
    reads_disclosures = True

    def __init__(
        self, config: TrainConfig, backbone: Transformer, tokenizer: Tokenizer, known_speakers: KnownSpeakers
    ) -> None:
        super().__init__(config, backbone, tokenizer, known_speakers)
        shape = backbone.shape
        head_width = shape.width // ENCODER_HEADS
        encoder = replace(
            shape, family="bert", encoder_layers=ENCODER_LAYERS, heads=ENCODER_HEADS, head_width=head_width
        )
        self.persona_encoder, self.context_encoder = Stack(encoder, is_decoder=False), Stack(encoder, is_decoder=False)
        for stack in (self.persona_encoder, self.context_encoder):
            nn.init.normal_(stack.positions, std=0.02)
        self.adaptive = nn.ModuleList(AdaptiveAttention(shape) for _ in range(shape.decoder_layers))

    def inputs(self, examples: Sequence[Example]) -> Inputs:
        limit = min(self.config.prefix_tokens, self.max_input // 2)
        personas = [(*self.opening, *self.joined_disclosures(example, limit)) for example in examples]
        sources = [Source.of(personas), Source.of([self.situation(example) for example in examples])]
        return Inputs(sources, [(*persona, *self.opening) for persona in personas])

    def encode(self, inputs: Inputs) -> list[Memory]:
        persona, context = inputs.sources
        persona_states = self.encode_texts(persona.texts, self.persona_encoder)
        context_states = self.encode_texts(context.texts, self.context_encoder)
        layers = [layer for layer in self.adaptive if isinstance(layer, AdaptiveAttention)]
        return [
            Memory.of(persona_states, persona.layout, [layer.persona for layer in layers]),
            Memory.of(context_states, context.layout, [layer.context for layer in layers]),
        ]

    def decode(
        self, tokens: Sequences, responses: Tensor, queries: Grid, memories: list[Memory], cache: Cache | None = None
    ) -> Tensor:
        persona_tokens, context_tokens = (memory.key_counts() for memory in memories)
        tau = (context_tokens / (context_tokens + persona_tokens)).index_select(0, responses)[:, None]
        personas, contexts = (memory.attention_arguments(responses, queries) for memory in memories)
        middles = (
            partial(layer, persona=persona, context=context, tau=tau)
            for layer, persona, context in zip(self.adaptive, personas, contexts, strict=True)
        )
        return self.backbone.decode(tokens, middles, cache)

    def learning_rate(self, parameter: str) -> float | None:
        return self.config.lr  # the new parts are whole Transformer layers
