import torch

from tests.binding import dtypes
from tests.conformance import Draw
from tests.conformance.movement import any_dim, bad, moving_row, resized, shapes, values


def cat_samples(draw: Draw):
    if dtypes.of(draw.dtype).bits == 4:
        yield {"tensors": [values(draw, (3, size)) for size in (2, 6)], "dim": 1}
        return
    for shape in shapes(draw, min_rank=1):
        dim = any_dim(draw, shape)
        sizes = (shape[dim], *(draw.random.randint(0, 4) for _ in range(draw.random.randint(0, 3))))
        yield {"tensors": [draw.tensor(resized(shape, dim, size)) for size in sizes], "dim": dim}
    if draw.dtype == torch.float32:
        yield {"tensors": [draw.tensor((2, 3), torch.int32), draw.tensor((0,)), draw.tensor((2, 5))], "dim": 1}
        yield {"tensors": [draw.tensor((3, 2)) for _ in range(70)], "dim": 1}


def stack_samples(draw: Draw):
    for shape in shapes(draw, max_rank=7):
        tensors = [draw.tensor(shape) for _ in range(draw.random.randint(1, 3))]
        yield {"tensors": tensors, "dim": any_dim(draw, (*shape, 1))}


def split_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1):
        dim = any_dim(draw, shape)
        sections = draw.random.randint(shape[dim] // 4 + 1, shape[dim] + 1) if shape[dim] else 0
        yield {"self": draw.tensor(shape), "splitSections": sections, "dim": dim}


def sized_samples(draw: Draw):
    for shape in shapes(draw, min_rank=1):
        dim = any_dim(draw, shape)
        first, second = sorted(draw.random.randint(0, shape[dim]) for _ in range(2))
        yield {"self": draw.tensor(shape), "splitSize": [first, second - first, shape[dim] - second], "dim": dim}


def chunk_samples(draw: Draw):
    for chunks in (1, 3, 8):
        tensors = [draw.tensor(shape) for shape in ((5, 3), (7,), (2, 3, 4), (16, 9))]
        yield {
            "tensors": tensors,
            "dim": 0,
            "numChunks": chunks,
            "out": draw.random.choice((draw.dtype, torch.float32)),
        }


moving_row("ChunkCat", chunk_samples, torch._chunk_cat, errors=[bad("dim", dim=1), bad("numChunks", numChunks=0)])
moving_row("Cat", cat_samples, torch.cat, errors=[bad("tensors[1]", tensors=[(2, 3), (3, 3)], dim=1)])
moving_row("Stack", stack_samples, torch.stack, errors=[bad("tensors[1]", tensors=[(2, 3), (3, 3)], dim=0)])
moving_row("SplitTensor", split_samples, torch.split, errors=[bad("splitSections", splitSections=0)])
moving_row("SplitWithSize", sized_samples, torch.split, errors=[bad("splitSize", splitSize=[1000, 1, 1])])
