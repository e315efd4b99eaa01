import json
import os
import shutil
import signal

import filelock
import numpy as np
import pytest
import torch
from support import SMALL, chat_rows, every_design, every_family, logits_of, shaken_model

import hetermpc
from hetermpc.models.coverage import MOST_UNKNOWN
from hetermpc.runtime.processes import ProcessGroup
from hetermpc.settings.presets import PRESETS
from hetermpc.settings.training import TrainConfig
from hetermpc.training.loop import Trainer
from hetermpc.training.starting import new_model
from hetermpc.training.step import Updater
from hetermpc.training.validation import Validator


@pytest.fixture
def train(backbones, graphs, tmp_path):
    def run(out="run", family="bart", graphs=graphs, **settings):
        defaults = SMALL | {"backbone": backbones[family], "epochs": 3, "batch_size": 12}
        return hetermpc.train(graphs, tmp_path / out, **defaults | settings)

    return run


def assert_same_weights(first, second):
    torch.testing.assert_close(first.network.state_dict(), second.network.state_dict(), atol=0, rtol=0)


def after_step(monkeypatch, step, action):
    original = Trainer._step

    def stepping(self, *arguments):
        original(self, *arguments)
        if self.state.step == step:
            action()

    monkeypatch.setattr(Trainer, "_step", stepping)


def crash():
    raise SystemExit


@every_family
@every_design
def test_a_saved_run_reloads_elsewhere_to_the_same_logits(train, backbones, graphs, tmp_path, family, design):
    backbone = shutil.copytree(backbones[family], tmp_path / "backbone")
    model = train(backbone=backbone, epochs=1, **design)
    shutil.rmtree(backbone)
    loaded = hetermpc.load((tmp_path / "run").rename(tmp_path / "moved"), "cpu", "float32")
    assert len({file.stat().st_mode for file in loaded.path.glob("[!.]*")}) == 1
    examples = graphs["test"].examples(context=4)
    torch.testing.assert_close(logits_of(loaded, examples), logits_of(model, examples))
    assert loaded.perplexity(graphs["valid"]) == pytest.approx(model.metrics["valid_perplexity"])


@pytest.mark.parametrize("design", [{}, {"fusion": "interleaved", "accumulate": 2}, {"variant": "flat"}], ids=str)
@pytest.mark.parametrize(
    ("step", "stop"),
    [(1, crash), (7, crash), (1, signal.SIGINT), (7, signal.SIGTERM)],
    ids=["kill before a checkpoint", "kill", "ctrl-c", "terminate"],
)
def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path, monkeypatch, design, step, stop):
    whole = train("whole", **design)
    with monkeypatch.context() as patch:
        after_step(patch, step, stop if stop is crash else lambda: os.kill(os.getpid(), stop))
        with pytest.raises(SystemExit if stop is crash else KeyboardInterrupt):
            train(**design)
    assert (tmp_path / "run/checkpoint.safetensors").exists() == ((step, stop) != (1, crash))
    resumed = hetermpc.train(out=tmp_path / "run", resume=True)
    assert_same_weights(resumed, whole)
    assert resumed.metrics["best_step"] == resumed.metrics["steps"] == whole.metrics["steps"] > step
    assert not (tmp_path / "run/checkpoint.safetensors").exists()


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_a_causal_run_resumes_to_the_same_weights(train, monkeypatch, lora_rank):
    settings = {"family": "llama", "lora_rank": lora_rank, "max_examples": 36}
    whole = train("whole", **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_step(patch, 1, lambda: os.kill(os.getpid(), signal.SIGINT))
        train(**settings)
    assert_same_weights(train(resume=True, **settings), whole)


def test_resuming_refuses_other_data_and_other_settings(train, monkeypatch):
    after_step(monkeypatch, 5, crash)
    with pytest.raises(SystemExit):
        train()
    with pytest.raises(hetermpc.InputError, match="--resume"):
        train()
    with pytest.raises(hetermpc.InputError, match="started with seed 0, not 1"):
        train(resume=True, seed=1)
    with pytest.raises(hetermpc.InputError, match="not the data"):
        train(resume=True, graphs=hetermpc.build_graphs(chat_rows(seed=1)))


def test_a_finished_run_is_replaced_only_when_asked(train, tmp_path):
    first = train(epochs=1)
    with pytest.raises(hetermpc.InputError, match="--overwrite"):
        train(epochs=1, seed=1)
    with pytest.raises(hetermpc.InputError, match="cannot load"):
        train(overwrite=True, backbone=tmp_path)
    assert_same_weights(train(epochs=1, resume=True), first)
    train(epochs=1, seed=1, overwrite=True)
    assert hetermpc.load(tmp_path / "run").config.seed == 1


def test_other_peoples_folders_are_left_alone(train, backbones, tmp_path):
    shutil.copytree(backbones["bart"], tmp_path / "run")
    with pytest.raises(hetermpc.InputError, match="not a run"):
        train(overwrite=True)
    (tmp_path / "busy").mkdir()
    with filelock.FileLock(tmp_path / "busy/.lock"), pytest.raises(hetermpc.InputError, match="another training"):
        train("busy")


def test_early_stopping_keeps_the_best_weights(train, tmp_path, monkeypatch):
    scripted, seen = iter([9.0, 5.0, 6.0, 7.0]), []

    def scores(validator):
        seen.append(validator.model.network.backbone.embedding.detach().clone())
        return {"valid_perplexity": next(scripted)}

    monkeypatch.setattr(Validator, "scores", scores)
    model = train(epochs=50, patience=2)
    assert (model.metrics["stopped_by"], model.metrics["valid_perplexity"]) == ("early stopping", 5.0)
    assert torch.equal(model.network.backbone.embedding, seen[1])
    assert_same_weights(hetermpc.load(tmp_path / "run"), model)
    assert len((tmp_path / "run/log.jsonl").read_text().splitlines()) == 4


def test_a_spent_time_budget_still_leaves_a_validated_model(train):
    metrics = train(max_minutes=0, epochs=1000).metrics
    assert (metrics["stopped_by"], metrics["steps"], metrics["best_step"]) == ("time budget", 1, 1)


def test_accumulating_two_batches_equals_one_of_twice_the_size(train, graphs):
    settings = {"dropout": 0, "epochs": 1, "adam_epsilon": 1e-3}
    split, joined = train("a", batch_size=6, accumulate=2, **settings), train("b", batch_size=12, **settings)
    torch.testing.assert_close(split.network.state_dict(), joined.network.state_dict())


def test_oversampling_repeats_the_training_examples(train, graphs):
    assert train(variant="concat", oversample=5, epochs=1).metrics["examples"] == 5 * len(graphs["train"])


@every_family
@pytest.mark.parametrize("fusion", ["late", "interleaved"])
def test_bfloat16_trains_and_generates(train, graphs, family, fusion):
    low, full = (train(name, family, precision=name, fusion=fusion, epochs=1) for name in ("bfloat16", "float32"))
    assert low.metrics["valid_perplexity"] == pytest.approx(full.metrics["valid_perplexity"], rel=0.1)
    assert all(record["response"] for record in low.generate(graphs["test"], beams=2, max_new_tokens=4))


def test_a_loss_that_is_not_finite_stops_training(train):
    with pytest.raises(hetermpc.InputError, match="not finite"):
        train(lr=1e30)


def test_test_records_do_not_affect_training(train):
    rows = [row | {"split": {"c0": "test", "c1": "valid"}.get(row["conversation_id"], "train")} for row in chat_rows()]
    changed = [row | {"text": "cat", "persona": "male suppressor"} if row["split"] == "test" else row for row in rows]
    assert_same_weights(
        train("a", graphs=hetermpc.build_graphs(rows)), train("b", graphs=hetermpc.build_graphs(changed))
    )


def test_options_win_over_the_config_file_and_it_over_the_preset(train, tmp_path):
    (tmp_path / "config.yaml").write_text("lr: 1e-3\nepochs: 9\naccumulate: 1\n")
    config = train(family="bert", preset="persona-graph", config=tmp_path / "config.yaml", epochs=1).config
    assert (config.epochs, config.lr, config.fusion, config.graph_layers) == (1, 1e-3, "interleaved", 3)


def test_presets_hold_the_published_batch_and_rate():
    configs = [TrainConfig.of(preset) for name, preset in PRESETS.items() if not name.startswith("perspective")]
    assert {(config.batch_size * config.accumulate, config.lr, config.epochs) for config in configs} == {
        (128, 6.25e-5, 15)
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"epoch": 1}, "Did you mean epochs"),
        ({"epochs": 0}, "whole number from 1 up"),
        ({"epochs": 1.5}, "whole number"),
        ({"lr": "fast"}, "must be a number"),
        ({"variant": "tree"}, "one of base, concat"),
        ({"device": "cuda:99"}, "No device"),
        ({"boundary_tokens": True}, "--variant concat"),
        ({"max_tokens": 5000}, "Use at most"),
        ({"fusion": "interleaved", "graph_layers": 9}, "Lower graph_layers"),
    ],
)
def test_bad_settings_are_explained(train, settings, message):
    with pytest.raises(hetermpc.InputError, match=message):
        train(**settings)


def test_damaged_and_newer_runs_are_explained(trained, tmp_path):
    folder = shutil.copytree(trained.path, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(hetermpc.InputError, match="Copy the whole run"):
        hetermpc.load(folder)
    (folder / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(hetermpc.InputError, match="Upgrade hetermpc"):
        hetermpc.load(folder)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_recomputing_activations_changes_no_weight(train, family):
    settings = {"epochs": 1, "always_dropout": True}
    assert_same_weights(train("a", family, recompute=True, **settings), train("b", family, **settings))


def test_one_epoch_has_no_dropout(train):
    default, none, always = (
        train(name, epochs=1, **own)
        for name, own in [("a", {}), ("b", {"dropout": 0}), ("c", {"always_dropout": True})]
    )
    assert_same_weights(default, none)
    assert not torch.equal(default.network.backbone.embedding, always.network.backbone.embedding)


@pytest.mark.parametrize(
    "settings, wanted",
    [
        ({"epochs": 2}, True),
        ({"epochs": 1, "oversample": 2}, True),
        ({"epochs": 1, "dropout": 0.2}, True),
        ({"epochs": 2, "max_examples": 10_000}, True),
        ({"epochs": 2, "max_minutes": 1000}, True),
        ({"epochs": 2, "max_examples": 12}, False),
        ({"epochs": 2, "max_minutes": 0.02}, False),
    ],
)
def test_dropout_is_on_if_examples_will_repeat_or_a_rate_is_given(train, monkeypatch, settings, wanted):
    steps, update = [], Updater.update

    def watched(updater, *arguments):
        result = update(updater, *arguments)
        steps.append(any(module.rate for module in updater.dropouts))
        return result

    monkeypatch.setattr(Updater, "update", watched)
    train(batch_size=4, **settings)
    assert set(steps) == {wanted}


def test_a_step_equals_the_textbook_one(backbones, graphs):
    """Mean cross-entropy over all logits, clipping, then AdamW."""
    ours, theirs = (shaken_model(backbones["bart"], graphs, dropout=0, clip=0.05, link_weight=0) for _ in range(2))
    updater, optimizer = (
        Updater(ours, ProcessGroup()),
        torch.optim.AdamW(theirs.network.parameters(), eps=1e-3, weight_decay=0),
    )
    for group in updater.optimizer.param_groups:
        group["eps"] = 1e-3
    for step, batches in enumerate([[[0, 1, 2], [3]], [[4, 5]]]):
        updater.update(updater.prepare(graphs["train"], batches), step)
        inputs, targets = theirs.batch(
            theirs.examples(graphs["train"], [index for batch in batches for index in batch])
        )
        torch.nn.functional.cross_entropy(theirs.network.logits(inputs, targets), targets.labels).backward()
        assert torch.nn.utils.clip_grad_norm_(theirs.network.parameters(), 0.05) > 0.05
        optimizer.step()
        optimizer.zero_grad()
    torch.testing.assert_close(ours.network.state_dict(), theirs.network.state_dict())


def test_an_example_budget_ends_training(train):
    metrics = train(max_examples=20).metrics
    assert (metrics["stopped_by"], metrics["examples"]) == ("example budget", 24)


def test_dropout_is_decided_once_and_a_longer_resumed_run_keeps_it(train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        after_step(patch, 1, lambda: os.kill(os.getpid(), signal.SIGINT))
        train(epochs=1)
    assert hetermpc.train(out=tmp_path / "run", resume=True, epochs=2).metrics["dropout"] is False


def test_the_hetermpc_presets_have_none_of_our_additions():
    for name in ("hetermpc-bart", "hetermpc-bert", "persona-concat", "persona-graph"):
        config = TrainConfig.of(PRESETS[name])
        assert (config.role_bias, config.steering, config.history, config.link_weight) == (False, 0, 0, 0)


def test_text_that_the_tokenizer_does_not_know_is_refused(train, tmp_path, monkeypatch):
    monkeypatch.setattr("hetermpc.models.coverage.MOST_UNKNOWN", MOST_UNKNOWN)
    with pytest.raises(hetermpc.InputError, match=r"100% of the text becomes the unknown token.*--backbone"):
        train(graphs=hetermpc.build_graphs([row | {"text": "ขอบคุณมากครับ"} for row in chat_rows()]))
    assert not (tmp_path / "run").exists()


def test_a_perspective_run_is_chosen_by_its_verdicts_and_keeps_its_calibration(train, conflicts, monkeypatch):
    scripted = iter([0.6, 0.4, 0.5])
    monkeypatch.setattr(hetermpc.Model, "verdict_losses", lambda *_: np.array([[next(scripted), 1]]))
    model = train(graphs=conflicts, batch_size=64, warmup_steps=0)
    perplexities = [
        json.loads(line)["valid_perplexity"] for line in (model.path / "log.jsonl").read_text().splitlines()
    ]
    assert perplexities[2] < perplexities[1] == model.metrics["valid_perplexity"]
    assert (model.metrics["best_step"], model.metrics["valid_verdict_loss"]) == (2, 0.4)
    uncalibrated = new_model(model.config, conflicts).verdict_head.mix
    assert hetermpc.load(model.path).verdict_head.mix == tuple(model.verdict_head.mix) != uncalibrated
