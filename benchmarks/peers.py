"""What a user would write with stock Transformers. Nothing here imports hetermpc."""

from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer
from transformers.modeling_outputs import BaseModelOutput

MESSAGE_TOKENS = 64


class Texts(NamedTuple):
    context: list[str]
    answer: str
    disclosures: list[str]


class Stock(torch.nn.Module):
    """The messages joined into one padded input. Any disclosures are padded and encoded anew for each example,
    pooled, and attended to by the input's tokens, as in the twin encoder."""

    def __init__(self, backbone: str, device: torch.device, bfloat16: bool) -> None:
        super().__init__()
        self.tokenizer, self.model = (
            AutoTokenizer.from_pretrained(backbone),
            AutoModelForSeq2SeqLM.from_pretrained(backbone),
        )
        self.fusion = torch.nn.MultiheadAttention(
            self.model.config.d_model, self.model.config.encoder_attention_heads, batch_first=True
        )
        self.device, self.bfloat16 = device, bfloat16
        self.optimizer = torch.optim.AdamW(self.to(device).parameters(), lr=5e-5, fused=True)

    def _tokens(self, texts: list[str], limit: int) -> Any:
        found = self.tokenizer(texts, padding=True, truncation=True, max_length=limit, return_tensors="pt")
        return {name: found[name].to(self.device) for name in ("input_ids", "attention_mask")}

    def _encode(self, batch: list[Texts]) -> dict[str, Any]:
        encoder = self.model.get_encoder()
        inputs = self._tokens([self.tokenizer.eos_token.join(one.context) for one in batch], 6 * MESSAGE_TOKENS)
        states = encoder(**inputs).last_hidden_state
        if batch[0].disclosures:
            sentences = self._tokens([text for one in batch for text in one.disclosures], MESSAGE_TOKENS)
            mask = sentences["attention_mask"][:, :, None]
            pooled = ((encoder(**sentences).last_hidden_state * mask).sum(1) / mask.sum(1)).unflatten(
                0, (len(batch), -1)
            )
            states = states + self.fusion(states, pooled, pooled, need_weights=False)[0]
        return {"encoder_outputs": BaseModelOutput(states), "attention_mask": inputs["attention_mask"]}

    def step(self, batch: list[Texts]) -> None:
        self.train()
        target = self._tokens([one.answer for one in batch], MESSAGE_TOKENS)
        labels = target["input_ids"].masked_fill(target["attention_mask"] == 0, -100)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            loss = self.model(**self._encode(batch), labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()

    @torch.no_grad()
    def generate(self, batch: list[Texts], tokens: int) -> None:
        self.eval().to(torch.bfloat16 if self.bfloat16 else torch.float32)
        lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
        self.model.generate(**self._encode(batch), num_beams=1, no_repeat_ngram_size=0, **lengths)
