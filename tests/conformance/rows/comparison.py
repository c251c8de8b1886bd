import torch

from tests.conformance import ANY, PARAM_INVALID, PARAM_NULLPTR, Draw, binary, refusal, row, unary, with_scalar

NO_BROADCAST = {"self": torch.ones(2, 3), "out": torch.ones(2, 3)}


def greater(self, other):
    """PyTorch does not order uint64, whose values fit in a double well enough to meet a small scalar."""
    return (self.double() if self.dtype == torch.uint64 else self) > other


def rounded_scalar(draw: Draw):
    """A half meets 0.1 as a half."""
    yield from with_scalar()(draw)
    if draw.dtype.is_floating_point:
        yield {"self": torch.tensor([0.09, 0.1, 0.11], dtype=draw.dtype), "other": 0.1}


def rounded_greater(self, other, context):
    is_float = context.dtype.is_floating_point
    return greater(self, torch.tensor(other, dtype=context.dtype).item() if is_float else other)


row(
    "EqTensor",
    samples=binary(low=0, high=2),
    reference=torch.eq,
    errors=[refusal("broadcast", **NO_BROADCAST, other=torch.ones(4)), refusal("out", out=torch.ones(9, 9, 9))],
)
row("GtScalar", samples=rounded_scalar, reference=rounded_greater, errors=[refusal("out", out=torch.ones(9, 9, 9))])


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
