"""Matrix products, convolutions, attention and factorisations.

A route that needs many rows or channels gets fewer terms than DEPTH, so that its operands have about as many elements.
"""

import torch

from tests.conformance.draw import Draw
from tests.conformance.hard_data import DEPTH, positive, sums
from tests.conformance.operand import Operand
from tests.conformance.rows.conv import convolution
from tests.conformance.rows.matmul import nz

EXACT = {"cubeMathType": 0}
FACTORS = {"alpha": 0.5, "beta": 2.0}


def matmul_samples(draw: Draw):
    """Weights by rows and by columns, one dot product, a batch of them, and tiles."""
    tall = positive(draw, DEPTH, 2)
    for left, right in (
        (tall.T, tall),
        (tall.T.contiguous(), positive(draw, 2, DEPTH).T),
        (positive(draw, DEPTH), positive(draw, DEPTH)),
        (positive(draw, 2, 1, DEPTH // 2), positive(draw, 2, DEPTH // 2, 1)),
        (positive(draw, 17, DEPTH // 20), positive(draw, DEPTH // 20, 9)),
    ):
        yield {"self": left, "mat2": right, "out": torch.float32} | EXACT


def product(left: str, right: str, addend: str | None = None, batch=(), fractal=False):
    def samples(draw: Draw):
        depth, cols = (DEPTH // 16, 16) if fractal else (DEPTH // 4, 2)
        weights = positive(draw, *batch, depth, cols)
        sample = {left: positive(draw, *batch, 2, depth), right: nz(weights) if fractal else weights} | EXACT
        return [sample | {addend: positive(draw, cols)} | FACTORS if addend else sample]

    return {"deep": samples, "terms": f"{left} {right}", "multiplied": True}


def gemm_samples(draw: Draw):
    tall = positive(draw, DEPTH, 2)
    yield {"A": tall, "B": tall, "C": positive(draw, 2, 2), "transA": 1, "transB": 0} | FACTORS | EXACT


def mv_samples(draw: Draw):
    for matrix in (positive(draw, DEPTH, 2).T, positive(draw, 2, DEPTH)):
        yield {"self": matrix, "vec": positive(draw, DEPTH)} | EXACT


def addmv_samples(draw: Draw):
    operands = {"self": positive(draw, 2), "mat": positive(draw, DEPTH, 2).T, "vec": positive(draw, DEPTH)}
    yield operands | {"out": draw.dtype} | FACTORS | EXACT


def einsum_samples(draw: Draw):
    tensors = [positive(draw, 1, 1, 1, DEPTH), positive(draw, 1, 1, 1, 2, DEPTH)]
    yield {"tensors": tensors, "equation": "abcd,abced->abce", "output": draw.dtype}


def transposed_samples(draw: Draw):
    orders = {"permX1": [1, 0, 2], "permX2": [0, 1, 2], "permY": [1, 0, 2], "batchSplitFactor": 1}
    yield {"x1": positive(draw, 2, 1, DEPTH), "x2": positive(draw, 1, DEPTH, 2)} | orders | EXACT


def weight_quant_samples(draw: Draw):
    """As deep as the 910B allows, streamed and in tiles."""
    depth = 65504
    for rows in (1, 20):
        yield {
            "x": positive(draw, rows, depth),
            "weight": Operand(draw.tensor((24, depth), torch.int8, 0, 127).contiguous().T),
            "antiquantScale": positive(draw, depth // 32, 24),
            "antiquantGroupSize": 32,
            "y": draw.dtype,
        }


sums("Matmul", deep=matmul_samples, terms="self mat2", multiplied=True, dtypes="f32 bf16")
sums("Mm", **product("self", "mat2"))
sums("MatmulWeightNz", **product("self", "mat2", fractal=True))
sums("BatchMatMul", **product("self", "mat2", batch=(2,)))
sums("BatchMatMulWeightNz", **product("self", "mat2", batch=(1,), fractal=True))
sums("Addmm", **product("mat1", "mat2", "self"))
sums("AddmmWeightNz", **product("mat1", "mat2", "self", fractal=True))
sums("Baddbmm Addbmm", **product("batch1", "batch2", "self", batch=(2,)))
sums("Gemm", deep=gemm_samples, terms="A B", multiplied=True)
sums("Mv", deep=mv_samples, terms="self vec", multiplied=True)
sums("Addmv", deep=addmv_samples, terms="mat vec", multiplied=True)
sums("Einsum", deep=einsum_samples, terms="tensors")
sums("TransposeBatchMatMul", deep=transposed_samples, terms="x1 x2", multiplied=True)
sums("TransposeBatchMatMulWeightNz", deep="Its product is BatchMatMulWeightNz's.", terms="x1 x2", multiplied=True)
sums("WeightQuantBatchMatmulV2", deep=weight_quant_samples, terms="x antiquantScale", multiplied=True, dtypes="bf16")
sums("QuantMatmulV3 QuantMatmulV4 QuantMatmulV5", deep="Integer sums are exact, and the others are Matmul's.", terms="")


def layer(draw: Draw, shape, filters: int, kernel, groups=1) -> dict:
    dims = len(kernel)
    return {
        "input": positive(draw, *shape),
        "weight": positive(draw, filters, shape[1] // groups, *kernel),
        "stride": [1] * dims,
        "padding": [0] * dims,
        "dilation": [1] * dims,
        "transposed": False,
        "outputPadding": [0] * dims,
        "groups": groups,
    } | EXACT


def convolution_samples(draw: Draw):
    """Many channels, a long filter, and wide depthwise windows."""
    yield layer(draw, (1, DEPTH // 36, 3, 4), 2, (3, 3))
    yield layer(draw, (1, 1, DEPTH // 10), 2, (DEPTH // 10 - 1,))
    yield layer(draw, (1, 8, 34, 34), 8, (31, 31), groups=8)
    yield layer(draw, (1, 2, 20, 20), 2, (15, 15), groups=2)


def backward_samples(draw: Draw):
    """Few filters, many, and depthwise ones, over large images and large batches. Then the input's gradient."""
    for sample, of_input in (
        (layer(draw, (1, 1, DEPTH), 1, (1,)), False),
        (layer(draw, (1, 1, 1000, 1000), 9, (1, 2)), False),
        (layer(draw, (DEPTH // 400, 2, 2, 2), 9, (2, 2)), False),
        (layer(draw, (1, 6, 1000, 1000), 6, (1, 2), groups=6), False),
        (layer(draw, (1, 2, 2, 2), DEPTH // 20, (1, 2)), True),
    ):
        shape = convolution(**sample | {name: sample[name].to("meta") for name in ("input", "weight")}, bias=None).shape
        mask = [of_input, not of_input, not of_input]
        yield sample | {"gradOutput": positive(draw, *shape), "biasSizes": [shape[1]], "outputMask": mask}


def tbc_samples(draw: Draw):
    operands = {"self": positive(draw, 2, 1, DEPTH // 8), "weight": positive(draw, 2, DEPTH // 8, 2)}
    yield operands | {"bias": positive(draw, 2), "pad": 0} | EXACT


def tbc_backward_samples(draw: Draw):
    operands = {name: positive(draw, DEPTH // 4000, 1000, 1) for name in ("self", "input")}
    yield operands | {"weight": positive(draw, 1, 1, 1), "bias": positive(draw, 1), "pad": 0} | EXACT


sums("Convolution", deep=convolution_samples, terms="input weight", multiplied=True)
sums("ConvDepthwise2d", deep="Its kernels are Convolution's.", terms="self weight", multiplied=True)
sums("ConvTbc", deep=tbc_samples, terms="self weight", multiplied=True)
sums("ConvolutionBackward", deep=backward_samples, terms="gradOutput input weight", multiplied=True)
sums("ConvTbcBackward", deep=tbc_backward_samples, terms="self input weight", multiplied=True)


def tall(draw: Draw, rows: int, cols: int) -> torch.Tensor:
    """Its columns lean on each other, but are far from dependent."""
    return positive(draw, rows, cols, dtype=torch.float32).to(draw.dtype) - 0.75


def qr_samples(draw: Draw):
    """One block of reflections, and two."""
    return [{"self": tall(draw, DEPTH // 5 // cols, cols), "mode": 0} for cols in (2, 10)]


def svd_samples(draw: Draw):
    return [{"input": tall(draw, DEPTH // 10, 2), "sigma": draw.dtype, "fullMatrices": False, "computeUV": True}]


def solve_samples(draw: Draw):
    size = 3000
    matrix = positive(draw, size, size) / -size + 2 * torch.eye(size)
    yield {"self": positive(draw, size, 2), "A": matrix, "upper": False, "transpose": False, "unitriangular": False}


# Not in double, where the reference errs by more than the tolerance at these depths.
sums("LinalgQr", deep=qr_samples, terms="", dtypes="f32 c64")
sums("Qr", deep="Its kernel is LinalgQr's.", terms="")
sums("Svd", deep=svd_samples, terms="")
sums("TriangularSolve", deep=solve_samples, terms="")  # Each subnormal unknown is rounded before the next uses it.
sums("Inverse Logdet Slogdet LinalgCholesky", deep="A square matrix that deep does not fit in memory.", terms="")
