"""How responses are decoded."""

from dataclasses import dataclass, field
from typing import Any

from hetermpc.data_loaders.errors import InputError
from hetermpc.settings.fields import Settings, setting

SLIDES_GRID = [{"top_p": top_p, "top_k": top_k} for top_k in (5, 10) for top_p in (0.9, 0.5)]
RECOMMENDED_DECODING: dict[str, Any] = {"guidance": 0.75, "no_copy_ngram": 4}


@dataclass(frozen=True)
class Decoding(Settings):
    """Greedy, unless `beams`, `top_p` or `top_k` is given."""

    beams: int = setting(1, "Beams; 1 is greedy.", least=1, most=64)
    top_p: float | None = setting(None, "Sample from the likeliest tokens that add up to this probability.", most=1)
    top_k: int | None = setting(None, "Sample from this many likeliest tokens.", least=1)
    temperature: float = setting(1.0, "Divides the logits when sampling.", least=1e-3)
    guidance: float = setting(0.0, "How far to favour what the context makes likelier, against stock phrases.", most=10)
    min_new_tokens: int = setting(1, "Tokens before a response may end.")
    max_new_tokens: int = setting(64, "Tokens at which a response is cut.", least=1)
    no_repeat_ngram: int = setting(3, "Never repeat a run of this many tokens; 0 allows any.")
    no_copy_ngram: int = setting(0, "Never copy a run of this many tokens from an earlier message; 0 allows any.")
    seed: int = setting(0, "Seed of sampling.", most=2**32 - 1)
    batch_size: int = setting(128, "Responses, times beams, decoded at once.", least=1)

    @property
    def samples(self) -> bool:
        return self.top_p is not None or self.top_k is not None

    @property
    def responses_at_once(self) -> int:
        return max(1, self.batch_size // self.beams)

    def __post_init__(self) -> None:
        if self.samples and self.beams > 1:
            raise InputError("Beam search and sampling exclude each other. Give beams, or top_p and top_k.")
        if self.temperature != 1 and not self.samples:
            raise InputError("temperature applies to sampling. Add top_p or top_k.")
        if self.min_new_tokens > self.max_new_tokens:
            raise InputError(f"min_new_tokens is above max_new_tokens ({self.max_new_tokens}). Raise the second.")


def _with_default(name: str, default: Any) -> Any:
    """The same setting as `Decoding`'s, with another default."""
    return field(default=default, metadata=Decoding.__dataclass_fields__[name].metadata)


@dataclass(frozen=True)
class ReadableDecoding(Decoding):
    """The default wherever a person reads the output. Greedy decoding alone gives stock phrases and copies."""

    guidance: float = _with_default("guidance", RECOMMENDED_DECODING["guidance"])
    no_copy_ngram: int = _with_default("no_copy_ngram", RECOMMENDED_DECODING["no_copy_ngram"])


@dataclass(frozen=True)
class SampledDecoding(ReadableDecoding):
    """The default where several different responses are wanted."""

    top_p: float | None = _with_default("top_p", 0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.samples:
            raise InputError("Without top_p or top_k every sample would be the same. Give one of them.")
