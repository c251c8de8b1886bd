"""Products whose operands and results have their axes in other orders."""

import torch

from tests.conformance import Draw, row
from tests.conformance.movement import bad
from tests.conformance.rows.matmul import mode, nz, quant_parameters, rounded, scales_in, sizes, varied
from tests.conformance.table import OF_ABSOLUTES, refusal

NATURAL = [0, 1, 2]


def transposed_samples(fractal: bool):
    def samples(draw: Draw):
        for index, (m, k, n) in enumerate(sizes(draw)):
            batches, split = [(3, 1), (4, 2), (2, 1), (2, 2)][index % 4]
            if fractal:
                k, n = (-(-max(size, 2) // 16) * 16 if draw.chip == "910b" else max(size, 2) for size in (k, n))
            on_910b = draw.chip == "910b"
            flip_x2 = index % 3 != 0 and not (on_910b and (fractal or split > 1))
            flip_x1 = draw.random.random() < 0.5 or (on_910b and flip_x2)
            x1 = varied(draw, (batches, m, k))
            x2 = draw.tensor((batches, n, k) if flip_x2 else (batches, k, n))
            yield {
                "x1": x1.transpose(0, 1).contiguous() if flip_x1 else x1,
                "x2": nz(x2) if fractal else x2,
                "permX1": [1, 0, 2] if flip_x1 else NATURAL,
                "permX2": [0, 2, 1] if flip_x2 else NATURAL,
                "permY": [1, 0, 2],
                "cubeMathType": mode(draw),
                "batchSplitFactor": split,
            }
        # Small integers and powers of two make every step exact.
        for dtype in (torch.int64, torch.uint64) if draw.dtype == torch.float16 else ():
            x1, x2 = (draw.tensor(shape, torch.int8, -9, 9).half() for shape in ((2, 5, 32), (2, 32, 16)))
            scale = quant_parameters(2.0 ** draw.tensor((32,), torch.int8, -3, 0), draw.tensor((32,), torch.int8))
            orders = {"permX1": NATURAL, "permX2": NATURAL, "permY": [1, 0, 2]}
            given = {"x1": x1, "x2": nz(x2) if fractal else x2, "scale": scale.view(dtype), "out": torch.int8}
            yield given | orders | {"cubeMathType": 0, "batchSplitFactor": 1}

    return samples


def transposed_product(x1, x2, scale, permX1, permX2, batchSplitFactor, **_):
    sums = (x1.permute(permX1) @ x2.permute(permX2)).transpose(0, 1)
    if scale is not None:
        levels = (sums.flatten(1) * scales_in(scale)).round() + (scale.view(torch.int64) << 18 >> 55)
        return levels.clamp(-128, 127).to(torch.int8)[:, None]
    return sums if batchSplitFactor == 1 else sums.unflatten(1, (batchSplitFactor, -1)).flatten(2).transpose(0, 1)


def transposed_row(name: str, fractal: bool, errors: list):
    def reference(context, x1, x2, **rest):
        return transposed_product(*rounded(context, x1=x1, x2=x2), **rest)

    row(
        name,
        samples=transposed_samples(fractal),
        reference=reference,
        magnitude=lambda x1, x2, **rest: transposed_product(x1.abs(), x2.abs(), **rest),
        errors=[
            bad("bias", bias=(3,)),
            refusal("permX1", permX1=[2, 1, 0]),
            refusal("permY", permY=NATURAL),
            refusal("batchSplitFactor", batchSplitFactor=2),
            refusal("batchSplitFactor", batchSplitFactor=0),
            *errors,
        ],
    )


transposed_row("TransposeBatchMatMul", False, [bad("x2", x2=(2, 3, 4)), bad("out", out=(1, 1, 1))])
transposed_row("TransposeBatchMatMulWeightNz", True, [refusal("FRACTAL_NZ", x2=torch.ones(3, 16, 16).half())])


def einsum_samples(draw: Draw):
    pick = draw.random.randint
    for rows, cols, equation in ((pick(2, 40), pick(17, 70), "a,b->ab"), (1, 3, "j,i->ji"), (0, 3, "a,b->ab")):
        yield {"tensors": [draw.tensor((rows,)), draw.tensor((cols,))], "equation": equation, "output": draw.dtype}
    for shape in ((2, 3, 4, pick(2, 40), pick(17, 70)), (1, 2, 1, 1, 1), (3, 1, 2, 70, 3)):
        tensors = [varied(draw, (*shape[:3], shape[4])), draw.tensor(shape)]
        equation = draw.random.choice(["abcd,abced->abce", "bhid,bhijd->bhij"])
        yield {"tensors": tensors, "equation": equation, "output": draw.dtype}


def einsum(tensors, equation):
    if tensors[0].is_floating_point():
        return torch.einsum(equation, *tensors)
    return torch.einsum(equation, *(tensor.long() for tensor in tensors)).to(tensors[0].dtype)


HALF = torch.ones(3).half()

row(
    "Einsum",
    samples=einsum_samples,
    reference=einsum,
    magnitude=OF_ABSOLUTES,
    errors=[
        refusal("equation", equation="a,b->ba"),
        refusal("2 members", tensors=[HALF]),
        refusal("tensors[1]", tensors=[HALF, HALF.int()], output=HALF.outer(HALF)),
        refusal("tensors[0]", tensors=[HALF[None], HALF], output=HALF.outer(HALF)),
        refusal("output", tensors=[HALF, HALF], output=HALF),
    ],
)
