import torch

from tests.conformance import refusal, row, unary

WRONG_OUT = [refusal("out", self=torch.ones(2, 3), out=torch.ones(3, 2))]


def of_float(function):
    """An integer becomes an fp32 first, which moves a large angle."""
    return lambda x: function(x if x.is_floating_point() or x.is_complex() else x.float().double())


row(
    "Abs",
    samples=unary(),
    reference=lambda x: x if x.dtype == torch.bool else x.abs(),
    signed_zeros=True,
    errors=WRONG_OUT,
)
row("Exp", samples=unary(mixed=True), reference=torch.exp, errors=WRONG_OUT)
row("Neg", samples=unary(mixed=True), reference=torch.neg, exact=True, signed_zeros=True, errors=WRONG_OUT)
row("Sqrt", samples=unary(mixed=True, low=-1, high=100), reference=torch.sqrt, signed_zeros=True, errors=WRONG_OUT)
row("Log", samples=unary(mixed=True, low=-1, high=30), reference=torch.log, errors=WRONG_OUT)
row(
    "Sin",
    samples=unary(mixed=True, low=-60, high=60),
    reference=of_float(torch.sin),
    signed_zeros=True,
    errors=WRONG_OUT,
)
row("Cos", samples=unary("input", mixed=True, low=-60, high=60), reference=of_float(torch.cos))
row(
    "Sign",
    samples=unary(out="result", low=-2, high=2),
    reference=torch.sgn,
    errors=[refusal("result", self=torch.ones(3), result=torch.ones(3).half())],
)
