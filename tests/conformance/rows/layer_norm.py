import math

import torch

from tests.conformance import ANY, PARAM_NULLPTR, Draw, refusal, row

TILING_ERROR = 561002
F32 = torch.float32


def last_dims(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))


def normalise(x, dims, eps, centred=True):
    """The normalised x, the mean and the reciprocal deviation; then the size of the terms behind each."""
    mean = x.mean(dims, True) if centred else torch.zeros(())
    if math.prod(x.shape[dim] for dim in dims) == 0:
        mean = torch.zeros_like(mean)
    rstd = ((x - mean).square().mean(dims, True) + eps).rsqrt()
    spread = x.abs().mean(dims, True) * centred
    return ((x - mean) * rstd, mean, rstd), ((x.abs() + spread) * rstd, spread, rstd / 4)


def affine(x, gamma, beta):
    return x * (1 if gamma is None else gamma) + (0 if beta is None else beta)


def absolute(tensor):
    return None if tensor is None else tensor.abs()


def norm(x, dims, eps, gamma, beta=None, centred=True, sizes=False):
    """The result, mean and rstd, or with `sizes` their magnitudes."""
    y, mean, rstd = normalise(x, dims, eps, centred)[sizes]
    return (affine(y, absolute(gamma), absolute(beta)) if sizes else affine(y, gamma, beta)), mean, rstd


def both(function):
    """A row's reference and magnitude, from a function of `sizes` and the inputs in order."""
    return {
        "reference": lambda **inputs: function(False, *inputs.values()),
        "magnitude": lambda **inputs: function(True, *inputs.values()),
    }


def row_shapes(draw: Draw, blocks=False):
    """Pairs of a shape and its normalised part. With `blocks`, the 310P gets at least 32 bytes in the last dim."""
    for shape in [*draw.shapes(min_rank=1), (3, 1100), *([(2, 46001)] if draw.large else [])]:
        if blocks and draw.chip == "310p" and 0 < shape[-1] < 16:
            shape = (*shape[:-1], 16 + shape[-1])
        yield shape, shape[-draw.random.randint(1, max(len(shape) - 1, 1)) :]


def weight_dtype(draw: Draw, name: str):
    """The lead dtype, or on the newer chips float."""
    return draw.choose(name, lambda dtype: dtype == draw.dtype or (dtype == F32 and draw.chip != "310p"))


def layer_norm_samples(draw: Draw):
    for shape, part in row_shapes(draw):
        dtype = weight_dtype(draw, "biasOptional")
        sample = {"input": draw.tensor(shape), "normalizedShape": list(part), "eps": 1e-5}
        sample |= {name: draw.tensor(part, dtype) for name in ("weightOptional", "biasOptional")}
        optional = ("weightOptional", "biasOptional", "meanOutOptional")
        yield sample | {name: None for name in optional if draw.random.random() < 0.25}
    yield {"input": draw.tensor((3, 40)), "normalizedShape": [40], "eps": 1e-5, "out": ANY}
    # A large mean must not swamp the variance.
    yield {"input": draw.tensor((3, 600), low=990, high=1010), "normalizedShape": [600], "eps": 0.0}
    edges = torch.tensor([[1, math.inf, 2], [1, math.nan, 2], [7, 7, 7]]).to(draw.dtype)
    yield {"input": edges, "normalizedShape": [3], "eps": 1e-5, "meanOutOptional": F32, "rstdOutOptional": F32}


def layer_norm(sizes, x, shape, gamma, beta, eps, *_):
    return norm(x, last_dims(len(shape)), eps, gamma, beta, sizes=sizes)


row(
    "LayerNorm",
    samples=layer_norm_samples,
    **both(layer_norm),
    errors=[
        refusal("normalizedShape", normalizedShape=[]),
        refusal("normalizedShape", normalizedShape=[1000]),
        refusal("weightOptional", weightOptional=torch.ones(1000)),
        refusal("out", out=torch.ones(1000)),
        refusal("rstdOutOptional", rstdOutOptional=torch.ones(1000)),
    ],
)
row(
    "LayerNormWithImplMode",
    samples=lambda draw: (sample | {"implMode": draw.random.randint(0, 1)} for sample in layer_norm_samples(draw)),
    **both(layer_norm),
    errors=[refusal("implMode", implMode=3), refusal("implMode 2", implMode=2)],
)


def add_layer_norm_samples(draw: Draw):
    for shape, part in row_shapes(draw, blocks=True):
        weights, dtype = weight_dtype(draw, "gamma"), weight_dtype(draw, "biasOptional")
        bias = draw.random.choice((None, draw.tensor(part, dtype), draw.tensor(shape, dtype)))
        weights = F32 if dtype == F32 else weights
        sample = {"x1": draw.tensor(shape), "x2": draw.tensor(shape, dtype), "biasOptional": bias, "epsilon": 1e-5}
        sample |= {"gamma": draw.tensor(part, weights), "beta": draw.tensor(part, weights), "additionalOutput": True}
        yield sample | {"yOut": dtype, "meanOut": F32, "rstdOut": F32, "xOut": dtype}


def add_layer_norm(sizes, x1, x2, gamma, beta, bias, eps, _):
    """The sum is taken in float."""
    x = (x1.float() + x2.float() + (0 if bias is None else bias.float())).double()
    return *norm(x, last_dims(gamma.dim()), eps, gamma, beta, sizes=sizes), x


row(
    "AddLayerNorm",
    samples=add_layer_norm_samples,
    **both(add_layer_norm),
    errors=[refusal("x2", TILING_ERROR, x2=torch.ones(1000)), refusal("beta", TILING_ERROR, beta=torch.ones(1000))],
)


def rms_samples(mixed: bool):
    def samples(draw: Draw):
        for shape, part in row_shapes(draw, blocks=True):
            gamma = draw.tensor(part, weight_dtype(draw, "gamma") if mixed else None)
            yield {"x": draw.tensor(shape), "gamma": gamma, "epsilon": 1e-6, "rstdOut": F32}

    return samples


def rms_norm(sizes, x, gamma, eps):
    return norm(x, last_dims(gamma.dim()), eps, gamma, centred=False, sizes=sizes)[::2]


RMS_ERRORS = [
    refusal("gamma", TILING_ERROR, gamma=torch.ones(1000)),
    refusal("rstdOut", TILING_ERROR, rstdOut=torch.ones(1000)),
    refusal("gamma", gamma=torch.ones(1000).half()),
    refusal("32 bytes", TILING_ERROR, ("310p",), x=torch.ones(2, 7)),
]

row("RmsNorm", samples=rms_samples(mixed=True), **both(rms_norm), errors=RMS_ERRORS)
row(
    "GemmaRmsNorm",
    samples=rms_samples(mixed=False),
    **both(lambda sizes, x, gamma, eps: rms_norm(sizes, x, 1 + gamma, eps)),
    errors=RMS_ERRORS,
)


def add_rms_samples(draw: Draw):
    for shape, part in row_shapes(draw):
        sample = {"x1": draw.tensor(shape), "x2": draw.tensor(shape), "gamma": draw.tensor(part)}
        yield sample | {"epsilon": 1e-6, "rstdOut": F32}


def add_rms_norm(sizes, x1, x2, gamma, eps):
    x = (x1.float() + x2.float()).double()
    return *rms_norm(sizes, x, gamma, eps), x


def add_rms_norm_cast(*arguments):
    y, *rest = add_rms_norm(*arguments)
    return y, y, *rest


row(
    "AddRmsNorm",
    samples=add_rms_samples,
    **both(add_rms_norm),
    errors=[
        refusal("xOut", PARAM_NULLPTR, xOut=None),
        refusal("epsilon", epsilon=-1.0),
        refusal("x2", x2=torch.ones(1)),
    ],
)
row(
    "InplaceAddRmsNorm",
    samples=lambda draw: (
        {"x1Ref": sample.pop("x1"), "x2Ref": sample.pop("x2")} | sample for sample in add_rms_samples(draw)
    ),
    **both(lambda *arguments: [add_rms_norm(*arguments)[index] for index in (0, 2, 1)]),
)
row(
    "AddRmsNormCast",
    samples=lambda draw: (sample | {"y1Out": F32} for sample in add_rms_samples(draw)),
    **both(add_rms_norm_cast),
    errors=[refusal("y1Out", TILING_ERROR, y1Out=torch.ones(1))],
)
