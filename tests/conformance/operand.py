"""A tensor argument of a sample."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from tests.binding import dtypes

# As an output's dtype: any listed one to which the result may be cast.
ANY = "any"


@dataclass(frozen=True)
class Operand:
    """A plain tensor stands for Operand(values), and for an output a plain dtype stands for Operand(dtype=...)."""

    values: torch.Tensor | None = None  # An output without values takes the shape of the reference's result.
    dtype: object = None  # A key of `dtypes.of`, if not that of the values.
    format: str = "ND"
    dense: bool = False  # Never strided.
    pack: Callable[[torch.Tensor], torch.Tensor] | None = None  # For a private format, makes the storage of values.

    @property
    def element(self) -> dtypes.DType:
        return dtypes.of(self.values.dtype if self.dtype is None else self.dtype)

    def zeros(self, shape=None, dtype=None) -> "Operand":
        """A plain operand of zeros that differs in shape or dtype."""
        element = self.element if dtype is None else dtypes.of(dtype)
        values = torch.zeros(self.values.shape if shape is None else shape, dtype=element.carrier)
        return replace(self, values=values, dtype=element, pack=None)


def as_operand(value) -> Operand:
    if isinstance(value, Operand):
        return value
    return Operand(value) if isinstance(value, torch.Tensor) else Operand(dtype=value)


def each(function, value):
    """Applies `function` to a tensor argument, or to each member of a list. None stays None."""
    if value is None:
        return None
    return [function(item) for item in value] if isinstance(value, list | tuple) else function(value)


def members(value) -> list:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
