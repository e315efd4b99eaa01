"""Any causal model of Transformers, on packed tokens, tuned whole or through LoRA."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.initialization import no_init_weights

from hetermpc.backbones.pretrained import loading, refuse_random_weights
from hetermpc.causal.attention import ATTENTION_NAME, KeyCache, PassState, forest_attention
from hetermpc.causal.forest import Forest
from hetermpc.causal.passes import Columns
from hetermpc.causal.segments import Segment
from hetermpc.data_loaders.errors import InputError
from hetermpc.data_loaders.io.writing import replacing, write_text
from hetermpc.nn.linear import Linear

MOST_WEIGHTS_TUNED_WHOLE = 200_000_000  # with AdamW's moments and gradients, 3.2 GB
DEFAULT_LORA_RANK = 16
ADAPTER_FOLDER = "adapter"
_LORA_ALPHA = 16
_SUPPORTED = "Llama, Qwen, Gemma, Mistral, SmolLM or GPT-2"


def is_causal(name: str) -> bool:
    """Encoders such as BERT and RoBERTa have causal classes too, but were not trained as such."""
    with loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING and not (is_masked or config.is_encoder_decoder)


def default_lora_rank(name: str) -> int:
    """0, which tunes the model itself, if it is small."""
    with loading(name), torch.device("meta"):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        size = transformers.AutoModelForCausalLM.from_config(config).num_parameters()
    return 0 if size <= MOST_WEIGHTS_TUNED_WHOLE else DEFAULT_LORA_RANK


def load_pretrained(name: str, dtype: torch.dtype) -> Any:
    """Straight into `dtype`, so that a large model is never held in float32 as well."""
    with loading(name):
        model, report = transformers.AutoModelForCausalLM.from_pretrained(
            name,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    refuse_random_weights(name, report)
    if not model.is_backend_compatible():
        raise InputError(f"{name}: its attention cannot be replaced. Choose a model such as {_SUPPORTED}.")
    return model


def architecture_of(model: Any) -> dict[str, Any]:
    """The model's config, without the place that it came from."""
    architecture = json.loads(model.config.to_json_string(use_diff=False))
    architecture.pop("_name_or_path", None)
    return architecture


def empty_model(architecture: dict[str, Any]) -> Any:
    """Its weights are never written to, so they take no memory until the saved ones replace them."""
    with no_init_weights():
        config = transformers.CONFIG_MAPPING[architecture["model_type"]].from_dict(architecture)
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.float32)
    model.tie_weights()
    return model


def use_forest_attention(model: Any) -> None:
    transformers.AttentionInterface.register(ATTENTION_NAME, forest_attention)
    model.set_attn_implementation(ATTENTION_NAME)
    layers = decoder_layers(model)
    layers[len(layers) // 2].register_forward_pre_hook(_at_middle, with_kwargs=True)


def decoder_layers(model: Any) -> nn.ModuleList:
    depth = model.config.get_text_config().num_hidden_layers
    return next(
        part for part in model.get_decoder().modules() if isinstance(part, nn.ModuleList) and len(part) == depth
    )


def _at_middle(layer: nn.Module, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    state: PassState = keywords["pass_state"]
    if state.at_middle is None:
        return None
    return (state.at_middle(arguments[0][0], state.step)[None], *arguments[1:]), keywords


def final_states(model: Any, state: PassState) -> Tensor:
    """[N, D] for the output head."""
    step = state.step
    output = model.base_model(step.ids[None], position_ids=step.positions[None], use_cache=False, pass_state=state)
    return output.last_hidden_state[0]


def head_logits(model: Any, states: Tensor) -> Tensor:
    """[N, D] -> [N, V]. Only the tokens that are scored come here."""
    config = model.config.get_text_config()
    logits = model.get_output_embeddings()(states).float()
    scale = (getattr(config, "logit_scale", None) or 1) / getattr(config, "logits_scaling", 1)
    if scale != 1:
        logits = logits * scale
    cap = getattr(config, "final_logit_softcapping", None)
    return cap * torch.tanh(logits / cap) if cap else logits


@torch.no_grad()
def switch_to_forest_attention(model: Any, name: str) -> None:
    """Refuse a model that then computes anything else, as one does that mixes tokens outside its attention."""
    texts = [(5, 9, 6, 7), (8, 5, 7, 6)]
    model.eval().set_attn_implementation("eager")
    expected = model(torch.tensor(texts), use_cache=False).logits.flatten(0, 1).float()
    forest = Forest()
    for text in texts:
        forest.add([Segment(text)])
    columns = Columns(forest)
    state = PassState(columns.add_nodes(forest.leaves), KeyCache(), torch.from_numpy(columns.roles))
    try:
        use_forest_attention(model)
        error = (head_logits(model, final_states(model, state)) - expected).norm() / expected.norm()
    except (TypeError, KeyError, AttributeError, IndexError, RuntimeError, StopIteration):
        error = torch.inf
    if not error < (1e-3 if model.dtype == torch.float32 else 0.1):
        raise InputError(f"{name}: it gives other results on packed tokens. Choose a model such as {_SUPPORTED}.")


def tune_whole(model: Any) -> None:
    """All but the token embeddings, whose dense gradient is a tenth of a step and says little of rare tokens."""
    model.get_input_embeddings().requires_grad_(False)
    model.get_output_embeddings().requires_grad_(False)
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = Linear  # the same weights, without converting them anew for each response


def add_adapter(model: Any, rank: int, dropout: float) -> None:
    import peft  # slow to import, and only needed here

    is_transposed = any(isinstance(module, transformers.Conv1D) for module in model.modules())  # as in GPT-2
    settings = peft.LoraConfig(
        r=rank,
        lora_alpha=_LORA_ALPHA,
        lora_dropout=dropout,
        target_modules="all-linear",
        fan_in_fan_out=is_transposed,
        task_type="CAUSAL_LM",
    )
    peft.inject_adapter_in_model(settings, model.requires_grad_(False))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data = parameter.data.float()  # bfloat16 would round small updates away


def write_adapter(model: Any, name: str, run: Path) -> None:
    """The two files that `peft.PeftModel.from_pretrained` reads. A backbone's folder is not named in them."""
    import peft
    from safetensors.torch import save_file

    settings = model.peft_config["default"].to_dict()
    settings["base_model_name_or_path"] = None if Path(name).is_dir() else name
    folder = run / ADAPTER_FOLDER
    write_text(folder / "adapter_config.json", json.dumps(settings, indent=2, default=sorted) + "\n")
    weights = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    with replacing(folder / "adapter_model.safetensors") as scratch:
        save_file({f"base_model.model.{key}": weight for key, weight in weights.items()}, scratch, {"format": "pt"})
