import torch
import torch.nn.functional as F

from tests.conformance import Draw, refusal, row, several
from tests.conformance.rows.activations import WIDE, gated, halves, one_or_positive, prelu_samples

aten = torch.ops.aten
APPROXIMATE = ("none", "tanh")
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def backward(saved="self", out="gradInput", **options):
    """Also at each multiple of a half, where the kinks lie."""

    def samples(draw: Draw):
        for sample in several("gradOutput", saved, out=out, **options)(draw):
            yield sample
        kinks = (torch.arange(-9, 10) / 2).to(draw.dtype)
        yield {**sample, "gradOutput": draw.tensor(kinks.shape), saved: kinks}

    return samples


def the_gradient(gradOutput):
    """A slope that is a sum of terms near 1, which cancel in the tails."""
    return gradOutput


def bound(draw: Draw):
    return draw.scalar(torch.float32, low=0, high=3)


def errors(saved="self", out="gradInput"):
    return [refusal("shape", **{saved: torch.ones(9, 9, 9, 9)}), refusal(out, **{out: torch.ones(9, 9, 9, 9)})]


def elu_backward(gradOutput, alpha, scale, inputScale, isResult, selfOrResult):
    return aten.elu_backward(gradOutput, alpha, scale, inputScale, isResult, selfOrResult)


def elu_terms(gradOutput, alpha, scale, inputScale, selfOrResult):
    return gradOutput * inputScale * (alpha * scale + selfOrResult.abs().clamp_max(12))


def selu_backward(gradOutput, result):
    slope = torch.where(result < 0, result.float() + SELU_ALPHA * SELU_SCALE, torch.tensor(SELU_SCALE).float())
    return (gradOutput.float() * slope).to(gradOutput.dtype)


def swish_backward(gradOutput, self, betaOptional):
    return aten.silu_backward(gradOutput, self * (1 if betaOptional is None else betaOptional))


def hardswish_backward(is_strict: bool):
    def reference(gradOutput, self):
        is_flat = self.abs() >= 3 if is_strict else self.abs() > 3
        return gradOutput * torch.where(is_flat, self > 0, self / 3 + 0.5)

    return reference


def masked(function):
    """PyTorch's vector and scalar loops disagree on NaN, which lets the gradient through."""
    return lambda gradOutput, self, bound: torch.where(function(self, bound), 0, gradOutput)


def promoting(function):
    def reference(gradOutput, self, **others):
        return function(*torch.broadcast_tensors(gradOutput * 1.0, self * 1.0), *others.values())

    return reference


def promoted(samples):
    """gradInput has the promoted dtype."""
    return lambda draw: (it | {"gradInput": torch.promote_types(draw.dtype, it["self"].dtype)} for it in samples(draw))


def silu_samples(draw: Draw):
    options = {"broadcast": True, "mixed": ("self",)} if draw.chip == "950" else {}
    return promoted(backward(**options, **WIDE))(draw)


def threshold_samples(draw: Draw):
    choices = (0,) if draw.dtype == torch.int64 else (0, 0.0, 1.5, draw.scalar())
    return backward(out="out", broadcast=True, threshold=lambda draw: draw.random.choice(choices))(draw)


def with_buffer(draw: Draw):
    for sample in backward(**WIDE)(draw):
        yield {**sample, "buffer": draw.random.choice((sample["self"], torch.ones(0)))}
    tail = torch.linspace(80, 104, 49).to(draw.dtype)  # The sigmoid is subnormal in fp32, and its product may not be.
    yield {"gradOutput": torch.full_like(tail, 1000), "self": tail, "buffer": tail}


def prelu_backward_samples(draw: Draw):
    for sample in prelu_samples(draw):
        if sample["self"].dtype == sample["weight"].dtype and "out" not in sample:
            yield {"gradOutput": draw.tensor(sample["self"].shape), **sample}
    yield {"gradOutput": draw.tensor((2, 3, 4)), "self": draw.tensor((2, 3, 4)), "weight": draw.tensor((1, 3, 1))}


def prelu_backward(gradOutput, self, weight):
    self, weight = self.clone().requires_grad_(), weight.flatten().clone().requires_grad_()
    return torch.autograd.grad(F.prelu(self, weight), (self, weight), gradOutput)


def prelu_terms(gradOutput, self, weight):
    return prelu_backward(gradOutput.abs(), -self.abs(), weight)


def logit_backward(x, dy, eps):
    return aten.logit_backward(dy, x, None if eps < 0 else eps)


MIXED = ("self", "gradInput")
SMOOTH = {"magnitude": the_gradient, "errors": errors()}
shrink_backward = masked(lambda x, bound: x.abs() <= bound)

row(
    "EluBackward",
    samples=backward(
        "selfOrResult",
        mixed=("gradInput",),
        isResult=lambda draw: draw.random.random() < 0.5,
        **dict.fromkeys(("alpha", "scale", "inputScale"), one_or_positive),
        special=False,
    ),
    reference=elu_backward,
    magnitude=elu_terms,
    errors=[*errors("selfOrResult"), refusal("alpha", alpha=-1, isResult=True)],
)
row(
    "SeluBackward",
    samples=backward("result", special=False, low=-9, high=9),
    reference=selu_backward,
    magnitude=the_gradient,
    errors=errors("result"),
)
row(
    "GeluBackward",
    samples=backward(broadcast=True, mixed=MIXED, **WIDE),
    reference=promoting(lambda grad, x: aten.gelu_backward(grad, x, approximate="tanh")),
    **SMOOTH,
)
row(
    "GeluBackwardV2",
    samples=promoted(
        backward(broadcast=True, mixed=("self",), approximate=lambda draw: draw.random.choice(APPROXIMATE), **WIDE)
    ),
    reference=promoting(lambda grad, x, approximate: aten.gelu_backward(grad, x, approximate=approximate)),
    magnitude=the_gradient,
    errors=[refusal("approximate", approximate="erf")],
)
row("SiluBackward", samples=silu_samples, reference=promoting(aten.silu_backward), **SMOOTH)
row("FastGeluBackward", samples=backward(**WIDE), reference=lambda grad, x: swish_backward(grad, x, 1.702), **SMOOTH)
row(
    "SwishBackward",
    samples=backward(betaOptional=lambda draw: draw.random.choice((None, draw.scalar())), **WIDE),
    reference=swish_backward,
    **SMOOTH,
)
row(
    "MishBackward",
    samples=backward(broadcast=True, mixed=MIXED, **WIDE),
    reference=promoting(aten.mish_backward),
    magnitude=lambda gradOutput, self: gradOutput * (1 + self.clamp(0, 12)),
    errors=errors(),
)
row(
    "HardshrinkBackward",
    samples=backward(broadcast=True, mixed=MIXED, lambd=bound),
    reference=shrink_backward,
    exact=True,
)
row(
    "SoftshrinkBackward",
    samples=backward(broadcast=True, mixed=MIXED, **{"lambda": bound}),
    reference=shrink_backward,
    exact=True,
    errors=[refusal("lambda", **{"lambda": -0.5})],
)
row(
    "HardsigmoidBackward",
    samples=backward(out="out", mixed=("self", "out")),
    reference=aten.hardsigmoid_backward,
    errors=errors(out="out"),
)
for name, is_strict in (("HardswishBackward", False), ("HardswishBackwardV2", True)):
    row(name, samples=backward(out="out"), reference=hardswish_backward(is_strict), magnitude=the_gradient)
row(
    "HardtanhBackward",
    samples=backward(out="out", min=lambda draw: -bound(draw), max=bound),
    reference=lambda gradOutput, self, min, max: torch.where((self <= min) | (self >= max), 0, gradOutput),
    exact=True,
    errors=errors(out="out"),
)
row(
    "LeakyReluBackward",
    samples=backward(out="out", broadcast=True, mixed=("self", "out"), negativeSlope=Draw.scalar, selfIsResult=False),
    reference=promoting(aten.leaky_relu_backward),
    errors=[refusal("negativeSlope", negativeSlope=-0.5, selfIsResult=True)],
)
row(
    "PreluBackward",
    samples=prelu_backward_samples,
    reference=prelu_backward,
    magnitude=prelu_terms,
    errors=[refusal("gradWeight", gradWeight=torch.ones(99)), refusal("gradOutput", gradOutput=torch.ones(9, 9, 9))],
)
row(
    "ThresholdBackward",
    samples=threshold_samples,
    reference=masked(torch.le),
    exact=True,
    errors=[refusal("self", self=torch.ones(1).half())],
)
row(
    "SigmoidBackward",
    samples=backward("output", broadcast=True, special=False, low=0, high=1, mixed=("output", "gradInput")),
    reference=lambda gradOutput, output: gradOutput * (output * (1 - output)).conj(),
    errors=errors("output"),
)
row(
    "TanhBackward",
    samples=backward("output", broadcast=True, special=False, low=-1, high=1),
    reference=aten.tanh_backward,
    magnitude=the_gradient,
    errors=errors("output"),
)
row(
    "LogSigmoidBackward",
    samples=with_buffer,
    reference=lambda gradOutput, self: gradOutput * torch.sigmoid(-self),
    magnitude=lambda gradOutput, self: gradOutput * torch.sigmoid(-self),
    errors=errors(),
)
row(
    "SoftplusBackward",
    samples=backward(mixed=MIXED, beta=one_or_positive, threshold=lambda draw: draw.random.choice((2, 20.0)), **WIDE),
    reference=promoting(aten.softplus_backward),
    magnitude=the_gradient,
    errors=[refusal("beta", beta=1j), refusal("gradOutput", gradOutput=torch.ones(9, 9, 9))],
)
row(
    "LogitGrad",
    samples=several("dy", "x", low=-0.2, high=1.2, special=False, eps=lambda draw: draw.random.choice((-1.0, 0.125))),
    reference=logit_backward,
    errors=[refusal("dy", dy=torch.ones(1))],
)


def gated_backward(name, *gradients, **choices):
    """The gradients have the shape of half the input."""

    def samples(draw: Draw):
        for sample in gated(name, **choices)(draw):
            half = halves(sample[name], sample["dim"])[0]
            yield {**sample, **{gradient: draw.tensor(half.shape) for gradient in gradients}}

    return samples


def geglu_backward(gradOutput, self, gelu, dim, approximate, activateLeft=False):
    order = 1 if activateLeft else -1
    gate, linear = halves(self, dim)[::order]
    of_gate = aten.gelu_backward(gradOutput * linear, gate, approximate=APPROXIMATE[approximate])
    return torch.cat((of_gate, gradOutput * gelu)[::order], dim)


def geglu_v3_backward(gradOutput, self, gelu, dim, approximate, activateLeft):
    return geglu_backward(gradOutput, self, gelu, dim, approximate, activateLeft)


def swiglu_backward(yGrad, x, dim):
    gate, linear = halves(x, dim)
    return torch.cat((aten.silu_backward(yGrad * linear, gate), yGrad * F.silu(gate)), dim)


def gated_terms(gradient, x, dim):
    """Each half's gradient is the arriving one, times the other half, times a slope near 1."""
    return torch.cat([gradient.abs() * (1 + half.abs()) for half in halves(x, dim)[::-1]], dim)


def geglu_terms(gradOutput, self, dim):
    return gated_terms(gradOutput, self, dim)


row(
    "GeGluBackward",
    samples=gated_backward("self", "gradOutput", "gelu", approximate=(0, 1)),
    reference=geglu_backward,
    magnitude=geglu_terms,
)
row(
    "GeGluV3Backward",
    samples=gated_backward("self", "gradOutput", "gelu", approximate=(0, 1), activateLeft=(False, True)),
    reference=geglu_v3_backward,
    magnitude=geglu_terms,
    errors=[refusal("approximate", approximate=2), refusal("gelu", gelu=torch.ones(1)), *errors()[1:]],
)
row(
    "SwiGluGrad",
    samples=gated_backward("x", "yGrad"),
    reference=swiglu_backward,
    magnitude=gated_terms,
    errors=[refusal("dim", dim=9), refusal("yGrad", yGrad=torch.ones(1))],
)
row(
    "GluBackward",
    samples=gated_backward("self", "gradOut"),
    reference=aten.glu_backward,
    magnitude=gated_terms,
    errors=[refusal("dim", dim=9), refusal("gradOut", gradOut=torch.ones(1))],
)
