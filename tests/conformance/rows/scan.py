import torch

from tests.conformance import OF_ABSOLUTES, Draw, refusal, row
from tests.conformance.rows.reduce import ONES, cast, factors, some_dims, summable, with_specials

# Each way of tiling: long rows, short rows, many columns, few columns, and blocks that share the scanned axis.
LARGE = (((70001,), 0), ((9000, 5), 1), ((70, 1100), 0), ((25000, 3), 0), ((1200, 70), 0), ((2, 20000), 1))
ERRORS = [refusal("dim", dim=2), refusal("shape", self=ONES, dim=0, out=torch.ones(3, 2))]


def scans(draw: Draw):
    """Yields (shape, dim)."""
    yield from ((shape, some_dims(draw, len(shape))[0]) for shape in draw.shapes())
    yield (3, 40, 20), draw.random.choice((1, 2))
    if draw.large:
        yield from LARGE if draw.dtype == torch.float32 else draw.random.sample(LARGE, 2)


def cumsum_samples(draw: Draw):
    for shape, dim in scans(draw):
        other = draw.choose("dtype", lambda dtype: torch.can_cast(draw.dtype, dtype))
        dtype = other if draw.dtype == torch.bool or draw.random.random() < 0.3 else draw.dtype
        yield {"self": summable(draw.tensor(shape)), "dim": dim, "dtype": dtype, "out": dtype}


row(
    "Cumsum",
    samples=cumsum_samples,
    reference=lambda self, dim, dtype: cast(self, dtype).cumsum(dim),
    magnitude=lambda self, dim: (self * 1.0).abs().cumsum(dim),
    errors=[
        ERRORS[0],
        refusal("dtype", dtype=torch.int32, out=ONES),
    ],
)


def cumsum_v2_samples(draw: Draw):
    for shape, dim in scans(draw):
        flags = {name: draw.random.random() < 0.5 for name in ("exclusive", "reverse")}
        yield {"self": summable(draw.tensor(shape)), "dim": dim, **flags}
    yield {"self": draw.specials().flip(0).repeat(3), "dim": 0, "exclusive": False, "reverse": False}


def cumsum_v2(self, dim, exclusive, reverse):
    terms = torch.atleast_1d(self).movedim(dim, 0)
    terms = terms.flip(0) if reverse else terms
    sums = terms.cumsum(0, dtype=self.dtype)
    sums = torch.cat([torch.zeros_like(sums[:1]), sums[:-1]]) if exclusive else sums
    return (sums.flip(0) if reverse else sums).movedim(0, dim).reshape(self.shape)


row("CumsumV2", samples=cumsum_v2_samples, reference=cumsum_v2, magnitude=OF_ABSOLUTES, errors=ERRORS)


def cumprod_samples(draw: Draw):
    for shape, dim in scans(draw):
        unsigned = draw.dtype in (torch.uint16, torch.uint32, torch.uint64)
        tensor = (draw.tensor(shape, torch.int64) | 1).to(draw.dtype) if unsigned else factors(draw, shape)
        yield {"input": tensor, "dim": torch.tensor(dim, dtype=torch.int32)}


def typed_cumprod_samples(draw: Draw):
    yield from (sample | {"dtype": draw.dtype, "out": draw.dtype} for sample in cumprod_samples(draw))
    yield {"input": draw.tensor((3, 5), high=4), "dim": 1, "dtype": torch.float32, "out": torch.float32}


def cumprod(input, dim, dtype):
    products = cast(input, dtype).cumprod(dim)
    return products if dtype.is_floating_point else products.to(dtype)


def roundings(input, dim):
    """Only a product in double rounds at every step."""
    return input.double().abs().cumprod(dim) * max(input.numel(), 1) ** 0.5


def cumprod_magnitude(input, dim, context):
    return roundings(input, dim) if context.dtype == torch.float64 else torch.zeros(())


row(
    "Cumprod",
    samples=typed_cumprod_samples,
    reference=cumprod,
    magnitude=cumprod_magnitude,
    errors=[refusal("dim", dim=2), refusal("integer", dim=0.5), refusal("dtype", dtype=torch.float16)],
)
row(
    "InplaceCumprod",
    samples=cumprod_samples,
    reference=lambda input, dim, context: cumprod(input, dim, context.dtype),
    magnitude=cumprod_magnitude,
)


def extreme_samples(draw: Draw):
    for shape, dim in scans(draw):
        if shape or draw.row.operator.name == "Cummin":
            yield {"self": with_specials(draw, draw.tensor(shape)), "dim": dim, "indicesOut": draw.choose("indicesOut")}
    yield {"self": draw.tensor((3, 9), high=50), "dim": 1, "valuesOut": torch.float32}


for name, function in (("Cummax", torch.cummax), ("Cummin", torch.cummin)):
    errors = [ERRORS[0], refusal("shape", valuesOut=torch.ones(1))]
    row(name, samples=extreme_samples, reference=function, exact=True, signed_zeros=True, errors=errors)
