import torch

from tests.conformance import Draw, refusal, row


def samples(draw: Draw):
    is_float = draw.dtype.is_floating_point
    for count in (37, 0, 1, 1025, *([150_001] if draw.large else [])):
        start, step = draw.scalar(low=-30, high=30), draw.scalar()
        yield {"start": start, "end": float(start) + count * float(step), "step": step, "out": draw.dtype}
    yield {"start": False, "end": 5, "step": True, "out": draw.dtype}
    if is_float:
        yield {"start": -1.0, "end": 100.05, "step": 0.1, "out": draw.dtype}
    elif draw.dtype == torch.int64:
        yield {"start": 2**62 + 1, "end": -(2**62), "step": -(2**60) - 3, "out": draw.dtype}


def arange(start, end, step, context):
    if context.dtype.is_floating_point:
        return torch.arange(float(start), float(end), float(step))
    return torch.tensor(range(int(start), int(end), int(step)), dtype=torch.int64)


def bad(words, start, end, step, count=4):
    return refusal(words, start=start, end=end, step=step, out=torch.ones(count))


row(
    "Arange",
    samples=samples,
    reference=arange,
    magnitude=lambda start: start,
    errors=[
        bad("step", 0, 4, 0),
        bad("step", 4, 0, 1),
        bad("step", 0, 4, -1),
        bad("step", 0, float("nan"), 1),
        bad("start", 1j, 4, 1),
        bad("out", 0, 4, 1, count=5),
        bad("out", 0, float("inf"), 1),
    ],
)
