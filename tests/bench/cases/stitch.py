import torch

from tests.bench import MEGA, BenchDraw, case


def shuffled(rows: int, columns: int):
    def sample(draw: BenchDraw):
        count = draw.size(rows)
        indices = list(torch.randperm(count, generator=torch.Generator().manual_seed(count)).int().chunk(4))
        x = [draw.tensor((len(index), columns)) for index in indices]
        return {"indices": indices, "x": x, "out": torch.empty(count, columns, dtype=draw.dtype)}

    return sample


_long_indices = {}


def index_copy(indices, x, out):
    """PyTorch gets its int64 indices for free, and does not have to zero the unnamed rows."""
    if _long_indices.get("of") is not indices:
        _long_indices.update(of=indices, values=[index.long() for index in indices])
    for index, values in zip(_long_indices["values"], x, strict=True):
        out.index_copy_(0, index, values)


for rows, columns in ((MEGA, 1), (MEGA, 4), (MEGA // 4, 64), (16384, 1024), (1000, 100)):
    case("DynamicStitch", f"{rows}x{columns}", shuffled(rows, columns), peer=index_copy)
