import torch

from tests.bench import MEGA, BenchDraw, case


def ids(draw: BenchDraw, shape, size: int):
    return draw.tensor(shape, torch.int64, 0, size - 1)


def moved(tensor, index):
    """The bytes of a gather or scatter that touches only part of its table."""
    return 2 * tensor.nbytes + index.nbytes


def embedding(rows: int, columns: int, tokens: int):
    return lambda draw: {"weight": draw.tensor((rows, columns)), "indices": ids(draw, (draw.size(tokens),), rows)}


for rows, columns, tokens in ((8000, 1024, 4096), (100000, 32, 200000), (8000, 576, 1)):
    case(
        "Embedding",
        f"{tokens} of {rows}x{columns}",
        embedding(rows, columns, tokens),
        peer=lambda weight, indices, out: torch.index_select(weight, 0, indices, out=out),
        traffic=lambda indices, out: moved(out, indices),
    )


def columns(draw: BenchDraw):
    return {"self": draw.tensor((draw.size(2048), 2048)), "dim": 1, "index": ids(draw, (1024,), 2048)}


def elements(draw: BenchDraw):
    rows = draw.size(1024)
    return {"self": draw.tensor((rows, 2048)), "dim": 1, "index": ids(draw, (rows, 2048), 2048)}


def scattered_elements(draw: BenchDraw):
    sample = elements(draw)
    return sample | {"src": draw.tensor(sample["index"].shape)}


def added_rows(draw: BenchDraw):
    count = draw.size(16384)
    return {
        "self": draw.tensor((4096, 256)),
        "dim": 0,
        "index": ids(draw, (count,), 4096),
        "source": draw.tensor((count, 256)),
        "alpha": 1,
    }


def cache_rows(draw: BenchDraw):
    count = draw.size(512)
    return {
        "selfRef": draw.tensor((4096, 1024)),
        "dim": 0,
        "index": torch.arange(count) * 5,
        "source": draw.tensor((count, 1024)),
    }


def pairs(draw: BenchDraw):
    count = draw.size(MEGA)
    indices = [ids(draw, (count,), 1024) for _ in range(2)]
    return {
        "selfRef": draw.tensor((1024, 1024)),
        "indices": indices,
        "values": draw.tensor((count,)),
        "accumulate": True,
        "unsafe": False,
    }


def masked(draw: BenchDraw):
    self = draw.tensor((draw.size(1024), 2048))
    return {
        "self": self,
        "mask": draw.tensor(self.shape, torch.bool),
        "out": torch.empty(self.numel(), dtype=draw.dtype),
    }


def nonzeros(draw: BenchDraw):
    rows = draw.size(1024)
    return {"self": draw.tensor((rows, 1024)).relu(), "out": torch.empty(rows * 1024, 2, dtype=torch.int64)}


def bags(draw: BenchDraw):
    count = draw.size(2048)
    return {
        "weight": draw.tensor((50000, 128)),
        "indices": ids(draw, (count * 40,), 50000),
        "offsets": torch.arange(count) * 40,
        **dict.fromkeys(("scaleGradByFreq", "sparse", "includeLastOffset"), False),
        "mode": 0,
        "paddingIdx": -1,
    }


case("IndexSelect", "columns", columns, peer=torch.index_select)
case("Gather", "within rows", elements, peer=torch.gather)
case("ScatterAdd", "within rows", scattered_elements, peer=torch.scatter_add)
case(
    "IndexAdd",
    "rows",
    added_rows,
    peer=lambda self, index, source, out: torch.index_add(self, 0, index, source, out=out),
)
case(
    "InplaceIndexCopy",
    "KV cache",
    cache_rows,
    peer=lambda selfRef, index, source: selfRef.index_copy_(0, index, source),
    traffic=lambda index, source: moved(source, index),
)
case("IndexPutImpl", "1M pairs", pairs, peer=lambda selfRef, indices, values: selfRef.index_put_(indices, values, True))
case("MaskedSelect", "2M", masked, peer=lambda self, mask: self.masked_select(mask))
case("Nonzero", "1M", nonzeros, peer=lambda self: self.nonzero())
case(
    "EmbeddingBag",
    "40 a bag",
    bags,
    peer=lambda weight, indices, offsets: torch.embedding_bag(weight, indices, offsets),
    traffic=lambda weight, indices: len(indices) * weight[0].nbytes,
)
