"""Quantisers. Their levels depend on how a quotient rounds, so the references compute in fp32, as the chip does."""

import itertools

import torch

from tests.binding import dtypes
from tests.conformance import Draw, Operand, refusal, row
from tests.conformance.attention import TILING_ERROR

ROUNDINGS = {"round": torch.round, "floor": torch.floor, "ceil": torch.ceil, "trunc": torch.trunc}
HIFLOAT8 = torch.tensor(sorted(it for it in dtypes.of("hif8").table if 0 <= it <= 32768), dtype=torch.float64)
HIGHEST = {"i8": 127, "u8": 255, "i4": 7, "i32": 2**31 - 1, "f8e4m3": 448, "f8e5m2": 57344, "hif8": 32768}
SHIFTS = torch.arange(0, 32, 4)


def limits(name: str) -> tuple[int, int]:
    return 0 if name == "u8" else -HIGHEST[name] - name.startswith("i"), HIGHEST[name]


def levels(values, name: str, rounding="round"):
    if name == "hif8":  # Ties go away from zero.
        nearest = torch.bucketize(values.double().abs().contiguous(), (HIFLOAT8[1:] + HIFLOAT8[:-1]) / 2, right=True)
        return HIFLOAT8[nearest] * values.sign()
    if name.startswith("f8"):
        return values.to(dtypes.of(name).carrier).double()
    return ROUNDINGS[rounding](values).double().nan_to_num(0).clamp(*limits(name)).long()


def element_of(dtype) -> str:
    return "i4" if dtype == torch.int32 else dtypes.of(dtype).name


def packed_levels(values, dtype, rounding="round"):
    result = levels(values, element_of(dtype), rounding)
    if dtype != torch.int32:
        return result
    return ((result.unflatten(-1, (values.shape[-1] // 8, 8)) & 15) << SHIFTS).sum(-1).int()


def along(factors, x, axis):
    return factors.float().reshape([-1] + [1] * (x.dim() - 1 - axis % x.dim()) if factors.numel() != 1 else [])


def shapes(draw: Draw):
    return [(5, 24), (2, 3, 8), (1, 136), (0, 16), *([(300, 520)] if draw.large else [])]


def quantize_samples(draw: Draw):
    is_bfloat = draw.dtype == torch.bfloat16
    for index, (shape, dtype) in enumerate(zip(itertools.cycle(shapes(draw)), draw.listed("dtype") * 2)):
        axis = -1 if index == 0 else draw.random.randrange(-len(shape), len(shape))
        count = 1 if index % 3 == 1 else shape[axis]
        scales = draw.tensor((count,), draw.choose("scales", lambda it: is_bfloat or it != torch.bfloat16), 0.02, 0.5)
        zero_type = draw.choose(
            "zeroPoints", lambda it, like=scales.dtype: (it == torch.bfloat16) == (like == torch.bfloat16)
        )
        zeros = None if index % 4 == 3 else draw.tensor((count,), zero_type, -20, 20)
        yield {
            "x": draw.tensor(shape),
            "scales": scales,
            "zeroPoints": zeros,
            "dtype": dtype,
            "axis": axis,
            "out": dtype,
        }
    for dtype in (torch.int8, torch.uint8, torch.int32):
        yield {"x": draw.specials(), "scales": torch.ones(1), "dtype": dtype, "axis": 9, "out": dtype}


def quantize(x, scales, zeroPoints, dtype, axis):
    steps = x.float() / along(scales, x, axis)
    return levels(steps if zeroPoints is None else steps + along(zeroPoints, x, axis), dtypes.of(dtype).name)


row(
    "Quantize",
    samples=quantize_samples,
    reference=quantize,
    exact=True,
    errors=[
        refusal(("scales", "24"), scales=torch.ones(5), zeroPoints=None),
        refusal(("zeroPoints", "shape"), zeroPoints=torch.ones(3).int()),
        refusal("axis", axis=2),
        refusal(("out", "dtype"), dtype=torch.uint8),
    ],
)


def ascend_quant_samples(draw: Draw):
    has_axis = draw.row.operator.name.endswith("V3")
    for index, (shape, dtype) in enumerate(zip(itertools.cycle(shapes(draw)), draw.listed("y") * 4)):
        axis = -2 if has_axis and index % 3 == 1 and shape[-2] else -1
        size = [1] if index % 5 == 4 else [shape[axis], *[1] * (-1 - axis)]
        size = size[:1] if index % 2 == 0 else [1] * (len(shape) - len(size)) + size
        kind = draw.choose("scale") if draw.dtype == torch.float32 else draw.dtype
        sample = {"x": draw.tensor(shape), "scale": draw.tensor(size, kind, 0.1, 7), "sqrtMode": index % 4 == 2}
        sample |= {"offset": draw.tensor(size, kind)} if index % 7 != 3 else {}
        sample["roundMode"] = "round" if dtypes.of(dtype).is_inexact else draw.random.choice(list(ROUNDINGS))
        yield sample | {"dstType": dtypes.of(dtype).code, "y": dtype} | ({"axis": axis} if has_axis else {})


def ascend_quant(x, scale, offset, sqrtMode, roundMode, context, axis=-1, **_):
    values = x.float() * along(scale, x, axis)
    values = values * along(scale, x, axis) if sqrtMode else values
    return packed_levels(values if offset is None else values + along(offset, x, axis), context.sample["y"], roundMode)


BAD_QUANT = [
    refusal(("roundMode", "got up"), roundMode="up"),
    refusal(("roundMode", "null"), roundMode=None),
    refusal(("dstType", "got 4"), dstType=4),
    refusal(("scale", "24"), scale=torch.ones(7), offset=None),
    refusal(("y", "shape"), y=torch.ones(5, 3).char()),
    refusal("multiple of 8", 161002, ("910b",), x=torch.ones(5, 12), y=torch.ones(5, 1).int(), dstType=3),
]
CUBE = {"x": torch.ones(2, 3, 4), "y": torch.ones(2, 3, 4).char()}
row("AscendQuant", samples=ascend_quant_samples, reference=ascend_quant, exact=True, errors=BAD_QUANT)
row(
    "AscendQuantV3",
    samples=ascend_quant_samples,
    reference=ascend_quant,
    exact=True,
    errors=[
        *BAD_QUANT,
        refusal("last two", **CUBE, axis=0),
        refusal(("scale", "rank 1 or"), **CUBE, scale=torch.ones(1, 4), offset=None),
    ],
)


def anti_quant_samples(draw: Draw):
    is_float, is_packed = dtypes.of(draw.dtype).is_inexact, draw.dtype == torch.int32
    for index, shape in enumerate(shapes(draw)):
        x = draw.tensor((*shape[:-1], shape[-1] // 8), low=-(2**31), high=2**31) if is_packed else draw.tensor(shape)
        x = Operand(x.values.contiguous(), "i4") if draw.dtype == "i4" else x
        kind, size = torch.float32 if is_float else draw.choose("scale"), (1 if index == 2 else shape[-1],)
        if draw.chip == "950" and index == 1:
            size = draw.random.choice([(1, 1, shape[-1]), (1, shape[-2], 1), (shape[-2],)])
        sample = {"x": x, "scale": draw.tensor(size, kind), "sqrtMode": not is_float and index % 2 == 1}
        dtype = draw.choose("y")
        sample |= {"offset": draw.tensor(size, kind)} if index != 1 else {}
        yield sample | {"dstType": dtypes.of(dtype).code, "y": dtype}


def anti_quant(x, scale, offset, sqrtMode, context):
    if context.dtype == torch.int32:
        x = ((((x[..., None] >> SHIFTS) & 15) ^ 8) - 8).flatten(-2)
    offset = torch.zeros_like(scale) if offset is None else offset
    if scale.dim() == 1 and len(scale) != x.shape[-1]:
        scale, offset = scale[:, None], offset[:, None]
    return (x + offset) * scale ** (2 if sqrtMode else 1)


row(
    "AscendAntiQuant",
    samples=anti_quant_samples,
    reference=anti_quant,
    errors=[
        refusal(("dstType", "got 0"), dstType=0),
        refusal(("scale", "24"), scale=torch.ones(7), offset=None),
        *(refusal("scale", 161002, ("310p", "910b"), scale=torch.ones(size), offset=None) for size in ((1, 24), (5,))),
    ],
)


def fake_samples(draw: Draw):
    """The scales are powers of two, for which PyTorch's product with their inverse is the quotient."""
    per_channel = "Channel" in draw.row.operator.name
    for index, shape in enumerate(shapes(draw)):
        axis = draw.random.randrange(-len(shape), len(shape)) if shape[0] and index else -1
        size = (shape[axis] if per_channel else 1,)
        sample = {
            "self": draw.tensor(shape),
            "scale": (2.0 ** draw.tensor(size, torch.int32, -5, 0)).to(draw.choose("scale")),
        }
        sample["zeroPoint"] = (draw.tensor(size, torch.int32, -40, 40) / 4).to(draw.choose("zeroPoint"))
        sample |= {"axis": axis} if per_channel else {"fakeQuantEnbled": float(index != 1)}
        yield sample | {"quantMin": -30, "quantMax": 31}


def fake_per_channel(self, scale, zeroPoint, axis, quantMin, quantMax):
    zeros = zeroPoint.float() if zeroPoint.is_floating_point() else zeroPoint
    arguments = self.float(), scale.float(), zeros, axis % self.dim(), quantMin, quantMax
    return torch.ops.aten.fake_quantize_per_channel_affine_cachemask(*arguments)


def fake_per_tensor(self, scale, zeroPoint, fakeQuantEnbled, quantMin, quantMax):
    if fakeQuantEnbled < 1:
        return self, torch.ones_like(self, dtype=torch.bool)
    arguments = self.float(), scale.item(), zeroPoint.item(), quantMin, quantMax
    return torch.ops.aten.fake_quantize_per_tensor_affine_cachemask(*arguments)


BAD_FAKE = [
    refusal(("quantMin", "40"), quantMin=40),
    refusal("scale", scale=torch.ones(7)),
    refusal(("mask", "shape"), mask=torch.ones(3).bool()),
]
row("FakeQuantPerChannelAffineCachemask", samples=fake_samples, reference=fake_per_channel, exact=True, errors=BAD_FAKE)
row("FakeQuantPerTensorAffineCachemask", samples=fake_samples, reference=fake_per_tensor, exact=True, errors=BAD_FAKE)


def dynamic_samples(draw: Draw):
    names = {parameter.name for parameter in draw.row.parameters}
    filled = [shape for shape in shapes(draw) if shape[0]]
    for index, (shape, dtype) in enumerate(zip(itertools.cycle(filled), draw.listed("yOut") * 5)):
        mode = (
            draw.random.choice(["pertoken", "pertensor", "perchannel"])
            if "quantMode" in names and index
            else "pertoken"
        )
        x, is_symmetric = draw.terms(shape), "offsetOut" not in names or index % 2 == 0
        x[0] *= index % 3 != 2
        sample = {"x": x, "yOut": dtype, "scaleOut": torch.float32, "dstType": dtypes.of(dtype).code, "quantMode": mode}
        sample |= {"isSymmetrical": is_symmetric, "offsetOut": None if is_symmetric else torch.float32}
        sample["dstTypeMax"] = draw.random.choice([0.0, 15.0])
        if index % 5 in (2, 4) and "groupIndexOptional" in names and mode != "perchannel":
            rows = x.numel() // shape[-1]
            ends = sorted(draw.random.randint(0, rows) for _ in range(draw.random.randint(0, 3))) + [rows]
            sample["groupIndexOptional"] = torch.tensor(ends, dtype=draw.choose("groupIndexOptional"))
            sample["smoothScalesOptional"] = draw.tensor((len(ends), shape[-1]))
        elif index % 5 == 1:
            sample["smoothScalesOptional"] = draw.tensor((shape[-2 if mode == "perchannel" else -1],))
        yield {name: value for name, value in sample.items() if name in names}


def dynamic_quant(x, smoothScalesOptional, context, groupIndexOptional=None, quantMode="pertoken", dstTypeMax=0, **_):
    values, factors, dtype = x.float(), smoothScalesOptional, context.sample["yOut"]
    if groupIndexOptional is not None:
        factors = factors.repeat_interleave(groupIndexOptional.diff(prepend=torch.zeros(1).long()), 0).view(x.shape)
    if factors is not None:
        values = values * (factors[:, None] if quantMode == "perchannel" else factors).float()
    dims = {"pertoken": [-1], "perchannel": [-2], "pertensor": list(range(x.dim()))}[quantMode]
    lowest, highest = (-dstTypeMax, dstTypeMax) if dtype == "hif8" and dstTypeMax else limits(element_of(dtype))
    if context.sample.get("offsetOut") is None:
        scale, offset = values.abs().amax(dims, True) / torch.tensor(highest).float(), None
        values = (values / scale).nan_to_num(0)
    else:
        span = values.amax(dims, True) - values.amin(dims, True)
        scale = (span / torch.tensor(highest - lowest).float()).clamp(min=1e-12)
        offset = highest - values.amax(dims, True) / scale
        values = values / scale + offset
    shape = [1] if quantMode == "pertensor" else scale.squeeze(dims).shape
    values = values.clamp(*limits(element_of(dtype)))
    results = packed_levels(values, dtype), scale.reshape(shape), None if offset is None else offset.reshape(shape)
    return results[: 3 if "dstType" in context.sample else 2]


BAD_DYNAMIC = [
    refusal("x", x=torch.ones(24).half()),
    refusal(("smoothScalesOptional", "shape"), smoothScalesOptional=torch.ones(5).half()),
    refusal(("scaleOut", "shape"), scaleOut=torch.ones(24)),
]
BAD_EXPERTS = [
    refusal(words, TILING_ERROR, groupIndexOptional=torch.full((count,), 5).int(), smoothScalesOptional=factors.half())
    for words, count, factors in (("[2, 24]", 2, torch.ones(24)), ("1 to 1024", 1025, torch.ones(1025, 24)))
]
BAD_MODES = [
    *BAD_EXPERTS,
    refusal(("quantMode", "got row"), quantMode="row"),
    refusal("offsetOut", isSymmetrical=False),
]
for version, errors in (("", []), ("V2", BAD_EXPERTS), ("V3", BAD_MODES), ("V4", BAD_MODES)):
    row(
        f"DynamicQuant{version}",
        samples=dynamic_samples,
        reference=dynamic_quant,
        exact=True,
        errors=BAD_DYNAMIC + errors,
    )
