"""Rotary position embedding."""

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
