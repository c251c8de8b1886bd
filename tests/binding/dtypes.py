"""The catalogue's dtypes, and conversion between PyTorch's tensors and raw elements."""

import math
from dataclasses import dataclass

import numpy as np
import torch


@dataclass(frozen=True, eq=False)
class DType:
    name: str  # In the catalogue.
    code: int  # aclDataType
    bits: int
    carrier: torch.dtype  # Holds its values.
    table: tuple[float, ...] | None = None  # For a type that PyTorch lacks, the value of each bit pattern.

    @property
    def key(self) -> torch.dtype | str:
        """What rows call it: PyTorch's dtype if there is one, else its name."""
        return self.name if self.table else self.carrier

    @property
    def raw(self) -> np.dtype:
        """A NumPy type that moves one element unchanged. A packed element takes a whole byte."""
        return np.dtype("V16" if self.bits == 128 else f"u{max(self.bits // 8, 1)}")

    @property
    def is_inexact(self) -> bool:
        return self.carrier.is_floating_point or self.carrier.is_complex


def _hifloat8(pattern: int) -> float:
    """After the sign, a prefix code gives the width of the exponent, whose magnitude has a hidden leading one."""
    sign, bits = -1.0 if pattern >> 7 else 1.0, f"{pattern & 0x7F:07b}"
    if bits == "0000000":
        return math.nan if sign < 0 else 0.0
    if bits == "1101111":
        return sign * math.inf
    if bits.startswith("0000"):
        return sign * 2.0 ** (int(bits, 2) - 23)
    prefix, width = next(p for p in (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0)) if bits.startswith(p[0]))
    exponent, mantissa = bits[len(prefix) :][:width], bits[len(prefix) + width :]
    power = int("1" + exponent[1:], 2) * (-1 if exponent[0] == "1" else 1) if width else 0
    return sign * 2.0**power * (1 + int(mantissa, 2) / 2 ** len(mantissa))


def _with_negatives(*magnitudes: float) -> tuple[float, ...]:
    return (*magnitudes, *(-magnitude for magnitude in magnitudes))


ALL = (
    DType("f32", 0, 32, torch.float32),
    DType("f16", 1, 16, torch.float16),
    DType("bf16", 27, 16, torch.bfloat16),
    DType("f64", 11, 64, torch.float64),
    DType("i8", 2, 8, torch.int8),
    DType("i16", 6, 16, torch.int16),
    DType("i32", 3, 32, torch.int32),
    DType("i64", 9, 64, torch.int64),
    DType("u8", 4, 8, torch.uint8),
    DType("u16", 7, 16, torch.uint16),
    DType("u32", 8, 32, torch.uint32),
    DType("u64", 10, 64, torch.uint64),
    DType("bool", 12, 8, torch.bool),
    DType("c32", 33, 32, torch.complex32),
    DType("c64", 16, 64, torch.complex64),
    DType("c128", 17, 128, torch.complex128),
    DType("f8e5m2", 35, 8, torch.float8_e5m2),
    DType("f8e4m3", 36, 8, torch.float8_e4m3fn),
    DType("f8e8m0", 37, 8, torch.float8_e8m0fnu),
    DType("hif8", 34, 8, torch.float32, tuple(map(_hifloat8, range(256)))),
    DType("f4e2m1", 40, 4, torch.float32, _with_negatives(0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)),
    DType("f4e1m2", 41, 4, torch.float32, _with_negatives(*(step / 4 for step in range(8)))),
    DType("i4", 29, 4, torch.int8, (*range(8), *range(-8, 0))),
    DType("u1", 30, 1, torch.uint8, (0, 1)),
)

_BY_KEY = {key: dtype for dtype in ALL for key in (dtype, dtype.name, dtype.key)}


def of(key: DType | torch.dtype | str) -> DType:
    return _BY_KEY[key]


def encode(values: torch.Tensor, dtype: DType) -> np.ndarray:
    """The bit patterns of `values`, each of which `dtype` can hold."""
    if dtype.table:
        table = np.array(dtype.table, np.float32).view(np.uint32)
        order = table.argsort()
        wanted = torch.where(values.isnan(), math.nan, values.float()).numpy().view(np.uint32)
        return order[np.searchsorted(table[order], wanted)].astype(np.uint8)
    if values.numel() == 0:
        return np.empty(values.shape, dtype.raw)
    flat = torch.empty(values.numel(), dtype=values.dtype)
    flat.view(values.shape).copy_(values)
    return flat.view(torch.uint8).numpy().view(dtype.raw).reshape(values.shape)


def decode(raw: np.ndarray, dtype: DType) -> torch.Tensor:
    if raw.size == 0:
        return torch.empty(raw.shape, dtype=dtype.carrier)
    flat = raw.flatten()
    if dtype.table:
        return torch.tensor(dtype.table, dtype=dtype.carrier)[torch.from_numpy(flat).long()].view(raw.shape)
    return torch.from_numpy(flat.view(np.uint8)).view(dtype.carrier).view(raw.shape)
