import json
import pydoc

import pytest
from support import SMALL

import hetermpc
from hetermpc.settings.training import TrainConfig
from hetermpc.training.callbacks import Callback


class Recorder(Callback):
    def __init__(self):
        self.steps, self.validations, self.ends = [], [], []

    def on_step(self, model, scores):
        self.steps.append(scores)

    def on_validation(self, model, scores):
        self.validations.append(scores)
        self.should_stop = len(self.validations) == 2

    def on_end(self, model, metrics):
        self.ends.append(metrics)


def test_callbacks_and_tensorboard_hear_of_every_step_and_a_callback_can_stop_training(backbones, graphs, tmp_path):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    recorder, settings = Recorder(), SMALL | {"backbone": backbones["bart"], "valid_every": 2, "batch_size": 4}
    model = hetermpc.train(graphs, tmp_path, callbacks=[recorder], report_to="tensorboard", **settings)
    assert [(step["step"], step["examples"]) for step in recorder.steps] == [(1, 4), (2, 8), (3, 12), (4, 16)]
    assert recorder.validations == list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines()))
    assert recorder.ends == [model.metrics]
    assert model.metrics["stopped_by"] == "callback"
    board = events.EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    assert [point.value for point in board.Scalars("train/loss")] == pytest.approx([s["loss"] for s in recorder.steps])
    assert [point.step for point in board.Scalars("valid/perplexity")] == [2, 4]


def test_the_help_of_train_lists_every_setting():
    text = pydoc.render_doc(hetermpc.train)
    assert [name for name in TrainConfig.names() if f" {name}=" not in text] == []
