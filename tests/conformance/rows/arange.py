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


def range_samples(draw: Draw):
    yield from (
        {"start": s, "end": e, "step": d, "out": draw.dtype} for s, e, d in ((0, 6, 2), (3, 3, 1), (9, -2000, -3))
    )
    if draw.dtype.is_floating_point:
        yield {"start": 1.31, "end": 9.97, "step": 1.17, "out": draw.dtype}


def inclusive_range(start, end, step):
    return start + step * torch.arange((end - start) // step + 1, dtype=torch.float64)


def spaced_samples(name, **further):
    def samples(draw: Draw):
        for steps in (37, 0, 1, 2, 4, 2050, *([150_001] if draw.large else [])):
            ends = {"start": draw.scalar(low=0, high=3), "end": draw.scalar(low=0, high=10)}
            yield {**ends, "steps": steps, name: draw.dtype, **{k: draw.random.choice(v) for k, v in further.items()}}

    return samples


def linspace(start, end, steps, context):
    """Integers truncate, so each half must start from its own end, as PyTorch's does."""
    if context.dtype.is_floating_point:
        return torch.linspace(start, end, steps)
    return torch.linspace(start, end, steps, dtype=context.dtype)


def logspace(start, end, steps, base, context):
    """The base and the exponents are rounded to the dtype."""
    return torch.tensor(base).to(context.dtype).double() ** torch.linspace(start, end, steps).to(context.dtype).double()


row(
    "Range",
    samples=range_samples,
    reference=inclusive_range,
    errors=[bad("step", 0, 3, 0), bad("step", 3, 0, 1), bad("out", 0, 5, 1)],
)
row(
    "Linspace",
    samples=spaced_samples("out"),
    reference=linspace,
    errors=[refusal("steps", steps=-1), refusal("out", steps=36), refusal("end", end=1j)],
)
row(
    "LogSpace",
    samples=spaced_samples("result", base=(10.0, 2.0, 0.3, 0.0)),
    reference=logspace,
    errors=[refusal("steps", steps=-1), refusal("result", steps=36)],
)
