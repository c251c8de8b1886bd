"""Matrix products."""

import torch
import torch.nn.functional as F

from tests.conformance.draw import Draw
from tests.conformance.operand import Operand
from tests.conformance.table import refusal, row

HALVES = (torch.float16, torch.bfloat16)


def to_nz(values: torch.Tensor, width=16) -> torch.Tensor:
    padded = F.pad(values, (0, -values.shape[-1] % width, 0, -values.shape[-2] % 16))
    return padded.unflatten(-1, (-1, width)).unflatten(-3, (-1, 16)).movedim(-2, -4).contiguous()


def nz(values: torch.Tensor, width=16) -> Operand:
    return Operand(values, format="FRACTAL_NZ", dense=True, pack=lambda plain: to_nz(plain, width))


def dtype_of(argument) -> torch.dtype:
    return argument.values.dtype if isinstance(argument, Operand) else argument.dtype


def as_the_cube_sees(values: torch.Tensor, dtype, other_dtype, mode: int, chip: str) -> torch.Tensor:
    """Rounds a float operand as cubeMathType says."""
    if dtype == torch.bfloat16 and mode == 2 and other_dtype != dtype:
        return values.half().double()
    if dtype != torch.float32:
        return values
    if chip == "310p" or mode == 2:
        return values.half().double()
    if mode not in (1, 3):
        return values
    exponent = torch.frexp(values).exponent.clamp(min=-125)  # Subnormals keep the spacing of the smallest normals.
    unit = 2.0 ** (exponent.double() - (11 if chip == "950" else 12))
    return torch.trunc(values / unit + values.sign() / 2) * unit


def written_in(context, first: str, second: str):
    """The dtype in which the cube unit writes the product of two operands, if that is a half."""
    left, right = (dtype_of(context.sample[name]) for name in (first, second))
    if left == right and left in HALVES:
        return left
    return torch.float16 if context.chip == "310p" or context.sample["cubeMathType"] == 2 else None


def as_written(product: torch.Tensor, written, out, magnitude=False) -> torch.Tensor:
    """A result that is rounded before it is cast to `out` has the tolerance of both: one ulp of the half, too."""
    if written in (None, out):
        return product
    if not magnitude:
        return product.to(written).double()
    half = torch.finfo(written)
    return product + (product + half.tiny) * half.eps / (4 * torch.finfo(torch.float32).eps)


def sizes(draw: Draw):
    """Rows, depth and columns that reach each path: tiles with tails, few rows, few columns, empty axes, vectors."""
    pick = draw.random.randint
    yield pick(17, 70), pick(17, 70), pick(17, 70)
    yield 1, pick(65, 300), pick(65, 300)
    yield pick(2, 16), 2 * pick(33, 150), pick(17, 99)
    yield pick(17, 99), pick(65, 300), pick(1, 8)
    yield pick(1, 15), pick(1, 15), pick(1, 15)
    yield pick(2, 20), 0, pick(2, 20)
    yield 0, 3, 4
    yield pick(17, 70), 1, pick(17, 70)
    yield 1, pick(1, 300), 1
    if draw.large:
        yield pick(270, 300), pick(290, 400), pick(270, 300)
        yield pick(27, 32), 2 * pick(256, 270), pick(256, 300)


def mode(draw: Draw, last=4) -> int:
    return draw.random.choice([1, 2] if draw.chip == "310p" else [0, 0, 1, 2, 3, 4][: last + 2])


def matrix(draw: Draw, shape, dtype=None) -> torch.Tensor:
    """Half of the time, a transposed view."""
    if len(shape) < 2 or draw.random.random() < 0.5:
        return draw.tensor(shape, dtype)
    return draw.tensor((*shape[:-2], shape[-1], shape[-2]), dtype).mT


def varied(draw: Draw, shape) -> torch.Tensor:
    """A left operand whose rows are not constant: the rounding errors of equal terms all lean one way."""
    while (values := matrix(draw, shape)).stride(-1) == 0 and values.numel() > 0:
        pass
    return values


def product_row(name: str, left: str, right: str, batches, addend=None, fractal=False, finish=None, **options):
    """`batches` lists pairs of batch shapes, and `finish` is the last step of the product."""

    def samples(draw: Draw):
        for index, (m, k, n) in enumerate(sizes(draw)):
            if fractal and 1 in (k, n):
                continue
            left_batch, right_batch = batches[index % len(batches)]
            other = draw.choose(right) if index % 3 == 1 else draw.dtype
            if fractal and (name != "MatmulWeightNz" or other != torch.float32):
                other = draw.dtype
            weights = matrix(draw, (*right_batch, k, n), other)
            sample = {left: varied(draw, (*left_batch, m, k)), "cubeMathType": mode(draw), "out": draw.dtype}
            # Floats come in strips of 8 columns from aclnnNpuFormatCast, and of 16 on the matmul pages.
            width = draw.random.choice([8, 16]) if fractal and other == torch.float32 else 16
            sample[right] = nz(weights.contiguous(), width) if fractal else weights
            if addend:
                result = (*torch.broadcast_shapes(left_batch, right_batch), m, n)[-2 if finish else 0 :]
                shape = result if index % 2 == 0 else draw.random.choice([(n,), (m, 1), (1,)])
                sample |= {
                    addend: draw.tensor(shape, draw.choose(addend) if fractal else None),
                    "alpha": draw.scalar(),
                    "beta": draw.scalar(),
                }
            yield sample
        if fractal:
            yield sample | {"out": torch.float32}

    def result(context, magnitude: bool, **given):
        a, b = (
            as_the_cube_sees(
                given[own],
                dtype_of(context.sample[own]),
                dtype_of(context.sample[other]),
                given["cubeMathType"],
                context.chip,
            )
            for own, other in ((left, right), (right, left))
        )
        size = abs if magnitude else lambda value: value
        product = (finish or (lambda value: value))(size(a) @ size(b))
        widens = context.chip == "310p" and context.sample["out"] is torch.float32
        out = torch.float32 if widens else context.dtype
        product = as_written(product, written_in(context, left, right), out, magnitude)
        if addend is None:
            return product
        term = given["beta"] * given[addend] if given["beta"] else torch.zeros_like(given[addend])  # Not 0 * inf.
        return size(given["alpha"]) * product + size(term)

    row(
        name,
        samples=samples,
        reference=lambda context, **given: result(context, False, **given),
        magnitude=lambda context, **given: result(context, True, **given),
        **options,
    )


PLAIN = [((), ())]
BATCHED = [((3,), (3,)), ((1,), (2,)), ((4,), (1,)), ((2,), (2,)), ((37,), (37,))]
BROADCAST = [*PLAIN, ((2, 3), (3,)), ((2, 4), (2, 1)), ((), (2,)), ((2, 1, 1, 3), (1, 2, 2, 1)), ((3,), ())]

MISMATCH = {"self": torch.ones(2, 3).half(), "mat2": torch.ones(4, 5).half(), "out": torch.ones(2, 5).half()}
FLOATS = {"self": torch.ones(2, 3), "mat2": torch.ones(3, 5), "out": torch.ones(2, 5)}

product_row(
    "Matmul",
    "self",
    "mat2",
    BROADCAST,
    errors=[
        refusal(("self has size 3 at dim 1", "mat2", "got 4"), **MISMATCH),
        refusal("batch dim 0", self=torch.ones(2, 2, 3), mat2=torch.ones(3, 3, 5)),
        refusal("self", self=torch.ones(())),
        refusal(("out", "[2, 5]"), 561103, **FLOATS | {"out": torch.ones(3, 5)}, cubeMathType=1),
    ],
)
product_row(
    "Mm",
    "self",
    "mat2",
    PLAIN,
    errors=[
        refusal("at dim 1", **MISMATCH),
        refusal("out", **FLOATS | {"out": torch.ones(5, 2)}),
        refusal("cubeMathType", cubeMathType=5),
        refusal("KEEP_DTYPE", 161002, ("310p",), **FLOATS, cubeMathType=0),
        refusal("USE_HF32", 161002, ("310p",), **FLOATS, cubeMathType=3),
        refusal("cubeMathType", 161002, ("950",), cubeMathType=-1),
    ],
)
product_row("BatchMatMul", "self", "mat2", BATCHED, errors=[refusal("rank", **FLOATS)])
product_row(
    "MatmulWeightNz",
    "self",
    "mat2",
    PLAIN,
    fractal=True,
    errors=[refusal("FRACTAL_NZ", **{name: it.half() for name, it in FLOATS.items()})],
)
product_row("BatchMatMulWeightNz", "self", "mat2", BATCHED, fractal=True)
product_row("Addmm", "mat1", "mat2", PLAIN, "self", errors=[refusal("self", self=torch.ones(101, 103))])
product_row("AddmmWeightNz", "mat1", "mat2", PLAIN, "self", fractal=True, lead="mat1")
product_row("Baddbmm", "batch1", "batch2", BATCHED, "self")
product_row("Addbmm", "batch1", "batch2", BATCHED, "self", finish=lambda products: products.sum(0))


def rounded(context, **operands):
    """The two operands of a product, by name."""
    (first, a), (second, b) = operands.items()
    dtypes = dtype_of(context.sample[first]), dtype_of(context.sample[second])
    math_type = context.sample["cubeMathType"]
    return (
        as_the_cube_sees(a, *dtypes, math_type, context.chip),
        as_the_cube_sees(b, *reversed(dtypes), math_type, context.chip),
    )


def product_of(context, magnitude=False, /, **operands):
    a, b = rounded(context, **operands)
    product = a.abs() @ b.abs() if magnitude else a @ b
    return as_written(product, written_in(context, *operands), context.dtype, magnitude)


def mv_samples(draw: Draw):
    for m, k, n in sizes(draw):
        yield {"self": varied(draw, (m * n % 700, k)), "vec": draw.tensor((k,)), "cubeMathType": mode(draw)}


row(
    "Mv",
    samples=mv_samples,
    reference=lambda context, self, vec: product_of(context, self=self, vec=vec),
    magnitude=lambda context, self, vec: product_of(context, True, self=self, vec=vec),
    errors=[refusal("at dim 1", self=torch.ones(2, 3), vec=torch.ones(4), out=torch.ones(2))],
)


def addmv_samples(draw: Draw):
    dtype = torch.int32 if draw.dtype == torch.bool else draw.dtype
    for index, (m, k, _) in enumerate(sizes(draw)):
        yield {
            "self": draw.tensor((m,) if index % 2 == 0 else (1,)),
            "mat": varied(draw, (m, k)),
            "vec": draw.tensor((k,)),
            "alpha": draw.scalar(dtype),
            "beta": draw.scalar(dtype),
            "out": draw.dtype if index == 0 else dtype,
            "cubeMathType": mode(draw),
        }


def addmv(context, self, mat, vec, alpha, beta):
    if not mat.is_floating_point():
        return (beta * self.long() + alpha * (mat.long() @ vec.long())).to(context.sample["out"])
    return beta * self + alpha * (
        mat @ vec if context.dtype == torch.float64 else product_of(context, mat=mat, vec=vec)
    )


def addmv_terms(context, self, mat, vec, alpha, beta):
    terms = mat.double().abs() @ vec.double().abs()
    if context.dtype == torch.float32:
        terms = product_of(context, True, mat=mat, vec=vec)
    return (beta * self.double()).abs() + abs(alpha) * terms


row(
    "Addmv",
    samples=addmv_samples,
    reference=addmv,
    magnitude=addmv_terms,
)


def gemm_samples(draw: Draw):
    for m, k, n in sizes(draw):
        flip_a, flip_b = draw.random.randint(0, 1), draw.random.randint(0, 1)
        yield {
            "A": varied(draw, (m, k)).T if flip_a else varied(draw, (m, k)),
            "B": draw.tensor((n, k) if flip_b else (k, n)),
            "C": draw.tensor(draw.random.choice([(m, n), (1, n)])),
            "alpha": draw.random.choice([1.0, -0.75, 0.0]),
            "beta": draw.random.choice([1.0, 2.5, 0.0]),
            "transA": flip_a,
            "transB": flip_b,
            "cubeMathType": mode(draw),
        }


def gemm(magnitude: bool):
    def result(context, A, B, C, alpha, beta, transA, transB):
        size = abs if magnitude else lambda value: value
        product = product_of(context, magnitude, A=A.T if transA else A, B=B.T if transB else B)
        return (size(alpha) * product if alpha else torch.zeros_like(product)) + (size(beta * C) if beta else 0)

    return result


row("Gemm", samples=gemm_samples, reference=gemm(False), magnitude=gemm(True))


def trans_weight_samples(draw: Draw):
    """Whole fractals, so that the weight fits its own memory."""
    for shape in ((16, 32), (48, 96), (2, 3, 32, 64))[: 3 if draw.chip == "910b" or draw.dtype == torch.int8 else 2]:
        yield {"mmWeightRef": Operand(draw.tensor(shape).contiguous(), dense=True)}


row(
    "TransMatmulWeight",
    samples=trans_weight_samples,
    reference=lambda context, mmWeightRef: to_nz(mmWeightRef, 32 // context.dtype.itemsize).reshape_as(mmWeightRef),
    exact=True,
    errors=[refusal("mmWeightRef", mmWeightRef=torch.ones(16).half())],
)


def pack_nibbles(levels: torch.Tensor) -> torch.Tensor:
    return ((levels.long() & 15).unflatten(-1, (-1, 8)) << torch.arange(0, 32, 4)).sum(-1).to(torch.int32)


def unpack_nibbles(words: torch.Tensor) -> torch.Tensor:
    return (((words.long()[..., None] >> torch.arange(0, 32, 4)) & 15 ^ 8) - 8).flatten(-2)


def quant_parameters(scales: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
    return scales.float().view(torch.int32).long() | (offsets.long() & 0x1FF) << 37 | 1 << 46


def scales_in(parameters: torch.Tensor) -> torch.Tensor:
    return parameters.view(torch.int64).to(torch.int32).view(torch.float32).double()


def quantised_weight(draw: Draw, dtype, k: int, n: int):
    transposed = draw.random.random() < 0.6
    shape = (n, k) if transposed else (k, n)
    levels = draw.tensor(shape, torch.int8, *((-128, 127) if dtype == torch.int8 else (-8, 7))).contiguous()
    if dtype == torch.int8 and not transposed and draw.random.random() < 0.5:
        return Operand(levels, format="FRACTAL_NZ", dense=True, pack=lambda values: to_nz(values, 32))
    if dtype == torch.int32:
        return Operand(pack_nibbles(levels.T if transposed else levels), dense=True)
    return Operand(levels.T if transposed else levels, dtype)


def fractal_groups(k: int, n: int, group: int, dtype=torch.float16) -> dict:
    levels = (torch.arange(k * n).reshape(k, n) % 15 - 7).to(torch.int8)
    return {
        "x": Operand(torch.linspace(-1, 1, 2 * k).reshape(2, k).to(dtype), dense=True),  # It must not be transposed.
        "weight": Operand(levels, "i4", format="FRACTAL_NZ", dense=True, pack=lambda values: to_nz(values, 64)),
        "antiquantScale": torch.full((-(-k // group), n) if group else (1,), 0.5, dtype=dtype),
        "antiquantOffsetOptional": None,
        "biasOptional": None,
        "antiquantGroupSize": group,
    }


def fractal_refusal(words: str, chips: tuple[str, ...], k: int, n: int, group: int):
    return refusal(words, 161002, chips, **fractal_groups(k, n, group), y=torch.empty(2, n, dtype=torch.float16))


def weight_quant_samples(draw: Draw):
    pick = draw.random.randint
    for index, rows in enumerate([1, 1, 3, 7, 40, 19, 1, 150 if draw.large else 12]):
        k, n = 8 * pick(21, 60), 8 * pick(2, 40)
        group = [32, 0, 96, 160][index % 4]
        weight = quantised_weight(draw, draw.choose("weight"), k, n)
        per_tensor = [] if weight.format == "FRACTAL_NZ" else [(1,)]
        shape = (-(-k // group), n) if group else draw.random.choice([*per_tensor, (n,), (1, n)])
        sample = {
            "x": varied(draw, (rows, k)),
            "weight": weight,
            "antiquantScale": matrix(draw, shape),
            "antiquantOffsetOptional": matrix(draw, shape) if index % 3 == 0 else None,
            "biasOptional": draw.tensor((n,), draw.choose("biasOptional")) if index % 2 else None,
            "antiquantGroupSize": group,
            "y": draw.dtype,
        }
        yield sample
    if draw.chip != "310p":
        yield sample | fractal_groups(256, 64, 128, draw.dtype)
    # Small integers and powers of two make every step exact.
    exact = sample | {
        "x": draw.tensor((5, 64), torch.int8, -3, 3).to(draw.dtype),
        "weight": draw.tensor((64, 24), torch.int8, -9, 9),
        "antiquantOffsetOptional": None,
        "biasOptional": None,
        "antiquantGroupSize": 0,
    }
    powers = 2.0 ** draw.tensor((24,), torch.int8, -3, 0)
    offsets = draw.tensor((24,), torch.int32, -20, 20)
    if draw.chip == "910b":
        for dtype in (torch.int64, torch.uint64):
            packed = quant_parameters(powers, 0 * offsets).view(dtype)
            yield exact | {"antiquantScale": packed, "antiquantOffsetOptional": offsets}
        yield exact | {
            "antiquantScale": powers.to(draw.dtype),
            "quantScaleOptional": quant_parameters(2 * powers, offsets).view(torch.uint64),
            "quantOffsetOptional": offsets.float(),
            "y": torch.int8,
        }


def weight_quant(size, x, weight, antiquantScale, antiquantOffsetOptional, biasOptional, antiquantGroupSize, **rest):
    def expanded(table):
        return table.repeat_interleave(antiquantGroupSize, 0)[: x.shape[1]] if antiquantGroupSize else table

    levels = (unpack_nibbles(weight) if weight.dtype == torch.int32 else weight).double()
    scales = antiquantScale if antiquantScale.is_floating_point() else scales_in(antiquantScale)
    offsets = 0 if antiquantOffsetOptional is None else size(expanded(antiquantOffsetOptional))
    y = size(x) @ ((size(levels) + offsets) * size(expanded(scales)))
    y = y if biasOptional is None else y + size(biasOptional)
    if rest["quantScaleOptional"] is None:
        return y
    levels = (y * scales_in(rest["quantScaleOptional"])).round() + rest["quantOffsetOptional"]
    return levels.clamp(-128, 127).to(torch.int8)


row(
    "WeightQuantBatchMatmulV2",
    samples=weight_quant_samples,
    reference=lambda **given: weight_quant(lambda value: value, **given),
    magnitude=lambda **given: weight_quant(abs, **given),
    errors=[
        refusal("antiquantGroupSize", antiquantGroupSize=48),
        refusal("antiquantScale", antiquantScale=torch.ones(101, 3).half(), antiquantOffsetOptional=None),
        refusal("quantScaleOptional", 161002, ("910b",), quantOffsetOptional=torch.ones(1)),
        fractal_refusal("64 or 128", ("910b",), 512, 64, 256),
        fractal_refusal("multiple of 128 rows", ("910b",), 192, 64, 128),
        fractal_refusal("per channel or per group", ("910b", "950"), 128, 64, 0),
    ],
)
