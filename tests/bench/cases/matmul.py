"""Matrix products: large and square, bound by memory, and the shapes of a small language model."""

import torch

from tests.bench.table import case
from tests.conformance.operand import Operand
from tests.conformance.rows.matmul import nz

ALL_FLOATS = ("f32", "f16", "bf16")


def product(m: int, k: int, n: int, batch=(), transposed=False, pack=lambda weights: weights):
    def sample(draw):
        rows, depth, cols = (draw.size(size) if size > 1 else size for size in (m, k, n))
        weights = draw.tensor((*batch, cols, depth)).mT if transposed else draw.tensor((*batch, depth, cols))
        return {"self": draw.tensor((*batch, rows, depth)), "mat2": pack(weights), "cubeMathType": 0}

    return sample


def flops(self, out):
    return 2 * out.numel() * self.shape[-1]


def matmul(self, mat2, out):
    return torch.matmul(self, mat2, out=out)


case("Mm", "2048^3", product(2048, 2048, 2048), peer=matmul, flops=flops, dtypes=ALL_FLOATS)
case("Mm", "512x576x1536 linear", product(512, 576, 1536, transposed=True), peer=matmul, flops=flops)
case("Mm", "32x4096x4096 linear", product(32, 4096, 4096, transposed=True), peer=matmul, flops=flops)
case("Mm", "8x2048x8192 linear", product(8, 2048, 8192, transposed=True), peer=matmul, flops=flops)
case("Mm", "128x2048x2048 linear", product(128, 2048, 2048, transposed=True), peer=matmul, flops=flops)
case("Mm", "1500x384x1536 linear", product(1500, 384, 1536, transposed=True), peer=matmul, flops=flops)
case("Mm", "1x576x1536 linear", product(1, 576, 1536, transposed=True), peer=matmul, flops=flops)
case("Mm", "64^3", product(64, 64, 64), peer=matmul, flops=flops)
case("BatchMatMul", "48x256x64x256", product(256, 64, 256, (48,), transposed=True), peer=matmul, flops=flops)
case("Mm", "8x2048x2048 linear", product(8, 2048, 2048, transposed=True), peer=matmul, flops=flops, dtypes=("bf16",))
case("BatchMatMul", "1024x8x8x8", product(8, 8, 8, (1024,)), peer=matmul, flops=flops)
case("BatchMatMul", "32x1x512x128", product(1, 512, 128, (32,)), peer=matmul, flops=flops)
case("Mm", "1x4096x8192", product(1, 4096, 8192), peer=matmul)
case("MatmulWeightNz", "1x4096x8192", product(1, 4096, 8192, pack=nz), peer=matmul, dtypes=("f16",))


def mv(draw):
    cols = draw.size(4096)
    return {"self": draw.tensor((draw.size(8192), cols)), "vec": draw.tensor((cols,)), "cubeMathType": 0}


case("Mv", "8192x4096", mv, peer=lambda self, vec, out: torch.mv(self, vec, out=out), dtypes=ALL_FLOATS)


def addmm(draw):
    sample = product(256, 1024, 1024, transposed=True)(draw)
    bias = draw.tensor(sample["mat2"].shape[1:])
    return sample | {"self": bias, "mat1": sample["self"], "beta": 1, "alpha": 1}


case(
    "Addmm",
    "256x1024x1024 linear",
    addmm,
    peer=lambda self, mat1, mat2, out: torch.addmm(self, mat1, mat2, out=out),
    flops=lambda mat1, out: flops(mat1, out),
)


def quantised(draw):
    depth, cols = draw.size(4096, 32), draw.size(8192)
    return {
        "x": draw.tensor((1, depth)),
        "weight": Operand(draw.tensor((cols, depth), torch.int8).T),
        "antiquantScale": draw.tensor((cols,), low=0.001, high=0.01),
        "antiquantGroupSize": 0,
    }


# PyTorch's fastest form of this product is its private kernel for int8 weights.
case(
    "WeightQuantBatchMatmulV2",
    "1x4096x8192 int8",
    quantised,
    peer=lambda x, weight, antiquantScale: torch._weight_int8pack_mm(x, weight.T, antiquantScale),
    dtypes=("bf16",),
)
