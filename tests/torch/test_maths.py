"""Calls of PyTorch's that reach the edges of the elementwise, shape and reduction operators."""

import pytest
import torch
import torch.nn.functional as F


def unfold_gradient(device):
    x = torch.ones(3, 2, 2, device=device, requires_grad=True)
    x.unfold(0, 2, 1).sum().backward()
    return x.grad


def ramp(device):
    return torch.arange(1.0, 7, device=device).view(3, 2)


CALLS = {
    "equal to a half": lambda on: torch.tensor([0.1], dtype=torch.half, device=on) == 0.1,
    "isfinite of integers": lambda on: torch.isfinite(torch.tensor([1], device=on)),
    "fill of shared elements": lambda on: torch.empty_strided((3,), (0,), device=on).fill_(2),
    "pad of nothing": lambda on: F.pad(torch.ones(0, 3, device=on), (0, 1)),
    "linspace of longs": lambda on: torch.linspace(0, 4, 3, dtype=torch.int64, device=on),
    "unfold of the first dim": unfold_gradient,
    "complex32": lambda on: torch.view_as_real(torch.ones(1, device=on).chalf()),
    "cumprod": lambda on: ramp(on).cumprod(0),
    "cummax": lambda on: ramp(on).cummax(0).values,
    "qr": lambda on: torch.linalg.qr(ramp(on)).R,
    "cholesky": lambda on: torch.linalg.cholesky(torch.tensor([[4.0, 2], [2, 5]], device=on)),
    "pdist": lambda on: F.pdist(ramp(on)),
    "cat": lambda on: torch.cat([ramp(on)[None], torch.ones(0, device=on), ramp(on)[None]]),
    "amax of all": lambda on: ramp(on).amax(),
    "isin": lambda on: torch.isin(2, ramp(on)),
    "histc": lambda on: torch.histc(ramp(on), 3),
    "unique": lambda on: torch.unique(ramp(on) // 2, return_counts=True)[1],
    "equal": lambda on: torch.tensor(torch.equal(ramp(on), ramp(on))),
}


@pytest.mark.parametrize("name", CALLS)
def test_agrees_with_the_cpu(name):
    torch.testing.assert_close(CALLS[name]("npu").cpu(), CALLS[name]("cpu"))


@pytest.mark.only("910b")
def test_a_scalar_is_rounded_to_half():
    assert (50.01 - torch.tensor([50.0], dtype=torch.half).npu()).item() == 0


def test_normal_integers():
    assert torch.empty(999, dtype=torch.int32, device="npu").normal_(100, 10).cpu().float().mean() == pytest.approx(
        99.5, abs=1.5
    )


@pytest.mark.only("950")
def test_random_values_are_those_of_cuda():
    """The first values of seed 0 on a GPU."""
    torch.manual_seed(0)
    assert torch.rand(2, device="npu").tolist() == pytest.approx([0.3990, 0.5167], abs=1e-4)
    torch.manual_seed(0)
    assert torch.randn(2, device="npu").tolist() == pytest.approx([-0.9247, -0.4253], abs=1e-4)
