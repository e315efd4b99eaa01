"""Without a GPU, torch's meta device stands in for one: it refuses to mix with tensors left on the CPU."""

import pytest
import torch
from support import DESIGNS, shaken_model

from hetermpc.runtime.devices import Hardware

JUDGES = [{"variant": variant} for variant in ("twin", "style", "priming", "user-id", "paa")]


@pytest.mark.parametrize("design", DESIGNS + JUDGES, ids=lambda design: "-".join(map(str, design.values())))
def test_scoring_and_decoding_run_off_the_cpu_while_graphs_stay_on_it(backbones, graphs, conflicts, design):
    store = conflicts if design in JUDGES else graphs
    model = shaken_model(backbones["gpt2" if design["variant"] == "paa" else "t5"], store, **design)
    model.hardware = Hardware(torch.device("meta"), bfloat16=False)
    network, examples = model.network.to("meta"), model.examples(store["train"], range(5))
    inputs, targets = model.batch(examples)
    network.train().objective(inputs, targets)[0].backward()  # reading any value back would raise here
    assert network.eval().backbone.embedding.grad.is_meta
    assert not hasattr(inputs.extra, "graph") or inputs.extra.graph.device.type == "cpu"
    with torch.no_grad():
        stepper = network.read(examples, model.hardware).stepper(2)
        stepper.advance([0, 2], [5, 6])
    assert stepper.logits.is_meta
    assert len(stepper.logits) == 2
