"""Random operators. A reference gives only the shape of a random output, and `verify` tests its distribution."""

import math

import numpy as np
import torch

from tests.binding import dtypes
from tests.conformance import distribution
from tests.conformance.compare import mismatches
from tests.conformance.draw import Draw
from tests.conformance.operand import ANY
from tests.conformance.oracle import Expected
from tests.conformance.rows.search import AICPU_EXCEPTION
from tests.conformance.runner import OUTPUT_FILLER
from tests.conformance.table import OPERATORS, PARAM_INVALID, refusal, row

UNALIGNED = refusal(("offset", "multiple of 4", "got 6"), PARAM_INVALID, ("950",), offset=6)


def seeded(samples):
    """Adds the seed and the offset, as numbers or in tensors."""

    def with_stream(draw: Draw):
        pick = draw.random.getrandbits
        for sample in samples(draw):
            seed, offset = pick(draw.random.choice([4, 63])), pick(draw.random.choice([4, 60]))
            offset *= 4 if draw.chip == "950" else 1
            if any(parameter.name == "seed" for parameter in draw.row.parameters):
                yield sample | {"seed": seed, "offset": offset}
            else:
                given = {"seedTensor": seed, "offsetTensor": offset}
                tensors = {name: torch.tensor([value]).to(draw.choose(name)) for name, value in given.items()}
                yield sample | tensors | {"offset": 4 * pick(8)}

    return with_stream


def random_rows(*names, samples, errors=(), **options):
    for name in names:
        has_tensors = any(parameter.name == "seedTensor" for parameter in OPERATORS[name].parameters)
        long = [refusal((it, "one element"), **{it: torch.tensor([4, 8])}) for it in ("seedTensor", "offsetTensor")]
        row(name, samples=seeded(samples), errors=[*errors, *(long if has_tensors else [])], **options)


def unchanged(selfRef):
    return selfRef


def extremes(dtype) -> tuple:
    if dtype == torch.bool:
        return 0, 1
    info = torch.finfo(dtype) if dtype.is_floating_point or dtype.is_complex else torch.iinfo(dtype)
    return info.min, info.max


def filling(draw: Draw, names, usual, edges):
    """Each shape with one of the usual parameters, and a longer vector with each of the edges."""
    cases = [(shape, draw.random.choice(usual)) for shape in draw.shapes()] + [((4100,), edge) for edge in edges]
    for shape, values in cases:
        yield {"selfRef": draw.tensor(shape), **dict(zip(names, values, strict=True))}


def uniform_samples(draw: Draw):
    lowest, highest = extremes(draw.dtype)
    edges = [(3.0, 3.0), (2.25, 2.75), (100.0, 101.0), (lowest / 2, highest / 2)]
    if draw.dtype.is_floating_point:
        edges += [(-1e-6, 0.0), (-0.7, -0.1), (0.0, highest)]
    return filling(draw, ("from", "to"), [(0.0, 1.0), (2.4, 40.4), (max(lowest, -7.0), 9.0)], edges)


def verify_uniform(outputs, context, **inputs):
    values = outputs["selfRef"]
    if context.chip == "950" and values.dtype in (torch.float16, torch.bfloat16):
        # These come from a few coarse fractions, which test_random_bits.py checks one by one.
        bounds = torch.tensor([inputs["from"], inputs["to"]]).to(values.dtype)
        assert ((values >= bounds[0]) & (values <= bounds[1])).all()
    else:
        distribution.assert_uniform(values, inputs["from"], inputs["to"])
    return "selfRef"


random_rows(
    "InplaceUniform",
    "InplaceUniformTensor",
    samples=uniform_samples,
    reference=unchanged,
    verify=verify_uniform,
    errors=[
        refusal("must not exceed", **{"from": 2.0, "to": 1.0}),
        refusal("must not exceed", to=math.nan),
    ],
)


def range_samples(draw: Draw):
    lowest, highest = extremes(draw.dtype)
    widest = max(int(lowest), -(2**63)), min(int(highest) + 1, 2**63 - 1)
    if draw.dtype == torch.bool:
        return filling(draw, ("from", "to"), [widest], [(1, 2), (0, 1)])
    edges = [(5, 6), widest, *([(2049, 4096), (-966, -959)] if highest > 4096 else [])]
    return filling(draw, ("from", "to"), [(0, 10), (max(widest[0], -100), 77)], edges)


def with_valid_range(context, **inputs):
    if not inputs["selfRef"].is_floating_point() and not inputs["selfRef"].is_complex():
        torch.empty(1, dtype=context.dtype).random_(inputs["from"], inputs["to"])  # Raises if the dtype is too narrow.
    return inputs["selfRef"]


def verify_range(outputs, **inputs):
    distribution.assert_integers(outputs["selfRef"], inputs["from"], inputs["to"] - 1)
    return "selfRef"


random_rows(
    "InplaceRandom",
    "InplaceRandomTensor",
    samples=range_samples,
    reference=with_valid_range,
    verify=verify_range,
    errors=[refusal("less than", **{"from": 3, "to": 3})],
)


def verify_whole_range(outputs):
    dtype = outputs["selfRef"].dtype
    last = round(2 / torch.finfo(dtype).eps) if dtype.is_floating_point else extremes(dtype)[1]
    distribution.assert_integers(outputs["selfRef"], 0, last)
    return "selfRef"


random_rows(
    "InplaceRandomWithoutFromTo",
    "InplaceRandomWithoutFromToTensor",
    samples=lambda draw: filling(draw, (), [()], [()]),
    reference=unchanged,
    verify=verify_whole_range,
    errors=[UNALIGNED],
)


def normal_samples(draw: Draw):
    usual = [(0.0, 1.0), (-2.5, 0.25)] if draw.dtype.is_floating_point else [(64.0, 8.0)]
    return filling(draw, ("mean", "std"), usual, [(3.0, 0.0), (0.0, 0.0)])


def verify_normal(outputs, mean, std):
    ((name, values),) = outputs.items()
    distribution.assert_normal(values, mean, std)
    return name


NEGATIVE_STD = refusal(("std", "negative"), std=-1.0)
random_rows(
    "InplaceNormal",
    "InplaceNormalTensor",
    samples=normal_samples,
    reference=unchanged,
    verify=verify_normal,
    errors=[NEGATIVE_STD],
)


def normal_out_row(name: str, errors):
    kinds = {parameter.name: parameter.kind for parameter in OPERATORS[name].parameters}

    def samples(draw: Draw):
        for shape in draw.shapes(empty=name != "NormalFloatTensor"):
            mean = draw.tensor(shape[draw.random.randint(0, 1) :]) if kinds["mean"] == "tensor" else 1.5
            std = draw.tensor(shape, low=0, high=3) if kinds["std"] == "tensor" else 0.75
            yield {"mean": mean, "std": std, "out": draw.tensor(shape)}

    def shaped(mean, std):
        return torch.as_tensor(mean + std)

    random_rows(name, samples=samples, reference=shaped, verify=verify_normal, errors=errors)


normal_out_row("NormalFloatFloat", [])
normal_out_row("NormalFloatTensor", [refusal(("std", "empty"), std=torch.ones(0)), refusal("out", std=torch.ones(7))])
normal_out_row("NormalTensorFloat", [refusal("mean", mean=torch.ones(7))])
normal_out_row("NormalTensorTensor", [refusal("std", mean=torch.ones(7)), refusal("out", out=torch.ones(7))])


def bernoulli_samples(draw: Draw):
    cases = [(shape, draw.random.choice([0.25, 0.9])) for shape in draw.shapes()]
    for shape, prob in (*cases, ((300,), 0.0), ((300,), 1.0), ((9000,), 0.01)):
        yield {"self": draw.tensor(shape), "prob": torch.tensor(prob, dtype=draw.choose("prob"))}


def bernoulli_tensor_samples(draw: Draw):
    cases = [(shape, shape) for shape in draw.shapes()]
    for shape, own in (*cases, ((40, 50), (40, 1)), ((40, 50), ()), ((4, 4), (4, 2)), ((4, 4), (4, 4, 2))):
        yield {"self": draw.tensor(shape), "prob": draw.tensor(own, draw.choose("prob"), -0.2, 1.2).clamp(0, 1)}


def verify_bernoulli(outputs, prob):
    values, chances = outputs["out"], torch.as_tensor(prob, dtype=torch.float64)
    try:
        chances = chances.expand(values.shape)
    except RuntimeError:
        count = min(values.numel(), chances.numel())
        values, chances = values.flatten()[:count], chances.flatten()[:count]
    distribution.assert_flags(values, chances)
    return "out"


def like_self(self, prob):
    assert torch.as_tensor((prob >= 0) & (prob <= 1)).all()
    return self


UNLIKE_OUT = [refusal(("out", "shape"), out=torch.ones(7)), refusal(("out", "dtype"), out=torch.ones(7).half())]
random_rows(
    "Bernoulli",
    samples=bernoulli_samples,
    reference=like_self,
    verify=verify_bernoulli,
    errors=[*(refusal(("prob", "[0, 1]"), prob=bad) for bad in (-0.1, 1.5, math.nan)), *UNLIKE_OUT, UNALIGNED],
)
random_rows(
    "BernoulliTensor",
    samples=bernoulli_tensor_samples,
    reference=like_self,
    verify=verify_bernoulli,
    errors=[*UNLIKE_OUT, UNALIGNED],
)


def rrelu_samples(draw: Draw):
    cases = [(draw.tensor(shape), shape) for shape in draw.shapes()]
    cases += [(draw.specials(), (5, 6)), (draw.tensor((2,) * 10), (2,) * 10)]
    for self, shape in cases:
        for training in (True, False):
            yield {"self": self, "noise": draw.tensor(shape), "lower": 0.125, "upper": 0.375, "training": training}


def rrelu(self, noise, lower, upper):
    return noise, torch.nn.functional.leaky_relu(self, (lower + upper) / 2)


def verify_rrelu(outputs, self, noise, lower, upper, training):
    if not training:
        return ()
    count, flat = self.numel(), outputs["noise"].flatten()
    slopes = flat[:count].view(self.shape)
    assert torch.equal(flat[count:].double(), noise.flatten()[count:]), "wrote past the noise of self"
    assert (slopes[~(self < 0)] == 1).all()
    distribution.assert_uniform(slopes[self < 0], lower, upper)
    torch.testing.assert_close(outputs["out"], (self * slopes).to(slopes.dtype), rtol=0, atol=0, equal_nan=True)
    return "noise", "out"


random_rows(
    "RReluWithNoise",
    samples=rrelu_samples,
    reference=rrelu,
    verify=verify_rrelu,
    errors=[
        refusal(("noise", "at least"), noise=torch.ones(3)),
        refusal(("noise", "dtype"), noise=torch.ones(999).half()),
        refusal(("lower", "float"), lower=1),
        *UNLIKE_OUT,
    ],
)


def mask_bytes(elements: int) -> int:
    return -(-elements // 128) * 16


def blank_mask(shape) -> torch.Tensor:
    return torch.zeros(mask_bytes(math.prod(shape)), dtype=torch.uint8)


def bits_of(mask: torch.Tensor, shape) -> torch.Tensor:
    bits = np.unpackbits(mask.reshape(-1).numpy(), count=math.prod(shape), bitorder="little")
    return torch.from_numpy(bits).view(tuple(shape)).bool()


def masked(values, mask, scale):
    return values if scale == 1 else torch.where(bits_of(mask, values.shape) & (scale != 0), values * scale, 0)


def scale_for(prob: float) -> float:
    return 0 if prob == 1 else 1 / (1 - prob)


def gen_mask_samples(draw: Draw):
    takes_dtype = draw.row.operator.name != "DropoutGenMask"
    cases = [(shape, draw.random.choice([0.1, 0.5])) for shape in draw.shapes()]
    for shape, prob in (*cases, ((128,), 0.0), ((129,), 1.0), ((70, 100), 0.7)):
        yield {"shape": list(shape), "prob": prob} | (
            {"probDataType": draw.choose("probDataType")} if takes_dtype else {}
        )


def verify_mask(outputs, shape, prob, context):
    if context.chip == "910b":
        prob = torch.tensor(prob, dtype=context.sample.get("probDataType", torch.float32)).item()
    distribution.assert_flags(bits_of(outputs["out"], shape), 1 - prob)
    return "out"


random_rows(
    "DropoutGenMask",
    "DropoutGenMaskV2",
    "DropoutGenMaskV2Tensor",
    samples=gen_mask_samples,
    reference=lambda shape: blank_mask(shape),
    verify=verify_mask,
    errors=[
        refusal(("prob", "[0, 1]"), prob=1.5),
        refusal(("out", "16 elements"), shape=[100], out=blank_mask([200])),
        refusal(("shape", "negative"), shape=[-2, -4]),
        refusal(("shape", "at most"), shape=[2**40, 2**40]),
    ],
)


def mask_row(name: str, reference, factors, bad=()):
    first, _, factor, out = (parameter.name for parameter in OPERATORS[name].parameters)

    def samples(draw: Draw):
        cases = [(draw.tensor(shape), factors[0], draw.dtype) for shape in draw.shapes()]
        cases += [(draw.specials(), value, draw.dtype) for value in factors]
        cases += [(draw.tensor((5, 60)), factors[1], dtype) for dtype in (torch.float32, ANY)]
        for values, value, dtype in cases:
            mask = draw.tensor(blank_mask(values.shape).shape, torch.uint8, 0, 255)
            yield {first: values, "mask": mask, factor: value, out: dtype}

    errors = [
        refusal(("mask", "elements"), mask=blank_mask([1]), **{first: torch.ones(999), out: torch.ones(999)}),
        refusal((out, "shape"), **{out: torch.ones(7)}),
    ]
    row(name, samples=samples, reference=reference, errors=[*errors, *(refusal(factor, **{factor: it}) for it in bad)])


mask_row("DropoutDoMask", lambda self, mask, prob: masked(self, mask, scale_for(prob)), (0.3, 0.5, 0, 1), (-0.1, 1.1))
mask_row("DropoutBackward", masked, (1.25, 2, 0, 1), (0.5, -1, math.nan))
mask_row("DropoutV3Grad", lambda gradY, mask, scale: gradY * bits_of(mask, gradY.shape) * scale, (1.25, 2, 0, 1))


def dropout_samples(draw: Draw):
    cases = [(draw.tensor(shape), 0.2, True) for shape in draw.shapes()]
    cases += [(draw.specials(), p, train) for p, train in ((0.5, True), (0, True), (1, True), (0.5, False))]
    for values, p, train in cases:
        mode = {"train": train} if draw.row.operator.name == "Dropout" else {}
        yield {"input": values, "p": p} | mode
    yield {"input": draw.tensor((5, 60)), "p": 0.5, "out": draw.choose("out", lambda it: it.itemsize >= 4)} | mode
    yield {"input": draw.tensor((9,)), "p": 1, "out": torch.bfloat16 if draw.chip != "310p" else draw.dtype} | mode


def dropout(input, p, train=True, **_):
    return torch.dropout(input, p, train), blank_mask(input.shape)


def verify_dropout(outputs, input, p, **others):
    train, is_v3 = others.get("train", True), "train" not in others
    out, mask = outputs["out"], outputs["maskOut"]
    if is_v3 or (train and 0 < p < 1):
        distribution.assert_flags(bits_of(mask, input.shape), 1 - p)
    else:
        assert (mask == OUTPUT_FILLER).all(), "maskOut must be left alone"
    wanted = masked(input, mask, scale_for(p) if train else 1)
    assert len(mismatches(out, dtypes.of(out.dtype), Expected(wanted, None, dtypes.of(out.dtype)))) == 0
    return "out", "maskOut"


BAD_DROPOUT = [
    refusal(("p must", "[0, 1]"), p=-0.5),
    refusal(("maskOut", "elements"), maskOut=blank_mask([999])),
    refusal(("out", "shape"), out=torch.ones(7)),
]
for name, errors in (
    ("Dropout", []),
    ("DropoutV3", [UNALIGNED, refusal("optionalNoiseShape", optionalNoiseShape=torch.tensor([1]))]),
    ("DropoutV3Tensor", [refusal("optionalNoiseShape", optionalNoiseShape=torch.tensor([1]))]),
):
    random_rows(name, samples=dropout_samples, reference=dropout, verify=verify_dropout, errors=BAD_DROPOUT + errors)


def randperm_samples(draw: Draw):
    most = {torch.int8: 128, torch.uint8: 256, torch.bfloat16: 257, torch.float16: 2049}.get(draw.dtype, 20000)
    for n in (100, 0, 1, 2, most):
        yield {"n": n, "out": draw.dtype}


def verify_permutation(outputs, n):
    values = outputs["out"].long()
    assert torch.equal(outputs["out"].double().sort().values, torch.arange(n).double())
    # The rank of each value among those before it is uniform, and independent of the other ranks.
    head = values[-2000:]
    ranks, sizes = (head[None] < head[:, None]).tril().sum(1), torch.arange(1, len(head) + 1)
    distribution.assert_uniform_cells(ranks / sizes, (ranks + 1) / sizes)
    distribution.assert_uniform_cells(values[: n // 2] / n, (values[: n // 2] + 1) / n)
    return "out"


random_rows(
    "Randperm",
    samples=randperm_samples,
    reference=lambda n: torch.arange(n),
    verify=verify_permutation,
    errors=[
        refusal(("n must", "negative"), n=-1),
        refusal(("out", "shape"), n=5),
        refusal(("n must", "got 129"), n=129, out=torch.ones(129).char()),
    ],
)


def multinomial_samples(draw: Draw):
    cases = [((6, 37), 20), ((1,), 1), ((50,), 50), ((0, 5), 2), ((3000, 5), 3), ((2, 1000), 1)]
    cases += [((3,), 60000), ((2, 270000), 9)] if draw.large else []
    for shape, count in cases:
        weights = draw.tensor(shape, low=-1).clamp(min=0) ** 2
        weights[..., draw.random.randrange(shape[-1])] = 0.5
        for replacement in (False, True)[count > shape[-1] :]:
            yield {"self": weights, "numsamples": count, "replacement": replacement}
    if draw.large:  # A long row whose few weights lie side by side, at its ends and far apart.
        weights = torch.zeros(300_001, dtype=draw.dtype)
        weights[[0, 1, 63, 64, 70, 150_000, 299_999, 300_000]] = torch.arange(1, 9, dtype=draw.dtype)
        for count, replacement in ((8, False), (20_000, True)):
            yield {"self": weights, "numsamples": count, "replacement": replacement}


def verify_multinomial(outputs, self, replacement):
    distribution.assert_samples(torch.atleast_2d(outputs["out"]), torch.atleast_2d(self), replacement)
    return "out"


def bad_weights(words, *weights):
    return refusal(words, AICPU_EXCEPTION, self=torch.tensor(weights), numsamples=1, out=torch.tensor([0]))


BAD_MULTINOMIAL = [
    refusal("self", self=torch.ones(2, 3, 4)),
    refusal("self", self=torch.tensor(1.0)),
    refusal(("self", "2^24"), self=torch.ones(1).expand(2**24 + 1)),
    refusal(("numsamples", "positive"), numsamples=0),
    refusal(("numsamples", "37"), numsamples=38),
    refusal(("out", "shape"), numsamples=3),
    bad_weights(("-1", "position 1"), 2.0, -1.0),
    bad_weights("position 0", math.nan, 1.0),
    bad_weights("sum", 0.0, 0.0),
    bad_weights("sum", 1.0, math.inf),
]
for name, errors in (("Multinomial", [UNALIGNED]), ("MultinomialTensor", [])):
    random_rows(
        name,
        samples=multinomial_samples,
        reference=lambda self, numsamples, replacement: torch.multinomial(self, numsamples, replacement),
        verify=verify_multinomial,
        errors=BAD_MULTINOMIAL + errors,
    )
