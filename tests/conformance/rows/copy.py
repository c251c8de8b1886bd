import math
from dataclasses import replace

import torch

from tests.binding import dtypes
from tests.conformance import PARAM_INVALID, Draw, Operand, refusal, row
from tests.conformance.operand import as_operand

WIDE = {"f32", "f16", "bf16"}
EIGHT = {"f8e5m2", "f8e4m3", "hif8"}
FOUR = {"f4e2m1", "f4e1m2"}
CASTS = [(WIDE, EIGHT | FOUR), (EIGHT | FOUR, WIDE), (EIGHT, FOUR), (FOUR, EIGHT), ({"i32"}, {"i4"})]


def has_path(paths, source: dtypes.DType, target: dtypes.DType) -> bool:
    if source is target or not {source.name, target.name} & (EIGHT | FOUR | {"i4", "f8e8m0"}):
        return True
    return any(source.name in sources and target.name in targets for sources, targets in paths)


def convertible(draw: Draw, shape, target: dtypes.DType) -> Operand:
    """Values whose conversion is defined: a float must fit an integer target."""
    source = dtypes.of(draw.dtype)
    extent = 8 if target.bits == 4 else 100
    low = -extent if target.carrier.is_signed or not source.is_inexact else 0
    operand = as_operand(draw.tensor(shape, low=low, high=extent))
    if source.name in ("f64", "c128"):  # PyTorch rounds a double to a narrow float in two steps.
        operand = Operand(operand.values.to(torch.complex64 if source.name == "c128" else torch.float32).to(draw.dtype))
    return replace(operand, dense=source.bits == 4 or target.name == "i4")


def conversions(draw: Draw, parameter: str, paths):
    """(operand, dtype): every shape to one listed dtype, and one shape to each."""
    source = dtypes.of(draw.dtype)
    targets = [target for target in map(dtypes.of, draw.listed(parameter)) if has_path(paths, source, target)]
    for shape in draw.shapes():
        target = draw.random.choice([target for target in targets if target.name != "i4"])
        yield convertible(draw, shape, target), target
    for target in targets:
        yield convertible(draw, (6000 if target.bits == 4 else 70,), target), target
        # Versions of PyTorch differ on what overflows E4M3.
        if source.carrier.is_floating_point == target.carrier.is_floating_point and target.name not in ("f8e4m3", "i4"):
            yield draw.specials(), target


def nearest_in_table(values, dtype: dtypes.DType):
    """HiFloat8 has one zero, breaks ties away from it, and overflows as if infinity were its next value, 49152.

    The 4-bit floats break ties to an even pattern, saturate, and turn NaN into zero.
    """
    is_hifloat8 = dtype.name == "hif8"
    table = torch.tensor(sorted(value for value in set(dtype.table) if value >= 0)).abs()
    points = table.nan_to_num(posinf=49152)
    halfway = (points[:-1] + points[1:]) / 2
    below, above = (torch.bucketize(values.abs().contiguous(), halfway, right=right) for right in (False, True))
    rounded = table[above if is_hifloat8 else torch.where(below % 2 == 0, below, above)].copysign(values)
    return (
        torch.where(values.isnan(), math.nan, rounded + 0.0) if is_hifloat8 else rounded.masked_fill(values.isnan(), 0)
    )


def converted(values, dtype):
    """The harness converts to the dtypes that PyTorch has."""
    dtype = dtypes.of(dtype)
    if dtype.name == "i4":
        return (values + 8) % 16 - 8
    return nearest_in_table(values, dtype) if dtype.table else values


def blank(shape, dtype) -> Operand:
    return Operand(torch.empty(shape, dtype=dtypes.of(dtype).carrier), dtype)


def cast_samples(draw: Draw):
    for operand, target in conversions(draw, "out", CASTS):
        yield {"self": operand, "dtype": target.key, "out": target.key}


def copy_samples(draw: Draw):
    for operand, target in conversions(draw, "selfRef", CASTS):
        yield {"selfRef": blank(as_operand(operand).values.shape, target), "src": operand}
    for shape in ((), (5, 1), (3, 1, 19)):
        yield {"selfRef": blank((3, 5, 19), draw.dtype), "src": draw.tensor(shape)}


def zero_samples(draw: Draw):
    for shape in draw.shapes():
        yield {"selfRef": blank(shape, draw.dtype)}


def fill_samples(draw: Draw):
    for sample in zero_samples(draw):
        yield {**sample, "value": draw.scalar()}


def bad_cast(words, self, dtype, status=PARAM_INVALID):
    return refusal(words, status, ("950",), self=self, dtype=dtype, out=blank(as_operand(self).values.shape, dtype))


row(
    "Cast",
    samples=cast_samples,
    reference=converted,
    exact=True,
    signed_zeros=True,
    errors=[
        refusal("out", self=torch.ones(2, 3), dtype=torch.float32, out=torch.ones(3, 2)),
        bad_cast("no cast", torch.ones(4).int(), "hif8"),
        bad_cast("no cast", torch.ones(4), "i4"),
        bad_cast("contiguous", torch.ones(4, 2).int().T, "i4"),
        bad_cast("contiguous", Operand(torch.ones(4, 2).T, "f4e2m1"), "f32"),
        bad_cast("even", torch.ones(2, 3).int(), "i4", status=561002),
    ],
)
row(
    "InplaceCopy",
    samples=copy_samples,
    reference=lambda src, context: converted(src, context.sample["selfRef"].dtype),
    lead="src",
    exact=True,
    signed_zeros=True,
    errors=[
        refusal("src", selfRef=torch.ones(2, 3), src=torch.ones(2, 2)),
        refusal("no copy", PARAM_INVALID, ("950",), selfRef=blank((3,), "f8e5m2"), src=torch.ones(3).int()),
    ],
)
row("InplaceZero", samples=zero_samples, reference=lambda: 0, exact=True, signed_zeros=True)
row("InplaceFillScalar", samples=fill_samples, reference=lambda value: value, exact=True)


def fill_tensor_samples(draw: Draw):
    for shape in draw.shapes():
        value = draw.tensor(draw.random.choice(((), (1,))), draw.choose("value") if shape == () else None, 0, 3)
        yield {"selfRef": draw.tensor(shape), "value": value}


row(
    "InplaceOne", samples=lambda draw: ({"selfRef": draw.tensor(shape)} for shape in draw.shapes()), reference=lambda: 1
)
row(
    "InplaceFillTensor",
    samples=fill_tensor_samples,
    reference=lambda value: value.reshape(()),
    exact=True,
    errors=[refusal("value", value=torch.ones(2)), refusal("value", value=torch.ones(1, 1))],
)
