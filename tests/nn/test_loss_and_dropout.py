import pytest
import torch
from torch.nn import functional

from hetermpc.nn.dropout import dropout
from hetermpc.nn.linear import Linear, linear
from hetermpc.nn.loss import head_loss


@pytest.mark.parametrize("tokens", [3, 1200])
@pytest.mark.parametrize("biased", [False, True])
def test_the_head_loss_equals_cross_entropy_in_value_and_gradients(tokens, biased):
    torch.manual_seed(0)
    states, weight, bias = (torch.randn(shape, requires_grad=True) for shape in [(tokens, 6), (11, 6), (11,)])
    leaves, labels = [states, weight, bias][: 2 + biased], torch.randint(11, (tokens,))
    ours = head_loss(states, weight, bias if biased else None, labels)
    theirs = functional.cross_entropy(functional.linear(*leaves), labels, reduction="sum")
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss / tokens, leaves) for loss in (ours, theirs)))


def test_dropout_drops_at_its_rate_in_every_lane_and_keeps_the_mean():
    torch.manual_seed(0)
    kept = dropout(torch.ones(100_001, 4), 0.1)
    torch.testing.assert_close((kept == 0).float().mean(0), torch.full((4,), 0.1), atol=0.005, rtol=0)
    assert kept.unique().tolist() == pytest.approx([0, 1 / 0.9], abs=1e-4)


def test_the_quick_linear_map_equals_torchs():
    x, weight, bias = torch.randn(3, 1024), torch.randn(1030, 1024), torch.randn(1030)
    with torch.no_grad():
        torch.testing.assert_close(linear(x, weight, bias), x @ weight.T + bias, atol=1e-3, rtol=1e-4)


def test_a_kept_bfloat16_copy_follows_its_weight():
    layer, x = Linear(4, 3).eval(), torch.randn(2, 4)
    for _ in range(2):
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            assert torch.equal(layer(x), functional.linear(x, layer.weight, layer.bias))
        layer.load_state_dict(Linear(4, 3).state_dict())
