"""Single calls whose outcome CANN's sources fix: how a scalar is promoted, where it is rounded, and what is refused."""

import math

import pytest
import torch

from tests.binding.library import AclError
from tests.conformance.calls import run
from tests.conformance.operand import Operand
from tests.conformance.table import PARAM_INVALID

F16, BF16, F32, F64, C64 = torch.half, torch.bfloat16, torch.float, torch.double, torch.cfloat
I8, U8, I16, I32, I64 = torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64
OLDER, ALL = "310p 910b", "310p 910b 950"


def of(dtype, *values) -> torch.Tensor:
    return torch.tensor(values, dtype=dtype)


def half(value: float) -> float:
    return of(F16, value).item()


def single(value: float) -> float:
    return of(F32, value).item()


def truth(*values) -> torch.Tensor:
    return of(torch.bool, *values)


def tagged(format: str, *shape, dtype=F32) -> Operand:
    return Operand(torch.ones(shape, dtype=dtype), format=format)


def on_chips(cases):
    return [pytest.param(chip, *case, id=f"{case[0]}-{chip}") for chips, *case in cases for chip in chips.split()]


TENTH, HUNDRED, ONES = of(F16, 0.1), of(F16, 100), torch.ones(2, 3)
NINE_DIMS = (1,) * 7 + (2, 2)

# The chips, the operator, its arguments in order without the outputs, and the first output.
RESULTS = [
    (ALL, "EqScalar", (TENTH, 0.1), truth(True)),
    (ALL, "NeScalar", (TENTH, 0.1), truth(False)),
    ("910b 950", "EqScalar", (of(BF16, 0.1), 0.1), truth(True)),
    (ALL, "LtScalar", (TENTH, 0.1), truth(False)),
    (OLDER, "GeScalar", (TENTH, 0.1), truth(False)),
    ("950", "GeScalar", (TENTH, 0.1), truth(True)),
    (OLDER, "GeScalar", (of(F32, 100.1), 100.1), truth(False)),
    (OLDER, "GtScalar", (of(F32, 100.3), 100.3), truth(True)),
    (ALL, "GtScalar", (of(F32, 0.1), 0.1), truth(False)),
    ("950", "EqTensor", (TENTH, torch.tensor(0.1)), truth(True)),
    (OLDER, "EqTensor", (TENTH, torch.tensor(0.1)), truth(False)),
    (ALL, "IsFinite", (of(I64, 1),), truth(True)),
    (OLDER, "Rsubs", (of(F16, 50), 50.01, 1), of(F16, 0)),
    ("950", "Rsubs", (of(F16, 50), 50.01, 1), of(F16, single(50.01) - 50)),
    (OLDER, "Subs", (of(F16, 50), 50.01, 1), of(F16, 0)),
    (OLDER, "Muls", (of(F16, 3), 0.1), of(F16, 3 * half(0.1))),
    ("950", "Muls", (of(F16, 3), 0.1), of(F16, 0.3)),
    (OLDER, "Muls", (of(I32, 3), 2.5), of(I32, 7)),
    ("950", "Mul", (of(F32, 3), of(F32, 2.5)), of(I32, 7)),
    (ALL, "Addcmul", (of(I32, 1), of(I32, 2), of(I32, 3), 2.5), of(I32, 13)),
    (OLDER, "FloorDivides", (of(U8, 100), 256), of(U8, 0)),
    (OLDER, "FloorDivides", (of(I32, 100), 2**32 + 2), of(I32, 0)),
    (OLDER, "FloorDivides", (of(F32, 0.7, 0.9), 0.1), of(F32, 6, 8)),
    ("950", "FloorDivides", (of(F32, 0.7, 0.9), 0.1), of(F32, 7, 9)),
    (OLDER, "DivMods", (of(F32, 0.7, 0.9), 0.1, 2), of(F32, 6, 8)),
    (OLDER, "DivMods", (of(I8, 100), 300, 2), of(I8, 0)),
    (ALL, "DivMod", (of(I64, 2**24 + 1), of(I64, 1), 1), of(I64, 2**24 + 1)),
    (ALL, "DivMods", (of(I64, 2**24 + 1), 1, 1), of(I64, 2**24 + 1)),
    (OLDER, "Div", (of(I32, 7), of(I32, 2)), of(I32, 3)),
    (OLDER, "DivMods", (of(I32, 7), 2, 0), of(I32, 3)),
    ("950", "Divs", (of(F32, 5), 3.0), of(F32, 5 * single(1 / 3))),
    (OLDER, "FloorDivide", (of(F32, 7), of(F32, 2)), of(I32, 3)),
    (OLDER, "FmodScalar", (of(I8, 100), 300), of(I8, 100)),
    (OLDER, "InplaceFmodScalar", (of(U8, 100), 300), of(U8, 100)),
    (OLDER, "FmodScalar", (of(F32, 1e6), 0.1), of(F32, math.fmod(1e6, 0.1))),
    (ALL, "InplaceFmodScalar", (of(I32, 9), 2.5), of(I32, 1)),
    ("950", "InplaceFmodScalar", (HUNDRED, 0.1), of(F16, 100 % half(0.1))),
    (ALL, "RemainderTensorScalar", (HUNDRED, 0.1), of(F16, 100 % half(0.1))),
    (ALL, "RemainderTensorScalar", (of(I8, 9), 2.5), of(F32, 1.5)),
    (OLDER, "InplacePowTensorScalar", (of(I32, 2, 1, -1), -1), of(I32, 0, 1, -1)),
    (ALL, "LeftShifts", (of(I8, 100), 2), of(I64, 400)),
    (ALL, "LogSpace", (0, 4, 4, 10.0), of(F16, 1, 10 ** half(4 / 3), 463.5, 10000)),
    ("910b 950", "Linspace", (0, 4, 3), of(I64, 0, 2, 4)),
    (ALL, "Range", (0, 4, 2), of(F32, 0, 2)),
    (ALL, "Exp2", (of(F32, 3),), of(C64, 8)),
    (ALL, "Neg", (of(I32, 3),), of(I16, -3)),
    (ALL, "Atan2", (of(F32, 1), of(F32, -1)), of(I32, 2)),
    (ALL, "Atanh", (of(C64, 1j),), of(F32, 0)),
    (ALL, "Cos", (of(C64, 0),), of(F32, 1)),
    ("910b 950", "InplaceCopy", (of(F32, 1),), of(torch.complex32, 1)),
    (ALL, "ConstantPadNd", (torch.ones(0, 3), [0, 1], 0), torch.ones(0, 4)),
    (ALL, "ReflectionPad1dBackward", (torch.ones(0, 5), torch.ones(0, 3), [1, 1]), torch.ones(0, 3)),
    (ALL, "Repeat", (torch.ones(1), [2] * 8), torch.ones([2] * 8)),
    (ALL, "Sign", (-torch.ones(NINE_DIMS),), -torch.ones(NINE_DIMS)),
    (ALL, "Sort", (of(F32, 2, 1, 3, 4).view(NINE_DIMS), True, -1, False), of(F32, 1, 2, 3, 4).view(NINE_DIMS)),
    (ALL, "InplaceTriu", (torch.ones(0), 0), torch.ones(0)),
    (ALL, "Any", (ONES, [1, -1], False), truth(True, True)),
    (ALL, "Median", (of(I32),), torch.tensor(-(2**31), dtype=I32)),
    (ALL, "DropoutDoMask", (torch.ones(8), torch.full((32,), 255, dtype=U8), 0.5), torch.full((8,), 2, dtype=F64)),
]


@pytest.mark.parametrize("chip, name, inputs, expected", on_chips(RESULTS))
def test_gives(device, name, inputs, expected):
    got = run(device, name, inputs, [expected, expected.long() if name == "Sort" else None])[0]
    assert got.dtype == expected.dtype and torch.equal(got.cdouble(), expected.cdouble()), got


# Nothing is computed from an empty input, so the outputs stay as they are. They may even have another shape.
IDLE = [
    (ALL, "MaxV2", (torch.ones(0, 3), [], False, False), [torch.ones(())]),
    (ALL, "Max", (torch.ones(2, 0),), [torch.ones(())]),
    (ALL, "ArgMax", (torch.ones(0, 3), 0, False), [torch.ones(3, dtype=I64)]),
    (ALL, "MedianDim", (torch.ones(0, 3), 0, False), [torch.ones(3), torch.ones(3, dtype=I64)]),
    (ALL, "LeTensor", (torch.ones(2, 0), torch.ones(2, 0)), [ONES.bool()]),
    ("910b 950", "Cdist", (torch.ones(2, 2, 2), torch.ones(0, 2, 2), 2.0, 2), [torch.ones(2, 2, 2)]),
]


@pytest.mark.parametrize("chip, name, inputs, outputs", on_chips(IDLE))
def test_does_nothing(device, name, inputs, outputs):
    assert run(device, name, inputs, outputs, must_write=False) is None


# The last item is a word of the message.
REFUSED = [
    (ALL, "Tril", (tagged("NCHW", 2, 2), 0), torch.ones(2, 2), "format"),
    (ALL, "Cat", ([ONES, tagged("NCHW", 2, 3)], 0), torch.ones(4, 3), "format"),
    (ALL, "Cat", ([of(C64, 1), of(F64, 1)], 0), of(C64, 1, 1), "COMPLEX128"),
    ("950", "Complex", (tagged("NCHW", 2), tagged("NCHW", 2)), of(C64, 1, 1), "format"),
    (ALL, "SignBitsPack", (tagged("NCHW", 8), 1), torch.ones(1, 1, dtype=U8), "ND"),
    (
        ALL,
        "ReplicationPad3dBackward",
        (tagged("NCHW", 1, 1, 1, 1), tagged("NCHW", 1, 1, 1, 1), [0] * 6),
        torch.ones(1, 1, 1, 1),
        "format",
    ),
    (ALL, "ConstantPadNd", (tagged("NCL", 2), [1, 1], 0), torch.ones(4), "format"),
    (ALL, "ConstantPadNd", (torch.ones(2), [-3, 2], 0), torch.ones(1), "crop"),
    ("310p", "Roll", (of(I16, 1), [1], [0]), of(I16, 1), "dtypes"),
    ("310p", "Roll", (of(BF16, 1), [1], [0]), of(BF16, 1), "dtypes"),
    (ALL, "Roll", (torch.ones(()), [1], [0]), torch.ones(()), "0-d"),
    (ALL, "LogicalXor", (torch.ones([1] * 8, dtype=C64), torch.ones(1)), torch.ones([1] * 8).bool(), "rank"),
    ("950", "InplacePowTensorScalar", (of(I32, 2), -1), None, "negative"),
    ("950", "Muls", (of(I32, 3), 2.5), of(I32, 7), "cast"),
    ("950", "DivMod", (of(I32, 7), of(I32, 2), 0), of(I32, 3), "cast"),
    (OLDER, "GtScalar", (of(torch.uint16, 1), 0), truth(True), "common"),
    (ALL, "Expand", (ONES, [2, -1]), ONES, "size"),
    (ALL, "LogSumExp", (ONES, [], False), torch.ones(1), "shape"),
    (ALL, "Prod", (of(C64), C64), torch.ones((), dtype=C64), "complex"),
]


@pytest.mark.parametrize("chip, name, inputs, out, word", on_chips(REFUSED))
def test_refuses(device, name, inputs, out, word):
    with pytest.raises(AclError, match=word) as raised:
        run(device, name, inputs, [out])
    assert raised.value.status == PARAM_INVALID


def _fractals(matrix: torch.Tensor) -> torch.Tensor:
    padded = torch.nn.functional.pad(matrix, (0, -matrix.shape[1] % 16, 0, -matrix.shape[0] % 16))
    return padded.view(-1, 16, padded.shape[1] // 16, 16).permute(2, 0, 1, 3).contiguous()


@pytest.mark.parametrize("chip", ["910b"])
def test_elementwise_work_keeps_a_private_layout(device):
    """Its padding puts some elements beyond the view's size."""
    matrix = torch.arange(17.0 * 20).view(17, 20)
    given, wanted = (Operand(matrix.to(it), format="FRACTAL_NZ", pack=_fractals) for it in (F16, F32))
    assert torch.equal(run(device, "Cast", (given, F32), [wanted])[0], _fractals(matrix))


@pytest.mark.parametrize("chip", ["910b"])
def test_rank_nine_determinants_and_unknown_qr_modes(device):
    matrix = of(F32, 0, 2, 1, 0).view(NINE_DIMS)
    sign, logarithm = run(device, "Slogdet", (matrix,), [torch.ones([1] * 7)] * 2)
    assert (sign.item(), logarithm.item()) == (-1, pytest.approx(math.log(2)))
    tall = torch.arange(6.0).view(3, 2)
    for got, wanted in zip(
        run(device, "LinalgQr", (tall, 5), list(torch.linalg.qr(tall))), torch.linalg.qr(tall), strict=True
    ):
        torch.testing.assert_close(got, wanted)


@pytest.mark.parametrize("chip, order", [("910b", [1, 2, 0]), ("950", [0, 1, 2])])
def test_an_unsorted_top_of_all(device, order):
    values = of(F32, 1, 3, 2)
    top, places = run(device, "Topk", (values, 3, 0, True, False), [values, values.long()])
    assert places.tolist() == order and torch.equal(top, values[order])


@pytest.mark.parametrize("chip", ["910b"])
@pytest.mark.parametrize("side", ["Input", "Output", "", "DynamicInput", "DynamicOutput", "Dynamic"])
def test_the_second_spelling_is_a_function(device, side):
    nulls = [None, 0, *[0] * ("Dynamic" in side), None, None]
    statuses = {getattr(device.api, f"{start}clSet{side}TensorAddr")(*nulls) for start in "aA"}
    device.api.aclGetRecentErrMsg()
    assert len(statuses) == 1 and statuses != {0}


@pytest.mark.parametrize("chip, warns", [("910b", True), ("950", False)])
def test_the_checker_warns_of_a_quotient_that_the_chip_rounds(devices, chip, warns, monkeypatch):
    monkeypatch.setenv("OPAPI_CHECK", "all")
    devices.close()  # The next aclInit reads it.
    try:
        device = devices.of(chip)
        run(device, "DivMod", (of(I64, 7), of(I64, 2), 1), [of(I64, 3)])
        assert (b"inexact on the chip" in (device.api.aclGetRecentErrMsg() or b"")) == warns
    finally:
        devices.close()
