"""For each family of backbones: its sizes, and its weights under our Transformer's names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hetermpc.backbones.transformer import Architecture
from hetermpc.data_loaders.errors import InputError

Weights = dict[str, Tensor]
BERT_DECODER_LAYERS = 6  # as in HeterMPC
_PROJECTIONS = ("query", "key", "value", "output")


def _gather(modules: dict[str, Any]) -> Weights:
    return {f"{name}.{key}": value for name, module in modules.items() for key, value in module.named_parameters()}


def _attention(name: str, projections: list[Any], norm: Any) -> dict[str, Any]:
    named = {f"{name}.{role}": layer for role, layer in zip(_PROJECTIONS, projections, strict=True)}
    return named | {f"{name}_norm": norm}


def _feed_forward(block: str, up: Any, down: Any, norm: Any) -> dict[str, Any]:
    return {f"{block}.feed_forward.up": up, f"{block}.feed_forward.down": down, f"{block}.feed_forward_norm": norm}


def _shared_embedding(encoder: Any, decoder: Any) -> Tensor:
    if not torch.equal(encoder.embed_tokens.weight, decoder.embed_tokens.weight):
        raise InputError(
            f"{encoder.config.name_or_path}: its encoder and decoder have different word embeddings. "
            "Choose a backbone in which they share one table."
        )
    return encoder.embed_tokens.weight


def _tables(embedding: Tensor, head: Tensor) -> Weights:
    """Whether the head is tied is asked of the weights, since the config of every T5 claims that it is."""
    return {"embedding": embedding} if torch.equal(embedding, head) else {"embedding": embedding, "head": head}


def _bart(model: Any) -> tuple[Architecture, Weights]:
    config = model.config
    weights = _tables(_shared_embedding(model.model.encoder, model.model.decoder), model.lm_head.weight)
    shape = Architecture(
        family="bart",
        vocabulary=config.vocab_size,
        width=config.d_model,
        heads=config.encoder_attention_heads,
        head_width=config.d_model // config.encoder_attention_heads,
        hidden_width=config.encoder_ffn_dim,
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        activation=config.activation_function,
        epsilon=1e-5,
        dropout=config.dropout,
        attention_dropout=config.attention_dropout,
        activation_dropout=config.activation_dropout,
        max_positions=config.max_position_embeddings,
        tied_head="head" not in weights,
        head_bias=bool(model.final_logits_bias.any()),
        embedding_scale=config.d_model**0.5 if config.scale_embedding else 1.0,
    )
    if (config.decoder_attention_heads, config.decoder_ffn_dim) != (shape.heads, shape.hidden_width):
        raise InputError(f"{config.name_or_path}: its encoder and decoder layers differ in size. Choose another BART.")
    if shape.head_bias:
        weights["head_bias"] = model.final_logits_bias[0]
    modules = {}
    for side in ("encoder", "decoder"):
        stack = getattr(model.model, side)
        weights[f"{side}.positions"] = stack.embed_positions.weight[stack.embed_positions.offset :]
        modules[f"{side}.norm"] = stack.layernorm_embedding
        for index, layer in enumerate(stack.layers):
            block = f"{side}.blocks.{index}"
            for ours, theirs in (("attention", "self_attn"), ("cross", "encoder_attn")):
                if attention := getattr(layer, theirs, None):
                    projections = [attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj]
                    modules |= _attention(f"{block}.{ours}", projections, getattr(layer, f"{theirs}_layer_norm"))
            modules |= _feed_forward(block, layer.fc1, layer.fc2, layer.final_layer_norm)
    return shape, weights | _gather(modules)


def _t5(model: Any) -> tuple[Architecture, Weights]:
    config = model.config
    weights = _tables(_shared_embedding(model.encoder, model.decoder), model.lm_head.weight)
    scales_output = getattr(config, "scale_decoder_outputs", config.tie_word_embeddings)
    shape = Architecture(
        family="t5",
        vocabulary=config.vocab_size,
        width=config.d_model,
        heads=config.num_heads,
        head_width=config.d_kv,
        hidden_width=config.d_ff,
        encoder_layers=config.num_layers,
        decoder_layers=config.num_decoder_layers,
        activation=config.dense_act_fn,
        epsilon=config.layer_norm_epsilon,
        dropout=config.dropout_rate,
        attention_dropout=config.dropout_rate,
        activation_dropout=config.dropout_rate,
        max_positions=getattr(config, "n_positions", 512),
        tied_head="head" not in weights,
        gated=config.is_gated_act,
        head_scale=config.d_model**-0.5 if scales_output else 1.0,
        position_buckets=config.relative_attention_num_buckets,
        max_distance=config.relative_attention_max_distance,
    )
    modules = {}
    for side in ("encoder", "decoder"):
        stack = getattr(model, side)
        weights[f"{side}.positions"] = stack.block[0].layer[0].SelfAttention.relative_attention_bias.weight
        modules[f"{side}.norm"] = stack.final_layer_norm
        for index, layer in enumerate(stack.block):
            block = f"{side}.blocks.{index}"
            *attentions, last = layer.layer
            for ours, sublayer in zip(("attention", "cross"), attentions, strict=False):
                attention = sublayer.SelfAttention if ours == "attention" else sublayer.EncDecAttention
                modules |= _attention(
                    f"{block}.{ours}", [attention.q, attention.k, attention.v, attention.o], sublayer.layer_norm
                )
            dense = last.DenseReluDense
            modules |= _feed_forward(block, dense.wi_0 if shape.gated else dense.wi, dense.wo, last.layer_norm)
            modules |= {f"{block}.feed_forward.gate": dense.wi_1} if shape.gated else {}
    return shape, weights | _gather(modules)


def _bert(model: Any) -> tuple[Architecture, Weights]:
    """The decoder copies BERT's first layers, each self-attention serving for its cross-attention too."""
    config, embeddings, head = model.config, model.bert.embeddings, model.cls.predictions
    if config.is_decoder or getattr(config, "position_embedding_type", "absolute") != "absolute":
        raise InputError(f"{config.name_or_path}: a BERT that is causal or has relative positions. Choose a plain one.")
    weights = _tables(embeddings.word_embeddings.weight, head.decoder.weight) | {"head_bias": head.decoder.bias}
    shape = Architecture(
        family="bert",
        vocabulary=config.vocab_size,
        width=config.hidden_size,
        heads=config.num_attention_heads,
        head_width=config.hidden_size // config.num_attention_heads,
        hidden_width=config.intermediate_size,
        encoder_layers=config.num_hidden_layers,
        decoder_layers=min(config.num_hidden_layers, BERT_DECODER_LAYERS),
        activation=config.hidden_act,
        epsilon=config.layer_norm_eps,
        dropout=config.hidden_dropout_prob,
        attention_dropout=config.attention_probs_dropout_prob,
        activation_dropout=0.0,
        max_positions=config.max_position_embeddings,
        tied_head="head" not in weights,
        head_bias=True,
    )
    modules = {"head_transform": head.transform.dense, "head_norm": head.transform.LayerNorm}
    for side, depth in (("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers)):
        weights[f"{side}.positions"] = (
            embeddings.position_embeddings.weight + embeddings.token_type_embeddings.weight[0]
        )
        modules[f"{side}.norm"] = embeddings.LayerNorm
        for index, layer in enumerate(model.bert.encoder.layer[:depth]):
            block, attention = f"{side}.blocks.{index}", layer.attention
            projections = [attention.self.query, attention.self.key, attention.self.value, attention.output.dense]
            for ours in ("attention", "cross") if side == "decoder" else ("attention",):
                modules |= _attention(f"{block}.{ours}", projections, attention.output.LayerNorm)
            modules |= _feed_forward(block, layer.intermediate.dense, layer.output.dense, layer.output.LayerNorm)
    return shape, weights | _gather(modules)


def _gpt2(model: Any) -> tuple[Architecture, Weights]:
    config, stack = model.config, model.transformer
    weights = _tables(stack.wte.weight, model.lm_head.weight)
    shape = Architecture(
        family="gpt2",
        vocabulary=config.vocab_size,
        width=config.n_embd,
        heads=config.n_head,
        head_width=config.n_embd // config.n_head,
        hidden_width=config.n_inner or 4 * config.n_embd,
        encoder_layers=0,
        decoder_layers=config.n_layer,
        activation=config.activation_function,
        epsilon=config.layer_norm_epsilon,
        dropout=config.resid_pdrop,
        attention_dropout=config.attn_pdrop,
        activation_dropout=0.0,
        max_positions=config.n_positions,
        tied_head="head" not in weights,
    )
    weights["decoder.positions"] = stack.wpe.weight
    norms = {"decoder.norm": stack.ln_f}
    for index, layer in enumerate(stack.h):
        block = f"decoder.blocks.{index}"
        norms |= {f"{block}.attention_norm": layer.ln_1, f"{block}.feed_forward_norm": layer.ln_2}
        # GPT-2 stores its matrices transposed, with query, key and value side by side.
        joined = {
            tuple(f"attention.{role}" for role in _PROJECTIONS[:3]): layer.attn.c_attn,
            ("attention.output",): layer.attn.c_proj,
            ("feed_forward.up",): layer.mlp.c_fc,
            ("feed_forward.down",): layer.mlp.c_proj,
        }
        for names, linear in joined.items():
            parts = zip(names, linear.weight.T.chunk(len(names)), linear.bias.chunk(len(names)), strict=True)
            for name, weight, bias in parts:
                weights |= {f"{block}.{name}.weight": weight, f"{block}.{name}.bias": bias}
        # Our attention always divides scores by the root of the head's width. Any other scale goes into the queries.
        scale = 1.0 if config.scale_attn_weights else shape.head_width**0.5
        if config.scale_attn_by_inverse_layer_idx:
            scale /= index + 1
        for name in (f"{block}.attention.query.weight", f"{block}.attention.query.bias"):
            weights[name] = weights[name] * scale
    return shape, weights | _gather(norms)


# Transformers' class for each family, and its conversion.
FAMILIES: dict[str, tuple[str, Callable[[Any], tuple[Architecture, Weights]]]] = {
    "bart": ("BartForConditionalGeneration", _bart),
    "t5": ("T5ForConditionalGeneration", _t5),
    "bert": ("BertForMaskedLM", _bert),
    "gpt2": ("GPT2LMHeadModel", _gpt2),
}
