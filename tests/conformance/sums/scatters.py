import torch

from tests.conformance import Draw
from tests.conformance.hard_data import DEPTH, positive, sums

HALVES_TOO = "f32 f16 bf16"


def terms(draw: Draw, *shape: int) -> torch.Tensor:
    """Their sum fits fp16."""
    return positive(draw, *shape) / 256


def zeros(*shape: int) -> torch.Tensor:
    return torch.zeros((), dtype=torch.int32).expand(shape)


def tables(draw: Draw):
    """(table, index, rows to add): single elements into a small table, and rows into one too large to copy."""
    yield terms(draw, 3), zeros(DEPTH), terms(draw, DEPTH)
    yield terms(draw, 2, 9), zeros(DEPTH // 100), terms(draw, DEPTH // 100, 9)
    yield terms(draw, 20_000, 9), torch.arange(30_000) % 2 * 77, terms(draw, 30_000, 9)


def slices(draw: Draw):
    mode = {"mode": 1} if draw.row.operator.name.endswith("V2") else {}
    for table, index, source in tables(draw):
        yield {"self": table, "dim": 0, "index": index, "source": source, "alpha": 1, **mode}


def elements(draw: Draw):
    options = {"reduce": 1, "includeSelf": True, "value": 0.375 / 256}
    for shape in ((DEPTH,), (DEPTH // 100, 3)):
        given = {"self": terms(draw, 2, *shape[1:]), "dim": 0, "index": zeros(*shape).contiguous()} | options
        given |= {"src": terms(draw, *shape), "out": draw.dtype}
        yield {it.name: given[it.name] for it in draw.row.parameters}


def puts(draw: Draw):
    for table, index, values in tables(draw):
        yield {"selfRef": table, "indices": [index], "values": values, "accumulate": True, "unsafe": False}


def flat_put(draw: Draw):
    yield {"selfRef": terms(draw, 2, 2), "index": zeros(DEPTH), "source": terms(draw, DEPTH), "accumulate": True}


def updates(draw: Draw):
    yield {"varRef": terms(draw, 2, 1), "indices": zeros(DEPTH), "updates": terms(draw, DEPTH, 1)}


def embedding_gradient(draw: Draw):
    given = {"grad": terms(draw, DEPTH // 10, 8), "indices": zeros(DEPTH // 10), "numWeights": 2}
    yield given | {"paddingIdx": 1, "scaleGradByFreq": draw.dtype != torch.float32}


def repeat_gradient(draw: Draw):
    yield {"yGrad": terms(draw, DEPTH), "repeats": torch.tensor([DEPTH - 1, 1]), "axis": 0, "out": terms(draw, 2)}


def long_bag(draw: Draw):
    count = DEPTH // 10
    for padding in (-1, 2):
        yield {
            "weight": terms(draw, 3, 2),
            "indices": torch.arange(count) % 3,
            "offsets": torch.tensor([0, 500, count - 9]),
            "perSampleWeights": positive(draw, count),
            **{"mode": 0, "paddingIdx": padding},
            **dict.fromkeys(("scaleGradByFreq", "sparse", "includeLastOffset"), False),
            **dict.fromkeys(("offset2bag", "bagSize", "maxIndices"), torch.int64),
        }


def one_bin(draw: Draw):
    weights = positive(draw, DEPTH, dtype=torch.float32)
    yield {"self": zeros(DEPTH), "weights": weights, "minlength": 0, "out": torch.float32}


sums("IndexAdd", deep=slices, terms="source", dtypes=HALVES_TOO)
sums("IndexAddV2", deep=slices, terms="source")
sums("ScatterAdd", deep=elements, terms="src", dtypes="f32 f16 c64")
sums("ScatterReduce", deep=elements, terms="src")
sums("Scatter ScatterValue", deep=elements, terms="")  # Some of their samples multiply.
sums("IndexPutImpl", deep=puts, terms="values")
sums("InplacePut", deep=flat_put, terms="source")
sums("TfScatterAdd", deep=updates, terms="updates")
sums("EmbeddingDenseBackward", deep=embedding_gradient, dtypes="f32 bf16")
sums("RepeatInterleaveGrad", deep=repeat_gradient)
sums("EmbeddingBag", deep=long_bag, dtypes="f32 f16")
sums("Bincount", deep=one_bin, terms="", dtypes="i32")

sums("CoalesceSparse", deep="Its sums are those of IndexAdd.")
