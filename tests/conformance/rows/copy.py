import torch

from tests.binding import dtypes
from tests.conformance import Draw, refusal, row


def convertible(draw: Draw, shape, source, target):
    """Values whose conversion is defined: a float must fit an integer target."""
    if not dtypes.of(source).is_inexact:
        return draw.tensor(shape, source)
    values = draw.tensor(shape, source, low=-100 if target.is_signed else 0, high=100)
    # PyTorch rounds a double to a narrow float in two steps.
    return values.to(torch.complex64 if source.is_complex else torch.float32).to(source)


def conversions(draw: Draw, target: str):
    """(values, dtype): every shape to one listed dtype, and one shape to each."""
    for shape in draw.shapes():
        dtype = draw.choose(target)
        yield convertible(draw, shape, draw.dtype, dtype), dtype
    for dtype in draw.listed(target):
        yield convertible(draw, (67,), draw.dtype, dtype), dtype
        if draw.dtype.is_floating_point == dtype.is_floating_point and min(draw.dtype.itemsize, dtype.itemsize) > 1:
            yield draw.specials(), dtype


def cast_samples(draw: Draw):
    for values, dtype in conversions(draw, "out"):
        yield {"self": values, "dtype": dtype, "out": dtype}


def copy_samples(draw: Draw):
    for values, dtype in conversions(draw, "selfRef"):
        yield {"selfRef": torch.empty(values.shape, dtype=dtype), "src": values}
    for shape in ((), (5, 1), (3, 1, 19)):
        yield {"selfRef": torch.empty((3, 5, 19), dtype=draw.dtype), "src": draw.tensor(shape)}


def zero_samples(draw: Draw):
    for shape in draw.shapes():
        yield {"selfRef": draw.tensor(shape)}


def fill_samples(draw: Draw):
    for sample in zero_samples(draw):
        yield {**sample, "value": draw.scalar()}


row(
    "Cast",
    samples=cast_samples,
    reference=lambda self: self,
    exact=True,
    signed_zeros=True,
    errors=[refusal("out", self=torch.ones(2, 3), dtype=torch.float32, out=torch.ones(3, 2))],
)
row(
    "InplaceCopy",
    samples=copy_samples,
    reference=lambda src: src,
    lead="src",
    exact=True,
    signed_zeros=True,
    errors=[refusal("src", selfRef=torch.ones(2, 3), src=torch.ones(2, 2))],
)
row("InplaceZero", samples=zero_samples, reference=lambda: 0, exact=True, signed_zeros=True)
row("InplaceFillScalar", samples=fill_samples, reference=lambda value: value, exact=True)
