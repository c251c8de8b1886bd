import math

import torch

from tests.conformance import Draw, row
from tests.conformance.movement import VECTOR_FAULT, bad, moving_row, shapes


def mask_for(draw: Draw, shape) -> torch.Tensor:
    return draw.tensor(shape[draw.random.choice((0, 0, 1)) :], torch.bool)


def fill_samples(value):
    def samples(draw: Draw):
        for shape in shapes(draw):
            yield {"selfRef": draw.tensor(shape), "mask": mask_for(draw, shape), "value": value(draw)}

    return samples


def filled(selfRef, mask, value):
    return selfRef.masked_fill(mask, value)


WRONG_MASK = [bad("mask", selfRef=(2, 3), mask=torch.ones(2, 2).bool())]
moving_row("InplaceMaskedFillScalar", fill_samples(Draw.scalar), filled, out=None, errors=WRONG_MASK)
moving_row(
    "InplaceMaskedFillTensor",
    fill_samples(lambda draw: draw.tensor((), draw.choose("value"), 0, 100)),
    filled,
    out=None,
    errors=WRONG_MASK,
)


def choosing_mask(draw: Draw, shape) -> torch.Tensor:
    return mask_for(draw, shape).to(draw.choose("mask"))


def scatter_samples(draw: Draw):
    for shape in shapes(draw):
        yield {"selfRef": draw.tensor(shape), "mask": choosing_mask(draw, shape), "source": draw.tensor(shape[::-1])}


def select_samples(draw: Draw):
    for shape in shapes(draw):
        out = torch.empty(math.prod(shape), dtype=draw.dtype)
        yield {"self": draw.tensor(shape), "mask": choosing_mask(draw, shape), "out": out}
    if draw.dtype == torch.float32:
        yield {"self": draw.tensor((3, 1)), "mask": choosing_mask(draw, (1, 70)), "out": torch.empty(210)}
        yield {"self": draw.tensor((70,)), "mask": choosing_mask(draw, (70,)), "out": torch.empty(70).half()}


def nonzero_samples(transposed: bool):
    def samples(draw: Draw):
        inputs = [draw.tensor(shape, torch.int8, 0, 2).to(draw.dtype) for shape in shapes(draw)]
        for self in (*inputs, draw.specials(), torch.zeros(2, 3, dtype=draw.dtype)):
            room = (self.numel(), self.dim())
            yield {"self": self, "out": torch.empty(room[::-1] if transposed else room, dtype=torch.int64)}

    return samples


moving_row(
    "InplaceMaskedScatter",
    scatter_samples,
    lambda selfRef, mask, source: selfRef.masked_scatter(mask.bool(), source),
    out=None,
    errors=[bad(("source", "got 2"), VECTOR_FAULT, selfRef=(3,), mask=torch.ones(3).bool(), source=(2,))],
)
moving_row(
    "MaskedSelect",
    select_samples,
    lambda self, mask: self.masked_select(mask.bool()),
    resized=("out",),
    errors=[bad("out", self=(3,), mask=torch.ones(3).bool(), out=(2,))],
)
WRONG_RANK = [bad("out", self=(2, 3), out=torch.ones(6, 6).long())]
row(
    "Nonzero",
    samples=nonzero_samples(False),
    reference=lambda self: (self != 0).nonzero(),
    resized=("out",),
    errors=WRONG_RANK,
)
row(
    "NonzeroV2",
    samples=nonzero_samples(True),
    reference=lambda self: (self != 0).nonzero().T,
    resized=("out",),
    errors=WRONG_RANK,
)
