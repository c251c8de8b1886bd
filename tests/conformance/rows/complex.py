import torch

from tests.conformance import binary, refusal, row, several, truncated, unary
from tests.conformance.rows.arithmetic import ERRORS


def angle(x):
    """As PyTorch documents it, and its vector code does not: -0 is not negative."""
    return torch.angle(x + 0)


def polar(input, angle):
    return torch.polar(*torch.broadcast_tensors(input, angle))


row(
    "Complex",
    samples=binary("real", "imag", mixed=False, special=False),
    reference=torch.complex,
    exact=True,
    errors=[refusal("imag", imag=torch.ones(1).half()), refusal("out", out=torch.ones(1, dtype=torch.complex128))],
)
row("Polar", samples=several("input", "angle", broadcast=True, special=False), reference=polar)
row("Real", samples=unary(), reference=torch.real, exact=True, errors=[refusal("out", out=torch.ones(1).half())])
row("AngleV2", samples=unary("x", mixed=True), reference=angle, errors=[refusal("out", out=torch.ones(9, 9, 9))])
row(
    "Atan2",
    samples=truncated(binary(), self=[1, 9], other=[2, 1]),
    reference=torch.atan2,
    signed_zeros=True,
    errors=ERRORS[:2],
)
