"""A causal model's tokenizer, for transcripts with one message a line."""

from typing import Any

import tokenizers
import transformers

from hetermpc.backbones.pretrained import loading
from hetermpc.backbones.tokenizer import SpecialTokens, Tokenizer
from hetermpc.data_loaders.errors import InputError


def load_tokenizer(name: str) -> Any:
    with loading(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        vocabulary = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).get_text_config().vocab_size
    # Without tokenizer files, Transformers makes a tokenizer that holds nothing but special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1 or not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name}: no tokenizer.json. Save the model's tokenizer in the same folder.")
    if tokenizer.vocab_size > vocabulary or tokenizer.eos_token_id is None:
        raise InputError(f"{name}: its tokenizer belongs to another model. Save the model's own in the same folder.")
    return tokenizer


def ending_in(pretrained: Any, end: int) -> Tokenizer:
    """Our tokenizer, for responses that end in this token."""
    start = pretrained.eos_token_id if pretrained.bos_token_id is None else pretrained.bos_token_id
    unknown = pretrained.eos_token_id if pretrained.unk_token_id is None else pretrained.unk_token_id
    marked = [index for index, token in pretrained.added_tokens_decoder.items() if token.special]
    special = SpecialTokens(start, end, unknown, [], sorted({*pretrained.all_special_ids, *marked}), len(pretrained))
    return Tokenizer(pretrained.backend_tokenizer.to_str(), special)


def line_tokenizer(pretrained: Any) -> Tokenizer:
    """A line break ends a response, as it ends a line of dialogue in pretraining, if the tokenizer has one."""
    last = pretrained.encode("a\n", add_special_tokens=False)[-1]
    return ending_in(pretrained, last if pretrained.decode([last]) == "\n" else pretrained.eos_token_id)


def multiline_tokens(tokenizer: Tokenizer) -> list[int]:
    """Tokens that hold a line break among other characters. A response would run on after one, as someone else."""
    end = tokenizer.special.end
    if end in tokenizer.special.reserved:
        return []
    backend = tokenizers.Tokenizer.from_str(tokenizer.definition)
    texts = backend.decode_batch([[token] for token in range(backend.get_vocab_size())])
    return [token for token, text in enumerate(texts) if "\n" in text and token != end]
