"""Loading a backbone through Transformers, which a saved run does without."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import torch
import transformers

from hetermpc.backbones.conversions import FAMILIES
from hetermpc.backbones.tokenizer import SpecialTokens, Tokenizer
from hetermpc.backbones.transformer import ACTIVATIONS, Transformer
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.listing import first_few


def load_backbone(
    name: str, families: Sequence[str], dropout: float | None = None, extra_tokens: int = 0
) -> tuple[Transformer, Tokenizer]:
    """`extra_tokens` adds rows to the embeddings, after the last pretrained one."""
    source, pretrained_tokenizer = _download(name, families)
    shape, weights = FAMILIES[source.config.model_type][1](source)
    if shape.activation not in ACTIVATIONS:
        raise InputError(f"{name}: its activation is {shape.activation}. Choose one with {', '.join(ACTIVATIONS)}.")
    if dropout is not None:
        shape = replace(shape, dropout=dropout, attention_dropout=dropout, activation_dropout=dropout)
    special = _special_tokens(source.config, pretrained_tokenizer, first_extra=shape.vocabulary)
    if extra_tokens:
        for table in sorted({"embedding", "head", "head_bias"} & weights.keys()):
            rows = weights[table]
            noise = torch.randn(extra_tokens, *rows.shape[1:])
            weights[table] = torch.cat([rows, rows.mean(0) + rows.std(0) * noise / 2])
    with torch.device("meta"):
        backbone = Transformer(replace(shape, vocabulary=shape.vocabulary + extra_tokens))
    backbone.load_state_dict(
        {key: value.detach().clone(memory_format=torch.contiguous_format) for key, value in weights.items()},
        assign=True,
    )
    return backbone, Tokenizer(pretrained_tokenizer.backend_tokenizer.to_str(), special)


def _download(name: str, families: Sequence[str]) -> tuple[Any, Any]:
    with loading(name):
        family = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if family not in families:
            raise InputError(f"{name}: a {family} model. For this variant, choose a {' or '.join(families)} backbone.")
        loader = getattr(transformers, FAMILIES[family][0])
        model, report = loader.from_pretrained(
            name, dtype=torch.float32, use_safetensors=True, output_loading_info=True, ignore_mismatched_sizes=True
        )
        refuse_random_weights(name, report)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    # Without tokenizer files, Transformers makes a tokenizer that holds nothing but special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"{name}: no tokenizer files. Save the model's tokenizer in the same folder.")
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError(f"{name}: its {type(tokenizer).__name__} has no tokenizer.json form. Choose another backbone.")
    if len(tokenizer) > model.config.vocab_size:
        raise InputError(
            f"{name}: its tokenizer has {len(tokenizer):,} tokens, but the model only {model.config.vocab_size:,}. "
            "Save the model's own tokenizer in the same folder."
        )
    return model, tokenizer


def refuse_random_weights(name: str, report: Mapping[str, Any]) -> None:
    """Transformers fills in at random whatever a checkpoint lacks. `report` is its `output_loading_info`."""
    absent = sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])])
    if absent:
        raise InputError(
            f"{name}: {len(absent)} of its weights are missing or have the wrong size ({first_few(absent, 3)}). "
            "Choose a whole checkpoint, with its language-model head and any decoder."
        )


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Explain failures, and quieten Transformers, which lists unused weights and draws bars even into a log file."""
    settings = transformers.logging
    level, hide_bars = settings.get_verbosity(), settings.is_progress_bar_enabled() and not sys.stderr.isatty()
    settings.set_verbosity_error()
    if hide_bars:
        settings.disable_progress_bar()
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name}: cannot load this backbone ({str(error).splitlines()[0]}). Give the name of a model on "
            "huggingface.co, or a folder with its config, tokenizer and safetensors weights."
        ) from None
    finally:
        settings.set_verbosity(level)
        if hide_bars:
            settings.enable_progress_bar()


def _special_tokens(config: Any, tokenizer: Any, first_extra: int) -> SpecialTokens:
    if config.model_type == "bert":
        start, end, opening = tokenizer.cls_token_id, tokenizer.sep_token_id, [tokenizer.cls_token_id]
    elif config.model_type == "bart":
        start, end = tokenizer.bos_token_id, tokenizer.eos_token_id
        opening = [config.decoder_start_token_id, start]
    elif config.model_type == "gpt2":  # one token does it all
        start, end, opening = tokenizer.eos_token_id, tokenizer.eos_token_id, [tokenizer.eos_token_id]
    else:  # T5 has no start token; its decoder opens with padding
        start, end, opening = tokenizer.pad_token_id, tokenizer.eos_token_id, [tokenizer.pad_token_id]
    if None in (start, end, tokenizer.unk_token_id, *opening):
        raise InputError(
            f"{config.name_or_path}: its {type(tokenizer).__name__} lacks special tokens that a {config.model_type} "
            "model needs. Choose a backbone whose tokenizer is of the model's own family."
        )
    return SpecialTokens(start, end, tokenizer.unk_token_id, opening, sorted(tokenizer.all_special_ids), first_extra)
