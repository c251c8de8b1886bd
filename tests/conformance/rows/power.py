import torch

from tests.conformance import ANY, PARAM_INVALID, Draw, binary, refusal, row, unary

BOOLS = torch.ones(3, dtype=torch.bool)
BYTES = torch.ones(3, dtype=torch.int8)


def power(self, exponent):
    dtype = torch.result_type(self, exponent)
    return torch.pow(torch.as_tensor(self).to(dtype), torch.as_tensor(exponent).to(dtype))


def complex_terms(self, exponent):
    """A complex power is exp(exponent * log(self)), which magnifies the roundings of that product."""
    result = power(self, exponent)
    return result * (exponent * torch.as_tensor(self).to(result.dtype).log()) if result.is_complex() else 0


def usable(sample) -> bool:
    """Two booleans are refused, and libraries disagree on the complex powers of zero."""
    base, exponent = (torch.as_tensor(sample[name]) for name in ("self", "exponent"))
    dtype = torch.promote_types(base.dtype, exponent.dtype)
    return dtype != torch.bool and not (dtype.is_complex and (base == 0).any())


def tensor_samples(draw: Draw):
    yield from filter(usable, binary(second="exponent", low=-3, high=3)(draw))
    if draw.dtype == torch.bool:
        yield {"self": draw.tensor((40,)), "exponent": draw.tensor((40,), torch.int32, low=0)}
        return
    yield {"self": draw.tensor((333,), low=0.1, high=9), "exponent": draw.tensor((333,), low=-4, high=4)}
    yield {"self": draw.tensor((40,), low=1), "exponent": draw.tensor((40,), torch.bool)}
    if draw.dtype.is_floating_point:  # An exponent that a whole vector shares may be multiplied out.
        bases = torch.cat([draw.specials(), draw.tensor((41,))])
        exponents = torch.tensor([*range(-9, 10), 0.5], dtype=draw.dtype)
        yield {"self": bases, "exponent": exponents[:, None].repeat(1, len(bases))}


def exponent_for(draw: Draw):
    if draw.dtype.is_floating_point or draw.dtype.is_complex:
        return draw.random.choice((0, 1, 2, 3, 0.5, -0.5, -1, -2.0, 5, 1.375))
    return draw.random.randint(0, 5)


def base_for(draw: Draw):
    return 3 if draw.dtype == torch.bool else draw.scalar(low=-1, high=4)


def scalar_power(self, exponent):
    """With a scalar exponent, PyTorch too takes a square root for a half."""
    return torch.pow(self.long() if self.dtype == torch.bool else self, exponent)


def scalar_exponent_samples(draw: Draw):
    yield from unary(exponent=exponent_for, mixed=True)(draw)
    yield {"self": draw.tensor((70,), low=0), "exponent": torch.tensor(1.5), "out": ANY}


row(
    "PowTensorTensor",
    samples=tensor_samples,
    reference=power,
    magnitude=complex_terms,
    errors=[
        refusal("both", self=BOOLS, exponent=BOOLS, out=torch.ones(3)),
        refusal("out", self=torch.ones(3), exponent=BYTES, out=BYTES),
    ],
)
row(
    "PowTensorScalar",
    samples=scalar_exponent_samples,
    reference=scalar_power,
    magnitude=complex_terms,
    errors=[
        refusal("both", self=BOOLS, exponent=True, out=torch.ones(3)),
        refusal("negative", PARAM_INVALID, ("950",), self=BYTES, exponent=-1, out=BYTES),
        refusal("range", self=BYTES, exponent=128, out=BYTES),
        refusal("range", PARAM_INVALID, ("950",), self=torch.ones(3), exponent=1e39, out=torch.ones(3)),
    ],
)
row(
    "PowScalarTensor",
    samples=unary("exponent", mixed=True, low=-6, high=6, self=base_for),
    reference=power,
    magnitude=complex_terms,
    errors=[refusal("out", self=2.5, exponent=BYTES, out=BYTES)],
)
