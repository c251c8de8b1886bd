import math

import torch

from tests.conformance import Draw, refusal, row
from tests.conformance.rows.reduce import ONES, some_dims
from tests.conformance.rows.search import AICPU_EXCEPTION

NO_DIM = 1000


def repetitive(draw: Draw):
    """Yields tensors with many equal elements and neighbours, and a dim of each."""
    for shape in (*draw.shapes(empty=False), (0,), (60, 2), (2, 3, 40)):
        shape = (20011,) if math.prod(shape) > 1e5 else shape
        values = draw.tensor(shape, torch.int32, 0, draw.random.choice((1, 2, 100)))
        yield values.to(draw.dtype), some_dims(draw, len(shape))[0]
    if draw.dtype == torch.float32:  # A run that spans several shards, between stretches without repeats.
        yield torch.arange(36000.0).index_fill(0, torch.arange(draw.random.randint(1, 8000), 30000), -1), 0
        tails = draw.tensor((12, 3), torch.int32, -1, 1) * draw.tensor((12, 3), torch.int32, -1, 1).float()
        yield torch.cat([torch.ones(12, 1053), tails], 1), 0


def room(tensor, index=torch.int64) -> dict:
    count = tensor.numel()
    return {"valueOut": torch.empty(count, dtype=tensor.dtype), "countsOut": torch.empty(count, dtype=index)}


def runs(slices, order):
    """Plain Python, since PyTorch lacks several of the dtypes. Gives the first slice of each run, inverse, counts."""
    firsts, inverse, counts = [], [0] * len(slices), []
    for at in order:
        if not firsts or slices[at] != slices[firsts[-1]]:
            firsts.append(at)
            counts.append(0)
        counts[-1] += 1
        inverse[at] = len(firsts) - 1
    return (torch.tensor(items, dtype=torch.int64) for items in (firsts, inverse, counts))


def unique(self, dim, sort: bool):
    source = self.long() if self.dtype == torch.uint64 else self
    source, axis = (source.flatten(), 0) if dim == NO_DIM else (torch.atleast_1d(source), dim)
    slices = source.movedim(axis, 0).tolist()
    firsts, inverse, counts = runs(slices, sorted(range(len(slices)), key=slices.__getitem__ if sort else None))
    values = source.index_select(axis, firsts).to(self.dtype)
    return values, inverse.reshape(self.shape) if dim == NO_DIM else inverse, counts


def unique2_samples(draw: Draw):
    tensors = [tensor for tensor, _ in repetitive(draw)]
    if draw.dtype != torch.uint64:
        tensors.append(draw.specials()[1:].repeat(2))
    for tensor in tensors:
        flags = {"sorted": True, "returnInverse": draw.random.random() < 0.7, "returnCounts": True}
        yield {"self": tensor, **flags, **room(tensor), "inverseOut": torch.int64}


def unique_samples(draw: Draw):
    for sample in unique2_samples(draw):
        yield {name: value for name, value in sample.items() if "ounts" not in name}
    if draw.dtype.is_floating_point:
        tensor = torch.tensor([1, math.nan, 2, 1, math.nan], dtype=draw.dtype)
        yield {"self": tensor, "sorted": False, "returnInverse": True, "valueOut": tensor.clone()}


def unique_with_nan(self):
    if self.is_floating_point() and self.isnan().any():
        return torch.unique(self, return_inverse=True)
    return unique(self, NO_DIM, sort=True)[:2]


def unwanted_inverse(returnInverse):
    return () if returnInverse else ["inverseOut"]


OTHER_DTYPE = refusal("dtype", valueOut=torch.ones(900).half())

row(
    "Unique",
    samples=unique_samples,
    reference=unique_with_nan,
    verify=unwanted_inverse,
    exact=True,
    dense=("valueOut",),
    resized=("valueOut",),
    errors=[
        OTHER_DTYPE,
        refusal("shape", returnInverse=True, inverseOut=torch.ones(1).long()),
        refusal("at least 3", AICPU_EXCEPTION, self=torch.arange(3.0), returnInverse=False, valueOut=torch.ones(2)),
    ],
)
row(
    "Unique2",
    samples=unique2_samples,
    reference=lambda self: unique(self, NO_DIM, sort=True),
    exact=True,
    dense=("valueOut",),
    resized=("valueOut", "countsOut"),
    errors=[refusal(("countsOut", "shape"), countsOut=torch.ones(1).long())],
)


def consecutive_samples(draw: Draw):
    for tensor, dim in repetitive(draw):
        index = draw.choose("inverseOut")
        flags = {"returnInverse": draw.random.random() < 0.7, "returnCounts": True}
        dim = draw.random.choice((dim, NO_DIM))
        yield {"self": tensor, **flags, "dim": dim, **room(tensor, index), "inverseOut": index}


row(
    "UniqueConsecutive",
    samples=consecutive_samples,
    reference=lambda self, dim: unique(self, dim, sort=False),
    verify=unwanted_inverse,
    exact=True,
    dense=("valueOut",),
    resized=("valueOut", "countsOut"),
    errors=[OTHER_DTYPE, refusal("dim", dim=2), refusal("dtype", inverseOut=ONES.int(), countsOut=ONES.long())],
)


def slice_samples(draw: Draw):
    for tensor, dim in repetitive(draw):
        if tensor.dim():
            flags = {"sorted": True, "returnInverse": True}
            yield {
                "self": tensor,
                **flags,
                "dim": dim,
                **room(tensor),
                "inverseOut": torch.empty(tensor.numel()).long(),
            }


row(
    "UniqueDim",
    samples=slice_samples,
    reference=lambda self, dim: unique(self, dim, sort=True),
    exact=True,
    dense=("valueOut", "inverseOut"),
    resized=("valueOut", "inverseOut", "countsOut"),
    errors=[OTHER_DTYPE, refusal("dim", dim=2), refusal("room", inverseOut=torch.ones(1).long())],
)
