"""The loop on a GPU, against the same on the CPU."""

import pytest
import torch
from support import SMALL

import hetermpc
from hetermpc.runtime.devices import Hardware
from hetermpc.training.callbacks import Callback

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")]
every_backbone = pytest.mark.parametrize(("family", "lora_rank"), [("bart", None), ("llama", 0), ("llama", 2)])


class Crash(Callback):
    def on_validation(self, model, scores):
        if scores["epoch"] == 2:
            raise SystemExit


@pytest.fixture
def train(backbones, graphs, tmp_path, family, lora_rank):
    settings = SMALL | {"backbone": backbones[family], "lora_rank": lora_rank, "epochs": 2, "dropout": 0}
    return lambda name, **more: hetermpc.train(graphs, tmp_path / name, adam_epsilon=1e-3, **settings | more)


@every_backbone
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0.01), ("bfloat16", 0.1)])
def test_a_gpu_learns_what_the_cpu_does_and_its_run_loads_on_the_cpu(train, precision, tolerance):
    expected = pytest.approx(train("cpu").metrics["valid_perplexity"], rel=tolerance)
    model = train("gpu", device="cuda", precision=precision, pass_tokens=60)
    assert model.metrics["valid_perplexity"] == expected
    assert hetermpc.load(model.path, "cpu", "float32").perplexity("valid") == expected


@every_backbone
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_run_from_a_gpu_resumes_on_either_device(train, tmp_path, device):
    whole = train("whole", device="cuda")
    with pytest.raises(SystemExit):
        train("cut", device="cuda", callbacks=[Crash()])
    resumed = hetermpc.train(out=tmp_path / "cut", resume=True, device=device)
    assert resumed.metrics["valid_perplexity"] == pytest.approx(whole.metrics["valid_perplexity"], rel=0.01)


def test_moving_keeps_values_and_types():
    batch = {"mask": torch.tensor([True, False]).expand(3, 2), "parts": (torch.zeros(0), torch.ones(2).bfloat16())}
    moved = Hardware.choose("cuda").move(batch)
    assert all(tensor.is_cuda for tensor in (moved["mask"], *moved["parts"]))
    torch.testing.assert_close(moved, batch, check_device=False)


def test_cudnns_attention_is_off_only_while_we_compute():
    before = torch.backends.cuda.cudnn_sdp_enabled()
    with Hardware.choose("cuda").autocast():
        assert not torch.backends.cuda.cudnn_sdp_enabled()
    assert torch.backends.cuda.cudnn_sdp_enabled() == before
