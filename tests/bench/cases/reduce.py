"""Reductions along inner and outer axes, scans and distances."""

import torch

from tests.bench.table import case

ALL_FLOATS = ("f32", "f16", "bf16")
SQUARE = (4096, 4096)


def of(shape, name="self", **arguments):
    def sample(draw):
        sizes = [draw.size(size) if size > 64 else size for size in shape]
        typed = {key: draw.dtype for key in ("dtype", "out") if "dtype" in arguments}
        return {name: draw.tensor(sizes), **arguments, **typed}

    return sample


def total(self, dims, out):
    return torch.sum(self, dims, out=out)


for label, shape, dims, dtypes in (
    ("4096x4096 inner", SQUARE, [1], ALL_FLOATS),
    ("4096x4096 outer", SQUARE, [0], ALL_FLOATS),
    ("4096x4096 all", SQUARE, [0, 1], ("f32", "f16")),
    ("32x64x56x56 channels", (32, 64, 56, 56), [0, 2, 3], ("f32",)),
    ("1Mx3 inner", (1 << 20, 3), [1], ("f32",)),
    ("32x576 inner", (32, 576), [1], ("f32",)),
):
    case("ReduceSum", label, of(shape, dims=dims, keepDims=False, dtype=None), peer=total, dtypes=dtypes)

case("GlobalAveragePool", "32x2048x7x7", of((32, 2048, 7, 7)), peer=lambda self: self.mean((2, 3), True))
case("Norm", "4096x4096 inner", of(SQUARE, pScalar=2.0, dim=[1], keepdim=False), peer=lambda self: self.norm(2, 1))
case("LogSumExp", "64x128k", of((64, 128256), dim=[1], keepDim=False), peer=lambda self: self.logsumexp(1))
case("Any", "4096x4096", of(SQUARE, dim=[1], keepdim=False), peer=lambda self: self.any(1), dtypes=("bool",))
case("ArgMax", "1x128k", of((1, 128256), dim=1, keepdim=False), peer=torch.argmax)
for side, dim in (("inner", 1), ("outer", 0)):
    label = f"4096x4096 {side}"
    case("Amax", label, of(SQUARE, dim=[dim], keepDim=False), peer=torch.amax, dtypes=("f32",))
    case("ArgMax", label, of(SQUARE, dim=dim, keepdim=False), peer=torch.argmax)
    variance = of((2048, 2048), dim=[dim], correction=1, keepdim=False)
    case("VarCorrection", f"2048x2048 {side}", variance, peer=lambda self, dim: self.var(dim))


def dot(draw):
    size = draw.size(1 << 23)
    return {"self": draw.tensor((size,)), "tensor": draw.tensor((size,))}


case("Dot", "8M", dot, peer=torch.dot)


def cumsum(self, dim, out):
    return torch.cumsum(self, dim, out=out)


case("Cumsum", "64x128k", of((64, 128256), dim=1, dtype=None), peer=cumsum, dtypes=ALL_FLOATS)
case("Cumsum", "1024x4096 outer", of((1024, 4096), dim=0, dtype=None), peer=cumsum, dtypes=("f32",))
case("Cumsum", "4M", of((1 << 22,), dim=0, dtype=None), peer=cumsum, dtypes=("f32", "i64"))
case("Cummax", "512x4096", of((512, 4096), dim=1), peer=lambda self: self.cummax(1), dtypes=("f32",))


def cdist(width: int):
    def sample(draw):
        x1, x2 = (draw.tensor((draw.size(512), width)) for _ in range(2))
        return {"x1": x1, "x2": x2, "p": 2.0, "compute_mode": 2}

    return sample


for width in (3, 128):
    case(
        "Cdist",
        f"512x512x{width}",
        cdist(width),
        peer=lambda x1, x2: torch.cdist(x1, x2, 2, "donot_use_mm_for_euclid_dist"),
        dtypes=("f32",),
    )
