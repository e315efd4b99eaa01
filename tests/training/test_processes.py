"""Two processes on gloo, started by torchrun."""

import json
import os
import signal
import subprocess
import sys

import pytest
import torch
from support import SMALL

import hetermpc
from hetermpc.training.loop import Trainer


def two_processes(jobs):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    command += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", __file__, json.dumps(jobs)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("processes")


@pytest.fixture(scope="module")
def settings(backbones, graphs, folder):
    """The last batch has one example, so that one process has no share of it."""
    size = next(size for size in range(4, 99) if len(graphs["train"]) % size == 1)
    common = SMALL | {"graphs": str(graphs.path), "backbone": backbones["bart"], "epochs": 2, "batch_size": size}
    common |= {"accumulate": 2, "adam_epsilon": 1e-3, "lr": 1e-3}
    two_processes(
        [
            common | {"out": str(folder / "exact"), "dropout": 0, "pass_tokens": 30},
            common | {"out": str(folder / "whole"), "recompute": True},
            common | {"out": str(folder / "resumed"), "recompute": True, "stop_at": 1},
            {"out": str(folder / "resumed"), "resume": True},
            common | {"out": str(folder / "handed-over"), "dropout": 0, "stop_at": 1},
            common
            | {
                "out": str(folder / "causal"),
                "backbone": backbones["llama"],
                "lora_rank": 2,
                "pass_tokens": 60,
                "dropout": 0,
            },
        ]
    )
    return common


def weights(run):
    return hetermpc.load(run, "cpu", "float32").network.state_dict()


def test_two_processes_make_the_same_updates_as_one(settings, folder):
    alone = hetermpc.train(out=folder / "alone", dropout=0, **settings)
    together = hetermpc.load(folder / "exact").metrics
    torch.testing.assert_close(weights(folder / "exact"), alone.network.state_dict())
    assert (together["processes"], together["examples"]) == (2, alone.metrics["examples"])
    assert together["valid_perplexity"] == pytest.approx(alone.metrics["valid_perplexity"], rel=1e-5)


def test_two_processes_resume_exactly_after_one_was_interrupted(settings, folder):
    torch.testing.assert_close(weights(folder / "resumed"), weights(folder / "whole"), atol=0, rtol=0)


def test_one_process_finishes_what_two_began(settings, folder):
    assert (folder / "handed-over/checkpoint.safetensors").exists()
    hetermpc.train(out=folder / "handed-over", resume=True)
    torch.testing.assert_close(weights(folder / "handed-over"), weights(folder / "exact"))


def test_two_processes_tune_an_adapter_as_one_does(settings, folder, backbones):
    alone = hetermpc.train(
        out=folder / "causal-alone", dropout=0, **settings | {"backbone": backbones["llama"], "lora_rank": 2}
    )
    torch.testing.assert_close(weights(folder / "causal"), alone.network.state_dict())


def work(jobs):
    """One training after another, as in a sweep."""
    original = Trainer._step

    def stepping(self, *arguments):
        original(self, *arguments)
        if self.state.step == stop_at and self.processes.rank == 1:
            os.kill(os.getpid(), signal.SIGTERM)

    Trainer._step = stepping
    for job in jobs:
        stop_at = job.pop("stop_at", None)
        try:
            hetermpc.train(**job)
            assert stop_at is None
        except KeyboardInterrupt:
            assert stop_at


if __name__ == "__main__":
    work(json.loads(sys.argv[1]))
