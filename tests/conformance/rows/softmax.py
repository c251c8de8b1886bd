import math

import torch

from tests.conformance import Draw, refusal, row


def shapes_and_dims(draw: Draw):
    for shape in draw.shapes():
        rank = max(len(shape), 1)
        yield shape, draw.random.randrange(-rank, rank)
    yield (2, 37, 75), 1
    yield (3, 1100), -1
    yield (141, 10), -1
    if draw.large:
        yield (2, 32000), -1  # It just fits the unified buffer.
        yield (2, 50001), -1  # As floats, it does not.
        yield (730, 70), 0


def forward_samples(draw: Draw):
    for shape, dim in shapes_and_dims(draw):
        yield {"self": draw.tensor(shape), "dim": dim}
    inf = math.inf
    edges = [
        [0, -inf, 1, -inf],
        [-inf] * 4,
        [1, inf, 2, 3],
        [1, 2, math.nan, 0],
        [6e4, 6e4, -6e4, 0],
        [0, -90, -99, -1],
    ]
    edges = torch.tensor(edges).to(draw.dtype)
    yield {"self": edges, "dim": 1}
    yield {"self": edges.T.contiguous(), "dim": 0}
    yield {"self": draw.tensor((3, 21)), "dim": -1, "out": torch.float32}


def softmax(self, dim):
    """torch.softmax totals in order, which loses several ulps of a double on a long row; torch.sum does not."""
    weights = (self - self.amax(dim, True)).exp() if self.numel() else self
    return weights / weights.sum(dim, True)


def spread(self, dim):
    """The terms of the sum, and the rounding of x - max, which the exponential magnifies."""
    return 1 + (self - self.amax(dim, True)).abs() / 4 if self.numel() else self


FORWARD_ERRORS = [
    refusal("dim", self=torch.ones(2, 3), dim=2, out=torch.ones(2, 3)),
    refusal("out", self=torch.ones(2, 3), dim=0, out=torch.ones(3, 2)),
]

row(
    "Softmax",
    samples=forward_samples,
    reference=softmax,
    magnitude=lambda self, dim: self.softmax(dim) * spread(self, dim),
    errors=FORWARD_ERRORS,
)
row(
    "LogSoftmax",
    samples=forward_samples,
    reference=lambda self, dim, context: self.to(context.sample.get("out", self.dtype)).double().log_softmax(dim),
    magnitude=lambda self: torch.ones_like(self),
    errors=FORWARD_ERRORS,
)


def backward_samples(forward):
    def samples(draw: Draw):
        for shape, dim in shapes_and_dims(draw):
            output = forward(draw.tensor(shape).float(), dim).to(draw.dtype)
            yield {"gradOutput": draw.tensor(shape), "output": output, "dim": dim}
        for dtype in draw.listed("out") if draw.dtype == torch.float32 else ():
            yield {"gradOutput": torch.eye(2, 5), "output": torch.zeros(2, 5), "dim": 1, "out": dtype}

    return samples


BACKWARD_ERRORS = [refusal("dim", dim=9), refusal("output", output=torch.ones(1, 1, 1))]

row(
    "SoftmaxBackward",
    samples=backward_samples(torch.softmax),
    reference=lambda gradOutput, output, dim: (gradOutput - (gradOutput * output).sum(dim, True)) * output,
    magnitude=lambda gradOutput, output, dim: (gradOutput.abs() + (gradOutput * output).abs().sum(dim, True)) * output,
    errors=BACKWARD_ERRORS,
)
row(
    "LogSoftmaxBackward",
    samples=backward_samples(torch.log_softmax),
    reference=lambda gradOutput, output, dim: gradOutput - gradOutput.sum(dim, True) * output.exp(),
    magnitude=lambda gradOutput, output, dim: gradOutput.abs() + gradOutput.abs().sum(dim, True) * output.exp(),
    errors=BACKWARD_ERRORS,
)


def labelled_samples(draw: Draw):
    for shape in draw.shapes(min_rank=2, max_rank=2):
        yield {"features": draw.tensor(shape), "labels": draw.tensor(shape, low=0, high=1)}


row(
    "SoftmaxCrossEntropyWithLogits",
    samples=labelled_samples,
    reference=lambda features, labels: (-(labels * features.log_softmax(1)).sum(1), features.softmax(1) - labels),
    magnitude=lambda features, labels: ((labels * (1 - features.log_softmax(1))).sum(1), features.softmax(1) + labels),
    errors=[refusal("labels", labels=torch.ones(1, 1)), refusal("loss", loss=torch.ones(1))],
)
