"""Compares the C ABI with PyTorch. A file in rows/ needs only these names; docs/internals/testing.md describes them."""

from tests.conformance.draw import Draw
from tests.conformance.operand import ANY, Operand
from tests.conformance.samples import binary, several, truncated, unary, with_scalar
from tests.conformance.table import OF_ABSOLUTES, PARAM_INVALID, PARAM_NULLPTR, refusal, row

__all__ = [
    "ANY",
    "OF_ABSOLUTES",
    "PARAM_INVALID",
    "PARAM_NULLPTR",
    "Draw",
    "Operand",
    "binary",
    "refusal",
    "row",
    "several",
    "truncated",
    "unary",
    "with_scalar",
]
