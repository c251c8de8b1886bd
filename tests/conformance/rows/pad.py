import math

import torch
import torch.nn.functional as F

from tests.binding import dtypes
from tests.conformance import OF_ABSOLUTES, Draw, row
from tests.conformance.movement import bad, moving_row, positions, shapes, some, values


def constant_samples(draw: Draw):
    element = dtypes.of(draw.dtype)
    is_tiny = element.is_inexact and element.bits <= 8
    for shape in shapes(draw, empty=False):
        padded = shape[::-1][: draw.random.randint(min(len(shape), 1), 2 if len(shape) > 2 else len(shape))]
        pad = [draw.random.randint(0 if is_tiny or size < 3 else -1, 3) for size in padded for _ in range(2)]
        yield {"self": values(draw, shape), "pad": pad, "value": 1.0 if is_tiny else draw.scalar()}
    if draw.dtype == torch.float32:
        yield {"self": draw.tensor((2, 0)), "pad": [1, 2], "value": 3}
        yield {"self": draw.tensor((2, 3)), "pad": [5, -3], "value": 3}


moving_row(
    "ConstantPadNd",
    constant_samples,
    lambda self, pad, value: F.pad(self, pad, value=0).where(F.pad(torch.ones(self.shape), pad) > 0, value),
    errors=[bad("pad", pad=[1]), bad("crop", self=(2, 3), pad=[-2, -2])],
)


def border_samples(mode: str, dims: int):
    def samples(draw: Draw):
        pick = draw.random.randint
        for leading in some(draw, [(2,), (2, 3), (1, 1), (0, 2), *[(40, 2)] * draw.large]):
            sizes = [*(pick(3, 6) for _ in range(dims - 1)), pick(3, 40)]
            least = 0 if mode == "circular" else -1
            padding = [
                pick(least, 5 if mode == "replicate" else min(size - 1, 9)) for size in sizes[::-1] for _ in "ab"
            ]
            yield {"self": draw.tensor((*leading, *sizes)), "padding": padding}
        for width in (130, 4100) if draw.dtype == torch.float32 else ():
            padding = [pick(0, 120), pick(50, 120), *[1, 2] * (dims - 1)]
            yield {"self": draw.tensor((2, *[3] * (dims - 1), width)), "padding": padding}

    return samples


def origins(shape, padding, mode: str) -> torch.Tensor:
    """For each padded element, the flat position of its source."""
    return F.pad(positions(shape).double(), padding, mode).long()


def add_border_rows(name: str, mode: str, dims: int):
    forward_samples = border_samples(mode, dims)

    def widest_too(draw: Draw):
        yield from forward_samples(draw)
        if mode == "circular":
            yield {"self": draw.tensor((2, *(3, 1, 5)[-dims:])), "padding": [5, 5, 1, 0, 2, 3][: 2 * dims]}

    def backward_samples(draw: Draw):
        for sample in forward_samples(draw):
            if draw.dtype == torch.bfloat16 and dims == 2:
                sample["padding"] = [min(max(size, 0), 7) for size in sample["padding"]]
            yield sample | {"gradOutput": draw.tensor(origins(sample["self"].shape, sample["padding"], mode).shape)}

    def folded(gradOutput, self, padding):
        sums = gradOutput.new_zeros(math.prod(self.shape))
        return sums.index_add(0, origins(self.shape, padding, mode).flatten(), gradOutput.flatten()).view(self.shape)

    errors = [bad("padding", padding=[1] * (2 * dims + 1))]
    if mode != "replicate":
        errors.append(bad("padding", padding=[50] * 2 * dims))
    moving_row(
        name, widest_too, lambda self, padding: self.flatten()[origins(self.shape, padding, mode)], errors=errors
    )
    row(f"{name}Backward", samples=backward_samples, reference=folded, magnitude=OF_ABSOLUTES, errors=errors)


for dims in (1, 2, 3):
    add_border_rows(f"ReflectionPad{dims}d", "reflect", dims)
    add_border_rows(f"ReplicationPad{dims}d", "replicate", dims)
for dims in (2, 3):
    add_border_rows(f"CircularPad{dims}d", "circular", dims)
