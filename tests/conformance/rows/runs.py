import math

import torch

from tests.conformance import OF_ABSOLUTES, Draw, row
from tests.conformance.movement import (
    AICPU_FAULT,
    VECTOR_FAULT,
    any_dim,
    bad,
    indices,
    moving_row,
    resized,
    shapes,
)


def repeats_for(draw: Draw, size: int) -> dict:
    repeats = indices(draw, draw.random.choice([(size,), (size,), (size,), (1,), ()]), draw.random.choice((3, 7)))
    return {"repeats": repeats, "outputSize": int(repeats.expand(size).sum())}


def flat_samples(draw: Draw):
    return ({"self": draw.tensor(shape), **repeats_for(draw, math.prod(shape))} for shape in shapes(draw))


def dim_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1):
        dim = any_dim(draw, shape)
        yield {"self": draw.tensor(shape), "dim": dim, **repeats_for(draw, shape[dim])}


def tensor_samples(draw: Draw):
    for size in (50, 1, 0):
        repeats = indices(draw, (size,), 7, dtype=draw.dtype)
        yield {"repeats": repeats, "outputSize": int(repeats.sum())}


def gradient_samples(draw: Draw):
    for sample in dim_samples(draw):
        shape, dim = sample["self"].shape, sample["dim"]
        if sample["repeats"].numel():
            gradient = draw.tensor(resized(shape, dim, sample["outputSize"]))
            yield {
                "yGrad": gradient,
                "repeats": sample["repeats"],
                "axis": dim,
                "out": torch.empty(shape, dtype=draw.dtype),
            }


def gradient(yGrad, repeats, axis, context):
    shape = context.sample["out"].shape
    return torch.zeros(shape).index_add(axis, torch.repeat_interleave(repeats.expand(shape[axis])), yGrad)


def wrong_repeats(words, *repeats):
    return bad(("repeats", words), AICPU_FAULT, self=(2,), repeats=torch.tensor(repeats), outputSize=3, out=(3,))


moving_row(
    "RepeatInterleave",
    flat_samples,
    lambda self, repeats: self.repeat_interleave(repeats),
    errors=[wrong_repeats("got -1", -1, 4), wrong_repeats("got 2", 1, 1), wrong_repeats("got 2 at position 1", 2, 2)],
)
moving_row("RepeatInterleaveWithDim", dim_samples, lambda self, repeats, dim: self.repeat_interleave(repeats, dim))
moving_row("RepeatInterleaveTensor", tensor_samples, lambda repeats: torch.repeat_interleave(repeats))
row("RepeatInterleaveGrad", samples=gradient_samples, reference=gradient, magnitude=OF_ABSOLUTES)


def bag_samples(draw: Draw):
    cases = [(0, 140, 30, 6), (0, 3, 9, 4), (1, 16, 40, 5), (2, 600, 25, 7), (2, 5, 0, 2), (0, 1, 1200, 400)]
    for mode, columns, count, bags in [*cases, *[(1, 64, 3000, 1000)] * draw.large]:
        dtype = draw.choose("indices", lambda wide: wide.itemsize >= 4)
        with_last = draw.random.random() < 0.5
        starts = sorted(draw.random.randint(0, count) for _ in range(bags - 1))
        sample = {
            "weight": draw.tensor((20, columns)),
            "indices": indices(draw, (count,), 20, dtype=dtype),
            "offsets": torch.tensor([0, *starts, *[count] * with_last], dtype=dtype),
            "scaleGradByFreq": False,
            "mode": mode,
            "sparse": False,
            "perSampleWeights": draw.tensor((count,)) if mode == 0 and columns > 1 else None,
            "includeLastOffset": with_last,
            "paddingIdx": draw.random.choice((-1, 3)),
            **dict.fromkeys(("offset2bag", "bagSize", "maxIndices"), dtype),
        }
        yield sample
        if count < 128:
            offsets = sample["offsets"].to(draw.choose("offsets", lambda narrow: narrow.itemsize < 4))
            yield sample | {"offsets": offsets, "scaleGradByFreq": True, "sparse": True}
            narrow = sample["indices"].to(draw.choose("indices", lambda narrow: narrow.itemsize < 4))
            yield sample | {"indices": narrow, "bagSize": torch.int64}
    if draw.chip == "950":
        matrix = {"indices": indices(draw, (4, 5), 20, dtype=dtype), "offsets": torch.arange(0, 20, 5, dtype=dtype)}
        yield sample | matrix | {"includeLastOffset": False}


def bags(weight, indices, offsets, mode, perSampleWeights, includeLastOffset, paddingIdx, context):
    indices, offsets = indices.flatten().long(), offsets.long()
    output, _, _, winners = torch.embedding_bag(
        weight,
        indices,
        offsets,
        False,
        mode,
        False,
        perSampleWeights,
        includeLastOffset,
        None if paddingIdx < 0 else paddingIdx,
    )
    owners = torch.searchsorted(offsets, torch.arange(len(indices)), right=True) - 1
    is_950 = context.chip == "950"
    sizes = owners[indices != paddingIdx].bincount(minlength=len(offsets) if is_950 else len(output))
    return output, owners, sizes, winners if mode == 2 else torch.zeros(0 if is_950 else len(output), dtype=torch.int64)


def bad_bag(words, status, index, offsets):
    outputs = {"output": (2, 3), "offset2bag": torch.ones(2).long(), "bagSize": torch.ones(2).long()}
    inputs = {"indices": torch.tensor(index), "offsets": torch.tensor(offsets), "perSampleWeights": None}
    return bad(
        words,
        status,
        weight=(4, 3),
        mode=2,
        includeLastOffset=False,
        maxIndices=torch.ones(2, 3).long(),
        **inputs,
        **outputs,
    )


row(
    "EmbeddingBag",
    samples=bag_samples,
    reference=bags,
    magnitude=OF_ABSOLUTES,
    errors=[
        bad_bag(("indices", "got 4"), VECTOR_FAULT, [0, 4], [0, 1]),
        bad_bag(("offsets", "got 3"), AICPU_FAULT, [0, 1], [0, 3]),
        bad_bag(("offsets", "got 1"), AICPU_FAULT, [0, 1], [1, 1]),
    ],
)
