"""The seeded source from which a row makes its samples."""

import math
import random
from collections import Counter, defaultdict

import numpy as np
import torch

from tests.binding import dtypes
from tests.conformance import combinations
from tests.conformance.operand import Operand
from tests.conformance.table import Row

_BROADCAST_CHANCE = 0.15


class Coverage:
    """The dtypes with which each parameter of one operator was called on one chip, and their combinations."""

    def __init__(self, row: Row, chip: str):
        self.row, self.chip = row, chip
        self.calls = defaultdict(Counter)
        self.combinations = []

    def record(self, name: str, dtype) -> None:
        self.calls[self.row.own_name(name)][dtypes.of(dtype).name] += 1

    def missing(self) -> list[str]:
        unused = (it for it in combinations.listed(self.row, self.chip) if it not in self.combinations)
        return [str(combination) for combination in unused] + [
            f"{parameter.name}: {name}"
            for parameter in self.row.operator.parameters
            for name in (parameter.dtypes[self.chip] if parameter.dtypes else ())
            if not self.calls[parameter.name][name]
        ]


class Draw:
    def __init__(self, coverage: Coverage, dtype: str, seed: str, large: bool, broadcasts: bool = True):
        self.row, self.chip = coverage.row, coverage.chip
        self.dtype = dtypes.of(dtype).key  # Of the row's lead parameter.
        self.large = large  # Whether to add a sample that is large enough for several blocks.
        self.random = random.Random(seed)
        self._numbers = np.random.default_rng(self.random.getrandbits(64))
        self._coverage = coverage
        self._broadcasts = broadcasts

    def listed(self, parameter: str) -> list:
        """The dtypes that the catalogue lists for a parameter on this chip."""
        return [dtypes.of(name).key for name in self._coverage.row.listed(parameter, self.chip)]

    def choose(self, parameter: str, accept=lambda dtype: True):
        """One of the parameter's listed dtypes that `accept` takes, one not yet used if possible. None if none."""
        calls = self._coverage.calls[self._coverage.row.own_name(parameter)]
        accepted = [dtype for dtype in self.listed(parameter) if accept(dtype)]
        unused = [dtype for dtype in accepted if not calls[dtypes.of(dtype).name]]
        return self.random.choice(unused or accepted or [None])

    def shapes(self, min_rank=0, max_rank=8, empty=True) -> list[tuple[int, ...]]:
        """Ragged shapes of several ranks, the lowest and highest among them; an empty one; at times a large one."""
        pick = self.random.randint
        shapes = [(pick(2, 6), pick(17, 70)), (), (pick(65, 300),), tuple(pick(1, 7) for _ in range(pick(3, 5)))]
        shapes.append(tuple(self.random.sample([1, 1, 2, 2, 2, 2, 3, 3], 8)))
        if empty and max_rank > 0:
            shapes.append(self.random.choice([(0,), (3, 0), (0, 5), (2, 0, 4)]))
        if self.large:
            shapes.append((pick(150, 170), pick(830, 900)))
        return [self._with_rank(shape, min_rank, max_rank) for shape in shapes]

    def tensor(self, shape, dtype=None, low=None, high=None):
        """Uniform values: by default floats within ±4 and integers within ±100, `high` included.

        At times one axis is a broadcast, with stride 0. A dtype that PyTorch lacks gives an Operand.
        """
        element = dtypes.of(self.dtype if dtype is None else dtype)
        shape = tuple(shape)
        drawn = list(shape)
        if self._broadcasts and shape and 0 not in shape and self.random.random() < _BROADCAST_CHANCE:
            drawn[self.random.randrange(len(shape))] = 1
        extent = 4 if element.is_inexact else 100
        values = self._uniform(drawn, element, -extent if low is None else low, extent if high is None else high)
        values = values.expand(shape)
        return Operand(values, element) if element.table else values

    def terms(self, shape):
        """For long fp32 sums. No axis is constant, since the rounding errors of equal terms all lean one way."""
        while 0 in (drawn := self.tensor(shape)).stride() and drawn.numel() > 0:
            pass
        return drawn

    def specials(self, dtype=None):
        """A vector of edge values: NaN, infinities, both zeros and subnormals, or an integer type's extremes."""
        element = dtypes.of(self.dtype if dtype is None else dtype)
        carrier = element.carrier
        if element.table:
            return Operand(torch.tensor(element.table, dtype=carrier), element)
        if carrier == torch.bool:
            return torch.tensor([False, True])
        if carrier.is_complex:  # Libraries disagree on complex infinities.
            return torch.tensor([1, -1, 1j, -1j, 0.5 - 3j, -0.001 + 9j], dtype=torch.complex128).to(carrier)
        if carrier.is_floating_point:
            info = torch.finfo(carrier)
            sizes = [0, info.tiny * info.eps, info.tiny, 2**-12, 0.5, 1, 3, 20, 100, math.sqrt(info.max) / 2, math.inf]
            values = [math.nan, *sizes, *(-float(size) for size in sizes)]
            return torch.tensor(values, dtype=torch.float64).to(carrier)
        info = torch.iinfo(carrier)
        values = {info.min, info.min + 1, max(info.min, -1), 0, 1, 2, info.max - 1, info.max}
        return torch.tensor(sorted(values), dtype=carrier)

    def scalar(self, dtype=None, low=-4, high=4):
        """A nonzero scalar of the dtype's kind, which every dtype of that kind holds exactly.

        It is a Python number, which is passed in 64 bits, or a 0-d tensor of the dtype itself.
        """
        carrier = dtypes.of(self.dtype if dtype is None else dtype).carrier
        if carrier == torch.bool:
            return self.random.random() < 0.7
        if carrier.is_floating_point or carrier.is_complex:
            value = self.random.randint(math.ceil(low * 8), math.floor(high * 8)) / 8 or float(high)
            value = complex(value, self.random.randint(-8, 8) / 4) if carrier.is_complex else value
        else:
            value = self.random.randint(math.ceil(low if carrier.is_signed else max(low, 0)), int(high)) or int(high)
        is_loner = carrier in (torch.uint16, torch.uint32, torch.uint64)  # It has no dtype in common with int64.
        return torch.tensor(value, dtype=carrier) if self.random.random() < 0.5 or is_loner else value

    def _uniform(self, shape, element: dtypes.DType, low, high) -> torch.Tensor:
        carrier = element.carrier
        if element.table:
            values = self._numbers.choice([value for value in element.table if low <= value <= high], shape)
        elif carrier == torch.bool:
            values = self._numbers.integers(0, 2, shape)
        elif carrier.is_complex:
            values = self._numbers.uniform(low, high, shape) + 1j * self._numbers.uniform(low, high, shape)
        elif carrier.is_floating_point:
            values = self._numbers.uniform(low, high, shape)
        else:
            info = torch.iinfo(carrier)
            bounds = math.ceil(max(low, info.min)), math.floor(min(high, info.max, 2**63 - 1))
            values = self._numbers.integers(*bounds, shape, endpoint=True)
        return torch.from_numpy(np.asarray(values)).to(carrier)

    def _with_rank(self, shape, min_rank: int, max_rank: int) -> tuple[int, ...]:
        while len(shape) > max_rank:
            shape = (shape[0] * shape[1], *shape[2:]) if len(shape) > 1 else ()
        extra = 1 if math.prod(shape) > 1000 else 2
        return (*(self.random.randint(1, extra) for _ in range(min_rank - len(shape))), *shape)
