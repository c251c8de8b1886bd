"""The table of cases, from the files in cases/."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from tests.conformance.draw import Coverage, Draw
from tests.conformance.table import Row, import_all, rows

MEGA = 1 << 20


class BenchDraw(Draw):
    def __init__(self, row: Row, chip: str, dtype: str, seed: int, scale: float = 1):
        super().__init__(Coverage(row, chip), dtype, f"{seed} {row.operator.name}", large=True, broadcasts=False)
        self._varies, self._scale = seed != 0, scale

    def size(self, nominal: int, multiple: int = 1) -> int:
        """`nominal` under seed 0, and otherwise a size within a fifth of it."""
        size = nominal * self._scale * (self.random.uniform(0.8, 1.2) if self._varies else 1)
        return max(round(size / multiple), 1) * multiple


@dataclass(frozen=True)
class BenchCase:
    operator: str
    label: str
    dtype: str
    sample: Callable[[BenchDraw], dict]
    peer: Callable | None = None  # By default the conformance row's reference.
    flops: Callable | None = None  # Of the inputs and outputs. Without it, the case is bound by memory.
    traffic: Callable | None = None  # Bytes that must move, if not those of all its tensors once.
    chip: str = "910b"
    native: bool = False  # The peer comes from peers.py.

    @property
    def name(self) -> str:
        return f"{self.operator} {self.label} {self.dtype}"

    @property
    def row(self) -> Row:
        return rows()[self.operator]


_cases: list[BenchCase] = []


def case(operator: str, label: str, sample, *, dtypes=("f32", "f16"), **options) -> None:
    """Adds a case for each dtype. The options are BenchCase's fields."""
    _cases.extend(BenchCase(operator, label, dtype, sample, **options) for dtype in dtypes)


@functools.cache
def cases() -> dict[str, BenchCase]:
    import_all("tests.bench.cases")
    return {case.name: case for case in _cases}
