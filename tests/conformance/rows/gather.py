import math

import torch

from tests.conformance import Draw
from tests.conformance.movement import VECTOR_FAULT, any_dim, bad, indices, moving_row, shapes, some


def size_at(shape, dim: int) -> int:
    return shape[dim] if shape else 1


def slice_samples(index_shapes, wraps=False):
    def samples(draw: Draw):
        for shape in shapes(draw, min_rank=1):
            dim = any_dim(draw, shape)
            chosen = draw.random.choice([it for it in index_shapes if len(shape) + len(it) <= 9])
            index = indices(draw, chosen if shape[dim] else (0,), shape[dim], wraps)
            yield {"self": draw.tensor(shape), "dim": dim, "index": index}

    return samples


def slices(self, dim, index):
    dim %= self.dim()
    return self.index_select(dim, index.flatten()).reshape(*self.shape[:dim], *index.shape, *self.shape[dim + 1 :])


def select_samples(draw: Draw):
    yield from slice_samples([(1,), (7,), (200,), (0,)])(draw)
    yield {"self": draw.tensor(()), "dim": 0, "index": indices(draw, (1,), 1)}


def outside(got: int, **arguments):
    return bad(("index", "3)", f"got {got} at position 1"), VECTOR_FAULT, index=torch.tensor([0, got]), **arguments)


moving_row(
    "GatherV2",
    slice_samples([(1,), (9,), (3, 40), (2, 1, 3), (2, 0)], wraps=True),
    lambda self, dim, index: slices(self, dim, index.long() % max(self.shape[dim], 1)),
    errors=[outside(3, self=(3, 4), dim=0, out=(2, 4)), bad("dim", dim=9)],
)
moving_row(
    "IndexSelect",
    select_samples,
    lambda self, dim, index: self.index_select(dim, index.long()),
    errors=[outside(-1, self=(3, 4), dim=0, out=(2, 4))],
)


def embedding_samples(draw: Draw):
    for columns, shape in some(draw, [(1, (50,)), (7, (2, 3, 4)), (33, ()), (300, (2, 9)), (5000, (3,)), (4, (0, 2))]):
        yield {"weight": draw.tensor((11, columns)), "indices": indices(draw, shape, 11)}


moving_row(
    "Embedding", embedding_samples, lambda weight, indices: weight[indices.long()], errors=[bad("weight", weight=(3,))]
)


def element_indices(draw: Draw, shape, dim: int, wraps=False) -> torch.Tensor:
    """Of the same rank, and at times smaller."""
    sizes = [max(size - draw.random.choice((0, 0, 1)), min(size, 1)) for size in shape]
    if shape and shape[dim]:
        sizes[dim] = draw.random.randint(1, shape[dim] + 5)
    return indices(draw, sizes, size_at(shape, dim), wraps)


def gather_samples(draw: Draw):
    for shape in shapes(draw):
        dim = any_dim(draw, shape)
        yield {"self": draw.tensor(shape), "dim": dim, "index": element_indices(draw, shape, dim, wraps=True)}


def take_samples(draw: Draw):
    for shape in shapes(draw, empty=False):
        chosen = draw.random.choice([(), (0, 2), (3, 50), (2100,)])
        yield {"self": draw.tensor(shape), "index": indices(draw, chosen, math.prod(shape), wraps=True)}
    yield {"self": draw.tensor((2,) * 9).transpose(0, 8), "index": indices(draw, (3,), 2**9)}
    for chosen in ((), (2, 9)):  # Too few to be worth a copy of the view.
        yield {
            "self": draw.tensor((31, 20, 9)).permute(2, 0, 1),
            "index": indices(draw, chosen, 31 * 20 * 9, wraps=True),
        }


moving_row(
    "Gather",
    gather_samples,
    lambda self, dim, index: self.gather(dim, index.long() % max(size_at(self.shape, dim), 1)),
    errors=[
        outside(-4, self=(3,), dim=0, out=(2,)),
        bad("index", self=(2, 3), dim=0, index=torch.zeros(2, 4).long(), out=(2, 4)),
    ],
)
moving_row("Take", take_samples, lambda self, index: self.take(index.long()), errors=[outside(3, self=(3,), out=(2,))])


def batched_samples(draw: Draw):
    triples = [
        ((5, 7), 0, 0),
        ((3, 4, 6), 0, 0),
        ((4,), -1, 0),
        ((3, 4, 6), 1, 1),
        ((2, 3, 5, 9), -1, 2),
        ((3, 2, 5), 2, 1),
    ]
    for shape, dim, batch in some(draw, triples if draw.chip == "950" else triples[:3]):
        index = indices(draw, (*shape[:batch], *draw.random.choice([(2, 3), (20,)])), shape[dim])
        yield {"self": draw.tensor(shape), "dim": dim, "index": index, "batchDims": batch, "mode": 1}


def batched_slices(self, dim, index, batchDims):
    if batchDims == 0:
        return slices(self, dim, index.long())
    dim = dim % self.dim() - 1
    return torch.stack([batched_slices(table, dim, it, batchDims - 1) for table, it in zip(self, index, strict=True)])


def coordinates(draw: Draw, shape, leading, wraps=False) -> torch.Tensor:
    """Of the first few dims."""
    dtype = draw.random.choice((torch.int32, torch.int64))
    sizes = shape[: draw.random.randint(1, min(len(shape), 7))]
    return torch.stack([indices(draw, leading if all(shape) else (0,), size, wraps, dtype) for size in sizes], -1)


def nd_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1):
        wraps = draw.random.random() < 0.5
        leading = draw.random.choice([(), (30,), (2, 5)][: 9 - len(shape) + 1])
        yield {
            "self": draw.tensor(shape),
            "indices": coordinates(draw, shape, leading, wraps),
            "negativeIndexSupport": wraps,
        }


moving_row("GatherV3", batched_samples, batched_slices, errors=[bad("mode", mode=2), bad("batchDims", batchDims=1)])
moving_row(
    "GatherNd",
    nd_samples,
    lambda self, indices: self[indices.long().unbind(-1)],
    errors=[
        bad("got -1", VECTOR_FAULT, self=(3, 2), indices=torch.tensor([[0, -1]]), negativeIndexSupport=False, out=(1,))
    ],
)
