import torch

from tests.conformance import ANY, binary, refusal, row, truncated, with_scalar
from tests.conformance.rows.arithmetic import ERRORS

MOSTLY_POSITIVE = {"low": -1, "high": 20}


def of_floats(function):
    def reference(first, second):
        return function(*(torch.as_tensor(value).double() for value in (first, second)))

    return reference


def larger_term(self, other):
    """The result is the larger operand plus up to 1, which may cancel."""
    return torch.maximum(self.double(), other.double()).abs() + 1


def log_sum_samples(draw):
    for sample in binary(special=draw.dtype != torch.float64)(draw):
        usual = draw.dtype if draw.dtype in draw.listed("out") else torch.float32
        yield sample | {"out": draw.choose("out") if sample.get("out") == ANY else usual}


def in_output_dtype(function):
    """The operands are first cast to the dtype of `out`."""
    return lambda self, other, context: function(*(it.to(context.sample["out"]).double() for it in (self, other)))


xlogy, xlog1py = of_floats(torch.xlogy), of_floats(torch.special.xlog1py)

row(
    "XLogYTensor",
    samples=truncated(binary(**MOSTLY_POSITIVE), self=[3, 1], other=[9, 2]),
    reference=xlogy,
    errors=ERRORS[:2],
)
row("XLogYScalarOther", samples=with_scalar(), reference=xlogy)
row("XLogYScalarSelf", samples=with_scalar("other", "self", **MOSTLY_POSITIVE), reference=xlogy)
row(
    "Xlog1py",
    samples=binary("x", "y", "z", mixed=False, **MOSTLY_POSITIVE),
    reference=xlog1py,
    magnitude=xlog1py,
    errors=[refusal("y", y=torch.ones(1).half())],
)
for name in ("LogAddExp", "LogAddExp2"):
    reference = in_output_dtype(getattr(torch, name.lower()))
    row(name, samples=log_sum_samples, reference=reference, magnitude=larger_term, errors=ERRORS[:2])
