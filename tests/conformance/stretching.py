"""A row's samples with axes of any length. Tensors are only described, so that none needs memory or a reference."""

import ctypes
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch

from codegen.catalogue import TENSOR_KINDS
from tests.binding.dtypes import DType
from tests.binding.library import Device
from tests.binding.tensor import FORMATS, dense
from tests.conformance.draw import Coverage, Draw
from tests.conformance.operand import Operand, each, members
from tests.conformance.oracle import Case, evaluate
from tests.conformance.table import Row

_STEP = 60  # A multiple of the samples' strides and groups, so that every size grows evenly with an axis.
_MOST_ELEMENTS = 5000


@dataclass(frozen=True)
class Sketch:
    """Stands in for a DeviceTensor in a Call."""

    device: Device
    dtype: DType
    shape: tuple[int, ...]
    format: str = "ND"
    strides: tuple[int, ...] | None = None
    address: int | None = None

    def __repr__(self) -> str:
        return f"{self.dtype.name}{list(self.shape)}{f' strides {list(self.strides)}' if self.strides else ''}"

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.bits // 8

    def create_handle(self) -> int:
        rank = len(self.shape)
        shape, strides = (
            (ctypes.c_int64 * rank)(*it) for it in (self.shape, self.strides or dense(self.shape).strides)
        )
        description = (shape, rank, self.dtype.code, strides, 0, FORMATS[self.format], shape, rank, self.address)
        return self.device.api.aclCreateTensor(*description)


def _sizes(case: Case) -> list[int]:
    """Every size of a tensor and every integer argument, in the order in which `sketched` takes them."""
    sizes = []
    for parameter in case.row.parameters:
        for item in members(case.arguments.get(parameter.name)):
            if parameter.kind in TENSOR_KINDS:
                sizes += item.values.shape
            elif parameter.kind in ("value", "int_array") and type(item) is int:
                sizes.append(item)
    return sizes


def sketched(device: Device, case: Case, sizes: list[int]) -> dict:
    """The case's arguments with these sizes, by the operator's own names."""
    remaining = iter(sizes)

    def sketch(operand: Operand) -> Sketch:
        return Sketch(
            device, operand.element, tuple(next(remaining) for _ in operand.values.shape), case.row.format_of(operand)
        )

    arguments = {}
    for parameter in case.row.parameters:
        value = case.arguments.get(parameter.name)
        if parameter.kind in TENSOR_KINDS:
            value = each(sketch, value)
        elif parameter.kind in ("value", "int_array"):
            value = each(lambda item: next(remaining) if type(item) is int else item, value)
        arguments.setdefault(case.row.own_name(parameter.name), value)
    return arguments


@dataclass(frozen=True)
class Axis:
    """All dims of one size, and what follows from them."""

    size: int
    sizes: list[int]
    slopes: list[int]  # What each gains when the axis gains _STEP.

    def at(self, length: int) -> list[int]:
        steps = (length - self.size) // _STEP
        return [size + slope * steps for size, slope in zip(self.sizes, self.slopes, strict=True)]

    def emptied(self, sizes: list[int]) -> list[int]:
        is_multiple = (slope * self.size == size * _STEP for size, slope in zip(self.sizes, self.slopes, strict=True))
        return [0 if empties else size for size, empties in zip(sizes, is_multiple, strict=True)]


def _longer(row: Row, sample: dict, size: int, with_numbers: bool) -> dict:
    def grow(item):
        if isinstance(item, Operand):
            return replace(item, values=grow(item.values))
        if not torch.is_tensor(item):
            return item
        for dim in (dim for dim, length in enumerate(item.shape) if length == size):
            item = torch.cat([item] * (_STEP // size + 2), dim).narrow(dim, 0, size + _STEP)
        return item

    longer = dict(sample)
    for parameter in (it for it in row.parameters if it.name in sample):
        if parameter.kind in TENSOR_KINDS:
            longer[parameter.name] = each(grow, sample[parameter.name])
        elif with_numbers and parameter.kind in ("value", "int_array"):
            longer[parameter.name] = each(lambda n: n + _STEP if n == size else n, sample[parameter.name])
    return longer


def _axes(draw: Draw, case: Case, shapes: list[torch.Size]) -> Iterator[Axis]:
    sizes = _sizes(case)
    for size in sorted({size for shape in shapes for size in shape if size > 1}):
        if any(shape.count(size) > 2 for shape in shapes):
            continue
        slopes = [[_STEP if it == size else 0 for it in sizes]]
        # PyTorch's gradients trust their arguments to fit each other, and may crash if they do not.
        for with_numbers in () if re.search("Backward|Grad", case.row.operator.name) else (False, True):
            try:
                longer = evaluate(case.row, draw, _longer(case.row, case.context.sample, size, with_numbers))
                slopes.append([new - old for old, new in zip(sizes, _sizes(longer), strict=True)])
                break
            except (RuntimeError, IndexError, ValueError, AssertionError, AttributeError):
                continue  # The tensors no longer fit each other.
        for distinct in dict.fromkeys(map(tuple, slopes)):
            yield Axis(size, sizes, list(distinct))


def stretchable(row: Row, chip: str, dtype: str, seed: int, count: int) -> Iterator[tuple[Case, list[Axis]]]:
    """Up to `count` small samples, with their axes. The operator may refuse what these give."""
    draw = Draw(Coverage(row, chip), dtype, f"{seed} {row.operator.name} {dtype}", large=False)

    def usable(sample: dict) -> Iterator[tuple[Case, list[Axis]]]:
        if case := evaluate(row, draw, sample):
            tensors = (case.arguments.get(it.name) for it in row.parameters if it.kind in TENSOR_KINDS)
            operands = [operand for value in tensors for operand in members(value)]
            shapes = [operand.values.shape for operand in operands]
            if 1 < max(map(math.prod, shapes), default=0) <= _MOST_ELEMENTS and not any(it.pack for it in operands):
                yield case, list(_axes(draw, case, shapes))

    return itertools.islice((found for sample in row.samples(draw) for found in usable(sample)), count)
