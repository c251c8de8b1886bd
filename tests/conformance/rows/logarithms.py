import torch

from tests.conformance import binary, refusal, row, with_scalar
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
    """The result is cast to a float even from double."""
    for sample in binary(special=draw.dtype != torch.float64)(draw):
        yield sample if draw.dtype in draw.listed("out") else {**sample, "out": torch.float32}


xlogy, xlog1py = of_floats(torch.xlogy), of_floats(torch.special.xlog1py)

row("XLogYTensor", samples=binary(**MOSTLY_POSITIVE), reference=xlogy, errors=ERRORS[:2])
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
    reference = of_floats(getattr(torch, name.lower()))
    row(name, samples=log_sum_samples, reference=reference, magnitude=larger_term, errors=ERRORS[:2])
