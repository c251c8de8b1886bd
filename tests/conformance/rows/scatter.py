import math

import torch
import torch.nn.functional as F

from tests.conformance import PARAM_INVALID, Draw
from tests.conformance.movement import (
    accumulating_row,
    any_dim,
    bad,
    in_order,
    indices,
    moving_row,
    positions,
    resized,
    shapes,
    some,
)
from tests.conformance.rows.gather import element_indices, outside, size_at


def slice_samples(draw: Draw, name="self", wraps=False):
    """(sample, the shape of the slices that it names)"""
    for shape in shapes(draw):
        dim = any_dim(draw, shape)
        size = size_at(shape, dim)
        count = draw.random.choice((max(size // 20, 1), size + 3)) if shape and size else min(size, 1)
        sample = {name: draw.tensor(shape), "dim": dim, "index": indices(draw, (count,), size, wraps)}
        yield sample, resized(shape, dim, count) if shape else ()


def copy_samples(draw: Draw):
    return (sample | {"source": draw.tensor(shape)} for sample, shape in slice_samples(draw, "selfRef"))


def fill_samples(draw: Draw):
    return (sample | {"value": draw.scalar()} for sample, _ in slice_samples(draw, wraps=True))


def add_samples(draw: Draw):
    for sample, shape in slice_samples(draw):
        alpha = draw.random.choice((1, draw.scalar()))
        yield sample | {"source": draw.tensor(shape), "alpha": alpha}


moving_row(
    "IndexCopy",
    copy_samples,
    lambda selfRef, dim, index, source: in_order(selfRef, positions(selfRef.shape).index_select(dim, index), source),
    out="outRef",
    errors=[outside(3, selfRef=(3, 4), dim=0, source=(2, 4), outRef=(3, 4)), bad("source", source=(1, 1, 1))],
)
moving_row("IndexFill", fill_samples, lambda self, dim, index, value: self.index_fill(dim, index.long(), value))
moving_row(
    "IndexFillTensor",
    lambda draw: (sample | {"index": sample["index"].tolist()} for sample in fill_samples(draw)),
    lambda self, dim, index, value: self.index_fill(dim, torch.tensor(index).long(), value),
    errors=[bad(("index", "got 1000"), index=[0, 1000])],
)


def added(self, dim, index, source, alpha):
    return self.index_add(dim, index, (source * alpha).to(self.dtype))


def moded_samples(draw: Draw):
    for sample in add_samples(draw):
        is_fast = draw.dtype == torch.float32 and sample["self"].dim() == 2 and sample["dim"] in (0, -2)
        yield sample | {"mode": 0 if is_fast else 1} | ({"alpha": True} if draw.dtype == torch.bool else {})


accumulating_row("IndexAdd", add_samples, added, errors=[outside(3, self=(3, 4), dim=0, source=(2, 4), out=(3, 4))])
accumulating_row("IndexAddV2", moded_samples, added, errors=[bad("mode 0", dim=1, mode=0)])


def element_samples(draw: Draw):
    for shape in shapes(draw):
        dim = any_dim(draw, shape)
        index = element_indices(draw, shape, dim, wraps=True)
        src = draw.tensor([size + draw.random.choice((0, 0, 1)) for size in index.shape])
        yield {"self": draw.tensor(shape), "dim": dim, "index": index, "src": src}


def with_reduction(sample: dict, reduce: int) -> dict:
    """A product rounds once per factor, which its magnitude does not allow for, so it gets few."""
    index, dim = sample["index"], sample["dim"]
    if reduce == 2 and index.dim() > 0:
        index = index.narrow(dim, 0, min(index.shape[dim], 6))
    return sample | {"index": index, "reduce": reduce}


def reducing_samples(draw: Draw):
    for sample in element_samples(draw):
        yield with_reduction(sample, draw.random.randrange(3 if draw.dtype.is_complex else 5))


def value_samples(draw: Draw):
    for sample in element_samples(draw):
        del sample["src"]
        yield with_reduction(sample, draw.random.randrange(3)) | {"value": draw.scalar()}


def from_the_start(self, dim, index):
    """Contiguous, since PyTorch misplaces a broadcast one that is narrower than self."""
    return (index.long() % size_at(self.shape, dim)).contiguous()


def scattered(self, dim, index, src, reduce):
    if index.numel() == 0:
        return self
    index = from_the_start(self, dim, index)
    src = src[tuple(map(slice, index.shape))]
    if reduce == 0:
        return in_order(self, positions(self.shape).gather(dim, index), src)
    return self.scatter_reduce(dim, index, src, ("sum", "prod", "amax", "amin")[reduce - 1])


OUTSIDE = {"self": (3,), "dim": 0, "out": (3,)}
accumulating_row(
    "Scatter", reducing_samples, scattered, errors=[outside(3, src=(2,), **OUTSIDE), bad("reduce", reduce=5)]
)
accumulating_row(
    "ScatterValue",
    value_samples,
    lambda self, dim, index, value, reduce: scattered(self, dim, index, self.new_full(index.shape, value), reduce),
    errors=[outside(-4, **OUTSIDE)],
)
accumulating_row(
    "ScatterAdd",
    element_samples,
    lambda self, dim, index, src: scattered(self, dim, index, src, 1),
    errors=[
        bad("src", index=torch.tensor([0, 1]), src=(1,), **OUTSIDE),
        bad("rank", PARAM_INVALID, ("910b",), index=torch.tensor(0), src=(), **OUTSIDE),
    ],
)


def scatter_reduce_samples(draw: Draw):
    if draw.chip != "950":
        return (sample | {"reduce": 1, "includeSelf": True} for sample in element_samples(draw))
    modes = [0, 1, 2, *([] if draw.dtype.is_complex else [3, 4]), *([] if draw.dtype == torch.bool else [5])]
    samples = [sample for _ in range(3) for sample in element_samples(draw)]
    return (
        with_reduction(it, draw.random.choice(modes)) | {"includeSelf": draw.random.random() < 0.5} for it in samples
    )


def reduced(self, dim, index, src, reduce, includeSelf):
    if reduce == 0 or index.numel() == 0:
        return scattered(self, dim, index, src, 0)
    mode = ("sum", "prod", "amax", "amin", "mean")[reduce - 1]
    return self.scatter_reduce(dim, from_the_start(self, dim, index), src, mode, include_self=includeSelf)


accumulating_row(
    "ScatterReduce",
    scatter_reduce_samples,
    reduced,
    errors=[bad("reduce", reduce=6), bad("includeSelf", PARAM_INVALID, ("910b",), includeSelf=False)],
)


def put_samples(draw: Draw):
    for shape in shapes(draw):
        size = math.prod(shape)
        index = indices(draw, draw.random.choice([(), (3, 50), (2100,)]) if size else (0,), size, wraps=True)
        accumulate = draw.random.random() < 0.5 and draw.dtype != torch.bfloat16
        yield {
            "selfRef": draw.tensor(shape),
            "index": index,
            "source": draw.tensor((index.numel(),)),
            "accumulate": accumulate,
        }
    for accumulate in (False, draw.dtype != torch.bfloat16):  # Too few to be worth a copy of the view.
        index = indices(draw, (9,), 70 * 45, wraps=True).repeat(2)
        yield {
            "selfRef": draw.tensor((70, 45)).T,
            "index": index,
            "source": draw.tensor((18,)),
            "accumulate": accumulate,
        }


def put(selfRef, index, source, accumulate):
    return selfRef.put(index.long(), source, True) if accumulate else in_order(selfRef, index.flatten(), source)


accumulating_row("InplacePut", put_samples, put, errors=[bad("source", source=(7,))])


def dense_backward_samples(draw: Draw):
    for shape, weights in some(draw, [((40, 3), 7), ((2, 9, 70), 5), ((4, 300), 90), ((0, 4), 3), ((2,), 3)]):
        yield {
            "grad": draw.tensor(shape),
            "indices": indices(draw, shape[:-1], weights).to(draw.choose("indices")),
            "numWeights": weights,
            "paddingIdx": draw.random.choice((1, 2**64 - 1)),
            "scaleGradByFreq": draw.random.random() < 0.5,
            "out": draw.choose("out"),
        }


def dense_backward(grad, indices, numWeights, paddingIdx, scaleGradByFreq):
    padding = paddingIdx if paddingIdx < numWeights else -1
    return torch.ops.aten.embedding_dense_backward(grad, indices.long(), numWeights, padding, scaleGradByFreq)


accumulating_row("EmbeddingDenseBackward", dense_backward_samples, dense_backward, errors=[bad("out", numWeights=1000)])


def one_hot_samples(draw: Draw):
    for shape in some(draw, [(9,), (), (3, 5), (2, 1, 3, 2), (0, 2)]):
        classes = draw.random.randint(1, 40)
        yield {
            "self": draw.tensor(shape, draw.choose("self"), -2, classes + 1),
            "numClasses": classes,
            "onValue": draw.tensor((1,)),
            "offValue": draw.tensor(()),
            "axis": draw.random.randint(-1, len(shape)),
        }


def one_hot(self, numClasses, onValue, offValue, axis):
    hot = F.one_hot(self.long().clamp(-1, numClasses) + 1, numClasses + 2)[..., 1:-1]
    return torch.where(hot.movedim(-1, axis) > 0, onValue[0], offValue)


moving_row("OneHot", one_hot_samples, one_hot, lead="out", errors=[bad("axis", axis=-2)])
