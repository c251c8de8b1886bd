"""Conversions between plain and private formats."""

from functools import partial

import torch
import torch.nn.functional as F

from tests.binding import dtypes
from tests.conformance import Draw, Operand, refusal, row
from tests.conformance.operand import as_operand
from tests.conformance.rows.matmul import to_nz


def to_nc1hwc0(values: torch.Tensor, c0=16) -> torch.Tensor:
    """Also NDC1HWC0, for five axes."""
    last = values.movedim(1, -1)
    return F.pad(last, (0, -last.shape[-1] % c0)).unflatten(-1, (-1, c0)).movedim(-2, -4).contiguous()


def to_fractal_z(values: torch.Tensor, c0=16) -> torch.Tensor:
    """Also FRACTAL_Z_3D, for five axes."""
    rows = to_nc1hwc0(values, c0).flatten(1, -2).transpose(0, 1)
    return F.pad(rows, (0, 0, 0, -len(values) % 16)).unflatten(1, (-1, 16)).contiguous()


# A private format, how it is stored, and the plain formats that it converts from, with the order of their axes.
CONVERSIONS = [
    ("NC1HWC0", to_nc1hwc0, {"NCHW": (0, 1, 2, 3), "NHWC": (0, 3, 1, 2)}),
    ("NDC1HWC0", to_nc1hwc0, {"NCDHW": (0, 1, 2, 3, 4), "NDHWC": (0, 4, 1, 2, 3)}),
    ("FRACTAL_Z", to_fractal_z, {"NCHW": (0, 1, 2, 3), "HWCN": (3, 2, 0, 1)}),
    ("FRACTAL_Z_3D", to_fractal_z, {"NCDHW": (0, 1, 2, 3, 4)}),
]


def packed(store, order, c0: int, values: torch.Tensor) -> torch.Tensor:
    return store(values.permute(order).double(), c0).to(values.dtype)


def cast_samples(draw: Draw):
    pick = draw.random.randint
    c0 = 256 // dtypes.of(draw.dtype).bits
    conversions = [("FRACTAL_NZ", to_nz, "ND", (0, 1, 2), (2, pick(1, 40), 2 * pick(1, 40)))]
    for format, store, plains in CONVERSIONS if draw.chip == "910b" else ():
        plain, order = draw.random.choice(list(plains.items()))
        sizes = [pick(1, 20), pick(1, 40), pick(1, 3), pick(1, 3), pick(1, 3)]
        conversions.append((format, store, plain, order, [sizes[order.index(axis)] for axis in range(len(order))]))
    for index, (format, store, plain, order, shape) in enumerate(conversions):
        given = as_operand(draw.tensor(shape))
        values = given.values.contiguous()
        sides = [
            Operand(values, given.dtype, plain),
            Operand(values, given.dtype, format, pack=partial(packed, store, order, c0)),
        ]
        for source, target in [sides, sides[::-1]] if index == 0 else [draw.random.sample(sides, 2)]:
            yield {"srcTensor": source, "dstTensor": target}


row(
    "NpuFormatCast",
    samples=cast_samples,
    reference=lambda srcTensor: srcTensor,
    exact=True,
    errors=[refusal("format", srcTensor=torch.ones(2, 2), dstTensor=torch.ones(2, 2))],
)


def weight_samples(draw: Draw):
    for shape in [(2, 4, 3, 2), (draw.random.randint(17, 40), draw.random.randint(16, 40), 1, 3)]:
        out = Operand(dtype=torch.float16, format="NCHW", pack=to_fractal_z)
        yield {"weightIn": draw.tensor(shape), "transposed": False, "groups": 1, "weightOut": out}


row(
    "TransConvolutionWeight",
    samples=weight_samples,
    reference=lambda weightIn: weightIn,
    exact=True,
    errors=[refusal("transposed", transposed=True), refusal("groups", groups=0)],
)
