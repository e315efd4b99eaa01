"""What training, saving and `Model` need of any variant."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from torch import Tensor, nn

from hetermpc.backbones.tokenizer import Tokenizer, Tokens
from hetermpc.data_loaders.perspective.verdicts import verdict_first
from hetermpc.generation.batch import EncodedBatch
from hetermpc.graphs.examples import Example
from hetermpc.graphs.schema import Schema
from hetermpc.graphs.split import Split
from hetermpc.models.persona_index import PersonaIndex
from hetermpc.runtime.devices import Hardware
from hetermpc.settings.training import TrainConfig


@dataclass
class KnownSpeakers:
    """Who a model met in training."""

    personas: PersonaIndex
    authors: list[str] = field(default_factory=list)  # hashed names, for the variants that learn authors


class Responder(nn.Module, ABC):
    tokenizer: Tokenizer
    backbone: Any
    schema: Schema  # of a variant with a graph
    reads_disclosures: ClassVar[bool] = False
    reads_history: ClassVar[bool] = False
    reads_personas: ClassVar[bool] = True
    shares_context: ClassVar[bool] = True  # between neighbours in a thread; if not, batches are made by length

    def __init__(self, config: TrainConfig, end_token: int) -> None:
        super().__init__()
        self.config, self.end_token = config, end_token

    @classmethod
    def authors_to_learn(cls, speakers: Sequence[str]) -> list[str]:
        return []

    @classmethod
    @abstractmethod
    def start(cls, config: TrainConfig, known_speakers: KnownSpeakers) -> Self:
        """The pretrained backbone, with this variant's new layers."""

    @classmethod
    @abstractmethod
    def restore(
        cls, config: TrainConfig, known_speakers: KnownSpeakers, folder: Path, description: Mapping[str, Any]
    ) -> Self:
        """The network that `describe` saved, ready for `load_weights`."""

    @abstractmethod
    def describe(self, folder: Path) -> dict[str, Any]:
        """Write any files that `restore` needs, and return the rest for run.json."""

    @property
    @abstractmethod
    def default_rate(self) -> float: ...

    @abstractmethod
    def tokenize(self, text: str, limit: int) -> Tokens: ...

    def detokenize(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode(tokens)

    def unspeakable(self) -> list[int]:
        """The tokens that no response may hold."""
        return self.tokenizer.unspeakable(self.backbone.shape.vocabulary)

    @abstractmethod
    def batch(self, examples: Sequence[Example], targets: Sequence[Tokens]) -> tuple[Any, Any]:
        """The arguments of `logits` and `loss`. The second has the targets' tokens, end to end, as `labels`."""

    @abstractmethod
    def logits(self, inputs: Any, targets: Any) -> Tensor:
        """[N, V], one row for each label."""

    @abstractmethod
    def loss(self, inputs: Any, targets: Any) -> Tensor:
        """The summed negative log-likelihood of the labels."""

    @abstractmethod
    def read(self, examples: Sequence[Example], hardware: Hardware) -> EncodedBatch: ...

    @abstractmethod
    def recompute_activations(self) -> None:
        """From now on, trade time for memory in training."""

    def examples(self, split: Split, indices: Sequence[int] | None = None) -> list[Example]:
        """The split's examples, with as much context and auxiliary text as this network reads."""
        return split.examples(
            indices,
            self.config.context,
            self.max_disclosures,
            self.max_history,
            self.max_judgements,
            self.config.history_choice,
        )

    @property
    def max_disclosures(self) -> int:
        return self.config.max_disclosures if self.reads_disclosures else 0

    @property
    def max_history(self) -> int:
        return self.config.history if self.reads_history and self.config.task == "reply" else 0

    @property
    def max_judgements(self) -> int:
        return self.config.max_judgements if self.reads_disclosures and self.config.task == "perspective" else 0

    @property
    def pass_tokens(self) -> int:
        """How many of `token_counts` one forward and backward pass holds in about 1.5 GB, on a CPU."""
        return 3072

    def token_counts(self, example: Example) -> dict[Hashable, int]:
        """The tokens of each text that a training pass holds for this example. Equal keys are computed once a pass."""
        config = self.config
        owner = None if self.shares_context else example.response.row
        context_limit = config.max_input_tokens if config.task == "perspective" else config.max_tokens
        limits = dict.fromkeys(example.auxiliary, config.max_tokens)
        limits |= {turn.text: context_limit for turn in example.context}
        counts: dict[Hashable, int] = {(owner, text): len(self.tokenize(text, limit)) for text, limit in limits.items()}
        return counts | {(example.conversation_id, example.response.id, "target"): len(self.target(example))}

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of these texts' characters that the tokenizer has no token for."""
        return self.tokenizer.unknown_share(texts)

    def named_rows(self) -> dict[str, Sequence[Hashable]]:
        """For each of `weights()` with a row for each persona or author: what each of its rows stands for."""
        return {}

    def run_graph(self, example: Example, hardware: Hardware) -> None:
        """Run each graph layer once, on this example's graph alone, for whoever has hooked it."""
        self.read([example], hardware)

    def as_graph(self, example: Example) -> Example | None:
        """What of the example becomes nodes, or None for a variant without a graph."""
        return None

    def parent_logits(self, examples: Sequence[Example], hardware: Hardware) -> Tensor | None:
        """[R, M] for each response's latest messages, latest first; None if it has not learnt whom to answer."""
        return None

    def embed(self, texts: Sequence[str], hardware: Hardware) -> Tensor:
        """[S, D] the mean of the backbone's states over each text."""
        raise NotImplementedError

    def objective(self, inputs: Any, targets: Any) -> tuple[Tensor, Tensor]:
        """What training minimises, and the part of it that is `loss`."""
        loss = self.loss(inputs, targets)
        return loss, loss

    def target(self, example: Example) -> Tokens:
        """The scored tokens, the same in every variant. A response that is cut gets no end token."""
        text = verdict_first(example.reference, example.verdict) if example.verdict else example.reference
        tokens = self.tokenize(text, self.config.max_tokens + 1)
        return tokens[:-1] if len(tokens) > self.config.max_tokens else (*tokens, self.end_token)

    def learning_rate(self, parameter: str) -> float | None:
        return self.config.lr if parameter.startswith("backbone.") else self.config.graph_lr

    def weights(self) -> dict[str, Tensor]:
        return self.state_dict()

    def load_weights(self, weights: Mapping[str, Tensor], assign: bool = False) -> None:
        self.load_state_dict(weights, assign=assign)
