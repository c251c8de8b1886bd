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


def where_sample(draw: BenchDraw):
    length = draw.size(512)
    return {"condition": draw.tensor((length, length), torch.bool), **pair(draw, (12, length, length), ())}


def one(name="self", **bounds):
    return lambda draw: {name: draw.tensor((draw.size(MEGA),), **bounds)}


case("SWhere", "attention mask", where_sample, peer=torch.where)
case("LtTensor", "4M", lambda draw: pair(draw, (draw.size(4 * MEGA),)), peer=torch.lt, dtypes=("f32", "f16", "i64"))
case("RemainderTensorTensor", "1M", lambda draw: pair(draw, (draw.size(MEGA),)), peer=torch.remainder, dtypes=("f32",))
case("Rsqrt", "1M", one(low=0.1), peer=torch.rsqrt)
case("Atan", "1M", one("input"), peer=torch.atan, dtypes=("f32", "f64"))
case("Exp", "1M", one(), peer=torch.exp, dtypes=("f64",))
case("Erfinv", "1M", one(low=-1, high=1), peer=torch.erfinv, dtypes=("f32",))
case("Lgamma", "1M", one(low=0.1, high=30), peer=torch.lgamma, dtypes=("f32",))
