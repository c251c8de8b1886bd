import math

import torch

from tests.conformance import PARAM_NULLPTR, Draw, refusal, row
from tests.conformance.rows.group_norm import group_shapes, grouped, sizes_of
from tests.conformance.rows.layer_norm import F32, TILING_ERROR, both, last_dims, row_shapes, weight_dtype


def total(tensor, dims):
    return tensor.sum(dims, True) if dims else tensor


def gradients(sizes, grad, x, mean, rstd, gamma, dims, weight_dims, trained=True):
    """Those of the input, gamma and beta, or with `sizes` their magnitudes. Without a mean, the norm is RmsNorm."""
    terms = grad, (x if mean is None else x - mean) * rstd, 1 if gamma is None else gamma
    grad, normalised, gamma = map(abs, terms) if sizes else terms
    weighted = grad * gamma
    pull = normalised * (weighted * normalised).mean(dims, True) + (0 if mean is None else weighted.mean(dims, True))
    grad_input = rstd * (weighted + (pull if sizes else -pull) if trained else weighted)
    return grad_input, total(grad * normalised, weight_dims), total(grad, weight_dims)


def masked(results, mask):
    return [result if wanted else None for result, wanted in zip(results, mask, strict=True)]


def mask_of(draw: Draw):
    return [True] * 3 if draw.random.random() < 0.6 else [draw.random.random() < 0.5 for _ in range(3)]


def statistics(draw: Draw, shape, dtype=None, names=("mean", "rstd")):
    """They need not be the input's own."""
    return {names[0]: draw.tensor(shape, dtype, low=-1, high=1), names[1]: draw.tensor(shape, dtype, low=0.3, high=2)}


def mask_errors(output: str, place: int):
    mask = [index == place for index in range(3)]
    return [refusal("outputMask", outputMask=[True]), refusal(output, PARAM_NULLPTR, outputMask=mask, **{output: None})]


def kept(shape, part):
    return shape[: -len(part)] + (1,) * len(part)


def row_gradients(sizes, grad, x, mean, rstd, gamma, rank):
    results = gradients(sizes, grad, x, mean, rstd, gamma, last_dims(rank), tuple(range(x.dim() - rank)))
    return results[0], *(result.reshape(x.shape[-rank:]) for result in results[1:])


def layer_samples(draw: Draw):
    for shape, part in row_shapes(draw):
        sample = {"gradOut": draw.tensor(shape), "input": draw.tensor(shape), "normalizedShape": list(part)}
        names = [name for name in ("weightOptional", "biasOptional") if draw.random.random() < 0.8]
        sample |= {name: draw.tensor(part) for name in names}
        yield sample | statistics(draw, kept(shape, part), weight_dtype(draw, "mean")) | {"outputMask": mask_of(draw)}


def layer_norm_backward(sizes, grad, x, shape, mean, rstd, gamma, _beta, mask):
    return masked(row_gradients(sizes, grad, x, mean, rstd, gamma, len(shape)), mask)


row(
    "LayerNormBackward",
    samples=layer_samples,
    **both(layer_norm_backward),
    errors=[*mask_errors("gradInputOut", 0), refusal("rstd", rstd=torch.ones(1000))],
)


def add_layer_samples(draw: Draw):
    for shape, part in row_shapes(draw):
        names = ("dy", "x1", "x2", "dsumOptional")[: draw.random.randint(3, 4)]
        sample = {name: draw.tensor(shape) for name in names} | statistics(draw, kept(shape, part), F32)
        yield sample | {"gamma": draw.tensor(part), "dgammaOut": F32, "dbetaOut": F32}


def add_layer_norm_grad(sizes, grad, x1, x2, rstd, mean, gamma, extra):
    x = (x1.float() + x2.float()).double()
    grad_input, *rest = row_gradients(sizes, grad, x, mean, rstd, gamma, gamma.dim())
    return grad_input if extra is None else grad_input + (extra.abs() if sizes else extra), *rest


row(
    "AddLayerNormGrad",
    samples=add_layer_samples,
    **both(add_layer_norm_grad),
    errors=[refusal("x2", x2=torch.ones(1000))],
)


def rms_samples(draw: Draw):
    for shape, part in row_shapes(draw, blocks=True):
        sample = {
            "dy": draw.tensor(shape),
            "x": draw.tensor(shape),
            "gamma": draw.tensor(part, weight_dtype(draw, "gamma")),
        }
        yield sample | {"rstd": draw.tensor(kept(shape, part), F32, low=0.3, high=2), "dgammaOut": F32}


row(
    "RmsNormGrad",
    samples=rms_samples,
    **both(lambda sizes, grad, x, rstd, gamma: row_gradients(sizes, grad, x, None, rstd, gamma, gamma.dim())[:2]),
    errors=[refusal("dgammaOut", TILING_ERROR, dgammaOut=torch.ones(1000))],
)


def group_samples(draw: Draw):
    for shape, group in group_shapes(draw):
        sample = {"gradOut": draw.tensor(shape), "input": draw.tensor(shape), **statistics(draw, (shape[0], group))}
        gamma = draw.tensor(shape[1:2]) if draw.random.random() < 0.8 else None
        yield sample | sizes_of(shape, group) | {"gamma": gamma, "outputMask": mask_of(draw)}


def group_norm_backward(sizes, grad, x, mean, rstd, gamma, _n, _c, _plane, group, mask):
    gamma = None if gamma is None else gamma.reshape(group, -1, 1)
    mean, rstd = mean[..., None, None], rstd[..., None, None]
    results = gradients(sizes, grouped(grad, group), grouped(x, group), mean, rstd, gamma, (2, 3), (0, 3))
    return masked([results[0].reshape(x.shape), results[1].flatten(), results[2].flatten()], mask)


row(
    "GroupNormBackward",
    samples=group_samples,
    **both(group_norm_backward),
    errors=[
        *mask_errors("gradBetaOut", 2),
        refusal("group", group=4),
        refusal("HxW", HxW=2**62),
        refusal("mean", N=-1),
    ],
)


def renorm_samples(draw: Draw):
    for shape, power in zip(draw.shapes(max_rank=3)[:6], (2.0, 1.0, 3.0, math.inf, 0.5, 2.0), strict=True):
        indices = draw.tensor(shape, draw.choose("indices"), low=-40, high=39)
        yield {"selfRef": draw.tensor((40, 19)), "indices": indices, "maxNorm": 9.75, "normType": power}


def embedding_renorm(selfRef, indices, maxNorm, normType):
    return torch.embedding_renorm_(selfRef.clone(), indices, maxNorm, normType)


row(
    "EmbeddingRenorm",
    samples=renorm_samples,
    reference=embedding_renorm,
    magnitude=embedding_renorm,
    errors=[
        refusal("selfRef", selfRef=torch.ones(3)),
        refusal(("indices", "40"), 507035, indices=torch.tensor([1, 40])),
    ],
)
