import pytest
import torch
from support import SMALL, chat_rows

import hetermpc
from hetermpc.settings.training import TrainConfig
from hetermpc.training.earlier_run import EarlierRun
from hetermpc.training.starting import new_model


def starting_model(run, store, **chosen):
    earlier = EarlierRun(run)
    return new_model(TrainConfig.of(earlier.settings(SMALL | chosen)), store, earlier)


def test_known_personas_keep_their_rows_and_all_other_weights_are_the_runs(trained):
    renamed = {"liberal spectator": "male suppressor", "female liberal avoider": ""}
    rows = [row | {"persona": renamed.get(row["persona"], row["persona"])} for row in chat_rows(seed=5)]
    model = starting_model(trained.path, hetermpc.build_graphs(rows))
    old, new = dict(trained.network.weights()), dict(model.network.weights())
    for name, labels in model.network.named_rows().items():
        old_rows = dict(zip(trained.network.named_rows()[name], old.pop(name), strict=True))
        new_rows = dict(zip(labels, new.pop(name), strict=True))
        assert ("leaning", "conservative") in old_rows.keys() & new_rows.keys()
        assert ("gender", "male") in new_rows.keys() - old_rows.keys()
        assert all(torch.equal(old_rows[label], new_rows[label]) for label in old_rows.keys() & new_rows.keys())
    torch.testing.assert_close(new, old, atol=0, rtol=0)


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_a_causal_run_is_continued_on_new_data(backbones, graphs, tmp_path, lora_rank):
    settings = SMALL | {"max_examples": 16, "warmup_steps": 0}
    first = hetermpc.train(graphs, tmp_path / "a", backbone=backbones["llama"], lora_rank=lora_rank, **settings)
    store = hetermpc.build_graphs(chat_rows(seed=5))
    assert starting_model(first.path, store).perplexity("test") == pytest.approx(first.perplexity(store["test"]))
    second = hetermpc.train(store, tmp_path / "b", init_from=first.path, **settings)
    assert second.perplexity("train") < first.perplexity(store["train"])
    assert hetermpc.load(second.path).origin.started_from[0]["run"] == str(first.path)


def test_held_out_examples_that_the_run_learnt_are_refused(trained):
    with pytest.raises(hetermpc.InputError, match=r"was trained on \d+ of its test examples"):
        starting_model(trained.path, hetermpc.build_graphs(chat_rows(), seed=3))


@pytest.mark.parametrize(
    ("chosen", "message"), [({"graph_layers": 1}, "keeps its architecture"), ({"context": 9}, "Leave out context")]
)
def test_the_architecture_is_the_runs(trained, graphs, chosen, message):
    with pytest.raises(hetermpc.InputError, match=message):
        starting_model(trained.path, graphs, **chosen)
