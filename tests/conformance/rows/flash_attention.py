"""FlashAttentionScore and its gradient, in all their versions."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch

from tests.conformance.attention import LOWEST, Version, by_heads, hide, in_band, laid_out, sloped, spans, triangle
from tests.conformance.draw import Draw
from tests.conformance.oracle import widen
from tests.conformance.table import OPERATORS, refusal, row

VERSIONS = [Version(name) for name, operator in OPERATORS.items() if operator.body == "FlashAttention"]


def philox_words(seed: int, offset: int, count: int):
    """Philox4x32-10, as docs/reference/random.md numbers its words."""
    low, half = np.uint64(0xFFFFFFFF), np.uint64(32)
    a = np.arange(-(-count // 4), dtype=np.uint64)
    b, c, d = (np.full_like(a, word) for word in (0, offset & 0xFFFFFFFF, offset >> 32))
    for step in range(10):
        keys = [np.uint64((key + step * bump) % 2**32) for key, bump in [(seed, 0x9E3779B9), (seed >> 32, 0xBB67AE85)]]
        first, second = a * np.uint64(0xD2511F53), c * np.uint64(0xCD9E8D57)
        a, b, c, d = (second >> half) ^ b ^ keys[0], second & low, (first >> half) ^ d ^ keys[1], first & low
    return np.stack([a, b, c, d], 1).reshape(-1)[:count]


def _kept(given: dict, chip: str, count: int):
    """What dropout multiplies each weight by."""
    chance = given["keep_prob"]
    if (mask := given.get("drop_mask")) is not None:
        return torch.from_numpy(np.unpackbits(mask.numpy(), bitorder="little")[:count] / chance)
    if chip != "950" or chance == 1:
        return torch.ones(count, dtype=torch.float64)
    return torch.from_numpy(
        (philox_words(given.get("seed", 0), given.get("offset", 0), count) < chance * 2**32) / chance
    )


@dataclass
class Sequence:
    index: int
    batch: int
    rows: slice
    cols: slice
    scores: torch.Tensor  # [head, query, key]
    errors: torch.Tensor  # In roundings: an error in a score is a relative one in its weight.
    kept: torch.Tensor


def _shift(given: dict, index: int, i, j, first_key: int, first_score: int):
    shift, heads, kind = given["shift"], given["head_num"], given.get("pse_type", 1)
    if kind >= 2:
        starts = {} if given["sparse_mode"] == 8 and index > 0 else given
        return sloped(shift[index] if shift.dim() == 2 else shift, i, j, starts | {"pse_type": kind})
    shift = shift * (given["scale_value"] if kind == 1 else 1)
    if shift.dim() == 1:
        by_key = len(shift) == heads * given["key_ends"][-1]
        shape = (heads, 1 if by_key else len(i), len(j))
        return shift[first_key * heads if by_key else first_score :][: math.prod(shape)].view(shape)
    table = shift[index % len(shift)]
    return table if table.shape[1] in (1, len(i)) else table[:, -1, (j - i).clamp(max=0) - 1] * (j <= i)


def _hidden(given: dict, scores, index: int, count: int, i, j):
    mask, mode, tokens = given["atten_mask"], given["sparse_mode"], (given["pre_tokens"], given["next_tokens"])
    is_cut = index == (count - 1 if mode == 7 else 0)
    plain = {5: 1, 6: 3, 7: 4 if is_cut else 3, 8: 4 if is_cut else 2}.get(mode, mode)
    banded = in_band(plain, *tokens, i, j, len(j) - len(i)) | (j < (given["prefix"][index] if mode == 6 else 0))
    if mode not in (0, 1, 5):
        return scores.masked_fill(~banded, -math.inf)
    mask = mask[index % len(mask)] if mask.dim() == 4 else mask
    return hide(scores, banded, mask[..., : len(i), : len(j)] != 0, given["inner_precise"] != 2)


class Problem:
    """A call's tensors as [batch, head, token, depth], with each key head repeated for its query heads."""

    def __init__(self, given: dict, chip: str):
        self.given, self.layout, self.heads = given, given["input_layout"], given["head_num"]
        self.depth = by_heads(given["query"], self.layout, self.heads).shape[-1]
        self.key_heads = given["key"].shape[self.layout.find("N")] // (self.depth if "H" in self.layout else 1)
        assert 0 < self.key_heads <= self.heads
        self.query, self.key = (
            torch.cat([self.view(name, heads) for name in (own, f"{own}_rope") if given.get(name) is not None], -1)
            for own, heads in [("query", self.heads), ("key", self.key_heads)]
        )
        self.value = self.view("value", self.key_heads)
        places = [(batch, slice(0, self.query.shape[2]), slice(0, self.key.shape[2])) for batch in range(len(self.key))]
        if self.layout == "TND":
            places = list(zip(itertools.repeat(0), spans(given["query_ends"]), spans(given["key_ends"])))
        sizes = [self.heads * (rows.stop - rows.start) * (cols.stop - cols.start) for _, rows, cols in places]
        kept, self.sequences = _kept(given, chip, sum(sizes)).split(sizes), []
        for index, (batch, rows, cols) in enumerate(places):
            query, key = self.query[batch, :, rows] * given["scale_value"], self.key[batch, :, cols]
            i, j = torch.arange(query.shape[1])[:, None], torch.arange(key.shape[1])
            scores, errors = query @ key.mT, 1 + query.abs() @ key.abs().mT
            if sizes[index] == 0:
                continue
            if given.get("shift") is not None:
                shift = _shift(given, index, i, j, cols.start, sum(sizes[:index]))
                scores, errors = scores + shift, errors + shift.abs().nan_to_num(posinf=0)
            if given.get("atten_mask") is not None:
                scores = _hidden(given, scores, index, len(places), i, j)
            self.sequences.append(Sequence(index, batch, rows, cols, scores, errors, kept[index].view(scores.shape)))

    def view(self, name: str, heads: int):
        return by_heads(self.given[name], self.layout, heads).repeat_interleave(self.heads // heads, 1)

    def statistic(self, tensor, sequence: Sequence):
        """A view of one sequence's part of softmaxMax or softmaxSum, as [head, query, 8]."""
        if self.layout != "TND":
            return tensor[sequence.batch]
        rows = tensor[sequence.rows]
        return rows.transpose(0, 1) if self.given.get("softmax_layout") else rows.view(self.heads, -1, 8)


def forward(given: dict, chip: str, of_magnitudes=False) -> dict:
    problem, sink = Problem(given, chip), given.get("sink")
    out = problem.query.new_zeros(*problem.query.shape[:3], problem.value.shape[3])
    shape = (len(given["query"]), problem.heads) if problem.layout == "TND" else out.shape[:3]
    maxima, sums = out.new_zeros(*shape, 8), out.new_zeros(*shape, 8)
    for it in problem.sequences:
        sinks = out.new_full((1, 1, 1), -math.inf) if sink is None else sink[:, None, None]
        highest = torch.maximum(it.scores.amax(-1, keepdim=True), sinks).clamp(min=LOWEST)
        weights = (it.scores - highest).exp()
        total = weights.sum(-1, keepdim=True) + (sinks - highest).exp()
        total = total.masked_fill(total == 0, -LOWEST)
        weights, value = weights / total, problem.value[it.batch, :, it.cols]
        if of_magnitudes:
            worst = it.errors.amax(-1, keepdim=True)
            weights, value, highest, total = weights * (it.errors + worst), value.abs(), worst, total * worst
        out[it.batch, :, it.rows] = (weights * it.kept) @ value
        problem.statistic(maxima, it).copy_(highest)
        problem.statistic(sums, it).copy_(total)
    return {"out": laid_out(out, problem.layout), "max": maxima, "sum": sums}


def backward(given: dict, chip: str, of_magnitudes=False) -> dict:
    """From the maxima, sums and results as they are given, so after their rounding."""
    problem, sink, scale = Problem(given, chip), given.get("sink"), given["scale_value"]
    size = torch.abs if of_magnitudes else torch.positive
    query, key, value = size(problem.query), size(problem.key), size(problem.value)
    out, dy = (size(problem.view(name, problem.heads)) for name in ("out", "dy"))
    dq, dk, dv, dsink = *map(torch.zeros_like, (query, key, value)), out.new_zeros(problem.heads)
    sign = 1 if of_magnitudes else -1
    for it in problem.sequences:
        rows, cols = (it.batch, slice(None), it.rows), (it.batch, slice(None), it.cols)
        highest, total = (problem.statistic(given[name].contiguous(), it)[..., :1] for name in ("max", "sum"))
        errors = it.errors + it.errors.amax(-1, keepdim=True) if of_magnitudes else 1
        weights = (it.scores - highest).exp() / total * errors
        mean = sign * (out[rows] * dy[rows]).sum(-1, keepdim=True)
        of_scores = weights * (dy[rows] @ value[cols].mT * it.kept + mean) * scale
        dq[rows], dk[cols], dv[cols] = (
            of_scores @ key[cols],
            of_scores.mT @ query[rows],
            (weights * it.kept).mT @ dy[rows],
        )
        if sink is not None:
            below = sink[:, None, None] - highest
            dsink += (below.exp() / total * mean * (1 - below if of_magnitudes else 1)).sum((1, 2))
    dk, dv = (tensor.unflatten(1, (problem.key_heads, -1)).sum(2) for tensor in (dk, dv))
    parts = {"dq_out": dq[..., : problem.depth], "dk_out": dk[..., : problem.depth], "dv_out": dv}
    if given.get("query_rope") is not None:
        parts |= {"dq_rope_out": dq[..., problem.depth :], "dk_rope_out": dk[..., problem.depth :]}
    return {name: laid_out(part, problem.layout) for name, part in parts.items()} | {
        "dsink_out": None if sink is None else dsink,
        "dpse_out": None if given.get("shift") is None else torch.zeros_like(given["shift"]),
    }


def training(draw: Draw, batches, heads, key_heads, queries, keys, depth, layout="BNSD", value_depth=None, **others):
    """By the names of fields. With lists of lengths, the sequences are packed."""
    if isinstance(queries, list):
        ends = [list(itertools.accumulate(lengths)) for lengths in (queries, keys)]
        others = {"query_ends": ends[0], "key_ends": ends[1]} | others
        batches, layout, queries, keys = 1, "TND", ends[0][-1] + batches, ends[1][-1] + batches

    def tensor(heads, tokens, depth):
        return laid_out(draw.tensor((batches, heads, tokens, depth), low=-2, high=2), layout)

    return {
        "query": tensor(heads, queries, depth),
        "key": tensor(key_heads, keys, depth),
        "value": tensor(key_heads, keys, value_depth or depth),
        "scale_value": depth**-0.5,
        "keep_prob": 1.0,
        "head_num": heads,
        "input_layout": layout,
        "pse_type": 1,
        **dict.fromkeys(["pre_tokens", "next_tokens"], 2**31 - 1),
        **dict.fromkeys(["inner_precise", "sparse_mode", "out_dtype", "seed", "offset"], 0),
    } | others


def completed(draw: Draw, version: Version, fields: dict) -> dict:
    """A sample of this version. That of a gradient also has what the forward pass gave."""
    fields = {name: value for name, value in fields.items() if version.has(name)}
    if not version.has("dy"):
        return version.arguments(fields | {"max": torch.float32, "sum": torch.float32})
    wide = {name: widen(value) if isinstance(value, torch.Tensor) else value for name, value in fields.items()}
    results = forward(wide, draw.chip)
    fields |= {name: result.to(draw.dtype if name == "out" else torch.float32) for name, result in results.items()}
    if fields.get("shift") is not None:
        fields["dpse_out"] = fields["shift"].dtype
    return version.arguments(fields | {"dy": draw.tensor(fields["out"].shape), "dsink_out": torch.float32})


def _ragged(draw: Draw, version: Version, packed: bool, everything: bool):
    """Sizes that are no multiple of any tile, with each option or with some by chance."""
    pick, choice = draw.random.randint, draw.random.choice

    def wanted(field: str) -> bool:
        return version.has(field) and (everything or draw.random.random() < 0.4)

    batches, key_heads, depth, queries, keys = pick(1, 3), pick(1, 2), pick(1, 70), pick(1, 75), pick(1, 150)
    heads, layout, value_depth = key_heads * pick(1, 3), choice(["BSH", "SBH", "BSND", "BNSD"]), pick(1, depth)
    lengths = [(queries, keys)] * batches
    if packed:
        lengths = [(tokens := pick(1, 40), tokens + pick(0, 60)) for _ in range(batches)]
        queries, keys = (max(side) for side in zip(*lengths, strict=True))
        fields = training(
            draw, pick(0, 2), heads, key_heads, *map(list, zip(*lengths, strict=True)), depth, "", value_depth
        )
        fields["softmax_layout"] = choice(["", "same_as_input"])
    else:
        fields = training(draw, batches, heads, key_heads, queries, keys, depth, layout, value_depth)
    scores = heads * sum(math.prod(pair) for pair in lengths)
    if wanted("shift"):
        shapes = [(choice([1, batches]), heads, choice([1, queries]), keys)]
        fields["pse_type"] = pick(0, 1 if everything else 3) if version.has("pse_type") else 1
        fields["shift"] = draw.tensor(choice([(scores,), (heads * fields["key_ends"][-1],)] if packed else shapes))
        if fields["pse_type"] >= 2:
            fields["shift"] = draw.tensor(choice([(heads,), (batches, heads)]), torch.float32, 0, 0.5)
            fields |= {"q_start_idx": [pick(0, 9)], "kv_start_idx": choice([None, [pick(0, 9)]])}
    if wanted("atten_mask"):
        outer = choice([(), (1, 1), (batches, 1), (batches, heads)])
        hidden = draw.tensor((*outer, queries, keys), torch.int64, 0, 99) < choice([10, 50, 97])
        fields |= {"atten_mask": hidden.to(draw.choose("attenMaskOptional")), "inner_precise": pick(0, 2)}
        fields |= {
            "sparse_mode": choice([0, 1] + [5] * (not packed)),
            "pre_tokens": pick(0, 90),
            "next_tokens": pick(0, 90),
        }
    if wanted("drop_mask"):
        fields |= {"keep_prob": 0.75, "drop_mask": draw.tensor((-(-scores // 8),), torch.uint8, 0, 255)}
    elif wanted("keep_prob"):
        fields |= {"keep_prob": 0.625, "seed": draw.random.getrandbits(62), "offset": 4 * pick(0, 2**40)}
    if wanted("sink"):
        fields["sink"] = draw.tensor((heads,), torch.float32)
    if wanted("query_rope") and draw.dtype in draw.listed(version.names["query_rope"]):
        for name, count in [("query", heads), ("key", key_heads)]:
            outer = by_heads(fields[name], fields["input_layout"], count).shape[:3]
            fields[f"{name}_rope"] = laid_out(draw.tensor((*outer, 8), low=-1, high=1), fields["input_layout"])
    return fields


def _sparse(draw: Draw, packed: bool):
    """The modes with a fixed mask, in sizes of several tiles."""
    pick = draw.random.randint
    for mode in (2, 3, 4, 6, 7, 8)[: 6 if packed else 4]:
        sizes = (0, 2, 1, [70, 3, 101], [90, 3, 140]) if packed else (2, 2, 1, *[(70, 150), (150, 140)][mode % 2])
        band = (pick(20, 90), pick(0, 9)) if mode < 7 else (200, pick(-9, 0))
        mask = torch.cat([triangle(), (torch.arange(2048) >= 1024).expand(1024, -1)]) if mode == 6 else triangle()
        options = {"pre_tokens": band[0], "next_tokens": band[1], "prefix": [85, 2, 99] if packed else [80, 133]}
        yield training(draw, *sizes, 32, atten_mask=mask, sparse_mode=mode, **options)


def _large(draw: Draw, packed: bool):
    yield from _sparse(draw, packed)
    if packed:
        return
    yield training(draw, 1, 2, 1, 1, 1300, 64, keep_prob=0.5, drop_mask=draw.tensor((325,), torch.uint8, 0, 255))
    yield training(draw, 1, 6, 1, 350, 20, 8)  # The gradient's queries are split.
    yield training(draw, 1, 67, 1, 2, 35, 768)
    if draw.dtype == torch.float32:
        alibi = draw.tensor((1, 1, 1024, 1030))
        yield training(draw, 1, 1, 1, 1030, 1030, 4, shift=alibi, atten_mask=triangle(), sparse_mode=2)


def samples(version: Version):
    packs = "VarLen" in version.name or "Unpadding" in version.name
    is_first = not version.name[-1].isdigit()

    def generate(draw: Draw):
        found = [training(draw, 0, 4, 2, [1, 0, 2], [2, 4, 3], 16) if packs else training(draw, 2, 4, 2, 3, 5, 16)]
        found.append(_ragged(draw, version, packs, everything=True))
        for index in range(3 if is_first or version.has("seed") else draw.dtype == torch.float32):
            found.append(_ragged(draw, version, packs or (index == 2 and version.has("seed")), everything=False))
        if version.has("seed") and draw.large and draw.dtype == torch.float32:  # The largest one draws its own bits.
            found.append(training(draw, 1, 4, 2, 401, 131, 192, keep_prob=0.75, seed=7, offset=12))
        if is_first and packs:
            found.append(training(draw, 0, 2, 2, [3, 2], [0, 5], 8))
        if is_first and draw.large and draw.chip == "910b":
            found += _large(draw, packs)
        return (completed(draw, version, fields) for fields in found)

    return generate


def _errors(version: Version, packs: bool):
    def refuse(words, **fields):
        return refusal(words, **version.arguments(fields))

    def flags(*shape):
        return torch.zeros(shape, dtype=torch.bool)

    wide = {name: torch.ones((9, 2, 784) if packs else (2, 2, 5, 784)) for name in ("key", "value")}
    yield refuse("inputLayout", input_layout="NTD")
    yield refuse("headNum", head_num=0)
    yield refuse("heads", head_num=8)
    yield refuse("keepProb", keep_prob=0.0)
    yield refuse("head size", key=wide["key"])
    yield refuse("value", value=wide["value"])
    yield refuse("dropMaskOptional", drop_mask=torch.ones(2, dtype=torch.uint8))
    yield refuse("attenMaskOptional", atten_mask=flags(3, 6))
    yield refuse("2048", atten_mask=flags(3, 5), sparse_mode=2)
    yield refuse("sparseMode", atten_mask=triangle(), sparse_mode=5 if packs else 7)
    yield refuse("without a key", atten_mask=triangle(), sparse_mode=4, pre_tokens=-2, next_tokens=1)
    yield refuse("prefixOptional", atten_mask=flags(3072, 2048), sparse_mode=6)
    yield refuse(version.names["shift"], shift=torch.ones(1, 4, 2, 5))
    yield refusal(
        "above the diagonal", 507015, **version.arguments({"atten_mask": flags(2048, 2048), "sparse_mode": 2})
    )
    if packs:
        yield refuse("actualSeqQLenOptional", query_ends=[2, 1, 3])
        yield refuse("actualSeqKvLenOptional", key_ends=[2, 6, 10])
        yield refuse("actualSeqKvLenOptional", key_ends=[2, 9])


def _add_row(version: Version) -> None:
    function = backward if version.has("dy") else forward
    errors = list(_errors(version, version.has("query_ends"))) if not version.name[-1].isdigit() else []
    if version.has("pse_type"):
        errors.append(refusal("pseType", pseType=0))
    row(
        version.name,
        samples=samples(version),
        reference=lambda context, **given: version.results(function(version.fields(given), context.chip)),
        magnitude=lambda context, **given: version.results(function(version.fields(given), context.chip, True)),
        errors=errors,
    )


for each in VERSIONS:
    _add_row(each)
