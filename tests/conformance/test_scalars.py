"""Scalars that an integer tensor's dtype cannot hold."""

import itertools
import math

import pytest
import torch

from codegen.catalogue import CHIPS
from tests.binding import dtypes
from tests.binding.library import AclError
from tests.conformance.draw import Coverage, Draw
from tests.conformance.operand import as_operand, each, members
from tests.conformance.oracle import evaluate, normalise
from tests.conformance.runner import Placement
from tests.conformance.table import PARAM_INVALID, rows

INTEGERS = ("i8", "u8", "i16", "i32", "i64")

# These scalars' low bits decide the result's, which wraps as all integer arithmetic does. PyTorch takes them too.
OPERANDS = {"Adds", "Subs", "Rsubs", "AddV3", "Muls", "BitwiseAndScalar", "BitwiseOrScalar", "BitwiseXorScalar"}
OPERANDS |= {f"Foreach{name}Scalar{form}" for name in ("Add", "Sub", "Mul") for form in ("V2", "List")}

# The older chips compute these in the scalar's own dtype, and cast the result to that of `out`.
WIDENED = ("DivMods", "FloorDivides")

# Their scalars decide the size of the result, so they have cases of their own below.
RANGES = ("Arange", "Range")


def _scalars_of(row) -> list[str]:
    return [parameter.name for parameter in row.inputs if parameter.kind in ("scalar", "scalar_list")]


PAIRS = [
    pytest.param(chip, row, id=f"{name}-{chip}")
    for chip in CHIPS
    for name, row in rows().items()
    if _scalars_of(row) and not row.forwarded and name not in RANGES and set(row.lead_dtypes(chip)) & set(INTEGERS)
]


def _beyond(dtype: torch.dtype) -> list:
    """The low bits of each integer are a small number, which would pass for a valid argument."""
    integers = [sign * 2 ** (8 * dtype.itemsize) + 2 for sign in (1, -1)] if dtype.itemsize < 8 else []
    return [*integers, *([] if dtype.is_signed else [-2]), 2.0**100, -math.inf]


def _has_elements(sample: dict) -> bool:
    return all(value.numel() for value in sample.values() if isinstance(value, torch.Tensor))


def _widest(values: torch.Tensor) -> torch.Tensor:
    return values if values.dtype == torch.bool else values.double() if values.is_floating_point() else values.long()


def _run(device, row, arguments: dict) -> list[torch.Tensor] | AclError:
    with Placement(device, row, arguments) as placement, placement.call() as call:
        try:
            call.run()
        except AclError as error:
            assert error.status == PARAM_INVALID and not placement.changed(outputs_too=True), f"{placement}\n{error}"
            return error
        tensors = (it for out in row.outputs for it in members(placement.arguments[row.own_name(out.name)]))
        return [dtypes.decode(tensor.read()[0], tensor.dtype) for tensor in tensors]


def _exact_results(draw: Draw, sample: dict) -> list[torch.Tensor]:
    """The reference on int64, which holds the scalar."""
    wide = {
        name: each(_widened_operand, value) if isinstance(value, torch.Tensor | list) else value
        for name, value in sample.items()
    }
    case = evaluate(draw.row, draw, wide, _widest)
    return [it.values for out in draw.row.outputs for it in members(case.expected.get(out.name))]


def _widened_operand(value):
    return _widest(value) if isinstance(value, torch.Tensor) else value


def _may_wrap(row, parameter: str, value, dtype: torch.dtype) -> bool:
    if isinstance(value, float) or row.operator.name == "AddRelu":  # It would not keep the low bits of a negative sum.
        return False
    if row.operator.name in OPERANDS and parameter != "alpha":
        return True
    is_element = parameter in ("alpha", "value", "betaOptional", "alphaOptional") or "Addcmul" in row.operator.name
    return is_element and not dtype.is_signed and -256 < value < 0


@pytest.mark.parametrize("chip, row", PAIRS)
def test_gives_the_exact_result_or_refuses(device, chip, row, seed):
    for dtype in (name for name in INTEGERS if name in row.lead_dtypes(chip)):
        draw = Draw(Coverage(row, chip), dtype, f"{seed} {row.operator.name} {dtype}", large=False)
        sample = next(filter(_has_elements, itertools.chain.from_iterable(map(row.samples, itertools.repeat(draw)))))
        valid = evaluate(row, draw, sample).arguments
        for name in _scalars_of(row):
            for value in _beyond(draw.dtype):
                change = {name: [value] * len(sample[name]) if isinstance(sample.get(name), list) else value}
                results = _run(device, row, valid | change)
                may_wrap = _may_wrap(row, name, value, draw.dtype)
                if isinstance(results, AclError):
                    assert not may_wrap, f"{dtype} with {name} {value}: {results}"
                    continue
                for got, exact in zip(results, _exact_results(draw, sample | change), strict=True):
                    if isinstance(value, float) and row.operator.name == "Muls":
                        continue  # The older chips cast a float product, whatever its size.
                    is_cast = may_wrap or (row.operator.name in WIDENED and chip != "950" and isinstance(value, int))
                    wanted = exact.to(got.dtype) if is_cast or got.is_floating_point() else exact
                    torch.testing.assert_close(
                        got.double(),
                        wanted.double().reshape(got.shape),
                        rtol=1e-3 * got.is_floating_point(),
                        atol=0,
                        equal_nan=True,
                        msg=lambda text, case=f"{dtype} with {name} {value}": f"{case}: {text}",
                    )


BYTES = torch.tensor([-5, 0, 100], dtype=torch.int8)
UNSIGNED = torch.tensor([0, 7, 255], dtype=torch.uint8)
HALVES = torch.tensor([-math.inf, 1, math.inf], dtype=torch.float16)
MASK = torch.tensor([False, True, False])
LONGS = torch.tensor([-1, 0, 2**63 - 1])
HUGE = torch.tensor(2**64 - 1, dtype=torch.uint64)


def _arguments(row, given: dict, out: torch.Tensor) -> dict:
    outputs = {parameter.name: as_operand(out) for parameter in row.outputs if parameter.name not in given}
    return normalise(row, given) | outputs


@pytest.mark.parametrize("chip", ["910b", "950"])
@pytest.mark.parametrize(
    "name, given, expected",
    [
        ("ClampMax", {"self": BYTES, "clipValueMax": 300}, BYTES),
        ("Clamp", {"self": UNSIGNED, "clipValueMin": -1, "clipValueMax": 2**40}, UNSIGNED),
        ("ThresholdBackward", {"gradOutput": BYTES, "self": BYTES, "threshold": 300}, BYTES * 0),
        ("ThresholdBackward", {"gradOutput": BYTES, "self": BYTES, "threshold": math.inf}, BYTES * 0),
        ("ThresholdBackward", {"gradOutput": BYTES, "self": BYTES * 0 - 128, "threshold": -129}, BYTES),
        ("LtScalar", {"self": BYTES, "other": 300}, BYTES.long() < 300),
        ("EqScalar", {"self": UNSIGNED, "other": -1}, UNSIGNED.long() == -1),
        ("GtScalar", {"self": HALVES, "other": 1e9}, HALVES.double() > 1e9),
        ("EqScalar", {"self": HALVES.float(), "other": 1e300}, torch.zeros(3).bool()),
        ("Adds", {"self": UNSIGNED, "other": -1, "alpha": 1}, UNSIGNED - 1),
        ("BitwiseAndScalar", {"self": BYTES.int(), "other": 0xFFFFFFFF}, BYTES.int()),
        ("InplaceMaskedFillScalar", {"selfRef": HALVES, "mask": MASK, "value": -1e9}, HALVES.where(~MASK, -math.inf)),
        ("InplaceFillScalar", {"selfRef": BYTES, "value": -128.9}, BYTES * 0 - 128),
        ("Arange", {"start": 2**31 - 2, "end": 2**31, "step": 1}, torch.tensor([2**31 - 2, 2**31 - 1]).int()),
    ],
)
def test_takes(device, name, given, expected):
    row = rows()[name]
    results = _run(device, row, _arguments(row, given, expected))
    assert not isinstance(results, AclError) and torch.equal(results[0], expected), results


@pytest.mark.parametrize("chip", ["910b", "950"])
@pytest.mark.parametrize(
    "name, given, out, words",
    [
        (
            "ClampMax",
            {"self": BYTES, "clipValueMax": -300},
            BYTES,
            "clipValueMax must be in the range of DT_INT8, got -300",
        ),
        ("InplaceFillScalar", {"selfRef": BYTES, "value": 128}, BYTES, "value"),
        ("InplaceFillScalar", {"selfRef": BYTES, "value": math.nan}, BYTES, "value"),
        ("InplaceFillScalar", {"selfRef": LONGS, "value": HUGE}, LONGS, "common dtype"),
        ("Arange", {"start": 2**31 - 2, "end": 2**31 + 1, "step": 1}, BYTES.int(), "end"),
        ("Range", {"start": -(2**31) - 1, "end": -(2**31) + 1, "step": 1}, BYTES.int(), "start"),
    ],
)
def test_refuses(device, name, given, out, words):
    row = rows()[name]
    error = _run(device, row, _arguments(row, given, out))
    assert isinstance(error, AclError) and words in error.message, error
