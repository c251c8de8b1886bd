"""Sorting, selection and searching, at the sizes of sampling and of routing to experts."""

import torch

from tests.bench.cases.reduce import ALL_FLOATS, of
from tests.bench.table import case


def sort(self, valuesOut, indicesOut):
    return torch.sort(self, out=(valuesOut, indicesOut))


for label, shape, dtypes in (
    ("1x128k", (1, 128256), ALL_FLOATS),
    ("256x1024", (256, 1024), ("f32",)),
    ("4096x64", (4096, 64), ("f32",)),
    ("1M", (1 << 20,), ("f32", "i64")),
):
    case("Sort", label, of(shape, stable=False, dim=-1, descending=False), peer=sort, dtypes=dtypes)


def topk(self, k, valuesOut, indicesOut):
    return torch.topk(self, k, out=(valuesOut, indicesOut))


for label, shape, k, dtypes in (
    ("50 of 16x128k", (16, 128256), 50, ALL_FLOATS),
    ("5 of 256x1000", (256, 1000), 5, ("f32",)),
    ("8 of 4096x64", (4096, 64), 8, ("f32",)),
):
    case("Topk", label, of(shape, k=k, dim=-1, largest=True, sorted=True), peer=topk, dtypes=dtypes)

case("MedianDim", "256x4096", of((256, 4096), dim=1, keepDim=False), dtypes=("f32",))


def search(draw):
    sequence = draw.tensor((draw.size(4096),)).sort().values
    return {"sortedSequence": sequence, "self": draw.tensor((draw.size(1 << 18),)), "outInt32": False, "right": False}


case("SearchSorted", "256k in 4096", search, dtypes=("f32",))


def histc(draw):
    return {"self": draw.tensor((draw.size(1 << 22),)).mul(64).round().div(64), "bins": 100, "min": -4, "max": 4}


case("Histc", "4M", histc, peer=lambda self: self.histc(100, -4, 4), dtypes=("f32",))
case(
    "Bincount",
    "4M",
    lambda draw: {"self": draw.tensor((draw.size(1 << 22),), low=0), "minlength": 0},
    peer=lambda self: self.bincount(),
    dtypes=("i64",),
)


def unique(draw):
    size = draw.size(1 << 19)
    flags = {"sorted": True, "returnInverse": True, "returnCounts": True}
    room = {name: torch.empty(size, dtype=torch.int64) for name in ("valueOut", "countsOut")}
    return {"self": draw.tensor((size,), low=0, high=50000), **flags, **room}


case("Unique2", "512k ids", unique, peer=lambda self: self.unique(True, True, True), dtypes=("i64",))
