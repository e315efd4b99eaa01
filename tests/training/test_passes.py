from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import shaken_model

from hetermpc.runtime.processes import ProcessGroup
from hetermpc.training import optimizer
from hetermpc.training.passes import split_into_passes
from hetermpc.training.step import Updater


@given(st.lists(st.lists(st.integers(1, 30), min_size=1, max_size=5), min_size=1, max_size=6), st.integers(1, 100))
def test_passes_keep_the_budget_the_order_and_every_thread_that_fits(threads, budget):
    examples = [
        SimpleNamespace(conversation_id=thread, counts={(thread, row): size for row, size in enumerate(sizes[:end])})
        for thread, sizes in enumerate(threads)
        for end in range(1, len(sizes) + 1)
    ]
    passes = split_into_passes(examples, lambda example: example.counts, budget)
    assert [example for part in passes for example in part] == examples
    for part in passes:
        held = {text: size for example in part for text, size in example.counts.items()}
        assert sum(held.values()) <= budget or len(part) == 1
    for thread, sizes in enumerate(threads):
        holders = [part for part in passes if any(example.conversation_id == thread for example in part)]
        assert len(holders) == 1 or sum(sizes) > budget


@pytest.mark.parametrize(
    ("family", "design"),
    [
        ("bart", {}),
        ("bart", {"variant": "flat"}),
        ("llama", {}),
        ("llama", {"lora_rank": 2}),
        ("bart", {"task": "perspective"}),
    ],
    ids=str,
)
def test_splitting_a_batch_changes_no_update(backbones, graphs, conflicts, family, design):
    store, weights, counts = conflicts if "task" in design else graphs, [], []
    for budget in (0, 25):
        model = shaken_model(backbones[family], store, dropout=0, adam_epsilon=1e-3, pass_tokens=budget, **design)
        updater = Updater(model, ProcessGroup())
        passes = updater.prepare(store["train"], [list(range(14))])
        updater.update(passes, 0)
        weights.append(model.network.weights())
        counts.append(len(passes))
    assert counts[0] == 1
    assert counts[1] > 2
    torch.testing.assert_close(*weights)


def test_a_torch_that_ignores_the_gradient_scale_is_refused(monkeypatch):
    monkeypatch.setattr(optimizer, "scaled_step", lambda adam, divisor, skip: skip or adam.step())
    with pytest.raises(RuntimeError, match="neither averaged nor clipped"):
        optimizer.require_scaled_steps.__wrapped__(torch.device("cpu"))
