"""Resampling."""

import torch
import torch.nn.functional as F

from tests.conformance import Draw, Operand, refusal, row


def nearest_samples(draw: Draw):
    pick = draw.random.randint
    for format in ("NCHW", "NHWC"):
        self = Operand(draw.tensor((2, pick(1, 9), pick(1, 20), pick(1, 30))), format=format)
        yield {"self": self, "outputSize": [pick(1, 30), pick(1, 50)]}
    if draw.large:
        yield {"self": Operand(draw.tensor((1, 2, 9, 1100))), "outputSize": [18, 2200]}


def nearest(self, outputSize, context):
    if context.sample["self"].format == "NHWC":
        self = self.movedim(-1, 1)
    # The chip finds a source in float32, as PyTorch does for that dtype.
    pixels = torch.arange(self.shape[2] * self.shape[3]).float().view(1, 1, *self.shape[2:])
    result = self.flatten(2)[..., F.interpolate(pixels, outputSize)[0, 0].long()]
    return result.movedim(1, -1) if context.sample["self"].format == "NHWC" else result


row(
    "UpsampleNearest2d",
    samples=nearest_samples,
    reference=nearest,
    exact=True,
    errors=[refusal("outputSize", outputSize=[0, 1]), refusal("out", outputSize=[99, 99])],
)
