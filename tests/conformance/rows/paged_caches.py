"""Paged caches of keys and values, and the joining of attention over parts of one."""

import itertools
import math

import torch

from tests.binding import dtypes
from tests.conformance.attention import TILING_ERROR
from tests.conformance.draw import Draw
from tests.conformance.operand import Operand, as_operand
from tests.conformance.table import refusal, row

VECTOR_FAULT = 507035


def cache(draw: Draw, form: str, heads: int, depth: int):
    """Of 5 blocks of 16 tokens."""
    n = 256 // dtypes.of(draw.dtype).bits
    shapes = {"Norm": (16, heads, depth), "NHSD": (heads, 16, depth), "NZ5": (heads, depth // n, 16, n)}
    drawn = as_operand(draw.tensor((5, *shapes.get(form, (heads * depth // n, 16, n)))))
    return Operand(drawn.values.contiguous(), drawn.dtype, "FRACTAL_NZ", dense=True) if form == "private" else drawn


def by_token(pages, is_plain: bool):
    """A view as [block, token, ...]."""
    return pages if is_plain else pages.movedim(-2, 1)


def scatter_samples(draw: Draw):
    for form in ("Norm", "NHSD", "NZ", "NZ5", "private"):
        tokens, heads = 600 if draw.large and form == "Norm" else draw.random.randint(1, 30), draw.random.randint(2, 4)
        sample = {
            "key": draw.tensor((tokens, heads, 64)),
            "keyCacheRef": cache(draw, form, heads, 64),
            "slotMapping": draw.tensor((tokens,), draw.choose("slotMapping"), -9, 79),
            "cacheModeOptional": "PA_NZ" if form not in ("Norm", "NHSD") else draw.random.choice([None, "Norm"]),
            "scatterModeOptional": "NHSD" if form == "NHSD" else draw.random.choice([None, "None"]),
        }
        values = {"value": draw.tensor((tokens, heads, 32)), "valueCacheRef": cache(draw, form, heads, 32)}
        yield sample | ({} if form == "NHSD" else values)


def scattered(key, keyCacheRef, slotMapping, value, valueCacheRef, cacheModeOptional, scatterModeOptional):
    for tokens, pages in [(key, keyCacheRef), (value, valueCacheRef)][: 1 if value is None else 2]:
        view = by_token(pages, cacheModeOptional != "PA_NZ" and scatterModeOptional != "NHSD")
        for token, slot in zip(tokens, slotMapping.tolist(), strict=True):
            if slot >= 0:
                view[slot // 16, slot % 16] = token.reshape(view.shape[2:])
    return keyCacheRef, valueCacheRef


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16)


ONE_TOKEN = {"key": halves(1, 2, 64), "keyCacheRef": halves(5, 16, 2, 64), "value": None, "valueCacheRef": None}
row(
    "ScatterPaKvCache",
    samples=scatter_samples,
    reference=scattered,
    exact=True,
    errors=[
        refusal("scatterMode", scatterModeOptional="Omni"),
        refusal("cacheMode", TILING_ERROR, cacheModeOptional="NZ"),
        refusal("32 bytes", TILING_ERROR, cacheModeOptional="PA_NZ"),
        refusal("slotMapping", TILING_ERROR, slotMapping=torch.zeros(99, dtype=torch.int32)),
        refusal("keyCacheRef", TILING_ERROR, keyCacheRef=halves(5, 16, 9, 64)),
        refusal(("slotMapping", "got 80"), VECTOR_FAULT, slotMapping=torch.tensor([80]), **ONE_TOKEN),
    ],
)


def gather_samples(draw: Draw):
    for form in ("Norm", "Norm", "NZ", "private"):
        index, totals = draw.choose("blockTables"), form != "Norm" or draw.random.random() < 0.5
        most = 200 if draw.large and form == "Norm" else 32
        lengths = [draw.random.randint(0, most) for _ in range(3)]
        tokens = max(sum(lengths) + draw.random.randint(-3, 3), 1)
        outputs = {"keyRef": (4, 64), "valueRef": (4, 32)} if form != "NZ" else {"keyRef": (256,), "valueRef": (128,)}
        yield {
            "keyCache": cache(draw, form, 4, 64),
            "valueCache": cache(draw, form, 4, 32),
            "blockTables": draw.tensor((3, most // 16 + 3), index, 0, 4),
            "seqLens": torch.tensor([0, *itertools.accumulate(lengths)] if totals else lengths, dtype=index),
            "seqOffsetOptional": None if form == "NZ" else draw.tensor((3,), index, 0, 47),
            "cacheMode": "Norm" if form == "Norm" else "PA_NZ",
            "isSeqLensCumsum": totals,
        } | {name: draw.tensor((tokens, *shape)) for name, shape in outputs.items()}


def gathered(
    keyCache, valueCache, blockTables, seqLens, keyRef, valueRef, seqOffsetOptional, cacheMode, isSeqLensCumsum
):
    lengths = seqLens.diff() if isSeqLensCumsum else seqLens
    starts = torch.zeros_like(lengths) if seqOffsetOptional is None else seqOffsetOptional // 16
    for pages, out in [(keyCache, keyRef), (valueCache, valueRef)]:
        view = by_token(pages, cacheMode == "Norm")
        parts = (
            view[row[start:].long()].flatten(0, 1)[:n]
            for row, start, n in zip(blockTables, starts, lengths, strict=True)
        )
        tokens = torch.cat(list(parts))[: len(out)]
        out[: len(tokens)] = tokens.reshape(-1, *out.shape[1:])
    return keyRef, valueRef


def gather_fault(words, page=0, length=1):
    table, lengths = torch.full((1, 1), page, dtype=torch.int32), torch.tensor([length], dtype=torch.int32)
    tensors = {"keyRef": halves(20, 1, 8), "valueRef": halves(20, 1, 8), "seqOffsetOptional": None}
    tensors |= {"keyCache": halves(5, 16, 1, 8), "valueCache": halves(5, 16, 1, 8)}
    return refusal(words, VECTOR_FAULT, blockTables=table, seqLens=lengths, isSeqLensCumsum=False, **tensors)


row(
    "GatherPaKvCache",
    samples=gather_samples,
    reference=gathered,
    exact=True,
    errors=[
        refusal("seqLens", seqLens=torch.zeros(9, dtype=torch.int32)),
        refusal("keyRef", keyRef=halves(3, 4, 63)),
        gather_fault(("blockTables", "got 5"), page=5),
        gather_fault(("seqLens", "got -1"), length=-1),
        gather_fault(("blockTables", "17 tokens"), length=17),
    ],
)


def update_samples(draw: Draw):
    for parts, rows, depth in [(2, 5, 8), (16, 33, 72), (1, 4, 512), (3, 0, 8)]:
        logs = [draw.tensor((rows,), torch.float32, -20, 20).clone() for _ in range(parts)]
        logs[0][:1] = math.inf
        yield {
            "lse": logs,
            "localOut": [draw.tensor((rows, depth)) for _ in range(parts)],
            "updateType": int(parts != 2),
            "lseOut": None if parts == 2 else torch.float32,
        }


def joined(of_magnitudes: bool):
    def function(lse, localOut):
        logs, outs = torch.stack(lse).nan_to_num(posinf=-math.inf, neginf=-math.inf), torch.stack(localOut)
        shares = logs.softmax(0).nan_to_num()
        if not of_magnitudes:
            return (shares[..., None] * outs).sum(0), logs.logsumexp(0)
        errors = 1 + (logs.amax(0) - logs).nan_to_num(posinf=0)  # An error in an exponent is a relative one.
        return ((shares * errors)[..., None] * outs.abs()).sum(0), 1 + logs.amax(0).abs()

    return function


row(
    "AttentionUpdate",
    samples=update_samples,
    reference=joined(False),
    magnitude=joined(True),
    lead="localOut",
    errors=[
        refusal("updateType", updateType=1),
        refusal("16", lse=[torch.ones(5)] * 17, localOut=[torch.ones(5, 8)] * 17),
        refusal("multiple of 8", out=torch.ones(5, 12)),
        refusal("localOut[1]", localOut=[torch.ones(5, 8), torch.ones(4, 8)]),
    ],
)
