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


def digamma_terms(self, context):
    """In double, both sides subtract terms near a root, and beside a pole PyTorch's angle, pi x, is rounded."""
    return 2 * (self.abs() + 10).log() + self.digamma().square() * (self < 0) if context.dtype == torch.float64 else 0


def lgamma_terms(self, context):
    """For a negative double, PyTorch's own error is absolute, up to 1e-15."""
    return (self < 0) * 1.25 if context.dtype == torch.float64 else 0


def nan_to_num(self, nan, posinf, neginf):
    return torch.nan_to_num(self, nan, posinf, neginf)


UNIT = {"low": -1.05, "high": 1.05}
POSITIVE = {"low": -1, "high": 30}

for name, samples in {
    "Acos": unary("input", mixed=True, **UNIT),
    "Asin": unary(mixed=True, **UNIT),
    "Atan": unary("input", mixed=True),
    "Tan": unary(mixed=True),
    "Sinc": unary(mixed=True),
    "Sinh": unary(mixed=True),
    "Cosh": unary(mixed=True),
    "Acosh": unary(mixed=True, **POSITIVE),
    "Asinh": unary("input", mixed=True),
    "Atanh": unary("input", mixed=True, **UNIT),
    "Exp2": unary(mixed=True),
    "Expm1": unary(mixed=True),
    "Log2": unary(mixed=True, **POSITIVE),
    "Log10": unary(**POSITIVE),
    "Log1p": unary(mixed=True, low=-1.1),
    "Erf": unary(mixed=True),
    "Erfc": unary(mixed=True, high=10),
    "Erfinv": unary(mixed=True, **UNIT),
    "Reciprocal": unary(mixed=True),
    "Rsqrt": unary(mixed=True, **POSITIVE),
}.items():
    errors = [refusal("out", out=torch.ones(9, 9, 9))]
    row(name, samples=samples, reference=of_float(getattr(torch, name.lower())), signed_zeros=True, errors=errors)

row("Lgamma", samples=unary(low=-12, high=30), reference=torch.lgamma, magnitude=lgamma_terms, errors=WRONG_OUT)
row("Digamma", samples=unary(low=-12, high=30), reference=torch.digamma, magnitude=digamma_terms, errors=WRONG_OUT)
row("Square", samples=unary(), reference=torch.square, errors=WRONG_OUT)
row(
    "NanToNum",
    samples=unary(nan=0.5, posinf=1000.0, neginf=-3.0),
    reference=nan_to_num,
    exact=True,
    errors=[*WRONG_OUT, refusal("out", self=torch.ones(3), out=torch.ones(3).half())],
)
