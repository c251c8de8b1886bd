"""Evaluates a row's reference in float64, and so completes a sample with its outputs."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import torch

from codegen.catalogue import TENSOR_KINDS
from tests.binding import dtypes
from tests.conformance.draw import Draw
from tests.conformance.operand import ANY, Operand, as_operand, each, members
from tests.conformance.table import OF_ABSOLUTES, Row, bind


class Context(NamedTuple):
    """What a row's function gets if it has a parameter named `context`."""

    chip: str
    dtype: object  # Of the lead parameter.
    sample: dict  # As the row gave it, before widening.


@dataclass(frozen=True)
class Expected:
    values: torch.Tensor  # Not yet rounded to the output's dtype.
    magnitude: torch.Tensor | None
    precision: dtypes.DType  # The result's type before it is cast to the output's.


@dataclass(frozen=True)
class Case:
    row: Row
    context: Context
    arguments: dict  # Tensors are Operands with values, outputs too.
    inputs: dict  # As the reference saw them.
    expected: dict  # For each output that is passed, an Expected or a list of them.


def widen(values: torch.Tensor) -> torch.Tensor:
    if values.is_complex():
        return values.to(torch.complex128)
    if values.is_floating_point():
        return values.double()
    return values.long() if values.dtype in (torch.uint16, torch.uint32) else values


def normalise(row: Row, sample: dict) -> dict:
    """Turns the tensor arguments into Operands."""
    kinds = {parameter.name: parameter.kind for parameter in row.parameters}
    assert sample.keys() <= kinds.keys(), f"{row.operator.name} has no parameter {sample.keys() - kinds.keys()}"
    return {name: each(as_operand, value) if kinds[name] in TENSOR_KINDS else value for name, value in sample.items()}


def plain_inputs(row: Row, arguments: dict, convert=widen, convert_scalar=lambda number: number) -> dict:
    """The inputs as PyTorch takes them."""

    def scalar(value):
        return convert_scalar(value.item() if isinstance(value, torch.Tensor) else value)

    inputs = {}
    for parameter in row.inputs:
        assert parameter.optional or parameter.name in arguments, f"the sample lacks {parameter.name}"
        value = arguments.get(parameter.name)
        if parameter.kind in TENSOR_KINDS:
            value = each(lambda operand: convert(operand.values), value)
        elif parameter.kind in ("scalar", "scalar_list"):
            value = each(scalar, value)
        inputs[parameter.name] = value
    return inputs


def _absolute(values: torch.Tensor) -> torch.Tensor:
    values = widen(values)
    return values.abs() if values.is_floating_point() or values.is_complex() else values


def _call_per_output(row: Row, function, inputs: dict, context: Context) -> list:
    torch.set_default_dtype(torch.float64)  # For functions that turn integers into floats.
    try:
        results = bind(function, inputs, context=context)()
    finally:
        torch.set_default_dtype(torch.float32)
    if len(row.outputs) == 1:
        return [results]
    assert len(results) == len(row.outputs), f"expected {len(row.outputs)} results, got {len(results)}"
    return list(results)


def _magnitudes(row: Row, arguments: dict, inputs: dict, context: Context) -> list:
    if row.magnitude == OF_ABSOLUTES:
        absolutes = plain_inputs(row, arguments, _absolute, lambda n: n if isinstance(n, bool) else abs(n))
        return _call_per_output(row, row.reference, absolutes, context)
    return _call_per_output(row, row.magnitude, inputs, context)


def _is_inexact(values: torch.Tensor) -> bool:
    return values.is_floating_point() or values.is_complex()


def _result_dtype(result: torch.Tensor, candidates: list) -> torch.dtype:
    """The dtype that a float64 or complex128 result would have had: the promotion of the inexact candidates."""
    if not _is_inexact(result):
        return result.dtype
    inexact = [element.carrier for element in map(dtypes.of, candidates) if element.is_inexact and element.bits >= 16]
    dtype = reduce(torch.promote_types, inexact) if inexact else torch.float32
    return torch.promote_types(dtype, torch.complex32) if result.is_complex() else dtype.to_real()


def _expect(draw: Draw, name: str, given: Operand, result, magnitude, input_dtypes: list, target: Operand | None):
    """One output tensor and what it must hold. None if the result does not fit `target`, the input it overwrites."""
    result = torch.as_tensor(result)
    promoted = dtypes.of(_result_dtype(result, input_dtypes))
    if target is not None:
        is_meant = given.dtype == target.element.carrier
        if target.values.shape != result.shape or not (
            is_meant or torch.can_cast(result.dtype, target.element.carrier)
        ):
            return None
        operand = target
    elif given.values is not None:
        operand, result = given, result if name in draw.row.resized else result.expand(given.values.shape)
    else:
        if given.dtype == ANY:
            dtype = draw.choose(name, lambda listed: torch.can_cast(result.dtype, dtypes.of(listed).carrier))
        elif given.dtype is not None:
            dtype = given.dtype
        elif result.dtype == torch.int64 and draw.dtype in (torch.uint16, torch.uint32):
            dtype = draw.dtype
        else:
            dtype = _result_dtype(result, [draw.dtype] if dtypes.of(draw.dtype).is_inexact else input_dtypes)
        operand = replace(given, values=torch.empty(result.shape, dtype=dtypes.of(dtype).carrier), dtype=dtype)
    precision = promoted if given.dtype == ANY and promoted.is_inexact else operand.element
    magnitude = None if magnitude is None else (torch.as_tensor(magnitude) * 1.0).abs().double().expand(result.shape)
    return operand, Expected(result, magnitude, precision)


def evaluate(row: Row, draw: Draw, sample: dict, convert=widen) -> Case | None:
    """None for a sample of a base row that cannot be run in place."""
    context = Context(draw.chip, draw.dtype, sample)
    arguments = normalise(row, sample)
    inputs = plain_inputs(row, arguments, convert)
    tensors = [arguments.get(parameter.name) for parameter in row.inputs if parameter.kind in TENSOR_KINDS]
    input_dtypes = [operand.element for value in tensors for operand in members(value)]
    # A reference may update its arguments in place.
    private = {name: each(torch.clone, inputs[name]) for name in row.overwritten.values()}
    results = _call_per_output(row, row.reference, inputs | private, context)
    magnitudes = [None] * len(results)
    if row.magnitude and any(_is_inexact(torch.as_tensor(item)) for result in results for item in members(result)):
        magnitudes = _magnitudes(row, arguments, inputs, context)

    expected = {}
    for parameter, result, magnitude in zip(row.outputs, results, magnitudes, strict=True):
        name = parameter.name
        if result is None or (name in sample and sample[name] is None):
            arguments[name] = None
            continue
        count = len(members(result))
        given = Operand() if parameter.role == "inout" else arguments.get(name) or Operand()
        targets = members(arguments[row.overwritten[name]]) if name in row.overwritten else [None] * count
        columns = (given if isinstance(given, list) else [given] * count, members(result))
        pairs = [
            _expect(draw, name, operand, item, scale, input_dtypes, target)
            for operand, item, scale, target in zip(
                *columns, members(magnitude) or [None] * count, targets, strict=True
            )
        ]
        if None in pairs:
            assert row.forwarded, f"the reference's result does not fit {name}"
            return None
        is_list = parameter.kind == "tensor_list"
        arguments[name], expected[name] = ([pair[i] for pair in pairs] if is_list else pairs[0][i] for i in (0, 1))
    return Case(row, context, arguments, inputs, expected)
