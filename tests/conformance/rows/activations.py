import math

import torch
import torch.nn.functional as F

from tests.conformance import ANY, Draw, binary, refusal, row, unary
from tests.conformance.rows.arithmetic import ERRORS, add, terms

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


def sigmoid_samples(draw: Draw):
    yield from unary(mixed=True, **WIDE)(draw)
    if draw.dtype == torch.complex64 and torch.int8 in draw.listed("self"):  # Not the form in place.
        yield {"self": draw.tensor((9,), low=-1, high=1), "out": torch.float32}


def sigmoid(self, context):
    out = context.sample.get("out")
    return self.sigmoid().real if self.is_complex() and out is torch.float32 else self.sigmoid()


def threshold_samples(draw: Draw):
    yield from unary(mixed=True, threshold=Draw.scalar, value=Draw.scalar)(draw)
    yield {"self": draw.tensor((50,), low=0, high=5), "threshold": 2.5, "value": 7, "out": draw.dtype}


def softplus_terms(self, beta, threshold):
    """The rounding of beta * self passes through the exponential."""
    return self.abs() * torch.sigmoid(beta * self) + F.softplus(self, beta, threshold)


row("Relu", samples=unary(), reference=torch.relu, exact=True, errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Sigmoid", samples=sigmoid_samples, reference=sigmoid, errors=[WRONG_SHAPE])
row("Tanh", samples=unary(mixed=True), reference=torch.tanh, signed_zeros=True, errors=[WRONG_SHAPE])
row("Silu", samples=unary(**WIDE), reference=lambda x: F.silu(x), errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Gelu", samples=unary(**WIDE), reference=lambda self: gelu(self, 1), errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Hardsigmoid", samples=unary(low=-5, high=5), reference=hardsigmoid, errors=[WRONG_SHAPE, WRONG_DTYPE])
row("Hardswish", samples=unary(mixed=True), reference=lambda x: F.hardswish(x), errors=[WRONG_SHAPE])
row(
    "GeluV2",
    samples=unary("x", "y", approximate=lambda draw: draw.random.choice((0, 1, 1, 2)), **WIDE),
    reference=lambda x, approximate: gelu(x, approximate == 1),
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
    samples=threshold_samples,
    reference=lambda self, threshold, value: torch.where(self.double() <= threshold, value, self),
    exact=True,
    errors=[WRONG_SHAPE, refusal("out", self=torch.ones(3), out=torch.ones(3).int())],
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


def glu(self, dim):
    linear, gate = halves(self, dim)
    return linear * gate.sigmoid()


def glu_samples(draw: Draw):
    yield from gated("self")(draw)
    yield {"self": draw.tensor((3, 10)), "dim": 1, "out": ANY}


def gelu_mul_samples(draw: Draw):
    for *rows, columns in draw.shapes(min_rank=2):
        approximate = draw.random.choice((None, "none", "tanh"))
        yield {"input": draw.tensor((*rows, 2 * min(columns, 512))), "approximateOptional": approximate}


def gelu_mul(input, approximateOptional):
    return geglu(input, -1, approximateOptional == "tanh", True)[0]


row("Glu", samples=glu_samples, reference=glu, magnitude=glu, errors=gate_errors("self")[:-1])
row(
    "GeluMul",
    samples=gelu_mul_samples,
    reference=gelu_mul,
    magnitude=gelu_mul,
    errors=[
        refusal("approximateOptional", approximateOptional="fast"),
        refusal("rank", input=torch.ones(4)),
        refusal("1024", input=torch.ones(1, 1026), out=torch.ones(1, 513)),
    ],
)


def swish(self, betaOptional):
    return self * torch.sigmoid(self * (1 if betaOptional is None else betaOptional))


def swish_terms(self, betaOptional):
    """The rounding of beta * self passes through the exponential. Below 2^-126, the gate has few digits left."""
    return swish(self, betaOptional).abs() * (1 + (self * (betaOptional or 1)).abs()) + self.abs() * 2**-126


def selu(self):
    return F.selu(self) if self.is_floating_point() else F.selu(self.float()).to(self.dtype)


def selu_samples(draw: Draw):
    yield from unary(special=False)(draw)
    yield {"self": draw.tensor((1,) * 7 + (2, 9)), "out": torch.float32}


def shrink(self, lambd, bias):
    return torch.where(self.abs() <= lambd, 0, self - bias * self.sign())


def prelu_samples(draw: Draw):
    for shape in draw.shapes():
        channels = shape[1] if len(shape) > 1 and draw.random.random() < 0.8 else 1
        yield {"self": draw.tensor(shape), "weight": draw.tensor((channels,))}
    yield {"self": draw.specials(), "weight": draw.tensor((1,)), "out": draw.dtype}
    yield {"self": draw.tensor((2, 3, 20)), "weight": draw.tensor((3,), draw.choose("weight")), "out": ANY}


def not_negative(draw: Draw):
    return draw.scalar(low=0, high=2)


def log_sigmoid_forward_samples(draw: Draw):
    return ({**sample, "buffer": torch.ones(0)} for sample in unary(**WIDE)(draw))


SAME_DTYPE = [WRONG_SHAPE, WRONG_DTYPE]

row(
    "AddRelu",
    samples=binary(alpha=True),
    reference=lambda self, other, alpha: add(self, other, alpha).relu(),
    magnitude=terms,
    errors=ERRORS,
)
row(
    "Celu",
    samples=unary(mixed=True, alpha=one_or_positive),
    reference=lambda self, alpha: F.celu(self, alpha),
    magnitude=lambda self, alpha: F.celu(self, alpha),
    errors=[WRONG_SHAPE, refusal("alpha", alpha=0)],
)
row("Selu", samples=selu_samples, reference=selu, magnitude=selu, errors=[WRONG_SHAPE])
row(
    "Swish",
    samples=unary(betaOptional=lambda draw: draw.random.choice((None, draw.scalar())), **WIDE),
    reference=swish,
    magnitude=swish_terms,
    errors=[*SAME_DTYPE, refusal("betaOptional", betaOptional=1j)],
)
row("FastGelu", samples=unary(**WIDE), reference=lambda x: swish(x, 1.702), magnitude=lambda x: swish_terms(x, 1.702))
row("Mish", samples=unary(**WIDE), reference=lambda x: F.mish(x), errors=SAME_DTYPE)
row("LogSigmoid", samples=unary(**WIDE), reference=F.logsigmoid, errors=SAME_DTYPE)
row("LogSigmoidForward", samples=log_sigmoid_forward_samples, reference=lambda self: F.logsigmoid(self))
row(
    "Logit",
    samples=unary("input", low=-0.1, high=1.1, eps=lambda draw: draw.random.choice((-1.0, 0.0, 0.125))),
    reference=lambda input, eps: torch.logit(input, None if eps < 0 else eps),
    magnitude=lambda: 1,  # The odds are rounded, and near 1 their logarithm is near 0.
)
row(
    "Hardshrink",
    samples=unary(mixed=True, lambd=not_negative),
    reference=lambda self, lambd: shrink(self, lambd, 0),
    exact=True,
    errors=[WRONG_SHAPE],
)
row(
    "Softshrink",
    samples=unary(mixed=True, lambd=not_negative),
    reference=lambda self, lambd: shrink(self, lambd, lambd),
    errors=[WRONG_SHAPE, refusal("lambd", lambd=-1)],
)
row(
    "Shrink",
    samples=unary(mixed=True, lambd=not_negative, bias=Draw.scalar),
    reference=shrink,
    errors=[WRONG_SHAPE, refusal("lambd", lambd=-1)],
)
row("Heaviside", samples=binary("input", "values", mixed=False), reference=torch.heaviside, exact=True)
row(
    "Prelu",
    samples=prelu_samples,
    reference=torch.prelu,
    errors=[refusal("weight", self=torch.ones(2, 3), weight=torch.ones(2), out=torch.ones(2, 3))],
)
row("SquaredRelu", samples=unary("input"), reference=lambda x: x.relu().square())
