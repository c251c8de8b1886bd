import operator

import numpy as np
import torch

from tests.conformance import ANY, PARAM_NULLPTR, Draw, binary, refusal, row, unary, with_scalar

NO_BROADCAST = {"self": torch.ones(2, 3), "out": torch.ones(2, 3)}


def scalar_samples(draw: Draw):
    yield from with_scalar(low=-4, high=4)(draw)
    if draw.dtype.is_floating_point:
        yield {"self": torch.tensor([0.09, 0.1, 0.11], dtype=draw.dtype), "other": 0.1}
    elif draw.dtype == torch.int8 and draw.chip != "950":
        yield {"self": draw.specials(), "other": 257}


def of_tensors(relation):
    """NumPy's, since PyTorch does not order the wide unsigned types."""
    return lambda self, other: torch.as_tensor(relation(self.numpy(), other.numpy()))


def with_rounded_scalar(relation):
    def reference(self, other, context):
        """The scalar is rounded to a float tensor's dtype. For > and >=, the older chips do so only if it is near."""
        if context.dtype.is_floating_point:
            rounded = torch.tensor(other, dtype=context.dtype).item()
            is_exact = relation in (operator.gt, operator.ge) and context.chip != "950"
            other = other if is_exact and abs(rounded - other) > 2**-23 else rounded
        return torch.as_tensor(relation(self.numpy() * 1.0, other))

    return reference


WRONG_OUT = refusal("out", out=torch.ones(9, 9, 9, dtype=torch.bool))
TENSOR_ERRORS = [refusal("broadcast", **NO_BROADCAST, other=torch.ones(4)), WRONG_OUT]

for name in ("Eq", "Ne", "Lt", "Le", "Gt", "Ge"):
    relation = getattr(operator, name.lower())
    row(f"{name}Tensor", samples=binary(low=0, high=2), reference=of_tensors(relation), errors=TENSOR_ERRORS)
    row(f"{name}Scalar", samples=scalar_samples, reference=with_rounded_scalar(relation), errors=[WRONG_OUT])

for name in ("IsFinite", "IsPosInf", "IsNegInf"):
    row(name, samples=unary(), reference=getattr(torch, name.lower()), errors=[WRONG_OUT])
row("IsInf", samples=unary("x"), reference=torch.isinf, errors=[WRONG_OUT])
row("Signbit", samples=unary(mixed=True), reference=lambda x: x.double().signbit(), errors=[WRONG_OUT])
row("Maximum", samples=binary(), reference=torch.maximum, exact=True, errors=TENSOR_ERRORS[:1])
row("Minimum", samples=binary(), reference=torch.minimum, exact=True, errors=TENSOR_ERRORS[:1])


def close_samples(draw: Draw):
    """On a grid of eighths, so that no rounding decides."""
    for sample in binary(mixed=False, rtol=0.25, atol=1.0, equalNan=lambda draw: draw.random.random() < 0.5)(draw):
        for name in ("self", "other"):
            if sample[name].is_floating_point():
                sample[name] = (sample[name] * 8).round() / 8
        yield {**sample, "out": torch.bool}


def is_close(self, other, rtol, atol, equalNan):
    return torch.isclose(self.double(), other.double(), rtol, atol, equalNan)


def where_samples(draw: Draw):
    for sample in binary()(draw):
        shape = torch.broadcast_shapes(sample["self"].shape, sample["other"].shape)
        shape = shape[draw.random.choice((0, 0, 1)) :]
        yield {**sample, "condition": draw.tensor(shape, draw.choose("condition"), 0, 2)}


def where(condition, self, other):
    dtype = self.dtype if self.dtype == other.dtype else torch.promote_types(self.dtype, other.dtype)
    return torch.as_tensor(np.where(condition.numpy(), self.to(dtype).numpy(), other.to(dtype).numpy()))


row(
    "IsClose",
    samples=close_samples,
    reference=is_close,
    errors=[WRONG_OUT, refusal("other", other=torch.ones(1).half()), refusal("BOOL", out=torch.ones(1))],
)
row(
    "SWhere",
    samples=where_samples,
    reference=where,
    lead="self",
    exact=True,
    signed_zeros=True,
    errors=[refusal("broadcast", condition=torch.ones(99, dtype=torch.bool)), refusal("out", out=torch.ones(9, 9, 9))],
)


def clamp_samples(draw: Draw):
    for sample in unary(clipValueMin=Draw.scalar, clipValueMax=Draw.scalar)(draw):
        yield sample
        yield {**sample, draw.random.choice(("clipValueMin", "clipValueMax")): None}
    if not draw.dtype.is_floating_point:
        yield {"self": draw.tensor((70,)), "clipValueMin": -2.5, "clipValueMax": 40, "out": torch.float32}


def bounded_by(scalar: str):
    """The older chips clamp in the dtype of `out`, which must then hold the operands."""

    def samples(draw: Draw):
        for sample in with_scalar(scalar=scalar)(draw):
            yield sample | {"self": sample["self"].clamp(0), scalar: 2} if is_narrowed(sample) else sample

    def is_narrowed(sample):
        is_integer = [not it.is_floating_point() for it in (sample["self"], torch.as_tensor(sample[scalar]))]
        return sample.get("out") == ANY and all(is_integer) and sample["self"].dtype.is_signed

    return samples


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
    errors=[NO_BOUND, refusal("out", **FLOAT_TO_INTEGER)],
)
row("ClampMin", samples=unary(clipValueMin=Draw.scalar), reference=torch.clamp_min, exact=True)
row(
    "ClampMax",
    samples=bounded_by("clipValueMax"),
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


def hardtanh_samples(draw: Draw):
    yield from unary(clipValueMin=lambda draw: draw.scalar(high=1), clipValueMax=lambda draw: draw.scalar(low=1))(draw)
    yield {"self": draw.specials(), "clipValueMin": -1, "clipValueMax": 256}


def hardtanh(self, clipValueMin, clipValueMax):
    return (self if self.is_floating_point() else self.long()).clamp(clipValueMin, clipValueMax).to(self.dtype)


row(
    "Hardtanh",
    samples=hardtanh_samples,
    reference=hardtanh,
    exact=True,
    errors=[refusal("clipValueMin", clipValueMin=2, clipValueMax=1), refusal("out", **FLOAT_TO_INTEGER)],
)
