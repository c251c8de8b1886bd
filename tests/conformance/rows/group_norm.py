import math

import torch
import torch.nn.functional as F

from tests.conformance import Draw, refusal, row
from tests.conformance.rows.layer_norm import both, norm, weight_dtype


def group_shapes(draw: Draw):
    """Pairs of a shape and its count of groups."""
    yield from [((2, 6, 5, 7), 3), ((3, 8), 2), ((2, 4, 131), 4), ((1, 3, 2, 1, 2, 3, 1, 2), 1), ((0, 4, 3), 2)]
    yield (2, 4, 0), 2
    if draw.large:
        yield from [((2, 16, 61, 67), 4), ((1, 4, 25001), 2), ((1, 1200, 3), 2)]


def weights(draw: Draw, channels: int, dtype=None):
    return {name: draw.tensor((channels,), dtype) for name in ("gamma", "beta") if draw.random.random() < 0.8}


def sizes_of(shape, group: int):
    return {"N": shape[0], "C": shape[1], "HxW": math.prod(shape[2:]), "group": group}


def group_samples(draw: Draw):
    for shape, group in group_shapes(draw):
        yield {"self": draw.tensor(shape), **weights(draw, shape[1]), **sizes_of(shape, group), "eps": 1e-5}


def grouped(x, group: int):
    return x.reshape(x.shape[0], group, x.shape[1] // group, math.prod(x.shape[2:]))


def group_norm(sizes, x, gamma, beta, group, eps):
    gamma, beta = (None if weight is None else weight.reshape(group, -1, 1) for weight in (gamma, beta))
    y, mean, rstd = norm(grouped(x, group), (2, 3), eps, gamma, beta, sizes=sizes)
    return y.reshape(x.shape), mean[..., 0, 0], rstd[..., 0, 0]


GROUP_ERRORS = [
    refusal("group", group=0),
    refusal("group", group=4),
    refusal("eps", eps=0.0),
    refusal("gamma", gamma=torch.ones(5)),
    refusal("meanOut", meanOut=torch.ones(6)),
]

row(
    "GroupNorm",
    samples=group_samples,
    **both(lambda sizes, x, gamma, beta, _n, _c, _plane, group, eps: group_norm(sizes, x, gamma, beta, group, eps)),
    errors=[*GROUP_ERRORS, refusal("HxW", HxW=34), refusal("beta", beta=torch.ones(6).half())],
)


def silu_samples(draw: Draw):
    for shape, group in group_shapes(draw):
        if shape[0] == 0 and draw.chip != "950":
            continue
        dtype = weight_dtype(draw, "beta")
        yield {"self": draw.tensor(shape), **weights(draw, shape[1], dtype), "group": group, "eps": 1e-5}


def group_norm_silu(sizes, x, gamma, beta, group, eps, activate=True):
    y, mean, rstd = group_norm(sizes, x, gamma, beta, group, eps)
    return F.silu(y) if activate and not sizes else y, mean, rstd


row("GroupNormSilu", samples=silu_samples, **both(group_norm_silu), errors=GROUP_ERRORS)
row(
    "GroupNormSiluV2",
    samples=lambda draw: (sample | {"activateSilu": draw.random.random() < 0.5} for sample in silu_samples(draw)),
    **both(group_norm_silu),
)


def instance_samples(draw: Draw):
    wide = ("NCHW", (2, 17, 5, 7)), ("NHWC", (2, 4, 9, 17)), ("NCHW", (0, 17, 4, 4))
    for layout, shape in (*wide, ("NHWC", (1, 2, 3, 2))):
        channels = (shape[layout.index("C")],)
        sample = {"x": draw.tensor(shape), "gamma": draw.tensor(channels), "beta": draw.tensor(channels)}
        yield sample | {"dataFormat": layout, "eps": 1e-5}


def instance_norm(sizes, x, gamma, beta, layout, eps):
    dims, shape = ((2, 3), (-1, 1, 1)) if layout == "NCHW" else ((1, 2), (-1,))
    y, mean, _ = norm(x, dims, eps, gamma.reshape(shape), beta.reshape(shape), sizes=sizes)
    return y, mean, (x - x.mean(dims, True)).square().mean(dims, True)


row(
    "InstanceNorm",
    samples=instance_samples,
    **both(instance_norm),
    errors=[refusal("dataFormat", dataFormat="NCWH"), refusal("gamma", gamma=torch.ones(5))],
)
