import torch

from tests.conformance import Draw
from tests.conformance.movement import bad, moving_row, shapes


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
