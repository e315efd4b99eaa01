"""Twin attention, the style gate and PAA's mask, against their equations written out slowly."""

import math

import torch
from support import logits_of, shaken_model

from hetermpc.nn.packing import Sequences
from hetermpc.variants.paa import AdaptiveAttention, adaptive_mix


def encoded(network, tokens, encoder=None):
    return network.encode_texts(Sequences.of([tokens]), encoder)


def attend(layer, queries, keys):
    """Vaswani et al.'s attention, one head at a time."""
    projected = (layer.query(queries), layer.key(keys), layer.value(keys))
    heads = zip(*(part.chunk(layer.heads, 1) for part in projected), strict=True)
    return layer.output(torch.cat([(q @ k.T / math.sqrt(q.shape[1])).softmax(1) @ v for q, k, v in heads], 1))


def with_disclosures(model, conflicts):
    return [example for example in model.examples(conflicts["train"]) if example.disclosures][:5]


def test_twin_attends_from_the_situation_to_pooled_sentences(backbones, conflicts):
    model = shaken_model(backbones["t5"], conflicts, variant="twin")
    twin, examples, expected = model.network, with_disclosures(model, conflicts), []
    for example in examples:
        h = encoded(twin, twin.sentence(example.parent.text))
        z = torch.stack([encoded(twin, twin.sentence(text)).mean(0) for text in example.auxiliary])
        expected.append(h + attend(twin.attention, h, z))
    torch.testing.assert_close(twin.fuse(twin.inputs(examples)), torch.cat(expected), atol=1e-4, rtol=1e-4)


def test_style_gates_two_decoders_into_one_head(backbones, conflicts):
    model = shaken_model(backbones["bart"], conflicts, variant="style")
    style, examples = model.network, with_disclosures(model, conflicts)
    for example, ours in zip(examples, logits_of(model, examples), strict=True):
        target = style.target(example)
        tokens = Sequences.of([style.opening + target[:-1]])
        joined = (
            style.special.start,
            *(t for text in example.auxiliary for t in (*style.tokenize(text), style.end_token)),
        )
        states = []
        for decoder, source in (
            (style.backbone.decoder, style.sentence(example.parent.text)),
            (style.style_decoder, joined),
        ):
            z = encoded(style, source)
            middles = [lambda x, b=block, z=z: b.cross_norm(x + attend(b.cross, x, z)) for block in decoder.blocks]
            states.append(style.backbone.decode(tokens, middles, decoder=decoder)[-len(target) :])
        for row, o, o_style in zip(ours, *states, strict=True):
            alpha = torch.sigmoid(style.gate.score.weight[0] @ (style.gate.compress.weight @ torch.cat([o, o_style])))
            expected = style.backbone.logits(alpha * o + (1 - alpha) * o_style)
            torch.testing.assert_close(row, expected, atol=1e-4, rtol=1e-4)


def test_the_paa_mask_element_by_element():
    weight, ones = torch.tensor([[0.1, 0.5, 0.9]] * 2), torch.ones(2, 3)
    mixed = adaptive_mix(weight, 10 * ones, 100 * ones, tau=torch.tensor([[0.3], [0.6]]))
    torch.testing.assert_close(mixed, torch.tensor([[90.0, 55, 9], [90, 0, 9]]))


def test_paa_uses_each_examples_own_token_ratio(backbones, conflicts):
    model = shaken_model(backbones["gpt2"], conflicts, variant="paa")
    paa, examples = model.network, with_disclosures(model, conflicts)
    for example, ours in zip(examples, logits_of(model, examples), strict=True):
        persona, context = (*paa.opening, *paa.joined_disclosures(example, 100)), paa.sentence(example.parent.text)
        sources = encoded(paa, persona, paa.persona_encoder), encoded(paa, context, paa.context_encoder)

        def middle(layer: AdaptiveAttention, sources=sources):
            def cross_attend(h):
                tau = len(sources[1]) / (len(sources[0]) + len(sources[1]))
                p, c = (
                    attend(layer.persona, layer.norm(h), sources[0]),
                    attend(layer.context, layer.norm(h), sources[1]),
                )
                w = torch.sigmoid(layer.weigh(torch.cat([layer.norm(h), p], 1)))
                return h + torch.where(w > tau, w * p, 0) + torch.where(1 - w > tau, (1 - w) * c, 0)

            return cross_attend

        target = paa.target(example)
        states = paa.backbone.decode(Sequences.of([persona + paa.opening + target[:-1]]), map(middle, paa.adaptive))
        torch.testing.assert_close(ours, paa.backbone.logits(states[-len(target) :]), atol=1e-4, rtol=1e-4)
