"""Rotary position embedding and attention."""

import math

import torch

from tests.conformance.draw import Draw
from tests.conformance.table import PARAM_NULLPTR, refusal, row

TILING_ERROR = 561002
BOTH = ("910b", "950")


def rotary_terms(x, cos, sin, mode):
    if mode == 3:
        x = torch.cat([x[..., ::2], x[..., 1::2]], -1)
    distance = 1 if mode == 1 else x.shape[-1] // (4 if mode == 2 else 2)
    first, second = x.unflatten(-1, (x.shape[-1] // (2 * distance), 2, distance)).unbind(-2)
    return x * cos, torch.stack([-second, first], -2).flatten(-3) * sin


def rotary_samples(draw: Draw):
    pick = draw.random.randint
    for mode in range(4 if draw.chip == "950" else 2):
        kept_axes = [(), (0,), (1,), (2,)] + [(0, 1), (0, 2), (0, 1, 2)] * (mode != 1 or draw.chip == "950")
        for depth in (4 * pick(1, 35), 64, 4 if mode == 2 else 2 * pick(1, 9)):
            outer, kept = [pick(1, 5) for _ in range(3)], draw.random.choice(kept_axes)
            table = (*(size if axis in kept else 1 for axis, size in enumerate(outer)), depth)
            yield {
                "x": draw.tensor((*outer, depth)),
                "cos": draw.tensor(table),
                "sin": draw.tensor(table),
                "mode": mode,
            }
    x, table = draw.tensor((2, 0, 3, 8)), draw.tensor((1, 1, 1, 8))
    yield {"x": x, "cos": table, "sin": table, "mode": 0}
    if draw.large:
        x, cos, sin = (draw.tensor(shape) for shape in [(2, 67, 9, 96), (1, 67, 1, 96), (1, 67, 1, 96)])
        yield {"x": x, "cos": cos, "sin": sin, "mode": pick(0, 1)}


def rotary_refusal(words, x, table, mode=0, chips=BOTH):
    x, table = torch.ones(x), torch.ones(table)
    return refusal(words, TILING_ERROR, chips, x=x, cos=table, sin=table, mode=mode, out=x)


row(
    "RotaryPositionEmbedding",
    samples=rotary_samples,
    reference=lambda x, cos, sin, mode: sum(rotary_terms(x, cos, sin, mode)),
    magnitude=lambda x, cos, sin, mode: sum(map(abs, rotary_terms(x, cos, sin, mode))),
    errors=[
        refusal("mode", TILING_ERROR, mode=4),
        refusal("mode", TILING_ERROR, ("910b",), mode=2),
        refusal("sin", TILING_ERROR, sin=torch.ones(1, 1, 1, 999)),
        rotary_refusal("rank 4", (2, 3, 8), (1, 3, 8)),
        rotary_refusal("multiple of 2", (1, 2, 3, 7), (1, 2, 1, 7)),
        rotary_refusal("at most", (1, 1, 1, 1026), (1, 1, 1, 1026)),
        rotary_refusal("cos", (2, 3, 4, 8), (1, 2, 1, 8)),
        rotary_refusal("cos", (2, 3, 4, 8), (1, 3, 4, 8)),
        rotary_refusal("mode 1", (2, 3, 4, 8), (2, 3, 1, 8), mode=1, chips=("910b",)),
    ],
)


def laid_out(tensor, layout: str):
    """From [batch, head, token, depth]."""
    if layout.startswith("BNSD"):
        return tensor
    return tensor.transpose(1, 2).flatten(2) if layout == "BSH" else tensor.transpose(1, 2).contiguous()


def by_heads(tensor, layout: str, heads: int):
    if tensor.dim() == 3:
        return tensor.unflatten(2, (heads, tensor.shape[2] // heads)).transpose(1, 2)
    return tensor if layout.startswith("BNSD") else tensor.transpose(1, 2)


def attention(draw: Draw, batches, heads, key_heads, queries, keys, depth, layout="BNSD", **others):
    def cache():
        return [laid_out(draw.tensor((batches, key_heads, keys, depth), low=-2, high=2), layout)]

    return {
        "query": laid_out(draw.tensor((batches, heads, queries, depth), low=-2, high=2), layout),
        "key": cache(),
        "value": cache(),
        "numHeads": heads,
        "scaleValue": depth**-0.5,
        "preTokens": 2**31 - 1,
        "nextTokens": 2**31 - 1,
        "inputLayout": layout,
        "numKeyValueHeads": 0 if key_heads == heads else key_heads,
        "softmaxLseFlag": True,
        "softmaxLse": torch.float32,
        **dict.fromkeys(["sparseMode", "innerPrecise", "blockSize"], 0),
        **dict.fromkeys(["antiquantMode", "keyAntiquantMode", "valueAntiquantMode"], 0),
    } | others


def _tokens(lengths, padding, batch: int, total: int) -> range:
    if lengths is None:
        return range(total)
    length = lengths[batch % len(lengths)]
    end = length if padding is None else total - max(int(padding), 0)
    return range(end - length, end) if end >= length else range(0)


def _cache(given: dict, name: str, batch: int):
    """One batch's keys or values, as [head, token, depth], and how many of them are the shared prefix."""
    layout, heads = given["inputLayout"], given["numKeyValueHeads"] or given["numHeads"]
    tensors = [by_heads(tensor, layout, heads) for tensor in given[name]]
    if (table := given["blockTableOptional"]) is not None:
        return torch.cat(tensors[0][table[batch].long()].unbind(), 1), 0
    own = tensors[batch][0] if len(tensors) > 1 else tensors[0][batch]
    if (prefix := given[f"{name}SharedPrefixOptional"]) is None:
        return own, 0
    prefix = by_heads(prefix, layout, heads)[0, :, : (given["actualSharedPrefixLenOptional"] or [None])[0]]
    return torch.cat([prefix, own], 1), prefix.shape[1]


def _visible(given: dict, batch: int, queries: int, keys: int, shared: int):
    decodes, mode, mask = queries == 1, given["sparseMode"], given["attenMaskOptional"]
    paddings = given["queryPaddingSizeOptional"], given["kvPaddingSizeOptional"]
    rows = _tokens(None if decodes else given["actualSeqLengthsOptional"], paddings[0], batch, queries)
    cols = _tokens(given["actualSeqLengthsKvOptional"], paddings[1], batch, keys - shared)
    i, j = torch.arange(queries)[:, None] - rows.start, torch.arange(keys) - cols.start
    visible = (i >= 0) & (i < len(rows)) & (j >= 0) & (j < len(cols) + shared)
    if mask is None:
        return visible
    if decodes or mode < 2:
        mask = mask.reshape(-1, 1 if decodes else mask.shape[-2], mask.shape[-1])
        visible &= mask[batch % len(mask), :queries, :keys] == 0
    ahead = j - i - (len(cols) + shared - len(rows) if mode >= 3 else 0)
    if not decodes and mode in (2, 3):
        visible &= ahead <= 0
    if not decodes and (mode == 4 or (mode == 0 and paddings == (None, None))):
        visible &= (ahead >= -given["preTokens"]) & (ahead <= given["nextTokens"])
    return visible


def _attend(given: dict, of_magnitudes: bool):
    layout, heads, shift = given["inputLayout"], given["numHeads"], given["pseShiftOptional"]
    outs, lses = [], []
    for batch, query in enumerate(by_heads(given["query"], layout, heads) * given["scaleValue"]):
        (key, shared), (value, _) = _cache(given, "key", batch), _cache(given, "value", batch)
        key, value = (tensor.repeat_interleave(heads // len(tensor), 0) for tensor in (key, value))
        queries, keys = query.shape[1], key.shape[1]
        scores = query @ key.mT + (0 if shift is None else shift[batch % len(shift), :, :queries, :keys])
        scores = scores.masked_fill(~_visible(given, batch, queries, keys, shared), -math.inf)
        lse = scores.logsumexp(-1, keepdim=True)
        weights = scores.softmax(-1).masked_fill(lse == -math.inf, 0)
        if of_magnitudes:  # An error in a score is a relative one in its weight.
            weights = weights * (1 + query.abs() @ key.abs().mT + scores.abs().nan_to_num(posinf=0))
            value, lse = value.abs(), weights.sum(-1, keepdim=True)
        outs.append(weights @ value)
        lses.append(lse.masked_fill(lse == -math.inf, math.inf))
    out = laid_out(torch.stack(outs), layout.removeprefix("BNSD_"))
    return out, torch.stack(lses) if given["softmaxLseFlag"] else None


def triangle():
    """The mask of the causal and band modes."""
    return torch.ones(2048, 2048, dtype=torch.bool).triu(1)


def _ragged(draw: Draw, queries: int):
    """Sizes that are no multiple of any tile, with masks, shifts and lengths drawn by chance."""
    pick, chance = draw.random.randint, draw.random.random
    batches, key_heads, keys = pick(1, 3), pick(1, 2), pick(1, 300)
    heads, depth = key_heads * pick(1, 7), pick(1, 80) if queries == 1 else 16 * pick(1, 5)
    layout = draw.random.choice(["BSH", "BSND", "BNSD"] + ["BNSD_BSND"] * (queries > 1))
    sample = attention(draw, batches, heads, key_heads, queries, keys, depth, layout, innerPrecise=pick(0, 3))
    if chance() < 0.5:
        shift = draw.tensor((draw.random.choice([1, batches]), heads, queries, keys + pick(0, 9)))
        ends = draw.tensor((*shift.shape[:3], 2), torch.int64, 0, keys).sort().values
        position = torch.arange(shift.shape[-1])
        outside = (position < ends[..., :1]) | (position >= ends[..., 1:])
        sample["pseShiftOptional"] = shift.masked_fill(outside, -math.inf) if chance() < 0.5 else shift
    if chance() < 0.6:
        outer = [(batches,), (batches, 1), (batches, 1, 1)] if queries == 1 else [(), (1,), (batches,), (batches, 1)]
        shape = (*draw.random.choice(outer), *[queries + pick(0, 3)] * (queries > 1), keys + pick(0, 9))
        hidden = draw.tensor(shape, torch.int64, 0, 99) < draw.random.choice([10, 50, 99])
        sample["attenMaskOptional"] = hidden.to(draw.choose("attenMaskOptional"))
        sample |= {"sparseMode": pick(0, 1), "preTokens": pick(-2, 90), "nextTokens": pick(-2, 200)}
    for tokens, lengths, padding in [(queries, "", "query"), (keys, "Kv", "kv")]:
        if chance() < 0.5:
            count = draw.random.choice([1, batches, batches + 1])
            sample[f"actualSeqLengths{lengths}Optional"] = [pick(0, tokens) for _ in range(count)]
            if chance() < 0.4 and tokens > 1:
                sample[f"{padding}PaddingSizeOptional"] = torch.tensor([pick(-1, tokens // 4)])
    return sample | ({} if chance() < 0.7 else {"softmaxLseFlag": False})


def _paged(draw: Draw, queries: int, size: int, layout: str):
    sample = attention(draw, 2, 4, 2, queries, 1, 32, layout, blockSize=size)
    for name in ("key", "value"):
        sample[name] = [laid_out(draw.tensor((7, 2, size, 32)), layout if layout == "BNSD" else "BSH")]
    table = torch.tensor(draw.random.sample(range(7), 6), dtype=torch.int32).view(2, 3)
    return sample | {"blockTableOptional": table, "actualSeqLengthsKvOptional": [2 * size + 5, size]}


def attention_samples(draw: Draw):
    pick = draw.random.randint
    yield attention(draw, 2, 4, 2, 3, 5, 16)
    for queries in (1, 1, 1, 2, pick(3, 9), pick(20, 60)):
        yield _ragged(draw, queries)
    yield attention(draw, 1, 2, 2, 3, 0, 16)
    yield attention(draw, 1, 2, 1, 1, pick(1100, 1500), 64, "BSND")  # The keys are split.
    yield _paged(draw, 1, 16, draw.random.choice(["BNSD", "BSH"]))
    yield _paged(draw, 5, 128, "BSND")
    yield attention(draw, 3, 2, 1, pick(1, 4), 1, 16) | {
        name: [draw.tensor((1, 1, keys, 16)) for keys in (7, 40, 0)] for name in ("key", "value")
    }
    yield attention(draw, 2, 4, 2, pick(1, 4), 30, 16, "BSND") | {
        "keySharedPrefixOptional": draw.tensor((1, 21, 2, 16)),
        "valueSharedPrefixOptional": draw.tensor((1, 21, 2, 16)),
        "actualSharedPrefixLenOptional": draw.random.choice([None, [17]]),
        "actualSeqLengthsKvOptional": [30, 4],
    }
    special = attention(draw, 1, 1, 1, 3, 20, 16)
    special["pseShiftOptional"] = torch.zeros(1, 1, 3, 20, dtype=draw.dtype)
    special["pseShiftOptional"][0, 0, :, 11] = torch.tensor([math.nan, math.inf, -math.inf])
    yield special | {"softmaxLseFlag": False}
    if draw.large:
        for mode, queries, keys in [(2, 70, 150), (3, 150, 140), (4, 110, 300)]:
            band = {"sparseMode": mode, "preTokens": pick(20, 90), "nextTokens": pick(-9, 9)}
            lengths = {"actualSeqLengthsKvOptional": [keys, keys - 31]}
            yield attention(draw, 2, 2, 1, queries, keys, 32, attenMaskOptional=triangle(), **band, **lengths)
        yield attention(draw, 1, 64, 1, 2, 70, 512)


QUANTISATION = ["deqScale1", "quantScale1", "deqScale2", "quantScale2", "quantOffset2"] + [
    f"{kind}{part}" for kind in ("antiquant", "keyAntiquant", "valueAntiquant") for part in ("Scale", "Offset")
]


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16)


def paged_refusal(words, page: int, status=161002, lengths=(5,)):
    table, cache = torch.full((2, 1), page, dtype=torch.int32), [halves(3, 2, 128, 16)]
    arguments = {"key": cache, "value": cache, "blockSize": 128, "actualSeqLengthsKvOptional": lengths}
    return refusal(words, status, blockTableOptional=table, **arguments)


row(
    "FusedInferAttentionScoreV2",
    samples=attention_samples,
    reference=lambda **given: _attend(given, of_magnitudes=False),
    magnitude=lambda **given: _attend(given, of_magnitudes=True),
    errors=[
        *(refusal((name, "quantised"), **{f"{name}Optional": torch.ones(1)}) for name in QUANTISATION),
        refusal("inputLayout", inputLayout="TND"),
        refusal("numHeads", numHeads=0),
        refusal("heads", numHeads=8),
        refusal("numKeyValueHeads", numKeyValueHeads=3),
        refusal("innerPrecise", innerPrecise=4),
        refusal("sparseMode", sparseMode=5),
        refusal("attenMaskOptional", sparseMode=3),
        refusal("2048", sparseMode=2, attenMaskOptional=torch.ones(3, 5, dtype=torch.bool)),
        refusal("attenMaskOptional", attenMaskOptional=torch.ones(3, 4, dtype=torch.bool)),
        refusal("pseShiftOptional", pseShiftOptional=halves(2, 4, 2, 5)),
        refusal("actualSeqLengthsOptional", actualSeqLengthsOptional=[4]),
        refusal("actualSeqLengthsKvOptional", actualSeqLengthsKvOptional=[5, -1]),
        refusal("value", value=[halves(2, 2, 6, 16)]),
        refusal("key", key=[], value=[]),
        refusal("valueSharedPrefixOptional", keySharedPrefixOptional=halves(1, 2, 6, 16)),
        refusal("multiple of 16", 161002, ("910b",), query=halves(2, 4, 3, 24)),
        refusal("softmaxLse", PARAM_NULLPTR, softmaxLse=None),
        paged_refusal("actualSeqLengthsKvOptional", 0, lengths=None),
        paged_refusal("actualSeqLengthsKvOptional", 0, lengths=[129]),
        paged_refusal(("blockTableOptional", "got 3"), 3, status=507015),
    ],
)
