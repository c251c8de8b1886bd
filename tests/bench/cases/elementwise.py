import torch

from tests.bench import MEGA, BenchDraw, case


def pair(draw: BenchDraw, shape, other=None):
    return {"self": draw.tensor(shape), "other": draw.tensor(other or shape)}


def add(self, other, alpha, out):
    torch.add(self, other, alpha=alpha, out=out)


def bias_sample(draw: BenchDraw):
    columns = draw.size(1280)
    return {**pair(draw, (draw.size(1500), columns), (columns,)), "alpha": 1}


def eltwise_sample(draw: BenchDraw):
    count = draw.size(4 * MEGA)
    return {"inputs": [draw.tensor((count,)) for _ in range(4)], "mode": 1, "coeffOptional": [0.5, 2.0, -1.0, 0.25]}


def weighted_sum(inputs, coeffOptional, out):
    torch.mul(inputs[0], coeffOptional[0], out=out)
    for tensor, coefficient in zip(inputs[1:], coeffOptional[1:], strict=True):
        out.add_(tensor, alpha=coefficient)


case("Add", "16M", lambda draw: {**pair(draw, (draw.size(16 * MEGA),)), "alpha": 1}, peer=add)
case("Add", "bias", bias_sample, peer=add)
case("Exp", "16M", lambda draw: {"self": draw.tensor((draw.size(16 * MEGA),))}, peer=torch.exp)
case("Eltwise", "sum of 4", eltwise_sample, peer=weighted_sum)
case(
    "LinalgCross",
    "1M vectors",
    lambda draw: {**pair(draw, (draw.size(MEGA), 3)), "dim": 1},
    peer=lambda self, other, dim, out: torch.linalg.cross(self, other, dim=dim, out=out),
)
