import math

import torch

from tests.conformance import PARAM_INVALID, Draw, refusal, row
from tests.conformance.movement import AICPU_FAULT, VECTOR_FAULT


def stitch_sample(draw: Draw, rows, index_shapes, slice_shape):
    return {
        "indices": [draw.tensor(shape, torch.int32, 0, max(rows - 1, 0)) for shape in index_shapes],
        "x": [draw.tensor((*shape, *slice_shape)) for shape in index_shapes],
        "out": torch.empty((rows, *slice_shape), dtype=draw.dtype),
    }


def samples(draw: Draw):
    pick = draw.random.randint
    for slice_shape in ((3,), (), (2, pick(1, 40)), (257,), (pick(250, 2100),), (2, 0), (1, 2, 1, 2, 3)):
        yield stitch_sample(draw, pick(1, 20), [(pick(1, 9),), (), (2, 3), (0,)], slice_shape)
    yield stitch_sample(draw, 0, [(0,)], (4,))
    yield stitch_sample(draw, 5, [(3, 0)], (4,))
    yield stitch_sample(draw, 90, [(pick(0, 2),) for _ in range(pick(64, 66))], (5,))
    if draw.large:
        yield stitch_sample(draw, 70000, [(50000,), (100, 300)], (draw.random.choice((1, 3, 9)),))
        yield stitch_sample(draw, 3, [(2,)], (70001,))


def stitched(indices, x, context):
    rows, *slice_shape = context.sample["out"].shape
    result = torch.zeros(rows, math.prod(slice_shape), dtype=x[0].dtype).numpy()
    for index, values in zip(indices, x, strict=True):  # NumPy keeps the last of equal indices.
        result[index.flatten().numpy()] = values.reshape(index.numel(), result.shape[1]).numpy()
    return torch.from_numpy(result).reshape(rows, *slice_shape)


def bad(words, status=PARAM_INVALID, indices=([0, 1],), x=((2, 3),), out=(4, 3)):
    indices = [torch.tensor(index, dtype=torch.int32) for index in indices]
    return refusal(words, status, indices=indices, x=[torch.ones(shape) for shape in x], out=torch.ones(out))


row(
    "DynamicStitch",
    samples=samples,
    reference=stitched,
    lead="x",
    exact=True,
    errors=[
        bad("as many", x=[(2, 3), (2, 3)]),
        bad("x[0]", x=[(3, 3)]),
        bad("x[0]", out=(4, 2)),
        bad("out", out=()),
        bad(("indices[0]", "[0, 4)", "got 4 at position 1"), VECTOR_FAULT, indices=[[0, 4]]),
        bad(("indices[64]", "got -1"), AICPU_FAULT, indices=[0] * 64 + [-1], x=[(3,)] * 65),
    ],
)
