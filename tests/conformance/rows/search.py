import math

import torch

from tests.conformance import OF_ABSOLUTES, Draw, refusal, row
from tests.conformance.rows.reduce import ONES, summable, with_specials

AICPU_EXCEPTION = 507018


def sides(draw: Draw) -> dict:
    int32 = draw.random.random() < 0.5
    return {"outInt32": int32, "right": draw.random.random() < 0.5, "out": torch.int32 if int32 else torch.int64}


def sequence(draw: Draw, shape) -> dict:
    values = (draw.tensor(shape).double() * 2).round().div(2).to(draw.dtype)
    ordered, sorter = values.sort()
    return {"sortedSequence": values, "sorter": sorter} if draw.random.random() < 0.3 else {"sortedSequence": ordered}


def search_samples(draw: Draw):
    for shape in draw.shapes():
        leading = shape[:-1] if draw.random.random() < 0.5 else ()
        queries = with_specials(draw, draw.tensor(shape))
        yield {"self": queries, **sequence(draw, (*leading, draw.random.choice((0, 1, 2, 37, 300)))), **sides(draw)}
    yield {"self": draw.tensor((50,), torch.float32), **sequence(draw, (20,)), **sides(draw)}


def search(sortedSequence, self, right, sorter):
    ordered = sortedSequence if sorter is None else sortedSequence.gather(-1, sorter)
    queries = self.contiguous() if isinstance(self, torch.Tensor) else torch.tensor([self])
    return torch.searchsorted(ordered.contiguous(), queries, right=right)


WRONG_WIDTH = refusal("outInt32", self=torch.ones(1), outInt32=True, out=torch.ones(1).long())

row(
    "SearchSorted",
    samples=search_samples,
    reference=search,
    errors=[
        refusal("outInt32", sortedSequence=ONES, self=ONES, sorter=None, outInt32=True, out=ONES.long()),
        refusal("last dim", sortedSequence=ONES.T, self=ONES, sorter=None, outInt32=False, out=ONES.long()),
        refusal(("sorter", "shape"), sorter=torch.zeros(301).long()),
    ],
)
row(
    "SearchSorteds",
    samples=lambda draw: ({"self": draw.scalar(), **sequence(draw, (n,)), **sides(draw)} for n in (9, 0, 1, 40, 500)),
    reference=search,
    errors=[refusal("sortedSequence", sortedSequence=ONES)],
)


def bucketize_samples(draw: Draw):
    for shape in draw.shapes():
        boundaries = draw.tensor((draw.random.choice((1, 9, 200)),)).unique()
        yield {"self": with_specials(draw, draw.tensor(shape)), "boundaries": boundaries, **sides(draw)}


row(
    "Bucketize",
    samples=bucketize_samples,
    reference=lambda self, boundaries, right: torch.bucketize(self, boundaries, right=right),
    errors=[WRONG_WIDTH, refusal("boundaries", boundaries=ONES)],
)


def membership_samples(tensor_name: str, scalar_name: str):
    def samples(draw: Draw):
        for shape in draw.shapes():
            tensor = draw.tensor(shape, torch.int32, 0, 5).to(draw.dtype)
            scalar = True if draw.dtype == torch.bool else draw.random.randint(3, 7)
            yield {
                tensor_name: tensor,
                scalar_name: scalar,
                "assumeUnique": False,
                "invert": draw.random.random() < 0.5,
            }

    return samples


row(
    "IsInTensorScalar",
    samples=membership_samples("element", "testElement"),
    reference=lambda element, testElement, invert: (element == testElement) ^ invert,
    errors=[refusal("shape", out=torch.ones(2).bool())],
)
row(
    "IsInScalarTensor",
    samples=membership_samples("testElements", "element"),
    reference=lambda element, testElements, invert: (testElements == element).any() ^ invert,
    errors=[refusal("shape", out=torch.ones(2).bool())],
)


def histc_samples(draw: Draw):
    """Values on a grid, whose bins no rounding moves."""
    wide = torch.float32 if draw.dtype.is_floating_point else torch.int32
    for shape in draw.shapes():
        tensor = draw.tensor(shape).double().mul(8).round().div(8).to(draw.dtype)
        low, high = draw.random.choice(((0, 0), (-2, 3), (1.0, 65.0), (5, 5)))
        alike = draw.choose("out", lambda dtype: dtype.is_floating_point == wide.is_floating_point)
        out = alike if math.prod(shape) < 100 else wide
        yield {"self": tensor, "bins": draw.random.choice((1, 7, 100, 300)), "min": low, "max": high, "out": out}
    yield {"self": draw.specials(), "bins": 8, "min": 0, "max": 4, "out": draw.dtype}


def histc(self, bins, min, max):
    low, high = (0, 0) if min == max else (min, max)
    return torch.histc(self.double(), bins, low, high)


row(
    "Histc",
    samples=histc_samples,
    reference=histc,
    exact=True,
    errors=[refusal("bins", bins=0), refusal("exceed", min=2, max=1), refusal("finite", min=0, max=math.inf)],
)


def bincount_samples(draw: Draw):
    for shape in draw.shapes(min_rank=1, max_rank=1):
        sample = {"self": draw.tensor(shape, low=0), "minlength": draw.random.choice((0, 5, 150))}
        yield sample | {"out": draw.choose("out")}
        yield sample | {"weights": summable(draw.tensor(shape, draw.choose("weights"))), "out": torch.float64}


def bincount(self, weights, minlength):
    return self.bincount(None if weights is None else weights.double(), minlength)


row(
    "Bincount",
    samples=bincount_samples,
    reference=bincount,
    magnitude=OF_ABSOLUTES,
    errors=[
        refusal(("-1", "position 1"), AICPU_EXCEPTION, self=torch.tensor([0, -1]), minlength=0, out=torch.ones(3)),
        refusal(("[0, 3)", "got 3"), AICPU_EXCEPTION, self=torch.tensor([3]), minlength=0, out=torch.ones(3)),
        refusal("minlength", minlength=4, out=torch.ones(3)),
        refusal("shape", weights=torch.ones(1)),
    ],
)
