"""FusedInferAttentionScore in all its versions, and its two forerunners."""

import itertools
import math

import torch

from tests.conformance.attention import (
    TILING_ERROR,
    Version,
    by_heads,
    hide,
    in_band,
    laid_out,
    sloped,
    spans,
    triangle,
)
from tests.conformance.draw import Draw
from tests.conformance.operand import Operand
from tests.conformance.table import PARAM_NULLPTR, refusal, row

NAMES = [f"FusedInferAttentionScoreV{number}" for number in (2, 3, 4, 5)]
VERSIONS = [Version(name) for name in (*NAMES, "PromptFlashAttentionV3", "IncreFlashAttentionV4")]
LATEST, PROMPT, INCREMENTAL = VERSIONS[3:]

# What IncreFlashAttention calls some fields.
INCREMENTAL_FIELDS = {
    "actual_seq_lengths_kv": "actual_seq_lengths",
    "block_table": "blocktable",
}


def attention(draw: Draw, batches, heads, key_heads, queries, keys, depth, layout="BNSD", value_depth=None, **others):
    def tensor(heads, tokens, depth):
        return laid_out(draw.tensor((batches, heads, tokens, depth), low=-2, high=2), layout.partition("_")[0])

    return {
        "query": tensor(heads, queries, depth),
        "key": [tensor(key_heads, keys, depth)],
        "value": [tensor(key_heads, keys, value_depth or depth)],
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


def _number(scale):
    """A uint64 holds the bits of a float."""
    return scale.double() if scale.is_floating_point() else scale.view(torch.int32)[:1].view(torch.float32).double()


class Inference:
    """One call, by the names of its fields."""

    def __init__(self, given: dict, is_prompt: bool):
        self.given, self.get = given, given.get
        self.layout, *_ = layouts = given["input_layout"].split("_")
        self.out_layout, self.is_packed = layouts[-1], "T" in self.layout
        self.heads, self.key_heads = given["num_heads"], given["num_key_value_heads"] or given["num_heads"]
        self.query = by_heads(given["query"], self.layout, self.heads).double()
        self.decodes = self.query.shape[2] == 1 and not (is_prompt or self.is_packed or self.has("query_rope"))

    def has(self, name: str) -> bool:
        return self.get(name) is not None

    def stored(self, tensor):
        if tensor.dtype == torch.int32:
            tensor = (((tensor[..., None] >> torch.arange(0, 32, 4)) + 8) % 16 - 8).flatten(-2)
        if not self.has("block_table"):
            return by_heads(tensor.double(), self.layout, self.key_heads)
        if tensor.dim() == 5:
            return tensor.double().transpose(2, 3).flatten(3)
        return by_heads(tensor.double(), "BSH" if tensor.dim() == 3 else "BNSD", self.key_heads)

    def tokens(self, tensors: list, batch: int):
        """One batch's part of views like those of stored(), as [head, token, depth]."""
        if self.has("block_table"):
            return torch.cat(tensors[0][self.get("block_table")[batch].long()].unbind(), 1)
        if self.is_packed:
            return tensors[0][0, :, spans(self.get("actual_seq_lengths_kv"))[batch]]
        return tensors[batch][0] if len(tensors) > 1 else tensors[0][batch]

    def dequantised(self, name: str, integers, batch: int):
        mode, parts = self.get(f"{name}_antiquant_mode"), [f"{name}_antiquant_{part}" for part in ("scale", "offset")]
        scale, offset = map(self.get, parts)
        if scale is None and self.has("antiquant_scale"):
            mode, both = self.get("antiquant_mode", 0), map(self.get, ("antiquant_scale", "antiquant_offset"))
            scale, offset = (None if pair is None else pair[int(name == "value")] for pair in both)

        def shaped(factors):
            if mode in (0, 2):
                return factors.reshape(self.key_heads if factors.numel() > 1 else 1, 1, -1)
            each = factors.reshape(-1, self.key_heads if mode in (3, 5) else 1, factors.shape[-1], 1)
            return self.tokens([each], batch) if mode >= 4 else each[batch, :, : integers.shape[1]]

        return integers if scale is None else (integers + (0 if offset is None else shaped(offset))) * shaped(scale)

    def cache(self, name: str, batch: int):
        """With a head for each of the query's. It also returns how many tokens are the shared prefix."""
        own, shared = self.tokens([self.stored(tensor) for tensor in self.get(name)], batch), 0
        if self.has(f"{name}_shared_prefix"):
            prefix = self.stored(self.get(f"{name}_shared_prefix"))[
                0, :, : (self.get("actual_shared_prefix_len") or [None])[0]
            ]
            own, shared = torch.cat([prefix, own], 1), prefix.shape[1]
        own = self.dequantised(name, own, batch)
        if name == "key" and self.has("key_rope"):
            factor = self.get("key_antiquant_scale") if self.has("dequant_scale_query") else 1
            own = torch.cat([own, self.tokens([self.stored(self.get("key_rope"))], batch) * factor], -1)
        return own.repeat_interleave(self.heads // self.key_heads, 0), shared

    def queries(self) -> list:
        query = self.query
        if self.has("query_rope"):
            query = torch.cat([query, by_heads(self.get("query_rope"), self.layout, self.heads)], -1)
        if self.has("dequant_scale_query"):
            query = query * by_heads(self.get("dequant_scale_query")[..., None], self.layout, self.heads)
        query = query * self.get("scale_value") * (_number(self.get("deq_scale1")) if self.has("deq_scale1") else 1)
        return [query[0, :, rows] for rows in spans(self.get("actual_seq_lengths"))] if self.is_packed else list(query)

    def adjusted(self, scores, batch: int, shared: int):
        (_, queries, keys), mask, shift = scores.shape, self.get("atten_mask"), self.get("pse_shift")
        paddings = self.get("query_padding_size"), self.get("kv_padding_size")
        lengths = self.get("actual_seq_lengths"), self.get("actual_seq_lengths_kv")
        rows = _tokens(None if self.is_packed or queries == 1 else lengths[0], paddings[0], batch, queries)
        cols = _tokens(
            None if self.is_packed and not self.has("block_table") else lengths[1], paddings[1], batch, keys - shared
        )
        i, j = torch.arange(queries)[:, None] - rows.start, torch.arange(keys) - cols.start
        if shift is not None and self.get("pse_type"):
            scores = scores + sloped(shift, i, j, self.given)
        elif shift is not None:
            scores = scores + shift[batch % len(shift), :, :queries, :keys]
        banded = (i >= 0) & (i < len(rows)) & (j >= 0) & (j < len(cols) + shared)
        mode = 1 if self.decodes or mask is None else self.get("sparse_mode")
        if mode != 0 or paddings == (None, None):
            banded &= in_band(
                mode, self.get("pre_tokens"), self.get("next_tokens"), i, j, len(cols) + shared - len(rows)
            )
        if mask is None or mode > 1:
            return scores.masked_fill(~banded, -math.inf)
        mask = mask.reshape(-1, 1 if self.decodes else mask.shape[-2], mask.shape[-1])
        return hide(scores, banded, mask[batch % len(mask), :queries, :keys] != 0, self.get("inner_precise") < 2)

    def scaled(self, out, of_magnitudes: bool):
        if self.has("deq_scale2"):
            out = out * self.get("quant_scale1") * _number(self.get("deq_scale2"))
        if not self.has("quant_scale2") or of_magnitudes:
            return out
        scale, offset = (self.get(name) for name in ("quant_scale2", "quant_offset2"))
        shape = (self.heads if scale.numel() > 1 else 1, 1, -1)
        return out * scale.reshape(shape) + (0 if offset is None else offset.reshape(shape))

    def results(self, of_magnitudes=False) -> dict:
        outs, lses = [], []
        for batch, query in enumerate(self.queries()):
            (key, shared), (value, _) = self.cache("key", batch), self.cache("value", batch)
            scores = self.adjusted(query @ key.mT, batch, shared)
            sinks = (
                self.get("learnable_sink") if self.has("learnable_sink") else query.new_full((self.heads,), -math.inf)
            )
            every = torch.cat([scores, sinks[:, None, None].expand(-1, query.shape[1], 1)], -1)
            lse = every.logsumexp(-1, keepdim=True)
            weights = every.softmax(-1)[..., :-1].masked_fill(lse == -math.inf, 0)
            if of_magnitudes:  # An error in a score is a relative one in its weight.
                sizes = scores.abs().masked_fill(scores.abs() > 1e38, 0)
                weights = weights * (1 + query.abs() @ key.abs().mT + sizes)
                value, lse = value.abs(), weights.sum(-1, keepdim=True) + self.has("learnable_sink")
            outs.append(weights @ value)
            lses.append(lse.masked_fill(lse == -math.inf, math.inf))
        out, lse = (torch.cat(parts, 1)[None] if self.is_packed else torch.stack(parts) for parts in (outs, lses))
        lse = laid_out(lse, "TND" if self.is_packed else "BNSD") if self.get("softmax_lse_flag") else None
        return {"attention_out": laid_out(self.scaled(out, of_magnitudes), self.out_layout), "softmax_lse": lse}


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


def _paged(draw: Draw, sample: dict, size: int, form: str, lengths: list):
    """The sample with its keys and values in pages of that form."""
    layout, heads = sample["inputLayout"].partition("_")[0], sample["numKeyValueHeads"] or sample["numHeads"]
    width = -(-max(lengths) // size)
    pages = len(lengths) * width + 1

    def paged(model):
        cache = draw.tensor((pages, heads, size, by_heads(model, layout, heads).shape[-1]), model.dtype, -2, 2)
        return cache.unflatten(3, (-1, 32 // cache.itemsize)).transpose(2, 3) if form == "NZ" else laid_out(cache, form)

    table = torch.tensor(draw.random.sample(range(pages), pages - 1), dtype=torch.int32).view(-1, width)
    sample = sample | {name: [paged(sample[name][0])] for name in ("key", "value")}
    if "keyRopeOptional" in sample:
        sample["keyRopeOptional"] = paged(sample["keyRopeOptional"])
    return sample | {"blockTableOptional": table, "blockSize": size, "actualSeqLengthsKvOptional": lengths}


def _packed(draw: Draw, queries: list, keys: list, heads: int, key_heads: int, depth: int, layout: str, **others):
    ends = [list(itertools.accumulate(lengths)) for lengths in (queries, keys)]
    lengths = {"actualSeqLengthsOptional": ends[0], "actualSeqLengthsKvOptional": ends[1]}
    return attention(draw, 1, heads, key_heads, ends[0][-1], ends[1][-1], depth, layout, **lengths, **others)


def _with_ropes(draw: Draw, sample: dict, dtype):
    ropes = {"queryRopeOptional": sample["query"], "keyRopeOptional": sample["key"][0]}
    return sample | {name: draw.tensor((*own.shape[:-1], 64), dtype, -1, 1) for name, own in ropes.items()}


def _scales(draw: Draw, shape, dtype=torch.float32):
    return draw.tensor(shape, dtype, 0.005, 0.02)


def _with_integer_caches(draw: Draw, sample: dict, dtype):
    def integers(model):
        if dtype == torch.int32:
            return draw.tensor((*model.shape[:-1], model.shape[-1] // 8), dtype, -(2**31), 2**31 - 1)
        return draw.tensor(model.shape, dtype) if dtype == torch.int8 else _nibbles(draw, model.shape)

    prefixes = {name: integers(value) for name, value in sample.items() if name.endswith("SharedPrefixOptional")}
    return sample | prefixes | {name: [integers(model) for model in sample[name]] for name in ("key", "value")}


def _nibbles(draw: Draw, shape):
    return Operand(draw.tensor(shape, torch.int8, -8, 7).contiguous(), "i4", dense=True)


def _antiquantised(draw: Draw, sample: dict, modes: tuple, dtype=torch.int8, offsets=True):
    """The sample has 2 batches, 2 key heads of 64 elements, and at most 96 keys."""
    pages = (len(sample["key"][0]), sample["blockSize"])
    sample = _with_integer_caches(draw, sample, dtype)
    shapes = [draw.random.choice([(1,), (1, 2, 1, 64)]), (1, 2, 96), (2,), (2, 2, 96), pages, (pages[0], 2, pages[1])]
    names = ["keyAntiquant", "valueAntiquant"] if len(modes) == 2 else ["antiquant"]
    for name, mode in zip(names, modes, strict=True):
        shape = shapes[mode] if len(modes) == 2 else (2, *shapes[mode][1:])
        kind = draw.dtype if mode in (0, 2) else torch.float32
        sample |= {f"{name}Mode": mode, f"{name}ScaleOptional": _scales(draw, shape, kind)}
        if offsets:
            sample[f"{name}OffsetOptional"] = draw.tensor(shape, kind)
    return sample


def _requantised(draw: Draw, sample: dict, channels: int):
    dtype = torch.bfloat16 if draw.dtype == torch.bfloat16 else torch.float32
    factors = {f"quant{name}2Optional": draw.tensor((channels,), dtype, 20, 90) for name in ("Scale", "Offset")}
    return sample | factors | {"attentionOut": torch.int8}


def _integer_samples(draw: Draw, version: Version):
    def integers(batches, queries, keys, depth, layout):
        sample = attention(draw, batches, 4, 2, queries, keys, depth, layout, attentionOut=torch.float16)
        return _with_integer_caches(draw, sample, torch.int8) | {"query": draw.tensor(sample["query"].shape)}

    def single(dtype):
        scale = torch.tensor([draw.random.uniform(2e-4, 1e-3)])
        return scale if dtype == torch.float32 else (scale.view(torch.int32).long() + 2**46).to(dtype)

    for dtype in (torch.float32, torch.uint64):
        scales = {"deqScale1Optional": single(dtype), "deqScale2Optional": single(dtype)}
        sample = integers(2, 9, 40, 32, "BSH") | scales | {"quantScale1Optional": torch.tensor([127.0])}
        yield sample if dtype == torch.float32 else _requantised(draw, sample, 1)
    if version.has("dequant_scale_query"):
        sample = _paged(draw, _with_ropes(draw, integers(2, 2, 1, 128, "BSND"), torch.bfloat16), 32, "NZ", [40, 7])
        scales = {f"{name}AntiquantScaleOptional": _scales(draw, (1,)) for name in ("key", "value")}
        each = {"dequantScaleQueryOptional": _scales(draw, (2, 2, 4)), "queryQuantMode": 3}
        yield sample | scales | each | {"attentionOut": torch.bfloat16}


def _quantised_samples(draw: Draw):
    """Between them they have every dtype of every argument."""

    def plain(queries=1):
        return attention(draw, 2, 4, 2, queries, draw.random.randint(20, 70), 64, draw.random.choice(["BSH", "BNSD"]))

    prefixes = {f"{name}SharedPrefixOptional": draw.tensor((1, 2, 21, 64)) for name in ("key", "value")}
    yield _antiquantised(draw, attention(draw, 2, 4, 2, 7, 30, 64) | prefixes, (0, 0))
    yield _antiquantised(draw, plain(), (1, 1), torch.int32)
    yield _antiquantised(draw, plain(), (0,), "i4")
    yield _antiquantised(draw, _paged(draw, plain(), 32, "BSH", [70, 5]), (1,))
    mode = draw.random.randint(2, 5)
    fractals = _paged(draw, _with_integer_caches(draw, plain(), torch.int8), 32, "NZ", [70, 5])
    yield _antiquantised(draw, fractals, (mode, mode), offsets=False)
    yield _requantised(draw, plain(3), draw.random.choice([1, 256]))


def _unusual_samples(draw: Draw):
    pick = draw.random.randint
    for queries in (1, 1, 2, pick(3, 9)):
        yield _ragged(draw, queries)
    yield attention(draw, 1, 2, 2, 3, 0, 16)
    yield attention(draw, 1, 2, 1, 1, pick(1100, 1500), 64, "BSND")  # The keys are split.
    yield _paged(draw, attention(draw, 2, 4, 2, 1, 1, 32), 16, draw.random.choice(["BNSD", "BSH"]), [37, 16])
    yield _paged(draw, attention(draw, 2, 4, 2, 5, 1, 32, "BSND"), 128, "BSH", [261, 128])
    yield attention(draw, 3, 2, 1, pick(1, 4), 1, 16) | {
        name: [draw.tensor((1, 1, keys, 16)) for keys in (7, 40, 0)] for name in ("key", "value")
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


def _served_samples(draw: Draw, version: Version):
    """As inference servers call it: packed sequences, pages, ropes and sinks."""
    choice = draw.random.choice
    yield _packed(draw, [3, 5], [3, 5], 2, 2, 128, choice(["TND", "NTD_TND"]), value_depth=choice([64, 128]))
    causal = {"sparseMode": 3, "attenMaskOptional": triangle()} if draw.large else {}
    mixed = _packed(draw, [1, 0, 60, 1], [1] * 4, 4, 2, 32, choice(["TND", "TND_NTD"]), **causal)
    if version.has("learnable_sink"):
        mixed["learnableSinkOptional"] = draw.tensor((4,))
    yield _paged(draw, mixed, 32, choice(["BSH", "BNSD", "NZ"]), [150, 9, 70, 0])
    latent = attention(draw, 2, 8, 1, choice([1, 2]), 1, 512, choice(["BSND_NBSD", "BNSD"]))
    yield _paged(draw, _with_ropes(draw, latent, draw.dtype), 16, choice(["BSH", "NZ"]), [300 if draw.large else 20, 3])
    yield _with_ropes(draw, _packed(draw, [1, 1], [9, 4], 2, 1, 128, "TND"), draw.dtype)
    if version.has("pse_type"):
        slopes = {"pseShiftOptional": draw.tensor((2,), torch.float32, 0, 1), "qStartIdxOptional": [3]}
        yield attention(draw, 1, 2, 1, 9, 40, 24, "NSD", pseType=choice([2, 3]), **slopes)


def _samples(draw: Draw, version: Version):
    if draw.dtype == torch.int8:
        yield from _integer_samples(draw, version)
        return
    yield attention(draw, 2, 4, 2, 1 if version is INCREMENTAL else 3, 5, 16)
    shift = draw.tensor((1, 2, 6, 51))
    for dtype in (torch.bool, torch.int8, torch.uint8):
        queries = 1 if version is INCREMENTAL else draw.random.choice([1, 6])
        mask = draw.tensor((2, 1, queries, 51), torch.bool).to(dtype)
        if draw.dtype == torch.float16 or dtype == torch.bool:
            yield attention(draw, 2, 2, 1, queries, 51, 16, pseShiftOptional=shift, attenMaskOptional=mask)
    if version is PROMPT:
        yield _packed(draw, [3, 5], [4, 9], 2, 2, 32, "TND")
        yield _requantised(draw, attention(draw, 1, 2, 1, 3, 9, 32), 64)
        return
    if version is INCREMENTAL:
        decoding = attention(draw, 2, 4, 2, 1, 40, 64, actualSeqLengthsKvOptional=[30, 9])
        yield _requantised(draw, decoding | {"kvPaddingSizeOptional": torch.tensor([3])}, 256)
        yield _antiquantised(draw, _paged(draw, decoding, 32, "BNSD", [70, 5]), (0,))
        return
    paddings = {f"{name}PaddingSizeOptional": torch.tensor([1]) for name in ("query", "kv")}
    yield attention(
        draw, 2, 2, 1, 5, 9, 16, actualSeqLengthsOptional=[3], actualSeqLengthsKvOptional=[8, 2], **paddings
    )
    yield _ragged(draw, draw.random.randint(20, 60))
    yield attention(draw, 2, 4, 2, draw.random.randint(1, 4), 30, 16, "BSND") | {
        "keySharedPrefixOptional": draw.tensor((1, 21, 2, 16)),
        "valueSharedPrefixOptional": draw.tensor((1, 21, 2, 16)),
        "actualSharedPrefixLenOptional": draw.random.choice([None, [17]]),
        "actualSeqLengthsKvOptional": [30, 4],
    }
    yield from _quantised_samples(draw)
    yield from _served_samples(draw, version) if version.has("query_rope") else _unusual_samples(draw)


def has_floats(sample: dict) -> bool:
    return not any("quant" in name.lower() and name.endswith("Optional") for name in sample)


def _in_version(version: Version, sample: dict) -> dict:
    """From the names of the latest version."""
    fields = {"pse_type": 0, "query_quant_mode": 0} | LATEST.fields(sample)
    if version is PROMPT:
        fields |= {name: fields[name][0] for name in ("key", "value")}
    if version is INCREMENTAL:
        fields = {INCREMENTAL_FIELDS.get(name, name): value for name, value in fields.items()}
    return version.arguments(fields)


def _results(version: Version, arguments: dict, of_magnitudes=False) -> dict:
    fields = version.fields(arguments)
    if version is PROMPT:
        fields |= {name: [fields[name]] for name in ("key", "value")}
    if version is INCREMENTAL:
        fields |= {name: fields.pop(own) for name, own in INCREMENTAL_FIELDS.items()}
    return Inference(fields, version is PROMPT).results(of_magnitudes)


def halves(*shape):
    return torch.ones(shape, dtype=torch.float16)


def refused(words, status=TILING_ERROR, **arguments):
    return refusal(words, status, **arguments)


def paged_refusal(words, page=0, status=TILING_ERROR, lengths=(5,), pages=3, size=128, **others):
    table, cache = torch.full((2, 1), page, dtype=torch.int32), [halves(pages, 2, size, 16)]
    arguments = {"key": cache, "value": cache, "blockSize": size, "actualSeqLengthsKvOptional": lengths}
    return refusal(words, status, blockTableOptional=table, **arguments, **others)


def packed_refusal(words, query_ends, key_ends):
    tokens, lengths = (
        halves(8, 2, 128),
        {"actualSeqLengthsOptional": query_ends, "actualSeqLengthsKvOptional": key_ends},
    )
    tensors = {"query": tokens, "key": [tokens], "value": [tokens], "attentionOut": tokens, "softmaxLseFlag": False}
    return refused(words, inputLayout="TND", numHeads=2, **tensors, **lengths)


BYTES = [torch.ones(2, 2, 5, 32, dtype=torch.int8)]
WITH_BYTES = {"query": halves(2, 4, 3, 32), "key": BYTES, "value": BYTES, "attentionOut": halves(2, 4, 3, 32)}
DECODING = {"query": halves(2, 4, 1, 16), "attentionOut": halves(2, 4, 1, 16), "softmaxLseFlag": False}
ERRORS = {
    "FusedInferAttentionScoreV2": [
        *(
            refused(name, **{f"{name}Optional": torch.ones(1)})
            for name in ("deqScale1", "quantScale2", "antiquantScale")
        ),
        refused("antiquant scales", **WITH_BYTES),
        refused("antiquantScaleOptional", **WITH_BYTES, antiquantScaleOptional=halves(2, 3)),
        refused("inputLayout", inputLayout="SBH"),
        refused("numHeads", numHeads=0),
        refused("heads", numHeads=8),
        refused("numKeyValueHeads", numKeyValueHeads=3),
        refused("innerPrecise", innerPrecise=4),
        refused("sparseMode", sparseMode=5),
        refused("attenMaskOptional", sparseMode=3),
        refused("2048", sparseMode=2, attenMaskOptional=torch.ones(3, 5, dtype=torch.bool)),
        refused(
            "above the diagonal", 507015, sparseMode=2, attenMaskOptional=torch.zeros(2048, 2048, dtype=torch.bool)
        ),
        refused("attenMaskOptional", attenMaskOptional=torch.ones(3, 4, dtype=torch.bool)),
        refused("pseShiftOptional", pseShiftOptional=halves(2, 4, 2, 5)),
        refused("actualSeqLengthsOptional", actualSeqLengthsOptional=[4]),
        refused("actualSeqLengthsKvOptional", actualSeqLengthsKvOptional=[5, -1]),
        refused("value", value=[halves(2, 2, 6, 16)]),
        refused("key", key=[], value=[]),
        refused("valueSharedPrefixOptional", keySharedPrefixOptional=halves(1, 2, 6, 16)),
        refused("multiple of 16", query=halves(2, 4, 3, 24), key=[halves(2, 2, 5, 24)]),
        refused("softmaxLse", PARAM_NULLPTR, softmaxLse=None),
        paged_refusal("actualSeqLengthsKvOptional", lengths=None),
        paged_refusal("actualSeqLengthsKvOptional", lengths=[129]),
        paged_refusal(("blockTableOptional", "got 3"), 3, status=507015),
        paged_refusal("multiple of 16", size=5, **DECODING),
        paged_refusal("128 keys", attenMaskOptional=torch.zeros(2, 100, dtype=torch.bool), **DECODING),
        paged_refusal("2 blocks", pages=1, **DECODING),
    ],
    "FusedInferAttentionScoreV3": [
        packed_refusal(("8 tokens", "got 5"), [3, 5], [3, 8]),
        packed_refusal("running totals", [9, 8], [3, 8]),
        packed_refusal("actualSeqLengthsKvOptional", [3, 8], [8]),
        refused("keyRopeOptional", queryRopeOptional=halves(2, 4, 3, 64)),
    ],
    "FusedInferAttentionScoreV4": [refused("learnableSinkOptional", learnableSinkOptional=halves(3))],
    "FusedInferAttentionScoreV5": [refused("pseType", pseType=1)],
    "IncreFlashAttentionV4": [refused("one token", query=halves(2, 4, 3, 16))],
}


def _add_row(version: Version) -> None:
    def verify(outputs, **given):
        """An integer result may round the other way where it is nearly a tie."""
        if outputs["attentionOut"].dtype != torch.int8:
            return ()
        exact = _results(version, given)["attention_out"].clamp(-128, 127)
        assert (outputs["attentionOut"] - exact).abs().max() <= 0.501
        return ("attentionOut",)

    row(
        version.name,
        samples=lambda draw: (_in_version(version, sample) for sample in _samples(draw, version)),
        reference=lambda **given: version.results(_results(version, given)),
        magnitude=lambda **given: version.results(_results(version, given, of_magnitudes=True)),
        verify=verify,
        errors=ERRORS.get(version.name, ()),
    )


for each in VERSIONS:
    _add_row(each)


def window_samples(draw: Draw):
    for outer, of_mask, of_bias in [
        ((6,), (3,), ()),
        ((2, 3), (1, 3, 1), (1, 1)),
        ((4,), (2, 1), (1,)),
        ((5,), None, ()),
    ]:
        shape = draw.random.randint(1, 20), 16 * draw.random.randint(1, 5)
        yield {
            "x": draw.tensor((*outer, 2, *shape)),
            "attenMaskOptional": of_mask and draw.tensor((*of_mask, *shape)),
            "relativePosBias": draw.tensor((*of_bias, 2, *shape)),
            "scaleValue": 0.75,
            "innerPrecisionMode": 0,
        }


def window_softmax(x, attenMaskOptional, relativePosBias, scaleValue):
    mask = x.new_zeros(1, 1, 1, 1) if attenMaskOptional is None else attenMaskOptional.reshape(-1, 1, *x.shape[-2:])
    return (x.reshape(-1, len(mask), *x.shape[-3:]) * scaleValue + mask + relativePosBias).softmax(-1).reshape(x.shape)


row(
    "MaskedSoftmaxWithRelPosBias",
    samples=window_samples,
    reference=window_softmax,
    magnitude=lambda x, attenMaskOptional, relativePosBias, scaleValue: (
        12 * window_softmax(x, attenMaskOptional, relativePosBias, scaleValue)  # Three terms of up to 4 make a score.
    ),
    errors=[
        refused("relativePosBias", relativePosBias=torch.ones(3, 1, 16)),
        refused("attenMaskOptional", attenMaskOptional=torch.ones(4, 1, 16)),
    ],
)
