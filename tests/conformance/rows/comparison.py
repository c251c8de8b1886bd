import torch

from tests.conformance import ANY, PARAM_INVALID, PARAM_NULLPTR, Draw, binary, refusal, row, unary, with_scalar

NO_BROADCAST = {"self": torch.ones(2, 3), "out": torch.ones(2, 3)}


def greater_samples(draw: Draw):
    yield from with_scalar()(draw)
    if draw.dtype.is_floating_point:
        yield {"self": torch.tensor([0.09, 0.1, 0.11], dtype=draw.dtype), "other": 0.1}
    elif draw.dtype == torch.int8 and draw.chip != "950":
        yield {"self": draw.specials(), "other": 257}


def greater(self, other, context):
    """The 950 rounds the scalar to a float tensor's dtype, and the other chips to fp32 at most."""
    if context.dtype.is_floating_point:
        dtype = context.dtype if context.chip == "950" else torch.promote_types(context.dtype, torch.float32)
        other = torch.tensor(other, dtype=dtype).item()
    return self.double() > other


row(
    "EqTensor",
    samples=binary(low=0, high=2),
    reference=torch.eq,
    errors=[refusal("broadcast", **NO_BROADCAST, other=torch.ones(4)), refusal("out", out=torch.ones(9, 9, 9))],
)
row("GtScalar", samples=greater_samples, reference=greater, errors=[refusal("out", out=torch.ones(9, 9, 9))])


def clamp_samples(draw: Draw):
    for sample in unary(clipValueMin=Draw.scalar, clipValueMax=Draw.scalar)(draw):
        yield sample
        yield {**sample, draw.random.choice(("clipValueMin", "clipValueMax")): None}
    if not draw.dtype.is_floating_point:
        yield {"self": draw.tensor((70,)), "clipValueMin": -2.5, "clipValueMax": 40, "out": torch.float32}


def clamp_tensor_samples(draw: Draw):
    for sample in binary(second="clipValueMin")(draw):
        highest = draw.tensor(sample["self"].shape[-1:], low=-6, high=6)
        yield {**sample, "clipValueMax": draw.random.choice((highest, highest, None))}
    other = draw.choose("clipValueMax")
    yield {"self": draw.tensor((3, 9), high=6), "clipValueMax": draw.tensor((9,), other, high=6), "out": ANY}


NO_BOUND = refusal("both", PARAM_NULLPTR, clipValueMin=None, clipValueMax=None)
FLOAT_TO_INTEGER = {"self": torch.ones(3), "out": torch.ones(3).int()}

row(
    "Clamp",
    samples=clamp_samples,
    reference=torch.clamp,
    exact=True,
    errors=[NO_BOUND, refusal("out", PARAM_INVALID, ("950",), **FLOAT_TO_INTEGER)],
)
row("ClampMin", samples=unary(clipValueMin=Draw.scalar), reference=torch.clamp_min, exact=True)
row(
    "ClampMax",
    samples=with_scalar(scalar="clipValueMax"),
    reference=torch.clamp_max,
    exact=True,
    errors=[refusal("out", **FLOAT_TO_INTEGER)],
)
row(
    "ClampTensor",
    samples=clamp_tensor_samples,
    reference=torch.clamp,
    exact=True,
    errors=[NO_BOUND, refusal("broadcast", **NO_BROADCAST, clipValueMin=torch.ones(4), clipValueMax=None)],
)
row("ClampMinTensor", samples=binary(second="clipValueMin"), reference=torch.maximum, exact=True)
row("ClampMaxTensor", samples=binary(second="max"), reference=torch.minimum, exact=True)
