import math

import torch

from tests.conformance import Draw, refusal, row
from tests.conformance.rows.reduce import ONES, some_dims, with_specials

INDICES = {"indicesOut": torch.int64}
BAD_DIM = refusal("dim", dim=2)
SINGLE_BF16 = refusal("size 1", 161002, ("910b",), self=torch.ones(1, 1).bfloat16(), dim=0)


def unordered(draw: Draw, shape):
    """Spread over the whole type, full of ties, or apart only in their last bits."""
    kind = draw.random.randrange(4)
    if draw.dtype in (torch.uint16, torch.uint32, torch.uint64):
        return (draw.tensor(shape, torch.int64) * (2**57 + 12345 if kind else 1)).to(draw.dtype)
    if kind == 0 or draw.dtype == torch.bool:
        return with_specials(draw, draw.tensor(shape))
    if kind == 1 and not draw.dtype.is_floating_point:
        return draw.tensor(shape, low=-(2**63), high=2**63)
    tensor = draw.tensor(shape).contiguous()
    if kind == 2 and tensor.numel():
        tensor = 1 + tensor * 100 * torch.finfo(draw.dtype).eps if draw.dtype.is_floating_point else tensor
        tensor.view(-1)[0] = draw.specials()[-1]
    return tensor


def rows_to_sort(draw: Draw, empty=True):
    """Yields (tensor, dim)."""
    pairs = [(shape, some_dims(draw, len(shape))[0]) for shape in draw.shapes(empty=empty) if math.prod(shape) < 1e5]
    pairs += [((2, 3000), 1), ((300, 3), 0)]
    if draw.large:
        pairs += [((20011,), 0), ((40, 500), 1)]
    for shape, dim in pairs:
        if draw.dtype != torch.bfloat16 or not shape or shape[dim] != 1:
            yield unordered(draw, shape), dim
    yield draw.specials().repeat(2, 9), 1


def size_at(tensor, dim: int) -> int:
    return tensor.shape[dim] if tensor.dim() else 1


def sort(self, dim, descending=False):
    return self.sort(stable=True, dim=dim, descending=descending)


def orders(draw: Draw):
    for tensor, dim in rows_to_sort(draw):
        yield {"self": tensor, "dim": dim, "descending": draw.random.random() < 0.5}


def sort_samples(draw: Draw):
    yield from (sample | {"stable": True} | INDICES for sample in orders(draw))
    if draw.dtype == torch.float32:
        values = draw.choose("valuesOut", lambda dtype: dtype == torch.float64) or draw.dtype
        shape = (2, 140000) if draw.chip == "910b" else (2, 9)
        yield {"self": draw.tensor(shape), "stable": False, "dim": 1, "descending": True, "valuesOut": values}


row(
    "Argsort",
    samples=lambda draw: (sample | {"out": torch.int64} for sample in orders(draw)),
    reference=lambda self, dim, descending: sort(self, dim, descending).indices,
    errors=[BAD_DIM, refusal("shape", out=torch.ones(1).long())],
)
row(
    "Sort",
    samples=sort_samples,
    reference=lambda self, dim, descending: sort(self, dim, descending),
    exact=True,
    signed_zeros=True,
    errors=[BAD_DIM, refusal("shape", valuesOut=torch.ones(1))],
)


def ranks(self, dim, first, count, descending=False):
    return tuple(part.narrow(dim, first, count) if self.dim() else part for part in sort(self, dim, descending))


def topk_samples(draw: Draw):
    for tensor, dim in rows_to_sort(draw):
        size = size_at(tensor, dim)
        k = min(size, draw.random.choice((1, 8, size // 3, size, 0))) if tensor.dim() else 1
        yield {"self": tensor, "k": k, "dim": dim, "largest": draw.random.random() < 0.6, "sorted": True} | INDICES
    # Every element that the kernel samples is an outlier.
    for period in range(10, 30) if draw.dtype == torch.float32 else ():
        tensor = torch.arange(600.0) + 1000 * (torch.arange(600) % period == period // 2)
        yield {"self": tensor, "k": 100, "dim": 0, "largest": True, "sorted": False}


row(
    "Topk",
    samples=topk_samples,
    reference=lambda self, k, dim, largest: ranks(self, dim, 0, k, largest),
    exact=True,
    errors=[BAD_DIM, refusal("k must", self=ONES, k=4, dim=1), refusal("k must", k=-1)],
)


row(
    "TopkV2",
    samples=lambda draw: (sample | {"sortPolicy": index % 2} for index, sample in enumerate(topk_samples(draw))),
    reference=lambda self, k, dim, largest: ranks(self, dim, 0, k, largest),
    exact=True,
)


def kth_samples(draw: Draw):
    for tensor, dim in rows_to_sort(draw, empty=False):
        k = draw.random.randint(1, size_at(tensor, dim))
        yield {"self": tensor, "k": k, "dim": dim, "keepdim": draw.random.random() < 0.5} | INDICES
    for period in range(3, 12) if draw.dtype == torch.float32 else ():
        tensor = torch.arange(600.0) + 1000 * (torch.arange(600) % period == period // 2)
        yield {"self": tensor, "k": 300, "dim": 0, "keepdim": False}


row(
    "Kthvalue",
    samples=kth_samples,
    reference=lambda self, k, dim, keepdim: [it if keepdim else it.squeeze(dim) for it in ranks(self, dim, k - 1, 1)],
    exact=True,
    errors=[BAD_DIM, refusal("k must", k=0), refusal("k must", self=ONES, k=4, dim=1)],
)


def median_samples(draw: Draw):
    for tensor, _ in rows_to_sort(draw, empty=draw.dtype.is_floating_point):
        if draw.dtype != torch.bfloat16 or tensor.shape[-1:] != (1,):
            yield {"self": tensor}


def median_dim_samples(draw: Draw):
    for tensor, dim in rows_to_sort(draw, empty=False):
        yield {"self": tensor, "dim": dim, "keepDim": draw.random.random() < 0.5}


MEDIAN_ERRORS = [BAD_DIM, SINGLE_BF16]


def median(self, dim, keepDim):
    """PyTorch orders ties by address."""
    return self.contiguous().median(dim, keepDim)


def nanmedian(self, dim, keepDim):
    """PyTorch gives any index where all are NaN."""
    values, indices = self.contiguous().nanmedian(dim, keepDim)
    return values, indices * ~values.isnan()


row("Median", samples=median_samples, reference=torch.median, exact=True, errors=[refusal("one", valuesOut=ONES)])
row("NanMedian", samples=median_samples, reference=torch.nanmedian, exact=True)
row("MedianDim", samples=median_dim_samples, reference=median, exact=True, errors=MEDIAN_ERRORS)
row(
    "NanMedianDim",
    samples=median_dim_samples,
    reference=nanmedian,
    exact=True,
    errors=[*MEDIAN_ERRORS, refusal("empty", self=torch.ones(2, 0), dim=1)],
)


def sampling_samples(draw: Draw):
    for rows, size in ((3, 50), (4, 2000), (1, 1), (0, 5), *([(20, 5000)] if draw.large else [])):
        p, k = draw.tensor((rows,), low=0.05, high=0.95), draw.tensor((rows,), torch.int32, -10, 60)
        for limits in ({"p": p, "k": k}, {"p": p}, {"k": k}):
            yield {"logits": draw.tensor((rows, size)), **limits}
    yield {"logits": draw.tensor((2, 9)), "p": torch.tensor([0, 1], dtype=draw.dtype)}


def top_k_top_p(logits, p, k):
    values, indices = sort(logits, 1)
    size = logits.shape[1]
    if k is not None:
        least = values.gather(1, torch.where((k > 0) & (k < size), size - k, 0).long()[:, None])
        values = values.masked_fill(values < least, -math.inf)
    if p is not None:
        sums = (values - values[:, -1:]).exp().cumsum(1)
        dropped = sums <= (1 - p[:, None]) * sums[:, -1:]
        dropped[:, -1] = False
        values = values.masked_fill(dropped, -math.inf)
    return values.scatter(1, indices, values)


row(
    "ApplyTopKTopP",
    samples=sampling_samples,
    reference=top_k_top_p,
    exact=True,
    errors=[refusal("both", 161001, p=None, k=None), refusal("shape", p=torch.ones(2))],
)
