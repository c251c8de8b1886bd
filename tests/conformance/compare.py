"""Decides whether a result is close enough to the oracle's. The tolerances live here and nowhere else."""

import numpy as np
import torch

from tests.binding import dtypes
from tests.conformance.oracle import Expected, widen

# Units in the last place, from the unrounded result. For a complex number they are units of its modulus.
ULPS = {"f32": 4, "f64": 4, "c64": 8, "c128": 8}
NARROW_ULPS = 1  # Types under 32 bits are computed in fp32 and rounded once.

# A row's magnitude allows this many roundings of that size, in the type that accumulates.
ROUNDINGS = 4


def _round(values: torch.Tensor, dtype: dtypes.DType) -> torch.Tensor:
    """PyTorch cannot round to the types that it lacks, so their references must."""
    return (values.real if values.is_complex() and _is_real(dtype) else values).to(dtype.carrier)


def _is_real(dtype: dtypes.DType) -> bool:
    return not dtype.carrier.is_complex and dtype.carrier != torch.bool


def _numbers(values: torch.Tensor) -> np.ndarray:
    return widen(values).resolve_conj().resolve_neg().reshape(-1).numpy()


def _ulps(exact: np.ndarray, dtype: dtypes.DType) -> np.ndarray:
    info = torch.finfo(dtype.carrier)
    _, exponent = np.frexp(np.maximum(np.abs(exact), info.tiny))
    return np.ldexp(ULPS.get(dtype.name, NARROW_ULPS) * info.eps / 2, exponent)


def _tolerance(exact: np.ndarray, magnitude: np.ndarray | None, dtype: dtypes.DType, precision: dtypes.DType):
    tolerance = _ulps(exact, dtype)
    if precision is not dtype:
        tolerance += _ulps(exact, precision)
    if magnitude is not None:
        is_double = {dtype.name, precision.name} <= {"f64", "c128"}
        eps = torch.finfo(torch.float64 if is_double else torch.float32).eps
        tolerance += ROUNDINGS * eps * np.nan_to_num(magnitude, nan=0, posinf=0)
    return tolerance


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first == second) | ((first != first) & (second != second))


def mismatches(got: torch.Tensor, dtype: dtypes.DType, expected: Expected, exact=False, signed_zeros=False):
    """The flat indices of the wrong elements."""
    if dtype.name == "bool":  # Any byte but 0 and 1 is wrong.
        return np.flatnonzero(_numbers(got.view(torch.uint8)) != _numbers(_round(expected.values, dtype)))
    actual, rounded = _numbers(got), _numbers(_round(expected.values, dtype))
    right = _same(actual, rounded)
    if dtype.is_inexact and not right.all():
        if expected.precision is not dtype:
            right |= _same(actual, _numbers(_round(_round(expected.values, expected.precision), dtype)))
        if not exact:
            wanted = _numbers(expected.values).astype(np.result_type(np.float64, _numbers(expected.values)), copy=False)
            magnitude = None if expected.magnitude is None else _numbers(expected.magnitude)
            with np.errstate(all="ignore"):
                close = np.abs(actual - wanted) <= _tolerance(wanted, magnitude, dtype, expected.precision)
            right |= close & np.isfinite(wanted)
    if signed_zeros and dtype.carrier.is_floating_point:
        right &= (actual != 0) | (rounded != 0) | (np.signbit(actual) == np.signbit(rounded))
    return np.flatnonzero(~right)
