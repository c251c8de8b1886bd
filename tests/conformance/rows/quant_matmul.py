"""Products of two quantised operands, and the operators that prepare their arguments."""

from dataclasses import replace

import torch

from tests.binding import dtypes
from tests.conformance import Draw, row
from tests.conformance.operand import Operand, as_operand
from tests.conformance.rows.matmul import pack_nibbles, quant_parameters, scales_in, to_nz, unpack_nibbles
from tests.conformance.table import refusal

F16, BF16, F32, I8, I32 = torch.float16, torch.bfloat16, torch.float32, torch.int8, torch.int32
E4M3, E5M2, E8M0 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu
NEWER = ("910b", "950")

# What the earlier versions call QuantMatmulV5's parameters.
OLD_NAMES = {"x2Scale": "scale", "x2Offset": "offset", "x1Scale": "pertokenScaleOptional"}
NZ_WIDTHS = {I8: 32, "i4": 64, I32: 8}


def bits(dtype) -> int:
    return 4 if dtype == I32 else dtypes.of(dtype).bits


def operand(draw: Draw, shape, dtype, transposed: bool):
    """`shape` is the one that is multiplied. Transposed views come in at times."""
    shape = (*shape[:-2], shape[-1], shape[-2]) if transposed else shape
    if dtype in ("i4", I32):
        levels = draw.tensor(shape, I8, -8, 7).contiguous()
        return Operand(pack_nibbles(levels), dense=True) if dtype == I32 else Operand(levels, dtype, dense=True)
    if dtype == "f4e2m1":
        return replace(draw.tensor(shape, dtype, -6, 6), dense=True)
    if dtype == I8 and draw.random.random() < 0.3:
        return draw.tensor((*shape[:-2], shape[-1], shape[-2]), dtype, -128, 127).mT
    return draw.tensor(shape, dtype, *((-128, 127) if dtype == I8 else (-4, 4)))


def product(draw: Draw, m: int, k: int, n: int, right=None, batches=((), ()), flips=None) -> dict:
    narrow = bits(right or draw.dtype) == 4
    flip_x1, flip_x2 = flips or (not narrow and draw.random.random() < 0.3, draw.random.random() < 0.5)
    return {
        "x1": operand(draw, (*batches[0], m, k), draw.dtype, flip_x1),
        "x2": operand(draw, (*batches[1], k, n), right or draw.dtype, flip_x2),
        "transposeX1": flip_x1,
        "transposeX2": flip_x2,
        "groupSize": 0,
    }


def scales(draw: Draw, shape, dtype):
    if dtype == E8M0:
        return (2.0 ** draw.tensor(shape, I8, -4, 2)).to(dtype)
    if dtype in (torch.int64, torch.uint64):
        # Powers of two make a result in int8 exact.
        powers = 2.0 ** draw.tensor(shape, I8, -12, -8)
        return quant_parameters(powers, draw.tensor(shape, I32, -20, 20)).view(dtype)
    return draw.tensor(shape, dtype, 0.001, 0.02)


def modes(draw: Draw, version: int):
    """Whether there are scales per token, and the dtypes of the other scales, of the bias and of the result."""
    is_bytes, is_newer = draw.dtype == I8, draw.chip in NEWER
    if dtypes.of(draw.dtype).is_inexact:
        return [(False, torch.uint64, F32, F32), (True, F32, F32, F16), (True, F32, None, BF16)]
    listed = []
    if is_newer and (is_bytes or version > 3):
        tokens = version > 3
        listed += [(tokens, BF16, I32, BF16), (tokens, F32, BF16, BF16), (not is_bytes, F32, F32, BF16)]
    if version > 3:
        listed += [(True, F32, I32, F16)] + [(True, F32, F16, F16)] * is_newer
    if version < 5 or is_newer:
        listed += [(False, torch.uint64, I32, F16), (False, torch.int64, None, F16)]
        listed += [(False, torch.int64, I32, I8), (False, torch.uint64, None, I8)] * is_bytes
    listed += [(False, F32, I32, I32)] * (is_bytes and is_newer)
    return listed + [(False, torch.int64, I32, BF16)] * (is_bytes and draw.chip == "950")


def sizes(draw: Draw):
    """Tiles with tails, few rows, few columns, several stages, and whole panels."""
    pick = draw.random.randint
    listed = [(pick(17, 70), pick(17, 70), pick(17, 70)), (1, pick(2050, 2200), pick(65, 99)), (pick(1, 15), 1, 1)]
    listed += [(pick(2, 15), pick(65, 300), pick(130, 200)), (pick(17, 99), pick(520, 600), pick(1, 8)), (3, 128, 192)]
    listed += [(20, 64, 128)] + [(0, 3, 4)] * (draw.chip == "950")
    listed += [(pick(260, 300), pick(520, 600), pick(270, 300))] * draw.large
    unit = 8 if bits(draw.dtype) == 4 else 1
    return [(m, -(-k // unit) * unit, -(-n // unit) * unit) for m, k, n in listed]


def scaled_after_sums(draw: Draw, version: int):
    all_modes, all_sizes = modes(draw, version), sizes(draw)
    batches = [((), ()), ((3,), (1,)), ((), ()), ((2,), ()), ((), ()), ((2, 1, 1, 2), (3, 1))]
    for index in range(max(len(all_modes), len(all_sizes))):
        tokens, scale, bias, out = all_modes[index % len(all_modes)]
        m, k, n = all_sizes[index % len(all_sizes)]
        batch = batches[index % len(batches)]
        needs_nz = draw.chip == "310p" and tokens
        is_nz = needs_nz or (draw.dtype in NZ_WIDTHS and index > 0 and draw.random.random() < 0.3)
        flips = (False, draw.chip == "310p" or draw.random.random() < 0.5) if is_nz else None
        sample = product(draw, m, k, n, None, (batch[0], ()) if bits(draw.dtype) == 4 else batch, flips)
        if is_nz:
            sample["x2"] = replace(
                as_operand(sample["x2"]), format="FRACTAL_NZ", pack=lambda it: to_nz(it, NZ_WIDTHS[draw.dtype])
            )
        channels = (draw.random.choice([1, n, n]),)
        bias_shape = (3, 1, n) if batch[0] == (3,) and bits(draw.dtype) == 8 else (n,)
        yield sample | {
            "x1Scale": draw.tensor((m,), F32, 0.1, 1) if tokens else None,
            "x2Scale": scales(draw, channels, scale),
            "x2Offset": draw.tensor(channels, I32, -9, 9).float() if out == I8 and bias else None,
            "bias": bias and draw.tensor(bias_shape, bias),
            "out": out,
        }


def with_blocks(draw: Draw, rows_per_block: int):
    is_bytes = draw.dtype == I8
    for batch in ((),) if draw.chip == "910b" else ((), (2,)):
        m, k, n = (5, 512, 256) if draw.chip == "910b" else (130, 300, 140)
        sample = product(draw, m, k, n, None, (batch, batch), (False, True) if draw.chip == "910b" else None)
        x1_scale = scales(draw, (*batch, -(-m // rows_per_block), -(-k // 128)), F32)
        x2_scale = scales(draw, (*batch, -(-k // 128), -(-n // 128)), F32)
        yield sample | {
            "x1Scale": x1_scale.mT if sample["transposeX1"] else x1_scale,
            "x2Scale": x2_scale.mT if sample["transposeX2"] else x2_scale,
            "bias": draw.tensor((n,), F32) if is_bytes else None,
            "groupSize": rows_per_block << 32 | 128 << 16 | 128,
            "out": BF16 if is_bytes else F32,
        }


def microscaled(draw: Draw, right, bias, out, flips=None):
    m, k, n = 6, 136, 10
    sample = product(draw, m, k, n, right, flips=flips)
    return sample | {
        "x1Scale": scales(draw, (3, m, 2) if sample["transposeX1"] else (m, 3, 2), E8M0),
        "x2Scale": scales(draw, (n, 3, 2) if sample["transposeX2"] else (3, n, 2), E8M0),
        "bias": draw.tensor((1, n), bias),
        "groupSize": 1 << 32 | 1 << 16 | 32,
        "out": out,
    }


def scaled_in_groups(draw: Draw):
    if draw.dtype == I8 and draw.chip in NEWER:
        yield from with_blocks(draw, 1)
    if draw.dtype == I8 and draw.chip == "910b":
        for m, shape, group, out in ((3, (2, 40), 256, F16), (20, (40,), 0, BF16)):
            yield product(draw, m, 512, 40, I32, flips=(False, False)) | {
                "x1Scale": draw.tensor((m, 1) if group else (m,), F32),
                "x2Scale": scales(draw, shape, torch.uint64),
                "yOffset": draw.tensor((40,), F32),
                "groupSize": group,
                "out": out,
            }
    if draw.dtype == "i4":
        yield product(draw, 9, 1024, 256, flips=(False, True)) | {
            "x1Scale": draw.tensor((9, 1), F32),
            "x2Scale": scales(draw, (4, 256), F32),
            "x2Offset": draw.tensor((4, 256), F16),
            "yOffset": torch.ones(0),
            "groupSize": 256,
            "out": BF16,
        }
    if draw.dtype in (E4M3, "hif8"):
        yield from with_blocks(draw, 128 if draw.dtype == E4M3 else 1)
    if draw.dtype in (E5M2, "f4e2m1"):
        yield microscaled(draw, E4M3 if draw.dtype == E5M2 else None, F32, F32)
    if draw.dtype == E4M3:
        for half, packed in ((F16, torch.int64), (BF16, torch.uint64)):
            yield microscaled(draw, "f4e2m1", half, half, (False, True))
            yield product(draw, 5, 64, 8, "f4e2m1", flips=(False, True)) | {
                "x2Scale": draw.tensor((8, 2), half),
                "yScale": scales(draw, (1, 8), packed),
                "groupSize": 32,
                "out": half,
            }


def spread(table: torch.Tensor, transposed: bool, sides, like: torch.Tensor) -> torch.Tensor:
    """A scale for each element of `like`, whose depth is its last axis, from one for each block."""
    if table.dim() > like.dim():  # In pairs.
        table = (table.transpose(-2, -3) if transposed else table).flatten(-2)
    elif transposed:
        table = table.mT
    full = table.repeat_interleave(sides[0], -2).repeat_interleave(sides[1], -1)
    return full[..., : like.shape[-2], : like.shape[-1]]


def quant_matmul(size, context, x1, x2, x2Scale, bias, transposeX1, transposeX2, x2Offset, **rest):
    """`size` is applied to each term."""
    x1Scale, yScale, yOffset, group = (rest.get(name) for name in ("x1Scale", "yScale", "yOffset", "groupSize"))
    out = as_operand(context.sample["out"]).element.carrier
    a, b = ((unpack_nibbles(x) if x.dtype == I32 else x).double() for x in (x1, x2))
    a, b = a.mT if transposeX1 else a, b.mT if transposeX2 else b
    scale = x2Scale if x2Scale.is_floating_point() else scales_in(x2Scale)
    tokens = 1 if x1Scale is None else size(x1Scale.reshape(-1, 1))
    before = 0 if bias is None else size(bias)
    after = 0
    if bias is not None and bias.is_floating_point() and x2Scale.is_floating_point():
        before, after = after, before

    if yOffset is not None and yOffset.numel() > 0:
        table = scale.repeat_interleave(group, 0) if group else scale
        return (size(a - 8) @ size(b * table) + size(yOffset)) * tokens
    if group == 256:
        table, offsets = (it.repeat_interleave(group, 0) for it in (scale, x2Offset))
        return size(a) @ ((size(b) + size(-offsets)) * table) * tokens
    if group:
        rows, cols, depth = (group >> shift & 0xFFFF or 1 for shift in (32, 16, 0))
        a = a if x1Scale is None else a * spread(x1Scale, transposeX1, (rows, depth), a)
        b = b * spread(scale, not transposeX2, (cols, depth), b.mT).mT
        return size(a) @ size(b) * (1 if yScale is None else scales_in(yScale)) + after

    # Only sums of floats are rounded.
    sums = (
        size(a) @ size(b) + before if x1.is_floating_point() else size(a @ b + (bias if torch.is_tensor(before) else 0))
    )
    if out == I32:
        return sums.to(out)
    if out == I8:
        offsets = (x2Scale.view(torch.int64) << 18 >> 55) if x2Offset is None else x2Offset.round()
        return ((sums * scale).round() + offsets).clamp(-128, 127).to(out)
    return sums * scale * tokens + after


def quant_row(version: int, errors=()):
    names = OLD_NAMES if version < 5 else {}

    def renamed(sample: dict) -> dict:
        given = (name for name, value in sample.items() if value is not None and (version == 5 or name != "groupSize"))
        return {names.get(name, name): sample[name] for name in given}

    def samples(draw: Draw):
        if draw.dtype != "f4e2m1":
            yield from map(renamed, scaled_after_sums(draw, version))
        if version == 5:
            yield from scaled_in_groups(draw)
        if version == 5 and draw.dtype == I8:  # torch_npu passes the unused offsets empty, in the dtype of out.
            unused = dict.fromkeys(("x1Offset", "yOffset"), torch.ones(0, dtype=F16))
            yield next(iter(scaled_after_sums(draw, version))) | unused

    def result(size, context, given: dict):
        new_names = {old: new for new, old in names.items()}
        return quant_matmul(size, context, **{new_names.get(name, name): value for name, value in given.items()})

    def bad(words, chips=NEWER, **changes):
        valid = {"x1": ones(2, 4), "x2": ones(4, 8), "x2Scale": torch.ones(8), "out": torch.ones(2, 8).bfloat16()}
        valid |= {"bias": torch.ones(8), "transposeX1": False, "transposeX2": False}
        valid |= {"x1Scale": torch.ones(2)} if version > 3 else {}
        return refusal(names.get(words, words), 161002, chips, **renamed(valid | changes))

    row(
        f"QuantMatmulV{version}",
        samples=samples,
        reference=lambda context, **given: result(lambda value: value, context, given),
        magnitude=lambda context, **given: result(abs, context, given),
        errors=[
            bad("at dim 1", x2=ones(5, 8)),
            bad("out", out=torch.ones(8, 2).bfloat16()),
            bad("x2Scale", x2Scale=torch.ones(3)),
            bad("bias", bias=torch.ones(1)),
            bad(
                ("x1 DT_INT8 of rank 2", "x1 [DT_INT8], x2 [DT_INT8]", "or null, out [DT_INT8])"),
                x2Offset=torch.ones(8),
            ),
            bad("empty", x1=ones(2, 0), x2=ones(0, 8)),
            *(bad(words, **changes) for words, changes in errors),
        ],
    )


def ones(*shape) -> torch.Tensor:
    return torch.ones(shape, dtype=I8)


NIBBLES = {"x1": Operand(ones(4, 2), "i4"), "x2": Operand(ones(4, 8), "i4")}

quant_row(3, [("65535", {"chips": ("910b",), "x1": ones(2, 65536), "x2": ones(65536, 8)})])
quant_row(4, [("x1Scale", {"x1Scale": torch.ones(3)}), ("transposeX1", NIBBLES | {"transposeX1": True})])
BLOCKS = {"x1": ones(2, 512), "x2": ones(512, 256), "x1Scale": torch.ones(2, 4), "x2Scale": torch.ones(4, 2)}
BLOCKS |= {"bias": torch.ones(256), "out": torch.ones(2, 256).bfloat16(), "chips": ("910b",)}
quant_row(5, [("transposeX2", BLOCKS), ("x1Offset", {"x1Offset": torch.ones(2)}), ("groupSize", {"groupSize": 32})])


def parameter_samples(draw: Draw):
    for scale, offset in (((37,), None), ((3, 5), None), ((1,), (9,)), ((1, 70), (1, 70)), ((300,), (1,))):
        offsets = offset and draw.tensor(offset, F32, -300, 300)
        yield {"scale": draw.tensor(scale), "offset": offsets, "out": draw.choose("out")}


def parameters(context, scale, offset):
    offsets = torch.zeros(()) if offset is None else offset.round().clamp(-256, 255)
    offsets = offsets.reshape(-1) if scale.dim() == 1 else offsets
    words = scale.float().view(I32).long() & 0xFFFFE000 | 1 << 46 | (offsets.long() & 0x1FF) << 37
    return words.view(as_operand(context.sample["out"]).element.carrier)


row(
    "TransQuantParamV2",
    samples=parameter_samples,
    reference=parameters,
    errors=[refusal("offset", offset=torch.ones(2, 37)), refusal("empty", scale=torch.ones(0))],
)


def pack_samples(draw: Draw):
    narrow = "i4" if draw.dtype == I32 else "f4e2m1"
    for index, shape in enumerate([(5, 24), (17, 72), (2, 3, 136), (33, 8), (300, 256), (2, 16, 64)]):
        weight = draw.tensor(shape, I32, -8, 7) if draw.dtype == I32 else draw.tensor(shape, narrow, -6, 6).values
        out = Operand(dtype=narrow if index < 3 else draw.dtype, dense=True)
        if index % 2 == 1:
            width = (64 if draw.chip == "910b" else draw.random.choice([16, 32])) // (1 if index < 3 else 8)
            out = replace(out, format="FRACTAL_NZ", pack=lambda values, width=width: to_nz(values, width))
        yield {"weight": weight, "weightInt4Pack": out}


def packed(context, weight):
    element = as_operand(context.sample["weightInt4Pack"]).element
    if element.bits == 4:
        return weight
    if not weight.is_floating_point():
        return pack_nibbles(weight)
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    return pack_nibbles(torch.bucketize(weight.abs(), sizes) + 8 * weight.signbit()).view(F32)


row(
    "ConvertWeightToINT4Pack",
    samples=pack_samples,
    reference=packed,
    exact=True,
    errors=[
        refusal("multiple of 8", weight=torch.ones(2, 12, dtype=I32), weightInt4Pack=torch.ones(2, 1, dtype=I32)),
        refusal("empty", weight=torch.ones(0, 8, dtype=I32)),
        refusal("weightInt4Pack", weight=torch.ones(5, 8, dtype=I32)),
    ],
)
