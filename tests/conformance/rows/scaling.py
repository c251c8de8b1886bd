import math

import torch

from tests.conformance import ANY, OF_ABSOLUTES, Draw, refusal, row

TILING_ERROR = 561002


def outer_shapes(draw: Draw):
    return [(5, 37), (1, 1), (0, 4), (70, 3), *([(160, 850)] if draw.large else [])]


def addr_samples(draw: Draw):
    for rows, columns in outer_shapes(draw):
        base = (
            draw.random.choice(((rows, columns), (rows, columns), (columns,), (rows, 1), ())) if rows != 5 else (5, 37)
        )
        factors = {name: draw.random.choice((None, draw.scalar())) for name in ("betaOptional", "alphaOptional")}
        yield {"self": draw.tensor(base), "vec1": draw.tensor((rows,)), "vec2": draw.tensor((columns,)), **factors}
    vectors = {name: draw.tensor((3,), draw.choose(name), 0, 4) for name in ("vec1", "vec2")}
    yield {"self": draw.tensor((3, 3), low=0, high=4), **vectors, "out": ANY}
    if draw.dtype.is_floating_point:
        nans = torch.full((3, 3), math.nan, dtype=draw.dtype)
        yield {"self": nans, "vec1": draw.tensor((3,)), "vec2": draw.tensor((3,)), "betaOptional": 0}


def addr(self, vec1, vec2, betaOptional, alphaOptional):
    dtype = torch.promote_types(self.dtype, torch.result_type(vec1, vec2))
    beta, alpha = (1 if factor is None else factor for factor in (betaOptional, alphaOptional))
    return torch.addr(self.to(dtype), vec1.to(dtype), vec2.to(dtype), beta=beta, alpha=alpha)


def addr_terms(self, vec1, vec2, betaOptional, alphaOptional):
    factors = (abs(factor or 1) for factor in (betaOptional, alphaOptional))
    return addr(*((tensor * 1.0).abs() for tensor in (self, vec1, vec2)), *factors)


def ger_samples(draw: Draw):
    for rows, columns in outer_shapes(draw):
        yield {"self": draw.tensor((rows,)), "vec2": draw.tensor((columns,))}
    yield {"self": draw.tensor((3,), low=0, high=4), "vec2": draw.tensor((9,), draw.choose("vec2"), 0, 4), "out": ANY}


row(
    "Addr",
    samples=addr_samples,
    reference=addr,
    magnitude=addr_terms,
    errors=[
        refusal("vec1", vec1=torch.ones(5, 1)),
        refusal("self", self=torch.ones(2, 5, 37)),
        refusal("betaOptional", betaOptional=True),
        refusal("alphaOptional", alphaOptional=1j),
    ],
)
row(
    "Ger",
    samples=ger_samples,
    reference=torch.outer,
    errors=[refusal("vec2", vec2=torch.ones(1, 37)), refusal("out", out=torch.ones(37, 5))],
)


def masked_samples(draw: Draw):
    for shape in draw.shapes():
        yield {"self": draw.tensor(shape), "mask": draw.tensor(shape, draw.choose("mask"), 0, 2), "scale": 1.25}


row(
    "MaskedScale",
    samples=masked_samples,
    reference=lambda self, mask, scale: self * mask * scale,
    errors=[refusal("mask", mask=torch.ones(1))],
)


def scale_samples(draw: Draw):
    for shape in draw.shapes(min_rank=1) * 2:
        axis = draw.random.randrange(-len(shape), len(shape))
        from_blob = draw.random.random() < 0.6
        count = draw.random.randint(-1 if from_blob else 1, len(shape[axis:]))
        own = (shape[axis:] if count == -1 else shape[axis:][:count]) or (1,)
        operands = {
            "x": draw.tensor(shape),
            "scale": draw.tensor(own),
            "bias": draw.random.choice((None, draw.tensor(own))),
        }
        yield {**operands, "axis": axis, "numAxes": count, "scaleFromBlob": from_blob}
    single = {name: draw.tensor(()) for name in ("scale", "bias")}
    yield {"x": draw.tensor((4, 3)), **single, "axis": -1, "numAxes": 0, "scaleFromBlob": True}


def scale_reference(x, scale, bias, axis):
    shape = (*scale.shape, *[1] * (len(x.shape[axis:]) - scale.dim()))
    return x * scale.reshape(shape) + (0 if bias is None else bias.reshape(shape))


def bad_scale(words, shape=(3,), **changes):
    valid = {"x": torch.ones(2, 3), "y": torch.ones(2, 3), "bias": None, "axis": 1, "numAxes": 1, "scaleFromBlob": True}
    return refusal(words, scale=torch.ones(shape), **valid | changes)


row(
    "Scale",
    samples=scale_samples,
    reference=scale_reference,
    magnitude=OF_ABSOLUTES,
    errors=[
        bad_scale("axis", axis=2),
        bad_scale("numAxes", numAxes=2),
        bad_scale("numAxes", numAxes=-2),
        bad_scale("scale", (2,)),
        bad_scale("scale", numAxes=0),
        bad_scale("bias", bias=torch.ones(1)),
    ],
)


def amp_samples(draw: Draw):
    for scale, tracker, found in ((1024, 0, 0), (1024, 4, 0), (1024, 4, 1), (torch.finfo(draw.dtype).max, 4, 0)):
        yield {
            "currentScale": torch.tensor([scale], dtype=draw.dtype),
            "growthTracker": torch.tensor([tracker], dtype=torch.int32),
            "foundInf": torch.tensor([found], dtype=draw.dtype),
            **{"growthFactor": 2.0, "backoffFactor": 0.5, "growthInterval": 5},
        }


def update_scale(currentScale, growthTracker, foundInf, growthFactor, backoffFactor, growthInterval, context):
    scale, tracker = currentScale.float(), growthTracker.clone()
    torch._amp_update_scale_(scale, tracker, foundInf.float(), growthFactor, backoffFactor, growthInterval)
    return torch.where(scale.to(context.dtype).isfinite(), scale, currentScale), tracker


row(
    "AmpUpdateScale",
    samples=amp_samples,
    reference=update_scale,
    exact=True,
    errors=[
        refusal("growthInterval", TILING_ERROR, growthInterval=0),
        refusal("foundInf", TILING_ERROR, foundInf=torch.ones(2)),
        refusal("foundInf", foundInf=torch.ones(1).half()),
    ],
)
