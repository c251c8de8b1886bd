"""Products of int8 matrices, and products with permuted axes."""

import torch

from tests.bench.table import case


def quantised(m: int, k: int, n: int, transposed: bool):
    def sample(draw):
        rows, depth, cols = draw.size(m) if m > 1 else 1, draw.size(k, 8), draw.size(n, 8)
        return {
            "x1": draw.tensor((rows, depth)),
            "x2": draw.tensor((cols, depth) if transposed else (depth, cols)),
            "x1Scale": draw.tensor((rows,), torch.float32, 0.1, 1),
            "x2Scale": draw.tensor((cols,), torch.float32, 0.001, 0.01),
            "transposeX1": False,
            "transposeX2": transposed,
            "groupSize": 0,
            "out": torch.bfloat16,
        }

    return sample


def scaled_product(x1, x2, x1Scale, x2Scale, transposeX2, out):
    return torch.mul(torch._int_mm(x1, x2.T if transposeX2 else x2) * x2Scale, x1Scale[:, None], out=out)


for m, k, n in ((1, 4096, 8192), (32, 4096, 4096), (512, 2048, 2048), (64, 256, 256)):
    for transposed in (True, False):
        label = f"{m}x{k}x{n}{' linear' * transposed}"
        flops = (lambda x1, out: 2 * out.numel() * x1.shape[-1]) if m > 1 else None
        case("QuantMatmulV5", label, quantised(m, k, n, transposed), peer=scaled_product, flops=flops, dtypes=("i8",))

case(
    "ConvertWeightToINT4Pack",
    "2048x4096",
    lambda draw: {"weight": draw.tensor((draw.size(2048), 4096), low=-8, high=7), "weightInt4Pack": torch.int32},
    peer=lambda weight: weight[:, ::2].to(torch.uint8) & 15 | weight[:, 1::2].to(torch.uint8) << 4,
    dtypes=("i32",),
)


def heads(draw):
    return {
        "x1": draw.tensor((draw.size(32), 16, 512)),
        "x2": draw.tensor((16, 512, draw.size(128))),
        "permX1": [1, 0, 2],
        "permX2": [0, 1, 2],
        "permY": [1, 0, 2],
        "cubeMathType": 0,
        "batchSplitFactor": 1,
    }


case(
    "TransposeBatchMatMul",
    "32x16x512x128",
    heads,
    peer=lambda x1, x2: torch.bmm(x1.transpose(0, 1), x2).transpose(0, 1).contiguous(),
    flops=lambda x1, out: 2 * out.numel() * x1.shape[-1],
)


def einsum(equation: str, *shapes):
    def sample(draw):
        last = draw.size(shapes[1][-1])
        first = shapes[0] if len(shapes[0]) == 1 else (*shapes[0][:-1], last)
        return {"tensors": [draw.tensor(first), draw.tensor((*shapes[1][:-1], last))], "equation": equation}

    return sample


case("Einsum", "outer 2048x2048", einsum("a,b->ab", (2048,), (2048,)))
case("Einsum", "4x8x64x64x64", einsum("abcd,abced->abce", (4, 8, 64, 64), (4, 8, 64, 64, 64)))
