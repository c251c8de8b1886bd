"""Layers whose operators have rules on formats, ranks or dtypes, forward and backward as torch_npu calls them."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu


def resize(mode: str, *size: int, **options):
    return lambda x: F.interpolate(x, size, mode=mode, **options)


def layer_norm(x):
    return F.layer_norm(x, x.shape[-1:], x[0, 0].sin(), x[0, 1])


LAYERS = {
    "conv1d": ((2, 3, 9), lambda x: F.conv1d(x, x[:, :, :2], x[:, 0, 0])),
    "conv2d": ((2, 3, 6, 7), lambda x: F.conv2d(x, x[:, :, :2, :2], x[:, 0, 0, 0], padding=1)),
    "conv3d": ((2, 3, 4, 5, 6), lambda x: F.conv3d(x, x[:, :, :2, :2, :2])),
    "unbatched conv2d": ((3, 6, 7), lambda x: F.conv2d(x, x[None, :, :2, :2])),
    "conv_transpose2d": ((2, 2, 4, 5), lambda x: F.conv_transpose2d(x, x[:, :, :2, :2], stride=2)),
    "avg_pool1d": ((2, 3, 9), lambda x: F.avg_pool1d(x, 2)),
    "unbatched avg_pool2d": ((3, 6, 7), lambda x: F.avg_pool2d(x, 2)),
    "avg_pool3d": ((2, 3, 4, 5, 6), lambda x: F.avg_pool3d(x, 2)),
    "max_pool2d": ((2, 3, 6, 7), lambda x: F.max_pool2d(x, 2)),
    "unbatched max_pool3d": ((3, 4, 5, 6), lambda x: F.max_pool3d(x, 2)),
    "adaptive_avg_pool2d": ((2, 3, 6, 7), lambda x: F.adaptive_avg_pool2d(x, (2, 3))),
    "adaptive_avg_pool3d": ((2, 3, 4, 5, 6), lambda x: F.adaptive_avg_pool3d(x, 2)),
    "adaptive_max_pool2d": ((2, 3, 6, 7), lambda x: F.adaptive_max_pool2d(x, (2, 3))),
    "nearest1d": ((2, 3, 9), resize("nearest", 14)),
    "nearest2d": ((2, 3, 6, 7), resize("nearest", 9, 4)),
    "long bilinear": ((1, 1, 2, 3000), resize("bilinear", 3, 2500)),
    "bicubic": ((2, 3, 6, 7), resize("bicubic", 9, 4)),
    "trilinear": ((2, 3, 4, 5, 6), resize("trilinear", 5, 3, 8)),
    "batch_norm3d": ((2, 3, 4, 5, 6), lambda x: F.batch_norm(x, None, None, training=True)),
    "group_norm": ((2, 4, 9), lambda x: F.group_norm(x, 2, x[0, :, 0], x[1, :, 0])),
    "layer_norm": ((2, 3, 9), layer_norm),
    "prelu": ((2, 3, 9), lambda x: F.prelu(x, x[0, :, 0])),
    "weighted cross entropy": ((2, 3, 9), lambda x: F.binary_cross_entropy(x.sigmoid(), x.detach(), x[0, 0].detach())),
    "mse_loss": ((2, 3, 9), lambda x: F.mse_loss(x, x.flip(0))),
    "take": ((5,), lambda x: x.take(torch.tensor([-1, 2], device=x.device))),
    "embedding of one": ((3, 2), lambda x: F.embedding(torch.tensor(1, device=x.device), x)),
    "repeat_interleave": ((2,), lambda x: x.repeat_interleave(torch.tensor([1, 2], device=x.device))),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    shape, layer = LAYERS[name]
    start = torch.randint(1, 1024, shape) / 1024  # HF32 holds these, and the gradient below.

    def run(device):
        x = start.clone().to(device).requires_grad_()
        y = layer(x)
        y.backward((torch.arange(y.numel()) % 7 - 2.0).view(y.shape).to(device))
        return y.detach().cpu(), x.grad.cpu()

    torch.testing.assert_close(run("npu"), run("cpu"), rtol=1e-4, atol=2e-5)


def test_quant_matmul():
    ones = torch.ones(16, 16, dtype=torch.int8).npu()
    result = torch_npu.npu_quant_matmul(ones, ones, torch.tensor([0.5]).npu(), output_dtype=torch.half)
    assert result.cpu().eq(8).all()
