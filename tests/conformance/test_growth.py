"""What a call costs follows its result: little workspace beside huge inputs, and no work on empty tensors."""

import contextlib
import faulthandler
import itertools
import math
import resource
from dataclasses import replace

import pytest
import torch

from codegen.catalogue import CHIPS
from tests.binding import dtypes
from tests.binding.call import Call
from tests.binding.library import AclError, Device
from tests.conformance.draw import Coverage, Draw
from tests.conformance.operand import each, members
from tests.conformance.oracle import evaluate
from tests.conformance.runner import Placement, check_outputs
from tests.conformance.stretching import Sketch, sketched, stretchable
from tests.conformance.table import Row, rows

MEGA = 1 << 20
LONG = 10**8
ENDLESS = 1 << 40  # A loop along such an axis would hang.
ROOM = MEGA  # Bytes for each tensor that has elements.


def described(dtype: str, *shape: int, strides=None) -> Sketch:
    return Sketch(None, dtypes.of(dtype), shape, strides=strides)


def arguments_of(device: Device, name: str, values: tuple) -> dict:
    def placed(item):
        return replace(item, device=device) if isinstance(item, Sketch) else item

    names = (parameter.name for parameter in rows()[name].operator.parameters)
    return {name: each(placed, value) for name, value in zip(names, values, strict=True)}


def f16(*shape: int, strides=None) -> Sketch:
    return described("f16", *shape, strides=strides)


def image(height: int, width: int) -> Sketch:
    return replace(f16(1, 1, height, width), format="NCHW")


def i8(*shape: int, strides=None) -> Sketch:
    return described("i8", *shape, strides=strides)


def i64(*shape: int) -> Sketch:
    return described("i64", *shape)


TABLE = f16(65536, 1024)
MASK = described("bool", *TABLE.shape)
STEP = described("f32", 1)
NO_PADDING = ([0, 0], [1, 1])
HEADS = f16(2, 16, 8192, 128)
STATISTIC = described("f32", 2, 16, 8192, 8)
SAVED = (STATISTIC, STATISTIC, None, HEADS, None)
TRAINING = (0.1, 1.0, 8192, 8192, 16, "BNSD", 0, 0)

# The most MiB of workspace, the operator and its arguments in order.
WORKSPACES = [
    (0, "Topk", i8(LONG), 1, 0, True, True, i8(1), i64(1)),
    (0, "Topk", i8(2**31 + 9, strides=(3,)), 1000, 0, True, True, i8(1000), i64(1000)),
    (0, "Topk", TABLE, 2, 0, True, True, f16(2, 1024), i64(2, 1024)),
    (70, "Topk", f16(LONG), MEGA, 0, True, True, f16(MEGA), i64(MEGA)),
    (0, "Median", i8(LONG), i8()),
    (0, "NanMedian", f16(LONG, 7, strides=(0, 2)), f16()),
    (0, "Kthvalue", f16(LONG, 2), 9, 0, False, f16(2), i64(2)),
    (0, "SearchSorted", i8(LONG), i8(1), False, False, None, i64(1)),
    (0, "SearchSorted", f16(3, LONG), i8(3, 5), False, False, i64(3, LONG), i64(3, 5)),
    (0, "Bucketize", f16(9), i8(LONG), False, False, i64(9)),
    (0, "Multinomial", f16(40, 1 << 24), 3, False, 0, 0, i64(40, 3)),
    (17, "Histc", i8(LONG), 100, 0, 9, described("i8", 100)),
    (0, "IndexPutImpl", TABLE, [i64(1)], f16(1, 1024), True, False),
    (0, "IndexPutImpl", TABLE, [i64(100), i64(100)], f16(100), True, False),
    (0, "IndexPutImpl", TABLE, [MASK], f16(100), False, False),
    (0, "Index", TABLE, [MASK], f16(100)),
    (0, "InplaceScatter", TABLE, 0, i64(9, 1024), f16(9, 1024), 2),
    (0, "InplaceScatterReduce", TABLE, 0, i64(9, 1024), f16(9, 1024), 5, True),
    (0, "ScatterAdd", f16(5), 0, i64(LONG), f16(LONG), f16(5)),
    (0, "EmbeddingDenseBackward", f16(100, 1024), i64(100), 65536, 0, False, TABLE),
    (25, "AdaptiveMaxPool2d", f16(64, 64, 224, 224), [3, 3], f16(64, 64, 3, 3), i64(64, 64, 3, 3)),
    (0, "MaxPool", i8(1, 1, 2, LONG), [2, LONG], [1, 1], 0, *NO_PADDING, 0, i8(1, 1, 1, 1)),
    (17, "ReflectionPad1dBackward", TABLE, f16(65536, 1022), [1, 1], f16(65536, 1022)),
    (0, "UnfoldGrad", f16(50_001, 1000), [51_000], 0, 1000, 1, f16(51_000)),
    (0, "FlashAttentionScore", *[HEADS] * 3, *[None] * 5, *TRAINING, STATISTIC, STATISTIC, None, HEADS),
    *(
        (
            190,
            "FlashAttentionScoreGrad",
            HEADS,
            keys,
            keys,
            HEADS,
            *[None] * 4,
            *SAVED,
            *TRAINING,
            HEADS,
            keys,
            keys,
            None,
        )
        for keys in (HEADS, f16(2, 4, 8192, 128), f16(2, 1, 8192, 128))
    ),
    (17, "ApplyAdamWV2", *[TABLE] * 3, None, described("bf16", *TABLE.shape), STEP, *[0.5] * 5, False, False),
]


@pytest.mark.parametrize("chip", ["950"])
@pytest.mark.parametrize("entry", WORKSPACES, ids=lambda entry: entry[1])
def test_workspace(device, entry):
    most, name, *values = entry
    with Call(device, rows()[name].operator, arguments_of(device, name, values)) as call:
        assert call.plan() < (most + 1) * MEGA


@pytest.mark.parametrize("chip", ["950"])
@pytest.mark.parametrize(
    "entry",
    [
        ("UpsampleLinear1d", f16(1, 1, LONG), [16 * LONG], False, 0.0, f16(1, 1, 16 * LONG)),
        ("UpsampleNearest2d", image(1, LONG), [1, 16 * LONG], image(1, 16 * LONG)),
        ("UpsampleBilinear2d", image(LONG, 2), [16 * LONG, 3], False, 0.0, 0.0, image(16 * LONG, 3)),
        ("UpsampleBilinear2dAA", f16(1, 1, 1, 16 * LONG), [1, 2], False, 0.0, 0.0, f16(1, 1, 1, 2)),
        ("UpsampleNearest1dBackward", f16(1, 1, 16 * LONG), [16 * LONG], [1, 1, 9], 0.0, f16(1, 1, 9)),
    ],
    ids=lambda entry: entry[0],
)
def test_phase_one_takes_little_host_memory(device, entry):
    name, *values = entry
    limits = resource.getrlimit(resource.RLIMIT_AS)
    with open("/proc/self/statm", encoding="ascii") as sizes:
        mapped = int(sizes.read().split()[0]) * resource.getpagesize()
    with Call(device, rows()[name].operator, arguments_of(device, name, values)) as call:
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 64 * MEGA, limits[1]))
        try:
            assert call.plan() < LONG * 16
        finally:
            resource.setrlimit(resource.RLIMIT_AS, limits)


def tiled(draw: Draw, *shape: int, **limits) -> torch.Tensor:
    """Cheaper than so many random numbers."""
    period = draw.tensor((10_007,), **limits).contiguous()
    return period.repeat(math.prod(shape) // len(period) + 1)[: math.prod(shape)].view(shape)


def pooled(shape: tuple[int, ...], kernel: list[int]):
    def sample(draw: Draw) -> dict:
        values = tiled(draw, *shape, high=50)
        values.view(-1)[::99_991] = torch.arange(51, 51 + math.ceil(values.numel() / 99_991)) % 128
        window = {"kernelShape": kernel, "strides": kernel, "pads": [], "dilations": [], "ceilMode": 0, "autoPad": 0}
        return {"self": values, **window, "out": draw.dtype}

    return sample


def last_is_found(draw: Draw) -> dict:
    elements = torch.zeros(17 * MEGA, dtype=torch.int8)
    elements[-1] = 5
    return {"element": 5, "testElements": elements, "assumeUnique": False, "invert": False, "out": torch.tensor(True)}


def mixed_adam(draw: Draw) -> dict:
    sample = next(iter(draw.row.samples(draw))) | {"amsgrad": False, "maxGradNormOptionalRef": None}
    state = {name: tiled(draw, 3, 400_000, low=0.5) for name in ("varRef", "mRef", "vRef", "grad")}
    return sample | state | {"grad": state["grad"].half()}


def large_images(draw: Draw) -> dict:
    given = {"gradOutput": draw.tensor((2, 7, 9, 9)), "input": tiled(draw, 2, 7, 560, 560)}
    given |= {"grid": draw.tensor((2, 9, 9, 2), low=-1, high=1), "outputMask": [True, False]}
    return given | {"interpolationMode": 0, "paddingMode": 0, "alignCorners": False}


IN_SLABS = [
    ("MaxPool", "i8", pooled((2, 3, 1000, 1000), [20, 30])),
    ("MaxPool", "i8", pooled((1, 1, 1200, 4000), [3, 1100])),
    ("AdaptiveMaxPool2d", "f16", lambda draw: {"self": tiled(draw, 1, 1, 2100, 4100), "outputSize": [70, 3]}),
    ("Histc", "i8", lambda draw: {"self": tiled(draw, 9, MEGA), "bins": 400, "min": -100, "max": 100, "out": "i64"}),
    ("IsInScalarTensor", "i8", last_is_found),
    ("ApplyAdamWV2", "f32", mixed_adam),
    ("GridSampler2DBackward", "f32", large_images),
    (
        "ReflectionPad1dBackward",
        "f16",
        lambda draw: {"gradOutput": tiled(draw, 1, 5, 450_003), "self": tiled(draw, 1, 5, 450_000), "padding": [1, 2]},
    ),
]


@pytest.mark.parametrize(
    "chip, name, dtype, sample", [("910b" if it[0] == "IsInScalarTensor" else "950", *it) for it in IN_SLABS]
)
def test_values_of_work_that_is_cut_to_save_workspace(device, name, dtype, sample, seed):
    row = rows()[name]
    draw = Draw(Coverage(row, device.chip), dtype, f"{seed} {name}", large=False)
    case = evaluate(row, draw, sample(draw))
    with Placement(device, row, case.arguments) as placement, placement.call() as call:
        call.run()
        check_outputs(case, placement)


def sketches(arguments: dict) -> list[Sketch]:
    return [item for value in arguments.values() for item in members(value) if isinstance(item, Sketch)]


def with_memory(row: Row, arguments: dict, addresses) -> dict | None:
    """None if the call has real work. An input as long as the axis becomes a broadcast, if there is no result."""
    written = sketches({it.name: arguments[it.name] for it in row.operator.parameters if it.role != "in"})
    has_result = any(math.prod(it.shape) for it in written)
    if any(it.bytes > ROOM for it in (sketches(arguments) if has_result else written)):
        return None

    def placed(item):
        if not isinstance(item, Sketch) or 0 in item.shape:
            return item
        return replace(item, address=next(addresses), strides=(0,) * len(item.shape) if item.bytes > ROOM else None)

    return {name: each(placed, value) for name, value in arguments.items()}


def empty_calls(device: Device, row: Row, seed: int):
    """One axis is 0 and another endless, or 2^31 - 1 for the operators that take no more."""
    listed = row.lead_dtypes(device.chip)
    for case, axes in stretchable(row, device.chip, "f32" if "f32" in listed else listed[0], seed, 3):
        for (short, long), length in itertools.product(itertools.permutations(axes, 2), (ENDLESS, 2**31 - 1)):
            if short.size != long.size:
                arguments = sketched(device, case, short.emptied(long.at(length)))
                if any(0 in it.shape and max(it.shape) > ROOM for it in sketches(arguments)):
                    yield arguments


@pytest.mark.parametrize(
    "name, chip",
    sorted(
        ((name, next(filter(row.lead_dtypes, ("950", *CHIPS)))) for name, row in rows().items()), key=lambda it: it[1]
    ),
)
def test_empty_tensors_return_at_once(device, name, seed):
    """An operator may refuse such tensors, but may neither loop nor want memory for the long axis."""
    row, pool = rows()[name], device.allocate(64 * ROOM)
    faulthandler.dump_traceback_later(120, exit=True)
    try:
        for arguments in empty_calls(device, row, seed):
            if placed := with_memory(row, arguments, itertools.cycle(range(pool, pool + 64 * ROOM, ROOM))):
                with contextlib.suppress(AclError), Call(device, row.operator, placed) as call:
                    assert call.plan() < 16 * MEGA, placed
                    call.run()
    finally:
        faulthandler.cancel_dump_traceback_later()
        device.free(pool)


@pytest.mark.parametrize("chip", ["910b"])
def test_empty_tensors_with_an_endless_axis_are_accepted(device):
    def run(name: str, *values) -> None:
        with Call(device, rows()[name].operator, arguments_of(device, name, values)) as call:
            call.run()

    wide, square = described("f32", 0, ENDLESS), described("f32", 0, 0)
    run("TriangularSolve", wide, square, True, False, False, wide, square)
    zero = replace(i64(1), address=device.allocate(8))
    device.fill(zero.address, 8, 0)
    run("IndexFill", f16(ENDLESS, 0), -1, zero, 1.0, f16(ENDLESS, 0))
    run("IndexSelect", f16(0, 0, ENDLESS), 0, zero, f16(1, 0, ENDLESS))  # CANN returns at once for an empty self.
    device.free(zero.address)
