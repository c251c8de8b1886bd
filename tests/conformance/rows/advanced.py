import torch

from tests.conformance import Draw
from tests.conformance.movement import (
    AICPU_FAULT,
    VECTOR_FAULT,
    accumulating_row,
    bad,
    in_order,
    indices,
    moving_row,
    positions,
    some,
)

# For each tensor of the list: ":" for a placeholder, a shape for an index, or a mask's rank and the count it chooses.
PATTERNS = [
    ((9, 33), [(5,)]),
    ((70,), [(3, 50)]),
    ((4, 5, 6), [(3, 1), (7,)]),
    ((4, 5, 6), [(7,), ":", ()]),
    ((3, 5, 2, 9), [":", (4,), (4,)]),
    ((6, 20), [":", (2, 3)]),
    ((2, 1, 2, 3, 1, 2, 2, 3), [(2,), ":", ":", (2,)]),
    ((9, 20), [{2: 70}]),
    ((3, 4, 5, 6), [":", {2: 7}]),
    ((7, 12), [{1: 0}]),
    ((7, 12), [{1: 1}]),
    ((6, 7, 3), [{1: 4}, {1: 4}]),
    ((6, 7, 3), [{1: 1}, {2: 5}]),
    ((6, 7, 3), [{1: 1}, {1: 1}]),
    ((6, 2, 7), [(3, 1), ":", {1: 4}]),
    ((6, 7), [{1: 4}, (4,)]),
    ((5, 4), [(2, 0)]),
]


def index_lists(draw: Draw):
    """(shape, indices)"""
    for shape, pattern in [
        *some(draw, PATTERNS),
        *[((300, 500), [(90000,), (90000,)])] * (draw.large and draw.dtype == torch.float32),
    ]:
        tensors, dim = [], 0
        for item in pattern:
            if isinstance(item, dict):
                ((rank, count),) = item.items()
                mask = torch.zeros(shape[dim : dim + rank], dtype=torch.bool)
                mask.view(-1)[draw.random.sample(range(mask.numel()), count)] = True
                tensors.append(mask)
            else:
                rank = 1
                tensors.append(
                    torch.empty(0, dtype=draw.dtype) if item == ":" else indices(draw, item, shape[dim], wraps=True)
                )
            dim += rank
        yield shape, tensors


def places(shape, indices):
    subscripts = [None if it.shape == (0,) else it if it.dtype == torch.bool else it.long() for it in indices]
    return torch.ops.aten.index(positions(shape), subscripts)


def put_samples(draw: Draw):
    for shape, tensors in index_lists(draw):
        selected = places(shape, tensors).shape
        for sizes in (selected, draw.random.choice([(), selected[1:], (1, *selected[1:])])):
            arguments = {"values": draw.tensor(sizes), "accumulate": draw.random.random() < 0.5, "unsafe": False}
            yield {"selfRef": draw.tensor(shape), "indices": tensors, **arguments}


def put(selfRef, indices, values, accumulate):
    chosen = places(selfRef.shape, indices)
    if not accumulate:
        return in_order(selfRef, chosen, values)
    return selfRef.flatten().index_add(0, chosen.flatten(), values.expand(chosen.shape).flatten()).view(selfRef.shape)


TWO_OF_THREE = [torch.tensor([True, False, True])]
moving_row(
    "Index",
    lambda draw: ({"self": draw.tensor(shape), "indices": tensors} for shape, tensors in index_lists(draw)),
    lambda self, indices: self.flatten()[places(self.shape, indices)],
    errors=[
        bad(
            ("indices[1]", "got 3"), VECTOR_FAULT, self=(2, 3), indices=[torch.tensor([0]), torch.tensor([3])], out=(1,)
        ),
        bad(("indices[0]", "got 2"), AICPU_FAULT, self=(3,), indices=TWO_OF_THREE, out=(3,)),
        bad("indices[0]", self=(4,), indices=TWO_OF_THREE, out=(2,)),
        bad("indices[0]", self=(4,), indices=[(2,)], out=(2,)),
    ],
)
accumulating_row(
    "IndexPutImpl",
    put_samples,
    put,
    errors=[
        bad(("indices[0]", "got -4"), VECTOR_FAULT, selfRef=(3,), indices=[torch.tensor([0, -4])], values=(2,)),
        bad(("indices[0]", "got 2"), AICPU_FAULT, selfRef=(3,), indices=TWO_OF_THREE, values=(3,)),
        bad("at most", selfRef=(3,), indices=TWO_OF_THREE * 2, values=()),
    ],
)
