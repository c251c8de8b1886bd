"""The rotary position embeddings."""

import itertools

import torch

from tests.conformance.attention import TILING_ERROR
from tests.conformance.draw import Draw
from tests.conformance.table import refusal, row

BOTH = ("910b", "950")


def rotary_terms(x, cos, sin, mode):
    if mode == 3:
        x = torch.cat([x[..., ::2], x[..., 1::2]], -1)
    distance = 1 if mode == 1 else x.shape[-1] // (4 if mode == 2 else 2)
    first, second = x.unflatten(-1, (x.shape[-1] // (2 * distance), 2, distance)).unbind(-2)
    return x * cos, torch.stack([-second, first], -2).flatten(-3) * sin


def rotated(x, cos, sin, mode):
    return sum(rotary_terms(x, cos, sin, mode))


def rotated_size(x, cos, sin, mode):
    return sum(map(abs, rotary_terms(x, cos, sin, mode)))


def rotary_samples(draw: Draw):
    pick = draw.random.randint
    for mode in range(4 if draw.chip == "950" else 2):
        kept_axes = [(), (0,), (1,), (2,)] + [(0, 1), (0, 2), (0, 1, 2)] * (mode != 1 or draw.chip == "950")
        kept_axes += [(1, 2)] * (draw.chip == "950")
        for depth in (4 * pick(1, 35), 64, 4 if mode == 2 else 2 * pick(1, 9)):
            outer, kept = [pick(1, 5) for _ in range(3)], draw.random.choice(kept_axes)
            if (draw.chip, mode, kept) == ("910b", 0, (2,)):
                outer[0] = 1
            table = (*(size if axis in kept else 1 for axis, size in enumerate(outer)), depth)
            yield {
                "x": draw.tensor((*outer, depth)),
                "cos": draw.tensor(table),
                "sin": draw.tensor(table),
                "mode": mode,
            }
    yield {
        "x": draw.tensor((5, 3, 8)),
        "cos": draw.tensor((5, 1, 8)),
        "sin": draw.tensor((5, 1, 8)),
        "mode": pick(0, 1),
    }
    shared = draw.tensor((1, 1, 2, 64))
    yield {"x": draw.tensor((4, 4, 2, 64)), "cos": shared, "sin": shared, "mode": 0}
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
    reference=rotated,
    magnitude=rotated_size,
    errors=[
        refusal("mode", TILING_ERROR, mode=4),
        refusal("mode", TILING_ERROR, ("910b",), mode=2),
        refusal("sin", TILING_ERROR, sin=torch.ones(1, 1, 1, 999)),
        rotary_refusal("rank", (3, 8), (3, 8)),
        rotary_refusal("multiple of 2", (1, 2, 3, 7), (1, 2, 1, 7)),
        rotary_refusal("at most", (1, 1, 1, 1026), (1, 1, 1, 1026)),
        rotary_refusal("cos", (2, 3, 4, 8), (1, 2, 1, 8)),
        rotary_refusal("cos", (2, 3, 4, 8), (1, 3, 4, 8), chips=("910b",)),
        rotary_refusal("product of 16", (3, 6, 2, 64), (1, 1, 2, 64), chips=("910b",)),
        rotary_refusal("product of 0", (2, 2, 4, 12), (1, 1, 4, 12), chips=("910b",)),
        rotary_refusal("mode 1", (2, 3, 4, 8), (2, 3, 1, 8), mode=1, chips=("910b",)),
    ],
)


def matrix_samples(draw: Draw):
    for sample in itertools.islice(rotary_samples(draw), 4):
        depth = sample["x"].shape[-1]
        yield sample | ({"rotate": draw.tensor((depth, depth))} if draw.chip == "910b" and depth != 64 else {})


def by_matrix(size):
    def function(x, cos, sin, mode, rotate):
        if rotate is None:
            return sum(map(size, rotary_terms(x, cos, sin, mode)))
        return size(x * cos) + size(x) @ size(rotate) * size(sin)

    return function


row(
    "RotaryPositionEmbeddingV2",
    samples=matrix_samples,
    reference=by_matrix(torch.positive),
    magnitude=by_matrix(torch.abs),
    errors=[refusal("rotate", TILING_ERROR, rotate=torch.ones(3, 3))],
)


def gradient_samples(draw: Draw):
    for index, sample in enumerate(rotary_samples(draw)):
        x = sample.pop("x")
        yield sample | {"dy": draw.tensor(x.shape), "xOptional": None if index % 3 == 1 else x}


def gradients(dy, cos, sin, xOptional, mode):
    inputs = [it.clone().requires_grad_() for it in (dy if xOptional is None else xOptional, cos, sin)]
    with torch.enable_grad():
        dx, *of_tables = torch.autograd.grad(rotated(*inputs, mode), inputs, dy)
    return dx, *(None if xOptional is None else it for it in of_tables)


def gradient_sizes(dy, cos, sin, xOptional, mode):
    """With one table at a time, and all else positive, no terms cancel."""
    dy, cos, sin, x = (None if it is None else it.abs() for it in (dy, cos, sin, xOptional))
    (of_cos, *of_tables), (of_sin, *_) = gradients(dy, cos, 0 * sin, x, mode), gradients(dy, 0 * cos, sin, x, mode)
    return of_cos + of_sin.abs(), *of_tables


row(
    "RotaryPositionEmbeddingGrad",
    samples=gradient_samples,
    reference=gradients,
    magnitude=gradient_sizes,
    errors=[refusal("mode", TILING_ERROR, mode=4), refusal("dsinOut", TILING_ERROR, dsinOut=torch.ones(2))],
)


def interleave_samples(draw: Draw):
    for rows in (1, 7):
        yield {"x": draw.tensor((2, 3, 7, 64)), **{name: draw.tensor((2, 1, rows, 64)) for name in ("cos", "sin")}}


row(
    "InterleaveRope",
    samples=interleave_samples,
    reference=lambda x, cos, sin: rotated(x, cos, sin, 3),
    magnitude=lambda x, cos, sin: rotated_size(x, cos, sin, 3),
    errors=[
        refusal("64", TILING_ERROR, x=torch.ones(2, 3, 7, 32).half()),
        refusal("cos", TILING_ERROR, cos=torch.ones(1, 1, 7, 64).half()),
    ],
)

MODES = ["half", "interleave", "quarter"]


def pair_samples(draw: Draw):
    is_narrow = draw.chip == "910b"
    for number, layout in enumerate(["BSND", "SBND", "BNSD", "TND"], 1):
        if is_narrow and number in (2, 3):
            continue
        sizes = {"B": 2, "S": 5, "T": 9, "D": draw.random.choice([64, 128] if is_narrow else [24, 128])}
        table = sizes | {"N": 1, "B": 2 if is_narrow else draw.random.randint(1, 2)}
        shapes = {"queryRef": sizes | {"N": 4}, "keyRef": sizes | {"N": 2}, "cos": table, "sin": table}
        sample = {name: draw.tensor([*map(shape.get, layout)]) for name, shape in shapes.items()} | {"layout": number}
        has_modes = draw.row.operator.name.endswith("V2")
        yield sample | ({"rotaryMode": "half" if is_narrow else draw.random.choice(MODES)} if has_modes else {})


def of_pair(function):
    def both(queryRef, keyRef, cos, sin, **others):
        return tuple(function(x, cos, sin, MODES.index(others.get("rotaryMode", "half"))) for x in (queryRef, keyRef))

    return both


def pair_refusal(words, query, key, table):
    tensors = {"queryRef": query, "keyRef": key, "cos": table, "sin": table}
    return refusal(words, TILING_ERROR, ("910b",), **{name: torch.ones(shape) for name, shape in tensors.items()})


PAIR_ERRORS = {
    "ApplyRotaryPosEmb": [
        refusal("layout", TILING_ERROR, layout=5),
        refusal("keyRef", TILING_ERROR, keyRef=torch.ones(3, 5, 2, 64)),
        pair_refusal("64 or 128", (1, 2, 3, 32), (1, 2, 3, 32), (1, 2, 1, 32)),
        pair_refusal("UB", (1, 1, 64, 128), (1, 1, 64, 128), (1, 1, 1, 128)),
    ],
    "ApplyRotaryPosEmbV2": [
        refusal("rotaryMode", TILING_ERROR, rotaryMode="third"),
        refusal("rotaryMode", TILING_ERROR, ("910b",), rotaryMode="quarter"),
    ],
}
for name, errors in PAIR_ERRORS.items():
    row(name, samples=pair_samples, reference=of_pair(rotated), magnitude=of_pair(rotated_size), errors=errors)


def cache_samples(draw: Draw):
    has_modes = draw.row.operator.name.endswith("V2")
    for sections, mode in [([0, 0, 0], 0), (None, 1), ([8, 12, 12], 0), ([24, 20, 20], 1), ([16] * 4, 0)]:
        turned, rows = (2 * sum(sections), (len(sections),)) if sections and sum(sections) else (32, ())
        depth = turned + draw.random.choice([0, 32])
        yield {
            "positions": draw.tensor((*rows, 7), torch.int64, 0, 19),
            "queryIn": draw.tensor((7, 3 * depth)),
            "keyIn": draw.tensor((7, depth)),
            "cosSinCache": draw.tensor((20, turned)),
            "mropeSection": sections,
            "headSize": depth,
            "isNeoxStyle": draw.random.random() < 0.5,
        } | ({"cacheMode": mode} if has_modes else {})


def at_positions(function):
    def both(positions, queryIn, keyIn, cosSinCache, mropeSection, headSize, isNeoxStyle, **others):
        turned = cosSinCache.shape[1]
        tables, pairs = cosSinCache[positions].unflatten(-1, (2, -1)), torch.arange(turned // 2)
        if positions.dim() == 2:
            sizes = torch.tensor(mropeSection)
            rows = (
                pairs % 3 * (pairs // 3 < sizes[pairs % 3])
                if others.get("cacheMode")
                else torch.repeat_interleave(sizes)
            )
            tables = tables[rows, :, :, pairs].permute(1, 2, 0)
        cos, sin = (tables.repeat(1, 1, 2) if isNeoxStyle else tables.repeat_interleave(2, -1)).split(1, 1)
        heads = (x.unflatten(1, (-1, headSize)) for x in (queryIn, keyIn))
        mode = 0 if isNeoxStyle else 1
        return tuple(
            torch.cat([function(x[..., :turned], cos, sin, mode), x[..., turned:]], -1).flatten(1) for x in heads
        )

    return both


for name in ("RopeWithSinCosCache", "RopeWithSinCosCacheV2"):
    row(
        name,
        samples=cache_samples,
        reference=at_positions(rotated),
        magnitude=at_positions(rotated_size),
        lead="queryIn",
        errors=[
            refusal("headSize", TILING_ERROR, headSize=24),
            refusal("headSize", headSize=0),
            refusal(("cosSinCache", "rank"), cosSinCache=torch.ones(20, 2, 16)),
            refusal(("queryIn", "rank"), queryIn=torch.ones(7, 3, 32)),
            refusal(("keyOut", "shape"), keyOut=torch.ones(7, 5)),
            refusal(("keyIn", "7 rows"), keyIn=torch.ones(6, 64), keyOut=torch.ones(6, 64)),
            refusal("mropeSection", TILING_ERROR, positions=torch.zeros(3, 7, dtype=torch.int64)),
            refusal(("positions", "got 20"), 507035, positions=torch.full((7,), 20)),
        ],
    )
