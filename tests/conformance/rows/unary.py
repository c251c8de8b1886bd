import torch

from tests.conformance import refusal, row, unary

WRONG_OUT = [refusal("out", self=torch.ones(2, 3), out=torch.ones(3, 2))]

row(
    "Abs",
    samples=unary(),
    reference=lambda x: x if x.dtype == torch.bool else x.abs(),
    signed_zeros=True,
    errors=WRONG_OUT,
)
row("Exp", samples=unary(mixed=True), reference=torch.exp, errors=WRONG_OUT)
