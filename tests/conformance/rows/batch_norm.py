import functools
import math

import torch

from tests.conformance import ANY, OF_ABSOLUTES, PARAM_NULLPTR, Draw, Operand, refusal, table
from tests.conformance.rows.layer_norm import F32, absolute, affine, both, norm, weight_dtype
from tests.conformance.rows.norm_backward import gradients, mask_errors, mask_of, masked, statistics

row = functools.partial(table.row, tagged=True)


def batch_shapes(draw: Draw):
    yield from [(3, 9, 6, 7), (5, 37), (2, 3, 131), (2, 2, 1, 2, 3, 1, 2, 2), (0, 4, 3)]
    if draw.large:
        yield from [(4, 16, 45, 47), (900, 130), (2, 2, 25001), (600, 2, 5)]


def others(x):
    return (0, *range(2, x.dim()))


def spread(x, *per_channel):
    return [None if tensor is None else tensor.reshape(-1, *[1] * (x.dim() - 2)) for tensor in per_channel]


def maybe(draw: Draw, tensors: dict):
    return {name: tensor for name, tensor in tensors.items() if draw.random.random() < 0.8}


def weights(draw: Draw, shape, names=("weight", "bias")):
    return maybe(draw, {name: draw.tensor(shape[1:2], weight_dtype(draw, name)) for name in names})


def running(draw: Draw, shape):
    return maybe(draw, statistics(draw, shape[1:2], weight_dtype(draw, "runningVar"), ("runningMean", "runningVar")))


def tracked(sizes, old, new, momentum):
    return None if old is None else (old.abs() if sizes else old) * (1 - momentum) + new * momentum


def scaled(sizes, x, mean, rstd, weight, bias):
    mean, rstd, weight, bias = spread(x, mean, rstd, weight, bias)
    y = (x if mean is None else x - mean) * rstd
    return affine(y.abs(), absolute(weight), absolute(bias)) if sizes else affine(y, weight, bias)


def is_channels_last(context):
    return isinstance(context.sample["input"], Operand)


def batch_samples(draw: Draw):
    for shape in batch_shapes(draw):
        for training in (True, False)[: 1 if math.prod(shape) > 10000 else 2]:
            sample = {"input": draw.tensor(shape), **weights(draw, shape), **running(draw, shape)}
            yield sample | {"training": training, "momentum": 0.125, "eps": 1e-5}
    for shape in ((2, 3, 5), (2, 9, 40)):
        sample = {"input": draw.tensor(shape), **weights(draw, shape), "output": ANY}
        yield sample | {"training": True, "momentum": 0.125, "eps": 1e-5}
    if draw.chip == "950":
        sample = {"input": Operand(draw.tensor((2, 5, 7, 3)), format="NHWC"), "output": Operand(format="NHWC")}
        yield sample | weights(draw, (2, 3)) | {"training": True, "momentum": 0.125, "eps": 1e-5}


def batch_norm(sizes, context, x, weight, bias, old_mean, old_variance, training, momentum, eps):
    if not training:
        rstd = ((torch.ones(x.shape[1]) if old_variance is None else old_variance) + eps).rsqrt()
        return old_mean, old_variance, scaled(sizes, x, old_mean, rstd, weight, bias), None, None
    if x.numel() == 0:
        return old_mean, old_variance, x, torch.zeros(x.shape[1]), torch.full(x.shape[1:2], math.nan)
    x = x.movedim(-1, 1) if is_channels_last(context) else x
    y, mean, rstd = norm(x, others(x), eps, *spread(x, weight, bias), sizes=sizes)
    return (
        tracked(sizes, old_mean, mean.flatten(), momentum),
        tracked(sizes, old_variance, x.var(others(x)), momentum),
        y.movedim(1, -1) if is_channels_last(context) else y,
        mean.flatten(),
        rstd.flatten() if context.chip == "950" else x.var(others(x), correction=0),
    )


def both_in_context(function):
    return {
        "reference": lambda context, **inputs: function(False, context, *inputs.values()),
        "magnitude": lambda context, **inputs: function(True, context, *inputs.values()),
    }


row(
    "BatchNorm",
    samples=batch_samples,
    **both_in_context(batch_norm),
    errors=[
        refusal("saveMean", PARAM_NULLPTR, saveMean=None),
        refusal("weight", weight=torch.ones(8)),
        refusal("input", input=torch.ones(8)),
        refusal(
            "format",
            161002,
            ("910b", "310p"),
            input=Operand(torch.ones(3, 9, 6, 7, 1), format="NDHWC"),
            output=Operand(torch.ones(3, 9, 6, 7, 1), format="NDHWC"),
        ),
    ],
)


def backward_samples(draw: Draw):
    for shape in batch_shapes(draw):
        for training in (True, False)[: 1 if math.prod(shape) > 10000 else 2]:
            sample = {"gradOut": draw.tensor(shape), "input": draw.tensor(shape), **weights(draw, shape, ["weight"])}
            sample |= statistics(draw, shape[1:2], None, ("runningMean", "runningVar"))
            sample |= statistics(draw, shape[1:2], None, ("saveMean", "saveInvstd"))
            yield sample | {"training": training, "eps": 1e-5, "outputMask": mask_of(draw)}
            if training and draw.chip != "950" and math.prod(shape) < 10000:
                yield sample | {"training": True, "eps": 1e-5, "outputMask": [True] * 3, "gradInput": ANY}


def backward(sizes, context, grad, x, weight, old_mean, old_variance, saved_mean, saved, training, eps, mask, *_):
    mean, variance = (saved_mean, saved) if training else (old_mean, old_variance)
    rstd = saved if training and context.chip == "950" else (variance + eps).rsqrt()
    results = gradients(sizes, grad, x, *spread(x, mean, rstd, weight), others(x), others(x), training)
    return masked([results[0], results[1].flatten(), results[2].flatten()], mask)


row("BatchNormBackward", samples=backward_samples, **both_in_context(backward), errors=mask_errors("gradWeight", 1))
row(
    "FastBatchNormBackward",
    samples=lambda draw: (sample | {"version": draw.random.randint(0, 1)} for sample in backward_samples(draw)),
    **both_in_context(backward),
    errors=[refusal("version", version=2)],
)


def stats_samples(draw: Draw):
    for shape in batch_shapes(draw):
        if shape[0] > 0:
            yield {"input": draw.tensor(shape), "eps": 1e-5, "mean": F32, "invstd": F32}


def sum_samples(draw: Draw):
    for x in (*map(draw.tensor, draw.shapes(4, 4)), Operand(draw.tensor((2, 3, 4, 5)), format="NHWC")):
        yield {"x": x, "sum": F32, "squareSum": F32}


def channel_sums(x, context):
    x = x.movedim(-1, 1) if isinstance(context.sample["x"], Operand) else x
    return x.sum(others(x)), x.square().sum(others(x))


row(
    "BatchNormStats",
    samples=stats_samples,
    **both(lambda sizes, x, eps: [result.flatten() for result in norm(x, others(x), eps, None, sizes=sizes)[1:]]),
    errors=[refusal("channel", input=torch.ones(2, 0)), refusal("invstd", invstd=torch.ones(2))],
)
row(
    "BatchNormReduce",
    samples=sum_samples,
    reference=channel_sums,
    magnitude=OF_ABSOLUTES,
    errors=[refusal("rank", x=Operand(torch.ones(2, 3), format="NCHW"))],
)


def known_samples(*tensors: str, per_channel=(), further=lambda draw: {}):
    """For the operators that are given the statistics."""

    def samples(draw: Draw):
        for shape in batch_shapes(draw):
            sample = {name: draw.tensor(shape) for name in tensors} | weights(draw, shape, ["weight"])
            sample |= statistics(draw, shape[1:2], weight_dtype(draw, "mean"), ("mean", "invstd"))
            yield sample | {name: draw.tensor(shape[1:2]) for name in per_channel} | further(draw)

    return samples


row(
    "BatchNormElemt",
    samples=known_samples("input", per_channel=["bias"], further=lambda draw: {"eps": 1e-5}),
    **both(lambda sizes, x, weight, bias, mean, rstd, _eps: scaled(sizes, x, mean, rstd, weight, bias)),
    errors=[refusal("mean", mean=torch.ones(2))],
)


def reduce_backward(sizes, grad, x, mean, rstd, _weight, *flags):
    _, products, sums = map(torch.flatten, gradients(sizes, grad, x, *spread(x, mean), 1, None, others(x), others(x)))
    return masked([sums, products, products * rstd, sums], [flags[0], *flags])


row(
    "BatchNormReduceBackward",
    samples=known_samples(
        "gradOut", "input", further=lambda draw: dict(zip(("inputG", "weightG", "biasG"), mask_of(draw), strict=True))
    ),
    **both(reduce_backward),
    errors=[refusal("sumDy", PARAM_NULLPTR, inputG=True, sumDy=None)],
)


def counts(draw: Draw, name: str):
    return {name: draw.tensor((3,), torch.int32, low=5, high=60).to(draw.choose(name))}


def elemt_backward(sizes, grad, x, mean, rstd, weight, sums, products, counter):
    mean, rstd, weight, sums, products = spread(x, mean, rstd, weight, sums, products)
    terms = grad, -sums / counter.sum(), -(x - mean) * rstd.square() * products / counter.sum()
    return affine(sum(map(abs, terms) if sizes else terms) * rstd, weight, None)


row(
    "BatchNormElemtBackward",
    samples=known_samples(
        "gradOut", "input", per_channel=["sumDy", "sumDyXmu"], further=lambda draw: counts(draw, "counter")
    ),
    **both(elemt_backward),
    errors=[refusal("sumDy", sumDy=torch.ones(2))],
)


def gather_samples(draw: Draw):
    for channels in (1, 5, 70):
        sample = {"input": draw.tensor((2, channels)), **statistics(draw, (3, channels), None, ("mean", "invstd"))}
        yield sample | running(draw, (2, channels)) | counts(draw, "counts") | {"momentum": 0.125, "eps": 1e-5}
    fractions = torch.tensor([0.5, 0.25, 0.75]).to(draw.dtype)  # Their sum, less 1, is below 1.
    yield sample | running(draw, (2, channels)) | {"counts": fractions, "momentum": 0.125, "eps": 1e-5}


def gather_stats(sizes, _x, means, rstds, old_mean, old_variance, momentum, eps, counts):
    count = counts.sum()
    shares = counts[:, None] / count
    mean = (shares * means).sum(0)
    variance = (shares * (rstds**-2 - eps + (means - mean).square())).sum(0)
    mean = (shares * means.abs()).sum(0) if sizes else mean
    old_variance = tracked(sizes, old_variance, variance * count / (count - 1), momentum)
    return tracked(sizes, old_mean, mean, momentum), old_variance, mean, (variance + eps).rsqrt()


row(
    "BatchNormGatherStatsWithCounts",
    samples=gather_samples,
    **both(gather_stats),
    errors=[refusal("mean", counts=torch.ones(4))],
)


def sync_samples(draw: Draw):
    for channels in (5, 70, 0):
        sample = {"totalSum": draw.tensor((3, channels)), "totalSquareSum": draw.tensor((3, channels), low=20, high=90)}
        sample |= statistics(draw, (channels,), None, ("mean", "variance"))
        yield sample | counts(draw, "sampleCount") | {"momentum": 0.125, "eps": 2**-16}


def sync_stats(sizes, sums, squares, counts, old_mean, old_variance, momentum, eps):
    count = counts.sum()
    mean = (sums.abs() if sizes else sums).sum(0) / count
    variance = squares.sum(0) / count - (sums.sum(0) / count).square()
    old_variance = tracked(sizes, old_variance, variance * count / (count - 1), momentum)
    return tracked(sizes, old_mean, mean, momentum), old_variance, mean, (variance + eps).rsqrt()


row(
    "SyncBatchNormGatherStats",
    samples=sync_samples,
    **both(sync_stats),
    errors=[refusal("sampleCount", sampleCount=torch.ones(4))],
)
