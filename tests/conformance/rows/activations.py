import math

import torch
import torch.nn.functional as F

from tests.conformance import Draw, refusal, row, unary

WRONG_SHAPE = refusal("out", self=torch.ones(2, 3), out=torch.ones(3, 2))
WRONG_DTYPE = refusal("out", self=torch.ones(3), out=torch.ones(3).half())
WIDE = {"low": -12, "high": 12}


def gelu(x, approximate):
    """Unlike PyTorch's own forms, these do not cancel for negative x."""
    if approximate:
        return x * torch.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    return x / 2 * torch.erfc(-x / math.sqrt(2))


def one_or_positive(draw: Draw):
    return draw.random.choice((1, draw.scalar(low=0.5, high=2)))


def elu(self, alpha, scale, inputScale):
    return torch.ops.aten.elu(self, alpha, scale, inputScale)


def hardsigmoid(self):
    return F.hardsigmoid(self.double()).to(self.dtype)


def softplus_terms(self, beta, threshold):
    """The rounding of beta * self passes through the exponential."""
    return self.abs() * torch.sigmoid(beta * self) + F.softplus(self, beta, threshold)


row("Relu", samples=unary(), reference=torch.relu, exact=True, errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Sigmoid", samples=unary(mixed=True, **WIDE), reference=torch.sigmoid, errors=[WRONG_SHAPE])
row("Tanh", samples=unary(mixed=True), reference=torch.tanh, signed_zeros=True, errors=[WRONG_SHAPE])
row("Silu", samples=unary(**WIDE), reference=lambda x: F.silu(x), errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Gelu", samples=unary(**WIDE), reference=lambda self: gelu(self, 1), errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Hardsigmoid", samples=unary(low=-5, high=5), reference=hardsigmoid, errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Hardswish", samples=unary(mixed=True), reference=lambda x: F.hardswish(x), errors=[WRONG_SHAPE])
row(
    "GeluV2",
    samples=unary("x", "y", approximate=lambda draw: draw.random.randint(0, 1), **WIDE),
    reference=gelu,
    errors=[refusal("approximate", approximate=2)],
)
row(
    "LeakyRelu",
    samples=unary(mixed=True, negativeSlope=lambda draw: draw.scalar(low=-1, high=2)),
    reference=lambda self, negativeSlope: F.leaky_relu(self, negativeSlope),
    errors=[WRONG_SHAPE, refusal("negativeSlope", negativeSlope=1j)],
)
row(
    "Elu",
    samples=unary(mixed=True, alpha=one_or_positive, scale=one_or_positive, inputScale=one_or_positive),
    reference=elu,
    errors=[WRONG_SHAPE, refusal("inputScale", inputScale=1j)],
)
row(
    "Softplus",
    samples=unary(
        mixed=True, beta=one_or_positive, threshold=lambda draw: draw.random.choice((2, 20.0, 500.0)), **WIDE
    ),
    reference=lambda self, beta, threshold: F.softplus(self, beta, threshold),
    magnitude=softplus_terms,
    errors=[WRONG_SHAPE, refusal("beta", beta=1j)],
)
row(
    "Threshold",
    samples=unary(mixed=True, threshold=Draw.scalar, value=Draw.scalar),
    reference=torch.threshold,
    exact=True,
    errors=[WRONG_SHAPE, refusal("out", self=torch.ones(3).int(), threshold=0.5, out=torch.ones(3).int())],
)


def gated(name, **choices):
    def samples(draw: Draw):
        for shape in draw.shapes(min_rank=1):
            dim = draw.random.randrange(-len(shape), len(shape))
            doubled = list(shape)
            doubled[dim] *= 2
            further = {parameter: draw.random.choice(values) for parameter, values in choices.items()}
            yield {name: draw.tensor(doubled, low=-8, high=8), "dim": dim, **further}

    return samples


def halves(tensor, dim):
    return tensor.tensor_split(2, dim)


def geglu(self, dim, approximate, activateLeft=False):
    gate, linear = halves(self, dim)[:: 1 if activateLeft else -1]
    return gelu(gate, approximate) * linear, gelu(gate, approximate)


def geglu_v3(self, dim, approximate, activateLeft):
    return geglu(self, dim, approximate, activateLeft)


def swiglu(x, dim):
    gate, linear = halves(x, dim)
    return F.silu(gate) * linear


def gate_errors(name):
    def bad(words, shape=(2, 4), dim=1, out=(2, 2), dtype=torch.float32):
        return refusal(words, **{name: torch.ones(shape)}, dim=dim, out=torch.ones(out, dtype=dtype))

    return [
        bad("even", (2, 5)),
        bad("even", (), 0),
        bad("dim", dim=2),
        bad("out", out=(2, 4)),
        bad("out", dtype=torch.half),
    ]


# A product rounds once more than its gate, so it is its own magnitude.
row("SwiGlu", samples=gated("x"), reference=swiglu, magnitude=swiglu, errors=gate_errors("x"))
row("GeGlu", samples=gated("self", approximate=(0, 1)), reference=geglu, magnitude=geglu, errors=gate_errors("self"))
row(
    "GeGluV3",
    samples=gated("self", approximate=(0, 1), activateLeft=(False, True)),
    reference=geglu_v3,
    magnitude=geglu_v3,
    errors=[*gate_errors("self"), refusal("approximate", approximate=-1)],
)
