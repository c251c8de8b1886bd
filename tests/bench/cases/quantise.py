"""Quantisers of activations, beside their plain forms in PyTorch."""

import torch

from tests.bench.table import case


def per_token(x):
    scale = x.abs().amax(-1, keepdim=True).float() / 127
    return (x / scale).round_().to(torch.int8), scale


def fixed(draw):
    given = {"x": draw.tensor((draw.size(2048), 4096)), "scales": draw.tensor((4096,), torch.float32, 0.02, 0.5)}
    return given | {"dtype": torch.int8, "axis": -1, "out": torch.int8}


def dynamic(draw):
    return {"x": draw.tensor((draw.size(2048), 4096)), "yOut": torch.int8, "scaleOut": torch.float32}


case("Quantize", "2048x4096", fixed, peer=lambda x, scales: (x / scales).round_().clamp_(-128, 127).to(torch.int8))
case("DynamicQuant", "2048x4096", dynamic, peer=per_token, dtypes=("f16",))
